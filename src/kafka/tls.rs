//! TLS for broker connections. Certificate files are compared before each handshake, so rotation needs no restart.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::sha::Sha256;
use openssl::ssl::{self, Ssl, SslConnector, SslFiletype, SslMethod, SslRef, SslVerifyMode, SslVersion};
use openssl::x509::store::{X509Lookup, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{GeneralNameRef, X509, X509NameRef, X509Ref, X509VerifyResult};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::Cause;
use crate::config;
use crate::config::security::{ClientKey, Tls, Verify, ip_address};

// OpenSSL's X509_V_ERR_* codes, which the bindings do not name.
const NOT_YET_VALID: i32 = 9;
const EXPIRED: i32 = 10;
const REVOKED: i32 = 23;
const HOSTNAME_MISMATCH: i32 = 62;
const IP_ADDRESS_MISMATCH: i32 = 64;

pub(super) struct TlsClient {
    settings: Tls,
    loaded: Mutex<Loaded>,
}

struct Loaded {
    /// Of the files as last seen, whether or not they could be used.
    fingerprint: [u8; 32],
    certificates: Arc<Certificates>,
    connector: SslConnector,
}

/// What was in the files when they could last be used.
pub(super) struct Certificates {
    /// `None` for the system's.
    pub(super) authorities: Option<Vec<X509>>,
    pub(super) client_key: Option<ClientKey>,
}

impl TlsClient {
    pub(super) fn new(settings: Tls) -> Result<Self, Cause> {
        if settings.verify == Verify::Nothing {
            tracing::warn!("broker certificates are not verified, so anyone on the path can read the login");
        }
        let loaded = load(&settings, fingerprint(&settings))?;
        Ok(Self { settings, loaded: Mutex::new(loaded) })
    }

    pub(super) fn settings(&self) -> &Tls {
        &self.settings
    }

    /// For librdkafka, so that both clients use the same certificates. Blocks on the file system.
    pub(super) fn certificates(&self) -> Arc<Certificates> {
        Arc::clone(&self.reload_if_changed().certificates)
    }

    fn reload_if_changed(&self) -> MutexGuard<'_, Loaded> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let fingerprint = fingerprint(&self.settings);
        if fingerprint != loaded.fingerprint {
            loaded.fingerprint = fingerprint;
            // A certificate and its key are rarely replaced in the same instant.
            match load(&self.settings, fingerprint) {
                Ok(new) => {
                    *loaded = new;
                    tracing::info!("the TLS files changed; new connections use them");
                }
                Err(cause) => {
                    tracing::warn!(%cause, "the TLS files changed but cannot be used; keeping the old ones")
                }
            }
        }
        loaded
    }

    /// Prepares a handshake with `host`. Blocks on the file system.
    pub(super) fn session(&self, host: &str) -> Result<Ssl, Cause> {
        let loaded = self.reload_if_changed();
        let name = self.settings.server_name.as_deref().unwrap_or(host);
        let checks_name = self.settings.verify == Verify::ChainAndName;
        let session = loaded.connector.configure();
        session.and_then(|session| session.verify_hostname(checks_name).into_ssl(name)).map_err(unusable)
    }

    pub(super) async fn handshake(
        &self,
        session: Ssl,
        socket: TcpStream,
    ) -> Result<SslStream<TcpStream>, Cause> {
        let mut stream = SslStream::new(session, socket).map_err(unusable)?;
        match Pin::new(&mut stream).connect().await {
            Ok(()) => Ok(stream),
            Err(error) => {
                let untrusted = (self.settings.verify != Verify::Nothing)
                    .then(|| certificate_error(stream.ssl()))
                    .flatten();
                Err(untrusted.or_else(|| alert(&error)).unwrap_or_else(|| no_handshake(&error)))
            }
        }
    }
}

fn fingerprint(settings: &Tls) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for source in settings.sources() {
        hasher.update(&source.expose_bytes().unwrap_or_default());
    }
    hasher.finish()
}

fn load(settings: &Tls, fingerprint: [u8; 32]) -> Result<Loaded, Cause> {
    let read = || {
        settings.check_revocation_list()?;
        Ok(Certificates { authorities: settings.authorities()?, client_key: settings.client_key()? })
    };
    let certificates = read().map_err(|error: config::Error| Cause::Tls(error.to_string()))?;
    let connector = build(settings, &certificates).map_err(unusable)?;
    Ok(Loaded { fingerprint, certificates: Arc::new(certificates), connector })
}

