//! The few (offset, timestamp) points known of a log. Between them, timestamps are taken not to go
//! backwards.

use super::window::{Window, between, share};
use crate::model::Timestamp;

const MOST_MARKS: usize = 24;

#[derive(Default)]
pub(super) struct Timeline {
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Mark {
    pub offset: i64,
    /// No record below `offset` is stamped later than this.
    pub ceiling: Timestamp,
    pub kind: MarkKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum MarkKind {
    /// Nothing is known of the record at the offset.
    Ceiling,
    /// The end of a batch: what follows is no earlier than the ceiling.
    BatchEnd,
    /// A search found this stamp, perhaps on a marker or an aborted record.
    Found(Timestamp),
    /// A fetch found a record with this stamp that a consumer will get.
    Read(Timestamp),
}

impl Mark {
    fn stamp(self) -> Option<Timestamp> {
        match self.kind {
            MarkKind::Found(stamp) | MarkKind::Read(stamp) => Some(stamp),
            MarkKind::Ceiling | MarkKind::BatchEnd => None,
        }
    }

    /// No record from the offset on is stamped earlier than this.
    fn floor(self) -> Option<Timestamp> {
        self.stamp().or((self.kind == MarkKind::BatchEnd).then_some(self.ceiling))
    }

    fn rank(self) -> u8 {
        match self.kind {
            MarkKind::Ceiling => 0,
            MarkKind::BatchEnd => 1,
            MarkKind::Found(_) => 2,
            MarkKind::Read(_) => 3,
        }
    }
}

impl Timeline {
    pub fn insert(&mut self, mark: Mark) {
        match self.marks.binary_search_by_key(&mark.offset, |known| known.offset) {
            Ok(place) => {
                let known = &mut self.marks[place];
                let kind = if mark.rank() >= known.rank() { mark.kind } else { known.kind };
                *known = Mark { offset: mark.offset, ceiling: known.ceiling.min(mark.ceiling), kind };
            }
            Err(mut place) => {
                if self.marks.len() == MOST_MARKS {
                    let evicted = self.least_telling();
                    self.marks.remove(evicted);
                    place -= usize::from(evicted < place);
                } else if self.marks.len() == self.marks.capacity() {
                    self.marks.reserve_exact(2);
                }
                self.marks.insert(place, mark);
            }
        }
    }

    /// The inner mark whose loss leaves the smallest gap, measured against how far back it lies. The one with the
    /// newest stamp stays, as it says how long retention keeps the records after it.
    fn least_telling(&self) -> usize {
        let newest = self.marks.last().map_or(0, |mark| mark.offset);
        let gap = |place: usize| {
            let (before, after) = (self.marks[place - 1].offset, self.marks[place + 1].offset);
            after.abs_diff(before) as f64 / newest.abs_diff(before) as f64
        };
        let kept = (0..self.marks.len()).max_by_key(|&place| self.marks[place].floor());
        let inner = (1..self.marks.len() - 1).filter(|&place| Some(place) != kept);
        inner.min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(0)
    }

    /// The newest stamp known from `start` up to and including `offset`, and where it is.
    pub fn newest_up_to(&self, start: i64, offset: i64) -> Option<(i64, Timestamp)> {
        let marks = self.marks.iter().take_while(|mark| mark.offset <= offset);
        let stamps =
            marks.filter_map(|mark| Some((mark.offset - i64::from(mark.stamp().is_none()), mark.floor()?)));
        stamps.filter(|&(offset, _)| offset >= start).max_by_key(|&(_, stamp)| stamp)
    }

    /// The stamp of a deliverable record at exactly this offset.
    pub fn read_at(&self, offset: i64) -> Option<Timestamp> {
        let place = self.marks.binary_search_by_key(&offset, |mark| mark.offset).ok()?;
        match self.marks[place].kind {
            MarkKind::Read(stamp) => Some(stamp),
            _ => None,
        }
    }

    /// The earliest stamp known at or after `offset`.
    pub fn first_stamp_from(&self, offset: i64) -> Option<Timestamp> {
        self.marks.iter().filter(|mark| mark.offset >= offset).find_map(|mark| mark.stamp())
    }

    /// When the first record at or after `offset` is stamped. `newest` stands in for a later mark when
    /// guessing. In a log with `gaps`, that record may be the next mark's own.
    pub fn window(&self, offset: i64, newest: (i64, Timestamp), gaps: bool) -> Window {
        let (below, above) = self.marks.split_at(self.marks.partition_point(|mark| mark.offset <= offset));
        if let Some(stamp) = below.last().filter(|mark| mark.offset == offset).and_then(|mark| mark.stamp()) {
            return Window::at(stamp);
        }
        let from = below.iter().rev().find_map(|mark| Some((mark.offset, mark.floor()?)));
        let ceiling = |mark: &Mark| match mark.stamp() {
            Some(stamp) if gaps => Some(stamp),
            None if gaps && mark.kind == MarkKind::BatchEnd => None,
            _ => Some(mark.ceiling),
        };
        let to = above.iter().find_map(|mark| Some((mark.offset, ceiling(mark)?)));
        let (last_offset, last_time) = to.unwrap_or(newest);
        let likely = from.map_or(last_time, |(first_offset, first_time)| {
            between(first_time, last_time, share(first_offset, last_offset, offset))
        });
        Window::new(from.map(|(_, time)| time), to.map(|(_, time)| time), likely)
    }

    /// Keeps the last mark below `start`, which still bounds the records after it.
    pub fn forget_below(&mut self, start: i64) {
        let deleted = self.marks.partition_point(|mark| mark.offset <= start);
        self.marks.drain(..deleted.saturating_sub(1));
    }

    pub fn truncate(&mut self, end: i64) {
        self.marks.retain(|mark| mark.offset < end);
    }
}
