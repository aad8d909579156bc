//! Which cluster a command or a daemon's loop is bound to, and when that may change.
//!
//! The first cluster id that the bootstrap addresses agree on is kept, and every connection is checked against it.
//! Otherwise a command could check a change on one cluster and make it on another.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Cause;
use crate::config::Address;

/// Kafka's own ids have 22 characters. A longer one is compared whole, and cut only in messages.
const MAX_SHOWN_ID_CHARS: usize = 80;
const MAX_NEIGHBOURS: usize = 16;

/// One of the IP addresses that a bootstrap address resolves to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Endpoint {
    pub address: Address,
    pub socket: SocketAddr,
}

/// What the bootstrap addresses led to at one moment.
#[derive(Debug, Default)]
pub(super) struct BootstrapIds {
    /// Without the names that did not resolve.
    pub resolved: BTreeMap<Address, Vec<SocketAddr>>,
    /// An endpoint that was asked more than once can appear more than once.
    pub ids: Vec<(Endpoint, String)>,
}

/// Its clones share one state, so all clients that are made from them speak to one cluster.
#[derive(Clone, Default)]
pub struct Binding(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The cluster's id, and where it was first given.
    bound: Option<(Endpoint, String)>,
    /// Before binding, the id that each endpoint last gave. So a bootstrap list that leads to two clusters stays an
    /// error when one of them goes down.
    candidates: BTreeMap<Endpoint, String>,
    /// The bootstrap addresses that have led to the cluster, each with those of its present IP addresses that did.
    sockets: BTreeMap<Address, BTreeSet<SocketAddr>>,
    /// Other clusters that have shared a DNS name or a load balancer with it. They ran alongside it, so none of them
    /// is taken for a rebuild of it.
    neighbours: Vec<String>,
    brokers: Vec<Address>,
}

impl Binding {
    /// The addresses that the cluster last advertised, which unlike the bootstrap list can lead to no other cluster.
    /// Empty until its metadata has been read.
    pub fn brokers(&self) -> Vec<Address> {
        self.state().brokers.clone()
    }

    pub(super) fn set_brokers(&self, brokers: Vec<Address>) {
        self.state().brokers = brokers;
    }

    pub(super) fn is_bound(&self) -> bool {
        self.state().bound.is_some()
    }

    /// Fails if `id`, which `source` gave, is that of another cluster. Some services give none.
    pub(super) fn check(&self, source: impl fmt::Display, id: Option<&str>) -> Result<(), Cause> {
        match (&self.state().bound, id.filter(|id| !id.is_empty())) {
            (Some(bound), Some(id)) if bound.1 != id => Err(wrong_cluster(bound, source, id)),
            _ => Ok(()),
        }
    }

    /// The endpoints that are known to lead to the cluster.
    pub(super) fn confirmed_endpoints(&self) -> BTreeSet<Endpoint> {
        let mut endpoints = BTreeSet::new();
        for (address, sockets) in &self.state().sockets {
            endpoints.extend(sockets.iter().map(|&socket| Endpoint { address: address.clone(), socket }));
        }
        endpoints
    }

    /// Binds to the cluster that `found` shows, or confirms the binding. With `follow_rebuild`, a cluster that has
    /// taken the place of the bound one is bound instead; pass it only when no known broker of that one answers.
    pub(super) fn bind(&self, found: &BootstrapIds, follow_rebuild: bool) -> Result<(), Cause> {
        let mut state = self.state();
        state.forget_unresolved(found);
        let Some(first) = found.ids.first() else { return Ok(()) };
        match state.bound.clone() {
            None => {
                state.candidates.extend(found.ids.iter().cloned());
                let earlier = Vec::from_iter(state.candidates.clone());
                all_agree(first, found.ids.iter().chain(&earlier))?;
                *state = State { bound: Some(first.clone()), ..State::default() };
            }
            Some((_, bound)) if found.ids.iter().any(|(_, id)| *id == bound) => {}
            Some(bound) => {
                let successor =
                    found.ids.iter().find(|(at, id)| follow_rebuild && state.is_successor(at, id));
                let successor = successor.ok_or_else(|| wrong_cluster(&bound, &first.0, &first.1))?;
                all_agree(successor, &found.ids)?;
                let (old, new) = (shown(&bound.1), shown(&successor.1));
                tracing::warn!(%old, %new, address = %successor.0, "following a cluster that was rebuilt");
                *state = State { bound: Some(successor.clone()), ..State::default() };
            }
        }
        state.record(found);
        Ok(())
    }

