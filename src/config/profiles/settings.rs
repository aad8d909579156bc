//! The topic settings that a profile may hold, and how what people write becomes what Kafka takes.
//!
//! Other settings are refused, because we could not tell whether changing them deletes records.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::config::error::Error;
use crate::config::values::{BoundedDuration, Parsed, Size};

const CENTURY_MILLIS: u64 = 36_525 * 86_400_000;
const INT: i64 = i32::MAX as i64;
const LONG: i64 = i64::MAX;

#[derive(Clone, Copy)]
enum Kind {
    /// With its minimum and maximum.
    Number(Unit, i64, i64),
    /// A retention, where -1 is no limit.
    Limit(Unit),
    /// A local retention, where -1 is no limit and -2 means the topic's overall retention.
    LocalLimit(Unit),
    Ratio,
    Boolean,
    OneOf(&'static [&'static str]),
    SomeOf(&'static [&'static str]),
}

#[derive(Clone, Copy)]
enum Unit {
    Millis,
    Bytes,
    Plain,
}

const SETTINGS: &[(&str, Kind)] = {
    use Kind::*;
    use Unit::*;
    &[
        ("cleanup.policy", SomeOf(&["compact", "delete"])),
        ("compression.gzip.level", Number(Plain, -1, 9)),
        ("compression.lz4.level", Number(Plain, 1, 17)),
        ("compression.type", OneOf(&["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"])),
        ("compression.zstd.level", Number(Plain, -131_072, 22)),
        ("delete.retention.ms", Number(Millis, 0, LONG)),
        ("file.delete.delay.ms", Number(Millis, 0, LONG)),
        ("flush.messages", Number(Plain, 1, LONG)),
        ("flush.ms", Number(Millis, 0, LONG)),
        ("index.interval.bytes", Number(Bytes, 0, INT)),
        ("local.retention.bytes", LocalLimit(Bytes)),
        ("local.retention.ms", LocalLimit(Millis)),
        ("max.compaction.lag.ms", Number(Millis, 1, LONG)),
        ("max.message.bytes", Number(Bytes, 1, INT)),
        ("message.downconversion.enable", Boolean),
        ("message.timestamp.after.max.ms", Number(Millis, 0, LONG)),
        ("message.timestamp.before.max.ms", Number(Millis, 0, LONG)),
        ("message.timestamp.difference.max.ms", Number(Millis, 0, LONG)),
        ("message.timestamp.type", OneOf(&["CreateTime", "LogAppendTime"])),
        ("min.cleanable.dirty.ratio", Ratio),
        ("min.compaction.lag.ms", Number(Millis, 0, LONG)),
        ("min.insync.replicas", Number(Plain, 1, INT)),
        ("preallocate", Boolean),
        ("remote.log.copy.disable", Boolean),
        ("remote.log.delete.on.disable", Boolean),
        ("remote.storage.enable", Boolean),
        ("retention.bytes", Limit(Bytes)),
        ("retention.ms", Limit(Millis)),
        ("segment.bytes", Number(Bytes, 1, INT)),
        ("segment.index.bytes", Number(Bytes, 1, INT)),
        ("segment.jitter.ms", Number(Millis, 0, LONG)),
        ("segment.ms", Number(Millis, 1, LONG)),
        ("unclean.leader.election.enable", Boolean),
    ]
};

impl Kind {
    fn read(self, text: &str) -> Result<String, String> {
        let text = text.trim();
        let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let unlimited = is(&["unlimited", "infinite", "forever"]);
        match self {
            Self::Number(_, _, LONG) if unlimited => Ok(LONG.to_string()),
            Self::Number(unit, min, max) => match unit.read(text)? {
                number if (min..=max).contains(&number) => Ok(number.to_string()),
                _ if max == LONG => Err(format!("out of range; it must be at least {min}")),
                _ => Err(format!("out of range; it must be from {min} to {max}")),
            },
            Self::Limit(_) | Self::LocalLimit(_) if unlimited => Ok("-1".into()),
            Self::LocalLimit(_) if text == "-2" => Ok(text.into()),
            Self::Limit(unit) | Self::LocalLimit(unit) => match unit.read(text)? {
                number @ (-1 | 1..) => Ok(number.to_string()),
                0 => Err("0 would delete every record; for no limit, write `unlimited`".into()),
                _ => Err("a limit cannot be negative; for none, write `unlimited`".into()),
            },
            Self::Ratio => match text.parse::<f64>() {
                Ok(ratio) if (0.0..=1.0).contains(&ratio) => Ok(ratio.abs().to_string()),
                _ => Err("expected a number from 0 to 1, such as 0.1".into()),
            },
            Self::Boolean if is(&["true", "yes", "on"]) => Ok("true".into()),
            Self::Boolean if is(&["false", "no", "off"]) => Ok("false".into()),
            Self::Boolean => Err("expected true or false".into()),
            Self::OneOf(words) => word(text, words).map(str::to_owned),
            Self::SomeOf(words) => {
                let chosen: BTreeSet<_> =
                    text.split(',').map(|part| word(part.trim(), words)).collect::<Result<_, _>>()?;
                Ok(Vec::from_iter(chosen).join(","))
            }
        }
    }
}

fn word(typed: &str, words: &[&'static str]) -> Result<&'static str, String> {
    let found = words.iter().copied().find(|word| word.eq_ignore_ascii_case(typed));
    found.ok_or_else(|| Error::unknown("value", typed, words).to_string())
}

impl Unit {
    /// A bare number is in Kafka's own unit.
    fn read(self, text: &str) -> Result<i64, String> {
        if let Ok(number) = text.replace('_', "").parse() {
            return Ok(number);
        }
        let amount = match self {
            Self::Millis => text.parse::<BoundedDuration<CENTURY_MILLIS>>()?.0.as_millis(),
            Self::Bytes => text.parse::<Size>()?.0.into(),
            Self::Plain => return Err("expected a whole number, written in digits alone".into()),
        };
        amount.try_into().map_err(|_| "out of range".into())
    }
}

/// A profile's `config`, each value as Kafka writes it.
#[derive(Default)]
pub(super) struct Settings(pub BTreeMap<String, String>);

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Settings {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("topic settings, such as `retention.ms: 7d`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(Parsed(Key(name, kind))) = entries.next_key()? {
            if self.0.insert(name.to_owned(), entries.next_value_seed(kind)?).is_some() {
                return Err(de::Error::custom(format_args!("`{name}` is given twice")));
            }
        }
        Ok(self)
    }
}

struct Key(&'static str, Kind);

impl std::str::FromStr for Key {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        match SETTINGS.iter().find(|(name, _)| *name == typed) {
            Some(&(name, kind)) => Ok(Self(name, kind)),
            None => {
                let names = Vec::from_iter(SETTINGS.iter().map(|(name, _)| *name));
                Err(Error::unknown("topic setting", typed, &names))
            }
        }
    }
}

impl<'de> DeserializeSeed<'de> for Kind {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// YAML hands over every value as text; TOML has types of its own.
impl<'de> Visitor<'de> for Kind {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        self.read(text).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<String, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<String, E> {
        self.visit_str(&format!("{number:?}"))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<String, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<String, A::Error> {
        if !matches!(self, Self::SomeOf(_)) {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        self.visit_str(&Vec::<String>::deserialize(SeqAccessDeserializer::new(items))?.join(","))
    }
}
