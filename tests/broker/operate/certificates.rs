//! Throwaway certificates, and a TLS client that trusts one authority.

use std::fs;
use std::net::TcpStream;
use std::path::Path;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslConnector, SslConnectorBuilder, SslMethod, SslStream};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

pub struct Identity {
    certificate: X509,
    key: PKey<Private>,
}

impl Identity {
    pub fn authority(name: &str) -> Self {
        Self::new(name, None)
    }

    pub fn issue(&self, name: &str) -> Self {
        Self::new(name, Some(self))
    }

    fn new(name: &str, issuer: Option<&Self>) -> Self {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_nid(Nid::COMMONNAME, name).unwrap();
        let subject = subject.build();

        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_subject_name(&subject).unwrap();
        builder.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.certificate.subject_name())).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        let extension = match issuer {
            None => BasicConstraints::new().critical().ca().build(),
            Some(_) => SubjectAlternativeName::new().dns(name).build(&builder.x509v3_context(None, None)),
        };
        builder.append_extension(extension.unwrap()).unwrap();
        builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
        Self { certificate: builder.build(), key }
    }

    /// Writes `NAME.pem` and `NAME.key`.
    pub fn save(&self, folder: &Path, name: &str) {
        fs::write(folder.join(format!("{name}.pem")), self.certificate.to_pem().unwrap()).unwrap();
        fs::write(folder.join(format!("{name}.key")), self.key.private_key_to_pem_pkcs8().unwrap()).unwrap();
    }

    /// A client that trusts this authority, and shows `identity` if there is one.
    pub fn client(&self, identity: Option<&Self>) -> SslConnectorBuilder {
        let mut builder = SslConnector::builder(SslMethod::tls_client()).unwrap();
        builder.cert_store_mut().add_cert(self.certificate.clone()).unwrap();
        if let Some(identity) = identity {
            builder.set_certificate(&identity.certificate).unwrap();
            builder.set_private_key(&identity.key).unwrap();
        }
        builder
    }
}

pub fn handshake(client: SslConnectorBuilder, address: &str) -> Option<SslStream<TcpStream>> {
    client.build().connect("localhost", crate::client::connect(address)).ok()
}
