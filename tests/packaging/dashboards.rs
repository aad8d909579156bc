//! What can be told of the dashboards without running their queries.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use harness::{output_of, scratch_dir};
use regex::Regex;
use serde_json::{Value, json};

use crate::grafana::{Selection, dashboards, links, panels, variables};
use crate::tools::{files, installed, items, only, read, scratch_file, text, tool};

/// The generator compiles against the types of Grafana's schema, so this validates the files too.
#[test]
fn committed_files_are_what_the_type_checked_generator_writes() {
    let dir = scratch_dir("dashboards");
    let source = dir.join("src");
    fs::create_dir(&source).unwrap();
    for file in [files("dashboards/src", ".ts"), files("dashboards/src", ".json")].concat() {
        fs::copy(&file, source.join(file.file_name().unwrap())).unwrap();
    }
    symlink(installed("generator/node_modules"), source.join("node_modules")).unwrap();
    let path = format!("{}:{}", installed("bin").display(), env::var("PATH").unwrap());
    output_of(
        tool("npm").args(["run", "--no-update-notifier", "generate"]).current_dir(&source).env("PATH", path),
    );

    let written = files(dir.to_str().unwrap(), ".json");
    assert_eq!(written.len(), files("dashboards", ".json").len());
    for file in written {
        let committed = format!("dashboards/{}", file.file_name().unwrap().display());
        assert!(
            read(&file) == read(&committed),
            "{committed} is stale; run `npm run generate` in dashboards/src"
        );
    }
}

#[test]
fn panels_cover_the_grid_without_overlap_or_gap() {
    for dashboard in dashboards() {
        let mut cells = BTreeSet::new();
        for panel in items(&dashboard["panels"]) {
            let [x, y, w, h] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
            assert!(x + w <= 24, "{} is off the grid", panel["title"]);
            for cell in (y..y + h).flat_map(|row| (x..x + w).map(move |column| (row, column))) {
                assert!(cells.insert(cell), "{} overlaps another panel", panel["title"]);
            }
        }
        let rows = cells.last().unwrap().0 + 1;
        assert_eq!(cells.len() as u64, 24 * rows, "{} has a hole", dashboard["uid"]);
    }
}

#[test]
fn every_query_goes_through_the_data_source_variable() {
    let chosen = json!({ "type": "prometheus", "uid": "${datasource}" });
    for dashboard in dashboards() {
        let (first, queried) = variables(&dashboard).split_first().unwrap();
        assert!(
            first["name"] == "datasource" && first["type"] == "datasource" && first["query"] == "prometheus"
        );
        let targets = panels(&dashboard).flat_map(|panel| items(&panel["targets"]));
        for user in panels(&dashboard).chain(targets).chain(queried) {
            assert_eq!(user["datasource"], chosen, "{user}");
        }
    }
}

#[test]
fn links_lead_to_dashboards_and_variables_that_exist() {
    let all = dashboards();
    for dashboard in &all {
        for link in links(dashboard) {
            let target = only(&all, "uid", &link.target);
            for name in link.passed_on.iter().chain(&link.clicked) {
                only(variables(target), "name", name);
            }
            for name in &link.passed_on {
                only(variables(dashboard), "name", name);
            }
        }
    }
}

/// Grafana moves a link that has a `placement` into a menu.
#[test]
fn each_dashboard_shows_a_link_to_every_other_above_its_panels() {
    let all = dashboards();
    for dashboard in &all {
        let shown = items(&dashboard["links"]).iter().filter(|link| link.get("placement").is_none());
        let reached: BTreeSet<_> = shown.flat_map(links).map(|link| link.target).collect();
        let others =
            all.iter().filter(|other| *other != dashboard).map(|other| text(&other["uid"]).to_owned());
        assert_eq!(reached, others.collect(), "{}", dashboard["uid"]);
    }
}

