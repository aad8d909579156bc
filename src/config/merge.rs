//! Merges the settings of several sources, with the `config` crate.
//!
//! Tables merge key by key. Any other value, a list or a secret too, replaces that of a weaker source.

use config::{Config, ConfigError, Value, ValueKind};

use super::error::Error;
use super::schema;
use super::tree::{self, Table};

/// The crate reads a top-level key as an expression such as `a.b[0]`. Keys below this one are taken literally.
const ROOT: &str = "settings";

/// The weakest source comes first.
pub(super) fn merge(sources: impl IntoIterator<Item = Table>) -> Result<Table, Error> {
    let sources: Vec<Value> = sources.into_iter().map(Value::from).collect();
    let config = layer(&sources).map_err(Error::new)?;
    let mut merged = tree::into_table(config.cache)?.remove(ROOT).unwrap_or_default();
    restore(&mut merged, &[], &Vec::from_iter(&sources));
    tree::into_table(merged)
}

fn layer(sources: &[Value]) -> Result<Config, ConfigError> {
    let mut builder = Config::builder();
    for mut settings in sources.iter().cloned() {
        blanks_to_tables(&mut settings);
        builder = builder.add_source(Config::builder().set_override(ROOT, settings)?.build()?);
    }
    builder.build()
}

/// A section with nothing under it, such as `tls:`, must keep the weaker source's keys, as an empty table does.
fn blanks_to_tables(value: &mut Value) {
    match &mut value.kind {
        ValueKind::Nil => value.kind = Table::new().into(),
        ValueKind::Table(table) => table.values_mut().for_each(blanks_to_tables),
        _ => {}
    }
}

/// Puts back what merging loses: blank values, the origin of each table, and secrets, where `{ file }` and `{ env }`
/// from two sources would be mixed. `given` holds each source's value at `path`.
fn restore(merged: &mut Value, path: &[&str], given: &[&Value]) {
    let ValueKind::Table(table) = &mut merged.kind else { return };
    if table.is_empty() || schema::is_secret(path) {
        let has_keys = |value: &&&Value| tree::as_table(value).is_some_and(|keys| !keys.is_empty());
        let strongest = if table.is_empty() { given.last() } else { given.iter().rfind(has_keys) };
        *merged = strongest.map(|&value| value.clone()).unwrap_or_default();
        return;
    }
    for (key, value) in table {
        let given: Vec<_> = given.iter().filter_map(|value| tree::as_table(value)?.get(key)).collect();
        restore(value, &[path, &[key]].concat(), &given);
    }
    let first_table = given.iter().find(|value| tree::as_table(value).is_some());
    let origin = first_table.and_then(|value| value.origin()).map(str::to_owned);
    *merged = Value::new(origin.as_ref(), std::mem::take(&mut merged.kind));
}
