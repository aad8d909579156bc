//! The web config file, in the format of Prometheus's exporters: TLS, passwords and response headers.
//!
//! A key that is not implemented is refused, since ignoring it would leave the server more open than its
//! owner believes. For the same reason a reload never switches a protection off because its key is missing:
//! a file that is being rewritten looks just like that, for as long as its writer takes.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use openssl::ssl::SslContext;
use serde::{Deserialize, Deserializer, de};
use tokio::sync::watch;
use tracing::{info, warn};

use super::blank::{MaybeBlank, non_blank};
use super::tls::{TlsFiles, TlsSection, TlsSettings};
use super::users::Users;
use crate::config::{self, Error};

const REREAD_EVERY: Duration = Duration::from_secs(1);
/// A file caught half written may lack some of its users, so a change counts only if it holds this long.
const DEBOUNCE: Duration = Duration::from_millis(200);

/// The keys whose values are paths, which start at the web config file's directory.
const FILE_KEYS: [&str; 3] =
    ["tls_server_config.cert_file", "tls_server_config.key_file", "tls_server_config.client_ca_file"];

const SETTABLE_HEADERS: [&str; 5] = [
    "Content-Security-Policy",
    "Strict-Transport-Security",
    "X-Content-Type-Options",
    "X-Frame-Options",
    "X-XSS-Protection",
];

/// Who may connect, and how. The default is plain HTTP for anyone.
#[derive(Default)]
pub struct Policy {
    pub(super) tls: Option<SslContext>,
    pub(super) users: Users,
    settings: Settings,
    source: Option<Source>,
}

/// A connection's remote address, and the policy that was in force when it was accepted.
#[derive(Clone)]
pub(super) struct Client {
    pub peer: IpAddr,
    pub policy: Arc<Policy>,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    /// kafka_exporter's `--server.tls.*`.
    Flags(TlsFiles),
}

impl Source {
    fn read(&self) -> Result<Settings, Error> {
        match self {
            Self::File(path) => config::read_file(path, &FILE_KEYS),
            Self::Flags(files) => {
                let tls = files.read().map_err(|error| error.at(self.tls_error_location()))?;
                Ok(Settings { tls_server_config: Some(TlsSection(Some(tls)).into()), ..Settings::default() })
            }
        }
    }

    fn tls_error_location(&self) -> String {
        match self {
            Self::File(path) => format!("{}: tls_server_config", path.display()),
            Self::Flags(_) => "--server.tls.*".to_owned(),
        }
    }
}

/// The file, with the contents of those that it names, to be compared with a later reading.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    tls_server_config: Option<MaybeBlank<TlsSection>>,
    http_server_config: Headers,
    basic_auth_users: Option<MaybeBlank<Users>>,
    #[serde(deserialize_with = "refuse_rate_limit")]
    rate_limit: (),
}

impl Settings {
    fn tls(&self) -> Option<&TlsSettings> {
        non_blank(&self.tls_server_config)?.0.as_ref()
    }

    /// Finds a protection that `old` has and these settings do not mention. Returns its name, and the line that
    /// would switch it off on purpose.
    fn omitted_protection(&self, old: &Policy) -> Option<(&'static str, &'static str)> {
        if non_blank(&self.basic_auth_users).is_none() && !old.users.is_empty() {
            return Some(("passwords", "basic_auth_users: {}"));
        }
        if non_blank(&self.tls_server_config).is_none() && old.uses_tls() {
            return Some(("TLS", "tls_server_config: {}"));
        }
        self.tls()?.omitted_check(old.settings.tls()?)
    }
}

fn refuse_rate_limit<'de, D: Deserializer<'de>>(_: D) -> Result<(), D::Error> {
    let message = "not supported; remove it. Scrapes cause no Kafka traffic, and connections are capped";
    Err(de::Error::custom(message))
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(try_from = "RawHttpConfig")]
struct Headers(HeaderMap);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawHttpConfig {
    http2: bool,
    headers: BTreeMap<String, String>,
}

impl TryFrom<RawHttpConfig> for Headers {
    type Error = String;

    fn try_from(raw: RawHttpConfig) -> Result<Self, String> {
        if raw.http2 {
            return Err(
                "`http2: true` is not supported; remove it, and Prometheus will use HTTP/1.1".to_owned()
            );
        }
        let header = |(name, value): (String, String)| {
            let settable = SETTABLE_HEADERS.iter().any(|settable| settable.eq_ignore_ascii_case(&name));
            let name = HeaderName::try_from(&name).ok().filter(|_| settable);
            let name = name
                .ok_or_else(|| format!("only these headers can be set: {}", SETTABLE_HEADERS.join(", ")))?;
            let value = HeaderValue::try_from(value.trim())
                .map_err(|_| format!("{name} must be one line of text"))?;
            Ok((name, value))
        };
        raw.headers.into_iter().map(header).collect::<Result<_, _>>().map(Self)
    }
}

