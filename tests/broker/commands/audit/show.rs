//! `plimsoll topics show`.

use harness::proxy::Proxy;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::DescribeConfigsRequest;
use plimsoll::advise::audit::readable_setting;
use serde_json::json;

use crate::{kafka, nowhere, plimsoll};

#[test]
fn values_are_given_in_units_beside_the_brokers_own_figure() {
    for (key, value, expected) in [
        ("retention.ms", "86400000", "1d (86400000)"),
        ("segment.ms", "129600500", "1d12h500ms (129600500)"),
        ("retention.bytes", "-1", "unlimited (-1)"),
        ("flush.ms", "9223372036854775807", "unlimited (9223372036854775807)"),
        ("local.retention.ms", "-2", "as retention.ms (-2)"),
        ("segment.bytes", "1610612736", "1.5GiB (1610612736)"),
        ("max.message.bytes", "1048588", "~1MiB (1048588)"),
        ("max.message.bytes", "500", "500"),
        ("min.compaction.lag.ms", "0", "0"),
        ("retention.ms", "-9223372036854775808", "-9223372036854775808"),
        ("retention.ms", "soon", "soon"),
        ("min.insync.replicas", "2", "2"),
    ] {
        assert_eq!(readable_setting(key, value), expected);
    }
}

#[test]
fn topics_stand_side_by_side_with_defaults_marked() {
    kafka().create_topic_with("shown-a", 2, 1, &[("retention.ms", "86400000"), ("flush.messages", "7")]);
    kafka().create_topic_with("shown-b", 1, 1, &[("cleanup.policy", "compact")]);
    let show = |args: &[&str]| plimsoll(&kafka().bootstrap(), &[&["topics", "show"], args].concat());

    show(&["shown-b", "shown-a", " shown-b"])
        .exits(0)
        .shows("SETTING shown-b shown-a partitions 1 2 replicas 1 1")
        .shows("cleanup.policy compact delete * retention.ms 7d (604800000) * 1d (86400000) retention.bytes")
        .shows("min.cleanable.dirty.ratio")
        .shows("flush.messages 9223372036854775807 * 7");
    let plain = show(&["shown-a"]).exits(0).stdout;
    assert!(!plain.contains("dirty") && !plain.contains("preallocate"), "{plain}");
    show(&["shown-a", "--all"]).exits(0).shows("preallocate false *");

    let report = show(&["--topic.include=shown-.*", "--output=json"]).exits(0).json();
    let [first, second] = report["topics"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!(first["settings"]["retention.ms"], json!({ "value": "86400000", "source": "topic" }));
    assert_eq!(second["settings"]["retention.ms"], json!({ "value": "604800000", "source": "default" }));
    assert_eq!(first["settings"]["file.delete.delay.ms"]["source"], "broker");
    show(&["shown-a", "shown-c"]).exits(1).complains("there is no topic \"shown-c\"");
}

#[test]
fn a_refusal_costs_one_topic_its_settings_and_fails_the_command() {
    kafka().create_topic("refused-a", 1);
    kafka().create_topic("refused-b", 1);
    let proxy = Proxy::before(kafka());
    proxy.rewrite::<DescribeConfigsRequest>(|reply| {
        for topic in reply.results.iter_mut().filter(|topic| &*topic.resource_name == "refused-b") {
            topic.error_code = ResponseError::TopicAuthorizationFailed.code();
        }
    });
    plimsoll(&proxy.bootstrap(), &["topics", "show", "refused-a", "refused-b"])
        .exits(1)
        .shows("cleanup.policy delete * -")
        .complains("settings of refused-b: the DescribeConfigs right is missing");
    plimsoll(&proxy.bootstrap(), &["topics", "audit", "refused-a", "refused-b", "--fail-on=never"])
        .exits(1)
        .shows("unclean_election (1)")
        .complains("cannot read the settings of 1 topic");
    plimsoll(&nowhere(), &["topics", "show"]).exits(1).complains("cannot read the cluster");
}
