//! Log directories as they are reported to users: each with its label and its fullness, grouped by volume.
//!
//! A sidecar labels a directory with the path that it has mounted. That is the only name which it still
//! has when the broker is down, and an alert must not change labels at that moment.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::dirs::{BrokerDirs, Dir};
use crate::model::{BrokerId, Context, Fullness, Period, Reading, Volume};

/// A sidecar's last measurement of each mounted path; `None` until one has succeeded.
pub(super) type Mounts = BTreeMap<String, Option<Reading<Volume>>>;

/// One value of the `dir` label: a broker's log directory, or a sidecar's mount.
pub(super) struct ReportedDir<'a> {
    pub broker: BrokerId,
    pub path: &'a str,
    /// Empty for a mount whose broker does not answer; several if one mount holds several.
    pub broker_dirs: Vec<&'a Dir>,
    /// As the file system measures it, so files that are not Kafka's count too.
    pub volume: Option<Volume>,
}

impl ReportedDir<'_> {
    pub fn online(&self) -> Option<bool> {
        (!self.broker_dirs.is_empty()).then(|| self.broker_dirs.iter().all(|dir| dir.online))
    }

    pub fn kafka_bytes(&self, context: &Context) -> Option<u64> {
        self.broker_dirs.first()?;
        self.broker_dirs
            .iter()
            .try_fold(0, |sum: u64, dir| Some(sum.saturating_add(dir.contents(context.poll)?.bytes)))
    }

    /// From the volume if it was measured, and otherwise from a configured capacity and the replicas' sizes.
    pub fn fullness(&self, context: &Context) -> Option<Fullness> {
        if let Some(Volume { total_bytes, usable_bytes }) = self.volume {
            return Some(Fullness {
                capacity_bytes: total_bytes,
                available_bytes: usable_bytes.min(total_bytes),
            });
        }
        let is_this_dir = |path: &String| {
            let mut names = self.broker_dirs.iter().map(|dir| dir.path.as_str()).chain([self.path]);
            names.any(|name| Path::new(name) == Path::new(path))
        };
        let configured = context.settings.capacities.iter().find(|capacity| {
            capacity.broker.is_none_or(|broker| broker == self.broker)
                && capacity.dir.as_ref().is_none_or(is_this_dir)
        });
        let capacity_bytes = configured?.bytes;
        let available_bytes = capacity_bytes.saturating_sub(self.kafka_bytes(context)?);
        (capacity_bytes > 0).then_some(Fullness { capacity_bytes, available_bytes })
    }

    /// Kafka sends no volume id. So two directories are taken to share a volume if their capacities are equal
    /// and their free bytes, which are measured a moment apart, agree within 0.1%.
    fn shares_volume(&self, other: &Self) -> bool {
        self.broker == other.broker
            && self.volume.zip(other.volume).is_some_and(|(a, b)| {
                a.total_bytes == b.total_bytes
                    && a.usable_bytes.abs_diff(b.usable_bytes) <= a.usable_bytes.max(b.usable_bytes) / 1000
            })
    }
}

/// Every directory that has a fresh reading, grouped by volume.
pub(super) fn group_by_volume<'a>(
    brokers: &'a BTreeMap<BrokerId, BrokerDirs>,
    mounts: &'a Mounts,
    context: &Context,
) -> Vec<Vec<ReportedDir<'a>>> {
    let mut by_label: BTreeMap<(BrokerId, &str), ReportedDir> = BTreeMap::new();
    if let Some(broker) = context.settings.sidecar_of {
        for (path, reading) in mounts {
            if let Some(&volume) =
                reading.as_ref().and_then(|read| read.fresh(Period::EVERY_POLL, context.poll))
            {
                let mount = ReportedDir { broker, path, broker_dirs: Vec::new(), volume: Some(volume) };
                by_label.insert((broker, path), mount);
            }
        }
    }
    for (&broker, known) in brokers.iter().filter(|(_, known)| known.is_fresh(context.poll)) {
        for dir in &known.dirs {
            let path = dir.mount.as_ref().unwrap_or(&dir.path);
            let new = ReportedDir { broker, path, broker_dirs: Vec::new(), volume: None };
            let reported = by_label.entry((broker, path)).or_insert(new);
            reported.broker_dirs.push(dir);
            reported.volume = reported.volume.or(dir.volume);
        }
    }

    let mut volumes: Vec<Vec<ReportedDir>> = Vec::new();
    for dir in by_label.into_values() {
        let mut same_broker = volumes.iter_mut().rev().take_while(|dirs| dirs[0].broker == dir.broker);
        match same_broker.find(|dirs| dirs[0].shares_volume(&dir)) {
            Some(dirs) => dirs.push(dir),
            None => volumes.push(vec![dir]),
        }
    }
    volumes
}

/// Gives each directory a mount, unless it has one. The first choice is the longest mount that contains its path.
/// The rest are paired by how alike their paths end, and then by how close their free bytes are.
pub(super) fn match_mounts(dirs: &mut [Dir], mounts: &Mounts) {
    for dir in dirs.iter_mut() {
        dir.mount = dir.mount.take().filter(|mount| mounts.contains_key(mount)).or_else(|| {
            let containing = mounts.keys().filter(|mount| Path::new(&dir.path).starts_with(mount));
            let on_same_volume = |mount: &&String| {
                free_bytes_apart(dir, mounts, mount).is_some() || Path::new(&dir.path) == Path::new(mount)
            };
            containing.filter(on_same_volume).max_by_key(|mount| mount.len()).cloned()
        });
    }
    loop {
        let is_free = |mount: &&String| dirs.iter().all(|dir| dir.mount.as_ref() != Some(mount));
        let unmatched = dirs.iter().enumerate().filter(|(_, dir)| dir.mount.is_none());
        let pairs = unmatched.flat_map(|(index, dir)| {
            mounts.keys().filter(is_free).filter_map(move |mount| {
                let rank = (Reverse(common_ending(&dir.path, mount)), free_bytes_apart(dir, mounts, mount)?);
                Some((rank, index, mount))
            })
        });
        let Some((_, index, mount)) = pairs.min() else { return };
        dirs[index].mount = Some(mount.clone());
    }
}

/// `None` if the directory and the mount are on volumes of different sizes.
fn free_bytes_apart(dir: &Dir, mounts: &Mounts, mount: &str) -> Option<u64> {
    match dir.volume.zip(mounts.get(mount).copied().flatten()) {
        Some((described, Reading { value: mounted, .. })) => (described.total_bytes == mounted.total_bytes)
            .then(|| described.usable_bytes.abs_diff(mounted.usable_bytes)),
        None => Some(u64::MAX),
    }
}

/// The number of last components that two paths share.
fn common_ending(a: &str, b: &str) -> usize {
    Path::new(a).iter().rev().zip(Path::new(b).iter().rev()).take_while(|(a, b)| a == b).count()
}
