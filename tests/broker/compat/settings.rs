//! The `compat` flags, variables and keys.

use std::fs;

use harness::scratch_dir;
use plimsoll::config::{CompatConfig, FLAGS, Loaded, NameSet, Sources};

/// A name in capitals is a variable's, `config` takes the file's text, and any other is a flag's.
fn load(settings: &[(&str, &str)]) -> Result<Loaded, String> {
    let mut sources = Sources::default();
    for &(name, value) in settings {
        let Some(flag) = FLAGS.iter().find(|flag| flag.name == name) else {
            sources.environment.push((name.into(), value.into()));
            continue;
        };
        let mut value = value.to_owned();
        if name == "config" {
            let path = scratch_dir("config").join("p.yaml");
            fs::write(&path, value).unwrap();
            value = path.display().to_string();
        }
        sources.flags.push((flag, vec![value]));
    }
    sources.load().map_err(|error| error.to_string())
}

fn compat(settings: &[(&str, &str)]) -> CompatConfig {
    load(settings).unwrap().config.clusters.pop_first().unwrap().1.compat
}

#[test]
fn flags_variables_and_keys_say_the_same_however_the_names_are_spelt() {
    let expected = CompatConfig {
        names: [NameSet::KafkaExporter, NameSet::KafkaLagExporter].into(),
        only: true,
        labels: [("env".to_owned(), "a=b".to_owned())].into(),
        assigned_only: false,
    };
    let file =
        "compat: { names: [kafka_exporter, kafka-lag-exporter], only: true, labels: { env: a=b, no: '' } }";
    for settings in [
        &[
            ("compat", "Kafka-Exporter, kafka_lag_exporter"),
            ("compat.only", "true"),
            ("compat.label", "env=a=b"),
        ][..],
        &[
            ("PLIMSOLL_COMPAT", "kafka-lag-exporter,kafka_exporter,kafka_exporter"),
            ("PLIMSOLL_COMPAT_ONLY", "yes"),
            ("PLIMSOLL_COMPAT_LABEL", "env=a=b"),
        ],
        &[("config", file)],
    ] {
        assert_eq!(compat(settings), expected, "{settings:?}");
    }
}

#[test]
fn a_clusters_label_called_env_joins_those_of_every_cluster() {
    let file = "compat: { names: kafka_exporter, labels: { team: data } }\n\
                clusters: { east: { bootstrap_servers: 'a:1', compat: { labels: { env: prod } } } }";
    assert_eq!(Vec::from_iter(compat(&[("config", file)]).labels.into_keys()), ["env", "team"]);
}

#[test]
fn a_sidecar_keeps_its_own_names_under_a_shared_file() {
    let settings = [("compat", "kafka_exporter"), ("compat.only", "true"), ("broker-id", "1")];
    assert_eq!(compat(&settings), CompatConfig::default());
}

#[test]
fn a_label_is_refused_only_if_a_chosen_set_has_it() {
    let label = ("compat.label", "cluster_name=east");
    assert_eq!(compat(&[("compat", "kafka_exporter"), label]).labels["cluster_name"], "east");
    let error = load(&[("compat", "kafka-lag-exporter"), label]).unwrap_err();
    assert!(error.contains("have a label `cluster_name` already"), "{error}");
}

#[test]
fn mistakes_are_named_with_their_fix() {
    for (setting, expected) in [
        (("compat", "kafka_exportr"), "--compat: unknown exporter; did you mean `kafka_exporter`?"),
        (("compat", "burrow"), "expected one of kafka_exporter, kafka-lag-exporter"),
        (("compat.only", "true"), "--compat.only: `only` would leave nothing to serve"),
        (("compat.label", "env"), "--compat.label: write a label as NAME=VALUE"),
        (("compat.label", "=x"), "a label's name holds letters"),
        (("config", "compat: { labels: { a-b: c } }"), "compat.labels.a-b: a label's name holds letters"),
    ] {
        let error = load(&[setting]).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(load(&[("compat.label", "env=prod")]).unwrap().warnings[0].contains("--compat, which is off"));
}
