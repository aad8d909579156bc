//! Merges the settings of several sources, with the `config` crate.
//!
//! Tables merge key by key. Any other value, a list or a secret too, replaces that of a weaker source.

use config::{Config, ConfigError, Source, Value, ValueKind};

use super::error::Error;
use super::schema;
use super::tree::{self, Table};

/// The crate reads a top-level key as an expression such as `a.b[0]`. Keys below this one are taken literally.
const ROOT: &str = "settings";

/// The weakest source comes first.
pub(super) fn merge(sources: impl IntoIterator<Item = Table>) -> Result<Table, Error> {
    let sources: Vec<Value> = sources.into_iter().map(Value::from).collect();
    let layers: Vec<_> = sources.iter().cloned().map(Layer).collect();
    let config = Config::builder().add_source(layers).build().map_err(Error::new)?;
    let mut merged = tree::into_table(config.cache)?.remove(ROOT).unwrap_or_default();
    restore(&mut merged, &[], &Vec::from_iter(&sources));
    tree::into_table(merged)
}

#[derive(Clone, Debug)]
struct Layer(Value);

impl Source for Layer {
    fn clone_into_box(&self) -> Box<dyn Source + Send + Sync> {
        Box::new(self.clone())
    }

    fn collect(&self) -> Result<Table, ConfigError> {
        let mut settings = self.0.clone();
        blanks_to_tables(&mut settings);
        Ok(Table::from([(ROOT.to_owned(), settings)]))
    }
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
