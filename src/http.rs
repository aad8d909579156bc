//! A blocking HTTP client, for the few peers that are not brokers: a token issuer, Kafka Connect, another Plimsoll.
//!
//! Every request has a deadline and every reply a size limit. Redirects are not followed, because they could carry
//! credentials elsewhere. No message holds a password or a query.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::x509::X509;
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig, TlsConfigBuilder, TlsProvider};
use ureq::typestate::AgentScope;

pub use ureq::http::StatusCode;

use crate::config;
use crate::config::security::{BaseUrl, ClientKey, Password, Tls, Verify};
use crate::model::Reason;

/// Why no whole reply came. The message is a clause, and leaves naming the peer to the caller.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub reason: Reason,
    pub message: String,
}

impl From<ureq::Error> for Error {
    fn from(error: ureq::Error) -> Self {
        let (reason, message) = match error {
            ureq::Error::Timeout(_) => (Reason::Timeout, "no answer came in time".into()),
            ureq::Error::BodyExceedsLimit(limit) => {
                (Reason::Malformed, format!("the reply is larger than {limit} bytes"))
            }
            ureq::Error::Protocol(_) | ureq::Error::LargeResponseHeader(..) => {
                (Reason::Malformed, "the reply is not HTTP; does this port need https://?".into())
            }
            // These two would quote the query.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                (Reason::Malformed, "the request's URL is too long or not valid".into())
            }
            ureq::Error::NativeTls(cause) => (Reason::Tls, format!("TLS failed ({cause})")),
            // In TLS 1.3 a server refuses a client certificate only after the handshake, so that a read fails.
            ureq::Error::Io(cause) if cause.to_string().contains("SSL routines") => {
                (Reason::Tls, format!("TLS failed ({cause})"))
            }
            ureq::Error::Io(cause) => (Reason::Unreachable, cause.to_string()),
            other => (Reason::Unreachable, other.to_string()),
        };
        Self { reason, message }
    }
}

/// A reply with any status. The body is the peer's, so escape what is shown of it.
pub struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

/// Connects directly, as to brokers, whatever proxy the environment names. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    authorization: Option<String>,
}

impl Client {
    /// Reads the certificates and the password now, so a new client is needed once they are rotated.
    pub fn new(tls: &Tls, login: Option<&Password>, timeout: Duration) -> Result<Self, config::Error> {
        tls.check_for_https()?;
        let settings = trusting(tls.authorities()?)
            .client_cert(tls.client_key()?.map(client_cert).transpose()?)
            .disable_verification(tls.verify == Verify::Nothing);
        let login = login.map(Password::read).transpose()?;
        Ok(Self {
            agent: agent(settings, timeout).proxy(None).build().new_agent(),
            authorization: login.map(|(user, password)| basic_authorization(&user, &password)),
        })
    }

    /// Asks for JSON. `path` starts with a slash and is sent as it is; `query` is escaped here.
    pub fn get(
        &self,
        base: &BaseUrl,
        path: &str,
        query: &[(&str, &str)],
        max_bytes: u64,
    ) -> Result<Reply, Error> {
        let mut request = self.agent.get(format!("{base}{path}")).header("Accept", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let mut reply = request.query_pairs(query.iter().copied()).call()?;
        let body = reply.body_mut().with_config().limit(max_bytes).read_to_vec()?;
        Ok(Reply { status: reply.status(), body })
    }
}

/// For requests that [`Client`] cannot make. The caller limits the size of the reply.
pub fn agent(tls: TlsConfigBuilder, timeout: Duration) -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
}

/// OpenSSL with these root authorities, or else with the system's.
pub fn trusting(authorities: Option<Vec<X509>>) -> TlsConfigBuilder {
    let roots =
        authorities.map_or(RootCerts::PlatformVerifier, |all| RootCerts::new_with_certs(&encode(all)));
    TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots)
}

/// The value of an `Authorization` header.
pub fn basic_authorization(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

fn client_cert(client: ClientKey) -> Result<ClientCert, config::Error> {
    let pem = client.key.private_key_to_pem_pkcs8().ok();
    let key = pem.and_then(|pem| PrivateKey::from_pem(&pem).ok());
    let key =
        key.ok_or_else(|| config::Error::new("the client certificate's key cannot be used for HTTPS"))?;
    Ok(ClientCert::new_with_certs(&encode([client.certificate].into_iter().chain(client.issuers)), key))
}

fn encode(certificates: impl IntoIterator<Item = X509>) -> Vec<Certificate<'static>> {
    let encoded = certificates.into_iter().filter_map(|certificate| certificate.to_der().ok());
    encoded.map(|der| Certificate::from_der(&der).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread;

    use super::*;
    use crate::config::Secret;

    /// Gives the request's head too, as the server saw it.
    fn exchange(reply: &'static str) -> (Result<Reply, Error>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}/prefix/", listener.local_addr().unwrap()).parse().unwrap();
        let server = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            stream.write_all(reply.as_bytes()).unwrap();
            head
        });
        let login = Password { username: Secret::Literal("a".into()), password: Secret::Literal("b".into()) };
        let client = Client::new(&Tls::default(), Some(&login), Duration::from_secs(180)).unwrap();
        (client.get(&base, "/path", &[("name", "x&y +")], 4), server.join().unwrap())
    }

    #[test]
    fn a_request_has_its_password_and_an_escaped_query_and_follows_no_redirect() {
        let (reply, head) =
            exchange("HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 4\r\n\r\nbody");
        assert!(
            head.starts_with("GET /prefix/path?name=x%26y%20%2B ") && head.contains("Basic YTpi"),
            "{head}"
        );
        let reply = reply.unwrap();
        assert_eq!((reply.status, &reply.body[..]), (StatusCode::FOUND, &b"body"[..]));
    }

    #[test]
    fn a_reply_that_is_too_large_or_not_http_is_refused() {
        for reply in ["HTTP/1.1 200 OK\r\n\r\nlarger", "SSH-2.0-OpenSSH_9.2\r\n\r\n"] {
            assert_eq!(exchange(reply).0.err().unwrap().reason, Reason::Malformed);
        }
    }
}
