//! The dashboards' queries, run on a real Prometheus that scrapes the real exporter.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use harness::demo::{self, Scenes};
use harness::{Connect, Exporter, Kafka, Prometheus, Records, free_port, now_ms, wait_for};
use regex::Regex;
use serde_json::{Value, json};

use crate::BINARY;
use crate::grafana::{Query, Selection, dashboards};
use crate::tools::{files, installed, items, read, scratch_file, text};

const WEEK_SECONDS: f64 = 7.0 * 86_400.0;
const SINGLE: [(&str, &str); 2] = [("kafka_cluster", "demo"), ("group", "warehouse")];

/// The latest value of each series that a query returns at `time`, by its labels.
fn answer(prometheus: &Prometheus, query: &Query, time: f64) -> BTreeMap<String, f64> {
    // Last week's lines show today's data a week from now.
    let end = if query.expr.contains("offset 1w") { time + WEEK_SECONDS } else { time };
    let (start, end) = ((end - 4.0).to_string(), end.to_string());
    let data = match query.instant {
        true => prometheus.api("query", &[("query", &query.expr), ("time", &end)]),
        false => prometheus
            .api("query_range", &[("query", &query.expr), ("start", &start), ("end", &end), ("step", "2")]),
    };
    let latest = |series: &Value| {
        let point = items(&series["values"]).last().unwrap_or(&series["value"]);
        (series["metric"].to_string(), text(&point[1]).parse::<f64>().unwrap())
    };
    items(&data["result"]).iter().map(latest).filter(|(_, value)| value.is_finite()).collect()
}

fn now() -> f64 {
    (now_ms() / 1000) as f64
}

/// Waits until each query has returned something.
fn wait_for_data(prometheus: &Prometheus, mut queries: Vec<Query>) {
    assert!(!queries.is_empty());
    wait_for("every panel to have data", || {
        queries.retain(|query| answer(prometheus, query, now()).is_empty());
        let empty: Vec<_> = queries.iter().map(|query| query.place.as_str()).collect();
        if empty.is_empty() { Ok(()) } else { Err(format!("nothing for {empty:#?}")) }
    });
}

fn choices(prometheus: &Prometheus, series: &str, label: &str) -> Value {
    prometheus.api(&format!("label/{label}/values"), &[("match[]", series)])
}

fn is_jmx(query: &str) -> bool {
    query.contains("kafka_server_") || query.contains("kafka_network_")
}

fn overview() -> Value {
    serde_json::from_str(&read("dashboards/overview.json")).unwrap()
}

/// The shipped disk rules without their waits, so that the table of alerts has a row within seconds.
fn impatient_rules() -> PathBuf {
    let rules = read("alerts/disks.rules.yml");
    scratch_file("rules.yml", Regex::new(r"\n +for: .*").unwrap().replace_all(&rules, "").as_bytes())
}

