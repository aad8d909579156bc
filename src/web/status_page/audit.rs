//! The audit of topics' settings. It is shown apart from the problems, with one row for each rule, because the
//! same mistake is often made on every topic and must not hide an incident.

use super::blocks::{Block, Card, Tab, disk_link, group_link, topic_link};
use super::screen::{Request, Screen};
use super::table::{Cell, Column, Table};
use crate::advise::audit::{Audit, AuditSubject, Rule, RuleCounts, Violation};
use crate::advise::units::{count, plural};
use crate::model::Snapshot;
use crate::web::listing::Listing;
use crate::web::query::{Query, RequestError};

const TITLE: &str = "Topic audit";
const EVERY_RULE: &str = "all";

type Tallied<'a> = (&'a Snapshot, Rule, RuleCounts);

/// The most severe rule first.
fn tallies<'a>(request: &Request<'a>) -> Vec<Tallied<'a>> {
    let of_cluster = |&snapshot: &&'a Snapshot| {
        Audit::of(snapshot).counts_by_rule().map(|(rule, tally)| (snapshot, rule, tally))
    };
    let mut rows: Vec<_> = request.clusters.iter().flat_map(of_cluster).collect();
    rows.sort_by_key(|(_, rule, _)| *rule as usize);
    rows
}

fn rule_link(snapshot: &Snapshot, rule: Rule) -> Query {
    Query::default().with("cluster", &snapshot.cluster).with("audit", rule.id())
}

pub(super) fn link(request: &Request, text: &str) -> Block {
    Block::Link(Tab::new(text, request.query.only(&["cluster"]).with("audit", EVERY_RULE), false))
}

/// For the overview. Empty if nothing was found.
pub(super) fn excerpt(request: &Request, most_rows: usize) -> Vec<Block> {
    const COLUMNS: [Column; 3] = [Column::text("Rule"), Column::text("Severity"), Column::number("Findings")];
    let mut found = tallies(request);
    found.retain(|(_, _, tally)| tally.findings() > Some(0));
    if found.is_empty() {
        return Vec::new();
    }
    let row = |&(snapshot, rule, tally): &Tallied| {
        let about = rule.about();
        vec![
            Cell::name(about.title, Some(rule_link(snapshot, rule)), &request.cluster_tag(snapshot)),
            Cell::status(Some(about.severity), about.severity.as_str()),
            Cell::known(tally.findings().map(count)),
        ]
    };
    let table = Table::fixed(TITLE, &COLUMNS, found.iter().take(most_rows).map(row));
    let text = match found.len().saturating_sub(most_rows) {
        0 => "Reasons and fixes".into(),
        more => format!("Reasons, fixes and {}", plural(more as u64, "more rule")),
    };
    vec![Block::Heading(TITLE), Block::Table(table), link(request, &text)]
}

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let choices = [&[EVERY_RULE][..], &Rule::ALL.map(Rule::id)].concat();
    let rule = request.query.choice("audit", &choices)?.and_then(Rule::named);
    let mut tallies = tallies(request);
    tallies.retain(|(_, row_rule, _)| rule.is_none_or(|rule| rule == *row_rule));

    let found = tallies.iter().filter_map(|&(snapshot, row_rule, tally)| {
        let (about, findings) = (row_rule.about(), tally.findings().filter(|&findings| findings > 0)?);
        Some(Card {
            severity: about.severity,
            cluster: request.cluster_tag(snapshot),
            summary: format!("{}: {}", about.title, plural(findings, "finding")),
            action: format!("{} {}", about.reason, about.fix),
            link: rule.is_none().then(|| rule_link(snapshot, row_rule)),
        })
    });
    let cards: Vec<_> = found.collect();
    let mut blocks = Vec::new();
    if cards.is_empty() {
        let is_judged = tallies.iter().any(|(_, _, tally)| tally.findings().is_some());
        blocks.push(Block::note(if is_judged {
            "Nothing was found."
        } else {
            "Nothing could be checked here."
        }));
    } else {
        blocks.push(Block::Cards(cards));
        blocks.extend(rule.map(|rule| findings(request, rule)).transpose()?);
        let only = rule.map(|rule| format!(" --rule {}", rule.id())).unwrap_or_default();
        blocks.push(Block::note(&format!("For the commands to run, use: plimsoll topics audit{only}")));
    }
    blocks.extend(unchecked(request, &tallies));
    blocks.extend(rule.map(|_| link(request, "All rules")));
    Ok(Screen { view: "topics", title: TITLE.into(), blocks })
}

fn findings(request: &Request, rule: Rule) -> Result<Block, RequestError> {
    const COLUMNS: [Column; 2] = [Column::text("Where"), Column::text("What was seen")];
    let rows = request.clusters.iter().flat_map(|&snapshot| {
        Audit::of(snapshot).violations(rule).into_iter().map(move |breach| (snapshot, breach))
    });
    let listing = Listing { rows: rows.collect(), sort: "name", descending: false };
    let row = |&(snapshot, breach): &(&Snapshot, Violation)| {
        let link = match breach.subject {
            AuditSubject::Topic(topic) => topic_link(snapshot, topic),
            AuditSubject::Reader { group, .. } => group_link(snapshot, group),
            AuditSubject::Disk { broker, dir } => disk_link(snapshot, broker, dir),
        };
        vec![
            Cell::name(&breach.subject.label(), Some(link), &request.cluster_tag(snapshot)),
            Cell::name(&breach.evidence(), None, ""),
        ]
    };
    Ok(Block::Table(Table::paged("Findings", &COLUMNS, &listing, request.query, row)?))
}

fn unchecked(request: &Request, tallies: &[Tallied]) -> Vec<Block> {
    const COLUMNS: [Column; 2] = [Column::text("Rule"), Column::number("Not checked")];
    let row = |&(snapshot, rule, tally): &Tallied| {
        vec![
            Cell::name(rule.about().title, None, &request.cluster_tag(snapshot)),
            Cell::Text(count(tally.unchecked)),
        ]
    };
    let mut rows = tallies.iter().filter(|(_, _, tally)| tally.unchecked > 0).map(row).peekable();
    if rows.peek().is_none() {
        return Vec::new();
    }
    vec![
        Block::Heading("What could not be checked"),
        Block::note(
            "These lack a topic's settings, a size, or a sample of records. Samples come in over some polls.",
        ),
        Block::Table(Table::fixed("Not checked", &COLUMNS, rows)),
    ]
}
