//! A link to one broker, which outlives its connections. It connects when needed, enforces the request timeout,
//! and waits out the throttle time that the broker asks for.

use std::ops::RangeInclusive;
use std::panic::resume_unwind;
use std::slice;
use std::time::Duration;

use kacrab_protocol::generated::ApiKey;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::{Cause, Connection, Connector, Error, Request};
use crate::config::Address;
use crate::model::Reason;

/// Few enough small requests to fit the socket's buffers while nobody reads the replies.
const PIPELINE_DEPTH: usize = 100;
/// A connection that has been idle for longer is tested before use, as a load balancer may have dropped it without
/// notice. This is above the default poll interval, so that the connections of every poll cost no extra request.
const TEST_AFTER_IDLE: Duration = Duration::from_secs(20);
/// How long that test may take. A broker that is only slow costs a new connection, and nothing else.
const IDLE_TEST_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a broker is waited for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeouts {
    /// For one step of a poll.
    pub step: Duration,
    /// For a new connection to a broker that timed out last time. The attempt goes on in the background.
    pub after_timeout: Duration,
}

/// Code outside `kafka` gets one from [`Admin`](super::Admin).
pub struct Link {
    connector: Connector,
    address: Address,
    /// Whether the address came from Metadata rather than from the user.
    advertised: bool,
    timeouts: Timeouts,
    connection: Option<Connection>,
    /// Holds at most one attempt, and ends it when the link is dropped.
    dialing: JoinSet<Result<Connection, Error>>,
    deadline: Instant,
    answered_in_step: bool,
    /// When the last reply's throttle time ended or ends, and so since when the connection has been idle.
    throttled_until: Instant,
    /// Set if the last request or attempt to connect timed out.
    last_timeout: Option<Error>,
    /// The error for which the broker is skipped for the rest of this poll.
    skipped_this_poll: Option<Error>,
}

impl Link {
    pub(super) fn new(connector: Connector, address: Address, advertised: bool, timeouts: Timeouts) -> Self {
        let now = Instant::now();
        Self {
            connector,
            address,
            advertised,
            timeouts,
            connection: None,
            dialing: JoinSet::new(),
            deadline: now,
            answered_in_step: false,
            throttled_until: now,
            last_timeout: None,
            skipped_this_poll: None,
        }
    }

    pub(super) fn address(&self) -> &Address {
        &self.address
    }

    /// Lets a broker that was skipped in the last poll be tried again.
    pub(super) fn begin_poll(&mut self) {
        self.skipped_this_poll = None;
    }

    /// Starts the deadline that the following requests share.
    pub(super) fn begin_step(&mut self) {
        self.deadline = Instant::now() + self.timeouts.step;
        self.answered_in_step = false;
    }

    pub(super) fn skipped_this_poll(&self) -> Option<&Error> {
        self.skipped_this_poll.as_ref()
    }

    pub(super) fn has_timed_out(&self) -> bool {
        self.last_timeout.is_some()
    }

    pub(super) fn disconnect(&mut self) {
        self.connection = None;
        self.dialing = JoinSet::new();
    }

    /// Takes over the connection of another link to the same address, if that has one.
    pub(super) fn take_connection_from(&mut self, other: &mut Self) {
        if other.connection.is_some() {
            self.connection = other.connection.take();
            (self.throttled_until, self.last_timeout, self.skipped_this_poll) =
                (other.throttled_until, None, None);
        }
    }

    /// Uses a connection that was opened to the same address.
    pub(super) fn use_connection(&mut self, connection: Connection) {
        (self.throttled_until, self.last_timeout, self.skipped_this_poll) =
            (connection.throttled_until(), None, None);
        self.connection = Some(connection);
    }

    /// Fails, and closes the connection, if a reply names another cluster. A proxy can change clusters under a connection.
    pub(super) fn check_cluster(&mut self, id: Option<&str>) -> Result<(), Error> {
        self.connector.binding.check(&self.address, id).map_err(|cause| {
            self.connection = None;
            self.skip_this_poll(cause.into())
        })
    }

    /// Opens a new connection, which shows that the broker is up now. An old socket that is still open does not.
    pub(super) async fn redial(&mut self) -> Result<(), Error> {
        self.connection = None;
        self.connected().await.map(drop)
    }

    pub(super) fn error(&self, api: ApiKey, cause: Cause) -> Error {
        cause.at(&self.address).during(api)
    }

    /// The newest version of `api` in `wanted` that the broker speaks.
    pub(super) async fn version(&mut self, api: ApiKey, wanted: RangeInclusive<i16>) -> Result<i16, Error> {
        self.connected().await?.version(api, wanted)
    }

    pub(super) async fn call<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response, Error> {
        let reply = self.call_each(slice::from_ref(request), version).await?.pop();
        reply.ok_or_else(|| self.error(R::API, Cause::Malformed("no reply came".into())))
    }

    /// Never sends the request again: the refusal of a second copy would hide that the first took effect.
    pub(super) async fn call_once<R: Request>(
        &mut self,
        request: &R,
        version: i16,
    ) -> Result<R::Response, Error> {
        let reply = self.attempt(slice::from_ref(request), version).await?.pop();
        reply.ok_or_else(|| self.error(R::API, Cause::Malformed("no reply came".into())))
    }

