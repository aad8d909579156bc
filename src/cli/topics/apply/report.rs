//! The difference for each topic and what became of it, for people and as JSON.

use std::io;

use serde_json::{Value, json};

use crate::advise::profile::{Difference, value};
use crate::advise::units::plural;
use crate::cli::terminal::{Screen, Tone};
use crate::inspect::apply::{Job, Outcome, StepResult};
use crate::model::TopicChange;

/// A topic can have thousands of groups. The JSON lists them all.
const MOST_LOSSES: usize = 10;

fn action(job: &Job) -> &'static str {
    match job.plan.steps.first() {
        Some(TopicChange::Delete) => "recreate",
        Some(TopicChange::Create(_)) => "create",
        None if job.before.is_none() => "unknown",
        None if job.plan.differences.is_empty() => "unchanged",
        _ => "update",
    }
}

/// Each step's name, with its result and the reason for that.
fn steps(job: &Job) -> impl Iterator<Item = (&'static str, &'static str, Option<&str>)> {
    job.plan.steps.iter().enumerate().map(|(index, step)| {
        let name = match step {
            TopicChange::Delete => "delete",
            TopicChange::Create(_) => "create",
            TopicChange::Configure(_) => "change_settings",
            TopicChange::AddPartitions(_) => "add_partitions",
        };
        match job.results.get(index) {
            Some(StepResult::Done) => (name, "done", None),
            Some(StepResult::Failed(why)) => (name, "failed", Some(why.as_str())),
            Some(StepResult::Unknown(why)) => (name, "unknown", Some(why.as_str())),
            None => (name, "not_tried", None),
        }
    })
}

pub(super) fn json(cluster: &str, outcome: Outcome, jobs: &[Job]) -> Value {
    let topic = |job: &Job| {
        let steps =
            steps(job).map(|(step, result, why)| json!({ "step": step, "result": result, "error": why }));
        json!({
            "name": job.name,
            "profile": job.profile,
            "action": action(job),
            "changes": job.plan.differences,
            "warnings": job.plan.warnings,
            "losses": job.losses,
            "refusals": job.plan.refusals,
            "steps": Vec::from_iter(steps),
            "unseen": job.unseen,
        })
    };
    json!({ "cluster": cluster, "outcome": outcome, "topics": Vec::from_iter(jobs.iter().map(topic)) })
}

/// `7d (604800000) -> 1d (86400000)`.
pub(super) fn change(Difference { setting, from, to }: &Difference) -> String {
    let to = to.as_ref().map_or_else(|| "the broker's default".into(), |to| value::shown(setting, to));
    match from {
        Some(from) => format!("{} -> {to}", value::shown(setting, from)),
        None => to,
    }
}

pub(super) fn draw(screen: &mut Screen, cluster: &str, outcome: Outcome, jobs: &[Job]) -> io::Result<()> {
    for job in jobs.iter().filter(|job| action(job) != "unchanged" || !job.plan.warnings.is_empty()) {
        draw_topic(screen, job, matches!(outcome, Outcome::Applied | Outcome::Incomplete))?;
        screen.blank()?;
    }
    let tally = |words: [&str; 3]| {
        let actions = ["create", "update", "recreate", "unchanged"].into_iter();
        let parts = actions.zip(words.into_iter().chain(["unchanged"])).filter_map(|(wanted, word)| {
            let count = jobs.iter().filter(|job| action(job) == wanted).count();
            (count > 0).then(|| format!("{} {word}", plural(count as u64, "topic")))
        });
        format!("{cluster}: {}.", Vec::from_iter(parts).join(", "))
    };
    match outcome {
        Outcome::Planned => {
            let tally = tally(["to create", "to update", "to recreate"]);
            screen.line(format!("{tally} Nothing was changed; add --yes to go ahead."))
        }
        Outcome::Applied | Outcome::Unchanged => screen.line(tally(["created", "updated", "recreated"])),
        Outcome::Refused | Outcome::Incomplete => Ok(()),
    }
}

fn draw_topic(screen: &mut Screen, job: &Job, begun: bool) -> io::Result<()> {
    screen.toned(Tone::Heading, format!("{} (profile {}): {}", job.name, job.profile, action(job)))?;
    let width = job.plan.differences.iter().map(|difference| difference.setting.len()).max().unwrap_or(0);
    for difference in &job.plan.differences {
        screen.line(format!("  {:width$}  {}", difference.setting, change(difference)))?;
    }
    for warning in &job.plan.warnings {
        screen.labelled(Tone::Warning, "  warning:", warning)?;
    }
    for loss in job.losses.iter().take(MOST_LOSSES) {
        screen.labelled(Tone::Bad, "  at risk:", loss)?;
    }
    if job.losses.len() > MOST_LOSSES {
        let more = format!("and {} more, which --output json lists", job.losses.len() - MOST_LOSSES);
        screen.labelled(Tone::Bad, "  at risk:", &more)?;
    }
    for refusal in &job.plan.refusals {
        screen.labelled(Tone::Bad, "  refused:", refusal)?;
    }
    for (step, result, why) in steps(job).filter(|_| begun) {
        let tone = if result == "done" { Tone::Good } else { Tone::Bad };
        let why = why.map(|why| format!(": {why}")).unwrap_or_default();
        let label = format!("  {}:", result.replace('_', " "));
        screen.labelled(tone, &label, &format!("{}{why}", step.replace('_', " ")))?;
    }
    job.unseen.iter().try_for_each(|why| screen.labelled(Tone::Warning, "  not seen yet:", why))
}

/// Describes the state of the topics after a run that did not finish.
pub(super) fn what_is_left(jobs: &[Job]) -> String {
    let changing = Vec::from_iter(jobs.iter().filter(|job| !job.plan.steps.is_empty()));
    let Some(done) = changing.iter().position(|job| !job.is_done()) else {
        return "every change was made, but not every broker shows them yet".into();
    };
    let stopped = changing[done];
    let name = &stopped.name;
    let state = match stopped.results.as_slice() {
        [] => format!("interrupted before {name}"),
        [StepResult::Done, StepResult::Failed(_)] if stopped.deletes() => {
            format!("{name} was deleted and NOT created again")
        }
        [StepResult::Done, _] if stopped.deletes() => {
            format!("{name} was deleted and may not have been created again")
        }
        [.., StepResult::Unknown(_)] => format!("it is unknown whether the last step on {name} took effect"),
        [StepResult::Done, _] => format!("{name} was changed only in part"),
        _ => format!("{name} was not changed"),
    };
    let untouched = changing.iter().filter(|job| job.results.is_empty()).count();
    // The same command again would delete once more what was recreated, and has been written to since.
    let flags = if changing.iter().any(|job| job.deletes()) { "--recreate and --yes" } else { "--yes" };
    format!(
        "{state}. {} done, {untouched} not tried. Run it again without {flags} to see what is left{}",
        plural(done as u64, "topic"),
        lost_counts(stopped).unwrap_or_default()
    )
}

/// If a profile gives no partition or replica count, the old topic's is used. Once that topic is deleted, this
/// message is the only record of it.
fn lost_counts(job: &Job) -> Option<String> {
    let may_be_gone = matches!(job.results.first()?, StepResult::Done | StepResult::Unknown(_));
    let counts = Vec::from_iter(job.plan.kept.iter().map(|(key, count)| format!("`{key}: {count}`")));
    (may_be_gone && !counts.is_empty()).then(|| {
        format!(
            ". {} had {}; first write that into its profile, or it is created with the broker's defaults",
            job.name,
            counts.join(" and ")
        )
    })
}
