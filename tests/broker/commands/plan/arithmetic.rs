//! The pure parts of sizing: what is typed, what is shown, and what is measured.

use std::time::Duration;

use plimsoll::advise::plan::measure::{Offsets, Oldest, Worker, WorkerRate, window_starts, worker_rate};
use plimsoll::advise::plan::{group, partitions, quantity};
use plimsoll::advise::units::{figure, precise_bytes};
use plimsoll::model::Timestamp;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn human_units_mean_what_they_say() {
    let rates = ["8000", " 8,000/s ", "8k", "480000/MIN", "28.8M / h", "8e3"].map(quantity::rate);
    assert!(rates.iter().all(|rate| *rate == Ok(8000.0)), "{rates:?}");
    assert_eq!(quantity::rate("1/d"), Ok(1.0 / 86_400.0));
    for unclear in ["1,5", "0,500", "8m", "8MB/s", "8/week", "/s", ""] {
        assert!(quantity::rate(unclear).is_err(), "{unclear}");
    }
    let sizes = ["600", "600B", " 0.6 kB", "2mib", "0.1B"].map(|text| quantity::size(text, u64::MAX).ok());
    assert_eq!(sizes, [Some(600), Some(600), Some(600), Some(2 << 20), None]);
    assert_eq!(["7D", "168h", "1w"].map(|text| quantity::duration(text).unwrap().as_secs()), [604_800; 3]);
    assert_eq!(["2.5", "2.5x", "2.5:1"].map(|text| quantity::compression_ratio(text).unwrap()), [2.5; 3]);
}

#[test]
fn figures_keep_three_digits() {
    assert_eq!(
        [0.0, 0.016_67, 9.999, 10.0, 13.33, 99.96].map(figure),
        ["0", "0.0167", "10", "10", "13.3", "100"]
    );
    assert_eq!([0.0, 600.0, 1_048_300.0, 2.177e12].map(precise_bytes), ["0 B", "600 B", "1 MiB", "1.98 TiB"]);
}

#[test]
fn partition_counts_agree_with_whole_number_arithmetic() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..5000 {
        let worker = random.u64(1..2000);
        let peak = if random.bool() { worker * random.u64(1..500) } else { random.u64(1..100_000) };
        let per_minute = |rate: u64| quantity::rate(&format!("{rate}/min")).unwrap();
        let plan = partitions::plan(
            partitions::Load {
                peak_rate: per_minute(peak),
                worker_rate: per_minute(worker),
                headroom: None,
                current_partitions: None,
            },
            None,
        )
        .unwrap();
        assert_eq!(
            [plan.minimum_partitions, plan.recommended_partitions_low, plan.recommended_partitions_high],
            [10, 13, 15].map(|tenths| (peak * tenths).div_ceil(worker * 10)),
            "{peak} / {worker}"
        );
    }
}

#[test]
fn partitions_are_called_enough_only_for_a_group_that_catches_up_soon() {
    let planned = |consumers, inflow, lags: &[u64]| {
        let load = group::GroupLoad { name: "billing".into(), consumers, lags: lags.into() };
        let rates = partitions::Load {
            peak_rate: inflow,
            worker_rate: 100.0,
            headroom: Some(0.0),
            current_partitions: Some(4),
        };
        partitions::plan(rates, group::plan(&load, inflow, 100.0, 4)).unwrap()
    };
    for (consumers, inflow, lag, start, end) in [
        (
            1,
            150.0,
            3000,
            "cannot catch up with its 1 consumer. 2 consumers would keep up, and clear the backlog in 4 min.",
            "add consumers.",
        ),
        (0, 150.0, 3000, "has no consumer on the topic. 2 consumers", "add consumers."),
        (2, 150.0, 3000, "clears that in 4 min with its 2 consumers. Use", "which is enough."),
        (2, 150.0, 90_000, "in 2 h; 4 would take 24 min.", "add consumers."),
        (4, 150.0, 900_000, "clears that in 4 h with its 4 consumers.", "only faster consumers shorten it."),
        (4, 400.0, 3000, "It takes 5 consumers to keep up, but only 4", "too few to catch up."),
    ] {
        let summary = planned(consumers, inflow, &[lag; 4]).summary;
        assert!(summary.contains(start) && summary.ends_with(end), "{summary}");
    }
    let notes = planned(2, 150.0, &[60_000, 0, 0]).notes;
    assert!(notes[0].contains("at least 10 min") && notes[1].contains("leaves out 1 partition"), "{notes:?}");
}

#[test]
fn a_ratio_is_not_taken_for_a_percentage() {
    let parsed = ["80", "80%", "0.8", "101", "NaN"].map(|text| quantity::fullness(text).ok());
    assert_eq!(parsed, [Some(0.8), Some(0.8), None, None, None]);
}

#[test]
fn history_covers_only_the_time_that_every_partition_still_holds() {
    let now = Timestamp::from_millis(1 << 40);
    let log = |minutes, trimmed| Oldest { stamped: now - MINUTE * minutes, trimmed };
    let minutes_back = |logs: &[Oldest], most| {
        let starts = window_starts(logs, MINUTE * 60, most, now);
        Vec::from_iter(starts.into_iter().map(|start| now.since(start).as_secs() / 60))
    };
    assert_eq!(minutes_back(&[log(900, false), log(5, false)], 3), [60, 40, 20]);
    assert_eq!(minutes_back(&[log(900, true), log(3, true)], 50), [3, 2, 1]);
    assert_eq!(minutes_back(&[log(30, false)], 0), [30]);
    assert!(minutes_back(&[log(0, false)], 3).is_empty() && minutes_back(&[], 3).is_empty());
}

#[test]
fn a_worker_is_timed_between_its_commits_and_one_with_a_backlog_sets_the_pace() {
    let commits_every_five_seconds = |partition, rate: u64| {
        let mut worker = Worker::default();
        for second in 3..19 {
            let commit = (second / 5 * 5 * rate) as i64;
            worker.observe(Offsets::from([(partition, commit)]), Duration::from_secs(second));
        }
        worker
    };
    let workers = [commits_every_five_seconds(0, 800), commits_every_five_seconds(1, 100), Worker::default()];
    let ends = |first| Offsets::from([(0, first), (1, 300)]);
    assert_eq!(
        worker_rate(&workers, &ends(1_000_000)),
        Some(WorkerRate { rate: 800.0, workers: 1, had_backlog: true })
    );
    assert_eq!(
        worker_rate(&workers, &ends(2400)),
        Some(WorkerRate { rate: 450.0, workers: 2, had_backlog: false })
    );
    assert_eq!(worker_rate(&workers[2..], &ends(0)), None);
}
