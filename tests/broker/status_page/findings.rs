//! The sentences, and how grave each thing is taken to be.

use std::time::Duration;

use plimsoll::advise::command::quote;
use plimsoll::advise::finding::Severity::{Critical, Info, Warning};
use plimsoll::advise::finding::order;
use plimsoll::advise::finding::{
    Finding, Findings, blind_spots, disk_finding, group_finding, group_severity,
};
use plimsoll::config::Sources;
use plimsoll::model::*;

use crate::fixture::{eventful, reader};
use crate::site::crowd;

const MINUTE: Duration = Duration::from_secs(60);

/// Fourteen minutes behind on six partitions, which are dealt out to `owners` of its `members`.
fn billing(status: Status, members: u32, owners: u32) -> Group {
    let mut group = reader("billing", 6, status, 840);
    for (row, number) in std::sync::Arc::make_mut(&mut group.topics[0].partitions).iter_mut().zip(0..) {
        *row = GroupPartition::new(row.partition, Some(number % owners), Some(1), Some(1), None);
    }
    let member = |number| Member {
        client_id: format!("till-{number}"),
        client_host: "/10.0.0.7".into(),
        ..Member::default()
    };
    group.membership = Some(Membership {
        state: GroupState::Stable,
        members: (0..members).map(member).collect(),
        idle_members: Some(members - owners),
        assignment_spread: None,
    });
    Group {
        worst: Some(WorstPartition {
            topic: "orders".into(),
            partition: 4,
            owner: Some(1),
            empty_offsets: 0,
        }),
        ..group
    }
}

fn finding_of(group: &Group) -> Option<Finding> {
    group_finding(group, &Snapshot::default())
}

fn summary(group: &Group) -> String {
    finding_of(group).unwrap().summary
}

#[test]
fn a_slow_group_is_told_whether_more_consumers_can_help() {
    let start = "billing is 14 min behind and falling further;";
    for (members, owners, end) in [
        (6, 6, "all 6 partitions of orders have a consumer of their own, so more consumers will not help."),
        (2, 2, "orders has 6 partitions for 2 consumers, so up to 4 more can help."),
        (3, 2, "it leaves 1 member idle while others read several partitions."),
    ] {
        assert_eq!(summary(&billing(Status::Growing, members, owners)), format!("{start} {end}"));
    }
    let share = Group { kind: GroupKind::Share, ..billing(Status::Growing, 6, 6) };
    assert!(!summary(&share).contains("will not help"));
}

#[test]
fn a_slow_group_is_told_how_many_consumers_keep_up_unless_only_some_are_behind() {
    let mut group =
        Group { flow: Some(Flow { inflow: 250.0, consumption: 200.0 }), ..billing(Status::Growing, 2, 2) };
    group.topics[0].lag_records = Some(21_000);
    let action = finding_of(&group).unwrap().action;
    assert!(action.contains("3 consumers would keep up, and clear the backlog in 7 min."), "{action}");

    let row = |number| {
        let age = if number == 4 { MINUTE * 14 } else { Duration::from_secs(2) };
        GroupPartition::new(number, Some(number as u32 % 2), Some(1), Some(1), Some(age))
    };
    group.topics[0].partitions = (0..6).map(row).collect();
    let finding = finding_of(&group).unwrap();
    assert!(finding.summary.ends_with("only 1 of its 2 consumers on orders is behind."), "{finding:?}");
    assert!(finding.action.contains("hot key") && !finding.action.contains("keep up"), "{finding:?}");
}

#[test]
fn a_connect_sink_gets_connects_advice() {
    let action = |status| {
        finding_of(&Group { name: "connect-s3 sink".into(), ..billing(status, 2, 2) }).unwrap().action
    };
    assert!(action(Status::Stopped).contains("POST /connectors/s3%20sink/restart?includeTasks=true"));
    assert!(
        action(Status::Stalled).contains("If it is paused")
            && action(Status::Stalled).contains("stop the connector")
    );
    assert!(action(Status::Growing).contains("tasks.max"));
    for status in [Status::Stopped, Status::Stalled, Status::Growing, Status::Unknown] {
        assert!(!action(status).contains("consumer's log") && !action(status).contains("add consumers"));
    }
}

