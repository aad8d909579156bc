//! Alerts, the thresholds in their rules, and the values of the Helm chart.

use crate::{assert_listed, captures, read, read_all, schema_paths};

fn rules() -> String {
    read_all("alerts", r"\.rules\.yml$")
}

#[test]
fn alerts_are_listed() {
    assert_listed("alerts", captures(r"(?m)^ *- alert: (\w+)", &rules()));
}

#[test]
fn thresholds_are_listed() {
    assert_listed("thresholds", captures(r"# threshold: ([a-z]\w*)", &rules()));
}

/// Helm refuses a value that the schema lacks.
#[test]
fn chart_values_are_listed() {
    let schema = serde_json::from_str(&read("helm/plimsoll/values.schema.json")).unwrap();
    assert_listed("chart_values", schema_paths(&schema, &schema, ""));
}
