//! The real binary on a real broker: the metrics, the API and the page tell one story.

use harness::{Exporter, Kafka, Records, Version, wait_until};
use serde_json::json;

use crate::browser::Browser;
use crate::openapi::Document;

const GROUP: &str = "../<b>night shift</b>";

#[test]
fn a_stopped_group_shows_alike_in_the_metrics_the_api_and_the_page() {
    let kafka = Kafka::shared(Version::LATEST);
    kafka.create_topic("orders", 1);
    kafka.produce(100, Records::to("orders"));
    kafka.commit(GROUP, "orders", 0, 58);
    let exporter = Exporter::builder(env!("CARGO_BIN_EXE_plimsoll"))
        .watching(kafka)
        .args(["--trend-window", "3s"])
        .start();
    let metrics = exporter.wait_for_series("plimsoll_group_status", &[("status", "stopped")]);
    assert_eq!(metrics.get("plimsoll_group_lag_records", &[("group", GROUP)]), Some(42.0));

    let document = Document(exporter.get("/api/v1/openapi.json").json());
    let [groups, ..] = ["/groups", "/clusters", "/findings", "/topics", "/disks"]
        .map(|path| document.checked(path, &exporter.get(&format!("/api/v1{path}"))));
    let group = &groups["items"][0];
    assert_eq!(json!([group["name"], group["lag_records"]]), json!([GROUP, 42]));

    let browser = Browser::take();
    browser.open(&exporter.url("/"));
    browser.follow(&format!("{GROUP} has stopped"));
    assert_eq!(browser.heading(), GROUP);
    assert_eq!(browser.texts("[aria-label=Partitions] td")[..2], ["orders/0", "42"]);

    let topic = || document.checked("/topic", &exporter.get("/api/v1/topic?topic=orders"));
    wait_until("the topic's inflow and growth", || {
        kafka.produce(100, Records::to("orders"));
        let figures = topic()["topic"].take();
        ["inflow_records_per_second", "growth_bytes_per_second"]
            .iter()
            .all(|rate| figures[rate].as_f64() > Some(0.0))
    });
    assert!(topic()["groups"]["items"][0]["wait_seconds"].as_f64() > Some(0.0));
    browser.follow("orders/0");
    browser.screenshot("live-topic");
    assert!(browser.fact("Last write").ends_with(" s ago"));
    assert_eq!(browser.texts("[aria-label=Groups] td")[..2], [GROUP, "stopped"]);
    assert_eq!(browser.texts("[aria-label=Partitions] td")[4..], ["1", "1", "1 of 1"]);
    assert_eq!(browser.texts("[aria-label='Topic audit'] td")[0], "One replica");
}
