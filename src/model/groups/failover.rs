//! Whether to believe what a broker says of a group's commits.
//!
//! A coordinator answers from its own high watermark. After it takes over, or restarts, that trails until its
//! followers have fetched from it. Meanwhile it leaves out the last commits, or the whole group, and reports no error.

use std::time::Duration;

use crate::model::{BrokerId, Timestamp};

/// By default a silent follower can hold a high watermark back for 45 s.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(60);
/// After this many polls without an answer, the same broker may have restarted.
const OUTAGE_POLLS: u8 = 3;

#[derive(Default)]
pub(super) struct FailoverGuard {
    /// The broker that answered last.
    broker: Option<BrokerId>,
    /// When that broker took over. `None` once one of its replies has been accepted.
    new_since: Option<Timestamp>,
    /// Counted in polls and not in time, so that one slow poll is not taken for an outage.
    polls_since_reply: u8,
}

impl FailoverGuard {
    pub fn begin_poll(&mut self) {
        self.polls_since_reply = self.polls_since_reply.saturating_add(1);
    }

    pub fn record_reply(&mut self, broker: Option<BrokerId>, now: Timestamp) {
        let (is_other, after_outage) = (self.broker != broker, self.polls_since_reply > OUTAGE_POLLS);
        // While replies are being ignored, only both signs together restart the wait. Some services answer from any
        // broker, and some brokers seldom answer, so either sign alone could prolong it for ever.
        let begins = if self.is_new() { is_other && after_outage } else { is_other || after_outage };
        if begins {
            self.new_since = Some(now);
        }
        (self.broker, self.polls_since_reply) = (broker, 0);
    }

    pub fn is_new(&self) -> bool {
        self.new_since.is_some()
    }

    /// For 60 s after the coordinator changes, ignores replies whose offsets are lower than the ones we have.
    pub fn accepts_reply(&mut self, has_lower_offsets: impl FnOnce() -> bool, now: Timestamp) -> bool {
        self.new_since =
            self.new_since.filter(|since| now.since(*since) < TIME_TO_CATCH_UP && has_lower_offsets());
        !self.is_new()
    }
}
