//! kafka-lag-exporter's value rules on a real cluster.

use crate::{CLUSTER, start, wait_for_all};

const OFFSET: &str = "kafka_consumergroup_group_offset";
const LAG: &str = "kafka_consumergroup_group_lag";
const SECONDS: &str = "kafka_consumergroup_group_lag_seconds";
const MAX_LAG: &str = "kafka_consumergroup_group_max_lag";
const MAX_SECONDS: &str = "kafka_consumergroup_group_max_lag_seconds";
const SUM: &str = "kafka_consumergroup_group_sum_lag";
const TOPIC_SUM: &str = "kafka_consumergroup_group_topic_sum_lag";

fn group(name: &str) -> [(&str, &str); 2] {
    [("cluster_name", "test"), ("group", name)]
}

#[test]
fn lag_is_never_negative_and_is_nan_without_a_commit() {
    let nobody = ["member_host", "consumer_id", "client_id"].map(|label| (label, "unknown"));
    let owner = |name| [("group", name), ("client_id", name), ("member_host", "/127.0.0.1")];
    let page = wait_for_all(
        &start(&["--compat=kafka-lag-exporter", "--compat.only"]),
        &[
            (OFFSET, &[&group("partial")[..], &nobody].concat(), "0=4 1=10"),
            (LAG, &group("partial"), "0=6 1=0"),
            (LAG, &group("ahead"), "0=0 1=0 2=2"),
            (MAX_LAG, &group("ahead"), "2"),
            (LAG, &group("overtaken"), "0=8"),
            (LAG, &group("from-earliest"), "0=NaN"),
            (SUM, &group("transactional"), "6"),
            (LAG, &group("stranded"), &format!("{}=4", CLUSTER.1)),
            (OFFSET, &owner("classic"), "0=3 1=NaN 2=NaN"),
            (LAG, &owner("modern"), "0=7 1=NaN 2=NaN"),
            (MAX_LAG, &group("classic"), "7"),
            // The topic that it has left does not count.
            (SUM, &group("classic"), "7"),
            (TOPIC_SUM, &group("classic"), "7"),
            (SECONDS, &group("silent"), "0=NaN 1=NaN 2=NaN"),
            (MAX_LAG, &group("silent"), "NaN"),
            (MAX_SECONDS, &group("silent"), "NaN"),
            (SUM, &group("silent"), "0"),
            ("kafka_partition_latest_offset", &[("topic", "orders")], "0=10 1=10 2=10"),
            ("kafka_partition_earliest_offset", &[("topic", "trimmed")], "0=6"),
            ("kafka_partition_latest_offset", &[("topic", "unread")], ""),
            ("kafka_partition_latest_offset", &[("topic", "__consumer_offsets")], ""),
        ],
    );
    assert!(page.label(LAG, &group("classic"), "consumer_id").unwrap().starts_with("classic-"));
    assert!(page.has("kafka_consumergroup_poll_time_ms", &[("cluster_name", "test")]));
}

#[test]
fn seconds_are_the_age_of_the_first_unread_record_on_a_topic_that_stands_still() {
    let exporter = start(&["--compat=kafka-lag-exporter", "--compat.only"]);
    let whole_hours = |seconds: Option<f64>| seconds.map(|seconds| (seconds / 3600.0).floor());
    let page = exporter.wait_for("the records' ages", |page| {
        ["partial", "ahead", "classic"].map(|name| whole_hours(page.get(MAX_SECONDS, &group(name))))
            == [Some(6.0), Some(2.0), Some(7.0)]
    });
    let seconds = |partition| page.get(SECONDS, &[("group", "partial"), ("partition", partition)]);
    assert_eq!((whole_hours(seconds("0")), seconds("1")), (Some(6.0), Some(0.0)));
}
