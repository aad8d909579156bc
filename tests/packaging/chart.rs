//! The Helm chart: installed into a real API server, and its output given to the real binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Kafka, Records, http_get, output_of, scratch_dir};
use serde_json::{Value, json};

use crate::kubernetes::{Namespace, pod_of, selects};
use crate::pod::Container;
use crate::tools::{documents, files, items, only, read, refusal, scratch_file, text, tool};

const CHART: &str = "helm/plimsoll";
const MINIMAL: &str = "--values=helm/plimsoll/ci/minimal-values.yaml";
const PASSWORD: &str = r#"it's "a+b" $HOME \ end"#;

fn template(release: &str) -> Command {
    let mut helm = tool("helm");
    helm.args(["template", release, CHART, "--namespace=kafka"]);
    helm
}

pub fn render(release: &str, values: &Value) -> Vec<Value> {
    documents(&output_of(
        template(release).arg("--values").arg(scratch_file("values.json", values.to_string())),
    ))
}

fn render_minimal(release: &str, settings: &str) -> Vec<Value> {
    documents(&output_of(template(release).args([MINIMAL, "--set", settings])))
}

fn rules_of(groups: &Value) -> Vec<&Value> {
    items(groups).iter().flat_map(|group| items(&group["rules"])).collect()
}

/// A self-signed certificate, which is therefore its own authority, and its key.
pub fn identity(name: &str) -> (String, String) {
    let dir = scratch_dir("identity");
    output_of(
        Command::new("openssl")
            .current_dir(&dir)
            .args("req -x509 -newkey rsa:2048 -noenc -keyout key -out cert".split(' '))
            .args(["-subj", &format!("/CN={name}"), "-addext", &format!("subjectAltName=DNS:{name}")]),
    );
    (read(dir.join("cert")), read(dir.join("key")))
}

fn variants() -> Vec<PathBuf> {
    files("helm/plimsoll/ci", "-values.yaml")
}

#[test]
fn every_variant_installs_under_restricted_pod_security() {
    Namespace::create("monitoring");
    for values in variants() {
        output_of(tool("helm").args(["lint", "--strict", CHART, "--values"]).arg(&values));
        let namespace = Namespace::create(values.file_stem().unwrap().to_str().unwrap());
        output_of(namespace.client("helm").args(["install", "plimsoll", CHART, "--values"]).arg(&values));

        let mut pod = pod_of(&namespace.get("deployments,statefulsets")[0]);
        output_of(namespace.submit(&[pod.clone()]).arg("--dry-run=server"));
        pod["spec"]["securityContext"] = json!({});
        assert!(refusal(&mut namespace.submit(&[pod])).contains("violates PodSecurity"));
    }
}

#[test]
fn api_server_refuses_a_misspelt_field_of_a_monitor() {
    let mut helm = Namespace::create("misspelt").client("helm");
    helm.args(["install", "plimsoll", CHART, MINIMAL]);
    let said = refusal(helm.arg("--set=serviceMonitor.enabled=true,serviceMonitor.endpoint.sceme=https"));
    assert!(said.contains("sceme"), "{said}");
}

#[test]
fn binary_accepts_the_config_arguments_and_mounts_of_every_variant() {
    let (cert, key) = identity("plimsoll");
    for values in variants() {
        let objects = documents(&output_of(template("plimsoll").arg("--values").arg(&values)));
        let container = Container::of_release(&objects, |_, name| match name {
            "ca.crt" | "user.crt" => cert.clone(),
            "user.key" => key.clone(),
            "client.properties" => "bootstrap.servers=kafka:9092\n".to_owned(),
            "web.yaml" => {
                format!("basic_auth_users: {{ scraper: '{}' }}", bcrypt::hash(PASSWORD, 4).unwrap())
            }
            _ => PASSWORD.to_owned(),
        });
        output_of(&mut container.command(&["check-config"]));
    }
}

