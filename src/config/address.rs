//! Hosts and ports: a broker's, as a user writes it or a cluster advertises it, and the one that we listen on.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

/// Where a broker listens. The host is looked up anew for each connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn new(host: impl Into<String>, port: u16) -> Self {
        Self { host: host.into(), port }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        refuse_credentials(text)?;
        let text = text.trim();
        // Kafka's tools accept and ignore a listener name in front, as in `SASL_SSL://host:9093`.
        let bare = text.split_once("://").map_or(text, |(_, rest)| rest);
        let Some((host, port)) = bare.rsplit_once(':').filter(|_| !bare.ends_with(']')) else {
            return Err(format!("{text:?} has no port; write HOST:PORT, such as localhost:9092"));
        };
        let Ok(port @ 1..) = port.parse::<u16>() else {
            return Err(format!("{text:?} needs a port from 1 to 65535"));
        };
        match parse_host(host) {
            Some(host) if (1..=255).contains(&host.len()) => Ok(Self::new(host, port)),
            _ => Err(format!("{text:?} has no valid host; write HOST:PORT, or [ADDRESS]:PORT for IPv6")),
        }
    }
}

/// One or more addresses, separated by commas or spaces.
pub(super) struct Addresses(pub Vec<Address>);

impl FromStr for Addresses {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Checked before splitting: otherwise an error could quote a piece of a password that has a comma.
        refuse_credentials(text)?;
        let items = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty());
        items.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

fn refuse_credentials(text: &str) -> Result<(), &'static str> {
    if text.contains('@') {
        return Err("a broker address cannot hold a user name or password; put them under `sasl`");
    }
    Ok(())
}

/// Accepts a name, which may be empty, or an IPv6 address in brackets, which are removed.
fn parse_host(host: &str) -> Option<&str> {
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inner) => inner.parse::<Ipv6Addr>().is_ok().then_some(inner),
        None => host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b)).then_some(host),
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
        let host = parse_host(host).ok_or_else(invalid)?;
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
            let message = text.parse::<Address>().unwrap_err();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{text}: {message}");
        }
    }
}
