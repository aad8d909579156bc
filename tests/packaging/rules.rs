//! `plimsoll rules` and `plimsoll dashboards`, held against the chart and against what reads their output.

use std::fs;
use std::process::Command;

use harness::{output_of, scratch_dir};
use serde_json::{Value, json};

use crate::BINARY;
use crate::chart::render;
use crate::kubernetes::Namespace;
use crate::tools::{documents, items, only, refusal, scratch_file, text};

fn plimsoll(args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().args(args);
    command
}

fn release_with(mut values: Value) -> Vec<Value> {
    values["clusters"] = json!({ "production": { "bootstrap_servers": ["kafka:9092"] } });
    render("plimsoll", &values)
}

fn rules_of_chart(mut settings: Value) -> Value {
    settings["enabled"] = true.into();
    only(&release_with(json!({ "prometheusRule": settings })), "kind", "PrometheusRule")["spec"].clone()
}

#[test]
fn default_rules_are_the_charts_and_pass_promtool() {
    let printed = output_of(&mut plimsoll(&["rules"]));
    assert_eq!(documents(&printed), [rules_of_chart(json!({}))]);
    output_of(Command::new("promtool").args(["check", "rules"]).arg(scratch_file("rules.yml", &printed)));
    assert!(printed.contains(concat!(env!("CARGO_PKG_REPOSITORY"), "/blob/main/docs/runbooks.md#kafka")));
}

#[test]
fn settings_from_the_file_variables_and_flags_give_the_charts_rules() {
    // The last needs quotes in a shell.
    for page in
        ["https://tools.example.com/plimsoll", "http://plimsoll:10308/", "https://example.com/it's&more"]
    {
        let of_chart = rules_of_chart(json!({
            "thresholds": { "diskHigh": 0.7, "diskAlmostFull": 0.9, "diskAlmostFullEnds": 0.8, "diskFullTodaySeconds": 1209600 },
            "alertLabels": { "team": "platform", "oncall": "yes", "tier": "1", "note": "a: \"b\" # c", "severity": "low" },
            "disabled": ["KafkaGroupAbandoned", "KafkaDiskFillingUp"],
            "runbookUrl": "https://wiki.example.com/view?page=kafka",
            "statusPageUrl": page,
        }));
        let file = "[alerts]\n\
            thresholds = { diskHigh = 0.85, diskAlmostFull = 0.9, diskFullTodaySeconds = 1209600 }\n\
            labels = { team = 'platform', oncall = 'yes', note = 'a: \"b\" # c' }\n\
            runbook_url = 'https://wiki.example.com/view?page=kafka'\n";
        let mut command =
            plimsoll(&["rules", "--alerts.threshold=diskHigh=0.7", "--alerts.status-page-url", page]);
        command.args(["--alerts.label=tier=1", "--alerts.label=severity=low"]);
        command.env("PLIMSOLL_CONFIG", scratch_file("plimsoll.toml", file));
        command.env("PLIMSOLL_ALERTS_THRESHOLD", "diskAlmostFullEnds=0.8");
        command.env("PLIMSOLL_ALERTS_DISABLE", "KafkaGroupAbandoned,KafkaDiskFillingUp");
        assert_eq!(documents(&output_of(&mut command)), [of_chart]);
    }
}

#[test]
fn the_api_server_takes_the_prometheus_rule() {
    let namespace = Namespace::create("printed");
    let object =
        ["--format=kubernetes", "--name=kafka", "--namespace=printed", "--object-label=release=2024"];
    let printed = output_of(plimsoll(&["rules", "--alerts.label=oncall=yes"]).args(object));
    output_of(
        namespace.client("kubectl").args(["create", "--filename"]).arg(scratch_file("rule.yaml", printed)),
    );

    let stored = &namespace.get("prometheusrules")[0];
    assert_eq!(stored["metadata"]["name"], "kafka");
    assert_eq!(stored["metadata"]["labels"], json!({ "release": "2024" }));
    assert_eq!(stored["spec"], rules_of_chart(json!({ "alertLabels": { "oncall": "yes" } })));
}

#[test]
fn mistaken_settings_are_refused_with_the_fix() {
    for (flag, fix) in [
        (
            "--alerts.threshold=diskhigh=0.7",
            "--alerts.threshold: unknown threshold; did you mean `diskHigh`?",
        ),
        ("--alerts.threshold=diskHigh=85", "diskHigh is a ratio from 0 to 1, such as 0.8"),
        ("--alerts.threshold=diskHigh=85%", "a number without a unit"),
        ("--alerts.threshold=diskHigh", "NAME=VALUE"),
        ("--alerts.threshold=lagGrowingSeconds=-1", "a number without a unit"),
        ("--alerts.threshold=diskHighEnds=0.9", "must not be above diskHigh"),
        ("--alerts.disable=KafkaGroupLates", "did you mean `KafkaGroupLate`?"),
        ("--alerts.label=my-team=a", "letters, digits and _"),
        ("--alerts.label=team", "NAME=VALUE"),
        ("--alerts.status-page-url=plimsoll:10308", "such as https://plimsoll.example.com"),
        ("--alerts.runbook-url=https://wiki.example.com/#kafka", "without #"),
        ("--namespace=monitoring", "add --format kubernetes"),
    ] {
        let said = refusal(&mut plimsoll(&["rules", flag]));
        assert!(said.contains(fix) && !said.contains("groups:"), "{flag}: {said}");
    }
}

#[test]
fn the_chart_gives_the_daemon_its_thresholds() {
    let thresholds = json!({ "diskHigh": 0.7, "diskFullTodaySeconds": 1209600 });
    let objects = release_with(json!({ "prometheusRule": { "thresholds": thresholds } }));
    let container = &only(&objects, "kind", "Deployment")["spec"]["template"]["spec"]["containers"][0];
    let variables = items(&container["env"]).iter().map(|env| (text(&env["name"]), text(&env["value"])));
    let printed = output_of(plimsoll(&["rules"]).envs(variables));
    assert_eq!(documents(&printed), [rules_of_chart(json!({ "thresholds": thresholds }))]);
}

#[test]
fn written_dashboards_are_the_charts() {
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let dir = scratch_dir("dashboards").join("new/folder");
    // The second run replaces the files of the first.
    for _ in 0..2 {
        output_of(plimsoll(&["dashboards", "--out"]).arg(&dir));
    }
    let files = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap());
    let written: Value = files
        .map(|file| {
            (file.file_name().into_string().unwrap(), parse(&fs::read_to_string(file.path()).unwrap()))
        })
        .collect();

    let objects = release_with(json!({ "dashboards": { "enabled": true } }));
    let data = objects.iter().filter_map(|object| object["data"].as_object()).flatten();
    let of_chart: Value = data
        .filter(|(name, _)| name.ends_with(".json"))
        .map(|(name, json)| (name, parse(text(json))))
        .collect();
    assert_eq!(written, of_chart);

    let said = refusal(plimsoll(&["dashboards", "--out"]).arg(dir.join("plimsoll-group.json")));
    assert!(said.contains("cannot create"), "{said}");
}
