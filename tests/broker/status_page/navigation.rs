//! From one screen to the next: links that keep their context, long lists, and a topic's screen.

use std::sync::Arc;

use harness::wait_until;
use plimsoll::model::{Group, GroupTopic, Member, Snapshot, Status};
use serde_json::json;

use crate::browser::Browser;
use crate::fixture::{cluster, eventful, reader, topic};
use crate::site::{Site, cluster_of};

const NAMES: &str = "tbody td:first-child a";
const FILTERS: &str = "[aria-label=Filters] a";

/// The last character of each line, but for the last line, of the heading and of each linked name.
const LINE_ENDS: &str = r"[...document.querySelectorAll('.name a, h1')].flatMap(element => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), letters = [];
    while (walker.nextNode()) [...walker.currentNode.data].forEach((letter, index) => {
        const range = new Range();
        range.setStart(walker.currentNode, index);
        range.setEnd(walker.currentNode, index + 1);
        letters.push([letter, [...range.getClientRects()].pop()?.top]);
    });
    return letters.filter(([, top], index) => letters[index + 1]?.[1] > top + 5).map(([letter]) => letter);
}).join('')";

#[test]
fn switching_cluster_or_status_keeps_the_search_and_the_subject() {
    let groups = |status| {
        let pay = |name| reader(name, 1, status, 900);
        vec![pay("pay-eu"), pay("pay-us"), reader("pay-ok", 1, Status::Ok, 0), pay("mail")]
    };
    let site = Site::showing([
        cluster_of("east", groups(Status::Stopped)),
        cluster_of("west", groups(Status::Behind)),
    ]);
    let browser = Browser::take();
    browser.open(&site.url("/?view=groups&search=pay"));
    assert_eq!(browser.title(), "6 groups · All clusters · Plimsoll");
    assert_eq!(browser.texts(FILTERS), ["all", "2 stopped", "2 behind", "2 ok"]);
    browser.follow("2 stopped");
    assert_eq!(browser.texts(NAMES), ["pay-eu", "pay-us"]);
    browser.follow("west");
    assert_eq!(browser.texts(FILTERS), ["all", "0 stopped", "2 behind", "1 ok"]);
    browser.follow("2 behind");
    browser.follow("pay-eu");
    assert_eq!(browser.title(), "pay-eu · west · Plimsoll");
    browser.follow("east");
    assert_eq!((browser.heading(), browser.texts("dd")[0].as_str()), ("pay-eu".into(), "stopped"));
    browser.follow("All clusters");
    assert_eq!(browser.texts("main > p a"), ["In east", "In west"]);
    browser.follow("In west");
    assert_eq!(browser.texts("dd")[0], "behind");
}

#[test]
fn a_topic_is_reached_from_every_table_that_names_it_and_leads_to_its_groups() {
    let (site, browser) = (Site::showing([eventful()]), Browser::take());
    for from in ["/?view=topics", "/?group=billing", "/?group=mail", "/?broker=1&dir=/var/lib/kafka"] {
        browser.open(&site.url(from));
        browser.follow("orders");
        assert_eq!(browser.title(), "orders · east · Plimsoll", "{from}");
    }
    assert_eq!(browser.texts(".summary")[0], "orders has had no record for 12 min (limit: 10 min).");
    let facts = ["Size", "Growth", "Inflow", "Last write", "Retention"].map(|title| browser.fact(title));
    assert_eq!(facts, ["18 GiB", "+20 KiB/s", "121/s", "12 min ago", "1 h, 10 GiB a partition"]);
    let readers = browser.texts("[aria-label=Groups] td");
    assert_eq!(readers[..5], ["billing team=payments", "losing data", "10 min", "≥ 4,200", "3"]);
    assert_eq!(readers[5..9], ["mail", "ok", "0 s", "0"]);
    assert_eq!(browser.texts("[aria-label=Disks] td")[..2], ["Broker 1 /var/lib/kafka", "9 GiB"]);
    assert_eq!(browser.texts("[aria-label=Partitions] tbody tr").len(), 3);
    browser.follow("billing");
    assert_eq!(browser.heading(), "billing");

    browser.open(&site.url("/?view=groups&search=orders"));
    assert_eq!(browser.texts("td:first-child"), ["billing reads orders, team=payments", "mail reads orders"]);
}

#[test]
fn a_failed_connector_is_explained_on_the_screen_that_its_problem_links_to() {
    let mut snapshot = eventful();
    snapshot.groups.insert(1, reader("connect-archive", 1, Status::Ok, 0));
    let (site, browser) = (Site::showing([snapshot]), Browser::take());
    browser.open(&site.url("/"));
    browser.follow("of the connector archive has failed");
    assert_eq!(browser.heading(), "connect-archive");
    assert!(browser.texts("code")[0].contains("/connectors/archive/restart"));
}

