//! Refuses the jobs that may delete unread records.

use std::time::{Duration, Instant};

use super::job::Job;
use crate::advise::plan::cut::{Cut, Doubt, Remedy};
use crate::advise::profile::DataLossRisk;
use crate::inspect::retention::RetentionCheck;
use crate::inspect::{Cluster, OnProgress};

/// A verdict older than this is not acted on. Each scan of the groups asks about all of them, so a run
/// over many topics cannot afford one for every topic.
const VERDICT_LIFETIME: Duration = Duration::from_secs(5);

pub(super) struct LossCheck<'a> {
    retention: RetentionCheck<'a>,
    allows_loss: bool,
    began: Instant,
}

impl<'a> LossCheck<'a> {
    pub(super) async fn run(
        cluster: &'a Cluster,
        jobs: &mut [Job],
        allows_loss: bool,
        on_progress: OnProgress<'_>,
    ) -> Self {
        let at_risk = jobs.iter().filter(|job| job.plan.risk.is_some()).map(|job| job.name.clone());
        let mut check =
            Self { retention: RetentionCheck::new(cluster, at_risk), allows_loss, began: Instant::now() };
        for job in jobs {
            let Some((risk, cut)) = check.judge(job, on_progress).await else { continue };
            job.plan.warnings.extend(cut.close_calls());
            let may_delete = cut.tightens || risk != DataLossRisk::EarlierDeletion;
            if may_delete && risk != DataLossRisk::Deletion && (cut.is_safe() || allows_loss) {
                let warning =
                    format!("{} may delete records, which no later change brings back", risk.cause());
                job.plan.warnings.push(warning);
            }
        }
        check
    }

    /// For just before a job's steps. While other topics were checked and changed, its records may have
    /// aged, or a group may have reset its offsets or started to read.
    pub(super) async fn repeat_if_outdated(&mut self, job: &mut Job, on_progress: OnProgress<'_>) {
        if !self.allows_loss && self.began.elapsed() > VERDICT_LIFETIME {
            self.retention.forget_older_than(VERDICT_LIFETIME);
            self.judge(job, on_progress).await;
        }
    }

    /// Notes the job's losses, and refuses it unless they are allowed. `None` if it cannot delete any record.
    async fn judge(&mut self, job: &mut Job, on_progress: OnProgress<'_>) -> Option<(DataLossRisk, Cut)> {
        let (risk, change) = job.plan.risk.as_ref()?;
        on_progress(&format!("Looking for readers of {}", job.name));
        let cut = self.retention.judge(&job.name, change).await.unwrap_or_else(|error| {
            let why = format!("cannot tell who would lose records: {error}");
            Cut::in_doubt(Doubt { why, remedy: Remedy::Retry })
        });
        job.losses = cut.objections();
        if !cut.is_safe() && !self.allows_loss {
            let (cause, advice) = (risk.cause(), cut.advice());
            let refusal = format!("{cause} may delete unread records; {advice}, or add --allow-unread-loss");
            job.plan.refusals.push(refusal);
        }
        Some((*risk, cut))
    }
}
