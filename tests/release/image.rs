//! The image under Podman: as its own user, read-only, and without capabilities.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use harness::{Process, output_of, repository, scratch_dir};
use serde_json::Value;

use crate::lab::LAB;
use crate::podman::{Podman, mount};
use crate::tools::scratch_file;
use crate::{
    LAG, VERSION, assert_both_clients_connect, broker, components_in, free_address, released, wait_for_value,
};

#[test]
fn both_architectures_have_their_labels_and_an_sbom() {
    let revision = output_of(Command::new("git").current_dir(repository()).args(["rev-parse", "HEAD"]));
    for architecture in ["amd64", "arm64"] {
        let podman = Podman::with_image(architecture);
        let image: Value = serde_json::from_str(&podman.output(["image", "inspect", &podman.image])).unwrap();
        assert_eq!(image[0]["Architecture"], architecture);
        let label = |name| &image[0]["Labels"][format!("org.opencontainers.image.{name}")];
        assert_eq!(label("source"), env!("CARGO_PKG_REPOSITORY"));
        assert_eq!([label("version"), label("revision")], [VERSION, revision.trim()]);

        let components = components_in(&released(&format!("-image-{architecture}.cdx.json")));
        for name in ["librdkafka", "zstd", "libssl3", "libc6", "krb5-user", "libgssapi", "aws-sigv4"] {
            assert!(components.iter().any(|component| component == name), "{name}: {components:?}");
        }
    }
}

#[test]
fn it_exports_the_lag_without_privileges_and_stops_on_sigterm() {
    let (podman, address) = (Podman::with_image("amd64"), free_address());
    let authority = mount(&LAB.authority.file(), "/etc/ssl/certs/ca-certificates.crt");
    let args = ["--bootstrap-server", &broker("TLS"), "--web.listen-address", &address];
    let mut container = podman.start(&["--name=exporter", "--env=PLIMSOLL_TLS=true", &authority], &args);
    wait_for_value(&container, &address, "plimsoll_group_lag_records", *LAG);

    let id = podman.output(["inspect", "--format={{.State.Pid}}", "exporter"]);
    let status = fs::read_to_string(format!("/proc/{}/status", id.trim())).unwrap();
    assert!(!status.contains("Uid:\t0\t") && status.contains("CapBnd:\t0000000000000000"), "{status}");

    let asked = ["exec", "exporter", "plimsoll", "lag", "--exporter-url", &format!("http://{address}")];
    assert!(podman.output(asked).contains("checkout"));

    podman.output(["kill", "--signal=TERM", "exporter"]);
    assert!(container.wait().success(), "{}", container.log());
}

#[test]
fn a_sidecar_measures_its_mounted_volume_while_the_broker_is_down() {
    let (podman, address) = (Podman::with_image("amd64"), free_address());
    let data = scratch_dir("data");
    fs::set_permissions(&data, fs::Permissions::from_mode(0o755)).unwrap();
    let volume = format!("--volume={}:/var/lib/kafka/data:ro", data.display());
    let sidecar = ["--broker-id=1", "--log-dir=/var/lib/kafka/data", "--bootstrap-server", &free_address()];
    let container = podman.start(&[&volume], &[&sidecar[..], &["--web.listen-address", &address]].concat());

    let disk = rustix::fs::statvfs(&data).unwrap();
    let capacity = (disk.f_blocks * disk.f_frsize) as f64;
    let page = wait_for_value(&container, &address, "plimsoll_log_dir_capacity_bytes", capacity);
    assert!(page.has("plimsoll_log_dir_used_ratio", &[("broker", "1"), ("dir", "/var/lib/kafka/data")]));
}

#[test]
fn it_takes_kafka_exporters_place() {
    let podman = Podman::with_image("amd64");
    for options in [&[][..], &["--entrypoint=/bin/kafka_exporter"]] {
        let address = free_address();
        let args =
            [format!("--kafka.server={}", LAB.kafka.bootstrap()), format!("--web.listen-address={address}")];
        let container = podman.start(options, &args.each_ref().map(String::as_str));
        wait_for_value(&container, &address, "kafka_consumergroup_lag", *LAG);
    }
}

#[test]
fn it_logs_in_with_a_kerberos_keytab() {
    let podman = Podman::with_image("amd64");
    let config = "sasl: { mechanism: GSSAPI, principal: mon@LAB.TEST, keytab_file: /etc/mon.keytab }";
    let options = [
        "--tmpfs=/tmp:mode=1777",
        &mount(&LAB.kdc.config(), "/etc/krb5.conf"),
        &mount(&LAB.kdc.keytab("mon"), "/etc/mon.keytab"),
        &mount(&scratch_file("plimsoll.yaml", config), "/etc/plimsoll.yaml"),
    ];
    let by_name = broker("KERBEROS").replace("127.0.0.1", "localhost");
    let args = ["doctor", "--config=/etc/plimsoll.yaml", "--bootstrap-server", &by_name];
    assert_both_clients_connect(&mut podman.run(&options, &args));
}

/// An engine would need an emulator registered with the kernel, so this runs the image's files with one directly.
#[test]
fn the_arm64_files_watch_a_broker_over_tls_under_emulation() {
    let (podman, root) = (Podman::with_image("arm64"), scratch_dir("root"));
    let container = podman.output(["create", "--pull=never", "--arch=arm64", &podman.image]);
    podman.output(["export", container.trim(), "--output", &format!("{}/files.tar", root.display())]);
    output_of(Command::new("tar").args(["-xf", "files.tar"]).current_dir(&root));
    let emulated = |program: &str, args: &[&str]| {
        let mut command = Command::new("qemu-aarch64");
        command.arg("-L").arg(&root).arg(root.join(program)).args(args);
        command.env("PLIMSOLL_TLS__CA_FILE", LAB.authority.file()).env("PLIMSOLL_REQUEST_TIMEOUT", "30s");
        command.env("PLIMSOLL_BOOTSTRAP_SERVER", broker("TLS"));
        command
    };
    assert_both_clients_connect(&mut emulated("usr/local/bin/plimsoll", &["doctor"]));
    let address = free_address();
    let daemon = Process::spawn(&mut emulated("usr/local/bin/plimsoll", &["--web.listen-address", &address]));
    wait_for_value(&daemon, &address, "plimsoll_group_lag_records", *LAG);

    let (keytab, tickets) = (LAB.kdc.keytab("mon"), root.join("tmp/tickets"));
    let mut kinit = emulated("usr/bin/kinit", &["-kt", keytab.to_str().unwrap(), "mon"]);
    output_of(kinit.env("KRB5_CONFIG", LAB.kdc.config()).env("KRB5CCNAME", tickets));
}
