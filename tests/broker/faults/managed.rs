//! Likenesses of managed services: a real broker behind a proxy that leaves out what they leave out.

use std::time::Duration;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::{Exporter, Page, Records, text};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::{
    AlterClientQuotasRequest, DescribeLogDirsRequest, ListGroupsRequest, ListOffsetsRequest, MetadataRequest,
};

use crate::{Backlog, PATIENT, errors, exporter, failing, logged, shared_kafka, wait_until_well};

const NEWER_GROUP_APIS: [ApiKey; 3] =
    [ApiKey::ConsumerGroupDescribe, ApiKey::ShareGroupDescribe, ApiKey::DescribeShareGroupOffsets];

fn scene(name: &str) -> (Backlog, Proxy) {
    (Backlog::new(shared_kafka(), name), Proxy::before(shared_kafka()))
}

/// Lag and ages work, and the disk is unknown for `reason` rather than empty.
#[track_caller]
fn only_the_disk_is_missing(exporter: &Exporter, backlog: &Backlog, reason: &str) -> Page {
    backlog.wait_for_lag(exporter, 60);
    backlog.wait_for_exact_age(exporter);
    exporter.wait_for_series("plimsoll_broker_disk_unknown_info", &[("broker", "1"), ("reason", reason)]);
    let page = exporter.wait_for("only log_dirs to fail", |page| failing(page) == ["log_dirs"]);
    assert!(!page.has("plimsoll_log_dir_used_ratio", &[]) && !page.has("plimsoll_topic_size_bytes", &[]));
    assert!(errors(&page, "log_dirs", reason) > 0.0);
    page
}

/// A member that owns a partition and commits nothing, so that only its description shows it.
#[track_caller]
fn members_are_seen(exporter: &Exporter, topic: &str, new_protocol: bool) {
    let group = format!("{topic}-live-{new_protocol}");
    let consumer = shared_kafka().consumer(&group, &[topic]).never_commit();
    let _consumer = if new_protocol { consumer.new_protocol() } else { consumer }.start();
    exporter.wait_for_value("plimsoll_group_topic_uncommitted_partitions", &[("group", &group)], 1.0);
    exporter.wait_for_value("plimsoll_group_members", &[("group", &group)], 1.0);
}

#[test]
fn msk_serverless_gives_lag_with_one_group_a_request() {
    let (backlog, proxy) = scene("serverless");
    proxy.hide(ApiKey::DescribeLogDirs);
    proxy.hide(ApiKey::ListPartitionReassignments);
    proxy.offer(ApiKey::Fetch, 10..=12);
    proxy.offer(ApiKey::ListOffsets, 5..=6);
    proxy.offer(ApiKey::Metadata, 7..=11);
    proxy.offer(ApiKey::OffsetFetch, 5..=7);
    proxy.offer(ApiKey::FindCoordinator, 2..=3);
    proxy.offer(ApiKey::DescribeGroups, 2..=5);
    proxy.offer(ApiKey::ListGroups, 2..=4);
    (0..150).for_each(|n| shared_kafka().commit(&format!("serverless-{n}"), "serverless", 0, n % 100));
    let config = format!("{PATIENT}groups: {{rules: [{{name: serverless-absent}}]}}");
    let exporter = exporter(&proxy.bootstrap(), "serverless").config(&config).start();

    let page = only_the_disk_is_missing(&exporter, &backlog, "unsupported");
    for n in 0..150 {
        let lag = page.value("plimsoll_group_lag_records", &[("group", &format!("serverless-{n}"))]);
        assert_eq!(lag, f64::from(100 - n % 100));
    }
    assert!(page.has("plimsoll_group_missing", &[("group", "serverless-absent")]));
    members_are_seen(&exporter, "serverless", false);
    // Such a listing does not say which protocol a group speaks.
    members_are_seen(&exporter, "serverless", true);
    assert_eq!(logged(&exporter, "DescribeLogDirs"), 1, "{}", exporter.log());
}

#[test]
fn a_service_that_limits_new_connections_gets_none_after_the_first_poll() {
    let (backlog, proxy) = scene("provisioned");
    let exporter = exporter(&proxy.bootstrap(), "provisioned").config(PATIENT).start();
    backlog.wait_for_exact_age(&exporter);
    wait_until_well(&exporter);
    exporter.after_polls(6);
    assert_eq!(proxy.connections(), 5, "lag, reads, log dirs, configs and reassignments");
}

