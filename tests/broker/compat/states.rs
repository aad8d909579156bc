//! A cluster that holds every state on which exporters disagree. Nothing in it moves.
//!
//! The example `compare_kafka_exporter` shows the same cluster to the real kafka_exporter.

use harness::{Consumer, Kafka, Records, now_ms, wait_until};

pub const ODD_NAME: &str = "a \"b\" \\ ü";

pub struct States {
    _members: [Consumer; 3],
    pub kafka: Kafka,
}

impl States {
    pub fn new() -> Self {
        let kafka = Kafka::builder().brokers(2).start();
        for (topic, partitions) in [("orders", 3), ("trimmed", 1), ("ledger", 2), ("unread", 1)] {
            kafka.create_topic_with(topic, partitions, 2, &[]);
        }
        // A partition on each broker.
        kafka.create_topic("single", 2);

        // An hour apart, and the last an hour old, so that an age tells which record it belongs to.
        let now = now_ms();
        for partition in 0..3 {
            let records = Records::to("orders").partition(partition);
            kafka.produce(10, records.timestamps(move |index| now - (10 - index) * 3_600_000));
        }
        kafka.produce(10, Records::to("trimmed"));
        kafka.delete_records("trimmed", 0, 6);
        kafka.produce(10, Records::to("single").partitions(0..2));
        kafka.begin_transaction(3, Records::to("ledger")).commit();
        drop(kafka.begin_transaction(5, Records::to("ledger").partition(1)));
        wait_until("the transaction's marker", || kafka.end_offsets("ledger") == [4, 5]);

        kafka.commit_all("partial", "orders", [(0, 4), (1, 10)]);
        kafka.commit_all("ahead", "orders", [(0, 15), (1, 11), (2, 8)]);
        kafka.commit("overtaken", "trimmed", 0, 2);
        // What kafkajs stores for "from the earliest".
        kafka.commit("from-earliest", "trimmed", 0, -2);
        kafka.commit_all("transactional", "ledger", [(0, 3), (1, 0)]);
        kafka.commit_all("stranded", "single", [(0, 1), (1, 1)]);
        kafka.commit(ODD_NAME, "trimmed", 0, 10);
        for group in ["classic", "modern"] {
            kafka.commit(group, "orders", 0, 3);
            // A topic that it no longer reads.
            kafka.commit(group, "trimmed", 0, 7);
        }
        let member = |group| kafka.consumer(group, &["orders"]).client_id(group).never_commit();
        let members =
            [member("classic"), member("modern").new_protocol(), member("silent")].map(|one| one.start());
        members.iter().for_each(|member| member.wait_until_assigned(3));
        Self { _members: members, kafka }
    }

    /// Leaves one partition of `single` without a leader, and every other topic short of a replica.
    pub fn lose_a_broker(&self) {
        self.kafka.stop_broker(2);
        wait_until("broker 1 to take over", || {
            self.kafka.leaders("orders").is_ok_and(|leaders| leaders == [1; 3])
        });
    }
}
