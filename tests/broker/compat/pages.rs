//! Pages made from fixed snapshots, for what one real cluster cannot show.

use std::collections::BTreeSet;
use std::sync::Arc;

use harness::Page;
use plimsoll::config::{ClusterConfig, CompatConfig, Detail, MetricsConfig, NameSet};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::*;
use plimsoll::telemetry::Telemetry;

use crate::fixture::unknown_group;
use crate::{summary, their_lines};

fn both(labels: &[(&str, &str)]) -> CompatConfig {
    CompatConfig {
        names: [NameSet::KafkaExporter, NameSet::KafkaLagExporter].into(),
        labels: labels.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        ..CompatConfig::default()
    }
}

/// The group `billing` on `orders`, whose two partitions end at 10. A row is a commit and our lag for it.
fn snapshot(name: &str, kind: GroupKind, rows: [(i64, Option<u64>); 2]) -> Snapshot {
    let row = |(number, (commit, lag))| GroupPartition::new(number, None, Some(commit), lag, None);
    let membership = Membership {
        state: GroupState::Empty,
        members: Arc::default(),
        idle_members: Some(0),
        assignment_spread: None,
    };
    let group = Group {
        kind,
        membership: Some(membership),
        topics: vec![GroupTopic {
            name: "orders".into(),
            partitions: (0..).zip(rows).map(row).collect(),
            ..GroupTopic::default()
        }],
        ..unknown_group("billing")
    };
    let partition = Partition { leader: Some(1), start: Some(0), end: Some(10), ..Partition::default() };
    Snapshot {
        cluster: name.into(),
        up: true,
        overview: Some(Overview { brokers: 1, ..Overview::default() }),
        topics: vec![Topic {
            name: "orders".into(),
            partitions: vec![partition; 2].into(),
            ..Topic::default()
        }],
        groups: vec![group],
        ..Snapshot::default()
    }
}

fn plain(name: &str) -> Snapshot {
    snapshot(name, GroupKind::Classic, [(4, Some(6)); 2])
}

fn page_with(metrics: MetricsConfig, clusters: Vec<(Snapshot, CompatConfig)>) -> Page {
    let store = SnapshotStore::new(Telemetry::new(), metrics);
    for (snapshot, compat) in clusters {
        store.register(&ClusterConfig { compat, ..ClusterConfig::new(&*snapshot.cluster, Vec::new()) });
        store.publish(snapshot);
    }
    let mut text = Vec::new();
    store.write_text(&mut text).unwrap();
    Page::parse(String::from_utf8(text).unwrap())
}

fn page(clusters: Vec<(Snapshot, CompatConfig)>) -> Page {
    page_with(MetricsConfig::default(), clusters)
}

#[test]
fn several_clusters_never_give_one_series_twice() {
    for labels in [&[][..], &[("env", "prod")], &[("kafka_cluster", "same")]] {
        let page = page(vec![(plain("east"), both(labels)), (plain("west"), both(labels))]);
        let series: BTreeSet<_> = page.samples.iter().map(|sample| (&sample.name, &sample.labels)).collect();
        assert_eq!(series.len(), page.samples.len(), "{page}");
        assert_eq!(page.value("kafka_brokers", &[("kafka_cluster", "west")]), 1.0);
        assert!(page.text.lines().all(|line| line.matches("kafka_cluster=").count() <= 1), "{}", page.text);
        assert_eq!(page.text.matches("# TYPE kafka_brokers ").count(), 1);
    }
}

#[test]
fn the_only_cluster_with_kafka_exporters_names_gets_no_label_of_ours() {
    let page = page(vec![(plain("east"), both(&[])), (plain("west"), CompatConfig::default())]);
    assert!(their_lines(&page).contains(&"kafka_brokers 1"), "{}", page.text);
    assert!(their_lines(&page).iter().all(|line| !line.contains("west") && !line.contains("kafka_cluster")));
}

#[test]
fn detail_and_the_series_limit_leave_their_series_alone() {
    let clusters = || vec![(plain("east"), both(&[]))];
    let least = MetricsConfig { detail: Detail::Group, max_series: 0 };
    assert!(!their_lines(&page(clusters())).is_empty());
    assert_eq!(their_lines(&page_with(least, clusters())), their_lines(&page(clusters())));
}

#[test]
fn a_cluster_without_our_names_takes_none_of_the_series_limit() {
    let only = CompatConfig { only: true, ..both(&[]) };
    let limit = MetricsConfig { max_series: 2, ..MetricsConfig::default() };
    let page = page_with(limit, vec![(plain("east"), only), (plain("west"), CompatConfig::default())]);
    let lags =
        |cluster| summary(page.all("plimsoll_group_partition_lag_records", &[("kafka_cluster", cluster)]));
    assert_eq!([lags("east"), lags("west")], ["", "0=6 1=6"]);
}

#[test]
fn a_commit_that_has_passed_a_stale_end_is_no_negative_lag() {
    let page = page(vec![(snapshot("east", GroupKind::Classic, [(12, None), (4, Some(6))]), both(&[]))]);
    for name in ["kafka_consumergroup_lag", "kafka_consumergroup_group_lag"] {
        assert_eq!(summary(page.all(name, &[])), "1=6");
    }
}

#[test]
fn the_largest_commits_do_not_wrap_a_sum_around() {
    let page = page(vec![(snapshot("east", GroupKind::Classic, [(i64::MAX, Some(0)); 2]), both(&[]))]);
    assert_eq!(page.value("kafka_consumergroup_current_offset_sum", &[]), i64::MAX as f64);
    assert_eq!(page.value("kafka_consumergroup_lag_sum", &[]), i64::MIN as f64);
}

#[test]
fn a_share_group_has_members_and_no_offsets() {
    let page = page(vec![(snapshot("east", GroupKind::Share, [(4, Some(1)); 2]), both(&[]))]);
    let of_the_group: Vec<_> =
        their_lines(&page).into_iter().filter(|line| line.contains("billing")).collect();
    assert_eq!(of_the_group, [r#"kafka_consumergroup_members{consumergroup="billing"} 0"#]);
}

#[test]
fn a_cluster_that_cannot_be_read_has_none_of_their_series_and_says_that_it_is_down() {
    let down = Snapshot { cluster: "east".into(), ..Snapshot::default() };
    let page = page(vec![(down, CompatConfig { only: true, ..both(&[]) })]);
    assert_eq!((their_lines(&page), page.value("plimsoll_up", &[])), (Vec::new(), 0.0));
}
