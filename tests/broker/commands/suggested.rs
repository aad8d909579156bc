//! The commands that findings and alerts suggest, pasted into a shell that knows nothing of the cluster.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use harness::{
    Exporter, Kafka, MIB, Process, Prometheus, Records, Version, Volume, http_get, output_of, percent_encode,
    repository, scratch_dir, wait_for,
};
use serde_json::Value;

use crate::{BINARY, Outcome, nowhere, with_offsets_topic};

const CLUSTER: &str = "eu west";
const STOPPED: &str = "it's $(stopped) \\";

/// A broker that needs a login and has a disk that is nearly full, and a daemon that also watches a dead cluster.
struct Site {
    kafka: Kafka,
    exporter: Exporter,
    /// Kafka's tools, and `plimsoll`.
    tools: PathBuf,
    _volume: Volume,
}

static SITE: LazyLock<Site> = LazyLock::new(start_site);

fn start_site() -> Site {
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule required";
    let volume = Volume::new(256 * MIB);
    let kafka = Kafka::builder()
        .log_dir(1, volume.log_dir())
        .listener("PLAIN", "SASL_PLAINTEXT")
        .property("listener.name.plain.sasl.enabled.mechanisms", "PLAIN")
        .property("listener.name.plain.plain.sasl.jaas.config", format!("{module} user_ops=\"hunter2\";"))
        .start();
    let kafka = with_offsets_topic(kafka);
    kafka.create_topic("bulky", 1);
    kafka.produce(14_000, Records::to("bulky").size(10_000));
    kafka.create_topic("orders", 1);
    kafka.produce(10, Records::to("orders"));
    kafka.commit(STOPPED, "orders", 0, 5);
    volume.fill_to(0.85);

    let properties = scratch_dir("login").join("my login.properties");
    let jaas = format!("{module} username=\"ops\" password=\"hunter2\";");
    fs::write(
        &properties,
        format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={jaas}\n"),
    )
    .unwrap();
    let config = serde_json::json!({
        "poll_interval": "500ms",
        "trend_window": "10s",
        "lag_objective": "10s",
        "clusters": {
            CLUSTER: {
                "bootstrap_servers": kafka.listener(1, "PLAIN"),
                "command_config": properties,
                "request_timeout": "1m",
                "groups": { "rules": [{ "name": STOPPED }] },
            },
            "dead": { "bootstrap_servers": nowhere() },
        },
    });
    let exporter = Exporter::builder(BINARY).config(&config.to_string()).start();
    let tools = kafka.scripts();
    std::os::unix::fs::symlink(BINARY, tools.join("plimsoll")).unwrap();
    Site { kafka, exporter, tools, _volume: volume }
}

fn paste(line: &str) -> Outcome {
    println!("$ {line}");
    assert!(!line.contains("hunter2"));
    let path = format!("{}:{}", SITE.tools.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.env_clear().envs([("PATH", &*path), ("AWS_EC2_METADATA_DISABLED", "true")]);
    Outcome::of(shell.args(["-c", line]).current_dir(scratch_dir("paste")))
}

fn commands(text: &str) -> Vec<&str> {
    text.split('`').skip(1).step_by(2).collect()
}

/// The group's finding, once its summary or its action has these words.
fn finding(group: &str, words: &str) -> (String, String) {
    let path = format!("/api/v1/group?cluster={}&group={}", percent_encode(CLUSTER), percent_encode(group));
    wait_for(&format!("a finding with {words:?}"), || {
        let reply = SITE.exporter.get(&path).json();
        let text = |field: &str| reply["group"]["finding"][field].as_str().unwrap_or_default().to_owned();
        let (summary, action) = (text("summary"), text("action"));
        if summary.contains(words) || action.contains(words) {
            println!("{summary}\n{action}");
            Ok((summary, action))
        } else {
            Err(reply["group"].to_string())
        }
    })
}

#[test]
fn the_commands_for_a_stuck_partition_show_its_record_and_step_over_it() {
    let (kafka, group, topic) = (&SITE.kafka, "-it's `stuck`", "-payments");
    kafka.create_topic(topic, 3);
    let write = |partition, value: &'static str| {
        let records = Records::to(topic).partition(partition).values(move |_| value.into());
        kafka.begin_transaction(1, records).commit();
    };
    (0..3).for_each(|partition| write(partition, "fine"));
    // Each commit rests on the first transaction's marker, so the record that blocks is at offset 2.
    let consumer = kafka.consumer(group, &[topic]).stuck_at(1, 1).stuck_at(2, 1).start();
    let labels = [("group", group)];
    SITE.exporter.wait_for_value("plimsoll_group_lag_records", &labels, 0.0);
    SITE.exporter.wait_for_value("plimsoll_group_status", &[("group", group), ("status", "ok")], 1.0);
    write(1, "poison");
    SITE.exporter.after_polls(3);
    write(1, "later");
    write(2, "other");

    let (summary, action) = finding(group, "also stuck on partition 2 of -payments");
    assert!(summary.contains("stuck on partition 1 of -payments") && summary.contains(" UTC ("), "{summary}");
    let [show, skip] = commands(&action)[..] else { panic!("{action}") };
    assert_eq!(paste(show).exits(0).stdout.lines().last(), Some("poison"));

    let lag = format!("plimsoll lag --exporter-url {} --cluster '{CLUSTER}' --", SITE.exporter.url("/"));
    let terminal = paste(&format!("{lag} {}", plimsoll::advise::command::quote(group))).stdout;
    assert!(terminal.contains(show) && terminal.contains(skip), "{terminal}");

    drop(consumer);
    let untouched = || [0, 2].map(|partition| kafka.committed(group, topic, partition));
    let before = untouched();
    for _ in 0..2 {
        paste(skip).exits(0);
        assert_eq!((kafka.committed(group, topic, 1), untouched()), (Some(3), before));
    }
}

