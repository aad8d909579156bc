//! A sample of the random cases on a real broker, which must delete exactly what the model does.

use std::fs;

use bytes::{Bytes, BytesMut};
use fastrand::Rng;
use harness::{Records, now_ms, scratch_dir, text, wait_for, wait_until};
use kafka_protocol::messages::ProduceRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::records::{Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType};
use serde_json::{Value, json};

use super::case::Case;
use super::lost;
use super::model::{Batch, Partition};
use crate::plan::{HOUR_MS, QUIET};
use crate::plimsoll;

const CASES_OF_A_KIND: usize = 15;
const CENTURY_MS: &str = "3153600000000";
const SENTINEL: &str = "model-sentinel";

/// A real topic with one group, and its model.
struct Topic {
    name: String,
    case: Case,
    model: Partition,
}

impl Topic {
    /// The limits come last, so that it does not matter when the broker checks.
    fn create((seed, case): (u64, Case)) -> Self {
        let name = format!("model-{seed:05}");
        let mut settings = case.settings.clone();
        let limits = ["retention.ms", "retention.bytes"];
        settings.extend(limits.map(|key| (key.to_owned(), "-1".to_owned())));
        // Future stamps get in, and the cleaner leaves the segments as they are.
        let lenient =
            ["message.timestamp.after.max.ms", "min.compaction.lag.ms"].map(|key| (key, CENTURY_MS));
        let settings = settings.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        QUIET.create_topic_with(&name, 1, 1, &Vec::from_iter(settings.chain(lenient)));

        let mut topic = Self { model: Partition::new(case.settings.clone()), name, case };
        for batch in topic.case.batches.clone() {
            topic.write(&batch);
        }
        if topic.case.start > 0 {
            QUIET.delete_records(&topic.name, 0, topic.case.start);
            topic.model.start = topic.case.start;
        }
        for key in limits {
            QUIET.set_topic_config(&topic.name, key, &topic.case.settings[key]);
        }
        topic
    }

    /// Without a client library, which would choose the batches and replace a missing timestamp.
    fn write(&mut self, batch: &Batch) {
        let value = Bytes::from(vec![0; batch.bytes as usize / batch.stamps.len()]);
        let records = Vec::from_iter((0..).zip(&batch.stamps).map(|(index, stamp): (i32, _)| Record {
            transactional: false,
            control: false,
            delete_horizon: false,
            partition_leader_epoch: -1,
            producer_id: -1,
            producer_epoch: -1,
            timestamp_type: TimestampType::Creation,
            offset: index.into(),
            sequence: index - 1,
            timestamp: *stamp,
            key: Some(Bytes::from_static(b"key")),
            value: Some(value.clone()),
            headers: Default::default(),
        }));
        let mut encoded = BytesMut::new();
        let options = RecordEncodeOptions { version: 2, compression: Compression::None };
        RecordBatchEncoder::encode(&mut encoded, &records, &options).unwrap();
        self.model.append(Batch { bytes: encoded.len() as u64, written: now_ms(), ..batch.clone() });

        let partition = PartitionProduceData::default().with_records(Some(encoded.freeze()));
        let topic =
            TopicProduceData::default().with_name(text(&self.name)).with_partition_data(vec![partition]);
        let request =
            ProduceRequest::default().with_acks(-1).with_timeout_ms(60_000).with_topic_data(vec![topic]);
        let reply = QUIET.client().call(&request, 8).unwrap();
        assert_eq!(reply.responses[0].partition_responses[0].error_code, 0, "{reply:?}");
    }
}

/// Most cases delete nothing, so this takes as many of each kind: those in which the model deletes unread
/// records after the change, only read ones, some under today's limits alone, and the rest.
fn sample() -> Vec<(u64, Case)> {
    let (now, mut taken) = (now_ms(), [0; 4]);
    let cases = (0..5000).map(|seed| (seed, Case::random(&mut Rng::with_seed(seed), now, HOUR_MS)));
    let wanted = cases.filter(|(_, case)| {
        let mut twin = Partition::new(case.settings.clone());
        case.batches.iter().for_each(|batch| twin.append(Batch { written: now, ..batch.clone() }));
        twin.start = case.start;
        twin.enforce(now);
        let mut changed = twin.clone();
        changed.settings.extend(case.changed.clone());
        changed.enforce(now);
        let kinds =
            [lost(&changed, &twin, case.commit) > 0, changed.start > twin.start, twin.start > case.start];
        let count = &mut taken[kinds.iter().take_while(|is| !**is).count()];
        *count += 1;
        *count <= CASES_OF_A_KIND
    });
    wanted.collect()
}

