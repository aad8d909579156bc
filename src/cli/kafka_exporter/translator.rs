//! The state of a translation: the kafka_exporter flags that are still unread, and the settings made so far.

use std::ffi::OsString;

use super::arguments::GivenFlags;
use super::flags;
use crate::config::{Error, Flag, Sources};
use crate::web::TlsFiles;

/// Our settings for a kafka_exporter command line.
#[derive(Default)]
pub struct Translation {
    pub sources: Sources,
    pub server_tls: Option<TlsFiles>,
    pub kerberos_config: Option<String>,
    pub warnings: Vec<String>,
}

pub(super) struct Translator {
    pub given: GivenFlags,
    pub result: Translation,
}

/// An error about one flag.
pub(super) fn flag_error(name: &str, message: impl std::fmt::Display) -> Error {
    Error::new(message).at(format_args!("--{name}"))
}

impl Translator {
    /// Sets the key that the table gives for a flag.
    pub(super) fn set(&mut self, name: &str, value: impl ToString) {
        self.set_all(name, vec![value.to_string()]);
    }

    pub(super) fn set_as(&mut self, alias: &'static Flag, value: String) {
        self.result.sources.flags.push((alias, vec![value]));
    }

    pub(super) fn set_all(&mut self, name: &str, values: Vec<String>) {
        let flag = flags::find(name).expect("only flags of the table are translated");
        if !values.is_empty() {
            self.result.sources.flags.push((flag, values));
        }
    }

    /// For a flag whose value means the same to us.
    pub(super) fn copy(&mut self, name: &str) {
        if let Some(value) = self.given.text(name) {
            self.set(name, value);
        }
    }

    pub(super) fn require(&mut self, name: &str, needed_by: &str) -> Result<String, Error> {
        self.given
            .text(name)
            .ok_or_else(|| flag_error(name, format_args!("missing, and {needed_by} needs it")))
    }

    pub(super) fn variable(&self, wanted: &str) -> Option<&OsString> {
        let mut variables = self.result.sources.environment.iter();
        variables.find(|(name, value)| name == wanted && !value.is_empty()).map(|(_, value)| value)
    }
}
