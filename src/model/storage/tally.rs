//! The sum of the projections of a site's replicas.

use super::dirs::{DirContents, TopicInDir};
use super::ledger;
use super::moves::Moves;
use super::projection::{Projection, project, update_rates};
use super::sites::ReportedDir;
use super::traffic::{Horizon, LEVEL, Series, add};
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{BrokerId, Context, LogDirTopic, Name, ReplicaSize};

const LARGEST_TOPICS: usize = 10;
const FASTEST_TOPICS: usize = 5;

pub(super) struct DirTotals {
    /// The bytes and the number of the replicas that have a projection, or are copying.
    pub explained_bytes: f64,
    pub explained_replicas: u64,
    pub ahead: Series,
    pub bytes_per_second: f64,
    /// To the level at which the replicas settle.
    pub settling: f64,
    /// What the replicas that never settle will add within the horizon.
    pub unbounded: f64,
    pub moves: Moves,
    pub retention_limit: Option<u64>,
    pub topics: Vec<LogDirTopic>,
}

/// One topic's replicas in one directory.
struct Placement<'a> {
    key: Option<TopicKey>,
    site: usize,
    contents: &'a DirContents,
    holding: &'a TopicInDir,
}

/// Returns a tally for each site, and brings the topics' sizes and rates up to date.
pub(super) fn tally(
    topics: &mut Topics,
    sites: &[&ReportedDir],
    horizon: &Horizon,
    context: &Context,
) -> Vec<DirTotals> {
    let mut placements = Vec::new();
    for (site, own) in sites.iter().enumerate() {
        for contents in own.dirs.iter().filter_map(|dir| dir.contents(context.poll)) {
            let place = |holding| Placement { key: None, site, contents, holding };
            placements.extend(contents.holdings.iter().map(place));
        }
    }
    placements.iter_mut().for_each(|placement| placement.key = topics.key(&placement.holding.topic));
    placements.sort_unstable_by_key(|placement| (placement.key, placement.site));
    for (_, topic) in topics.iter_mut() {
        topic.bytes.size = None;
        update_rates(topic, horizon, context);
    }

    let capacities = sites.iter().filter_map(|site| site.fullness(context)).map(|full| full.capacity_bytes);
    let negligible = capacities.min().map_or(0.0, |smallest| smallest as f64 / 10_000.0);
    let mut tallies: Vec<_> = sites.iter().map(|_| DirTotals::new()).collect();
    let mut shown: Vec<Vec<TopicUsage>> = sites.iter().map(|_| Vec::new()).collect();
    for placements in placements.chunk_by(|a, b| a.key == b.key) {
        let topic = placements[0].key.map(|key| &topics[key]);
        let projections = topic.map_or_else(Vec::new, |topic| project(topic, horizon, negligible, context));
        let mut size: u64 = 0;
        for &Placement { site, contents, holding, .. } in placements {
            let replicas = contents.replicas(holding);
            let projected = topic.and_then(|topic| {
                tallies[site].add(topic, sites[site].broker, replicas, &projections, context)
            });
            let growth = projected.or(holding.measured_growth.map(f64::from));
            shown[site].push(TopicUsage { name: &holding.topic, bytes: holding.bytes, growth });
            let current = replicas.iter().filter(|replica| !replica.future);
            size = current.map(|replica| replica.bytes).fold(size, u64::saturating_add);
        }
        if let Some(key) = placements[0].key {
            topics[key].bytes.size = Some(size);
        }
    }
    for (tally, shown) in tallies.iter_mut().zip(shown) {
        tally.topics = notable(shown);
    }
    tallies
}

impl DirTotals {
    pub fn new() -> Self {
        Self {
            explained_bytes: 0.0,
            explained_replicas: 0,
            ahead: LEVEL,
            bytes_per_second: 0.0,
            settling: 0.0,
            unbounded: 0.0,
            moves: Moves::default(),
            retention_limit: None,
            topics: Vec::new(),
        }
    }

