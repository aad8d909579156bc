//! The untyped settings: a tree of values that know their origin, and how serde reads it.
//!
//! The `config` crate's own deserializer turns `1.6` into 2 and quotes values in its errors, so this one
//! is used instead. Text becomes a number or a boolean only where the key's type asks for one.

use config::{Map, Value, ValueKind};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};

use super::error::Error;

pub(super) type Table = Map<String, Value>;

/// A table that holds one value, at the end of a chain of keys.
pub(super) fn nested<'a>(
    path: impl DoubleEndedIterator<Item = &'a str>,
    origin: &str,
    kind: ValueKind,
) -> Table {
    let origin = origin.to_owned();
    let wrap = |key: &str, kind| Table::from([(key.to_owned(), Value::new(Some(&origin), kind))]);
    let mut keys = path.rev();
    let innermost = keys.next().map(|key| wrap(key, kind)).unwrap_or_default();
    keys.fold(innermost, |table, key| wrap(key, table.into()))
}

pub(super) fn decode<T: DeserializeOwned>(table: Table) -> Result<T, Error> {
    T::deserialize(Node(&Value::new(None, table)))
}

pub(super) fn as_table(value: &Value) -> Option<&Table> {
    match &value.kind {
        ValueKind::Table(table) => Some(table),
        _ => None,
    }
}

pub(super) fn into_table(value: Value) -> Result<Table, Error> {
    match value.kind {
        ValueKind::Table(table) => Ok(table),
        ValueKind::Nil => Ok(Table::new()),
        _ => Err(Node(&value).mismatch("keys, each with its settings").at_value(&value)),
    }
}

/// Visits each text value, with the chain of keys that leads to it from `parent`.
pub(super) fn for_each_text(
    table: &mut Table,
    parent: &[&str],
    visit: &mut impl FnMut(&[&str], &mut String),
) {
    for (key, value) in table {
        for_each_text_in(value, &[parent, &[key]].concat(), visit);
    }
}

/// The items of a list have the list's own path.
fn for_each_text_in(value: &mut Value, path: &[&str], visit: &mut impl FnMut(&[&str], &mut String)) {
    match &mut value.kind {
        ValueKind::Table(table) => for_each_text(table, path, visit),
        ValueKind::Array(items) => items.iter_mut().for_each(|item| for_each_text_in(item, path, visit)),
        ValueKind::String(text) => visit(path, text),
        _ => {}
    }
}

/// A table's entries in a fixed order, so that the same file always gives the same first error.
pub(super) fn sorted(table: &Table) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| *key);
    entries
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Node<'a>(&'a Value);

impl Node<'_> {
    fn mismatch(self, expected: &str) -> Error {
        let found = match self.0.kind {
            ValueKind::Nil => Unexpected::Unit,
            ValueKind::Boolean(value) => Unexpected::Bool(value),
            ValueKind::String(_) => Unexpected::Other("text"),
            ValueKind::Table(_) => Unexpected::Map,
            ValueKind::Array(_) => Unexpected::Seq,
            _ => Unexpected::Signed(0),
        };
        de::Error::invalid_type(found, &expected)
    }

    fn word(self) -> Option<String> {
        match &self.0.kind {
            ValueKind::String(text) => Some(text.trim().to_ascii_lowercase()),
            _ => None,
        }
    }

    fn whole_number(self) -> Result<i64, Error> {
        match self.0.kind {
            ValueKind::I64(number) => Some(number),
            _ => self.word().and_then(|word| word.replace('_', "").parse().ok()),
        }
        .ok_or_else(|| Error::new("expected a whole number, written in digits alone"))
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_i64(self.whole_number()?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.0.kind {
            ValueKind::Nil => visitor.visit_unit(),
            ValueKind::Boolean(value) => visitor.visit_bool(*value),
            ValueKind::Float(number) => visitor.visit_f64(*number),
            ValueKind::String(text) => visitor.visit_str(text),
            ValueKind::Table(_) => self.deserialize_map(visitor),
            ValueKind::Array(_) => self.deserialize_seq(visitor),
            _ => visitor.visit_i64(self.whole_number()?),
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = match &self.0.kind {
            ValueKind::Boolean(value) => Some(*value),
            ValueKind::String(text) => boolean(text),
            _ => None,
        };
        visitor.visit_bool(value.ok_or_else(|| self.mismatch("true or false"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.0.kind {
            ValueKind::String(text) => visitor.visit_str(text),
            _ => Err(self.mismatch("text in quotes")),
        }
    }

    /// A key without a value is not `None`, so that a forgotten value is reported instead of ignored.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match &self.0.kind {
            ValueKind::Nil => &[],
            ValueKind::Array(items) => items.as_slice(),
            ValueKind::String(_) => std::slice::from_ref(self.0),
            _ => return Err(self.mismatch("a list")),
        };
        visitor.visit_seq(Items(items.iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = match &self.0.kind {
            ValueKind::Nil => Vec::new(),
            ValueKind::Table(table) => sorted(table),
            _ => return Err(self.mismatch("keys")),
        };
        visitor.visit_map(Entries { entries: entries.into_iter(), value: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let word = self.word().ok_or_else(|| self.mismatch(&format!("one of {}", variants.join(", "))))?;
        let variant = variants.iter().find(|variant| variant.eq_ignore_ascii_case(&word));
        visitor.visit_enum(variant.map_or(word.as_str(), |variant| variant).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        f32 f64 char str bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Value>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.0
            .next()
            .map(|item| seed.deserialize(Node(item)).map_err(|error| error.at_value(item)))
            .transpose()
    }
}

struct Entries<'a> {
    entries: std::vec::IntoIter<(&'a String, &'a Value)>,
    value: Option<&'a Value>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.value = Some(value);
        seed.deserialize(key.as_str().into_deserializer())
            .map(Some)
            .map_err(|error: Error| error.at_value(value))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let value = self.value.take().ok_or_else(|| Error::new("a value was asked for before its key"))?;
        seed.deserialize(Node(value)).map_err(|error| error.at_value(value))
    }
}