    /// Records a scan of the bootstrap addresses made while the bound cluster is up. Fails if one leads to another.
    pub(super) fn recheck(&self, found: &BootstrapIds) -> Result<(), Cause> {
        let mut state = self.state();
        state.forget_unresolved(found);
        state.record(found);
        state.bound.as_ref().map_or(Ok(()), |bound| all_agree(bound, &found.ids))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn forget_unresolved(&mut self, found: &BootstrapIds) {
        let is_current = |address: &Address, socket: &SocketAddr| {
            found.resolved.get(address).is_none_or(|current| current.contains(socket))
        };
        self.candidates.retain(|at, _| is_current(&at.address, &at.socket));
        for (address, sockets) in &mut self.sockets {
            sockets.retain(|socket| is_current(address, socket));
        }
    }

    /// Call it only while the bound cluster is alive.
    fn record(&mut self, found: &BootstrapIds) {
        let Some((_, bound)) = &self.bound else { return };
        let (ours, others): (Vec<_>, Vec<_>) = found.ids.iter().partition(|(_, id)| id == bound);
        for (at, _) in &ours {
            self.sockets.entry(at.address.clone()).or_default().insert(at.socket);
        }
        for (at, id) in others {
            // An address that has gone over to the other id entirely may be the first step of a rebuild.
            let known = self.sockets.get(&at.address);
            let shares_address = ours.iter().any(|(endpoint, _)| endpoint.address == at.address)
                || known.is_some_and(|known| !known.is_empty() && !known.contains(&at.socket));
            if shares_address && !self.neighbours.contains(id) && self.neighbours.len() < MAX_NEIGHBOURS {
                self.neighbours.push(id.clone());
            }
        }
    }

    /// Whether `id` comes from where the bound cluster was: the same IP address, or a name that has left all of those.
    fn is_successor(&self, at: &Endpoint, id: &String) -> bool {
        let sockets = self.sockets.get(&at.address);
        sockets.is_some_and(|old| old.is_empty() || old.contains(&at.socket)) && !self.neighbours.contains(id)
    }
}

fn all_agree<'a>(
    (first_at, first_id): &(Endpoint, String),
    all: impl IntoIterator<Item = &'a (Endpoint, String)>,
) -> Result<(), Cause> {
    let Some((at, id)) = all.into_iter().find(|(_, id)| id != first_id) else { return Ok(()) };
    Err(Cause::WrongCluster(format!(
        "the bootstrap addresses lead to two clusters: {first_at} is in cluster {}, and {at} is in cluster {}; \
         list the brokers of one cluster only",
        shown(first_id),
        shown(id)
    )))
}

fn wrong_cluster((bound_at, bound_id): &(Endpoint, String), source: impl fmt::Display, id: &str) -> Cause {
    Cause::WrongCluster(format!(
        "{source} is in cluster {}, not in cluster {} that was first found at {bound_at}; make the bootstrap and \
         advertised addresses lead to one cluster only, or start Plimsoll again if the change is meant",
        shown(id),
        shown(bound_id)
    ))
}

