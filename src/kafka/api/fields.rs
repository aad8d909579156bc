//! Converts the fields that many requests share: names, error codes, and numbers that can be unknown.

use std::collections::HashMap;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::{ApiKey, ErrorCode};

use crate::kafka::{Cause, Error, Link, Partial, Refusal};
use crate::model::{Name, PartitionRef};

impl<T> Partial<T> {
    /// Whether `code` is no error. If it is one, it is noted.
    pub(super) fn check_item(&mut self, link: &Link, api: ApiKey, name: &str, code: i16) -> bool {
        if code != 0 {
            self.refuse(link, api, name, code.into());
        }
        code == 0
    }

    /// Notes an error, once for a run of one topic's partitions.
    pub(super) fn refuse(&mut self, link: &Link, api: ApiKey, name: &str, code: ErrorCode) {
        if self.refusals.last().is_none_or(|last| *last.name != *name || last.error.code() != Some(code)) {
            self.refusals.push(Refusal { name: name.into(), error: link.error(api, Cause::Refused(code)) });
        }
    }
}

/// Fails on the error code of a whole reply.
pub(super) fn check(link: &Link, api: ApiKey, code: i16) -> Result<(), Error> {
    if code == 0 { Ok(()) } else { Err(link.error(api, Cause::Refused(code.into()))) }
}

pub(super) fn text(name: &str) -> KafkaString {
    name.to_owned().into()
}

pub(super) fn name(text: &KafkaString) -> Name {
    text.as_str().into()
}

/// Kafka writes -1 for a number that it does not know.
pub(super) fn known<T: Default + PartialOrd>(number: T) -> Option<T> {
    (number >= T::default()).then_some(number)
}

/// `current_leader_epoch`, which makes a former leader refuse the request, in the versions that have the field.
pub(super) fn fencing_epoch(partition: &PartitionRef, supported: bool) -> i32 {
    partition.leader_epoch.filter(|_| supported).unwrap_or(-1)
}

/// Each partition's index in a request, since a reply need not keep that order.
pub(super) fn positions<'a>(
    partitions: impl Iterator<Item = &'a PartitionRef>,
) -> HashMap<(&'a str, i32), usize> {
    partitions.enumerate().map(|(position, at)| ((&*at.topic, at.partition), position)).collect()
}
