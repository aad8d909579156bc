//! Which groups would page if they stopped, which would not, and why.

use super::blocks::{Block, Search, Tab, group_link};
use super::screen::{Request, Screen};
use super::table::{Cell, Column, Table};
use super::text::note;
use crate::advise::paging::{outcome, reason};
use crate::advise::units::count;
use crate::model::{Group, IfStopped};
use crate::web::listing::{self, Row};
use crate::web::query::{Query, RequestError};

const COLUMNS: [Column; 2] = [Column::text("Group").sorts("name"), Column::text("If it stops")];

pub(super) fn link(request: &Request) -> Query {
    request.query.only(&["cluster"]).with("paging", "groups")
}

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::groups(request.clusters, request.query, "name")?;
    let row = |&(snapshot, group): &Row<Group>| {
        let note = note(request.cluster_tag(snapshot), &group.policy.labels);
        vec![
            Cell::name(&group.name, Some(group_link(snapshot, &group.name)), &note),
            Cell::name(outcome(group.paging.role.if_stopped()), None, &reason(group)),
        ]
    };
    let blocks = vec![
        Block::note(
            "What happens if a group stops and leaves a backlog. A rule with `page` in the config overrides it.",
        ),
        Block::Search(Search { filters: filters(request), ..Search::new("Name or label", request.query) }),
        Block::Table(Table::paged("Groups", &COLUMNS, &listing, request.query, row)?),
    ];
    Ok(Screen { view: "groups", title: "Which groups page".into(), blocks })
}

fn filters(request: &Request) -> Vec<Tab> {
    let (all, chosen) = (link(request), request.query.get("if_stopped"));
    let groups = || request.clusters.iter().flat_map(|snapshot| &snapshot.groups);
    let present = IfStopped::ALL.into_iter().filter_map(|if_stopped| {
        let number = groups().filter(|group| group.paging.role.if_stopped() == if_stopped).count();
        let (text, word) = (format!("{} {}", count(number as u64), outcome(if_stopped)), if_stopped.as_str());
        (number > 0).then(|| Tab::new(&text, all.clone().with("if_stopped", word), chosen == Some(word)))
    });
    [Tab::new("all", all.clone(), chosen.is_none())].into_iter().chain(present).collect()
}
