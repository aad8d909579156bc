//! Bytes over time, in a bounded number of points.
//!
//! Points are dropped where the curve is straight, so a change of rate keeps its exact time however long
//! ago it was, and an idle topic costs two points.

/// This comes to a kilobyte of memory for each topic and each log directory.
const MAX_POINTS: usize = 64;
/// How far a stretch may stray from a straight line, as a share of its rise, and still count as one rate.
const STRAIGHTNESS: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::model) struct Point {
    /// Seconds since the epoch.
    pub time: f64,
    pub bytes: f64,
}

impl Point {
    /// The value at `time` of the line through two points of different times.
    pub fn interpolate(self, other: Self, time: f64) -> f64 {
        self.bytes + (other.bytes - self.bytes) * ((time - self.time) / (other.time - self.time))
    }
}

/// A rate that has held up to the curve's last point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::model) struct SteadyRate {
    pub bytes_per_second: f64,
    /// The length of the longest rising stretch that had one rate.
    pub seconds: f64,
}

#[derive(Clone, Debug, Default)]
pub(in crate::model) struct Curve {
    /// Strictly ascending in time.
    points: Vec<Point>,
}

impl Curve {
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    pub fn first(&self) -> Option<Point> {
        self.points.first().copied()
    }

    pub fn last(&self) -> Option<Point> {
        self.points.last().copied()
    }

    /// The seconds from the first point to the last.
    pub fn span(&self) -> f64 {
        self.first().zip(self.last()).map_or(0.0, |(first, last)| last.time - first.time)
    }

    pub fn clear(&mut self) {
        self.points.clear();
    }

    /// Adds the latest point. If the clock was set back, the history moves back with it.
    pub fn push(&mut self, point: Point) {
        if let Some(last) = self.points.pop_if(|last| last.time >= point.time) {
            self.points.iter_mut().for_each(|earlier| earlier.time -= last.time - point.time);
        }
        if let [.., before, last] = &mut self.points[..]
            && before.bytes == point.bytes
            && last.bytes == point.bytes
        {
            *last = point;
            return;
        }
        self.thin();
        self.points.push(point);
    }

    /// Extends a rising curve into the past.
    pub fn push_earlier(&mut self, point: Point) {
        if let Some(first) = self.first().filter(|first| point.time < first.time) {
            self.thin();
            self.points.insert(0, Point { bytes: point.bytes.min(first.bytes), ..point });
        }
    }

    /// A copy of a rising curve whose rise up to the level `bytes` is `scale` times as large.
    pub fn scaled_below(&self, bytes: f64, scale: f64) -> Self {
        let scaled = |point: &Point| match point.bytes < bytes {
            true => Point { bytes: bytes - (bytes - point.bytes) * scale, ..*point },
            false => *point,
        };
        Self { points: self.points.iter().map(scaled).collect() }
    }

    /// Makes room for one point, by dropping the one whose loss changes the curve least. That change is divided
    /// by the point's age to the power of ¾, so that recent points are kept more densely. With the plain age,
    /// recent noise would push out old changes of rate, which matter again when their records expire.
    fn thin(&mut self) {
        let Some(last) = self.last().filter(|_| self.points.len() >= MAX_POINTS) else { return };
        let loss = |three: &[Point]| {
            let age = last.time - three[1].time;
            (three[1].bytes - three[0].interpolate(three[2], three[1].time)).abs() / (age * age.sqrt()).sqrt()
        };
        let least = self.points.windows(3).map(loss).enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((before, _)) = least {
            self.points.remove(before + 1);
        }
    }

    /// The value at `time`. The curve is level beyond both ends.
    pub fn at(&self, time: f64) -> f64 {
        let after = self.points.partition_point(|point| point.time <= time);
        match (self.points[..after].last(), self.points.get(after)) {
            (Some(before), Some(&after)) => before.interpolate(after, time),
            (Some(only), None) | (None, Some(only)) => only.bytes,
            (None, None) => 0.0,
        }
    }

