//! Replies that are late, cut short or garbled, connections that close, and a name that moves.

use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use harness::proxy::{ApiKey, Dropped, Fault, Proxy};
use harness::{Exporter, PATIENCE, Page, Prometheus, free_port, repository, scratch_dir};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ListGroupsRequest, MetadataRequest, OffsetFetchRequest};
use plimsoll::collect::Poller;
use plimsoll::config::ClusterConfig;
use plimsoll::telemetry::Telemetry;

use crate::{BINARY, Backlog, PATIENT, errors, exporter, failing, logged, shared_kafka, wait_until_well};

/// Five to the broker, the listener, and a few of the runtime's and the test's own.
const MOST_SOCKETS: usize = 16;
const QUICKLY: [&str; 2] = ["--poll-interval", "100ms"];

/// Each request of a poll, and the collector that it serves.
const REQUESTS: [(ApiKey, &str); 6] = [
    (ApiKey::Metadata, "metadata"),
    (ApiKey::ListGroups, "groups"),
    (ApiKey::OffsetFetch, "commits"),
    (ApiKey::ListOffsets, "offsets"),
    (ApiKey::DescribeLogDirs, "log_dirs"),
    (ApiKey::ListPartitionReassignments, "reassignments"),
];

/// The shipped rules, with seconds in place of the minutes that `PlimsollDown` waits.
fn hasty_rules() -> PathBuf {
    let shipped = fs::read_to_string(repository().join("alerts/exporter.rules.yml")).unwrap();
    let hasten = |line: &str| match line.split_once("for: ") {
        Some((indent, _)) if indent.trim().is_empty() => format!("{indent}for: 1s\n"),
        _ if line.ends_with("# threshold: exporterSilentSeconds") => {
            line.replacen(line.trim_matches(|c: char| !c.is_ascii_digit()), "4", 1) + "\n"
        }
        _ => format!("{line}\n"),
    };
    let path = scratch_dir("rules").join("exporter.rules.yml");
    fs::write(&path, shipped.lines().map(hasten).collect::<String>()).unwrap();
    path
}

#[test]
fn replies_20_seconds_late_make_the_data_absent_and_raise_an_alert_while_the_daemon_answers() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "late"), Proxy::before(shared_kafka()));
    let exporter = exporter(&proxy.bootstrap(), "late").config("request_timeout: 2s").start();
    let prometheus = Prometheus::builder().target(exporter.address()).rules(hasty_rules()).start();
    backlog.wait_for_lag(&exporter, 60);
    prometheus.wait_for_result("kafka_cluster:plimsoll_fresh:timestamp > 0");

    proxy.delay(Duration::from_secs(20));
    let first = exporter.wait_for("stale lag to go", |page| !page.has("plimsoll_group_lag_records", &[]));
    let later = exporter.wait_for("more timeouts", |page| {
        errors(page, "metadata", "timeout") > errors(&first, "metadata", "timeout")
    });
    assert_eq!(later.value("plimsoll_up", &[]), 0.0);
    assert!(["groups", "commits", "offsets"].iter().all(|collector| failing(&later).contains(collector)));
    let succeeded = |page: &Page| {
        page.value("plimsoll_collector_last_success_timestamp_seconds", &[("collector", "metadata")])
    };
    assert_eq!(succeeded(&later), succeeded(&first));
    assert_eq!(["/-/healthy", "/-/ready"].map(|path| exporter.get(path).status), [200, 200]);
    prometheus
        .wait_for_result(r#"ALERTS{alertname="PlimsollDown", alertstate="firing", kafka_cluster="test"}"#);
    assert!(exporter.open_sockets() <= MOST_SOCKETS);

    proxy.heal();
    backlog.wait_for_lag(&exporter, 60);
    wait_until_well(&exporter);
}

