//! Finds the coordinator of a group that no broker lists. Only that broker can say that the group was deleted.
//!
//! The coordinator is asked for, not worked out from the group's name: Redpanda hashes names differently from Kafka.

use std::collections::HashMap;

use crate::model::{BrokerId, Name};

pub(in crate::model) struct Coordinators<'a> {
    /// What FindCoordinator said in this poll. `None` for a group that has no coordinator now.
    pub found: &'a HashMap<Name, Option<BrokerId>>,
    /// The live brokers.
    pub brokers: &'a [BrokerId],
}

impl Coordinators<'_> {
    /// The group's coordinator, if it is among the brokers that `answered` ListGroups. If it could not be looked up,
    /// the `last` known one is assumed, but only when every broker has answered.
    pub(super) fn coordinator_without_group(
        &self,
        group: &str,
        last: Option<BrokerId>,
        answered: &[BrokerId],
    ) -> Option<BrokerId> {
        let coordinator = match self.found.get(group) {
            Some(found) => *found,
            None => last.filter(|_| self.brokers.iter().all(|broker| answered.contains(broker))),
        };
        coordinator.filter(|broker| answered.contains(broker))
    }
}
