//! The recent values behind the status page's plots: 30 two-byte points for each group and each disk.
//! Prometheus keeps the long history.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::model::{BrokerId, Fullness, Group, LogDir, Name, Snapshot, Timestamp};

const POINTS: usize = 30;
/// Polls from one point to the next. At the default interval, that gives half an hour of lag and two hours of
/// disk use.
const GROUP_POLLS: u32 = 4;
const DISK_POLLS: u32 = 16;

/// Immutable: each update makes a new one, so that a plot is never drawn from a half-updated history.
#[derive(Clone, Default)]
pub(super) struct History(BTreeMap<Name, ClusterHistory>);

#[derive(Clone, Default)]
struct ClusterHistory {
    waits: Arc<SeriesHistory<Name>>,
    used_ratios: Arc<SeriesHistory<(BrokerId, String)>>,
}

#[derive(Default)]
struct SeriesHistory<K> {
    step: Duration,
    /// When the newest point was due. Points are taken at the first poll after that, and so do not drift.
    due: Timestamp,
    /// The newest first, here and in `points`.
    taken: [Timestamp; POINTS],
    points: BTreeMap<K, [CompactFloat; POINTS]>,
}

/// A float with six bits of exponent and ten of mantissa, so right to 0.1%.
#[derive(Clone, Copy, PartialEq)]
struct CompactFloat(u16);

/// The points of one plot. The last is the value in the snapshot itself.
pub(super) struct TimeSeries {
    /// Seconds before the snapshot, and the value then. The oldest first; `None` is a gap.
    pub points: Vec<(f64, Option<f64>)>,
    /// The seconds that it covers once it is full.
    pub window: f64,
}

impl History {
    /// Returns the history with a new point wherever one is due. Clusters, groups and disks that the snapshots
    /// no longer have are dropped.
    pub fn advanced(&self, snapshots: &[Arc<Snapshot>]) -> Self {
        let advance = |snapshot: &Arc<Snapshot>| {
            let past = self.0.get(&snapshot.cluster).cloned().unwrap_or_default();
            let waits = snapshot.groups.iter().map(|group| (group.name.clone(), wait(group)));
            let used_ratios = snapshot.disks.log_dirs.iter().map(|dir| (disk_key(dir), used_ratio(dir)));
            let history = ClusterHistory {
                waits: past.waits.advanced(waits, snapshot, GROUP_POLLS),
                used_ratios: past.used_ratios.advanced(used_ratios, snapshot, DISK_POLLS),
            };
            (snapshot.cluster.clone(), history)
        };
        Self(snapshots.iter().filter(|snapshot| snapshot.has_polled()).map(advance).collect())
    }

    /// The group's recent waits, in seconds.
    pub fn waits(&self, snapshot: &Snapshot, group: &Group) -> TimeSeries {
        self.of(snapshot).waits.series(&group.name, wait(group), snapshot.monotonic_time())
    }

    /// How full the directory's volume has recently been, from 0 to 1.
    pub fn used_ratios(&self, snapshot: &Snapshot, dir: &LogDir) -> TimeSeries {
        self.of(snapshot).used_ratios.series(&disk_key(dir), used_ratio(dir), snapshot.monotonic_time())
    }

    fn of(&self, snapshot: &Snapshot) -> ClusterHistory {
        self.0.get(&snapshot.cluster).cloned().unwrap_or_default()
    }
}

fn wait(group: &Group) -> Option<f64> {
    group.wait.map(|wait| wait.as_secs_f64())
}

fn used_ratio(dir: &LogDir) -> Option<f64> {
    dir.fullness.map(Fullness::used_ratio)
}

fn disk_key(dir: &LogDir) -> (BrokerId, String) {
    (dir.broker, dir.path.clone())
}

impl<K: Ord> SeriesHistory<K> {
    fn advanced(
        self: Arc<Self>,
        readings: impl Iterator<Item = (K, Option<f64>)>,
        snapshot: &Snapshot,
        polls: u32,
    ) -> Arc<Self> {
        let (now, step) = (snapshot.monotonic_time(), snapshot.poll_interval.saturating_mul(polls));
        let steps = if step == self.step && now >= self.due {
            (now.since(self.due).as_millis() / step.as_millis().max(1)).min(POINTS as u128) as usize
        } else {
            POINTS
        };
        if steps == 0 {
            return self;
        }
        let shifted = |(key, reading)| {
            let mut points = [CompactFloat::UNKNOWN; POINTS];
            if let Some(past) = self.points.get(&key) {
                points[steps..].copy_from_slice(&past[..POINTS - steps]);
            }
            points[0] = CompactFloat::new(reading);
            (key, points)
        };
        let due = if steps == POINTS { now } else { self.due + step.saturating_mul(steps as u32) };
        let taken = std::array::from_fn(|index| match index.checked_sub(steps) {
            Some(before) => self.taken[before],
            None => now - step.saturating_mul(index as u32),
        });
        Arc::new(Self { step, due, taken, points: readings.map(shifted).collect() })
    }

