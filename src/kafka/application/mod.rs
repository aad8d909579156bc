//! librdkafka clients, for acting as an ordinary application would.
//!
//! They are made from a [`Connector`], so they trust the same authorities, present the same certificate and use the
//! same tokens. Files and passwords are read when a client is made: make a new one after a failure.

mod failures;
mod tls;

use std::error::Error as StdError;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use rdkafka::client::OAuthToken;
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::producer::FutureProducer;
use rdkafka::{ClientConfig, ClientContext};

pub use self::failures::LoginFailures;
use super::sasl::{self, Login};
use super::{Cause, Connector, Error};
use crate::config::{Address, Sasl};

/// A consumer that commits nothing and creates no topic, unless `settings` say otherwise. Blocks on credentials.
pub fn consumer(
    connector: &Connector,
    bootstrap: &[Address],
    settings: &[(&str, &str)],
) -> Result<BaseConsumer<Context>, Error> {
    let harmless = [("enable.auto.commit", "false"), ("allow.auto.create.topics", "false")];
    let consumer: BaseConsumer<Context> = create(connector, bootstrap, &[&harmless, settings].concat())?;
    // librdkafka asks for its first token only when polled, and until then even metadata requests just wait.
    for _ in 0..100 {
        if !consumer.context().awaits_token.load(Ordering::Relaxed) {
            break;
        }
        consumer.poll(Duration::from_millis(10));
    }
    Ok(consumer)
}

/// A producer that creates no topic, unless `settings` say otherwise. Blocks on credentials.
pub fn producer(
    connector: &Connector,
    bootstrap: &[Address],
    settings: &[(&str, &str)],
) -> Result<FutureProducer<Context>, Error> {
    create(connector, bootstrap, &[&[("allow.auto.create.topics", "false")], settings].concat())
}

/// The TLS or login failure that keeps `consumer` from its brokers, if there is one. Discards fetched records.
pub fn login_failure(consumer: &BaseConsumer<Context>) -> Option<Cause> {
    // Errors reach the context only while the consumer is polled, and one at a time.
    std::iter::from_fn(|| consumer.poll(Duration::from_millis(10))).take(100).for_each(drop);
    consumer.context().login_failures.any()
}

/// Fails if what `consumer` has read came from another cluster than the one that `connector` is bound to.
pub fn check_cluster(connector: &Connector, consumer: &BaseConsumer<Context>) -> Result<(), Cause> {
    let id = consumer.client().fetch_cluster_id(Duration::ZERO);
    connector.binding.check("the broker that librdkafka reached", id.as_deref())
}

/// Gives our OAUTHBEARER tokens to librdkafka, and receives its errors.
pub struct Context {
    pub login_failures: LoginFailures,
    login: Option<Arc<Login>>,
    host: String,
    awaits_token: AtomicBool,
}

impl ClientContext for Context {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::error!(target: "librdkafka", "{error}: {reason}");
        self.login_failures.record(error.rdkafka_error_code(), reason);
    }

    fn generate_oauth_token(&self, _: Option<&str>) -> Result<OAuthToken, Box<dyn StdError>> {
        self.awaits_token.store(false, Ordering::Relaxed);
        let Some(Login { sasl: Sasl::OAuthBearer { source, .. }, tokens }) = self.login.as_deref() else {
            return Err("this cluster's login has no tokens".into());
        };
        let token = tokens.current(source, &self.host)?;
        let lifetime_ms = token.expires.duration_since(UNIX_EPOCH)?.as_millis().try_into()?;
        // The broker takes the principal from the token; librdkafka only logs this name.
        Ok(OAuthToken { token: token.value, principal_name: "plimsoll".into(), lifetime_ms })
    }
}

impl ConsumerContext for Context {}

fn create<Client: FromClientConfigAndContext<Context>>(
    connector: &Connector,
    bootstrap: &[Address],
    settings: &[(&str, &str)],
) -> Result<Client, Error> {
    let mut config = ClientConfig::new();
    for &(key, value) in settings {
        if ["ssl.", "sasl.", "security."].iter().any(|part| key.contains(part)) {
            let why = "would reach only one of our two clients; use the cluster's `tls` and `sasl` keys";
            return Err(Cause::Unsupported(format!("{key} {why}")).into());
        }
        config.set(key, value);
    }
    // librdkafka joins whichever cluster answers first, so once ours is known it gets no other address.
    let brokers = connector.binding.brokers();
    let servers = if brokers.is_empty() { bootstrap } else { &brokers };
    config
        .set("bootstrap.servers", servers.iter().map(Address::to_string).collect::<Vec<_>>().join(","))
        .set("client.id", connector.client_id.as_str())
        .set("security.protocol", connector.protocol);
    let _open_pipe = connector.tls.as_ref().map(|client| tls::configure(&mut config, client)).transpose()?;
    let host = bootstrap.first().map(|address| address.host.clone()).unwrap_or_default();
    let login = connector.login.clone();
    login.iter().try_for_each(|login| set_login(&mut config, login, &host))?;
    let awaits_token = login.iter().any(|login| matches!(login.sasl, Sasl::OAuthBearer { .. })).into();
    let context = Context { login, host, awaits_token, login_failures: LoginFailures::default() };
    config.create_with_context(context).map_err(|error| {
        let why = match error {
            // Its own message would repeat the value.
            KafkaError::ClientConfig(_, _, key, _) => format!("it refuses the setting {key}"),
            other => other.to_string(),
        };
        Cause::Unsupported(format!("librdkafka cannot start: {why}")).into()
    })
}

fn set_login(config: &mut ClientConfig, login: &Login, host: &str) -> Result<(), Cause> {
    config.set("sasl.mechanism", login.sasl.mechanism());
    match &login.sasl {
        Sasl::Plain(credentials) | Sasl::Scram(_, credentials) => {
            let (username, password) = credentials.read()?;
            config.set("sasl.username", username).set("sasl.password", password);
        }
        Sasl::OAuthBearer { extensions, .. } if !extensions.is_empty() => {
            return Err(Cause::Unsupported(
                "librdkafka's token callback cannot carry `sasl.extensions`".into(),
            ));
        }
        Sasl::OAuthBearer { source, .. } => {
            // Now, so that a refusal is an error here and not a timeout later.
            login.tokens.current(source, host)?;
        }
        Sasl::Kerberos(kerberos) => {
            sasl::obtain_tickets(kerberos)?;
            // Zero stops librdkafka from running its own kinit through a shell.
            config.set("sasl.kerberos.min.time.before.relogin", "0");
            config.set("sasl.kerberos.service.name", &kerberos.service_name);
        }
    }
    Ok(())
}
