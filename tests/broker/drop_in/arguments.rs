//! The settings that a command line gives, and which ones are refused. No broker is needed.

use plimsoll::cli::kafka_exporter::translate;
use plimsoll::config::security::{AwsIam, ClientProperties, TokenSource};
use plimsoll::config::{LogFormat, NameSet, Sasl};
use tracing::Level;

use crate::lab::{Authority, file, security};
use crate::run::{cluster, refusal, settings};

#[test]
fn with_no_arguments_the_defaults_are_kafka_exporters() {
    assert_eq!(settings(&[], &[]).web.listen_address.to_string(), ":9308");
    let cluster = cluster(&[], &[]);
    assert_eq!(cluster.bootstrap_servers, ["kafka:9092".parse().unwrap()]);
    assert_eq!((cluster.client_id.as_str(), cluster.security.protocol()), ("kafka_exporter", "PLAINTEXT"));
    assert_eq!(cluster.compat.names, [NameSet::KafkaExporter].into());
    assert!(cluster.compat.only && !cluster.compat.assigned_only);
}

#[test]
fn flags_beat_our_variables_which_beat_the_defaults() {
    let variables = [("PLIMSOLL_WEB_LISTEN_ADDRESS", ":1"), ("PLIMSOLL_COMPAT_ONLY", "false")];
    let port = |arguments| settings(arguments, &variables).web.listen_address.port;
    assert_eq!((port(&[]), port(&["--web.listen-address", ":2"])), (1, 2));
    assert!(!cluster(&[], &variables).compat.only);
}

#[test]
fn a_config_file_beats_the_defaults() {
    let path = file(
        "bootstrap_servers: 'a:1'\nclient_id: mine\ncompat: { only: false }\nweb: { listen_address: ':1' }",
    );
    let variables = [("PLIMSOLL_CONFIG", path.to_str().unwrap())];
    assert_eq!(settings(&[], &variables).web.listen_address.port, 1);
    let cluster = cluster(&[], &variables);
    assert_eq!(cluster.bootstrap_servers, ["a:1".parse().unwrap()]);
    assert_eq!((cluster.client_id.as_str(), cluster.compat.only), ("mine", false));
    assert_eq!(cluster.compat.names, [NameSet::KafkaExporter].into());
}

#[test]
fn the_default_server_is_for_no_cluster_of_a_file_and_does_not_excuse_an_empty_one() {
    let load = |text: &str| {
        let variables = [("PLIMSOLL_CONFIG".into(), file(text).into())];
        translate(&[], &variables).unwrap().sources.load().map_err(|error| error.to_string())
    };
    let two = load("clusters: { a: { bootstrap_servers: 'a:1' }, b: { bootstrap_servers: 'b:1' } }").unwrap();
    assert_eq!(two.config.clusters.values().filter(|cluster| cluster.compat.only).count(), 2);
    assert!(load("clusters: { a: { client_id: x } }").unwrap_err().contains("needs at least one HOST:PORT"));
    assert!(load("").unwrap_err().contains("holds no settings"));
}

#[test]
fn a_switch_is_set_in_every_form_and_the_last_one_counts() {
    for (arguments, shows_all) in [
        (&["--offset.show-all"][..], true),
        (&["--offset.show-all=true"], true),
        (&["--offset.show-all=False"], false),
        (&["--offset.show-all=0"], false),
        (&["--no-offset.show-all"], false),
        (&["--no-offset.show-all", "--offset.show-all"], true),
    ] {
        assert_eq!(cluster(arguments, &[]).compat.assigned_only, !shows_all, "{arguments:?}");
    }
}

#[test]
fn tls_and_sasl_flags_count_only_once_their_switch_is_on() {
    let login = ["--sasl.mechanism=plain", "--sasl.username=a", "--sasl.password=b", "--tls.server-name=c"];
    for (switches, protocol) in [
        (["--tls.enabled=false", "--no-sasl.enabled"], "PLAINTEXT"),
        (["--tls.enabled", "--sasl.enabled=false"], "SSL"),
        (["--no-tls.enabled", "--sasl.enabled"], "SASL_PLAINTEXT"),
        (["--tls.enabled=true", "--sasl.enabled"], "SASL_SSL"),
    ] {
        assert_eq!(cluster(&[&login[..], &switches].concat(), &[]).security.protocol(), protocol);
    }
    assert_eq!(cluster(&["--tls.enabled"], &[]).security.tls, Some(Default::default()));
}

