//! Finds, filters and sorts what a request asks for. The status page and the API share it.

use std::time::{Duration, SystemTime};

use super::query::{Query, RequestError};
use super::search::Search;
use crate::advise::finding::order;
use crate::advise::units;
use crate::advise::view::OutageView;
use crate::metrics::ClusterState;
use crate::model::{
    Fullness, Group, GroupPartition, GroupTopic, IfStopped, LogDir, Partition, Snapshot, Status, Topic,
};

/// A longer name could overflow the request line once it is escaped, so it is linked by its digest.
const LONGEST_LINKED_NAME: usize = 1024;

/// Roughly the worst first.
pub(super) const STATUSES: [Status; 12] = [
    Status::LosingData,
    Status::Stopped,
    Status::Stalled,
    Status::Blocked,
    Status::Rebalancing,
    Status::Growing,
    Status::Behind,
    Status::CatchingUp,
    Status::NotCommitting,
    Status::Unknown,
    Status::Ok,
    Status::Abandoned,
];

pub(super) type Row<'a, T> = (&'a Snapshot, &'a T);
pub(super) type PartitionRow<'a> = (&'a GroupTopic, &'a GroupPartition);

pub(super) struct Listing<R> {
    pub rows: Vec<R>,
    pub sort: &'static str,
    pub descending: bool,
}

impl<R> Listing<R> {
    /// For rows whose order a request cannot change.
    pub fn unsorted(rows: Vec<R>) -> Self {
        Self { rows, sort: "name", descending: false }
    }
}

enum SortKey<R> {
    /// The snapshot's own order.
    Name,
    /// Puts the worst first.
    Worst(fn(&mut [R])),
    Number(fn(&R) -> Option<f64>),
}

/// The cluster that the request names, or else all of them.
pub(super) fn clusters<'a>(
    all: &'a [ClusterState],
    query: &Query,
) -> Result<&'a [ClusterState], RequestError> {
    let Some(name) = query.get("cluster") else { return Ok(all) };
    let unknown =
        || RequestError::not_found(format!("No cluster called {:?} is watched here.", units::name(name)));
    all.iter().find(|cluster| *cluster.latest.cluster == *name).map(std::slice::from_ref).ok_or_else(unknown)
}

/// `None` if the cluster's latest poll could read it.
pub(super) fn outage(cluster: &ClusterState) -> Option<OutageView> {
    let last_read = cluster.last_read.as_ref().map(|snapshot| snapshot.taken_at);
    OutageView::new(&cluster.latest, cluster.unreadable_since, last_read, SystemTime::now().into())
}

pub(super) fn groups<'a>(
    clusters: &[&'a Snapshot],
    query: &Query,
    default: &'static str,
) -> Result<Listing<Row<'a, Group>>, RequestError> {
    let (search, status) = (Search::of(query)?, query.choice("status", &STATUSES.map(Status::as_str))?);
    let if_stopped = query.choice("if_stopped", &IfStopped::ALL.map(IfStopped::as_str))?;
    let rows = rows(clusters, |snapshot| &snapshot.groups).filter(|(_, group)| {
        status.is_none_or(|status| group.status.as_str() == status)
            && if_stopped.is_none_or(|outcome| group.paging.role.if_stopped().as_str() == outcome)
            && search.as_ref().is_none_or(|search| {
                search.matches(&group.name, &group.policy.labels) || search.topic_of(group).is_some()
            })
    });
    let keys: [(_, SortKey<Row<Group>>); _] = [
        ("name", SortKey::Name),
        (
            "worst",
            SortKey::Worst(|rows| rows.sort_by_cached_key(|row| order::group_key(row.1, &row.0.thresholds))),
        ),
        ("wait", SortKey::Number(|row| seconds(row.1.wait))),
        ("lag", SortKey::Number(|row| Some(row.1.lag_records? as f64))),
        ("members", SortKey::Number(|row| Some(row.1.membership.as_ref()?.members.len() as f64))),
        ("margin", SortKey::Number(|row| seconds(row.1.retention_margin))),
    ];
    sorted(rows.collect(), &keys, query, default)
}

