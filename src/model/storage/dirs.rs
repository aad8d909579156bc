//! The log directories that one broker has described, and the check that its list of replicas is complete.

use crate::model::topics::Topics;
use crate::model::{
    BrokerId, Context, LogDirReading, Name, Period, Poll, Problem, Reading, Reason, ReplicaSize, Timestamp,
    TopicReplicas, Volume, is_probe_topic,
};

/// No real broker has more log directories. Each costs a forecast, so a longer list is rejected.
const MAX_DIRS: usize = 1024;

#[derive(Default)]
pub(super) struct BrokerDirs {
    /// Sorted by path.
    pub dirs: Vec<Dir>,
    pub asked_at: Timestamp,
    /// The last poll that brought replica sizes.
    pub sizes_read: Option<Poll>,
    sizes_first_read: Option<Poll>,
    /// Why the last request failed.
    pub failure: Option<Reason>,
    /// Why the last sizes were rejected.
    pub incomplete: Option<Problem>,
    answered: Option<Poll>,
}

pub(super) struct Dir {
    pub path: String,
    pub online: bool,
    pub volume: Option<Volume>,
    /// The path at which a sidecar sees this directory.
    pub mount: Option<String>,
    contents: Option<Reading<DirContents>>,
}

/// Every replica in a directory, also those of topics that are not watched.
pub(super) struct DirContents {
    pub bytes: u64,
    /// Sorted by name.
    pub topics: Vec<TopicInDir>,
    /// The replicas of all topics in one list, to save an allocation for each topic.
    replicas: Vec<ReplicaSize>,
    read_at: Timestamp,
}

/// One topic's replicas in a directory.
pub(super) struct TopicInDir {
    pub name: Name,
    pub bytes: u64,
    /// Bytes a second between readings of sizes. It is shown for a topic that has no projection.
    pub measured_growth: Option<f32>,
    first_replica: u32,
    replica_count: u32,
}

impl BrokerDirs {
    pub fn is_fresh(&self, poll: Poll) -> bool {
        self.answered.is_some_and(|answered| Period::EVERY_POLL.is_fresh(answered, poll))
    }

    /// It takes two readings of sizes to tell how large the newest records are, so the second is not put off.
    pub fn needs_second_sizes(&self) -> bool {
        self.sizes_read.is_some() && self.sizes_read == self.sizes_first_read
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
            let is_possible =
                |volume: &Volume| volume.total_bytes > 0 && volume.usable_bytes <= volume.total_bytes;
            reading.volume = reading.volume.filter(|volume| reading.online && is_possible(volume));
        }

        // The first incomplete list after a good one may be due to a topic that was just created or deleted. It
        // is ignored, and the earlier sizes are kept until the next poll asks again.
        let may_be_a_race = self.incomplete.is_none() && self.sizes_read.is_some();
        if readings.iter().all(|reading| reading.topics.is_some() || !reading.online) {
            self.incomplete = missing_replicas(broker, &readings, topics, context);
            if self.incomplete.is_none() {
                self.sizes_read = Some(context.poll);
                self.sizes_first_read = self.sizes_first_read.or(self.sizes_read);
            }
        }
        let problem = self.incomplete.clone().filter(|_| !may_be_a_race);

