//! The loader as a whole: files, variables and flags in, a configuration or a message out.

use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::model::{Capacity, Selector, ToolLogin};

const EXAMPLE: &str = include_str!("../../config/plimsoll.yaml");
const TWO_CLUSTERS: &str =
    "clusters:\n  EU-west: { bootstrap_servers: 'a:1' }\n  us: { bootstrap_servers: 'b:1' }\n";

struct Setup {
    folder: tempfile::TempDir,
    sources: Sources,
}

fn nothing() -> Setup {
    Setup { folder: tempfile::tempdir().unwrap(), sources: Sources::default() }
}

fn yaml(text: &str) -> Setup {
    nothing().config("p.yaml", text)
}

impl Setup {
    fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    fn config(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        self.file(name, contents).flag("config", path.to_str().unwrap())
    }

    fn flag(mut self, name: &str, value: &str) -> Self {
        self.sources
            .flags
            .push((FLAGS.iter().find(|flag| flag.name == name).unwrap(), vec![value.to_owned()]));
        self
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.sources.environment.push((name.into(), value.into()));
        self
    }

    #[track_caller]
    fn load(&self) -> Config {
        self.sources.load().unwrap().config
    }

    /// For comparing settings that come from different files.
    #[track_caller]
    fn load_without_access(&self) -> Config {
        let mut config = self.load();
        config.clusters.values_mut().for_each(|cluster| cluster.model.access = Default::default());
        config
    }

    #[track_caller]
    fn cluster(&self) -> ClusterConfig {
        let mut clusters = self.load().clusters;
        assert_eq!(clusters.len(), 1);
        clusters.pop_first().unwrap().1
    }

    #[track_caller]
    fn error(&self) -> String {
        self.sources
            .load()
            .unwrap_err()
            .to_string()
            .replace(&format!("{}/", self.folder.path().display()), "")
    }
}

fn password(cluster: &ClusterConfig) -> Secret {
    match &cluster.security.sasl {
        Some(Sasl::Plain(login)) => login.password.clone(),
        other => panic!("not a PLAIN login: {other:?}"),
    }
}

#[test]
fn with_nothing_given_the_local_broker_is_watched() {
    let local = ClusterConfig::new("localhost:9092", vec![Address::new("localhost", 9092)]);
    assert_eq!(nothing().cluster(), local);
}

#[test]
fn files_and_variables_under_connect_are_found_like_any_other() {
    let entry = "{ url: 'https://k:8083/', tls: { ca_file: ca.pem }, username: { env: PLIMSOLL_WHO }, password: { file: pw } }";
    let setup = yaml(&format!("connect: [{entry}]")).variable("PLIMSOLL_WHO", "me");
    assert_eq!(setup.sources.load().unwrap().warnings, [""; 0]);
    let connect = setup.cluster().connect.remove(0);
    let file = |name| Secret::File(setup.folder.path().join(name));
    assert_eq!((&*connect.name, connect.tls.ca), ("k:8083", vec![file("ca.pem")]));
    assert_eq!(connect.login.unwrap().password, file("pw"));
    assert!(setup.load().check_security().unwrap_err().to_string().contains("connect k:8083: "));
    assert_eq!(setup.flag("shard", "1/2").cluster().connect, []);
}

#[test]
fn two_clusters_may_hold_each_others_mirror_offsets_even_if_only_one_is_watched() {
    let cluster = |name, other| {
        format!(
            "  {name}: {{ bootstrap_servers: '{name}:1', mirrors: [{{ offsets_topic: t, offsets_cluster: {other} }}] }}\n"
        )
    };
    let setup = yaml(&format!("clusters:\n{}{}", cluster("east", "west"), cluster("west", "east")));
    let mirror = setup.flag("cluster-name", "east").cluster().mirrors.remove(0);
    assert_eq!(
        (&*mirror.name, mirror.offsets_cluster.bootstrap_servers),
        ("west", vec![Address::new("west", 1)])
    );
}

