//! What is wrong with a configuration, and where.
//!
//! Serde's own messages quote the offending value, which may be a password in the wrong place. These do not.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

#[derive(Debug, PartialEq, Eq)]
pub struct Error {
    /// A flag, a variable, or a file with a line and a key.
    origin: Option<String>,
    message: String,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self { origin: None, message: message.to_string() }
    }

    /// Sets the origin, unless the error already has one, which is then the more precise.
    pub fn at(mut self, origin: impl Display) -> Self {
        self.origin.get_or_insert_with(|| origin.to_string());
        self
    }

    pub(super) fn at_value(self, value: &config::Value) -> Self {
        match value.origin() {
            Some(origin) => self.at(origin),
            None => self,
        }
    }

    pub(super) fn unknown(what: &str, typed: &str, valid: &[&str]) -> Self {
        Self::new(match nearest(typed, valid) {
            Some(nearest) => format!("unknown {what}; did you mean `{nearest}`?"),
            None => format!("unknown {what}; expected one of {}", valid.join(", ")),
        })
    }
}

/// The valid spelling that `typed` was most likely meant to be, if any is close.
pub(super) fn nearest<'a>(typed: &str, valid: &[&'a str]) -> Option<&'a str> {
    let plain = |text: &str| -> String {
        text.chars().filter(|c| c.is_alphanumeric()).take(100).flat_map(char::to_lowercase).collect()
    };
    let typed = plain(typed);
    let similarity = |candidate: &str| {
        let candidate = plain(candidate);
        let is_substring = typed.len() >= 4 && (candidate.contains(&typed) || typed.contains(&candidate));
        strsim::normalized_damerau_levenshtein(&typed, &candidate).max(if is_substring { 0.6 } else { 0.0 })
    };
    let scored = valid.iter().rev().map(|&candidate| (similarity(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, nearest)| nearest)
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some(origin) => write!(f, "{origin}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "true or false",
            Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => "a number",
            Unexpected::Unit => "no value",
            Unexpected::Seq => "a list",
            Unexpected::Map => "keys",
            _ => "text",
        };
        Self::new(format_args!("expected {expected}, found {found}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format_args!("out of range for {expected}"))
    }

    fn unknown_variant(typed: &str, valid: &'static [&'static str]) -> Self {
        Self::unknown("value", typed, valid)
    }

    fn unknown_field(typed: &str, valid: &'static [&'static str]) -> Self {
        Self::unknown("key", typed, valid)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format_args!("`{key}` is missing"))
    }
}