#[test]
fn servers_add_up_and_labels_are_cut_as_kafka_exporter_cuts_them() {
    let cluster =
        cluster(&["--kafka.server=a:1", "--kafka.server", "b:2", "--kafka.labels=env=prod,x,dc=a=b,"], &[]);
    assert_eq!(cluster.bootstrap_servers, ["a:1".parse().unwrap(), "b:2".parse().unwrap()]);
    assert_eq!(cluster.compat.labels, [("dc".into(), "a".into()), ("env".into(), "prod".into())].into());
}

#[test]
fn verbosity_sets_the_log_level_unless_that_is_given() {
    for (arguments, level) in [
        (&["--verbosity=0"][..], Level::INFO),
        (&["--verbosity=1"], Level::DEBUG),
        (&["--verbosity=5"], Level::TRACE),
        (&["--log.level=warn", "--verbosity=2"], Level::WARN),
    ] {
        assert_eq!(settings(arguments, &[]).log.level, level);
    }
    assert_eq!(settings(&["--log.format=logfmt"], &[]).log.format, LogFormat::Text);
}

#[test]
fn awsiam_is_msk_iam_in_the_given_region() {
    let arguments =
        ["--tls.enabled", "--sasl.enabled", "--sasl.mechanism=awsiam", "--sasl.aws-region=eu-west-1"];
    let source = TokenSource::AwsIam(AwsIam { region: Some("eu-west-1".into()), ..AwsIam::default() });
    assert_eq!(
        cluster(&arguments, &[]).security.sasl,
        Some(Sasl::OAuthBearer { source, extensions: [].into() })
    );
}

#[test]
fn each_flag_without_a_meaning_here_gets_one_warning() {
    for flag in [
        "--kafka.version=3.6.0",
        "--kafka.allow-auto-topic-creation",
        "--refresh.metadata=5m",
        "--concurrent.enable",
        "--topic.workers=10",
        "--group.workers=10",
        "--group.metrics.timeout=1m",
        "--sasl.handshake=false",
        "--sasl.disable-PA-FX-FAST",
        "--log.enable-sarama",
        "--zookeeper.server=127.0.0.1:1",
        "--sasl.password=hunter2",
        "--tls.ca-file=/no/such/file",
        "--server.tls.cert-file=/no/such/file",
        "--topic.exclude=",
    ] {
        let warnings = translate(&[flag.into(), flag.into()], &[]).unwrap().warnings;
        let name = flag.split('=').next().unwrap();
        assert!(
            matches!(&warnings[..], [only] if only.starts_with(name) && !only.contains("hunter2")),
            "{warnings:?}"
        );
    }
    let harmless =
        ["--sasl.username=", "--no-use.consumelag.zookeeper", "--kafka.labels=", "--topic.exclude=^$"];
    assert_eq!(translate(&harmless.map(String::from), &[]).unwrap().warnings, [""; 0]);
}

#[test]
fn every_form_of_a_go_duration_is_accepted() {
    for duration in ["0", "+5s", "-1.5h", ".5s", "5.s", "300µs", "2h45m0.5s"] {
        let arguments = ["--refresh.metadata", duration, "--group.metrics.timeout", duration];
        assert_eq!(settings(&arguments, &[]), settings(&[], &[]), "{duration}");
    }
}

