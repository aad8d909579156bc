//! Narrows a poll to one group and the topics that it reads, so that it stays quick on a large cluster.

use crate::cli::failure::Failure;
use crate::cli::session::{Session, exact_filter};
use crate::cli::terminal::Progress;
use crate::inspect::{Survey, groups};
use crate::model::{GroupRule, Name, Selector};

/// If no broker lists the group, returns the name that was most likely meant.
pub(super) fn narrow(session: &mut Session, group: &str, topics_too: bool) -> Result<Option<Name>, Failure> {
    let only = exact_filter([group]).ok_or_else(|| Failure::Usage("the group's name is too long".into()))?;
    let _progress = Progress::spinner(&format!("Looking for the group on {}", session.cluster.config.name));
    let mut survey = session.block_on(Survey::begin(&session.cluster))?;
    // Other errors are left to the poll that follows, which meets them again and reports them.
    let (listed, _) = session.block_on(groups::list(&mut survey));
    let found = listed.iter().find(|listed| *listed.name == *group);
    let topics = found
        .filter(|_| topics_too)
        .and_then(|group| session.block_on(groups::topics_of(&mut survey, group)).ok());

    let settings = &mut session.cluster.config.model;
    settings.groups = only;
    let admitted =
        topics.map(|topics| Vec::from_iter(topics.into_iter().filter(|topic| settings.topics.admits(topic))));
    if let Some(filter) = admitted.and_then(|topics| exact_filter(topics.iter().map(|topic| &**topic))) {
        settings.topics = filter;
    }
    if found.is_some() {
        return Ok(None);
    }
    // The poll asks directly for a group that a rule names. That finds a group which no broker lists, or gives the
    // error that explains why it cannot be read.
    settings.group_rules.push(GroupRule {
        selector: Selector::Name(group.into()),
        objective: None,
        trend_window: None,
        page: None,
        labels: Default::default(),
    });
    Ok(groups::nearest(group, listed.into_iter().map(|listed| listed.name)))
}
