//! What a shorter retention would free on each disk, and which groups would lose unread records.
//!
//! Deleting cannot be undone, so a group is called safe only where that is shown.

mod change;
mod log;
mod remedy;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::change::{Change, Tightening};
use self::log::RecordsAtRisk;
pub use self::log::{Log, Tail};
pub use self::remedy::{Doubt, Remedy};
use crate::advise::units::{duration, name, plural};
use crate::model::{BrokerId, Fullness, Name, ReplicaSize, Volume};

/// The most groups or remedies that a message names, since a topic can have thousands of groups.
const MAX_NAMED: usize = 10;

/// What the cluster said about one topic.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Every partition. `None` where its ends could not be read.
    pub logs: BTreeMap<i32, Option<Log>>,
    pub segment_bytes: Option<u64>,
    pub tiered: bool,
    pub dirs: Vec<Dir>,
    pub unread_disks: Vec<String>,
    pub readers: Vec<Reader>,
    pub blind_spots: Vec<Doubt>,
}

/// A log directory, with the topic's replicas in it.
#[derive(Clone, Debug)]
pub struct Dir {
    pub broker: BrokerId,
    pub path: String,
    pub volume: Option<Volume>,
    pub replicas: Vec<ReplicaSize>,
}

/// A group that reads the topic, or that may read it.
#[derive(Clone, Debug)]
pub struct Reader {
    pub group: Name,
    /// The committed offset of each partition, or why the offsets are not known.
    pub commits: Result<BTreeMap<i32, i64>, Doubt>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cut {
    /// False if the change lets the broker delete nothing more than today. No group is then looked at.
    pub tightens: bool,
    /// How many records are past the new limits.
    pub records: Option<u64>,
    /// Whether `records` is an estimate, and not an upper bound.
    pub estimated: bool,
    pub disks: Vec<DiskGain>,
    /// How many partitions free nothing yet, because all their records are in one open segment.
    pub held_by_open_segment: usize,
    /// Why some disks are missing from the list.
    pub unread_disks: Vec<String>,
    /// The worst first.
    pub groups: Vec<GroupLoss>,
    /// Why some groups may be missing from the list.
    pub blind_spots: Vec<String>,
    /// What it takes to make the change safe.
    pub remedies: BTreeSet<Remedy>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct DiskGain {
    pub broker: BrokerId,
    pub dir: String,
    pub topic_bytes: u64,
    /// The high value less one segment for each replica, since a segment stays whole while any record in it must stay.
    pub freed_bytes_low: Option<u64>,
    /// All that is past the new limits, unless it is in a partition's only segment.
    pub freed_bytes_high: Option<u64>,
    pub used_ratio: Option<f64>,
    /// Once `freed_bytes_high` are gone.
    pub used_ratio_after: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupLoss {
    pub group: Name,
    pub loss: Loss,
    pub unread_records: Option<u64>,
    /// Partitions without a commit. All that they hold counts as unread.
    pub uncommitted_partitions: u32,
    /// For a group that loses nothing now but is close to the time limit, the least time that it has.
    pub time_left: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    /// An upper bound, unless it is `estimated`.
    Records {
        records: u64,
        estimated: bool,
    },
    Unknown(String),
    Nothing,
}

impl Cut {
    /// For a change that lets the broker delete nothing more than today.
    pub fn harmless() -> Self {
        Self { records: Some(0), ..Self::default() }
    }

    /// The verdict when the topic's present settings may be out of date, so that nothing can be checked.
    pub fn in_doubt(Doubt { why, remedy }: Doubt) -> Self {
        Self { tightens: true, blind_spots: vec![why], remedies: [remedy].into(), ..Self::default() }
    }

    pub fn new(evidence: Evidence, limits: &Tightening) -> Self {
        let is_clear = |log: &Option<Log>| log.as_ref().is_some_and(|log| log.has_nothing_to_delete(limits));
        if limits.only_sooner && evidence.logs.values().all(is_clear) {
            return Self::harmless();
        }
        let mut remedies = BTreeSet::from_iter(evidence.blind_spots.iter().map(|doubt| doubt.remedy.clone()));
        let groups =
            evidence.readers.iter().map(|reader| group_loss(reader, &evidence, limits, &mut remedies));
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|group| (Reverse(group.loss.sort_key()), group.group.clone()));
        let at_risk =
            || evidence.logs.values().map(|log| log.as_ref().map(|log| log.at_risk(log.start, limits)));
        let expired = at_risk().map(|at_risk| match at_risk? {
            RecordsAtRisk::AtMost(records) | RecordsAtRisk::About(records) => Some(records),
            RecordsAtRisk::Unknown(_) => None,
        });
        let held = evidence
            .logs
            .values()
            .flatten()
            .filter(|log| log.size_bytes.is_some_and(|size| log.is_held_by_open_segment(size, limits)));
        Self {
            tightens: !limits.is_none(),
            held_by_open_segment: held.count(),
            records: total(expired),
            estimated: at_risk().any(|at_risk| matches!(at_risk, Some(RecordsAtRisk::About(_)))),
            disks: evidence.dirs.iter().map(|dir| disk_gain(dir, &evidence, limits)).collect(),
            unread_disks: evidence.unread_disks,
            groups,
            blind_spots: evidence.blind_spots.into_iter().map(|doubt| doubt.why).collect(),
            remedies,
        }
    }

    pub fn is_safe(&self) -> bool {
        self.blind_spots.is_empty() && self.groups.iter().all(|group| group.loss == Loss::Nothing)
    }

    /// The least and the most that it frees on all disks together. Each is `None` if a disk's part is unknown.
    pub fn freed_bytes(&self) -> (Option<u64>, Option<u64>) {
        if self.disks.is_empty() || !self.unread_disks.is_empty() {
            return (None, None);
        }
        let disks = || self.disks.iter();
        (total(disks().map(|disk| disk.freed_bytes_low)), total(disks().map(|disk| disk.freed_bytes_high)))
    }

    /// A clause for each reason why it is not safe.
    pub fn objections(&self) -> Vec<String> {
        let of_groups = self.groups.iter().filter_map(|GroupLoss { group, loss, .. }| match loss {
            Loss::Records { records, estimated } => Some(format!(
                "group {} would lose {} {}",
                name(group),
                if *estimated { "about" } else { "up to" },
                plural(*records, "unread record")
            )),
            Loss::Unknown(why) => Some(format!("group {} may lose unread records: {why}", name(group))),
            Loss::Nothing => None,
        });
        of_groups.chain(self.blind_spots.iter().cloned()).collect()
    }

    /// The remedies as one clause.
    pub fn advice(&self) -> String {
        Vec::from_iter(self.remedies.iter().take(MAX_NAMED).map(Remedy::to_string)).join("; ")
    }

    /// A clause for each group that is safe now and soon would not be, the closest first.
    pub fn close_calls(&self) -> Vec<String> {
        let mut close =
            Vec::from_iter(self.groups.iter().filter_map(|loss| Some((loss.time_left?, &loss.group))));
        close.sort();
        let named = close.iter().take(MAX_NAMED).map(|(left, group)| {
            let (group, left) = (name(group), duration(*left));
            format!("group {group} has as little as {left} before its unread records pass the new limit")
        });
        let others = close.len().saturating_sub(MAX_NAMED) as u64;
        let others =
            (others > 0).then(|| format!("the limit is also near for {}", plural(others, "more group")));
        named.chain(others).collect()
    }
}

impl Loss {
    fn sort_key(&self) -> (u64, bool) {
        match self {
            Self::Records { records, .. } => (*records, true),
            Self::Unknown(_) => (0, true),
            Self::Nothing => (0, false),
        }
    }
}

fn group_loss(
    reader: &Reader,
    evidence: &Evidence,
    limits: &Tightening,
    remedies: &mut BTreeSet<Remedy>,
) -> GroupLoss {
    let group = reader.group.clone();
    let commits = match &reader.commits {
        Ok(commits) => commits,
        Err(Doubt { why, remedy }) => {
            remedies.insert(remedy.clone());
            let loss = Loss::Unknown(why.clone());
            return GroupLoss {
                group,
                loss,
                unread_records: None,
                uncommitted_partitions: 0,
                time_left: None,
            };
        }
    };
    let (mut records, mut estimated, mut doubt, mut unread) = (0u64, false, None, Vec::new());
    let mut times_left = Vec::new();
    for (partition, log) in &evidence.logs {
        let at = log.as_ref().map(|log| (log, log.position(commits.get(partition).copied())));
        unread.push(at.map(|(log, position)| log.records_from(position)));
        times_left.extend(at.and_then(|(log, position)| log.time_left_at(position)));
        let unreadable = RecordsAtRisk::Unknown("the log's offsets cannot be read");
        let at_risk = at.map_or(unreadable, |(log, position)| log.at_risk(position, limits));
        remedies.extend(remedies_for(at_risk, at, limits).into_iter().flatten());
        match at_risk {
            RecordsAtRisk::AtMost(lost) => records = records.saturating_add(lost),
            RecordsAtRisk::About(lost) => (records, estimated) = (records.saturating_add(lost), true),
            RecordsAtRisk::Unknown(why) => {
                doubt = doubt.or_else(|| Some(format!("{why} (partition {partition})")))
            }
        }
    }
    let loss = match (records, doubt) {
        (0, None) => Loss::Nothing,
        (0, Some(why)) => Loss::Unknown(why),
        (_, doubt) => Loss::Records { records, estimated: estimated || doubt.is_some() },
    };
    let is_close = |left: &Duration| loss == Loss::Nothing && Some(*left) < limits.close_call();
    let time_left = times_left.into_iter().min().filter(is_close);
    let uncommitted = evidence.logs.keys().filter(|partition| !commits.contains_key(partition)).count();
    GroupLoss {
        group,
        loss,
        unread_records: total(unread),
        uncommitted_partitions: uncommitted as u32,
        time_left,
    }
}

/// What would make the change safe for one group on one partition.
fn remedies_for(at_risk: RecordsAtRisk, at: Option<(&Log, i64)>, limits: &Tightening) -> [Option<Remedy>; 2] {
    let Some((log, position)) = at else { return [Some(Remedy::Retry), None] };
    match at_risk {
        RecordsAtRisk::AtMost(0) => [None, None],
        RecordsAtRisk::Unknown(_) if log.barrier.is_some() && !limits.starts_compacting => {
            [log.barrier.clone(), None]
        }
        // The few offsets that look unread may be transaction markers, but they could not be read.
        _ => [Some(Remedy::CatchUp), log.barrier.clone().filter(|_| log.is_near_end(position))],
    }
}

fn disk_gain(dir: &Dir, evidence: &Evidence, limits: &Tightening) -> DiskGain {
    let expired = |replica: &ReplicaSize| {
        // The disk holds only the newest part of a tiered log, so its size cannot be divided over the offsets.
        let log = evidence.logs.get(&replica.partition)?.as_ref();
        match log.filter(|_| !evidence.tiered || limits.everything)? {
            log if log.is_held_by_open_segment(replica.bytes, limits) => Some(0),
            log => log.expired_bytes(replica.bytes, limits),
        }
    };
    let surely = |replica: &ReplicaSize| match expired(replica)? {
        // With nothing to keep, the broker rolls the active segment and deletes that too.
        all if all == replica.bytes => Some(all),
        some => Some(some.saturating_sub(evidence.segment_bytes?)),
    };
    let used_without = |freed: u64| {
        let volume = dir.volume?;
        let available_bytes = volume.usable_bytes.saturating_add(freed);
        Some(Fullness { capacity_bytes: volume.total_bytes, available_bytes }.used_ratio())
    };
    let freed_bytes_high = total(dir.replicas.iter().map(expired));
    DiskGain {
        broker: dir.broker,
        dir: dir.path.clone(),
        topic_bytes: dir.replicas.iter().fold(0, |sum, replica| sum.saturating_add(replica.bytes)),
        freed_bytes_low: total(dir.replicas.iter().map(surely)),
        freed_bytes_high,
        used_ratio: used_without(0),
        used_ratio_after: freed_bytes_high.and_then(used_without),
    }
}

/// The sum, or `None` if any part is unknown.
fn total(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().try_fold(0u64, |sum, part| Some(sum.saturating_add(part?)))
}