#[test]
fn a_poll_that_hangs_holds_up_neither_scrapes_nor_probes() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "hanging"), Proxy::before(shared_kafka()));
    let exporter = exporter(&proxy.bootstrap(), "hanging").config("request_timeout: 10m").start();
    backlog.wait_for_lag(&exporter, 60);

    let (stuck, is_stuck) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    proxy.rewrite::<MetadataRequest>(move |_| {
        let _ = stuck.send(());
        let _ = released.lock().unwrap().recv();
    });
    is_stuck.recv_timeout(PATIENCE).expect("a poll begins");

    proxy.reset_counts();
    for _ in 0..50 {
        assert_eq!(exporter.get("/-/healthy").status, 200);
        assert_eq!(exporter.scrape().value("plimsoll_group_lag_records", &backlog.labels()), 60.0);
    }
    assert_eq!(proxy.count(ApiKey::Metadata), 0, "another poll began");
    drop(release);
    exporter.after_polls(2);
}

#[test]
fn a_reply_that_is_cut_short_or_noise_fails_its_collector_and_never_changes_the_lag() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "cut"), Proxy::before(shared_kafka()));
    let exporter = exporter(&proxy.bootstrap(), "cut").config(PATIENT).args(QUICKLY).start();
    backlog.wait_for_lag(&exporter, 60);

    for (fault, reason) in [(Fault::CutShort, "unreachable"), (Fault::Noise, "malformed")] {
        for (api, collector) in REQUESTS {
            proxy.fault(api, fault);
            exporter.wait_for(&format!("{fault:?} in {api:?} to be counted"), |page| {
                let lag = page.get("plimsoll_group_lag_records", &backlog.labels());
                assert!(lag.is_none_or(|lag| lag == 60.0), "lag {lag:?} after {fault:?} in {api:?}");
                errors(page, collector, reason) >= 4.0
            });
            proxy.heal();
            wait_until_well(&exporter);
        }
    }
    let counted = backlog.wait_for_lag(&exporter, 60).sum("plimsoll_collector_errors_total", &[]);
    assert!(exporter.open_sockets() <= MOST_SOCKETS);
    assert!(logged(&exporter, "WARN") as f64 <= counted / 2.0, "{}", exporter.log());
}

/// Metadata is left whole: a flipped bit in an address would send the daemon to some other host.
#[test]
fn flipped_bits_cause_no_panic_and_the_figures_recover() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "flipped"), Proxy::before(shared_kafka()));
    let _member = shared_kafka().consumer("flipped-live", &["flipped"]).start();
    let others = [ApiKey::DescribeGroups, ApiKey::DescribeConfigs, ApiKey::Fetch];
    let apis = REQUESTS[1..].iter().map(|(api, _)| *api).chain(others);
    apis.for_each(|api| proxy.fault(api, Fault::FlippedBits));
    let config = "request_timeout: 1s";
    let exporter = exporter(&proxy.bootstrap(), "flipped").config(config).args(QUICKLY).start();

    let page = exporter.after_polls(25);
    assert!(page.sum("plimsoll_collector_errors_total", &[("reason", "malformed")]) > 0.0);
    assert_eq!(logged(&exporter, "panic"), 0, "{}", exporter.log());
    proxy.heal();
    backlog.wait_for_lag(&exporter, 60);
    assert!(exporter.open_sockets() <= MOST_SOCKETS);
}

#[test]
fn connections_closed_while_idle_are_replaced_without_an_error() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "idle"), Proxy::before(shared_kafka()));
    let exporter = exporter(&proxy.bootstrap(), "idle").config(PATIENT).start();
    backlog.wait_for_exact_age(&exporter);
    let counted = |page: Page| page.sum("plimsoll_collector_errors_total", &[]);
    let before = counted(wait_until_well(&exporter));

    proxy.hang_up();
    shared_kafka().commit("idle", "idle", 0, 90);
    backlog.wait_for_lag(&exporter, 10);
    assert_eq!(counted(exporter.after_polls(2)), before, "{}", exporter.log());
}

