//! The guard against lost records, held against a model of Kafka's segment deletion on random cases.

mod broker;
mod case;
mod model;

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use plimsoll::advise::plan::cut::{Cut, Evidence, Log, Loss, Reader, Tail, Tightening};
use plimsoll::advise::profile::{Existing, Plan};
use plimsoll::model::{TopicConfig, TopicSpec};

use self::case::{Case, LARGEST_BATCH};
use self::model::Partition;

const NOW: i64 = 1_800_000_000_000;
const CASES: u64 = 40_000;

/// What the login may see beyond offsets and searches by time.
struct Access {
    sizes: bool,
    batches: bool,
    /// The read budget ends here.
    weighed_from: i64,
}

/// The limits that `topics apply` would hold the groups against, if any.
fn tightening(topic: &Partition, case: &Case) -> Option<Tightening> {
    let existing = Existing {
        partitions: 1,
        replicas: 1..=1,
        fewest_in_sync: 1,
        settings: topic.settings.clone(),
        overrides: Default::default(),
    };
    let (_, change) =
        Plan::update(&TopicSpec { settings: case.changed.clone(), ..TopicSpec::default() }, &existing).risk?;
    let today = TopicConfig {
        deletes: topic.has("cleanup.policy", "delete"),
        compacts: topic.has("cleanup.policy", "compact"),
        retention: topic.limit("retention.ms").map(Duration::from_millis),
        retention_bytes: topic.limit("retention.bytes"),
        ..TopicConfig::default()
    };
    Some(change.tightening(&today)).filter(|limits| !limits.is_none())
}

/// The guard's verdict, from only what a broker would tell it.
fn verdict(topic: &Partition, commit: i64, limits: &Tightening, access: &Access) -> Loss {
    let young_since = limits.young_age().map(|age| NOW - age.as_millis() as i64);
    let mut log = Log {
        start: topic.start,
        end: topic.end,
        first_young: young_since.map(|time| topic.search(time).unwrap_or(topic.end)),
        local_start: topic.is_tiered().then(|| topic.local_start()),
        size_bytes: (access.sizes && !topic.is_tiered()).then(|| topic.bytes()),
        max_batch_bytes: Some(LARGEST_BATCH),
        ..Log::default()
    };
    if access.batches {
        let batches = topic.batches_from(access.weighed_from).rev();
        let batches = batches.map(|(base, batch)| (base + batch.stamps.len() as i64 - 1, batch.bytes));
        log.tail = Some(Tail { from: access.weighed_from, batches: batches.collect() });
        for offset in log.offsets_to_date(commit, limits) {
            let newest = topic.batches_from(offset).next().unwrap().1.newest();
            log.is_young.extend((newest >= 0).then(|| (offset, Some(newest) >= young_since)));
        }
    }
    let reader = Reader { group: "group".into(), commits: Ok([(0, commit)].into()) };
    let evidence =
        Evidence { logs: BTreeMap::from([(0, Some(log))]), readers: vec![reader], ..Evidence::default() };
    Cut::new(evidence, limits).groups.pop().map_or(Loss::Nothing, |group| group.loss)
}

/// The topic as the guard finds it. Half the time no retention check has run since the last write.
fn topic(case: &mut Case, random: &mut Rng) -> Partition {
    let mut topic = Partition::new(case.settings.clone());
    case.batches.iter().for_each(|batch| topic.append(batch.clone()));
    topic.start = case.start;
    if topic.settings["cleanup.policy"] == "delete" && random.u8(..4) == 0 {
        topic.settings.insert("remote.storage.enable".into(), "true".into());
        topic.tier(random.usize(..6), random.usize(..6));
        case.changed.remove("cleanup.policy");
        match random.u8(..3) {
            0 => topic.settings.insert("remote.log.copy.disable".into(), "true".into()),
            1 => case.changed.insert("remote.log.copy.disable".into(), "true".into()),
            _ => case.changed.insert("local.retention.ms".into(), "1".into()),
        };
    }
    if random.bool() {
        topic.enforce(NOW);
    }
    case.commit = case.commit.max(topic.start);
    topic
}