#[test]
fn a_stalled_partition_is_named_with_its_owner() {
    let expected =
        "billing is 14 min behind and stuck on partition 4 of orders, which till-1 at 10.0.0.7 owns.";
    assert_eq!(summary(&billing(Status::Stalled, 2, 2)), expected);
}

#[test]
fn without_a_trend_a_late_group_is_given_the_cause_that_one_poll_shows() {
    let late = billing(Status::Unknown, 2, 2);
    let with_ages = |minutes: [u32; 6]| {
        let row = |(number, minutes): (i32, u32)| {
            GroupPartition::new(number, None, Some(1), Some(1), Some(MINUTE * minutes))
        };
        let mut group = late.clone();
        group.topics[0].partitions = (0..).zip(minutes).map(row).collect();
        group
    };
    let mut empty = late.clone();
    empty.membership.as_mut().unwrap().members = Default::default();
    let one_late = with_ages([0, 0, 0, 0, 14, 0]);
    for (group, clue, action) in [
        (
            Group { blocked_partitions: 1, ..one_late.clone() },
            ", and has read up to an open transaction on 1 partition",
            "fix the producer",
        ),
        (one_late, ", on partition 4 of orders alone", "a record that it keeps failing on"),
        (empty, ", and has no members", "crashing"),
        (with_ages([0, 9, 0, 0, 14, 0]), "", "what they wait on"),
    ] {
        let finding = finding_of(&group).unwrap();
        assert_eq!(finding.summary, format!("billing is 14 min behind, past its objective of 5 min{clue}."));
        assert!(finding.action.contains(action), "{finding:?}");
    }
}

#[test]
fn every_status_has_its_words_and_is_critical_only_once_it_is_late() {
    for (status, words, on_time, late) in [
        (Status::Abandoned, "looks abandoned", Some(Info), Info),
        (Status::LosingData, "is losing data", Some(Critical), Critical),
        (Status::Rebalancing, "keeps rebalancing", Some(Warning), Critical),
        (Status::Blocked, "open transaction on partition 0 of orders", Some(Warning), Critical),
        (Status::Stopped, "has no members", Some(Warning), Critical),
        (Status::Stalled, "stuck on", Some(Warning), Critical),
        (Status::NotCommitting, "commits no offsets", Some(Warning), Warning),
        (Status::Growing, "falling further", Some(Warning), Critical),
        (Status::CatchingUp, "catching up", Some(Warning), Warning),
        (Status::Behind, "only keeps pace", Some(Warning), Critical),
        (Status::Unknown, "past its objective of 5 min", Some(Info), Warning),
        (Status::Ok, "past its objective of 5 min", None, Warning),
    ] {
        assert_eq!(
            group_severity(&reader("billing", 1, status, 30), &Default::default()),
            on_time,
            "{status:?}"
        );
        let finding = finding_of(&reader("billing", 1, status, 840)).unwrap();
        assert_eq!(finding.severity, late, "{status:?}");
        assert!(finding.summary.contains(words) && finding.action.ends_with('.'), "{finding:?}");
    }
}

#[test]
fn a_stopped_group_is_no_graver_than_the_alert_that_it_would_get() {
    let stopped = reader("billing", 1, Status::Stopped, 840);
    let policy = GroupPolicy::clone(&stopped.policy);
    let nightly = GroupPolicy { objective: MINUTE * 1500, objective_configured: true, ..policy };
    assert_eq!(
        group_severity(&Group { policy: nightly.into(), ..stopped.clone() }, &Default::default()),
        Some(Info)
    );

    for (role, severity, words) in [
        (Role::Service, Critical, "has no members"),
        (Role::Unproven, Warning, "has no members"),
        (Role::TicketOnly, Warning, "has no members"),
        (Role::Muted, Info, "has no members"),
        (Role::Replaced { by: "billing-v2".into() }, Info, "billing-v2 has taken over"),
        (Role::Throwaway { is_missed: false }, Info, "generated name"),
        (Role::Periodic { period: MINUTE * 10 }, Info, "runs every 10 min, and is between runs"),
        (Role::Periodic { period: MINUTE * 6 }, Critical, "has no members"),
    ] {
        let finding =
            finding_of(&Group { paging: Paging { role, ..Paging::default() }, ..stopped.clone() }).unwrap();
        assert!(finding.severity == severity && finding.summary.contains(words), "{finding:?}");
    }
}

