//! Narrows a poll to one group and the topics that it reads, so that it stays quick on a large cluster.

use std::collections::BTreeSet;
use std::slice;

use crate::cli::Failure;
use crate::cli::session::{Session, unreachable};
use crate::cli::terminal::Progress;
use crate::kafka::{Admin, Error, Lane, Link, api};
use crate::model::{BrokerId, Filter, GroupKind, GroupRule, ListedGroup, Name, Pattern, Selector};

/// How alike two names must be for one to be taken for a slip of the other.
const SIMILAR: f64 = 0.7;
const LONGEST_TYPED_NAME: usize = 256;

/// If no broker lists the group, returns the name that was most likely meant.
pub(super) fn narrow(session: &mut Session, group: &str, topics_too: bool) -> Result<Option<Name>, Failure> {
    let only = any_of([group]).ok_or_else(|| Failure::Usage("the group's name is too long".into()))?;
    let mut cluster = session.cluster()?;
    let _progress = Progress::spinner(&format!("Looking for the group on {}", session.config.name));
    session.block_on(cluster.metadata()).map_err(unreachable)?;
    let listed = session.block_on(list(&mut cluster));
    let home = listed.iter().find(|(_, listed)| *listed.name == *group);
    let topics = home
        .filter(|_| topics_too)
        .and_then(|(coordinator, group)| session.block_on(topics_of(&mut cluster, *coordinator, group)));

    let settings = &mut session.config.model;
    settings.groups = only;
    let admitted =
        topics.map(|topics| Vec::from_iter(topics.into_iter().filter(|own| settings.topics.admits(own))));
    if let Some(filter) = admitted.and_then(|topics| any_of(topics.iter().map(|topic| &**topic))) {
        settings.topics = filter;
    }
    if home.is_some() {
        return Ok(None);
    }
    // A group that a rule names is looked up, which finds one that is not listed, or says why it cannot be.
    settings.group_rules.push(GroupRule {
        selector: Selector::Name(group.into()),
        objective: None,
        trend_window: None,
        page: None,
        labels: Default::default(),
    });
    Ok(nearest(group, listed.into_iter().map(|(_, listed)| listed.name)))
}

fn any_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Filter> {
    let pattern = Pattern::new(&Vec::from_iter(names.into_iter().map(regex::escape)).join("|")).ok()?;
    Some(Filter { include: vec![pattern], exclude: Vec::new() })
}

/// Errors are left to the poll that follows, which meets them again and reports them.
async fn list(cluster: &mut Admin) -> Vec<(BrokerId, ListedGroup)> {
    let mut all = Vec::new();
    let everyone = Vec::from_iter(cluster.brokers().map(|broker| (broker, ())));
    let take = |broker, (), outcome: Result<Vec<_>, Error>| {
        all.extend(outcome.into_iter().flatten().map(|group| (broker, group)));
    };
    cluster.scatter(Lane::Lag, everyone, async |link, ()| api::list_groups(link).await, take).await;
    all
}

/// Where the group has commits or owns partitions. `None` unless both are known for sure.
async fn topics_of(
    cluster: &mut Admin,
    coordinator: BrokerId,
    group: &ListedGroup,
) -> Option<BTreeSet<Name>> {
    let names = slice::from_ref(&group.name);
    let ask = async |link: &mut Link, (): &()| {
        let commits = match group.kind {
            GroupKind::Share => api::share_offsets(link, names).await?,
            _ => api::commits(link, names).await?,
        };
        Ok((
            commits.items.into_iter().next(),
            api::describe_groups(link, group.kind, names).await?.items.pop(),
        ))
    };
    let mut answers = None;
    cluster.scatter(Lane::Lag, [(coordinator, ())], ask, |_, (), outcome| answers = outcome.ok()).await;
    let (commits, description) = answers?;
    let owned = description?.members.into_iter().flat_map(|member| member.assignment).map(|own| own.topic);
    Some(commits?.topics.into_iter().map(|own| own.topic).chain(owned).collect())
}

fn nearest(typed: &str, names: impl Iterator<Item = Name>) -> Option<Name> {
    let typed = typed.to_lowercase();
    let short = names.filter(|name| name.len().max(typed.len()) <= LONGEST_TYPED_NAME);
    let scored =
        short.map(|name| (strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score >= SIMILAR).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
