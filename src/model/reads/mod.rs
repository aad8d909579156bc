//! Decides which records to read, in rounds, within the read budget and the limit on searches.
//!
//! Fetches come first, because they are exact. Searches by time then bound what they did not reach, and
//! what is left of both allowances goes to the last writes of quiet topics, to the disk forecasts and to sampling topics' batches.

mod fetches;
mod last_writes;
mod limits;
mod readable;
mod searches;

use std::time::Duration;

use foldhash::HashSet;

use self::limits::FetchLimits;
use self::readable::current_log;
use super::age::Log;
use super::storage::Storage;
use super::topics::{TopicKey, Topics};
use super::{Context, FetchRequest, Fetched, Found, ReadPlan, ReadResult, Search};

/// Each round costs a trip to the brokers. Whatever is still open after these waits for the next poll.
/// With one broker, it takes this many fetches to use the default burst.
const FETCH_ROUNDS: u32 = 32;
const SEARCH_ROUNDS: u32 = 18;
/// One for searches, and one for fetches where those have failed.
const LAST_WRITE_ROUNDS: u32 = 2;
const FORECAST_ROUNDS: u32 = 24;
/// At the start nothing is known of any log, so the first searches for ages get the limit of this many polls.
const FIRST_SEARCH_POLLS: usize = 4;
/// Each round's results change which cursors are urgent, but ranking them again visits every lagging commit, and was
/// a third of the CPU time with 100,000. So a poll stops ranking before it has visited more than this many.
const MOST_RANKED: usize = 160_000;
/// The first poll has the whole burst to spend, in up to fifty rounds.
const MOST_RANKED_AT_FIRST: usize = 1_000_000;
/// What a reply spends on each partition besides its records.
const PARTITION_OVERHEAD_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Reads {
    limits: FetchLimits,
    stage: Stage,
    round: u32,
    searches_left: usize,
    has_searched: bool,
    /// How many more commits may be ranked in this poll, and how many the last ranking visited.
    ranking_left: usize,
    last_ranked: usize,
    /// Partitions on which a read has failed in this poll.
    unfetchable: HashSet<(TopicKey, i32)>,
    unsearchable: HashSet<(TopicKey, i32)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Fetches,
    Searches,
    LastWrites,
    Forecasts,
    Done,
}

impl Reads {
    pub fn begin_poll(&mut self, context: &Context) {
        let polls = if self.has_searched { 1 } else { FIRST_SEARCH_POLLS };
        *self = Self {
            limits: std::mem::take(&mut self.limits),
            searches_left: (context.settings.reads.searches_per_poll as usize).saturating_mul(polls),
            has_searched: self.has_searched,
            ranking_left: if self.has_searched { MOST_RANKED } else { MOST_RANKED_AT_FIRST },
            ..Self::default()
        };
        self.limits.begin_poll(context);
    }

    /// Returns whether the searches had yet to begin.
    pub fn stop_fetching(&mut self) -> bool {
        self.limits.stopped = true;
        self.stage == Stage::Fetches
    }

    /// `rank` gives the cursors their urgency, and returns the number of commits that it visited. It is only called
    /// when there is a choice to make.
    pub fn plan(
        &mut self,
        topics: &mut Topics,
        storage: &mut Storage,
        rank: impl Fn(&mut Topics) -> usize,
        context: &Context,
    ) -> ReadPlan {
        loop {
            let mut plan = ReadPlan::default();
            let next = match self.stage {
                Stage::Fetches => {
                    let has_budget = self.limits.budget.is_worth_a_round(self.round == 0);
                    if self.round < FETCH_ROUNDS && has_budget && has_open_cursors(topics, context) {
                        self.rank_if_affordable(|| rank(topics));
                        plan.fetches = fetches::for_ages(topics, &self.unfetchable, &self.limits, context);
                    }
                    Stage::Searches
                }
                Stage::Searches => {
                    self.has_searched = true;
                    let kept_for_forecasts = context.settings.reads.searches_per_poll as usize / 4;
                    let limit = self.searches_left.saturating_sub(kept_for_forecasts);
                    if self.round < SEARCH_ROUNDS && limit > 0 && has_open_cursors(topics, context) {
                        self.rank_if_affordable(|| rank(topics));
                        plan.searches = searches::for_ages(topics, &self.unsearchable, limit, context);
                    }
                    Stage::LastWrites
                }
                Stage::LastWrites => {
                    // Only ages get more searches at the start.
                    self.searches_left =
                        self.searches_left.min(context.settings.reads.searches_per_poll as usize);
                    if self.round < LAST_WRITE_ROUNDS && context.settings.sidecar_of.is_none() {
                        // Half of the searches that are left, so that the forecasts get some too.
                        let most = if self.round == 0 { self.searches_left.div_ceil(2) } else { 0 };
                        plan = last_writes::plan(topics, most, &self.limits, context);
                    }
                    Stage::Forecasts
                }
                Stage::Forecasts => {
                    if self.round == 0 && context.settings.sidecar_of.is_none() {
                        plan.fetches = fetches::for_samples(topics, &self.limits, context);
                    }
                    if self.round < FORECAST_ROUNDS {
                        plan.searches = searches::for_forecasts(topics, storage, self.searches_left, context);
                    }
                    Stage::Done
                }
                Stage::Done => return plan,
            };
            if !plan.is_empty() {
                let searches: usize = plan.searches.iter().map(|request| request.partitions.len()).sum();
                self.searches_left = self.searches_left.saturating_sub(searches);
                self.round += 1;
                return plan;
            }
            (self.stage, self.round) = (next, 0);
        }
    }

