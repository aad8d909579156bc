//! The audit of topics' settings. It is shown apart from the problems, with one row for each rule, because the
//! same mistake is often made on every topic and must not hide an incident.

use super::request::Request;
use super::screen::{Block, Card, Screen, disk_link, group_link, in_cluster, topic_link};
use super::table::{Cell, Column, Table};
use crate::advise::audit::{Audit, AuditSubject, Rule, RuleCounts, Violation};
use crate::advise::command::Command;
use crate::advise::units::{count, plural};
use crate::model::Snapshot;
use crate::telemetry::printable;
use crate::web::listing::Listing;
use crate::web::query::{Query, RequestError};

const TITLE: &str = "Topic audit";
const EVERY_RULE: &str = "all";

type RuleRow<'a> = (&'a Snapshot, Rule, RuleCounts);

/// The most severe rule first.
fn rule_rows<'a>(request: &Request<'a>) -> Vec<RuleRow<'a>> {
    let of_cluster = |&snapshot: &&'a Snapshot| {
        Audit::of(snapshot).counts_by_rule().map(|(rule, counts)| (snapshot, rule, counts))
    };
    let mut rows: Vec<_> = request.clusters.iter().flat_map(of_cluster).collect();
    rows.sort_by_key(|(_, rule, _)| *rule as usize);
    rows
}

fn rule_link(snapshot: &Snapshot, rule: Rule) -> Query {
    in_cluster(snapshot).with("audit", rule.id())
}

pub(super) fn link(request: &Request, text: &str) -> Block {
    Block::link(text, request.query.only(&["cluster"]).with("audit", EVERY_RULE))
}

/// For the overview. Empty if nothing was found.
pub(super) fn excerpt(request: &Request, most_rows: usize) -> Vec<Block> {
    const COLUMNS: [Column; 3] = [Column::text("Rule"), Column::text("Severity"), Column::number("Findings")];
    let mut found = rule_rows(request);
    found.retain(|(_, _, counts)| counts.findings() > Some(0));
    if found.is_empty() {
        return Vec::new();
    }
    let row = |&(snapshot, rule, counts): &RuleRow| {
        let about = rule.about();
        vec![
            Cell::name(about.title, Some(rule_link(snapshot, rule)), &request.cluster_tag(snapshot)),
            Cell::status(Some(about.severity), about.severity.as_str()),
            Cell::known(counts.findings().map(count)),
        ]
    };
    let mut blocks = Block::section(TITLE, &COLUMNS, found.iter().take(most_rows).map(row));
    let text = match found.len().saturating_sub(most_rows) {
        0 => "Reasons and fixes".into(),
        more => format!("Reasons, fixes and {}", plural(more as u64, "more rule")),
    };
    blocks.push(link(request, &text));
    blocks
}

/// For a topic's screen. Empty if nothing was found.
pub(super) fn of_topic(snapshot: &Snapshot, topic: &str) -> Vec<Block> {
    const COLUMNS: [Column; 2] = [Column::text("Rule"), Column::text("What was seen")];
    let violations = Audit::of(snapshot).violations_by_topic(topic);
    let row = |violation: &Violation| {
        vec![
            Cell::name(violation.rule.about().title, Some(rule_link(snapshot, violation.rule)), ""),
            Cell::name(&violation.evidence(), None, ""),
        ]
    };
    if violations.is_empty() {
        Vec::new()
    } else {
        Block::section(TITLE, &COLUMNS, violations.iter().map(row))
    }
}

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let choices = [&[EVERY_RULE][..], &Rule::ALL.map(Rule::id)].concat();
    let rule = request.query.choice("audit", &choices)?.and_then(Rule::named);
    let mut rules = rule_rows(request);
    rules.retain(|(_, row_rule, _)| rule.is_none_or(|rule| rule == *row_rule));

    let found = rules.iter().filter_map(|&(snapshot, row_rule, counts)| {
        let (about, findings) = (row_rule.about(), counts.findings().filter(|&findings| findings > 0)?);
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
        let was_checked = rules.iter().any(|(_, _, counts)| counts.findings().is_some());
        let note = if was_checked { "Nothing was found." } else { "Nothing could be checked here." };
        blocks.push(Block::note(note));
    } else {
        blocks.push(Block::Cards(cards));
        blocks.extend(rule.map(|rule| findings(request, rule)).transpose()?);
        blocks.extend(request.clusters.iter().map(|snapshot| fixes(request, snapshot, rule)));
    }
    blocks.extend(unchecked(request, &rules));
    blocks.extend(rule.map(|_| link(request, "All rules")));
    Ok(Screen::new("topics", TITLE.into(), blocks))
}

fn fixes(request: &Request, snapshot: &Snapshot, rule: Option<Rule>) -> Block {
    let mut audit = Command::plimsoll(&snapshot.access, "topics audit");
    if let Some(rule) = rule {
        audit = audit.option("--rule", rule.id());
    }
    let place = if request.clusters.len() > 1 { format!(" in {}", snapshot.cluster) } else { String::new() };
    Block::Advice(
        printable(&format!("For the commands that fix these{place}, run {}.", audit.in_text())).into(),
    )
}

fn findings(request: &Request, rule: Rule) -> Result<Block, RequestError> {
    const COLUMNS: [Column; 2] = [Column::text("Where"), Column::text("What was seen")];
    let rows = request.clusters.iter().flat_map(|&snapshot| {
        Audit::of(snapshot).violations(rule).into_iter().map(move |violation| (snapshot, violation))
    });
    let listing = Listing::unsorted(rows.collect());
    let row = |&(snapshot, violation): &(&Snapshot, Violation)| {
        let link = match violation.subject {
            AuditSubject::Topic(topic) => topic_link(snapshot, topic),
            AuditSubject::Reader { group, .. } => group_link(snapshot, group),
            AuditSubject::Disk { broker, dir } => disk_link(snapshot, broker, dir),
        };
        vec![
            Cell::name(&violation.subject.label(), Some(link), &request.cluster_tag(snapshot)),
            Cell::name(&violation.evidence(), None, ""),
        ]
    };
    Ok(Block::Table(Table::paged("Findings", &COLUMNS, &listing, request.query, row)?))
}

fn unchecked(request: &Request, rules: &[RuleRow]) -> Vec<Block> {
    const COLUMNS: [Column; 2] = [Column::text("Rule"), Column::number("Not checked")];
    let row = |&(snapshot, rule, counts): &RuleRow| {
        let title = Cell::name(rule.about().title, None, &request.cluster_tag(snapshot));
        vec![title, Cell::Text(count(counts.unchecked))]
    };
    let mut rows = rules.iter().filter(|(_, _, counts)| counts.unchecked > 0).map(row).peekable();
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
