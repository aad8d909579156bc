//! `plimsoll lag --topic`.

use harness::{Records, now_ms};

use crate::from_daemon::{ask, daemon, eventually_shows};
use crate::{MINUTE_MS, kafka, plimsoll};

#[test]
fn a_topic_shows_its_readers_worst_first_from_either_source() {
    let kafka = kafka();
    kafka.create_topic_with("subject", 2, 1, &[("retention.ms", "36000000")]);
    kafka.create_topic("subject-other", 1);
    kafka.produce(20, Records::to("subject").partitions(0..2).stamped(now_ms() - 10 * MINUTE_MS));
    kafka.produce(5, Records::to("subject-other"));
    kafka.commit_all("subject-slow", "subject", [(0, 1), (1, 2)]);
    kafka.commit("subject-slow", "subject-other", 0, 0);
    kafka.commit("subject-half", "subject", 0, 10);
    kafka.commit("subject-elsewhere", "subject-other", 0, 0);
    let exporter = daemon(&kafka.bootstrap(), &["--group.include=subject-.*", "--topic.include=subject.*"]);
    let url = &exporter.url("");

    let args = ["lag", "--topic=subject", "--partitions"];
    for outcome in [plimsoll(&kafka.bootstrap(), &args), eventually_shows(url, &args, "0/s")] {
        let outcome = outcome
            .exits(0)
            .shows("RETENTION subject 2")
            .shows("0/s")
            .shows("min ago")
            .shows("10 h GROUP MEMBERS LAG WAIT")
            .shows("subject-slow 0 17 1")
            .shows("subject-half 0 >=0")
            .shows("1 1 1 1 0 10")
            .shows("For the partitions of the worst: plimsoll lag subject-slow --");
        assert!(!outcome.stdout.contains("elsewhere"), "{outcome:?}");
    }
    let args = ["lag", "--topic=subject", "--output=json"];
    for outcome in [plimsoll(&kafka.bootstrap(), &args), ask(url, &args)] {
        assert_eq!(outcome.exits(0).json()["topics"][0]["groups"][0]["topic"]["lag_records"], 17);
    }
    let args = ["lag", "--topic=subjcet"];
    for outcome in [plimsoll(&kafka.bootstrap(), &args), ask(url, &args)] {
        outcome.exits(1).complains("no topic named subjcet");
    }
}
