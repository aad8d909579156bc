//! What the brokers support, and what their ACLs allow. These requests create nothing, and return no record.

use std::collections::BTreeMap;

use kacrab_protocol::generated::ApiKey;

use super::client::Admin;
use crate::kafka::{Error, Link, api};
use crate::model::{
    BrokerId, Fetch, FetchRequest, GroupKind, Isolation, Name, OffsetKind, PartitionRef, Right,
};

/// Something that a broker can be too old for, or a hosted service can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    Offsets,
    Fetch,
    Configs,
    Sizes,
    Reassignments,
    ConsumerGroups,
    ShareLag,
    StreamsGroups,
}

/// The oldest version of each API that will do.
const REQUIRED_VERSIONS: [(Capability, ApiKey, i16); 11] = [
    (Capability::Offsets, ApiKey::ListGroups, 0),
    (Capability::Offsets, ApiKey::DescribeGroups, 0),
    (Capability::Offsets, ApiKey::OffsetFetch, 2),
    (Capability::Offsets, ApiKey::ListOffsets, 1),
    (Capability::Fetch, ApiKey::Fetch, 4),
    (Capability::Configs, ApiKey::DescribeConfigs, 1),
    (Capability::Sizes, ApiKey::DescribeLogDirs, 1),
    (Capability::Reassignments, ApiKey::ListPartitionReassignments, 0),
    (Capability::ConsumerGroups, ApiKey::ConsumerGroupDescribe, 0),
    (Capability::ShareLag, ApiKey::DescribeShareGroupOffsets, 1),
    (Capability::StreamsGroups, ApiKey::StreamsGroupDescribe, 0),
];

impl Admin {
    /// For each broker, what it cannot do and why, or the error if it does not answer.
    pub async fn missing_capabilities(
        &mut self,
    ) -> BTreeMap<BrokerId, Result<Vec<(Capability, Error)>, Error>> {
        let ask = async |link: &mut Link| {
            api::live_brokers(link).await?;
            let mut missing = Vec::new();
            for (capability, api, oldest) in REQUIRED_VERSIONS {
                if let Err(error) = link.version(api, oldest..=i16::MAX).await {
                    missing.push((capability, error));
                }
            }
            Ok(missing)
        };
        self.ask_all(ask).await
    }

    /// The groups or topics among `names` on which `acl` is denied.
    ///
    /// A broker checks ACLs before it checks that a resource exists, or that it is the leader or coordinator. So any
    /// broker can be asked, and a made-up name shows whether an ACL covers every name.
    pub async fn denied_names(&mut self, acl: Right, names: &[Name]) -> Result<Vec<Name>, Error> {
        let link = self.any_link()?;
        let first_partition = |topic: &Name| PartitionRef {
            topic: topic.clone(),
            topic_id: None,
            partition: 0,
            leader: 0,
            leader_epoch: None,
        };
        let partitions = Vec::from_iter(names.iter().map(first_partition));
        let refusals = match acl {
            Right::DESCRIBE_GROUP => api::describe_groups(link, GroupKind::Classic, names).await?.refusals,
            Right::DESCRIBE_TOPIC_CONFIGS => api::topic_configs(link, names).await?.refusals,
            Right::READ_TOPIC => {
                let past_the_end =
                    |partition| Fetch { partition, offset: i64::MAX, max_bytes: 1, wanted: Vec::new() };
                let partitions = partitions.into_iter().map(past_the_end).collect();
                let request =
                    FetchRequest { broker: 0, isolation: Isolation::Uncommitted, max_bytes: 1, partitions };
                api::fetch(link, &request).await?.refusals
            }
            _ => api::list_offsets(link, OffsetKind::End, &partitions).await?.refusals,
        };
        let denied = refusals.into_iter().filter(|refusal| refusal.error.missing_acl().is_some());
        Ok(denied.map(|refusal| refusal.name).collect())
    }
}
