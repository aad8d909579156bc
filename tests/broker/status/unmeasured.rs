//! Partitions and topics that a group should read, and on which its lag cannot be seen.

use harness::{Exporter, Kafka, Records, now_ms, text, wait_until};
use kafka_protocol::messages::CreatePartitionsRequest;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use serde_json::Value;

use crate::{HOUR_MS, kafka, wait_for_status, watch};

fn api_group(exporter: &Exporter, name: &str) -> Value {
    let mut listing: Value = serde_json::from_str(&exporter.get("/api/v1/groups").text()).unwrap();
    let groups = listing["items"].as_array_mut().unwrap();
    groups.iter_mut().find(|group| group["name"] == name).unwrap().take()
}

#[track_caller]
fn wait_until_stalled_on(exporter: &Exporter, group: &str, partition: &str) {
    exporter.wait_for("the unread partition to be named", |page| {
        page.has("plimsoll_group_status", &[("group", group), ("status", "stalled")])
            && page.has(
                "plimsoll_group_worst_partition_info",
                &[("group", group), ("worst_partition", partition)],
            )
            && page.sum("plimsoll_group_wait_seconds", &[("group", group)]) >= 3.0
    });
}

#[test]
fn a_new_partition_that_no_consumer_notices_is_stalled_with_or_without_joining() {
    let (topic, groups) = ("widened", ["widened-joined", "widened-assigned"]);
    let exporter = watch(topic, 1);
    let _traffic = kafka().traffic(20, Records::to(topic));
    // It goes on reading the partitions that it knows, as a client does until it refreshes its metadata.
    let joined =
        kafka().consumer(groups[0], &[topic]).setting("topic.metadata.refresh.interval.ms", "3600000");
    let _consumers = [joined.start(), kafka().consumer(groups[1], &[topic]).assign([0]).start()];
    groups.iter().for_each(|group| drop(wait_for_status(&exporter, group, "ok")));

    let wider = CreatePartitionsTopic::default().with_name(text(topic)).with_count(2).with_assignments(None);
    let request = CreatePartitionsRequest::default().with_topics(vec![wider]).with_timeout_ms(60_000);
    assert_eq!(kafka().client().call(&request, 2).unwrap().results[0].error_code, 0);
    wait_until("the new partition", || kafka().leaders(topic).is_ok_and(|leaders| leaders == [1, 1]));
    kafka().produce(10, Records::to(topic).partition(1));

    groups.iter().for_each(|group| wait_until_stalled_on(&exporter, group, "1"));
}

#[test]
fn a_member_that_hangs_on_the_first_record_of_a_partition_is_stalled_there() {
    let name = "first-record";
    let exporter = watch(name, 3);
    let _traffic = kafka().traffic(30, Records::to(name).partitions(0..3));
    let _consumer = kafka().consumer(name, &[name]).stuck_at(2, 0).start();
    wait_until_stalled_on(&exporter, name, "2");
    assert_eq!(kafka().committed(name, name, 2), None);
    assert_eq!(api_group(&exporter, name)["unmeasured_reason"], "no_commit");
}

#[test]
fn a_group_that_joined_never_committed_and_left_is_unknown() {
    let name = "visitor";
    let exporter = watch(name, 1);
    kafka().produce(10, Records::to(name));
    kafka().consumer(name, &[name]).never_commit().start().wait_until_assigned(1);
    exporter.wait_for_series("plimsoll_group_state", &[("group", name), ("state", "empty")]);
    let group = api_group(&exporter, name);
    assert_eq!([&group["status"], &group["unmeasured_reason"]], ["unknown", "no_offsets"]);
}

#[test]
fn a_topic_that_an_acl_hides_leaves_its_groups_unknown_and_a_deleted_one_does_not() {
    let kafka = Kafka::builder()
        .property("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .property("allow.everyone.if.no.acl.found", true)
        .start();
    for topic in ["hidden", "deleted", "idle"] {
        kafka.create_topic(topic, 1);
    }
    for (group, topic) in [("only", "hidden"), ("one-of-two", "hidden"), ("relieved", "deleted")] {
        kafka.produce(10, Records::to(topic).stamped(now_ms() - HOUR_MS));
        kafka.commit(group, topic, 0, 0);
    }
    for group in ["one-of-two", "relieved"] {
        kafka.commit(group, "idle", 0, 0);
    }
    let exporter = Exporter::builder(env!("CARGO_BIN_EXE_plimsoll"))
        .watching(&kafka)
        .args(["--poll-interval", "250ms", "--trend-window", "3s"])
        .start();
    for group in ["only", "one-of-two", "relieved"] {
        wait_for_status(&exporter, group, "stopped");
    }

    kafka.tool("AclCommand", &["--add", "--deny-principal=User:*", "--operation=Describe", "--topic=hidden"]);
    kafka.delete_topic("deleted");

    wait_for_status(&exporter, "relieved", "ok");
    wait_for_status(&exporter, "only", "unknown");
    let page = exporter.after_polls(8);
    for name in ["only", "one-of-two"] {
        assert_eq!(page.value("plimsoll_group_unknown_partitions", &[("group", name)]), 1.0);
        let group = api_group(&exporter, name);
        assert_eq!([&group["status"], &group["unmeasured_reason"]], ["unknown", "topic_hidden"]);
        assert!(group["finding"]["summary"].as_str().unwrap().contains("reads hidden, which"), "{group}");
    }
}
