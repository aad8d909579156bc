//! A real tiered topic, with Kafka's own test implementation of remote storage.

use harness::proxy::Proxy;
use harness::{Kafka, Records, now_ms, scratch_dir, text, wait_for, wait_until};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{FetchRequest, ListOffsetsRequest};

use crate::{Backlog, HOUR_MS, PATIENT, exporter, wait_until_well};

const TOPIC: &str = "tiered";
const OLD_RECORDS: i64 = 50;
const RECORD_BYTES: usize = 100_000;

fn local_start(kafka: &Kafka) -> i64 {
    let earliest_local = ListOffsetsPartition::default().with_timestamp(-4);
    let topic = ListOffsetsTopic::default().with_name(text(TOPIC)).with_partitions(vec![earliest_local]);
    let request = ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![topic]);
    kafka.client().call(&request, 8).unwrap().topics[0].partitions[0].offset
}

fn tiered_kafka() -> Kafka {
    Kafka::builder()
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
        .start()
}

#[test]
fn remote_bytes_are_not_disk_and_are_read_only_with_permission() {
    let kafka = tiered_kafka();
    // Old records leave the disk once they are uploaded; new ones stay.
    let settings =
        [("remote.storage.enable", "true"), ("local.retention.ms", "3600000"), ("segment.bytes", "1048576")];
    kafka.create_topic_with(TOPIC, 1, 1, &settings);
    let (old_ms, new_ms) = (now_ms() - 5 * HOUR_MS, now_ms() - HOUR_MS / 6);
    kafka.produce(
        OLD_RECORDS,
        Records::to(TOPIC).size(RECORD_BYTES).batch(1).timestamps(move |n| old_ms + n * 60_000),
    );
    wait_for("the old records to leave the disk", || match local_start(&kafka) {
        OLD_RECORDS => Ok(()),
        offset => Err(offset),
    });
    kafka.produce(10, Records::to(TOPIC).timestamps(move |n| new_ms + n * 10_000));
    let far = Backlog { name: "tiered-far".into(), next_stamped_ms: old_ms + 5 * 60_000 };
    let near = Backlog { name: "tiered-near".into(), next_stamped_ms: new_ms + 3 * 10_000 };
    kafka.commit(&far.name, TOPIC, 0, 5);
    kafka.commit(&near.name, TOPIC, 0, OLD_RECORDS + 3);

    let proxy = Proxy::before(&kafka);
    let careful = exporter(&proxy.bootstrap(), TOPIC).config(PATIENT).start();
    far.wait_for_lag(&careful, 55);
    near.wait_for_exact_age(&careful);
    wait_until_well(&careful);
    let page = careful.after_polls(6);
    assert!(page.value("plimsoll_topic_size_bytes", &[("topic", TOPIC)]) < RECORD_BYTES as f64);
    assert!(!page.has("plimsoll_group_topic_lost_records", &[]));
    match far.age_error(&page) {
        Some((error, uncertainty)) => {
            assert!(error <= uncertainty + 1.0, "{error} s off; {uncertainty} s admitted")
        }
        None => assert_eq!(page.value("plimsoll_group_unknown_partitions", &far.labels()), 1.0),
    }

    let fetched = proxy.requests::<FetchRequest>().into_iter().flat_map(|request| request.topics);
    let lowest_offset =
        fetched.flat_map(|topic| topic.partitions).map(|partition| partition.fetch_offset).min();
    assert!(lowest_offset >= Some(OLD_RECORDS), "a fetch at {lowest_offset:?}");
    let listed = proxy.requests::<ListOffsetsRequest>().into_iter().flat_map(|request| request.topics);
    let mut times = listed.flat_map(|topic| topic.partitions).map(|partition| partition.timestamp);
    assert_eq!(
        times.find(|time| (0..old_ms + OLD_RECORDS * 60_000).contains(time)),
        None,
        "a search of the remote tier"
    );

    let allowed =
        exporter(&kafka.bootstrap(), TOPIC).config(&format!("{PATIENT}reads: {{remote: true}}")).start();
    far.wait_for_exact_age(&allowed);
}

#[test]
fn both_retentions_still_apply_with_an_empty_cleanup_policy() {
    const LIMIT: f64 = 2_000_000.0;
    let kafka = tiered_kafka();
    let settings = [
        ("cleanup.policy", ""),
        ("remote.storage.enable", "true"),
        ("local.retention.bytes", "2000000"),
        ("segment.bytes", "1048576"),
    ];
    kafka.create_topic_with(TOPIC, 1, 1, &settings);
    kafka.produce(OLD_RECORDS, Records::to(TOPIC).size(RECORD_BYTES).batch(1));
    wait_for("records to leave the disk", || Some(local_start(&kafka)).filter(|&start| start > 0).ok_or(0));

    let exporter = exporter(&kafka.bootstrap(), TOPIC).config(PATIENT).start();
    exporter.wait_for_value("plimsoll_log_dir_retention_limit_bytes", &[], LIMIT);

    // The overall limits apply too, and delete records for good.
    exporter.wait_for_value("plimsoll_topic_retention_seconds", &[], 7.0 * 86_400.0);
    kafka.set_topic_config(TOPIC, "local.retention.ms", "1000");
    kafka.set_topic_config(TOPIC, "retention.ms", "1000");
    wait_until("the remote records to be deleted", || kafka.start_offsets(TOPIC) == [OLD_RECORDS]);
}
