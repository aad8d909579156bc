//! The kinds of query that dashboards and alert rules put to the two tools, on a real Prometheus.

use harness::{Prometheus, wait_for};

use crate::{BOTH, start, summary};

/// Each with the summary of its result.
const QUERIES: &[(&str, &str)] = &[
    // A dashboard's variables and its figures at the top.
    (r#"count by (job) (kafka_broker_info{env="prod"})"#, "1"),
    (r#"count(count by (consumergroup) (kafka_consumergroup_current_offset))"#, "9"),
    (r#"sum(kafka_topic_partitions{topic!~"__.*"})"#, "9"),
    (r#"sum(kafka_topic_partition_replicas{topic="orders"})"#, "6"),
    (r#"count(kafka_topic_partition_leader_is_preferred{topic="ledger"} < 1)"#, "1"),
    // Records kept, written and read.
    (r#"kafka_topic_partition_current_offset{topic="trimmed"} - kafka_topic_partition_oldest_offset"#, "0=4"),
    (r#"sum by (topic) (rate(kafka_topic_partition_current_offset{topic="orders"}[5m]))"#, "0"),
    (r#"sum by (topic) (delta(kafka_consumergroup_current_offset{consumergroup="partial"}[5m]))"#, "0"),
    // Alerts. The first counts a missing commit as -1, as it does with the real tool.
    (r#"sum by (consumergroup) (kafka_consumergroup_lag{consumergroup="partial"}) > 4"#, "5"),
    (r#"sum by (consumergroup) (kafka_consumergroup_lag{consumergroup="partial"} >= 0)"#, "6"),
    (
        r#"count(kafka_consumergroup_lag_sum > 5 and on (consumergroup) kafka_consumergroup_members == 0)"#,
        "4",
    ),
    (r#"min by (topic) (kafka_topic_partition_in_sync_replica{topic="orders"}) < 2"#, "1"),
    (r#"kafka_topic_partition_under_replicated_partition{topic="ledger"} > 0"#, "0=1 1=1"),
    (r#"count(kafka_topic_partition_replicas unless kafka_topic_partition_leader)"#, "1"),
    // kafka-lag-exporter.
    (r#"topk(1, kafka_consumergroup_group_max_lag{cluster_name="test"})"#, "8"),
    (r#"count(kafka_consumergroup_group_max_lag_seconds > 5 * 3600)"#, "3"),
    (r#"max by (group) (kafka_consumergroup_group_lag{group="classic"})"#, "7"),
    (r#"sum by (topic) (kafka_consumergroup_group_topic_sum_lag{topic="trimmed"})"#, "8"),
    (
        r#"kafka_partition_latest_offset - on (cluster_name, topic, partition) group_right
           kafka_consumergroup_group_offset{group="classic"}"#,
        "0=7 1=NaN 2=NaN",
    ),
    // No series came twice, which Prometheus would have dropped in silence.
    (r#"scrape_samples_scraped - on (job) count by (job) ({__name__=~"(kafka|plimsoll|process)_.*"})"#, "0"),
];

#[test]
fn dashboards_and_alerts_get_the_answers_that_they_were_written_for() {
    let exporter = start(&[BOTH, "--compat.only", "--compat.label=env=prod"]);
    let prometheus = Prometheus::builder().job("kafka", exporter.address()).start();
    wait_for("every query's answer", || {
        let wrong = QUERIES.iter().filter_map(|(query, wanted)| {
            let found = summary(&prometheus.query(query));
            (found != *wanted).then(|| format!("\n{query} gives {found:?}, not {wanted:?}"))
        });
        let wrong: String = wrong.collect();
        if wrong.is_empty() { Ok(()) } else { Err(wrong) }
    });
}
