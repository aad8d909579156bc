//! Each rule on snapshots made by hand: where it fires, where it stays quiet, and where it cannot tell.

use std::time::Duration;

use plimsoll::advise::audit::{Audit, Remedy, Rule, RuleCounts};
use plimsoll::model::*;

use crate::fixture::unknown_group;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

/// Kafka's defaults with two copies out of three, a large compressed topic, a prompt group and a roomy disk.
fn sound() -> Snapshot {
    let config = TopicConfig {
        deletes: true,
        retention: Some(DAY * 7),
        segment_bytes: Some(GIB),
        segment_time: Some(DAY * 7),
        min_in_sync: Some(2),
        max_batch_bytes: Some(MIB + 12),
        unclean_election: Some(false),
        broker_stamps: Some(false),
        compression: Some(TopicCompression::Producer),
        ..TopicConfig::default()
    };
    let topic = Topic {
        name: "orders".into(),
        partitions: [partition(3, GIB)].into(),
        config: Some(config),
        last_write: Some(NOW),
        has_readers: Some(true),
        storage: TopicStorage { size_bytes: Some(3 * GIB), record_bytes: Some(1024.0), ..Default::default() },
        batches: Some(BatchSummary {
            codec: Codec::Lz4,
            compression_ratio: 1.0,
            p95_record_bytes: 1024,
            largest_batch_bytes: 1_000_000,
        }),
        stamps: Some(Stamps { latest: NOW, age_at_end: Some(DAY * 7), backwards: Duration::ZERO }),
        ..Topic::default()
    };
    let fullness = Some(Fullness { capacity_bytes: 100 * GIB, available_bytes: 90 * GIB });
    let dir = LogDir { broker: 1, path: "/a".into(), fullness, kafka_bytes: Some(GIB), ..LogDir::default() };
    Snapshot {
        taken_at: NOW,
        brokers: (1..=3).map(|id| Broker { id, ..Broker::default() }).collect(),
        topics: vec![topic],
        groups: vec![group()],
        disks: Disks { log_dirs: vec![dir], ..Disks::default() },
        ..Snapshot::default()
    }
}

fn partition(replicas: i32, bytes: u64) -> Partition {
    Partition {
        replicas: (1..=replicas).collect(),
        in_sync: (1..=replicas).collect(),
        start: Some(0),
        end: Some(9),
        size_bytes: Some(bytes),
        ..Default::default()
    }
}

fn group() -> Group {
    let policy = GroupPolicy {
        objective: HOUR,
        objective_configured: false,
        trend_window: HOUR,
        page: None,
        named: false,
        labels: Labels::new(),
    };
    let read = GroupTopic {
        name: "orders".into(),
        lag_records: Some(1024),
        age: Some(Age::default()),
        partitions: [GroupPartition::new(0, None, Some(0), Some(1024), None)].into(),
        ..GroupTopic::default()
    };
    let membership = Some(Membership {
        state: GroupState::Empty,
        members: [].into(),
        idle_members: None,
        assignment_spread: None,
    });
    Group {
        policy: policy.into(),
        membership,
        status: Status::Ok,
        topics: vec![read],
        ..unknown_group("billing")
    }
}

/// A snapshot under change.
struct Case(Snapshot);

fn case() -> Case {
    Case(sound())
}

impl Case {
    fn with(mut self, change: impl FnOnce(&mut Snapshot)) -> Self {
        change(&mut self.0);
        self
    }

    fn topic(self, change: impl FnOnce(&mut Topic)) -> Self {
        self.with(|snapshot| change(&mut snapshot.topics[0]))
    }

    fn config(self, change: impl FnOnce(&mut TopicConfig)) -> Self {
        self.topic(|topic| change(topic.config.as_mut().unwrap()))
    }

    fn batches(self, change: impl FnOnce(&mut BatchSummary)) -> Self {
        self.topic(|topic| change(topic.batches.as_mut().unwrap()))
    }

