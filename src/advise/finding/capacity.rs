//! A group that reads too slowly: whether more consumers can help, how many it takes, and how long.

use std::time::Duration;

use foldhash::HashMap;

use super::stuck::worst_topic;
use super::{connect, onset};
use crate::advise::command::Command;
use crate::advise::plan::catch_up::{Backlog, catch_up};
use crate::advise::units::{count, plural};
use crate::model::{Group, GroupKind, GroupTopic, Snapshot};

/// A consumer counts as behind if its oldest unread record is at least this share of the age of the group's oldest.
const BEHIND_SHARE: f64 = 0.1;

/// The clause that says whether more consumers can help, and the action. Both go by the topic that has waited longest.
pub(super) fn advise(group: &Group, snapshot: &Snapshot) -> (String, String) {
    let topic = worst_topic(group);
    let ages = topic.map(oldest_age_by_owner).unwrap_or_default();
    let plan = Command::plimsoll(&snapshot.access, "plan partitions").option("--group", &group.name);
    // The command asks for a topic when the group reads several.
    let plan = match topic.filter(|_| group.topics.len() > 1) {
        Some(topic) => plan.option("--topic", &topic.name).in_text(),
        None => plan.in_text(),
    };
    let add = match connect::sink_name(group) {
        Some(_) => {
            "Check the system that the sink writes to; then raise the connector's tasks.max, as each task is one consumer."
        }
        None => "Check what the consumers wait on, such as a database; then add consumers.",
    };
    // The members of a share group share partitions, so there can always be more.
    let Some(topic) = topic.filter(|_| !ages.is_empty() && group.kind != GroupKind::Share) else {
        return (String::new(), format!("{add} {plan} says how many."));
    };

    let (name, consumers, partitions) = (&topic.name, ages.len() as u64, topic.partitions.len() as u64);
    let idle = group.membership.as_ref().and_then(|membership| membership.idle_members).unwrap_or(0);
    let behind = consumers_behind(&ages);
    let rates_hold = behind == consumers && !onset::members_just_changed(group, snapshot);
    let numbers = match numbers(group, consumers, partitions).filter(|_| rates_hold) {
        Some(sentence) => format!("{sentence} {plan} shows the arithmetic."),
        None => format!("{plan} says how many."),
    };
    if behind < consumers {
        let verb = if behind == 1 { "is" } else { "are" };
        (
            format!("; only {} of its {} consumers on {name} {verb} behind", count(behind), count(consumers)),
            "Look for a hot key, a slow member, or one that owns more partitions than the others.".into(),
        )
    } else if consumers == partitions {
        let which = match partitions {
            1 => format!("{name} has a single partition"),
            _ => format!("all {partitions} partitions of {name} have a consumer of their own"),
        };
        (
            format!("; {which}, so more consumers will not help"),
            format!(
                "Find what the consumers wait on and make them faster, or add partitions and then consumers. {numbers}"
            ),
        )
    } else if idle > 0 {
        (
            format!(
                "; it leaves {} idle while others read several partitions",
                plural(idle.into(), "member")
            ),
            "Check that all members subscribe to the same topics, and use an assignor that spreads evenly."
                .into(),
        )
    } else {
        let (readers, more) = (plural(consumers, "consumer"), partitions - consumers);
        (
            format!("; {name} has {partitions} partitions for {readers}, so up to {more} more can help"),
            format!("{add} {numbers}"),
        )
    }
}

/// `None` for an owner of whose partitions no age is known.
fn oldest_age_by_owner(topic: &GroupTopic) -> HashMap<u32, Option<Duration>> {
    let mut ages = HashMap::<u32, Option<Duration>>::default();
    for partition in topic.partitions.iter() {
        let Some(owner) = partition.owner() else { continue };
        let oldest = ages.entry(owner).or_default();
        *oldest = partition.age().max(*oldest);
    }
    ages
}

/// A consumer whose age is unknown is not known to keep up, and so counts.
fn consumers_behind(ages: &HashMap<u32, Option<Duration>>) -> u64 {
    let limit = ages.values().flatten().max().map(|oldest| oldest.mul_f64(BEHIND_SHARE));
    ages.values().filter(|age| age.is_none() || **age >= limit).count() as u64
}

/// What the group reads shows what a consumer can do only while all of them are behind, which the caller checks.
/// The rates cover all of the group's topics, so they say nothing of one unless every member reads it.
fn numbers(group: &Group, consumers: u64, partitions: u64) -> Option<String> {
    let (flow, members) = (group.flow?, group.membership.as_ref()?.members.len() as u64);
    let live = || group.topics.iter().filter(|topic| !topic.left);
    if live().count() > 1 && members != consumers {
        return None;
    }
    let records = live().map(|topic| topic.lag_records).try_fold(0_u64, |sum, lag| sum.checked_add(lag?))?;
    let consumer_rate = flow.consumption / consumers as f64;
    Some(catch_up(Backlog { records, inflow: flow.inflow, consumer_rate, partitions })?.sentence())
}
