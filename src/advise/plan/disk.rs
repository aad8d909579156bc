//! How much disk a topic needs once retention deletes as fast as producers write.

use std::time::Duration;

use serde::Serialize;

use super::step::{InvalidPlan, Step};
use crate::advise::units::{count, figure, percent, plural, precise_bytes};

pub const DEFAULT_SEGMENT_BYTES: u64 = 1 << 30;
pub const DEFAULT_SEGMENT_TIME: Duration = Duration::from_secs(7 * 86_400);
/// Disks are sized to stay below the level that pages by default.
const MOST_USED: f64 = 0.80;
/// The segment overhang is worked out for this many partitions if the user gives no number.
pub const ASSUMED_PARTITIONS: u32 = 12;
/// The default of `log.retention.check.interval.ms`.
const CHECK_SECONDS: f64 = 300.0;
const MOST_BYTES: f64 = 1e18;

#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Records a second, averaged over the retention.
    pub rate: f64,
    pub record_bytes: f64,
    pub compression_ratio: f64,
    pub retention: Option<Duration>,
    /// For each partition.
    pub retention_bytes: Option<u64>,
    pub replication_factor: u32,
    pub partitions: Option<u32>,
    pub segment_bytes: u64,
    pub segment_time: Duration,
    pub headroom: f64,
    pub brokers: Option<u32>,
}

/// Sizes cover all replicas.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub records_per_second: f64,
    pub record_bytes: f64,
    pub retained_bytes: u64,
    pub segment_overhang_bytes: u64,
    pub headroom_bytes: u64,
    pub total_bytes: u64,
    pub per_broker_bytes: Option<u64>,
    pub steps: Vec<Step>,
    pub summary: String,
    pub notes: Vec<String>,
}

pub fn plan(load: Load) -> Result<Plan, InvalidPlan> {
    let copies = load.replication_factor;
    if let Some(brokers) = load.brokers.filter(|brokers| *brokers < copies) {
        return Err(InvalidPlan(format!(
            "{copies} replicas do not fit on {}; raise --brokers or lower --replication-factor",
            plural(brokers.into(), "broker")
        )));
    }
    let mut steps = Vec::new();
    let retained = retained(&load, &mut steps)?;
    let overhang = overhang(&load, &mut steps);
    let headroom = (retained + overhang) * load.headroom;
    let total = retained + overhang + headroom;
    if total >= MOST_BYTES {
        return Err(InvalidPlan(
            "that comes to an exabyte or more; check the units of the rate, size and retention".into(),
        ));
    }
    let sum = format!("{} + {}", precise_bytes(retained), precise_bytes(overhang));
    steps.push(step("headroom", format!("({sum}) x {}%", figure(load.headroom * 100.0)), headroom));
    steps.push(step("total", format!("{sum} + {}", precise_bytes(headroom)), total));

    let mut notes = Vec::new();
    let per_broker = load.brokers.map(|brokers| per_broker(&load, brokers, total, &mut steps, &mut notes));
    let mut summary =
        format!("Retention keeps {}. Plan for {} in all", precise_bytes(retained), precise_bytes(total));
    if let Some(each) = per_broker {
        summary.push_str(&format!(", and a disk of {} on each broker", precise_bytes(each)));
    }
    summary.push('.');
    Ok(Plan {
        records_per_second: load.rate,
        record_bytes: load.record_bytes,
        retained_bytes: retained.round() as u64,
        segment_overhang_bytes: overhang.round() as u64,
        headroom_bytes: headroom.round() as u64,
        total_bytes: total.round() as u64,
        per_broker_bytes: per_broker.map(|each| each.round() as u64),
        steps,
        summary,
        notes,
    })
}

impl Load {
    fn replicas(&self) -> u64 {
        u64::from(self.partitions.unwrap_or(ASSUMED_PARTITIONS)) * u64::from(self.replication_factor)
    }

    /// Bytes a second, into all replicas together.
    fn inflow(&self) -> f64 {
        self.rate * self.record_bytes * f64::from(self.replication_factor) / self.compression_ratio
    }
}

/// The bytes that retention keeps, by whichever limit is reached first.
fn retained(load: &Load, steps: &mut Vec<Step>) -> Result<f64, InvalidPlan> {
    let by_time = load.retention.map(|retention| {
        let seconds = retention.as_secs_f64();
        let factors = [load.rate, load.record_bytes, seconds, load.compression_ratio].map(figure);
        let [rate, size, time, ratio] = factors;
        let working = format!("{rate}/s x {size} B x {time} s x {} / {ratio}", load.replication_factor);
        steps.push(step("kept by time", working, load.inflow() * seconds));
        load.inflow() * seconds
    });
    let by_size = load.retention_bytes.map(|limit| {
        let kept = limit as f64 * load.replicas() as f64;
        let working = format!("{} x {}", precise_bytes(limit as f64), plural(load.replicas(), "replica"));
        steps.push(step("kept by size", working, kept));
        kept
    });
    let least = by_time.into_iter().chain(by_size).reduce(f64::min);
    least.ok_or_else(|| InvalidPlan("without a limit the topic grows for ever; give --retention".into()))
}

/// The bytes beyond the retention limit: the oldest segment stays until its last record has expired, and then until
/// the broker's next retention check.
fn overhang(load: &Load, steps: &mut Vec<Step>) -> f64 {
    let replicas = load.replicas() as f64;
    let inflow = load.inflow() / replicas;
    let segment = (inflow * load.segment_time.as_secs_f64()).min(load.segment_bytes as f64);
    let unchecked = inflow * CHECK_SECONDS;
    let working = format!(
        "({} segment + {} in 5 min) x {}",
        precise_bytes(segment),
        precise_bytes(unchecked),
        plural(load.replicas(), "replica")
    );
    let overhang = (segment + unchecked) * replicas;
    steps.push(step("segment overhang", working, overhang));
    overhang
}

fn per_broker(load: &Load, brokers: u32, total: f64, steps: &mut Vec<Step>, notes: &mut Vec<String>) -> f64 {
    // No broker holds two replicas of one partition, so a lost one may have nowhere to go.
    let sharing = brokers.saturating_sub(1).max(load.replication_factor);
    notes.push(match brokers {
        1 => "A single broker cannot be lost without losing the topic.".into(),
        _ if sharing == brokers => format!(
            "Each of the {brokers} brokers already holds every partition. Losing one adds nothing to the others, \
             and leaves the topic a replica short until it is back."
        ),
        _ => format!(
            "Each disk stays under {} after one of the {brokers} brokers is lost and its replicas are reassigned \
             to the other {sharing}. Kafka does not move them by itself.",
            percent(MOST_USED)
        ),
    });
    let (share, working) = match load.partitions {
        // Replicas move whole, so the fullest broker has more than the mean.
        Some(_) => {
            let (all, most) = (load.replicas(), load.replicas().div_ceil(sharing.into()));
            (most as f64 / all as f64, format!("x {} of {}", count(most), plural(all, "replica")))
        }
        None => (1.0 / f64::from(sharing), format!("/ {}", plural(sharing.into(), "broker"))),
    };
    let each = total * share / MOST_USED;
    let working = format!("{} {working} / {}", precise_bytes(total), percent(MOST_USED));
    steps.push(step("each broker", working, each));
    each
}

fn step(name: &str, working: String, result: f64) -> Step {
    Step::new(name, working, precise_bytes(result))
}
