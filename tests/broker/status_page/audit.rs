//! The topic audit on the page, beside an incident.

use plimsoll::model::{Partition, Snapshot, Topic};

use crate::browser::Browser;
use crate::fixture::eventful;
use crate::site::Site;

/// The eventful cluster with 3,000 more topics, each of which has this many replicas.
fn crowded(replicas: i32) -> Snapshot {
    let mut snapshot = eventful();
    let config = snapshot.topics[1].config.clone();
    let partition = Partition { replicas: (0..replicas).collect(), ..Partition::default() };
    snapshot.topics.extend((0..3000).map(|number| Topic {
        name: format!("shop-{number:04}").into(),
        partitions: [partition.clone()].into(),
        config: config.clone(),
        ..Topic::default()
    }));
    snapshot
}

#[test]
fn one_mistake_on_every_topic_is_a_row_below_the_incidents_and_leads_to_each_topic() {
    let (sound, site, browser) = (Site::showing([crowded(3)]), Site::showing([crowded(1)]), Browser::take());
    browser.open(&sound.url("/"));
    let incidents = (browser.heading(), browser.texts(".cards .summary"));
    browser.open(&site.url("/"));
    assert_eq!((browser.heading(), browser.texts(".cards .summary")), incidents);
    let rows = browser.texts("[aria-label='Topic audit'] td");
    assert!(rows.windows(3).any(|row| row == ["One replica", "warning", "3,000"]), "{rows:?}");
    browser.screenshot("audit-overview");

    browser.follow("Reasons and fixes");
    assert!(browser.texts(".action").concat().contains("kafka-reassign-partitions.sh"));
    assert!(!browser.texts("[aria-label='Not checked'] td").is_empty());
    browser.screenshot("audit-rules");
    browser.follow("One replica: 3,000 findings");
    browser.follow("Next");
    let cells = browser.texts("[aria-label=Findings] td");
    assert_eq!((cells.len(), &*cells[0], &*cells[1]), (100, "shop-0050", "replication factor 1"));
    browser.emulate(360, "dark");
    browser.screenshot("audit-rule-dark");
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
}

#[test]
fn a_sidecar_does_not_call_the_topics_sound_and_a_wrong_rule_is_refused() {
    let site = Site::showing([Snapshot { sidecar_of: Some(1), ..crowded(1) }]);
    assert!(!site.get("/").text().contains("Topic audit"));
    assert!(site.get("/?audit=all").text().contains("Nothing could be checked here"));
    assert_eq!(site.get("/?audit=colour").status, 400);
}
