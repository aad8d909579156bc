//! `plimsoll topics audit`: the settings that risk records or waste disk, and what to run about each.

use std::io;

use bytesize::PIB;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::show::unknown_topic;
use crate::advise::audit::{
    Audit, AuditSubject, LARGE_TOPIC_BYTES, Rule, RuleCounts, Violation, is_internal_name,
};
use crate::advise::command::Command;
use crate::advise::finding::{Finding, Severity, blind_spots};
use crate::advise::plan::quantity;
use crate::advise::units::{count, plural};
use crate::cli::failure::Failure;
use crate::cli::session::{Session, exact_filter, reached};
use crate::cli::terminal::{self, Output, Screen, Tone};
use crate::config::Sources;
use crate::inspect::first_problem;
use crate::model::{BrokerId, Collector, Snapshot, Topic};

/// So that 3,000 topics with one fault do not hide the other rules.
const LISTED_PER_RULE: usize = 5;
/// Each poll samples the records of 50 topics, so this covers 1,000.
const MOST_POLLS: usize = 20;

const EXAMPLES: &str = "\
Examples:
  Every topic:
    plimsoll topics audit --bootstrap-server kafka:9092
  Each topic that one rule finds fault with:
    plimsoll topics audit --rule single_replica
  In a pipeline, on a cluster that has one broker:
    plimsoll topics audit orders payments --skip single_replica --output json

Exit status: 0 fine; 1 a finding reaches --fail-on, or settings cannot be read; 2 wrong usage or configuration.";

/// Find topic settings that risk data or waste disk
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The topics to audit [default: all that are watched]
    #[arg(value_name = "TOPIC")]
    topics: Vec<String>,
    /// Check only these rules, and list all their findings
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',', value_parser = rule_parser())]
    rules: Vec<Rule>,
    /// Leave these rules out
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_parser(), hide_possible_values = true)]
    skip: Vec<Rule>,
    /// List every finding, and not only five of each rule. JSON always has them all
    #[arg(long)]
    all: bool,
    /// Exit with 1 on a finding at least this grave
    #[arg(long, value_name = "SEVERITY", default_value = "warning", ignore_case = true)]
    fail_on: FailOn,
    /// The size, over all replicas, from which a topic should be compressed [default: 1GiB]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::size(text, 1024 * PIB))]
    large_topic: Option<u64>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum FailOn {
    Info,
    Warning,
    Never,
}

#[derive(Serialize)]
struct Report<'a> {
    cluster: &'a str,
    timestamp_seconds: f64,
    topics: usize,
    rules: Vec<RuleReport>,
    findings: Vec<FindingReport<'a>>,
    blind_spots: Vec<Finding>,
}

#[derive(Serialize)]
struct RuleReport {
    rule: &'static str,
    severity: Severity,
    findings: Option<u64>,
    unchecked: u64,
}

#[derive(Serialize)]
struct FindingReport<'a> {
    rule: &'static str,
    severity: Severity,
    topic: Option<&'a str>,
    group: Option<&'a str>,
    broker: Option<BrokerId>,
    dir: Option<&'a str>,
    evidence: String,
    reason: &'static str,
    fix: &'static str,
    command: Option<String>,
}

fn rule_parser() -> impl TypedValueParser<Value = Rule> {
    PossibleValuesParser::new(Rule::ALL.map(Rule::id))
        .try_map(|id| Rule::named(&id).ok_or("there is no such rule"))
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let is_chosen =
        |rule: &Rule| (args.rules.is_empty() || args.rules.contains(rule)) && !args.skip.contains(rule);
    if !Rule::ALL.iter().any(is_chosen) {
        return Err(Failure::Usage("--skip leaves no rule to check".into()));
    }
    let mut session = Session::open(sources)?;
    let snapshot = poll_until_sampled(&mut session, &args.topics)?;
    let audit =
        Audit { snapshot: &snapshot, large_topic_bytes: args.large_topic.unwrap_or(LARGE_TOPIC_BYTES) };
    let rule_counts = Vec::from_iter(audit.counts_by_rule().into_iter().filter(|(rule, _)| is_chosen(rule)));
    let result = AuditResult { audit, rule_counts };

    let listed = if args.all || !args.rules.is_empty() { usize::MAX } else { LISTED_PER_RULE };
    args.output.print(|| result.report(), |screen| result.draw(screen, listed))?;
    terminal::warn_of_blind_spots(&snapshot);
    result.check(args.fail_on).map_err(Failure::Problem)
}

/// Polls again as long as each poll samples the records of more topics.
fn poll_until_sampled(session: &mut Session, named: &[String]) -> Result<Snapshot, Failure> {
    let named = Vec::from_iter(named.iter().map(|name| name.trim()));
    if !named.is_empty() {
        session.cluster.config.model.topics = exact_filter(named.iter().copied()).ok_or_else(|| {
            Failure::Usage("too many topics are named; choose them with --topic.include".into())
        })?;
    }
    let mut poller = session.cluster.poller()?;
    let mut snapshot = reached(session.poll(&mut poller))?;
    if let Some(name) = named.iter().find(|name| snapshot.topic(name).is_none()) {
        return Err(unknown_topic(name));
    }
    let mut before = usize::MAX;
    for _ in 1..MOST_POLLS {
        let unsampled = snapshot.topics.iter().filter(|topic| {
            !topic.internal
                && topic.batches.is_none()
                && topic.partitions.iter().any(|partition| partition.start < partition.end)
        });
        let left = unsampled.count();
        if left == 0 || left >= before {
            break;
        }
        before = left;
        snapshot = reached(session.poll(&mut poller))?;
    }
    Ok(snapshot)
}

