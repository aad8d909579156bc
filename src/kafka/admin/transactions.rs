//! Follows open transactions from their partitions' leaders to their coordinators.

use std::collections::BTreeSet;

use super::client::{Admin, LinkKind, batched};
use crate::kafka::{Error, Link, api};
use crate::model::{BrokerId, Name, PartitionRef, TransactionOwner};

type Owners = Vec<(PartitionRef, TransactionOwner)>;

impl Admin {
    /// Whose transaction holds each partition at its last stable offset, as far as the ACLs and the brokers allow.
    /// Each broker gets at most three requests. They go over the links for records, so that a broker which does not
    /// answer them keeps its lag readable.
    pub async fn transaction_owners(
        &mut self,
        mut partitions: Vec<(PartitionRef, i64)>,
        mut on_error: impl FnMut(Error),
    ) -> Owners {
        partitions.sort_by(|(a, _), (b, _)| a.topic.cmp(&b.topic));
        let jobs = batched(partitions.into_iter().map(|asked| (asked.0.leader, asked)), usize::MAX);
        let ask = async |link: &mut Link, asked: &Vec<_>| api::producers(link, asked).await;
        let mut owners: Owners =
            self.gather(jobs, ask, &mut on_error).await.into_iter().map(|(_, owner)| owner).collect();
        if owners.is_empty() {
            return owners;
        }

        let producers =
            Vec::from_iter(BTreeSet::from_iter(owners.iter().map(|(_, owner)| owner.producer_id)));
        let jobs = Vec::from_iter(self.answering().map(|broker| (broker, ())));
        let ask = async |link: &mut Link, _: &()| api::transactional_ids(link, &producers).await;
        let ids = self.gather(jobs, ask, &mut on_error).await;

        let jobs = batched(ids.iter().map(|(coordinator, (_, id))| (*coordinator, id.clone())), usize::MAX);
        let ask = async |link: &mut Link, ids: &Vec<Name>| api::ongoing_transactions(link, ids).await;
        let ongoing = self.gather(jobs, ask, &mut on_error).await;

        for (at, owner) in &mut owners {
            let listed = ids.iter().find(|(_, (producer, _))| *producer == owner.producer_id);
            owner.transactional_id = listed.map(|(_, (_, id))| id.clone());
            // A producer can have left one transaction hanging here, and be at work on another elsewhere.
            let described = ongoing.iter().map(|(_, ongoing)| ongoing).find(|ongoing| {
                let mut written = ongoing.partitions.iter().filter(|written| written.topic == at.topic);
                ongoing.producer_id == owner.producer_id
                    && written.any(|written| written.partitions.contains(&at.partition))
            });
            owner.ongoing = described.map(|ongoing| ongoing.transaction);
        }
        owners
    }

    /// The items of all replies, each with the broker that gave it.
    async fn gather<J, T>(
        &mut self,
        jobs: Vec<(BrokerId, J)>,
        ask: impl AsyncFn(&mut Link, &J) -> Result<Vec<T>, Error>,
        on_error: &mut impl FnMut(Error),
    ) -> Vec<(BrokerId, T)> {
        let mut all = Vec::new();
        let on_result = |broker, _, result: Result<Vec<T>, Error>| match result {
            Ok(items) => all.extend(items.into_iter().map(|item| (broker, item))),
            Err(error) => on_error(error),
        };
        self.ask_each(LinkKind::Reads, jobs, ask, on_result).await;
        all
    }
}
