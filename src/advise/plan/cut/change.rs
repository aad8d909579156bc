//! A change to a topic, and which part of it lets the broker delete more than it may today.

use std::time::Duration;

use crate::model::TopicConfig;

/// Covers the time from a check to its change, and a broker's clock that is a little ahead of ours.
const LONGEST_MARGIN: Duration = Duration::from_secs(60);

/// New settings as Kafka writes them, where a negative limit means unlimited. `None` leaves a setting as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub retention_ms: Option<i64>,
    pub retention_bytes: Option<i64>,
    pub cleanup_policy: Option<String>,
    /// Records that are past the limits would go sooner, as when segments get smaller.
    pub deletes_sooner: bool,
    pub deletes_topic: bool,
}

/// The limits that would be stricter than today's, and those that stay in force beside them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tightening {
    pub everything: bool,
    pub retention: Option<Duration>,
    pub retention_bytes: Option<u64>,
    /// This and the next are no stricter than today. What they delete by themselves is not due to the
    /// change, but each lets the other limit delete more.
    pub other_retention: Option<Duration>,
    pub other_retention_bytes: Option<u64>,
    /// No limit is lower than today. They count as stricter because they would be enforced sooner.
    pub only_sooner: bool,
    pub compacts: bool,
    pub starts_compacting: bool,
}

impl Change {
    pub fn tightening(&self, today: &TopicConfig) -> Tightening {
        if self.deletes_topic {
            return Tightening { everything: true, ..Tightening::default() };
        }
        let policy = |word: &str| {
            let parts = self.cleanup_policy.as_deref()?.split(',');
            Some(parts.map(str::trim).any(|part| part.eq_ignore_ascii_case(word)))
        };
        let deletes = policy("delete").unwrap_or(today.deletes);
        // Without `delete` in its policy a topic ignores both limits, and adding it puts them in force.
        let in_force = |new: Option<i64>, old: Option<u64>| {
            new.map_or(old, |new| u64::try_from(new).ok()).filter(|_| deletes)
        };
        let stricter = |new: Option<i64>, old: Option<u64>| {
            let limit = in_force(new, old)?;
            old.filter(|_| today.deletes).is_none_or(|old| limit < old).then_some(limit)
        };
        let millis = today.retention.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX));
        let time = in_force(self.retention_ms, millis).map(Duration::from_millis);
        let size = in_force(self.retention_bytes, today.retention_bytes);
        let cuts_time = stricter(self.retention_ms, millis).is_some();
        let cuts_size = stricter(self.retention_bytes, today.retention_bytes).is_some();
        let starts_compacting = policy("compact") == Some(true) && !today.compacts;
        let sooner = self.deletes_sooner && (time.is_some() || size.is_some());
        let cuts = cuts_time || cuts_size || starts_compacting;
        if !cuts && !sooner {
            return Tightening::default();
        }
        Tightening {
            everything: false,
            retention: time.filter(|_| cuts_time || sooner),
            retention_bytes: size.filter(|_| cuts_size || sooner),
            other_retention: time.filter(|_| !cuts_time && !sooner),
            other_retention_bytes: size.filter(|_| !cuts_size && !sooner),
            only_sooner: !cuts,
            compacts: policy("compact").unwrap_or(today.compacts),
            starts_compacting,
        }
    }
}

impl Tightening {
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }

    /// The time limit after the change, stricter or not.
    pub fn time_limit(&self) -> Option<Duration> {
        self.retention.or(self.other_retention)
    }

    /// The size limit after the change, stricter or not.
    pub fn size_limit(&self) -> Option<u64> {
        self.retention_bytes.or(self.other_retention_bytes)
    }

    /// The greatest age at which a record counts as young: the time limit less a minute, or less a tenth
    /// if that is shorter.
    pub fn young_age(&self) -> Option<Duration> {
        self.time_limit().map(|limit| limit - (limit / 10).min(LONGEST_MARGIN))
    }

    /// A group with less time than this before it loses records is close to the time limit.
    pub fn close_call(&self) -> Option<Duration> {
        self.retention.map(|retention| retention / 4)
    }
}
