//! A group that is stuck on partitions: which they are, and Kafka's commands that show and skip the blocking record.

use super::connect;
use crate::advise::command::Command;
use crate::advise::units;
use crate::model::{Access, Group, GroupKind, GroupPartition, GroupTopic, WorstPartition};

/// What follows "is 5 min behind" in the summary, and the action.
pub(super) fn advise(group: &Group, access: &Access) -> (String, String) {
    let (partition, owner) = (worst_partition(group), owner(group));
    if group.worst.is_some() && worst_row(group).is_none_or(|row| row.commit().is_none()) {
        let action = "If the partition is new, restart the consumers so that they see it. Otherwise read their logs \
                      for a failure on its first record.";
        let action = connect::stuck(group).unwrap_or(action.into());
        return (format!(", and has never committed on {partition}{owner}"), action);
    }
    let action = "Read that consumer's log for a record that it keeps failing on, or for crashes. If it hangs, restart it.";
    let action = connect::stuck(group).unwrap_or(action.into());
    (
        format!(" and stuck on {partition}{owner}"),
        action + &record_commands(group, access).unwrap_or_default(),
    )
}

/// Sentences with the commands for the first unread record of the worst partition. They start with a space.
pub(super) fn record_commands(group: &Group, access: &Access) -> Option<String> {
    let WorstPartition { topic, partition, .. } = group.worst.as_ref()?;
    let offset = worst_row(group)?.commit().filter(|&offset| offset >= 0)?;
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
        " {} shows the first unread record. To skip it for good, stop {stop}, and run {}.",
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

fn owner(group: &Group) -> String {
    let Some(member) = group.worst.as_ref().and_then(|worst| group.member(worst.owner)) else {
        return String::new();
    };
    let host = member.client_host.trim_start_matches('/');
    format!(", which {} at {} owns", units::name(&member.client_id), units::name(host))
}
