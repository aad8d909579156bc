//! Which features will work here, given what the brokers offer and what the ACLs allow.

use super::acls::title;
use super::report::Feature;
use crate::config::ClusterConfig;
use crate::kafka::{Capability, Error};
use crate::model::{DiskUnknown, Right, Snapshot};

const AGES: &str = "exact lag in seconds";
const FULLNESS: &str = "disk fullness";
const FORECASTS: &str = "disk forecasts";

const SEE_GROUPS: &[Right] = &[Right::DESCRIBE_GROUP, Right::DESCRIBE_TOPIC];

#[rustfmt::skip]
const FEATURES: &[(&str, &[Capability], &[Right])] = &[
    ("lag in records", &[Capability::Offsets], SEE_GROUPS),
    (AGES, &[Capability::Offsets, Capability::Fetch], &[Right::DESCRIBE_GROUP, Right::READ_TOPIC]),
    ("retention margin", &[Capability::Offsets, Capability::Configs],
        &[Right::DESCRIBE_GROUP, Right::DESCRIBE_TOPIC, Right::DESCRIBE_TOPIC_CONFIGS]),
    (FULLNESS, &[Capability::Sizes], &[Right::DESCRIBE_CLUSTER]),
    (FORECASTS, &[Capability::Sizes, Capability::Configs],
        &[Right::DESCRIBE_CLUSTER, Right::DESCRIBE_TOPIC, Right::DESCRIBE_TOPIC_CONFIGS]),
    ("topic sizes", &[Capability::Sizes], &[Right::DESCRIBE_CLUSTER, Right::DESCRIBE_TOPIC]),
    ("reassignments", &[Capability::Reassignments], &[Right::DESCRIBE_CLUSTER]),
    ("members of KIP-848 groups", &[Capability::ConsumerGroups], SEE_GROUPS),
    ("members of streams groups", &[Capability::StreamsGroups], SEE_GROUPS),
    ("lag of share groups", &[Capability::ShareLag], SEE_GROUPS),
];

pub(super) fn list(
    missing_capabilities: &[(Capability, Error)],
    missing: &[Right],
    snapshot: &Snapshot,
    config: &ClusterConfig,
) -> Vec<Feature> {
    let no_broker = !snapshot.brokers.iter().any(|broker| broker.up);
    let feature = |&(name, capabilities, acls): &(&'static str, &[Capability], &[Right])| {
        let why_not = if no_broker {
            Some("no broker answers at its advertised address".into())
        } else if let Some((_, error)) =
            missing_capabilities.iter().find(|(capability, _)| capabilities.contains(capability))
        {
            Some(error.to_string())
        } else if let Some(acl) = acls.iter().find(|acl| missing.contains(acl)) {
            Some(format!("needs {}", title(*acl)))
        } else {
            match name {
                AGES if config.model.reads.bytes_per_second == 0 => Some("the read budget is 0, so ages are estimated".into()),
                FULLNESS | FORECASTS => snapshot.disks.unknown.first().map(|(broker, why)| match why {
                    DiskUnknown::NoCapacity => format!("broker {broker} reports no capacity; set --disk-capacity, or run a sidecar with --log-dir"),
                    DiskUnknown::Unreadable(reason) => format!("broker {broker}: {}", reason.as_str()),
                }),
                _ => None,
            }
        };
        Feature { name, works: why_not.is_none(), why_not }
    };
    FEATURES.iter().map(feature).collect()
}
