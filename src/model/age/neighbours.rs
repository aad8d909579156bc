//! What the stamps of other records say about the one at a cursor, where its own would mislead.
//!
//! Kafka deletes segments in order, each once its newest record has expired. So a record stays at least as long
//! as the newest one before it, or in its own batch, however old its own stamp is.

use std::time::Duration;

use super::log::Log;
use super::time_range::between;
use crate::model::{Found, Record, Timestamp, TopicConfig};

/// Each search after the first halves the time range in which the newest earlier stamp may lie.
const MAX_SEARCHES: u8 = 8;
/// A stamp is not worth a search if it is newer by less than a fiftieth of the retention.
const RETENTION_STEPS: u32 = 50;

#[derive(Default)]
pub(super) struct Neighbours {
    /// The newest stamp known up to the end of the cursor's batch, and an offset no later than its record's.
    pub newest_before: Option<(i64, Timestamp)>,
    /// The oldest stamp known after the cursor.
    pub oldest_after: Option<Timestamp>,
    /// A search has shown that no record up to the cursor is stamped this late.
    ceiling: Option<Timestamp>,
    pub searches: u8,
}

impl Neighbours {
    pub fn record_before(&mut self, offset: i64, stamp: Timestamp) {
        if self.newest_before.is_none_or(|(_, newest)| stamp > newest) {
            self.newest_before = Some((offset, stamp));
        }
    }

    pub fn record_after(&mut self, record: Record) {
        self.oldest_after = self.oldest_after.into_iter().chain(record.timestamp).min();
    }

    pub fn record_search(&mut self, next: i64, time: Timestamp, found: Found) {
        match found {
            Found::Record { offset, .. } if offset <= next => {}
            Found::Failed => self.searches = self.searches.saturating_sub(1),
            _ => self.ceiling = Some(self.ceiling.map_or(time, |ceiling| ceiling.min(time))),
        }
    }

    /// A record that has been deleted no longer keeps later ones from expiring.
    pub fn forget_below(&mut self, start: i64) {
        if self.newest_before.is_some_and(|(offset, _)| offset < start) {
            (self.newest_before, self.searches) = (None, 0);
        }
    }

    /// The time to search for, to learn whether a record at `next` that is stamped `stamp` is as near to expiry
    /// as it seems. In a log whose stamps are in order, one search settles it. `now` is wall time.
    pub fn search_time(
        &self,
        (next, stamp): (i64, Timestamp),
        config: &TopicConfig,
        log: &Log,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let retention = config.retention.filter(|_| config.deletes && self.searches < MAX_SEARCHES)?;
        let is_old = |time| now.since(time) > retention / 2;
        let (offset, newest) = self.newest_before.unwrap_or((next, stamp));
        // `retention.bytes` deletes records near the log start first, so look for one that is nearer to the cursor.
        let is_far = config.retention_bytes.is_some() && next - offset > (next - log.start) / 10;
        let ceiling = self.ceiling.unwrap_or(now).min(now);
        let step = if is_old(newest) { retention / RETENTION_STEPS } else { Duration::ZERO };
        let step = step.max(Duration::from_secs(1));
        let is_wanted = is_old(stamp) && (is_old(newest) || is_far) && ceiling.since(newest) > step;
        is_wanted.then(|| {
            if self.searches == 0 && is_old(newest) { newest + step } else { between(newest, ceiling, 0.5) }
        })
    }
}