    /// Adds the forecasts of another site on the same volume.
    pub fn join(mut self, other: &Self) -> Self {
        self.explained_bytes += other.explained_bytes;
        self.explained_replicas += other.explained_replicas;
        add(&mut self.ahead, &other.ahead);
        self.bytes_per_second += other.bytes_per_second;
        self.settling += other.settling;
        self.unbounded += other.unbounded;
        self.moves.join(&other.moves);
        self
    }

    /// Returns the replicas' growth, if they are all in sync and projected.
    fn add(
        &mut self,
        topic: &TopicState,
        broker: BrokerId,
        replicas: &[ReplicaSize],
        projections: &[Option<Projection>],
        context: &Context,
    ) -> Option<f64> {
        let limit = ledger::policy(topic, context.poll).map(|policy| policy.limit);
        if let Some(limit) = limit.filter(|limit| limit.is_finite()) {
            let limits = (limit as u64).saturating_mul(replicas.len() as u64);
            self.retention_limit = Some(self.retention_limit.unwrap_or(0).saturating_add(limits));
        }
        let mut growth = Some(0.0);
        for replica in replicas {
            let projection =
                usize::try_from(replica.partition).ok().and_then(|own| projections.get(own)?.as_ref());
            let own = self.add_replica(topic, broker, replica, projection);
            growth = growth.zip(own).map(|(sum, own)| sum + own);
        }
        growth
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
        let source = partition.bytes.size().filter(|&source| copying && source > replica.bytes);
        // A sidecar cannot see where a copy will end, and a straight line would never let it.
        let has_no_end = copying && partition.bytes.size().is_none();
        if source.is_some() || has_no_end || projection.is_some() {
            self.explained_bytes += replica.bytes as f64;
            self.explained_replicas += 1;
        }
        if let Some(source) = source {
            self.moves.add(&topic.name, replica, source);
        }

        let projection = projection?;
        if partition.reassignment.as_ref().is_some_and(|moving| moving.removing.contains(&broker)) {
            self.settling -= replica.bytes as f64;
        } else if projection.settles {
            self.settling += projection.finally;
        } else {
            self.unbounded += projection.finally;
        }
        if let Some(ahead) = &projection.ahead {
            add(if source.is_some() { &mut self.moves.ahead } else { &mut self.ahead }, ahead);
        }
        source.is_none().then(|| {
            self.bytes_per_second += projection.bytes_per_second;
            projection.bytes_per_second
        })
    }
}

struct TopicUsage<'a> {
    name: &'a Name,
    bytes: u64,
    growth: Option<f64>,
}

/// The largest topics and the fastest-growing, largest first.
fn notable(mut topics: Vec<TopicUsage>) -> Vec<LogDirTopic> {
    // A mount that holds several directories has an entry from each.
    topics.sort_by(|a, b| a.name.cmp(b.name));
    topics.dedup_by(|later, first| {
        let same = later.name == first.name;
        if same {
            first.bytes = first.bytes.saturating_add(later.bytes);
            first.growth = first.growth.zip(later.growth).map(|(a, b)| a + b);
        }
        same
    });
    let mut rates: Vec<f64> =
        topics.iter().filter_map(|topic| topic.growth).filter(|&rate| rate > 0.0).collect();
    rates.sort_unstable_by(|a, b| b.total_cmp(a));
    let fast = rates.iter().take(FASTEST_TOPICS).next_back().copied().unwrap_or(f64::INFINITY);

    topics.retain(|topic| topic.bytes > 0);
    topics.sort_by_key(|topic| std::cmp::Reverse(topic.bytes));
    let (largest, rest) = topics.split_at(LARGEST_TOPICS.min(topics.len()));
    let faster =
        rest.iter().filter(|topic| topic.growth.is_some_and(|rate| rate >= fast)).take(FASTEST_TOPICS);
    let shown = |topic: &TopicUsage| LogDirTopic {
        name: topic.name.clone(),
        size_bytes: topic.bytes,
        growth_bytes_per_second: topic.growth,
    };
    largest.iter().chain(faster).map(shown).collect()
}
