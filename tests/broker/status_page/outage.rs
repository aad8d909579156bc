//! A cluster that cannot be read, on every screen.

use harness::{Exporter, Kafka, Records, Version, percent_encode, wait_until};
use plimsoll::model::{Snapshot, Status};
use serde_json::json;

use crate::browser::Browser;
use crate::fixture::{eventful, reader};
use crate::openapi::Document;
use crate::site::{Site, cluster_of, failed_poll};

#[test]
fn a_killed_broker_shows_on_every_screen_and_in_the_api_until_it_is_back() {
    let (east, west) = (Kafka::shared(Version::LATEST), Kafka::builder().start());
    for (kafka, group) in [(east, "outage-east"), (&west, "outage-west")] {
        kafka.create_topic("outage", 1);
        kafka.produce(10, Records::to("outage"));
        kafka.commit(group, "outage", 0, 10);
    }
    let cluster =
        |name, kafka: &Kafka| format!("{name}: {{ bootstrap_servers: [\"{}\"] }}", kafka.bootstrap());
    let exporter = Exporter::builder(env!("CARGO_BIN_EXE_plimsoll"))
        .config(&format!("clusters: {{ {}, {} }}", cluster("east", east), cluster("west", &west)))
        .args(["--poll-interval", "500ms"])
        .start();
    let document = Document(exporter.get("/api/v1/openapi.json").json());
    let api = |path: &str| document.checked(path, &exporter.get(&format!("/api/v1{path}")));
    let both_are_ok = || api("/groups?search=outage-&status=ok")["total"] == 2;
    wait_until("both groups and a disk", || both_are_ok() && api("/disks?cluster=west")["total"] == 1);
    let dir = api("/disks?cluster=west")["items"][0].take();
    assert_eq!(api("/groups")["outages"], json!([]));

    let broker = west.broker_ids().next().unwrap();
    west.kill_broker(broker);
    wait_until("a poll to fail", || api("/groups")["outages"] != json!([]));
    let first = api("/groups")["outages"][0].take();
    assert!(first["last_read_timestamp_seconds"].as_f64() < first["since_timestamp_seconds"].as_f64());
    assert!(exporter.get("/?view=groups").text().contains("Cluster west cannot be read"));

    wait_until("the figures to expire", || exporter.get("/api/v1/group?group=outage-west").status == 503);
    let later = api("/group?group=outage-west")["outages"][0].take();
    assert_eq!(later["since_timestamp_seconds"], first["since_timestamp_seconds"]);
    assert!(later["last_read_age_seconds"].as_f64() > first["last_read_age_seconds"].as_f64());

    let browser = Browser::take();
    let disk = format!("broker={broker}&dir={}", percent_encode(dir["dir"].as_str().unwrap()));
    let screens =
        ["view=overview", "view=groups", "view=topics", "view=disks", "group=outage-west", "topic=outage"];
    for query in screens.into_iter().chain([&*disk, "audit=all", "paging=groups"]) {
        browser.open(&exporter.url(&format!("/?cluster=west&{query}")));
        browser.screenshot(&format!("outage-{}", &query[..6]));
        let banner = browser.texts(".banner").concat();
        let phrases = ["Cluster west cannot be read, since ", "Its last figures are from ", "Cause: "];
        assert!(phrases.iter().all(|phrase| banner.contains(phrase)), "{query}: {banner}");
        assert!(browser.texts("header p")[0].starts_with("Cannot read the cluster"), "{query}");
        assert_eq!(browser.texts(".fine"), [""; 0], "{query}");
        assert!(browser.title().ends_with("west (cannot be read) · Plimsoll"), "{query}");
    }
    // This is the link that an alert has.
    browser.open(&exporter.url("/?cluster=west&group=outage-west"));
    assert_eq!((browser.heading(), browser.fact("Status")), ("outage-west".into(), "was ok".into()));
    browser.open(&exporter.url("/?view=groups&search=outage-"));
    browser.emulate(360, "dark");
    browser.screenshot("outage-one-of-two");
    assert_eq!(browser.texts("td .status"), ["ok", "was ok"]);
    assert!(browser.texts("td small")[1].starts_with("west, as of "));
    assert!(browser.texts("header p")[0].starts_with("Cannot read 1 of 2 clusters"));
    drop(browser);

    west.start_broker(broker);
    wait_until("the outage to end", both_are_ok);
    assert!(!exporter.get("/?view=groups").text().contains("Cluster west cannot be read"));
}

#[test]
fn a_cluster_that_was_never_read_is_not_shown_as_empty() {
    let site =
        Site::showing([cluster_of("east", vec![reader("mail", 1, Status::Ok, 0)]), failed_poll("west", 0)]);
    for (query, status, words) in [
        ("cluster=west&view=groups", 200, "No groups can be read"),
        ("cluster=west&view=disks", 200, "No disks can be read"),
        ("view=groups", 200, "At least 1 group"),
        ("cluster=west&group=billing", 503, "because cluster west cannot be read"),
        ("topic=orders", 503, "because cluster west cannot be read"),
        ("cluster=west&broker=1&dir=/data", 503, "because cluster west cannot be read"),
    ] {
        let response = site.get(&format!("/?{query}"));
        assert_eq!(response.status, status, "{query}");
        let page = response.text();
        assert!(
            page.contains(words) && page.contains("since Plimsoll first tried at 08:00:00 UTC"),
            "{query}"
        );
    }
}

#[test]
fn a_sidecar_shows_the_volumes_that_it_still_measures() {
    let before = Snapshot { sidecar_of: Some(1), ..eventful() };
    let mut during = Snapshot { sidecar_of: Some(1), disks: before.disks.clone(), ..failed_poll("east", 15) };
    during.disks.log_dirs[0].fullness.as_mut().unwrap().available_bytes = 0;
    let page = Site::showing([before, during]).get("/?view=disks").text();
    assert!(page.contains("100%") && page.contains("are still current") && !page.contains("as of"));
}
