//! What all connections to a cluster share, and the first steps of each: name lookup, TCP and TLS.

use std::net::SocketAddr;
use std::sync::Arc;

use kacrab_protocol::KafkaString;
use tokio::time::{Instant, timeout_at};

use super::channel::{Channel, Stream};
use super::socket;
use crate::config::{Address, ClusterConfig, Security};
use crate::kafka::sasl::{Attempt, Login};
use crate::kafka::tls::TlsClient;
use crate::kafka::{Binding, Cause, Error};
use crate::telemetry::ClusterTelemetry;

/// How to reach and authenticate to the brokers of one cluster. Its clones share certificates, tokens and the binding.
#[derive(Clone)]
pub struct Connector {
    pub(in crate::kafka) protocol: &'static str,
    pub(in crate::kafka) tls: Option<Arc<TlsClient>>,
    pub(in crate::kafka) login: Option<Arc<Login>>,
    pub(in crate::kafka) client_id: KafkaString,
    pub(in crate::kafka) binding: Binding,
    telemetry: ClusterTelemetry,
}

/// How far a connection has got, so that a timeout can say what hung.
#[derive(Clone, Copy, Default)]
pub(super) enum Step {
    #[default]
    Resolve,
    Dial,
    Handshake,
    ApiVersions,
    Credentials,
    LogIn,
    Identify,
}

impl Step {
    pub(super) fn timed_out(self) -> Cause {
        let text = match self {
            Self::Resolve => return Cause::Unreachable("the name lookup did not finish in time".into()),
            Self::Dial => {
                return Cause::Unreachable("no answer from this address; check routes and firewalls".into());
            }
            Self::Handshake => {
                "connected, but the TLS handshake got no answer; the broker hangs, or this port is not TLS"
            }
            Self::ApiVersions => "connected, but got no answer; the broker hangs, or this port is not Kafka",
            Self::Credentials => "the token issuer or KDC did not answer in time",
            Self::LogIn => "the broker did not finish the login in time",
            Self::Identify => "connected, but the broker did not answer Metadata in time (`request_timeout`)",
        };
        Cause::Timeout(text.into())
    }
}

impl Connector {
    /// Reads the certificate files, and nothing from the network.
    pub fn new(security: &Security, client_id: &str, telemetry: ClusterTelemetry) -> Result<Self, Error> {
        Ok(Self {
            protocol: security.protocol(),
            tls: security.tls.clone().map(TlsClient::new).transpose()?.map(Arc::new),
            login: security.sasl.clone().map(Login::new).map(Arc::new),
            client_id: client_id.to_owned().into(),
            binding: Binding::default(),
            telemetry,
        })
    }

    /// A connector that is bound to the same cluster id as every other that shares `binding`.
    pub fn bound(
        config: &ClusterConfig,
        telemetry: &ClusterTelemetry,
        binding: &Binding,
    ) -> Result<Self, Error> {
        let connector = Self::new(&config.security, &config.client_id, telemetry.clone())?;
        Ok(Self { binding: binding.clone(), ..connector })
    }

    pub(in crate::kafka) async fn resolve(
        address: &Address,
        deadline: Instant,
    ) -> Result<Vec<SocketAddr>, Error> {
        let resolved = timeout_at(deadline, socket::resolve(address)).await;
        resolved.unwrap_or_else(|_| Err(Step::Resolve.timed_out())).map_err(|cause| cause.at(address))
    }

    pub(super) async fn channel(
        &self,
        address: &Address,
        only: Option<SocketAddr>,
        step: &mut Step,
    ) -> Result<Channel, Cause> {
        let candidates = match only {
            Some(socket) => vec![socket],
            None => socket::resolve(address).await?,
        };
        *step = Step::Dial;
        let socket = socket::dial(candidates).await?;
        let stream: Box<dyn Stream> = match &self.tls {
            None => Box::new(socket),
            Some(tls) => {
                *step = Step::Handshake;
                let (client, host) = (Arc::clone(tls), address.host.clone());
                let session = off_the_runtime(move || client.session(&host)).await?;
                Box::new(tls.handshake(session, socket).await?)
            }
        };
        Ok(Channel::new(stream, self.client_id.clone(), self.telemetry.clone()))
    }

    /// Every Kafka listener answers ApiVersions, even before authentication. So a disconnect has another cause.
    pub(super) fn explain_early_disconnect(&self, cause: Cause) -> Cause {
        let Cause::Disconnected(what) = cause else { return cause };
        let suspects = match self.tls {
            Some(_) => "it wants a valid client certificate",
            None => "this port expects TLS",
        };
        Cause::Disconnected(format!(
            "{what} before its first answer; it is stopping or full, or {suspects}, or it is not Kafka"
        ))
    }
}

pub(super) async fn prepare_login(login: &Arc<Login>, address: &Address) -> Result<Attempt, Cause> {
    let (login, host) = (Arc::clone(login), address.host.clone());
    off_the_runtime(move || login.attempt(&host)).await
}

async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Cause> + Send + 'static,
) -> Result<T, Cause> {
    let span = tracing::Span::current();
    let finished = tokio::task::spawn_blocking(move || span.in_scope(work)).await;
    finished.unwrap_or_else(|error| {
        Err(Cause::Disconnected(format!("the connection could not be prepared: {error}")))
    })
}
