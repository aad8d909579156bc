//! Hands `config`'s table of flags to clap. Their values stay text here: `config` checks them together with
//! the variables and the file, so a mistake reads the same wherever it was made.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::config::{FLAGS, Flag};

/// The flags that were given. They are global, so they may stand before or after a command's name.
pub(super) struct Options(pub Vec<(&'static Flag, Vec<String>)>);

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(|flag| {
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
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given =
            |flag: &'static Flag| Some((flag, matches.get_many::<String>(flag.name)?.cloned().collect()));
        Ok(Self(FLAGS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
