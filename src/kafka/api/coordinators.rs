//! FindCoordinator, for the few groups that no broker lists.

use kacrab_protocol::generated::{ApiKey, FindCoordinatorRequestData};

use super::{Partial, name, text};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::{BrokerId, Name};

const API: ApiKey = ApiKey::FindCoordinator;

/// This creates `__consumer_offsets` where it is missing, so callers first make sure that it exists.
pub async fn find_coordinators(link: &mut Link, groups: &[Name]) -> Result<Partial<(Name, BrokerId)>, Error> {
    let version = link.version(API, 0..=6).await?;
    let keys = groups.iter().map(|group| text(group));
    let mut answer = Partial::with_capacity(groups.len());
    if version >= 4 {
        let request = FindCoordinatorRequestData::default().with_coordinator_keys(keys.collect());
        for found in link.call(&request, version).await?.coordinators {
            if answer.check_item(link, API, found.key.as_str(), found.error_code) {
                answer.items.push((name(&found.key), found.node_id));
            }
        }
    } else {
        let requests: Vec<_> = keys.map(|key| FindCoordinatorRequestData::default().with_key(key)).collect();
        for (group, found) in groups.iter().zip(link.call_each(&requests, version).await?) {
            if answer.check_item(link, API, group, found.error_code) {
                answer.items.push((group.clone(), found.node_id));
            }
        }
    }
    Ok(answer)
}
