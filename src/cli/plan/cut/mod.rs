//! Gathers what it takes to judge a change of retention.

mod coordinators;
pub(super) mod readers;
mod stale_broker;
mod tail;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use self::readers::Scan;
pub(in crate::cli) use self::stale_broker::find_stale_broker;
use crate::advise::plan::cut::{Change, Cut, Doubt, Evidence, Log, Reader, Remedy, Tightening};
use crate::cli::Failure;
use crate::cli::session::Session;
use crate::cli::survey::{Disks, Survey};
use crate::cli::terminal::Progress;
use crate::model::{Found, Name, OffsetKind, ReadSettings, Right, Timestamp, TopicConfig, TopicMetadata};

/// How often the search for a close group's time is halved: from 18 hours down to half a minute.
const HALVINGS: u32 = 12;

/// Kafka's default `max.message.bytes`. Batches written before a topic's limit was lowered can be this large.
const DEFAULT_MAX_BATCH_BYTES: u64 = 1_048_588;

/// Judges changes to some topics, over one set of connections and with one look at the groups. It only
/// reads, and every group counts, watched or not.
pub(in crate::cli) struct Inquiry<'a> {
    session: &'a Session,
    topics: BTreeSet<Name>,
    survey: Option<Survey>,
    groups: Option<Groups>,
}

/// One look at the groups.
struct Groups {
    scan: Scan,
    /// Why the coordinators may have left some out without an error.
    doubt: Option<Doubt>,
    finished: Instant,
}

impl<'a> Inquiry<'a> {
    pub(in crate::cli) fn new(session: &'a Session, topics: impl IntoIterator<Item = Name>) -> Self {
        Self { session, topics: topics.into_iter().collect(), survey: None, groups: None }
    }

    /// Has the next verdict start afresh, unless the groups were looked at within `age`.
    pub(in crate::cli) fn forget_older_than(&mut self, age: Duration) {
        if self.groups.as_ref().is_none_or(|groups| groups.finished.elapsed() > age) {
            (self.survey, self.groups) = (None, None);
        }
    }

    /// What `change` would free and whom it would hurt.
    pub(in crate::cli) fn cut(&mut self, topic: &Name, change: &Change) -> Result<Cut, Failure> {
        let _progress = Progress::spinner(&format!("Looking for readers of {topic}"));
        if self.topics.insert(topic.clone()) {
            self.groups = None;
        }
        let survey = match &mut self.survey {
            Some(survey) => survey,
            none => {
                let mut survey = Survey::begin(self.session)?;
                if let Some(doubt) = self.session.block_on(find_stale_broker(&mut survey.cluster)) {
                    return Ok(Cut::in_doubt(doubt));
                }
                none.insert(survey)
            }
        };
        let topic = survey.topic(topic)?;
        let reads = &self.session.config.model.reads;
        self.session.block_on(async {
            let config = survey.config(&topic).await?;
            let limits = change.tightening(&config);
            if limits.is_none() {
                return Ok(Cut::harmless());
            }
            // Commits come before the logs' ends, so that no group seems to be past them.
            let groups = match &mut self.groups {
                Some(groups) => groups,
                none => none.insert(look_at_groups(survey, &self.topics).await),
            };
            let readers = groups.scan.readers(&topic.name);
            let disks = survey.disks(&topic).await;
            let unlisted = hidden_groups(&disks).or_else(|| groups.doubt.clone());
            let mut logs = survey.logs(&topic, &disks).await;
            look_into(survey, &topic, &config, &limits, reads, &readers, &mut logs).await;
            let evidence = Evidence {
                logs,
                segment_bytes: config.segment_bytes,
                tiered: config.tiered.is_some(),
                dirs: disks.dirs,
                unread_disks: disks.unread,
                readers,
                blind_spots: groups.scan.blind_spots.iter().cloned().chain(unlisted).collect(),
            };
            Ok(Cut::new(evidence, &limits))
        })
    }
}

async fn look_at_groups(survey: &mut Survey, topics: &BTreeSet<Name>) -> Groups {
    let before = coordinators::wait_until_ready(survey).await;
    let scan = readers::scan(survey, topics).await;
    let doubt = match before {
        Ok(before) => coordinators::check_unmoved(survey, &before).await.err(),
        Err(doubt) => Some(doubt),
    };
    Groups { scan, doubt, finished: Instant::now() }
}

/// Adds to `logs` what it takes to hold the readers' positions against the limits.
async fn look_into(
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
        tail::find_markers(survey, topic, logs, readers, reads.burst_bytes).await;
        if let Some(limit) = limits.size_limit() {
            tail::weigh(survey, topic, logs, readers, limit, reads.burst_bytes).await;
        }
        if let Some(young_since) = young_since {
            tail::date(survey, topic, logs, readers, limits, young_since, reads.burst_bytes).await;
        }
    }
    if let Some((limit, close)) = limits.retention.zip(limits.close_call()).filter(|_| may_search) {
        note_times_left(logs, found, now - limit);
        time_close_groups(survey, topic, logs, readers, now - limit, close).await;
    }
}

/// A log whose local start cannot be read counts as one whose offsets cannot.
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

/// ListGroups leaves groups out without a word unless the login has Describe on the cluster. DescribeLogDirs
/// needs the same right, so only an answer to that shows the list to be whole.
fn hidden_groups(disks: &Disks) -> Option<Doubt> {
    const HIDDEN: &str =
        "without Describe on the cluster, Kafka lists only the groups that this login may describe";
    if disks.denied.is_some() {
        return Some(Doubt { why: HIDDEN.into(), remedy: Remedy::Grant(Right::DESCRIBE_CLUSTER) });
    }
    (!disks.granted).then(|| Doubt {
        why: format!("{HIDDEN}, and no broker answered DescribeLogDirs, which would show that right"),
        remedy: Remedy::RetryDescribeLogDirs,
    })
}

/// Searches ever nearer to the cutoff, until each group's time is known to within half. It needs no Read right.
async fn time_close_groups(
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
            let positions = tail::positions(log, partition, readers);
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
