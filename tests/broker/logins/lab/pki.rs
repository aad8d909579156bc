//! A certificate authority.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

use super::file;

const DAY: i64 = 86_400;

pub struct Authority(Leaf);

pub struct Leaf {
    pub key: PKey<Private>,
    pub certificate: X509,
}

enum Role {
    Authority,
    Server,
    Client,
}

impl Authority {
    pub fn new(name: &str) -> Self {
        Self(issue(name, Role::Authority, DAY, None))
    }

    pub fn intermediate(&self) -> Self {
        Self(issue("intermediate", Role::Authority, DAY, Some(&self.0)))
    }

    /// Good for 127.0.0.1 and `broker.test`, but not for `localhost`.
    pub fn issue_to_broker(&self) -> Leaf {
        issue("broker", Role::Server, DAY, Some(&self.0))
    }

    pub fn issue_expired_to_broker(&self) -> Leaf {
        issue("broker", Role::Server, -DAY, Some(&self.0))
    }

    pub fn issue_to_client(&self) -> Leaf {
        issue("mon", Role::Client, DAY, Some(&self.0))
    }

    pub fn issue_expired_to_client(&self) -> Leaf {
        issue("mon", Role::Client, -DAY, Some(&self.0))
    }

    pub fn certificate(&self) -> &X509 {
        &self.0.certificate
    }

    pub fn pem(&self) -> String {
        self.0.certificate_pem()
    }

    pub fn file(&self) -> PathBuf {
        file(self.pem())
    }

    pub fn bundle_file(&self) -> PathBuf {
        self.0.bundle_file()
    }
}

impl Leaf {
    pub fn certificate_pem(&self) -> String {
        String::from_utf8(self.certificate.to_pem().unwrap()).unwrap()
    }

    pub fn key_pem(&self) -> String {
        String::from_utf8(self.key.private_key_to_pem_pkcs8().unwrap()).unwrap()
    }

    /// The key and the certificate in one PEM file.
    pub fn bundle_file(&self) -> PathBuf {
        file(self.key_pem() + &self.certificate_pem())
    }

    pub fn acceptor(&self) -> SslAcceptor {
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        acceptor.set_private_key(&self.key).unwrap();
        acceptor.set_certificate(&self.certificate).unwrap();
        acceptor.build()
    }
}

fn issue(name: &str, role: Role, seconds_left: i64, issuer: Option<&Leaf>) -> Leaf {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    let mut subject = X509Name::builder().unwrap();
    subject.append_entry_by_nid(Nid::COMMONNAME, name).unwrap();
    let subject = subject.build();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed();

    let mut builder = X509::builder().unwrap();
    builder.set_version(2).unwrap();
    builder
        .set_serial_number(&BigNum::from_u32(fastrand::u32(1..)).unwrap().to_asn1_integer().unwrap())
        .unwrap();
    builder.set_subject_name(&subject).unwrap();
    builder.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.certificate.subject_name())).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(now - 2 * DAY).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::from_unix(now + seconds_left).unwrap()).unwrap();
    builder.set_pubkey(&key).unwrap();
    let extension = match role {
        Role::Authority => BasicConstraints::new().critical().ca().build(),
        Role::Server => SubjectAlternativeName::new()
            .ip("127.0.0.1")
            .dns("broker.test")
            .build(&builder.x509v3_context(None, None)),
        Role::Client => BasicConstraints::new().build(),
    };
    builder.append_extension(extension.unwrap()).unwrap();
    builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
    Leaf { key, certificate: builder.build() }
}
