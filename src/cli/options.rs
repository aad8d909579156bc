//! Hands `config`'s table of flags to clap. Their values stay text here: `config` checks them together with
//! the variables and the file, so a mistake reads the same wherever it was made.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::config::{FLAGS, Flag};

/// The flag is global, so it may stand before or after a command's name.
pub(super) fn to_arg(flag: &Flag) -> Arg {
    let arg = Arg::new(flag.name)
        .long(flag.name)
        .value_name(flag.value_name)
        .help(flag.help)
        .help_heading(flag.heading)
        .action(if flag.repeatable { ArgAction::Append } else { ArgAction::Set })
        .allow_negative_numbers(true)
        .value_parser(clap::builder::NonEmptyStringValueParser::new())
        .global(true);
    match flag.value_name {
        "BOOL" => arg.num_args(0..=1).require_equals(true).default_missing_value("true"),
        _ => arg,
    }
}

/// The flags that were given, with their values.
pub(super) fn given(matches: &ArgMatches) -> Vec<(&'static Flag, Vec<String>)> {
    FLAGS.iter().filter_map(|flag| Some((flag, matches.get_many(flag.name)?.cloned().collect()))).collect()
}

/// Keeps a command's `--help` to the settings that it uses. The others still parse, so that the daemon's own
/// arguments can be given to any command.
pub(super) fn hide_unused(command: Command) -> Command {
    // A command's own flag takes the place of the global flag with the same name.
    let is_defined = |flag: &Flag| command.get_arguments().any(|arg| arg.get_id() == flag.name);
    let unused = FLAGS.iter().filter(|flag| !uses(command.get_name(), flag) && !is_defined(flag));
    let hidden = Vec::from_iter(unused.map(|flag| to_arg(flag).hide(true)));
    command.args(hidden)
}

fn uses(command: &str, flag: &Flag) -> bool {
    let section = flag.key.split('.').next().unwrap_or_default();
    match (command, section) {
        ("check-config", _) => true,
        ("completions" | "dashboards" | "kafka-exporter", _) => false,
        ("rules", _) => matches!(section, "alerts" | "config"),
        (_, "alerts") => flag.key == "alerts.thresholds" && matches!(command, "lag" | "disk"),
        (_, "web" | "detail" | "max_series" | "compat" | "shard" | "probe") => false,
        (_, "log") => flag.key == "log.level",
        (_, "broker_id" | "log_dirs") => command == "disk",
        (_, "poll_interval" | "trend_window" | "lag_objective") => command == "lag",
        _ => true,
    }
}
