//! The JSON API. Every answer that these tests read is first held to the OpenAPI document.

use std::collections::BTreeSet;

use harness::percent_encode;
use plimsoll::model::{Snapshot, Status};
use serde_json::{Value, json};

use crate::fixture::{eventful, reader};
use crate::openapi::Document;
use crate::site::{Site, cluster_of, crowd, odd_names};

struct Api {
    site: Site,
    document: Document,
}

impl Api {
    fn showing(snapshots: impl IntoIterator<Item = Snapshot>) -> Self {
        let site = Site::showing(snapshots);
        Self { document: Document(site.get("/api/v1/openapi.json").json()), site }
    }

    #[track_caller]
    fn expect(&self, status: u16, path: &str) -> Value {
        let response = self.site.get(&format!("/api/v1{path}"));
        assert_eq!(response.status, status, "{path}: {}", response.text());
        self.document.checked(path, &response)
    }

    /// From all the pages.
    fn names(&self, path: &str) -> Vec<String> {
        let (mut names, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            let mut page = self.expect(200, &format!("{path}&offset={offset}"));
            names.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|item| item["name"].as_str().unwrap().to_owned()),
            );
            offset = page["next_offset"].take();
        }
        names
    }
}

#[test]
fn each_path_takes_exactly_the_documented_parameters_and_choices() {
    let api = Api::showing([eventful(), Snapshot { cluster: "unpolled".into(), ..Snapshot::default() }]);
    let listed = |refusal: Value| -> BTreeSet<String> {
        let list = refusal["error"].as_str().unwrap().rsplit(": ").next().unwrap();
        list.trim_end_matches('.').split(", ").map(String::from).collect()
    };
    for (path, item) in api.document.0["paths"].as_object().unwrap() {
        let parameters =
            item["get"]["parameters"].as_array().unwrap().iter().map(|it| api.document.resolve(it));
        let names: BTreeSet<String> =
            parameters.clone().map(|it| it["name"].as_str().unwrap().into()).collect();
        let url = format!("{path}?{}", if names.contains("group") { "group=billing&" } else { "" });
        api.expect(200, &url);
        api.expect(404, &format!("{url}cluster=north"));
        assert_eq!(listed(api.expect(400, &format!("{url}colour=red"))), names, "{path}");
        for parameter in parameters.filter(|parameter| parameter["schema"]["enum"].is_array()) {
            let name = parameter["name"].as_str().unwrap();
            let choices: BTreeSet<String> =
                serde_json::from_value(parameter["schema"]["enum"].clone()).unwrap();
            assert_eq!(listed(api.expect(400, &format!("{url}{name}=red"))), choices, "{path}");
            choices.iter().for_each(|choice| drop(api.expect(200, &format!("{url}{name}={choice}"))));
        }
    }
}

#[test]
fn figures_are_the_snapshots_and_what_is_unknown_is_null() {
    let api = Api::showing([eventful()]);
    let billing = api.expect(200, "/group?group=billing");
    let figures = ["lag_records", "lag_seconds", "wait_seconds"].map(|name| &billing["group"][name]);
    assert_eq!(json!(figures), json!([4200, 754.321, 600.05]));
    let partitions = &billing["partitions"]["items"];
    assert_eq!(partitions[0]["owner"]["client_id"], "second");
    assert_eq!(json!([partitions[2]["lag_records"], partitions[2]["end_offset"]]), json!([null, 9000]));
    assert_eq!(api.expect(200, "/group?group=gone")["group"]["lag_records"], Value::Null);
    let disks = &api.expect(200, "/disks")["items"];
    assert_eq!(json!([disks[0]["full_in_seconds"], disks[1]["used_ratio"]]), json!([8160.0, null]));
}

#[test]
fn lists_are_filtered_and_sorted_with_the_unknown_last() {
    let api = Api::showing([eventful()]);
    assert_eq!(api.names("/groups?sort=lag"), ["billing", "mail", "gone"]);
    assert_eq!(api.names("/groups?sort=lag&order=asc"), ["mail", "billing", "gone"]);
    assert_eq!(api.names("/groups?sort=worst"), ["billing", "gone", "mail"]);
    assert_eq!(api.names("/groups?status=ok"), ["mail"]);
    assert_eq!(api.names("/groups?search=+PAYMENTS+"), ["billing"]);
    assert_eq!(api.names("/groups?search=.*"), [""; 0]);
    assert_eq!(api.names("/topics?sort=size"), ["orders", "accounts"]);
    assert_eq!(api.expect(200, "/disks?broker=2")["total"], 1);
}

#[test]
fn pages_hold_every_item_once_and_are_bounded_in_items_and_bytes() {
    let api = Api::showing([crowd(250)]);
    assert_eq!(api.names("/groups?"), (0..250).map(|number| format!("app-{number:05}")).collect::<Vec<_>>());
    assert_eq!(api.expect(200, "/groups?offset=18446744073709551615")["items"], json!([]));
    for wrong in ["limit=0", "limit=1001", "offset=-1", "offset=1e99", &format!("search={}", "a".repeat(257))]
    {
        api.expect(400, &format!("/groups?{wrong}"));
    }
    assert!(api.site.get("/api/v2/groups").json()["error"].is_string());

    let long = |number| reader(&format!("{number:02}{}", "x".repeat(32_000)), 1, Status::Ok, 0);
    let api = Api::showing([cluster_of("east", (0..30).map(long).collect())]);
    assert!(api.site.get("/api/v1/groups").body.len() < 300_000);
    assert_eq!(api.names("/groups?").len(), 30);
}

#[test]
fn any_name_comes_back_as_it_is() {
    let groups = odd_names().iter().map(|name| reader(name, 1, Status::Stopped, 1)).collect();
    let api = Api::showing([cluster_of("east", groups)]);
    for name in odd_names() {
        let query = match name.len() {
            ..=1024 => format!("group={}", percent_encode(&name)),
            _ => openssl::sha::sha256(name.as_bytes())
                .iter()
                .fold("group_sha256=".to_owned(), |query, byte| format!("{query}{byte:02x}")),
        };
        assert_eq!(api.expect(200, &format!("/group?{query}"))["group"]["name"], name);
    }
}
