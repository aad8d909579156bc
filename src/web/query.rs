//! A request's query parameters, and the links that are made of them.
//!
//! The names of groups and topics go in the query and never in the path, where a browser or a proxy would
//! resolve `..` and `/`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use askama::filters::urlencode_strict;
use axum::http::{StatusCode, Uri};

use crate::model::Name;

/// Why a request cannot be answered, with a message for the client.
#[derive(Debug)]
pub(super) struct RequestError {
    pub status: StatusCode,
    pub message: String,
    /// The clusters to choose from, if several have what was asked for.
    pub clusters: Vec<Name>,
}

impl RequestError {
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.into(), clusters: Vec::new() }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self { status: StatusCode::NOT_FOUND, ..Self::bad_request(message) }
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self { status: StatusCode::SERVICE_UNAVAILABLE, ..Self::bad_request(message) }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Query(BTreeMap<String, String>);

impl Query {
    pub fn of(uri: &Uri) -> Self {
        // Any text decodes to pairs of strings.
        Self(axum::extract::Query::try_from_uri(uri).map(|query| query.0).unwrap_or_default())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, RequestError> {
        let wrong = |_| RequestError::bad_request(format!("`{name}` must be a whole number, zero or more."));
        self.get(name).map(|text| text.parse().map_err(wrong)).transpose()
    }

    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>, RequestError> {
        let Some(text) = self.get(name) else { return Ok(None) };
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text));
        let wrong = || RequestError::bad_request(format!("`{name}` must be one of: {}.", choices.join(", ")));
        choice.copied().map(Some).ok_or_else(wrong)
    }

    /// Rejects unknown parameters. If a misspelt filter were ignored, it would seem to have matched everything.
    pub fn allow_only(&self, names: &[&str]) -> Result<(), RequestError> {
        let Some(name) = self.0.keys().find(|name| !names.contains(&name.as_str())) else { return Ok(()) };
        Err(RequestError::bad_request(format!(
            "There is no parameter {name:?} here, only: {}.",
            names.join(", ")
        )))
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn only(&self, names: &[&str]) -> Self {
        let kept = self.0.iter().filter(|(name, _)| names.contains(&name.as_str()));
        Self(kept.map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}

/// A link that has no path, and so works under any prefix.
impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("?")?;
        for (index, (name, value)) in self.0.iter().enumerate() {
            let (Ok(name), Ok(value)) = (urlencode_strict(name), urlencode_strict(value));
            write!(out, "{}{name}={value}", if index > 0 { "&" } else { "" })?;
        }
        Ok(())
    }
}
