//! The kinds of value that are written as text: durations, sizes, patterns, names and paths.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::model::{self, Pattern};

/// A `T` that is read with its `FromStr`.
#[derive(Clone, Copy)]
pub(super) struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse(deserializer).map(Self)
    }
}

/// Reads a `T` from text, or from the digits of a number, which TOML does not hand over as text.
pub(super) fn parse<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(
    value: D,
) -> Result<T, D::Error> {
    value.deserialize_any(TextOrNumber)?.trim().parse().map_err(de::Error::custom)
}

struct TextOrNumber;

impl Visitor<'_> for TextOrNumber {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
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

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_pattern(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

fn parse_pattern(text: &str) -> Result<Pattern, String> {
    if text.is_empty() {
        return Err("an empty pattern matches nothing; `.*` matches every name".to_owned());
    }
    // `orders-*` is a valid regular expression, but whoever writes it means a wildcard.
    if text.starts_with('*') || text.ends_with("-*") || text.ends_with("_*") {
        let meant = text.replace(".*", "*").replace('*', ".*");
        return Err(format!("patterns are regular expressions, not wildcards; did you mean `{meant}`?"));
    }
    Pattern::new(text).map_err(|error| format!("`{text}` is {}", describe_regex_error(&error)))
}

/// The `regex` crate's own message draws the pattern over several lines. Only the last gives the cause.
pub(crate) fn describe_regex_error(error: &regex::Error) -> String {
    let error = error.to_string();
    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("not a regular expression: {cause}")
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

pub(super) fn telemetry_path<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    let path: String = parse(value)?;
    let problem = if !path.starts_with('/') {
        &format!("a path starts with a slash; did you mean `/{path}`?")
    } else if !path.bytes().all(|b| b.is_ascii_alphanumeric() || b"/-._~".contains(&b)) {
        "a path may hold only letters, digits and / - . _ ~"
    } else if path.starts_with("/-/") || path.starts_with("/api/") {
        "paths under /-/ and /api/ are taken; choose another, such as /metrics"
    } else {
        return Ok(path);
    };
    Err(de::Error::custom(problem))
}
