//! The `tls` key of a cluster: which authorities to trust, and which client certificate to present.

use std::fmt;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::config::error::Error;
use crate::config::secret::Secret;

/// TLS settings. The default trusts the system's authorities and presents no certificate.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Keys")]
pub struct Tls {
    /// Authorities to trust in place of the system's: PEM, DER, a Java store, or a directory of such files.
    pub ca: Vec<Secret>,
    pub ca_password: Option<Secret>,
    /// Revocation lists in PEM, from librdkafka's `ssl.crl.location`.
    pub crl: Option<PathBuf>,
    pub identity: Option<Identity>,
    /// The name to ask for and to expect in place of each broker's host.
    pub server_name: Option<String>,
    pub verify: Verify,
}

/// The client certificate and its key, for mutual TLS.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    /// The certificate chain. Without it, `key` is a keystore that holds both: PKCS#12, JKS or PEM.
    pub cert: Option<Secret>,
    pub key: Secret,
    pub store_password: Option<Secret>,
    pub key_password: Option<Secret>,
}

/// How much of a broker's certificate is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    #[default]
    ChainAndName,
    Chain,
    Nothing,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    ca_file: Option<PathBuf>,
    ca: Option<Secret>,
    ca_password: Option<Secret>,
    cert_file: Option<PathBuf>,
    cert: Option<Secret>,
    key_file: Option<PathBuf>,
    key: Option<Secret>,
    key_password: Option<Secret>,
    keystore_file: Option<PathBuf>,
    keystore_password: Option<Secret>,
    server_name: Option<String>,
    verify_hostname: Option<bool>,
    insecure_skip_verify: Option<bool>,
}

impl TryFrom<Keys> for Tls {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        let ca = Secret::file_or_inline("ca", keys.ca_file, keys.ca)?;
        let cert = Secret::file_or_inline("cert", keys.cert_file, keys.cert)?;
        let key = Secret::file_or_inline("key", keys.key_file, keys.key)?;
        if keys.ca_password.is_some() && ca.is_none() {
            return Err("`ca_password` needs `ca_file`".into());
        }
        if keys.keystore_password.is_some() && keys.keystore_file.is_none() {
            return Err("`keystore_password` needs `keystore_file`; a PEM key takes `key_password`".into());
        }
        let (store_password, key_password) = (keys.keystore_password, keys.key_password);
        let identity = match (cert, key, keys.keystore_file.map(Secret::File)) {
            (None, None, None) if key_password.is_some() => {
                return Err("`key_password` needs `key_file`".into());
            }
            (None, None, None) => None,
            (cert @ Some(_), Some(key), None) | (cert @ None, None, Some(key)) => {
                Some(Identity { cert, key, store_password, key_password })
            }
            (_, _, Some(_)) => {
                return Err("give `keystore_file`, or `cert_file` with `key_file`, not both".into());
            }
            (Some(_), None, None) => return Err("`cert_file` needs `key_file`".into()),
            (None, Some(_), None) => return Err("`key_file` needs `cert_file`".into()),
        };
        let verify = match (keys.insecure_skip_verify, keys.verify_hostname) {
            (Some(true), Some(true)) => {
                return Err("`insecure_skip_verify: true` contradicts `verify_hostname: true`".into());
            }
            (Some(true), _) => Verify::Nothing,
            (_, Some(false)) => Verify::Chain,
            _ => Verify::ChainAndName,
        };
        let is_host = |name: &String| !name.is_empty() && name.bytes().all(|b| b.is_ascii_graphic());
        if !keys.server_name.as_ref().is_none_or(is_host) {
            return Err("`server_name` must be a host name or an IP address".into());
        }
        Ok(Self {
            ca: ca.into_iter().collect(),
            ca_password: keys.ca_password,
            crl: None,
            identity,
            server_name: keys.server_name,
            verify,
        })
    }
}

impl Tls {
    /// Refuses the settings that the HTTP client would otherwise ignore.
    pub fn check_for_https(&self) -> Result<(), Error> {
        if self.server_name.is_some() || self.crl.is_some() || self.verify == Verify::Chain {
            return Err(Error::new("`server_name` and `verify_hostname` apply only to brokers"));
        }
        Ok(())
    }

    /// Reads the value of a `tls` key: settings, `true` or `false`. A key with nothing under it means
    /// `true`, so that commenting out its last setting cannot send a password in the clear.
    pub(crate) fn deserialize_optional<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Self>, D::Error> {
        deserializer.deserialize_any(TlsVisitor)
    }
}

struct TlsVisitor;

impl<'de> Visitor<'de> for TlsVisitor {
    type Value = Option<Tls>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or TLS settings such as `ca_file`")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Option<Tls>, E> {
        self.visit_bool(true)
    }

    fn visit_bool<E: de::Error>(self, on: bool) -> Result<Option<Tls>, E> {
        Ok(on.then(Tls::default))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Option<Tls>, E> {
        match text.trim().to_ascii_lowercase().parse() {
            Ok(on) => self.visit_bool(on),
            Err(_) => Err(E::invalid_type(de::Unexpected::Other("text"), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Option<Tls>, A::Error> {
        Tls::deserialize(MapAccessDeserializer::new(map)).map(Some)
    }
}