/// The poller runs in this process, so that its connections can be idle for minutes in no time.
#[tokio::test]
async fn connections_that_were_dropped_without_notice_while_idle_cost_no_reading() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "dropped"), Proxy::before(shared_kafka()));
    let mut config = ClusterConfig::new("test", vec![proxy.bootstrap().parse().unwrap()]);
    config.request_timeout = Duration::from_secs(60);
    let mut poller = Poller::new(config, Telemetry::new().cluster("test")).unwrap();
    poller.poll().await;

    // Each commit is in another batch, so that the age needs the connection for reads too.
    for (how, commit) in [(Dropped::BlackHole, 60), (Dropped::Reset, 90)] {
        proxy.drop_connections(how);
        shared_kafka().commit(&backlog.name, &backlog.name, 0, commit);
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(300)).await;
        tokio::time::resume();

        let snapshot = poller.poll().await;
        let group = snapshot.groups.iter().find(|group| *group.name == *backlog.name).unwrap();
        assert_eq!(group.lag_records, Some(100 - commit as u64), "{how:?}");
        assert_eq!(group.age.map(|age| age.uncertainty), Some(Duration::ZERO), "{how:?}");
        let mut problems = snapshot.collectors.iter().flat_map(|collector| &collector.problems);
        assert_eq!(
            problems.find(|problem| matches!(problem.reason.as_str(), "timeout" | "unreachable")),
            None
        );
    }
}

#[test]
fn a_coordinator_that_is_loading_deletes_no_group_and_shows_no_lag_of_zero() {
    let (backlog, proxy) = (Backlog::new(shared_kafka(), "loading"), Proxy::before(shared_kafka()));
    let exporter = exporter(&proxy.bootstrap(), "loading").config(PATIENT).args(QUICKLY).start();
    backlog.wait_for_lag(&exporter, 60);
    let loading = ResponseError::CoordinatorLoadInProgress.code();
    let is_marked_unknown = |collector| {
        let page =
            exporter.wait_for("the lag to expire", |page| !page.has("plimsoll_group_lag_records", &[]));
        assert_eq!(page.label("plimsoll_group_status", &backlog.labels(), "status"), Some("unknown"));
        assert!(errors(&page, collector, "unavailable") > 0.0);
        proxy.heal();
        backlog.wait_for_lag(&exporter, 60);
    };

    proxy.rewrite::<ListGroupsRequest>(move |reply| (reply.error_code, reply.groups) = (loading, Vec::new()));
    is_marked_unknown("groups");
    proxy.rewrite::<OffsetFetchRequest>(move |reply| {
        reply.groups.iter_mut().for_each(|group| (group.error_code, group.topics) = (loading, Vec::new()));
    });
    is_marked_unknown("commits");
}

/// The daemon runs in a mount namespace of its own, in which `/etc/hosts` is a file of this test.
#[test]
fn a_bootstrap_name_is_resolved_again_when_the_cluster_has_moved() {
    let backlog = Backlog::new(shared_kafka(), "moved");
    let (hosts, port) = (scratch_dir("hosts").join("hosts"), free_port());
    let move_to = |ip: [u8; 4]| {
        let address = SocketAddr::from((ip, port));
        // Of one length and written in place, so that the name never fails to resolve.
        let mut file = fs::OpenOptions::new().write(true).create(true).truncate(false).open(&hosts).unwrap();
        file.write_all(format!("{} kafka.test\n", address.ip()).as_bytes()).unwrap();
        Proxy::routing([(shared_kafka().address(1), address)])
    };
    let old_home = move_to([127, 0, 0, 2]);
    let exporter = Exporter::builder("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", r#"mount --bind "$0" /etc/hosts && exec "$@""#])
        .args([hosts.as_os_str(), BINARY.as_ref()])
        .bootstrap(&format!("kafka.test:{port}"))
        .start();
    backlog.wait_for_lag(&exporter, 60);

    drop(old_home);
    exporter.wait_for_value("plimsoll_up", &[], 0.0);
    let _new_home = move_to([127, 0, 0, 3]);
    exporter.wait_for_series("plimsoll_broker_info", &[("address", &format!("127.0.0.3:{port}"))]);
    backlog.wait_for_exact_age(&exporter);
    wait_until_well(&exporter);
}