#[test]
fn refused_log_dirs_name_the_right_and_leave_lag_alone() {
    let (backlog, proxy) = scene("refused");
    proxy.rewrite::<DescribeLogDirsRequest>(|reply| {
        reply.error_code = ResponseError::ClusterAuthorizationFailed.code();
        reply.results.clear();
    });
    let exporter = exporter(&proxy.bootstrap(), "refused").config(PATIENT).start();
    let page = only_the_disk_is_missing(&exporter, &backlog, "unauthorized");
    assert!(page.has("plimsoll_missing_right_info", &[("resource", "cluster"), ("operation", "Describe")]));
}

#[test]
fn an_older_brokers_empty_list_of_log_dirs_is_a_refusal() {
    let (backlog, proxy) = scene("emptied");
    proxy.offer(ApiKey::DescribeLogDirs, 1..=2);
    proxy.rewrite::<DescribeLogDirsRequest>(|reply| reply.results.clear());
    let exporter = exporter(&proxy.bootstrap(), "emptied").config(PATIENT).start();
    only_the_disk_is_missing(&exporter, &backlog, "unauthorized");
}

#[test]
fn a_directory_listed_without_its_replicas_is_unknown_rather_than_empty() {
    let (backlog, proxy) = scene("bare");
    proxy.offer(ApiKey::DescribeLogDirs, 1..=2);
    proxy.rewrite::<DescribeLogDirsRequest>(|reply| reply.results[0].topics.clear());
    let config = format!("{PATIENT}capacities: [{{size: 1GiB}}]");
    let exporter = exporter(&proxy.bootstrap(), "bare").config(&config).start();
    only_the_disk_is_missing(&exporter, &backlog, "unauthorized");

    proxy.heal();
    exporter.wait_for_series("plimsoll_log_dir_used_ratio", &[]);
    wait_until_well(&exporter);
}

#[test]
fn redpandas_two_empty_directories_name_the_missing_acl() {
    let (backlog, proxy) = scene("denied-panda");
    proxy.offer(ApiKey::DescribeLogDirs, 1..=2);
    proxy.rewrite::<DescribeLogDirsRequest>(|reply| {
        reply.results[0].topics.clear();
        reply.results.push(reply.results[0].clone().with_log_dir(text("remote://")));
    });
    let config = format!("{PATIENT}capacities: [{{size: 1GiB}}]");
    let exporter = exporter(&proxy.bootstrap(), "denied-panda").config(&config).start();
    let page = only_the_disk_is_missing(&exporter, &backlog, "unauthorized");
    assert!(page.has("plimsoll_missing_right_info", &[("resource", "cluster"), ("operation", "Describe")]));
}

#[test]
fn requests_that_are_never_answered_do_not_hold_up_lag() {
    let (backlog, proxy) = scene("unanswered");
    let side_requests =
        [ApiKey::DescribeLogDirs, ApiKey::DescribeConfigs, ApiKey::ListPartitionReassignments];
    side_requests.into_iter().for_each(|api| proxy.fault(api, Fault::Silence));
    let exporter = exporter(&proxy.bootstrap(), "unanswered").config("request_timeout: 10m").start();

    backlog.wait_for_exact_age(&exporter);
    shared_kafka().commit("unanswered", "unanswered", 0, 90);
    let page = backlog.wait_for_lag(&exporter, 10);
    assert!(!page.has("plimsoll_log_dir_used_ratio", &[]));
    assert_eq!(side_requests.map(|api| proxy.count(api)), [1; 3], "none is sent again while it is out");
}

#[test]
fn log_dirs_that_time_out_are_unknown_until_they_answer() {
    let (backlog, proxy) = scene("timing-out");
    proxy.fault(ApiKey::DescribeLogDirs, Fault::Silence);
    let exporter = exporter(&proxy.bootstrap(), "timing-out").config("request_timeout: 2s").start();
    only_the_disk_is_missing(&exporter, &backlog, "timeout");
    proxy.heal();
    exporter.wait_for_series("plimsoll_log_dir_used_ratio", &[]);
    wait_until_well(&exporter);
}

