//! Connectors that fail and restart, and a MirrorMaker that saves its positions once a minute.

use std::time::Duration;

use plimsoll::model::{
    Commit, ConnectEndpoint, ConnectState, ConnectTask, Connector, Group, GroupCommits, GroupKind,
    MirrorFlows, ProblemReason, ProblemState, Status, TopicCommits, mirror_group,
};

use super::world::{HOUR, MINUTE, POLL, World};
use super::writes::watch;

/// Polls for `duration` with the task in this state, or with Connect down. Gives the last state of its problem.
fn with_task(world: &mut World, state: Option<ConnectState>, duration: Duration) -> Option<ProblemState> {
    world.exporter.access.connectors = Vec::from_iter(state.map(|state| {
        let tasks = vec![ConnectTask { id: 0, state, worker: "w:8083".into() }];
        let connector =
            Connector { name: "s".into(), is_sink: Some(true), state: ConnectState::Running, tasks };
        ("k".into(), vec![connector])
    }));
    watch(world, duration).connect[0].problems.first().map(|problem| problem.state)
}

#[test]
fn a_task_pages_if_a_restart_does_not_cure_it_and_is_held_until_it_has_run_for_a_while() {
    use ConnectState::{Failed, Running, Unassigned};
    use ProblemState::{Hold, Page};
    let mut world = World::new(1);
    world.exporter.settings.connect = vec![ConnectEndpoint { name: "k".into(), ..Default::default() }];
    let steps = [
        (Some(Unassigned), HOUR, None),
        (Some(Failed), MINUTE, Some(Hold)),
        (Some(Running), 6 * MINUTE, None),
        (Some(Failed), MINUTE, Some(Hold)),
        (Some(Running), MINUTE, Some(Hold)),
        (Some(Failed), POLL, Some(Page)),
        (None, HOUR, None),
        (Some(Failed), POLL, Some(Page)),
        (Some(Unassigned), HOUR, Some(Hold)),
        (Some(Running), 4 * MINUTE, Some(Hold)),
        (Some(Running), 2 * MINUTE, None),
    ];
    for (step, (state, duration, expected)) in steps.into_iter().enumerate() {
        assert_eq!(with_task(&mut world, state, duration), expected, "step {step}");
    }
}

fn mirrored_world() -> World {
    let mut world = World::new(1);
    world.exporter.settings.has_mirrors = true;
    world
}

/// A minute of traffic. A running mirror saves its position at the end of it.
fn minute(world: &mut World, is_running: bool) -> Vec<Group> {
    let poll = |number| {
        world.write(0, 10, Duration::ZERO);
        world.advance(POLL);
        if is_running && number == 0 {
            let partitions = vec![Commit {
                partition: 0,
                offset: world.log(0).end,
                has_leader_epoch: false,
                share_lag: None,
            }];
            let group = mirror_group("west", "copy");
            let topics = vec![TopicCommits { topic: "t".into(), partitions }];
            let all = Some(vec![group.clone()]);
            world.exporter.access.mirrors =
                MirrorFlows { commits: vec![GroupCommits { group, topics }], all };
        }
        world.poll().groups
    };
    (0..4).flat_map(poll).collect()
}

fn pages(group: &Group) -> Vec<ProblemReason> {
    let paging = group.paging.problems.iter().filter(|problem| problem.state == ProblemState::Page);
    paging.map(|problem| problem.reason).collect()
}

#[test]
fn a_mirror_is_quiet_while_it_runs_and_pages_when_it_stops_also_if_that_was_before_the_start() {
    let mut world = mirrored_world();
    let running = Vec::from_iter((0..30).flat_map(|_| minute(&mut world, true)));
    assert!(running.iter().all(|group| group.kind == GroupKind::Mirror && pages(group).is_empty()));
    assert!(running[24..].iter().all(|group| group.status == Status::Ok));

    for _ in 0..2 {
        let stopped = (0..8).flat_map(|_| minute(&mut world, false)).last().unwrap();
        assert_eq!((stopped.status, stopped.offsets.expiry), (Status::Stopped, None));
        assert!(pages(&stopped).contains(&ProblemReason::Late));
        world.exporter.restart();
    }
}

#[test]
fn a_mirror_whose_offsets_cannot_be_read_is_unknown_and_not_gone() {
    let mut world = mirrored_world();
    minute(&mut world, true);
    world.exporter.access.mirrors = MirrorFlows { commits: Vec::new(), all: None };
    let unread = (0..90).flat_map(|_| minute(&mut world, false)).last().unwrap();
    assert!(unread.status == Status::Unknown && unread.paging.holds_pages);
    assert!(!world.poll().groups_complete);

    world.exporter.access.mirrors.all = Some(Vec::new());
    assert_eq!(world.poll().groups, []);
}
