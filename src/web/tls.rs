//! The web config file's `tls_server_config`, and the OpenSSL context that it describes.

use std::path::PathBuf;

use openssl::error::ErrorStack;
use openssl::pkey::PKey;
use openssl::ssl::{
    SslAcceptor, SslContext, SslContextBuilder, SslMethod, SslOptions, SslSessionCacheMode, SslVerifyMode,
    SslVersion,
};
use openssl::x509::{GeneralNameRef, X509, X509Ref};
use serde::Deserialize;

use super::blank::{MaybeBlank, non_blank};
use crate::config::security::ip_address;
use crate::config::{Error, Secret};

/// `None` for `tls_server_config: {}`, which means plain HTTP to other exporters too.
#[derive(PartialEq, Deserialize)]
#[serde(try_from = "RawTlsConfig")]
pub(super) struct TlsSection(pub(super) Option<TlsSettings>);

impl TryFrom<RawTlsConfig> for TlsSection {
    type Error = String;

    fn try_from(raw: RawTlsConfig) -> Result<Self, String> {
        (raw != RawTlsConfig::default()).then(|| raw.try_into()).transpose().map(Self)
    }
}

#[derive(PartialEq)]
pub(super) struct TlsSettings {
    cert: Vec<u8>,
    key: Vec<u8>,
    client_ca: Option<Vec<u8>>,
    raw: RawTlsConfig,
}

/// The least that HTTPS needs, for a command line that has no web config file.
#[derive(Clone)]
pub struct TlsFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
    /// If given, each client must show a certificate from this authority.
    pub client_ca: Option<PathBuf>,
}

impl TlsFiles {
    pub(super) fn read(&self) -> Result<TlsSettings, Error> {
        let raw = RawTlsConfig {
            cert_file: Some(self.cert.clone()),
            key_file: Some(self.key.clone()),
            client_ca_file: self.client_ca.clone(),
            client_auth_type: self.client_ca.as_ref().map(|_| ClientAuth::RequireAndVerifyClientCert),
            ..RawTlsConfig::default()
        };
        TlsSettings::try_from(raw).map_err(Error::new)
    }
}

/// Each is an `Option`, so that only a section without any key equals the default.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawTlsConfig {
    cert_file: Option<PathBuf>,
    cert: Option<String>,
    key_file: Option<PathBuf>,
    key: Option<String>,
    client_ca_file: Option<PathBuf>,
    client_ca: Option<String>,
    client_auth_type: Option<ClientAuth>,
    client_allowed_sans: Option<MaybeBlank<Vec<String>>>,
    min_version: Option<Version>,
    max_version: Option<Version>,
    cipher_suites: Option<Vec<String>>,
    prefer_server_cipher_suites: Option<bool>,
    curve_preferences: Option<Vec<Curve>>,
}

impl RawTlsConfig {
    fn allowed_names(&self) -> &[String] {
        non_blank(&self.client_allowed_sans).map_or(&[], Vec::as_slice)
    }

