//! Refuses the jobs that may delete unread records.

use std::time::{Duration, Instant};

use super::prepare::Job;
use crate::advise::plan::cut::{Cut, Doubt, Remedy};
use crate::advise::profile::DataLossRisk;
use crate::cli::plan::Inquiry;
use crate::cli::session::Session;

/// A verdict older than this is not acted on. Each look at the groups asks about all of them, so a run
/// over many topics cannot afford one for every topic.
const VERDICT_LIFETIME: Duration = Duration::from_secs(5);

pub(super) struct LossCheck<'a> {
    inquiry: Inquiry<'a>,
    allows_loss: bool,
    began: Instant,
}

impl<'a> LossCheck<'a> {
    pub(super) fn run(session: &'a Session, jobs: &mut [Job], allows_loss: bool) -> Self {
        let threatened = jobs.iter().filter(|job| job.plan.risk.is_some()).map(|job| job.name.clone());
        let mut check =
            Self { inquiry: Inquiry::new(session, threatened), allows_loss, began: Instant::now() };
        for job in jobs {
            let Some((threat, cut)) = check.judge(job) else { continue };
            job.plan.warnings.extend(cut.close_calls());
            let may_delete = cut.tightens || threat != DataLossRisk::EarlierDeletion;
            if may_delete && threat != DataLossRisk::Deletion && (cut.is_safe() || allows_loss) {
                let cause = threat.cause();
                job.plan
                    .warnings
                    .push(format!("{cause} may delete records, which no later change brings back"));
            }
        }
        check
    }

    /// For just before a job's steps. While other topics were checked and changed, its records may have
    /// aged, or a group may have gone back or started to read.
    pub(super) fn repeat_if_outdated(&mut self, job: &mut Job) {
        if !self.allows_loss && self.began.elapsed() > VERDICT_LIFETIME {
            self.inquiry.forget_older_than(VERDICT_LIFETIME);
            self.judge(job);
        }
    }

    /// Notes the job's losses, and refuses it unless they are allowed. `None` if it threatens no record.
    fn judge(&mut self, job: &mut Job) -> Option<(DataLossRisk, Cut)> {
        let (threat, change) = job.plan.risk.as_ref()?;
        let cut = self.inquiry.cut(&job.name, change).unwrap_or_else(|failure| {
            let why = format!("cannot tell who would lose records: {failure}");
            Cut::in_doubt(Doubt { why, remedy: Remedy::Retry })
        });
        job.losses = cut.objections();
        if !cut.is_safe() && !self.allows_loss {
            let (cause, advice) = (threat.cause(), cut.advice());
            job.plan
                .refusals
                .push(format!("{cause} may delete unread records; {advice}, or add --allow-unread-loss"));
        }
        Some((*threat, cut))
    }
}
