//! A random log, its settings, one group's commit and a change.

use fastrand::Rng;
use plimsoll::advise::profile::Values;

use super::model::Batch;

pub const LARGEST_BATCH: u64 = 700_000;
const MIB: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Case {
    pub settings: Values,
    pub batches: Vec<Batch>,
    /// Where DeleteRecords has moved the start of the log.
    pub start: i64,
    pub commit: i64,
    pub changed: Values,
    /// Written after the change.
    pub later: Vec<Batch>,
}

impl Case {
    /// Ages are whole multiples of `unit` milliseconds, and limits lie halfway between them.
    pub fn random(random: &mut Rng, now: i64, unit: i64) -> Self {
        const KEYS: [&str; 5] =
            ["retention.ms", "retention.bytes", "cleanup.policy", "segment.bytes", "segment.ms"];
        let mut settings = Values::from_iter(KEYS.map(|key| (key.to_owned(), value(random, key, unit))));
        let mut changed = Values::new();
        for _ in 0..random.u8(1..=2) {
            let key = KEYS[[0, 0, 0, 1, 1, 2, 3, 4][random.usize(..8)]];
            let (mut new, today) = (value(random, key, unit), settings.get_mut(key).unwrap());
            // Most changes of a number are made to lower it.
            let size = |value: &str| value.parse().unwrap_or(u64::MAX);
            if size(&new) > size(today) && random.u8(..4) > 0 {
                std::mem::swap(&mut new, today);
            }
            changed.insert(key.to_owned(), new);
        }

        // In percent. Some logs are in order and some are not at all.
        let disorder = [0, 15, 40, 100][random.usize(..4)];
        let (count, pace) = (random.i64(1..14), random.i64(1..8));
        let mut batch = |age: i64| {
            let stamp = match (random.u8(..100) < disorder, random.u8(..6)) {
                (false, _) => Some(now - age * unit),
                (true, 0) => None,
                (true, 1) => Some(now + random.i64(1..50) * unit),
                (true, 2) => Some(now),
                (true, _) => Some(now - random.i64(0..120) * unit),
            };
            let stamps =
                (0..random.u8(1..4)).map(|_| stamp.map_or(-1, |stamp| stamp - random.i64(0..3) * unit));
            let stamps = stamps.collect();
            let bytes =
                if random.bool() { random.u64(300_000..=LARGEST_BATCH) } else { random.u64(1000..5000) };
            Batch { stamps, bytes, written: now - age * unit }
        };
        let batches = Vec::from_iter((0..count).rev().map(|index| batch(index * pace)));
        let later = Vec::from_iter((0..4).map(|_| batch(0)));

        let end = batches.iter().map(|batch| batch.stamps.len() as i64).sum::<i64>();
        let may_trim = settings["cleanup.policy"].contains("delete");
        let start = if may_trim && random.u8(..4) == 0 { random.i64(0..=end / 2) } else { 0 };
        Self { settings, batches, start, commit: random.i64(start..=end), changed, later }
    }
}

fn value(random: &mut Rng, key: &str, unit: i64) -> String {
    let (is_off, is_long) = (random.u8(..4) == 0, random.bool());
    match key {
        "retention.ms" | "retention.bytes" if is_off => "-1".to_owned(),
        "retention.ms" => (random.i64(1..[30, 100][usize::from(is_long)]) * unit + unit / 2).to_string(),
        "retention.bytes" => random.u64(MIB / 4..4 * MIB).to_string(),
        "segment.ms" => (random.i64(0..200) * unit + unit / 2).to_string(),
        "segment.bytes" => (MIB * [1, 1, 2, 8][random.usize(..4)]).to_string(),
        _ => ["delete", "delete", "delete", "delete", "compact,delete", "compact"][random.usize(..6)]
            .to_owned(),
    }
}
