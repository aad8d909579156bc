//! The time until full against the truth, with a straight line beside it on the same runs.
//!
//! With `--nocapture`, these tests print the comparison in `docs/disks.md`.

use std::time::Duration;

use plimsoll::model::LogDir;

use super::disk;
use super::straight_line::StraightLine;
use crate::simulator::{Cluster, DAY, Exporter, GB, HOUR, MB, MINUTE, SECOND, Topic};

const TOLERANCE: f64 = 0.1;
/// Closer to the end than this, which retention check comes first is most of the answer.
const LAST_STRETCH: Duration = Duration::from_secs(15 * 60);

/// Two brokers that each hold three topics of unequal rates, retentions and partitions.
fn cluster(seed: u64, retention_hours: std::ops::Range<u32>) -> Cluster {
    let mut cluster = Cluster::new(seed, 2);
    for name in ["clicks", "orders", "traces"] {
        let random = &mut cluster.random;
        let mut topic = Topic::new(name, random.u64(2 * MB..10 * MB))
            .retention(Some(HOUR * random.u32(retention_hours.clone())))
            .segment_bytes(random.u64(GB / 4..=GB));
        topic.in_phase = random.bool();
        let weights: Vec<_> = (0..random.usize(2..=5)).map(|_| 1.0 + random.f64()).collect();
        let topic = cluster.create(topic, weights.len(), 2);
        topic.partitions.iter_mut().zip(weights).for_each(|(partition, weight)| partition.weight = weight);
    }
    cluster
}

/// The same, run until retention deletes as much as arrives, on disks that are then `ratio` full.
fn in_balance(
    seed: u64,
    retention_hours: std::ops::Range<u32>,
    ratio: f64,
    shape: fn(&mut Topic),
) -> Cluster {
    let mut cluster = cluster(seed, retention_hours.clone());
    cluster.topics.iter_mut().for_each(shape);
    cluster.run(HOUR * (retention_hours.end + 3));
    cluster.set_used_ratio(ratio);
    cluster
}

fn multiply_inflow(cluster: &mut Cluster, factor: f64) {
    cluster.topics.iter_mut().for_each(|topic| topic.load.records_per_second *= factor);
}

/// Our forecast and the straight line's, poll by poll.
struct Rivals {
    exporter: Exporter,
    line: StraightLine,
}

impl Rivals {
    fn new(poll_interval: Duration) -> Self {
        Self { exporter: Exporter::polling_every(poll_interval), line: StraightLine::default() }
    }

    fn tick(&mut self, cluster: &mut Cluster) -> (LogDir, [Option<Duration>; 2]) {
        let dir = disk(&self.exporter.tick(cluster)).clone();
        let forecasts = [dir.full_in, self.line.forecast(cluster.now, &dir)];
        (dir, forecasts)
    }

    fn watch(&mut self, cluster: &mut Cluster, duration: Duration) {
        let until = cluster.now + duration;
        while cluster.now < until {
            self.tick(cluster);
        }
    }

    /// Runs until the disk is full, and returns both errors at each poll after the first tenth of that time.
    fn errors_until_full(&mut self, cluster: &mut Cluster, last_stretch: Duration) -> Vec<[f64; 2]> {
        let began = cluster.now;
        let mut forecasts = Vec::new();
        while cluster.used_bytes(0) < cluster.brokers[0].capacity {
            forecasts.push((self.tick(cluster).1, cluster.now));
            assert!(cluster.now.since(began) < DAY * 7, "the disk does not fill");
        }
        let judged = began + cluster.now.since(began) / 10..cluster.now - last_stretch;
        let errors = forecasts.into_iter().filter(|(_, at)| judged.contains(at));
        errors.map(|(both, at)| both.map(|own| error(own, cluster.now.since(at)))).collect()
    }
}

fn error(forecast: Option<Duration>, truth: Duration) -> f64 {
    forecast.map_or(f64::INFINITY, |forecast| (forecast.div_duration_f64(truth) - 1.0).abs())
}

fn assert_accurate(scene: &str, errors: &[[f64; 2]]) {
    let worst = |whose: usize| errors.iter().map(|both| both[whose]).fold(0.0, f64::max);
    let describe = |whose: usize| {
        let within = errors.iter().filter(|both| both[whose] <= TOLERANCE).count();
        format!(
            "{:.1}% within 10%, worst {:.0}%",
            100.0 * within as f64 / errors.len() as f64,
            100.0 * worst(whose)
        )
    };
    println!("| {scene} | {} forecasts | {} | {} |", errors.len(), describe(0), describe(1));
    assert!(!errors.is_empty() && worst(0) <= TOLERANCE, "{scene}: {}", describe(0));
}

/// The conditions of the shipped `KafkaDiskFillingUp` page, without its `for`.
fn pages(dir: &LogDir, forecast: Option<Duration>) -> bool {
    let used = dir.fullness.unwrap().used_ratio();
    forecast.is_some_and(|left| left < HOUR || (left < HOUR * 4 && used > 0.6))
}

/// Counts of polls on disks that never fill: ours, then the straight line's.
#[derive(Debug, Default)]
struct Alarms {
    polls: u32,
    forecasts: [u32; 2],
    pages: [u32; 2],
}

impl Alarms {
    fn watch(&mut self, cluster: &mut Cluster, poll_interval: Duration, duration: Duration) {
        let mut rivals = Rivals::new(poll_interval);
        let until = cluster.now + duration;
        while cluster.now < until {
            let (dir, forecasts) = rivals.tick(cluster);
            assert!(dir.fullness.unwrap().used_ratio() < 0.9, "the scene is not a safe one");
            self.polls += 1;
            for (whose, forecast) in forecasts.into_iter().enumerate() {
                self.forecasts[whose] += u32::from(forecast.is_some());
                self.pages[whose] += u32::from(pages(&dir, forecast));
            }
        }
    }

