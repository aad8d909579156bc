//! Which open transactions brokers are asked about, and what a blocked group says of its own.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;
use crate::simulator::Kind;

fn begin_transaction(world: &mut World) {
    let (end, now) = (world.log(0).end, world.now());
    world.commit(0, end);
    world.log(0).append(Kind::Open, [Some(now); 10]);
}

fn commit_transaction(world: &mut World) {
    let now = world.now();
    world.log(0).end_transaction(Kind::Committed, now);
}

#[test]
fn nobody_is_asked_about_transactions_that_end() {
    let mut world = World::new(1);
    world.join("a", "t", &[0]);
    for _ in 0..20 {
        begin_transaction(&mut world);
        let group = world.next_poll();
        assert_eq!((group.blocked_partitions, group.offsets.blocked_by), (1, None));
        commit_transaction(&mut world);
    }
    assert_eq!(world.exporter.requests.transaction_owners, 0);
}

#[test]
fn a_blocked_group_names_the_transaction_and_its_producer_if_that_may_be_read() {
    for may_read in [true, false] {
        let mut world = World::new(1);
        world.exporter.access.may_read = may_read;
        world.write(0, 40, HOUR);
        world.join("a", "t", &[0]);
        world.poll();
        begin_transaction(&mut world);
        let group = world.poll_for(MINUTE * 10);
        let transaction = group.offsets.blocked_by.unwrap();
        assert_eq!((group.status, transaction.first_offset), (Status::Blocked, 40));
        assert!(transaction.age.abs_diff(MINUTE * 10) <= POLL, "{transaction:?}");
        assert_eq!(transaction.owner.is_some(), may_read);
        assert_eq!(world.exporter.requests.transaction_owners, 10, "once a minute");

        commit_transaction(&mut world);
        assert_eq!(world.next_poll().offsets.blocked_by, None);
    }
}

#[test]
fn a_group_that_has_not_reached_the_transaction_is_not_blocked_by_it() {
    let mut world = World::new(1);
    world.write(0, 40, Duration::ZERO);
    begin_transaction(&mut world);
    world.commit(0, 39);
    assert_eq!(world.poll_for(MINUTE * 10).offsets.blocked_by, None);
    assert_eq!(world.exporter.requests.transaction_owners, 0);
}