#[test]
fn leaderless_and_half_deleted_topics_cost_only_their_own_lag() {
    let (backlog, proxy) = scene("halves");
    let broken = ["halves-leaderless", "halves-deleted"].map(|name| Backlog::new(shared_kafka(), name));
    proxy.rewrite::<MetadataRequest>(|reply| {
        for topic in reply
            .topics
            .iter_mut()
            .filter(|topic| topic.name.as_ref().is_some_and(|name| name.as_str() == "halves-leaderless"))
        {
            topic.partitions[0].error_code = ResponseError::LeaderNotAvailable.code();
            topic.partitions[0].leader_id = (-1).into();
        }
    });
    proxy.rewrite::<ListOffsetsRequest>(|reply| {
        for topic in reply.topics.iter_mut().filter(|topic| topic.name.as_str() == "halves-deleted") {
            topic.partitions[0].error_code = ResponseError::UnknownTopicOrPartition.code();
            topic.partitions[0].offset = -1;
        }
    });
    let exporter = exporter(&proxy.bootstrap(), "halves").config(PATIENT).start();

    backlog.wait_for_lag(&exporter, 60);
    let page = wait_until_well(&exporter);
    assert_eq!(page.value("plimsoll_offline_partitions", &[]), 1.0);
    for group in &broken {
        assert_eq!(page.value("plimsoll_group_unknown_partitions", &group.labels()), 1.0);
        assert!(!page.has("plimsoll_group_lag_records", &group.labels()));
    }
}

fn like_event_hubs(proxy: &Proxy) {
    let hidden = [ApiKey::DescribeLogDirs, ApiKey::DescribeConfigs, ApiKey::ListPartitionReassignments];
    hidden.into_iter().chain(NEWER_GROUP_APIS).for_each(|api| proxy.hide(api));
    proxy.offer(ApiKey::Fetch, 0..=6);
    proxy.offer(ApiKey::ListOffsets, 0..=2);
    proxy.offer(ApiKey::Metadata, 0..=5);
    proxy.offer(ApiKey::OffsetFetch, 0..=3);
    proxy.offer(ApiKey::FindCoordinator, 0..=1);
    proxy.offer(ApiKey::DescribeGroups, 0..=1);
    proxy.offer(ApiKey::ListGroups, 0..=1);
    proxy.rewrite::<MetadataRequest>(|reply| reply.topics.retain(|topic| !topic.is_internal));
}

#[test]
fn event_hubs_gives_the_lag_of_a_named_group_that_it_does_not_list() {
    let (backlog, proxy) = scene("hubs");
    like_event_hubs(&proxy);
    proxy.rewrite::<ListGroupsRequest>(|reply| reply.groups.clear());
    let config = format!("{PATIENT}groups: {{rules: [{{name: hubs}}]}}");
    let exporter = exporter(&proxy.bootstrap(), "hubs").config(&config).start();
    only_the_disk_is_missing(&exporter, &backlog, "unsupported");
}

#[test]
fn a_group_that_event_hubs_stops_listing_keeps_its_lag_until_it_is_deleted() {
    let (backlog, proxy) = scene("unlisted");
    like_event_hubs(&proxy);
    let exporter = exporter(&proxy.bootstrap(), "unlisted").config(PATIENT).start();
    backlog.wait_for_lag(&exporter, 60);
    members_are_seen(&exporter, "unlisted", false);

    proxy.rewrite::<ListGroupsRequest>(|reply| reply.groups.clear());
    exporter.after_polls(2);
    shared_kafka().produce(5, Records::to("unlisted"));
    backlog.wait_for_lag(&exporter, 65);
    shared_kafka().delete_group("unlisted");
    exporter.wait_for("the group to go", |page| !page.has("plimsoll_group_info", &backlog.labels()));
}

#[test]
fn redpandas_object_storage_is_not_disk_and_its_capacity_can_be_configured() {
    let (backlog, proxy) = scene("panda");
    proxy.offer(ApiKey::DescribeLogDirs, 0..=2);
    proxy.rewrite::<DescribeLogDirsRequest>(|reply| {
        let mut remote = reply.results[0].clone().with_log_dir(text("remote://bucket"));
        remote
            .topics
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
            .for_each(|at| at.partition_size = 1 << 40);
        reply.results.push(remote);
    });

    let unsized_disk = exporter(&proxy.bootstrap(), "panda").config(PATIENT).start();
    backlog.wait_for_lag(&unsized_disk, 60);
    let page =
        unsized_disk.wait_for_series("plimsoll_broker_disk_unknown_info", &[("reason", "no_capacity")]);
    assert!(!page.has("plimsoll_log_dir_used_ratio", &[]));
    assert_eq!(page.all("plimsoll_log_dir_kafka_bytes", &[]).len(), 1);
    assert!((10_000.0..20_000.0).contains(&page.value("plimsoll_topic_size_bytes", &[("topic", "panda")])));

    let sized = exporter(&proxy.bootstrap(), "panda").config("capacities: [{size: 1GiB}]").start();
    let page = sized.wait_for_series("plimsoll_log_dir_used_ratio", &[]);
    let expected = page.value("plimsoll_log_dir_kafka_bytes", &[]) / f64::from(1 << 30);
    assert!((page.value("plimsoll_log_dir_used_ratio", &[]) - expected).abs() < 0.001);
}

