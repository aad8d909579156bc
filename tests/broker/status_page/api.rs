//! The JSON API. Every answer that these tests read is first held to the OpenAPI document.

use std::collections::BTreeSet;

use harness::percent_encode;
use plimsoll::model::{Group, GroupKind, Snapshot, Status};
use serde_json::{Value, json};

use crate::fixture::{NOW, eventful, reader};
use crate::openapi::Document;
use crate::site::{Site, cluster_of, crowd, failed_poll, odd_names};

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
        let subjects = [("group", "group=billing&"), ("topic", "topic=orders&")];
        let subject = subjects.iter().find(|(name, _)| names.contains(*name)).map_or("", |(_, pair)| pair);
        let url = format!("{path}?{subject}");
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
fn groups_are_found_by_their_topics_and_by_a_whole_label() {
    let mut audit = reader("audit", 1, Status::Ok, 0);
    audit.topics[0].name = "orders-eu".into();
    let mut snapshot = eventful();
    snapshot.groups.insert(0, audit);
    let api = Api::showing([snapshot]);
    assert_eq!(api.names("/groups?search=ORDERS"), ["audit", "billing", "mail"]);
    assert_eq!(api.names("/groups?search=topic%3Dorders"), ["billing", "mail"]);
    assert_eq!(api.names("/groups?search=team+%3D+Payments"), ["billing"]);
    assert_eq!(api.names("/groups?search=team%3Dpay"), [""; 0]);
    assert_eq!(api.names("/groups?search=owner%3Dpayments"), [""; 0]);
    assert_eq!(api.names("/topics?search=team%3Dshop"), ["orders"]);
}

#[test]
fn a_flow_of_mirrormaker_is_a_group_that_fits_the_document() {
    let flow = Group { kind: GroupKind::Mirror, ..reader("mirror:west", 1, Status::Stopped, 900) };
    let api = Api::showing([cluster_of("east", vec![flow])]);
    assert_eq!(api.expect(200, "/groups")["items"][0]["group_type"], "mirror");
}

#[test]
fn a_topic_comes_with_its_findings_its_partitions_and_its_readers() {
    let api = Api::showing([eventful()]);
    let orders = api.expect(200, "/topic?topic=orders&limit=2");
    let rates = ["growth_bytes_per_second", "inflow_records_per_second"].map(|name| &orders["topic"][name]);
    assert_eq!(json!(rates), json!([20_480.0, 120.5]));
    let kinds = Vec::from_iter(orders["findings"].as_array().unwrap().iter().map(|finding| &finding["kind"]));
    assert_eq!(kinds, ["topic_silent", "dead_letters", "retention_stuck"]);
    assert_eq!(json!([orders["partitions"]["total"], orders["partitions"]["next_offset"]]), json!([3, 2]));
    let readers = orders["groups"]["items"].as_array().unwrap().iter();
    let waits: Vec<_> = readers.map(|reader| (&reader["group"], &reader["wait_seconds"])).collect();
    assert_eq!(json!(waits), json!([["billing", 600.05], ["mail", 0.0]]));
    assert_eq!(api.expect(200, "/topic/groups?topic=orders&offset=1")["items"][0]["group"], "mail");
    assert_eq!(api.expect(200, "/topic/groups?topic=accounts")["total"], 0);
    api.expect(404, "/topic?topic=order");
    api.expect(400, "/topic");
}

#[test]
fn every_answer_names_the_clusters_that_cannot_be_read_and_none_calls_their_groups_unknown() {
    let west = || cluster_of("west", vec![reader("search", 1, Status::Ok, 0)]);
    let api = Api::showing([eventful(), west(), failed_poll("west", 15), failed_poll("west", 30)]);
    for path in ["/clusters", "/findings", "/groups", "/topics", "/disks", "/group?group=billing"] {
        let outages = &api.expect(200, path)["outages"];
        let fields = ["cluster", "since_timestamp_seconds", "last_read_timestamp_seconds"];
        let expected = json!(["west", NOW.as_seconds() + 15.0, NOW.as_seconds()]);
        assert_eq!(json!(fields.map(|name| &outages[0][name])), expected, "{path}");
    }
    assert_eq!(api.expect(200, "/groups?cluster=east")["outages"], json!([]));
    assert_eq!(api.expect(503, "/group?group=search")["outages"][0]["cause"], "connection refused");
    api.expect(503, "/topic?cluster=west&topic=orders");
    api.expect(404, "/group?cluster=east&group=search");

    api.site.store.publish(west());
    assert_eq!(api.expect(200, "/group?group=search")["outages"], json!([]));
    api.site.store.publish(failed_poll("west", 60));
    assert_eq!(api.expect(200, "/groups")["outages"][0]["since_timestamp_seconds"], NOW.as_seconds() + 60.0);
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
