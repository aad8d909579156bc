//! The usual forecast, for comparison: PromQL's `predict_linear` over the last hour of free bytes.

use std::collections::VecDeque;
use std::time::Duration;

use plimsoll::model::{LogDir, Timestamp};

use crate::simulator::{DAY, HOUR, MINUTE};

#[derive(Default)]
pub struct StraightLine {
    samples: VecDeque<(Timestamp, f64)>,
}

impl StraightLine {
    /// Takes a sample a minute, and returns the time until full if that is within 30 days.
    pub fn forecast(&mut self, now: Timestamp, dir: &LogDir) -> Option<Duration> {
        let available = dir.fullness?.available_bytes as f64;
        if self.samples.back().is_none_or(|(last, _)| now.since(*last) >= MINUTE) {
            self.samples.push_back((now, available));
        }
        while self.samples.pop_front_if(|(time, _)| now.since(*time) > HOUR).is_some() {}

        let (mut count, mut x, mut y, mut xx, mut xy) = (0.0, 0.0, 0.0, 0.0, 0.0);
        for &(time, bytes) in &self.samples {
            let (ago, above) = (now.since(time).as_secs_f64(), bytes - available);
            (count, x, y, xx, xy) = (count + 1.0, x + ago, y + above, xx + ago * ago, xy + ago * above);
        }
        let falling = (count * xy - x * y) / (count * xx - x * x);
        let fitted = available + (y - falling * x) / count;
        let left = Duration::try_from_secs_f64(fitted.max(0.0) / falling).ok()?;
        (falling > 0.0 && left < DAY * 30).then_some(left)
    }
}
