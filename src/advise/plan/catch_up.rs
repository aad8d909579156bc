//! How many consumers keep up with a topic, and how long they then take to clear a backlog.
//!
//! Partitions are not split, so the consumer with the most of them sets the pace: on 6 partitions, 4 or 5 consumers
//! finish no sooner than 3. With `k` of `p` partitions each, a group reads `rate x p / k` records a second, and the
//! backlog takes `records / (that - inflow)`. This supposes that records spread evenly over the partitions.

use std::time::Duration;

use serde::Serialize;

use crate::advise::units::{count, duration, plural};

/// If the fewest consumers that keep up would take longer than this, a larger number is offered too.
pub(super) const SOON: Duration = Duration::from_secs(3600);

/// Rates are in records a second.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    pub records: u64,
    pub inflow: f64,
    /// What one consumer reads while it has a backlog.
    pub consumer_rate: f64,
    pub partitions: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Consumers {
    pub consumers: u64,
    pub backlog_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CatchUp {
    /// `faster` clears the backlog within an hour, or as soon as the partitions allow.
    Possible { fewest: Consumers, faster: Option<Consumers> },
    /// Even one consumer to each partition reads no faster than records arrive.
    TooFewPartitions { needed: u64, partitions: u64 },
}

impl Backlog {
    /// What that many consumers read together.
    pub fn read_rate(self, consumers: u64) -> f64 {
        match consumers {
            0 => 0.0,
            _ => self.consumer_rate * self.partitions as f64 / self.partitions.div_ceil(consumers) as f64,
        }
    }

    /// `None` if that many read no faster than records arrive.
    pub fn with(self, consumers: u64) -> Option<Consumers> {
        let spare = self.read_rate(consumers) - self.inflow;
        (spare > 0.0).then(|| Consumers { consumers, backlog_seconds: self.records as f64 / spare })
    }
}

/// `None` without a partition, or if a consumer reads nothing, since no number of them would then help.
pub fn catch_up(backlog: Backlog) -> Option<CatchUp> {
    let Backlog { inflow, consumer_rate, partitions, .. } = backlog;
    if !(partitions > 0 && consumer_rate > 0.0 && inflow >= 0.0) {
        return None;
    }
    let needed = ((inflow / consumer_rate) as u64).saturating_add(1);
    let options = || (needed..=partitions).filter_map(|consumers| backlog.with(consumers));
    let Some(fewest) = options().next() else {
        return Some(CatchUp::TooFewPartitions { needed, partitions });
    };
    let soon = options().find(|option| option.backlog_seconds <= SOON.as_secs_f64());
    let faster = soon.or(backlog.with(partitions)).filter(|faster| *faster != fewest);
    Some(CatchUp::Possible { fewest, faster })
}

impl Consumers {
    pub fn takes(self) -> String {
        duration(Duration::try_from_secs_f64(self.backlog_seconds).unwrap_or(Duration::MAX))
    }
}

impl CatchUp {
    /// One sentence, with its full stop.
    pub fn sentence(self) -> String {
        match self {
            Self::Possible { fewest, faster } => format!(
                "{} would keep up, and clear the backlog in {}{}.",
                plural(fewest.consumers, "consumer"),
                fewest.takes(),
                faster.map_or(String::new(), |more| format!(
                    "; {} would take {}",
                    count(more.consumers),
                    more.takes()
                ))
            ),
            Self::TooFewPartitions { needed, partitions } => format!(
                "It takes {} to keep up, but only {} can have a partition: make each faster, or add partitions.",
                plural(needed, "consumer"),
                count(partitions)
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentence(records: u64, inflow: f64, consumer_rate: f64, partitions: u64) -> Option<String> {
        catch_up(Backlog { records, inflow, consumer_rate, partitions }).map(CatchUp::sentence)
    }

    #[test]
    fn consumers_that_only_match_the_inflow_are_too_few() {
        assert_eq!(
            sentence(1260, 6.0, 3.0, 12).unwrap(),
            "3 consumers would keep up, and clear the backlog in 7 min."
        );
        assert!(
            sentence(1260, 6.0, 3.0, 2).unwrap().starts_with("It takes 3 consumers to keep up, but only 2")
        );
    }

    #[test]
    fn the_consumer_with_the_most_partitions_sets_the_pace() {
        // Of 4 or 5 consumers, one has two partitions, and so gets 117 records a second.
        assert!(sentence(2500, 350.0, 100.0, 6).unwrap().starts_with("6 consumers would keep up"));
    }

    #[test]
    fn more_consumers_are_offered_when_the_fewest_would_take_hours() {
        assert!(sentence(36_000, 199.0, 100.0, 12).unwrap().ends_with("in 10 h; 3 would take 5.9 min."));
        assert!(sentence(3_600_000, 100.0, 100.0, 4).unwrap().ends_with("in 10 h; 4 would take 3.3 h."));
    }

    #[test]
    fn rates_that_say_nothing_give_no_answer() {
        for (inflow, rate, partitions) in
            [(1.0, 0.0, 1), (f64::NAN, 1.0, 1), (1.0, f64::NAN, 1), (1.0, 2.0, 0)]
        {
            assert_eq!(sentence(10, inflow, rate, partitions), None);
        }
    }
}