#[test]
fn each_pod_of_a_sharded_release_is_the_shard_of_its_index() {
    let objects = render_minimal("plimsoll", "shards=4");
    assert_eq!(only(&objects, "kind", "StatefulSet")["spec"]["replicas"], 4);
    let last = Container::of_release(&objects, |_, _| String::new());
    let said = output_of(&mut last.command(&["check-config"]));
    assert!(said.contains("shard    3/4"), "{said}");

    let sharded = |more| refusal(template("plimsoll").args([MINIMAL, "--set=shards=4", more]));
    assert!(sharded("--set=replicas=2").contains("a second release"));
    assert!(sharded("--kube-version=1.27.0").contains("Kubernetes 1.28"));
}

#[test]
fn strimzi_secrets_log_in_while_the_ca_key_is_replaced_and_the_password_shows_nowhere() {
    const HOST: &str = "shop-kafka-bootstrap";
    let ((cluster_ca, broker_key), (user_cert, user_key)) = (identity(HOST), identity("by-certificate"));
    let kafka = Kafka::builder()
        .listener("MTLS", "SSL")
        .listener("SCRAM", "SASL_SSL")
        .advertise(1, "MTLS", &format!("{HOST}:{{port}}"))
        .advertise(1, "SCRAM", &format!("{HOST}:{{port}}"))
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.location", scratch_file("broker.pem", broker_key + &cluster_ca).display())
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.location", scratch_file("clients.pem", &user_cert).display())
        .property("listener.name.mtls.ssl.client.auth", "required")
        .property("listener.name.scram.sasl.enabled.mechanisms", "SCRAM-SHA-512")
        .property(
            "listener.name.scram.scram-sha-512.sasl.jaas.config",
            "org.apache.kafka.common.security.scram.ScramLoginModule required;",
        )
        .format_args(&["--add-scram", &format!("SCRAM-SHA-512=[name=by-password,password={PASSWORD}]")])
        .start();
    kafka.create_topic("orders", 1);
    kafka.produce(10, Records::to("orders"));
    kafka.commit("checkout", "orders", 0, 4);

    let strimzi = |listener, user, authentication| {
        let port: u16 = kafka.listener(1, listener).rsplit(':').next().unwrap().parse().unwrap();
        json!({ "strimzi": { "cluster": "shop", "port": port, "user": user, "authentication": authentication } })
    };
    let clusters = json!({
        "mutual": strimzi("MTLS", "by-certificate", "tls"),
        "scram": strimzi("SCRAM", "by-password", "scram-sha-512"),
    });
    let config = json!({ "poll_interval": "1s", "log": { "level": "debug" } });
    let objects = render("plimsoll", &json!({ "clusters": clusters, "config": config }));
    let container = Container::of_release(&objects, |secret, key| match (secret, key) {
        // The broker has yet to get a certificate from the new CA.
        ("shop-cluster-ca-cert", "ca.crt") => identity("new-ca").0,
        ("shop-cluster-ca-cert", "ca.p12" | "ca.password") => "no certificate".to_owned(),
        ("shop-cluster-ca-cert", _) => cluster_ca.clone(),
        ("by-certificate", "user.crt") => user_cert.clone(),
        ("by-certificate", "user.key") => user_key.clone(),
        ("by-password", "password") => PASSWORD.to_owned(),
        _ => panic!("Strimzi keeps nothing that we need under {secret}/{key}"),
    });
    container.write("/etc/hosts", &format!("127.0.0.1 {HOST}\n"));

    let daemon = container.start();
    let page = daemon.wait_for("the lag through both logins", |page| {
        let lag = |cluster| page.get("plimsoll_group_lag_records", &[("kafka_cluster", cluster)]);
        lag("mutual") == Some(6.0) && lag("scram") == Some(6.0)
    });
    let spec = &only(&objects, "kind", "Deployment")["spec"]["template"]["spec"]["containers"][0];
    for probe in ["livenessProbe", "readinessProbe"] {
        let url = format!("{}{}", daemon.url, text(&spec[probe]["httpGet"]["path"]));
        assert_eq!(http_get(&url, &[]).unwrap().status, 200);
    }
    for shown in [json!(objects).to_string(), daemon.process.log(), page.to_string()] {
        assert!(!shown.contains("a+b"), "{shown}");
    }
}

