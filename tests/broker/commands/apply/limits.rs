//! Limits that delete more together than each does alone, and settings that make them bite sooner.

use harness::{Records, now_ms};
use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};

use super::*;
use crate::MINUTE_MS;

const DAY_MS: i64 = 24 * 60 * MINUTE_MS;
const MONTH: (&str, &str) = ("retention.ms", "2592000000");
const SMALL_SEGMENTS: (&str, &str) = ("segment.bytes", "1048576");

/// Records of 600 kB and of these ages in days. Under `SMALL_SEGMENTS` each has a segment to itself.
fn write_large(kafka: &Kafka, topic: &str, ages: &'static [i64]) {
    let now = now_ms();
    let records = Records::to(topic).size(600_000).batch(1).keys(|index| index.to_string());
    kafka.produce(ages.len() as i64, records.timestamps(move |index| now - ages[index as usize] * DAY_MS));
}

#[test]
fn a_shorter_time_is_refused_where_todays_size_limit_is_about_to_remove_the_one_young_record() {
    let kafka = Kafka::builder().property("log.initial.task.delay.ms", DAY_MS).start();
    for topic in ["cut", "twin"] {
        kafka.create_topic_with(topic, 1, 1, &[MONTH, SMALL_SEGMENTS, ("retention.bytes", "3145728")]);
        kafka.produce(1, Records::to(topic));
        kafka.produce(5000, Records::to(topic).size(1000).batch(100).stamped(now_ms() - 10 * DAY_MS));
        kafka.commit("g", topic, 0, 4001);
    }
    let (bootstrap, file) = (kafka.bootstrap(), profile("cut", "config: { retention.ms: 7d }"));
    apply_to(&bootstrap, &file, &["--yes"])
        .exits(1)
        .shows("group g may lose unread records: its next record is past");
    plimsoll(&bootstrap, &["plan", "disk", "--topic=cut", "--retention=7d", "--rate=1"])
        .exits(1)
        .complains("group g may lose unread records");

    apply_to(&bootstrap, &file, &["--yes", "--allow-unread-loss"]).exits(0);
    kafka.set_property(1, "log.initial.task.delay.ms", 0);
    kafka.restart_broker(1);
    wait_until("both to be checked", || {
        kafka.start_offsets("cut") == [5001] && kafka.start_offsets("twin") != [0]
    });
    assert!(kafka.start_offsets("twin")[0] <= 4001);
}

#[test]
fn old_records_behind_a_young_one_are_not_safe_where_more_writes_or_compaction_can_remove_it() {
    for (topic, setting, status) in [
        ("behind-alone", ("retention.bytes", "-1"), 0),
        ("behind-compacted", ("cleanup.policy", "compact,delete"), 1),
        ("behind-sized", ("retention.bytes", "2000000"), 1),
    ] {
        given(topic, 1, &[MONTH, SMALL_SEGMENTS, setting]);
        write_large(&TRIO, topic, &[0, 10, 10]);
        TRIO.commit(topic, topic, 0, 2);
        apply(&profile(topic, "config: { retention.ms: 7d }"), &[]).exits(status);
    }
    TRIO.set_topic_config("behind-sized", "retention.ms", &(7 * DAY_MS).to_string());
    write_large(&TRIO, "behind-sized", &[0, 0]);
    wait_until("the unread record to go, though it fits", || TRIO.start_offsets("behind-sized") == [3]);
}

#[test]
fn a_shorter_time_beside_a_size_limit_goes_ahead_for_a_group_that_is_within_both() {
    given("within", 1, &[MONTH, SMALL_SEGMENTS, ("retention.bytes", "2000000")]);
    write_large(&TRIO, "within", &[3, 2, 1, 0]);
    TRIO.commit("within", "within", 0, 2);
    let file = profile("within", "config: { retention.ms: 7d }");
    apply(&file, &["--read-budget=0"]).exits(1).shows("set `reads.bytes_per_second` above 0");
    apply(&file, &["--yes"]).exits(0);
}

