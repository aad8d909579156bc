//! Creating and changing topics.

use harness::proxy::Proxy;
use harness::{Kafka, Version};
use kafka_protocol::messages::{ApiKey, IncrementalAlterConfigsRequest};
use serde_json::json;

use super::*;

#[test]
fn the_shipped_profiles_are_made_only_with_yes_and_only_once() {
    apply(&shipped(), &["--prefix", "demo."])
        .exits(0)
        .shows("demo.cdc (profile cdc): create partitions 6 replication_factor 3")
        .shows("max.message.bytes 2MiB (2097152)")
        .shows("3 topics to create. Nothing was changed; add --yes");
    assert_eq!(shape("demo.cdc"), None);

    apply(&shipped(), &["--prefix", "demo.", "--yes"]).exits(0).shows("3 topics created.");
    let cdc = "cleanup.policy=compact compression.type=zstd max.message.bytes=2097152 \
        message.timestamp.type=CreateTime min.cleanable.dirty.ratio=0.1 min.insync.replicas=2 \
        retention.bytes=-1 retention.ms=-1";
    let metrics = "cleanup.policy=delete compression.type=lz4 message.timestamp.type=LogAppendTime \
        min.insync.replicas=2 retention.ms=86400000 segment.ms=600000";
    let orders = "cleanup.policy=delete compression.type=lz4 message.timestamp.type=CreateTime \
        min.insync.replicas=2 retention.ms=604800000 segment.ms=86400000";
    for (topic, partitions, settings) in
        [("demo.cdc", 6, cdc), ("demo.metrics", 12, metrics), ("demo.orders", 12, orders)]
    {
        for mut broker in brokers(&TRIO) {
            assert_eq!(shape_on(&mut broker, topic), Some((partitions, 3)));
            assert_eq!(
                overrides_on(&mut broker, topic),
                format!("{settings} unclean.leader.election.enable=false")
            );
        }
    }

    let proxy = Proxy::before(&TRIO);
    apply_to(&proxy.bootstrap(), &shipped(), &["--prefix", "demo.", "--yes"])
        .exits(0)
        .shows("3 topics unchanged.");
    let changing = [ApiKey::CreateTopics, ApiKey::CreatePartitions, ApiKey::IncrementalAlterConfigs];
    assert_eq!(changing.map(|api| proxy.count(api)), [0; 3]);
}

#[test]
fn only_the_listed_settings_that_differ_are_sent() {
    let configs = [
        ("cleanup.policy", "delete,compact"),
        ("min.cleanable.dirty.ratio", "0.0001"),
        ("retention.ms", "86400000"),
        ("segment.ms", "7200000"),
    ];
    given("differs", 1, &configs);
    let file = profile(
        "differs",
        "config: { cleanup.policy: [compact, delete], min.cleanable.dirty.ratio: 0.00010, retention.ms: 24h, \
         retention.bytes: unlimited, compression.type: ZSTD }",
    );
    let proxy = Proxy::before(&TRIO);
    let report = apply_to(&proxy.bootstrap(), &file, &["--yes", "--output", "json"]).exits(0).json();
    assert_eq!(report["outcome"], "applied");
    let topic = &report["topics"][0];
    assert_eq!(
        topic["changes"],
        json!([{ "setting": "compression.type", "from": "producer", "to": "zstd" }])
    );
    assert_eq!(topic["steps"], json!([{ "step": "change_settings", "result": "done", "error": null }]));

    let requests = proxy.requests::<IncrementalAlterConfigsRequest>();
    let sent = requests.iter().map(|request| (request.validate_only, request.resources[0].configs.len()));
    assert_eq!(Vec::from_iter(sent), [(true, 1), (false, 1)]);
    assert!(overrides("differs").ends_with("retention.ms=86400000 segment.ms=7200000"));
}

#[test]
fn many_topics_share_a_profile_and_only_picks_among_them() {
    let file = profile("a, b, c", "partitions: 2");
    apply(&file, &["--prefix", "many-", "--only", "many-a,many-c", "--yes"]).exits(0);
    assert_eq!(["many-a", "many-b", "many-c"].map(shape), [Some((2, 1)), None, Some((2, 1))]);
    apply(&file, &["--prefix", "many-", "--yes"]).exits(0).shows("1 topic created, 2 topics unchanged.");
}

#[test]
fn partitions_grow_with_a_warning_and_neither_shrink_nor_change_their_replicas() {
    given("grows", 2, &[]);
    let more = profile("grows", "partitions: 3, replication_factor: 3");
    apply(&more, &[]).exits(0).shows("partitions 2 -> 3 warning: more partitions break key order");
    assert_eq!(shape("grows"), Some((2, 3)));
    apply(&more, &["--yes"]).exits(0).shows("done: add partitions");

    for (counts, why) in [
        ("partitions: 1", "cannot go from 3 partitions down to 1"),
        ("replication_factor: 2", "going from 3 to 2 replicas"),
    ] {
        let file = profile("grows", &format!("{counts}, config: {{ segment.ms: 1h }}"));
        apply(&file, &["--yes", "--allow-unread-loss"]).exits(1).shows(why).complains("nothing was changed");
    }
    assert_eq!((shape("grows"), overrides("grows")), (Some((3, 3)), String::new()));
}

