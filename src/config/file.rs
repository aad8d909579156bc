//! Reads a YAML or TOML file into untyped settings, each of which knows its file, line and key.

use std::path::Path;

use config::{FileFormat, Format, Value, ValueKind};
use serde::de::DeserializeOwned;

use super::error::Error;
use super::schema::{self, SECURITY_SECTIONS};
use super::tree::{self, Table};
use super::{text, yaml};

const MAX_BYTES: u64 = 2 << 20;

/// Reads a file that has other keys than the config file, with the same syntax and the same kind of errors.
/// `file_keys` are the dotted keys whose values are paths.
pub fn read_file<T: DeserializeOwned>(path: &Path, file_keys: &[&str]) -> Result<T, Error> {
    let table = read(path, &|key| schema::is_one_of(file_keys, key))?;
    tree::decode(table).map_err(|error| error.at(path.display()))
}

/// Where `names_a_file` accepts a key, a relative path in its value starts at this file's directory.
pub(super) fn read(path: &Path, names_a_file: &dyn Fn(&[&str]) -> bool) -> Result<Table, Error> {
    let name = path.display().to_string();
    let text = read_text(path).map_err(|error| error.at(&name))?;
    if let Some(index) = text.lines().position(has_misplaced_space) {
        let message = "a no-break space, as copying from a web page leaves; retype this line's spaces";
        return Err(Error::new(message).at(format_args!("{name}:{}", index + 1)));
    }
    let mut table = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("toml") => parse_toml(&name, &text)?,
        Some("properties") => {
            return Err(Error::new("Kafka's properties files go to --command-config").at(name));
        }
        _ => yaml::parse(&name, &text)?,
    };
    add_keys_to_origins(&mut table, "");
    let directory = path.parent().unwrap_or(path);
    tree::for_each_text(&mut table, &[], &mut |key, text| {
        if names_a_file(key) && !text.is_empty() {
            *text = directory.join(&*text).to_string_lossy().into_owned();
        }
    });
    Ok(table)
}

fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = text::read_at_most(path, MAX_BYTES)
        .map_err(|cause| Error::new(format_args!("cannot be read: {cause}")))?
        .ok_or_else(|| Error::new(format_args!("larger than the limit of {} MiB", MAX_BYTES >> 20)))?;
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

/// An error loses its excerpt (the lines such as `3 | password = x`), since that may hold a secret.
fn parse_toml(name: &String, text: &str) -> Result<Table, Error> {
    let is_excerpt =
        |line: &str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
    FileFormat::Toml.parse(Some(name), text).map_err(|error| {
        let message = error.to_string();
        Error::new(Vec::from_iter(message.lines().filter(|line| !is_excerpt(line))).join(": ")).at(name)
    })
}

/// Makes the origin `plimsoll.yaml:7` read `plimsoll.yaml:7: clusters.eu.poll_interval`.
fn add_keys_to_origins(table: &mut Table, parent: &str) {
    let holds_secrets =
        parent.split(['.', '[']).any(|key| key == "connect" || SECURITY_SECTIONS.contains(&key));
    for (key, value) in table {
        // After a typo, a key can hold a secret: `password:abc` is one key, and `{ password: a,bc }` makes
        // `bc` a key with no value. Neither is shown.
        let shown: String = key.chars().take_while(|c| !":=".contains(*c)).take(64).collect();
        let path = match parent {
            "" => shown,
            _ if holds_secrets && value.kind == ValueKind::Nil && !schema::is_security_key(key) => {
                parent.to_owned()
            }
            _ => format!("{parent}.{shown}"),
        };
        add_key_to_origin(value, &path);
    }
}

fn add_key_to_origin(value: &mut Value, path: &str) {
    let origin = format!("{}: {path}", value.origin().unwrap_or_default());
    let mut kind = std::mem::take(&mut value.kind);
    match &mut kind {
        ValueKind::Table(table) => add_keys_to_origins(table, path),
        ValueKind::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                add_key_to_origin(item, &format!("{path}[{index}]"));
            }
        }
        _ => {}
    }
    *value = Value::new(Some(&origin), kind);
}