/// The unread records that `changed` has deleted and its unchanged twin has not.
fn lost(changed: &Partition, twin: &Partition, commit: i64) -> u64 {
    (changed.start - twin.start.max(commit)).max(0) as u64
}

#[test]
fn whatever_is_called_safe_loses_no_unread_record() {
    // Of the cases in which the guard had a limit to weigh, and the group something to lose.
    let (mut harmless, mut called_safe, mut harmful, mut bounded) = (0, 0, 0, 0);
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let mut case = Case::random(random, NOW, if seed % 2 == 0 { 10_000 } else { 3_600_000 });
        let mut twin = topic(&mut case, random);
        let commit = case.commit;
        let access = Access {
            sizes: random.u8(..8) > 0,
            batches: random.u8(..8) > 0,
            weighed_from: if random.u8(..4) > 0 { commit } else { random.i64(twin.start..=twin.end) },
        };
        let limits = tightening(&twin, &case);
        let verdict = limits.map_or(Loss::Nothing, |limits| verdict(&twin, commit, &limits, &access));
        let next_is_dated = twin.batches_from(commit).next().is_some_and(|(_, batch)| batch.newest() >= 0);
        let has_unread = commit < twin.end;

        // The change takes effect a little later, and the cleaner may drop records that were read meanwhile.
        let mut changed = twin.clone();
        changed.settings.extend(case.changed.clone());
        let delay = changed.limit("retention.ms").map_or(0, |limit| (limit / 10).min(60_000));
        let then = NOW + random.i64(0..=delay as i64);
        let superseded = random.u64(..);
        let compacts = [&twin, &changed].iter().all(|topic| topic.has("cleanup.policy", "compact"));
        for topic in [&mut twin, &mut changed] {
            topic.compact(|offset| compacts && offset < commit && superseded >> offset & 1 == 1);
            topic.enforce(then);
        }

        let truly = lost(&changed, &twin, commit);
        match verdict {
            Loss::Nothing => assert_eq!(truly, 0, "seed {seed}: {case:?}"),
            Loss::Records { records, estimated: false } => {
                bounded += 1;
                assert!(truly <= records, "seed {seed}: {truly} lost, not {records}: {case:?}");
            }
            Loss::Records { .. } | Loss::Unknown(_) => {}
        }
        if limits.is_none() || !has_unread {
            continue;
        }
        harmful += u64::from(truly > 0);
        harmless += u64::from(changed.start <= commit);
        called_safe += u64::from(changed.start <= commit && verdict == Loss::Nothing);

        // A verdict that saw the group's next batch also outlasts more writes, while what is unread fits.
        if verdict == Loss::Nothing && access.batches && next_is_dated && !twin.is_tiered() {
            for batch in &case.later {
                let unread =
                    changed.batches_from(commit).map(|(_, own)| own.bytes).sum::<u64>() + batch.bytes;
                if changed.start > commit
                    || changed.limit("retention.bytes").is_some_and(|limit| unread > limit)
                {
                    break;
                }
                for topic in [&mut twin, &mut changed] {
                    topic.append(batch.clone());
                    topic.enforce(then);
                }
                assert_eq!(lost(&changed, &twin, commit), 0, "seed {seed}, after more writes: {case:?}");
            }
        }
    }
    // A guard that refused everything would pass so far, and so would cases that never lose anything.
    let tally =
        format!("{called_safe} of {harmless} harmless called safe, {harmful} harmful, {bounded} bounded");
    println!("{tally}");
    assert!(called_safe > harmless / 2 && called_safe > CASES / 10, "{tally}");
    assert!(harmful > CASES / 50 && bounded > CASES / 50, "{tally}");
}
