//! Bootstrap addresses that lead to two real clusters, to one that is rebuilt, or to a controller.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;

use harness::proxy::{ApiKey, Proxy, Seen};
use harness::{Kafka, Page, Records, Version, free_port, now_ms, scratch_dir, text};
use kafka_protocol::messages::MetadataRequest;

use crate::{BINARY, Backlog, HOUR_MS, PATIENT, errors, exporter, failing, logged, shared_kafka};

/// Runs a command that must fail, and returns all that it printed.
#[track_caller]
fn refusal(command: &mut Command, bootstrap: &str) -> String {
    let output = command.args(["--bootstrap-server", bootstrap, "--request-timeout", "1m"]).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}\n{printed}");
    printed
}

#[track_caller]
fn assert_names(printed: &str, names: &[&str]) {
    assert!(names.iter().all(|name| printed.contains(name)), "not all of {names:?} are in\n{printed}");
}

fn is_a_greeting(request: &Seen) -> bool {
    [ApiKey::ApiVersions as i16, ApiKey::Metadata as i16].contains(&request.api)
}

fn cluster_id(page: &Page) -> Option<&str> {
    page.label("plimsoll_cluster_info", &[], "cluster_id")
}

#[test]
fn every_command_refuses_a_list_or_a_name_that_leads_to_two_clusters() {
    let (read, unread) = (shared_kafka(), &Kafka::builder().start());
    for (kafka, commit) in [(read, 100), (unread, 0)] {
        kafka.create_topic("mixed", 1);
        kafka.produce(100, Records::to("mixed").stamped(now_ms() - 48 * HOUR_MS));
        kafka.commit("mixed", "mixed", 0, commit);
    }
    let dir = scratch_dir("mixed");
    let profiles = dir.join("profiles.yaml");
    fs::write(&profiles, "profiles: { p: { topics: [mixed], config: { retention.ms: 1d } } }").unwrap();
    let apply = ["topics", "apply", profiles.to_str().unwrap(), "--yes"];
    let (ids, addresses) = ([read, unread].map(Kafka::cluster_id), [read.address(1), unread.address(1)]);

    let commands: [&[&str]; 8] = [
        &apply,
        &["doctor"],
        &["lag"],
        &["disk"],
        &["compression", "mixed"],
        &["plan", "disk", "--topic", "mixed"],
        &["topics", "show", "mixed"],
        &["topics", "audit"],
    ];
    for args in commands {
        let printed = refusal(Command::new(BINARY).args(args), &addresses.join(","));
        assert_names(&printed, &[&ids[0], &ids[1], &addresses[0], &addresses[1]]);
    }

    // The command runs in a mount namespace of its own, in which one name has an address of each cluster.
    let (hosts, port) = (dir.join("hosts"), free_port());
    fs::write(&hosts, "127.0.0.2 kafka.test\n127.0.0.3 kafka.test\n").unwrap();
    let socket = |last| SocketAddr::from(([127, 0, 0, last], port));
    let proxy = Proxy::routing([(read.address(1), socket(2)), (unread.address(1), socket(3))]);
    let mut unshared = Command::new("unshare");
    unshared
        .args(["--map-root-user", "--mount", "sh", "-c", r#"mount --bind "$0" /etc/hosts && exec "$@""#])
        .args([hosts.as_os_str(), BINARY.as_ref()])
        .args(apply)
        .env("RESOLV_MULTI", "on");
    let printed = refusal(&mut unshared, &format!("kafka.test:{port}"));
    assert_names(&printed, &[&ids[0], &ids[1], "127.0.0.2", "127.0.0.3"]);
    assert_eq!(proxy.count(ApiKey::IncrementalAlterConfigs), 0);

    let daemon = exporter(&addresses.join(","), "mixed").config(PATIENT).args(["--probe"]).start();
    let page = daemon.wait_for("several polls", |page| errors(page, "metadata", "wrong_cluster") >= 3.0);
    assert_eq!(page.value("plimsoll_up", &[]), 0.0);
    assert_names(&daemon.log(), &[&ids[0], &ids[1], &addresses[0], &addresses[1]]);
    assert!(unread.leaders("plimsoll-probe").is_err());
    assert_eq!(unread.start_offsets("mixed"), [0]);
}

#[test]
fn the_daemon_never_moves_to_the_other_cluster_of_its_list_and_follows_its_own_when_rebuilt() {
    let (own, other) = (Kafka::builder().start(), shared_kafka());
    let (backlog, own_id) = (Backlog::new(&own, "bound"), own.cluster_id());
    // The other cluster cannot be reached at first.
    let late = SocketAddr::from(([127, 0, 0, 1], free_port()));
    let config = format!("{PATIENT}probe: {{ enabled: true, timeout: 2s }}");
    let exporter = exporter(&format!("{late},{}", own.address(1)), "bound").config(&config).start();
    backlog.wait_for_lag(&exporter, 60);

    let proxy = Proxy::routing([(other.address(1), late)]);
    let page = exporter.wait_for("the mixed list to be noticed", |page| failing(page).contains(&"metadata"));
    assert_eq!((page.value("plimsoll_up", &[]), cluster_id(&page)), (1.0, Some(&*own_id)));
    assert_names(&exporter.log(), &[&own_id, &other.cluster_id(), &own.address(1), &late.to_string()]);

    own.kill_broker(1);
    exporter.wait_for_value("plimsoll_up", &[], 0.0);
    exporter.wait_for("the probe to stand still", |page| {
        page.sum("plimsoll_probe_failures_total", &[("stage", "setup")]) >= 2.0
    });
    assert_eq!(exporter.after_polls(4).value("plimsoll_up", &[]), 0.0);
    assert!(proxy.seen().iter().all(is_a_greeting), "the other cluster was asked for more than its id");
    drop(proxy);

    own.rebuild();
    let new_id = own.cluster_id();
    exporter.wait_for("the rebuilt cluster", |page| {
        cluster_id(page) == Some(&new_id) && failing(page).is_empty()
    });
    assert_eq!(logged(&exporter, "rebuilt"), 1, "{}", exporter.log());
    assert!(own.leaders("__consumer_offsets").is_err(), "looking for the old group created a topic");
    let trips = |page: &Page| page.sum("plimsoll_probe_round_trip_duration_seconds_count", &[]);
    let before = trips(&exporter.scrape());
    exporter.wait_for("the probe to follow", |page| trips(page) > before);
    Backlog::new(&own, "bound-anew").wait_for_lag(&exporter, 60);
}

#[test]
fn a_broker_address_that_leads_to_another_cluster_is_not_used() {
    let backlog = Backlog::new(shared_kafka(), "stranger");
    let (proxy, stranger) = (Proxy::before(shared_kafka()), Proxy::before(shared_kafka()));
    let port: SocketAddr = stranger.bootstrap().parse().unwrap();
    stranger.rewrite::<MetadataRequest>(|reply| reply.cluster_id = Some(text("another-cluster")));
    proxy.rewrite::<MetadataRequest>(move |reply| {
        reply.brokers.push(reply.brokers[0].clone().with_node_id(2.into()).with_port(port.port().into()));
    });
    let exporter = exporter(&proxy.bootstrap(), "stranger").config(PATIENT).start();

    backlog.wait_for_lag(&exporter, 60);
    let page =
        exporter.wait_for("the address to be named", |page| errors(page, "groups", "wrong_cluster") > 1.0);
    assert_eq!(page.value("plimsoll_broker_up", &[("broker", "2")]), 0.0);
    assert!(stranger.seen().iter().all(is_a_greeting));
}

#[test]
fn a_controllers_port_is_called_that_and_does_no_harm_beside_a_brokers() {
    for kafka in [shared_kafka(), Kafka::shared(Version::V2_8)] {
        for command in ["lag", "doctor"] {
            let printed = refusal(Command::new(BINARY).arg(command), &kafka.controller());
            assert_names(&printed, &[&kafka.controller(), "KRaft controller", "advertised.listeners"]);
        }
    }
    let backlog = Backlog::new(shared_kafka(), "beside");
    let both = format!("{},{}", shared_kafka().controller(), shared_kafka().address(1));
    backlog.wait_for_lag(&exporter(&both, "beside").config(PATIENT).start(), 60);
}
