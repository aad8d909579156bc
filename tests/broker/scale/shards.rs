//! Shards on a real broker: together they say what one process does, and each asks only for its part.

use std::collections::{BTreeMap, BTreeSet};

use harness::proxy::Proxy;
use harness::{Exporter, Kafka, Page, Records, Sample, Version, now_ms, wait_for};
use kafka_protocol::messages::{
    DescribeConfigsRequest, DescribeLogDirsRequest, FetchRequest, ListOffsetsRequest, OffsetFetchRequest,
};
use plimsoll::model::Shard;

use crate::exporter;

const SHARDS: usize = 3;
const TOPICS: usize = 12;
const GROUPS: usize = 9;

/// What an exporter says of itself, and the counts to which each shard adds its part.
const OWN: [&str; 14] = [
    "plimsoll_audit_",
    "plimsoll_build_info",
    "plimsoll_collector_",
    "plimsoll_config_",
    "plimsoll_exporter_info",
    "plimsoll_groups_complete",
    "plimsoll_kafka_",
    "plimsoll_last_poll_",
    "plimsoll_log_dropped_",
    "plimsoll_poll",
    "plimsoll_series_dropped",
    "plimsoll_shards",
    "plimsoll_up",
    "process_",
];
/// Figures of a volume that the rest of the machine writes to. They come and go with its use.
const OF_THE_MACHINE: [&str; 6] = [
    "plimsoll_log_dir_available_bytes",
    "plimsoll_log_dir_full_in_seconds",
    "plimsoll_log_dir_growth_bytes_per_second",
    "plimsoll_log_dir_other_bytes",
    "plimsoll_log_dir_steady_state_ratio",
    "plimsoll_log_dir_used_ratio",
];
/// Other tests write to the broker's one directory.
const OF_OTHER_TESTS: [&str; 4] = [
    "plimsoll_broker_leaders",
    "plimsoll_broker_replicas",
    "plimsoll_log_dir_kafka_bytes",
    "plimsoll_log_dir_topic_",
];

fn shard(index: usize) -> Shard {
    format!("{index}/{SHARDS}").parse().unwrap()
}

/// Group `n` reads topic `n`, so the last topics are read by nobody.
fn fill(kafka: &Kafka, prefix: &str) {
    let an_hour_ago = now_ms() - 3_600_000;
    for n in 0..TOPICS {
        let topic = format!("{prefix}-topic-{n}");
        kafka.create_topic(&topic, 2);
        let stamped = Records::to(&topic).partitions(0..2).timestamps(move |at| an_hour_ago + at * 60_000);
        kafka.produce(20, stamped.batch(10));
        if n < GROUPS {
            kafka.commit_all(&format!("{prefix}-group-{n}"), &topic, [(0, n as i64), (1, 10)]);
        }
    }
}

fn start(bootstrap: &str, prefix: &str, shard: Shard) -> Exporter {
    let (own, shard) = (format!("{prefix}-.*"), shard.to_string());
    let rules = format!("groups: {{ rules: [{{ name: {prefix}-expected }}] }}");
    let args = ["--group.include", &own, "--topic.include", &own, "--detail", "full", "--shard", &shard];
    exporter(bootstrap).config(&rules).args(args).start()
}

/// Each series about Kafka with its value. Times that run with the clock are turned into moments.
fn about_kafka(page: &Page) -> impl Iterator<Item = (String, f64)> {
    let starts = |sample: &Sample, names: &[&str]| names.iter().any(|name| sample.name.starts_with(name));
    let now = page.get("plimsoll_last_poll_timestamp_seconds", &[]).unwrap_or_default();
    let kept = page.samples.iter().filter(move |sample| {
        !(starts(sample, &OWN) || starts(sample, &OF_THE_MACHINE) || starts(sample, &OF_OTHER_TESTS))
    });
    kept.map(move |sample| {
        let ends = |suffix| sample.name.ends_with(suffix) && sample.value > 0.0;
        let is_problem = |reason| sample.name == "plimsoll_group_problem" && sample.label("reason") == reason;
        let is_age = ["_lag_seconds", "_wait_seconds", "_age_seconds"].into_iter().any(ends);
        let value = if is_age || is_problem("growing") {
            now - sample.value
        } else if ends("_margin_seconds") || is_problem("expiring") {
            now + sample.value
        } else {
            sample.value
        };
        let mut labels = sample.labels.clone();
        // It names the shard, so it is meant to differ.
        labels.remove("exporter_scope");
        (format!("{}{labels:?}", sample.name), value)
    })
}