fn shown(id: &str) -> String {
    id.chars().take(MAX_SHOWN_ID_CHARS).flat_map(char::escape_debug).collect()
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address.host.parse::<IpAddr>() {
            Ok(_) => self.address.fmt(f),
            Err(_) => write!(f, "{} ({})", self.address, self.socket.ip()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each endpoint as its name, the last byte of its IP address, and the id that it gives, if it answers.
    fn found(endpoints: &[(&str, u8, Option<&str>)]) -> BootstrapIds {
        let mut found = BootstrapIds::default();
        for &(name, ip, id) in endpoints {
            let at = Endpoint { address: Address::new(name, 9092), socket: ([10, 0, 0, ip], 9092).into() };
            found.resolved.entry(at.address.clone()).or_default().push(at.socket);
            found.ids.extend(id.map(|id| (at, id.to_owned())));
        }
        found
    }

    fn bound(endpoints: &[(&str, u8, Option<&str>)]) -> Binding {
        let binding = Binding::default();
        binding.bind(&found(endpoints), true).unwrap();
        binding
    }

    fn follows(binding: &Binding, endpoints: &[(&str, u8, Option<&str>)]) -> bool {
        let outcome = binding.bind(&found(endpoints), true);
        assert_eq!(outcome.is_ok(), binding.check("a broker", Some("new")).is_ok());
        outcome.is_ok()
    }

    #[test]
    fn a_mixed_list_stays_an_error_until_it_leads_to_one_cluster() {
        let binding = Binding::default();
        for first in [Some("old"), None] {
            let error = binding.bind(&found(&[("a", 1, first), ("a", 2, Some("new"))]), true).unwrap_err();
            let message = error.to_string();
            assert!(message.contains("a:9092 (10.0.0.1) is in cluster old"), "{message}");
            assert!(message.contains("a:9092 (10.0.0.2) is in cluster new"), "{message}");
        }
        assert!(follows(&binding, &[("a", 2, Some("new"))]));
    }

    #[test]
    fn a_cluster_at_another_address_of_the_list_is_never_followed() {
        for name in ["a", "b"] {
            let binding = bound(&[("a", 1, Some("old")), (name, 2, None)]);
            assert!(!follows(&binding, &[("a", 1, None), (name, 2, Some("new"))]));
        }
    }

    #[test]
    fn a_rebuilt_cluster_is_followed_under_its_old_ip_address_or_its_old_name() {
        for ip in [1, 3] {
            let binding = bound(&[("a", 1, Some("old")), ("b", 2, Some("old"))]);
            let rebuilt = [("a", ip, Some("new")), ("b", 2, None)];
            assert!(binding.bind(&found(&rebuilt), false).is_err(), "a command must not follow");
            assert!(follows(&binding, &rebuilt));
        }
    }

    #[test]
    fn a_cluster_that_is_rebuilt_broker_by_broker_is_followed_once_the_old_one_is_gone() {
        let binding = bound(&[("a", 1, Some("old")), ("b", 2, Some("old"))]);
        binding.bind(&found(&[("a", 1, Some("new")), ("b", 2, Some("old"))]), true).unwrap();
        assert!(binding.check("a", Some("new")).is_err());
        assert!(follows(&binding, &[("a", 1, Some("new")), ("b", 2, Some("new"))]));
    }

    #[test]
    fn a_rebuilt_cluster_is_not_followed_while_the_list_is_mixed() {
        let binding = bound(&[("a", 1, Some("old")), ("b", 2, None)]);
        assert!(!follows(&binding, &[("a", 1, Some("new")), ("b", 2, Some("other"))]));
    }

    #[test]
    fn a_cluster_that_shared_a_name_or_a_load_balancer_is_no_successor() {
        let binding = bound(&[("a", 1, Some("old"))]);
        binding.recheck(&found(&[("a", 1, None), ("a", 2, Some("new"))])).unwrap_err();
        assert!(!follows(&binding, &[("a", 2, Some("new"))]));

        let binding = bound(&[("a", 1, Some("old"))]);
        binding.bind(&found(&[("a", 1, Some("new")), ("a", 1, Some("old"))]), true).unwrap();
        assert!(!follows(&binding, &[("a", 1, Some("new"))]));
    }

    #[test]
    fn a_reply_without_an_id_passes_and_an_odd_id_is_escaped() {
        let binding = bound(&[("a", 1, Some("old"))]);
        assert!(binding.check("a", None).is_ok() && binding.check("a", Some("")).is_ok());
        let message = binding.check("a", Some(&"\n".repeat(10_000))).unwrap_err().to_string();
        assert!(!message.contains('\n') && message.len() < 500, "{message}");
    }
}