pub(super) fn topics<'a>(
    clusters: &[&'a Snapshot],
    query: &Query,
    default: &'static str,
) -> Result<Listing<Row<'a, Topic>>, RequestError> {
    let search = Search::of(query)?;
    let rows = rows(clusters, |snapshot| &snapshot.topics)
        .filter(|(_, topic)| search.as_ref().is_none_or(|search| search.matches(&topic.name, &topic.labels)));
    let keys: [(_, SortKey<Row<Topic>>); _] = [
        ("name", SortKey::Name),
        ("size", SortKey::Number(|row| Some(row.1.storage.size_bytes? as f64))),
        ("growth", SortKey::Number(|row| row.1.storage.growth_bytes_per_second)),
        ("inflow", SortKey::Number(|row| row.1.records_per_second)),
        ("partitions", SortKey::Number(|row| Some(row.1.partitions.len() as f64))),
        ("record_size", SortKey::Number(|row| row.1.storage.record_bytes)),
    ];
    sorted(rows.collect(), &keys, query, default)
}

pub(super) fn disks<'a>(
    clusters: &[&'a Snapshot],
    query: &Query,
    default: &'static str,
) -> Result<Listing<Row<'a, LogDir>>, RequestError> {
    let (search, broker) = (Search::of(query)?, query.number("broker")?);
    let rows = rows(clusters, |snapshot| &snapshot.disks.log_dirs).filter(|(_, dir)| {
        let matches = |search: &Search| search.is_in(&format!("broker {} {}", dir.broker, dir.path));
        broker.is_none_or(|broker: i32| dir.broker == broker) && search.as_ref().is_none_or(matches)
    });
    let keys: [(_, SortKey<Row<LogDir>>); _] = [
        ("name", SortKey::Name),
        (
            "worst",
            SortKey::Worst(|rows| rows.sort_by_cached_key(|row| order::disk_key(row.1, &row.0.thresholds))),
        ),
        ("used", SortKey::Number(|row| row.1.fullness.map(Fullness::used_ratio))),
        ("available", SortKey::Number(|row| Some(row.1.fullness?.available_bytes as f64))),
        ("growth", SortKey::Number(|row| row.1.growth_bytes_per_second)),
        ("full_in", SortKey::Number(|row| seconds(row.1.full_in))),
    ];
    sorted(rows.collect(), &keys, query, default)
}

pub(super) fn partitions<'a>(
    group: &'a Group,
    query: &Query,
    default: &'static str,
) -> Result<Listing<PartitionRow<'a>>, RequestError> {
    let rows = group.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |row| (topic, row)));
    let keys: [(_, SortKey<PartitionRow>); _] = [
        ("name", SortKey::Name),
        ("age", SortKey::Number(|row| seconds(row.1.age()))),
        ("lag", SortKey::Number(|row| Some(row.1.lag_records()? as f64))),
    ];
    sorted(rows.collect(), &keys, query, default)
}

/// Each with its number.
pub(super) fn topic_partitions<'a>(
    topic: &'a Topic,
    query: &Query,
    default: &'static str,
) -> Result<Listing<(usize, &'a Partition)>, RequestError> {
    fn health(&(_, partition): &(usize, &Partition)) -> (bool, bool) {
        (partition.leader.is_some(), partition.in_sync.len() >= partition.replicas.len())
    }
    let keys: [(_, SortKey<(usize, &Partition)>); _] = [
        ("name", SortKey::Name),
        ("worst", SortKey::Worst(|rows| rows.sort_by_key(health))),
        ("size", SortKey::Number(|row| Some(row.1.size_bytes? as f64))),
    ];
    sorted(topic.partitions.iter().enumerate().collect(), &keys, query, default)
}

/// The group that `group` names, or whose name has the SHA-256 in `group_sha256`.
pub(super) fn group<'a>(clusters: &[&'a Snapshot], query: &Query) -> Result<Row<'a, Group>, RequestError> {
    let (name, sha256) = (query.get("group"), query.get("group_sha256"));
    let asked = name.or(sha256).ok_or_else(|| RequestError::bad_request("Name the group with `group`."))?;
    let find = |snapshot: &'a Snapshot| match name {
        Some(name) => snapshot.group(name),
        None => snapshot.groups.iter().find(|group| digest_if_long(&group.name).as_deref() == Some(asked)),
    };
    let why_not = "It may be deleted, filtered out, or watched by another shard.";
    exactly_one(clusters, find, &format!("group called {:?}", units::name(asked)), why_not)
}

