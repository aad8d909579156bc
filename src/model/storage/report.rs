//! The disks as the snapshot shows them.

use std::collections::BTreeMap;

use super::dirs::BrokerDirs;
use super::forecast::Forecasts;
use super::volumes::ReportedDir;
use crate::model::{BrokerId, Context, DiskUnknown, Disks, LogDir, Reason};

pub(super) fn disks(
    volumes: &[Vec<ReportedDir>],
    forecasts: &Forecasts,
    known: &BTreeMap<BrokerId, BrokerDirs>,
    brokers: &[BrokerId],
    context: &Context,
) -> Disks {
    let mut log_dirs: Vec<_> = volumes
        .iter()
        .flat_map(|volume| volume.iter().map(move |dir| log_dir(dir, volume, forecasts, context)))
        .collect();
    log_dirs.sort_by(|a, b| (a.broker, &a.path).cmp(&(b.broker, &b.path)));

    let mut brokers = context.settings.sidecar_of.map_or_else(|| brokers.to_vec(), |broker| vec![broker]);
    brokers.sort_unstable();
    let unknown = |&broker: &BrokerId| {
        let dirs = &log_dirs[log_dirs.partition_point(|dir| dir.broker < broker)..];
        let dirs = &dirs[..dirs.partition_point(|dir| dir.broker == broker)];
        Some((broker, why_unknown(dirs, known.get(&broker), context)?))
    };
    let unknown: Vec<_> = brokers.iter().filter_map(unknown).collect();
    let failover_used_ratio =
        unknown.is_empty().then(|| failover_used_ratio(volumes, forecasts, context)).flatten();
    Disks { log_dirs, unknown, failover_used_ratio }
}

fn log_dir(
    reported: &ReportedDir,
    volume: &[ReportedDir],
    forecasts: &Forecasts,
    context: &Context,
) -> LogDir {
    let mut dir = LogDir {
        broker: reported.broker,
        path: reported.path.to_owned(),
        online: reported.online(),
        fullness: reported.fullness(context),
        kafka_bytes: reported.kafka_bytes(context),
        ..LogDir::default()
    };
    let Some(forecast) = forecasts.get(reported) else { return dir };
    dir.growth_bytes_per_second = forecast.volume.bytes_per_second;
    dir.full_in = dir.fullness.and_then(|fullness| forecast.volume.full_in(fullness, context.now));
    if dir.kafka_bytes.is_some() {
        let measured =
            reported.volume.is_some() && volume.iter().all(|dir| dir.kafka_bytes(context).is_some());
        dir.other_bytes = forecast.other_bytes.filter(|_| measured);
        dir.steady_state_ratio = forecast.volume.steady_state_ratio;
        dir.settles_in = forecast.volume.settles_at.map(|at| at.since(context.now));
        dir.incoming_bytes = forecast.incoming_bytes;
        dir.retention_limit_bytes = forecast.retention_limit_bytes;
        dir.topics.clone_from(&forecast.topics);
        dir.changes.clone_from(&forecast.changes);
    }
    dir
}

/// An offline directory has its own series, so it makes a broker unknown only if there is no other.
fn why_unknown(dirs: &[LogDir], known: Option<&BrokerDirs>, context: &Context) -> Option<DiskUnknown> {
    if dirs.iter().any(|dir| dir.online == Some(true) && dir.fullness.is_none()) {
        let incomplete = known.and_then(|known| known.incomplete.as_ref());
        return Some(
            incomplete.map_or(DiskUnknown::NoCapacity, |problem| DiskUnknown::Unreadable(problem.reason)),
        );
    }
    let failure = known.and_then(|known| known.failure);
    let answers = known.is_some_and(|known| known.is_fresh(context.poll));
    let reason = failure.unwrap_or(if answers { Reason::Unavailable } else { Reason::Unreachable });
    dirs.iter().all(|dir| dir.fullness.is_none()).then_some(DiskUnknown::Unreadable(reason))
}

/// Spreads the replicas of the broker that holds the most bytes over the volumes of all the others.
fn failover_used_ratio(
    volumes: &[Vec<ReportedDir>],
    forecasts: &Forecasts,
    context: &Context,
) -> Option<f64> {
    #[derive(Default)]
    struct BrokerBytes {
        capacity: f64,
        used: f64,
        kafka: f64,
    }
    let mut brokers: BTreeMap<BrokerId, BrokerBytes> = BTreeMap::new();
    for volume in volumes {
        let Some(fullness) = volume[0].fullness(context) else { continue };
        let bytes = brokers.entry(volume[0].broker).or_default();
        bytes.capacity += fullness.capacity_bytes as f64;
        bytes.used += (fullness.capacity_bytes - fullness.available_bytes) as f64;
        for dir in volume {
            if forecasts.get(dir).is_some_and(|forecast| forecast.sizes_exceed_volume) {
                return None;
            }
            bytes.kafka += dir.kafka_bytes(context)? as f64;
        }
    }
    let fullest = *brokers.iter().max_by(|a, b| a.1.kafka.total_cmp(&b.1.kafka))?.0;
    let moved = brokers.remove(&fullest)?.kafka;
    let capacity: f64 = brokers.values().map(|bytes| bytes.capacity).sum();
    (capacity > 0.0).then(|| (brokers.values().map(|bytes| bytes.used).sum::<f64>() + moved) / capacity)
}