    fn requires_certificate(&self) -> bool {
        self.client_auth_type == Some(ClientAuth::RequireAndVerifyClientCert)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
enum ClientAuth {
    #[default]
    NoClientCert,
    RequestClientCert,
    RequireAnyClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Version {
    Tls10,
    Tls11,
    Tls12,
    Tls13,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Curve {
    CurveP256,
    CurveP384,
    CurveP521,
    X25519,
}

impl TryFrom<RawTlsConfig> for TlsSettings {
    type Error = String;

    fn try_from(raw: RawTlsConfig) -> Result<Self, String> {
        let read = |key: &str, file: &Option<PathBuf>, inline: &Option<String>| {
            let source = Secret::file_or_inline(key, file.clone(), inline.clone().map(Secret::Literal))?;
            source.as_ref().map(Secret::expose_bytes).transpose().map_err(|error| error.to_string())
        };
        let verifies_clients = match raw.client_auth_type.unwrap_or_default() {
            ClientAuth::NoClientCert => false,
            ClientAuth::VerifyClientCertIfGiven | ClientAuth::RequireAndVerifyClientCert => true,
            ClientAuth::RequestClientCert | ClientAuth::RequireAnyClientCert => {
                return Err("this `client_auth_type` verifies nothing; use RequireAndVerifyClientCert".into());
            }
        };
        let client_ca = read("client_ca", &raw.client_ca_file, &raw.client_ca)?;
        if verifies_clients && client_ca.is_none() {
            return Err("`client_auth_type` needs `client_ca_file`".into());
        }
        if client_ca.is_some() && !verifies_clients
            || !raw.allowed_names().is_empty() && !raw.requires_certificate()
        {
            return Err(
                "clients would not be checked; add `client_auth_type: RequireAndVerifyClientCert`".into()
            );
        }
        Ok(Self {
            cert: read("cert", &raw.cert_file, &raw.cert)?.ok_or("`cert_file` is missing")?,
            key: read("key", &raw.key_file, &raw.key)?.ok_or("`key_file` is missing")?,
            client_ca,
            raw,
        })
    }
}

impl From<ErrorStack> for Error {
    fn from(stack: ErrorStack) -> Self {
        let reason = stack.errors().first().and_then(openssl::error::Error::reason);
        Self::new(format_args!("OpenSSL refuses it: {}", reason.unwrap_or("no reason given")))
    }
}

impl TlsSettings {
    /// Finds a check of client certificates that `old` has and these settings do not mention. Returns its name,
    /// and the line that would switch it off on purpose.
    pub(super) fn omitted_check(&self, old: &Self) -> Option<(&'static str, &'static str)> {
        if self.raw.client_auth_type.is_none() && old.client_ca.is_some() {
            return Some(("client certificates", "client_auth_type: NoClientCert"));
        }
        let omits_names =
            non_blank(&self.raw.client_allowed_sans).is_none() && self.raw.requires_certificate();
        (omits_names && !old.raw.allowed_names().is_empty())
            .then_some(("the check of clients' names", "client_allowed_sans: []"))
    }

    pub(super) fn context(&self) -> Result<SslContext, Error> {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        self.set_identity(&mut builder)?;
        self.set_protocol(&mut builder)?;
        self.set_client_checks(&mut builder)?;
        // Scrapers keep their connections, so resumption would buy nothing for the memory that it takes.
        builder.set_session_cache_mode(SslSessionCacheMode::OFF);
        builder.set_options(SslOptions::NO_TICKET | SslOptions::NO_RENEGOTIATION);
        builder.set_num_tickets(0)?;
        Ok(builder.build().into_context())
    }

    fn set_identity(&self, builder: &mut SslContextBuilder) -> Result<(), Error> {
        let mut chain = certificates("cert_file", &self.cert)?;
        let leaf = chain.remove(0);
        // Without a passphrase to try, OpenSSL would ask for one at the terminal.
        let key = PKey::private_key_from_pem_passphrase(&self.key, b"")
            .map_err(|_| Error::new("`key_file` holds no unencrypted PEM private key"))?;
        if !leaf.public_key()?.public_eq(&key) {
            // A failed comparison leaves errors queued, which the next TLS call on this thread would report.
            drop(ErrorStack::get());
            return Err(Error::new("`key_file` is not the key of the first certificate in `cert_file`"));
        }
        builder.set_certificate(&leaf)?;
        builder.set_private_key(&key)?;
        Ok(chain.into_iter().try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?)
    }

    fn set_protocol(&self, builder: &mut SslContextBuilder) -> Result<(), Error> {
        let raw = &self.raw;
        let (min, max) =
            match (raw.min_version.unwrap_or(Version::Tls12), raw.max_version.unwrap_or(Version::Tls13)) {
                (Version::Tls12, Version::Tls12) => (SslVersion::TLS1_2, SslVersion::TLS1_2),
                (Version::Tls12, Version::Tls13) => (SslVersion::TLS1_2, SslVersion::TLS1_3),
                (Version::Tls13, Version::Tls13) => (SslVersion::TLS1_3, SslVersion::TLS1_3),
                _ => {
                    return Err(Error::new(
                        "`min_version` and `max_version` must be TLS12 or TLS13, in that order",
                    ));
                }
            };
        builder.set_min_proto_version(Some(min))?;
        builder.set_max_proto_version(Some(max))?;

        let ciphers = raw.cipher_suites.iter().flatten().map(|name| {
            match openssl::ssl::cipher_name(&name.replace('\0', "")) {
                "(NONE)" => Err(Error::new(format_args!("`cipher_suites` names {name}, which is not known"))),
                name => Ok(name),
            }
        });
        // As in Go, the list is for TLS 1.2. TLS 1.3's suites keep their TLS_ prefix in OpenSSL, and stay on.
        let mut ciphers = ciphers.collect::<Result<Vec<_>, _>>()?;
        ciphers.retain(|name| !name.starts_with("TLS_"));
        if !ciphers.is_empty() {
            builder.set_cipher_list(&ciphers.join(":"))?;
        }
        if raw.prefer_server_cipher_suites.unwrap_or(true) {
            builder.set_options(SslOptions::CIPHER_SERVER_PREFERENCE);
        }
        if let Some(curves) = raw.curve_preferences.as_ref().filter(|curves| !curves.is_empty()) {
            let names = curves.iter().map(|curve| match curve {
                Curve::CurveP256 => "P-256",
                Curve::CurveP384 => "P-384",
                Curve::CurveP521 => "P-521",
                Curve::X25519 => "X25519",
            });
            builder.set_groups_list(&names.collect::<Vec<_>>().join(":"))?;
        }
        Ok(())
    }

    fn set_client_checks(&self, builder: &mut SslContextBuilder) -> Result<(), Error> {
        let Some(authorities) = &self.client_ca else { return Ok(()) };
        for authority in certificates("client_ca_file", authorities)? {
            builder.add_client_ca(&authority)?;
            builder.cert_store_mut().add_cert(authority)?;
        }
        // Like Go's exporters, trust every certificate in the file, even one that is not a root.
        builder.verify_param_mut().set_flags(openssl::x509::verify::X509VerifyFlags::PARTIAL_CHAIN)?;
        let mut mode = SslVerifyMode::PEER;
        mode.set(SslVerifyMode::FAIL_IF_NO_PEER_CERT, self.raw.requires_certificate());
        let allowed = self.raw.allowed_names().to_vec();
        builder.set_verify_callback(mode, move |trusted, chain| {
            let name_matters = chain.error_depth() == 0 && !allowed.is_empty();
            trusted
                && (!name_matters || chain.current_cert().is_some_and(|leaf| has_any_name(leaf, &allowed)))
        });
        Ok(())
    }
}

/// Fails unless there is at least one certificate.
fn certificates(key: &str, pem: &[u8]) -> Result<Vec<X509>, Error> {
    let found = X509::stack_from_pem(pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::new(format_args!("`{key}` holds no PEM certificate")))
}

fn has_any_name(certificate: &X509Ref, allowed: &[String]) -> bool {
    let as_text = |name: &GeneralNameRef| {
        name.dnsname().or(name.email()).or(name.uri()).map(str::to_owned).or_else(|| ip_address(name))
    };
    let names = certificate.subject_alt_names();
    names.is_some_and(|names| names.iter().filter_map(as_text).any(|name| allowed.contains(&name)))
}
