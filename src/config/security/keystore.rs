//! Reads certificates and keys from PEM, DER, PKCS#12, JKS and JCEKS. The format is detected from the content.

use std::net::IpAddr;
use std::sync::LazyLock;

use openssl::error::ErrorStack;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::{GeneralNameRef, X509, X509VerifyResult};

use super::jks;
use super::tls::{Identity, Tls};
use crate::config::error::Error;
use crate::config::secret::{Secret, SecretError};
use crate::config::text;

/// Java 8 and OpenSSL 1 protect certificates and keys with ciphers that OpenSSL 3 keeps in this provider.
static LEGACY_CIPHERS: LazyLock<Option<Provider>> =
    LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());

/// A private key, its certificate, and the chain of that certificate's issuers.
pub struct ClientKey {
    pub key: PKey<Private>,
    pub certificate: X509,
    pub issuers: Vec<X509>,
}

impl Tls {
    pub fn client_key(&self) -> Result<Option<ClientKey>, Error> {
        let Some(Identity { cert, key, store_password, key_password }) = &self.identity else {
            return Ok(None);
        };
        let bytes = key.expose_bytes()?;
        // Either password stands in for the other, as most stores have only one.
        let password = expose(store_password.as_ref().or(key_password.as_ref()))?;
        let key_password = expose(key_password.as_ref().or(store_password.as_ref()))?;
        let mut store = Store::parse(&bytes, password.as_deref(), Wanted::Key(key_password.as_deref()))
            .map_err(|problem| key.error(problem))?;
        if let Some(cert) = cert {
            store.certificates = read_certificates(cert, None)?;
        }
        let private = store.key.ok_or_else(|| key.error("there is no private key in it"))?;
        let mut others = store.certificates;
        let position =
            others.iter().position(|cert| cert.public_key().is_ok_and(|public| public.public_eq(&private)));
        let position = position.ok_or_else(|| {
            let place = cert.as_ref().unwrap_or(key).origin();
            key.error(format!("its key belongs to no certificate in {place}"))
        })?;
        let certificate = others.remove(position);
        Ok(Some(ClientKey { key: private, issuers: issuers_of(&certificate, others), certificate }))
    }
}

/// The chain above `certificate`, in order. A store that is also a truststore holds unrelated certificates, and Java brokers
/// refuse a chain of over ten.
fn issuers_of(certificate: &X509, mut candidates: Vec<X509>) -> Vec<X509> {
    let mut chain: Vec<X509> = Vec::new();
    loop {
        let last = chain.last().unwrap_or(certificate);
        match candidates.iter().position(|candidate| candidate.issued(last) == X509VerifyResult::OK) {
            Some(next) => chain.push(candidates.remove(next)),
            None => return chain,
        }
    }
}

/// The certificates in `source`, of which there must be at least one.
pub(super) fn read_certificates(source: &Secret, password: Option<&Secret>) -> Result<Vec<X509>, Error> {
    match Store::parse(&source.expose_bytes()?, expose(password)?.as_deref(), Wanted::Certificates) {
        Ok(store) if !store.certificates.is_empty() => Ok(store.certificates),
        Ok(_) => Err(source.error("there is no certificate in it")),
        Err(problem) => Err(source.error(problem)),
    }
}

