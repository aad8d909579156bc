//! Log directories as they are shown: each with its label, its fullness and the volume that it is on.
//!
//! A sidecar labels a directory with the path that it has mounted. That is the only name which it still
//! has when the broker is down, and an alert must not change labels at that moment.

use std::collections::BTreeMap;
use std::path::Path;

use super::dirs::{BrokerDirs, Dir};
use crate::model::{BrokerId, Context, Fullness, Period, Reading, Volume};

/// What the file system said of each mounted path; `None` until it has said anything.
pub(super) type Mounts = BTreeMap<String, Option<Reading<Volume>>>;

pub(super) struct ReportedDir<'a> {
    pub broker: BrokerId,
    pub path: &'a str,
    /// Empty for a mount whose broker is silent; several if one mount holds several.
    pub dirs: Vec<&'a Dir>,
    /// As the file system measures it, and so with all that is on it.
    pub volume: Option<Volume>,
}

impl ReportedDir<'_> {
    pub fn online(&self) -> Option<bool> {
        (!self.dirs.is_empty()).then(|| self.dirs.iter().all(|dir| dir.online))
    }

    pub fn kafka_bytes(&self, context: &Context) -> Option<u64> {
        self.dirs.first()?;
        self.dirs
            .iter()
            .try_fold(0, |sum: u64, dir| Some(sum.saturating_add(dir.contents(context.poll)?.bytes)))
    }

    pub fn fullness(&self, context: &Context) -> Option<Fullness> {
        if let Some(Volume { total_bytes, usable_bytes }) = self.volume {
            return Some(Fullness {
                capacity_bytes: total_bytes,
                available_bytes: usable_bytes.min(total_bytes),
            });
        }
        let is_own = |path: &String| {
            let mut names = self.dirs.iter().map(|dir| dir.path.as_str()).chain([self.path]);
            names.any(|name| Path::new(name) == Path::new(path))
        };
        let configured = context.settings.capacities.iter().find(|capacity| {
            capacity.broker.is_none_or(|broker| broker == self.broker)
                && capacity.dir.as_ref().is_none_or(is_own)
        });
        let capacity_bytes = configured?.bytes;
        let available_bytes = capacity_bytes.saturating_sub(self.kafka_bytes(context)?);
        (capacity_bytes > 0).then_some(Fullness { capacity_bytes, available_bytes })
    }

    /// No volume id is sent, so equal figures have to stand for one.
    fn shares_volume(&self, other: &Self) -> bool {
        self.broker == other.broker
            && self.volume.zip(other.volume).is_some_and(|(a, b)| {
                a.total_bytes == b.total_bytes
                    && a.usable_bytes.abs_diff(b.usable_bytes) <= a.usable_bytes.max(b.usable_bytes) / 1000
            })
    }
}

/// Every site that has a fresh reading, grouped by volume.
pub(super) fn by_volume<'a>(
    brokers: &'a BTreeMap<BrokerId, BrokerDirs>,
    mounts: &'a Mounts,
    context: &Context,
) -> Vec<Vec<ReportedDir<'a>>> {
    let mut sites: BTreeMap<(BrokerId, &str), ReportedDir> = BTreeMap::new();
    if let Some(broker) = context.settings.sidecar_of {
        for (path, reading) in mounts {
            if let Some(&volume) =
                reading.as_ref().and_then(|read| read.fresh(Period::EVERY_POLL, context.poll))
            {
                sites.insert(
                    (broker, path),
                    ReportedDir { broker, path, dirs: Vec::new(), volume: Some(volume) },
                );
            }
        }
    }
    for (&broker, known) in brokers.iter().filter(|(_, known)| known.is_fresh(context.poll)) {
        for dir in &known.dirs {
            let path = dir.mount.as_ref().unwrap_or(&dir.path);
            let site = sites.entry((broker, path)).or_insert(ReportedDir {
                broker,
                path,
                dirs: Vec::new(),
                volume: None,
            });
            site.dirs.push(dir);
            site.volume = site.volume.or(dir.volume);
        }
    }

    let mut volumes: Vec<Vec<ReportedDir>> = Vec::new();
    for site in sites.into_values() {
        let same_broker = volumes.iter_mut().rev().take_while(|sites| sites[0].broker == site.broker);
        match same_broker.into_iter().find(|sites| sites[0].shares_volume(&site)) {
            Some(sites) => sites.push(site),
            None => volumes.push(vec![site]),
        }
    }
    volumes
}

/// Finds the mount of each directory that has none yet, by the best evidence that is left.
pub(super) fn match_mounts(dirs: &mut [Dir], mounts: &Mounts) {
    for dir in dirs.iter_mut() {
        dir.mount = dir.mount.take().filter(|mount| mounts.contains_key(mount)).or_else(|| {
            let holding = mounts.keys().filter(|mount| Path::new(&dir.path).starts_with(mount));
            let on_same_volume =
                |mount: &&String| distance(dir, mounts, mount).is_some() || is_same_path(dir, mount);
            holding.filter(on_same_volume).max_by_key(|mount| mount.len()).cloned()
        });
    }
    loop {
        let is_free = |mount: &&String| dirs.iter().all(|dir| dir.mount.as_ref() != Some(mount));
        let unmatched = dirs.iter().enumerate().filter(|(_, dir)| dir.mount.is_none());
        let pairs = unmatched.flat_map(|(place, dir)| {
            mounts.keys().filter(is_free).filter_map(move |mount| {
                let likeness = std::cmp::Reverse(common_ending(&dir.path, mount));
                Some(((likeness, distance(dir, mounts, mount)?), place, mount))
            })
        });
        let Some((_, place, mount)) = pairs.min() else { return };
        dirs[place].mount = Some(mount.clone());
    }
}

fn is_same_path(dir: &Dir, mount: &str) -> bool {
    Path::new(&dir.path) == Path::new(mount)
}

/// How far apart their free bytes are; `None` if they are on volumes of different sizes.
fn distance(dir: &Dir, mounts: &Mounts, mount: &str) -> Option<u64> {
    match dir.volume.zip(mounts.get(mount).copied().flatten()) {
        Some((own, Reading { value: mounted, .. })) => {
            (own.total_bytes == mounted.total_bytes).then(|| own.usable_bytes.abs_diff(mounted.usable_bytes))
        }
        None => Some(u64::MAX),
    }
}

/// The number of last components that two paths share.
fn common_ending(a: &str, b: &str) -> usize {
    Path::new(a).iter().rev().zip(Path::new(b).iter().rev()).take_while(|(a, b)| a == b).count()
}
