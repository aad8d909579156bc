//! What sampling reads, what it leaves alone, and topics that are awkward to read.

use harness::proxy::{ApiKey, Proxy};
use harness::{Kafka, Records, now_ms, scratch_dir, text, wait_for, wait_until};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{CreateAclsRequest, ListGroupsRequest, ProduceRequest};

use super::{PRIVATE, compression, events, number, report, size_on_disk, trial};
use crate::{kafka, nowhere, plimsoll};

#[test]
fn it_keeps_to_its_limit_joins_no_group_commits_nothing_and_shows_no_payload() {
    kafka().create_topic("sampled", 4);
    kafka().produce(16_000, events("sampled").partitions(0..4).batch(40));
    let proxy = Proxy::before(kafka());
    let run = |format| {
        let args =
            ["compression", "sampled", "--max-bytes=512KiB", "--batch-size=16KiB", "--log.level=trace"];
        let outcome = plimsoll(&proxy.bootstrap(), &[&args[..], &["--output", format]].concat()).exits(0);
        let printed = format!("{}{}", outcome.stdout, outcome.stderr);
        assert!(!printed.contains(PRIVATE) && !printed.contains("Mozilla"), "{printed}");
        outcome
    };
    let sample = &run("json").json()["sample"];
    assert_eq!(sample["partitions"], 2);
    assert!((400_000.0..=524_288.0).contains(&number(&sample["plain_bytes"])), "{sample}");
    assert!(proxy.bytes() < 1_500_000, "{} bytes of a topic of {}", proxy.bytes(), size_on_disk("sampled"));
    run("table").shows("from 2 of 4 partitions of sampled");

    for api in [ApiKey::JoinGroup, ApiKey::ConsumerGroupHeartbeat, ApiKey::OffsetCommit, ApiKey::Produce] {
        assert_eq!(proxy.count(api), 0, "{api:?}");
    }
    let groups = kafka().client().call(&ListGroupsRequest::default(), 3).unwrap().groups;
    assert!(groups.iter().all(|group| group.group_id.as_str() != "plimsoll-compression"));
}

#[test]
fn a_missing_or_empty_topic_is_an_error_and_none_is_created() {
    compression(&["never-made"]).exits(1).complains("no topic named never-made");
    assert!(kafka().leaders("never-made").is_err());
    kafka().create_topic("hollow", 2);
    compression(&["hollow"]).exits(1).complains("hollow holds no records");
    kafka().produce(10, events("hollow"));
    assert_eq!(report("hollow", &[])["sample"]["partitions"], 1);
    kafka().delete_records("hollow", 0, 5);
    let sample = &report("hollow", &[])["sample"];
    assert_eq!(sample["records"], 5);
    assert!((0.9..1.1).contains(&number(&sample["ratio"])), "{sample}");
    kafka().delete_records("hollow", 0, 10);
    compression(&["hollow"]).exits(1).complains("hollow holds no records");
    plimsoll(&nowhere(), &["compression", "hollow"]).exits(1).complains("cannot read the cluster");
}

#[test]
fn records_and_batches_larger_than_the_limit_are_refused_or_read_in_part() {
    kafka().create_topic("past-the-limit", 1);
    kafka().produce(10, Records::to("past-the-limit").size(50_000).setting("linger.ms", "1000"));
    compression(&["past-the-limit", "--max-bytes=10KiB"]).exits(1).complains("raise --max-bytes");
    let sample = &report("past-the-limit", &["--max-bytes=160KB"])["sample"];
    assert_eq!(sample["records"], 3);
    assert!((0.99..1.01).contains(&number(&sample["ratio"])), "{sample}");
}

#[test]
fn a_batch_that_unpacks_past_the_limit_is_named_and_costs_only_its_partition() {
    // zstd is read as a stream, and librdkafka's snappy only in one piece.
    for codec in ["zstd", "snappy"] {
        let topic = &format!("huge-{codec}");
        kafka().create_topic_with(topic, 2, 1, &[("max.message.bytes", "50000000")]);
        let huge = Records::to(topic).partition(0).values(|_| vec![0; 40_000_000]).codec(codec);
        kafka().produce(1, huge.setting("message.max.bytes", "50000000"));
        compression(&[topic]).exits(1).complains("the limit of 32 MiB");

        kafka().produce(10, events(topic).partition(1));
        compression(&[topic]).exits(0).shows("10 records").complains("the limit of 32 MiB");
        kafka().produce(10, events(topic).partition(0));
        assert_eq!(report(topic, &[])["sample"]["records"], 20);
    }
}

#[test]
fn aborted_and_open_transactions_and_markers_count_as_the_disk_counts_them() {
    kafka().create_topic("in-transactions", 1);
    let begin = || kafka().begin_transaction(20, events("in-transactions").batch(20));
    let wait_for_end =
        |end: i64| wait_until("the marker", || kafka().end_offsets("in-transactions") == [end]);
    begin().commit();
    wait_for_end(21);
    begin().abort();
    wait_for_end(42);
    let check = |records: u64| {
        let report = report("in-transactions", &["--batch-size=1MiB"]);
        assert_eq!(report["sample"]["records"], records);
        assert_eq!(number(&report["sample"]["plain_bytes"]), size_on_disk("in-transactions"));
        assert_eq!(trial(&report, "zstd", Some(1 << 20))["records_per_batch"], 20.0);
    };
    check(40);
    let open = begin();
    check(60);
    open.abort();
}