    fn read(self, change: impl FnOnce(&mut GroupTopic)) -> Self {
        self.with(|snapshot| change(&mut snapshot.groups[0].topics[0]))
    }

    fn copies(self, replicas: i32, required: u32) -> Self {
        self.topic(|topic| topic.partitions = [partition(replicas, GIB)].into())
            .config(|config| config.min_in_sync = Some(required))
    }

    fn tally(&self, rule: Rule) -> RuleCounts {
        Audit::of(&self.0).counts_by_rule().into_iter().find(|(own, _)| *own == rule).unwrap().1
    }

    /// Each finding as its rule and its remedy.
    #[track_caller]
    fn finds(self, expected: &[&str]) -> Self {
        let breaches = Rule::ALL.into_iter().flat_map(|rule| Audit::of(&self.0).violations(rule));
        let found = Vec::from_iter(breaches.map(|breach| match breach.remedy() {
            None => breach.rule.id().to_owned(),
            Some(Remedy::Set { key, value, .. }) => format!("{}: {key}={value}", breach.rule.id()),
            Some(remedy) => {
                let command = remedy.command(&Access::default()).to_string();
                format!("{}: {}", breach.rule.id(), command.trim_start_matches("plimsoll "))
            }
        }));
        assert_eq!(found, expected);
        let counted: u64 = Rule::ALL.into_iter().filter_map(|rule| self.tally(rule).findings()).sum();
        assert_eq!(counted, found.len() as u64);
        self
    }
}

#[test]
fn sound_settings_are_judged_by_every_rule_and_break_none() {
    for (place, (rule, tally)) in Audit::of(&sound()).counts_by_rule().into_iter().enumerate() {
        assert_eq!((rule as usize, tally.findings(), tally.unchecked), (place, Some(0), 0), "{rule:?}");
    }
}

#[test]
fn replicas_and_required_copies_are_judged_together() {
    case().copies(1, 1).finds(&["single_replica"]);
    case().copies(1, 2).finds(&["single_replica", "min_isr_too_high: min.insync.replicas=1"]);
    case().copies(2, 1).finds(&["min_isr_too_low"]);
    case().copies(2, 2).finds(&["min_isr_too_high"]);
    case().copies(3, 1).finds(&["min_isr_too_low: min.insync.replicas=2"]);
    case().copies(3, 3).finds(&["min_isr_too_high: min.insync.replicas=2"]);
    case().copies(5, 3).finds(&[]);
    let half_moved = [partition(2, GIB), partition(1, GIB)];
    case().copies(1, 1).topic(|topic| topic.partitions = half_moved.into()).finds(&["single_replica"]);
}

#[test]
fn unclean_election_and_a_forced_codec_are_found() {
    case()
        .config(|config| config.unclean_election = Some(true))
        .finds(&["unclean_election: unclean.leader.election.enable=false"]);
    let forced = |codec| case().config(|config| config.compression = Some(TopicCompression::Forced(codec)));
    forced(Codec::None).finds(&["broker_recompression: compression.type=producer"]);
    forced(Codec::Zstd).finds(&["broker_recompression"]);
}

#[test]
fn no_command_is_given_that_would_stop_writes_break_a_stream_or_be_refused() {
    let behind = [partition(3, GIB), Partition { in_sync: (1..=1).collect(), ..partition(3, GIB) }];
    let behind =
        case().copies(3, 1).topic(|topic| topic.partitions = behind.into()).finds(&["min_isr_too_low"]);
    assert!(Audit::of(&behind.0).violations(Rule::MinIsrTooLow)[0].evidence().contains("would stop writes"));

    let ahead = Some(Stamps { latest: NOW + DAY, age_at_end: None, backwards: Duration::ZERO });
    for name in ["app-store-changelog", "app-join-repartition"] {
        case().topic(|topic| (topic.name, topic.stamps) = (name.into(), ahead)).finds(&["producer_clocks"]);
    }
    case().config(|config| config.max_batch_bytes = Some(GIB)).finds(&["message_limit_raised"]);
}