/// Returns how many topics had records deleted.
fn assert_broker_deletes_as_the_model(topics: &mut [Topic]) -> usize {
    // Between two deletions from the sentinel and a third lies at least one whole retention check.
    for _ in 0..3 {
        QUIET.produce(1, Records::to(SENTINEL).stamped(now_ms() - 2 * HOUR_MS));
        wait_until("a retention check", || QUIET.start_offsets(SENTINEL) == QUIET.end_offsets(SENTINEL));
    }
    let mut shortened = 0;
    for Topic { name, case, model } in topics {
        let before = model.start;
        model.enforce(now_ms());
        shortened += usize::from(model.start > before);
        wait_for(&format!("{name} to start at {}", model.start), || match QUIET.start_offsets(name)[0] {
            start if start < model.start => Err(format!("{start}, in {case:?}")),
            start => Ok(start),
        });
        assert_eq!(QUIET.start_offsets(name), [model.start], "{name}: {case:?}");
    }
    shortened
}

#[test]
fn a_real_broker_deletes_what_the_model_does_and_nothing_unread_where_the_command_saw_no_risk() {
    QUIET.create_topic_with(SENTINEL, 1, 1, &[("retention.ms", "3600000")]);
    let mut topics = Vec::from_iter(sample().into_iter().map(Topic::create));
    let by_todays_limits = assert_broker_deletes_as_the_model(&mut topics);

    let mut profiles = serde_json::Map::new();
    for Topic { name, case, model } in &mut topics {
        case.commit = case.commit.max(model.start);
        QUIET.commit(name, name, 0, case.commit);
        profiles.insert(name.clone(), json!({ "topics": [name], "config": case.changed }));
    }
    let file = scratch_dir("profiles").join("sample.yaml");
    fs::write(&file, json!({ "profiles": profiles }).to_string()).unwrap();
    let apply = ["topics", "apply", file.to_str().unwrap(), "--yes", "--allow-unread-loss", "-o", "json"];
    let report = plimsoll(&QUIET.bootstrap(), &apply).exits(0).json();

    let twins = Vec::from_iter(topics.iter().map(|topic| topic.model.clone()));
    topics.iter_mut().for_each(|topic| topic.model.settings.extend(topic.case.changed.clone()));
    let by_the_change = assert_broker_deletes_as_the_model(&mut topics);
    let (mut safe, mut harmful) = (0, 0);
    for ((Topic { name, case, model }, twin), verdict) in
        topics.iter().zip(&twins).zip(report["topics"].as_array().unwrap())
    {
        assert_eq!(verdict["name"], **name);
        let is_safe = verdict["losses"] == Value::Array(Vec::new());
        let lost = lost(model, twin, case.commit);
        assert!(!is_safe || lost == 0, "{name} lost {lost}: {case:?}");
        safe += u64::from(
            is_safe && case.commit < model.end && verdict["warnings"].to_string().contains("may delete"),
        );
        harmful += u64::from(lost > 0);
    }

    // New segment settings show only in what is written next.
    let mut by_more_writes = 0;
    for round in 0..2 {
        topics.iter_mut().for_each(|topic| topic.write(&topic.case.later[round].clone()));
        by_more_writes += assert_broker_deletes_as_the_model(&mut topics);
    }
    let shortened = [by_todays_limits, by_the_change, by_more_writes];
    let tally = format!("{safe} cuts called safe, {harmful} harmful, logs shortened: {shortened:?}");
    println!("{tally}");
    assert!(safe >= 5 && harmful >= 10 && shortened.iter().all(|count| *count >= 5), "{tally}");
}
