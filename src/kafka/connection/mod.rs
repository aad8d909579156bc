//! A connection to one broker, logged in and ready for requests.

mod channel;
mod connector;
mod login;
mod request;
mod socket;
mod versions;

use std::ops::RangeInclusive;
use std::time::Duration;

use kacrab_protocol::generated::{ApiKey, MetadataRequestData};
use tokio::time::{Instant, timeout};

use self::channel::Channel;
pub use self::connector::Connector;
use self::connector::{Step, prepare_login};
use self::login::Session;
pub use self::request::Request;
use self::versions::Versions;
use super::link::Throttled;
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
    /// Whether the broker has shown that it serves us, by accepting a login or answering a request.
    admitted: bool,
    /// `None` until it has been asked for, and where the broker gives none.
    cluster_id: Option<String>,
    /// When the throttle time of the reply that gave the id ends.
    throttled_until: Instant,
}

impl Connection {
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

    /// Sends a first real request. A listener that wants SASL, or a client certificate, may only object to that.
    pub async fn ping(&mut self) -> Result<(), Error> {
        self.identify().await
    }

    /// Asks for the cluster's id, with a Metadata request for no topic.
    pub(super) async fn identify(&mut self) -> Result<(), Error> {
        self.keep_session().await?;
        let outcome = self.read_cluster_id().await;
        self.conclude(ApiKey::Metadata, outcome).await
    }

    async fn read_cluster_id(&mut self) -> Result<(), Cause> {
        let version = self.versions.pick(ApiKey::Metadata, 1..=13)?;
        // Older versions cannot carry a false flag, and no topic is named anyway.
        let request = MetadataRequestData::default()
            .with_topics(Some(Vec::new()))
            .with_allow_auto_topic_creation(version < 4);
        let reply = self.channel.call(&request, version).await?;
        self.throttled_until = Instant::now() + reply.throttle_time();
        self.cluster_id = reply.cluster_id.filter(|id| !id.is_empty()).map(|id| id.to_string());
        Ok(())
    }

    /// The newest version of `api` in `wanted` that this broker speaks.
    pub fn version(&self, api: ApiKey, wanted: RangeInclusive<i16>) -> Result<i16, Error> {
        self.versions.pick(api, wanted).map_err(|cause| cause.at(&self.address).during(api))
    }

    /// False once a call has failed on the wire or was dropped midway. Such a connection cannot be reused.
    pub fn is_usable(&self) -> bool {
        self.channel.is_in_step()
    }

    /// Sends `request` and waits for its reply, without a deadline: to give up, drop the future.
    pub async fn call<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response, Error> {
        self.keep_session().await?;
        let outcome = self.channel.call(request, version).await;
        self.conclude(R::API, outcome).await
    }

    /// Like [`call`](Self::call) for several requests, in one round trip. They must be few and small enough for the
    /// sockets' buffers, since no reply is read until all are written.
    pub async fn call_all<R: Request>(
        &mut self,
        requests: &[R],
        version: i16,
    ) -> Result<Vec<R::Response>, Error> {
        self.keep_session().await?;
        let outcome = self.channel.call_all(requests, version).await;
        self.conclude(R::API, outcome).await
    }

    async fn keep_session(&mut self) -> Result<(), Error> {
        match self.session.filter(|session| self.is_usable() && session.renew_at <= Instant::now()) {
            Some(session) => Box::pin(self.renew(session)).await.map_err(|cause| cause.at(&self.address)),
            None => Ok(()),
        }
    }

    async fn conclude<T>(&mut self, api: ApiKey, outcome: Result<T, Cause>) -> Result<T, Error> {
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
            // A broker lets neither the principal change on a connection, nor a login follow another within a second.
            Err(cause) => {
                tracing::debug!(%cause, broker = %self.address, "cannot renew the session in place; reconnecting");
                self.channel.abandon();
                let mut fresh = self.connector.open(&self.address, None, &mut Step::default()).await?;
                if self.cluster_id.is_some() {
                    fresh.read_cluster_id().await?;
                    fresh.check_cluster()?;
                }
                *self = fresh;
            }
        }
        Ok(())
    }

    /// A SASL listener hangs up, without a word, on a client that skips the login. Asked apart, it admits that.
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