#[test]
fn a_mistake_under_connect_or_mirrors_is_named_without_its_password() {
    for (text, words) in [
        ("connect: [{ url: 'http://me:hunter2@k' }]", "do not belong in the URL"),
        ("connect: [{ url: 'k:8083' }]", "http://HOST:PORT"),
        ("connect: [{ url: 'http://k', password: hunter2 }]", "both `username` and `password`"),
        ("connect: [{ url: 'http://k', username: me, password: a,hunter2 }]", "unknown key"),
        ("connect: [{ url: 'http://k', tls: { ca_file: a } }]", "starts with https://"),
        ("connect: [{ url: 'http://k' }, { url: 'https://k' }]", "a `name` of its own"),
        ("mirrors: [{ offsets_topic: 'a b' }]", "`offsets_topic` needs"),
        ("mirrors: [{ offsets_topic: a, offsets_cluster: wset }]", "no cluster of that name"),
        ("mirrors: [{ offsets_topic: a }, { offsets_topic: b }]", "a `name` of its own"),
        (&format!("connect: [{{ url: 'http://k' }}]\n{TWO_CLUSTERS}"), "several clusters"),
    ] {
        let error = yaml(text).error();
        assert!(
            error.starts_with("p.yaml:1") && error.contains(words) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn an_empty_file_is_refused_unless_the_cluster_is_given_elsewhere() {
    for text in ["", "# nothing yet\n", "{}"] {
        assert!(yaml(text).error().starts_with("p.yaml: holds no settings"));
        assert_eq!(yaml(text).flag("bootstrap-server", "a:1").cluster().name, "a:1");
    }
}

#[test]
fn the_flags_of_a_suggested_command_lead_to_the_same_cluster_and_login() {
    let properties = "security.protocol=SSL\nbootstrap.servers=c:1";
    let with_properties = |setup: Setup| {
        let path = setup.folder.path().join("c.properties");
        setup.file("c.properties", properties).variable("PLIMSOLL_COMMAND_CONFIG", path.to_str().unwrap())
    };
    for setup in [
        nothing(),
        nothing().variable("PLIMSOLL_BOOTSTRAP_SERVER", "a:1,[::1]:2"),
        with_properties(nothing()),
        with_properties(yaml("bootstrap_servers: 'a:1'")),
        yaml("command_config: c.properties").file("c.properties", properties),
        yaml("bootstrap_servers: 'a:1'\ntls: true").flag("bootstrap-server", "b:1"),
        yaml(TWO_CLUSTERS),
        yaml(TWO_CLUSTERS).variable("PLIMSOLL_CLUSTERS__US__BOOTSTRAP_SERVERS", "d:1"),
        yaml(TWO_CLUSTERS).variable("PLIMSOLL_CLUSTERS__ASIA__BOOTSTRAP_SERVERS", "d:1"),
        yaml("clusters: { a: { bootstrap_servers: 'a:1' } }").flag("cluster-name", "renamed"),
    ] {
        for cluster in setup.load().clusters.into_values() {
            let access = &cluster.model.access;
            let again =
                access.flags.iter().fold(nothing(), |setup, (flag, value)| setup.flag(&flag[2..], value));
            let again = again.cluster();
            assert_eq!(again.bootstrap_servers, cluster.bootstrap_servers, "{access:?}");
            assert!(again.security == cluster.security && !access.flags_lack_login, "{access:?}");
        }
    }
}

#[test]
fn a_login_that_a_suggested_command_cannot_name_is_marked_and_not_shown() {
    let login = "sasl: { mechanism: plain, username: a, password: hunter2 }";
    let in_file = yaml(login).cluster().model.access;
    assert_eq!((&in_file.tool_login, in_file.flags_lack_login), (&ToolLogin::Unknown, false));
    let in_variable = yaml(login).variable("PLIMSOLL_SASL__PASSWORD", "hunter3").cluster().model.access;
    assert!(in_variable.flags_lack_login);
    assert!(!format!("{in_file:?}{in_variable:?}").contains("hunter"));
}

#[test]
fn the_example_shows_the_defaults() {
    assert_eq!(
        yaml(EXAMPLE).load_without_access(),
        nothing().flag("cluster-name", "local").load_without_access()
    );
}

#[test]
fn what_the_example_comments_out_is_valid_too() {
    let uncomment = |line: &str| {
        if line.trim_start().starts_with("# ") { line.replacen("# ", "", 1) } else { line.into() }
    };
    let text = EXAMPLE.lines().map(uncomment).collect::<Vec<_>>().join("\n").replace("/etc/kafka/", "");
    let loaded = yaml(&text).file("client.properties", "security.protocol=SSL").sources.load().unwrap();
    assert_eq!(loaded.warnings, [""; 0]);

    let production = &loaded.config.clusters["production"];
    assert_eq!(production.security.protocol(), "SASL_SSL");
    let checkout = &production.model.group_rules[0];
    assert_eq!(checkout.selector, Selector::Name("checkout".into()));
    assert_eq!((checkout.objective, &*checkout.labels["team"]), (Some(Duration::from_secs(30)), "payments"));
    assert_eq!(production.model.group_rules[3].page, Some(crate::model::PageSetting::Never));
    assert_eq!(production.model.group_rules[4].page, Some(crate::model::PageSetting::Ticket));
    let first = Capacity { broker: Some(1), dir: Some("/var/lib/kafka/data".into()), bytes: 2 << 40 };
    assert_eq!(production.model.capacities[0], first);
    assert_eq!(loaded.config.clusters["staging"].security.protocol(), "SSL");
    assert_eq!(loaded.config.clusters["sidecar"].model.sidecar_of, Some(1));
}

#[test]
fn flags_beat_variables_which_beat_a_cluster_which_beats_the_top_level() {
    let seconds = |setup: &Setup| setup.load().clusters["a"].model.poll_interval.as_secs();
    assert_eq!(seconds(&yaml("poll_interval: 1s\nclusters: { a: { bootstrap_servers: 'a:1' } }")), 1);
    let setup = yaml("poll_interval: 1s\nclusters: { a: { bootstrap_servers: 'a:1', poll_interval: 2s } }");
    assert_eq!(seconds(&setup), 2);
    let setup = setup.variable("PLIMSOLL_POLL_INTERVAL", "3s");
    assert_eq!(seconds(&setup), 3);
    let setup = setup.variable("PLIMSOLL_CLUSTERS__A__POLL_INTERVAL", "4s");
    assert_eq!(seconds(&setup), 4);
    assert_eq!(seconds(&setup.flag("poll-interval", "5s")), 5);
}

#[test]
fn tables_merge_key_by_key_and_lists_and_secrets_replace() {
    let cluster = yaml(
        "labels: { team: a }\ngroups: { include: [a], exclude: [b] }\ntls: { server_name: kafka }\n\
         sasl: { mechanism: PLAIN, username: { env: USER }, password: { file: x } }\n\
         clusters:\n  a.b[0]:\n    bootstrap_servers: a:1\n    labels: { env: prod }\n    tls:\n    \
         groups: { include: [b, c], exclude: }\n    sasl: { password: { env: PASSWORD } }",
    )
    .cluster();
    assert_eq!((&*cluster.name, cluster.model.labels.len()), ("a.b[0]", 2));
    assert_eq!(["a", "b", "c"].map(|name| cluster.model.groups.admits(name)), [false, true, true]);
    assert_eq!(password(&cluster), Secret::Env("PASSWORD".into()));
    assert_eq!(cluster.security.tls.unwrap().server_name.unwrap(), "kafka");

    let blank = yaml("tls: false\nclusters:\n  a:\n    bootstrap_servers: a:1\n    tls:");
    assert_eq!(blank.cluster().security.protocol(), "SSL");
}

#[test]
fn a_variable_sets_a_list_or_a_secrets_source_in_one_cluster() {
    let loaded =
        yaml(&format!("{TWO_CLUSTERS}sasl: {{ mechanism: PLAIN, username: u, password: {{ file: x }} }}"))
            .variable("PLIMSOLL_CLUSTERS__US__GROUPS__INCLUDE", "a,b")
            .variable("PLIMSOLL_CLUSTERS__US__SASL__PASSWORD__ENV", "PLIMSOLL_SASL_SECRET")
            .variable("PLIMSOLL_SASL_SECRET", "x")
            .load();
    assert_eq!(loaded.clusters["us"].model.groups.include.len(), 2);
    assert_eq!(password(&loaded.clusters["us"]), Secret::Env("PLIMSOLL_SASL_SECRET".into()));
}

#[test]
fn a_password_in_an_address_is_not_shown_in_part() {
    for name in ["PLIMSOLL_BOOTSTRAP_SERVER", "PLIMSOLL_BOOTSTRAP_SERVERS"] {
        let error = nothing().variable(name, "u:987654,x@a:1").error();
        assert!(error.starts_with(name) && !error.contains("987654"), "{error}");
    }
}

#[test]
fn every_flag_changes_something_and_its_variable_does_the_same() {
    let files = nothing().file("a.yaml", "detail: full").file("a.properties", "client.id=x");
    for flag in FLAGS {
        let value = match (flag.name, flag.value_name) {
            ("config", _) => files.folder.path().join("a.yaml").display().to_string(),
            (_, "FILE") => files.folder.path().join("a.properties").display().to_string(),
            ("detail", _) => "Topic".into(),
            (_, "LEVEL") => "DEBUG".into(),
            (_, "FORMAT") => "json".into(),
            (_, "DURATION") => "77s".into(),
            (_, "SIZE") => "1.5 GB".into(),
            (_, "PATH") => "/a".into(),
            (_, "BOOL") => "true".into(),
            (_, "N") => "7".into(),
            (_, "I/N") => "1/2".into(),
            ("alerts.threshold", _) => "diskHigh=0.7".into(),
            (_, "ALERT") => "KafkaGroupLate".into(),
            (_, "URL") => "https://example.com/a".into(),
            (_, "NAME=VALUE") => "env=prod".into(),
            ("compat", _) => "kafka_exporter,kafka-lag-exporter".into(),
            _ => "b:1".into(),
        };
        let base = || match flag.name {
            "log-dir" => nothing().variable("PLIMSOLL_BROKER_ID", "0"),
            "compat.only" => nothing().variable("PLIMSOLL_COMPAT", "kafka_exporter"),
            _ => nothing(),
        };
        let by_flag = base().flag(flag.name, &value).load();
        assert_ne!(by_flag, base().load(), "{}", flag.name);
        assert_eq!(by_flag, base().variable(&flag.variable(), &value).load(), "{}", flag.name);
    }
}

#[test]
fn a_variable_lists_patterns_between_commas_that_are_not_theirs() {
    let filter = nothing().variable("PLIMSOLL_GROUP_INCLUDE", r"a{1,2}, b[,x],c\,d").cluster().model.groups;
    assert_eq!(["aa", "b,", "c,d", "d"].map(|name| filter.admits(name)), [true, true, true, false]);
}

#[test]
fn what_kubernetes_injects_is_ignored_in_silence() {
    let names = [
        "PORT",
        "SERVICE_HOST",
        "SERVICE_PORT",
        "SERVICE_PORT_METRICS",
        "PORT_10308_TCP_ADDR",
        "TLS_PORT",
        "A__B_PORT",
    ];
    let setup =
        names.iter().fold(nothing(), |setup, name| setup.variable(&format!("PLIMSOLL_{name}"), "tcp://x:1"));
    assert_eq!(setup.sources.load().unwrap().warnings, [""; 0]);
    assert_eq!(setup.load(), nothing().load());
}

#[test]
fn a_misspelt_variable_is_refused_and_a_foreign_one_is_not() {
    assert_eq!(
        nothing().variable("PLIMSOLL_POLL_INTERVL", "1s").error(),
        "PLIMSOLL_POLL_INTERVL: unknown variable; did you mean `PLIMSOLL_POLL_INTERVAL`?"
    );
    assert!(nothing().variable("PLIMSOLL_SASL_PASSWORD", "x").error().contains("`PLIMSOLL_SASL__PASSWORD`"));
    let warnings = nothing().variable("PLIMSOLL_IMAGE_TAG", "1").sources.load().unwrap().warnings;
    assert_eq!(warnings, ["PLIMSOLL_IMAGE_TAG is not a setting, and is ignored"]);

    let named = yaml("sasl: { mechanism: PLAIN, username: u, password: { env: PLIMSOLL_SASL_PASSWORD } }");
    assert_eq!(named.variable("PLIMSOLL_SASL_PASSWORD", "x").sources.load().unwrap().warnings, [""; 0]);
}

#[test]
fn secrets_arrive_unaltered() {
    for secret in ["007", "1e3", "0x1F", "true", "1.10", "a$b", "a\"b'c", "+1", "a\u{a0}b"] {
        let in_file = yaml(&format!("sasl:\n  mechanism: PLAIN\n  username: u\n  password: {secret}\n"));
        assert_eq!(password(&in_file.cluster()).expose().unwrap(), secret);
    }
    let login = format!("{TWO_CLUSTERS}sasl: {{ mechanism: PLAIN, username: u, password: {{ file: x }} }}");
    let clusters =
        yaml(&login).variable("PLIMSOLL_CLUSTERS__EU_WEST__SASL__PASSWORD", " 007, ").load().clusters;
    assert_eq!(password(&clusters["EU-west"]).expose().unwrap(), " 007, ");
    assert!(matches!(password(&clusters["us"]), Secret::File(_)));
}

#[test]
fn no_error_shows_a_secret() {
    for (name, text) in [
        ("p.yaml", "sasl: 987654"),
        ("p.yaml", "sasl: { mechanism: PLAIN, username: u, password:987654 }"),
        ("p.yaml", "sasl: { mechanism: PLAIN, username: u, password: a,987654 }"),
        ("p.yaml", "sasl:\n  password: {987654}"),
        ("p.yaml", "sasl:\n  password: [987654]"),
        ("p.yaml", "sasl:\n  password: !987654"),
        ("p.yaml", "sasl:\n  password: *987654"),
        ("p.yaml", "sasl:\n  password: \"987654"),
        ("p.yaml", "sasl:\n  pasword: 987654"),
        ("p.yaml", "bootstrap_servers: 'u:987654,x@a:1'"),
        ("p.yaml", "sasl.password=987654"),
        ("p.toml", "[sasl]\npassword = 987654"),
        ("p.toml", "[sasl]\npassword = x987654"),
        ("p.toml", "[sasl]\npassword = \"987654"),
    ] {
        let error = nothing().config(name, text).error();
        assert!(error.starts_with(name) && !error.contains("987654"), "{text}: {error}");
    }
}

#[test]
fn each_mistake_is_placed_and_named() {
    for (text, expected) in [
        ("\npol_interval: 1s", "p.yaml:2: pol_interval: unknown key; did you mean `poll_interval`?"),
        (
            "web:\n  listenAddress: ':1'",
            "p.yaml:2: web.listenAddress: unknown key; did you mean `listen_address`?",
        ),
        (
            "clusters:\n  a:\n    bootstrap: a:1",
            "p.yaml:3: clusters.a.bootstrap: unknown key; did you mean `bootstrap_servers`?",
        ),
        ("clusters:\n  a:", "p.yaml:2: clusters.a: `bootstrap_servers` needs"),
        ("clusters:\n  - name: a", "p.yaml:1: clusters: expected keys, each with its settings, found a list"),
        ("detail: partitions", "p.yaml:1: detail: unknown value; did you mean `partition`?"),
        ("detail: full\ndetail: group", "p.yaml:2: this key was given already, at p.yaml:1"),
        ("poll_interval: 30", "did you mean `30s`?"),
        ("poll_interval:", "p.yaml:1: poll_interval: expected a single value, found no value"),
        ("poll_interval: 0s", "out of range"),
        ("trend_window: 5M", "minutes or months"),
        ("lag_objective: 99999999999y", "out of range"),
        ("max_series: 1.6", "whole number"),
        ("max_series: -1", "out of range"),
        ("reads: { burst: 1e30 }", "reads.burst"),
        ("capacities: [{ size: 500 }]", "capacities[0]: no volume is smaller"),
        (
            "groups:\n  exclude:\n    - a\n    - (b",
            "p.yaml:4: groups.exclude[1]: `(b` is not a regular expression: unclosed group",
        ),
        ("topics: { include: ['orders-*'] }", "did you mean `orders-.*`?"),
        (
            "groups: { rules: [{ objective: 1m }] }",
            "groups.rules[0]: a rule needs either `name` or `pattern`",
        ),
        (
            "groups: { rules: [{ name: a, page: maybe }] }",
            "groups.rules[0].page: expected true, false or ticket",
        ),
        ("labels: { service: kafka }", "labels: a cluster's alerts drop `service`"),
        ("labels: { broker: one }", "labels.broker: the metrics or the alerts use"),
        (
            "groups: { rules: [{ name: a, labels: { severity: x } }] }",
            "labels.severity: the metrics or the alerts use",
        ),
        ("topics: { rules: [{ name: a, labels: { my-team: x } }] }", "labels.my-team: a label's name"),
        ("log_dirs: [/data]", "log_dirs: also needs --broker-id"),
        ("shard: 4/4", "shard: shards are numbered from 0"),
        ("{ shard: 1/4, broker_id: 1 }", "shard: a sidecar watches no groups"),
        ("sasl:\n  mechanism: PLAIN\n  username:", "p.yaml:3: sasl.username: expected quoted text"),
        ("broker_id: -1", "broker_id: a broker's id"),
        ("web: { telemetry_path: /-/ready }", "are taken"),
        ("web: { listen_address: 9000 }", "did you mean `:9000`?"),
        ("tls: true\ncommand_config: x", "command_config: give the login here"),
        ("web:\n\u{a0}\u{a0}telemetry_path: /a", "p.yaml:2: a no-break space"),
        ("detail:\u{a0}full", "p.yaml:1: a no-break space"),
        ("a: 1\n---\nb: 2", "a second document"),
        ("web:\n\tlisten_address: x", "not valid YAML"),
    ] {
        let error = yaml(text).error();
        assert!(error.starts_with("p.yaml:") && error.contains(expected), "{text}: {error}");
    }
    assert!(nothing().flag("group.include", "(").error().starts_with("--group.include: "));
    assert!(nothing().flag("disk-capacity", "big").error().starts_with("--disk-capacity: "));
}

#[test]
fn a_name_chooses_among_several_clusters_and_renames_a_single_one() {
    let chosen = yaml(TWO_CLUSTERS).flag("cluster-name", "us").flag("broker-id", "3").cluster();
    assert_eq!(
        (&*chosen.name, &*chosen.bootstrap_servers[0].host, chosen.model.sidecar_of),
        ("us", "b", Some(3))
    );
    assert!(yaml(TWO_CLUSTERS).flag("cluster-name", "eu-west").error().contains("did you mean `EU-west`?"));
    assert!(
        yaml(TWO_CLUSTERS).flag("bootstrap-server", "c:1").error().contains("choose one with --cluster-name")
    );
    assert_eq!(yaml(EXAMPLE).flag("cluster-name", "prod").cluster().name, "prod");
}

#[test]
fn a_properties_file_gives_what_nothing_else_does_and_replaces_a_weaker_login() {
    let setup = yaml("sasl: { mechanism: PLAIN, username: u, password: p }\nclient_id: ours")
        .file("c.properties", "bootstrap.servers=x:1\nclient.id=theirs\nsecurity.protocol=SSL");
    let path = setup.folder.path().join("c.properties");
    let cluster = setup.flag("command-config", path.to_str().unwrap()).cluster();
    assert_eq!((&*cluster.name, &*cluster.client_id, cluster.security.protocol()), ("x:1", "ours", "SSL"));
}

#[test]
fn an_empty_properties_file_gets_a_warning() {
    let warnings = |text| yaml("command_config: c").file("c", text).sources.load().unwrap().warnings;
    assert!(
        warnings("# nothing yet\n")[0].ends_with("/c holds no settings, so neither TLS nor SASL is used")
    );
    assert_eq!(warnings("security.protocol=PLAINTEXT"), [""; 0]);
}

#[test]
fn paths_are_relative_to_the_file_that_names_them() {
    let setup = yaml(
        "sasl: { mechanism: PLAIN, username: u, password: { file: secret } }\n\
         groups: { rules: [{ name: a, labels: { file: kept } }] }",
    );
    assert_eq!(password(&setup.cluster()), Secret::File(setup.folder.path().join("secret")));
    assert_eq!(setup.cluster().model.group_rules[0].labels["file"], "kept");

    // A cluster may have the name of a key.
    let setup = yaml("clusters: { labels: { command_config: c.properties } }");
    assert_eq!(setup.file("c.properties", "bootstrap.servers=x:1").cluster().bootstrap_servers[0].host, "x");
}

#[test]
fn every_way_of_writing_the_file_gives_the_same_configuration() {
    let text = "max_series: 1000\nclusters:\n  'prod.EU':\n    bootstrap_servers: ['a:1', 'b:2']\n    tls: true\n    \
                reads: { bytes_per_second: 0, remote: true }\n";
    let toml = "max_series = 1_000\n[clusters.'prod.EU']\nbootstrap_servers = 'a:1, b:2'\ntls = true\n\
                reads = { bytes_per_second = 0, remote = true }\n";
    let merged = "---\nmax_series: '1000'\nclusters:\n  prod.EU:\n    <<: { tls: false, bootstrap_servers: 'a:1,b:2' }\n    \
                  tls:\n    reads: { bytes_per_second: 0B, remote: Yes }\n    groups:\n      include:\n";
    let windows = format!("\u{feff}{}", text.replace('\n', " \r\n"));
    let expected = yaml(text).load_without_access();
    for (name, contents) in [
        ("p.TOML", toml.as_bytes().to_vec()),
        ("p", merged.into()),
        ("p.yml", windows.clone().into()),
        ("p.yaml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ] {
        assert_eq!(nothing().config(name, contents).load_without_access(), expected, "{name}");
    }
}

#[test]
fn a_file_that_would_exhaust_memory_or_the_stack_is_refused() {
    let doubling: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert!(yaml(&format!("a0: &a0 x\n{doubling}")).error().contains("too many values"));
    let chain: String = (1..99).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert!(yaml(&format!("a0: &a0 x\n{chain}")).error().contains("levels deep"));
    assert!(yaml(&"- ".repeat(100_000)).error().contains("levels deep"));
    assert!(nothing().config("p.toml", format!("a = {}", "[".repeat(100_000))).error().contains("recurs"));
    assert!(yaml(&" ".repeat(3 << 20)).error().contains("limit of 2 MiB"));
}

#[test]
fn the_manual_names_every_flag_variable_and_key() {
    let manual = include_str!("../../docs/configuration.md");
    let flags = FLAGS.iter().flat_map(|flag| [format!("`--{}", flag.name), format!("`{}`", flag.variable())]);
    let nested = [
        schema::keys_of::<WebConfig>(),
        schema::keys_of::<LogConfig>(),
        schema::keys_of::<cluster::ReadKeys>(),
        schema::keys_of::<cluster::ProbeKeys>(),
        schema::keys_of::<cluster::CapacityKeys>(),
        schema::keys_of::<compat::CompatKeys>(),
        schema::keys_of::<rules::GroupKeys>(),
        &load::top_level_keys(),
    ];
    assert!(nested.iter().all(|keys| !keys.is_empty()));
    let is_named = |key: &str| {
        [format!("`{key}`"), format!("`{key}."), format!(".{key}`")].iter().any(|form| manual.contains(form))
    };
    let mut missing: Vec<_> = flags.filter(|name| !manual.contains(name)).collect();
    missing.extend(nested.concat().into_iter().filter(|key| !is_named(key)).map(str::to_owned));
    assert_eq!(missing, [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(edits in prop::collection::vec((0..1000_usize, "[ -~\n\té]{0,3}"), 1..4)) {
        let settings = EXAMPLE.lines().filter(|line| !line.trim_start().starts_with('#'));
        let mut text: Vec<char> = settings.collect::<Vec<_>>().join("\n").chars().collect();
        for (place, typed) in edits {
            let place = place % text.len();
            text.splice(place..=place, typed.chars());
        }
        if let Err(error) = yaml(&String::from_iter(text)).sources.load() {
            prop_assert!(error.to_string().contains("p.yaml"), "{error}");
        }
    }
}
