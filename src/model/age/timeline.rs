//! The few (offset, timestamp) points known of a log. Between them, timestamps are taken not to go
//! backwards.

use super::time_range::{TimeRange, between};
use crate::model::Timestamp;

const MAX_POINTS: usize = 24;

#[derive(Default)]
pub(super) struct Timeline {
    points: Vec<KnownPoint>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct KnownPoint {
    pub offset: i64,
    /// No record below `offset` is stamped later than this.
    pub ceiling: Timestamp,
    pub kind: PointKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PointKind {
    /// Nothing is known of the record at the offset.
    Ceiling,
    /// The end of a batch: what follows is no earlier than the ceiling.
    BatchEnd,
    /// A search found this stamp, perhaps on a marker or an aborted record.
    Found(Timestamp),
    /// A fetch found a record with this stamp that a consumer will get.
    Read(Timestamp),
}

/// One end of an interpolation. On a quiet log, being off by one offset is worth seconds.
#[derive(Clone, Copy)]
struct Anchor {
    offset: f64,
    time: Timestamp,
}

impl Anchor {
    /// A log that ends at an offset at some time is on average halfway from its last record to its next.
    fn at_end((end, time): (i64, Timestamp)) -> Self {
        Self { offset: end as f64 - 0.5, time }
    }
}

impl KnownPoint {
    fn stamp(self) -> Option<Timestamp> {
        match self.kind {
            PointKind::Found(stamp) | PointKind::Read(stamp) => Some(stamp),
            PointKind::Ceiling | PointKind::BatchEnd => None,
        }
    }

    /// No record from the offset on is stamped earlier than this.
    fn floor(self) -> Option<Timestamp> {
        self.stamp().or((self.kind == PointKind::BatchEnd).then_some(self.ceiling))
    }

    fn anchor(self) -> Anchor {
        match self.kind {
            PointKind::Found(time) | PointKind::Read(time) => Anchor { offset: self.offset as f64, time },
            PointKind::BatchEnd => Anchor { offset: self.offset as f64 - 1.0, time: self.ceiling },
            PointKind::Ceiling => Anchor::at_end((self.offset, self.ceiling)),
        }
    }

    fn rank(self) -> u8 {
        match self.kind {
            PointKind::Ceiling => 0,
            PointKind::BatchEnd => 1,
            PointKind::Found(_) => 2,
            PointKind::Read(_) => 3,
        }
    }
}

impl Timeline {
    pub fn insert(&mut self, point: KnownPoint) {
        match self.points.binary_search_by_key(&point.offset, |known| known.offset) {
            Ok(place) => {
                let known = &mut self.points[place];
                let kind = if point.rank() >= known.rank() { point.kind } else { known.kind };
                *known = KnownPoint { offset: point.offset, ceiling: known.ceiling.min(point.ceiling), kind };
            }
            Err(mut place) => {
                if self.points.len() == MAX_POINTS {
                    let evicted = self.least_useful_point();
                    self.points.remove(evicted);
                    place -= usize::from(evicted < place);
                } else if self.points.len() == self.points.capacity() {
                    self.points.reserve_exact(2);
                }
                self.points.insert(place, point);
            }
        }
    }

    /// The inner point whose removal leaves the smallest gap, relative to how far back it lies. The one with the
    /// newest stamp stays, because it says how long retention keeps the records after it.
    fn least_useful_point(&self) -> usize {
        let newest = self.points.last().map_or(0, |point| point.offset);
        let gap = |place: usize| {
            let (before, after) = (self.points[place - 1].offset, self.points[place + 1].offset);
            after.abs_diff(before) as f64 / newest.abs_diff(before) as f64
        };
        let kept = (0..self.points.len()).max_by_key(|&place| self.points[place].floor());
        let inner = (1..self.points.len() - 1).filter(|&place| Some(place) != kept);
        inner.min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(0)
    }

    /// The newest stamp known from `start` up to and including `offset`, and where it is.
    pub fn newest_up_to(&self, start: i64, offset: i64) -> Option<(i64, Timestamp)> {
        let points = self.points.iter().take_while(|point| point.offset <= offset);
        let stamps = points
            .filter_map(|point| Some((point.offset - i64::from(point.stamp().is_none()), point.floor()?)));
        stamps.filter(|&(offset, _)| offset >= start).max_by_key(|&(_, stamp)| stamp)
    }

    /// The stamp of a deliverable record at exactly this offset.
    pub fn read_at(&self, offset: i64) -> Option<Timestamp> {
        let place = self.points.binary_search_by_key(&offset, |point| point.offset).ok()?;
        match self.points[place].kind {
            PointKind::Read(stamp) => Some(stamp),
            _ => None,
        }
    }

    /// The earliest stamp known at or after `offset`.
    pub fn first_stamp_from(&self, offset: i64) -> Option<Timestamp> {
        self.points.iter().filter(|point| point.offset >= offset).find_map(|point| point.stamp())
    }

    /// When the first record at or after `offset` is stamped. If no later point is known, the guess interpolates
    /// towards `newest`. The log's ends at two `polls` sharpen the guess where they are nearer than the points, but
    /// are no bounds. In a log with `gaps`, that record may be the next point itself.
    pub fn range(
        &self,
        offset: i64,
        newest: (i64, Timestamp),
        polls: Option<[(i64, Timestamp); 2]>,
        gaps: bool,
    ) -> TimeRange {
        let (below, above) =
            self.points.split_at(self.points.partition_point(|point| point.offset <= offset));
        if let Some(stamp) =
            below.last().filter(|point| point.offset == offset).and_then(|point| point.stamp())
        {
            return TimeRange::at(stamp);
        }
        let from = below.iter().rev().find_map(|point| Some((point.anchor(), point.floor()?)));
        let ceiling = |point: &KnownPoint| match point.stamp() {
            Some(stamp) if gaps => Some(stamp),
            None if gaps && point.kind == PointKind::BatchEnd => None,
            _ => Some(point.ceiling),
        };
        let to = above.iter().find_map(|point| Some((point.anchor(), ceiling(point)?)));
        let mut first = from.map(|(anchor, _)| anchor);
        let mut last = to.map_or(Anchor::at_end(newest), |(anchor, _)| anchor);
        if let Some([before, after]) = polls.map(|ends| ends.map(Anchor::at_end)) {
            first = first.filter(|first| first.offset > before.offset).or(Some(before));
            last = if after.offset < last.offset { after } else { last };
        }
        let likely = first.map_or(last.time, |first| {
            between(
                first.time,
                last.time,
                (offset as f64 - first.offset) / (last.offset - first.offset).max(0.5),
            )
        });
        TimeRange::new(from.map(|(_, time)| time), to.map(|(_, time)| time), likely)
    }

    /// Keeps the last point below `start`, which still bounds the records after it.
    pub fn forget_below(&mut self, start: i64) {
        let deleted = self.points.partition_point(|point| point.offset <= start);
        self.points.drain(..deleted.saturating_sub(1));
    }

    pub fn truncate(&mut self, end: i64) {
        self.points.retain(|point| point.offset < end);
    }
}
