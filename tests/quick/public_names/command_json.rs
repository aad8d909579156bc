//! The fields that the commands print with `--output json`.

use std::process::Command;
use std::thread;

use harness::simulated::{Shape, SimulatedCluster};
use serde_json::Value;

use crate::{Names, PLIMSOLL, assert_listed, captures, read_all};

/// Each command, with arguments that make it print all of its fields against the simulated cluster.
const COMMANDS: [(&str, &str); 9] = [
    ("lag", ""),
    ("lag --topic", "topic-0"),
    ("disk", "--sample 0s"),
    ("doctor", "--request-timeout 2s"),
    ("plan disk", "--topic topic-0 --retention 1m --rate 10 --record-size 1kB"),
    ("plan partitions", "--group GROUP --peak-rate 0.0001 --worker-rate 0.00011"),
    ("plan message-size", "--size 2MiB"),
    ("topics show", "topic-0"),
    ("topics audit", ""),
];

/// The commands that need more of Kafka than the simulated cluster has, each with a pattern for its source files.
const COMMANDS_READ_FROM_SOURCE: [(&str, &str); 3] = [
    ("plan moves", "/plan/moves"),
    ("compression", "/compression"),
    ("topics apply", "/apply|/advise/profile/"),
];

/// Whether these hold anything depends on the cluster's state. They are the API's objects, so its list has their
/// fields.
const SHARED_WITH_THE_API: [&str; 7] =
    ["blind_spots", "clusters", "finding", "outages", "owner", "problems", "worst_partition"];

fn field_paths(value: &Value, path: &str) -> Names {
    let mut paths = Names::new();
    for item in value.as_array().into_iter().flatten() {
        paths.extend(field_paths(item, &format!("{path}[]")));
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        // The keys of this object are Kafka's names for a topic's settings.
        let name = if path.ends_with(".settings") { "*" } else { name };
        paths.insert(format!("{path}.{name}"));
        if !SHARED_WITH_THE_API.contains(&name) {
            paths.extend(field_paths(field, &format!("{path}.{name}")));
        }
    }
    paths
}

fn printed_fields(command: &str, arguments: &str, bootstrap: &str) -> Names {
    let arguments = arguments.replace("GROUP", &Shape::group_name(0));
    let output = Command::new(PLIMSOLL)
        .args(command.split(' ').chain(arguments.split_whitespace()))
        .args(["--output", "json", "--bootstrap-server", bootstrap])
        .output()
        .unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        panic!("`{command}` printed no JSON: {}", String::from_utf8_lossy(&output.stderr))
    });
    field_paths(&json, &format!("{command} "))
}

/// The keys in `json!` calls and the fields of structs that derive `Serialize`, without their nesting.
fn declared_fields(command: &str, files: &str) -> Names {
    let source = read_all("src", files);
    let mut fields = captures(r#""(\w+)": "#, &source);
    for body in captures(r"(?ms)derive\([^)]*Serialize[^{]*struct[^{]*\{(.*?)^\}", &source) {
        let unnamed = captures(r"serde\((?:skip|flatten)\)\]\s*(?:pub )?(\w+)", &body);
        fields.extend(&captures(r"(?m)^ +(?:pub\S* )?(\w+): ", &body) - &unnamed);
        fields.extend(captures(r#"rename = "(\w+)""#, &body));
    }
    fields.iter().map(|field| format!("{command} {field}")).collect()
}

#[test]
fn the_commands_json_fields_are_listed() {
    let cluster = SimulatedCluster::start(Shape { lagging_one_in: 1, ..Shape::default() });
    let bootstrap = &cluster.bootstrap();
    let mut fields: Names = thread::scope(|scope| {
        let runs = COMMANDS
            .map(|(command, arguments)| scope.spawn(move || printed_fields(command, arguments, bootstrap)));
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    for (command, files) in COMMANDS_READ_FROM_SOURCE {
        fields.extend(declared_fields(command, files));
    }
    assert_listed("command_json", fields);
}