    fn series(&self, key: &K, present: Option<f64>, now: Timestamp) -> TimeSeries {
        let past = self.points.get(key).map_or(&[][..], |points| points).iter().zip(&self.taken).rev();
        let past = past.map(|(point, taken)| (now.since(*taken).as_secs_f64(), point.value()));
        let points = past.filter(|(ago, _)| *ago > 0.0).chain([(0.0, present)]);
        TimeSeries {
            points: points.skip_while(|(_, value)| value.is_none()).collect(),
            window: self.step.as_secs_f64() * POINTS as f64,
        }
    }
}

impl CompactFloat {
    const UNKNOWN: Self = Self(u16::MAX);
    /// Smaller values are stored as zero. With six bits of exponent, the largest value is then above 2^54.
    const SMALLEST: f32 = 1.0 / 512.0;
    const DROPPED_BITS: u32 = 13;

    fn new(value: Option<f64>) -> Self {
        value.map_or(Self::UNKNOWN, |value| {
            let bits = (value as f32).max(Self::SMALLEST).to_bits() - Self::SMALLEST.to_bits();
            Self((bits >> Self::DROPPED_BITS).min(u32::from(u16::MAX - 1)) as u16)
        })
    }

    fn value(self) -> Option<f64> {
        match self {
            Self::UNKNOWN => None,
            Self(0) => Some(0.0),
            Self(bits) => Some(
                f32::from_bits((u32::from(bits) << Self::DROPPED_BITS) + Self::SMALLEST.to_bits()).into(),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: u64 = 15 * DISK_POLLS as u64;

    fn snapshot(second: u64, used: Option<u64>) -> Arc<Snapshot> {
        let mut snapshot = Snapshot {
            taken_at: Timestamp::from_millis(1_800_000_000_000) + Duration::from_secs(second),
            poll_interval: Duration::from_secs(15),
            ..Snapshot::default()
        };
        let fullness = used.map(|used| Fullness { capacity_bytes: 8, available_bytes: 8 - used });
        snapshot.disks.log_dirs.push(LogDir { fullness, ..LogDir::default() });
        Arc::new(snapshot)
    }

    fn used_ratios(readings: impl IntoIterator<Item = (u64, Option<u64>)>) -> Vec<(f64, Option<f64>)> {
        let snapshots: Vec<_> = readings.into_iter().map(|(second, used)| snapshot(second, used)).collect();
        let history = snapshots.chunks(1).fold(History::default(), |history, next| history.advanced(next));
        let last = snapshots.last().unwrap();
        history.used_ratios(last, &last.disks.log_dirs[0]).points
    }

    #[test]
    fn polls_that_were_missed_or_blind_are_gaps() {
        let points = used_ratios([(0, Some(1)), (STEP, None), (3 * STEP, Some(2)), (3 * STEP + 15, Some(4))]);
        let expected =
            [(735.0, Some(0.125)), (495.0, None), (255.0, None), (15.0, Some(0.25)), (0.0, Some(0.5))];
        assert_eq!(points, expected);
    }

    #[test]
    fn a_point_is_drawn_at_the_time_of_its_poll() {
        assert_eq!(
            used_ratios([(0, Some(1)), (STEP + 10, Some(2))]),
            [(250.0, Some(0.125)), (0.0, Some(0.25))]
        );
    }

    #[test]
    fn a_day_of_polls_takes_no_more_room_than_the_window() {
        assert_eq!(used_ratios((0..5760).map(|poll| (poll * 15, Some(1)))).len(), POINTS + 1);
    }

    #[test]
    fn a_clock_that_goes_back_starts_the_history_again() {
        assert_eq!(
            used_ratios([(9000, Some(1)), (0, Some(2)), (STEP, Some(4))]),
            [(240.0, Some(0.25)), (0.0, Some(0.5))]
        );
    }

    #[test]
    fn a_cluster_that_is_removed_is_forgotten() {
        assert!(History::default().advanced(&[snapshot(0, None)]).advanced(&[]).0.is_empty());
    }

    #[test]
    fn points_keep_three_digits_from_a_percent_to_a_century() {
        for value in [0.0, 0.01, 0.799, 1.0, 754.321, 3.2e9] {
            let kept = CompactFloat::new(Some(value)).value().unwrap();
            assert!((kept - value).abs() <= value / 1000.0, "{value} became {kept}");
        }
        assert!(CompactFloat::new(Some(f64::MAX)).value().is_some());
    }
}
