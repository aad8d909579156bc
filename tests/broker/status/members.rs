//! Rebalances, rewinds, and how partitions are spread over members.

use harness::{ConsumerBuilder, Records};

use crate::{kafka, watch};

fn assert_members_are_followed(name: &str, protocol: &str, member: impl Fn() -> ConsumerBuilder) {
    let group = &[("group", name)];
    let exporter = watch(name, 1);
    let first = member().start();
    first.wait_until_assigned(1);
    // Waits until that many members have settled down, and gives the rebalances so far.
    let settled = |members: f64| {
        let page = exporter.wait_for(&format!("{members} members, of whom one works"), |page| {
            page.has("plimsoll_group_state", &[("group", name), ("state", "stable")])
                && page.get("plimsoll_group_members", group) == Some(members)
                && page.get("plimsoll_group_idle_members", group) == Some(members - 1.0)
        });
        assert_eq!(page.label("plimsoll_group_info", group, "group_type"), Some(protocol));
        let spread = page.get("plimsoll_group_assignment_spread_partitions", group);
        assert_eq!(spread, (members > 1.0).then_some(1.0));
        page.value("plimsoll_group_rebalances_total", group)
    };
    let alone = settled(1.0);
    assert_eq!(exporter.after_polls(4).value("plimsoll_group_rebalances_total", group), alone);

    let second = member().start();
    let joined = settled(2.0);
    drop(second);
    let left = settled(1.0);
    // A client may need a second round to join, so only leaving is sure to be one rebalance.
    assert!((1.0..=2.0).contains(&(joined - alone)), "{alone} rebalances became {joined}");
    assert_eq!(left - joined, 1.0);
}

#[test]
fn rebalances_and_idle_members_are_counted_on_the_classic_protocol() {
    assert_members_are_followed("classic", "classic", || kafka().consumer("classic", &["classic"]));
}

#[test]
fn rebalances_and_idle_members_are_counted_on_the_consumer_protocol() {
    assert_members_are_followed("epochs", "consumer", || {
        kafka().consumer("epochs", &["epochs"]).new_protocol()
    });
}

#[test]
fn resetting_offsets_is_one_rewind_and_no_consumption() {
    let (name, group) = ("rewound", &[("group", "rewound")]);
    let exporter = watch(name, 2);
    kafka().produce(200, Records::to(name).partitions(0..2));
    for (offset, lag) in [(10, 180.0), (90, 20.0), (30, 140.0)] {
        kafka().commit_all(name, name, [(0, offset), (1, offset)]);
        exporter.wait_for_value("plimsoll_group_lag_records", group, lag);
    }
    let page = exporter.after_polls(2);
    assert_eq!(page.value("plimsoll_group_rewinds_total", group), 1.0);
    assert_eq!(page.value("plimsoll_group_topic_consumed_records_total", group), 160.0);
}
