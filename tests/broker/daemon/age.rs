//! Lag in seconds: the age of the first record that a group has yet to read, and the wait.

use harness::{Page, Records, Version, now_ms, wait_until};

use crate::case::{Case, HOUR, MINUTE, YEAR, first_poll, first_sizes};

const CODECS: [&str; 4] = ["gzip", "snappy", "lz4", "zstd"];

fn compressible(records: Records) -> Records {
    records.values(|index| format!("order {index} ").repeat(20).into_bytes())
}

fn requests(page: &Page, api: &str) -> f64 {
    page.sum("plimsoll_kafka_requests_total", &[("api", api)])
}

on_releases!(the_age_is_exact_inside_a_batch_of_any_codec);
fn the_age_is_exact_inside_a_batch_of_any_codec(version: Version) {
    for codec in CODECS {
        // Java frames snappy differently from librdkafka, so the broker gets to compress as well.
        let by_broker = Case::with_configs(version, 1, &[("compression.type", codec)]);
        by_broker.kafka.produce(500, compressible(by_broker.hourly_records()));
        let by_producer = Case::on(version, 1);
        by_producer.kafka.produce(500, compressible(by_producer.hourly_records()).codec(codec));

        for case in [by_broker, by_producer] {
            case.commit(321);
            let page = first_poll(case.exporter());
            case.assert_exact_age(&page, &case.group(), case.hourly_stamp(321));
            assert_eq!(page.label("plimsoll_topic_codec_info", &case.topic(), "codec"), Some(codec));
        }
    }
}

#[test]
fn the_age_is_the_first_unread_records_even_if_later_ones_are_stamped_earlier() {
    let case = Case::new(1);
    let newest = case.began - HOUR;
    case.kafka.produce(50, case.records().timestamps(move |index| newest - index * HOUR));
    case.commit(20);

    case.assert_exact_age(&first_poll(case.exporter()), &case.group(), newest - 20 * HOUR);
}

on_releases!(a_topic_stamped_by_the_broker_ignores_the_producers_clock);
fn a_topic_stamped_by_the_broker_ignores_the_producers_clock(version: Version) {
    let case = Case::with_configs(version, 1, &[("message.timestamp.type", "LogAppendTime")]);
    case.kafka.produce(50, compressible(case.hourly_records()).codec("lz4"));
    let stored = now_ms();
    case.commit(20);

    let at_least = (now_ms() - stored) as f64 / 1000.0;
    let age = first_poll(case.exporter()).value("plimsoll_group_lag_seconds", &case.group());

    assert!((at_least..=case.elapsed_seconds()).contains(&age), "{age}");
}

#[test]
fn a_commit_in_a_compaction_gap_has_the_age_of_the_next_surviving_record() {
    let eager =
        [("cleanup.policy", "compact"), ("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0.001")];
    let case = Case::with_configs(Version::LATEST, 1, &eager);
    // The first batch keeps only its first record, and the next eight vanish whole.
    let key =
        |index| if (1..=95).contains(&index) { "overwritten".to_owned() } else { format!("key-{index}") };
    case.kafka.produce(100, case.hourly_records().keys(key).batch(10));
    case.kafka.produce(1, case.records().keys(|_| "rolls the segment".to_owned()));
    let size = || first_sizes(case.exporter()).value("plimsoll_topic_size_bytes", &case.topic());
    wait_until("the log to be compacted", || size() < 1200.0);
    case.commit(5);

    case.assert_exact_age(&first_poll(case.exporter()), &case.group(), case.hourly_stamp(95));
}

#[test]
fn a_record_after_a_quiet_spell_is_as_young_as_itself() {
    let case = Case::new(1);
    case.kafka.produce(10, case.records().stamped(case.began - 5 * HOUR));
    case.commit(10);
    let exporter = case.exporter().start();
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 0.0);
    assert_eq!(exporter.after_polls(2).value("plimsoll_group_lag_seconds", &case.group()), 0.0);

    let written = now_ms();
    case.kafka.produce(1, case.records().stamped(written));

    let page = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 1.0);
    let age = page.value("plimsoll_group_lag_seconds", &case.group());
    assert!(age > 0.0 && age * 1000.0 <= (now_ms() - written) as f64, "{age}");
}

#[test]
fn the_age_follows_the_commit_through_a_trickle_and_a_burst() {
    let case = Case::new(1);
    let burst = case.began - HOUR;
    case.kafka.produce(120, case.hourly_records().batch(1));
    case.kafka.produce(100_000, case.records().size(1).stamped(burst));
    let exporter = case.exporter().start();

    for commit in [0, 60, 119, 120, 50_000, 100_119] {
        case.commit(commit);
        let page =
            exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), (100_120 - commit) as f64);
        case.assert_exact_age(
            &page,
            &case.group(),
            if commit < 120 { case.hourly_stamp(commit) } else { burst },
        );
    }
}

