//! Logins as the running daemon shows them: in its metrics, its pages and its log.

use std::fs;
use std::os::unix::fs::symlink;

use harness::{Exporter, ExporterBuilder, Kafka, scratch_dir};
use serde_json::{Value, json};

use crate::lab::{Authority, CLIENT_SECRET, Issuer, LAB, PLAIN_PASSWORD, SCRAM_PASSWORD, file, listener};

const UP: &str = "plimsoll_up";
const ERRORS: &str = "plimsoll_collector_errors_total";

/// A daemon that logs all it can, and is too patient to fail for being slow.
fn daemon(address: &str, mut keys: Value) -> ExporterBuilder {
    keys["request_timeout"] = json!("30s");
    let builder = Exporter::builder(env!("CARGO_BIN_EXE_plimsoll"));
    builder.bootstrap(address).config(&keys.to_string()).args(["--log.level", "trace"])
}

#[track_caller]
fn assert_never_shows(exporter: &Exporter, secret: &str) {
    let pages = ["/metrics", "/"].map(|path| exporter.get(path).text());
    for text in pages.into_iter().chain([exporter.log()]) {
        assert!(!text.contains(secret) && !text.contains(&secret.escape_debug().to_string()), "{text}");
    }
}

#[test]
fn a_password_arrives_unaltered_from_a_file_a_variable_or_a_properties_file() {
    let scram = |password| {
        json!({"tls": {"ca_file": LAB.authority.file()},
            "sasl": {"mechanism": "SCRAM-SHA-512", "username": "mon", "password": password}})
    };
    let plain = json!({"sasl": {"mechanism": "PLAIN", "username": "mon"}});
    let properties = file(format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n\
         sasl.jaas.config=PlainLoginModule required username=mon password=\"{PLAIN_PASSWORD}\";\n"
    ));
    for (builder, password) in [
        (
            daemon(&listener("SCRAM"), scram(json!({"file": file(format!("{SCRAM_PASSWORD}\n"))}))),
            SCRAM_PASSWORD,
        ),
        (daemon(&listener("SCRAM"), scram(json!({"env": "PW"}))).env("PW", SCRAM_PASSWORD), SCRAM_PASSWORD),
        (daemon(&listener("PLAIN"), plain).env("PLIMSOLL_SASL__PASSWORD", PLAIN_PASSWORD), PLAIN_PASSWORD),
        (
            daemon(&listener("PLAIN"), json!({})).args(["--command-config".as_ref(), properties.as_path()]),
            PLAIN_PASSWORD,
        ),
    ] {
        let exporter = builder.start();
        exporter.wait_for_value(UP, &[], 1.0);
        assert_never_shows(&exporter, password);
    }
}

#[test]
fn a_wrong_password_is_counted_and_explained_until_its_file_is_put_right() {
    let password = file("hunter2");
    let keys = json!({"sasl": {"mechanism": "PLAIN", "username": "mon", "password": {"file": password}}});
    let exporter = daemon(&listener("PLAIN"), keys).start();
    exporter.wait_for("a refused login", |page| page.sum(ERRORS, &[("reason", "authentication")]) > 0.0);
    exporter.wait_for_value(UP, &[], 0.0);
    assert!(exporter.log().contains("check the user name and password"), "{}", exporter.log());
    assert_never_shows(&exporter, "hunter2");

    fs::write(password, PLAIN_PASSWORD).unwrap();
    exporter.wait_for_value(UP, &[], 1.0);
}

#[test]
fn an_advertised_address_that_cannot_be_reached_is_blamed() {
    let exporter = daemon(&listener("LOST"), json!({})).start();
    harness::wait_until("the log names the setting", || exporter.log().contains("advertised.listeners"));
}

#[test]
fn sessions_and_tokens_end_and_the_subject_changes_without_a_failed_poll() {
    let issuer = Issuer::start();
    issuer.state().lifetime_seconds = 12;
    let exporter = daemon(&listener("BRIEF"), json!({"sasl": issuer.login()})).start();
    exporter.wait_for_value(UP, &[], 1.0);

    issuer.state().subject = "second";
    harness::wait_until("the first token has ended", || issuer.state().granted.len() >= 3);
    let page = exporter.after_polls(2);
    assert_eq!(page.value(UP, &[]), 1.0);
    for reason in ["authentication", "unreachable"] {
        assert_eq!(page.sum(ERRORS, &[("reason", reason)]), 0.0, "{}", exporter.log());
    }
    assert_never_shows(&exporter, CLIENT_SECRET);
    let token = issuer.state().granted[0].1.clone();
    assert_never_shows(&exporter, &token);
}

#[test]
fn certificates_swapped_by_symlink_are_used_when_the_broker_comes_back_with_a_new_authority() {
    // As the kubelet does it: a directory for each version, and a link that is renamed over the last.
    let (mount, broker_files) = (scratch_dir("mount"), scratch_dir("broker-tls"));
    let rotate = |version: &str| {
        let (authority, dir) = (Authority::new(version), scratch_dir(version));
        let client = authority.issue_to_client();
        for (name, pem) in
            [("ca", authority.pem()), ("cert", client.certificate_pem()), ("key", client.key_pem())]
        {
            fs::write(dir.join(name), pem).unwrap();
        }
        symlink(dir, mount.join("next")).unwrap();
        fs::rename(mount.join("next"), mount.join("data")).unwrap();
        fs::copy(authority.issue_to_broker().bundle_file(), broker_files.join("keystore")).unwrap();
    };
    rotate("old");
    let mounted = |name| mount.join("data").join(name);
    let kafka = Kafka::builder()
        .listener("MTLS", "SSL")
        .property("ssl.client.auth", "required")
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.location", broker_files.join("keystore").display())
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.location", mounted("ca").display())
        .start();
    let tls = json!({"ca_file": mounted("ca"), "cert_file": mounted("cert"), "key_file": mounted("key")});
    let exporter = daemon(&kafka.listener(1, "MTLS"), json!({ "tls": tls })).start();
    exporter.wait_for_value(UP, &[], 1.0);

    kafka.stop_broker(1);
    exporter.wait_for_value(UP, &[], 0.0);
    rotate("new");
    kafka.start_broker(1);
    exporter.wait_for_value(UP, &[], 1.0);
}
