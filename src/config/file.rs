//! Reads a YAML or TOML file into untyped settings, each of which knows its file, line and key.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use config::{FileFormat, Format, Value, ValueKind};
use serde::de::DeserializeOwned;

use super::error::Error;
use super::text;
use super::tree::{self, Table};
use super::yaml::Yaml;

const MAX_BYTES: usize = 2 << 20;

/// Reads a file of some other schema, with the same leniency and the same kind of errors as our own.
pub fn read_file<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    tree::decode(read(path)?).map_err(|error| error.at(path.display()))
}

pub(super) fn read(path: &Path) -> Result<Table, Error> {
    let name = path.display().to_string();
    let text = read_text(path).map_err(|error| error.at(&name))?;
    if let Some(index) = text.lines().position(has_misplaced_space) {
        let message = "a no-break space, as copying from a web page leaves; retype this line's spaces";
        return Err(Error::new(message).at(format_args!("{name}:{}", index + 1)));
    }
    let parsed = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "toml" => FileFormat::Toml.parse(Some(&name), &text),
        Some(extension) if extension == "properties" => {
            return Err(Error::new("Kafka's properties files go to --command-config").at(name));
        }
        _ => Yaml.parse(Some(&name), &text),
    };
    let mut table = parsed.map_err(|error| match error.downcast::<Error>() {
        Ok(error) => *error,
        Err(error) => Error::new(without_excerpt(&error.to_string())).at(&name),
    })?;
    annotate_table(&mut table, "", path.parent().unwrap_or(path));
    Ok(table)
}

fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::new(format_args!("cannot be read: {cause}")))?;
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(format_args!("larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let text = text::decode(&bytes).map_err(Error::new)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether a no-break space stands where the syntax needs a real one: anywhere before the value.
fn has_misplaced_space(line: &str) -> bool {
    let line = line.split(['#', '"', '\'']).next().unwrap_or_default();
    let value =
        line.split_once([':', '=']).map_or(line, |(_, value)| value).trim_start_matches(['-', ' ', '\u{a0}']);
    line[..line.len() - value.len()].contains('\u{a0}')
}

/// The TOML parser quotes the faulty line, which may hold a secret, beside a gutter of `|`.
fn without_excerpt(message: &str) -> String {
    let is_excerpt =
        |line: &str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
    message.lines().filter(|line| !is_excerpt(line)).collect::<Vec<_>>().join(": ")
}

fn annotate_table(table: &mut Table, parent: &str, folder: &Path) {
    let holds_secrets = parent.split('.').any(|key| key == "sasl" || key == "tls");
    let holds_free_text = parent == "labels"
        || parent.ends_with(".labels")
        || parent.ends_with(".extensions")
        || parent == "basic_auth_users";
    for (key, value) in table {
        // A missing space or a stray comma turns a secret into a key, or into the end of one.
        let shown: String = key.chars().take_while(|c| !":=".contains(*c)).take(64).collect();
        let path = match parent {
            "" => shown,
            _ if holds_secrets && value.kind == ValueKind::Nil => parent.to_owned(),
            _ => format!("{parent}.{shown}"),
        };
        let names_file = key == "file" || key == "command_config" || key.ends_with("_file");
        if let ValueKind::String(text) = &mut value.kind
            && names_file
            && !holds_free_text
            && !text.is_empty()
        {
            *text = folder.join(&*text).to_string_lossy().into_owned();
        }
        annotate(value, &path, folder);
    }
}

/// Adds each value's key to its origin, and makes paths relative to the file that names them.
fn annotate(value: &mut Value, path: &str, folder: &Path) {
    let origin = format!("{}: {path}", value.origin().unwrap_or_default());
    let mut kind = std::mem::take(&mut value.kind);
    match &mut kind {
        ValueKind::Table(table) => annotate_table(table, path, folder),
        ValueKind::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                annotate(item, &format!("{path}[{index}]"), folder);
            }
        }
        _ => {}
    }
    *value = Value::new(Some(&origin), kind);
}
