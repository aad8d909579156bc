//! Turns offsets that were read from a live cluster into the rates that a plan starts from.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::Timestamp;

/// An offset for each of some partitions.
pub type Offsets = BTreeMap<i32, i64>;

/// A shorter history is no better than watching the topic for a moment, which the command also does.
const SHORTEST_WINDOW: Duration = Duration::from_secs(60);
const MOST_WINDOWS: u32 = 96;

/// Records that arrived in some time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrivals {
    pub records: u64,
    pub during: Duration,
}

impl Arrivals {
    /// Counts the partitions that both readings have.
    pub fn between(before: &Offsets, after: &Offsets, during: Duration) -> Self {
        Self { records: advance(before, after), during }
    }

    pub fn rate(self) -> f64 {
        self.records as f64 / self.during.as_secs_f64().max(0.001)
    }
}

/// A log's first record.
#[derive(Clone, Copy, Debug)]
pub struct Oldest {
    pub stamped: Timestamp,
    /// Records before it have been deleted.
    pub trimmed: bool,
}

/// The times at which to search the logs: the starts of equal windows that end `now`. They cover only the
/// time for which no partition has lost records, since deleted records would look like a quiet period.
pub fn window_starts(oldest: &[Oldest], history: Duration, most: u32, now: Timestamp) -> Vec<Timestamp> {
    let Some(first) = oldest.iter().map(|log| log.stamped).min() else { return Vec::new() };
    let whole_since = oldest.iter().filter(|log| log.trimmed).map(|log| log.stamped).fold(first, Ord::max);
    let span = now.since(whole_since).min(history);
    let windows = (span.as_secs() / SHORTEST_WINDOW.as_secs()).min(most.clamp(1, MOST_WINDOWS).into()) as u32;
    (0..windows).map(|window| now - (span - span * window / windows)).collect()
}

/// The commits of one member's partitions, read again and again.
#[derive(Clone, Debug, Default)]
pub struct Worker {
    commits: Offsets,
    first_move: Option<Duration>,
    /// Measured from the first change of the commits to the latest, since it is unknown how long the first one took.
    progress: Option<Arrivals>,
}

/// The records a second that one consumer processes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorkerRate {
    pub rate: f64,
    /// How many consumers the rate is the mean of.
    pub workers: u32,
    /// With a backlog, the rate is the most that they can do. Without one, they may be able to do more.
    pub had_backlog: bool,
}

impl Worker {
    pub fn observe(&mut self, commits: Offsets, at: Duration) {
        let moved = advance(&self.commits, &commits);
        self.commits = commits;
        match self.first_move {
            _ if moved == 0 => {}
            None => self.first_move = Some(at),
            Some(first) => {
                let records = self.progress.map_or(0, |so_far| so_far.records).saturating_add(moved);
                self.progress = Some(Arrivals { records, during: at.saturating_sub(first) });
            }
        }
    }
}

/// The mean rate of the workers that had a backlog, or of all if none had. `None` if no worker committed twice.
///
/// `ends` are the end offsets halfway through the observation. A worker that commits at even intervals makes its
/// last commit in the second half, so if that commit is still below them, it had a backlog.
pub fn worker_rate(workers: &[Worker], ends: &Offsets) -> Option<WorkerRate> {
    let rates = |had_backlog: bool| {
        let chosen = workers.iter().filter(|worker| !had_backlog || advance(&worker.commits, ends) > 0);
        (Vec::from_iter(chosen.filter_map(|worker| worker.progress).map(Arrivals::rate)), had_backlog)
    };
    let (rates, had_backlog) = [true, false].into_iter().map(rates).find(|(rates, _)| !rates.is_empty())?;
    Some(WorkerRate {
        rate: rates.iter().sum::<f64>() / rates.len() as f64,
        workers: rates.len() as u32,
        had_backlog,
    })
}

fn advance(before: &Offsets, after: &Offsets) -> u64 {
    let steps =
        before.iter().filter_map(|(partition, from)| Some(after.get(partition)?.saturating_sub(*from)));
    steps.filter_map(|step| u64::try_from(step).ok()).fold(0, u64::saturating_add)
}