    /// The first ranking of a poll is always made.
    fn rank_if_affordable(&mut self, rank: impl FnOnce() -> usize) {
        if self.last_ranked <= self.ranking_left {
            self.last_ranked = rank();
            self.ranking_left = self.ranking_left.saturating_sub(self.last_ranked);
        }
    }

    pub fn record(
        &mut self,
        topics: &mut Topics,
        storage: &mut Storage,
        result: ReadResult,
        timeout: Duration,
        context: &Context,
    ) {
        match result {
            ReadResult::Fetched { request, results, took } => {
                self.limits.record_speed(request.broker, &results, took, timeout);
                self.record_fetch(topics, &request, results, context);
            }
            ReadResult::FetchFailed { request, reply_lost } => {
                if reply_lost {
                    self.limits.record_loss(&request, context.poll);
                }
                self.record_fetch(topics, &request, vec![Fetched::Failed; request.partitions.len()], context);
            }
            ReadResult::Searched { request, results } => {
                for (Search { partition, time }, found) in request.partitions.into_iter().zip(results) {
                    let number = partition.partition;
                    let Some(key) = topics.key(&partition.topic) else { continue };
                    if request.finds_largest {
                        last_writes::record(topics, key, number, found, context);
                        continue;
                    }
                    if found == Found::Failed {
                        self.unsearchable.insert((key, number));
                    }
                    if self.stage == Stage::Forecasts {
                        searches::record_for_forecasts(topics, storage, (key, number, time), found, context);
                    } else {
                        searches::record(&mut topics[key], number, time, found, context);
                    }
                }
            }
        }
    }

    fn record_fetch(
        &mut self,
        topics: &mut Topics,
        request: &FetchRequest,
        results: Vec<Fetched>,
        context: &Context,
    ) {
        let mut received = 0;
        for (place, (fetch, result)) in request.partitions.iter().zip(results).enumerate() {
            let (name, number) = (&fetch.partition.topic, fetch.partition.partition);
            let Some(key) = topics.key(name) else { continue };
            let topic = &mut topics[key];
            match result {
                Fetched::Batches { batches, bytes } if !batches.is_empty() || place > 0 => {
                    // An oversized first batch can leave the later partitions less room than they asked for.
                    let had_room = received + fetch.max_bytes as usize <= request.max_bytes as usize;
                    received += bytes;
                    topic.read_denied = None;
                    fetches::record(topic, fetch, &batches, had_room, context);
                }
                Fetched::Batches { bytes, .. } => {
                    received += bytes;
                    self.unfetchable.insert((key, number));
                }
                Fetched::Denied => topic.read_denied = Some(context.poll),
                Fetched::Failed => drop(self.unfetchable.insert((key, number))),
            }
        }
        self.limits.budget.spend(received + request.partitions.len() * PARTITION_OVERHEAD_BYTES);
    }
}

fn has_open_cursors(topics: &Topics, context: &Context) -> bool {
    topics.iter().any(|(_, topic)| {
        topic.lagging().any(|(number, partition)| {
            let config = topic.config(context.poll);
            let open = |log: Log| {
                partition.ages.cursors().iter().any(|cursor| {
                    let may_expire =
                        |config| cursor.retention_search_time(config, &log, context.now).is_some();
                    cursor.wants_fetch(&log) || cursor.wants_search(&log) || config.is_some_and(may_expire)
                })
            };
            current_log(topic, number, context).is_some_and(open)
        })
    })
}
