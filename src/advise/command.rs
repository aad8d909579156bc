//! Builds the commands that Plimsoll suggests, so that each names its cluster and runs as printed.
//!
//! `Command::plimsoll(&snapshot.access, "plan partitions").option("--group", "my app")` displays as
//! `plimsoll plan partitions --group 'my app' --bootstrap-server kafka:9092`. In a sentence, use
//! [`Command::in_text`].

use std::borrow::Cow;
use std::fmt::{self, Display};

use crate::model::{Access, ToolLogin};

/// One line for a shell. Every value is quoted, so names from Kafka may be passed as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    start: String,
    /// Plimsoll's connection flags, which come last because they are the least interesting to a reader.
    connection: String,
    /// Operands that begin with a dash. They follow `--`, so that they are not taken for flags.
    dashed: String,
    missing_login: Option<String>,
}

impl Command {
    /// One of Plimsoll's own commands, such as `doctor` or `plan disk`.
    pub fn plimsoll(access: &Access, subcommand: &str) -> Self {
        let missing_login = "add the TLS and SASL settings that Plimsoll was started with";
        Self {
            connection: access.flags.iter().map(|(flag, value)| option(flag, value)).collect(),
            missing_login: access.flags_lack_login.then(|| missing_login.into()),
            ..Self::program(&format!("plimsoll {subcommand}"))
        }
    }

    /// One of Kafka's tools, such as `kafka-configs.sh`. The connection comes first, because some tools take it
    /// only before their subcommand.
    pub fn kafka(access: &Access, tool: &str) -> Self {
        let login_flag = match tool {
            "kafka-console-consumer.sh" => "--consumer.config",
            _ => "--command-config",
        };
        let command = Self::program(tool).option("--bootstrap-server", &access.bootstrap_servers);
        match &access.tool_login {
            ToolLogin::NotNeeded => command,
            ToolLogin::Properties(path) => command.option(login_flag, path),
            ToolLogin::Unknown => Self {
                missing_login: Some(format!(
                    "the cluster needs a login, so add {login_flag} with a client properties file"
                )),
                ..command
            },
        }
    }

    /// Changes one setting of a topic.
    pub fn set_topic_config(access: &Access, topic: &str, key: &str, value: impl Display) -> Self {
        let alter = Self::kafka(access, "kafka-configs.sh").words("--alter").option("--topic", topic);
        alter.option("--add-config", format!("{key}={value}"))
    }

    /// A command that does not connect to Kafka.
    pub fn program(words: &str) -> Self {
        Self { start: words.into(), connection: String::new(), dashed: String::new(), missing_login: None }
    }

    /// Adds fixed words, such as `--reset-offsets --execute`. They are not quoted.
    pub fn words(mut self, words: &'static str) -> Self {
        self.start += &format!(" {words}");
        self
    }

    /// Adds a flag with its value.
    pub fn option(mut self, flag: &'static str, value: impl Display) -> Self {
        self.start += &option(flag, &value.to_string());
        self
    }

    /// Adds a value that has no flag, such as the group in `plimsoll lag billing`.
    pub fn operand(mut self, value: &str) -> Self {
        let place = if value.starts_with('-') { &mut self.dashed } else { &mut self.start };
        *place += &format!(" {}", quote(value));
        self
    }

    /// What the reader must add, if the cluster needs a login that the command cannot name. It is a clause.
    pub fn missing_login(&self) -> Option<&str> {
        self.missing_login.as_deref()
    }

    /// The command in backticks, as findings have it, and then any missing login in brackets.
    pub fn in_text(&self) -> String {
        let note = self.missing_login().map(|note| format!(" ({note})"));
        format!("`{self}`{}", note.unwrap_or_default())
    }
}

impl Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.dashed.is_empty() { "" } else { " --" };
        write!(f, "{}{}{separator}{}", self.start, self.connection, self.dashed)
    }
}

/// A value that begins with a dash is joined to its flag, so that it is not taken for another flag.
fn option(flag: &str, value: &str) -> String {
    format!(" {flag}{}{}", if value.starts_with('-') { '=' } else { ' ' }, quote(value))
}

/// A word as it must be typed, so that a shell passes it on unchanged. The result is printable, and has no
/// backtick, because backticks mark where a command ends in a finding.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,:/@+=".contains(c));
    // zsh replaces a word that starts with = by a program's path.
    if is_plain && !word.is_empty() && !word.starts_with('=') {
        return Cow::Borrowed(word);
    }
    // In fish, a backslash could end plain quotes early.
    if word.chars().all(|c| c.is_alphanumeric() || (matches!(c, ' '..='~') && !"`\\".contains(c))) {
        return Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")));
    }
    // The rest has no spelling between plain quotes.
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"'\\`".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    Cow::Owned(format!("$'{}'", word.bytes().map(escape).collect::<String>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(tool_login: ToolLogin) -> Access {
        Access {
            flags: vec![("--config", "/etc/my plimsoll.yaml".into()), ("--cluster-name", "eu".into())],
            flags_lack_login: false,
            bootstrap_servers: "a:1,b:2".into(),
            tool_login,
        }
    }

    #[test]
    fn a_name_is_never_taken_for_a_flag() {
        let lag = || Command::plimsoll(&access(ToolLogin::NotNeeded), "lag");
        let cluster = "--config '/etc/my plimsoll.yaml' --cluster-name eu";
        assert_eq!(lag().operand("a b").to_string(), format!("plimsoll lag 'a b' {cluster}"));
        assert_eq!(
            lag().operand("-x").option("--topic", "-y").to_string(),
            format!("plimsoll lag --topic=-y {cluster} -- -x")
        );
    }

    #[test]
    fn kafkas_tools_get_the_login_or_a_note_that_it_is_missing() {
        let text = |login, tool| Command::kafka(&access(login), tool).words("--list").in_text();
        let file = || ToolLogin::Properties("/etc/c.properties".into());
        assert_eq!(text(ToolLogin::NotNeeded, "t.sh"), "`t.sh --bootstrap-server a:1,b:2 --list`");
        assert!(text(file(), "t.sh").ends_with("b:2 --command-config /etc/c.properties --list`"));
        assert!(text(file(), "kafka-console-consumer.sh").contains(" --consumer.config /etc/c.properties "));
        assert!(text(ToolLogin::Unknown, "t.sh").contains("b:2 --list` (the cluster needs a login"));
    }
}