struct AuditResult<'a> {
    audit: Audit<'a>,
    rule_counts: Vec<(Rule, RuleCounts)>,
}

impl<'a> AuditResult<'a> {
    fn topics(&self) -> impl Iterator<Item = &'a Topic> + use<'a> {
        self.audit.snapshot.topics.iter().filter(|topic| !is_internal_name(&topic.name))
    }

    fn findings(&self, least: Severity) -> u64 {
        let rules = self.rule_counts.iter().filter(|(rule, _)| rule.about().severity >= least);
        rules.filter_map(|(_, counts)| counts.findings()).sum()
    }

    /// Also fails if settings could not be read, so that a pipeline does not pass for lack of data.
    fn check(&self, fail_on: FailOn) -> Result<(), String> {
        let unread = self.topics().filter(|topic| topic.config.is_none()).count() as u64;
        if unread > 0 && self.rule_counts.iter().any(|(rule, _)| rule.needs_settings()) {
            let why =
                first_problem(self.audit.snapshot, &[Collector::Configs]).unwrap_or("the broker gave none");
            return Err(format!("cannot read the settings of {}: {why}", plural(unread, "topic")));
        }
        let (found, noun) = match fail_on {
            FailOn::Info => (self.findings(Severity::Info), "finding"),
            FailOn::Warning => (self.findings(Severity::Warning), "warning"),
            FailOn::Never => return Ok(()),
        };
        if found == 0 { Ok(()) } else { Err(format!("the audit has {}", plural(found, noun))) }
    }

    fn command(&self, violation: &Violation) -> Option<Command> {
        Some(violation.remedy()?.command(&self.audit.snapshot.access))
    }

    fn report(&self) -> Report<'a> {
        let snapshot = self.audit.snapshot;
        let rule = |&(rule, counts): &(Rule, RuleCounts)| RuleReport {
            rule: rule.id(),
            severity: rule.about().severity,
            findings: counts.findings(),
            unchecked: counts.unchecked,
        };
        let finding = |violation: Violation<'a>| {
            let about = violation.rule.about();
            let (group, broker, dir) = match violation.subject {
                AuditSubject::Topic(_) => (None, None, None),
                AuditSubject::Reader { group, .. } => (Some(group), None, None),
                AuditSubject::Disk { broker, dir } => (None, Some(broker), Some(dir)),
            };
            FindingReport {
                rule: about.id,
                severity: about.severity,
                topic: violation.subject.topic(),
                group,
                broker,
                dir,
                evidence: violation.evidence(),
                reason: about.reason,
                fix: about.fix,
                command: self.command(&violation).map(|command| command.to_string()),
            }
        };
        Report {
            cluster: &snapshot.cluster,
            timestamp_seconds: snapshot.taken_at.as_seconds(),
            topics: self.topics().count(),
            rules: self.rule_counts.iter().map(rule).collect(),
            findings: self
                .rule_counts
                .iter()
                .flat_map(|(rule, _)| self.audit.violations(*rule))
                .map(finding)
                .collect(),
            blind_spots: blind_spots(snapshot),
        }
    }

    fn draw(&self, screen: &mut Screen, listed: usize) -> io::Result<()> {
        for &(rule, _) in self.rule_counts.iter().filter(|(_, counts)| counts.findings() > Some(0)) {
            let (about, violations) = (rule.about(), self.audit.violations(rule));
            let heading =
                format!("{} ({}, {})", about.title, about.id, plural(violations.len() as u64, "finding"));
            screen.labelled(about.severity.into(), &format!("{}:", about.severity.as_str()), &heading)?;
            screen.line(format!("  Why: {}", about.reason))?;
            screen.line(format!("  Fix: {}", about.fix))?;
            for violation in violations.iter().take(listed) {
                screen.labelled(
                    Tone::Heading,
                    &format!("  {}:", violation.subject.label()),
                    &violation.evidence(),
                )?;
                let Some(command) = self.command(violation) else { continue };
                screen.line(format!("    {command}"))?;
                if let Some(note) = command.missing_login() {
                    screen.toned(Tone::Faint, format!("    ({note})"))?;
                }
            }
            if violations.len() > listed {
                let more = count((violations.len() - listed) as u64);
                screen
                    .toned(Tone::Faint, format!("  and {more} more; --rule {} lists them all", about.id))?;
            }
            screen.blank()?;
        }
        let gaps = self.rule_counts.iter().filter(|(_, counts)| counts.unchecked > 0);
        let gaps =
            Vec::from_iter(gaps.map(|(rule, counts)| format!("{} ({})", rule.id(), count(counts.unchecked))));
        if !gaps.is_empty() {
            screen
                .line(format!("Not checked, for lack of settings, sizes or records: {}.", gaps.join(", ")))?;
        }
        let (all, warnings) = (self.findings(Severity::Info), self.findings(Severity::Warning));
        let topics = plural(self.topics().count() as u64, "topic");
        screen.line(format!(
            "{topics} audited: {}, {} for information.",
            plural(warnings, "warning"),
            count(all - warnings)
        ))
    }
}