#[test]
fn no_link_carries_all_into_a_variable_that_takes_one_value() {
    let all = dashboards();
    let takes_many =
        |dashboard: &Value, name: &str| only(variables(dashboard), "name", name)["multi"] == true;
    for dashboard in &all {
        assert!(items(&dashboard["links"]).iter().all(|link| link["includeVars"] == false));
        for link in links(dashboard) {
            for name in link.passed_on.iter().filter(|name| takes_many(dashboard, name)) {
                assert!(takes_many(only(&all, "uid", &link.target), name), "{name} to {}", link.target);
            }
        }
    }
}

#[test]
fn a_low_timeline_has_no_page_buttons() {
    let all = dashboards();
    let timelines = all.iter().flat_map(panels).filter(|panel| panel["type"] == "state-timeline");
    let low: Vec<_> = timelines.filter(|panel| panel["gridPos"]["h"].as_u64().unwrap() < 8).collect();
    assert!(!low.is_empty());
    for panel in low {
        assert_eq!(panel["options"].get("perPage"), None, "{}", panel["title"]);
    }
}

#[test]
fn whatever_names_a_cluster_names_its_namespace_too() {
    let label_list = Regex::new(r"(?:by|on) \([^)]*\)|\{[^}]*\}").unwrap();
    for dashboard in dashboards() {
        for target in panels(&dashboard).flat_map(|panel| items(&panel["targets"])) {
            let lists = label_list.find_iter(text(&target["expr"])).map(|list| list.as_str());
            for list in lists.chain(target["legendFormat"].as_str()) {
                assert_eq!(list.contains("kafka_cluster"), list.contains("namespace"), "{list}");
            }
        }
        for names in links(&dashboard).into_iter().flat_map(|link| [link.passed_on, link.clicked]) {
            assert_eq!(names.contains("kafka_cluster"), names.contains("namespace"), "{names:?}");
        }
    }
}

#[test]
fn a_healthy_cluster_does_not_hide_one_of_the_same_name_in_another_namespace() {
    let mut series = Vec::new();
    for (namespace, up, wait) in [("east", 1, 5), ("west", 0, 900)] {
        let labels = format!(
            r#"job="plimsoll", instance="{namespace}", namespace="{namespace}", kafka_cluster="main""#
        );
        for (name, subject, value) in
            [("up", "", up), ("broker_up", r#"broker="1""#, up), ("group_wait_seconds", r#"group="g""#, wait)]
        {
            let name = format!("plimsoll_{name}{{{labels}, {subject}}}");
            series.push(json!({ "series": name, "values": format!("{value}x5") }));
        }
    }
    let all = dashboards();
    let shows = |uid: &str, title: &str, namespace: &str, value: u32| {
        let chosen = [("kafka_cluster", "main"), ("namespace", namespace), ("group", "g")];
        let queries = Selection::new(only(&all, "uid", uid), &chosen).panel_queries();
        let query = queries.iter().find(|query| query.place == format!("{uid} / {title} / A")).unwrap();
        let samples = json!([{ "labels": "{}", "value": value }]);
        json!({ "expr": format!("sum({})", query.expr), "eval_time": "5m", "exp_samples": samples })
    };
    let expected = [
        shows("plimsoll-overview", "Clusters out of sight", "", 1),
        shows("plimsoll-overview", "Brokers down", "", 1),
        shows("plimsoll-group", "Wait", "east", 5),
        shows("plimsoll-group", "Wait", "west", 900),
    ];
    let test =
        json!({ "tests": [{ "interval": "1m", "input_series": series, "promql_expr_test": expected }] });
    output_of(
        Command::new("promtool").args(["test", "rules"]).arg(scratch_file("test.yml", test.to_string())),
    );
}

/// The rules' recorded series are internal, and the dashboards must work without the rules.
#[test]
fn no_query_reads_a_recorded_series() {
    let recorded = Regex::new(r"\w:plimsoll_|plimsoll_\w+:").unwrap();
    for dashboard in dashboards() {
        assert!(!recorded.is_match(&dashboard.to_string()), "{}", dashboard["uid"]);
    }
}
