//! TLS and SASL against a real broker, with the arguments in the shapes that the public charts give them.

use std::path::Path;

use harness::{Exporter, ExporterBuilder, scratch_dir};

use crate::lab::{CLIENT_SECRET, Issuer, LAB, PLAIN_PASSWORD, SCRAM_PASSWORD, file, listener, unsigned_jwt};
use crate::run::{ignored, kafka_exporter, shows_lag};

fn path_flag(flag: &str, path: &Path) -> String {
    format!("--{flag}={}", path.display())
}

/// Logs at the most verbose level, so that a leaked secret would show.
fn over_tls(name: &str) -> ExporterBuilder {
    let authority = path_flag("tls.ca-file", &LAB.authority.file());
    kafka_exporter(&listener(name)).args(["--verbosity=2", "--tls.enabled", &authority])
}

#[track_caller]
fn assert_never_shows(exporter: &Exporter, secret: &str) {
    for text in [exporter.get("/metrics").text(), exporter.get("/").text(), exporter.log()] {
        assert!(!text.contains(secret) && !text.contains(&secret.escape_debug().to_string()), "{text}");
    }
}

#[track_caller]
fn assert_fails(exporter: &Exporter, reason: &str) {
    let refused =
        |page: &harness::Page| page.sum("plimsoll_collector_errors_total", &[("reason", reason)]) > 0.0;
    let page = exporter.wait_for("a failed login", refused);
    assert_eq!(page.value("plimsoll_up", &[]), 0.0);
}

#[test]
fn a_client_certificate_is_shown() {
    let client = LAB.authority.issue_to_client();
    let pair = [
        path_flag("tls.cert-file", &file(client.certificate_pem())),
        path_flag("tls.key-file", &file(client.key_pem())),
    ];
    let others = ["--log.enable-sarama", "--no-offset.show-all", "--kafka.version=4.1.0"];
    let exporter = over_tls("MTLS").args(pair).args(others).start();
    shows_lag(&exporter);
    assert_eq!(ignored(&exporter), ["--kafka.version", "--log.enable-sarama"]);
}

#[test]
fn a_brokers_certificate_is_checked_unless_a_flag_says_not_to() {
    let untrusting = || kafka_exporter(&listener("TLS")).args(["--tls.enabled"]);
    assert_fails(&untrusting().start(), "tls");
    assert_fails(&untrusting().args(["--tls.insecure-skip-tls-verify=false"]).start(), "tls");
    assert_fails(&over_tls("TLS").args(["--tls.server-name=other.test"]).start(), "tls");
    shows_lag(&untrusting().args(["--tls.insecure-skip-tls-verify"]).start());
    shows_lag(&over_tls("TLS").args(["--tls.server-name=broker.test"]).start());
}

/// The prometheus-community chart names a client's pair whether or not the Secret has one.
#[test]
fn scram_authenticates_with_a_secret_that_holds_only_the_authority() {
    let mount = scratch_dir("mount");
    for mechanism in ["scram-sha256", "SCRAM-SHA512"] {
        let exporter = over_tls("SCRAM")
            .args([
                path_flag("tls.cert-file", &mount.join("tls.crt")),
                path_flag("tls.key-file", &mount.join("tls.key")),
            ])
            .args(["--sasl.enabled", "--sasl.username=mon"])
            .args([format!("--sasl.password={SCRAM_PASSWORD}"), format!("--sasl.mechanism={mechanism}")])
            .start();
        shows_lag(&exporter);
        assert!(exporter.log().contains("no client certificate is shown"), "{}", exporter.log());
        assert_never_shows(&exporter, SCRAM_PASSWORD);
    }
}

/// kafka_exporter's own chart passes every SASL flag, empty if need be.
#[test]
fn an_empty_password_flag_gives_way_to_the_variable_and_a_full_one_does_not() {
    let plain = |password: &str| {
        kafka_exporter(&listener("PLAIN"))
            .args(["--sasl.enabled", "--sasl.handshake=false", "--sasl.username=mon"])
            .args([&format!("--sasl.password={password}"), "--sasl.mechanism=plain"])
            .args(["--sasl.oauthbearer-token-url=", "--verbosity=2"])
            .env("SASL_USER_PASSWORD", PLAIN_PASSWORD)
            .start()
    };
    let exporter = plain("");
    shows_lag(&exporter);
    assert_eq!(ignored(&exporter), ["--sasl.handshake"]);
    assert_never_shows(&exporter, PLAIN_PASSWORD);

    let exporter = plain("hunter2");
    assert_fails(&exporter, "authentication");
    assert_never_shows(&exporter, "hunter2");
}

#[test]
fn a_token_comes_from_the_issuer_or_from_a_file() {
    let oauth = || over_tls("OAUTH").args(["--sasl.enabled", "--sasl.mechanism=oauthbearer"]);
    let issuer = Issuer::start();
    let exporter = oauth()
        .args([
            "--sasl.username=mon",
            "--sasl.password",
            CLIENT_SECRET,
            "--sasl.oauthbearer-scopes=kafka,read",
        ])
        .env("SASL_OAUTHBEARER_TOKEN_URL", issuer.login()["token_url"].as_str().unwrap())
        .env("SSL_CERT_FILE", LAB.authority.file())
        .start();
    shows_lag(&exporter);
    let (request, token) = issuer.state().granted[0].clone();
    assert!(request.replace("%20", "+").contains("scope=kafka+read"), "{request}");
    assert_never_shows(&exporter, CLIENT_SECRET);
    assert_never_shows(&exporter, &token);

    let token = file(unsigned_jwt("mon", 3600) + "\n");
    shows_lag(&oauth().args([path_flag("sasl.oauthbearer-token-file", &token)]).start());
}

#[cfg(feature = "kerberos")]
#[test]
fn kerberos_finds_its_realm_through_the_flag_alone() {
    let exporter = kafka_exporter(&listener("KERBEROS").replace("127.0.0.1", "localhost"))
        .args(["--sasl.enabled", "--sasl.service-name=kafka", "--sasl.realm=LAB.TEST"])
        .args([path_flag("sasl.kerberos-config-path", &LAB.kdc.config())])
        .args([path_flag("sasl.keytab-path", &LAB.kdc.keytab("mon"))])
        .args(["--sasl.kerberos-auth-type=keytabAuth", "--sasl.mechanism=gssapi", "--sasl.username=mon"])
        .env(
            "KRB5_CONFIG",
            file("[libdefaults]\ndns_lookup_kdc = false\ndns_canonicalize_hostname = false\n"),
        )
        .env("KRB5CCNAME", scratch_dir("tickets").join("cache"))
        .start();
    shows_lag(&exporter);
}
