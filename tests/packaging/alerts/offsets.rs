//! Offsets that expire, from the tracker through the scrape to the rules.

use super::promtool::{ALL_RULES, Trial};
use crate::scripts::run::{Event, Run};
use crate::scripts::time::{MINUTE, duration};

/// The service stops at 15 minutes, so its offsets last until 95. The group goes at `goes_at`.
fn stopped_service(name: &str, goes_at: i64) -> Run {
    let mut run = Run::new(name, 0, 1, 5.0, 0);
    run.exporter.access.offsets_retention = Some(duration(80 * MINUTE));
    run.at(15 * MINUTE, [Event::Stop]);
    run.at(goes_at, [Event::Change(|world| world.consumers.clear())]);
    run
}

#[test]
fn a_page_outlasts_the_expiry_of_its_offsets_and_ends_with_a_deletion() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 120 * MINUTE);
    let mut restarted = stopped_service("restarted", 100 * MINUTE);
    restarted.at(60 * MINUTE, [Event::RestartExporter(150)]);
    for mut run in [stopped_service("expires", 100 * MINUTE), restarted] {
        (trial.watch(&mut run).fires_from("KafkaGroupLate", 25 * MINUTE))
            .warns_in_the_end("KafkaOffsetsExpiring")
            .warns_in_the_end("KafkaOffsetsExpired");
    }
    trial.watch(&mut stopped_service("deleted", 80 * MINUTE)).stays_quiet(85 * MINUTE, 120 * MINUTE);
    trial.judge();
}