#[test]
fn records_near_deletion_are_critical_but_short_retention_alone_is_not() {
    let waiting = |wait| Group { retention_margin: Some(MINUTE), ..reader("billing", 1, Status::Ok, wait) };
    assert_eq!(finding_of(&waiting(5)), None);
    let finding = finding_of(&waiting(120)).unwrap();
    assert_eq!((finding.severity, finding.kind), (Critical, "records_expiring"));
    assert_eq!(finding.summary, "billing is 2 min behind. Retention can delete its unread records in 1 min.");
}

#[test]
fn findings_go_by_the_configured_thresholds() {
    let config = |pairs: &str| {
        let environment = vec![("PLIMSOLL_ALERTS_THRESHOLD".into(), pairs.into())];
        let config = Sources { environment, ..Sources::default() }.load().unwrap().config;
        Snapshot { thresholds: config.clusters.into_values().next().unwrap().model.thresholds, ..eventful() }
    };
    let fullness = Some(Fullness { capacity_bytes: 1000, available_bytes: 150 });
    let dir = LogDir { fullness, full_in: Some(MINUTE * 600), ..LogDir::default() };
    let of_disk = |pairs| disk_finding(&dir, &config(pairs)).map(|finding| (finding.severity, finding.kind));
    assert_eq!(of_disk(""), Some((Critical, "disk_high")));
    assert_eq!(of_disk("diskHigh=0.9"), Some((Warning, "disk_filling")));
    assert_eq!(of_disk("diskHigh=0.9,diskFullSoonSeconds=40000"), Some((Critical, "disk_filling")));
    assert_eq!(of_disk("diskHigh=0.9,diskForecastLevel=0.9"), None);

    let growing = reader("billing", 1, Status::Growing, 90);
    let of_group = |pairs| group_severity(&growing, &config(pairs).thresholds);
    assert_eq!([of_group(""), of_group("lagGrowingSeconds=120")], [Some(Critical), Some(Warning)]);
}

#[test]
fn a_filling_disk_names_what_fills_it() {
    let mut snapshot = eventful();
    snapshot.topics[1].batches.as_mut().unwrap().codec = Codec::None;
    let filling = LogDir {
        broker: 2,
        path: "/data".into(),
        fullness: Some(Fullness { capacity_bytes: 1000, available_bytes: 290 }),
        growth_bytes_per_second: Some(10.0),
        full_in: Some(MINUTE * 180),
        topics: vec![LogDirTopic {
            name: "orders".into(),
            size_bytes: 500,
            growth_bytes_per_second: Some(8.0),
        }],
        ..LogDir::default()
    };
    let settling = LogDir {
        full_in: None,
        steady_state_ratio: Some(0.9),
        settles_in: Some(MINUTE * 120),
        ..filling.clone()
    };
    for (dir, severity, end) in [
        (filling.clone(), Critical, "fills in about 3 h; orders (uncompressed) is 80% of its growth."),
        (
            LogDir { incoming_bytes: 200, full_in: Some(MINUTE * 600), ..filling.clone() },
            Warning,
            "fills in about 10 h; replicas that are being moved in have 200 B left to copy.",
        ),
        (
            LogDir { other_bytes: Some(400), growth_bytes_per_second: Some(800.0), ..settling.clone() },
            Warning,
            "will settle at about 90% in 2 h; 400 B of that is not in Kafka's logs.",
        ),
        (
            LogDir { growth_bytes_per_second: Some(800.0), ..settling.clone() },
            Warning,
            "will settle at about 90% in 2 h; no topic has 10% of its growth.",
        ),
        (
            LogDir { steady_state_ratio: Some(196.24), ..settling },
            Warning,
            "is set to keep 196 times the volume; orders (uncompressed) is 80% of its growth.",
        ),
    ] {
        let finding = disk_finding(&dir, &snapshot).unwrap();
        assert_eq!(
            (finding.severity, finding.summary),
            (severity, format!("Broker 2 /data is 71% full and {end}"))
        );
    }
    assert_eq!(disk_finding(&LogDir { full_in: Some(MINUTE * 6000), ..filling }, &snapshot), None);
}

