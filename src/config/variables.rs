//! Turns flags and `PLIMSOLL_*` variables into layers of untyped settings, to go over the file's.

use std::ffi::OsString;

use config::{Value, ValueKind};

use super::error::{Error, nearest};
use super::flags::{FLAGS, Flag};
use super::tree::{self, Table};

const PREFIX: &str = "PLIMSOLL_";
/// The deepest key is a cluster's `sasl.password.file`.
const MAX_DEPTH: usize = 8;

pub(super) fn from_flags(flags: &[(&Flag, Vec<String>)]) -> Table {
    let mut layer = Table::new();
    for (flag, values) in flags {
        set(&mut layer, flag.key.split('.'), &format!("--{}", flag.name), flag_value(flag, values));
    }
    layer
}

pub(super) fn from_defaults(defaults: &[(&str, &str)]) -> Table {
    let mut layer = Table::new();
    for &(key, value) in defaults {
        set(&mut layer, key.split('.'), &format!("the default for `{key}`"), value.into());
    }
    layer
}

/// The process's `PLIMSOLL_*` variables, less those that are empty or that Kubernetes injects.
pub(super) struct Variables(Vec<(String, String)>);

impl Variables {
    pub(super) fn new(environment: &[(OsString, OsString)]) -> Result<Self, Error> {
        let mut variables = Vec::new();
        for (name, value) in environment {
            let Some(name) = name.to_str().filter(|name| name.starts_with(PREFIX)) else { continue };
            let value = value.to_str().ok_or_else(|| Error::new("not UTF-8 text").at(name))?;
            if !value.is_empty() && !is_service_link(name) {
                variables.push((name.to_owned(), value.to_owned()));
            }
        }
        variables.sort();
        Ok(Self(variables))
    }

    pub(super) fn config_file(&self) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == "PLIMSOLL_CONFIG").map(|(_, value)| value.as_str())
    }

    /// A name that is nearly a setting's is refused. Any other may be meant for something else, such as
    /// a script around Plimsoll, and is only warned about.
    pub(super) fn into_layer(
        self,
        file: &Table,
        keys: &[&str],
        warnings: &mut Vec<String>,
    ) -> Result<Table, Error> {
        let mut secrets = Vec::new();
        variables_named_in(file, &mut secrets);
        secrets.extend(
            self.0.iter().filter(|(name, _)| name.ends_with("__ENV")).map(|(_, value)| value.as_str()),
        );
        let mut known: Vec<String> = FLAGS.iter().map(Flag::variable).collect();
        known.extend(keys.iter().map(|key| format!("{PREFIX}{}", key.to_ascii_uppercase())));
        let known: Vec<&str> = known.iter().map(|name| &name[PREFIX.len()..]).collect();

        let mut layer = Table::new();
        for (name, value) in &self.0 {
            let bare = &name[PREFIX.len()..];
            let path: Vec<String> = bare.splitn(MAX_DEPTH, "__").map(str::to_ascii_lowercase).collect();
            if let Some(flag) = FLAGS.iter().find(|flag| flag.variable() == *name) {
                let values = if flag.repeatable { split_list(value) } else { vec![value.clone()] };
                set(&mut layer, flag.key.split('.'), name, flag_value(flag, &values));
            } else if secrets.contains(&name.as_str()) {
                continue;
            } else if path.len() > 1 || keys.contains(&path[0].as_str()) {
                let is_list = ["include", "exclude", "log_dirs"]
                    .iter()
                    .any(|key| path.last().is_some_and(|last| last == key));
                let value = if is_list { split_list(value).into() } else { value.as_str().into() };
                set(&mut layer, with_spelling_of(file, path).iter().map(String::as_str), name, value);
            } else if let Some(meant) = intended_variable(bare, &known) {
                return Err(
                    Error::new(format_args!("unknown variable; did you mean `{PREFIX}{meant}`?")).at(name)
                );
            } else {
                warnings.push(format!("{name} is not a setting, and is ignored"));
            }
        }
        layer.remove("config");
        Ok(layer)
    }
}

fn intended_variable(bare: &str, known: &[&str]) -> Option<String> {
    let section = ["SASL_", "TLS_", "READS_", "CLUSTERS_"]
        .into_iter()
        .find_map(|section| bare.strip_prefix(section).map(|key| format!("{section}_{key}")));
    section.or_else(|| {
        nearest(bare, known).filter(|near| strsim::damerau_levenshtein(bare, near) <= 2).map(str::to_owned)
    })
}

/// For each Service in its namespace, a pod gets NAME_SERVICE_HOST, NAME_SERVICE_PORT[_x] and NAME_PORT[_x].
fn is_service_link(name: &str) -> bool {
    let is_port =
        name.rsplit_once("_PORT_").is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_port || name.ends_with("_SERVICE_HOST") || name.ends_with("_PORT") || name.contains("_SERVICE_PORT_")
}

fn variables_named_in<'a>(table: &'a Table, names: &mut Vec<&'a str>) {
    for (key, value) in table {
        match &value.kind {
            ValueKind::Table(table) => variables_named_in(table, names),
            ValueKind::String(name) if key == "env" => names.push(name),
            _ => {}
        }
    }
}

/// A variable cannot hold the case or punctuation of a name such as `EU-west`, so take the file's spelling.
fn with_spelling_of(file: &Table, mut path: Vec<String>) -> Vec<String> {
    let mut table = Some(file);
    for key in &mut path {
        let as_variable =
            |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_lowercase();
        let entries = table.map(tree::sorted).unwrap_or_default();
        let exact = entries.iter().find(|(name, _)| *name == key);
        table = None;
        if let Some((name, value)) =
            exact.or_else(|| entries.iter().find(|(name, _)| as_variable(name) == *key))
        {
            key.clone_from(name);
            if let ValueKind::Table(inner) = &value.kind {
                table = Some(inner);
            }
        }
    }
    path
}

/// Splits at commas, except those that belong to a regular expression, as in `a{1,3}`.
fn split_list(text: &str) -> Vec<String> {
    let (mut depth, mut escaped) = (0_usize, false);
    let items = text.split(|c| {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            ',' => return depth == 0,
            _ => {}
        }
        false
    });
    items.map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn flag_value(flag: &Flag, values: &[String]) -> ValueKind {
    match values.last() {
        Some(size) if flag.key == "capacities" => {
            vec![Table::from([("size".to_owned(), size.as_str().into())])].into()
        }
        Some(value) if !flag.repeatable => value.as_str().into(),
        _ => values.to_vec().into(),
    }
}

fn set<'a>(layer: &mut Table, path: impl DoubleEndedIterator<Item = &'a str>, origin: &str, kind: ValueKind) {
    let origin = origin.to_owned();
    let nested = path
        .rev()
        .fold(kind, |kind, key| Table::from([(key.to_owned(), Value::new(Some(&origin), kind))]).into());
    if let ValueKind::Table(table) = nested {
        tree::merge(layer, table);
    }
}
