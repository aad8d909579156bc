//! Recovers a topic's inflow from before the exporter started, by searching a few of its logs by time.

use std::time::Duration;

use super::curve::Point;
use super::ledger::{self, BackfilledPart, offset_bytes};
use super::policy::RetentionPolicy;
use super::projection::InflowShares;
use super::traffic::DAY;
use crate::model::topics::{TopicKey, TopicState};
use crate::model::{Context, Found, Timestamp};

const PROBES: usize = 4;
const NEAREST_POLLS: f64 = 4.0;
/// Without a time limit, no window of the forecast is longer than this.
const FARTHEST_SECONDS: f64 = 3.0 * DAY;
/// A record stamped this far ahead answers every search, whatever was written.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

pub(super) struct InflowBackfill {
    pub topic: TopicKey,
    /// Descending, from the first point of the topic's history.
    times: Vec<Timestamp>,
    probes: Vec<SearchedPartition>,
}

struct SearchedPartition {
    partition: i32,
    /// The first offset at or after each of the times that have been answered.
    offsets: Vec<i64>,
    done: bool,
}

impl InflowBackfill {
    /// `None` while the topic has no history to extend.
    pub fn new(
        key: TopicKey,
        topic: &TopicState,
        policy: &RetentionPolicy,
        context: &Context,
    ) -> Option<Self> {
        let origin =
            Timestamp::from_millis((topic.bytes.history.inflow.first()?.time * 1000.0).round() as i64);
        let mut logs: Vec<_> = topic.numbered().filter(|(_, own)| own.bytes.head.is_some()).collect();
        logs.retain(|(_, own)| {
            own.leader.is_some() && own.bytes.head.is_some_and(|head| head.finding.is_none())
        });
        if logs.iter().any(|(_, own)| own.added(context.poll) > 0) {
            logs.retain(|(_, own)| own.added(context.poll) > 0 || own.bytes.share > 0.0);
        }
        let logs: Vec<_> = logs.iter().step_by(logs.len().div_ceil(PROBES).max(1)).collect();
        logs.first()?;

        let longest = if policy.retention.is_finite() { policy.retention } else { FARTHEST_SECONDS };
        let ages = logs.iter().filter_map(|(_, own)| own.bytes.head?.stamped);
        let span =
            ages.map(|oldest| origin.since(oldest).as_secs_f64()).fold(longest.min(365.0 * DAY), f64::min);
        let nearest = (NEAREST_POLLS * context.settings.poll_interval.as_secs_f64()).max(span / 20_000.0);
        let doubling = std::iter::successors(Some(nearest), |age| Some(age * 2.0));
        let even =
            [0.25, 0.5, 0.75, 0.95].map(|share| share * span).into_iter().filter(|&age| age >= nearest);
        let ages = [0.0].into_iter().chain(doubling.take_while(|&age| age < span / 5.0)).chain(even);
        let times: Vec<_> = ages.map(|age| origin - Duration::from_secs_f64(age)).collect();

        let done = times.len() < 2;
        let probes = logs.iter().map(|(partition, _)| SearchedPartition {
            partition: *partition,
            offsets: Vec::new(),
            done,
        });
        Some(Self { topic: key, times, probes: probes.collect() })
    }

    pub fn cost(&self) -> usize {
        self.times.len() * self.probes.len()
    }

    /// The next search of each probe.
    pub fn wanted(&self) -> impl Iterator<Item = (i32, Timestamp)> {
        let open = self.probes.iter().filter(|probe| !probe.done);
        open.filter_map(|probe| Some((probe.partition, *self.times.get(probe.offsets.len())?)))
    }

    /// Returns whether the search was one of its own.
    pub fn record(
        &mut self,
        topic: &TopicState,
        number: i32,
        time: Timestamp,
        found: Found,
        context: &Context,
    ) -> bool {
        let is_asker = |probe: &&mut SearchedPartition| {
            probe.partition == number && !probe.done && self.times.get(probe.offsets.len()) == Some(&time)
        };
        let Some(probe) = self.probes.iter_mut().find(is_asker) else { return false };
        let Some(partition) = topic.partition(number) else { return false };
        let start = partition.bytes.head.map_or(0, |head| head.offset);
        // Records that arrive with old timestamps make a busy log look idle.
        let backfilled = !probe.offsets.is_empty() && partition.added(context.poll) > 0;
        let offset = match found {
            Found::Record { timestamp, .. } if timestamp > context.now + CLOCK_SKEW => None,
            Found::Record { offset, .. } => Some(offset).filter(|&offset| offset > start),
            Found::Nothing => partition.end(context.poll).filter(|_| !backfilled),
            Found::Failed => None,
        };
        probe.offsets.extend(offset);
        probe.done = offset.is_none();
        true
    }

    /// Extends the topic's history by what was found, scaled from the probes to all its partitions.
    pub fn apply(mut self, topic: &mut TopicState, context: &Context) {
        self.probes.retain(|probe| probe.offsets.len() >= 2);
        let (policy, shares) = (ledger::policy(topic, context.poll), InflowShares::new(topic));
        let mut share = 0.0;
        let mut written = vec![0.0; self.probes.iter().map(|probe| probe.offsets.len()).min().unwrap_or(0)];
        for probe in &self.probes {
            let Some(footprint) = topic.partition(probe.partition).map(|own| &own.bytes) else {
                continue;
            };
            share += shares.of(footprint);
            let record = footprint.bytes_per_offset().or(offset_bytes(footprint, policy)).unwrap_or(0.0);
            for (written, &offset) in written.iter_mut().zip(&probe.offsets) {
                *written += (probe.offsets[0] - offset).max(0) as f64 * record;
            }
        }

        let history = &mut topic.bytes.history;
        history.recalled = share > 0.0 || self.times.len() < 2;
        history.recall_failed = Some(context.poll).filter(|_| !history.recalled);
        let Some(origin) = history.inflow.first().filter(|_| share > 0.0) else { return };
        history.recalled_part = Some(BackfilledPart { up_to: origin.bytes, poll: context.poll, scale: 1.0 });
        for (time, written) in self.times.iter().zip(written).skip(1) {
            history
                .inflow
                .push_earlier(Point { time: time.as_seconds(), bytes: origin.bytes - written / share });
        }
    }
}
