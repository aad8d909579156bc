//! Reads where every replica is and how it grows, for a plan that moves replicas.

use std::time::Duration;

use super::{Cluster, Error, OnProgress, check_reached, first_problem};
use crate::advise::command::Command;
use crate::advise::units::{name, plural};
use crate::model::{Collector, Filter, Pattern, Placement, Snapshot};

pub struct Surveyed {
    pub placement: Placement,
    /// A clause for each broker or directory that the placement lacks.
    pub left_out: Vec<String>,
}

/// Makes polls `sample` apart read no group, and every topic, whatever the config's filters say.
pub fn prepare(cluster: &mut Cluster, sample: Duration) {
    let settings = &mut cluster.config.model;
    settings.groups = Filter { include: Vec::new(), exclude: Pattern::new(".*").into_iter().collect() };
    settings.topics = Filter::default();
    settings.poll_interval = sample;
}

/// Polls twice, which is what a forecast needs. Call [`prepare`] first.
pub async fn read(
    cluster: &Cluster,
    horizon: Duration,
    on_progress: OnProgress<'_>,
) -> Result<Surveyed, Error> {
    let mut poller = cluster.poller()?;
    check(&poller.poll().await)?;
    on_progress("Measuring growth");
    tokio::time::sleep(cluster.config.model.poll_interval).await;
    let snapshot = poller.poll().await;
    check(&snapshot)?;

    let placement = poller.placement(horizon);
    let left_out = left_out(&snapshot, &placement);
    if placement.volumes.is_empty() {
        let why = first_problem(&snapshot, &[Collector::LogDirs]).or(left_out.first().map(String::as_str));
        return Err(Error::Failed(format!(
            "no volume can be measured: {}",
            why.unwrap_or("the log_dirs collector is switched off")
        )));
    }
    Ok(Surveyed { placement, left_out })
}

/// During a reassignment, volumes hold replicas that are about to go, and Kafka's tool refuses a second file.
fn check(snapshot: &Snapshot) -> Result<(), Error> {
    check_reached(snapshot)?;
    match snapshot.overview.as_ref().and_then(|overview| overview.reassigning_partitions) {
        None | Some(0) => Ok(()),
        Some(moving) => Err(Error::Failed(format!(
            "a reassignment of {} is under way; plan again when it has ended. {} shows it",
            plural(moving.into(), "partition"),
            Command::kafka(&snapshot.access, "kafka-reassign-partitions.sh").words("--list").in_text()
        ))),
    }
}

fn left_out(snapshot: &Snapshot, placement: &Placement) -> Vec<String> {
    let disks = &snapshot.disks;
    let absent = snapshot.brokers.iter().map(|broker| broker.id);
    let absent = absent.filter(|id| placement.volumes.iter().all(|volume| volume.broker != *id)).map(|id| {
        let why = disks.unknown.iter().find(|(broker, _)| *broker == id).map(|(_, why)| why.as_str());
        format!("the disks of broker {id} are unknown ({})", why.unwrap_or("no usable replica sizes"))
    });
    let is_placed = |id| placement.volumes.iter().any(|volume| volume.broker == id);
    let dirs =
        disks.log_dirs.iter().filter(|dir| is_placed(dir.broker) && dir.fullness.is_none()).map(|dir| {
            let state = if dir.online == Some(false) { "offline" } else { "of unknown capacity" };
            format!("{} on broker {} is {state}", name(&dir.path), dir.broker)
        });
    absent.chain(dirs).collect()
}
