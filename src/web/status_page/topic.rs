//! One topic: its figures and findings, the groups that read it, the disks that it fills, and its partitions.

use super::request::Request;
use super::screen::{Block, Screen, disk_link, group_link};
use super::table::{Cell, Column, Table};
use super::text::{age, display_name, joined, note, or_unknown};
use super::{audit, group, topics};
use crate::advise::finding::{Severity, group_severity, topic_findings};
use crate::advise::units::{bytes, count, duration, growth, percent, rate};
use crate::advise::view::{TopicReaderView, TopicView, topic_readers};
use crate::model::{BrokerId, Fullness, Group, GroupTopic, LogDir, LogDirTopic, Partition, Snapshot, Topic};
use crate::web::listing::{self, Listing};
use crate::web::query::RequestError;

const MAX_READERS: usize = 20;
const MAX_DISKS: usize = 6;

const READERS: [Column; 5] = [
    Column::text("Group"),
    Column::text("Status"),
    Column::number("Wait"),
    Column::number("Lag").minor(),
    Column::number("Members").minor(),
];
const DISKS: [Column; 4] = [
    Column::text("Directory"),
    Column::number("Size"),
    Column::number("Growth"),
    Column::number("Disk used").minor(),
];
const PARTITIONS: [Column; 7] = [
    Column::text("Partition").sorts("name"),
    Column::number("Size").sorts("size"),
    Column::number("Log start").minor(),
    Column::number("Log end").minor(),
    Column::text("Leader"),
    Column::text("Replicas").minor(),
    Column::text("In sync").sorts("worst"),
];

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let (snapshot, topic) = listing::topic(&request.clusters, request.query)?;
    let screen = |blocks| Ok(Screen::of(snapshot, "topics", display_name(&topic.name), blocks));
    let readers = Listing::unsorted(topic_readers(&topic.name, snapshot));
    let reader = |&(group, read): &(&Group, &GroupTopic)| reader_row(request, snapshot, group, read);
    let disks = Listing::unsorted(disks(topic, snapshot));
    let disk = |&(dir, held): &(&LogDir, &LogDirTopic)| disk_row(snapshot, dir, held);
    match request.query.choice("list", &["groups", "disks"])? {
        Some("groups") => return screen(Block::whole_list("Groups", &READERS, &readers, request, reader)?),
        Some(_) => return screen(Block::whole_list("Disks", &DISKS, &disks, request, disk)?),
        None => {}
    }

    let mut blocks = Vec::from_iter(Block::findings(topic_findings(topic, snapshot)));
    blocks.push(facts(topic, snapshot));
    if readers.rows.is_empty() {
        blocks.push(Block::Heading("Groups"));
        blocks
            .push(Block::note("No group that is watched here has a commit or an assignment on this topic."));
    } else {
        blocks.extend(Block::section("Groups", &READERS, readers.rows.iter().take(MAX_READERS).map(reader)));
        blocks.extend(Block::more(readers.rows.len(), MAX_READERS, request.link_to_list("groups")));
    }
    if !snapshot.shard.is_whole() {
        let shard = snapshot.shard;
        blocks.push(Block::note(&format!("This is shard {shard}. Groups of other shards may read it too.")));
    }
    if !disks.rows.is_empty() {
        blocks.extend(Block::section("Disks", &DISKS, disks.rows.iter().take(MAX_DISKS).map(disk)));
        blocks.extend(Block::more(disks.rows.len(), MAX_DISKS, request.link_to_list("disks")));
        blocks.push(Block::note("A disk is listed if this is among its largest or fastest-growing topics."));
    }
    blocks.extend(audit::of_topic(snapshot, &topic.name));
    let partitions = listing::topic_partitions(topic, request.query, "worst")?;
    let table = Table::paged("Partitions", &PARTITIONS, &partitions, request.query, partition_row)?;
    blocks.extend([Block::Heading("Partitions"), Block::Table(table)]);
    screen(blocks)
}

