//! The profiles file and the flags. No broker is needed.

use plimsoll::config::profiles::{ProfiledTopic, read};

use super::*;
use crate::nowhere;

fn topics(file: &str) -> Vec<ProfiledTopic> {
    read(file.as_ref(), "").unwrap()
}

#[test]
fn values_become_what_kafka_takes() {
    for (key, typed, wanted) in [
        ("retention.ms", "7d", "604800000"),
        ("retention.ms", "1h 30m", "5400000"),
        ("retention.ms", "604_800_000", "604800000"),
        ("retention.ms", "Unlimited", "-1"),
        ("retention.bytes", "-1", "-1"),
        ("retention.bytes", "1.5 GiB", "1610612736"),
        ("max.message.bytes", "2MB", "2000000"),
        ("max.compaction.lag.ms", "unlimited", "9223372036854775807"),
        ("local.retention.ms", "-2", "-2"),
        ("min.cleanable.dirty.ratio", ".10", "0.1"),
        ("cleanup.policy", "'Delete , compact'", "compact,delete"),
        ("message.timestamp.type", "logappendtime", "LogAppendTime"),
        ("preallocate", "Off", "false"),
    ] {
        let file = profile("t", &format!("config: {{ {key}: {typed} }}"));
        assert_eq!(topics(&file)[0].spec.settings[key], wanted, "{key}: {typed}");
    }
}

#[test]
fn a_profile_overrides_the_defaults_key_by_key() {
    let yaml = "defaults: { partitions: 1, replication_factor: 3, config: { segment.ms: 1s, flush.ms: 1s } }
profiles: { p: { topics: t, partitions: 2, config: { flush.ms: 2s } }, spare: { topics: [] } }";
    let [topic] = &topics(&saved("p.yaml", yaml))[..] else { panic!("one topic") };
    assert_eq!((topic.spec.partitions, topic.spec.replicas), (Some(2), Some(3)));
    assert_eq!(Vec::from_iter(topic.spec.settings.values()), ["2000", "1000"]);
}

#[test]
fn the_shipped_file_reads_the_same_as_windows_saves_it() {
    let windows = format!("\u{feff}{}", fs::read_to_string(shipped()).unwrap().replace('\n', " \r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for file in [saved("a.yaml", windows), saved("b.YML", utf16)] {
        assert_eq!(topics(&file), topics(&shipped()));
    }
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_place_and_its_fix() {
    let wrong = |file: String, words: &str| apply_to(&nowhere(), &file, &["--yes"]).exits(2).complains(words);
    for (setting, words) in [
        (
            "retension.ms: 1d",
            ":2: profiles.p.config.retension.ms: unknown topic setting; did you mean `retention.ms`?",
        ),
        ("retention_ms: 1d", "did you mean `retention.ms`?"),
        ("retention.ms: 0", "write `unlimited`"),
        ("retention.ms: -5", "cannot be negative"),
        ("retention.ms: 6M", "minutes or months"),
        ("retention.ms: 1.000", "not a duration"),
        ("retention.ms: 7GB", "not a duration"),
        ("retention.ms: ~", "found no value"),
        ("retention.bytes: '1,5GB'", "not a size"),
        ("retention.bytes: '1.000'", "not a size"),
        ("segment.bytes: 2GiB", "from 1 to 2147483647"),
        ("min.cleanable.dirty.ratio: NaN", "from 0 to 1"),
        ("compression.type: zsdt", "did you mean `zstd`?"),
        ("cleanup.policy: []", "expected one of compact, delete"),
    ] {
        wrong(profile("t", &format!("config: {{ {setting} }}")), words);
    }
    for (topics, rest, words) in [
        ("t", "partition: 3", "did you mean `partitions`?"),
        ("t", "partitions: 0", "from 1 to 10000"),
        ("", "partitions: 1", "no profile has a topic"),
        ("t, t", "partitions: 1", "listed under p and again"),
        ("a.b, a_b", "partitions: 1", "cannot have both"),
        ("'t.*'", "partitions: 1", "no patterns"),
        ("__consumer_offsets", "partitions: 1", "reserved by Kafka"),
    ] {
        wrong(profile(topics, rest), words);
    }
    wrong(saved("empty.yaml", ""), "`profiles` is missing");
    wrong("no-such-file.yaml".into(), "cannot be read");
}

#[test]
fn flags_that_could_mislead_are_refused() {
    let long = "x".repeat(247);
    for (flags, words) in [
        (&["--prefix", "my team/"][..], "--prefix: a topic's name"),
        (&["--prefix", &long], "longer than 249"),
        (&["--prefix", "a.", "--only", "cdc"], "such as a.cdc"),
        (&["--recreate", "--only", "cdc", "--confirm", "orders"], "--confirm orders: not among"),
        (&["--confirm", "cdc"], "--recreate"),
        (&["--topic.exclude", "cdc"], "choose topics with --only"),
        (&["--wait", "0s"], "above zero"),
    ] {
        apply_to(&nowhere(), &shipped(), flags).exits(2).complains(words);
    }
}
