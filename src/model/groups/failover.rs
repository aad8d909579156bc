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
    /// Since when it has answered, until it is first believed.
    new_since: Option<Timestamp>,
    /// The polls begun since its last answer. One that overruns is still only one.
    polls_since_reply: u8,
}

impl FailoverGuard {
    pub fn begin_poll(&mut self) {
        self.polls_since_reply = self.polls_since_reply.saturating_add(1);
    }

    pub fn record_reply(&mut self, broker: Option<BrokerId>, now: Timestamp) {
        let (is_other, after_outage) = (self.broker != broker, self.polls_since_reply > OUTAGE_POLLS);
        // Either alone does not prolong a doubt: some services answer from any broker, and some brokers seldom.
        let begins = if self.is_new() { is_other && after_outage } else { is_other || after_outage };
        if begins {
            self.new_since = Some(now);
        }
        (self.broker, self.polls_since_reply) = (broker, 0);
    }

    pub fn is_new(&self) -> bool {
        self.new_since.is_some()
    }

    /// Only a new one that takes back what was known is doubted, and only for a while.
    pub fn accepts_reply(&mut self, has_lower_offsets: impl FnOnce() -> bool, now: Timestamp) -> bool {
        self.new_since =
            self.new_since.filter(|since| now.since(*since) < TIME_TO_CATCH_UP && has_lower_offsets());
        !self.is_new()
    }
}
