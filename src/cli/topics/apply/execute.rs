//! Takes the steps, a topic at a time, up to the first that fails. Then waits until every broker shows them.

use futures_util::FutureExt;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::admin::{PAUSE, Sighting, TopicClient};
use super::losses::LossCheck;
use super::prepare::Job;
use super::report::Outcome;
use crate::advise::profile::{Step, Values, value};
use crate::cli::Failure;
use crate::cli::session::Session;
use crate::cli::terminal::Progress;
use crate::kafka::api::topic_changes::{Mode, Rejection};

/// What became of a step that was tried.
#[derive(PartialEq)]
pub(super) enum Fate {
    Done,
    Failed(String),
    /// It was sent, and no clear answer came.
    Unknown(String),
}

impl Job {
    pub(super) fn is_done(&self) -> bool {
        self.fates.len() == self.plan.steps.len() && self.fates.iter().all(|fate| *fate == Fate::Done)
    }
}

/// While it exists, a signal cannot end the process between a deletion and its creation, or before the report.
struct Interruption([Signal; 3]);

impl Interruption {
    fn listen() -> std::io::Result<Self> {
        let (interrupt, terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(Self([interrupt, terminate, signal(SignalKind::hangup())?]))
    }

    async fn comes(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

pub(super) fn all(
    session: &Session,
    admin: &mut TopicClient,
    check: &mut LossCheck,
    jobs: &mut [Job],
) -> Result<Outcome, Failure> {
    let listening = session.block_on(async { Interruption::listen() });
    let mut interruption = listening.map_err(Failure::while_doing("cannot handle signals"))?;
    let mut changing = Vec::from_iter(jobs.iter_mut().filter(|job| !job.plan.steps.is_empty()));
    for (done, job) in changing.iter_mut().enumerate() {
        check.repeat_if_outdated(job);
        if job.is_refused() && done == 0 {
            return Ok(Outcome::Refused);
        } else if job.is_refused() {
            job.fates.push(Fate::Failed("it was refused when the groups were looked at again".into()));
            return Ok(Outcome::Incomplete);
        }
        if session.block_on(async { interruption.comes().now_or_never().is_some() }) {
            return Ok(Outcome::Incomplete);
        }
        let _progress = Progress::spinner(&format!("Changing {}", job.name));
        session.block_on(take_steps(admin, job));
        if !job.is_done() {
            return Ok(Outcome::Incomplete);
        }
    }

    let _progress = Progress::spinner("Waiting until every broker shows the changes");
    changing.iter_mut().for_each(|job| job.unseen = Some("the wait was interrupted".into()));
    session.block_on(async {
        tokio::select! {
            () = await_brokers(admin, changing) => {}
            () = interruption.comes() => {}
        }
    });
    Ok(if jobs.iter().all(|job| job.unseen.is_none()) { Outcome::Applied } else { Outcome::Incomplete })
}

async fn take_steps(admin: &mut TopicClient, job: &mut Job) {
    for step in &job.plan.steps {
        let deadline = Instant::now() + admin.wait;
        let mut outcome = admin.send(&job.name, job.id(), step, Mode::Apply).await;
        // With ZooKeeper, a deleted topic's name stays taken until its replicas are gone.
        while job.deletes()
            && outcome.as_ref().is_err_and(Rejection::already_exists)
            && Instant::now() < deadline
        {
            sleep(PAUSE).await;
            outcome = admin.send(&job.name, job.id(), step, Mode::Apply).await;
        }
        let Err(rejection) = outcome else {
            job.fates.push(Fate::Done);
            continue;
        };
        job.fates.push(if rejection.may_have_worked() {
            Fate::Unknown(rejection.to_string())
        } else if rejection.already_exists() && job.deletes() {
            Fate::Failed(format!("{rejection}; a client may have created it with the broker's defaults"))
        } else {
            Fate::Failed(rejection.to_string())
        });
        return;
    }
}

/// Each broker learns of a change by itself, so a client that started now could still be told "no such topic".
async fn await_brokers(admin: &mut TopicClient, mut jobs: Vec<&mut Job>) {
    let deadline = Instant::now() + admin.wait;
    loop {
        let names = Vec::from_iter(jobs.iter().map(|job| job.name.clone()));
        let answers = admin.ask_everyone(&names).await;
        for (index, job) in jobs.iter_mut().enumerate() {
            job.unseen = match &answers {
                Err(error) => Some(error.to_string()),
                Ok(answers) => answers.iter().find_map(|(broker, sightings)| match sightings {
                    Ok(sightings) => {
                        lack(job, &sightings[index]).map(|lack| format!("broker {broker} {lack}"))
                    }
                    Err(error) => Some(error.to_string()),
                }),
            };
        }
        jobs.retain(|job| job.unseen.is_some());
        if jobs.is_empty() || Instant::now() >= deadline {
            return;
        }
        sleep(PAUSE).await;
    }
}

/// What a broker has yet to show of a job's steps.
fn lack(job: &Job, sighting: &Sighting) -> Option<String> {
    let (layout, existing) = match sighting {
        Sighting::Present(layout, existing) => (layout, existing),
        Sighting::Missing | Sighting::Settling => return Some("does not know the topic".into()),
        Sighting::Unreadable(why) => return Some(format!("does not describe the topic: {why}")),
    };
    let settings = |wanted: &Values| {
        let unmet = value::unmet(wanted, &existing.settings);
        unmet.into_keys().next().map(|key| format!("has another value for {key}"))
    };
    let partitions = |first_new: u32, wanted: Option<u32>| {
        if wanted.is_some_and(|wanted| layout.partitions < wanted) {
            return Some("does not know all the partitions".to_owned());
        }
        let leaderless = layout.last_leaderless.filter(|partition| *partition >= first_new);
        leaderless.map(|partition| format!("knows no leader of partition {partition}"))
    };
    job.plan.steps.iter().find_map(|step| match step {
        Step::Delete => (layout.id.is_some() && layout.id == job.id()).then(|| "has the old topic".into()),
        Step::Create(wanted) => partitions(0, wanted.partitions).or_else(|| settings(&wanted.settings)),
        Step::Configure(changed) => settings(changed),
        Step::AddPartitions(count) => {
            partitions(job.before.as_ref().map_or(0, |before| before.partitions), Some(*count))
        }
    })
}
