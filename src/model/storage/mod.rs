//! What is on the disks, and what will be.
//!
//! Brokers report `dirs`, which are shown as `sites`. Each partition's `footprint` and each topic's
//! `ledger` turn sizes and offsets into bytes written and deleted, and `searches` add the past. From a
//! topic's `traffic` and `policy` comes a `projection` of each replica; their `tally` makes a volume's
//! `outlook`.

mod curve;
mod dirs;
mod footprint;
mod forecasts;
mod ledger;
mod missing;
mod moves;
mod outlook;
mod policy;
mod projection;
mod recall;
mod report;
mod searches;
mod sites;
mod tally;
mod traffic;

use std::collections::BTreeMap;

use dirs::BrokerDirs;
pub(super) use footprint::PartitionBytes;
use forecasts::Forecasts;
pub(super) use ledger::TopicBytes;
use searches::Searches;
use sites::Mounts;

use super::topics::{TopicKey, TopicState, Topics};
use super::{
    BrokerId, Context, Disks, FORGET_AFTER, Found, LogDirReading, Period, Poll, Problem, Reading, Reason,
    Timestamp, TopicStorage, Volume,
};

#[derive(Default)]
pub(super) struct Storage {
    brokers: BTreeMap<BrokerId, BrokerDirs>,
    mounts: Mounts,
    /// The mounts that this poll has tried to measure. Any other is no longer configured.
    mounts_tried: Vec<String>,
    /// The poll that began the latest round of sizes. All brokers keep to one, so that a partition's
    /// replicas are measured together.
    round: Option<Poll>,
    /// Made by the poll's first call for searches.
    searches: Option<Searches>,
    forecasts: Forecasts,
    /// The polls so far that have read a directory.
    polls_with_dirs: u64,
}

impl Storage {
    pub fn sizes_due(&self, broker: BrokerId, context: &Context) -> bool {
        let known = self.brokers.get(&broker);
        Period::SIZES.is_due(self.round, context.poll)
            || known.and_then(|known| known.sized) < self.round
            || known.is_some_and(BrokerDirs::was_sized_once)
    }

    pub fn observe_log_dirs(
        &mut self,
        topics: &mut Topics,
        broker: BrokerId,
        readings: Result<Vec<LogDirReading>, Reason>,
        context: &Context,
    ) -> Option<Problem> {
        if context.settings.sidecar_of.is_some_and(|own| own != broker) {
            return None;
        }
        self.brokers.entry(broker).or_default().observe(topics, broker, readings, context)
    }

    pub fn observe_volume(&mut self, path: &str, volume: Option<Volume>, context: &Context) {
        self.mounts_tried.push(path.to_owned());
        let known = self.mounts.entry(path.to_owned()).or_default();
        if let Some(value) = volume.filter(|volume| volume.total_bytes > 0) {
            *known = Some(Reading { value, poll: context.poll });
        }
    }

    /// One round of searches, the most important first. Ask again once they are recorded.
    pub fn wanted_searches(
        &mut self,
        topics: &Topics,
        limit: usize,
        context: &Context,
    ) -> Vec<(TopicKey, i32, Timestamp)> {
        let plan = || {
            let sites = sites::by_volume(&self.brokers, &self.mounts, context).into_iter().flatten();
            let smallest =
                sites.filter_map(|site| site.fullness(context)).map(|own| own.capacity_bytes).min();
            Searches::plan(topics, smallest, limit, context)
        };
        self.searches.get_or_insert_with(plan).next_round(limit)
    }

    pub fn record_search(
        &mut self,
        topics: &mut Topics,
        topic: TopicKey,
        partition: i32,
        time: Timestamp,
        found: Found,
        context: &Context,
    ) {
        if let Some(searches) = &mut self.searches {
            searches.record(topics, (topic, partition, time), found, context);
        }
    }

    pub fn finish_poll(&mut self, topics: &mut Topics, context: &Context) {
        topics.iter_mut().for_each(|(_, topic)| ledger::advance(topic, context));
        let recalled = self.searches.take().is_some_and(|searches| searches.finish(topics, context));

        let tried = std::mem::take(&mut self.mounts_tried);
        self.mounts.retain(|path, _| tried.contains(path));
        self.brokers.retain(|_, known| context.now.since(known.asked_at) < FORGET_AFTER);
        self.brokers.values_mut().for_each(|known| sites::match_mounts(&mut known.dirs, &self.mounts));
        let new_round = Period::SIZES.is_due(self.round, context.poll);
        if new_round {
            self.round = Some(context.poll);
        }
        let awaits_second = |known: &BrokerDirs| known.was_sized_once() && known.is_fresh(context.poll);
        topics.read_starts_with_sizes(self.round.filter(|_| !self.brokers.values().any(awaits_second)));
        self.polls_with_dirs += u64::from(self.brokers.values().any(|known| known.is_fresh(context.poll)));
        let first_rates = self.polls_with_dirs == 2;
        let sized = self.brokers.values().any(|known| known.sized == Some(context.poll));
        if new_round || sized || first_rates || recalled {
            self.forecasts.update(topics, &sites::by_volume(&self.brokers, &self.mounts, context), context);
        }
    }

    /// The disks of `brokers`, which are all that the cluster is known to have.
    pub fn disks(&self, brokers: &[BrokerId], context: &Context) -> Disks {
        let volumes = sites::by_volume(&self.brokers, &self.mounts, context);
        report::disks(&volumes, &self.forecasts, &self.brokers, brokers, context)
    }

    pub fn topic(&self, topic: &TopicState, context: &Context) -> TopicStorage {
        ledger::summary(topic, context)
    }
}