#[test]
fn one_topic_that_the_broker_rejects_keeps_all_from_changing() {
    given("whole-a", 1, &[]);
    for (last, why) in [
        ("replication_factor: 4", "InvalidReplicationFactor"),
        ("config: { segment.bytes: 10 }", "segment.bytes"),
    ] {
        let yaml = format!(
            "profiles:\n  good: {{ topics: [whole-a, whole-b], config: {{ segment.ms: 1h }} }}\n  \
             bad: {{ topics: [whole-c], {last} }}"
        );
        apply(&saved("p.yaml", yaml), &["--yes"]).exits(1).shows(why).complains("1 topic refused");
    }
    assert_eq!((overrides("whole-a"), shape("whole-b")), (String::new(), None));
}

#[test]
fn a_profile_that_copies_a_real_brokers_defaults_changes_nothing() {
    given("defaults", 1, &[]);
    let settings = settings_on(&mut TRIO.client(), "defaults");
    let readable = settings.iter().filter_map(|entry| {
        let line = format!("{}: '{}'", entry.name, entry.value.as_ref()?);
        let file = profile("defaults", &format!("config: {{ {line} }}"));
        match plimsoll::config::profiles::read(file.as_ref(), "") {
            Ok(_) => Some(line),
            Err(error) => {
                assert!(error.to_string().contains("unknown topic setting"), "{error}");
                None
            }
        }
    });
    let lines = Vec::from_iter(readable);
    assert!(lines.len() >= 30, "{lines:?}");
    apply(&profile("defaults", &format!("config: {{ {} }}", lines.join(", "))), &[])
        .exits(0)
        .shows("1 topic unchanged.");
}

#[test]
fn on_kafka_3_3_a_look_changes_nothing_and_yes_does() {
    let kafka = Kafka::builder().version(Version::V3_3).start();
    let apply = |rest: &str, flags: &[&str]| apply_to(&kafka.bootstrap(), &profile("old", rest), flags);
    // A change that is seen shows that any made before it would be seen too.
    let mut marks = 0..;
    let mut state = || {
        kafka.create_topic(&format!("mark-{}", marks.next().unwrap()), 1);
        (shape_on(&mut kafka.client(), "old"), overrides_on(&mut kafka.client(), "old"))
    };
    for (rest, partitions, settings) in [
        ("partitions: 1, config: { segment.ms: 1h }", 1, "segment.ms=3600000"),
        ("partitions: 1, config: { segment.ms: 2h }", 1, "segment.ms=7200000"),
        ("partitions: 2", 2, "segment.ms=7200000"),
    ] {
        let before = state();
        apply(rest, &[]).exits(0);
        assert_eq!(state(), before, "{rest}");
        apply(rest, &["--yes"]).exits(0);
        assert_eq!(state(), (Some((partitions, 1)), settings.to_owned()));
    }
    apply("partitions: 1", &["--recreate", "--confirm", "old", "--yes"]).exits(0);
    assert_eq!(state(), (Some((1, 1)), String::new()));
    assert_eq!(shape_on(&mut kafka.client(), "old-plimsoll-check"), None);
}

#[test]
fn a_controller_that_would_carry_out_a_validation_is_not_asked_for_one() {
    let kafka = Kafka::builder().version(Version::V2_8).start();
    kafka.create_topic("early", 1);
    let proxy = Proxy::before(&kafka);
    apply_to(&proxy.bootstrap(), &profile("early, new", "partitions: 2"), &[])
        .exits(1)
        .shows("KRaft before Kafka 3.3")
        .complains("2 topics refused");
    assert_eq!([ApiKey::CreateTopics, ApiKey::CreatePartitions].map(|api| proxy.count(api)), [0, 0]);

    apply_to(&kafka.bootstrap(), &profile("early", "config: { segment.ms: 1h }"), &[]).exits(0);
    apply_to(&kafka.bootstrap(), &profile("early", "config: { flush.ms: 1s }"), &["--yes"]).exits(0);
    assert_eq!(overrides_on(&mut kafka.client(), "early"), "flush.ms=1000");

    // Its coordinators are asked whether they have caught up with one request for each group.
    let kafka = with_offsets_topic(kafka);
    kafka.commit("early", "early", 0, 0);
    apply_to(&kafka.bootstrap(), &profile("early", "config: { retention.ms: 1h }"), &[]).exits(0);
}