#[test]
fn a_ca_that_is_given_with_its_key_is_the_only_one_trusted() {
    let tls = json!({ "ca_file": { "existingSecret": "own", "key": "root.pem" } });
    let objects = render(
        "plimsoll",
        &json!({ "clusters": { "shop": { "strimzi": { "cluster": "shop" }, "tls": tls } } }),
    );
    let all = json!(objects).to_string();
    assert!(all.contains("/etc/plimsoll/secrets/own/root.pem") && !all.contains("cluster-ca-cert"), "{all}");
}

#[test]
fn mistaken_values_are_refused_by_name() {
    assert!(refusal(&mut template("plimsoll")).contains("name a Kafka cluster"));
    for (settings, named) in [
        ("replica=2", "replica"),
        ("clusters.production.sasl.mechanism=PLAIN,clusters.production.sasl.password=text", "sasl/password"),
        ("clusters.production.tls.key=text", "tls/key"),
        ("config.sasl.password=text", "sasl"),
        ("config.web.listen_address=:1", "listen_address"),
        ("config.compat.names={burrow}", "compat/names"),
        ("clusters.production.compat.label.env=prod", "label"),
        ("config.compat.names={kafka_exporter},config.compat.only=true", "has compat.only"),
        ("clusters.other.poll_interval=1m", "clusters.other needs bootstrap_servers"),
        ("serviceMonitor.enabled=true,podMonitor.enabled=true", "enable one of them"),
        ("prometheusRule.thresholds.diskHihg=0.7", "there is no diskHihg"),
        ("prometheusRule.thresholds.diskHigh=85", "is a ratio"),
        ("prometheusRule.thresholds.diskHighEnds=0.9", "must not be above diskHigh"),
        ("prometheusRule.disabled={KafkaNope}", "there is no alert KafkaNope"),
    ] {
        let said = refusal(template("plimsoll").args([
            MINIMAL,
            "--set=prometheusRule.enabled=true",
            "--set",
            settings,
        ]));
        assert!(said.contains(named), "{settings}: {said}");
    }
}

#[test]
fn two_releases_in_one_namespace_each_select_only_their_own() {
    for (key, kind) in [("serviceMonitor", "ServiceMonitor"), ("podMonitor", "PodMonitor")] {
        let settings = format!(
            "{key}.enabled=true,{key}.namespace=monitoring,{key}.labels.release=stack,networkPolicy.enabled=true,\
             replicas=2,commonLabels.app\\.kubernetes\\.io/instance=same"
        );
        // The second is a name that YAML would take for a number.
        let releases = [render_minimal("orders", &settings), render_minimal("2024", &settings)];
        for (own, other) in [(&releases[0], &releases[1]), (&releases[1], &releases[0])] {
            let spec = |kind| &only(own, "kind", kind)["spec"];
            let pod = |release: &[Value]| pod_of(only(release, "kind", "Deployment"));
            let service = |release: &[Value]| only(release, "kind", "Service").clone();
            let scraped: &dyn Fn(&[Value]) -> Value = if kind == "PodMonitor" { &pod } else { &service };

            let monitor = only(own, "kind", kind);
            let selector = &monitor["spec"]["selector"]["matchLabels"];
            assert!(selects(selector, &scraped(own)) && !selects(selector, &scraped(other)));
            assert_eq!(monitor["spec"]["namespaceSelector"]["matchNames"], json!(["kafka"]));
            assert_eq!(monitor["metadata"]["namespace"], "monitoring");
            assert_eq!(monitor["metadata"]["labels"]["release"], "stack");
            assert_ne!(monitor["metadata"]["name"], only(other, "kind", kind)["metadata"]["name"]);

            for selector in [
                &spec("Service")["selector"],
                &spec("Deployment")["selector"]["matchLabels"],
                &spec("PodDisruptionBudget")["selector"]["matchLabels"],
                &spec("NetworkPolicy")["podSelector"]["matchLabels"],
            ] {
                assert!(selects(selector, &pod(own)) && !selects(selector, &pod(other)), "{selector}");
            }
        }
    }
}

#[test]
fn changed_config_rolls_the_pods() {
    let annotations = |settings| {
        only(&render_minimal("plimsoll", settings), "kind", "Deployment")["spec"]["template"]["metadata"]["annotations"].clone()
    };
    assert_eq!(annotations("replicas=1"), annotations("replicas=2"));
    assert_ne!(annotations("replicas=1"), annotations("config.detail=topic"));
}