#[test]
fn a_mistake_is_refused_under_the_name_of_its_flag() {
    let pem = Authority::new("any").file().display().to_string();
    let (cert, server_cert) = (format!("--tls.cert-file={pem}"), format!("--server.tls.cert-file={pem}"));
    let server_key = format!("--server.tls.key-file={pem}");
    let plain = ["--sasl.enabled", "--sasl.mechanism=plain", "--sasl.username=a"];
    for (arguments, said) in [
        (
            &["--use.consumelag.zookeeper"][..],
            "--use.consumelag.zookeeper: offsets kept in ZooKeeper are not read",
        ),
        (&["--kafka.servers=x"], "did you mean --kafka.server?"),
        (&["--poll-interval=1s"], "PLIMSOLL_POLL_INTERVAL"),
        (&["--kafka.server=127.0.0.1"], "--kafka.server: \"127.0.0.1\" has no port"),
        (&["--kafka.server"], "--kafka.server: needs a value"),
        (&["--no-kafka.server"], "not one of kafka_exporter's flags"),
        (
            &["--tls.enabled", "false"],
            "argument 2: not a flag; give a switch its value as --tls.enabled=false",
        ),
        (&["--tls.enabled=maybe"], "--tls.enabled: expected true or false"),
        (&["--no-tls.enabled=true"], "--no-tls.enabled: takes no value"),
        (&["--topic.filter=a)|(b"], "--topic.filter: not a regular expression"),
        (&["--verbosity=loud"], "--verbosity: expected a whole number"),
        (&["--kafka.labels=topic=a"], "`topic`"),
        (&["--sasl.enabled", "--sasl.mechanism="], "--sasl.mechanism: must be plain"),
        (&plain, "--sasl.password: this login needs it, or the variable SASL_USER_PASSWORD"),
        (&["--sasl.enabled", "--sasl.mechanism=gssapi"], "Kerberos with a password is not supported"),
        (&["--tls.enabled", "--tls.ca-file=/no/such/ca"], "cannot read /no/such/ca"),
        (&["--tls.enabled", &cert], "--tls.key-file: missing"),
        (&["--tls.enabled", &cert, "--tls.key-file=/no/such/key"], "cannot read /no/such/key"),
        (&["--server.tls.enabled"], "--server.tls.cert-file: missing"),
        (&["--server.tls.enabled", "--server.tls.mutual-auth-enabled"], "--server.tls.ca-file: missing"),
        (&["--server.tls.enabled", &server_cert, &server_key], "no unencrypted PEM private key"),
        (&["@/no/such/file"], "argument 1: @ names a file of arguments"),
    ] {
        let refusal = refusal(arguments);
        assert!(refusal.contains(said), "{arguments:?}: {refusal}");
    }
}

#[test]
fn a_password_that_was_typed_wrongly_is_not_repeated() {
    let in_a_file = format!("@{}", file("--sasl.password hunter\n").display());
    for arguments in [
        &["--sasl.password=two", "hunter"][..],
        &["--sasl.password=two", "--hunter"],
        &["--sasl.password", "--hunter"],
        &["--sasl.password", "@hunter"],
        &["--sasl.password hunter"],
        &["--sasl.password:hunter"],
        &["--sasl.passwordhunter"],
        &["--sasl.pasword=hunter"],
        &["-sasl.password=hunter"],
        &["--sasl.enabled=hunter"],
        &["--kafka.server", "--sasl.password=hunter"],
        &["--kafka.server=mon:hunter@127.0.0.1:1"],
        &["--sasl.enabled", "--sasl.mechanism=hunter", "--sasl.password=hunter"],
        &[&in_a_file],
    ] {
        let refusal = refusal(arguments);
        assert!(!refusal.contains("hunter"), "{arguments:?}: {refusal}");
    }
}

#[test]
fn the_migration_guides_properties_for_kafka_lag_exporter_give_its_security_settings() {
    let guide = std::fs::read_to_string(harness::repository().join("docs/migration.md")).unwrap();
    let example = guide.split("```").find_map(|block| block.strip_prefix("properties\n")).unwrap();
    let login = serde_json::json!({"tls": true,
        "sasl": {"mechanism": "SCRAM-SHA-512", "username": "monitor", "password": "secret"}});
    assert_eq!(ClientProperties::parse(example.as_bytes()).unwrap().security, security(login));
}