fn build(settings: &Tls, certificates: &Certificates) -> Result<SslConnector, ErrorStack> {
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    builder.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    if settings.verify == Verify::Nothing {
        builder.set_verify(SslVerifyMode::NONE);
    }
    if let Some(authorities) = &certificates.authorities {
        let mut store = X509StoreBuilder::new()?;
        authorities.iter().try_for_each(|authority| store.add_cert(authority.clone()))?;
        // As in a Java truststore, an intermediate authority may be trusted without its root.
        store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        builder.set_cert_store(store.build());
    } else if let Some(file) = system_authorities() {
        builder.set_ca_file(file)?;
    }
    if let Some(path) = &settings.crl {
        let store = builder.cert_store_mut();
        store.add_lookup(X509Lookup::file())?.load_crl_file(path, SslFiletype::PEM)?;
        store.set_flags(X509VerifyFlags::CRL_CHECK)?;
    }
    if let Some(client) = &certificates.client_key {
        builder.set_certificate(&client.certificate)?;
        builder.set_private_key(&client.key)?;
        client.issuers.iter().try_for_each(|issuer| builder.add_extra_chain_cert(issuer.clone()))?;
    }
    Ok(builder.build())
}

/// The file with the system's authorities, if OpenSSL must be told. One that is built into the binary does not know
/// where each distribution keeps them.
pub(super) fn system_authorities() -> Option<PathBuf> {
    #[cfg(feature = "static-libs")]
    return openssl_probe::probe().cert_file;
    #[cfg(not(feature = "static-libs"))]
    None
}

fn unusable(stack: ErrorStack) -> Cause {
    Cause::Tls(format!("OpenSSL refuses these TLS settings: {}", first_reason(&stack)))
}

fn first_reason(stack: &ErrorStack) -> &'static str {
    stack.errors().iter().find_map(openssl::error::Error::reason).unwrap_or("no reason given")
}

/// Why we refused the broker's certificate, if we did.
fn certificate_error(session: &SslRef) -> Option<Cause> {
    let verdict = Some(session.verify_result()).filter(|&verdict| verdict != X509VerifyResult::OK)?;
    let certificate = session.peer_cert_chain()?.get(0)?;
    Some(Cause::Tls(match verdict.as_raw() {
        HOSTNAME_MISMATCH | IP_ADDRESS_MISMATCH => format!(
            "the broker's certificate is for {}, not this host; connect by such a name, or set `tls.server_name`",
            names(certificate).join(", ")
        ),
        NOT_YET_VALID | EXPIRED => format!(
            "the broker's certificate, or one above it, is out of date ({verdict}; its own runs from {} to {})",
            certificate.not_before(),
            certificate.not_after()
        ),
        REVOKED => "the broker's certificate is revoked by the list in ssl.crl.location".into(),
        _ if verdict.error_string().contains("CRL") => format!(
            "the broker's certificate cannot be checked ({verdict}); ssl.crl.location needs a current list from {}",
            common_name(certificate.issuer_name())
        ),
        _ => format!(
            "the broker's certificate is not trusted ({verdict}); put its issuer, {}, in `tls.ca_file` or the truststore",
            common_name(certificate.issuer_name())
        ),
    }))
}

fn names(certificate: &X509Ref) -> Vec<String> {
    let Some(alternatives) = certificate.subject_alt_names() else {
        return vec![common_name(certificate.subject_name())];
    };
    let as_text = |name: &GeneralNameRef| name.dnsname().map(|host| format!("{host:?}")).or(ip_address(name));
    alternatives.iter().filter_map(as_text).take(8).collect()
}

fn common_name(name: &X509NameRef) -> String {
    let entry = name.entries_by_nid(Nid::COMMONNAME).next().or_else(|| name.entries().next());
    format!("{:?}", entry.map(|entry| String::from_utf8_lossy(entry.data().as_slice())).unwrap_or_default())
}

/// Why the broker refused us, if it said. In TLS 1.3 that arrives only with the first read after the handshake.
pub(super) fn alert(error: &ssl::Error) -> Option<Cause> {
    let reason = Some(first_reason(error.ssl_error()?)).filter(|reason| reason.contains("alert"))?;
    Some(Cause::Tls(if reason.contains("certificate") || reason.contains("unknown ca") {
        format!(
            "the broker wants a client certificate that is in date and from an authority it trusts ({reason}); \
             check `tls.cert_file`, or the keystore"
        )
    } else {
        format!("the broker refused the TLS handshake ({reason})")
    }))
}

fn no_handshake(error: &ssl::Error) -> Cause {
    match error.ssl_error().map(first_reason).filter(|reason| !reason.contains("eof")) {
        Some(reason) => Cause::Tls(format!("the TLS handshake failed ({reason}); is this port a TLS listener?")),
        // A plaintext listener takes the ClientHello for an oversized request, and closes the connection.
        None => Cause::Tls(
            "the connection closed during the TLS handshake, as it does when the port is plaintext; use the TLS \
             listener's port, or turn `tls` off"
                .into(),
        ),
    }
}
