//! Runs in which groups start, stop and replace each other.

use super::run::Event::{self, *};
use super::run::Run;
use super::time::{HOUR, MINUTE, Seconds};

/// One group, which is running when Plimsoll starts.
pub fn with_group(case: &str, group: &str) -> Run {
    let mut run = Run::new(case, 0, 2, 10.0, 3 * MINUTE);
    run.consumer().name = group.into();
    run.consumer().capacity = 1000.0;
    run
}

/// `new` starts at `start`, and `old` stops at `stop`.
pub fn handover(case: &str, (old, stop): (&str, Seconds), (new, start): (&'static str, Seconds)) -> Run {
    let mut run = with_group(case, old);
    run.at(start, [Join(new)]);
    run.at(stop, [Stop]);
    run
}

/// Runs for a minute in every `period`, until `until`.
pub fn job(case: &str, period: Seconds, until: Seconds) -> Run {
    let mut run = with_group(case, "report");
    run.at(-2 * MINUTE, [Stop]);
    for start in (MINUTE..until).step_by(period as usize) {
        run.at(start, [Start]);
        run.at(start + MINUTE, [Stop]);
    }
    run
}

pub fn dead_before_install(case: &str, group: &str) -> Run {
    let mut run = with_group(case, group);
    run.world.start_at(-HOUR);
    run.at(-50 * MINUTE, [Stop]);
    run
}

pub fn with(mut run: Run, time: Seconds, events: impl IntoIterator<Item = Event>) -> Run {
    run.at(time, events);
    run
}
