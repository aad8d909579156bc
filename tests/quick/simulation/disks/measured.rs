//! A disk has a level only if it was measured, whatever the broker replies and wherever its capacity comes from.

use fastrand::Rng;
use plimsoll::model::*;

use crate::simulator::{Cluster, Exporter, GB, LogDirsReply, Topic};

const CAPACITY: u64 = 1000 * GB;
const DIRS: [&str; 2] = ["/a", "/b"];
const TOPICS: [&str; 2] = ["orders", "excluded"];
/// For how many polls a volume's figures, and replicas' sizes, may be shown.
const VOLUME_POLLS: usize = 3;
const SIZE_POLLS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reply {
    Whole,
    /// The directories with no topics and no error.
    Empty,
    /// Without the replica at this place.
    Partial(usize),
    /// With a volume whose free bytes exceed its size.
    Impossible,
    Refused,
    /// None arrives in this poll.
    Late,
}

#[derive(Clone, Copy, Debug)]
struct Setup {
    reports_volume: bool,
    has_capacity: bool,
    is_sidecar: bool,
    /// Of each topic. Partition `n` is in directory `n % 2`.
    partitions: i32,
}

/// Broker 0, whose disks are a little fuller at each poll, so that a level tells when it was measured.
struct Scene {
    setup: Setup,
    cluster: Cluster,
    exporter: Exporter,
    polls: u64,
    /// What the tracker found wrong with the last reply.
    problem: Option<Problem>,
    /// For each poll and directory, the used bytes that were truly measured on the volume.
    volumes: Vec<[Option<u64>; 2]>,
    /// Likewise the sums of whole lists of replicas.
    sums: Vec<[Option<u64>; 2]>,
}

impl Scene {
    fn new(setup: Setup) -> Self {
        let capacity = Capacity { broker: None, dir: None, bytes: CAPACITY };
        let settings = Settings {
            capacities: setup.has_capacity.then_some(capacity).into_iter().collect(),
            sidecar_of: setup.is_sidecar.then_some(0),
            topics: Filter { exclude: vec![Pattern::new(TOPICS[1]).unwrap()], ..Filter::default() },
            ..Settings::default()
        };
        let mut cluster = Cluster::new(0, 1);
        for name in TOPICS {
            cluster.create(Topic::new(name, 0), setup.partitions as usize, 1);
        }
        Self {
            setup,
            cluster,
            exporter: Exporter::new(settings),
            polls: 0,
            problem: None,
            volumes: Vec::new(),
            sums: Vec::new(),
        }
    }

    fn replica_bytes(&self) -> u64 {
        GB + self.polls * 1001
    }

    fn volume(&self, dir: usize) -> Volume {
        Volume { total_bytes: CAPACITY, usable_bytes: CAPACITY - (dir as u64 + 1) * 100 * GB - self.polls }
    }

    fn dir(&self, dir: usize, reply: Reply) -> LogDirReading {
        let count = self.setup.partitions as usize;
        let listed = |(place, name): (usize, &&str)| {
            let is_sent =
                |&own: &usize| reply != Reply::Empty && reply != Reply::Partial(place * count + own);
            let size =
                |own| ReplicaSize { partition: own as i32, bytes: self.replica_bytes(), future: false };
            TopicReplicas {
                topic: (*name).into(),
                replicas: (dir..count).step_by(2).filter(is_sent).map(size).collect(),
            }
        };
        let volume = match reply {
            Reply::Impossible => Some(Volume { total_bytes: CAPACITY, usable_bytes: u64::MAX }),
            _ => self.setup.reports_volume.then(|| self.volume(dir)),
        };
        let topics = Some(TOPICS.iter().enumerate().map(listed).collect());
        LogDirReading { path: DIRS[dir].into(), online: true, volume, topics }
    }

