//! Fullness, from directories as brokers and file systems report them.

use plimsoll::model::*;

use super::assert_near;
use crate::simulator::{BEGINNING, Cluster, Exporter, GB, LogDirsReply, SECOND};

/// An exporter of a cluster without topics, whose brokers report the directories that the test gives them.
struct Watcher {
    exporter: Exporter,
    now: Timestamp,
}

type Answer = Result<Vec<LogDirReading>, Reason>;

impl Watcher {
    fn new(settings: Settings) -> Self {
        Self { exporter: Exporter::new(settings), now: BEGINNING }
    }

    fn sidecar() -> Self {
        Self::new(Settings { sidecar_of: Some(0), ..Settings::default() })
    }

    /// Takes one answer for each broker.
    fn poll(&mut self, answers: &[Answer], mounts: &[(&str, Option<Volume>)]) -> Disks {
        self.now = self.now + SECOND * 15;
        let mut cluster = Cluster::new(0, answers.len());
        cluster.now = self.now;
        for (broker, answer) in cluster.brokers.iter_mut().zip(answers) {
            broker.log_dirs_reply = LogDirsReply::Scripted(answer.clone());
        }
        self.exporter.access.mounts = mounts.iter().map(|&(path, volume)| (path.into(), volume)).collect();
        self.exporter.poll(&mut cluster).disks
    }
}

fn volume(total_gb: u64, used_gb: u64) -> Option<Volume> {
    Some(Volume { total_bytes: total_gb * GB, usable_bytes: (total_gb - used_gb) * GB })
}

fn dir(path: &str, volume: Option<Volume>, kafka_gb: u64) -> LogDirReading {
    let replicas = vec![ReplicaSize { partition: 0, bytes: kafka_gb * GB, future: false }];
    let topics = Some(vec![TopicReplicas { topic: "events".into(), replicas }]);
    LogDirReading { path: path.into(), online: true, volume, topics }
}

fn offline(path: &str) -> LogDirReading {
    LogDirReading { path: path.into(), online: false, volume: None, topics: None }
}

fn percents(disks: &Disks) -> Vec<(&str, Option<bool>, Option<u32>)> {
    let percent = |fullness: Fullness| (fullness.used_ratio() * 100.0).round() as u32;
    disks.log_dirs.iter().map(|dir| (dir.path.as_str(), dir.online, dir.fullness.map(percent))).collect()
}

#[test]
fn fullness_is_the_volumes_and_the_unexplained_bytes_show() {
    let disks = Watcher::new(Settings::default()).poll(&[Ok(vec![dir("/a", volume(100, 85), 20)])], &[]);
    assert_eq!(percents(&disks), [("/a", Some(true), Some(85))]);
    assert_eq!(
        (disks.log_dirs[0].kafka_bytes, disks.log_dirs[0].other_bytes),
        (Some(20 * GB), Some(65 * GB))
    );
    assert_eq!((disks.log_dirs[0].growth_bytes_per_second, disks.log_dirs[0].full_in), (None, None));
}

#[test]
fn a_directory_that_fails_is_offline_and_has_no_level() {
    let mut watcher = Watcher::new(Settings::default());
    watcher.poll(&[Ok(vec![dir("/a", volume(100, 90), 90), dir("/b", volume(100, 5), 5)])], &[]);
    let disks = watcher.poll(&[Ok(vec![offline("/a"), dir("/b", volume(100, 5), 5)])], &[]);
    assert_eq!(percents(&disks), [("/a", Some(false), None), ("/b", Some(true), Some(5))]);
    assert_eq!((disks.log_dirs[0].kafka_bytes, &disks.unknown[..]), (None, &[][..]));
}

#[test]
fn directories_that_share_a_volume_are_not_added_up() {
    let shared = Ok(vec![dir("/a", volume(100, 40), 10), dir("/b", volume(100, 40), 20)]);
    let disks =
        Watcher::new(Settings::default()).poll(&[shared, Ok(vec![dir("/a", volume(100, 50), 50)])], &[]);
    let other: Vec<_> = disks.log_dirs.iter().map(|dir| dir.other_bytes.unwrap() / GB).collect();
    assert_eq!(other, [10, 10, 0]);
    assert_near(disks.failover_used_ratio, 0.9, 1e-9);
}

#[test]
fn a_lone_broker_has_nowhere_to_fail_over_to() {
    let disks = Watcher::new(Settings::default()).poll(&[Ok(vec![dir("/a", volume(100, 50), 50)])], &[]);
    assert_eq!(disks.failover_used_ratio, None);
}

#[test]
fn a_configured_capacity_stands_in_only_where_the_broker_gives_none() {
    let capacity = |broker, bytes| Capacity { broker: Some(broker), dir: Some("/a/".into()), bytes };
    let settings =
        Settings { capacities: vec![capacity(0, 40 * GB), capacity(1, GB)], ..Settings::default() };
    let answers = [None, volume(100, 50), None].map(|volume| Ok(vec![dir("/a", volume, 10)]));
    let disks = Watcher::new(settings).poll(&answers, &[]);
    assert_eq!(percents(&disks), [Some(25), Some(50), None].map(|percent| ("/a", Some(true), percent)));
    assert_eq!(disks.log_dirs[0].other_bytes, None);
    assert_eq!((disks.unknown, disks.failover_used_ratio), (vec![(2, DiskUnknown::NoCapacity)], None));
}

