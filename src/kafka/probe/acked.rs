//! Remembers which of our records one partition has acknowledged, to tell a lost record from a late one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Half the topic's retention, so that a record which simply expired is never called lost.
const REMEMBER_FOR: Duration = Duration::from_secs(1800);
const MAX_ENTRIES: usize = 1024;

#[derive(Default)]
pub(super) struct AckedRecords(VecDeque<AckedRecord>);

pub(super) struct AckedRecord {
    pub round: u64,
    pub offset: i64,
    pub sent: Instant,
    pub read: bool,
}

impl AckedRecords {
    pub fn expire(&mut self, now: Instant) {
        self.0.retain(|entry| now.duration_since(entry.sent) < REMEMBER_FOR);
    }

    /// Returns how many records were lost: an offset is given out twice only after the log was cut short.
    pub fn acknowledge(&mut self, entry: AckedRecord) -> u64 {
        let lost = self.remove(|earlier| earlier.offset >= entry.offset);
        if self.0.len() == MAX_ENTRIES {
            self.0.pop_front();
        }
        self.0.push_back(entry);
        lost
    }

    /// Returns how many records were lost: a log is read in order, so those passed over will never come.
    pub fn read(&mut self, round: u64) -> u64 {
        self.0.iter_mut().filter(|entry| entry.round == round).for_each(|entry| entry.read = true);
        self.remove(|entry| entry.round < round && !entry.read)
    }

    pub fn first_unread(&self) -> Option<i64> {
        self.0.iter().find(|entry| !entry.read).map(|entry| entry.offset)
    }

    fn remove(&mut self, is_lost: impl Fn(&AckedRecord) -> bool) -> u64 {
        let before = self.0.len();
        self.0.retain(|entry| !is_lost(entry));
        (before - self.0.len()) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unread(round: u64, offset: i64) -> AckedRecord {
        AckedRecord { round, offset, sent: Instant::now(), read: false }
    }

    fn three_records() -> AckedRecords {
        AckedRecords([unread(1, 10), unread(2, 12), unread(3, 14)].into())
    }

    #[test]
    fn late_and_repeated_records_are_not_lost() {
        let mut acked = three_records();
        assert_eq!([1, 2, 1, 2, 3].map(|round| acked.read(round)), [0; 5]);
        assert_eq!(acked.first_unread(), None);
    }

    #[test]
    fn records_that_are_passed_over_are_lost_once() {
        let mut acked = three_records();
        assert_eq!([3, 3].map(|round| acked.read(round)), [2, 0]);
    }

    #[test]
    fn records_whose_offsets_are_given_out_again_are_lost_even_if_they_were_read() {
        let mut acked = three_records();
        assert_eq!([1, 2, 3].map(|round| acked.read(round)), [0; 3]);
        assert_eq!(acked.acknowledge(unread(4, 12)), 2);
        assert_eq!(acked.first_unread(), Some(12));
    }

    #[test]
    fn records_that_retention_may_have_deleted_are_not_lost() {
        let mut acked = three_records();
        acked.expire(Instant::now() + REMEMBER_FOR);
        assert_eq!(acked.acknowledge(unread(4, 16)) + acked.read(4), 0);
    }
}
