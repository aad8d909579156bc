//! The kinds of value that are written as text: durations, sizes, patterns, names and paths.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::address::{Address, AddressError};
use crate::model;

/// Reads a `T` from text, or from the digits of a number, which TOML does not hand over as text.
pub(super) struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ParsedVisitor(PhantomData))
    }
}

struct ParsedVisitor<T>(PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for ParsedVisitor<T> {
    type Value = Parsed<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Parsed<T>, E> {
        text.trim().parse().map(Parsed).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Parsed<T>, E> {
        self.visit_str(&number.to_string())
    }
}

const DAY_MILLIS: u64 = 86_400_000;

/// A duration of at least 10 ms and at most `MAX_MILLIS`, which keeps sums of times far from overflow.
pub(super) struct BoundedDuration<const MAX_MILLIS: u64>(pub Duration);

pub(super) type Interval = BoundedDuration<DAY_MILLIS>;
pub(super) type Window = BoundedDuration<{ 366 * DAY_MILLIS }>;

impl<const MAX_MILLIS: u64> FromStr for BoundedDuration<MAX_MILLIS> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = model::parse_duration(text)?;
        if !(10..=u128::from(MAX_MILLIS)).contains(&duration.as_millis()) {
            return Err(format!(
                "{text:?} is out of range; it must be from 10ms to {}d",
                MAX_MILLIS / DAY_MILLIS
            ));
        }
        Ok(Self(duration))
    }
}

pub(super) struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<ByteSize>() {
            Ok(size) if size <= ByteSize::pib(1024) => Ok(Self(size.as_u64())),
            Ok(_) => Err(format!("{text:?} is out of range; it must be at most 1024PiB")),
            Err(_) => Err(format!("{text:?} is not a size; write one such as 256KiB, 500GB or 1.5TiB")),
        }
    }
}

#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern(pub model::Pattern);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() {
            return Err("an empty pattern matches nothing; `.*` matches every name".to_owned());
        }
        // `orders-*` is a valid regular expression, but whoever writes it means a wildcard.
        if text.starts_with('*') || text.ends_with("-*") || text.ends_with("_*") {
            let meant = text.replace(".*", "*").replace('*', ".*");
            return Err(format!("patterns are regular expressions, not wildcards; did you mean `{meant}`?"));
        }
        model::Pattern::new(&text).map(Self).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is not a regular expression: {cause}")
        })
    }
}

/// One or more addresses, separated by commas or spaces.
pub(super) struct Addresses(pub Vec<Address>);

impl FromStr for Addresses {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        // Checked before splitting: otherwise an error could quote a piece of a password that has a comma.
        if text.contains('@') {
            return Err(AddressError::Credentials);
        }
        let items = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty());
        items.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

/// A cluster's name or a client id.
pub(super) struct Identifier(pub String);

impl FromStr for Identifier {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() || text.len() > 255 || text.contains(char::is_control) {
            return Err("a name needs 1 to 255 bytes, and no control characters");
        }
        Ok(Self(text.to_owned()))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(try_from = "String")]
pub(super) struct LabelName(pub String);

impl TryFrom<String> for LabelName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let well_formed = name.starts_with(|c: char| !c.is_ascii_digit())
            && !name.starts_with("__")
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        if !well_formed {
            return Err("a label's name holds letters, digits and _, and starts with neither a digit nor __");
        }
        Ok(Self(name))
    }
}

pub(super) struct TelemetryPath(pub String);

impl FromStr for TelemetryPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.starts_with('/') {
            return Err(format!("a path starts with a slash; did you mean `/{text}`?"));
        }
        if !text.bytes().all(|b| b.is_ascii_alphanumeric() || b"/-._~".contains(&b)) {
            return Err("a path may hold only letters, digits and / - . _ ~".to_owned());
        }
        if text.starts_with("/-/") || text.starts_with("/api/") {
            return Err("paths under /-/ and /api/ are taken; choose another, such as /metrics".to_owned());
        }
        Ok(Self(text.to_owned()))
    }
}
