//! How full the brokers' disks are, and when they will be full.
//!
//! | File | Its job |
//! |---|---|
//! | `dirs` | Keeps what each broker says about its log directories |
//! | `volumes` | Labels those directories, and groups them by volume |
//! | `searches`, `backfill` | Search logs by time, for their oldest records and their past inflow |
//! | `traffic` | Estimates what a topic will receive, and what will expire |
//! | `projection` | Works out the future size of one replica. Start here: it has the formula and an example |
//! | `totals` | Adds up the projections in a directory |
//! | `forecast` | Adds moves and other files, and finds when the volume is full |
//! | `changes` | Finds when a growing topic's inflow or retention rose |
//! | `report` | Puts all of it into the snapshot |
//! | `placement` | Lists each replica with its own forecast, for a plan of moves |

mod backfill;
mod changes;
mod dirs;
mod forecast;
mod placement;
mod projection;
mod report;
mod searches;
mod totals;
mod traffic;
mod volumes;

use std::collections::BTreeMap;
use std::time::Duration;

use dirs::BrokerDirs;
use forecast::Forecasts;
use searches::{Search, Searches};
use volumes::{Mounts, group_by_volume, match_mounts};

use super::topics::Topics;
use super::{
    BrokerId, Context, Disks, FORGET_AFTER, Found, LogDirReading, Period, Placement, Poll, Problem, Reading,
    Reason, Volume,
};

#[derive(Default)]
pub(super) struct Storage {
    brokers: BTreeMap<BrokerId, BrokerDirs>,
    mounts: Mounts,
    /// The mounts that this poll has tried to measure. Any other is no longer configured.
    mounts_tried: Vec<String>,
    /// The poll in which replica sizes last became due. All brokers share this schedule, so that a
    /// partition's replicas are measured together.
    sizes_round: Option<Poll>,
    /// This poll's searches. They are planned by its first call of `wanted_searches`.
    searches: Option<Searches>,
    forecasts: Forecasts,
    /// The polls so far that have read a directory.
    polls_with_dirs: u64,
}

impl Storage {
    pub fn sizes_due(&self, broker: BrokerId, context: &Context) -> bool {
        let known = self.brokers.get(&broker);
        Period::SIZES.is_due(self.sizes_round, context.poll)
            || known.and_then(|known| known.sizes_read) < self.sizes_round
            || known.is_some_and(BrokerDirs::needs_second_sizes)
    }

    pub fn observe_log_dirs(
        &mut self,
        topics: &mut Topics,
        broker: BrokerId,
        readings: Result<Vec<LogDirReading>, Reason>,
        context: &Context,
    ) -> Option<Problem> {
        if context.settings.sidecar_of.is_some_and(|watched| watched != broker) {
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
    pub fn wanted_searches(&mut self, topics: &Topics, limit: usize, context: &Context) -> Vec<Search> {
        let plan = || {
            let dirs = group_by_volume(&self.brokers, &self.mounts, context).into_iter().flatten();
            let smallest = dirs.filter_map(|dir| dir.fullness(context)).map(|full| full.capacity_bytes).min();
            Searches::plan(topics, smallest, limit, context)
        };
        self.searches.get_or_insert_with(plan).next_round(limit)
    }

    pub fn record_search(&mut self, topics: &mut Topics, search: Search, found: Found, context: &Context) {
        if let Some(searches) = &mut self.searches {
            searches.record(topics, search, found, context);
        }
    }

    pub fn finish_poll(&mut self, topics: &mut Topics, context: &Context) {
        topics.iter_mut().for_each(|(_, topic)| topic.update_bytes(context));
        let backfilled = self.searches.take().is_some_and(|searches| searches.finish(topics, context));

        let tried = std::mem::take(&mut self.mounts_tried);
        self.mounts.retain(|path, _| tried.contains(path));
        self.brokers.retain(|_, known| context.now.since(known.asked_at) < FORGET_AFTER);
        self.brokers.values_mut().for_each(|known| match_mounts(&mut known.dirs, &self.mounts));
        let new_round = Period::SIZES.is_due(self.sizes_round, context.poll);
        if new_round {
            self.sizes_round = Some(context.poll);
        }
        let awaits_second = |known: &BrokerDirs| known.needs_second_sizes() && known.is_fresh(context.poll);
        topics.sizes_read = self.sizes_round.filter(|_| !self.brokers.values().any(awaits_second));
        self.polls_with_dirs += u64::from(self.brokers.values().any(|known| known.is_fresh(context.poll)));
        // Rates need two polls, so the second gives the first forecast.
        let first_rates = self.polls_with_dirs == 2;
        let has_new_sizes = self.brokers.values().any(|known| known.sizes_read == Some(context.poll));
        if new_round || has_new_sizes || first_rates || backfilled {
            self.forecasts.update(topics, &group_by_volume(&self.brokers, &self.mounts, context), context);
        }
    }

    pub fn placement(&self, topics: &Topics, ahead: Duration, context: &Context) -> Placement {
        let volumes = group_by_volume(&self.brokers, &self.mounts, context);
        placement::placement(topics, &volumes, &self.forecasts, ahead, context)
    }

    /// The disks of `brokers`, which are all that the cluster is known to have.
    pub fn disks(&self, brokers: &[BrokerId], context: &Context) -> Disks {
        let volumes = group_by_volume(&self.brokers, &self.mounts, context);
        report::disks(&volumes, &self.forecasts, &self.brokers, brokers, context)
    }
}
