//! The kinds of run. Each draws its traffic, its consumer's habits and its timing from a seed.

use fastrand::Rng;
use plimsoll::model::{GroupKind, Status};

use super::run::Event::*;
use super::run::Truth::{Is, WhileLate};
use super::run::{Event, Run};
use super::time::{DAY, HOUR, MINUTE, Seconds, duration};
use super::world::RECORD_BYTES;

/// By this time every incident has begun, and not before `EARLIEST_ONSET`.
pub const LATEST_ONSET: Seconds = 9 * MINUTE;
pub const EARLIEST_ONSET: Seconds = 6 * MINUTE;
/// Scripts go on for as long as any test watches.
const SCRIPTED: Seconds = 2 * HOUR;
/// Common settings, and periods that drift slowly against a poll every 15 s.
const COMMIT_PERIODS: [f64; 14] =
    [1.0, 5.0, 5.0, 10.0, 14.0, 15.0, 16.0, 29.0, 30.0, 31.0, 45.0, 59.0, 60.0, 61.0];

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    script: fn(&mut Run, &mut Rng),
}

macro_rules! scenarios {
    ($($script:ident),* $(,)?) => { &[$(Scenario { name: stringify!($script), script: $script }),*] };
}

pub const HEALTHY: &[Scenario] = scenarios![
    steady,
    commits_every_minute,
    bursts,
    ramp,
    idle_topic,
    trickle,
    backfill,
    exporter_restarts,
    consumer_restarts,
    memberless,
    left_topic,
    checkpoints,
    nightly_job,
];

pub const UNHEALTHY: &[Scenario] = scenarios![
    too_slow,
    outrun,
    slow_then_holding,
    stopped,
    one_record_unread,
    hung,
    frozen_partition,
    stuck_rebalance,
    open_transaction,
    catching_up,
    behind,
    overtaken,
    commit_past_end,
    never_commits,
    abandoned,
];

impl Scenario {
    pub fn named(name: &str) -> Self {
        *HEALTHY.iter().chain(UNHEALTHY).find(|scenario| scenario.name == name).unwrap()
    }

