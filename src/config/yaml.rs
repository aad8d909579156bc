//! Reads YAML into the `config` crate's values.
//!
//! The crate's own format turns `007` into 7 even if it is a password, forgets line numbers, ignores merge
//! keys and expands aliases without limit. Here a scalar stays the text that was typed.

use std::collections::HashMap;

use config::{Value, ValueKind};
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::TScalarStyle;

use super::error::Error;
use super::tree::{self, Table};

const MAX_DEPTH: usize = 16;
/// Roughly the bytes that a document may take once its aliases are expanded.
const MAX_EXPANDED_BYTES: usize = 32 << 20;
const BYTES_PER_VALUE: usize = 256;

pub(super) fn parse(file: &str, text: &str) -> Result<Table, Error> {
    Reader { parser: Parser::new_from_str(text), file, line: 1, anchors: HashMap::new(), size: 0 }.document()
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    file: &'a str,
    line: usize,
    /// Each anchored value, with its size.
    anchors: HashMap<usize, (Value, usize)>,
    size: usize,
}

impl Reader<'_> {
    fn document(mut self) -> Result<Table, Error> {
        let mut root = None;
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(root.unwrap_or_default()),
                Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
                event => match self.value(event, self.here(), 0)?.kind {
                    ValueKind::Nil => {}
                    ValueKind::Table(table) if root.is_none() => root = Some(table),
                    _ if root.is_some() => {
                        return Err(self.error("a second document; remove the `---` before it"));
                    }
                    _ => {
                        return Err(
                            self.error("expected `key: value` lines; a TOML file's name must end in .toml")
                        );
                    }
                },
            }
        }
    }

    fn next(&mut self) -> Result<Event, Error> {
        let (event, mark) = self.parser.next_token().map_err(|error| {
            let place = format!("{}:{}:{}", self.file, error.marker().line(), error.marker().col() + 1);
            Error::new(format_args!("not valid YAML: {}", error.info())).at(place)
        })?;
        self.line = mark.line();
        Ok(event)
    }

    fn value(&mut self, event: Event, origin: String, depth: usize) -> Result<Value, Error> {
        let size_before = self.size;
        self.add_size(BYTES_PER_VALUE + origin.len())?;
        let (kind, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => (self.scalar(text, style, tag)?, anchor),
            Event::SequenceStart(anchor, _) if depth < MAX_DEPTH => (self.list(depth + 1)?, anchor),
            Event::MappingStart(anchor, _) if depth < MAX_DEPTH => (self.table(depth + 1)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, depth)?, 0),
            _ => return Err(self.too_deep()),
        };
        let value = Value::new(Some(&origin), kind);
        if anchor != 0 {
            let size = self.size - size_before;
            self.add_size(size)?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn scalar(&mut self, text: String, style: TScalarStyle, tag: Option<Tag>) -> Result<ValueKind, Error> {
        self.add_size(text.len())?;
        match tag {
            Some(tag) if tag.handle != "tag:yaml.org,2002:" || tag.suffix == "binary" => {
                Err(self.error("YAML takes a leading `!` for a tag; put the value in quotes"))
            }
            None if style == TScalarStyle::Plain && ["", "~", "null", "Null", "NULL"].contains(&&*text) => {
                Ok(ValueKind::Nil)
            }
            _ => Ok(ValueKind::String(text)),
        }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<ValueKind, Error> {
        let Some((value, size)) = self.anchors.get(&anchor).cloned() else {
            return Err(self.error("this alias refers to the value that it is part of"));
        };
        self.add_size(size)?;
        if depth + height(&value) > MAX_DEPTH {
            return Err(self.too_deep());
        }
        Ok(value.kind)
    }

    fn list(&mut self, depth: usize) -> Result<ValueKind, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(ValueKind::Array(items)),
                event => items.push(self.value(event, self.here(), depth)?),
            }
        }
    }

    fn table(&mut self, depth: usize) -> Result<ValueKind, Error> {
        let (mut explicit, mut inherited) = (Table::new(), Vec::new());
        loop {
            let key = match self.next()? {
                Event::MappingEnd => break,
                Event::Scalar(key, ..) => key,
                _ => {
                    return Err(
                        self.error("a key must be plain text; a value that starts with `{` needs quotes")
                    );
                }
            };
            self.add_size(key.len())?;
            let origin = self.here();
            if let Some(first) = explicit.get(&key).and_then(Value::origin) {
                return Err(self.error(&format!("this key was given already, at {first}")));
            }
            let event = self.next()?;
            let value = self.value(event, origin, depth)?;
            match value.kind {
                ValueKind::Array(tables) if key == "<<" => inherited.extend(tables),
                _ if key == "<<" => inherited.push(value),
                _ => drop(explicit.insert(key, value)),
            }
        }
        for table in inherited {
            for (key, value) in tree::into_table(table)? {
                explicit.entry(key).or_insert(value);
            }
        }
        Ok(ValueKind::Table(explicit))
    }

    fn add_size(&mut self, size: usize) -> Result<(), Error> {
        self.size += size;
        if self.size > MAX_EXPANDED_BYTES {
            return Err(self.error("too many values, counting those that aliases repeat"));
        }
        Ok(())
    }

    fn here(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    fn too_deep(&self) -> Error {
        self.error(&format!("nested more than {MAX_DEPTH} levels deep"))
    }

    fn error(&self, message: &str) -> Error {
        Error::new(message).at(self.here())
    }
}

fn height(value: &Value) -> usize {
    match &value.kind {
        ValueKind::Table(table) => 1 + table.values().map(height).max().unwrap_or(0),
        ValueKind::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        _ => 0,
    }
}