    /// Sends the requests without waiting for each reply, for the versions that take one group at a time.
    pub(super) async fn call_each<R: Request>(
        &mut self,
        requests: &[R],
        version: i16,
    ) -> Result<Vec<R::Response>, Error> {
        let mut replies = Vec::with_capacity(requests.len());
        for requests in requests.chunks(PIPELINE_DEPTH) {
            // Brokers close idle connections, and a restart closes all; we only learn it by writing.
            replies.extend(match self.attempt(requests, version).await {
                Err(Error { cause: Cause::Disconnected(_), .. }) => self.attempt(requests, version).await,
                first => first,
            }?);
        }
        Ok(replies)
    }

    async fn attempt<R: Request>(&mut self, requests: &[R], version: i16) -> Result<Vec<R::Response>, Error> {
        self.wait_out_throttle().await.map_err(|cause| self.error(R::API, cause))?;
        let deadline = self.deadline;
        let connection = self.connected().await?;
        let Ok(replies) = timeout_at(deadline, connection.call_all(requests, version)).await else {
            self.connection = None;
            let error = self.error(R::API, self.timed_out());
            // A broker that answered earlier requests of this step is only slow, so it is not skipped.
            return Err(if self.answered_in_step { error } else { self.skip_this_poll(error) });
        };
        self.last_timeout = None;
        let replies = replies?;
        self.answered_in_step = true;
        let throttle = replies.iter().map(R::throttle_time).max().unwrap_or_default();
        self.throttled_until = Instant::now() + throttle;
        Ok(replies)
    }

    /// Waits out the broker's throttle time (KIP-219), if that leaves the step time for an answer.
    async fn wait_out_throttle(&self) -> Result<(), Cause> {
        let now = Instant::now();
        if self.throttled_until <= now {
            return if now < self.deadline || self.skipped_this_poll.is_some() {
                Ok(())
            } else {
                Err(self.timed_out())
            };
        }
        if self.throttled_until + self.timeouts.step / 4 > self.deadline {
            return Err(Cause::Throttled(format!(
                "the broker throttles this client for another {} ms; raise its quota or the poll interval",
                (self.throttled_until - now).as_millis()
            )));
        }
        sleep_until(self.throttled_until).await;
        Ok(())
    }

    async fn connected(&mut self) -> Result<&mut Connection, Error> {
        if let Some(error) = &self.skipped_this_poll {
            return Err(error.clone());
        }
        let connection = match self.take_working_connection().await {
            Some(connection) => connection,
            None => {
                let connection = self.dial().await.map_err(|error| self.skip_this_poll(error))?;
                connection.check_cluster().map_err(|cause| self.skip_this_poll(cause.into()))?;
                self.throttled_until = self.throttled_until.max(connection.throttled_until());
                connection
            }
        };
        Ok(self.connection.insert(connection))
    }

    async fn take_working_connection(&mut self) -> Option<Connection> {
        let mut connection = self.connection.take().filter(Connection::is_usable)?;
        if self.throttled_until.elapsed() > TEST_AFTER_IDLE {
            let limit = IDLE_TEST_TIMEOUT.min(self.timeouts.step / 4);
            timeout(limit, Box::pin(connection.identify())).await.ok()?.ok()?;
            self.throttled_until = connection.throttled_until();
        }
        connection.check_cluster().is_ok().then_some(connection)
    }

    async fn dial(&mut self) -> Result<Connection, Error> {
        match self.dialing.try_join_next().map(unwind) {
            Some(Ok(connection)) if connection.throttled_until().elapsed() <= TEST_AFTER_IDLE => {
                return Ok(connection);
            }
            // It may have been dropped since, but it shows that the broker answers again.
            Some(Ok(_)) => self.last_timeout = None,
            Some(Err(error)) => self.last_timeout = (error.reason() == Reason::Timeout).then_some(error),
            None => {}
        }
        let now = Instant::now();
        if self.dialing.is_empty() {
            let (connector, address) = (self.connector.clone(), self.address.clone());
            let (deadline, advertised) = (now + self.timeouts.step, self.advertised);
            self.dialing.spawn(async move {
                let connection = Connection::open_and_identify(&connector, &address, None, deadline).await;
                connection.map_err(|error| if advertised { error.advertised() } else { error })
            });
        }
        let outcome = match &self.last_timeout {
            Some(last_timeout) => timeout_at(now + self.timeouts.after_timeout, self.dialing.join_next())
                .await
                .map_err(|_| last_timeout.clone())?,
            None => self.dialing.join_next().await,
        };
        outcome.map_or_else(|| Err(self.timed_out().at(&self.address)), unwind)
    }

    fn skip_this_poll(&mut self, error: Error) -> Error {
        self.last_timeout = (error.reason() == Reason::Timeout).then(|| error.clone());
        self.skipped_this_poll.insert(error).clone()
    }

    fn timed_out(&self) -> Cause {
        let step = humantime::format_duration(self.timeouts.step);
        Cause::Timeout(format!("no answer within {step} (`request_timeout`)"))
    }
}

/// Passes on the panic of a task that nobody cancels.
pub(crate) fn unwind<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}