#[test]
fn a_filling_disk_suggests_a_trial_unless_its_topic_is_compressed_and_quotes_an_odd_name() {
    let mut snapshot = eventful();
    snapshot.topics[1].batches.as_mut().unwrap().codec = Codec::Zstd;
    let action = |name: &str| {
        let dir = LogDir {
            fullness: Some(Fullness { capacity_bytes: 1000, available_bytes: 100 }),
            topics: vec![LogDirTopic { name: name.into(), size_bytes: 900, growth_bytes_per_second: None }],
            ..LogDir::default()
        };
        disk_finding(&dir, &snapshot).unwrap().action
    };
    assert!(action("orders").contains("`plimsoll plan disk --topic orders --retention 30m`"));
    assert!(!action("orders").contains("compression"));
    assert!(action("never.read").contains("`plimsoll compression never.read`"));
    for (odd, typed) in [("--help", "-- --help"), ("$(id)", "'$(id)'")] {
        assert!(action(odd).contains(&format!("`plimsoll compression {typed}`")), "{}", action(odd));
    }
}

#[test]
fn a_cluster_lists_outages_first_and_its_blind_spots_apart() {
    let kinds: Vec<_> = Findings::of(&eventful(), 100).worst.iter().map(|finding| finding.kind).collect();
    assert_eq!(
        kinds[..7],
        [
            "partitions_offline",
            "under_min_isr",
            "disk_offline",
            "disk_high",
            "connect_task_failed",
            "topic_silent",
            "losing_data"
        ]
    );
    assert_eq!(
        kinds[7..],
        ["under_replicated", "broker_down", "dead_letters", "missing", "no_failover_room", "retention_stuck"]
    );
    let spots = blind_spots(&eventful());
    assert!(spots[0].action.starts_with("Grant Read on the topic."));
    assert!(spots[2].summary.contains("broker 3") && spots[2].summary.ends_with("cannot be reached."));
}

#[test]
fn findings_past_the_limit_are_counted_and_the_worst_are_kept() {
    let findings = Findings::of(&crowd(3000), 2);
    // Those that have waited more than the objective of 300 s.
    assert_eq!((findings.total, findings.critical, findings.worst.len()), (2699, 3, 2));
    assert!(findings.worst[0].summary.starts_with("app-02999 has stopped"));
}

#[test]
fn an_abandoned_group_comes_last_however_old_its_backlog() {
    let groups =
        [(Status::Abandoned, 9_000_000), (Status::Ok, 1), (Status::Stopped, 400), (Status::LosingData, 2)]
            .map(|(status, wait)| reader("billing", 1, status, wait));
    let snapshot = Snapshot { groups: groups.into(), ..Snapshot::default() };
    let statuses: Vec<_> = order::groups(&snapshot).iter().map(|group| group.status).collect();
    assert_eq!(statuses, [Status::LosingData, Status::Stopped, Status::Ok, Status::Abandoned]);
}

#[test]
fn a_shell_gives_back_every_quoted_word_unchanged() {
    for word in ["plain", "", "two words", "it's", "$(id) `id` *", "a\nb\u{1b}[2J'\\", "é\u{202e}1", "é", "~"]
    {
        let quoted = quote(word);
        assert!(plimsoll::telemetry::printable(&quoted) == quoted && !quoted.contains('`'), "{quoted}");
        let script = format!("printf %s {quoted}");
        let echoed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(echoed.stdout).unwrap(), word);
    }
}
