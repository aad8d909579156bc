//! The routes, and the parameters and JSON fields of the API.
//!
//! The API's names come from the OpenAPI document, to which the `status_page` suite holds real responses.

use harness::Exporter;
use harness::simulated::{Shape, SimulatedCluster};
use serde_json::Value;

use crate::{Names, PLIMSOLL, assert_listed, captures, read, read_all, resolve, schema_paths};

fn openapi() -> Value {
    serde_json::from_str(&read("src/web/api/openapi.json")).unwrap()
}

/// Each path with its GET operation.
fn operations(document: &Value) -> impl Iterator<Item = (String, &Value)> {
    document["paths"].as_object().unwrap().iter().map(|(path, item)| (format!("/api/v1{path}"), &item["get"]))
}

/// An axum router cannot list its routes. So take every path that might be one, and keep those that are served.
#[test]
fn routes_are_listed() {
    let mut paths = captures(r#"\.route\(\s*"([^"]+)""#, &read_all("src/web", r"\.rs$"));
    paths.extend(operations(&openapi()).map(|(path, _)| path));
    paths.extend(read("tests/quick/public_names/lists/routes.txt").lines().map(str::to_owned));
    paths.retain(|path| !path.contains('{'));

    let cluster = SimulatedCluster::start(Shape::default());
    let exporter = Exporter::builder(PLIMSOLL).bootstrap(&cluster.bootstrap()).start();
    paths.retain(|path| exporter.get(path).status != 404);
    assert_listed("routes", paths);
}

#[test]
fn the_apis_parameters_and_fields_are_listed() {
    let document = openapi();
    let mut names = Names::new();
    for (path, operation) in operations(&document) {
        for parameter in operation["parameters"].as_array().into_iter().flatten() {
            names.insert(format!("{path} ?{}", resolve(&document, parameter)["name"].as_str().unwrap()));
        }
        for response in operation["responses"].as_object().unwrap().values() {
            let schema = &resolve(&document, response)["content"]["application/json"]["schema"];
            names.extend(schema_paths(&document, schema, &format!("{path} ")));
        }
    }
    assert_listed("api", names);
}
