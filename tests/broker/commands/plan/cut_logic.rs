//! The judgement of a retention change, case by case. `deletion/` tries it on random ones.

use std::collections::BTreeMap;
use std::time::Duration;

use plimsoll::advise::plan::cut::{Change, Cut, Evidence, Log, Loss, Reader, Remedy, Tail, Tightening};
use plimsoll::model::TopicConfig;

fn cut(log: Option<Log>, commit: Option<i64>, limits: &Tightening) -> Cut {
    let reader =
        Reader { group: "group".into(), commits: Ok(commit.map(|at| (0, at)).into_iter().collect()) };
    let evidence =
        Evidence { logs: BTreeMap::from([(0, log)]), readers: vec![reader], ..Evidence::default() };
    let cut = Cut::new(evidence, limits);
    assert_eq!([cut.objections().is_empty(), cut.remedies.is_empty()], [cut.is_safe(); 2]);
    cut
}

fn loss(log: Option<Log>, commit: Option<i64>, limits: &Tightening) -> Loss {
    cut(log, commit, limits).groups.remove(0).loss
}

#[test]
fn what_cannot_be_read_is_unknown_and_a_useless_commit_counts_from_the_start() {
    let by_time = Tightening { retention: Some(Duration::from_secs(60)), ..Tightening::default() };
    let by_size = Tightening { retention_bytes: Some(100), ..Tightening::default() };
    let compaction = Tightening { starts_compacting: true, ..Tightening::default() };
    let blind = Log { start: 10, end: 50, ..Log::default() };
    for limits in [by_time, by_size, compaction] {
        assert!(matches!(loss(None, Some(50), &limits), Loss::Unknown(_)));
        assert!(matches!(loss(Some(blind.clone()), Some(49), &limits), Loss::Unknown(_)));
        assert_eq!(loss(Some(blind.clone()), Some(50), &limits), Loss::Nothing);
    }
    let log = Log { first_young: Some(30), ..blind };
    for commit in [None, Some(3), Some(51)] {
        assert_eq!(
            loss(Some(log.clone()), commit, &by_time),
            Loss::Records { records: 20, estimated: false }
        );
    }
    let everything = Tightening { everything: true, ..Tightening::default() };
    assert_eq!(loss(Some(log), Some(45), &everything), Loss::Records { records: 5, estimated: false });
}

#[test]
fn a_batch_that_straddles_the_size_limit_is_not_kept() {
    let tail = Some(Tail { from: 0, batches: vec![(99, 5000)] });
    let log = Log { end: 100, tail, ..Log::default() };
    let under = |limit| {
        loss(
            Some(log.clone()),
            Some(40),
            &Tightening { retention_bytes: Some(limit), ..Tightening::default() },
        )
    };
    assert_eq!(under(4999), Loss::Records { records: 60, estimated: false });
    assert_eq!(under(5000), Loss::Nothing);
}

#[test]
fn a_log_that_may_not_be_looked_into_names_the_setting_and_not_the_groups() {
    let by_time = Tightening { retention: Some(Duration::from_secs(60)), ..Tightening::default() };
    let tiered = Log { end: 100, barrier: Some(Remedy::AllowRemoteReads), ..Log::default() };
    let advice = cut(Some(tiered.clone()), Some(40), &by_time).advice();
    assert!(advice.contains("reads.remote") && !advice.contains("catch up"), "{advice}");

    let everything = Tightening { everything: true, ..Tightening::default() };
    let remedies = |commit| Vec::from_iter(cut(Some(tiered.clone()), Some(commit), &everything).remedies);
    assert_eq!(remedies(40), [Remedy::CatchUp]);
    assert_eq!(remedies(99), [Remedy::CatchUp, Remedy::AllowRemoteReads]);
}

#[test]
fn only_a_limit_that_is_stricter_and_in_force_counts() {
    let week = Duration::from_secs(604_800);
    let deleting = TopicConfig { deletes: true, retention: Some(week), ..compacted() };
    let time = |millis| Change { retention_ms: Some(millis), ..Change::default() };
    let policy = |policy: &str| Change { cleanup_policy: Some(policy.into()), ..Change::default() };

    assert_eq!(time(1000).tightening(&deleting).retention, Some(Duration::from_secs(1)));
    for looser in [-1, 604_800_000, i64::MAX] {
        assert!(time(looser).tightening(&deleting).is_none());
    }
    let size = Change { retention_bytes: Some(0), ..Change::default() };
    assert_eq!(
        size.tightening(&deleting),
        Tightening {
            retention_bytes: Some(0),
            other_retention: Some(week),
            compacts: true,
            ..Tightening::default()
        }
    );

    let sized = TopicConfig { retention_bytes: Some(5), ..deleting.clone() };
    assert_eq!(time(1000).tightening(&sized).size_limit(), Some(5));
    assert!(time(-1).tightening(&sized).is_none());

    let dormant = TopicConfig { retention: Some(week), ..compacted() };
    assert!(time(1000).tightening(&dormant).is_none());
    assert_eq!(policy("compact, delete").tightening(&dormant).retention, Some(week));
    assert!(policy("compact").tightening(&TopicConfig { compacts: false, ..deleting }).starts_compacting);
}

fn compacted() -> TopicConfig {
    TopicConfig { compacts: true, ..TopicConfig::default() }
}
