//! The audit on real brokers, as a command and as the daemon's counts.

use std::process::Command;

use harness::proxy::{ApiKey, Proxy};
use harness::{Exporter, Kafka, Records, Version, now_ms, output_of, repository, wait_for};
use serde_json::Value;

use crate::{BINARY, MINUTE_MS, kafka, nowhere, plimsoll};

const HOUR_MS: i64 = 60 * MINUTE_MS;
const FINDINGS: &str = "plimsoll_audit_findings";

fn audit(kafka: &Kafka, args: &[&str]) -> Value {
    plimsoll(&kafka.bootstrap(), &[&["topics", "audit", "--fail-on=never", "--output=json"], args].concat())
        .exits(0)
        .json()
}

/// Settings take a moment to reach every broker.
#[track_caller]
fn wait_for_findings(kafka: &Kafka, args: &[&str], expected: &[&str]) -> Value {
    wait_for(&format!("{expected:?}"), || {
        let report = audit(kafka, args);
        let found = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(|finding| {
            format!("{} {}", finding["rule"].as_str().unwrap(), finding["topic"].as_str().unwrap_or("-"))
        }));
        if found == expected { Ok(report) } else { Err(format!("{found:?}")) }
    })
}

#[test]
fn each_fault_is_found_on_its_own_topic_and_the_printed_commands_mend_it() {
    // Retention runs once, at the start, so that a record stamped in the past is there to be seen.
    let kafka = Kafka::builder()
        .brokers(3)
        .property("log.retention.check.interval.ms", HOUR_MS)
        .property("log.initial.task.delay.ms", 0)
        .start();
    let create = |topic, settings: &[(&str, &str)]| {
        kafka.create_topic_with(topic, 1, 3, &[settings, &[("min.insync.replicas", "2")]].concat());
    };
    let two_hours = [("retention.ms", "7200000"), ("segment.ms", "600000")];
    kafka.create_topic("lone", 1);
    kafka.create_topic_with("lax", 1, 3, &[("min.insync.replicas", "1")]);
    kafka.create_topic_with("strict", 1, 3, &[("min.insync.replicas", "3")]);
    create("-unclean", &[("unclean.leader.election.enable", "true")]);
    create("forever", &[("retention.ms", "-1")]);
    create("brief", &[("retention.ms", "3600000")]);
    create("greedy", &[("retention.bytes", "1000000000000000")]);
    create("zipped", &[("compression.type", "gzip")]);
    create("cramped", &[("max.message.bytes", "2097152"), ("segment.bytes", "1048576")]);
    create("bulky", &[]);
    create("future", &[("message.timestamp.after.max.ms", "9223372036854775807")]);
    create("past", &two_hours);
    create("slow", &two_hours);
    create("sound", &[]);
    kafka.produce(2, Records::to("bulky").size(900_000));
    kafka.produce(5, Records::to("future").stamped(now_ms() + 48 * HOUR_MS));
    kafka.produce(5, Records::to("past").stamped(now_ms() / 1000));
    kafka.produce(5, Records::to("slow").stamped(now_ms() - 90 * MINUTE_MS));
    kafka.produce(5, Records::to("sound").stamped(now_ms() - 90 * MINUTE_MS));
    kafka.commit("it's $(late)", "slow", 0, 1);
    kafka.commit("it's $(late)", "sound", 0, 1);

    let overbooked = "retention_exceeds_volume -";
    let report = wait_for_findings(
        &kafka,
        &["--large-topic=1MiB", "--skip=unread"],
        &[
            "retention_too_short slow",
            "single_replica lone",
            "unclean_election -unclean",
            "min_isr_too_low lax",
            "min_isr_too_high strict",
            overbooked,
            overbooked,
            overbooked,
            "unlimited_retention forever",
            "producer_clocks future",
            "producer_clocks past",
            "segment_overshoot brief",
            "size_limits_disagree cramped",
            "oversized_messages bulky",
            "large_uncompressed bulky",
            "broker_recompression zipped",
            "message_limit_raised cramped",
        ],
    );
    assert_eq!(report["findings"][0]["group"], "it's $(late)");
    assert!(report["rules"].as_array().unwrap().iter().all(|rule| rule["unchecked"] == 0), "{report}");

    // Each starts a JVM, so these three stand for the rest.
    let commands = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| ["slow", "-unclean", "cramped"].iter().any(|topic| finding["topic"] == *topic));
    let commands =
        commands.filter_map(|finding| finding["command"].as_str()).filter(|line| line.starts_with("kafka-"));
    let java = Version::LATEST.java();
    let tool =
        r#"java=("$@"); kafka-configs.sh() { "${java[@]}" org.apache.kafka.tools.ConfigCommand "$@"; }"#;
    let mut shell = Command::new("bash");
    shell.envs(java.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.arg("-ec").arg(format!("{tool}\n{}", Vec::from_iter(commands).join("\n")));
    output_of(shell.arg("bash").arg(java.get_program()).args(java.get_args()));
    wait_for_findings(
        &kafka,
        &["--skip=unread", "--", "slow", "-unclean", "cramped"],
        &["message_limit_raised cramped"],
    );

    let commands = report["findings"].as_array().unwrap().iter().filter_map(|it| it["command"].as_str());
    let ours = Vec::from_iter(commands.filter_map(|line| line.strip_prefix("plimsoll ")));
    assert_eq!(ours.len(), 4, "{ours:?}");
    for line in ours {
        plimsoll(&kafka.bootstrap(), &Vec::from_iter(line.split(' '))).exits(0);
    }

    let run = |args: &[&str]| plimsoll(&kafka.bootstrap(), &[&["topics", "audit"], args].concat());
    run(&["sound"]).exits(0).shows("1 topic audited: 0 warnings, 0 for information.");
    let unread = ["unread bulky", "unread future", "unread lone"];
    wait_for_findings(&kafka, &["--rule=unread", "lone", "future", "sound", "bulky"], &unread);
    run(&["bulky", "--rule=unread"]).exits(0).shows("on disk; last written ").shows("never commit");
    run(&["zipped"]).exits(0).shows("info: The broker may recompress");
    run(&["zipped", "--fail-on=info"]).exits(1);
    run(&["lax"])
        .exits(1)
        .shows("--alter --topic lax --add-config min.insync.replicas=2")
        .complains("1 warning");
    run(&["lax", "--skip=min_isr_too_low"]).exits(0);
    run(&["nothing"]).exits(1).complains("there is no topic");

    let profiles = repository().join("config/topic-profiles.yaml");
    plimsoll(&kafka.bootstrap(), &["topics", "apply", profiles.to_str().unwrap(), "--yes"]).exits(0);
    let codecs = ["broker_recompression cdc", "broker_recompression metrics", "broker_recompression orders"];
    let notes = [&codecs[..], &["message_limit_raised cdc"]].concat();
    wait_for_findings(&kafka, &["--skip=unread", "cdc", "metrics", "orders"], &notes);
}

