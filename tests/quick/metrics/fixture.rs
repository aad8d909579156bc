//! Snapshots made by hand. Figures differ from each other, so that a metric that reads the wrong one shows.

use std::sync::Arc;
use std::time::Duration;

use plimsoll::model::*;

pub const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_250);
const GIB: u64 = 1 << 30;

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn team(name: &str) -> Labels {
    [("team".to_owned(), name.to_owned())].into()
}

pub fn cluster(name: &str, groups: Vec<Group>) -> Snapshot {
    let poll_interval = Duration::from_secs(15);
    Snapshot { cluster: name.into(), taken_at: NOW, poll_interval, up: true, groups, ..Snapshot::default() }
}

/// A group of which nothing is known but its name.
pub fn unknown_group(name: &str) -> Group {
    let policy = GroupPolicy {
        objective: Duration::from_secs(300),
        objective_configured: false,
        trend_window: Duration::from_secs(300),
        page: None,
        named: false,
        labels: Labels::new(),
    };
    Group {
        name: name.into(),
        kind: GroupKind::Classic,
        policy: policy.into(),
        status: Status::Unknown,
        membership: None,
        missing: false,
        lag_records: None,
        lag_bytes: None,
        age: None,
        wait: None,
        unknown_partitions: 0,
        unmeasured: None,
        blocked_partitions: 0,
        flow: None,
        catch_up: None,
        retention_margin: None,
        worst: None,
        stuck: Box::default(),
        onset: None,
        rebalances_total: 0,
        rewinds_total: 0,
        lost_records_total: 0,
        offsets: GroupOffsets::default(),
        paging: Paging { role: Role::Service, ..Paging::default() },
        topics: Vec::new(),
    }
}

/// A group on one topic that is behind by a record for each second of its wait, on every partition.
pub fn reader(name: &str, partitions: i32, status: Status, wait_seconds: u64) -> Group {
    let wait = Duration::from_secs(wait_seconds);
    let age = Some(Age { estimate: wait, uncertainty: Duration::ZERO });
    let lag_records = Some(wait_seconds * partitions as u64);
    let partition = |number| GroupPartition::new(number, None, Some(1000), Some(wait_seconds), Some(wait));
    let partitions = (0..partitions).map(partition).collect();
    let topics = vec![GroupTopic {
        name: "orders".into(),
        lag_records,
        age,
        wait: Some(wait),
        partitions,
        ..Default::default()
    }];
    let worst = Some(WorstPartition { topic: "orders".into(), partition: 0, owner: None, empty_offsets: 0 });
    Group { status, lag_records, age, wait: Some(wait), worst, topics, ..unknown_group(name) }
}

pub fn topic(name: &str, partitions: usize) -> Topic {
    let partition =
        Partition { start: Some(100), end: Some(9000), size_bytes: Some(3 * GIB), ..Default::default() };
    Topic { name: name.into(), partitions: vec![partition; partitions].into(), ..Topic::default() }
}

/// A cluster in which everything has happened at once, so that every metric has a series.
pub fn eventful() -> Snapshot {
    let missing = unknown_group("gone");
    let policy =
        GroupPolicy { named: true, page: Some(PageSetting::Never), ..GroupPolicy::clone(&missing.policy) };
    let missing = Group { missing: true, policy: policy.into(), ..missing };
    Snapshot {
        shard: "0/2".parse().unwrap(),
        labels: team("platform"),
        scope: "0/2".into(),
        groups_complete: true,
        collectors: collectors(),
        overview: Some(Overview {
            cluster_id: Some("q1Sh-9_ISia_zwGINzRvyQ".to_owned()),
            brokers: 2,
            offline_partitions: 1,
            under_replicated_partitions: 5,
            under_min_isr_partitions: Some(4),
            reassigning_partitions: Some(3),
            commits_without_partition: 6,
        }),
        brokers: brokers(),
        topics: topics(),
        topic_problems: topic_problems(),
        connect: connect(),
        disks: disks(),
        ..cluster("east", vec![troubled_group(), missing, reader("mail", 1, Status::Ok, 0)])
    }
}

