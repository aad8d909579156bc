//! Retention and compaction that have stopped working.

use harness::{MIB, Records, now_ms};

use crate::{FULL_IN, SMALL_SEGMENTS, Scene, largest_partition, records};

const STUCK: &str = "plimsoll_topic_retention_stuck_info";
const GROWTH: &str = "plimsoll_log_dir_topic_growth_bytes_per_second";

#[test]
fn one_record_stamped_next_year_makes_its_partition_stand_out() {
    let scene = Scene::new(400, &[]);
    let any_future = ("message.timestamp.after.max.ms", "9223372036854775807");
    scene.kafka.create_topic_with("events", 3, 1, &[SMALL_SEGMENTS, ("retention.ms", "4000"), any_future]);
    let _traffic = scene.kafka.traffic(150, records("events", 3));
    scene.assert_sawtooth_is_quiet("events", 9 * MIB);

    scene.kafka.produce(1, Records::to("events").partition(1).stamped(now_ms() + 365 * 86_400_000));
    scene.exporter.wait_for("the partition to stand out", |page| {
        page.has(STUCK, &[("topic", "events"), ("reason", "overdue")])
            && page.has(FULL_IN, &[])
            && page.sum(GROWTH, &[("topic", "events")]) > 100_000.0
            && largest_partition(page, "events") == Some(("1".to_owned(), true))
    });
}

#[test]
fn an_offsets_topic_that_is_never_compacted_is_named() {
    const OFFSETS: &str = "__consumer_offsets";
    let scene = Scene::new(
        400,
        &[
            ("offsets.topic.segment.bytes", SMALL_SEGMENTS.1),
            ("offsets.topic.num.partitions", "3"),
            // The cleaner finds nothing to do at its start, and then sleeps for this long.
            ("log.cleaner.backoff.ms", "999999999"),
        ],
    );
    scene.kafka.create_topic("events", 100);
    // Each commit stores the name, so a long one fills segments with few requests.
    let group = "busy".repeat(150);
    scene.kafka.commit(&group, "events", 0, 0);
    scene.exporter.wait_for_series("plimsoll_topic_size_bytes", &[("topic", OFFSETS)]);

    let page = scene.exporter.wait_for("the offsets topic to be named", |page| {
        scene.kafka.commit_all(&group, "events", (0..100).map(|partition| (partition, 0)));
        page.has(STUCK, &[("topic", OFFSETS), ("reason", "compaction")])
            && page.has(FULL_IN, &[])
            && page.sum(GROWTH, &[("topic", OFFSETS)]) > 0.0
    });
    assert!(largest_partition(&page, OFFSETS).is_some_and(|(_, dominates)| dominates));
}

#[test]
fn a_log_that_waits_out_its_compaction_lag_is_forecast_but_not_stuck() {
    let scene = Scene::new(400, &[("log.cleaner.backoff.ms", "999999999")]);
    let compacted = [SMALL_SEGMENTS, ("cleanup.policy", "compact")];
    let keyed = |topic| records(topic, 1).keys(|_| "key".into());
    let week = ("min.compaction.lag.ms", "604800000");
    scene.kafka.create_topic_with("lagging", 1, 1, &[compacted[0], compacted[1], week]);
    scene.kafka.create_topic_with(
        "never",
        1,
        1,
        &[compacted[0], compacted[1], ("min.cleanable.dirty.ratio", "1")],
    );
    scene.kafka.create_topic_with("default", 1, 1, &compacted);
    let _traffic = [("lagging", 60), ("never", 60), ("default", 30)]
        .map(|(topic, rate)| scene.kafka.traffic(rate, keyed(topic)));

    let page = scene.exporter.wait_for("the topic with default settings to be named", |page| {
        page.has(STUCK, &[("topic", "default")]) && page.has(FULL_IN, &[])
    });
    assert_eq!(page.all(STUCK, &[]).len(), 1, "{}", page.excerpt(STUCK, &[]));
}
