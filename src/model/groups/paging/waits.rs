//! A group's wait over the last three quarters of an hour, and whether it is rising, level or falling.
//!
//! The wait climbs between commits and drops at each, so a trend is read from the low points of several
//! minutes. Five minutes hold a whole commit period of most consumers, and eleven hold a ten-minute checkpoint.
//! For example, lows of 0, 50, 100 and 150 s in four spans of five minutes are three rises, which is growth.
//! Lows of 0, 200, 200 and 200 s are a single step, which is not.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::Timestamp;

/// Four spans of eleven minutes.
const KEPT_MINUTES: u32 = 44;
/// Two waits this close, in seconds, count as level.
const LEVEL: f32 = 5.0;
/// Polls can miss the lowest point of a long commit period by up to a minute, so three rises add up to that.
const CLEAR_RISE: f32 = 20.0;
/// Where the wait varies by no more than this within five minutes, any rise above `LEVEL` counts.
const SMOOTH: f32 = 90.0;

#[derive(Default)]
pub(super) struct WaitHistory {
    /// Oldest first.
    minutes: VecDeque<Minute>,
    origin: Option<Timestamp>,
    this_minute: u32,
}

#[derive(Clone, Copy)]
struct Minute {
    number: u32,
    low: f32,
    high: f32,
}

impl WaitHistory {
    pub fn record(&mut self, wait: Option<Duration>, now: Timestamp) {
        let number = (now.since(*self.origin.get_or_insert(now)).as_secs() / 60) as u32;
        self.this_minute = number;
        while self.minutes.pop_front_if(|old| number.saturating_sub(old.number) > KEPT_MINUTES).is_some() {}
        let Some(wait) = wait.map(|wait| wait.as_secs_f32()) else { return };
        match self.minutes.back_mut().filter(|last| last.number == number) {
            Some(last) => (last.low, last.high) = (last.low.min(wait), last.high.max(wait)),
            None => self.minutes.push_back(Minute { number, low: wait, high: wait }),
        }
    }

    /// The `length` minutes that ended `ago` minutes ago, with the minute in which they ended.
    fn span(&self, length: u32, ago: u32) -> impl Iterator<Item = &Minute> {
        let age = |minute: &Minute| self.this_minute.saturating_sub(minute.number);
        let newest_first = self.minutes.iter().rev();
        newest_first
            .skip_while(move |minute| age(minute) < ago)
            .take_while(move |minute| age(minute) <= ago + length)
    }

    /// In seconds. It is NaN for a span without a reading, so that every comparison with it is false.
    pub fn low(&self, length: u32, ago: u32) -> f32 {
        self.span(length, ago).map(|minute| minute.low).fold(f32::NAN, f32::min)
    }

    /// As `low`.
    pub fn high(&self, length: u32, ago: u32) -> f32 {
        self.span(length, ago).map(|minute| minute.high).fold(f32::NAN, f32::max)
    }

    /// Whether the low points have risen three times in a row, and the high points have not levelled off.
    pub fn keeps_rising(&self) -> bool {
        let rise = |length, ago| self.low(length, ago) - self.low(length, ago + length);
        let rose_in_five = |ago| {
            let is_smooth = self.high(5, ago) - self.low(5, ago) <= SMOOTH;
            rise(5, ago) >= if is_smooth { LEVEL } else { CLEAR_RISE }
        };
        let in_fives = [0, 5, 10].into_iter().all(rose_in_five)
            && self.high(5, 0) - self.high(5, 5) >= LEVEL
            // A commit period that drifts against the polls looks like a rise, but never of over a minute.
            && [10, 21, 32].into_iter().any(|ago| self.high(5, 0) - self.low(11, ago) > 60.0);
        in_fives
            || ([0, 11, 22].into_iter().all(|ago| rise(11, ago) >= CLEAR_RISE)
                && self.high(11, 0) - self.high(11, 11) >= 2.0 * LEVEL)
    }

    /// The highest wait three minutes from now, if it goes on rising as it did in the last three.
    pub fn in_three_minutes(&self) -> f32 {
        2.0 * self.high(1, 0) - self.high(1, 3)
    }

