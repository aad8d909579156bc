//! A world with one group on one topic, a script of what happens to it, and an exporter that watches.

use std::collections::VecDeque;

use plimsoll::model::*;

use super::consumer::Consumer;
use super::time::{MINUTE, Seconds, duration};
use super::world::World;
use crate::simulator::{Exporter, Kind, Topic};

/// What a run's script says that its group is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truth {
    Is(Status),
    /// This while its wait is past its objective, and `ok` otherwise.
    WhileLate(Status),
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// As a multiple of the run's usual inflow, like `Capacity`.
    Inflow(f64),
    Capacity(f64),
    Stop,
    Start,
    Freeze(usize),
    Rebalance,
    OpenTransaction,
    /// Commits an offset past the end, and stops.
    CommitAhead,
    /// The exporter is down for this long, and comes back without history.
    RestartExporter(Seconds),
    Becomes(Truth),
    /// Another group of this name starts.
    Join(&'static str),
    Change(fn(&mut World)),
}

pub struct Run {
    pub name: String,
    pub world: World,
    pub exporter: Exporter,
    pub usual_inflow: f64,
    pub length: Seconds,
    /// The step of simulated time.
    pub tick: Seconds,
    pub truth: Truth,
    /// When the truth last changed, or the exporter started.
    pub changed_at: Seconds,
    script: VecDeque<(Seconds, Event)>,
    next_poll: Seconds,
}

impl Run {
    /// A healthy group that can read twice the inflow. The world starts `history` before the exporter.
    pub fn new(name: &str, seed: u64, partitions: usize, inflow: f64, history: Seconds) -> Self {
        let mut world = World::new(seed, "t", partitions, inflow);
        world.start_at(-history);
        world.consumers.push(Consumer::new("g", "t", partitions, inflow * 2.0));
        Self {
            name: name.into(),
            world,
            exporter: Exporter::new(Settings::default()),
            usual_inflow: inflow,
            length: 40 * MINUTE,
            tick: 1,
            truth: Truth::Is(Status::Ok),
            changed_at: 0,
            script: VecDeque::new(),
            next_poll: 0,
        }
    }

    pub fn consumer(&mut self) -> &mut Consumer {
        &mut self.world.consumers[0]
    }

    pub fn topic(&mut self) -> &mut Topic {
        &mut self.world.cluster.topics[0]
    }

    /// In records per second to each partition.
    pub fn set_inflow(&mut self, inflow: f64) {
        let topic = self.topic();
        topic.load.records_per_second = inflow * topic.partitions.len() as f64;
    }

    pub fn at(&mut self, time: Seconds, events: impl IntoIterator<Item = Event>) {
        for event in events {
            let place = self.script.partition_point(|(earlier, _)| *earlier <= time);
            self.script.insert(place, (time, event));
        }
    }

    /// Gives the group a rule in the config.
    pub fn configure(&mut self, objective: Seconds, trend_window: Seconds) {
        self.exporter.settings.group_rules = vec![GroupRule {
            selector: Selector::Pattern(Pattern::new("g").unwrap()),
            objective: Some(duration(objective)),
            trend_window: Some(duration(trend_window)),
            page: None,
            labels: Labels::new(),
        }];
    }

    /// Starts the world and the exporter this much earlier.
    pub fn start_earlier(&mut self, by: Seconds) {
        self.world.start_at(self.world.now() - by);
        self.next_poll -= by;
    }

    /// Polls and ticks this far apart, for a run of days.
    pub fn coarsen(&mut self, step: Seconds) {
        (self.exporter.settings.poll_interval, self.tick) = (duration(step), step);
    }

    pub fn is_watched(&self) -> bool {
        self.exporter.has_polled()
    }

    /// The next poll, unless it comes after `limit`.
    pub fn poll_by(&mut self, limit: Seconds) -> Option<Snapshot> {
        // Polls keep their rhythm, but one in four is a moment late.
        let delay = Seconds::from(self.tick == 1 && self.world.cluster.random.u8(..4) == 0);
        while self.world.now() < self.next_poll + delay {
            if self.world.now() >= limit {
                return None;
            }
            let is_distant = self.world.now() < -15 * MINUTE;
            self.world.tick(if is_distant { self.tick.max(MINUTE) } else { self.tick });
            while let Some((_, event)) = self.script.pop_front_if(|(time, _)| *time <= self.world.now()) {
                self.apply(event);
            }
        }
        self.next_poll += self.exporter.settings.poll_interval.as_secs() as Seconds;
        self.exporter.cluster_name = self.name.as_str().into();
        Some(self.world.poll(&mut self.exporter))
    }

    /// The group at the next poll, until the run ends.
    pub fn next_group(&mut self) -> Option<Group> {
        self.poll_by(self.length).map(|mut snapshot| snapshot.groups.remove(0))
    }

    /// The true status, once a trend window has passed since the last change.
    pub fn settled_truth(&self, policy: &GroupPolicy) -> Option<Status> {
        (duration(self.world.now() - self.changed_at) > policy.trend_window).then(|| match self.truth {
            Truth::WhileLate(_) if self.world.wait() <= policy.objective => Status::Ok,
            Truth::Is(status) | Truth::WhileLate(status) => status,
        })
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Inflow(factor) => self.set_inflow(self.usual_inflow * factor),
            Event::Capacity(factor) => self.consumer().capacity = self.usual_inflow * factor,
            Event::Stop => self.consumer().stop(),
            Event::Start => self.consumer().start(),
            Event::Freeze(partition) => self.consumer().partitions[partition].frozen = true,
            Event::Rebalance => self.consumer().rebalancing = true,
            Event::OpenTransaction => {
                let now = self.world.cluster.now;
                self.topic().log(0).append(Kind::Open, [Some(now)]);
            }
            Event::CommitAhead => {
                self.consumer().stop();
                self.consumer().partitions[0].commit = Some(1 << 40);
            }
            Event::RestartExporter(pause) => {
                self.exporter.restart();
                self.next_poll = self.world.now() + pause;
                self.changed_at = self.next_poll;
            }
            Event::Join(name) => self.world.join(name),
            Event::Change(change) => change(&mut self.world),
            Event::Becomes(truth) => {
                (self.truth, self.changed_at) = (truth, self.changed_at.max(self.world.now()));
            }
        }
    }
}
