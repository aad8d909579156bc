//! Filters match anywhere in a name, and are in Go's dialect.

use plimsoll::cli::kafka_exporter::translate;
use regex::Regex;

use crate::run::cluster;

#[test]
fn a_filter_keeps_what_gos_regexp_finds() {
    for (filter, kept, dropped) in [
        ("ord", &["orders", "my.orders.v2", "a\nord\nb"][..], &["ORD", ""][..]),
        ("^a|b$", &["ax", "xb"], &["xa", "bx"]),
        ("^$", &[""], &["a", "\n"]),
        ("", &["", "a"], &[]),
        (".*", &["", "__consumer_offsets"], &[]),
        ("a.b", &["a-b"], &["a\nb"]),
        ("(?i)^ord", &["ORDERS"], &["an order"]),
        ("orders-*", &["orders", "orders-eu"], &["order"]),
        ("^[^_]", &["a_"], &["_a"]),
        ("a{1,2}b,c", &["xab,c"], &["b,c"]),
        (r"^\Qa.b(\E+$", &["a.b(("], &["axb("]),
        (r"^[\w-.]+$", &["a-b.c"], &["a/b", "é"]),
        (r"^\d$", &["7"], &["٣"]),
        (r"\bord\b", &["éord"], &["word"]),
        ("{env}.x{,1}", &["{env}.x{,1}"], &["env.x"]),
        ("^[a&&b[~~]$", &["a", "&", "[", "~"], &["c"]),
        ("^[]a-c-]$", &["]", "b", "-"], &["d"]),
        (r"^[[:upper:]\x61-\x63]\p{Greek}$", &["Aα", "bβ"], &["dα"]),
        (r"\<a\>", &["<a>"], &["a"]),
    ] {
        for subject in ["topic", "group"] {
            for (flag, keeps) in [("filter", true), ("exclude", false)] {
                let model = cluster(&[&format!("--{subject}.{flag}={filter}")], &[]).model;
                let admitted = if subject == "topic" { model.topics } else { model.groups };
                for (names, expected) in [(kept, keeps), (dropped, !keeps)] {
                    for name in names {
                        assert_eq!(
                            admitted.admits(name),
                            expected,
                            "--{subject}.{flag}={filter} on {name:?}"
                        );
                    }
                }
            }
        }
    }
}

fn random_text(random: &mut fastrand::Rng, pieces: &[&str]) -> String {
    (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn where_the_dialects_agree_a_filter_is_a_plain_search() {
    let mut random = fastrand::Rng::with_seed(9308);
    let pieces = ["a", "b", "-", ".", "^", "$", "|", "*", "?", "(", ")", "[ab]", "[^a-c]", "b{2}", r"\."];
    let mut compared = 0;
    for _ in 0..300 {
        let filter = random_text(&mut random, &pieces);
        let argument = format!("--group.filter={filter}");
        let Ok(search) = Regex::new(&filter) else {
            assert!(translate(&[argument], &[]).is_err(), "{filter}");
            continue;
        };
        let groups = cluster(&[&argument], &[]).model.groups;
        for _ in 0..20 {
            let name = random_text(&mut random, &["a", "b", "-", ".", "\n", "é"]);
            assert_eq!(groups.admits(&name), search.is_match(&name), "{filter} on {name:?}");
        }
        compared += 1;
    }
    assert!(compared > 100, "{compared}");
}

#[test]
fn any_text_is_a_filter_that_loads_or_is_refused_by_name() {
    let mut random = fastrand::Rng::with_seed(9404);
    let pieces = ["[", "]", "[:", ":]", "\\", "x", "p", "Q", "E", "{", "}", "-", "^", "é", "1", ","];
    for _ in 0..1000 {
        let argument = format!("--topic.filter={}", random_text(&mut random, &pieces));
        let loaded = translate(std::slice::from_ref(&argument), &[]).map(|result| result.sources.load());
        match loaded {
            Ok(loaded) => assert!(loaded.is_ok(), "{argument}: {loaded:?}"),
            Err(error) => assert!(error.to_string().starts_with("--topic.filter: "), "{error}"),
        }
    }
}
