//! Logs in with each of the product's two clients.

use std::time::Duration;

use harness::{PATIENCE, Page};
use kacrab_protocol::generated::{ApiKey, MetadataRequestData};
use plimsoll::config::{Address, Security};
use plimsoll::kafka::{Connection, Connector, Error, application};
use plimsoll::model::Reason;
use plimsoll::telemetry::Telemetry;
use rdkafka::consumer::Consumer;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::time::Instant;

/// The settings for a cluster's `tls` and `sasl` keys.
#[track_caller]
pub fn security(keys: Value) -> Security {
    serde_json::from_value(keys).unwrap()
}

pub struct Client {
    pub connector: Connector,
    pub address: Address,
    pub patience: Duration,
    telemetry: Telemetry,
    runtime: Runtime,
}

impl Client {
    #[track_caller]
    pub fn new(address: &str, security: &Security) -> Self {
        security.check().unwrap();
        let telemetry = Telemetry::new();
        Self {
            connector: Connector::new(security, "logins", telemetry.cluster("lab")).unwrap(),
            address: address.parse().unwrap(),
            patience: PATIENCE,
            telemetry,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    pub fn connect(&self) -> Result<Connection, Error> {
        self.runtime.block_on(Connection::open(
            &self.connector,
            &self.address,
            Instant::now() + self.patience,
        ))
    }

    /// Makes a request that only a client who is let in gets an answer to.
    pub fn ask(&self, connection: &mut Connection) -> Result<(), Error> {
        let version = connection.version(ApiKey::Metadata, 4..=12)?;
        let request = MetadataRequestData::default().with_topics(Some(Vec::new()));
        assert_eq!(self.runtime.block_on(connection.call_all(&[request], version))?[0].brokers.len(), 1);
        Ok(())
    }

    pub fn log_in(&self) -> Result<(), Error> {
        self.ask(&mut self.connect()?)
    }

    #[track_caller]
    pub fn log_in_with_librdkafka(&self) {
        let consumer =
            application::consumer(&self.connector, std::slice::from_ref(&self.address), &[]).unwrap();
        assert_eq!(consumer.fetch_metadata(None, PATIENCE).unwrap().brokers().len(), 1);
    }

    /// How many requests of one kind our own client has sent.
    pub fn sent(&self, api: &str) -> f64 {
        let mut text = Vec::new();
        self.telemetry.encode(&mut text).unwrap();
        Page::parse(String::from_utf8(text).unwrap()).sum("plimsoll_kafka_requests_total", &[("api", api)])
    }
}

#[track_caller]
pub fn both_log_in(address: &str, security: &Security) {
    let client = Client::new(address, security);
    client.log_in().unwrap_or_else(|error| panic!("{error}\nwith {security:?}"));
    client.log_in_with_librdkafka();
}

/// Asserts that our client is turned away for `reason`, and that the message says `cause`. Returns the message.
#[track_caller]
pub fn refusal(address: &str, keys: Value, reason: Reason, cause: &str) -> String {
    let error = Client::new(address, &security(keys)).log_in().unwrap_err();
    let message = error.to_string();
    assert!(message.contains(cause) && message.contains(address), "{message}");
    assert_eq!(error.reason(), reason, "{message}");
    message
}
