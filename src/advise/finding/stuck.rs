//! A group that is stuck on partitions: which they are, and Kafka's commands that show and skip the blocking record.

use super::connect;
use crate::advise::command::Command;
use crate::advise::units::{self, plural};
use crate::model::{Access, Group, GroupKind, GroupPartition, GroupTopic, WorstPartition};

/// So that a group which hangs on thousands of scattered partitions does not fill the screen.
const MOST_RANGES: usize = 100;

/// What follows "is 5 min behind" in the summary, and the action.
pub(super) fn advise(group: &Group, access: &Access) -> (String, String) {
    let (partition, owner, others) = (worst_partition(group), owner(group), other_partitions(group));
    if group.worst.is_some() && worst_row(group).is_none_or(|row| row.commit().is_none()) {
        let action = "If the partition is new, restart the consumers so that they see it. Otherwise read their logs \
                      for a failure on its first record.";
        let action = connect::stuck(group).unwrap_or(action.into());
        return (format!(", and has never committed on {partition}{owner}{others}"), action);
    }
    let action = "Read that consumer's log for a record that it keeps failing on, or for crashes. If it hangs, restart it.";
    let action = connect::stuck(group).unwrap_or(action.into());
    (
        format!(" and stuck on {partition}{owner}{others}"),
        action + &record_commands(group, access).unwrap_or_default(),
    )
}

/// Sentences with the commands for the first unread record of the worst partition. They start with a space.
pub(super) fn record_commands(group: &Group, access: &Access) -> Option<String> {
    let WorstPartition { topic, partition, empty_offsets, .. } = group.worst.as_ref()?;
    let offset =
        worst_row(group)?.commit().filter(|&offset| offset >= 0)?.checked_add((*empty_offsets).into())?;
    let (tool, topic_flag) = match group.kind {
        GroupKind::Streams => ("kafka-streams-groups.sh", "--input-topic"),
        GroupKind::Classic | GroupKind::Consumer => ("kafka-consumer-groups.sh", "--topic"),
        // The broker sets aside a record that a share group keeps failing on.
        GroupKind::Share => return None,
        GroupKind::Mirror => return None,
    };
    let show = Command::kafka(access, "kafka-console-consumer.sh")
        .option("--topic", topic)
        .option("--partition", partition)
        .option("--offset", offset)
        .words("--max-messages 1");
    // With --shift-by, a command that is pasted twice would skip a second record.
    let skip = Command::kafka(access, tool)
        .option("--group", &group.name)
        .option(topic_flag, format_args!("{topic}:{partition}"))
        .words("--reset-offsets")
        .option("--to-offset", offset.checked_add(1)?)
        .words("--execute");
    let stop =
        if connect::sink_name(group).is_some() { "the connector" } else { "every consumer of the group" };
    Some(format!(
        " {} shows the first unread record of partition {partition}. To skip it for good, stop {stop}, and run {}.",
        show.in_text(),
        skip.in_text()
    ))
}

pub(super) fn worst_topic(group: &Group) -> Option<&GroupTopic> {
    let worst = group.worst.as_ref()?;
    group.topics.iter().find(|topic| topic.name == worst.topic)
}

fn worst_row(group: &Group) -> Option<&GroupPartition> {
    let number = group.worst.as_ref()?.partition;
    worst_topic(group)?.partitions.iter().find(|row| row.partition == number)
}

pub(super) fn worst_partition(group: &Group) -> String {
    let worst = group.worst.as_ref();
    worst.map_or("a partition".into(), |worst| format!("partition {} of {}", worst.partition, worst.topic))
}

/// `. It is also stuck on partitions 1-3, 7 of orders, and on partition 0 of refunds`
fn other_partitions(group: &Group) -> String {
    let is_worst = |topic: &str, number| {
        group.worst.as_ref().is_some_and(|worst| *worst.topic == *topic && worst.partition == number)
    };
    let mut others = Vec::from_iter(group.stuck.iter().filter(|(topic, number)| !is_worst(topic, *number)));
    others.sort();
    let ranges = Vec::from_iter(others.chunk_by(|a, b| a.0 == b.0 && a.1.checked_add(1) == Some(b.1)));
    let (named, counted) = ranges.split_at(ranges.len().min(MOST_RANGES));
    let mut places = Vec::from_iter(named.chunk_by(|a, b| a[0].0 == b[0].0).map(|ranges| {
        let numbers = ranges.iter().map(|range| match range {
            [first, .., last] => format!("{}-{}", first.1, last.1),
            _ => range[0].1.to_string(),
        });
        let noun = if matches!(ranges, [[_]]) { "partition" } else { "partitions" };
        format!("{noun} {} of {}", Vec::from_iter(numbers).join(", "), ranges[0][0].0)
    }));
    if !counted.is_empty() {
        places.push(plural(counted.iter().map(|range| range.len() as u64).sum(), "more partition"));
    }
    if places.is_empty() {
        String::new()
    } else {
        format!(". It is also stuck on {}", places.join(", and on "))
    }
}

fn owner(group: &Group) -> String {
    let Some(member) = group.worst.as_ref().and_then(|worst| group.member(worst.owner)) else {
        return String::new();
    };
    let host = member.client_host.trim_start_matches('/');
    format!(", which {} at {} owns", units::name(&member.client_id), units::name(host))
}