fn collectors() -> Vec<CollectorHealth> {
    let refused = |message: &str| Problem {
        reason: Reason::Unauthorized,
        missing_right: Some(Right::READ_TOPIC),
        message: message.to_owned(),
    };
    vec![
        CollectorHealth {
            collector: Collector::Metadata,
            duration: millis(12),
            last_success: Some(NOW - millis(900)),
            problems: Vec::new(),
        },
        CollectorHealth {
            collector: Collector::Ages,
            duration: millis(340),
            last_success: None,
            problems: vec![refused("by broker 1"), refused("by broker 2")],
        },
    ]
}

fn brokers() -> Vec<Broker> {
    let listed = |id, rack: Option<&str>| Broker {
        id,
        up: true,
        address: Some(format!("kafka-{id}:9092")),
        rack: rack.map(str::to_owned),
        leaders: Some(7),
        replicas: Some(21),
    };
    vec![listed(1, Some("a")), listed(2, None), Broker { id: 3, ..Broker::default() }]
}

fn troubled_group() -> Group {
    let member = |name: &str| Member {
        id: format!("{name}-4f1c"),
        client_id: name.to_owned(),
        client_host: "/10.0.0.7".to_owned(),
        ..Member::default()
    };
    let age = Some(Age { estimate: millis(754_321), uncertainty: millis(1500) });
    let orders = GroupTopic {
        name: "orders".into(),
        left: false,
        lag_records: Some(4200),
        age,
        wait: Some(millis(600_050)),
        stamps: UnreadStamps::default(),
        consumed_records_total: 98_000,
        lost_records: 11,
        ahead_records: 12,
        uncommitted_partitions: 1,
        uncommitted_backlog_records: 8900,
        unowned_partitions: 2,
        partitions: [
            GroupPartition::new(0, Some(1), Some(4900), Some(4100), Some(millis(754_321))),
            GroupPartition::new(1, None, Some(8900), Some(100), None),
            GroupPartition::new(2, Some(0), None, None, None),
        ]
        .into(),
    };
    Group {
        name: "billing".into(),
        kind: GroupKind::Consumer,
        policy: Arc::new(GroupPolicy {
            objective: millis(30_000),
            objective_configured: true,
            trend_window: millis(300_000),
            page: None,
            named: true,
            labels: team("payments"),
        }),
        status: Status::LosingData,
        membership: Some(Membership {
            state: GroupState::Stable,
            members: ["first", "second", "third"].map(member).into(),
            idle_members: Some(1),
            assignment_spread: Some(2),
        }),
        missing: false,
        lag_records: Some(4200),
        lag_bytes: Some(537_600),
        age,
        wait: Some(millis(600_050)),
        unknown_partitions: 4,
        unmeasured: Some(Unmeasured::CommitsUnreadable),
        blocked_partitions: 5,
        flow: Some(Flow { inflow: 120.5, consumption: 400.0 / 3.0 }),
        catch_up: Some(millis(327_000)),
        retention_margin: Some(millis(2_845_679)),
        worst: Some(WorstPartition {
            topic: "orders".into(),
            partition: 0,
            owner: Some(1),
            empty_offsets: 0,
        }),
        stuck: Box::default(),
        onset: None,
        rebalances_total: 6,
        rewinds_total: 7,
        lost_records_total: 8,
        offsets: GroupOffsets {
            still_for: Some(millis(45_000)),
            skipped_records_total: 9,
            expiry: Some(Expiry { left: millis(86_000_500), is_assumed: false, is_near: true }),
            blocked_by: Some(Box::new(BlockingTransaction {
                topic: "orders".into(),
                partition: 1,
                first_offset: 8900,
                age: millis(412_000),
                owner: Some(TransactionOwner {
                    producer_id: 1007,
                    first_offset: 8900,
                    transactional_id: Some("ledger-1".into()),
                    ongoing: None,
                }),
            })),
            ..GroupOffsets::default()
        },
        paging: Paging {
            role: Role::Configured,
            idle_allowance: Some(Duration::MAX),
            problems: vec![GroupProblem {
                value: 590.0,
                ..GroupProblem::new(ProblemReason::Growing, ProblemState::Page)
            }],
            holds_pages: true,
            off_by_one: Some(OffByOne::Possible),
        },
        topics: vec![orders],
    }
}

