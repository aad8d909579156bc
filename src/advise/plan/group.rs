//! What a topic's partitions mean for one group that is behind: how many consumers it needs, and for how long.

use std::time::Duration;

use serde::Serialize;

use super::catch_up::{Backlog, CatchUp, Consumers, SOON, catch_up};
use super::step::Step;
use crate::advise::units::{count, duration, figure, name, plural};
use crate::model::Name;

/// Where a group stands on one topic.
#[derive(Clone, Debug, Default)]
pub struct GroupLoad {
    pub name: Name,
    /// The members that have partitions of the topic.
    pub consumers: u64,
    /// The unread records of each partition that has a commit, and whose offsets could be read.
    pub lags: Vec<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GroupPlan {
    pub name: Name,
    pub consumers: u64,
    pub backlog_records: u64,
    pub inflow_records_per_second: f64,
    /// With today's consumers. `None` if they do not keep up.
    pub backlog_seconds: Option<f64>,
    /// The fewest that keep up. `None` if the topic has too few partitions for that.
    pub keeps_up: Option<Consumers>,
    /// More of them, if the fewest would take over an hour.
    pub faster: Option<Consumers>,
    #[serde(skip)]
    pub(super) summary: String,
    #[serde(skip)]
    pub(super) steps: Vec<Step>,
    #[serde(skip)]
    pub(super) notes: Vec<String>,
}

impl GroupPlan {
    /// What follows "The topic has 12, which is", if the partitions that do for the peak do not settle the matter.
    pub(super) fn verdict_on_partitions(&self) -> Option<&'static str> {
        let Some(best) = self.faster.or(self.keeps_up) else { return Some("too few to catch up") };
        match self.backlog_seconds {
            Some(seconds) if seconds <= SOON.as_secs_f64() => None,
            Some(seconds) if seconds <= best.backlog_seconds => Some(
                "no cure for the backlog: it stays in these partitions, so only faster consumers shorten it",
            ),
            _ => Some("not what holds the group back: add consumers"),
        }
    }
}

/// `None` if nothing is known to be unread.
pub fn plan(group: &GroupLoad, inflow: f64, consumer_rate: f64, partitions: u64) -> Option<GroupPlan> {
    let records = group.lags.iter().copied().fold(0, u64::saturating_add);
    let backlog = Backlog { records, inflow, consumer_rate, partitions };
    let answer = catch_up(backlog).filter(|_| records > 0)?;
    let today = backlog.with(group.consumers);
    let (keeps_up, faster) = match answer {
        CatchUp::Possible { fewest, faster } => (Some(fewest), faster),
        CatchUp::TooFewPartitions { .. } => (None, None),
    };

    let mut options = Vec::from_iter([today, keeps_up, faster].into_iter().flatten());
    options.sort_by_key(|option| option.consumers);
    options.dedup();
    let step = |option: &Consumers| {
        let (reads, inflow) = (figure(backlog.read_rate(option.consumers)), figure(inflow));
        let working = format!("{} / ({reads}/s - {inflow}/s)", count(records));
        Step::new(format!("backlog, with {}", plural(option.consumers, "consumer")), working, option.takes())
    };

    let mut notes = Vec::new();
    let largest = group.lags.iter().copied().max().unwrap_or(0);
    if largest as f64 > 2.0 * records as f64 / partitions as f64 {
        let least = Duration::try_from_secs_f64(largest as f64 / consumer_rate);
        notes.push(format!(
            "One partition holds {} of the backlog, which takes its consumer at least {}, however many there are.",
            count(largest),
            duration(least.unwrap_or(Duration::MAX))
        ));
    }
    if let uncommitted @ 1.. = partitions.saturating_sub(group.lags.len() as u64) {
        notes.push(format!(
            "The backlog leaves out {} without a commit or a leader.",
            plural(uncommitted, "partition")
        ));
    }

    let consumers = plural(group.consumers, "consumer");
    let pace = match today {
        _ if group.consumers == 0 => "has no consumer on the topic".into(),
        Some(today) => format!("clears that in {} with its {consumers}", today.takes()),
        None => format!("cannot catch up with its {consumers}"),
    };
    // There is no need to offer the consumers that it has.
    let others = if today == keeps_up && today.is_some() && faster.is_none() {
        String::new()
    } else {
        answer.sentence() + " "
    };
    let (who, behind) = (name(&group.name), plural(records, "record"));
    Some(GroupPlan {
        name: group.name.clone(),
        consumers: group.consumers,
        backlog_records: records,
        inflow_records_per_second: inflow,
        backlog_seconds: today.map(|today| today.backlog_seconds),
        keeps_up,
        faster,
        summary: format!("{who} is {behind} behind, and {pace}. {others}").trim_end().into(),
        steps: options.iter().map(step).collect(),
        notes,
    })
}
