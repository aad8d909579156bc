//! Volumes that producers fill, and one that a size limit saves.

use std::time::Instant;

use harness::{MIB, Prometheus, wait_until};

use crate::{FULL_IN, RECORD_BYTES, SMALL_SEGMENTS, Scene, records, watch};

struct Reading {
    at: Instant,
    available: f64,
    forecast: Option<f64>,
}

/// Fills a volume to its last block, and returns the errors of the forecasts between a tenth and nine
/// tenths of the way. Also tells whether the machine kept the writes at an even pace.
fn errors_of_one_fill() -> (Vec<f64>, bool) {
    let scene = Scene::new(48, &[]);
    scene.kafka.create_topic_with("events", 3, 1, &[SMALL_SEGMENTS]);
    scene.exporter.wait_for_series("plimsoll_topic_size_bytes", &[("topic", "events")]);
    let traffic = scene.kafka.traffic(150, records("events", 3).setting("message.timeout.ms", "600000"));

    let mut readings = Vec::new();
    wait_until("the volume to fill", || {
        let (forecast, available) =
            (scene.exporter.scrape().get(FULL_IN, &[]), scene.volume.available_bytes());
        readings.push(Reading { at: Instant::now(), available: available as f64, forecast });
        available < RECORD_BYTES || !scene.kafka.is_running(1)
    });
    traffic.set_rate(0);

    let (first, last) = (readings.first().unwrap(), readings.last().unwrap());
    let left = |reading: &Reading| (last.at - reading.at).as_secs_f64();
    let on_course = |own: &Reading| (own.available / first.available - left(own) / left(first)).abs() < 0.04;
    let judged = readings.iter().filter(|own| (0.1..0.9).contains(&(left(own) / left(first))));
    let error = |own: &Reading| own.forecast.map_or(f64::INFINITY, |said| (said / left(own) - 1.0).abs());
    (judged.map(error).collect(), readings.iter().all(on_course))
}

#[test]
fn the_forecast_is_within_a_fifth_of_when_the_volume_really_fills() {
    for _ in 0..5 {
        let (mut errors, even) = errors_of_one_fill();
        errors.sort_by(f64::total_cmp);
        let (median, worst) = (errors[errors.len() / 2], errors[errors.len() - 1]);
        println!(
            "{} forecasts: median error {:.1}%, worst {:.1}%",
            errors.len(),
            median * 100.0,
            worst * 100.0
        );
        if median <= 0.2 {
            return;
        }
        // Nothing can foresee that the machine will stall, so only such a run is made again.
        assert!(!even, "{errors:?}");
    }
    panic!("the machine was too busy to write at an even pace");
}

#[test]
fn a_size_limit_below_the_volume_gives_no_forecast() {
    let scene = Scene::new(48, &[]);
    scene.kafka.create_topic_with("events", 2, 1, &[SMALL_SEGMENTS, ("retention.bytes", "4000000")]);
    let _traffic = scene.kafka.traffic(200, records("events", 2));

    scene.assert_sawtooth_is_quiet("events", 12 * MIB);
    scene.exporter.wait_for("a low level to settle at", |page| {
        page.get("plimsoll_log_dir_steady_state_ratio", &[])
            .is_some_and(|ratio| (0.15..0.35).contains(&ratio))
    });
}

#[test]
fn size_limits_that_exceed_the_volume_alert_although_the_consumer_keeps_up() {
    let scene = Scene::new(1000, &[]);
    let prometheus = Prometheus::builder().target(scene.exporter.address()).shipped_rules().start();
    scene.kafka.create_topic_with("events", 10, 1, &[SMALL_SEGMENTS, ("retention.bytes", "200000000")]);
    let consumer = scene.kafka.consumer("reader", &["events"]).start();
    let _traffic = scene.kafka.traffic(100, records("events", 10));
    consumer.wait_until_consumed(500);

    prometheus.wait_for_alert("KafkaDiskFillingUp", &[("severity", "critical")]);
    let page = scene.exporter.wait_for("the topic to be named", |page| {
        page.sum("plimsoll_log_dir_topic_growth_bytes_per_second", &[("topic", "events")]) > 100_000.0
            && page.sum("plimsoll_log_dir_steady_state_ratio", &[]) > 1.9
    });
    assert_eq!(page.value("plimsoll_log_dir_retention_limit_bytes", &[]), 2e9);

    let restarted = watch(&scene.kafka);
    restarted.wait_for_series(FULL_IN, &[]);
}