    fn print(&self, scene: &str) {
        let describe =
            |whose: usize| format!("{} forecasts, {} paging", self.forecasts[whose], self.pages[whose]);
        println!("| {scene} | {} polls | {} | {} |", self.polls, describe(0), describe(1));
    }
}

#[test]
fn a_steady_fill_is_forecast_within_a_tenth() {
    let mut errors = Vec::new();
    for seed in 0..6 {
        let mut cluster = cluster(seed, 100..168);
        cluster.run(HOUR * 4);
        let ratio = 0.4 + 0.4 * cluster.random.f64();
        cluster.set_used_ratio(ratio);
        errors.extend(Rivals::new(SECOND * 15).errors_until_full(&mut cluster, LAST_STRETCH));
    }
    assert_accurate("Steady fill", &errors);
}

#[test]
fn a_fill_that_retention_will_slow_is_forecast_within_a_tenth() {
    let mut errors = Vec::new();
    for seed in 0..4 {
        let mut cluster = cluster(seed, 100..168);
        cluster.topics[0].config.retention = Some(HOUR * 6);
        cluster.topics[1].config.retention_bytes = Some(30 * GB);
        cluster.run(HOUR * 4);
        cluster.set_used_ratio(0.5);
        // The level creeps up under a tall saw, so it takes longer to tell which tooth will reach the top.
        errors.extend(Rivals::new(SECOND * 30).errors_until_full(&mut cluster, HOUR * 2));
    }
    assert_accurate("Steady fill, two topics reach their limits on the way", &errors);
}

#[test]
fn a_fivefold_peak_over_a_disk_in_balance_is_forecast_within_a_tenth() {
    let mut errors = Vec::new();
    for seed in 0..12 {
        let mut cluster = in_balance(seed, 12..36, 0.4 + 0.03 * seed as f64, |_| {});
        let mut rivals = Rivals::new(SECOND * 15);
        rivals.watch(&mut cluster, HOUR);
        multiply_inflow(&mut cluster, 5.0);
        errors.extend(rivals.errors_until_full(&mut cluster, LAST_STRETCH));
    }
    assert_accurate("Fivefold peak on a disk in balance", &errors);
}

#[test]
fn a_peak_of_larger_records_is_forecast_like_one_of_more_records() {
    let mut errors = Vec::new();
    for seed in 0..2 {
        let mut cluster = in_balance(seed, 24..36, 0.4, |_| {});
        let mut rivals = Rivals::new(SECOND * 15);
        rivals.watch(&mut cluster, HOUR);
        cluster.topics.iter_mut().for_each(|topic| topic.load.record_bytes *= 3);
        errors.extend(rivals.errors_until_full(&mut cluster, LAST_STRETCH));
    }
    assert_accurate("Records three times as large", &errors);
}

#[test]
fn the_forecast_is_back_on_the_second_poll_after_a_restart() {
    let mut errors = Vec::new();
    for seed in 0..20 {
        let mut cluster = in_balance(seed, 12..36, 0.5, |_| {});
        multiply_inflow(&mut cluster, 5.0);
        let restart_after = MINUTE * cluster.random.u32(45..120);
        cluster.run(restart_after);
        let mut rivals = Rivals::new(SECOND * 15);
        rivals.tick(&mut cluster);
        let (forecasts, at) = (rivals.tick(&mut cluster).1, cluster.now);
        while cluster.used_bytes(0) < cluster.brokers[0].capacity {
            cluster.run(MINUTE);
        }
        errors.push(forecasts.map(|forecast| error(forecast, cluster.now.since(at))));
    }
    assert_accurate("Second poll after a restart during that peak", &errors);
}

#[test]
fn a_week_of_retention_sawtooth_at_70_percent_gives_no_forecast() {
    let mut alarms = Alarms::default();
    for (seed, retention_hours) in [(1, 1..2), (2, 12..36)] {
        let mut cluster = in_balance(seed, retention_hours, 0.7, |topic| topic.in_phase = true);
        alarms.watch(&mut cluster, MINUTE, DAY * 7);
    }
    alarms.print("A week of sawtooth at 70%");
    assert_eq!(alarms.forecasts[0], 0);
    assert!(alarms.forecasts[1] > 0);
}

#[test]
fn a_daily_fivefold_burst_on_a_40_percent_disk_never_pages() {
    let mut alarms = Alarms::default();
    for (seed, retention_hours) in [(1, 6..7), (2, 24..25), (3, 12..36)] {
        let mut cluster = in_balance(seed, retention_hours, 0.4, |topic| {
            topic.load.bursts = Some((DAY, MINUTE * 30, 5.0));
        });
        alarms.watch(&mut cluster, MINUTE, DAY * 2);
    }
    alarms.print("A daily 30-minute fivefold burst at 40%");
    assert_eq!(alarms.pages[0], 0);
}

#[test]
fn a_daily_wave_over_a_week_of_retention_gives_no_forecast() {
    let mut cluster = in_balance(1, 168..169, 0.7, |topic| topic.load.daily_swing = 0.6);
    let mut alarms = Alarms::default();
    alarms.watch(&mut cluster, MINUTE * 2, DAY * 4);
    alarms.print("A daily wave of ±60% at 70%, kept for a week");
    assert_eq!(alarms.forecasts[0], 0);
}
