//! Adds up the projections of the replicas in each directory, and the bytes that moving replicas have yet to copy.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::dirs::{DirContents, TopicInDir};
use super::projection::{Projection, project, update_rates};
use super::traffic::{Horizon, Series, ZEROS, add};
use super::volumes::ReportedDir;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{BrokerId, Context, LogDirTopic, Name, ReplicaSize};

/// How many topics are exported for each directory. Each costs two series.
const LARGEST_TOPICS: usize = 10;
const FASTEST_TOPICS: usize = 5;
/// An idle topic is not projected if it would fit this many times on the smallest volume.
const NEGLIGIBLE_FRACTION: f64 = 10_000.0;

pub(super) struct DirTotals {
    /// The bytes and the number of the replicas that have a projection, or are being copied.
    pub projected_bytes: f64,
    pub projected_replicas: u64,
    /// The projected growth of the replicas that are in sync.
    pub growth: Series,
    pub bytes_per_second: f64,
    /// What the replicas that have a steady state will add, or free, on their way to it.
    pub bounded_growth: f64,
    /// What the other replicas will add within the horizon.
    pub unbounded_growth: f64,
    pub moves: Moves,
    pub retention_limit: Option<u64>,
    pub topics: Vec<LogDirTopic>,
}

/// The replicas that are copying from another: reassigned, changing directory, or being rebuilt.
#[derive(Clone)]
pub(super) struct Moves {
    pub bytes_left: u64,
    /// How the replicas that they copy from will change meanwhile.
    pub source_growth: Series,
    /// By topic, partition, and whether it is a future replica, which is one that changes directory.
    replicas: HashMap<(Name, i32, bool), MoveProgress>,
}

#[derive(Clone, Copy)]
struct MoveProgress {
    copied: u64,
    left: u64,
}

/// One topic's replicas in one of the directories.
struct Placement<'a> {
    /// `None` for a topic that is not watched.
    key: Option<TopicKey>,
    dir_index: usize,
    contents: &'a DirContents,
    topic: &'a TopicInDir,
}

/// Returns the totals of each directory, and brings the topics' sizes and rates up to date.
pub(super) fn add_up(
    topics: &mut Topics,
    dirs: &[&ReportedDir],
    horizon: &Horizon,
    context: &Context,
) -> Vec<DirTotals> {
    let mut placements = Vec::new();
    for (dir_index, dir) in dirs.iter().enumerate() {
        for contents in dir.broker_dirs.iter().filter_map(|dir| dir.contents(context.poll)) {
            for topic in &contents.topics {
                placements.push(Placement { key: topics.key(&topic.name), dir_index, contents, topic });
            }
        }
    }
    // By topic, so that only one topic's projections are in memory at a time.
    placements.sort_unstable_by_key(|placement| (placement.key, placement.dir_index));
    for (_, topic) in topics.iter_mut() {
        topic.bytes.size = None;
        update_rates(topic, horizon, context);
    }

    let negligible = negligible_bytes(dirs.iter().copied(), context);
    let mut totals: Vec<_> = dirs.iter().map(|_| DirTotals::new()).collect();
    for placements in placements.chunk_by(|a, b| a.key == b.key) {
        let watched = placements[0].key.map(|key| &topics[key]);
        let projections = watched.map_or_else(Vec::new, |topic| project(topic, horizon, negligible, context));
        let (mut size, mut growth) = (0_u64, Some(0.0));
        for &Placement { dir_index, contents, topic, .. } in placements {
            let (broker, replicas) = (dirs[dir_index].broker, contents.replicas(topic));
            let projected = watched.and_then(|topic| {
                totals[dir_index].add_topic(topic, broker, replicas, &projections, context)
            });
            let growth_bytes_per_second = projected.or(topic.measured_growth.map(f64::from));
            growth = growth.zip(growth_bytes_per_second).map(|(sum, here)| sum + here);
            totals[dir_index].topics.push(LogDirTopic {
                name: topic.name.clone(),
                size_bytes: topic.bytes,
                growth_bytes_per_second,
            });
            let current = replicas.iter().filter(|replica| !replica.future);
            size = current.map(|replica| replica.bytes).fold(size, u64::saturating_add);
        }
        if let Some(key) = placements[0].key {
            topics[key].bytes.size = Some(size);
            topics[key].bytes.growth = growth;
        }
    }
    for totals in &mut totals {
        totals.topics = largest_and_fastest(std::mem::take(&mut totals.topics));
    }
    totals
}

/// The size under which an idle topic is not projected.
pub(super) fn negligible_bytes<'a>(
    dirs: impl Iterator<Item = &'a ReportedDir<'a>>,
    context: &Context,
) -> f64 {
    let capacities = dirs.filter_map(|dir| dir.fullness(context)).map(|full| full.capacity_bytes);
    capacities.min().map_or(0.0, |smallest| smallest as f64 / NEGLIGIBLE_FRACTION)
}

impl DirTotals {
    pub fn new() -> Self {
        Self {
            projected_bytes: 0.0,
            projected_replicas: 0,
            growth: ZEROS,
            bytes_per_second: 0.0,
            bounded_growth: 0.0,
            unbounded_growth: 0.0,
            moves: Moves::default(),
            retention_limit: None,
            topics: Vec::new(),
        }
    }

    /// Adds the projections of another directory on the same volume.
    pub fn join(mut self, other: &Self) -> Self {
        self.projected_bytes += other.projected_bytes;
        self.projected_replicas += other.projected_replicas;
        add(&mut self.growth, &other.growth);
        self.bytes_per_second += other.bytes_per_second;
        self.bounded_growth += other.bounded_growth;
        self.unbounded_growth += other.unbounded_growth;
        self.moves.join(&other.moves);
        self
    }

