//! Readers that are hard to see. `tests/broker/faults/takeover.rs` has a real failover and a broker that is cut off.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use harness::proxy::Proxy;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    IncrementalAlterConfigsRequest, ListGroupsRequest, MetadataRequest, OffsetFetchRequest,
};

use super::losses::backlog;
use super::*;

fn cut(bootstrap: &str, topics: &str, flags: &[&str]) -> Outcome {
    apply_to(bootstrap, &profile(topics, "config: { retention.ms: 1h }"), flags)
}

/// Answers OffsetFetch with `error` for every group whose name starts with `prefix`.
fn refuse_commits(proxy: &Proxy, prefix: &'static str, error: ResponseError) {
    proxy.rewrite::<OffsetFetchRequest>(move |reply| {
        let refused = reply.groups.iter_mut().filter(|group| group.group_id.starts_with(prefix));
        refused.for_each(|group| (group.error_code, group.topics) = (error.code(), Vec::new()));
    });
}

#[test]
fn a_reader_with_a_commit_of_minus_two_has_everything_unread() {
    backlog("earliest", -2, &[]);
    cut(&TRIO.bootstrap(), "earliest", &["--yes"]).exits(1).shows("earliest-reader would lose up to 100");
}

#[test]
fn a_group_whose_commits_are_refused_may_be_a_reader() {
    backlog("refused", 100, &[]);
    let proxy = Proxy::before(&TRIO);
    refuse_commits(&proxy, "refused-reader", ResponseError::CoordinatorLoadInProgress);
    cut(&proxy.bootstrap(), "refused", &[])
        .exits(1)
        .shows("refused-reader may lose unread records: its commits");
}

#[test]
fn an_offsets_partition_without_a_leader_stops_a_cut() {
    backlog("leaderless", 100, &[]);
    let proxy = Proxy::before(&TRIO);
    proxy.rewrite::<MetadataRequest>(|reply| {
        let internal = reply.topics.iter_mut().filter(|topic| topic.is_internal);
        internal
            .flat_map(|topic| topic.partitions.first_mut())
            .for_each(|first| first.leader_id = (-1).into());
    });
    cut(&proxy.bootstrap(), "leaderless", &[]).exits(1).shows("part of __consumer_offsets has no leader");
}

#[test]
fn a_missing_coordinator_stops_a_cut_even_where_the_offsets_topic_is_hidden() {
    backlog("unseen", 100, &[]);
    let proxy = Proxy::before(&TRIO);
    proxy.rewrite::<MetadataRequest>(|reply| reply.topics.retain(|topic| !topic.is_internal));
    cut(&proxy.bootstrap(), "unseen", &[]).exits(0);
    let listed = |mut broker: Client| broker.call(&ListGroupsRequest::default(), 4).unwrap().groups;
    assert!(brokers(&TRIO).flat_map(listed).all(|group| !group.group_id.starts_with("plimsoll")));

    // For one partition, and then for all, as if the topic had never been created.
    proxy.rewrite::<ListGroupsRequest>(|reply| reply.groups.clear());
    for prefix in ["plimsoll-check-@@A", ""] {
        refuse_commits(&proxy, prefix, ResponseError::NotCoordinator);
        cut(&proxy.bootstrap(), "unseen", &[]).exits(1).shows("has no coordinator that has caught up");
    }
}

#[test]
fn a_coordinator_that_changes_while_the_groups_are_listed_stops_a_cut() {
    backlog("moving", 100, &[]);
    static LISTED: AtomicBool = AtomicBool::new(false);
    let proxy = Proxy::before(&TRIO);
    proxy.rewrite::<ListGroupsRequest>(|_| LISTED.store(true, Ordering::SeqCst));
    // From then on, every broker answers as the coordinator of every group.
    proxy.rewrite::<OffsetFetchRequest>(|reply| {
        if LISTED.load(Ordering::SeqCst) {
            reply.groups.iter_mut().for_each(|group| group.error_code = 0);
        }
    });
    cut(&proxy.bootstrap(), "moving", &[])
        .exits(1)
        .shows("a coordinator changed while the groups were listed");
}

#[test]
fn a_topic_is_checked_again_if_the_change_before_it_was_slow() {
    backlog("slow-a", 100, &[]);
    backlog("slow-b", 100, &[]);
    let (proxy, replies) = (Proxy::before(&TRIO), AtomicU32::new(0));
    // The first two replies are those to the validations.
    proxy.rewrite::<IncrementalAlterConfigsRequest>(move |_| {
        if replies.fetch_add(1, Ordering::SeqCst) == 2 {
            TRIO.commit("slow-b-latecomer", "slow-b", 0, 0);
            // The fault itself: a controller that takes longer than a verdict lasts.
            thread::sleep(Duration::from_millis(5100));
        }
    });
    cut(&proxy.bootstrap(), "slow-a, slow-b", &["--yes"])
        .exits(1)
        .shows("group slow-b-latecomer would lose up to 100")
        .complains("slow-b was not changed. 1 topic done");
    assert_eq!(overrides("slow-b"), "");
}
