//! How much may be fetched: in all, within the read budget, and from each broker, so that its reply arrives in time
//! over a slow link.

use std::time::Duration;

use foldhash::HashMap;

use crate::model::{BrokerId, Context, FetchRequest, Fetched, Period, Poll, Timestamp};

/// A batch larger than this is still read, as the first of its request.
pub(super) const MAX_REQUEST_BYTES: u32 = 2 << 20;
const MIN_REQUEST_BYTES: u32 = 16 << 10;
/// Pauses double up to 16 polls, for a link that cannot carry even one batch in time.
const MAX_DOUBLINGS: u32 = 4;
/// Records that came since the last poll are read only until a poll has spent this share of what it earns. Groups
/// that keep up have new ones at every poll, and would otherwise use the whole budget for ever.
const RECENT_SHARE: f64 = 0.1;
/// Replies are often smaller than their limits, so every round leaves some of the balance. Less than this share of what
/// a poll earns is kept for the next poll, and not spent in ever smaller rounds.
const SMALLEST_ROUND_SHARE: f64 = 0.1;

#[derive(Default)]
pub(super) struct FetchLimits {
    pub budget: Budget,
    /// Only brokers that have lost a reply.
    brokers: HashMap<BrokerId, Limit>,
    /// Allows no more fetches in this poll.
    pub stopped: bool,
}

struct Limit {
    bytes: u32,
    last_loss: Poll,
    doublings: u32,
    /// The polls without a Fetch that are still to come, this one included.
    paused_polls: u32,
}

impl FetchLimits {
    pub fn begin_poll(&mut self, context: &Context) {
        self.budget.refill(context);
        self.stopped = false;
        self.brokers.values_mut().for_each(|limit| limit.paused_polls = limit.paused_polls.saturating_sub(1));
    }

    /// `None` if the broker is not to be asked.
    pub fn request_bytes(&self, broker: BrokerId) -> Option<u32> {
        match self.brokers.get(&broker) {
            _ if self.stopped => None,
            Some(limit) => (limit.paused_polls == 0).then_some(limit.bytes),
            None => Some(MAX_REQUEST_BYTES),
        }
    }

    pub fn record_loss(&mut self, request: &FetchRequest, poll: Poll) {
        // The broker may have sent all that was asked for, so all of it is charged.
        self.budget.spend(request.max_bytes as usize);
        let doublings = match self.brokers.get(&request.broker) {
            Some(earlier) if earlier.last_loss == poll => return,
            Some(earlier) if !Period::CONFIGS.is_due(Some(earlier.last_loss), poll) => {
                (earlier.doublings + 1).min(MAX_DOUBLINGS)
            }
            _ => 0,
        };
        let bytes = (request.max_bytes / 4).max(MIN_REQUEST_BYTES);
        self.brokers.insert(
            request.broker,
            Limit { bytes, last_loss: poll, doublings, paused_polls: 1 << doublings },
        );
    }

    /// Raises the limit to the bytes that would arrive in a third of `timeout`, at the speed of a reply that took
    /// `took`. It at most doubles, because buffers on the way make a short reply look quick.
    pub fn record_speed(&mut self, broker: BrokerId, results: &[Fetched], took: Duration, timeout: Duration) {
        let Some(limit) = self.brokers.get_mut(&broker) else { return };
        let bytes = |fetched: &Fetched| if let Fetched::Batches { bytes, .. } = fetched { *bytes } else { 0 };
        let capacity = results.iter().map(bytes).sum::<usize>() as f64 * (timeout / 3).div_duration_f64(took);
        limit.bytes = (capacity as u32).clamp(limit.bytes, limit.bytes * 2).min(MAX_REQUEST_BYTES);
    }
}

/// The token bucket that record reads draw on.
#[derive(Default)]
pub(super) struct Budget {
    /// Below zero after a batch that was larger than the balance. Nothing is read until that is repaid.
    pub balance: i64,
    burst: i64,
    refilled_at: Option<Timestamp>,
    /// Recent records are read only while the balance is above this.
    pub floor_for_recent: i64,
    smallest_round: i64,
}

impl Budget {
    fn refill(&mut self, context: &Context) {
        let (settings, now) = (&context.settings.reads, context.now);
        self.burst = if settings.bytes_per_second == 0 {
            0
        } else {
            settings.burst_bytes.try_into().unwrap_or(i64::MAX)
        };
        let earned = match self.refilled_at.replace(now) {
            Some(last) => (now.since(last).as_secs_f64() * settings.bytes_per_second as f64) as i64,
            None => self.burst,
        };
        self.balance = self.balance.saturating_add(earned).min(self.burst);
        let per_poll = context.settings.poll_interval.as_secs_f64() * settings.bytes_per_second as f64;
        self.floor_for_recent = self.balance.saturating_sub((per_poll * RECENT_SHARE).ceil() as i64).max(0);
        self.smallest_round = (per_poll.min(self.burst as f64) * SMALLEST_ROUND_SHARE) as i64;
    }

    pub fn is_worth_a_round(&self, is_first_round: bool) -> bool {
        self.balance > if is_first_round { 0 } else { self.smallest_round }
    }

    /// The part of the budget that is kept for reads which can change a group's lag or age.
    pub fn reserve(&self) -> i64 {
        self.burst / 4
    }

    pub fn spend(&mut self, bytes: usize) {
        self.balance = self.balance.saturating_sub(bytes.try_into().unwrap_or(i64::MAX));
    }
}
