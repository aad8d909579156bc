//! A consumer group that reads one topic at a limited pace, and commits now and then.

use fastrand::Rng;
use plimsoll::model::*;

use super::time::Seconds;
use crate::simulator::{StoredGroup, Topic};

pub struct Consumer {
    pub name: String,
    pub topic: &'static str,
    pub kind: GroupKind,
    /// The records per second that it can read from each partition.
    pub capacity: f64,
    /// `None` if it never commits.
    pub commit_period: Option<f64>,
    /// Each period is longer by a random share, up to this.
    pub commit_jitter: f64,
    /// Zero for a group that commits without joining.
    pub members: usize,
    pub client_id: &'static str,
    /// 1 for a client that commits the offset of the last record that it has read.
    pub commit_short_by: i64,
    pub running: bool,
    pub rebalancing: bool,
    pub epoch: i32,
    pub partitions: Vec<Progress>,
    /// A topic that it once read, and on which its commits stay at 0.
    pub left_topic: Option<&'static str>,
}

/// How far it has got on one partition.
#[derive(Clone, Default)]
pub struct Progress {
    pub position: f64,
    pub commit: Option<i64>,
    pub frozen: bool,
    pub next_commit: f64,
}

impl Consumer {
    pub fn new(name: &str, topic: &'static str, partitions: usize, capacity: f64) -> Self {
        Self {
            name: name.into(),
            topic,
            kind: GroupKind::Classic,
            capacity,
            commit_period: Some(5.0),
            commit_jitter: 0.0,
            members: 1,
            client_id: "client",
            commit_short_by: 0,
            running: true,
            rebalancing: false,
            epoch: 1,
            partitions: vec![Progress { next_commit: f64::MIN, ..Progress::default() }; partitions],
            left_topic: None,
        }
    }

    pub fn work(&mut self, topic: &Topic, seconds: Seconds, now: Seconds, rng: &mut Rng) {
        if !self.running || self.rebalancing {
            return;
        }
        let now = now as f64;
        for (partition, log) in
            self.partitions.iter_mut().zip(topic.logs()).filter(|(partition, _)| !partition.frozen)
        {
            let reach = partition.position.max(log.start as f64) + self.capacity * seconds as f64;
            partition.position = reach.min(log.stable() as f64);
            if let Some(period) = self.commit_period.filter(|_| now >= partition.next_commit) {
                partition.commit = Some((partition.position as i64 - self.commit_short_by).max(0));
                let due = if now - partition.next_commit < 1.0 { partition.next_commit } else { now };
                partition.next_commit = due + period * (1.0 + self.commit_jitter * rng.f64());
            }
        }
    }

    /// As in a crash: what it had not committed is read again.
    pub fn stop(&mut self) {
        self.running = false;
        self.epoch += 1;
        self.partitions
            .iter_mut()
            .for_each(|partition| partition.position = partition.commit.unwrap_or(0) as f64);
    }

    pub fn start(&mut self) {
        self.running = true;
        self.epoch += 1;
    }

    fn state(&self) -> GroupState {
        match self.kind {
            _ if !self.running || self.members == 0 => GroupState::Empty,
            _ if !self.rebalancing => GroupState::Stable,
            GroupKind::Classic => GroupState::PreparingRebalance,
            _ => GroupState::Reconciling,
        }
    }

    /// The group as its coordinator has it.
    pub fn group(&self) -> StoredGroup {
        let member = |number: usize| Member {
            id: format!("member-{number}-{}", self.epoch),
            client_id: format!("{}-{number}", self.client_id),
            assignment: vec![TopicPartitions {
                topic: self.topic.into(),
                partitions: (number as i32..self.partitions.len() as i32).step_by(self.members).collect(),
            }],
            ..Member::default()
        };
        let commits = (0..)
            .zip(&self.partitions)
            .filter_map(|(number, partition)| Some(((self.topic, number), partition.commit?)));
        StoredGroup {
            commits: commits.chain(self.left_topic.map(|topic| ((topic, 0), 0))).collect(),
            members: (0..if self.running { self.members } else { 0 }).map(member).collect(),
            state: Some(self.state()),
            epoch: (self.kind != GroupKind::Classic).then_some(self.epoch),
            ..StoredGroup::default()
        }
    }
}
