//! The token bucket that record reads draw on.

use crate::model::{ReadSettings, Timestamp};

#[derive(Default)]
pub(super) struct Budget {
    /// Below zero after a batch that was larger than the balance. Nothing is read until that is repaid.
    balance: i64,
    burst: i64,
    refilled_at: Option<Timestamp>,
}

impl Budget {
    pub fn refill(&mut self, settings: &ReadSettings, now: Timestamp) {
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
    }

    pub fn balance(&self) -> i64 {
        self.balance
    }

    /// The part of the budget that is kept for reads which can change a group's lag or age.
    pub fn reserve(&self) -> i64 {
        self.burst / 4
    }

    pub fn spend(&mut self, bytes: usize) {
        self.balance = self.balance.saturating_sub(bytes.try_into().unwrap_or(i64::MAX));
    }
}
