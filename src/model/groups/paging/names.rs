//! What a group's name and its members' client ids say about it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::Member;

/// Frameworks and tools that make up a new group for every run.
const GENERATED_PREFIXES: [&str; 5] =
    ["anonymous.", "spark-kafka-source-", "spark-kafka-relation-", "console-consumer-", "perf-consumer-"];
/// How the default client ids of command-line consumers begin.
const CONSOLE_CLIENTS: [&str; 7] = [
    "console-consumer",
    "console-share-consumer",
    "consumer-console-consumer",
    "perf-consumer-client",
    "kafkactl",
    "kcat",
    "rpk",
];

/// Generated parts that span several words: a UUID, and the end of the name of a Deployment's pod, in
/// which Kubernetes uses no vowel.
static UUID_OR_POD: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[0-9a-fA-F]{8}(?:[-_][0-9a-fA-F]{4}){3}[-_][0-9a-fA-F]{12}";
    let pod = "-[b-df-hj-np-tv-xz24-9]{8,10}-[b-df-hj-np-tv-xz24-9]{5}$";
    Regex::new(&format!("{uuid}|{pod}")).expect("the pattern is valid")
});

/// Names that differ only in certain parts belong to one family. It is kept as a hash of what they share.
pub(super) type Family = u64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct NameTraits {
    pub is_generated: bool,
    /// Shared by `indexer`, `indexer-v41` and `indexer-v42`.
    pub by_version: Family,
    /// Also shared by `orders-1` and `orders-2`, which may well be two services.
    pub by_number: Family,
}

impl NameTraits {
    pub fn of(name: &str) -> Self {
        let rest = UUID_OR_POD.replace_all(name, "-");
        let mut is_generated =
            rest != name || GENERATED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let (mut by_version, mut by_number) = (DefaultHasher::new(), DefaultHasher::new());
        let mut follows_version = false;
        for word in rest.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            // The 2 and the 3 of `v1.2.3` are parts of the version too.
            follows_version = is_version(word) || (follows_version && is_number(word));
            if is_random(word) {
                is_generated = true;
            } else if !follows_version {
                let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
                let camel_case_stem = stem.strip_suffix('V').filter(|_| stem != word);
                camel_case_stem.unwrap_or(word).hash(&mut by_version);
                if !stem.is_empty() {
                    camel_case_stem.unwrap_or(stem).hash(&mut by_number);
                }
            }
        }
        Self { is_generated, by_version: by_version.finish(), by_number: by_number.finish() }
    }
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Hexadecimal, with both a digit and a letter, so that it is neither a number nor a word like `deadbeef`.
fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_digit())
        && !is_number(word)
}

/// `v42`, a date, Git's short hash, or a colour of a blue-green deployment.
fn is_version(word: &str) -> bool {
    word.strip_prefix(['v', 'V']).is_some_and(is_number)
        || (word.len() == 8 && word.starts_with("20") && is_number(word))
        || (word.len() == 7 && is_hex(word))
        || matches!(word, "blue" | "green")
}

/// A Unix time, a long hexadecimal number, or letters and digits that alternate more than in any real word.
fn is_random(word: &str) -> bool {
    let changes =
        word.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    (word.len() >= 9 && is_number(word)) || (word.len() >= 8 && (is_hex(word) || changes.count() >= 5))
}

pub(super) fn is_console_tool(member: &Member) -> bool {
    CONSOLE_CLIENTS.iter().any(|client| {
        member.client_id.strip_prefix(client).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_are_told_from_chosen_ones() {
        for name in [
            "anonymous.5e9c1f0a-7b1d-4c58-9a43-0d6f3e2b8c71",
            "cache-5E9C1F0A_7B1D_4C58_9A43_0D6F3E2B8C71",
            "spark-kafka-source-etl-driver-0",
            "console-consumer-4711",
            "gateway-7d9f8b6c5-x2x4z",
            "session-5e9c1f0a",
            "test-1798526353",
            "ws_x7Kp9Qm2Za",
        ] {
            assert!(NameTraits::of(name).is_generated, "{name}");
        }
        for name in [
            "billing",
            "orders-2",
            "indexer-v42",
            "export-20261229",
            "connect-s3-sink",
            "b2b2c-sync",
            "oauth2-k8s-events",
            "s3toes7sync",
            "cdc-postgres-pgsql",
            "_confluent-ksql-default_query_CSAS_ORDERS_12",
            "deadbeef",
            "注文",
        ] {
            assert!(!NameTraits::of(name).is_generated, "{name}");
        }
    }

    #[test]
    fn versions_make_a_closer_family_than_numbers() {
        let related = |a, b| {
            let (a, b) = (NameTraits::of(a), NameTraits::of(b));
            (a.by_version == b.by_version, a.by_number == b.by_number)
        };
        for (old, new) in [
            ("indexer-v41", "indexer-v42"),
            ("indexer", "indexer-v2"),
            ("indexerV9", "indexerV10"),
            ("app-v1.9.3-orders", "app-v2.0.0-orders"),
            ("export-20261228", "export-20261229"),
            ("api-3fa9c1d", "api-b41e07c"),
            ("api-blue", "api-green"),
        ] {
            assert_eq!(related(old, new), (true, true), "{old}");
        }
        assert_eq!(related("orders-1", "orders-2"), (false, true));
        assert_eq!(related("orders1", "orders2"), (false, true));
        assert_eq!(related("orders-eu", "orders-us"), (false, false));
    }
}
