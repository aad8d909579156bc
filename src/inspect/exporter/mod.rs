//! Asks a running daemon instead of Kafka. That needs no Kafka login, and gives what takes history to know: rates,
//! statuses, roles and forecasts.

mod api;

use std::convert::identity;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::value::RawValue;

use self::api::{Api, Page};
use super::report::{
    ClusterRow, DiskReport, FindingRow, GroupEntry, GroupRow, Health, Item, LagReport, OutageRow, TopicEntry,
    TopicReport, TopicRow,
};
use super::{Error, groups};
use crate::advise::units::{self, duration};
use crate::config;
use crate::config::security::{BaseUrl, Password, Tls};
use crate::http::Client;
use crate::model::Filter;

/// How often to ask whether the daemon has polled again.
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub struct Exporter {
    pub url: BaseUrl,
    /// `None` for all that the daemon watches.
    cluster: Option<String>,
    client: Client,
}

impl Exporter {
    /// Reads the certificates and the password, and connects to nothing yet.
    pub fn new(
        url: BaseUrl,
        cluster: Option<String>,
        tls: &Tls,
        login: Option<&Password>,
        timeout: Duration,
    ) -> Result<Self, config::Error> {
        Ok(Self { url, cluster, client: Client::new(tls, login, timeout)? })
    }

    /// Returns once every cluster has been polled again, so that a gate does not judge what was true before a deploy,
    /// or what a daemon that no longer polls still shows. `false` if `deadline` comes first.
    pub fn await_next_poll(&self, deadline: Option<Instant>) -> Result<bool, Error> {
        let (started, before) = (Instant::now(), self.health(&self.api())?);
        loop {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            thread::sleep(CHECK_EVERY);
            let (api, waited) = (self.api(), started.elapsed());
            let now = self.health(&api)?;
            let is_unchanged = |cluster: &&Item<ClusterRow>| {
                before
                    .clusters
                    .iter()
                    .any(|old| old.name == cluster.name && old.last_poll >= cluster.last_poll)
            };
            let Some(cluster) = now.clusters.iter().find(is_unchanged) else { return Ok(true) };
            if waited > cluster.longest_gap() {
                let what = format!("has not polled {} for {}", units::name(&cluster.name), duration(waited));
                return Err(Error::Failed(api.says(&what)));
            }
        }
    }

    /// The groups that `filter` admits. Their topics and partitions take two more requests each.
    pub fn groups(&self, filter: &Filter, in_detail: bool) -> Result<LagReport, Error> {
        let api = self.api();
        let mut groups = Vec::new();
        for group in self.all_groups(&api)?.into_iter().filter(|group| filter.admits(&group.name)) {
            if in_detail {
                groups.extend(group_in_detail(&api, &group.cluster, &group.name)?);
            } else {
                groups.push(GroupEntry { group, topics: None, partitions: None });
            }
        }
        self.lag_report(&api, groups)
    }

    /// The group of this name in each cluster that has one.
    pub fn group(&self, name: &str) -> Result<LagReport, Error> {
        let api = self.api();
        let mut groups = Vec::new();
        for cluster in &self.health(&api)?.clusters {
            groups.extend(group_in_detail(&api, &cluster.name, name)?);
        }
        let others = if groups.is_empty() { self.all_groups(&api)? } else { Vec::new() };
        let similar_name = groups::nearest(name, others.iter().map(|group| group.name.as_str().into()));
        Ok(LagReport { similar_name, ..self.lag_report(&api, groups)? })
    }

    /// The topic of this name in each cluster that has one.
    pub fn topic(&self, name: &str) -> Result<TopicReport, Error> {
        let api = self.api();
        let mut topics = Vec::new();
        for cluster in &self.health(&api)?.clusters {
            topics.extend(topic_in_detail(&api, &cluster.name, name)?);
        }
        Ok(TopicReport { health: self.health(&api)?, topics })
    }

    pub fn disks(&self) -> Result<DiskReport, Error> {
        let api = self.api();
        let query = Vec::from_iter(self.scope().chain([("sort", "worst")]));
        let disks = api.list("disks", &query, identity)?.unwrap_or_default();
        Ok(DiskReport { health: self.health(&api)?, disks })
    }

    fn api(&self) -> Api<'_> {
        Api::new(&self.client, &self.url)
    }

    fn scope(&self) -> impl Iterator<Item = (&str, &str)> {
        self.cluster.iter().map(|name| ("cluster", name.as_str()))
    }

    /// By name, because that order changes least between two requests.
    fn all_groups(&self, api: &Api) -> Result<Vec<Item<GroupRow>>, Error> {
        Ok(api.list("groups", &Vec::from_iter(self.scope()), identity)?.unwrap_or_default())
    }

    fn lag_report(&self, api: &Api, mut groups: Vec<GroupEntry>) -> Result<LagReport, Error> {
        groups.sort_by_cached_key(|entry| entry.group.worst_first());
        Ok(LagReport { health: self.health(api)?, groups, similar_name: None })
    }

    /// A report asks for this last, so that it misses no outage that began while it was being read.
    fn health(&self, api: &Api) -> Result<Health, Error> {
        #[derive(Deserialize)]
        struct Reply {
            outages: Vec<Item<OutageRow>>,
            next_offset: Option<usize>,
            items: Vec<Box<RawValue>>,
        }
        let mut outages = Vec::new();
        let clusters = api.list("clusters", &Vec::from_iter(self.scope()), |reply: Reply| {
            outages = reply.outages;
            Page { next_offset: reply.next_offset, items: reply.items }
        })?;
        if let Some(clusters) = clusters.filter(|clusters| !clusters.is_empty()) {
            return Ok(Health { clusters, outages });
        }
        let all: Vec<ClusterRow> = api.list("clusters", &[], identity)?.unwrap_or_default();
        let names = Vec::from_iter(all.iter().map(|cluster| cluster.name.as_str())).join(", ");
        Err(match &self.cluster {
            Some(name) if !all.is_empty() => Error::BadQuestion(api.says(&format!(
                "watches no cluster named {}, only {}",
                units::name(name),
                units::name(&names)
            ))),
            _ => Error::Failed(api.says("lists no cluster")),
        })
    }
}

fn group_in_detail(api: &Api, cluster: &str, name: &str) -> Result<Option<GroupEntry>, Error> {
    #[derive(Deserialize)]
    struct Reply {
        group: Item<GroupRow>,
        partitions: Page,
    }
    let (query, mut group) = ([("cluster", cluster), ("group", name)], None);
    let partitions = api.list("group", &query, |reply: Reply| {
        group = Some(reply.group);
        reply.partitions
    })?;
    let Some(group) = group else { return Ok(None) };
    Ok(Some(GroupEntry { group, topics: api.list("group/topics", &query, identity)?, partitions }))
}

fn topic_in_detail(api: &Api, cluster: &str, name: &str) -> Result<Option<TopicEntry>, Error> {
    #[derive(Deserialize)]
    struct Reply {
        topic: Item<TopicRow>,
        findings: Vec<Item<FindingRow>>,
        partitions: Page,
    }
    let (query, mut found) = ([("cluster", cluster), ("topic", name)], None);
    let partitions = api.list("topic", &query, |reply: Reply| {
        found = Some((reply.topic, reply.findings));
        reply.partitions
    })?;
    let Some(((topic, findings), partitions)) = found.zip(partitions) else { return Ok(None) };
    let groups = api.list("topic/groups", &query, identity)?;
    Ok(groups.map(|groups| TopicEntry { topic, findings, groups, partitions }))
}
