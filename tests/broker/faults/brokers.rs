//! Three real brokers that are killed, frozen and restarted, and lose a disk. The tests take turns with one
//! cluster, and each leaves it whole. Broker 1 is the only controller.

use std::fs;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::thread;

use harness::proxy::Proxy;
use harness::{Exporter, Kafka, Page, Records, scratch_dir, wait_for};
use kafka_protocol::messages::{ElectLeadersRequest, MetadataRequest};

use crate::{PATIENT, exporter, failing, logged, wait_until_well};

/// Three to each broker and two to one of them, the listener, and a few of the runtime's and the test's own.
const MOST_SOCKETS: usize = 22;
const QUICK_TO_GIVE_UP: &str = "request_timeout: 2s";

static CLUSTER: LazyLock<Mutex<Kafka>> = LazyLock::new(|| {
    let disks = scratch_dir("disks");
    let kafka = Kafka::builder()
        .brokers(3)
        .property("broker.session.timeout.ms", 8000)
        .log_dir(3, disks.join("one"))
        .log_dir(3, disks.join("two"))
        .start();
    Mutex::new(kafka)
});

/// The cluster, with every broker leading its share again.
fn cluster() -> MutexGuard<'static, Kafka> {
    let kafka = CLUSTER.lock().expect("no earlier test has left the cluster broken");
    kafka.coordinator_id("creates the offsets topic");
    wait_for("each broker to coordinate groups", || {
        let request = ElectLeadersRequest::default().with_topic_partitions(None);
        kafka.client().call(&request, 2).map_err(|error| error.to_string())?;
        let mut leaders = kafka.leaders("__consumer_offsets").map_err(|error| error.to_string())?;
        leaders.sort_unstable();
        if leaders == [1, 2, 3] { Ok(()) } else { Err(format!("{leaders:?}")) }
    });
    kafka
}

/// A topic with 100 records on each broker, and for each broker a group that it coordinates, 60 behind on
/// every partition.
struct Scene {
    topic: &'static str,
    groups: [String; 3],
    leaders: Vec<i32>,
}

impl Scene {
    fn new(kafka: &Kafka, topic: &'static str, replicas: i16) -> Self {
        kafka.create_topic_with(topic, 3, replicas, &[]);
        kafka.produce(300, Records::to(topic).partitions(0..3));
        let groups = [1, 2, 3].map(|broker| {
            let mut names = (0..100).map(|n| format!("{topic}-{n}"));
            names.find(|name| kafka.coordinator_id(name) == broker).expect("it coordinates some name")
        });
        groups.iter().for_each(|group| kafka.commit_all(group, topic, [(0, 40), (1, 40), (2, 40)]));
        Self { topic, groups, leaders: kafka.leaders(topic).unwrap() }
    }

    fn partition_on(&self, broker: i32) -> i32 {
        self.leaders.iter().position(|leader| *leader == broker).expect("it leads a partition") as i32
    }

    fn totals(&self, page: &Page) -> [Option<f64>; 3] {
        self.groups.each_ref().map(|group| page.get("plimsoll_group_lag_records", &[("group", group)]))
    }

    #[track_caller]
    fn wait_until_whole(&self, exporter: &Exporter, lags: [f64; 3]) -> Page {
        exporter.wait_for("every broker and every total", |page| {
            self.totals(page) == lags.map(Some)
                && page.sum("plimsoll_broker_up", &[]) == 3.0
                && page.sum("plimsoll_group_unknown_partitions", &[]) == 0.0
                && page.get("plimsoll_under_replicated_partitions", &[]) == Some(0.0)
                && failing(page).is_empty()
        })
    }

    /// No group is forgotten, and no total falls unless it is marked as incomplete.
    #[track_caller]
    fn assert_honest(&self, page: &Page) {
        for (group, total) in self.groups.iter().zip(self.totals(page)) {
            let labels = [("group", group.as_str())];
            let is_marked = page.sum("plimsoll_group_unknown_partitions", &labels) > 0.0;
            let is_down = page.value("plimsoll_up", &[]) == 0.0;
            assert!(is_down || page.has("plimsoll_group_info", &labels), "{group} is gone:\n{page}");
            assert!(
                is_marked || total.is_none_or(|total| total >= 180.0),
                "{group} seems to recover:\n{page}"
            );
        }
    }

    /// Scrapes without a pause while `trouble` runs.
    fn stays_honest_during(&self, exporter: &Exporter, trouble: impl FnOnce() + Send) {
        thread::scope(|scope| {
            let trouble = scope.spawn(trouble);
            exporter.wait_for("the trouble to end", |page| {
                self.assert_honest(page);
                trouble.is_finished()
            });
            trouble.join().unwrap_or_else(|panic| resume_unwind(panic));
        });
    }
}

#[test]
fn a_frozen_broker_is_named_and_the_others_series_stay_fresh() {
    let kafka = cluster();
    let scene = Scene::new(&kafka, "frozen", 1);
    // The only bootstrap address, and so also the source of metadata.
    let exporter = exporter(&kafka.address(2), scene.topic).config(QUICK_TO_GIVE_UP).start();
    scene.wait_until_whole(&exporter, [180.0; 3]);

    kafka.freeze_broker(2);
    let healthy_group = [("group", scene.groups[0].as_str())];
    exporter.wait_for("the silent broker's partition to be unknown", |page| {
        scene.assert_honest(page);
        page.get("plimsoll_broker_up", &[("broker", "2")]) == Some(0.0)
            && page.get("plimsoll_group_unknown_partitions", &healthy_group) == Some(1.0)
    });
    kafka.commit(&scene.groups[0], scene.topic, scene.partition_on(3), 10);
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &healthy_group, 150.0);
    assert_eq!(page.value("plimsoll_up", &[]), 1.0);
    exporter.wait_for("the healthy brokers' disks alone", |page| {
        ["1", "2", "3"].map(|broker| page.has("plimsoll_log_dir_used_ratio", &[("broker", broker)]))
            == [true, false, true]
    });
    assert!(exporter.open_sockets() <= MOST_SOCKETS);

    kafka.thaw_broker(2);
    scene.wait_until_whole(&exporter, [210.0, 180.0, 180.0]);
    assert!(logged(&exporter, &kafka.address(2)) > 0, "{}", exporter.log());
}