#[test]
fn the_rest_of_a_long_list_is_behind_a_link() {
    let mut groups: Vec<_> = (0..204)
        .map(|number| reader(&format!("app-{number:03}"), 1, Status::Stopped, 900 + number))
        .collect();
    let more_topics = (0..60).map(|number| format!("t{number:02}").into());
    groups[0].topics.extend(more_topics.map(|name| GroupTopic { name, ..GroupTopic::default() }));
    let site = Site::showing([Snapshot { topics: vec![topic("orders", 1)], ..cluster("east", groups) }]);
    let browser = Browser::take();
    browser.open(&site.url("/"));
    let first = browser.texts(".summary");
    browser.follow("And 192 more");
    assert_eq!((browser.heading(), &browser.texts(".summary")[..12]), ("204 problems".into(), &first[..]));
    (0..4).for_each(|_| browser.follow("Next"));
    assert_eq!(browser.texts(".pager span"), ["201 to 204 of 204"]);
    browser.follow("app-000 has stopped");
    browser.follow("And 11 more");
    browser.follow("Next");
    assert_eq!(browser.texts(NAMES).last().unwrap(), "t59");
    browser.follow("Back");
    browser.follow("orders");
    browser.follow("And 184 more");
    assert_eq!(browser.texts(NAMES)[..2], ["app-203", "app-202"]);
}

#[test]
fn a_lag_that_leaves_out_records_without_a_commit_is_marked() {
    let group = |name, uncommitted_backlog_records| {
        let mut group = reader(name, 1, Status::Ok, 7);
        group.topics[0] =
            GroupTopic { uncommitted_partitions: 1, uncommitted_backlog_records, ..group.topics[0].clone() };
        group
    };
    let groups = vec![group("empty", 0), group("full", 500)];
    let site = Site::showing([Snapshot { topics: vec![topic("orders", 2)], ..cluster("east", groups) }]);
    let browser = Browser::take();
    browser.open(&site.url("/?view=groups&sort=name"));
    assert_eq!(browser.texts("td:nth-child(5)"), ["7", "≥ 7"]);
    assert!(browser.texts(".note")[0].contains("≥ leaves out partitions that have no commit"));
    browser.follow("full");
    assert_eq!(browser.fact("Lag in records"), "≥ 7");
}

#[test]
fn every_stuck_partition_is_marked_in_the_table() {
    let stuck = [0, 2].map(|number| ("orders".into(), number)).into();
    let site =
        Site::showing([cluster("east", vec![Group { stuck, ..reader("billing", 3, Status::Stalled, 900) }])]);
    let browser = Browser::take();
    browser.emulate(360, "dark");
    browser.open(&site.url("/?group=billing&sort=name"));
    browser.screenshot("stuck");
    assert_eq!(browser.texts("td:nth-child(3)"), ["15 min, stuck", "15 min", "15 min, stuck"]);
    assert!(!browser.scrolls_sideways());
}

#[test]
fn owners_with_one_client_id_are_told_apart_by_their_member_ids() {
    let mut snapshot = eventful();
    let members = &mut snapshot.groups[0].membership.as_mut().unwrap().members;
    let rename = |member: &Member| Member { client_id: "rdkafka".into(), ..member.clone() };
    *members = members.iter().map(rename).collect::<Arc<[_]>>();
    let (site, browser) = (Site::showing([snapshot]), Browser::take());
    browser.open(&site.url("/?group=billing&sort=name"));
    let owners = browser.texts("[aria-label=Partitions] td:last-child");
    assert_eq!(owners, ["second-4f1c 10.0.0.7", "–", "first-4f1c 10.0.0.7"]);
}

#[test]
fn on_a_phone_a_name_breaks_only_after_a_separator() {
    const NAME: &str = "com.example.warehouse.inventory_adjustments.reconciliation.v2";
    let mut group = reader("warehouse.reconciliation_service", 2, Status::Stalled, 900);
    group.topics[0].name = NAME.into();
    let site = Site::showing([Snapshot { topics: vec![topic(NAME, 2)], ..cluster("east", vec![group]) }]);
    let browser = Browser::take();
    browser.emulate(360, "light");
    for query in ["view=topics", "group=warehouse.reconciliation_service", &format!("topic={NAME}")] {
        browser.open(&site.url(&format!("/?{query}")));
        browser.screenshot(&format!("long-name-{}", &query[..4]));
        let ends = browser.evaluate(LINE_ENDS).as_str().unwrap().to_owned();
        assert!(!ends.is_empty() && ends.chars().all(|end| "._/".contains(end)), "{query}: {ends}");
        assert!(!browser.scrolls_sideways(), "{query}");
    }
}

#[test]
fn one_click_selects_a_command() {
    let (site, browser) = (Site::showing([eventful()]), Browser::take());
    browser.open(&site.url("/"));
    browser.click("code");
    let command = &browser.texts("code")[0];
    assert!(command.contains(' '), "{command}");
    assert_eq!(browser.evaluate("getSelection().toString()"), json!(command));
}

#[test]
fn a_wall_screen_reloads_itself_within_the_content_security_policy() {
    let (site, browser) = (Site::showing([cluster("east", Vec::new())]), Browser::take());
    browser.open(&site.url("/"));
    browser.follow("Keep reloading");
    browser.follow("Groups");
    assert_eq!(browser.each("[http-equiv=refresh]", "content"), ["30"]);
    browser.follow("Stop reloading");
    assert_eq!(browser.each("[http-equiv=refresh]", "content"), [""; 0]);

    browser.open(&site.url("/?refresh=1"));
    site.store.publish(cluster("east", vec![reader("billing", 1, Status::Stopped, 900)]));
    wait_until("the page to show the next poll", || browser.title().starts_with("1 critical problem"));
    assert_eq!(browser.complaints(), json!([]));
    browser.open("about:blank");
    assert_eq!(site.get("/?refresh=0").status, 400);
}