    /// `mounted` says which directories a sidecar's own measurement works for.
    fn poll(&mut self, reply: Reply, mounted: [bool; 2]) -> Disks {
        self.polls += 1;
        let dirs = [0, 1].map(|dir| self.dir(dir, reply));
        self.cluster.brokers[0].log_dirs_reply = match reply {
            Reply::Late => LogDirsReply::Missing,
            Reply::Refused => LogDirsReply::Scripted(Err(Reason::Unauthorized)),
            _ => LogDirsReply::Scripted(Ok(dirs.into())),
        };
        if self.setup.is_sidecar {
            let mount = |dir: usize| (DIRS[dir].to_owned(), mounted[dir].then(|| self.volume(dir)));
            self.exporter.access.mounts = [0, 1].map(mount).into();
        }
        self.exporter.requests.sizes = 0;
        let Snapshot { disks, collectors, .. } = self.exporter.tick(&mut self.cluster);
        let health = collectors.into_iter().find(|health| health.collector == Collector::LogDirs);
        self.problem = health.and_then(|mut health| health.problems.pop());
        let with_sizes = self.exporter.requests.sizes > 0;

        let arrived = !matches!(reply, Reply::Late | Reply::Refused);
        let by_broker = arrived && self.setup.reports_volume && reply != Reply::Impossible;
        self.volumes.push([0, 1].map(|dir| {
            (by_broker || (self.setup.is_sidecar && mounted[dir]))
                .then(|| CAPACITY - self.volume(dir).usable_bytes)
        }));
        let is_whole = matches!(reply, Reply::Whole | Reply::Impossible) || self.setup.partitions == 0;
        self.sums.push([0, 1].map(|dir| {
            let replicas = TOPICS.len() * (dir..self.setup.partitions).step_by(2).count();
            (arrived && with_sizes && is_whole).then(|| replicas as u64 * self.replica_bytes())
        }));
        disks
    }

    fn was_measured(&self, dir: usize, used: u64) -> bool {
        let among_last = |history: &[[Option<u64>; 2]], polls| {
            history.iter().rev().take(polls).any(|poll| poll[dir] == Some(used))
        };
        among_last(&self.volumes, VOLUME_POLLS)
            || (self.setup.has_capacity && among_last(&self.sums, SIZE_POLLS))
    }
}

fn used_bytes(disks: &Disks) -> [Option<u64>; 2] {
    DIRS.map(|path| {
        let fullness = disks.log_dirs.iter().find(|dir| dir.path == path)?.fullness?;
        Some(fullness.capacity_bytes - fullness.available_bytes)
    })
}

#[test]
fn every_level_was_measured_lately_and_a_broker_without_one_is_named() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let setup = Setup {
            reports_volume: random.bool(),
            has_capacity: random.bool(),
            is_sidecar: random.bool(),
            partitions: random.i32(0..5),
        };
        let mut scene = Scene::new(setup);
        for _ in 0..12 {
            let partial = Reply::Partial(random.usize(..(2 * setup.partitions as usize).max(1)));
            let replies =
                [Reply::Whole, Reply::Empty, partial, Reply::Impossible, Reply::Refused, Reply::Late];
            let (reply, mounted) = (random.choice(replies).unwrap(), [random.bool(), random.bool()]);
            for repeats in 0..random.usize(1..15) {
                let disks = scene.poll(reply, mounted);
                let context = format!("seed {seed}, poll {}, {reply:?}, {setup:?}", scene.polls);
                let used = used_bytes(&disks);
                for (dir, used) in used.into_iter().enumerate() {
                    assert!(used.is_none_or(|used| scene.was_measured(dir, used)), "{context}: {disks:?}");
                }
                assert!(used != [None; 2] || !disks.unknown.is_empty(), "{context}: {disks:?}");
                if reply == Reply::Whole && repeats >= 4 && (setup.reports_volume || setup.has_capacity) {
                    assert!(!used.contains(&None) && disks.unknown.is_empty(), "{context}: {disks:?}");
                }
            }
        }
    }
}

const CONFIGURED: Setup =
    Setup { reports_volume: false, has_capacity: true, is_sidecar: false, partitions: 2 };

#[test]
fn a_reply_that_lacks_replicas_is_unknown_with_its_reason() {
    for (reply, reason) in [(Reply::Empty, Reason::Unauthorized), (Reply::Partial(3), Reason::Unavailable)] {
        let mut scene = Scene::new(CONFIGURED);
        for _ in 0..10 {
            let disks = scene.poll(reply, [false; 2]);
            assert_eq!(disks.unknown, [(0, DiskUnknown::Unreadable(reason))]);
            assert_eq!(scene.problem.as_ref().map(|problem| problem.reason), Some(reason));
        }
    }
}

#[test]
fn a_broker_without_replicas_is_empty() {
    let disks = Scene::new(Setup { partitions: 0, ..CONFIGURED }).poll(Reply::Empty, [false; 2]);
    assert_eq!(used_bytes(&disks), [Some(0); 2]);
}

#[test]
fn one_reply_that_races_with_a_new_topic_costs_nothing() {
    let mut scene = Scene::new(CONFIGURED);
    let before = scene.poll(Reply::Whole, [false; 2]);
    let disks = scene.poll(Reply::Partial(0), [false; 2]);
    assert_eq!((used_bytes(&disks), &scene.problem), (used_bytes(&before), &None));
    assert!(used_bytes(&scene.poll(Reply::Whole, [false; 2])) > used_bytes(&before));
}