    /// The mean rate over the last `window` seconds, or over as many as are known.
    pub fn rate(&self, window: f64) -> f64 {
        let window = window.min(self.span());
        match self.last() {
            Some(last) if window > 0.0 => (last.bytes - self.at(last.time - window)) / window,
            _ => 0.0,
        }
    }

    /// Like [`Self::rate`], but counted from the highest level of the two windows before, so that a
    /// sawtooth which only returns to its old peak does not rise.
    pub fn rate_above_peaks(&self, window: f64) -> f64 {
        let window = window.min(self.span() / 2.0);
        let Some(last) = self.last().filter(|_| window > 0.0) else { return 0.0 };
        let before = last.time - 3.0 * window..last.time - window;
        let peaks = self.points.iter().filter(|point| before.contains(&point.time));
        let peak = peaks.fold(self.at(before.end), |peak, point| peak.max(point.bytes));
        (last.bytes - peak).max(0.0) / window
    }

    /// The fastest rate that has held steady up to now for at least `shortest` seconds. A bulk load that has
    /// ended has none. A job that writes every hour has its mean once it has run ten times, because each of its
    /// steps is then within `STRAIGHTNESS` of the line.
    pub fn sustained(&self, shortest: f64) -> SteadyRate {
        let mut steady = SteadyRate::default();
        let Some((&last, earlier)) = self.points.split_last() else { return steady };
        for (index, &first) in earlier.iter().enumerate() {
            let (rise, seconds) = (last.bytes - first.bytes, last.time - first.time);
            let near_line = |point: &Point| {
                (point.bytes - first.interpolate(last, point.time)).abs() <= STRAIGHTNESS * rise
            };
            let faster = rise / seconds > steady.bytes_per_second;
            if faster && seconds >= shortest && earlier[index..].iter().all(near_line) {
                steady =
                    SteadyRate { bytes_per_second: rise / seconds, seconds: seconds.max(steady.seconds) };
            }
        }
        steady
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampled(seconds: u32, bytes: impl Fn(f64) -> f64) -> Curve {
        let mut curve = Curve::default();
        (0..=seconds).map(f64::from).for_each(|time| curve.push(Point { time, bytes: bytes(time) }));
        curve
    }

    #[test]
    fn an_old_change_of_rate_keeps_its_time_in_bounded_room() {
        let curve = sampled(10_000, |time| time + 4.0 * (time - 1234.0).max(0.0));
        assert!(curve.points.capacity() <= MAX_POINTS);
        assert!((curve.at(1234.0) - 1234.0).abs() < 1e-6);
        assert!((curve.rate(8000.0) - 5.0).abs() < 1e-9);
    }

    #[test]
    fn an_idle_curve_has_two_points() {
        assert_eq!(sampled(1000, |_| 7.0).points.len(), 2);
    }

    #[test]
    fn a_load_that_has_ended_has_no_rate() {
        let curve = sampled(100, |time| 1000.0 * time.min(50.0));
        assert_eq!(curve.sustained(0.0), SteadyRate::default());
    }

    #[test]
    fn a_job_that_repeats_has_its_mean_rate_between_runs() {
        let curve = sampled(1490, |time| 600.0 * (time / 60.0).floor());
        assert!((curve.sustained(0.0).bytes_per_second - 10.0).abs() < 1.0);
    }

    #[test]
    fn a_level_sawtooth_does_not_rise() {
        let curve = sampled(299, |time| time % 100.0);
        assert!(curve.rate(50.0) > 0.9);
        assert_eq!(curve.rate_above_peaks(50.0), 0.0);
    }

    #[test]
    fn a_clock_that_is_set_back_keeps_the_rate() {
        let mut curve = sampled(100, |time| 3.0 * time);
        curve.push(Point { time: 20.0, bytes: 303.0 });
        assert!((curve.rate(100.0) - 3.03).abs() < 1e-9);
    }
}