#[test]
fn the_oldest_kafka_is_shown_and_audited() {
    let kafka = Kafka::builder().version(Version::V2_8).start();
    kafka.create_topic_with("brief", 1, 1, &[("retention.ms", "3600000")]);
    kafka.produce(5, Records::to("brief"));
    wait_for_findings(&kafka, &[], &["single_replica brief", "segment_overshoot brief", "unread brief"]);
    plimsoll(&kafka.bootstrap(), &["topics", "show"])
        .exits(0)
        .shows("retention.ms 1h (3600000) retention.bytes unlimited (-1) *");
}

/// The rules broken by a group at offset 5 of a topic that keeps an hour, whose first 40 records are stamped thus.
fn clock_or_retention(name: &str, stamp: impl Fn(bool) -> i64 + Send + Sync + 'static) -> Vec<String> {
    kafka().create_topic(name, 1);
    kafka().produce(40, Records::to(name).timestamps(move |at| stamp(at == 0)));
    kafka().produce(40, Records::to(name).size(1000).batch(1));
    // The fresh records now keep the segment that they share with the old ones.
    kafka().set_topic_config(name, "retention.ms", "3600000");
    kafka().commit(name, name, 0, 5);
    let findings = wait_for("the broker to show the new retention", || {
        let report = audit(kafka(), &[name, "--rule=producer_clocks,retention_too_short"]);
        report["findings"].as_array().filter(|found| !found.is_empty()).cloned().ok_or(report)
    });
    findings.iter().map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_old_record_that_a_group_has_yet_to_read_is_not_taken_for_a_wrong_clock() {
    let old = now_ms() - 9 * HOUR_MS;
    assert_eq!(clock_or_retention("audit-in-order", move |_| old), ["retention_too_short"]);
}

#[test]
fn old_stamps_after_a_fresh_one_are_a_wrong_clock_and_no_delay() {
    let now = now_ms();
    let stamp = move |is_first| if is_first { now } else { now - 9 * HOUR_MS };
    assert_eq!(clock_or_retention("audit-mixed", stamp), ["producer_clocks"]);
}

#[test]
fn many_findings_are_cut_short_and_every_topic_is_sampled() {
    for number in 0..55 {
        let topic = format!("audit-many-{number:02}");
        kafka().create_topic(&topic, 1);
        kafka().produce(1, Records::to(&topic));
    }
    let run = |args: &[&str]| {
        plimsoll(
            &kafka().bootstrap(),
            &[&["topics", "audit", "--topic.include=audit-many-.*"], args].concat(),
        )
    };
    let brief = run(&[]).exits(1).shows("(single_replica, 55 findings)").shows("and 50 more").stdout;
    assert!(!brief.contains("audit-many-05") && !brief.contains("Not checked"), "{brief}");
    run(&["--rule=single_replica"]).exits(1).shows("audit-many-54");
}

#[test]
fn shards_add_up_to_the_whole_and_a_rule_without_settings_has_no_series() {
    for number in 0..6 {
        let topic = format!("audit-shard-{number}");
        kafka().create_topic_with(&topic, 1, 1, &[("retention.ms", "7200000")]);
        kafka().produce(5, Records::to(&topic).stamped(now_ms() - 90 * MINUTE_MS));
        kafka().commit("audit-shard-reader", &topic, 0, 1);
    }
    let start = |bootstrap: &str, shard| {
        let args = ["--topic.include=audit-shard-.*", "--group.include=audit-shard-.*", "--shard", shard];
        Exporter::builder(BINARY).bootstrap(bootstrap).args(args).start()
    };
    let shards = ["0/2", "1/2"].map(|shard| start(&kafka().bootstrap(), shard));
    for rule in ["single_replica", "segment_overshoot", "retention_too_short"] {
        wait_for(rule, || {
            let parts = shards.each_ref().map(|shard| shard.scrape().get(FINDINGS, &[("rule", rule)]));
            if parts.iter().flatten().sum::<f64>() == 6.0 { Ok(()) } else { Err(format!("{parts:?}")) }
        });
    }
    assert!(
        shards[1]
            .scrape()
            .has(FINDINGS, &[("rule", "single_replica"), ("severity", "warning"), ("shard", "1")])
    );

    let proxy = Proxy::before(kafka());
    proxy.hide(ApiKey::DescribeConfigs);
    let page = start(&proxy.bootstrap(), "0/1").wait_for_value(FINDINGS, &[("rule", "single_replica")], 6.0);
    let mut rules = page.all(FINDINGS, &[]).into_iter().map(|sample| sample.label("rule"));
    assert!(
        rules.all(|rule| ["single_replica", "large_uncompressed", "idle_group"].contains(&rule)),
        "{}",
        page.excerpt(FINDINGS, &[])
    );
    assert_eq!(page.value("plimsoll_audit_unchecked", &[("rule", "unclean_election")]), 6.0);
}

#[test]
fn wrong_arguments_are_refused_before_any_broker_is_asked() {
    for (argument, words) in [
        ("--rule=replica", "single_replica"),
        ("--large-topic=0", "above zero"),
        ("--large-topic=-1GiB", "above zero"),
        ("--fail-on=always", "never"),
        ("--skip=single_replica", "no rule to check"),
    ] {
        plimsoll(&nowhere(), &["topics", "audit", "--rule=single_replica", argument])
            .exits(2)
            .complains(words);
    }
}
