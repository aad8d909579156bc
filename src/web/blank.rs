//! Tells a YAML key with no value (`key:`) from one with an empty value (`key: {}` or `key: []`).
//!
//! A half-written file can end in the first form but never in the others, so only those may switch a protection
//! off.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// `None` for a key with nothing after it.
#[derive(PartialEq)]
pub(super) struct MaybeBlank<T>(Option<T>);

/// The value of a key that is there and is not blank.
pub(super) fn non_blank<T>(key: &Option<MaybeBlank<T>>) -> Option<&T> {
    key.as_ref()?.0.as_ref()
}

impl<T> From<T> for MaybeBlank<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for MaybeBlank<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BlankVisitor(PhantomData)).map(Self)
    }
}

struct BlankVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for BlankVisitor<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys or a list")
    }

    fn visit_unit<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    /// A single string is read as a list of one, as everywhere in the configuration.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Option<T>, E> {
        self.visit_seq(de::value::SeqDeserializer::new([StrDeserializer::<E>::new(text)].into_iter()))
            .map_err(|_| E::invalid_type(de::Unexpected::Other("text"), &"keys"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Option<T>, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(list)).map(Some)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Option<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Some)
    }
}