#[test]
fn a_compacted_topic_is_sampled_across_its_gaps_and_segments_and_sized_as_it_is() {
    let kafka = kafka();
    let settings =
        [("cleanup.policy", "compact"), ("segment.ms", "1000"), ("min.cleanable.dirty.ratio", "0")];
    kafka.create_topic_with("compacted-state", 1, 1, &settings);
    let now = now_ms();
    let key = |number| if number % 10 == 5 { format!("own-{number}") } else { "shared".into() };
    kafka.produce(500, events("compacted-state").keys(key).stamped(now - 60_000).batch(100));
    // Only a closed segment is compacted.
    kafka.produce(1, events("compacted-state").stamped(now));

    let run = |format| compression(&["compacted-state", "-o", format]).exits(0);
    wait_for("compaction", || {
        let report = run("json").json();
        if report["sample"]["records"] == 52 { Ok(()) } else { Err(report) }
    });
    // That run may have measured the batches before the cleaner came, and read the records after.
    let report = run("json").json();
    assert_eq!(report["disk"]["basis"], "present_size");
    assert!((0.99..=1.0).contains(&number(&report["sample"]["ratio"])), "{report}");
    run("table").shows("as keys are written again");
}

#[test]
fn a_header_whose_name_is_not_text_does_no_harm() {
    // A record with no key, no value and one header, named by the byte 0xff.
    let record = [18, 0, 0, 0, 1, 1, 2, 2, 0xff, 1];
    let time = now_ms().to_be_bytes();
    let checked = [&[0; 6][..], &time, &time, &[0xff; 14], &1i32.to_be_bytes(), &record].concat();
    let (length, checksum) = (checked.len() as i32 + 9, crc32c::crc32c(&checked));
    let batch = [&[0; 8][..], &length.to_be_bytes(), &[0, 0, 0, 0, 2], &checksum.to_be_bytes(), &checked];
    let data = PartitionProduceData::default().with_records(Some(batch.concat().into()));
    let topic = TopicProduceData::default().with_name(text("odd-header")).with_partition_data(vec![data]);
    kafka().create_topic("odd-header", 1);
    let request =
        ProduceRequest::default().with_acks(-1).with_timeout_ms(30_000).with_topic_data(vec![topic]);
    assert_eq!(kafka().client().call(&request, 8).unwrap().responses[0].partition_responses[0].error_code, 0);

    let outcome = compression(&["odd-header"]).exits(0).shows("1 record in 1 batch");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn reading_the_topic_is_the_only_right_that_it_cannot_do_without() {
    let login = "org.apache.kafka.common.security.plain.PlainLoginModule required";
    let kafka = Kafka::builder()
        .listener("USERS", "SASL_PLAINTEXT")
        .property("listener.name.users.sasl.enabled.mechanisms", "PLAIN")
        .property("listener.name.users.plain.sasl.jaas.config", format!("{login} user_ana=\"secret\";"))
        .property("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .property("super.users", "User:ANONYMOUS")
        .start();
    kafka.create_topic("guarded", 1);
    kafka.produce(100, events("guarded"));
    let config = scratch_dir("login").join("plimsoll.yaml");
    std::fs::write(&config, "sasl: {mechanism: PLAIN, username: ana, password: secret}\n").unwrap();
    let args = ["compression", "guarded", "--config", config.to_str().unwrap()];
    let run = || plimsoll(&kafka.listener(1, "USERS"), &args);
    // The protocol's numbers.
    let (topic, literal, allow, read, describe) = (2, 3, 3, 3, 8);
    let grant = |operation| {
        let right = AclCreation::default()
            .with_principal(text("User:ana"))
            .with_host(text("*"))
            .with_resource_type(topic)
            .with_resource_name(text("guarded"))
            .with_resource_pattern_type(literal)
            .with_operation(operation)
            .with_permission_type(allow);
        kafka.client().call(&CreateAclsRequest::default().with_creations(vec![right]), 2).unwrap();
    };

    run().exits(1).complains("no right to describe it");
    grant(describe);
    wait_until("Describe to be granted", || {
        run().exits(1).stderr.contains("lacks the right Read on the topic")
    });
    grant(read);
    wait_until("Read to be granted", || run().status == Some(0));
    run()
        .shows("Disk: unknown")
        .shows("compression.type=zstd")
        .complains("lacks the right DescribeConfigs on the topic")
        .complains("lacks the right Describe on the cluster");
}

#[test]
fn absurd_arguments_are_refused_before_anything_is_asked() {
    for (args, complaint) in [
        (&["t", "--max-bytes", "0"][..], "from 1 KiB to 64 MiB"),
        (&["t", "--max-bytes", "-5MiB"], "from 1 KiB to 64 MiB"),
        (&["t", "--max-bytes", "9TB"], "from 1 KiB to 64 MiB"),
        (&["t", "--batch-size", "16KiB,lots"], "from 128 B to 16 MiB"),
        (&["t", "--batch-size", "1K,2K,3K,4K,5K,6K,7K,8K,9K"], "at most 8 sizes"),
        (&["t", "--linger", "0s"], "from 1ms to 1m"),
        (&["t", "--linger", "100"], "from 1ms to 1m"),
        (&["two words"], "a topic's name is"),
        (&[], "<TOPIC>"),
    ] {
        plimsoll(&nowhere(), &[&["compression"], args].concat()).exits(2).complains(complaint);
    }
}
