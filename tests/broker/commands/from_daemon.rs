//! `lag` and `disk` with `--exporter-url`. No command here is told where Kafka is.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::simulated::{Shape, SimulatedCluster};
use harness::{Exporter, Records, now_ms, wait_for, wait_until};
use serde_json::{Value, json};

use crate::lag::ten_minutes_behind;
use crate::{BINARY, Outcome, isolated, kafka, nowhere, plimsoll};

pub fn ask(url: &str, args: &[&str]) -> Outcome {
    Outcome::of(isolated(BINARY, &nowhere()).args(args).args(["--exporter-url", url]))
}

/// Returns once it has read the cluster.
pub fn daemon(bootstrap: &str, args: &[&str]) -> Exporter {
    let exporter =
        Exporter::builder(BINARY).bootstrap(bootstrap).args(["--request-timeout=1m"]).args(args).start();
    exporter.after_polls(1);
    exporter
}

#[track_caller]
pub fn eventually_shows(url: &str, args: &[&str], words: &str) -> Outcome {
    wait_for(words, || {
        let outcome = ask(url, args);
        let is_there = outcome.status == Some(0) && outcome.stdout.contains(words);
        if is_there { Ok(outcome) } else { Err(format!("{outcome:?}")) }
    })
}

#[test]
fn a_daemon_gives_the_status_and_the_rates_and_its_suggestion_runs_as_printed() {
    const NAME: &str = "-asked &a=b+%20\u{1b}[2J\u{202e}";
    ten_minutes_behind("asked");
    kafka().commit(NAME, "asked", 0, 1);
    let _traffic = kafka().traffic(50, Records::to("asked"));
    let exporter = daemon(&kafka().bootstrap(), &["--group.include=-?asked.*", "--trend-window=2s"]);
    let url = &exporter.url("");

    eventually_shows(url, &["lag", "asked", "--cluster=test"], "0/s  stopped")
        .shows(&format!("from {url} GROUP STATE MEMBERS LAG AGE MARGIN IN OUT STATUS asked empty 0"))
        .shows("Worst: partition 0 of asked.");
    let all = eventually_shows(url, &["lag", "--group.exclude=asked"], "For the partitions of the worst");
    let (_, suggested) = all.stdout.lines().last().unwrap().split_once(": plimsoll ").unwrap();
    let script = format!("'{BINARY}' {suggested}");
    let one = Outcome::of(isolated("bash", &nowhere()).args(["-c", &script])).exits(0).shows("asked 0 1");
    let json = ask(url, &["lag", "--partitions", "-o", "json", "--group.exclude=asked"]).exits(0);
    let group = &json.json()["groups"][0];
    assert_eq!((&group["name"], &group["partitions"][0]["committed_offset"]), (&json!(NAME), &json!(1)));
    for outcome in [all, one, json] {
        assert!(!outcome.stdout.contains(['\u{1b}', '\u{202e}']), "{outcome:?}");
    }

    ask(url, &["lag", "--paging"]).exits(0).shows("GROUP IF IT STOPS WHY");
    ask(url, &["lag", "askde"]).exits(1).complains("test has no group named askde; did you mean asked?");
    ask(url, &["lag", "--cluster=tset"]).exits(2).complains("watches no cluster named tset, only test");
    eventually_shows(url, &["disk", "--cluster=test"], "BROKER  DIRECTORY");
    ask(url, &["disk", "--max-used=100%"]).exits(0);
    assert_eq!(ask(url, &["disk", "-o", "json"]).exits(0).json()["disks"][0]["broker"], 1);
}

