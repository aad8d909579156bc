//! OffsetFetch with `require_stable`, used only to learn whether a coordinator is ready to answer.

use kacrab_protocol::generated::offset_fetch_request::OffsetFetchRequestGroup;
use kacrab_protocol::generated::{ApiKey, ErrorCode, OffsetFetchRequestData};

use super::{Partial, name, text};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::Name;

const API: ApiKey = ApiKey::OffsetFetch;

/// Those of `groups` for which this broker is a coordinator that has caught up. They need not exist, and
/// none is created.
///
/// A plain OffsetFetch is answered from the high watermark of the offsets partition, which trails after a
/// failover. With `require_stable`, the answer waits until the high watermark has reached the end of the log.
pub async fn coordinated_groups(link: &mut Link, groups: &[Name]) -> Result<Partial<Name>, Error> {
    let version = link.version(API, 2..=9).await?;
    let request = || OffsetFetchRequestData::default().with_require_stable(version >= 7);
    let ids = groups.iter().map(|group| text(group));
    let codes: Vec<(Name, i16)> = if version >= 8 {
        let groups = ids.map(|id| OffsetFetchRequestGroup::default().with_group_id(id)).collect();
        let reply = link.call(&request().with_groups(groups), version).await?;
        reply.groups.iter().map(|group| (name(&group.group_id), group.error_code)).collect()
    } else {
        let requests = Vec::from_iter(ids.map(|id| request().with_group_id(id)));
        let replies = link.call_each(&requests, version).await?;
        groups.iter().cloned().zip(replies.iter().map(|reply| reply.error_code)).collect()
    };
    let mut answer = Partial::with_capacity(groups.len());
    for (group, code) in codes {
        if code == ErrorCode::GroupIdNotFound.code() || answer.check_item(link, API, &group, code) {
            answer.items.push(group);
        }
    }
    Ok(answer)
}