#[test]
fn a_streams_group_is_stepped_over_a_record_with_its_own_tool() {
    let (kafka, name) = (&SITE.kafka, "streams-app");
    kafka.create_topic(name, 1);
    kafka.produce(5, Records::to(name));
    let application = Process::spawn(
        Version::LATEST
            .java()
            .arg(repository().join("tests/broker/daemon/StreamsReader.java"))
            .args([&kafka.bootstrap(), name, name])
            .arg(scratch_dir("streams")),
    );
    wait_for("a commit", || {
        (kafka.committed(name, name, 0) == Some(5)).then_some(()).ok_or_else(|| application.log_tail())
    });
    drop(application);
    kafka.produce(5, Records::to(name));

    let (_, action) = finding(name, "--to-offset 6");
    finding(name, "has no members");
    paste(commands(&action)[1]).exits(0);
    assert_eq!(kafka.committed(name, name, 0), Some(6));
}

#[test]
fn a_slow_group_catches_up_with_the_number_of_consumers_that_it_was_told() {
    let (kafka, group, topic) = (&SITE.kafka, "slow readers", "clicks");
    kafka.create_topic(topic, 4);
    // With a small queue, a consumer reads its partitions in turn.
    let start = || kafka.consumer(group, &[topic]).rate(40).setting("queued.min.messages", "1").start();
    let mut consumers = vec![start()];
    consumers[0].wait_until_assigned(4);
    let _traffic = kafka.traffic(60, Records::to(topic).partitions(0..4));

    let (_, action) = finding(group, "2 consumers would keep up, and clear the backlog in");
    paste(commands(&action)[0]).exits(0).shows("2 consumers");
    consumers.push(start());
    SITE.exporter.wait_for_value("plimsoll_group_status", &[("group", group), ("status", "ok")], 1.0);
}

/// Every `action` anywhere in a reply of the API.
fn actions(reply: &Value) -> Vec<&str> {
    match reply {
        Value::Array(items) => items.iter().flat_map(actions).collect(),
        Value::Object(fields) => fields
            .get("action")
            .and_then(Value::as_str)
            .into_iter()
            .chain(fields.values().flat_map(actions))
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_commands_for_a_full_disk_and_for_a_dead_cluster_reach_their_own_cluster() {
    // On the shared broker, these commands would meet the other tests' rebalances, and throttle their producers.
    let site = start_site();
    let commands_of = |path: &str, words: &str| {
        wait_for(&format!("{words:?} in {path}"), || {
            let text = actions(&site.exporter.get(path).json()).join(" ");
            if text.contains(words) { Ok(text) } else { Err(text) }
        })
    };
    let text = commands_of("/api/v1/disks", "plimsoll plan disk");
    for line in commands(&text) {
        let outcome = paste(line);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
    }
    let text = commands_of("/api/v1/findings?cluster=dead", "plimsoll doctor");
    paste(commands(&text)[0]).exits(1).shows("FAILED connection");
}

/// The shipped rules, with the address set as the manual says.
fn rules_for(exporter: &Exporter) -> PathBuf {
    let mut rules = Command::new(BINARY);
    rules.env_clear().args(["rules", "--alerts.status-page-url", &exporter.url("/")]);
    let file = scratch_dir("rules").join("plimsoll.rules.yml");
    fs::write(&file, output_of(&mut rules)).unwrap();
    file
}

#[test]
fn a_fired_alerts_link_and_command_lead_to_its_subject() {
    let prometheus =
        Prometheus::builder().target(SITE.exporter.address()).rules(rules_for(&SITE.exporter)).start();
    for (name, group, words) in
        [("KafkaDiskUsageHigh", None, "bulky"), ("KafkaGroupLate", Some(STOPPED), "has stopped")]
    {
        // A stopped group pages after 90 seconds.
        let alert = wait_for(name, || {
            let mut fired =
                prometheus.alerts().into_iter().filter(|alert| alert.firing && alert.name == name);
            fired
                .find(|alert| alert.labels.get("group").map(String::as_str) == group)
                .ok_or("it does not fire")
        });
        let page = http_get(&alert.annotations["status_url"], &[]).unwrap();
        assert!(page.status == 200 && page.text().contains(words), "{alert:?}\n{}", page.text());

        let outcome = paste(alert.annotations["description"].split_once("Run: ").unwrap().1).shows(words);
        assert!(
            outcome.status < Some(2) && outcome.stdout.contains(group.unwrap_or_default()),
            "{outcome:?}"
        );
    }
}
