//! Typed settings from the file, the environment and the flags.
//!
//! Each source becomes a `tree` of untyped values that know their origin (`file`, `variables`, `flags`). `load` has
//! the trees merged (`merge`) and deserializes the result into the types of `resolved`, which other modules use.

mod access;
mod address;
mod alerts;
mod cluster;
mod compat;
mod error;
mod file;
mod flags;
mod load;
mod merge;
mod pipelines;
pub mod profiles;
mod resolved;
mod rules;
mod schema;
mod secret;
pub mod security;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod values;
mod variables;
mod yaml;

pub use address::{Address, ListenAddress};
pub use compat::{CompatConfig, NameSet, Scope};
pub use error::Error;
pub use file::read_file;
pub(crate) use flags::flag;
pub use flags::{FLAGS, Flag};
pub use load::{Loaded, Sources};
pub use pipelines::{ConnectConfig, MirrorConfig};
pub use resolved::{
    ClusterConfig, Config, Detail, LogConfig, LogFormat, MetricsConfig, ProbeConfig, WebConfig,
};
pub use secret::{Secret, SecretError};
pub use security::{Sasl, Security, Tls};
pub(crate) use values::describe_regex_error;
pub use variables::ExporterVariable;
