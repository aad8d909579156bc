//! Opens connections: name lookup, TCP, TLS, versions and login, in that order.

use std::net::SocketAddr;
use std::sync::Arc;

use kacrab_protocol::KafkaString;
use tokio::time::{Instant, timeout_at};

use super::channel::{Channel, Stream};
use super::versions::Versions;
use super::{Connection, login, socket};
use crate::config::{Address, Security};
use crate::kafka::sasl::{Attempt, Login};
use crate::kafka::tls::TlsClient;
use crate::kafka::{Binding, Cause, Error};
use crate::telemetry::ClusterTelemetry;

/// Opens connections to the brokers of one cluster. Its clones share certificates, tokens and the binding.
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
    Greet,
    Credentials,
    LogIn,
    Identify,
}

impl Step {
    fn timed_out(self) -> Cause {
        let text = match self {
            Self::Resolve => return Cause::Unreachable("the name lookup did not finish in time".into()),
            Self::Dial => {
                return Cause::Unreachable("no answer from this address; check routes and firewalls".into());
            }
            Self::Handshake => {
                "connected, but the TLS handshake got no answer; the broker hangs, or this port is not TLS"
            }
            Self::Greet => "connected, but got no answer; the broker hangs, or this port is not Kafka",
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
            login: security.sasl.as_ref().map(Login::new).map(Arc::new),
            client_id: client_id.to_owned().into(),
            binding: Binding::default(),
            telemetry,
        })
    }

    /// Keeps to the same cluster as every other connector that has `binding`.
    pub fn with_binding(self, binding: Binding) -> Self {
        Self { binding, ..self }
    }

    pub(in crate::kafka) async fn resolve(
        address: &Address,
        deadline: Instant,
    ) -> Result<Vec<SocketAddr>, Error> {
        let resolved = timeout_at(deadline, socket::resolve(address)).await;
        resolved.unwrap_or_else(|_| Err(Step::Resolve.timed_out())).map_err(|cause| cause.at(address))
    }

    /// Resolves `address`, connects and logs in. Past `deadline`, the error names the step that hung.
    pub async fn connect(&self, address: &Address, deadline: Instant) -> Result<Connection, Error> {
        let mut step = Step::default();
        let opened = timeout_at(deadline, self.open(address, None, &mut step)).await;
        opened.unwrap_or_else(|_| Err(step.timed_out())).map_err(|cause| cause.at(address))
    }

    /// The same, and asks for the cluster's id. With `only`, no other IP address of the name is tried.
    pub(in crate::kafka) async fn connect_and_identify(
        &self,
        address: &Address,
        only: Option<SocketAddr>,
        deadline: Instant,
    ) -> Result<Connection, Error> {
        let mut step = Step::default();
        let identified = timeout_at(deadline, async {
            let mut connection =
                self.open(address, only, &mut step).await.map_err(|cause| cause.at(address))?;
            step = Step::Identify;
            connection.identify().await.map(|()| connection)
        });
        identified.await.unwrap_or_else(|_| Err(step.timed_out().at(address)))
    }

    pub(super) async fn open(
        &self,
        address: &Address,
        only: Option<SocketAddr>,
        step: &mut Step,
    ) -> Result<Connection, Cause> {
        let mut channel = self.channel(address, only, step).await?;
        *step = Step::Greet;
        let versions = Versions::ask(&mut channel).await.map_err(|cause| self.explain_silence(cause))?;
        if versions.is_controller() {
            return Err(Cause::Unsupported(
                "this port is a KRaft controller's, not a broker's; use an address from a broker's advertised.listeners"
                    .into(),
            ));
        }
        let mut session = None;
        if let Some(login) = &self.login {
            *step = Step::Credentials;
            let attempt = prepare_login(login, address).await?;
            *step = Step::LogIn;
            session = login::log_in(&mut channel, &versions, login, attempt).await?;
        }
        let admitted = self.login.is_some();
        Ok(Connection {
            connector: self.clone(),
            address: address.clone(),
            channel,
            versions,
            session,
            admitted,
            cluster_id: None,
            throttled_until: Instant::now(),
        })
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

    /// Every Kafka listener answers the first request, even before a login.
    fn explain_silence(&self, cause: Cause) -> Cause {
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
