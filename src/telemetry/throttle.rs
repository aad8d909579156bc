//! Keeps a fault that recurs on every poll from filling the log.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

/// Past this many distinct faults, more lines would tell the reader nothing.
const MAX_KEYS: usize = 1024;

/// Decides whether a warning about `K` may be logged again.
#[derive(Debug)]
pub struct Throttle<K> {
    period: Duration,
    last_logged: HashMap<K, Instant>,
}

impl<K: Hash + Eq> Throttle<K> {
    /// Lets each key through at most once a period.
    pub fn every(period: Duration) -> Self {
        Self { period, last_logged: HashMap::new() }
    }

    /// Lets each key through once, until it is dropped by [`Self::retain`].
    pub fn once() -> Self {
        Self::every(Duration::MAX)
    }

    pub fn allow(&mut self, key: K) -> bool {
        self.allow_at(key, Instant::now())
    }

    /// Forgets the faults that have ended, so that their return is logged at once.
    pub fn retain(&mut self, mut continues: impl FnMut(&K) -> bool) {
        self.last_logged.retain(|key, _| continues(key));
    }

    fn allow_at(&mut self, key: K, now: Instant) -> bool {
        let period = self.period;
        let recent = |logged: &Instant| now.duration_since(*logged) < period;
        if self.last_logged.get(&key).is_some_and(recent) {
            return false;
        }
        if self.last_logged.len() >= MAX_KEYS {
            self.last_logged.retain(|_, logged| recent(logged));
        }
        let has_room = self.last_logged.len() < MAX_KEYS;
        if has_room {
            self.last_logged.insert(key, now);
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn each_key_passes_once_a_period() {
        let (mut throttle, start) = (Throttle::every(MINUTE), Instant::now());
        assert!(throttle.allow_at("a", start));
        assert!(throttle.allow_at("b", start));
        assert!(!throttle.allow_at("a", start + MINUTE / 2));
        assert!(throttle.allow_at("a", start + MINUTE));
    }

    #[test]
    fn a_fault_that_ended_is_logged_when_it_returns() {
        let mut throttle = Throttle::once();
        assert!(throttle.allow("a"));
        assert!(!throttle.allow("a"));
        throttle.retain(|_| false);
        assert!(throttle.allow("a"));
    }

    #[test]
    fn a_flood_of_keys_is_cut_off_until_they_expire() {
        let (mut throttle, start) = (Throttle::every(MINUTE), Instant::now());
        assert_eq!((0..5000).filter(|key| throttle.allow_at(*key, start)).count(), MAX_KEYS);
        assert!(throttle.allow_at(5000, start + MINUTE));
    }
}
