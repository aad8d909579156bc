//! A setting's value: whether two spellings mean the same, and how it reads best.

use std::collections::{BTreeMap, BTreeSet};

/// Settings by name, as Kafka writes them.
pub type Values = BTreeMap<String, String>;

const TIMES: [(i64, &str); 4] = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
const SIZES: [(i64, &str); 7] = [
    (1 << 40, "TiB"),
    (1_000_000_000_000, "TB"),
    (1 << 30, "GiB"),
    (1_000_000_000, "GB"),
    (1 << 20, "MiB"),
    (1_000_000, "MB"),
    (1 << 10, "KiB"),
];

/// The settings of `wanted` that are missing from `present`, or have another value there.
pub fn unmet(wanted: &Values, present: &Values) -> Values {
    let mut unmet = wanted.clone();
    unmet.retain(|key, value| present.get(key).is_none_or(|present| !same(value, present)));
    unmet
}

pub fn same(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    // Whole numbers first: large ones that differ can be the same as floats.
    if let (Ok(a), Ok(b)) = (a.parse::<i64>(), b.parse::<i64>()) {
        return a == b;
    }
    if let (Ok(a), Ok(b)) = (a.parse::<f64>(), b.parse::<f64>()) {
        return a == b;
    }
    words(a) == words(b)
}

pub(super) fn words(list: &str) -> BTreeSet<String> {
    list.split(',').map(|word| word.trim().to_ascii_lowercase()).collect()
}

/// `1d (86400000)`. Never rounded, so that two values that differ never look alike.
pub fn shown(key: &str, value: &str) -> String {
    let Ok(number) = value.parse::<i64>() else { return value.to_owned() };
    let (units, smallest): (&[_], _) = match key.rsplit('.').next() {
        Some("ms") => (&TIMES, "ms"),
        Some("bytes") => (&SIZES, "B"),
        _ => return value.to_owned(),
    };
    match (number, units.iter().find(|(size, _)| number % size == 0)) {
        (-1 | i64::MAX, _) => format!("unlimited ({number})"),
        (..=0, _) => value.to_owned(),
        (_, Some((size, unit))) => format!("{}{unit} ({number})", number / size),
        (_, None) => format!("{number}{smallest}"),
    }
}