#[test]
fn the_shards_pages_together_equal_the_page_of_one_process() {
    let kafka = Kafka::shared(Version::LATEST);
    fill(kafka, "joined");
    let whole = start(&kafka.bootstrap(), "joined", Shard::default());
    let shards: Vec<_> = (0..SHARDS).map(|index| start(&kafka.bootstrap(), "joined", shard(index))).collect();

    let pages = wait_for("the pages to agree", || {
        let page = whole.scrape();
        let settled = [
            "plimsoll_topic_size_bytes",
            "plimsoll_topic_oldest_record_age_seconds",
            "plimsoll_topic_codec_info",
        ];
        if settled.iter().any(|name| page.all(name, &[]).len() < TOPICS) {
            return Err(format!("some topic lacks one of {settled:?}"));
        }
        let pages: Vec<_> = shards.iter().map(Exporter::scrape).collect();
        let mut joined = BTreeMap::new();
        for (series, value) in pages.iter().flat_map(about_kafka) {
            assert!(joined.insert(series.clone(), value).is_none(), "two shards export {series}");
        }
        for whole in page.all("plimsoll_audit_findings", &[]) {
            let rule = [("rule", whole.label("rule"))];
            let sum: f64 = pages.iter().filter_map(|page| page.get(&whole.name, &rule)).sum();
            if sum != whole.value {
                return Err(format!("{whole} alone, and {sum} in shards"));
            }
        }
        for (series, value) in about_kafka(&page) {
            match joined.remove(&series) {
                Some(own) if (own - value).abs() < 0.01 => {}
                own => return Err(format!("{series} is {value} alone, and {own:?} in shards")),
            }
        }
        if joined.is_empty() { Ok(pages) } else { Err(format!("only shards export {joined:?}")) }
    });

    for (index, page) in pages.iter().enumerate() {
        assert_eq!(page.value("plimsoll_shards", &[("shard", &index.to_string())]), SHARDS as f64);
        assert!(page.has("plimsoll_group_lag_seconds", &[]) && page.has("plimsoll_topic_size_bytes", &[]));
        let names_a_broker = page.samples.iter().any(|sample| sample.labels.contains_key("broker"));
        assert_eq!((names_a_broker, page.has("plimsoll_log_dir_used_ratio", &[])), (index == 0, index == 0));
    }
}

#[test]
fn a_shard_asks_only_about_its_groups_its_topics_and_those_that_its_groups_read() {
    let kafka = Kafka::shared(Version::LATEST);
    fill(kafka, "thrifty");
    let (group, topic) = (|n| format!("thrifty-group-{n}"), |n| format!("thrifty-topic-{n}"));
    for shard in [shard(0), shard(1)] {
        let groups = (0..GROUPS).map(group).chain(["thrifty-expected".to_owned()]);
        let groups: BTreeSet<_> = groups.filter(|name| shard.owns(name)).collect();
        let is_used = |&n: &usize| shard.owns(&topic(n)) || groups.contains(&group(n));
        let used: BTreeSet<_> = (0..TOPICS).filter(is_used).map(topic).collect();
        assert!(used.len() < TOPICS && used.iter().any(|name| !shard.owns(name)));
        // The disks' forecasts need every topic.
        let needed = if shard.is_first() { (0..TOPICS).map(topic).collect() } else { used.clone() };

        let proxy = Proxy::before(kafka);
        let exporter = start(&proxy.bootstrap(), "thrifty", shard);
        for name in
            ["plimsoll_topic_size_bytes", "plimsoll_topic_retention_seconds", "plimsoll_topic_codec_info"]
        {
            exporter.wait_for_series(name, &[]);
        }
        drop(exporter);

        let commits = proxy.requests::<OffsetFetchRequest>().into_iter().flat_map(|request| request.groups);
        assert_eq!(commits.map(|asked| asked.group_id.to_string()).collect::<BTreeSet<_>>(), groups);
        let offsets = proxy.requests::<ListOffsetsRequest>().into_iter().flat_map(|request| request.topics);
        assert_eq!(offsets.map(|asked| asked.name.to_string()).collect::<BTreeSet<_>>(), needed);
        let configs =
            proxy.requests::<DescribeConfigsRequest>().into_iter().flat_map(|request| request.resources);
        assert_eq!(configs.map(|asked| asked.resource_name.to_string()).collect::<BTreeSet<_>>(), needed);
        let fetched = proxy.requests::<FetchRequest>().into_iter().flat_map(|request| request.topics);
        assert!(fetched.map(|asked| asked.topic.to_string()).collect::<BTreeSet<_>>().is_subset(&used));
        let sizes = proxy.requests::<DescribeLogDirsRequest>().into_iter().map(|request| request.topics);
        let sized: Option<Vec<_>> = sizes.collect();
        let sized = sized.map(|lists| lists.iter().flatten().map(|asked| asked.topic.to_string()).collect());
        assert_eq!(sized, (!shard.is_first()).then_some(needed), "only the first asks for every replica");
    }
}