#[test]
fn a_level_that_cannot_be_refreshed_gives_way_to_the_reason() {
    let mut watcher = Watcher::new(Settings::default());
    watcher.poll(&[Ok(vec![dir("/a", volume(100, 50), 50)])], &[]);
    let polls: Vec<_> = (0..3).map(|_| watcher.poll(&[Err(Reason::Timeout)], &[])).collect();
    assert_eq!((polls[1].log_dirs.len(), polls[1].unknown.len()), (1, 0));
    assert_eq!(
        polls[2],
        Disks { unknown: vec![(0, DiskUnknown::Unreadable(Reason::Timeout))], ..Disks::default() }
    );
}

#[test]
fn object_storage_is_no_directory() {
    let answer = Ok(vec![dir("/a", None, 1), dir("remote://bucket", None, 500)]);
    assert_eq!(percents(&Watcher::new(Settings::default()).poll(&[answer], &[])), [("/a", Some(true), None)]);
}

#[test]
fn absurd_sizes_do_not_overflow() {
    let mut absurd = dir("/a", Some(Volume { total_bytes: 1, usable_bytes: u64::MAX }), 0);
    let replicas =
        [-1, 0, i32::MAX].map(|partition| ReplicaSize { partition, bytes: u64::MAX, future: false });
    absurd.topics = Some(vec![TopicReplicas { topic: "events".into(), replicas: replicas.to_vec() }; 2]);
    let mut watcher = Watcher::new(Settings::default());
    let disks = (0..20).map(|_| watcher.poll(&[Ok(vec![absurd.clone(); 2])], &[])).last().unwrap();
    assert_eq!(percents(&disks), [("/a", Some(true), None)]);
    assert_eq!(disks.log_dirs[0].kafka_bytes, Some(u64::MAX));
}

#[test]
fn a_sidecar_keeps_its_label_when_the_broker_dies() {
    let mut watcher = Watcher::sidecar();
    let (alive, dead) = ([Ok(vec![dir("/var/lib/kafka/data", None, 60)])], [Err(Reason::Unreachable)]);
    assert_eq!(percents(&watcher.poll(&dead, &[("/mnt", volume(100, 70))])), [("/mnt", None, Some(70))]);

    let disks = watcher.poll(&alive, &[("/mnt", volume(100, 90))]);
    assert_eq!(percents(&disks), [("/mnt", Some(true), Some(90))]);
    assert_eq!(
        (disks.log_dirs[0].kafka_bytes, disks.log_dirs[0].other_bytes),
        (Some(60 * GB), Some(30 * GB))
    );

    let disks = (0..20).map(|_| watcher.poll(&dead, &[("/mnt", volume(100, 100))])).last().unwrap();
    assert_eq!(percents(&disks), [("/mnt", None, Some(100))]);
    assert_eq!((disks.log_dirs[0].kafka_bytes, &disks.unknown[..]), (None, &[][..]));
}

#[test]
fn a_sidecar_tells_equal_volumes_apart_by_their_free_bytes_and_remembers() {
    let mut watcher = Watcher::sidecar();
    let mounts = [("/first", volume(100, 5)), ("/second", volume(100, 90))];
    let disks =
        watcher.poll(&[Ok(vec![dir("/a", volume(100, 90), 80), dir("/b", volume(100, 5), 4)])], &mounts);
    assert_eq!(disks.log_dirs.iter().map(|dir| dir.kafka_bytes.unwrap() / GB).collect::<Vec<_>>(), [4, 80]);

    let disks = watcher.poll(&[Ok(vec![offline("/a"), dir("/b", volume(100, 5), 4)])], &mounts);
    assert_eq!(percents(&disks), [("/first", Some(true), Some(5)), ("/second", Some(false), Some(90))]);
}

#[test]
fn a_mount_that_holds_two_directories_has_the_bytes_of_both() {
    let answer = Ok(vec![dir("/kafka/a", volume(100, 40), 10), dir("/kafka/b", volume(100, 40), 20)]);
    let disks = Watcher::sidecar().poll(&[answer], &[("/kafka", volume(100, 40))]);
    assert_eq!(percents(&disks), [("/kafka", Some(true), Some(40))]);
    assert_eq!(
        (disks.log_dirs[0].kafka_bytes, disks.log_dirs[0].topics[0].size_bytes),
        (Some(30 * GB), 30 * GB)
    );
}

#[test]
fn a_mount_that_is_no_longer_configured_gives_up_its_directory() {
    let mut watcher = Watcher::sidecar();
    let answer = [Ok(vec![dir("/data", volume(100, 40), 10)])];
    watcher.poll(&answer, &[("/old", volume(100, 40))]);
    assert_eq!(
        percents(&watcher.poll(&answer, &[("/new", volume(100, 40))])),
        [("/new", Some(true), Some(40))]
    );
}

#[test]
fn an_endless_list_of_directories_is_malformed() {
    let dirs = (0..2000).map(|number| dir(&format!("/{number}"), None, 1)).collect();
    let disks = Watcher::new(Settings::default()).poll(&[Ok(dirs)], &[]);
    assert_eq!(disks.unknown, [(0, DiskUnknown::Unreadable(Reason::Malformed))]);
}
