//! The `alerts` keys: how `plimsoll rules` adapts the alert rules.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Deserialize;

use super::error::Error;
use super::values::{LabelName, Parsed};
use crate::bundled::{self, RuleSettings, ThresholdValues};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AlertKeys {
    thresholds: ThresholdKeys,
    labels: BTreeMap<LabelName, String>,
    disabled: Vec<Parsed<AlertName>>,
    runbook_url: Option<Parsed<RunbookUrl>>,
    status_page_url: Option<Parsed<StatusPageUrl>>,
}

impl From<AlertKeys> for RuleSettings {
    fn from(keys: AlertKeys) -> Self {
        Self {
            thresholds: keys.thresholds.0,
            labels: keys.labels.into_iter().map(|(name, value)| (name.0, value)).collect(),
            disabled: keys.disabled.into_iter().map(|Parsed(name)| name.0).collect(),
            runbook_url: keys.runbook_url.map(|Parsed(url)| url.0),
            status_page_url: keys.status_page_url.map(|Parsed(url)| url.0),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<ThresholdName, Parsed<Number>>")]
struct ThresholdKeys(ThresholdValues);

impl TryFrom<BTreeMap<ThresholdName, Parsed<Number>>> for ThresholdKeys {
    type Error = String;

    fn try_from(given: BTreeMap<ThresholdName, Parsed<Number>>) -> Result<Self, String> {
        let chosen = given.into_iter().map(|(name, Parsed(number))| (name.0, number.0));
        ThresholdValues::new(chosen.collect()).map(Self)
    }
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct ThresholdName(String);

impl TryFrom<String> for ThresholdName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        one_of("threshold", &name, &Vec::from_iter(bundled::default_thresholds().into_keys())).map(Self)
    }
}

struct AlertName(String);

impl FromStr for AlertName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        one_of("alert", name, &Vec::from_iter(bundled::alert_names().iter().map(String::as_str))).map(Self)
    }
}

fn one_of(what: &str, typed: &str, names: &[&str]) -> Result<String, Error> {
    if names.contains(&typed) { Ok(typed.to_owned()) } else { Err(Error::unknown(what, typed, names)) }
}

struct Number(f64);

impl FromStr for Number {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite() && number.is_sign_positive());
        number.map(Self).ok_or("a threshold is a number without a unit, such as 0.85 or 120")
    }
}

struct RunbookUrl(String);

impl FromStr for RunbookUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hint = "write an address without #, such as https://wiki.example.com/runbooks";
        is_link(text, &['#']).then(|| Self(text.to_owned())).ok_or(hint)
    }
}

struct StatusPageUrl(String);

impl FromStr for StatusPageUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hint = "write an address without ? or #, such as https://plimsoll.example.com";
        is_link(text, &['?', '#']).then(|| Self(text.to_owned())).ok_or(hint)
    }
}

/// The rules add their own query or fragment, so the address must have none of the `forbidden` characters.
fn is_link(text: &str, forbidden: &[char]) -> bool {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(forbidden) && !rest.contains(char::is_control))
}
