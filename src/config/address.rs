//! Hosts and ports: a broker's, as a user writes it or a cluster advertises it, and the one that we listen on.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::Deserialize;

/// Where a broker listens. The host is looked up anew for each connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

/// Why some text is not an address.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("{0:?} has no port; write HOST:PORT, such as localhost:9092")]
    NoPort(String),
    #[error("{0:?} needs a port from 1 to 65535")]
    BadPort(String),
    #[error("{0:?} has no valid host; write HOST:PORT, or [ADDRESS]:PORT for IPv6")]
    BadHost(String),
    #[error("a broker address cannot hold a user name or password; put them under `sasl`")]
    Credentials,
}

impl Address {
    pub fn new(host: impl Into<String>, port: u16) -> Self {
        Self { host: host.into(), port }
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text.contains('@') {
            return Err(AddressError::Credentials);
        }
        let text = text.trim();
        // Kafka's tools accept and ignore a listener name in front, as in `SASL_SSL://host:9093`.
        let bare = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (host, port) = bare
            .rsplit_once(':')
            .filter(|_| !bare.ends_with(']'))
            .ok_or_else(|| AddressError::NoPort(text.to_owned()))?;
        let port = port.parse().ok().filter(|&port| port != 0);
        let port = port.ok_or_else(|| AddressError::BadPort(text.to_owned()))?;
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) => inner.parse::<Ipv6Addr>().is_ok().then_some(inner),
            None => is_host_name(host).then_some(host),
        };
        host.map(|host| Self::new(host, port)).ok_or_else(|| AddressError::BadHost(text.to_owned()))
    }
}

fn is_host_name(host: &str) -> bool {
    (1..=255).contains(&host.len()) && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
}

impl TryFrom<String> for Address {
    type Error = AddressError;

    fn try_from(text: String) -> Result<Self, AddressError> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An advertised host comes from the broker and may hold control characters.
        let host = self.host.escape_debug();
        if self.host.contains(':') {
            write!(f, "[{host}]:{}", self.port)
        } else {
            write!(f, "{host}:{}", self.port)
        }
    }
}

/// Where the HTTP server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenAddress {
    /// `None` is every interface, IPv4 and IPv6.
    pub host: Option<String>,
    /// Zero lets the system choose.
    pub port: u16,
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Some(host) => Address::new(host, self.port).fmt(f),
            None => write!(f, ":{}", self.port),
        }
    }
}

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.parse::<u16>().is_ok() {
            return Err(format!("a port needs a colon before it; did you mean `:{text}`?"));
        }
        let invalid = || format!("{text:?} is not an address; write :10308, 127.0.0.1:10308 or [::1]:10308");
        let (host, port) = text.rsplit_once(':').ok_or_else(invalid)?;
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) if inner.parse::<Ipv6Addr>().is_ok() => inner,
            None if host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b)) => host,
            _ => return Err(invalid()),
        };
        Ok(Self {
            host: (!host.is_empty()).then(|| host.to_owned()),
            port: port.parse().map_err(|_| invalid())?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_that_kafkas_tools_take_are_understood() {
        for (text, shown) in [
            (" kafka-0.kafka_svc:9092 ", "kafka-0.kafka_svc:9092"),
            ("SASL_SSL://10.0.0.1:9093", "10.0.0.1:9093"),
            ("[::1]:9092", "[::1]:9092"),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, cause) in [
            ("kafka", "no port"),
            ("[::1]", "no port"),
            ("kafka:0", "1 to 65535"),
            ("kafka:70000", "1 to 65535"),
            (":9092", "no valid host"),
            ("::1:9092", "for IPv6"),
            ("a b:9092", "no valid host"),
            ("user:hunter2@kafka:9092", "under `sasl`"),
        ] {
            let message = text.parse::<Address>().unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{text}: {message}");
        }
    }
}
