//! How long moves take under a throttle.
//!
//! A new replica copies from the partition's leader, whichever replica it replaces. The throttle holds for each
//! broker, separately for what it sends, what it receives, and what it copies between its own directories. New records
//! use up part of it, so each of these takes `bytes / (throttle - inflow)`, and the slowest decides.

use std::collections::BTreeMap;
use std::time::Duration;

use super::layout::{Layout, Move};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Direction {
    Out,
    In,
    BetweenDirs,
}

#[derive(Clone, Copy, Default)]
struct Load {
    bytes: f64,
    inflow: f64,
}

pub(super) struct Copying(Vec<Load>);

impl Copying {
    pub fn of(layout: &Layout) -> Self {
        let mut loads = BTreeMap::<_, Load>::new();
        for &Move { replica, to } in &layout.moves {
            let partition = &layout.placement.partitions[replica.partition];
            let (from, onto) = (partition.replicas[replica.slot].broker, layout.placement.volumes[to].broker);
            let mut add = |broker, direction, followers: usize| {
                let load = loads.entry((broker, direction)).or_default();
                load.bytes += partition.largest_bytes() as f64;
                load.inflow += partition.bytes_per_second.unwrap_or(0.0) * followers as f64;
            };
            if from == onto {
                add(onto, Direction::BetweenDirs, 1);
            } else {
                add(onto, Direction::In, 1);
                // Followers in sync are never held back, but what they fetch counts against the throttle.
                add(partition.copy_from.unwrap_or(from), Direction::Out, partition.replicas.len());
            }
        }
        Self(loads.into_values().collect())
    }

    /// `None` if records arrive faster than the throttle lets them be copied.
    pub fn time(&self, throttle: u64) -> Option<Duration> {
        self.0.iter().try_fold(Duration::ZERO, |longest, load| {
            let spare = Some(throttle as f64 - load.inflow).filter(|spare| *spare > 0.0)?;
            Some(longest.max(Duration::try_from_secs_f64(load.bytes / spare).ok()?))
        })
    }

    /// The lowest throttle, in bytes a second, at which the copying ends within `time`.
    pub fn throttle_for(&self, time: Duration) -> u64 {
        let needed = self.0.iter().map(|load| load.inflow + load.bytes / time.as_secs_f64().max(1.0));
        needed.fold(0.0, f64::max).ceil() as u64
    }
}
