//! The `connect` and `mirrors` keys of a cluster.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::error::Error;
use super::resolved::ClusterConfig;
use super::secret::Secret;
use super::security::{BaseUrl, Password, Tls};
use super::values::{Identifier, Parsed};
use crate::model::{self, ConnectEndpoint};

/// A cluster of Kafka Connect workers. Any of them answers for all.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "ConnectKeys")]
pub struct ConnectConfig {
    /// The value of the `connect_cluster` label.
    pub name: String,
    pub url: BaseUrl,
    pub tls: Tls,
    pub login: Option<Password>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectKeys {
    name: Option<Parsed<Identifier>>,
    url: Parsed<BaseUrl>,
    tls: Option<Tls>,
    username: Option<Secret>,
    password: Option<Secret>,
}

impl TryFrom<ConnectKeys> for ConnectConfig {
    type Error = &'static str;

    fn try_from(keys: ConnectKeys) -> Result<Self, Self::Error> {
        let Parsed(url) = keys.url;
        let text = url.to_string();
        let (scheme, address) = text.split_once("://").unwrap_or_default();
        if keys.tls.is_some() && !scheme.eq_ignore_ascii_case("https") {
            return Err("`tls` needs a `url` that starts with https://");
        }
        let tls = keys.tls.unwrap_or_default();
        let login = match (keys.username, keys.password) {
            (Some(username), Some(password)) => Some(Password { username, password }),
            (None, None) => None,
            _ => return Err("give both `username` and `password`, or neither"),
        };
        let name = keys.name.map_or_else(|| address.to_owned(), |Parsed(name)| name.0);
        Ok(Self { name, url, tls, login })
    }
}

impl ConnectConfig {
    pub(super) fn endpoint(&self) -> ConnectEndpoint {
        ConnectEndpoint {
            name: self.name.as_str().into(),
            url: self.url.to_string(),
            has_password: self.login.is_some(),
        }
    }

    /// Opens its certificates and secrets.
    pub(super) fn check(&self) -> Result<(), Error> {
        self.tls.check_for_https()?;
        self.tls.authorities()?;
        self.tls.client_key()?;
        self.login.as_ref().map(Password::read).transpose().map(drop)
    }
}

/// The offsets topic of a MirrorMaker 2 that copies from the cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct MirrorConfig {
    /// The middle part of its groups' names.
    pub name: String,
    pub offsets_topic: String,
    /// Only its settings for connecting are used.
    pub offsets_cluster: ClusterConfig,
    /// What MirrorMaker calls the source cluster.
    pub source_alias: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MirrorKeys {
    name: Option<Parsed<Identifier>>,
    offsets_topic: String,
    offsets_cluster: Option<Parsed<Identifier>>,
    source_alias: Option<Parsed<Identifier>>,
}

/// Gives the settings of the cluster that has this name under `clusters`.
pub(super) type FindCluster<'a> = &'a dyn Fn(&str) -> Result<ClusterConfig, Error>;

impl MirrorKeys {
    pub(super) fn resolve(self, source: &ClusterConfig, find: FindCluster) -> Result<MirrorConfig, Error> {
        let offsets_topic = self.offsets_topic.trim().to_owned();
        if !model::is_topic_name(&offsets_topic) {
            return Err(Error::new(
                "`offsets_topic` needs 1 to 249 letters, digits, dots, underscores and hyphens",
            ));
        }
        let offsets_cluster = match self.offsets_cluster {
            Some(Parsed(Identifier(name))) if name != source.name => find(&name)?,
            _ => source.clone(),
        };
        Ok(MirrorConfig {
            name: self.name.map_or_else(|| offsets_cluster.name.clone(), |Parsed(name)| name.0),
            offsets_topic,
            offsets_cluster: offsets_cluster.for_connecting(),
            source_alias: self.source_alias.map(|Parsed(alias)| alias.0),
        })
    }
}

/// Two entries with one name would give the same series twice.
pub(super) fn check_names<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    let mut seen = BTreeSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => {
            Err(Error::new(format!("two entries are called {name}; give each a `name` of its own")))
        }
        None => Ok(()),
    }
}