/// The topic that `topic` names. A shard also has the topics of other shards that its groups read.
pub(super) fn topic<'a>(clusters: &[&'a Snapshot], query: &Query) -> Result<Row<'a, Topic>, RequestError> {
    let name = query.get("topic").ok_or_else(|| RequestError::bad_request("Name the topic with `topic`."))?;
    let find = |snapshot: &'a Snapshot| snapshot.topic(name).or_else(|| snapshot.topic_of_other_shard(name));
    let why_not = "It may be deleted, filtered out, watched by another shard, or lack the Describe ACL.";
    exactly_one(clusters, find, &format!("topic called {:?}", units::name(name)), why_not)
}

/// What `find` finds in one cluster alone. For the errors, `what` names it, and `why_not` says why it may be missing.
pub(super) fn exactly_one<'a, T>(
    clusters: &[&'a Snapshot],
    find: impl Fn(&'a Snapshot) -> Option<&'a T>,
    what: &str,
    why_not: &str,
) -> Result<Row<'a, T>, RequestError> {
    let found: Vec<_> = clusters.iter().filter_map(|&snapshot| Some((snapshot, find(snapshot)?))).collect();
    match found[..] {
        [only] => Ok(only),
        [] => Err(match clusters.iter().find(|snapshot| !snapshot.up) {
            // "Not found" would suggest that it was deleted.
            Some(down) => RequestError::unavailable(format!(
                "Nothing is known of a {what}, because cluster {} cannot be read.",
                units::name(&down.cluster)
            )),
            None => RequestError::not_found(format!("No {what} is known here. {why_not}")),
        }),
        _ => {
            let clusters: Vec<_> = found.iter().map(|(snapshot, _)| snapshot.cluster.clone()).collect();
            let message =
                format!("Several clusters have a {what}. Name one with `cluster`: {}.", clusters.join(", "));
            Err(RequestError { clusters, ..RequestError::bad_request(message) })
        }
    }
}

pub(super) fn digest_if_long(name: &str) -> Option<String> {
    let hex = |digest: [u8; 32]| digest.iter().map(|byte| format!("{byte:02x}")).collect();
    (name.len() > LONGEST_LINKED_NAME).then(|| hex(openssl::sha::sha256(name.as_bytes())))
}

/// Names sort in ascending order, and so do the time and space that are left, where the least is the worst.
pub(super) fn descends_by_default(sort: &str) -> bool {
    !matches!(sort, "name" | "margin" | "full_in" | "available")
}

fn rows<'a, T: 'a>(
    clusters: &[&'a Snapshot],
    items: fn(&'a Snapshot) -> &'a Vec<T>,
) -> impl Iterator<Item = Row<'a, T>> {
    clusters.iter().flat_map(move |&snapshot| items(snapshot).iter().map(move |item| (snapshot, item)))
}

fn sorted<R>(
    mut rows: Vec<R>,
    keys: &[(&'static str, SortKey<R>)],
    query: &Query,
    default: &'static str,
) -> Result<Listing<R>, RequestError> {
    let names: Vec<_> = keys.iter().map(|(name, _)| *name).collect();
    let sort = query.choice("sort", &names)?.unwrap_or(default);
    let descending =
        query.choice("order", &["asc", "desc"])?.map_or(descends_by_default(sort), |order| order == "desc");
    match keys.iter().find(|(name, _)| *name == sort).map(|(_, key)| key) {
        Some(SortKey::Worst(sort_worst_first)) => {
            sort_worst_first(&mut rows);
            if !descending {
                rows.reverse();
            }
        }
        // Unknown values come last, in either order.
        Some(SortKey::Number(number)) => rows.sort_by(|a, b| match (number(a), number(b)) {
            (Some(a), Some(b)) if descending => b.total_cmp(&a),
            (Some(a), Some(b)) => a.total_cmp(&b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        }),
        _ if descending => rows.reverse(),
        _ => {}
    }
    Ok(Listing { rows, sort, descending })
}

fn seconds(duration: Option<Duration>) -> Option<f64> {
    duration.map(|duration| duration.as_secs_f64())
}
