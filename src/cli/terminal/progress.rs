//! A spinner for slow work. It appears only on a terminal, and is erased afterwards.

use std::io;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::screen::is_interactive;
use crate::telemetry::printable;

const TICK: Duration = Duration::from_millis(100);

/// Drop it before printing.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn spinner(doing: &str) -> Self {
        let bar =
            if is_interactive(&io::stderr()) { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let progress = Self(bar);
        progress.say(doing);
        if !progress.0.is_hidden() {
            progress.0.enable_steady_tick(TICK);
        }
        progress
    }

    /// Replaces the words, as in "Sampling: 3 of 12 partitions".
    pub fn say(&self, doing: &str) {
        self.0.set_message(printable(doing).into_owned());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
