//! Shows each flow of MirrorMaker 2 as a group without members, whose commits are the flow's positions.

use super::Groups;
use super::history::GroupHistory;
use crate::model::topics::Topics;
use crate::model::{Context, GroupCommits, GroupKind, MirrorFlows};

impl Groups {
    pub fn observe_mirrors(&mut self, flows: MirrorFlows, topics: &Topics, context: &Context) {
        let MirrorFlows { mut commits, all } = flows;
        self.lacks_mirrors = all.is_none();
        self.histories.retain(|name, group| {
            if group.kind != GroupKind::Mirror {
                return true;
            }
            // While its offsets topic cannot be read, a flow stays, and shows as unknown.
            group.seen_at = context.now;
            let is_gone = all.as_ref().is_some_and(|all| !all.contains(name));
            let is_missing = is_gone && context.settings.named_groups().any(|named| named == name);
            if is_missing {
                commits.push(GroupCommits { group: name.clone(), topics: Vec::new() });
            }
            is_missing || !is_gone
        });
        for flow in commits.into_iter().filter(|flow| context.settings.watches_group(&flow.group)) {
            let entry = self.histories.entry(flow.group);
            let group = entry.or_insert_with_key(|name| GroupHistory::new(name, false, context));
            group.members.observe_empty(context);
            group.commits.observe(flow.topics, topics, context);
        }
    }
}
