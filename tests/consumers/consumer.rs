//! A consumer group that reads one topic at a limited pace, and commits now and then.

use fastrand::Rng;
use plimsoll::model::*;

use crate::Seconds;
use crate::log::Log;

pub struct Consumer {
    pub name: Name,
    pub topic: Name,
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
    pub seats: Vec<Seat>,
    /// A topic that it once read, and on which its commits stay at 0.
    pub left_topic: Option<Name>,
}

#[derive(Clone, Default)]
pub struct Seat {
    pub position: f64,
    pub commit: Option<i64>,
    pub frozen: bool,
    pub next_commit: f64,
}

impl Consumer {
    pub fn new(name: &str, topic: &str, partitions: usize, capacity: f64) -> Self {
        Self {
            name: name.into(),
            topic: topic.into(),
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
            seats: vec![Seat { next_commit: f64::MIN, ..Seat::default() }; partitions],
            left_topic: None,
        }
    }

    pub fn work(&mut self, logs: &[Log], seconds: Seconds, now: Seconds, rng: &mut Rng) {
        if !self.running || self.rebalancing {
            return;
        }
        let now = now as f64;
        for (seat, log) in self.seats.iter_mut().zip(logs).filter(|(seat, _)| !seat.frozen) {
            let reach = seat.position.max(log.start as f64) + self.capacity * seconds as f64;
            seat.position = reach.min(log.stable() as f64);
            if let Some(period) = self.commit_period.filter(|_| now >= seat.next_commit) {
                seat.commit = Some((seat.position as i64 - self.commit_short_by).max(0));
                let due = if now - seat.next_commit < 1.0 { seat.next_commit } else { now };
                seat.next_commit = due + period * (1.0 + self.commit_jitter * rng.f64());
            }
        }
    }

    /// As in a crash: what it had not committed is read again.
    pub fn stop(&mut self) {
        self.running = false;
        self.epoch += 1;
        self.seats.iter_mut().for_each(|seat| seat.position = seat.commit.unwrap_or(0) as f64);
    }

    pub fn start(&mut self) {
        self.running = true;
        self.epoch += 1;
    }

    pub fn state(&self) -> GroupState {
        match self.kind {
            _ if !self.running || self.members == 0 => GroupState::Empty,
            _ if !self.rebalancing => GroupState::Stable,
            GroupKind::Classic => GroupState::PreparingRebalance,
            _ => GroupState::Reconciling,
        }
    }

    pub fn describe(&self) -> GroupDescription {
        let member = |number: usize| Member {
            id: format!("member-{number}-{}", self.epoch),
            client_id: format!("{}-{number}", self.client_id),
            assignment: vec![TopicPartitions {
                topic: self.topic.clone(),
                partitions: (number as i32..self.seats.len() as i32).step_by(self.members).collect(),
            }],
            ..Member::default()
        };
        GroupDescription {
            name: self.name.clone(),
            kind: self.kind,
            state: self.state(),
            epoch: (self.kind != GroupKind::Classic).then_some(self.epoch),
            members: (0..if self.running { self.members } else { 0 }).map(member).collect(),
            assigns_partitions: true,
        }
    }

    pub fn commits(&self) -> GroupCommits {
        let commit = |partition, offset| Commit { partition, offset, share_lag: None };
        let read =
            (0..).zip(&self.seats).filter_map(|(partition, seat)| Some(commit(partition, seat.commit?)));
        let mut topics = vec![TopicCommits { topic: self.topic.clone(), partitions: read.collect() }];
        topics.extend(
            self.left_topic.clone().map(|topic| TopicCommits { topic, partitions: vec![commit(0, 0)] }),
        );
        GroupCommits { group: self.name.clone(), topics }
    }
}
