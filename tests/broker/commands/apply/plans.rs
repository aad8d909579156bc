//! The pure logic: what differs, and what threatens records.

use plimsoll::advise::profile::{DataLossRisk, Existing, Plan, Values, value};
use plimsoll::model::{TopicChange, TopicSpec};

fn values(pairs: &str) -> Values {
    let pairs = pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn existing(settings: Values) -> Existing {
    Existing { partitions: 4, replicas: 3..=3, fewest_in_sync: 3, settings, overrides: Default::default() }
}

#[test]
fn spellings_are_alike_and_values_are_not() {
    for (a, b) in
        [("compact,delete", "delete, compact"), ("0.0001", "1.0E-4"), ("1", "1.0"), ("TRUE", "true")]
    {
        assert!(value::same(a, b), "{a} {b}");
    }
    for (a, b) in [("compact", "compact,delete"), ("-1", "1"), ("9223372036854775807", "9223372036854775806")]
    {
        assert!(!value::same(a, b), "{a} {b}");
    }
    let shown = ["-1", "0", "7", "90000", "86400001"].map(|millis| value::shown("retention.ms", millis));
    assert_eq!(shown, ["unlimited (-1)", "0", "7ms", "90s (90000)", "86400001ms"]);
}

#[test]
fn every_way_to_lose_records_is_a_risk_and_nothing_else_is() {
    use DataLossRisk::*;
    let base = "cleanup.policy=delete retention.ms=1000 retention.bytes=-1 delete.retention.ms=1000 \
        min.compaction.lag.ms=1000";
    for (present, changed, risk) in [
        ("", "retention.ms=999", Some(Retention)),
        ("", "retention.ms=1001", None),
        ("", "retention.ms=-1", None),
        ("", "retention.ms=-1 retention.bytes=5", Some(Retention)),
        ("", "cleanup.policy=compact", Some(Compaction)),
        ("", "delete.retention.ms=1 local.retention.ms=1", None),
        ("segment.ms=5", "segment.ms=4", Some(EarlierDeletion)),
        ("segment.ms=5", "segment.ms=6", None),
        ("segment.bytes=5", "segment.bytes=4", Some(EarlierDeletion)),
        ("segment.jitter.ms=0", "segment.jitter.ms=4", Some(EarlierDeletion)),
        ("segment.ms=5 retention.ms=-1", "segment.ms=4", None),
        ("segment.ms=5 cleanup.policy=compact", "segment.ms=4", None),
        ("remote.storage.enable=true", "remote.log.copy.disable=true", Some(EarlierDeletion)),
        ("cleanup.policy=compact", "retention.ms=1", None),
        ("cleanup.policy=compact", "cleanup.policy=compact,delete", Some(Retention)),
        ("cleanup.policy=compact", "cleanup.policy=delete retention.ms=2000", Some(Retention)),
        ("cleanup.policy=compact", "cleanup.policy=delete retention.ms=-1", None),
        ("cleanup.policy=compact", "delete.retention.ms=1", Some(Compaction)),
        ("cleanup.policy=compact", "min.compaction.lag.ms=0", Some(Compaction)),
        ("cleanup.policy=delete,compact", "cleanup.policy=compact retention.ms=1", None),
        ("remote.storage.enable=true", "remote.storage.enable=false", Some(RemoteStorage)),
        ("cleanup.policy=", "retention.ms=1", None),
        ("cleanup.policy=", "remote.storage.enable=true", Some(Retention)),
        ("cleanup.policy= remote.storage.enable=true", "retention.ms=1", Some(Retention)),
        ("cleanup.policy= remote.storage.enable=true", "retention.ms=1001", None),
        ("remote.storage.enable=true", "cleanup.policy= retention.ms=1", Some(Retention)),
    ] {
        let settings = values(&format!("{base} {present}"));
        assert_eq!(DataLossRisk::of(&settings, &values(changed)), risk, "{present} -> {changed}");
    }
    for unknown in ["retention.ms=5", "cleanup.policy=delete"] {
        assert_eq!(DataLossRisk::of(&Values::new(), &values(unknown)), Some(Retention), "{unknown}");
    }
}

#[test]
fn after_a_plans_steps_there_is_nothing_left_to_do() {
    const CHOICES: [(&str, &[&str]); 3] = [
        ("cleanup.policy", &["compact", "delete", "compact,delete", "delete,compact"]),
        ("retention.ms", &["-1", "5", "6"]),
        ("min.cleanable.dirty.ratio", &["0.1", "0.10", "1.0E-4"]),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut settings = || -> Values {
        let pick = |(key, choices): (&str, &[&str])| {
            choices.get(random.usize(..=choices.len())).map(|value| (key.to_owned(), (*value).to_owned()))
        };
        CHOICES.into_iter().filter_map(pick).collect()
    };
    for round in 0..500 {
        let wanted = TopicSpec { partitions: Some(4 + round % 2), replicas: Some(3), settings: settings() };
        let mut topic = existing(settings());
        for step in Plan::update(&wanted, &topic).steps {
            match step {
                TopicChange::Configure(changed) => {
                    assert!(changed.iter().all(|(key, value)| wanted.settings[key] == *value));
                    topic.settings.extend(changed);
                }
                TopicChange::AddPartitions(count) => topic.partitions = count,
                other => panic!("an update took the step {other:?}"),
            }
        }
        assert_eq!(Plan::update(&wanted, &topic), Plan::default());
    }
}

#[test]
fn a_minimum_that_would_stop_producers_is_refused_or_warned_of() {
    let wanted = TopicSpec { settings: values("min.insync.replicas=2"), ..TopicSpec::default() };
    let topic = existing(Values::new());
    let verdict = |topic| {
        let plan = Plan::update(&wanted, &topic);
        (plan.refusals.len(), plan.warnings.len())
    };
    assert_eq!(verdict(Existing { replicas: 1..=3, fewest_in_sync: 1, ..topic.clone() }), (1, 0));
    assert_eq!(verdict(Existing { fewest_in_sync: 1, ..topic.clone() }), (0, 1));
    assert_eq!(verdict(topic), (0, 0));
}

#[test]
fn changes_that_break_producers_are_warned_of_and_their_opposites_are_not() {
    for (before, after, words) in [
        ("cleanup.policy=delete", "cleanup.policy=delete,compact", "without a key"),
        ("max.message.bytes=2097152", "max.message.bytes=1048576", "above 1MiB (1048576) will be rejected"),
        ("message.timestamp.type=LogAppendTime", "message.timestamp.type=CreateTime", "expire at once"),
    ] {
        for plan in [Plan::update, Plan::recreate] {
            let warns = |from, to| {
                let wanted = TopicSpec { settings: values(to), ..TopicSpec::default() };
                plan(&wanted, &existing(values(from))).warnings.concat().contains(words)
            };
            assert!(warns(before, after) && !warns(after, before) && !warns(after, after), "{after}");
        }
    }
}

#[test]
fn more_partitions_warn_of_key_order_and_of_skipped_records() {
    let plan =
        Plan::update(&TopicSpec { partitions: Some(5), ..TopicSpec::default() }, &existing(Values::new()));
    assert!(plan.warnings[0].contains("key order") && plan.warnings[1].contains("auto.offset.reset=latest"));
}

#[test]
fn extra_replicas_of_a_reassignment_are_no_obstacle_but_missing_ones_are() {
    let plan = |replicas| {
        let wanted = TopicSpec { replicas: Some(3), ..TopicSpec::default() };
        Plan::update(&wanted, &Existing { replicas, ..existing(Values::new()) })
    };
    let moving = plan(3..=4);
    assert!(moving.warnings[0].contains("reassignment"));
    assert_eq!(Plan { warnings: Vec::new(), ..moving }, Plan::default());
    for other in [2..=3, 2..=4, 4..=4] {
        assert_eq!(plan(other).refusals.len(), 1);
    }
}
