//! Whom both clients trust: directories, intermediate authorities and revocation lists.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use harness::{Exporter, output_of, scratch_dir};
use plimsoll::config::Security;
use plimsoll::kafka::{Cause, application};
use plimsoll::model::Reason;
use serde_json::json;

use crate::lab::{Authority, Client, LAB, both_log_in, file, listener, security};

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");

fn properties(lines: &str) -> Security {
    Security::from_properties(&file(format!("security.protocol=SSL\n{lines}"))).unwrap().security
}

fn trusting(location: &Path) -> Security {
    properties(&format!("ssl.ca.location={}", location.display()))
}

#[track_caller]
fn neither_trusts(address: &str, security: &Security, cause: &str) {
    let client = Client::new(address, security);
    let error = client.log_in().unwrap_err();
    assert!(error.reason() == Reason::Tls && error.to_string().contains(cause), "{error}");
    let consumer =
        application::consumer(&client.connector, std::slice::from_ref(&client.address), &[]).unwrap();
    let failure =
        harness::wait_for("librdkafka to fail", || application::login_failure(&consumer).ok_or("none"));
    assert!(matches!(&failure, Cause::Tls(why) if why.contains("does not trust")), "{failure}");
}

/// As the kubelet does it: a hidden directory for each version, `..data` linking to it, and a link for each key.
fn mount_secret(mount: &Path, version: &str, keys: &[(&str, &[u8])]) {
    fs::create_dir(mount.join(version)).unwrap();
    for (name, content) in keys {
        fs::write(mount.join(version).join(name), content).unwrap();
        if !mount.join(name).is_symlink() {
            symlink(Path::new("..data").join(name), mount.join(name)).unwrap();
        }
    }
    symlink(version, mount.join("..data_tmp")).unwrap();
    fs::rename(mount.join("..data_tmp"), mount.join("..data")).unwrap();
}

#[test]
fn every_certificate_of_a_mounted_secret_is_trusted_for_as_long_as_it_is_in_it() {
    let (mount, next) = (scratch_dir("secret"), Authority::new("next"));
    let archive = openssl::pkcs12::Pkcs12::builder().cert(next.certificate()).build2("hunter2").unwrap();
    let (next, archive, current) = (next.pem(), archive.to_der().unwrap(), LAB.authority.pem());
    let without = [("ca.crt", next.as_bytes()), ("ca.p12", &archive[..]), ("ca.password", b"hunter2")];
    let with = [&without[..], &[("ca-2026-01-01T00-00-00Z.crt", current.as_bytes())]].concat();

    mount_secret(&mount, "..1", &without);
    let settings = security(json!({"tls": {"ca_file": mount}}));
    let client = Client::new(&listener("TLS"), &settings);
    assert_eq!(client.log_in().unwrap_err().reason(), Reason::Tls);

    mount_secret(&mount, "..2", &with);
    client.log_in_with_librdkafka();
    client.log_in().unwrap();

    mount_secret(&mount, "..3", &without);
    assert_eq!(client.log_in().unwrap_err().reason(), Reason::Tls);
    neither_trusts(&listener("TLS"), &settings, "not trusted");
}

#[test]
fn in_a_hashed_directory_only_what_has_a_link_is_trusted() {
    let directory = scratch_dir("authorities");
    let rehash = || output_of(Command::new("openssl").arg("rehash").arg(&directory));
    fs::write(directory.join("other.pem"), Authority::new("other").pem()).unwrap();
    rehash();
    fs::write(directory.join("ours.pem"), LAB.authority.pem()).unwrap();
    neither_trusts(&listener("TLS"), &trusting(&directory), "not trusted");
    rehash();
    both_log_in(&listener("TLS"), &trusting(&directory));
}

#[test]
fn a_directory_without_a_certificate_is_refused_and_never_means_the_systems_authorities() {
    let directory = scratch_dir("authorities");
    fs::write(directory.join("ca.password"), "hunter2").unwrap();
    let message = trusting(&directory).check().unwrap_err().to_string();
    assert!(message.contains("no file in this directory holds a certificate"), "{message}");
    assert!(!message.contains("hunter2"), "{message}");
}

#[test]
fn librdkafkas_file_and_text_are_trusted_together() {
    let other = Authority::new("other").pem().replace('\n', "\\n");
    let both = format!("ssl.ca.location={}\nssl.ca.pem={other}", LAB.authority.file().display());
    both_log_in(&listener("TLS"), &properties(&both));
}

