//! kafka_exporter's value rules on a real cluster.

use harness::Labels;

use crate::states::ODD_NAME;
use crate::{CLUSTER, bootstrap, start, summary, wait_for_all};

const OFFSET: &str = "kafka_consumergroup_current_offset";
const OFFSET_SUM: &str = "kafka_consumergroup_current_offset_sum";
const LAG: &str = "kafka_consumergroup_lag";
const LAG_SUM: &str = "kafka_consumergroup_lag_sum";
const MEMBERS: &str = "kafka_consumergroup_members";

fn group(name: &str) -> [(&str, &str); 1] {
    [("consumergroup", name)]
}

fn on<'a>(group: &'a str, topic: &'a str) -> [(&'a str, &'a str); 2] {
    [("consumergroup", group), ("topic", topic)]
}

#[test]
fn lag_is_the_end_minus_the_commit_whatever_lies_between() {
    let survivor = &CLUSTER.1;
    let page = wait_for_all(
        &start(&["--compat=kafka_exporter"]),
        &[
            (OFFSET, &group("partial"), "0=4 1=10 2=-1"),
            (OFFSET_SUM, &group("partial"), "13"),
            (LAG, &group("partial"), "0=6 1=0 2=-1"),
            (LAG_SUM, &group("partial"), "6"),
            (LAG, &group("ahead"), "0=-5 1=-1 2=2"),
            (LAG_SUM, &group("ahead"), "-4"),
            (LAG, &group("overtaken"), "0=8"),
            (OFFSET, &group("from-earliest"), "0=-2"),
            (LAG, &group("from-earliest"), "0=12"),
            (LAG_SUM, &group("from-earliest"), "12"),
            (LAG, &group("transactional"), "0=1 1=5"),
            (LAG, &group(ODD_NAME), "0=0"),
            (LAG, &on("classic", "orders"), "0=7 1=-1 2=-1"),
            (LAG, &on("classic", "trimmed"), "0=3"),
            (OFFSET, &group("stranded"), &format!("{survivor}=1")),
            (LAG_SUM, &group("stranded"), "4"),
            (MEMBERS, &group("partial"), "0"),
            (MEMBERS, &group("classic"), "1"),
            (MEMBERS, &group("modern"), "1"),
            (MEMBERS, &group("silent"), "1"),
            (OFFSET, &group("silent"), ""),
            (LAG_SUM, &group("silent"), ""),
            // Ours stand beside them, with their corrections.
            ("plimsoll_group_lag_records", &[("group", "ahead")], "2"),
            ("plimsoll_group_lag_records", &[("group", "overtaken")], "4"),
            ("plimsoll_group_lag_records", &[("group", "from-earliest")], "4"),
            ("plimsoll_group_topic_lost_records", &[("group", "from-earliest")], ""),
        ],
    );
    let labels: Vec<_> = page.all(LAG, &[])[0].labels.keys().collect();
    assert_eq!(labels, ["consumergroup", "partition", "topic"]);
}

#[test]
fn partitions_show_their_bounds_and_the_loss_of_a_broker() {
    let survivor = CLUSTER.1.as_str();
    let lost = if survivor == "0" { "1" } else { "0" };
    let (orders, single): (Labels, Labels) = (&[("topic", "orders")], &[("topic", "single")]);
    let leaderless: Labels = &[("topic", "single"), ("partition", lost)];
    let led: Labels = &[("topic", "single"), ("partition", survivor)];
    let page = wait_for_all(
        &start(&["--compat=kafka_exporter", "--compat.only"]),
        &[
            ("kafka_brokers", &[], "1"),
            ("kafka_broker_info", &[("id", "1"), ("address", &bootstrap())], "1"),
            ("kafka_broker_info", &[("id", "2")], ""),
            ("kafka_topic_partitions", orders, "3"),
            ("kafka_topic_partitions", single, "2"),
            ("kafka_topic_partitions", &[("topic", "__consumer_offsets")], "3"),
            ("kafka_topic_partition_current_offset", &[("topic", "ledger")], "0=4 1=5"),
            ("kafka_topic_partition_current_offset", &[("topic", "unread")], "0=0"),
            ("kafka_topic_partition_current_offset", single, &format!("{survivor}=5")),
            ("kafka_topic_partition_oldest_offset", &[("topic", "trimmed")], "0=6"),
            ("kafka_topic_partition_oldest_offset", single, &format!("{survivor}=0")),
            ("kafka_topic_partition_leader", single, &format!("{survivor}=1")),
            ("kafka_topic_partition_replicas", orders, "0=2 1=2 2=2"),
            ("kafka_topic_partition_replicas", single, "0=1 1=1"),
            ("kafka_topic_partition_in_sync_replica", orders, "0=1 1=1 2=1"),
            ("kafka_topic_partition_under_replicated_partition", orders, "0=1 1=1 2=1"),
            ("kafka_topic_partition_under_replicated_partition", led, &format!("{survivor}=0")),
            ("kafka_topic_partition_leader_is_preferred", led, &format!("{survivor}=1")),
            ("kafka_topic_partition_leader_is_preferred", leaderless, &format!("{lost}=0")),
        ],
    );
    // Each broker was the first replica of one of these.
    let preferred = summary(page.all("kafka_topic_partition_leader_is_preferred", &[("topic", "ledger")]));
    assert!(["0=0 1=1", "0=1 1=0"].contains(&preferred.as_str()), "{preferred}");
}

#[test]
fn assigned_only_narrows_a_live_group_to_what_it_owns_and_another_to_its_commits() {
    wait_for_all(
        &start(&["--compat=kafka_exporter", "--compat.only", "--compat.assigned-only"]),
        &[
            (LAG, &group("classic"), "0=7 1=-1 2=-1"),
            (LAG, &group("modern"), "0=7 1=-1 2=-1"),
            (LAG, &group("silent"), ""),
            (OFFSET, &group("partial"), "0=4 1=10"),
            (OFFSET_SUM, &group("partial"), "14"),
            (OFFSET, &group("stranded"), "0=1 1=1"),
            (LAG, &group("stranded"), &format!("{}=4", CLUSTER.1)),
        ],
    );
}
