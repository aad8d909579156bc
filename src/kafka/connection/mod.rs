//! A connection to one broker, logged in and ready for requests.

mod channel;
mod connector;
mod login;
mod request;
mod socket;
mod versions;

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use kacrab_protocol::generated::{ApiKey, MetadataRequestData};
use tokio::time::{Instant, timeout, timeout_at};

use self::channel::Channel;
pub use self::connector::Connector;
use self::connector::{Step, prepare_login};
use self::login::Session;
pub use self::request::Request;
use self::versions::Versions;
use super::{Cause, Error};
use crate::config::Address;

/// How long to spend on finding out why a broker hung up.
const DIAGNOSIS_LIMIT: Duration = Duration::from_secs(3);

/// Carries one request at a time, as the broker answers them.
pub struct Connection {
    connector: Connector,
    address: Address,
    channel: Channel,
    versions: Versions,
    session: Option<Session>,
    /// Whether we have authenticated or sent a request. Until then, a disconnect may mean that SASL is required.
    admitted: bool,
    /// `None` until it has been asked for, and where the broker gives none.
    cluster_id: Option<String>,
    /// When the throttle time of the reply that gave the id ends.
    throttled_until: Instant,
}

impl Connection {
    /// Resolves `address`, connects and logs in. Past `deadline`, the error names the step that hung.
    pub async fn open(connector: &Connector, address: &Address, deadline: Instant) -> Result<Self, Error> {
        let mut step = Step::default();
        let opened = timeout_at(deadline, Self::establish(connector, address, None, &mut step)).await;
        opened.unwrap_or_else(|_| Err(step.timed_out())).map_err(|cause| cause.at(address))
    }

    /// The same, and asks for the cluster's id. With `only`, no other IP address of the name is tried.
    pub(super) async fn open_and_identify(
        connector: &Connector,
        address: &Address,
        only: Option<SocketAddr>,
        deadline: Instant,
    ) -> Result<Self, Error> {
        let mut step = Step::default();
        let identified = timeout_at(deadline, async {
            let opened = Self::establish(connector, address, only, &mut step).await;
            let mut connection = opened.map_err(|cause| cause.at(address))?;
            step = Step::Identify;
            connection.identify().await.map(|()| connection)
        });
        identified.await.unwrap_or_else(|_| Err(step.timed_out().at(address)))
    }

    async fn establish(
        connector: &Connector,
        address: &Address,
        only: Option<SocketAddr>,
        step: &mut Step,
    ) -> Result<Self, Cause> {
        let mut channel = connector.channel(address, only, step).await?;
        *step = Step::ApiVersions;
        let versions = Versions::ask(&mut channel).await;
        let versions = versions.map_err(|cause| connector.explain_early_disconnect(cause))?;
        if versions.is_controller() {
            return Err(Cause::Unsupported(
                "this port is a KRaft controller's, not a broker's; use an address from a broker's advertised.listeners"
                    .into(),
            ));
        }
        let mut session = None;
        if let Some(login) = &connector.login {
            *step = Step::Credentials;
            let attempt = prepare_login(login, address).await?;
            *step = Step::LogIn;
            session = login::log_in(&mut channel, &versions, login, attempt).await?;
        }
        Ok(Self {
            connector: connector.clone(),
            address: address.clone(),
            channel,
            versions,
            session,
            admitted: connector.login.is_some(),
            cluster_id: None,
            throttled_until: Instant::now(),
        })
    }

    pub(super) fn address(&self) -> &Address {
        &self.address
    }

    pub(super) fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    pub(super) fn throttled_until(&self) -> Instant {
        self.throttled_until
    }

    /// Fails if the broker said that it belongs to another cluster than the one that is bound now.
    pub(super) fn check_cluster(&self) -> Result<(), Cause> {
        self.connector.binding.check(&self.address, self.cluster_id())
    }

    /// Asks for the cluster's id, with a Metadata request for no topic. A listener that wants SASL or a client
    /// certificate may not object before this first real request.
    pub async fn identify(&mut self) -> Result<(), Error> {
        self.renew_if_due().await?;
        let outcome = self.read_cluster_id().await;
        self.explain_failure(ApiKey::Metadata, outcome).await
    }

