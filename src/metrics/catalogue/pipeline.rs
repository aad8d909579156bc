//! What can break a pipeline outside its groups: silent producers, dead letters and Kafka Connect.

use super::metric::Source::{Cluster, Topic};
use super::metric::{Metric, gauge};
use crate::metrics::series::SeriesWriter;
use crate::model::{self, Snapshot, TopicProblemKind};

const WITH_MAX_SILENCE: &str = "with `max_silence`";
const WHILE_CONNECT_ANSWERS: &str = "while Connect answers";

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_topic_last_write_timestamp_seconds",
        "When the topic was last written to. Until a record is seen to arrive, it is the newest record's timestamp.",
        Topic(|topic, out| out.value(topic.last_write)),
    ),
    gauge(
        "plimsoll_topic_last_arrival_timestamp_seconds",
        "When this exporter last saw a record arrive. No producer's clock is involved.",
        Topic(|topic, out| out.value(topic.policy.max_silence.and(topic.last_write).filter(|_| topic.saw_write))),
    )
    .only("with `max_silence`, once one has")
    .at_every_detail(),
    gauge(
        "plimsoll_topic_max_silence_seconds",
        "The longest time for which the topic's rule lets it go without a record.",
        Topic(|topic, out| out.value(topic.policy.max_silence)),
    )
    .only(WITH_MAX_SILENCE)
    .at_every_detail(),
    gauge(
        "plimsoll_topic_dead_letter_offsets",
        "The sum of a dead-letter topic's end offsets. It shows records that came while the exporter was not running.",
        Cluster(dead_letter_offsets),
    )
    .labels(&["topic", "reason", "state", "exporter_scope"])
    .only("with `dead_letter`"),
    gauge(
        "plimsoll_topic_problem",
        "A topic is silent, takes dead_letters or is missing, and whether that calls for a page or a ticket. \
         The value is the number of new dead letters, and otherwise 1.",
        Cluster(|cluster, out| {
            for problem in &cluster.topic_problems {
                let values = [&problem.topic, problem.kind.as_str(), problem.state.as_str(), &cluster.scope];
                let value = if let TopicProblemKind::DeadLetters { records } = problem.kind { records } else { 1 };
                out.labelled_with_user_labels(values, &problem.labels, value);
            }
        }),
    )
    .labels(&["topic", "reason", "state", "exporter_scope"])
    .only("while it has one"),
    gauge(
        "plimsoll_connect_up",
        "1 if a worker of this Kafka Connect cluster has lately given its connectors' states.",
        Cluster(|cluster, out| {
            for connect in &cluster.connect {
                out.labelled([&connect.endpoint.name, &connect.endpoint.url], connect.connectors.is_some());
            }
        }),
    )
    .labels(&["connect_cluster", "url"])
    .only("with `connect`"),
    gauge(
        "plimsoll_connector_state",
        "Always 1; the labels hold the connector's type, sink or source, and its state. Its tasks can fail while it runs.",
        Cluster(|cluster, out| {
            for (connect, connector) in connectors(cluster) {
                let kind = connector.is_sink.map_or("", |is_sink| if is_sink { "sink" } else { "source" });
                out.info(Some([connect, &connector.name, kind, connector.state.as_str()]));
            }
        }),
    )
    .labels(&["connect_cluster", "connector", "type", "state"])
    .only(WHILE_CONNECT_ANSWERS),
    gauge(
        "plimsoll_connector_task_state",
        "Always 1; the labels hold the task's state, and the worker that it runs or last ran on.",
        Cluster(|cluster, out| {
            for (connect, connector) in connectors(cluster) {
                for task in &connector.tasks {
                    let id = task.id.to_string();
                    out.info(Some([connect, &connector.name, &id, task.state.as_str(), &task.worker]));
                }
            }
        }),
    )
    .labels(&["connect_cluster", "connector", "task", "state", "worker"])
    .only(WHILE_CONNECT_ANSWERS),
    gauge(
        "plimsoll_connector_problem",
        "Always 1. The connector or a task has failed; the state says whether that calls for a page or a ticket.",
        Cluster(|cluster, out| {
            for connect in &cluster.connect {
                for model::ConnectorProblem { connector, group, state, labels } in &connect.problems {
                    let name = &connect.endpoint.name;
                    let values = [name, connector, group, "task_failed", state.as_str(), &cluster.scope];
                    out.info_with_user_labels(values, labels);
                }
            }
        }),
    )
    .labels(&["connect_cluster", "connector", "group", "reason", "state", "exporter_scope"])
    .only("while it has one"),
];

fn connectors(cluster: &Snapshot) -> impl Iterator<Item = (&str, &model::Connector)> {
    cluster.connect.iter().flat_map(|connect| {
        connect.connectors.iter().flatten().map(|connector| (&*connect.endpoint.name, connector))
    })
}

/// It has the labels of the topic's problem, so that the rules make the same alert of either.
fn dead_letter_offsets(cluster: &Snapshot, out: &mut SeriesWriter<'_, '_>) {
    for topic in cluster.topics.iter().filter(|topic| !topic.partitions.is_empty()) {
        let Some(state) = topic.policy.state_of_dead_letters() else { continue };
        let sum = topic.partitions.iter().try_fold(0_i64, |sum, partition| sum.checked_add(partition.end?));
        let reason = TopicProblemKind::DeadLetters { records: 0 }.as_str();
        out.labelled_with_user_labels(
            [&topic.name, reason, state.as_str(), &cluster.scope],
            &topic.labels,
            sum,
        );
    }
}
