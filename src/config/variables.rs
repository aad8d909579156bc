//! Turns `PLIMSOLL_*` variables into untyped settings.
//!
//! The `config` crate's `Environment` source is not used, because its values do not say which variable they came from.

use std::ffi::OsString;

use super::error::{Error, nearest};
use super::flags::{FLAGS, Flag};
use super::load::Sources;
use super::merge::merge;
use super::schema;
use super::tree::{self, Table};

const PREFIX: &str = "PLIMSOLL_";
/// Bounds the nesting that a name can cause. The deepest real key, a cluster's `sasl.password.file`, has five levels.
const MAX_DEPTH: usize = 8;

/// The variables with which `lag` and `disk` find a daemon. They are not settings, so everything else ignores them.
pub struct ExporterVariable;

impl ExporterVariable {
    pub const URL: &str = "PLIMSOLL_EXPORTER_URL";
    pub const CA_FILE: &str = "PLIMSOLL_EXPORTER_CA_FILE";
    pub const CERT_FILE: &str = "PLIMSOLL_EXPORTER_CERT_FILE";
    pub const KEY_FILE: &str = "PLIMSOLL_EXPORTER_KEY_FILE";
    pub const USERNAME: &str = "PLIMSOLL_EXPORTER_USERNAME";
    pub const PASSWORD: &str = "PLIMSOLL_EXPORTER_PASSWORD";
    pub const PASSWORD_FILE: &str = "PLIMSOLL_EXPORTER_PASSWORD_FILE";
    pub const ALL: [&str; 7] = [
        Self::URL,
        Self::CA_FILE,
        Self::CERT_FILE,
        Self::KEY_FILE,
        Self::USERNAME,
        Self::PASSWORD,
        Self::PASSWORD_FILE,
    ];
}

/// For a command that needs a few values, and must not depend on the config file or on Kafka's settings.
impl Sources {
    /// An empty variable counts as unset.
    pub fn variable(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.environment.iter().find(|(name, _)| name == wanted)?;
        value.to_str().filter(|value| !value.is_empty())
    }

    /// The values of a flag, or else those of its variable.
    pub fn values_of(&self, name: &str) -> Vec<String> {
        let given = self.flags.iter().find(|(flag, _)| flag.name == name).map(|(_, values)| values.clone());
        let of_variable = || {
            let flag = FLAGS.iter().find(|flag| flag.name == name)?;
            Some(values_in_variable(flag, self.variable(&flag.variable())?))
        };
        given.or_else(of_variable).unwrap_or_default()
    }
}

/// The process's `PLIMSOLL_*` variables, except those that are empty or that Kubernetes injects.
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

    /// The settings that the variables give. `keys` are the valid top-level keys.
    ///
    /// A name that is close to a setting's is refused as a typo. Any other unknown name may be meant for something
    /// else, such as a wrapper script, and only gets a warning.
    pub(super) fn settings(
        &self,
        file: &Table,
        keys: &[&str],
        warnings: &mut Vec<String>,
    ) -> Result<Table, Error> {
        let secrets = self.secret_names(file);
        let mut settings = Vec::new();
        for (name, value) in &self.0 {
            let path = key_path(name);
            if let Some(flag) = FLAGS.iter().find(|flag| flag.variable() == *name) {
                settings.push(flag.settings(name, &values_in_variable(flag, value))?);
            } else if secrets.contains(name) || ExporterVariable::ALL.contains(&name.as_str()) {
                continue;
            } else if path.len() > 1 || keys.contains(&path[0].as_str()) {
                let path = with_spelling_of(file, path);
                let path = Vec::from_iter(path.iter().map(String::as_str));
                let is_list =
                    FLAGS.iter().any(|flag| flag.splits_variable() && schema::is_one_of(&[flag.key], &path));
                let value = if is_list { split_list(value).into() } else { value.as_str().into() };
                settings.push(tree::nested(path.into_iter(), name, value));
            } else if let Some(intended) = intended_name(&name[PREFIX.len()..], keys) {
                let message = format!("unknown variable; did you mean `{PREFIX}{intended}`?");
                return Err(Error::new(message).at(name));
            } else {
                warnings.push(format!("{name} is not a setting, and is ignored"));
            }
        }
        let mut settings = merge(settings)?;
        settings.remove("config");
        Ok(settings)
    }

    /// The variables that some `{ env: NAME }` refers to. They hold secrets, and are not settings themselves.
    fn secret_names(&self, file: &Table) -> Vec<String> {
        let of_variables = self.0.iter().map(|(name, value)| {
            tree::nested(key_path(name).iter().map(String::as_str), name, value.as_str().into())
        });
        let mut names = Vec::new();
        for mut settings in of_variables.chain([file.clone()]) {
            tree::for_each_text(&mut settings, &[], &mut |path, text| {
                names.extend(schema::names_a_variable(path).then(|| text.clone()));
            });
        }
        names
    }
}

/// `PLIMSOLL_READS__REMOTE` is the key `reads.remote`.
fn key_path(name: &str) -> Vec<String> {
    name[PREFIX.len()..].splitn(MAX_DEPTH, "__").map(str::to_ascii_lowercase).collect()
}

/// The variable that `typed` is probably a typo of. Neither has the prefix.
fn intended_name(typed: &str, keys: &[&str]) -> Option<String> {
    // Keys in these sections are mostly set by path, where it is easy to write one underscore instead of two.
    for section in ["SASL_", "TLS_", "READS_", "CLUSTERS_"] {
        if let Some(key) = typed.strip_prefix(section) {
            return Some(format!("{section}_{key}"));
        }
    }
    let of_flags = FLAGS.iter().map(|flag| flag.variable().split_off(PREFIX.len()));
    let known: Vec<String> = of_flags.chain(keys.iter().map(|key| key.to_ascii_uppercase())).collect();
    nearest(typed, &Vec::from_iter(known.iter().map(String::as_str)))
        .filter(|name| strsim::damerau_levenshtein(typed, name) <= 2)
        .map(str::to_owned)
}

/// For each Service in its namespace, a pod gets NAME_SERVICE_HOST, NAME_SERVICE_PORT[_x] and NAME_PORT[_x].
fn is_service_link(name: &str) -> bool {
    let is_port =
        name.rsplit_once("_PORT_").is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_port || name.ends_with("_SERVICE_HOST") || name.ends_with("_PORT") || name.contains("_SERVICE_PORT_")
}

/// A variable's name cannot show the case or punctuation of a key such as `EU-west`, so use the file's spelling.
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
            table = tree::as_table(value);
        }
    }
    path
}

fn values_in_variable(flag: &Flag, text: &str) -> Vec<String> {
    if flag.splits_variable() { split_list(text) } else { vec![text.to_owned()] }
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
