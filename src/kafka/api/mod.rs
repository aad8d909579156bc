//! A file per request family. Each fills a request for whichever version the broker speaks, and turns the
//! reply into the model's observations.

pub mod assignment;
mod codes;
mod commits;
mod configs;
mod coordinators;
mod epochs;
mod fetch;
mod groups;
mod log_dirs;
mod metadata;
mod offsets;
mod probe_topic;
mod readiness;
mod reassignments;
pub mod topic_changes;
mod topic_layouts;

use std::collections::HashMap;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::{ApiKey, ErrorCode};

pub use self::commits::{commits, share_offsets};
pub use self::configs::{topic_configs, topic_settings};
pub use self::coordinators::find_coordinators;
pub use self::epochs::epoch_ends;
pub use self::fetch::{fetch, fetch_one};
pub use self::groups::{describe_groups, list_groups};
pub use self::log_dirs::{log_dirs, log_dirs_of};
pub use self::metadata::live_brokers;
pub(super) use self::metadata::{Layout, metadata};
pub use self::offsets::{list_offsets, search};
pub use self::probe_topic::extend_probe_topic;
pub use self::readiness::coordinated_groups;
pub use self::reassignments::reassignments;
pub use self::topic_layouts::{TopicLayout, topic_layouts};
use super::link::Link;
use super::{Cause, Error, Partial, Refusal};
use crate::model::{Name, PartitionRef};

/// For DescribeConfigs and Metadata.
pub const TOPICS_PER_REQUEST: usize = 500;

impl<T> Partial<T> {
    /// Whether `code` is no error. If it is one, it is noted.
    fn check_item(&mut self, link: &Link, api: ApiKey, name: &str, code: i16) -> bool {
        if code != 0 {
            self.refuse(link, api, name, code.into());
        }
        code == 0
    }

    /// Notes an error, once for a run of one topic's partitions.
    fn refuse(&mut self, link: &Link, api: ApiKey, name: &str, code: ErrorCode) {
        if self.refusals.last().is_none_or(|last| *last.name != *name || last.error.code() != Some(code)) {
            self.refusals.push(Refusal { name: name.into(), error: link.error(api, Cause::Refused(code)) });
        }
    }
}

/// Fails on the error code of a whole reply.
fn check(link: &Link, api: ApiKey, code: i16) -> Result<(), Error> {
    if code == 0 { Ok(()) } else { Err(link.error(api, Cause::Refused(code.into()))) }
}

fn text(name: &str) -> KafkaString {
    name.to_owned().into()
}

fn name(text: &KafkaString) -> Name {
    text.as_str().into()
}

/// Kafka writes -1 for a number that it does not know.
fn known<T: Default + PartialOrd>(number: T) -> Option<T> {
    (number >= T::default()).then_some(number)
}

/// The epoch with which a former leader is kept from answering, in the versions that have the field.
fn fencing_epoch(partition: &PartitionRef, supported: bool) -> i32 {
    partition.leader_epoch.filter(|_| supported).unwrap_or(-1)
}

/// Where each partition stands in a request, as replies need not keep its order.
fn positions<'a>(partitions: impl Iterator<Item = &'a PartitionRef>) -> HashMap<(&'a str, i32), usize> {
    partitions.enumerate().map(|(position, at)| ((&*at.topic, at.partition), position)).collect()
}
