//! Whether a change of settings lets Kafka delete records that it would otherwise keep.
//!
//! A present value that is not known counts as the one that keeps the most.

use super::value::{Values, same, words};
use crate::advise::plan::cut::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataLossRisk {
    /// A limit is cut, or starts to apply. The oldest records go, so it can be worked out which.
    Retention,
    /// The limits stay, but what is past them goes sooner: segments are closed earlier, or are no longer
    /// kept until they have been uploaded.
    EarlierDeletion,
    /// Compaction starts, or may remove records or tombstones earlier than it did. Any record may be deleted.
    Compaction,
    /// Tiered storage is switched off, which deletes what it holds.
    RemoteStorage,
    /// The topic is deleted.
    Deletion,
}

impl DataLossRisk {
    /// Of the risks that apply, the one that can delete the most.
    pub fn of(present: &Values, changed: &Values) -> Option<Self> {
        let (present, changed) = &with_effective_policy(present, changed);
        let mut after = present.clone();
        after.extend(changed.clone());
        let has = |settings: &Values, key, word| settings.get(key).map(|list| words(list).contains(word));
        let did = |policy| has(present, "cleanup.policy", policy).unwrap_or(false);
        let will = |policy| has(&after, "cleanup.policy", policy).unwrap_or(true);
        let starts = |policy| changed.contains_key("cleanup.policy") && will(policy) && !did(policy);
        let is_cut = |key| changed.contains_key(key) && limit(&after, key) < limit(present, key);
        let may_be_limited = |key| !after.contains_key(key) || limit(&after, key) < u64::MAX;

        const LIMITS: [&str; 2] = ["retention.ms", "retention.bytes"];
        const COMPACTION_DELAYS: [&str; 2] = ["min.compaction.lag.ms", "delete.retention.ms"];
        if has(changed, "remote.storage.enable", "false") == Some(true) {
            Some(Self::RemoteStorage)
        } else if starts("compact") || (will("compact") && COMPACTION_DELAYS.into_iter().any(is_cut)) {
            Some(Self::Compaction)
        } else if (starts("delete") && LIMITS.into_iter().any(may_be_limited))
            || (will("delete") && LIMITS.into_iter().any(is_cut))
        {
            Some(Self::Retention)
        } else if will("delete") && LIMITS.into_iter().any(may_be_limited) && deletes_sooner(present, changed)
        {
            Some(Self::EarlierDeletion)
        } else {
            None
        }
    }

    /// The change that the groups' commits must be checked against.
    pub fn change(self, present: &Values, changed: &Values) -> Change {
        let (present, changed) = &with_effective_policy(present, changed);
        let limit = |key: &str| changed.get(key)?.parse().ok();
        match self {
            Self::Retention | Self::EarlierDeletion => Change {
                retention_ms: limit("retention.ms"),
                retention_bytes: limit("retention.bytes"),
                cleanup_policy: changed.get("cleanup.policy").cloned(),
                deletes_sooner: deletes_sooner(present, changed),
                deletes_topic: false,
            },
            // Nothing says which records would go, so all that are unread count.
            Self::Compaction | Self::RemoteStorage | Self::Deletion => {
                Change { deletes_topic: true, ..Change::default() }
            }
        }
    }

    /// As the subject of a sentence.
    pub fn cause(self) -> &'static str {
        match self {
            Self::Retention => "the new retention",
            Self::EarlierDeletion => "enforcing the retention sooner",
            Self::Compaction => "compaction",
            Self::RemoteStorage => "switching tiered storage off",
            Self::Deletion => "recreating the topic",
        }
    }
}

/// Kafka expires a tiered topic's remote segments even if its `cleanup.policy` is empty, so there an empty policy
/// is replaced with `delete`.
fn with_effective_policy(present: &Values, changed: &Values) -> (Values, Values) {
    let replace_if_tiered_and_empty = |settings: &Values, defaults: &Values| {
        let value = |key| settings.get(key).or(defaults.get(key)).map(|value| value.trim());
        let is_tiered = value("remote.storage.enable").is_some_and(|value| same(value, "true"));
        let mut settings = settings.clone();
        if is_tiered && value("cleanup.policy") == Some("") {
            settings.insert("cleanup.policy".into(), "delete".into());
        }
        settings
    };
    (replace_if_tiered_and_empty(present, present), replace_if_tiered_and_empty(changed, present))
}

/// A record outlives the limits while it shares a segment with one that is within them, or waits for its
/// upload. `local.retention.*` is not here: it deletes only what is already in remote storage.
fn deletes_sooner(present: &Values, changed: &Values) -> bool {
    const SEGMENT_LIMITS: [&str; 3] = ["segment.bytes", "segment.index.bytes", "segment.ms"];
    let jitter = |settings: &Values| settings.get("segment.jitter.ms").and_then(|value| value.parse().ok());
    SEGMENT_LIMITS.into_iter().any(|key| limit(changed, key) < limit(present, key))
        || jitter(changed).unwrap_or(0u64) > jitter(present).unwrap_or(0)
        || changed.get("remote.log.copy.disable").is_some_and(|value| value == "true")
}

/// A negative value is no limit.
fn limit(settings: &Values, key: &str) -> u64 {
    settings.get(key).and_then(|value| value.trim().parse().ok()).unwrap_or(u64::MAX)
}