#[test]
fn packaged_chart_holds_the_repositorys_rules_and_dashboards() {
    let dir = scratch_dir("package");
    output_of(tool("helm").args(["package", CHART, "--destination"]).arg(&dir));
    let package = fs::read_dir(&dir).unwrap().next().unwrap().unwrap().path();
    let listing = output_of(Command::new("tar").arg("-tf").arg(&package));
    assert!(!listing.contains("/src/") && !listing.contains("/tests/"), "{listing}");

    let settings = "--set=prometheusRule.enabled=true,dashboards.enabled=true";
    let objects = documents(&output_of(tool("helm").arg("template").arg(&package).args([MINIMAL, settings])));

    // Only the repository's address may differ, which the chart takes from Cargo.toml.
    let address = regex::Regex::new(r"https://\S+/blob/main/").unwrap();
    let linked = |file| {
        address.replace_all(&read(file), concat!(env!("CARGO_PKG_REPOSITORY"), "/blob/main/")).into_owned()
    };
    let sources = files("alerts", ".rules.yml").into_iter().map(|file| documents(&linked(file)).remove(0));
    let groups: Value = sources.flat_map(|source| items(&source["groups"]).to_vec()).collect();
    assert_eq!(only(&objects, "kind", "PrometheusRule")["spec"]["groups"], groups);

    for file in files("dashboards", ".json") {
        let key = format!("plimsoll-{}", file.file_name().unwrap().display());
        let config_map = objects.iter().find(|object| object["data"][&key].is_string()).expect(&key);
        assert_eq!(config_map["metadata"]["labels"]["grafana_dashboard"], "1");
        let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
        assert_eq!(parse(text(&config_map["data"][&key])), parse(&read(&file)));
    }
}

#[test]
fn lowered_disk_threshold_fires_and_ends_at_its_new_levels() {
    let values = Path::new(CHART).join("ci/tuned-values.yaml");
    let objects = documents(&output_of(template("plimsoll").arg("--values").arg(values)));
    let spec = &only(&objects, "kind", "PrometheusRule")["spec"];

    let firing = |minutes: u32, count: u32| {
        json!({
            "expr": r#"count(ALERTS{alertname="KafkaDiskUsageHigh", alertstate="firing", service="kafka"}) or vector(0)"#,
            "eval_time": format!("{minutes}m"),
            "exp_samples": [{ "labels": "{}", "value": count }],
        })
    };
    let series = r#"plimsoll_log_dir_used_ratio{kafka_cluster="a", broker="1", dir="/data"}"#;
    let test = json!({
        "rule_files": [scratch_file("rules.yml", spec.to_string())],
        "tests": [{
            "interval": "1m",
            "input_series": [{ "series": series, "values": "0.69x9 0.71x9 0.68x19 0.66x19" }],
            "promql_expr_test": [firing(9, 0), firing(19, 1), firing(39, 1), firing(59, 0)],
        }],
    });
    output_of(
        Command::new("promtool").args(["test", "rules"]).arg(scratch_file("test.yml", test.to_string())),
    );

    assert!(spec.to_string().contains("1209600 # threshold: diskFullTodaySeconds"));
    for rule in rules_of(&spec["groups"]) {
        assert_ne!(rule["alert"], "KafkaGroupAbandoned");
        assert_eq!(rule["labels"]["service"] == "kafka", rule["alert"].is_string(), "{rule}");
        if let Some(runbook) = rule["annotations"]["runbook_url"].as_str() {
            assert!(runbook.starts_with("https://wiki.example.com/kafka#"), "{runbook}");
        }
        if rule["alert"] == "KafkaGroupLate" || rule["alert"] == "KafkaDiskAlmostFull" {
            let page = rule["annotations"]["status_url"].as_str().unwrap();
            assert!(page.starts_with("https://tools.example.com/plimsoll/?cluster={{"), "{page}");
            let description = rule["annotations"]["description"].as_str().unwrap();
            assert!(
                description.contains("--exporter-url https://tools.example.com/plimsoll/ "),
                "{description}"
            );
        }
        assert!(!rule.to_string().contains("localhost"), "{rule}");
    }
}
