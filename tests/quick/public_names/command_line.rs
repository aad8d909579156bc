//! Commands, flags and environment variables, those of the kafka_exporter drop-in included.

use clap::Command;
use plimsoll::config::{ExporterVariable, FLAGS};

use crate::{Names, assert_listed, captures, read_all};

/// A flag of `plimsoll` itself applies to every command, and is named only once.
fn commands_and_flags(command: &Command, path: &str) -> Names {
    let mut names = Names::from([path.to_owned()]);
    for arg in command.get_arguments() {
        let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
        names.extend(longs.map(|long| format!("{path} --{long}")));
        names.extend(arg.get_short().map(|short| format!("{path} -{short}")));
    }
    for subcommand in command.get_subcommands() {
        names.extend(commands_and_flags(subcommand, &format!("{path} {}", subcommand.get_name())));
        names.extend(subcommand.get_all_aliases().map(|alias| format!("{path} {alias}")));
    }
    names
}

#[test]
fn commands_and_flags_are_listed() {
    assert_listed("commands", commands_and_flags(&plimsoll::cli::command(), "plimsoll"));
}

/// The variables that spell out a key, such as `PLIMSOLL_SASL__USERNAME`, follow from the config keys.
#[test]
fn environment_variables_are_listed() {
    let mut variables: Names = FLAGS.iter().map(|flag| flag.variable()).collect();
    variables.extend(ExporterVariable::ALL.map(str::to_owned));

    let mut command = plimsoll::cli::command();
    let drop_in_help = command.find_subcommand_mut("kafka-exporter").unwrap().render_help().to_string();
    variables.extend(captures(r"\$([A-Z_]+)", &drop_in_help));

    // No help text names these. They are read only when Strimzi's operator starts the process.
    let strimzi = captures(r#"\("([A-Z_]+)""#, &read_all("src", r"strimzi\.rs$"));
    variables.extend(strimzi.iter().map(|name| format!("KAFKA_EXPORTER_{name}")));
    assert_listed("variables", variables);
}
