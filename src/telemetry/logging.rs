//! The log: one line per event on standard error, as text or JSON.
//!
//! Anyone who can reach Kafka chooses group and client names, so each line is escaped on its way out, whichever
//! field or message a name ended up in.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry, fmt, reload};

use super::log_queue::Output;

type Filtered = tracing_subscriber::layer::Layered<reload::Layer<Targets, Registry>, Registry>;

/// The installed logger, whose level can change while it runs.
#[derive(Debug)]
pub struct Logging(reload::Handle<Targets, Registry>);

impl Logging {
    pub fn text(level: Level) -> Self {
        Self::install(level, fmt::layer().with_writer(stderr).with_ansi(false).with_target(false))
    }

    pub fn json(level: Level) -> Self {
        let layer = fmt::layer().json().flatten_event(true).with_span_list(false);
        Self::install(level, layer.with_writer(stderr).with_target(false))
    }

    fn install(level: Level, output: impl Layer<Filtered> + Send + Sync) -> Self {
        let (filter, handle) = reload::Layer::new(targets(level));
        // Where a logger is installed already, as in a test, that one stays.
        tracing_subscriber::registry().with(filter).with(output).try_init().ok();
        Self(handle)
    }

    pub fn set_level(&self, level: Level) {
        self.0.reload(targets(level)).ok();
    }
}

/// Libraries may print tokens and headers at their verbose levels, so they never get past warnings.
fn targets(level: Level) -> Targets {
    // librdkafka logs each refused connection as an error, several times a second. The code that uses it logs
    // such a failure once, so its own lines are shown only when debugging.
    let rdkafka = if level >= Level::DEBUG { LevelFilter::WARN } else { LevelFilter::OFF };
    Targets::new()
        .with_target("plimsoll", level)
        .with_targets([("rdkafka", rdkafka), ("librdkafka", rdkafka)])
        .with_default(level.min(Level::WARN))
}

fn stderr() -> Escaping<Output> {
    Escaping(Output)
}

/// Applies [`printable`] to each write, which `tracing_subscriber` makes once for each event.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        let line = format!("{}\n", printable(text.strip_suffix('\n').unwrap_or(&text)));
        // A log that nobody reads any more is no reason to stop monitoring.
        self.0.write_all(line.as_bytes()).ok();
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Escapes every character that could end a line, control a terminal or reorder text. The escapes are valid in
/// JSON.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("\\n"),
            c if needs_escape(c) => drop(write!(escaped, "\\u{:04x}", u32::from(c))),
            c => escaped.push(c),
        }
    }
    Cow::Owned(escaped)
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(event: &str) -> String {
        let mut writer = Escaping(Vec::new());
        writer.write_all(event.as_bytes()).unwrap();
        String::from_utf8(writer.0).unwrap()
    }

    #[test]
    fn librdkafka_is_heard_only_when_debugging_and_never_in_detail() {
        for target in ["librdkafka", "rdkafka::client"] {
            assert!(!targets(Level::INFO).would_enable(target, &Level::ERROR));
            assert!(targets(Level::DEBUG).would_enable(target, &Level::ERROR));
            assert!(!targets(Level::TRACE).would_enable(target, &Level::INFO));
        }
    }

    #[test]
    fn a_name_cannot_forge_a_line_or_drive_the_terminal() {
        assert_eq!(logged("group=a\nERROR b\x1b[2J\u{202e}é\n"), "group=a\\nERROR b\\u001b[2J\\u202eé\n");
    }

    #[test]
    fn escaped_json_holds_the_same_value() {
        let name = "a\n\x7f\u{9b}\u{2028}";
        let line = logged(&format!("{}\n", serde_json::to_string(name).unwrap()));
        assert!(line.is_ascii());
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), name);
    }
}