fn topic_problems() -> Vec<TopicProblem> {
    let problem = |kind, state| TopicProblem { topic: "orders".into(), kind, state, labels: team("shop") };
    vec![
        problem(TopicProblemKind::Silent, ProblemState::Page),
        problem(TopicProblemKind::DeadLetters { records: 1845 }, ProblemState::Ticket),
    ]
}

fn connect() -> Vec<ConnectCluster> {
    let endpoint = |name: &str| ConnectEndpoint {
        name: name.into(),
        url: format!("http://{name}:8083"),
        has_password: false,
    };
    let task = |id, state| ConnectTask { id, state, worker: "worker-1:8083".into() };
    let tasks = vec![task(0, ConnectState::Running), task(1, ConnectState::Failed)];
    let sink = Connector { name: "archive".into(), is_sink: Some(true), state: ConnectState::Running, tasks };
    let (connector, group) = (sink.name.clone(), "connect-archive".into());
    let problems =
        vec![ConnectorProblem { connector, group, state: ProblemState::Page, labels: team("data") }];
    vec![
        ConnectCluster { endpoint: endpoint("sinks"), connectors: Some(vec![sink]), problems },
        ConnectCluster { endpoint: endpoint("sources"), ..ConnectCluster::default() },
    ]
}

fn topics() -> Vec<Topic> {
    let config = TopicConfig {
        deletes: true,
        compacts: false,
        retention: Some(millis(3_600_000)),
        retention_bytes: Some(10 * GIB),
        segment_bytes: Some(GIB),
        segment_time: None,
        tiered: None,
        min_in_sync: Some(2),
        max_batch_bytes: Some(1_048_588),
        ..TopicConfig::default()
    };
    let compacted = Topic {
        config: Some(TopicConfig { deletes: false, compacts: true, ..config.clone() }),
        partitions: [Partition::default()].into(),
        skew_ratio: Some(f64::NAN),
        ..topic("accounts", 1)
    };
    let orders = Topic {
        labels: team("shop"),
        config: Some(config),
        policy: TopicPolicy { max_silence: Some(millis(600_000)), dead_letter: true, page: None },
        last_write: Some(NOW - millis(720_000)),
        saw_write: true,
        records_total: 102_200,
        records_per_second: Some(120.5),
        open_transaction_records: 40,
        skew_ratio: Some(2.25),
        storage: TopicStorage {
            size_bytes: Some(18 * GIB),
            growth_bytes_per_second: Some(20_480.0),
            written_bytes_total: Some(5 * GIB),
            deleted_bytes_total: Some(2 * GIB),
            record_bytes: Some(128.4),
            oldest_record_age: Some(millis(90_000_000)),
            retention_stuck: Some(RetentionStuck::Overdue),
        },
        batches: Some(BatchSummary {
            codec: Codec::Zstd,
            compression_ratio: 3.75,
            p95_record_bytes: 910,
            largest_batch_bytes: 16_384,
        }),
        ..topic("orders", 3)
    };
    vec![compacted, orders]
}

fn disks() -> Disks {
    let filling = LogDir {
        broker: 1,
        path: "/var/lib/kafka".to_owned(),
        online: Some(true),
        fullness: Some(Fullness { capacity_bytes: 120 * GIB, available_bytes: 20 * GIB }),
        kafka_bytes: Some(96 * GIB),
        other_bytes: Some(4 * GIB),
        growth_bytes_per_second: Some(2_500_000.0),
        steady_state_ratio: Some(1.2),
        settles_in: Some(millis(86_400_000)),
        changes: Vec::new(),
        incoming_bytes: GIB,
        full_in: Some(millis(8_160_000)),
        retention_limit_bytes: Some(30 * GIB),
        topics: vec![
            LogDirTopic { name: "orders".into(), size_bytes: 9 * GIB, growth_bytes_per_second: Some(-512.5) },
            LogDirTopic { name: "accounts".into(), size_bytes: 4096, growth_bytes_per_second: None },
        ],
    };
    let offline =
        LogDir { broker: 2, path: r"D:\kafka".to_owned(), online: Some(false), ..Default::default() };
    Disks {
        log_dirs: vec![filling, offline],
        unknown: vec![(2, DiskUnknown::NoCapacity), (3, DiskUnknown::Unreadable(Reason::Unreachable))],
        failover_used_ratio: Some(0.93),
    }
}
