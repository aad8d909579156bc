//! How much one Fetch may ask of each broker, so that its reply arrives in time over a slow link.

use foldhash::HashMap;

use crate::model::{BrokerId, FetchRequest, Period, Poll};

/// A batch larger than this is still read, as the first of its request.
pub(super) const MAX_REQUEST_BYTES: u32 = 2 << 20;
const MIN_REQUEST_BYTES: u32 = 16 << 10;
/// Pauses double up to 16 polls, for a link that cannot carry even one batch in time.
const MAX_DOUBLINGS: u32 = 4;

#[derive(Default)]
pub(in crate::model) struct FetchLimits {
    /// Only brokers that have lost a reply.
    brokers: HashMap<BrokerId, Limit>,
    stopped: bool,
}

struct Limit {
    bytes: u32,
    last_loss: Poll,
    doublings: u32,
    /// The polls without a Fetch that are still to come, this one included.
    paused_polls: u32,
}

impl FetchLimits {
    pub(super) fn begin_poll(&mut self) {
        self.stopped = false;
        self.brokers.values_mut().for_each(|limit| limit.paused_polls = limit.paused_polls.saturating_sub(1));
    }

    /// Allows no more fetches in this poll.
    pub(super) fn stop(&mut self) {
        self.stopped = true;
    }

    /// `None` if the broker is not to be asked.
    pub(super) fn request_bytes(&self, broker: BrokerId) -> Option<u32> {
        match self.brokers.get(&broker) {
            _ if self.stopped => None,
            Some(limit) => (limit.paused_polls == 0).then_some(limit.bytes),
            None => Some(MAX_REQUEST_BYTES),
        }
    }

    pub(super) fn record_loss(&mut self, request: &FetchRequest, poll: Poll) {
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

    /// The limit at most doubles, because buffers on the way make a short reply look quick.
    pub fn record_capacity(&mut self, broker: BrokerId, bytes: u32) {
        if let Some(limit) = self.brokers.get_mut(&broker) {
            limit.bytes = bytes.clamp(limit.bytes, limit.bytes * 2).min(MAX_REQUEST_BYTES);
        }
    }
}
