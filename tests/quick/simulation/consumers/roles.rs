//! What the tracker takes a group for, which decides whether its stop pages.

use plimsoll::model::{IfStopped, Role};

use crate::scripts::lifecycles::{dead_before_install, handover, job, with, with_group};
use crate::scripts::run::Event::*;
use crate::scripts::run::Run;
use crate::scripts::time::{DAY, HOUR, MINUTE, Seconds, duration};

fn role_at(mut run: Run, time: Seconds, group: &str) -> Role {
    let snapshot = std::iter::from_fn(|| run.poll_by(time)).last().unwrap();
    snapshot.groups.into_iter().find(|found| &*found.name == group).unwrap().paging.role
}

#[test]
fn each_role_is_reached_and_says_what_a_stop_would_bring() {
    let versions = |start| handover("", ("indexer-v41", 100 * MINUTE), ("indexer-v42", start));
    let by = || "indexer-v42".into();
    assert_eq!(role_at(versions(99 * MINUTE), 102 * MINUTE, "indexer-v41"), Role::Replaced { by: by() });
    assert_eq!(role_at(versions(99 * MINUTE), 102 * MINUTE, "indexer-v42"), Role::Service);
    assert_eq!(role_at(versions(10 * MINUTE), 102 * MINUTE, "indexer-v41"), Role::MaybeReplaced { by: by() });
    let rolled_back =
        with(versions(99 * MINUTE), 110 * MINUTE, [Start, Change(|world| world.consumers[1].stop())]);
    assert_eq!(
        role_at(rolled_back, 113 * MINUTE, "indexer-v42"),
        Role::Replaced { by: "indexer-v41".into() }
    );

    assert_eq!(role_at(with_group("", "g"), 4 * MINUTE, "g").if_stopped(), IfStopped::PageLater);
    assert_eq!(role_at(with_group("", "g"), 11 * MINUTE, "g"), Role::Service);
    assert_eq!(role_at(dead_before_install("", "g"), 11 * MINUTE, "g"), Role::Unproven);
    let Role::Periodic { period } = role_at(job("", 10 * MINUTE, DAY), HOUR, "report") else {
        panic!("no job")
    };
    assert!(period.abs_diff(duration(10 * MINUTE)) <= duration(30), "{period:?}");
}

#[test]
fn a_service_stays_one_through_nightly_maintenance_and_retires_after_a_day_with_nothing_to_read() {
    let coarse = |mut run: Run| {
        run.coarsen(2 * MINUTE);
        run
    };
    let mut maintained = coarse(with_group("", "g"));
    for night in 1..=4 {
        maintained.at(night * DAY, [Stop]);
        maintained.at(night * DAY + HOUR, [Start]);
    }
    assert_eq!(role_at(maintained, 4 * DAY + 2 * HOUR, "g"), Role::Service);

    let shut_down = || with(with(coarse(with_group("", "g")), HOUR, [Inflow(0.0)]), 2 * HOUR, [Stop]);
    assert_eq!(role_at(shut_down(), 14 * HOUR, "g"), Role::Service);
    assert_eq!(role_at(with(shut_down(), 28 * HOUR, [Inflow(1.0)]), 29 * HOUR, "g"), Role::Retired);
    assert_eq!(role_at(with(shut_down(), 14 * HOUR, [Inflow(1.0)]), 29 * HOUR, "g"), Role::Service);
}

#[test]
fn a_successor_on_another_shard_turns_the_page_into_a_ticket() {
    let shards = ["0/2", "1/2"].map(|shard| shard.parse::<plimsoll::model::Shard>().unwrap());
    let shard = shards.into_iter().find(|shard| shard.owns("indexer-v41")).unwrap();
    let next = ["indexer-v42", "indexer-v43", "indexer-v44", "indexer-v45"]
        .into_iter()
        .find(|name| !shard.owns(name));
    let mut run = handover("", ("indexer-v41", 21 * MINUTE), (next.unwrap(), 20 * MINUTE));
    run.exporter.settings.shard = shard;
    assert_eq!(role_at(run, 24 * MINUTE, "indexer-v41"), Role::MaybeReplaced { by: next.unwrap().into() });
}
