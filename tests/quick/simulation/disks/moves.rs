//! Plans of moves, made from two polls as the command does, and then carried out on the simulated cluster.

use plimsoll::advise::plan::moves::{Goal, Plan, plan};

use crate::simulator::{Cluster, DAY, Exporter, GB, HOUR, MB, MINUTE, SECOND, Topic};

const GOAL: Goal = Goal { limit: 0.75, horizon: DAY, throttle: 50 * MB };

/// Broker 0 has it all: 26 GB that retention holds level, and 22 GB that will have tripled in 12 hours.
fn lopsided() -> Cluster {
    let mut cluster = Cluster::new(3, 1);
    cluster.create(Topic::new("level", 6 * MB / 5).retention(Some(HOUR * 6)).segment_bytes(100 * MB), 2, 1);
    cluster.run(HOUR * 6);
    cluster.create(Topic::new("rising", MB).retention(Some(HOUR * 18)).segment_bytes(100 * MB), 8, 1);
    cluster.run(HOUR * 6);
    cluster.brokers.resize(3, cluster.brokers[0].clone());
    cluster.brokers.iter_mut().for_each(|broker| broker.capacity = 80 * GB);
    cluster
}

fn planned(cluster: &mut Cluster) -> Plan {
    let mut exporter = Exporter::polling_every(SECOND * 3);
    exporter.watch(cluster, SECOND * 6);
    plan(&exporter.placement(GOAL.horizon), GOAL)
}

#[test]
fn a_disk_that_is_under_the_limit_today_is_relieved_of_what_it_will_hold() {
    let mut cluster = lopsided();
    let plan = planned(&mut cluster);
    assert!(plan.volumes[0].used_ratio < 0.65 && plan.full_in_seconds.is_some(), "{plan:?}");
    // Of a peak of 91 GB, 31 must go: both partitions of 13 GB, and one of 8.
    assert_eq!((plan.moves.len(), plan.moves_at_least), (3, Some(3)), "{plan:?}");

    for step in &plan.moves {
        let partition = &mut cluster.topic_mut(&step.topic).partitions[step.partition as usize];
        partition.reassign(step.from_broker, step.to_broker, GOAL.throttle);
    }
    cluster.run(HOUR);
    let mut peaks = [0.0_f64; 3];
    for _ in 0..23 * 60 {
        cluster.run(MINUTE);
        for (broker, peak) in (0..).zip(&mut peaks) {
            *peak = peak.max(cluster.used_bytes(broker) as f64 / (80 * GB) as f64);
        }
    }
    for volume in &plan.volumes {
        // A short sample tells each partition's share of the inflow only roughly.
        let peak = peaks[volume.broker as usize];
        assert!(peak <= GOAL.limit && (volume.peak_ratio_after - peak).abs() < 0.03, "{peaks:?}: {plan:?}");
    }
}

#[test]
fn a_partition_without_a_leader_stays_and_a_broker_that_is_down_gets_nothing() {
    let mut cluster = lopsided();
    cluster.brokers[1].up = false;
    cluster.topic_mut("level").partitions[0].leaderless = true;
    let plan = planned(&mut cluster);
    assert!(plan.enough && !plan.moves.is_empty(), "{plan:?}");
    for step in &plan.moves {
        assert!(step.to_broker == 2 && (&*step.topic, step.partition) != ("level", 0), "{step:?}");
    }
    assert!(plan.notes[0].starts_with("There is no forecast for 1 partition,"), "{plan:?}");
}
