//! Advice for a flow of MirrorMaker 2. It never has members, and no tool of Kafka's knows it as a group.

use super::paging::is_late;
use super::stuck::worst_partition;
use crate::model::{Group, GroupKind, Status};

/// The kind of finding, what follows the group's name in the summary, and the action. `None` where the usual
/// ones are right.
pub(super) fn describe(group: &Group, behind: &str) -> Option<(&'static str, String, String)> {
    const CHECK: &str = "Check that MirrorMaker runs and can write to the target cluster, and look in its log for \
                         a failed task. A failover now would lose what it has not copied.";
    const SPEED_UP: &str =
        "Check the link to the target cluster and its quotas; then raise MirrorMaker's tasks.max.";
    if group.kind != GroupKind::Mirror {
        return None;
    }
    let status = group.status.as_str();
    let (kind, state, action) = match group.status {
        Status::Stopped => (status, format!("has stopped copying, and the target is {behind}"), CHECK),
        Status::Stalled => {
            (status, format!("is {behind}, and copies nothing of {}", worst_partition(group)), CHECK)
        }
        Status::Growing => (status, format!("is {behind} and falling further"), SPEED_UP),
        Status::Behind => (status, format!("is {behind} and only keeps pace"), SPEED_UP),
        Status::Ok | Status::Unknown if is_late(group) => {
            ("late", format!("is {behind}, past its objective"), CHECK)
        }
        _ => return None,
    };
    Some((kind, state, action.into()))
}
