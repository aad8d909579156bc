//! Lists every replica with its volume and its own forecast.

use std::time::Duration;

use foldhash::HashMap;

use super::forecast::Forecasts;
use super::projection::project;
use super::totals::negligible_bytes;
use super::traffic::{Horizon, Series};
use super::volumes::ReportedDir;
use crate::model::topics::Topics;
use crate::model::{Context, PlacedPartition, PlacedReplica, PlacedVolume, Placement};

/// The forecasts reach `ahead` into the future. The racks are left to the caller.
pub(super) fn placement(
    topics: &Topics,
    all_volumes: &[Vec<ReportedDir>],
    forecasts: &Forecasts,
    ahead: Duration,
    context: &Context,
) -> Placement {
    let horizon = Horizon::new(context);
    let until_then = |growth: &Series| horizon.until(growth, ahead.as_secs_f64());
    let mut volumes = Vec::new();
    // By topic, partition, broker, and whether it is a future replica.
    let mut found = HashMap::default();
    for dirs in all_volumes {
        let dir = &dirs[0];
        let forecast = forecasts.get(dir).filter(|forecast| !forecast.sizes_exceed_volume);
        let is_known =
            dirs.iter().all(|dir| dir.online() == Some(true) && dir.kafka_bytes(context).is_some());
        let (Some(forecast), Some(fullness), true) = (forecast, dir.fullness(context), is_known) else {
            continue;
        };
        let Some(growth) = &forecast.volume.growth else { continue };
        let on_volume = dirs.iter().flat_map(|dir| &dir.broker_dirs);
        for contents in on_volume.filter_map(|dir| dir.contents(context.poll)) {
            for topic in &contents.topics {
                for replica in contents.replicas(topic) {
                    let key = (&*topic.name, replica.partition, dir.broker, replica.future);
                    found.insert(key, (volumes.len(), replica.bytes));
                }
            }
        }
        let used = (fullness.capacity_bytes - fullness.available_bytes) as f64;
        volumes.push(PlacedVolume {
            broker: dir.broker,
            dir: dir.path.to_owned(),
            is_only_dir: all_volumes.iter().flatten().filter(|other| other.broker == dir.broker).count() == 1,
            capacity_bytes: fullness.capacity_bytes,
            used_bytes: until_then(growth).into_iter().map(|grown| (used + grown).max(0.0)).collect(),
            full_in: forecast.volume.full_in(fullness, context.now),
        });
    }

    let negligible = negligible_bytes(all_volumes.iter().flatten(), context);
    let mut partitions = Vec::new();
    for (_, topic) in topics.iter() {
        let projections = project(topic, &horizon, negligible, context);
        for (number, partition) in topic.numbered() {
            let find = |broker, future| found.get(&(&*topic.name, number, broker, future)).copied();
            let is_at_rest = |broker| partition.in_sync.contains(broker) && find(*broker, true).is_none();
            let may_move = partition.reassignment.is_none() && partition.replicas.iter().all(is_at_rest);
            let replicas = partition.replicas.iter().map(|&broker| {
                let (volume, bytes) = find(broker, false).unzip();
                PlacedReplica { broker, volume, bytes: bytes.unwrap_or(0) }
            });
            let projection = projections.get(number as usize).and_then(Option::as_ref);
            partitions.push(PlacedPartition {
                topic: topic.name.clone(),
                partition: number,
                copy_from: partition.leader.filter(|_| may_move),
                replicas: replicas.collect(),
                growth_bytes: projection.map(|projection| {
                    let growth = projection.growth.as_deref().map(until_then).unwrap_or_default();
                    growth.into_iter().map(|bytes| bytes as f32).collect()
                }),
                bytes_per_second: partition.bytes.bytes_per_second(),
            });
        }
    }
    Placement { volumes, partitions, ..Placement::default() }
}