fn facts(topic: &Topic, snapshot: &Snapshot) -> Block {
    let view = TopicView::new(topic, snapshot);
    let labels = note(String::new(), view.labels);
    Block::facts([
        ("Size", or_unknown(view.size_bytes.map(bytes))),
        ("Growth", or_unknown(view.growth_bytes_per_second.map(growth))),
        ("Inflow", or_unknown(view.inflow_records_per_second.map(rate))),
        ("Last write", or_unknown(last_write(topic, snapshot))),
        ("Silence limit", topic.policy.max_silence.map(duration)),
        ("Retention", or_unknown(topic.config.as_ref().map(topics::retention))),
        ("Oldest record", topic.storage.oldest_record_age.map(duration)),
        ("Partitions", Some(count(view.partitions as u64))),
        ("Replicas", view.replication_factor.map(|replicas| replicas.to_string())),
        ("Mean record", view.record_size_bytes.map(|size| bytes(size.round() as u64))),
        ("Compression", topic.batches.map(topics::compression)),
        (
            "Busiest partition",
            view.skew_ratio.filter(|skew| skew.is_finite()).map(|skew| format!("{skew:.1}× the mean")),
        ),
        ("Labels", (!labels.is_empty()).then(|| display_name(&labels))),
        ("Cluster", Some(display_name(&snapshot.cluster))),
    ])
}

/// A record's own timestamp is marked as such, because its producer's clock may be wrong.
fn last_write(topic: &Topic, snapshot: &Snapshot) -> Option<String> {
    let stamped = if topic.saw_write { "" } else { "stamped " };
    Some(format!("{stamped}{} ago", duration(age(topic.last_write?, snapshot.taken_at))))
}

fn reader_row(request: &Request, snapshot: &Snapshot, group: &Group, read: &GroupTopic) -> Vec<Cell> {
    let view = TopicReaderView::new(group, read);
    let remark = if read.left { "no member reads this topic" } else { "" };
    vec![
        Cell::name(view.group, Some(group_link(snapshot, view.group)), &note(remark.into(), view.labels)),
        request.status(snapshot, group_severity(group, &snapshot.thresholds), view.status),
        if read.left { Cell::Blank } else { Cell::known(read.wait.map(duration)) },
        group::lag_on_topic(read, snapshot),
        Cell::known(view.members.map(|members| count(members as u64))),
    ]
}

/// The directories that list the topic, the one with most of it first.
fn disks<'a>(topic: &Topic, snapshot: &'a Snapshot) -> Vec<(&'a LogDir, &'a LogDirTopic)> {
    let held = |dir: &'a LogDir| Some((dir, dir.topics.iter().find(|held| held.name == topic.name)?));
    let mut disks: Vec<_> = snapshot.disks.log_dirs.iter().filter_map(held).collect();
    disks.sort_by_key(|(_, held)| std::cmp::Reverse(held.size_bytes));
    disks
}

fn disk_row(snapshot: &Snapshot, dir: &LogDir, held: &LogDirTopic) -> Vec<Cell> {
    let link = disk_link(snapshot, dir.broker, &dir.path);
    vec![
        Cell::name(&format!("Broker {}", dir.broker), Some(link), &dir.path),
        Cell::Text(bytes(held.size_bytes)),
        Cell::known(held.growth_bytes_per_second.map(growth)),
        Cell::known(dir.fullness.map(Fullness::used_ratio).map(percent)),
    ]
}

fn partition_row(&(number, partition): &(usize, &Partition)) -> Vec<Cell> {
    let offset = |offset: Option<i64>| Cell::known(offset.map(|offset| offset.to_string()));
    let in_sync = format!("{} of {}", partition.in_sync.len(), partition.replicas.len());
    vec![
        Cell::Text(number.to_string()),
        Cell::known(partition.size_bytes.map(bytes)),
        offset(partition.start),
        offset(partition.end),
        match partition.leader {
            Some(leader) => Cell::Text(leader.to_string()),
            None => Cell::status(Some(Severity::Critical), "offline"),
        },
        Cell::Text(joined(partition.replicas.iter().map(BrokerId::to_string))),
        match partition.in_sync.len() < partition.replicas.len() {
            true => Cell::status(Some(Severity::Warning), &in_sync),
            false => Cell::Text(in_sync),
        },
    ]
}
