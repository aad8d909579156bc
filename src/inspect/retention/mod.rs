//! The guard against data loss: gathers the evidence on what a change of retention would delete, and who has not read
//! it. `advise::plan::cut` gives the verdict.
//!
//! Whatever cannot be read becomes a [`Doubt`], and a change with any doubt is not called safe.

mod logs;
mod mirrors;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use self::logs::TopicLogs;
use self::mirrors::MirrorScan;
use super::readers::GroupScan;
use super::survey::TopicDirs;
use super::{Cluster, Error, Survey};
use crate::advise::plan::cut::{Change, Cut, Doubt, Evidence, Remedy};
use crate::kafka::{Admin, BrokerDisagreement, NotReady};
use crate::model::{Name, Right};

/// Judges changes to some topics, over one set of connections and with one scan of the groups. It only reads, and
/// every group counts, whether or not the config's filters admit it.
pub struct RetentionCheck<'a> {
    cluster: &'a Cluster,
    topics: BTreeSet<Name>,
    survey: Option<Survey>,
    groups: Option<Groups>,
}

struct Groups {
    scan: GroupScan,
    mirrors: MirrorScan,
    /// Why the coordinators may have left some out without an error.
    doubt: Option<Doubt>,
    finished: Instant,
}

impl<'a> RetentionCheck<'a> {
    pub fn new(cluster: &'a Cluster, topics: impl IntoIterator<Item = Name>) -> Self {
        Self { cluster, topics: topics.into_iter().collect(), survey: None, groups: None }
    }

    /// Makes the next verdict read everything again, unless the groups were scanned within `age`.
    pub(super) fn forget_older_than(&mut self, age: Duration) {
        if self.groups.as_ref().is_none_or(|groups| groups.finished.elapsed() > age) {
            (self.survey, self.groups) = (None, None);
        }
    }

    /// What `change` would free, and which groups would lose unread records.
    pub async fn judge(&mut self, topic: &Name, change: &Change) -> Result<Cut, Error> {
        if self.topics.insert(topic.clone()) {
            self.groups = None;
        }
        let survey = match &mut self.survey {
            Some(survey) => survey,
            none => {
                let mut survey = Survey::begin(self.cluster).await?;
                if let Some(doubt) = find_stale_broker(&mut survey.admin).await {
                    return Ok(Cut::in_doubt(doubt));
                }
                none.insert(survey)
            }
        };
        let topic = survey.topic(topic)?;
        let config = survey.config(&topic).await?;
        let limits = change.tightening(&config);
        if limits.is_none() {
            return Ok(Cut::harmless());
        }
        // Commits are read before the log ends, so that no group seems to be past them.
        let groups = match &mut self.groups {
            Some(groups) => groups,
            none => none.insert(scan_groups(self.cluster, survey, &self.topics).await),
        };
        let mut readers = groups.scan.readers(&topic.name);
        readers.extend(groups.mirrors.readers(&topic.name));
        let dirs = survey.dirs(&topic).await;
        let unlisted = hidden_groups(&dirs).or_else(|| groups.doubt.clone());
        let logs = survey.logs(&topic, &dirs).await;
        let logs = TopicLogs { survey, topic: &topic, readers: &readers, logs };
        let logs = logs.measure(&config, &limits, &self.cluster.config.model.reads).await;
        let evidence = Evidence {
            logs,
            segment_bytes: config.segment_bytes,
            tiered: config.tiered.is_some(),
            dirs: dirs.dirs,
            unread_disks: dirs.unread,
            readers,
            blind_spots: [&groups.scan.blind_spots[..], &groups.mirrors.blind_spots, unlisted.as_slice()]
                .concat(),
        };
        Ok(Cut::new(evidence, &limits))
    }
}

/// A broker that is cut off from the controller gives outdated settings and offsets, with no error.
pub(super) async fn find_stale_broker(admin: &mut Admin) -> Option<Doubt> {
    let disagreement = admin.check_brokers_agree().await.err()?;
    let remedy = match disagreement {
        BrokerDisagreement::NotLive { broker, .. } => Remedy::AvoidBroker(broker),
        BrokerDisagreement::Joined(_) => Remedy::Retry,
    };
    Some(Doubt { why: disagreement.to_string(), remedy })
}

/// The list of groups is complete only if every coordinator was ready before it was read, and none changed meanwhile.
async fn scan_groups(
    cluster: &Cluster,
    Survey { admin, metadata }: &mut Survey,
    topics: &BTreeSet<Name>,
) -> Groups {
    let mirrors = MirrorScan::run(cluster).await;
    let before = admin.wait_for_coordinators(metadata).await;
    let scan = GroupScan::run(admin, topics).await;
    let unchanged = match before {
        Ok(before) => admin.coordinator_map(metadata).await.map(|after| after == before),
        Err(not_ready) => Err(not_ready),
    };
    let doubt = match unchanged {
        Ok(true) => None,
        Ok(false) => Some(Doubt {
            why: "a coordinator changed while the groups were listed, so some may be missing".into(),
            remedy: Remedy::Retry,
        }),
        Err(not_ready) => {
            let missing_acl =
                if let NotReady::Unconfirmed(error) = &not_ready { error.missing_acl() } else { None };
            let remedy = missing_acl.map_or(Remedy::WaitForCoordinators, Remedy::Grant);
            Some(Doubt { why: not_ready.to_string(), remedy })
        }
    };
    Groups { scan, mirrors, doubt, finished: Instant::now() }
}

/// Without Describe on the cluster, ListGroups leaves groups out and gives no error. DescribeLogDirs needs the same
/// ACL and does give one, so only a reply to it shows that the list is complete.
fn hidden_groups(dirs: &TopicDirs) -> Option<Doubt> {
    const HIDDEN: &str =
        "without Describe on the cluster, Kafka lists only the groups that this login may describe";
    if dirs.denied.is_some() {
        return Some(Doubt { why: HIDDEN.into(), remedy: Remedy::Grant(Right::DESCRIBE_CLUSTER) });
    }
    (!dirs.granted).then(|| Doubt {
        why: format!("{HIDDEN}, and no broker answered DescribeLogDirs, which would show that right"),
        remedy: Remedy::RetryDescribeLogDirs,
    })
}