#[test]
fn lists_that_take_many_replies_are_whole_and_as_a_poll_gives_them() {
    let shape = Shape { groups: 900, partitions_per_topic: 1, lagging_one_in: 2, ..Shape::default() };
    let cluster = SimulatedCluster::start(shape);
    let exporter = daemon(&cluster.bootstrap(), &["--poll-interval=5s"]);
    let lags = |outcome: Outcome| {
        let groups = outcome.exits(0).json()["groups"].as_array().unwrap().clone();
        Vec::from_iter(groups.iter().map(|group| (group["name"].to_string(), group["lag_records"].as_u64())))
    };
    assert!(exporter.get("/api/v1/groups?limit=1000").json()["next_offset"].as_u64() < Some(450));
    let asked = lags(ask(&exporter.url(""), &["lag", "-o", "json"]));
    let polled = lags(plimsoll(&cluster.bootstrap(), &["lag", "-o", "json"]));
    assert_eq!(asked.len(), 900);
    assert_eq!(BTreeSet::from_iter(&asked), BTreeSet::from_iter(&polled));
    assert!(asked[0].1 > Some(0) && asked[899].1 == Some(0), "the worst come first");

    let wide = SimulatedCluster::start(Shape { topics: 1, partitions_per_topic: 2100, groups: 1, ..shape });
    let exporter = daemon(&wide.bootstrap(), &["--poll-interval=5s"]);
    let report = ask(&exporter.url(""), &["lag", &Shape::group_name(0), "-o", "json"]).exits(0).json();
    let partitions = report["groups"][0]["partitions"].as_array().unwrap();
    assert!(partitions.iter().map(|row| row["partition"].as_i64().unwrap()).eq(0..2100));
}

#[test]
fn an_outage_of_one_cluster_is_said_and_passes_no_gate() {
    let shape = Shape { brokers: 1, replicas: 1, groups: 2, ..Shape::default() };
    let (east, west) = (SimulatedCluster::start(shape), SimulatedCluster::start(shape));
    let proxy = Proxy::to(west.addresses());
    let config = format!(
        "poll_interval: 500ms\nrequest_timeout: 1m\nclusters:\n  east: {{bootstrap_servers: '{}'}}\n  west: {{bootstrap_servers: '{}'}}",
        east.bootstrap(),
        proxy.bootstrap()
    );
    let exporter = Exporter::builder(BINARY).config(&config).start();
    let (url, group) = (&exporter.url(""), &Shape::group_name(1));
    wait_until("both clusters to pass", || ask(url, &["lag", group, "--max-lag=0"]).status == Some(0));
    ask(url, &["lag", group]).exits(0).shows(&format!("east {group}")).shows(&format!("west {group}"));
    ask(url, &["disk"]).exits(0).shows("CLUSTER BROKER");

    proxy.fault(ApiKey::Metadata, Fault::CutShort);
    exporter.wait_for_value("plimsoll_up", &[("kafka_cluster", "west")], 0.0);
    for args in [
        &["lag"][..],
        &["lag", group, "--cluster=west"],
        &["lag", group, "--max-lag=0", "--wait=1s"],
        &["lag", "--topic=topic-0"],
        &["disk", "--max-used=100", "--cluster=west"],
    ] {
        ask(url, args)
            .exits(1)
            .shows("Cluster west cannot be read, since")
            .shows("Its last figures are from")
            .complains("the daemon cannot read the cluster west");
    }
    assert_eq!(ask(url, &["lag", "-o", "json"]).exits(1).json()["outages"][0]["cluster"], "west");
    ask(url, &["lag", group, "--max-lag=0", "--cluster=east"]).exits(0);

    let url = url.clone();
    drop(exporter);
    for args in [&["lag", "--max-lag=0", "--wait=1s"][..], &["disk", "--max-used=100"]] {
        ask(&url, args).exits(1).complains(&format!("the daemon at {url} cannot be read"));
    }
}

#[test]
fn a_shard_says_that_it_sees_a_part_and_passes_no_gate_on_all_groups() {
    let cluster = SimulatedCluster::start(Shape::default());
    let exporter = daemon(&cluster.bootstrap(), &["--shard=1/2"]);
    let url = &exporter.url("");
    ask(url, &["lag"]).exits(0).complains("only its share of the groups, as shard 1/2");
    ask(url, &["lag", "--max-lag=999999999"]).exits(1).complains("some lag is unknown");
    ask(url, &["disk"]).exits(1).complains("watches no disks");
}