#[test]
fn warpstream_gives_lag_though_every_answer_names_another_leader() {
    let backlog = Backlog::new(shared_kafka(), "warp");
    let proxy = Proxy::before(shared_kafka());
    proxy.hide(ApiKey::DescribeLogDirs);
    NEWER_GROUP_APIS.into_iter().for_each(|api| proxy.hide(api));
    // Any agent serves any partition.
    proxy.rewrite::<MetadataRequest>(|reply| {
        let agent = 1 + fastrand::i32(0..2);
        reply.brokers.push(reply.brokers[0].clone().with_node_id(2.into()));
        for partition in reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            (partition.leader_id, partition.leader_epoch) = (agent.into(), -1);
            (partition.replica_nodes, partition.isr_nodes) = (vec![agent.into()], vec![agent.into()]);
        }
    });
    let exporter = exporter(&proxy.bootstrap(), "warp").config(PATIENT).start();

    only_the_disk_is_missing(&exporter, &backlog, "unsupported");
    members_are_seen(&exporter, "warp", false);
    let page = exporter.after_polls(4);
    assert_eq!(page.value("plimsoll_group_lag_records", &backlog.labels()), 60.0);
    assert_eq!(page.value("plimsoll_under_replicated_partitions", &[]), 0.0);
}

#[test]
fn a_throttle_time_is_waited_out_before_the_next_request() {
    const PAUSE: Duration = Duration::from_millis(400);
    let (backlog, proxy) = scene("paused");
    proxy.rewrite::<ListGroupsRequest>(|reply| reply.throttle_time_ms = PAUSE.as_millis() as i32);
    let exporter = exporter(&proxy.bootstrap(), "paused").config(PATIENT).start();
    backlog.wait_for_lag(&exporter, 60);
    exporter.after_polls(2);

    let mut seen = proxy.seen();
    seen.sort_by_key(|request| request.connection);
    let throttled = seen.windows(2).filter(|pair| pair[0].api == ApiKey::ListGroups as i16);
    let next = throttled.filter(|pair| pair[0].connection == pair[1].connection);
    let pauses: Vec<_> = next.map(|pair| pair[1].at - pair[0].at).collect();
    assert!(pauses.len() >= 2 && pauses.iter().all(|pause| *pause >= PAUSE), "{pauses:?}");
}

#[test]
fn a_real_fetch_quota_costs_exact_ages_and_nothing_else() {
    let (kafka, name) = (shared_kafka(), "quota");
    let client = EntityData::default().with_entity_type(text("client-id")).with_entity_name(Some(text(name)));
    let limit = OpData::default().with_key(text("consumer_byte_rate")).with_value(1000.0);
    let quota = EntryData::default().with_entity(vec![client]).with_ops(vec![limit]);
    let reply =
        kafka.client().call(&AlterClientQuotasRequest::default().with_entries(vec![quota]), 1).unwrap();
    assert_eq!(reply.entries[0].error_code, 0);
    kafka.create_topic(name, 1);
    kafka.produce(10, Records::to(name).size(500_000));
    kafka.commit(name, name, 0, 2);
    let proxy = Proxy::before(kafka);
    let exporter = exporter(&proxy.bootstrap(), name).config("client_id: quota").start();

    exporter.wait_for("a throttled fetch", |page| errors(page, "ages", "throttled") > 0.0);
    let fetches = proxy.count(ApiKey::Fetch);
    kafka.commit(name, name, 0, 7);
    exporter.wait_for_value("plimsoll_group_lag_records", &[("group", name)], 3.0);
    exporter.wait_for("only ages to fail", |page| failing(page) == ["ages"]);
    assert!(proxy.count(ApiKey::Fetch) <= fetches + 3, "it goes on fetching while throttled");
}
