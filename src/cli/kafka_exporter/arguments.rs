//! Reads a command line as kafka_exporter's parser does, and also takes `--switch=false`.
//!
//! An argument may be a password, or a piece of one that lost its quotes. So an error quotes no value,
//! and refers to an unknown argument by its position.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;

use super::flags::{self, FLAGS, SWITCH};
use crate::config::{self, Error, Flag, Secret, SecretError};

/// Replaces each `@FILE` with the file's lines.
pub(super) fn expand(words: Vec<OsString>) -> Result<Vec<String>, Error> {
    let mut arguments = Vec::new();
    for (position, word) in (1..).zip(words) {
        let word = word.into_string().map_err(|_| error_at(position, "not UTF-8 text"))?;
        let Some(path) = word.strip_prefix('@') else {
            arguments.push(word);
            continue;
        };
        let text = Secret::File(path.into()).expose().map_err(|error| {
            let cause = match error {
                SecretError::Unreadable { cause, .. } => cause.to_string(),
                SecretError::TooLarge(_) => "it is too large".to_owned(),
                SecretError::FileNotText { cause, .. } => cause.to_string(),
                _ => "it is not UTF-8 text".to_owned(),
            };
            error_at(position, &format!("@ names a file of arguments, which cannot be read: {cause}"))
        })?;
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
        arguments.extend(lines.map(str::to_owned));
    }
    Ok(arguments)
}

/// The flags that were given, and have not been read yet. Reading one removes it.
pub(super) struct GivenFlags(BTreeMap<&'static str, (&'static Flag, Vec<String>)>);

impl GivenFlags {
    pub(super) fn parse(arguments: &[String]) -> Result<Self, Error> {
        let mut given = BTreeMap::new();
        let mut words = (1..).zip(arguments).peekable();
        let mut previous: Option<&Flag> = None;
        while let Some((position, word)) = words.next() {
            let word = if word == "-h" || word == "--help-long" { "--help" } else { word.trim_start() };
            let Some(word) = word.strip_prefix("--") else { return Err(not_a_flag(position, previous)) };
            let (name, attached) =
                word.split_once('=').map_or((word.trim_end(), None), |(name, value)| (name, Some(value)));
            let negated =
                name.strip_prefix("no-").and_then(flags::find).filter(|flag| flag.value_name == SWITCH);
            let flag = negated.or(flags::find(name)).ok_or_else(|| unknown_flag(position, name, previous))?;
            let value = match (flag.value_name, attached) {
                (SWITCH, None) => negated.is_none().to_string(),
                (SWITCH, Some(_)) if negated.is_some() => return Err(flag_error(name, "takes no value")),
                (SWITCH, Some(value)) => {
                    parse_bool(value).ok_or_else(|| flag_error(name, "expected true or false"))?.to_string()
                }
                (_, Some(value)) => value.to_owned(),
                // After a variable that expanded to nothing, the next flag must not become the value.
                (_, None) => match words.next_if(|(_, next)| !next.starts_with("--")) {
                    Some((_, value)) => value.clone(),
                    None => return Err(flag_error(name, "needs a value")),
                },
            };
            given.entry(flag.name).or_insert((flag, Vec::new())).1.push(value);
            previous = Some(flag);
        }
        Ok(Self(given))
    }

    /// Every value, empty ones too.
    pub(super) fn all(&mut self, name: &str) -> Vec<String> {
        debug_assert!(flags::find(name).is_some(), "--{name} is not in the table");
        self.0.remove(name).map(|(_, values)| values).unwrap_or_default()
    }

    /// The last value. Charts pass an empty one for what is not set.
    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        self.all(name).pop().filter(|value| !value.is_empty())
    }

    pub(super) fn require(&mut self, name: &str, needed_by: &str) -> Result<String, Error> {
        self.text(name).ok_or_else(|| flag_error(name, format_args!("missing, and {needed_by} needs it")))
    }

    pub(super) fn switch(&mut self, name: &str) -> Option<bool> {
        self.text(name).map(|value| value == "true")
    }

    pub(super) fn is_on(&mut self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    pub(super) fn unused(self) -> impl Iterator<Item = &'static Flag> {
        let has_value = |values: &[String]| values.iter().any(|value| !value.is_empty());
        self.0.into_values().filter(move |(_, values)| has_value(values)).map(|(flag, _)| flag)
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

pub(super) fn flag_error(name: &str, message: impl Display) -> Error {
    Error::new(message).at(format_args!("--{name}"))
}

fn error_at(position: usize, message: &str) -> Error {
    Error::new(message).at(format_args!("argument {position}"))
}

fn not_a_flag(position: usize, previous: Option<&Flag>) -> Error {
    let advice = match previous {
        Some(flag) if flag.value_name == SWITCH => {
            format!("give a switch its value as --{}=false", flag.name)
        }
        Some(flag) => format!("if it belongs to --{}, put that value in quotes", flag.name),
        None => "each starts with two hyphens, and --help lists them".to_owned(),
    };
    error_at(position, &format!("not a flag; {advice}"))
}

fn unknown_flag(position: usize, name: &str, previous: Option<&Flag>) -> Error {
    let is_safe_to_show = name.len() <= 40
        && name.bytes().all(|b| b.is_ascii_alphabetic() || b"-._".contains(&b))
        && !name.to_ascii_lowercase().contains("pass")
        && previous.is_none_or(|flag| flag.name != "sasl.password");
    let start: String = name.chars().take(40).collect();
    let similarity = |flag: &Flag| strsim::jaro_winkler(&start, flag.name);
    let nearest = FLAGS.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    let ours = config::FLAGS.iter().find(|flag| flag.name == name);
    let advice = match (ours, nearest.filter(|flag| similarity(flag) > 0.9)) {
        (Some(ours), _) => format!("beside its flags, give Plimsoll's --{name} as {}", ours.variable()),
        (None, Some(nearest)) => format!("did you mean --{}?", nearest.name),
        (None, None) => "`plimsoll kafka-exporter --help` lists them".to_owned(),
    };
    let message = format!("not one of kafka_exporter's flags; {advice}");
    if is_safe_to_show { flag_error(name, message) } else { error_at(position, &message) }
}
