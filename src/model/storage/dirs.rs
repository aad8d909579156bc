//! The log directories that one broker has reported.

use super::footprint::observe_size;
use super::missing::missing_replicas;
use crate::model::topics::Topics;
use crate::model::{
    BrokerId, Context, LogDirReading, Name, Period, Poll, Problem, Reading, Reason, ReplicaSize, Timestamp,
    TopicReplicas, Volume,
};

/// No broker has more, and each costs a forecast.
const MAX_DIRS: usize = 1024;

#[derive(Default)]
pub(super) struct BrokerDirs {
    pub dirs: Vec<Dir>,
    pub asked_at: Timestamp,
    /// The last poll that brought replica sizes.
    pub sized: Option<Poll>,
    first_sized: Option<Poll>,
    pub failure: Option<Reason>,
    /// Why the last sizes were rejected.
    pub missing: Option<Problem>,
    answered: Option<Poll>,
}

pub(super) struct Dir {
    pub path: String,
    pub online: bool,
    pub volume: Option<Volume>,
    /// In a sidecar, the path at which it sees this directory.
    pub mount: Option<String>,
    contents: Option<Reading<DirContents>>,
}

/// Every replica in a directory, watched or not.
pub(super) struct DirContents {
    pub bytes: u64,
    /// Sorted by name.
    pub holdings: Vec<TopicInDir>,
    replicas: Vec<ReplicaSize>,
    read_at: Timestamp,
}

/// One topic's replicas in a directory.
pub(super) struct TopicInDir {
    pub topic: Name,
    pub bytes: u64,
    /// From one size to the next, for a topic whose offsets or settings tell nothing.
    pub measured_growth: Option<f32>,
    first: u32,
    count: u32,
}

impl BrokerDirs {
    pub fn is_fresh(&self, poll: Poll) -> bool {
        self.answered.is_some_and(|answered| Period::EVERY_POLL.is_fresh(answered, poll))
    }

    /// It takes two readings of sizes to tell how large the newest records are.
    pub fn was_sized_once(&self) -> bool {
        self.sized.is_some() && self.sized == self.first_sized
    }

    /// Returns what is wrong with a reply that came without an error.
    pub fn observe(
        &mut self,
        topics: &mut Topics,
        broker: BrokerId,
        readings: Result<Vec<LogDirReading>, Reason>,
        context: &Context,
    ) -> Option<Problem> {
        self.asked_at = context.now;
        let readings =
            readings.and_then(|dirs| if dirs.len() > MAX_DIRS { Err(Reason::Malformed) } else { Ok(dirs) });
        self.failure = readings.as_ref().err().copied();
        let mut readings = readings.ok()?;
        // Redpanda lists object storage as a directory.
        readings.retain(|reading| !reading.path.starts_with("remote://"));
        readings.sort_by(|a, b| a.path.cmp(&b.path));
        readings.dedup_by(|a, b| a.path == b.path);
        self.answered = Some(context.poll);
        for reading in &mut readings {
            let is_possible = |own: &Volume| own.total_bytes > 0 && own.usable_bytes <= own.total_bytes;
            reading.volume = reading.volume.filter(|volume| reading.online && is_possible(volume));
        }

        // One short list after a good one may only have raced with a new or deleted topic.
        let may_be_a_race = self.missing.is_none() && self.sized.is_some();
        if readings.iter().all(|reading| reading.topics.is_some() || !reading.online) {
            self.missing = missing_replicas(broker, &readings, topics, context);
            if self.missing.is_none() {
                self.sized = Some(context.poll);
                self.first_sized = self.first_sized.or(self.sized);
            }
        }
        let problem = self.missing.clone().filter(|_| !may_be_a_race);

        let mut known = std::mem::take(&mut self.dirs);
        for LogDirReading { path, online, volume, topics: listed } in readings {
            let place = known.binary_search_by(|dir| dir.path.cmp(&path)).ok();
            let (mount, earlier) =
                place.map_or((None, None), |place| (known[place].mount.take(), known[place].contents.take()));
            // Sizes that came with a volume were not checked for missing replicas, so they must not become the
            // level if a later reply has no volume.
            let lost_volume = volume.is_none() && place.is_some_and(|place| known[place].volume.is_some());
            let earlier = earlier.filter(|_| !lost_volume || context.settings.capacities.is_empty());
            let contents = match listed.filter(|_| self.missing.is_none()) {
                _ if !online || problem.is_some() => None,
                Some(listed) => {
                    let earlier = earlier.as_ref().map(|earlier| &earlier.value);
                    let value = DirContents::new(topics, broker, listed, earlier, context);
                    Some(Reading { value, poll: context.poll })
                }
                None => earlier,
            };
            self.dirs.push(Dir { path, online, volume, mount, contents });
        }
        problem
    }
}

impl Dir {
    pub fn contents(&self, poll: Poll) -> Option<&DirContents> {
        self.contents.as_ref()?.fresh(Period::SIZES, poll)
    }

    pub fn was_sized_in(&self, poll: Poll) -> bool {
        self.contents.as_ref().is_some_and(|contents| contents.poll == poll)
    }
}

impl DirContents {
    fn new(
        topics: &mut Topics,
        broker: BrokerId,
        mut listed: Vec<TopicReplicas>,
        earlier: Option<&Self>,
        context: &Context,
    ) -> Self {
        listed.retain(|topic| !topic.replicas.is_empty());
        listed.sort_unstable_by(|a, b| a.topic.cmp(&b.topic));
        let mut contents = Self {
            bytes: 0,
            holdings: Vec::with_capacity(listed.len()),
            replicas: Vec::with_capacity(listed.iter().map(|topic| topic.replicas.len()).sum()),
            read_at: context.now,
        };
        let seconds = earlier.map_or(0.0, |earlier| context.now.since(earlier.read_at).as_secs_f32());
        let mut earlier = earlier.iter().flat_map(|earlier| &earlier.holdings).peekable();

        for TopicReplicas { mut topic, replicas } in listed {
            if let Some(state) = topics.get_mut(&topic) {
                topic = state.name.clone();
                for replica in replicas.iter().filter(|replica| !replica.future) {
                    if let Some(partition) = state.partition_mut(replica.partition) {
                        observe_size(partition, broker, replica.bytes, context);
                    }
                }
            }
            let bytes = replicas.iter().map(|replica| replica.bytes).fold(0, u64::saturating_add);
            while earlier.next_if(|holding| holding.topic < topic).is_some() {}
            let before = earlier.next_if(|holding| holding.topic == topic).filter(|_| seconds > 0.0);
            let measured_growth = before.map(|before| {
                let latest = (bytes as f64 - before.bytes as f64) as f32 / seconds;
                before.measured_growth.map_or(latest, |growth| growth.midpoint(latest))
            });
            let (first, count) = (contents.replicas.len() as u32, replicas.len() as u32);
            contents.holdings.push(TopicInDir { topic, bytes, measured_growth, first, count });
            contents.replicas.extend(replicas);
            contents.bytes = contents.bytes.saturating_add(bytes);
        }
        contents
    }

    pub fn replicas(&self, holding: &TopicInDir) -> &[ReplicaSize] {
        &self.replicas[holding.first as usize..][..holding.count as usize]
    }
}
