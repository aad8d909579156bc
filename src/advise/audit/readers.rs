//! Whether retention leaves each group enough time on each topic that it reads.

use std::time::Duration;

use super::rule::Rule;
use super::topic::is_internal_name;
use super::verdict::{AuditSubject, Evidence, Verdict};
use crate::model::{GroupTopic, Snapshot, Status, Topic};

/// A record that is older than this, and older than retention allows, is taken to have a wrong timestamp.
const LONGEST_DELAY: Duration = Duration::from_secs(365 * 86_400);

pub(super) fn check<'a>(
    snapshot: &'a Snapshot,
    knows_settings: bool,
    mut visit: impl FnMut(Rule, AuditSubject<'a>, Option<Verdict<'a>>),
) {
    for group in &snapshot.groups {
        for read in group.topics.iter().filter(|read| !read.left && !is_internal_name(&read.name)) {
            let verdict = match read.lag_records {
                _ if !knows_settings => None,
                // An abandoned group that has lost nothing yet is still checked: it may be a weekly job.
                _ if group.status == Status::Abandoned && read.lost_records > 0 => Some(Verdict::Exempt),
                Some(0) if read.lost_records == 0 => Some(Verdict::Passed),
                _ => {
                    let topic =
                        snapshot.topic(&read.name).or_else(|| snapshot.topic_of_other_shard(&read.name));
                    topic.and_then(|topic| against_retention(read, topic))
                }
            };
            visit(
                Rule::RetentionTooShort,
                AuditSubject::Reader { group: &group.name, topic: &read.name },
                verdict,
            );
        }
    }
}

/// The rule is violated once a group has used more than half of the retention, by time or by size.
fn against_retention(read: &GroupTopic, topic: &Topic) -> Option<Verdict<'static>> {
    let config = topic.config.as_ref()?;
    if !config.deletes {
        return Some(Verdict::Passed);
    }
    let delay = read.age.map(|age| age.estimate.saturating_sub(age.uncertainty));
    // Retention goes by the newest record up to the commit, so one old timestamp among new ones does not count.
    let delay = delay.map(|delay| delay.min(read.stamps.retention_age.unwrap_or(delay)));
    if let Some((delay, retention)) = delay.zip(config.retention).filter(|(delay, limit)| *delay > *limit / 2)
    {
        let longest_kept = retention.saturating_add(config.segment_time.unwrap_or_default());
        return Some(Verdict::Violated(match delay > longest_kept.max(LONGEST_DELAY) {
            true => Evidence::NextStampedBehind { age: delay, retention },
            false => Evidence::Delay { delay, retention },
        }));
    }
    // Compaction leaves offsets without records, so a compacted topic's lag cannot be converted to bytes.
    let limit = config.retention_bytes.filter(|_| !config.compacts);
    let unread = limit.and_then(|_| {
        let records = read.partitions.iter().filter_map(|partition| partition.lag_records()).max()?;
        Some((records as f64 * topic.storage.record_bytes?) as u64)
    });
    if let Some((unread, limit)) = unread.zip(limit).filter(|(unread, limit)| *unread > limit / 2) {
        return Some(Verdict::Violated(Evidence::Backlog { unread, limit }));
    }
    if read.lost_records > 0 {
        return Some(Verdict::Violated(Evidence::Lost { records: read.lost_records }));
    }
    let is_known = (config.retention.is_none() || delay.is_some()) && (limit.is_none() || unread.is_some());
    // Without a commit there is no delay to observe.
    let has_no_commit =
        read.lag_records.is_none() && read.partitions.iter().all(|partition| partition.commit().is_none());
    if is_known { Some(Verdict::Passed) } else { has_no_commit.then_some(Verdict::Exempt) }
}