/// One of a certificate's alternative names as text, if it is an IP address.
pub fn ip_address(name: &GeneralNameRef) -> Option<String> {
    let bytes = name.ipaddress()?;
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    Some(v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
}

fn expose(password: Option<&Secret>) -> Result<Option<String>, SecretError> {
    password.map(Secret::expose).transpose()
}

enum Wanted<'a> {
    Certificates,
    /// The key too, which this password may protect.
    Key(Option<&'a str>),
}

struct Store {
    certificates: Vec<X509>,
    key: Option<PKey<Private>>,
}

impl Store {
    fn parse(bytes: &[u8], password: Option<&str>, wanted: Wanted) -> Result<Self, String> {
        if jks::is_store(bytes) {
            Self::from_jks(bytes, password, wanted)
        } else if let Ok(archive) = Pkcs12::from_der(bytes) {
            Self::from_pkcs12(&archive, password)
        } else if let Ok(certificate) = X509::from_der(bytes) {
            Ok(Self { certificates: vec![certificate], key: None })
        } else if let Ok(key) = PKey::private_key_from_der(bytes) {
            Ok(Self { certificates: Vec::new(), key: Some(key) })
        } else {
            Self::from_pem(&text::decode_lossy(bytes), wanted)
        }
    }

    fn from_pem(text: &str, wanted: Wanted) -> Result<Self, String> {
        if !text.contains("-----BEGIN ") {
            return Err("this is not PEM (in UTF-8), DER, PKCS#12, JKS or JCEKS".into());
        }
        let text = normalize_pem(text);
        let certificates =
            X509::stack_from_pem(text.as_bytes()).map_err(|_| "a PEM certificate in it is damaged")?;
        let key = match wanted {
            Wanted::Key(password) if text.contains("PRIVATE KEY-----") => Some(pem_key(&text, password)?),
            _ => None,
        };
        Ok(Self { certificates, key })
    }

    fn from_pkcs12(archive: &Pkcs12, password: Option<&str>) -> Result<Self, String> {
        let given = password.unwrap_or_default();
        if given.contains('\0') {
            return Err("its password holds a NUL byte; save the password as UTF-8".into());
        }
        let wrong_password = |stack: &ErrorStack| has_reason(stack, "mac verify failure");
        let parsed = archive.parse2(given).or_else(|stack| {
            if has_reason(&stack, "mac absent") {
                // Java opens a store that has no password with any password, and many files give one.
                archive.parse2("")
            } else if !wrong_password(&stack) && LEGACY_CIPHERS.is_some() {
                archive.parse2(given)
            } else {
                Err(stack)
            }
        });
        let parsed = parsed.map_err(|stack| match password {
            Some(_) if wrong_password(&stack) => "the password does not open this PKCS#12 file",
            None if wrong_password(&stack) => "this PKCS#12 file needs its password",
            _ => "OpenSSL cannot decrypt this PKCS#12 file, as happens when its key has a password of its own; \
                  convert it with `keytool -importkeystore`",
        })?;
        let certificates = parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect();
        Ok(Self { certificates, key: parsed.pkey })
    }

    fn from_jks(bytes: &[u8], password: Option<&str>, wanted: Wanted) -> Result<Self, String> {
        let entries = jks::entries(bytes, password)?;
        let (certificates, key) = match (wanted, entries.iter().find(|entry| entry.encrypted_key.is_some())) {
            (Wanted::Key(password), Some(jks::Entry { encrypted_key: Some(encrypted_key), chain })) => {
                (chain.clone(), Some(jks_key(encrypted_key, password)?))
            }
            _ => (entries.iter().flat_map(|entry| &entry.chain).copied().collect(), None),
        };
        let certificates = certificates.into_iter().map(X509::from_der).collect::<Result<_, _>>();
        Ok(Self { certificates: certificates.map_err(|_| "a certificate in it is damaged")?, key })
    }
}

fn has_reason(stack: &ErrorStack, reason: &str) -> bool {
    stack.errors().iter().any(|error| error.reason() == Some(reason))
}

fn jks_key(encrypted_key: &[u8], password: Option<&str>) -> Result<PKey<Private>, &'static str> {
    let der = match password {
        Some(password) => jks::decrypt_key(encrypted_key, password)?,
        None => {
            jks::decrypt_key(encrypted_key, "").map_err(|_| "the key in this JKS file needs its password")?
        }
    };
    PKey::private_key_from_der(&der).map_err(|_| "its private key is damaged")
}

fn pem_key(text: &str, password: Option<&str>) -> Result<PKey<Private>, &'static str> {
    // Without a callback, OpenSSL would ask for the password on the terminal.
    let supply = |buffer: &mut [u8]| {
        let given = password.unwrap_or_default().as_bytes();
        let length = given.len().min(buffer.len());
        buffer[..length].copy_from_slice(&given[..length]);
        Ok(length)
    };
    let read = || PKey::private_key_from_pem_callback(text.as_bytes(), supply);
    read().or_else(|stack| if LEGACY_CIPHERS.is_some() { read() } else { Err(stack) }).map_err(|_| {
        match password {
            _ if !text.contains("ENCRYPTED") => {
                "its PEM private key is damaged, or of a kind that OpenSSL cannot read"
            }
            Some(_) => "the key password does not decrypt its private key",
            None => "its private key is encrypted; set `key_password`, or ssl.key.password",
        }
    })
}

/// Restores the lines of PEM that was indented, or joined into one line as properties files do.
fn normalize_pem(text: &str) -> String {
    static BLOCK: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"(?s)(-----BEGIN [A-Z0-9 ]+-----)(.*?)(-----END [A-Z0-9 ]+-----)")
            .expect("a valid pattern")
    });
    let mut normalized = String::new();
    for (_, [begin, body, end]) in BLOCK.captures_iter(text).map(|block| block.extract()) {
        // A traditional encrypted key has header lines, and the empty line after them matters.
        let lines: Vec<_> = if body.contains(':') {
            body.trim().lines().map(str::trim).collect()
        } else {
            body.split_whitespace().collect()
        };
        normalized += &format!("{begin}\n{}\n{end}\n", lines.join("\n"));
    }
    normalized
}