#[test]
fn smaller_segments_are_refused_where_only_a_large_one_keeps_unread_records() {
    given("roomy", 1, &[("retention.bytes", "1000000")]);
    write_large(&TRIO, "roomy", &[0; 4]);
    let file = profile("roomy", "config: { segment.bytes: 1MiB }");
    TRIO.commit("roomy", "roomy", 0, 3);
    apply(&file, &[]).exits(0);
    TRIO.commit("roomy", "roomy", 0, 1);
    apply(&file, &["--yes"]).exits(1).shows("enforcing the retention sooner may delete unread records");

    apply(&file, &["--yes", "--allow-unread-loss"]).exits(0);
    wait_until("the large segment to go", || {
        write_large(&TRIO, "roomy", &[0]);
        TRIO.start_offsets("roomy")[0] >= 4
    });
}

#[test]
fn batches_from_before_a_lower_max_message_bytes_are_weighed() {
    given("shrunk", 1, &[("max.message.bytes", "4000000")]);
    let large = Records::to("shrunk").size(3_000_000).batch(1).setting("message.max.bytes", "4000000");
    TRIO.produce(2, large);
    TRIO.commit("shrunk", "shrunk", 0, 0);
    apply(&profile("shrunk", "config: { max.message.bytes: 1MB }"), &["--yes"]).exits(0);
    apply(&profile("shrunk", "config: { retention.bytes: 2500kB }"), &[])
        .exits(1)
        .shows("at risk: group shrunk");
}

fn local_start(kafka: &Kafka, topic: &str) -> i64 {
    let earliest_local = ListOffsetsPartition::default().with_timestamp(-4);
    let topic = ListOffsetsTopic::default().with_name(text(topic)).with_partitions(vec![earliest_local]);
    let request = ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![topic]);
    kafka.client().call(&request, 8).unwrap().topics[0].partitions[0].offset
}

#[test]
fn a_local_limit_loses_nothing_but_stopped_uploads_let_an_old_local_segment_take_the_remote_ones_along() {
    let kafka = Kafka::builder()
        .property("remote.log.storage.system.enable", true)
        .property(
            "remote.log.storage.manager.class.name",
            "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
        )
        .property("rsm.config.dir", scratch_dir("remote").display())
        .property("remote.log.metadata.manager.listener.name", "INTERNAL")
        .property("rlmm.config.remote.log.metadata.topic.replication.factor", 1)
        .property("rlmm.config.remote.log.metadata.topic.min.isr", 1)
        .property("rlmm.config.remote.log.metadata.topic.num.partitions", 1)
        .property("remote.log.manager.task.interval.ms", 500)
        .start();
    kafka.create_topic_with("tiered", 1, 1, &[MONTH, SMALL_SEGMENTS, ("remote.storage.enable", "true")]);
    write_large(&kafka, "tiered", &[1, 1]);
    kafka.commit("g", "tiered", 0, 0);
    let config = saved("plimsoll.yaml", "reads: { remote: true }\n");
    let change = |settings: &str, flag: &str| {
        let file = profile("tiered", &format!("config: {{ {settings} }}"));
        apply_to(&kafka.bootstrap(), &file, &["--config", &config, flag])
    };

    change("local.retention.ms: 1h", "--yes").exits(0);
    wait_until("the records to leave the disk", || local_start(&kafka, "tiered") == 2);
    assert_eq!(kafka.start_offsets("tiered"), [0]);
    change("local.retention.ms: -2, remote.log.copy.disable: true", "--yes").exits(0);

    write_large(&kafka, "tiered", &[10]);
    change("retention.ms: 7d", "--yes").exits(1).shows("the oldest record on disk is past the time limit");
    kafka.set_topic_config("tiered", "retention.ms", &(7 * DAY_MS).to_string());
    wait_until("the young remote records to go too", || kafka.start_offsets("tiered") == [3]);
}
