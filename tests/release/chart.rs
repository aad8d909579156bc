//! The packaged chart, away from the checkout that its links lead into.

use harness::{output_of, scratch_dir};
use serde_json::{Value, json};

use crate::tools::{documents, only, scratch_file, tool};
use crate::{VERSION, released};

pub fn render(values: &Value) -> Vec<Value> {
    let mut helm = tool("helm");
    helm.current_dir(scratch_dir("elsewhere")).args(["template", "plimsoll"]).arg(released(".tgz"));
    documents(&output_of(helm.arg("--values").arg(scratch_file("values.json", values.to_string()))))
}

#[test]
fn it_has_the_rules_the_dashboards_and_this_version() {
    let objects = render(&json!({
        "clusters": { "production": { "bootstrap_servers": ["kafka:9092"] } },
        "prometheusRule": { "enabled": true },
        "dashboards": { "enabled": true },
    }));
    let rules = only(&objects, "kind", "PrometheusRule").to_string();
    assert!(
        rules.contains(concat!(env!("CARGO_PKG_REPOSITORY"), "/blob/main/docs/runbooks.md#kafkagrouplate"))
    );
    assert!(objects.iter().any(|object| object["data"]["plimsoll-overview.json"].is_string()));
    let container = &only(&objects, "kind", "Deployment")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["image"], format!("plimsoll:{VERSION}"));
}