    /// Whether the last eleven minutes brought no higher wait than the eleven before.
    pub fn has_levelled_off(&self) -> bool {
        self.high(11, 0) - self.high(11, 11) < LEVEL
    }

    /// For a wait past `limit`: whether nothing shows it falling, as the wait of a replay does.
    pub fn is_not_falling(&self, wait: f32, limit: f32) -> bool {
        let is_at_its_highest = wait >= self.high(11, 0) - LEVEL;
        let climbs_since_crossing = wait >= self.high(2, 0) - LEVEL && self.low(11, 0) <= limit;
        let stays_high = self.low(15, 0) > limit
            && self.span(1, 15).next().is_some()
            && self.high(11, 0) >= self.high(11, 11) - LEVEL;
        is_at_its_highest || climbs_since_crossing || stays_high
    }

    /// Whether the wait has fallen by more than a commit period and a poll can explain.
    pub fn has_fallen(&self, wait: f32) -> bool {
        wait < self.high(11, 0) - 75.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first minute of ninety in which `holds`, polling every 15 s a wait that is a function of the minute.
    fn first(wait: impl Fn(f64) -> f64, holds: impl Fn(&WaitHistory, f32) -> bool) -> Option<u32> {
        let mut history = WaitHistory::default();
        let poll = (0..360).find(|&poll| {
            let wait = wait(f64::from(poll) / 4.0);
            history.record(
                Some(Duration::from_secs_f64(wait)),
                Timestamp::from_millis(i64::from(poll) * 15_000),
            );
            holds(&history, wait as f32)
        });
        poll.map(|poll| poll / 4)
    }

    fn first_rise(wait: impl Fn(f64) -> f64) -> Option<u32> {
        first(wait, |history, _| history.keeps_rising())
    }

    /// Level until minute 10, and from then on rising by this much a minute, up to `most`.
    fn ramp(pace: f64, most: f64) -> impl Fn(f64) -> f64 {
        move |minute| ((minute - 10.0).max(0.0) * pace).min(most)
    }

    /// The time since the last commit, in seconds.
    fn saw(period: f64, minute: f64) -> f64 {
        (minute * 60.0) % period
    }

    #[test]
    fn a_steady_rise_shows_in_a_quarter_of_an_hour_and_a_slow_one_once_it_adds_up() {
        assert_eq!(first_rise(ramp(30.0, f64::MAX)), Some(26));
        assert_eq!(first_rise(ramp(3.0, f64::MAX)), Some(30));
        assert!(first_rise(|minute| 12.0 * minute + saw(60.0, minute)) < Some(20));
        assert!(first_rise(|minute| 15.0 * minute + saw(600.0, minute)).is_some_and(|minute| minute < 50));
    }

    #[test]
    fn saws_steps_and_short_rises_are_no_growth() {
        // Periods close to a multiple of the poll's drift against it, which looks like a slow trend.
        for period in [14.9, 58.0, 59.7, 60.0, 235.0, 600.0] {
            assert_eq!(first_rise(|minute| 50.0 + saw(period, minute)), None, "{period}");
        }
        assert_eq!(first_rise(ramp(1e6, 200.0)), None);
        assert_eq!(first_rise(|minute| ramp(1e6, 200.0)(minute) + saw(13.0, minute)), None);
        assert_eq!(first_rise(ramp(25.0, 250.0)), None);
        assert_eq!(first_rise(ramp(2.0, 58.0)), None);
    }

    #[test]
    fn a_replay_is_falling_and_a_wait_that_stays_high_is_not() {
        let after_two_minutes = |wait: &dyn Fn(f64) -> f64| {
            first(wait, |history, wait| history.this_minute >= 2 && history.is_not_falling(wait, 300.0))
        };
        assert_eq!(after_two_minutes(&|minute| 90_000.0 - 600.0 * minute), None);
        assert_eq!(after_two_minutes(&|_| 1000.0), Some(2));
        assert!(after_two_minutes(&|minute| 1000.0 + saw(120.0, minute)).is_some());
    }
}