        let mut known = std::mem::take(&mut self.dirs);
        for LogDirReading { path, online, volume, topics: listed } in readings {
            let index = known.binary_search_by(|dir| dir.path.cmp(&path)).ok();
            let (mount, earlier) =
                index.map_or((None, None), |index| (known[index].mount.take(), known[index].contents.take()));
            // Sizes that came with a volume were not checked for missing replicas, so they must not become the
            // level if a later reply has no volume.
            let lost_volume = volume.is_none() && index.is_some_and(|index| known[index].volume.is_some());
            let earlier = earlier.filter(|_| !lost_volume || context.settings.capacities.is_empty());
            let contents = match listed.filter(|_| self.incomplete.is_none()) {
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

    pub fn has_sizes_from(&self, poll: Poll) -> bool {
        self.contents.as_ref().is_some_and(|contents| contents.poll == poll)
    }
}

impl DirContents {
    /// Also tells each watched partition the size of its replica here.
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
            topics: Vec::with_capacity(listed.len()),
            replicas: Vec::with_capacity(listed.iter().map(|topic| topic.replicas.len()).sum()),
            read_at: context.now,
        };
        let seconds = earlier.map_or(0.0, |earlier| context.now.since(earlier.read_at).as_secs_f32());
        let mut earlier = earlier.iter().flat_map(|earlier| &earlier.topics).peekable();

        for TopicReplicas { topic: mut name, replicas } in listed {
            if let Some(topic) = topics.get_mut(&name) {
                // Share the name's allocation with the topic.
                name = topic.name.clone();
                for replica in replicas.iter().filter(|replica| !replica.future) {
                    if let Some(partition) = topic.partition_mut(replica.partition) {
                        partition.observe_size(broker, replica.bytes, context.poll);
                    }
                }
            }
            let bytes = replicas.iter().map(|replica| replica.bytes).fold(0, u64::saturating_add);
            while earlier.next_if(|topic| topic.name < name).is_some() {}
            let before = earlier.next_if(|topic| topic.name == name).filter(|_| seconds > 0.0);
            let measured_growth = before.map(|before| {
                let latest = (bytes as f64 - before.bytes as f64) as f32 / seconds;
                before.measured_growth.map_or(latest, |growth| growth.midpoint(latest))
            });
            let (first_replica, replica_count) = (contents.replicas.len() as u32, replicas.len() as u32);
            contents.topics.push(TopicInDir { name, bytes, measured_growth, first_replica, replica_count });
            contents.replicas.extend(replicas);
            contents.bytes = contents.bytes.saturating_add(bytes);
        }
        contents
    }

    pub fn replicas(&self, topic: &TopicInDir) -> &[ReplicaSize] {
        &self.replicas[topic.first_replica as usize..][..topic.replica_count as usize]
    }
}

/// Checks a reply with sizes against the replicas that the metadata gives the broker. `None` if it can be used.
///
/// A reply can lack them without any error: Redpanda refuses DescribeLogDirs by listing its directory as empty.
/// Added up, such a list would look like an empty disk.
fn missing_replicas(
    broker: BrokerId,
    readings: &[LogDirReading],
    topics: &Topics,
    context: &Context,
) -> Option<Problem> {
    // The other shards ask for some replicas only, and show no disks.
    if !context.settings.shard.is_first() {
        return None;
    }
    let expected = topics.replica_counts(broker);
    let online = || readings.iter().filter(|dir| dir.online);
    let listed = || online().flat_map(|dir| dir.topics.iter().flatten());
    let problem = |reason, message| Some(Problem { reason, missing_right: None, message });

    let is_empty = listed().all(|topic| topic.replicas.is_empty());
    if is_empty && expected.assigned > 0 && readings.iter().all(|dir| dir.online) {
        let message = format!(
            "broker {broker} has replicas, but its reply to DescribeLogDirs lists none; \
             check the ACL for Describe on the cluster"
        );
        return problem(Reason::Unauthorized, message);
    }

    // A topic that is being created or deleted also makes a list short for a moment. So a short one is
    // rejected only where its sum would be the disk's level.
    if context.settings.capacities.is_empty() || online().all(|dir| dir.volume.is_some()) {
        return None;
    }
    let found: usize = listed().map(|topic| count_in_sync(topic, broker, topics)).sum();
    if found >= expected.in_sync as usize {
        return None;
    }
    let message = format!(
        "broker {broker} has {} replicas in sync, but its reply to DescribeLogDirs lists {found}",
        expected.in_sync
    );
    problem(Reason::Unavailable, message)
}

/// Of a topic that is not watched, all current replicas are taken to be in sync.
fn count_in_sync(listed: &TopicReplicas, broker: BrokerId, topics: &Topics) -> usize {
    let current = listed.replicas.iter().filter(|replica| !replica.future);
    match topics.get(&listed.topic) {
        Some(topic) => current
            .filter_map(|replica| topic.partition(replica.partition))
            .filter(|partition| partition.leader.is_some() && partition.in_sync.contains(&broker))
            .count(),
        None if is_probe_topic(&listed.topic) => 0,
        None => current.count(),
    }
}
