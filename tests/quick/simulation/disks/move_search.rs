//! The search for the fewest moves, held against trying every assignment of small random clusters.

use plimsoll::advise::plan::moves::{Goal, Plan, plan};
use plimsoll::model::{PlacedPartition, PlacedReplica, PlacedVolume, Placement};

use crate::simulator::DAY;

const CAPACITY: u64 = 100;
const GOAL: Goal = Goal { limit: 0.75, horizon: DAY, throttle: 10 };
const STEPS: usize = 3;

/// Broker `n` has volume `n`. Each partition is its size, its growth at the two later steps, and its brokers.
fn placement(other_bytes: &[u64], partitions: &[(u64, [f32; 2], Vec<i32>)]) -> Placement {
    let partitions = (0..).zip(partitions).map(|(partition, (bytes, [soon, later], brokers))| {
        let replica = |&broker: &i32| PlacedReplica { broker, volume: Some(broker as usize), bytes: *bytes };
        PlacedPartition {
            topic: "events".into(),
            partition,
            copy_from: Some(brokers[0]),
            replicas: brokers.iter().map(replica).collect(),
            growth_bytes: Some(vec![0.0, *soon, *later]),
            bytes_per_second: Some(0.0),
        }
    });
    let mut placement = Placement { partitions: partitions.collect(), ..Placement::default() };
    for (broker, &other) in (0..).zip(other_bytes) {
        let used = |step| other as f64 + logs(&placement, &assignments(&placement), broker, step);
        let used_bytes = (0..STEPS).map(used).collect();
        placement.volumes.push(PlacedVolume {
            broker,
            dir: "/data".into(),
            is_only_dir: true,
            capacity_bytes: CAPACITY,
            used_bytes,
            full_in: None,
        });
    }
    placement
}

fn assignments(placement: &Placement) -> Vec<Vec<i32>> {
    let brokers =
        |partition: &PlacedPartition| partition.replicas.iter().map(|replica| replica.broker).collect();
    placement.partitions.iter().map(brokers).collect()
}

fn logs(placement: &Placement, assigned: &[Vec<i32>], broker: i32, step: usize) -> f64 {
    let held = placement.partitions.iter().zip(assigned).filter(|(_, brokers)| brokers.contains(&broker));
    held.map(|(partition, _)| partition.bytes_at(partition.largest_bytes(), step)).sum()
}

fn fits(placement: &Placement, assigned: &[Vec<i32>], broker: i32) -> bool {
    let first = assignments(placement);
    (0..STEPS).all(|step| {
        let change = logs(placement, assigned, broker, step) - logs(placement, &first, broker, step);
        placement.volumes[broker as usize].used_bytes[step] + change <= GOAL.limit * CAPACITY as f64
    })
}

/// The fewest moves from volumes over the limit to the others, for the replicas from number `next` on.
fn fewest(placement: &Placement, assigned: &mut [Vec<i32>], next: usize) -> Option<usize> {
    let (first, brokers) = (assignments(placement), 0..placement.volumes.len() as i32);
    let mut slots =
        first.iter().enumerate().flat_map(|(at, list)| (0..list.len()).map(move |slot| (at, slot)));
    let Some((partition, slot)) = slots.nth(next) else {
        return brokers.into_iter().all(|broker| fits(placement, assigned, broker)).then_some(0);
    };
    let (home, mut best) = (first[partition][slot], fewest(placement, assigned, next + 1));
    for to in brokers.filter(|&to| !fits(placement, &first, home) && fits(placement, &first, to)) {
        if !assigned[partition].contains(&to) {
            assigned[partition][slot] = to;
            best = best.into_iter().chain(fewest(placement, assigned, next + 1).map(|moves| moves + 1)).min();
            assigned[partition][slot] = home;
        }
    }
    best
}

fn carried_out(placement: &Placement, plan: &Plan) -> Vec<Vec<i32>> {
    let mut assigned = assignments(placement);
    for partition in &plan.file.partitions {
        assigned[partition.partition as usize].clone_from(&partition.replicas);
    }
    assigned
}

fn random(seed: u64) -> Placement {
    let mut random = fastrand::Rng::with_seed(seed);
    let other_bytes = [random.u64(20..55), random.u64(..55), random.u64(..45), random.u64(..45)];
    let partitions = Vec::from_iter((0..5).map(|_| {
        let brokers = if random.bool() { vec![0] } else { vec![random.i32(0..2), random.i32(2..4)] };
        (random.u64(5..25), [0; 2].map(|_| random.i32(-5..10) as f32), brokers)
    }));
    placement(&other_bytes, &partitions)
}

