//! The dashboards' JSON, and as much of Grafana as it takes to turn it into queries.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::Value;

use crate::tools::{files, items, read, text};

pub fn dashboards() -> Vec<Value> {
    files("dashboards", ".json").iter().map(|file| serde_json::from_str(&read(file)).unwrap()).collect()
}

/// Every panel but the rows.
pub fn panels(dashboard: &Value) -> impl Iterator<Item = &Value> {
    items(&dashboard["panels"]).iter().filter(|panel| panel["type"] != "row")
}

pub fn variables(dashboard: &Value) -> &[Value] {
    items(&dashboard["templating"]["list"])
}

/// A link to one of the dashboards.
pub struct Link {
    pub target: String,
    /// The variables that keep the values which they have here.
    pub passed_on: BTreeSet<String>,
    /// The variables that are set from the row or line clicked.
    pub clicked: BTreeSet<String>,
}

/// Every link in a dashboard, or in a part of one.
pub fn links(json: &Value) -> Vec<Link> {
    let [url, passed_on, clicked] = [r#""/d/([\w-]+)\?([^"]*)""#, r"\$\{(\w+):queryparam\}", r"var-(\w+)="]
        .map(|pattern| Regex::new(pattern).unwrap());
    let names =
        |pattern: &Regex, query: &str| pattern.captures_iter(query).map(|name| name[1].to_owned()).collect();
    url.captures_iter(&json.to_string())
        .map(|found| Link {
            target: found[1].to_owned(),
            passed_on: names(&passed_on, &found[2]),
            clicked: names(&clicked, &found[2]),
        })
        .collect()
}

pub struct Query {
    /// Its dashboard, panel and letter.
    pub place: String,
    pub expr: String,
    pub instant: bool,
}

/// What the variables of a dashboard are set to.
#[derive(Clone)]
pub struct Selection<'a> {
    dashboard: &'a Value,
    values: BTreeMap<&'a str, &'a str>,
}

impl<'a> Selection<'a> {
    /// "All" wherever that is offered, and `single` for the variables that take one value.
    pub fn new(dashboard: &'a Value, single: &[(&'a str, &'a str)]) -> Self {
        let all = variables(dashboard)
            .iter()
            .filter_map(|variable| Some((text(&variable["name"]), variable["allValue"].as_str()?)));
        let ranges = [("__range", "10m"), ("__rate_interval", "1m")];
        // As Grafana leaves a variable that has no choices.
        let unset = [("namespace", "")];
        Self {
            dashboard,
            values: unset.into_iter().chain(single.iter().copied()).chain(all).chain(ranges).collect(),
        }
    }

    pub fn with(mut self, name: &'a str, value: &'a str) -> Self {
        self.values.insert(name, value);
        self
    }

    fn fill_in(&self, query: &str) -> String {
        let filled = self
            .values
            .iter()
            .fold(query.to_owned(), |query, (name, value)| query.replace(&format!("${name}"), value));
        assert!(!filled.contains('$'), "an unknown variable in {filled}");
        filled
    }

    pub fn panel_queries(&self) -> Vec<Query> {
        let query = |panel: &Value, target: &Value| Query {
            place: format!(
                "{} / {} / {}",
                text(&self.dashboard["uid"]),
                text(&panel["title"]),
                text(&target["refId"])
            ),
            expr: self.fill_in(text(&target["expr"])),
            instant: target["instant"] == true,
        };
        panels(self.dashboard)
            .flat_map(|panel| items(&panel["targets"]).iter().map(move |target| query(panel, target)))
            .collect()
    }

    /// The series and the label of each variable's `label_values`.
    pub fn variable_queries(&self) -> Vec<(String, String)> {
        let queried = variables(self.dashboard).iter().filter(|variable| variable["type"] == "query");
        queried
            .map(|variable| {
                let call = text(&variable["query"])
                    .strip_prefix("label_values(")
                    .and_then(|call| call.strip_suffix(')'));
                let (series, label) =
                    call.and_then(|call| call.rsplit_once(", ")).expect("label_values(SERIES, LABEL)");
                (self.fill_in(series), label.to_owned())
            })
            .collect()
    }
}