fn plimsoll(args: &[&str], address: &str, lines: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(args).args(["--bootstrap-server", address, "--command-config"]);
    command.arg(file(format!("security.protocol=SSL\n{lines}"))).env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

#[test]
fn probe_as_the_location_means_the_systems_authorities() {
    LAB.kafka.create_topic("system-trust", 1);
    let mut command = plimsoll(&["doctor"], &listener("TLS"), "ssl.ca.location=probe");
    let report = output_of(command.env("SSL_CERT_FILE", LAB.authority.file()));
    assert!(report.contains("agrees on the start and the end"), "{report}");
}

#[test]
fn an_intermediate_authority_is_enough_for_both_clients_and_vouches_for_nothing_above_it() {
    let beside_a_root = file(Authority::new("other").pem() + &LAB.intermediate.pem());
    let more_than_a_pipe_holds = file(LAB.intermediate.pem().repeat(200));
    for location in [LAB.intermediate.file(), beside_a_root, more_than_a_pipe_holds, LAB.authority.file()] {
        both_log_in(&listener("CHAIN"), &trusting(&location));
    }
    neither_trusts(&listener("TLS"), &trusting(&LAB.intermediate.file()), "not trusted");
    neither_trusts(&listener("CHAIN"), &trusting(&LAB.authority.intermediate().file()), "not trusted");
}

#[test]
fn doctor_compression_and_the_probe_work_with_only_the_intermediate_authority() {
    LAB.kafka.create_topic("intermediate", 1);
    LAB.kafka.produce(10, harness::Records::to("intermediate"));
    let lines = format!("ssl.truststore.location={}", LAB.intermediate.file().display());
    let run = |args| output_of(&mut plimsoll(args, &listener("CHAIN"), &lines));
    assert!(run(&["doctor"]).contains("agrees on the start and the end"));
    assert!(run(&["compression", "intermediate"]).contains("10 records"));

    let config = json!({"tls": {"ca_file": LAB.intermediate.file()}}).to_string();
    let exporter =
        Exporter::builder(BINARY).bootstrap(&listener("CHAIN")).config(&config).args(["--probe"]).start();
    exporter.wait_for("a round trip", |page| {
        page.sum("plimsoll_probe_round_trip_duration_seconds_count", &[]) > 0.0
    });
}

/// Java and our own client accept a broker's own certificate in place of an authority. librdkafka cannot.
#[test]
fn a_certificate_that_only_librdkafka_distrusts_is_not_blamed_on_the_broker() {
    LAB.kafka.create_topic("pinned", 1);
    LAB.kafka.produce(10, harness::Records::to("pinned"));
    let pinned = file(LAB.chain_broker.certificate_pem());
    let cause = "librdkafka does not trust the broker's certificate";

    let lines = format!("ssl.truststore.location={}", pinned.display());
    let report = output_of(&mut plimsoll(&["doctor"], &listener("CHAIN"), &lines));
    let names_the_cause = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").contains(cause);
    assert!(names_the_cause(&report), "{report}");
    let failed = plimsoll(&["compression", "pinned"], &listener("CHAIN"), &lines).output().unwrap();
    assert!(names_the_cause(&String::from_utf8_lossy(&failed.stderr)), "{failed:?}");

    let config = json!({"tls": {"ca_file": pinned}}).to_string();
    let exporter =
        Exporter::builder(BINARY).bootstrap(&listener("CHAIN")).config(&config).args(["--probe"]).start();
    harness::wait_until("the cause to be logged", || exporter.log().contains(cause));
    let failures =
        |page: &harness::Page, stage| page.sum("plimsoll_probe_failures_total", &[("stage", stage)]);
    let page = exporter.wait_for("a failed probe", |page| failures(page, "setup") > 0.0);
    assert_eq!((failures(&page, "produce"), failures(&page, "consume")), (0.0, 0.0), "{}", exporter.log());
}

#[test]
fn both_clients_honour_a_revocation_list() {
    let (directory, issuer) = (scratch_dir("revocation"), LAB.intermediate.bundle_file());
    fs::write(directory.join("index"), "").unwrap();
    fs::write(directory.join("ca.cnf"), "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n")
        .unwrap();
    let openssl_ca = |args: &[&str]| {
        let mut command = Command::new("openssl");
        command.args(["ca", "-config", "ca.cnf", "-cert"]).arg(&issuer).arg("-keyfile").arg(&issuer);
        output_of(command.args(args).current_dir(&directory))
    };
    let with_list = || {
        let (ca, list) = (LAB.authority.file(), file(openssl_ca(&["-gencrl", "-crldays", "1"])));
        properties(&format!("ssl.ca.location={}\nssl.crl.location={}", ca.display(), list.display()))
    };
    both_log_in(&listener("CHAIN"), &with_list());
    openssl_ca(&["-revoke", file(LAB.chain_broker.certificate_pem()).to_str().unwrap()]);
    neither_trusts(&listener("CHAIN"), &with_list(), "revoked");
}