#[test]
fn unlimited_retention_is_found_unless_something_else_trims_the_disk() {
    let found = ["unlimited_retention: plan disk --topic orders --retention 7d"];
    let unlimited = || case().config(|config| config.retention = None);
    unlimited().finds(&found);
    case().config(|config| config.deletes = false).finds(&found);
    unlimited().config(|config| config.compacts = true).finds(&[]);
    unlimited().config(|config| config.retention_bytes = Some(GIB)).finds(&[]);
    unlimited().topic(|topic| topic.name = "app-join-repartition".into()).finds(&[]);
    let local = LocalRetention { retention: Some(DAY * 7), retention_bytes: None };
    unlimited().config(|config| config.tiered = Some(local)).finds(&[]);
}

#[test]
fn segments_overshoot_when_they_outlast_the_limit_and_the_fix_ends_it() {
    let short = || case().topic(|topic| topic.stamps = None).config(|config| config.retention = Some(DAY));
    short()
        .finds(&["segment_overshoot: segment.ms=21600000"])
        .config(|config| config.segment_time = Some(HOUR * 6))
        .finds(&[]);
    short().topic(|topic| topic.partitions = [partition(3, 2 * GIB)].into()).finds(&[]);
    short().config(|config| (config.deletes, config.compacts) = (false, true)).finds(&[]);
    case()
        .config(|config| config.retention_bytes = Some(3 * MIB))
        .finds(&["segment_overshoot: segment.bytes=1048588"])
        .config(|config| config.segment_bytes = Some(1_048_588))
        .finds(&[]);
}

#[test]
fn size_limits_are_added_up_for_each_volume() {
    let limits = |dirs: &[(BrokerId, u64, u64)]| {
        let dir = |&(broker, free, limit): &(BrokerId, u64, u64)| LogDir {
            broker,
            path: "/a".into(),
            fullness: Some(Fullness { capacity_bytes: 100 * GIB, available_bytes: free * GIB }),
            retention_limit_bytes: Some(limit * GIB),
            ..LogDir::default()
        };
        case().with(|snapshot| snapshot.disks.log_dirs = dirs.iter().map(dir).collect())
    };
    limits(&[(1, 90, 100)]).finds(&[]);
    limits(&[(1, 90, 60), (1, 50, 60), (2, 90, 60)]).finds(&[]);
    let shared = limits(&[(1, 90, 60), (1, 90, 60)])
        .config(|config| config.retention_bytes = Some(60 * GIB))
        .finds(&["retention_exceeds_volume"]);
    assert_eq!(
        Audit::of(&shared.0).violations(Rule::RetentionExceedsVolume)[0].evidence(),
        "the limits allow 120 GiB on a volume of 100 GiB; orders has 1 replica of 60 GiB on this broker"
    );
    let sidecar = shared.with(|snapshot| snapshot.sidecar_of = Some(1)).finds(&[]);
    assert!(Rule::ALL.into_iter().all(|rule| sidecar.tally(rule) == RuleCounts::default()));
}

#[test]
fn only_a_large_topic_needs_a_codec() {
    let plain = || case().batches(|batches| batches.codec = Codec::None);
    plain().finds(&["large_uncompressed: compression orders"]);
    plain().topic(|topic| topic.name = "-v".into()).finds(&["large_uncompressed: compression -- -v"]);
    plain().topic(|topic| topic.storage.size_bytes = Some(GIB - 1)).finds(&[]);
}

