//! Sets the benchmark cluster in motion: every partition gets records, every group has a member, and every
//! commit moves.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use bytes::{BufMut, Bytes, BytesMut};
use harness::{Client, Kafka, commit_request, now_ms, text, wait_for};
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, JoinGroupRequest, OffsetCommitRequest,
    SyncGroupRequest,
};
use kafka_protocol::protocol::Encodable;
use kafka_protocol::records::Compression;

use crate::cluster::{self, Writer};
use crate::workload::{BATCH, Group, PARTITIONS, RECORD_BYTES, RECORDS, Workload};

/// Each partition gets a batch, and each group commits, once in this many steps. That is within a poll interval.
const STEPS: usize = 10;
const STEP: Duration = Duration::from_secs(1);
/// The last version in which a new member is admitted at its first try.
const JOIN_VERSION: i16 = 3;
/// The members send no heartbeats.
const SESSION_TIMEOUT_MS: i32 = 1_800_000;

struct Traffic<'a> {
    workload: &'a Workload,
    writer: Writer,
    coordinators: Vec<Client>,
    /// For each topic, where its partitions end.
    ends: Vec<i64>,
    /// For each group, a request that names its member.
    commits: Vec<OffsetCommitRequest>,
}

/// Keeps the cluster moving for as long as `measure` runs.
pub fn during(kafka: &Kafka, workload: &Workload, measure: impl FnOnce()) {
    let connect = |id| Client::connect(&kafka.address(id)).expect("the broker is up");
    let mut coordinators: Vec<_> = kafka.broker_ids().map(connect).collect();
    let join = |group: &Group| join(&mut coordinators[group.coordinator as usize - 1], group, workload);
    let commits = workload.groups.iter().map(join).collect();
    let ends = vec![RECORDS as i64; workload.topics.len()];
    let mut traffic = Traffic { workload, writer: Writer::new(kafka), coordinators, ends, commits };
    // No tool should meet the brokers while their code for this is still cold.
    (0..STEPS).for_each(|step| traffic.step(step));

    let slowest = thread::scope(|scope| {
        // A panic drops the sender too, so the scope always ends.
        let (running, stopped) = mpsc::channel();
        let traffic = scope.spawn(move || traffic.run(&stopped));
        measure();
        drop(running);
        traffic.join().expect("the traffic ran to the end")
    });
    println!("\nMoving every commit once took at most {:.1} s.", slowest.as_secs_f64());
}

impl Traffic<'_> {
    /// Returns the longest time that it took to go through all steps.
    fn run(&mut self, stopped: &Receiver<()>) -> Duration {
        let mut slowest = Duration::ZERO;
        loop {
            let started = Instant::now();
            for step in 0..STEPS {
                self.step(step);
                let pause = (STEP * (step as u32 + 1)).saturating_sub(started.elapsed());
                if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return slowest;
                }
            }
            slowest = slowest.max(started.elapsed());
        }
    }

    fn step(&mut self, step: usize) {
        let Workload { topics, groups, .. } = self.workload;
        let (now, noise) = (now_ms(), cluster::noise(BATCH * RECORD_BYTES));
        let times: Vec<_> = (now - BATCH as i64..now).collect();
        let batch = cluster::batch(&times, &noise, RECORD_BYTES, Compression::Lz4);
        let written = (step..topics.len()).step_by(STEPS);
        for broker in 1..=cluster::BROKERS as i32 {
            let all = written.clone().flat_map(|topic| (0..PARTITIONS).map(move |number| (topic, number)));
            let led = all.filter(|&(topic, number)| cluster::leader(topic, number) == broker);
            let batches = led.map(|(topic, number)| (&*topics[topic], number, batch.clone()));
            self.writer.produce(broker, batches.collect());
        }
        written.for_each(|topic| self.ends[topic] += BATCH as i64);

        for (group, request) in groups.iter().zip(&mut self.commits).skip(step).step_by(STEPS) {
            let topic = |(topic, lags): &(usize, Vec<i64>)| {
                let offsets = lags.iter().map(|lag| self.ends[*topic] - lag);
                commit_request(&group.name, &topics[*topic], (0..).zip(offsets)).topics
            };
            request.topics = group.lags.iter().flat_map(topic).collect();
            wait_for("a commit", || self.coordinators[group.coordinator as usize - 1].commit(request));
        }
    }
}

/// Gives the group one member that owns all its partitions. Returns an empty commit of that member.
fn join(coordinator: &mut Client, group: &Group, workload: &Workload) -> OffsetCommitRequest {
    let topics = || group.lags.iter().map(|(topic, _)| &*workload.topics[*topic]);
    let subscription = ConsumerProtocolSubscription::default().with_topics(topics().map(text).collect());
    let protocol =
        JoinGroupRequestProtocol::default().with_name(text("range")).with_metadata(encode(&subscription));
    let request = JoinGroupRequest::default()
        .with_group_id(text(&group.name))
        .with_session_timeout_ms(SESSION_TIMEOUT_MS)
        .with_rebalance_timeout_ms(SESSION_TIMEOUT_MS)
        .with_protocol_type(text("consumer"))
        .with_protocols(vec![protocol]);
    let joined = coordinator.call(&request, JOIN_VERSION).expect("a reply to JoinGroup");
    assert_eq!(joined.error_code, 0, "{} admits a member", group.name);

    let whole = |topic| {
        TopicPartition::default().with_topic(text(topic)).with_partitions((0..PARTITIONS as i32).collect())
    };
    let owned = ConsumerProtocolAssignment::default().with_assigned_partitions(topics().map(whole).collect());
    let assignment = SyncGroupRequestAssignment::default()
        .with_member_id(joined.member_id.clone())
        .with_assignment(encode(&owned));
    let request = SyncGroupRequest::default()
        .with_group_id(text(&group.name))
        .with_generation_id(joined.generation_id)
        .with_member_id(joined.member_id.clone())
        .with_assignments(vec![assignment]);
    assert_eq!(coordinator.call(&request, 2).expect("a reply to SyncGroup").error_code, 0);
    commit_request(&group.name, "", [])
        .with_generation_id_or_member_epoch(joined.generation_id)
        .with_member_id(joined.member_id)
}

/// In version 0 of the consumer protocol.
fn encode(message: &impl Encodable) -> Bytes {
    let mut bytes = BytesMut::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0).expect("version 0 has these fields");
    bytes.freeze()
}