#[test]
fn a_killed_brokers_groups_and_partitions_are_found_at_their_new_homes() {
    let kafka = cluster();
    let scene = Scene::new(&kafka, "killed", 3);
    let exporter = exporter(&kafka.address(3), scene.topic).config(QUICK_TO_GIVE_UP).start();
    scene.wait_until_whole(&exporter, [180.0; 3]);

    kafka.kill_broker(3);
    let page = exporter.wait_for("the others to take over", |page| {
        scene.assert_honest(page);
        page.get("plimsoll_brokers", &[]) == Some(2.0)
            && scene.totals(page) == [Some(180.0); 3]
            && failing(page).is_empty()
    });
    assert_eq!(page.value("plimsoll_broker_up", &[("broker", "3")]), 0.0);
    assert_eq!(page.value("plimsoll_under_replicated_partitions", &[]), 3.0);
    kafka.commit(&scene.groups[2], scene.topic, scene.partition_on(3), 10);
    exporter.wait_for("the new commit", |page| scene.totals(page)[2] == Some(210.0));

    kafka.start_broker(3);
    scene.wait_until_whole(&exporter, [180.0, 180.0, 210.0]);
}

#[test]
fn a_rolling_restart_moves_every_leader_and_coordinator_and_loses_nothing() {
    let kafka = cluster();
    let scene = Scene::new(&kafka, "rolling", 3);
    let exporter = exporter(&kafka.bootstrap(), scene.topic).config(QUICK_TO_GIVE_UP).start();
    scene.wait_until_whole(&exporter, [180.0; 3]);

    for broker in [2, 3, 1] {
        let kafka = &*kafka;
        scene.stays_honest_during(&exporter, || kafka.restart_broker(broker));
        scene.wait_until_whole(&exporter, [180.0; 3]);
    }
    let page = wait_until_well(&exporter);
    assert_eq!(
        page.sum("plimsoll_group_rewinds_total", &[]) + page.sum("plimsoll_group_lost_records_total", &[]),
        0.0
    );
    assert_eq!(page.value("plimsoll_topic_records_total", &[("topic", scene.topic)]), 0.0);
    assert!(exporter.open_sockets() <= MOST_SOCKETS);
}

#[test]
fn a_failed_log_directory_is_offline_and_its_leaderless_partition_fails_no_collector() {
    let kafka = cluster();
    let scene = Scene::new(&kafka, "disk", 1);
    let exporter = exporter(&kafka.bootstrap(), scene.topic).config(QUICK_TO_GIVE_UP).start();
    scene.wait_until_whole(&exporter, [180.0; 3]);

    let replica = format!("{}-{}", scene.topic, scene.partition_on(3));
    let dir = kafka.log_dirs(3).iter().find(|dir| dir.join(&replica).exists()).expect("one holds it");
    fs::rename(dir, dir.with_extension("gone")).unwrap();
    let failed = [("broker", "3"), ("dir", dir.to_str().unwrap())];
    let page = exporter.wait_for("the directory and its partition to be offline", |page| {
        scene.assert_honest(page);
        page.get("plimsoll_log_dir_online", &failed) == Some(0.0)
            && page.get("plimsoll_offline_partitions", &[]) == Some(1.0)
            && page.sum("plimsoll_group_unknown_partitions", &[]) == 3.0
            && scene.totals(page) == [Some(120.0); 3]
            && failing(page).is_empty()
    });
    assert!(!page.has("plimsoll_log_dir_used_ratio", &failed));
    assert_eq!(page.all("plimsoll_log_dir_used_ratio", &[]).len(), 3);

    kafka.stop_broker(3);
    fs::rename(dir.with_extension("gone"), dir).unwrap();
    kafka.start_broker(3);
    scene.wait_until_whole(&exporter, [180.0; 3]);
}

/// With the partitions of the offsets topic renumbered, Java's hash of a group's name points to the wrong broker.
#[test]
fn a_deleted_group_goes_where_coordinators_are_placed_by_another_hash_than_javas() {
    let kafka = cluster();
    let scene = Scene::new(&kafka, "hashed", 3);
    let proxy = Proxy::before(&kafka);
    proxy.rewrite::<MetadataRequest>(|reply| {
        for topic in reply.topics.iter_mut().filter(|topic| topic.is_internal) {
            let count = topic.partitions.len() as i32;
            topic.partitions.iter_mut().for_each(|at| at.partition_index = (at.partition_index + 1) % count);
        }
    });
    let exporter = exporter(&proxy.bootstrap(), scene.topic).config(PATIENT).start();
    let failures = |page: Page| page.sum("plimsoll_collector_errors_total", &[("collector", "commits")]);
    let before = failures(scene.wait_until_whole(&exporter, [180.0; 3]));

    scene.groups.iter().for_each(|group| kafka.delete_group(group));
    exporter.wait_for("the groups to go", |page| !page.has("plimsoll_group_info", &[]));
    assert_eq!(failures(exporter.after_polls(2)), before, "{}", exporter.log());
}
