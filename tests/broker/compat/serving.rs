//! What the daemon reads and serves as the settings, the shards and the clusters vary.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use harness::{Exporter, Kafka, Page, Records, Signal, repository, wait_for};
use plimsoll::config::NameSet;

use crate::{BINARY, BOTH, CLUSTER, bootstrap, plimsoll, start, their_lines};

fn label_values<'a>(page: &'a Page, name: &str, label: &str) -> BTreeSet<&'a str> {
    page.all(name, &[]).into_iter().map(|sample| sample.label(label)).collect()
}

fn names<'a>(page: &'a Page, prefix: &str) -> BTreeSet<&'a str> {
    page.samples.iter().map(|sample| sample.name.as_str()).filter(|name| name.starts_with(prefix)).collect()
}

#[test]
fn with_only_kafka_exporters_names_nothing_else_is_read_or_served() {
    let exporter = start(&["--compat=kafka_exporter", "--compat.only"]);
    exporter.wait_for_series("kafka_consumergroup_lag", &[]);
    let page = exporter.after_polls(3);

    let asked = label_values(&page, "plimsoll_kafka_requests_total", "api");
    assert!(asked.contains("ListOffsets"), "{asked:?}");
    for api in ["Fetch", "DescribeLogDirs", "DescribeConfigs", "ListPartitionReassignments"] {
        assert!(!asked.contains(api), "{asked:?}");
    }
    let collectors = label_values(&page, "plimsoll_collector_up", "collector");
    assert_eq!(Vec::from_iter(collectors), ["commits", "groups", "metadata", "offsets"]);
    assert_eq!(page.value("plimsoll_up", &[]), 1.0);
    for prefix in
        ["plimsoll_group", "plimsoll_topic", "plimsoll_broker", "plimsoll_log_dir", "plimsoll_audit"]
    {
        assert_eq!(names(&page, prefix), BTreeSet::new());
    }
}

#[test]
fn a_command_reads_everything_whatever_the_daemon_beside_it_serves() {
    let mut disk = Command::new(BINARY);
    disk.args(["disk", "--bootstrap-server", &bootstrap(), "--request-timeout=60s"]);
    disk.env("PLIMSOLL_COMPAT", "kafka_exporter").env("PLIMSOLL_COMPAT_ONLY", "true");
    // It reports broker 1, and then fails over the one that is down.
    let report = String::from_utf8(disk.output().unwrap().stdout).unwrap();
    assert!(report.contains("orders"), "{report}");
}

#[test]
fn a_logs_start_is_as_fresh_as_its_end_though_nobody_reads_it() {
    let kafka: &Kafka = &CLUSTER.0.kafka;
    // Named like an internal topic, which the other tests' counts pass over.
    let topic = "__expiring";
    kafka.create_topic(topic, 1);
    kafka.produce(9, Records::to(topic));
    let exporter = start(&["--compat=kafka_exporter", "--topic.include", topic]);
    exporter.wait_for_value("kafka_topic_partition_oldest_offset", &[], 0.0);
    // Read every fourth poll, one of these starts would be late.
    for start in 1..=4 {
        kafka.delete_records(topic, 0, start);
        assert_eq!(exporter.after_polls(3).value("kafka_topic_partition_oldest_offset", &[]), start as f64);
    }
}

#[test]
fn shards_together_serve_each_series_once() {
    let args = ["--compat=kafka_exporter", "--compat.only", "--topic.exclude=__.*"];
    let whole = start(&args);
    let shards = ["0/3", "1/3", "2/3"].map(|shard| start(&[&args[..], &["--shard", shard]].concat()));
    whole.wait_for_series("kafka_consumergroup_lag", &[("consumergroup", "partial")]);
    wait_for("the shards to add up", || {
        let (all, pages) = (whole.scrape(), shards.each_ref().map(Exporter::scrape));
        let mut lines: Vec<_> = pages.iter().flat_map(their_lines).collect();
        lines.sort_unstable();
        if lines == their_lines(&all) { Ok(()) } else { Err(format!("{lines:#?}\nfor\n{all}")) }
    });
}

#[test]
fn a_reload_changes_the_names_and_what_is_read_for_them() {
    let config = |compat: &str| {
        format!("bootstrap_servers: '{}'\npoll_interval: 500ms\ncompat: {compat}\n", bootstrap())
    };
    let exporter = plimsoll().config(&config("{}")).start();
    let reload = |compat| {
        fs::write(exporter.config_path(), config(compat)).unwrap();
        exporter.signal(Signal::HUP);
    };
    let reads_disks = |page: &Page| page.has("plimsoll_collector_up", &[("collector", "log_dirs")]);
    assert_eq!(their_lines(&exporter.wait_for("the disks", reads_disks)), [""; 0]);

    reload("{ names: kafka_exporter, only: true, labels: { env: prod } }");
    exporter.wait_for("their names alone", |page| {
        page.has("kafka_brokers", &[("env", "prod")])
            && !page.has("plimsoll_brokers", &[])
            && !reads_disks(page)
    });
    reload("{}");
    exporter.wait_for("our names alone", |page| {
        their_lines(page).is_empty() && page.has("plimsoll_brokers", &[]) && reads_disks(page)
    });
}

#[test]
fn the_migration_page_has_all_their_names_and_no_wrong_one_of_ours() {
    let exporter = start(&[BOTH]);
    let page = exporter.wait_for("every family", |page| names(page, "kafka_").len() == 15 + 10);
    let manual = fs::read_to_string(repository().join("docs/migration.md")).unwrap();
    let words: BTreeSet<_> = manual.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    assert_eq!(Vec::from_iter(names(&page, "kafka_").difference(&words)), [&""; 0]);

    let ours: BTreeSet<_> = plimsoll::metrics::families().map(|family| family.name).collect();
    let wrong = words.iter().filter(|word| word.starts_with("plimsoll_") && !ours.contains(*word));
    // One that ends in an underscore stands before a `*`.
    assert_eq!(Vec::from_iter(wrong.filter(|word| !word.ends_with('_'))), [&""; 0]);

    // The configuration refuses these, so that no series can get a label twice.
    let reserved = [NameSet::KafkaExporter, NameSet::KafkaLagExporter].map(NameSet::labels).concat();
    let theirs = page.samples.iter().filter(|sample| sample.name.starts_with("kafka_"));
    let used: BTreeSet<_> = theirs.flat_map(|sample| sample.labels.keys().map(String::as_str)).collect();
    assert_eq!(used, BTreeSet::from_iter(reserved));
}
