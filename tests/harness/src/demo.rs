//! The demo's scenes: a small shop in which a few things have gone wrong.

use std::time::{Duration, Instant};

use crate::{Consumer, Kafka, MIB, Records, Traffic, Volume, wait_until};

/// Plimsoll's configuration for the scenes. The cluster's address and name come as flags.
pub const CONFIG: &str = "\
trend_window: 1m
lag_objective: 1m
probe: { enabled: true }
groups:
  rules:
    - { name: checkout, labels: { team: shop } }
    - { name: fraud-check, labels: { team: risk } }
    - { name: mailer, labels: { team: growth } }
    - { name: storefront, labels: { team: shop } }
    - { name: warehouse, labels: { team: shop } }
topics:
  rules:
    - { name: clickstream, labels: { team: growth } }
    - { name: stock, max_silence: 1m, labels: { team: shop } }
    - { name: orders.dlq, dead_letter: true, labels: { team: shop } }
";

/// What there is to see.
pub const PROGRAMME: &str = "  checkout      keeps up with orders
  fraud-check   reads payments too slowly, so its lag grows
  mailer        died while emails keep coming
  warehouse     is stuck on one partition of shipments
  stock         has lost its producer, while its consumer looks healthy
  clickstream   is uncompressed, and at a peak that would fill the disk before retention frees any of it";

pub const VOLUME_BYTES: u64 = 512 * MIB;

/// Keeps the shop's topics small, however long the demo runs.
const SMALL: [(&str, &str); 2] = [("retention.bytes", "4194304"), ("segment.bytes", "1048576")];
/// Half an hour of the peak is more than the volume has free, unless it is compressed.
const CLICKS_KEPT: [(&str, &str); 2] = [("retention.ms", "1800000"), ("segment.bytes", "2097152")];
/// About 160 KiB, which leaves the forecast's alert time to fire before the disk is 80% full.
const CLICKS_PER_SECOND: u64 = 280;
const CLICK_PARTITIONS: i32 = 3;

const STARTING_LEVEL: f64 = 0.6;
/// Clicks stop here, because a full disk would kill the broker and end the other scenes.
const HIGHEST_LEVEL: f64 = 0.9;
/// Long enough for the alerts to be looked at.
const TIME_AT_HIGHEST_LEVEL: Duration = Duration::from_secs(300);

/// Runs until it is dropped.
pub struct Scenes {
    clicks: Traffic,
    paused_since: Option<Instant>,
    _traffic: Vec<Traffic>,
    _consumers: Vec<Consumer>,
}

impl Scenes {
    /// Needs Kafka 4.
    pub fn start(kafka: &Kafka) -> Self {
        let shop = [("orders", 50), ("payments", 20), ("emails", 5), ("shipments", 15)];
        let traffic = shop.map(|(topic, rate)| {
            kafka.create_topic_with(topic, 3, 1, &SMALL);
            kafka.traffic(rate, Records::to(topic).partitions(0..3))
        });
        kafka.create_topic_with("clickstream", CLICK_PARTITIONS, 1, &CLICKS_KEPT);
        let clicks = Records::to("clickstream").partitions(0..CLICK_PARTITIONS).clicks();
        let clicks = kafka.traffic(CLICKS_PER_SECOND, clicks);

        kafka.create_topic_with("stock", 1, 1, &SMALL);
        kafka.produce(100, Records::to("stock"));
        kafka.create_topic_with("orders.dlq", 1, 1, &SMALL);

        let member = |group: &str, topic, number: u32| {
            kafka
                .consumer(group, &[topic])
                .client_id(&format!("{group}-{number}"))
                .commit_every(Duration::from_secs(1))
        };
        let consumers = vec![
            member("checkout", "orders", 1).new_protocol().start(),
            member("checkout", "orders", 2).new_protocol().start(),
            member("fraud-check", "payments", 1).rate(10).start(),
            member("storefront", "stock", 1).start(),
            member("warehouse", "shipments", 1).stuck_at(2, 3).start(),
        ];
        let mailer = member("mailer", "emails", 1).start();
        wait_until("the mailer to commit", || {
            (0..3).all(|partition| kafka.committed("mailer", "emails", partition).is_some())
        });
        drop(mailer);

        Self { clicks, paused_since: None, _traffic: traffic.into(), _consumers: consumers }
    }

    /// A volume for the broker, on which files that are not Kafka's already take much of the room.
    pub fn volume() -> Result<Volume, String> {
        Volume::try_new(VOLUME_BYTES).inspect(|volume| volume.fill_to(STARTING_LEVEL))
    }

    /// Call every second or so: it holds the disk short of full, then clears it and lets it fill again.
    pub fn tend(&mut self, kafka: &Kafka, volume: &Volume) {
        match self.paused_since {
            None if volume.used_ratio() >= HIGHEST_LEVEL => {
                self.pause_clicks();
                self.paused_since = Some(Instant::now());
            }
            Some(since) if since.elapsed() >= TIME_AT_HIGHEST_LEVEL => {
                for (partition, end) in (0..).zip(kafka.end_offsets("clickstream")) {
                    kafka.delete_records("clickstream", partition, end);
                }
                wait_until("the disk to be cleared", || volume.used_ratio() < HIGHEST_LEVEL);
                self.clicks.set_rate(CLICKS_PER_SECOND);
                self.paused_since = None;
            }
            _ => {}
        }
    }

    pub fn pause_clicks(&self) {
        self.clicks.set_rate(0);
    }
}
