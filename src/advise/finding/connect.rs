//! Advice for the group of a Kafka Connect sink. Its consumers are tasks in Connect's workers, which nobody starts
//! or restarts by hand.

use askama::filters::urlencode_strict;

use crate::advise::units;
use crate::model::Group;

/// The connector's name, if the group is named as Connect names a sink's. The workers' own group is often
/// `connect-cluster`, but it reads no topic.
pub(super) fn sink_name(group: &Group) -> Option<&str> {
    let name = group.name.strip_prefix("connect-").filter(|name| !name.is_empty())?;
    (group.missing || !group.topics.is_empty()).then_some(name)
}

/// For a sink of which no task reads, or none reads some topic.
pub(super) fn not_running(group: &Group) -> Option<String> {
    let (start, path) = introduce(group)?;
    Some(format!(
        "{start} If a task has failed, fix the cause that its trace names, and send POST \
         {path}/restart?includeTasks=true&onlyFailed=true. If the connector is stopped, resume it."
    ))
}

/// For a sink whose tasks are members, but do not move on.
pub(super) fn stuck(group: &Group) -> Option<String> {
    let (start, _) = introduce(group)?;
    Some(format!(
        "{start} If it is paused, resume it. If it runs, read the worker's log for a write that the task keeps retrying."
    ))
}

/// The first sentence of the advice, and the connector's path in Connect's REST API.
fn introduce(group: &Group) -> Option<(String, String)> {
    let name = sink_name(group)?;
    let Ok(encoded) = urlencode_strict(name);
    let path = format!("/connectors/{encoded}");
    let name = units::name(name);
    Some((
        format!("By its name this is the Kafka Connect sink {name}, so ask a worker for GET {path}/status."),
        path,
    ))
}