#[test]
fn records_and_limits_are_held_against_each_other() {
    let large = |bytes| case().batches(|batches| batches.p95_record_bytes = bytes);
    large(800_000).finds(&[]);
    large(900_000)
        .finds(&["oversized_messages: plan message-size --size 900000B"])
        .batches(|batches| batches.compression_ratio = 4.0)
        .finds(&[]);
    large(2_000_000)
        .batches(|batches| batches.compression_ratio = 9.0)
        .finds(&["oversized_messages: plan message-size --size 2000000B"]);
    let raised = "message_limit_raised: plan message-size --size 2097152B";
    case()
        .config(|config| config.segment_bytes = Some(MIB))
        .finds(&[])
        .config(|config| config.max_batch_bytes = Some(2 * MIB))
        .finds(&["size_limits_disagree: segment.bytes=2097152", raised])
        .config(|config| config.segment_bytes = Some(2 * MIB))
        .finds(&[raised]);
}

#[test]
fn clocks_matter_only_where_retention_goes_by_them() {
    let stamped = |latest, age| {
        case().topic(|topic| {
            topic.stamps = Some(Stamps { latest, age_at_end: Some(age), backwards: Duration::ZERO })
        })
    };
    stamped(NOW + HOUR, DAY * 7 + HOUR).finds(&[]);
    // A topic that fell idle long ago, after a sample that was fresh.
    stamped(NOW - DAY * 30, Duration::ZERO).finds(&[]);
    for (latest, age) in [(NOW + DAY, Duration::ZERO), (NOW - DAY * 8, DAY * 8)] {
        stamped(latest, age)
            .finds(&["producer_clocks: message.timestamp.type=LogAppendTime"])
            .config(|config| config.broker_stamps = Some(true))
            .finds(&[]);
        stamped(latest, age).config(|config| (config.deletes, config.compacts) = (false, true)).finds(&[]);
    }
}

#[test]
fn stamps_in_seconds_are_blamed_on_the_producers_clock_and_not_on_retention() {
    let decades = DAY * 365 * 57;
    let next_is_from_1970 =
        || case().read(|read| read.age = Some(Age { estimate: decades, ..Age::default() }));
    next_is_from_1970().finds(&["retention_too_short: message.timestamp.type=LogAppendTime"]);
    next_is_from_1970()
        .read(|read| read.stamps.retention_age = Some(HOUR))
        .topic(|topic| topic.stamps.as_mut().unwrap().backwards = decades)
        .finds(&["producer_clocks: message.timestamp.type=LogAppendTime"]);
}

#[test]
fn a_group_that_has_used_half_of_the_retention_is_found() {
    let behind = |estimate, uncertainty| case().read(|read| read.age = Some(Age { estimate, uncertainty }));
    let abandon = |snapshot: &mut Snapshot| snapshot.groups[0].status = Status::Abandoned;
    let found = ["retention_too_short: retention.ms=1382400000"];
    behind(DAY * 3, Duration::ZERO).finds(&[]);
    behind(DAY * 4, DAY).finds(&[]);
    behind(DAY * 4, Duration::ZERO).finds(&found).read(|read| read.left = true).finds(&[]);
    let on_another_shard =
        |snapshot: &mut Snapshot| snapshot.topics_of_others = std::mem::take(&mut snapshot.topics);
    behind(DAY * 4, Duration::ZERO).with(on_another_shard).finds(&found);
    behind(DAY * 4, Duration::ZERO).with(abandon).finds(&found).read(|read| read.lost_records = 1).finds(&[]);
    case().read(|read| (read.lag_records, read.lost_records) = (Some(0), 5)).finds(&["retention_too_short"]);

    let capped = |limit| {
        case().config(|config| (config.retention_bytes, config.segment_bytes) = (Some(limit), Some(MIB)))
    };
    capped(2 * MIB).finds(&[]);
    capped(2 * MIB - 2).finds(&["retention_too_short: retention.bytes=4194304"]);
}