on_releases!(an_old_backlog_has_its_age_and_wait_on_the_first_poll_of_every_start);
fn an_old_backlog_has_its_age_and_wait_on_the_first_poll_of_every_start(version: Version) {
    let case = Case::on(version, 1);
    let long_ago = case.began - 6 * HOUR;
    case.kafka.produce(100, case.records().stamped(long_ago));
    case.produce(10_000);
    case.commit(50);

    for _start in 0..2 {
        let page = first_poll(case.exporter());
        case.assert_exact_age(&page, &case.group(), long_ago);
        assert!(case.is_age_of(page.value("plimsoll_group_wait_seconds", &case.group()), long_ago), "{page}");
    }
}

#[test]
fn emptied_partitions_cost_no_reads_and_hide_no_age() {
    const LAST: i32 = 99;
    let case = Case::new(LAST + 1);
    case.kafka.produce(10 * i64::from(LAST), case.records().partitions(0..LAST));
    case.kafka.produce(10, case.hourly_records().partition(LAST));
    case.kafka.commit_all(&case.name, &case.name, (0..=LAST).map(|partition| (partition, 1)));
    (0..LAST).for_each(|partition| case.kafka.delete_records(&case.name, partition, 10));
    case.kafka.delete_records(&case.name, LAST, 5);

    let page = first_poll(case.exporter());

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 5.0);
    assert_eq!(page.value("plimsoll_group_unknown_partitions", &case.group()), 0.0);
    case.assert_exact_age(&page, &case.group(), case.hourly_stamp(5));
    assert!((1.0..=3.0).contains(&requests(&page, "Fetch")), "{}", page.text);
}

#[test]
fn wrong_clocks_give_no_absurd_age_and_no_long_wait() {
    let case = Case::new(3);
    case.kafka.commit_all(&case.name, &case.name, [(0, 0), (1, 0), (2, 0)]);
    let exporter = case.exporter().start();
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 0.0);

    let (backfilled, ahead, missing) = (case.began - YEAR, case.began + 30 * MINUTE, -1);
    for (partition, stamp) in [(0, backfilled), (1, ahead), (2, missing)] {
        case.kafka.produce(3, case.records().partition(partition).stamped(stamp));
    }
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 9.0);
    let page = exporter.after_polls(2);

    let age = |partition| page.get("plimsoll_group_partition_lag_seconds", &case.partition(partition));
    let since_arrival = 0.0..=case.elapsed_seconds();
    assert!(age("0").is_some_and(|age| case.is_age_of(age, backfilled)), "{page}");
    assert!(age("1").is_some_and(|age| since_arrival.contains(&age)), "{page}");
    assert!(age("2").is_none_or(|age| since_arrival.contains(&age)), "{page}");
    assert!(since_arrival.contains(&page.value("plimsoll_group_wait_seconds", &case.group())), "{page}");
}

#[test]
fn a_record_without_a_timestamp_has_an_unknown_age_on_the_first_poll() {
    let case = Case::new(1);
    case.kafka.produce(3, case.records().stamped(-1));
    case.commit(1);

    let page = first_poll(case.exporter());

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 2.0);
    assert_eq!(page.get("plimsoll_group_lag_seconds", &case.group()), None, "{page}");
    assert_eq!(page.value("plimsoll_group_unknown_partitions", &case.group()), 1.0);
}

on_releases!(without_reads_the_true_age_lies_within_the_uncertainty);
fn without_reads_the_true_age_lies_within_the_uncertainty(version: Version) {
    let case = Case::on(version, 1);
    case.kafka.produce(1000, case.hourly_records().batch(50));
    case.commit(637);

    let page = first_poll(case.exporter().config("reads: { bytes_per_second: 0 }"));

    let age = page.value("plimsoll_group_lag_seconds", &case.group());
    let uncertainty = page.value("plimsoll_group_lag_uncertainty_seconds", &case.group());
    let truth = (case.began - case.hourly_stamp(637)) as f64 / 1000.0;
    assert!(
        (age - truth).abs() <= uncertainty + case.elapsed_seconds(),
        "{age} ± {uncertainty}, not {truth}"
    );
    assert_eq!(requests(&page, "Fetch"), 0.0);
}

#[test]
fn reads_stay_within_their_budget() {
    const BATCH_BYTES: f64 = 100_000.0;
    const BURST_BYTES: f64 = 262_144.0;
    let case = Case::new(20);
    case.kafka.produce(2000, case.hourly_records().partitions(0..20).size(1000).batch(100));
    case.kafka.commit_all(&case.name, &case.name, (0..20).map(|partition| (partition, 50)));
    let exporter = case.exporter().config("reads: { bytes_per_second: 1KiB, burst: 256KiB }").start();

    let page = exporter.after_polls(4);

    // One batch may overdraw the budget, and each reply has some framing.
    let allowed = BURST_BYTES + 1024.0 * case.elapsed_seconds() + 1.2 * BATCH_BYTES;
    let fetched = page.value("plimsoll_kafka_received_bytes_total", &[("api", "Fetch")]);
    assert!(fetched > 0.0 && fetched <= allowed, "{fetched} bytes were fetched");
    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 1000.0);
}