    pub fn generate(self, seed: u64) -> Run {
        let mut rng =
            Rng::with_seed(self.name.bytes().fold(seed, |seed, byte| seed.rotate_left(7) ^ u64::from(byte)));
        let inflow = 10_f64.powf(between(&mut rng, 0.3, 3.3));
        let mut run = Run::new(self.name, rng.u64(..), rng.usize(1..=3), inflow, rng.i64(130..200));
        run.topic().load.jitter = rng.f64();
        let consumer = run.consumer();
        consumer.capacity = inflow * between(&mut rng, 1.5, 4.0);
        consumer.commit_period = rng.choice(COMMIT_PERIODS);
        consumer.commit_jitter = rng.choice([0.0, 0.0, 0.02, 0.1]).unwrap();
        consumer.kind = rng.choice([GroupKind::Classic, GroupKind::Consumer]).unwrap();
        consumer.members = rng.usize(1..=3);
        // Half of the exporters may not read records, and have only bounds for ages.
        if rng.bool() {
            run.exporter.settings.reads.bytes_per_second = 0;
        }
        (self.script)(&mut run, &mut rng);
        run
    }
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn onset(rng: &mut Rng) -> Seconds {
    rng.i64(EARLIEST_ONSET..LATEST_ONSET)
}

fn incident(run: &mut Run, rng: &mut Rng, event: Event, status: Status) {
    run.at(onset(rng), [event, Becomes(Is(status))]);
}

/// Times at random gaps, to the end of the script.
fn times(rng: &mut Rng, shortest_gap: Seconds, longest_gap: Seconds) -> Vec<Seconds> {
    let next = |time: &Seconds| Some(time + rng.i64(shortest_gap..longest_gap));
    std::iter::successors(Some(-shortest_gap), next).skip(1).take_while(|&time| time < SCRIPTED).collect()
}

fn steady(_: &mut Run, _: &mut Rng) {}

fn commits_every_minute(run: &mut Run, _: &mut Rng) {
    run.consumer().commit_period = Some(60.0);
}

/// Up to two minutes at up to ten times the inflow, and as much as the consumer can clear in three minutes.
fn bursts(run: &mut Run, rng: &mut Rng) {
    let capacity = run.consumer().capacity / run.usual_inflow;
    for time in times(rng, 6 * MINUTE, 10 * MINUTE) {
        let length = rng.i64(5..=120);
        let most = (capacity + (capacity - 1.0) * 180.0 / length as f64).min(10.0);
        run.at(time, [Inflow(between(rng, capacity, most))]);
        run.at(time + length, [Inflow(1.0)]);
    }
}

/// Lag in records rises all the while, because each commit covers more of them.
fn ramp(run: &mut Run, rng: &mut Rng) {
    let peak = between(rng, 5.0, 30.0);
    run.at(0, [Capacity(peak * 1.2)]);
    for time in (0..SCRIPTED).step_by(20) {
        run.at(time, [Inflow(1.0 + (peak - 1.0) * time as f64 / SCRIPTED as f64)]);
    }
}

fn idle_topic(run: &mut Run, rng: &mut Rng) {
    let time = rng.i64(-MINUTE..5 * MINUTE);
    run.at(time, [Inflow(0.0)]);
    run.at(time + rng.i64(10 * MINUTE..30 * MINUTE), [Inflow(1.0)]);
}

/// A record every few minutes.
fn trickle(run: &mut Run, rng: &mut Rng) {
    run.set_inflow(1.0 / between(rng, 30.0, 900.0));
}

fn backfill(run: &mut Run, rng: &mut Rng) {
    let backdated = rng.i64(HOUR..365 * DAY);
    run.topic().config.retention = None;
    run.topic().load.backdated = duration(backdated);
    run.at(rng.i64(10 * MINUTE..30 * MINUTE), [RestartExporter(20)]);
}

fn exporter_restarts(run: &mut Run, rng: &mut Rng) {
    for time in times(rng, 8 * MINUTE, 20 * MINUTE) {
        run.at(time, [RestartExporter(rng.i64(1..90))]);
    }
}

fn consumer_restarts(run: &mut Run, rng: &mut Rng) {
    for time in times(rng, 8 * MINUTE, 15 * MINUTE) {
        run.at(time, [Stop]);
        run.at(time + rng.i64(5..120), [Start]);
    }
}

fn memberless(run: &mut Run, _: &mut Rng) {
    run.consumer().members = 0;
}

/// Retention goes on deleting the topic that it has left.
fn left_topic(run: &mut Run, _: &mut Rng) {
    let old = run.world.create_topic("old", 1, 10.0);
    old.config.retention = Some(duration(20 * MINUTE));
    old.config.segment_bytes = Some(1000 * RECORD_BYTES);
    run.consumer().left_topic = Some("old");
}

fn checkpoints(run: &mut Run, rng: &mut Rng) {
    run.configure(25 * MINUTE, 30 * MINUTE);
    run.length = 90 * MINUTE;
    run.tick = 5;
    let consumer = run.consumer();
    (consumer.members, consumer.commit_period) = (0, Some(600.0));
    run.world.start_at(run.world.now() - rng.i64(0..10) * MINUTE);
}

/// It runs for an hour each night, at a slightly different time.
fn nightly_job(run: &mut Run, rng: &mut Rng) {
    run.configure(26 * HOUR, 26 * HOUR);
    run.coarsen(10 * MINUTE);
    run.length = 54 * HOUR;
    run.world.start_at(-DAY);
    run.at(-DAY, [Capacity(40.0)]);
    let first = rng.i64(-20 * HOUR..-2 * HOUR);
    run.at(-DAY, [Stop]);
    for night in 0..4 {
        let start = first + night * DAY + rng.i64(0..HOUR);
        run.at(start, [Start]);
        run.at(start + HOUR, [Stop]);
    }
}

fn too_slow(run: &mut Run, rng: &mut Rng) {
    let capacity = between(rng, 0.1, 0.85);
    incident(run, rng, Capacity(capacity), Status::Growing);
}

fn outrun(run: &mut Run, rng: &mut Rng) {
    let inflow = run.consumer().capacity / run.usual_inflow * between(rng, 1.2, 3.0);
    incident(run, rng, Inflow(inflow), Status::Growing);
}

fn slow_then_holding(run: &mut Run, rng: &mut Rng) {
    too_slow(run, rng);
    run.at(rng.i64(20 * MINUTE..25 * MINUTE), [Capacity(1.0), Becomes(WhileLate(Status::Behind))]);
}

fn stopped(run: &mut Run, rng: &mut Rng) {
    run.consumer().members = rng.usize(0..3);
    incident(run, rng, Stop, Status::Stopped);
}

fn one_record_unread(run: &mut Run, rng: &mut Rng) {
    let time = onset(rng);
    run.at(time - 2 * MINUTE, [Inflow(0.0)]);
    run.at(time, [Freeze(0), Inflow(1.0 / run.usual_inflow)]);
    run.at(time + 1, [Inflow(0.0), Becomes(Is(Status::Stalled))]);
    run.topic().load.jitter = 0.0;
}

fn hung(run: &mut Run, rng: &mut Rng) {
    incident(run, rng, Capacity(0.0), Status::Stalled);
}

fn frozen_partition(run: &mut Run, rng: &mut Rng) {
    let partitions = run.topic().partitions.len();
    if partitions > 1 && rng.bool() {
        run.consumer().members = 0;
    }
    let partition = rng.usize(..partitions);
    incident(run, rng, Freeze(partition), Status::Stalled);
}

fn stuck_rebalance(run: &mut Run, rng: &mut Rng) {
    incident(run, rng, Rebalance, Status::Rebalancing);
}

fn open_transaction(run: &mut Run, rng: &mut Rng) {
    incident(run, rng, OpenTransaction, Status::Blocked);
}

/// It was down for long, and came back before the exporter started.
fn backlog(run: &mut Run, rng: &mut Rng, capacity: f64, status: Status) {
    let outage = rng.i64(15..45) * MINUTE;
    run.world.start_at(-outage - 5 * MINUTE);
    run.at(-outage, [Stop]);
    run.at(0, [Capacity(capacity), Start, Becomes(WhileLate(status))]);
}

fn catching_up(run: &mut Run, rng: &mut Rng) {
    let capacity = between(rng, 1.25, 3.0);
    backlog(run, rng, capacity, Status::CatchingUp);
}

fn behind(run: &mut Run, rng: &mut Rng) {
    backlog(run, rng, 1.0, Status::Behind);
}

/// It stops on a topic that keeps a quarter of an hour, in segments of a minute.
fn overtaken(run: &mut Run, rng: &mut Rng) {
    let time = onset(rng);
    run.world.cluster.check_interval = duration(30);
    run.topic().config.retention = Some(duration(15 * MINUTE));
    run.topic().config.segment_bytes = Some((run.usual_inflow * 60.0) as u64 * RECORD_BYTES);
    run.at(time, [Stop, Becomes(Is(Status::Stopped))]);
    // Its last commit may be a period older than its stop.
    let period = run.consumer().commit_period.unwrap() * 1.1;
    run.at(time + 15 * MINUTE - period as Seconds, [Becomes(Is(Status::LosingData))]);
}

fn commit_past_end(run: &mut Run, rng: &mut Rng) {
    incident(run, rng, CommitAhead, Status::LosingData);
}

fn never_commits(run: &mut Run, _: &mut Rng) {
    run.consumer().commit_period = None;
    run.truth = Is(Status::NotCommitting);
}

/// Its last commit is days old, and sometimes retention has passed it.
fn abandoned(run: &mut Run, rng: &mut Rng) {
    run.world.start_at(-2 * DAY);
    run.at(-47 * HOUR, [Stop]);
    run.topic().config.retention = Some(duration(rng.choice([DAY / 2, 7 * DAY]).unwrap()));
    run.topic().config.segment_bytes = Some((run.usual_inflow * 600.0) as u64 * RECORD_BYTES);
    run.truth = Is(Status::Abandoned);
}