#[test]
fn kafkas_own_topics_are_left_alone_but_for_one_copy_among_several_brokers() {
    for name in ["__consumer_offsets", "__remote_log_metadata"] {
        let odd = case().topic(|topic| topic.name = name.into()).config(|config| config.retention = None);
        let lone = odd.copies(3, 1).finds(&[]).copies(1, 2).finds(&["single_replica"]);
        lone.with(|snapshot| snapshot.brokers.truncate(1)).finds(&[]);
    }
}

#[test]
fn a_rule_without_its_facts_has_no_count() {
    let unjudged = |case: Case| {
        let rules = Rule::ALL.into_iter().filter(|rule| case.tally(*rule).findings().is_none());
        Vec::from_iter(rules.inspect(|rule| assert_eq!(case.tally(*rule).unchecked, 1, "{rule:?}")))
    };
    let needs_settings = Vec::from_iter(Rule::ALL.into_iter().filter(|rule| rule.needs_settings()));
    assert_eq!(unjudged(case().topic(|topic| topic.config = None)), needs_settings);
    let unread = || case().topic(|topic| (topic.batches, topic.stamps) = (None, None));
    assert_eq!(unjudged(unread()), [Rule::ProducerClocks, Rule::OversizedMessages, Rule::LargeUncompressed]);
    let emptied = unread().topic(|topic| {
        topic.partitions = [Partition { start: Some(9), ..partition(3, 0) }].into();
        topic.storage.size_bytes = Some(0);
    });
    assert_eq!(unjudged(emptied), []);
    assert_eq!(unjudged(case().read(|read| read.age = None)), [Rule::RetentionTooShort]);
    assert_eq!(
        unjudged(case().with(|snapshot| snapshot.disks.log_dirs[0].fullness = None)),
        [Rule::RetentionExceedsVolume]
    );
}

#[test]
fn counting_allocates_nothing() {
    let mut snapshot = case().copies(1, 2).config(|config| config.retention = Some(HOUR)).0;
    snapshot.topics = vec![snapshot.topics[0].clone(); 3000];
    let count = || {
        assert_eq!(
            Audit::of(&snapshot).counts_by_rule()[Rule::SingleReplica as usize].1.findings(),
            Some(3000)
        )
    };
    assert_eq!(allocation_counter::measure(count).count_total, 0);
}

#[test]
fn no_figure_from_a_broker_makes_a_rule_panic() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut figure = || random.choice([None, Some(0), Some(1), Some(GIB), Some(i64::MAX as u64)]).unwrap();
    for _ in 0..2000 {
        let millis = Duration::from_millis;
        let case = case()
            .config(|config| {
                (config.retention, config.segment_time) = (figure().map(millis), figure().map(millis));
                (config.retention_bytes, config.segment_bytes, config.max_batch_bytes) =
                    (figure(), figure(), figure());
            })
            .topic(|topic| {
                topic.stamps = figure().map(|at| Stamps {
                    latest: Timestamp::from_millis(at as i64),
                    age_at_end: figure().map(millis),
                    backwards: figure().map(millis).unwrap_or_default(),
                });
                topic.storage.record_bytes = figure().map(|bytes| bytes as f64);
            })
            .read(|read| read.age = figure().map(|age| Age { estimate: millis(age), ..Age::default() }));
        for breach in Rule::ALL.into_iter().flat_map(|rule| Audit::of(&case.0).violations(rule)) {
            assert!(!breach.evidence().is_empty());
            if let Some(Remedy::Set {
                key: "retention.ms" | "retention.bytes" | "segment.ms", value, ..
            }) = breach.remedy()
            {
                assert!(value.parse::<i64>().unwrap() > 0, "{breach:?}");
            }
        }
    }
}

#[test]
fn the_manual_lists_every_rule_with_its_severity() {
    let manual = include_str!("../../../../docs/topics.md");
    for about in Rule::ALL.map(Rule::about) {
        assert!(
            manual.contains(&format!("| `{}` | {} |", about.id, about.severity.as_str())),
            "{}",
            about.id
        );
    }
}