#[test]
fn no_assignment_of_a_small_cluster_takes_fewer_moves_or_fits_where_the_plan_gives_up() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..300 {
        let placement = random(seed);
        let (plan, best) = (plan(&placement, GOAL), fewest(&placement, &mut assignments(&placement), 0));
        assert_eq!(
            (plan.enough.then_some(plan.moves.len()), plan.moves_at_least),
            (best, best),
            "seed {seed}"
        );
        let after = carried_out(&placement, &plan);
        assert_eq!((0..4).all(|broker| fits(&placement, &after, broker)), plan.enough, "seed {seed}");
        seen.insert(best);
    }
    assert!([None, Some(0), Some(1), Some(2), Some(3)].iter().all(|kind| seen.contains(kind)), "{seen:?}");
}

#[test]
fn no_plan_leaves_a_partition_in_fewer_racks_or_twice_on_a_broker() {
    let mut blocked = 0;
    for seed in 0..300 {
        let without = random(seed);
        let racks = (0..4).map(|broker| (broker, (broker % 2).to_string())).collect();
        let placement = Placement { racks, ..without.clone() };
        let planned = plan(&placement, GOAL);
        let racks =
            |brokers: &[i32]| [0, 1].iter().filter(|&&rack| brokers.iter().any(|id| id % 2 == rack)).count();
        for (before, after) in assignments(&placement).iter().zip(carried_out(&placement, &planned)) {
            assert!(racks(&after) >= racks(before) && after.get(1) != after.first(), "seed {seed}");
        }
        blocked += usize::from(planned.moves != plan(&without, GOAL).moves);
    }
    assert!(blocked > 10, "racks changed only {blocked} plans");
}

#[test]
fn the_last_move_is_the_smallest_that_will_do() {
    let partitions = [40, 30, 12, 2].map(|bytes| (bytes, [0.0; 2], vec![0]));
    let plan = plan(&placement(&[1, 0], &partitions), GOAL);
    assert_eq!((plan.moves.len(), plan.copy_bytes, plan.copy_seconds), (1, 12, Some(1.2)));
}

#[test]
fn a_plan_that_is_not_enough_says_what_stands_in_the_way() {
    let refusal = |placement: &Placement| {
        let plan = plan(placement, GOAL);
        assert!(plan.summary.starts_with("No plan is enough") && plan.file.partitions.is_empty(), "{plan:?}");
        plan
    };
    let says = |placement: &Placement, why: &str| {
        let summary = refusal(placement).summary;
        assert!(summary.contains(why), "{summary}");
    };
    let on = |brokers: &[i32]| [(20, [0.0; 2], brokers.to_vec())];
    says(&placement(&[70, 80], &on(&[0])), "no other volume stays under the limit");
    says(&placement(&[70, 0], &on(&[0, 1])), "already hold its partitions");
    says(
        &placement(&[90, 0], &on(&[0])),
        "would still peak at 90%, which is 15 B too much: the rest is other",
    );

    let mut racked = placement(&[70, 0, 0], &on(&[0, 1]));
    racked.racks = [(0, "a".into()), (1, "b".into()), (2, "b".into())].into();
    says(&racked, "fewer racks");
    racked.racks.remove(&2);
    says(&racked, "fewer racks");

    let crowded = placement(&[70, 62], &on(&[0]));
    says(&crowded, "has room for them");
    assert_eq!(refusal(&crowded).reachable_limit.as_deref(), Some("82%"));
}

#[test]
fn a_throttle_that_loses_to_the_inflow_or_to_the_disk_is_given_the_rate_it_needs() {
    let mut placement = placement(&[50, 0], &[(40, [0.0; 2], vec![0])]);
    placement.volumes[0].full_in = Some(crate::simulator::SECOND * 8);
    for (inflow, copy_seconds, needed) in
        [(0.0, Some(4.0), None), (6.0, Some(10.0), Some(16)), (10.0, None, Some(20))]
    {
        placement.partitions[0].bytes_per_second = Some(inflow);
        let plan = plan(&placement, GOAL);
        assert_eq!((plan.copy_seconds, plan.needed_throttle_bytes_per_second), (copy_seconds, needed));
    }
}
