//! Consumer groups: each as a whole, on each of its topics, and on each partition.

use super::metric::Source::{Group, GroupPartition, GroupTopic};
use super::metric::{ABOVE_ZERO, Metric, counter, gauge};
use crate::config::Detail;
use crate::model::{PageSetting, Status};

const WHEN_TRUE: &str = "when true";
const WITH_HISTORY: &str = "once there is history";

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_group_info",
        "Always 1; the labels hold the group's type and any labels that the configuration gives it.",
        Group(|group, out| out.info_with_user_labels([group.kind.as_str()], &group.policy.labels)),
    )
    .labels(&["group_type"]),
    gauge(
        "plimsoll_group_state",
        "Always 1; the label holds the group's state as its coordinator reports it.",
        Group(|group, out| out.info(group.membership.as_ref().map(|known| [known.state.as_str()]))),
    )
    .labels(&["state"]),
    gauge(
        "plimsoll_group_status",
        "Always 1; the label holds one word for how the group has done over its trend window.",
        Group(|group, out| out.info(Some([group.status.as_str()]))),
    )
    .labels(&["status"]),
    gauge(
        "plimsoll_group_lag_records",
        "Records that the group has yet to read, summed over its partitions.",
        Group(|group, out| out.value(group.lag_records)),
    ),
    gauge(
        "plimsoll_group_lag_seconds",
        "Age, by its timestamp, of the oldest record still unread by the group; 0 without lag.",
        Group(|group, out| out.value(group.age.map(|age| age.estimate))),
    ),
    gauge(
        "plimsoll_group_lag_uncertainty_seconds",
        "How far plimsoll_group_lag_seconds can be from the truth; 0 when it is exact.",
        Group(|group, out| out.value(group.age.map(|age| age.uncertainty))),
    ),
    gauge(
        "plimsoll_group_wait_seconds",
        "The oldest unread record's age, capped at how long it can have been in the log. \
         Topics on which a live group owns nothing do not count.",
        Group(|group, out| out.value(group.wait)),
    ),
    gauge(
        "plimsoll_group_lag_bytes",
        "An estimate of the unread bytes, from each topic's mean stored record size.",
        Group(|group, out| out.value(group.lag_bytes)),
    ),
    gauge(
        "plimsoll_group_lag_objective_seconds",
        "The wait beyond which the group counts as late.",
        Group(|group, out| out.value(group.policy.objective)),
    ),
    gauge(
        "plimsoll_group_unknown_partitions",
        "Partitions whose lag or age is not known. Above zero, the group's totals are incomplete.",
        Group(|group, out| out.value(group.unknown_partitions)),
    ),
    gauge(
        "plimsoll_group_blocked_partitions",
        "Partitions that the group has read up to an open transaction.",
        Group(|group, out| out.above_zero(group.blocked_partitions)),
    )
    .only(ABOVE_ZERO),
    gauge(
        "plimsoll_group_inflow_records_per_second",
        "The rate at which records arrived on the group's partitions, over its trend window.",
        Group(|group, out| out.value(group.flow.map(|flow| flow.inflow))),
    )
    .only(WITH_HISTORY),
    gauge(
        "plimsoll_group_consumption_records_per_second",
        "The rate at which the group's commits advanced, over its trend window.",
        Group(|group, out| out.value(group.flow.map(|flow| flow.consumption))),
    )
    .only(WITH_HISTORY),
    gauge(
        "plimsoll_group_catch_up_seconds",
        "Time until the lag is gone, at the present inflow and consumption.",
        Group(|group, out| out.value(group.catch_up)),
    )
    .only("while it is catching up"),
    gauge(
        "plimsoll_group_retention_margin_seconds",
        "Time until retention may delete a record that the group has not read. It errs early.",
        Group(|group, out| out.value(group.retention_margin)),
    )
    .only("with lag on a topic that deletes"),
    gauge(
        "plimsoll_group_worst_partition_info",
        "Always 1; the labels name the partition that decided the group's status, and its owner.",
        Group(|group, out| {
            let Some(worst) = group.worst.as_ref().filter(|_| group.status != Status::Ok) else { return };
            let owner = group.member(worst.owner);
            let (id, host) = owner.map_or(("", ""), |owner| (&owner.client_id, &owner.client_host));
            out.info(Some([&worst.topic, itoa::Buffer::new().format(worst.partition), id, host]));
        }),
    )
    .labels(&["topic", "worst_partition", "client_id", "client_host"])
    .only("for a group that is not ok, if a partition lags or is out of range"),
    gauge(
        "plimsoll_group_members",
        "Members of the group. One that commits without joining has none.",
        Group(|group, out| out.value(group.membership.as_ref().map(|known| known.members.len()))),
    ),
    gauge(
        "plimsoll_group_idle_members",
        "Members that own no partition.",
        Group(|group, out| out.value(group.membership.as_ref().map(|known| known.idle_members))),
    ),
    gauge(
        "plimsoll_group_assignment_spread_partitions",
        "The most partitions that a member owns, less the fewest.",
        Group(|group, out| out.value(group.membership.as_ref().map(|known| known.assignment_spread))),
    )
    .only("with two members or more"),
    counter(
        "plimsoll_group_rebalances_total",
        "Rebalances seen. On the classic protocol, polling can miss some.",
        Group(|group, out| out.value(group.rebalances_total)),
    ),
    counter(
        "plimsoll_group_rewinds_total",
        "Times that the group's commits were seen to move backwards.",
        Group(|group, out| out.value(group.rewinds_total)),
    ),
    counter(
        "plimsoll_group_lost_records_total",
        "Records deleted unread since the exporter started, apart from those of topics that the group has left.",
        Group(|group, out| out.value(group.lost_records_total)),
    ),
    gauge(
        "plimsoll_group_named",
        "1 if the configuration names the group, which is then expected to exist and be in use.",
        Group(|group, out| out.above_zero(group.policy.named)),
    )
    .only(WHEN_TRUE),
    gauge(
        "plimsoll_group_missing",
        "1 if the configuration names the group and it has no offsets.",
        Group(|group, out| out.above_zero(group.missing)),
    )
    .only(WHEN_TRUE),
    gauge(
        "plimsoll_group_muted",
        "1 if the configuration says that the group must not page.",
        Group(|group, out| {
            out.above_zero(matches!(group.policy.page, Some(PageSetting::Ticket | PageSetting::Never)))
        }),
    )
    .only(WHEN_TRUE),
    gauge(
        "plimsoll_group_objective_configured",
        "1 if a rule in the configuration gives the group its objective.",
        Group(|group, out| out.above_zero(group.policy.objective_configured)),
    )
    .only(WHEN_TRUE),
    gauge(
        "plimsoll_group_topic_lag_records",
        "Records of the topic that the group has yet to read.",
        GroupTopic(|topic, out| out.value(topic.lag_records)),
    ),
    gauge(
        "plimsoll_group_topic_lag_seconds",
        "Age of the topic's oldest record still unread by the group; 0 without lag.",
        GroupTopic(|topic, out| out.value(topic.age.map(|age| age.estimate))),
    ),
    counter(
        "plimsoll_group_topic_consumed_records_total",
        "How far the group's commits on the topic have advanced since the exporter first saw them.",
        GroupTopic(|topic, out| out.value(topic.consumed_records_total)),
    ),
    gauge(
        "plimsoll_group_topic_lost_records",
        "Records between the group's commits and the start of the log: deleted, and never read.",
        GroupTopic(|topic, out| out.above_zero(topic.lost_records)),
    )
    .only(ABOVE_ZERO)
    .at_every_detail(),
    gauge(
        "plimsoll_group_topic_ahead_records",
        "How far the group's commits are past the end of the log. It may skip that many records.",
        GroupTopic(|topic, out| out.above_zero(topic.ahead_records)),
    )
    .only(ABOVE_ZERO)
    .at_every_detail(),
    gauge(
        "plimsoll_group_topic_uncommitted_partitions",
        "Partitions of the topic on which the group has no commit, and so no lag series.",
        GroupTopic(|topic, out| out.above_zero(topic.uncommitted_partitions)),
    )
    .only(ABOVE_ZERO)
    .at_every_detail(),
    gauge(
        "plimsoll_group_topic_uncommitted_backlog_records",
        "Records retained on the partitions on which the group has no commit.",
        GroupTopic(|topic, out| out.above_zero(topic.uncommitted_backlog_records)),
    )
    .only(ABOVE_ZERO)
    .at_every_detail(),
    gauge(
        "plimsoll_group_topic_unowned_partitions",
        "Partitions of the topic that no member owns, in a group that has members.",
        GroupTopic(|topic, out| out.above_zero(topic.unowned_partitions)),
    )
    .only(ABOVE_ZERO)
    .at_every_detail(),
    gauge(
        "plimsoll_group_partition_lag_records",
        "Records of the partition that the group has yet to read.",
        GroupPartition(|_, partition, out| out.value(partition.lag_records())),
    ),
    gauge(
        "plimsoll_group_partition_lag_seconds",
        "Age of the partition's first record still unread by the group; 0 without lag.",
        GroupPartition(|_, partition, out| out.value(partition.age())),
    ),
    gauge(
        "plimsoll_group_partition_committed_offset",
        "The group's commit: the next offset that it will read.",
        GroupPartition(|_, partition, out| out.value(partition.commit())),
    )
    .detail(Detail::Full),
    gauge(
        "plimsoll_group_partition_owner_info",
        "Always 1; the labels name the member that owns the partition.",
        GroupPartition(|group, partition, out| {
            let owner = group.member(partition.owner());
            out.info(owner.map(|owner| [&*owner.id, &owner.client_id, &owner.client_host]));
        }),
    )
    .labels(&["member_id", "client_id", "client_host"])
    .only("while it has an owner")
    .detail(Detail::Full),
];
