//! The names that users depend on, held against the lists in `lists/`.
//!
//! Each test takes one kind of name from the product and compares it with its list, so that a name can neither
//! disappear nor be added unnoticed. Nothing here needs a broker or a tool.

mod command_json;
mod command_line;
mod config_keys;
mod http;
mod metrics;
mod rules_and_chart;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use harness::repository;
use regex::Regex;
use serde_json::Value;

const PLIMSOLL: &str = env!("CARGO_BIN_EXE_plimsoll");

type Names = BTreeSet<String>;

/// Fails unless `found` is exactly what `lists/{list}.txt` has.
#[track_caller]
fn assert_listed(list: &str, found: Names) {
    let path = format!("tests/quick/public_names/lists/{list}.txt");
    let listed = read(&path).lines().map(str::to_owned).collect();
    let complaints = complaints(&path, &listed, &found);
    assert!(complaints.is_empty(), "{complaints}");
}

fn complaints(path: &str, listed: &Names, found: &Names) -> String {
    let section = |heading: String, names: Vec<&String>| {
        let lines: String = names.iter().map(|name| format!("{name}\n")).collect();
        if names.is_empty() { String::new() } else { format!("\n{heading}\n{lines}") }
    };
    let removed =
        format!("The product has lost these names from {path}. Users depend on them, so put them back:");
    let added = format!(
        "These names are new. Once released they are permanent; if they are right, add them to {path}:"
    );
    section(removed, listed.difference(found).collect()) + &section(added, found.difference(listed).collect())
}

/// `path` is relative to the top of the checkout.
fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The text of every file under `directory` whose path, from the top of the checkout, matches `pattern`.
fn read_all(directory: &str, pattern: &str) -> String {
    fn files(path: PathBuf) -> Vec<PathBuf> {
        match fs::read_dir(repository().join(&path)) {
            Ok(entries) => entries.flat_map(|entry| files(path.join(entry.unwrap().file_name()))).collect(),
            Err(_) => vec![path],
        }
    }
    let pattern = Regex::new(pattern).unwrap();
    files(directory.into())
        .iter()
        .filter(|path| pattern.is_match(&path.to_string_lossy()))
        .map(read)
        .collect()
}

/// The first group of each match.
fn captures(pattern: &str, text: &str) -> Names {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Follows a `$ref` within a JSON schema or an OpenAPI document.
fn resolve<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    value["$ref"].as_str().map_or(value, |link| document.pointer(&link[1..]).expect(link))
}

/// The path of every property that a JSON schema describes, such as `.items[].name`. `*` stands for any key.
fn schema_paths(document: &Value, schema: &Value, path: &str) -> Names {
    let schema = resolve(document, schema);
    let mut paths = Names::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        paths.insert(format!("{path}.{name}"));
        paths.extend(schema_paths(document, property, &format!("{path}.{name}")));
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[keyword].is_object() {
            paths.extend(schema_paths(document, &schema[keyword], &format!("{path}{step}")));
        }
    }
    for option in
        ["oneOf", "anyOf", "allOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
    {
        paths.extend(schema_paths(document, option, path));
    }
    paths
}

#[test]
fn both_a_lost_name_and_an_unlisted_one_are_reported() {
    let names = |names: [&str; 2]| names.map(str::to_owned).into();
    let message = complaints("list.txt", &names(["kept", "lost"]), &names(["kept", "new"]));
    assert!(message.contains("put them back:\nlost\n") && message.ends_with("add them to list.txt:\nnew\n"));
    assert!(!message.contains("kept"));
}