    /// Returns the replicas' growth in bytes a second, if they are all in sync and have a projection.
    fn add_topic(
        &mut self,
        topic: &TopicState,
        broker: BrokerId,
        replicas: &[ReplicaSize],
        projections: &[Option<Projection>],
        context: &Context,
    ) -> Option<f64> {
        let limit = topic.retention_policy(context.poll).map(|policy| policy.retention_bytes);
        if let Some(limit) = limit.filter(|limit| limit.is_finite()) {
            let limits = (limit as u64).saturating_mul(replicas.len() as u64);
            self.retention_limit = Some(self.retention_limit.unwrap_or(0).saturating_add(limits));
        }
        let mut sum = Some(0.0);
        for replica in replicas {
            let projection =
                usize::try_from(replica.partition).ok().and_then(|index| projections.get(index)?.as_ref());
            let growth = self.add_replica(topic, broker, replica, projection);
            sum = sum.zip(growth).map(|(sum, growth)| sum + growth);
        }
        sum
    }

    fn add_replica(
        &mut self,
        topic: &TopicState,
        broker: BrokerId,
        replica: &ReplicaSize,
        projection: Option<&Projection>,
    ) -> Option<f64> {
        let partition = topic.partition(replica.partition)?;
        let copying =
            replica.future || (partition.replicas.contains(&broker) && !partition.in_sync.contains(&broker));
        let source_bytes = partition.bytes.size().filter(|&source| copying && source > replica.bytes);
        // A sidecar cannot see the size of the source. Left to the trend of the rest, the copy would be
        // forecast to go on for ever, so it counts as projected and adds nothing.
        let source_is_unknown = copying && partition.bytes.size().is_none();
        if source_bytes.is_some() || source_is_unknown || projection.is_some() {
            self.projected_bytes += replica.bytes as f64;
            self.projected_replicas += 1;
        }
        if let Some(source_bytes) = source_bytes {
            self.moves.add(&topic.name, replica, source_bytes);
        }

        let projection = projection?;
        if partition.reassignment.as_ref().is_some_and(|reassignment| reassignment.removing.contains(&broker))
        {
            self.bounded_growth -= replica.bytes as f64;
        } else if projection.is_bounded {
            self.bounded_growth += projection.final_growth;
        } else {
            self.unbounded_growth += projection.final_growth;
        }
        if let Some(growth) = &projection.growth {
            let sum = if source_bytes.is_some() { &mut self.moves.source_growth } else { &mut self.growth };
            add(sum, growth);
        }
        source_bytes.is_none().then(|| {
            self.bytes_per_second += projection.bytes_per_second;
            projection.bytes_per_second
        })
    }
}

impl Default for Moves {
    fn default() -> Self {
        Self { bytes_left: 0, source_growth: ZEROS, replicas: HashMap::default() }
    }
}

impl Moves {
    pub fn is_empty(&self) -> bool {
        self.replicas.is_empty()
    }

    /// The bytes that the `earlier` moves have copied since. A large reassignment always has some replica that is
    /// just finishing, so each is compared by itself. One that is gone may have been cancelled, and so counts for
    /// no more than the fastest of the others.
    pub fn copied_since(&self, earlier: &Self) -> Option<f64> {
        let gain =
            |key, before: &MoveProgress| Some(self.replicas.get(key)?.copied.saturating_sub(before.copied));
        let fastest = earlier.replicas.iter().filter_map(|(key, before)| gain(key, before)).max()?;
        let gains = earlier
            .replicas
            .iter()
            .map(|(key, before)| gain(key, before).unwrap_or(before.left.min(fastest)));
        Some(gains.fold(0, u64::saturating_add) as f64)
    }

    fn add(&mut self, topic: &Name, replica: &ReplicaSize, source_bytes: u64) {
        let progress =
            MoveProgress { copied: replica.bytes, left: source_bytes.saturating_sub(replica.bytes) };
        self.bytes_left = self.bytes_left.saturating_add(progress.left);
        self.replicas.insert((topic.clone(), replica.partition, replica.future), progress);
    }

    fn join(&mut self, other: &Self) {
        self.bytes_left = self.bytes_left.saturating_add(other.bytes_left);
        add(&mut self.source_growth, &other.source_growth);
        self.replicas.extend(other.replicas.clone());
    }
}

/// The largest topics and the fastest-growing, largest first.
fn largest_and_fastest(mut topics: Vec<LogDirTopic>) -> Vec<LogDirTopic> {
    let growth = |topic: &LogDirTopic| topic.growth_bytes_per_second;
    // A mount that holds several directories has an entry from each.
    topics.sort_by(|a, b| a.name.cmp(&b.name));
    topics.dedup_by(|later, first| {
        let same = later.name == first.name;
        if same {
            first.size_bytes = first.size_bytes.saturating_add(later.size_bytes);
            first.growth_bytes_per_second = growth(first).zip(growth(later)).map(|(a, b)| a + b);
        }
        same
    });
    let mut rates: Vec<f64> = topics.iter().filter_map(growth).filter(|&rate| rate > 0.0).collect();
    rates.sort_unstable_by(|a, b| b.total_cmp(a));
    let fast = rates.iter().take(FASTEST_TOPICS).next_back().copied().unwrap_or(f64::INFINITY);

    topics.retain(|topic| topic.size_bytes > 0);
    topics.sort_by_key(|topic| Reverse(topic.size_bytes));
    let (largest, rest) = topics.split_at(LARGEST_TOPICS.min(topics.len()));
    let fastest = rest.iter().filter(|topic| growth(topic) >= Some(fast)).take(FASTEST_TOPICS);
    largest.iter().chain(fastest).cloned().collect()
}