impl Policy {
    /// Reads the file, if there is one, and the certificates that it names.
    pub fn load(path: Option<&Path>) -> Result<Self, Error> {
        path.map_or_else(|| Ok(Self::default()), |path| Self::read(Source::File(path.to_owned())))
    }

    /// HTTPS without a web config file, and so without passwords.
    pub fn with_tls(files: TlsFiles) -> Result<Self, Error> {
        Self::read(Source::Flags(files))
    }

    fn read(source: Source) -> Result<Self, Error> {
        Self::new(source.read()?, source)
    }

    fn new(settings: Settings, source: Source) -> Result<Self, Error> {
        let tls = settings.tls().map(TlsSettings::context).transpose();
        let tls = tls.map_err(|error| error.at(source.tls_error_location()))?;
        let users = non_blank(&settings.basic_auth_users).cloned().unwrap_or_default();
        Ok(Self { tls, users, settings, source: Some(source) })
    }

    pub fn uses_tls(&self) -> bool {
        self.tls.is_some()
    }

    fn reread(&self, source: Source) -> Result<Option<Self>, Error> {
        let settings = source.read()?;
        if settings == self.settings {
            return Ok(None);
        }
        if let Some((protection, line)) = settings.omitted_protection(self) {
            return Err(Error::new(format_args!(
                "the file would switch off {protection}, and may be half written; if that is meant, write `{line}` \
                 or restart"
            )));
        }
        std::thread::sleep(DEBOUNCE);
        let is_stable = settings == source.read()?;
        is_stable.then(|| Self::new(settings, source)).transpose()
    }
}

/// Keeps `current` in step with its files, so that certificates and passwords rotate without a signal.
pub(super) async fn reload_on_change(current: &watch::Sender<Arc<Policy>>) {
    let Some(source) = current.borrow().source.clone() else { return };
    let mut last_error = None;
    loop {
        tokio::time::sleep(REREAD_EVERY).await;
        let (policy, source) = (current.borrow().clone(), source.clone());
        let reading = tokio::task::spawn_blocking(move || policy.reread(source)).await;
        match reading.unwrap_or_else(|panic| Err(Error::new(panic))) {
            Ok(changed) => {
                last_error = None;
                if let Some(policy) = changed {
                    let (tls, users) = (policy.uses_tls(), policy.users.len());
                    current.send_replace(Arc::new(policy));
                    info!(tls, users, "applied the changed web config");
                }
            }
            Err(error) if last_error.as_ref() != Some(&error) => {
                warn!("the previous web config stays in force: {error}");
                last_error = Some(error);
            }
            Err(_) => {}
        }
    }
}

pub(super) async fn add_headers(
    Extension(client): Extension<Client>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = next.run(request).await;
    response.headers_mut().extend(client.policy.settings.http_server_config.0.clone());
    response
}

#[cfg(test)]
mod tests {
    use openssl::ssl::SslMethod;

    use super::*;

    /// The settings only, since a handshake is not what is tested.
    fn policy(path: &Path, text: &str) -> Result<Policy, Error> {
        std::fs::write(path, text).unwrap();
        let settings = Source::File(path.to_owned()).read()?;
        let tls = settings.tls().map(|_| SslContext::builder(SslMethod::tls()).unwrap().build());
        let users = non_blank(&settings.basic_auth_users).cloned().unwrap_or_default();
        Ok(Policy { tls, users, settings, source: None })
    }

    #[test]
    fn wherever_a_file_is_cut_short_it_is_refused_or_keeps_every_protection() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let users = format!("basic_auth_users:\n  prom: {}\n", bcrypt::hash("x", 4).unwrap());
        let tls = "tls_server_config:\n  cipher_suites:\n  cert: c\n  key: k\n  client_ca: a\n  \
                   client_auth_type: RequireAndVerifyClientCert\n  client_allowed_sans:\n    - p\n";
        for whole in [format!("{users}{tls}"), format!("# ours\n{tls}{users}")] {
            let old = policy(file.path(), &whole).unwrap();
            assert_eq!(old.settings.omitted_protection(&old), None);
            for length in 0..whole.len() {
                let Ok(new) = policy(file.path(), &whole[..length]) else { continue };
                let is_refused = new.settings.omitted_protection(&old).is_some();
                assert!(is_refused || new.settings == old.settings, "{}", &whole[..length]);
            }
        }
    }
}
