//! How many partitions a topic needs. In a consumer group a partition has one reader, so their number caps
//! how many workers can share the load.

use serde::Serialize;

use super::group::GroupPlan;
use super::step::{InvalidPlan, Step};
use crate::advise::units::{count, figure, plural};

pub const MOST_PARTITIONS: u32 = 100_000;
const USUAL_HEADROOM: [f64; 2] = [0.3, 0.5];

/// Rates are in records a second.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub peak_rate: f64,
    pub worker_rate: f64,
    /// Replaces the usual range.
    pub headroom: Option<f64>,
    pub current_partitions: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub peak_records_per_second: f64,
    pub worker_records_per_second: f64,
    pub current_partitions: Option<u32>,
    pub minimum_partitions: u64,
    pub recommended_partitions_low: u64,
    pub recommended_partitions_high: u64,
    pub group: Option<GroupPlan>,
    pub steps: Vec<Step>,
    pub summary: String,
    pub notes: Vec<String>,
}

/// With a `group` that is behind, the answer for that group comes first.
pub fn plan(load: Load, group: Option<GroupPlan>) -> Result<Plan, InvalidPlan> {
    let workers = load.peak_rate / load.worker_rate;
    let division = format!("{}/s / {}/s", figure(load.peak_rate), figure(load.worker_rate));
    let minimum = round_up(workers).max(1);
    if minimum > MOST_PARTITIONS.into() {
        return Err(InvalidPlan(format!(
            "{division} is more than {} partitions, which no topic should have; check the units of both rates",
            count(MOST_PARTITIONS.into())
        )));
    }
    let with = |headroom: f64| round_up(workers * (1.0 + headroom)).max(minimum);
    let percent = |headroom: f64| figure(headroom * 100.0);
    let [least, most] = load.headroom.map_or(USUAL_HEADROOM, |headroom| [headroom; 2]);
    let (low, high) = (with(least), with(most));

    let mut steps = vec![Step::new("at least", format!("{division}, rounded up"), count(minimum))];
    steps.extend([least, most].map(|headroom| {
        let working = format!("{} x {}, rounded up", figure(workers), figure(1.0 + headroom));
        Step::new(format!("with {}% headroom", percent(headroom)), working, count(with(headroom)))
    }));
    steps.dedup();

    let range = |low: String, high: String| if low == high { low } else { format!("{low} to {high}") };
    let mut summary = format!(
        "Use at least {}, and {} for {}% headroom.",
        plural(minimum, "partition"),
        range(count(low), count(high)),
        range(percent(least), percent(most))
    );
    if let Some(current) = load.current_partitions.map(u64::from) {
        let verdict = match group.as_ref().and_then(GroupPlan::verdict_on_partitions) {
            _ if current < minimum => "too few to keep up at the peak",
            Some(verdict) => verdict,
            None if current < low => "enough for the peak, but without that headroom",
            None => "enough",
        };
        summary.push_str(&format!(" The topic has {}, which is {verdict}.", count(current)));
    }
    let notes = [
        "Adding partitions later breaks key order: keys move to other partitions, so a key's new records can be \
         read before its old ones. The number can never be lowered.",
        "Consumers with auto.offset.reset=latest skip what reaches an added partition before they discover it.",
        "This supposes that keys spread evenly. All records of one key go to one worker, however many there are.",
    ];
    let mut notes = Vec::from(notes.map(String::from));
    if let Some(group) = &group {
        summary = format!("{} {summary}", group.summary);
        steps.extend_from_slice(&group.steps);
        notes = [group.notes.clone(), notes].concat();
    }
    Ok(Plan {
        peak_records_per_second: load.peak_rate,
        worker_records_per_second: load.worker_rate,
        current_partitions: load.current_partitions,
        minimum_partitions: minimum,
        recommended_partitions_low: low,
        recommended_partitions_high: high,
        group,
        steps,
        summary,
        notes,
    })
}

/// Rounds up, but not for the error that makes 10 x 1.3 a little more than 13.
fn round_up(figure: f64) -> u64 {
    (figure * (1.0 - 4.0 * f64::EPSILON)).ceil() as u64
}
