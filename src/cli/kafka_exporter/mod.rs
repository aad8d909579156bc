//! `plimsoll kafka-exporter`: the daemon, started with kafka_exporter's command line.
//!
//! `arguments` parses the command line against the table in `flags`, and `translate` turns it into our own settings.
//! The daemon that then runs is the usual one.

mod arguments;
mod flags;
mod pattern;
mod strimzi;
mod translate;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::Arc;
use std::{env, io, process};

use clap::Args as _;

use self::arguments::GivenFlags;
use super::check_config::load_and_check;
use super::failure::Failure;
use super::terminal;
use crate::config::{Error, Loaded};
use crate::daemon;
use crate::web::Policy;

pub(super) use flags::Args;
pub use translate::{Translation, translate};

/// The arguments that are meant for kafka_exporter, if that is what the process was started as.
pub(super) fn exporter_arguments(words: &[OsString]) -> Option<Vec<OsString>> {
    let (program, arguments) = words.split_first()?;
    if Path::new(program).file_name().is_some_and(|name| name == "kafka_exporter") {
        return Some(arguments.to_vec());
    }
    let (first, rest) = arguments.split_first()?;
    if first == "kafka-exporter" {
        return Some(rest.to_vec());
    }
    if first == strimzi::SCRIPT {
        return Some([&strimzi::arguments(), rest].concat());
    }
    // The Helm charts rely on the image's entry point, and always pass one of these.
    let is_exporter_flag = |word: &OsString| {
        matches!(word.to_string_lossy().split('=').next(), Some("--kafka.server" | "--verbosity"))
    };
    match first.as_encoded_bytes() {
        [b'@', ..] => Some(arguments.to_vec()),
        [b'-', ..] if arguments.iter().any(is_exporter_flag) => Some(arguments.to_vec()),
        _ => None,
    }
}

pub(super) fn run(words: Vec<OsString>) -> Result<(), Failure> {
    let arguments = arguments::expand(words)?;
    let mut given = GivenFlags::parse(&arguments)?;
    let mut command = Args::augment_args(clap::Command::new("plimsoll kafka-exporter"));
    if given.is_on("help") {
        return terminal::print_raw(|out| write!(out, "{}", command.render_help())).map(drop);
    }
    if given.is_on("version") {
        return terminal::print_raw(|out| writeln!(out, "plimsoll {}", env!("CARGO_PKG_VERSION"))).map(drop);
    }
    let environment: Vec<_> = env::vars_os().collect();
    if let Some(path) = translate(&arguments, &environment)?.kerberos_config
        && env::var_os("KRB5_CONFIG").is_none_or(|current| current != *path)
    {
        return Err(Failure::while_doing("cannot apply --sasl.kerberos-config-path")(restart_with(&path)));
    }
    // A reload translates them again, since the outcome depends on which files exist.
    Ok(daemon::run(Arc::new(move || load(translate(&arguments, &environment)?)))?)
}

/// The Kerberos library finds krb5.conf only through `KRB5_CONFIG`, which a running process cannot safely set.
fn restart_with(kerberos_config: &str) -> io::Error {
    let mut words = env::args_os();
    match env::current_exe() {
        Ok(program) => process::Command::new(program)
            .arg0(words.next().unwrap_or_default())
            .args(words)
            .env("KRB5_CONFIG", kerberos_config)
            .exec(),
        Err(error) => error,
    }
}

fn load(translation: Translation) -> Result<(Loaded, Policy), Error> {
    let (mut loaded, policy) = load_and_check(&translation.sources)?;
    loaded.warnings.extend(translation.warnings);
    match (translation.server_tls, &loaded.config.web.config_file) {
        (None, _) => Ok((loaded, policy)),
        (Some(files), None) => Ok((loaded, Policy::with_tls(files)?)),
        (Some(_), Some(_)) => {
            Err(Error::new("cannot be combined with a web config file; put the certificate in that file")
                .at("--server.tls.enabled"))
        }
    }
}