#[test]
fn the_variable_yields_to_flags_and_the_daemon_ignores_it() {
    let cluster = SimulatedCluster::start(Shape::default());
    let builder = Exporter::builder(BINARY).bootstrap(&cluster.bootstrap());
    let exporter =
        builder.env("PLIMSOLL_EXPORTER_URL", "not a URL").env("PLIMSOLL_EXPORTER_PASSWORD", "x").start();
    exporter.after_polls(1);
    assert!(!exporter.log().contains("PLIMSOLL_EXPORTER"), "{}", exporter.log());

    let lag = |args: &[&str]| {
        let mut command = isolated(BINARY, &nowhere());
        command.env("PLIMSOLL_EXPORTER_URL", exporter.url("/")).arg("lag").args(args);
        Outcome::of(&mut command)
    };
    lag(&[]).exits(0).shows("OUT STATUS");
    lag(&["--bootstrap-server", &cluster.bootstrap()]).exits(0).shows("MARGIN group-");
    lag(&["--topic.exclude=x"])
        .exits(2)
        .complains("--topic.exclude cannot be used with PLIMSOLL_EXPORTER_URL");
    plimsoll(&nowhere(), &["lag", "--cluster=prod"]).exits(2).complains("--cluster needs --exporter-url");
}

/// Answers each request, which it is given as its path and query, with a status and a body.
fn mock(mut answer: impl FnMut(&str) -> (u16, String) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let (status, body) = answer(head[0].split(' ').nth(1).unwrap());
            // The command hangs up on a reply that is too large.
            write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{body}").ok();
        }
    });
    url
}

#[test]
fn whatever_else_answers_is_an_error_that_says_why() {
    for (status, body, exit, words) in [
        (200, "<html>".to_owned(), 1, "is it Plimsoll"),
        (200, " ".repeat(5 << 20), 1, "the reply is larger than"),
        (200, r#"{"outages": [], "next_offset": null, "items": []}"#.into(), 1, "lists no cluster"),
        (
            200,
            format!(r#"{{"outages": [], "next_offset": 1, "items": []}}{}"#, " ".repeat(3 << 20)),
            2,
            "over 128 MiB",
        ),
        (302, String::new(), 2, "no redirect is followed"),
        (503, "no healthy upstream".into(), 1, "answered 503"),
    ] {
        let url = mock(move |_| (status, body.clone()));
        ask(&url, &["lag", "--max-lag=0"]).exits(exit).complains(words);
    }
}

#[test]
fn a_group_is_not_missed_when_an_earlier_one_goes_between_two_replies() {
    let cluster = SimulatedCluster::start(Shape { groups: 5, ..Shape::default() });
    let exporter = daemon(&cluster.bootstrap(), &[]);
    let clusters = exporter.get("/api/v1/clusters").text().to_owned();
    let mut groups = exporter.get("/api/v1/groups").json()["items"].as_array().unwrap().clone();
    let names = |groups: &[Value]| BTreeSet::from_iter(groups.iter().map(|group| group["name"].to_string()));
    let remaining = names(&groups[1..]);
    let url = mock(move |path| {
        if path.contains("clusters") {
            return (200, clusters.clone());
        }
        let offset: usize = path.rsplit('=').next().unwrap().parse().unwrap();
        let end = groups.len().min(offset + 2);
        let page =
            json!({ "next_offset": (end < groups.len()).then_some(end), "items": groups[offset..end] });
        groups.drain(..groups.len() - 4);
        (200, page.to_string())
    });
    let report = ask(&url, &["lag", "-o", "json"]).exits(0).json();
    assert_eq!(names(report["groups"].as_array().unwrap()), remaining);
}

#[test]
fn figures_from_a_daemon_that_has_stopped_polling_are_called_old() {
    let cluster = SimulatedCluster::start(Shape::default());
    let exporter = daemon(&cluster.bootstrap(), &[]);
    let [mut clusters, disks] =
        ["clusters", "disks"].map(|list| exporter.get(&format!("/api/v1/{list}")).json());
    clusters["items"][0]["last_poll_timestamp_seconds"] = json!(now_ms() / 1000 - 5 * 86_400);
    let url = mock(move |path| (200, if path.contains("clusters") { &clusters } else { &disks }.to_string()));
    ask(&url, &["disk"]).shows("The last poll of test was 5 d ago");
}
