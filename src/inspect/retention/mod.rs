//! The guard against data loss: gathers the evidence on what a change of retention would delete, and who has not read
//! it. `advise::plan::cut` gives the verdict.
//!
//! Whatever cannot be read becomes a [`Doubt`], and a change with any doubt is not called safe.

mod unread;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use super::readers::GroupScan;
use super::survey::TopicDirs;
use super::{Cluster, Error, Survey};
use crate::advise::plan::cut::{Change, Cut, Doubt, Evidence, Log, Reader, Remedy, Tightening};
use crate::kafka::{Admin, BrokerDisagreement, NotReady};
use crate::model::{Found, Name, OffsetKind, ReadSettings, Right, Timestamp, TopicConfig, TopicMetadata};

/// How many times `measure_time_left` halves its interval: from 18 hours down to half a minute.
const HALVINGS: u32 = 12;

/// Kafka's default `max.message.bytes`. Batches written before a topic's limit was lowered can be this large.
const DEFAULT_MAX_BATCH_BYTES: u64 = 1_048_588;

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
            none => none.insert(scan_groups(survey, &self.topics).await),
        };
        let readers = groups.scan.readers(&topic.name);
        let dirs = survey.dirs(&topic).await;
        let unlisted = hidden_groups(&dirs).or_else(|| groups.doubt.clone());
        let mut logs = survey.logs(&topic, &dirs).await;
        let reads = &self.cluster.config.model.reads;
        measure_logs(survey, &topic, &config, &limits, reads, &readers, &mut logs).await;
        let evidence = Evidence {
            logs,
            segment_bytes: config.segment_bytes,
            tiered: config.tiered.is_some(),
            dirs: dirs.dirs,
            unread_disks: dirs.unread,
            readers,
            blind_spots: groups.scan.blind_spots.iter().cloned().chain(unlisted).collect(),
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
async fn scan_groups(Survey { admin, metadata }: &mut Survey, topics: &BTreeSet<Name>) -> Groups {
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
    Groups { scan, doubt, finished: Instant::now() }
}

/// Adds to `logs` the timestamps and sizes that are needed to compare the readers' positions with the new limits.
async fn measure_logs(
    survey: &mut Survey,
    topic: &TopicMetadata,
    config: &TopicConfig,
    limits: &Tightening,
    reads: &ReadSettings,
    readers: &[Reader],
    logs: &mut BTreeMap<i32, Option<Log>>,
) {
    let tiered = config.tiered.is_some();
    let may_search = !tiered || reads.remote;
    let may_fetch = may_search && reads.bytes_per_second > 0;
    let now = Timestamp::from(SystemTime::now());
    let young_since = limits.young_age().filter(|_| may_search).map(|age| now - age);
    let mut found = BTreeMap::new();
    if let Some(young_since) = young_since {
        found = survey.search(topic, young_since).await;
        if tiered {
            note_local_starts(survey, topic, logs).await;
        }
    }
    for (partition, log) in &mut *logs {
        let Some(log) = log else { continue };
        log.size_bytes = log.size_bytes.filter(|_| !tiered);
        log.max_batch_bytes = config.max_batch_bytes.map(|bytes| bytes.max(DEFAULT_MAX_BATCH_BYTES));
        log.first_young = match found.get(partition) {
            Some(Found::Record { offset, .. }) => Some(*offset),
            Some(Found::Nothing) => Some(log.end),
            Some(Found::Failed) | None => None,
        };
        log.barrier = if !may_search {
            Some(Remedy::AllowRemoteReads)
        } else if young_since.is_some() && log.first_young.is_none() {
            Some(Remedy::Retry)
        } else {
            (!may_fetch).then_some(Remedy::AllowReads)
        };
    }
    if may_fetch {
        unread::find_markers(survey, topic, logs, readers, reads.burst_bytes).await;
        if let Some(limit) = limits.size_limit() {
            unread::measure_sizes(survey, topic, logs, readers, limit, reads.burst_bytes).await;
        }
        if let Some(young_since) = young_since {
            unread::read_timestamps(survey, topic, logs, readers, limits, young_since, reads.burst_bytes)
                .await;
        }
    }
    if let Some((limit, close)) = limits.retention.zip(limits.close_call()).filter(|_| may_search) {
        note_times_left(logs, found, now - limit);
        measure_time_left(survey, topic, logs, readers, now - limit, close).await;
    }
}

/// A log whose local start cannot be read becomes `None`, like one whose other offsets cannot.
async fn note_local_starts(
    survey: &mut Survey,
    topic: &TopicMetadata,
    logs: &mut BTreeMap<i32, Option<Log>>,
) {
    let (starts, _) = survey.offsets(topic, OffsetKind::LocalStart).await;
    for (partition, log) in logs {
        *log = log
            .take()
            .zip(starts.get(partition))
            .map(|(log, start)| Log { local_start: Some(*start), ..log });
    }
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

/// Finds how long the groups that are near the new limit have left, to within a factor of two, by searching for times
/// ever closer to `cutoff`. It needs no Read ACL.
async fn measure_time_left(
    survey: &mut Survey,
    topic: &TopicMetadata,
    logs: &mut BTreeMap<i32, Option<Log>>,
    readers: &[Reader],
    cutoff: Timestamp,
    close: Duration,
) {
    for ahead in (0..HALVINGS).map(|halvings| close / (1 << halvings)) {
        let mut known = logs.iter().filter_map(|(partition, log)| Some((*partition, log.as_ref()?)));
        let may_have_less = known.any(|(partition, log)| {
            let positions = unread::positions(log, partition, readers);
            positions.into_iter().filter_map(|position| log.time_left_at(position)).any(|left| left < ahead)
        });
        if !may_have_less {
            return;
        }
        note_times_left(logs, survey.search(topic, cutoff + ahead).await, cutoff);
    }
}

fn note_times_left(logs: &mut BTreeMap<i32, Option<Log>>, found: BTreeMap<i32, Found>, cutoff: Timestamp) {
    for (partition, found) in found {
        if let (Some(Some(log)), Found::Record { offset, timestamp }) = (logs.get_mut(&partition), found) {
            log.time_left.insert(offset, timestamp.since(cutoff));
        }
    }
}