/// Rules that copy the demo's series into a job `copies`, as two replicas and a sidecar would report them.
/// Real ones poll at different moments, so their answers could only be compared roughly.
fn copying_rules(dashboards: &[Value]) -> PathBuf {
    let json = json!(dashboards).to_string();
    let names: BTreeSet<_> =
        Regex::new(r"plimsoll_\w+").unwrap().find_iter(&json).map(|name| name.as_str()).collect();
    let mut rules = Vec::new();
    for name in names {
        let mut copy = |from: &str, instance: &str| {
            let labels = json!({ "job": "copies", "instance": instance });
            rules.push(json!({ "record": name, "expr": format!("{name}{{{from}}}"), "labels": labels }));
        };
        copy(r#"job="plimsoll", kafka_cluster="demo""#, "first");
        copy(r#"instance="first""#, "second");
        if name.starts_with("plimsoll_log_dir_") || name.ends_with("_up") {
            copy(r#"instance="first""#, "sidecar");
        }
    }
    rules.push(json!({ "record": "copied_at", "expr": "vector(time())" }));
    scratch_file("copies.yml", json!({ "groups": [{ "name": "copies", "rules": rules }] }).to_string())
}

/// What the demo leaves out: a Connect worker with a task, and a mirror's position. Also gives their config.
fn connect_and_mirror(kafka: &Kafka) -> (Connect, String) {
    let worker = Connect::start(kafka);
    worker.create_file_sink("archive", "stock", &scratch_file("archive", ""));
    kafka.create_topic("positions", 1);
    let key = r#"["copy",{"cluster":"demo","partition":0,"topic":"emails"}]"#;
    kafka.produce(1, Records::to("positions").keys(|_| key.into()).values(|_| r#"{"offset":0}"#.into()));
    let config = format!("connect: [{{ url: '{}' }}]\nmirrors: [{{ offsets_topic: positions }}]", worker.url);
    (worker, config)
}

#[test]
fn every_query_has_data_on_the_demo_and_counts_replicas_and_sidecars_once() {
    let volume = Scenes::volume().unwrap();
    let kafka = Kafka::builder().log_dir(1, volume.log_dir()).start();
    volume.fill_to(0.81);
    let scenes = Scenes::start(&kafka);
    let (_worker, pipelines) = connect_and_mirror(&kafka);
    let config = format!("{}{pipelines}", demo::CONFIG);
    let exporter =
        Exporter::builder(BINARY).config(&config).watching(&kafka).args(["--cluster-name=demo"]).start();
    // For the panels that explain failures.
    let blind = Exporter::builder(BINARY).bootstrap(&format!("127.0.0.1:{}", free_port())).start();

    let dashboards = dashboards();
    let prometheus = Prometheus::builder()
        .interval(Duration::from_secs(2))
        .target(exporter.address())
        .target(blind.address())
        .rules(impatient_rules())
        .rules(copying_rules(&dashboards))
        .start();
    // On a slow machine they would fill the disk before the test ends.
    scenes.pause_clicks();

    for dashboard in &dashboards {
        let selection = Selection::new(dashboard, &SINGLE).with("job", "plimsoll");
        wait_for_data(
            &prometheus,
            selection.panel_queries().into_iter().filter(|query| !is_jmx(&query.expr)).collect(),
        );
        for (series, label) in selection.variable_queries().iter().filter(|(series, _)| !is_jmx(series)) {
            // This Prometheus adds no namespace, so the panels above have been shown to work without one.
            let label = if label == "namespace" { "kafka_cluster" } else { label };
            assert_ne!(choices(&prometheus, series, label), json!([]), "no {label} on {series}");
        }
    }

    for dashboard in dashboards.iter().filter(|dashboard| dashboard["uid"] != "plimsoll-exporter") {
        let copies = Selection::new(dashboard, &SINGLE).with("job", "copies");
        let of = |instance| {
            let mut queries = copies.clone().with("instance", instance).panel_queries();
            queries.retain(|query| query.expr.contains("plimsoll_"));
            queries
        };
        wait_for_data(&prometheus, of("first"));
        let time = prometheus.wait_for_result("copied_at")[0].value;
        for (alone, together) in of("first").iter().zip(of(".+")) {
            let (one, three) = (answer(&prometheus, alone, time), answer(&prometheus, &together, time));
            // Sums may differ in their last digits, by the order of adding.
            let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * a.abs();
            let same = one.keys().eq(three.keys()) && one.values().zip(three.values()).all(close);
            assert!(same, "{}: {one:?} alone, but {three:?} together", alone.place);
        }
    }
}

#[test]
fn jmx_row_has_data_from_the_agent_and_from_strimzis_reporter() {
    let [agent, reporter] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let agent_jar = installed("jars/jmx_prometheus_javaagent.jar");
    // Both are spared most of a broker's thousands of beans, which would take seconds a scrape.
    let agent_config = json!({
        "lowercaseOutputName": true,
        "includeObjectNames": ["kafka.server:type=BrokerTopicMetrics,*", "kafka.network:name=TotalTimeMs,*"],
    });
    let agent_config = scratch_file("jmx.yaml", agent_config.to_string());
    let with_agent = Kafka::builder().jvm_flag(format!(
        "-javaagent:{}={agent}:{}",
        agent_jar.display(),
        agent_config.display()
    ));
    let with_reporter = files(installed("jars").to_str().unwrap(), ".jar")
        .into_iter()
        .filter(|jar| *jar != agent_jar)
        .fold(Kafka::builder(), |builder, jar| builder.class_path(jar))
        .property("metric.reporters", "io.strimzi.kafka.metrics.KafkaPrometheusMetricsReporter")
        .property("kafka.metrics.reporters", "io.strimzi.kafka.metrics.YammerPrometheusMetricsReporter")
        .property("prometheus.metrics.reporter.listener", format!("http://{reporter}"))
        .property(
            "prometheus.metrics.reporter.allowlist",
            "kafka_server_brokertopic.*,kafka_network_requestmetrics_totaltime.*",
        );

    let overview = overview();
    let selection = Selection::new(&overview, &[]);
    for (builder, address) in [(with_agent, agent), (with_reporter, reporter)] {
        let kafka = builder.start();
        kafka.create_topic("t", 1);
        kafka.produce(10, Records::to("t"));
        kafka.consumer("g", &["t"]).start().wait_until_consumed(10);
        let prometheus =
            Prometheus::builder().interval(Duration::from_secs(3)).job("brokers", &address).start();

        wait_for_data(
            &prometheus,
            selection.panel_queries().into_iter().filter(|query| is_jmx(&query.expr)).collect(),
        );
        let (series, label) =
            selection.variable_queries().into_iter().find(|(series, _)| is_jmx(series)).unwrap();
        assert_eq!(choices(&prometheus, &series, &label), json!(["brokers"]));
    }
}

#[test]
fn no_panel_grows_with_two_thousand_groups() {
    let kafka = Kafka::builder().start();
    kafka.create_topic("t", 1);
    kafka.produce(2000, Records::to("t"));
    (0..2000).for_each(|number| kafka.commit(&format!("g{number}"), "t", 0, number));
    let exporter = Exporter::builder(BINARY).watching(&kafka).args(["--poll-interval=5s"]).start();
    let prometheus =
        Prometheus::builder().interval(Duration::from_secs(5)).target(exporter.address()).start();
    let complete =
        "max(timestamp(plimsoll_group_wait_seconds)) and count(plimsoll_group_wait_seconds) == 2000";
    let time = prometheus.wait_for_result(complete)[0].value;

    let mut most = 0;
    for dashboard in dashboards() {
        for query in Selection::new(&dashboard, &[("kafka_cluster", "test"), ("group", "g7")]).panel_queries()
        {
            let series = answer(&prometheus, &query, time).len();
            assert!(series <= 50, "{} returns {series} series", query.place);
            most = most.max(series);
        }
    }
    assert!(most >= 25, "the table of groups is not filled");
}

#[test]
fn with_kafka_unreachable_the_overview_shows_nothing_as_healthy_and_says_that_jmx_is_absent() {
    let blind = Exporter::builder(BINARY).bootstrap(&format!("127.0.0.1:{}", free_port())).start();
    let prometheus = Prometheus::builder().target(blind.address()).start();
    let time = prometheus.wait_for_result("timestamp(plimsoll_up) and plimsoll_up == 0")[0].value;

    let overview = overview();
    let answers: Vec<_> = Selection::new(&overview, &[])
        .panel_queries()
        .into_iter()
        .filter_map(|query| Some((answer(&prometheus, &query, time).into_values().next()?, query.place)))
        .collect();
    let expected = [(1.0, "Clusters out of sight"), (0.0, "Brokers that export JMX")];
    assert_eq!(answers, expected.map(|(value, title)| (value, format!("plimsoll-overview / {title} / A"))));
}
