//! Notices metadata from a broker that is cut off from the controller.
//!
//! Such a broker goes on giving the leaders, settings and offsets that it last knew, with no error. Only the
//! other brokers can tell: they no longer count it among the live.

use std::collections::BTreeSet;

use crate::advise::plan::cut::{Doubt, Remedy};
use crate::kafka::{Admin, Error, Lane, Link, api};
use crate::model::BrokerId;

/// Asks every broker that `cluster` knows which brokers are live. One that does not answer says nothing here.
pub(in crate::cli) async fn find_stale_broker(cluster: &mut Admin) -> Option<Doubt> {
    let known = BTreeSet::from_iter(cluster.brokers());
    let mut views = Vec::new();
    let take = |broker, (), live: Result<Vec<BrokerId>, Error>| {
        views.extend(
            live.ok().filter(|live| !live.is_empty()).map(|live| (broker, BTreeSet::from_iter(live))),
        );
    };
    let ask = async |link: &mut Link, (): &()| api::live_brokers(link).await;
    cluster.scatter(Lane::Lag, known.iter().map(|broker| (*broker, ())), ask, take).await;
    views.sort();

    let dropped = views.iter().find_map(|(broker, live)| {
        let stale = *known.difference(live).next()?;
        let why = format!(
            "broker {broker} does not count broker {stale} among the live, so broker {stale} may be cut off \
             from the controller and give outdated answers"
        );
        Some(Doubt { why, remedy: Remedy::AvoidBroker(stale) })
    });
    // A broker that has just joined may lead partitions and coordinate groups already.
    dropped.or_else(|| {
        let new = views.iter().find_map(|(_, live)| live.difference(&known).next())?;
        let why =
            format!("the brokers disagree on whether broker {new} is live, so some answers are outdated");
        Some(Doubt { why, remedy: Remedy::Retry })
    })
}