    async fn read_cluster_id(&mut self) -> Result<(), Cause> {
        let version = self.versions.pick(ApiKey::Metadata, 1..=13)?;
        // Older versions cannot carry a false flag, and no topic is named anyway.
        let request = MetadataRequestData::default()
            .with_topics(Some(Vec::new()))
            .with_allow_auto_topic_creation(version < 4);
        let reply = self.channel.call(&request, version).await?;
        self.throttled_until = Instant::now() + MetadataRequestData::throttle_time(&reply);
        self.cluster_id = reply.cluster_id.filter(|id| !id.is_empty()).map(|id| id.to_string());
        Ok(())
    }

    /// The newest version of `api` in `wanted` that this broker speaks.
    pub fn version(&self, api: ApiKey, wanted: RangeInclusive<i16>) -> Result<i16, Error> {
        self.versions.pick(api, wanted).map_err(|cause| cause.at(&self.address).during(api))
    }

    /// False once a call has failed on the wire or was dropped midway. Such a connection cannot be reused.
    pub(super) fn is_usable(&self) -> bool {
        self.channel.is_usable()
    }

    /// Sends the requests in one round trip, without a deadline: to give up, drop the future. They must be few and
    /// small enough for the sockets' buffers, since no reply is read until all are written.
    pub async fn call_all<R: Request>(
        &mut self,
        requests: &[R],
        version: i16,
    ) -> Result<Vec<R::Response>, Error> {
        self.renew_if_due().await?;
        let outcome = self.channel.call_all(requests, version).await;
        self.explain_failure(R::API, outcome).await
    }

    async fn renew_if_due(&mut self) -> Result<(), Error> {
        match self.session.filter(|session| self.is_usable() && session.renew_at <= Instant::now()) {
            Some(session) => Box::pin(self.renew(session)).await.map_err(|cause| cause.at(&self.address)),
            None => Ok(()),
        }
    }

    async fn explain_failure<T>(&mut self, api: ApiKey, outcome: Result<T, Cause>) -> Result<T, Error> {
        let first = !std::mem::replace(&mut self.admitted, true);
        let cause = match outcome {
            Ok(response) => return Ok(response),
            Err(cause) => cause,
        };
        let suspicious = first && matches!(cause, Cause::Disconnected(_));
        let diagnosis = if suspicious { Box::pin(self.missing_login()).await } else { None };
        Err(diagnosis.unwrap_or(cause).at(&self.address).during(api))
    }

    /// Logs in again, since a broker hangs up on a request that comes after the session's end.
    async fn renew(&mut self, session: Session) -> Result<(), Cause> {
        let Some(login) = &self.connector.login else { return Ok(()) };
        let attempt = match prepare_login(login, &self.address).await {
            Ok(attempt) => attempt,
            Err(cause) if Instant::now() < session.ends_at => {
                tracing::debug!(%cause, broker = %self.address, "cannot renew the session yet");
                return Ok(());
            }
            Err(cause) => return Err(cause),
        };
        match login::log_in(&mut self.channel, &self.versions, login, attempt).await {
            Ok(session) => self.session = session,
            // A broker refuses to re-authenticate a connection as another principal, or twice within a second.
            Err(cause) => {
                tracing::debug!(%cause, broker = %self.address, "cannot renew the session in place; reconnecting");
                self.channel.abandon();
                let mut fresh =
                    Self::establish(&self.connector, &self.address, None, &mut Step::default()).await?;
                if self.cluster_id.is_some() {
                    fresh.read_cluster_id().await?;
                    fresh.check_cluster()?;
                }
                *self = fresh;
            }
        }
        Ok(())
    }

    /// A SASL listener closes the connection, with no error, if a client does not authenticate. A SaslHandshake on a
    /// second connection shows whether that is what happened.
    async fn missing_login(&self) -> Option<Cause> {
        let ask = async {
            let channel = self.connector.channel(&self.address, None, &mut Step::default()).await.ok()?;
            login::demanded_mechanisms(channel).await
        };
        let mechanisms = timeout(DIAGNOSIS_LIMIT, ask).await.ok()??;
        Some(Cause::Authentication(format!(
            "this listener needs a SASL login and offers {mechanisms}; set `sasl`, or pass --command-config"
        )))
    }
}
