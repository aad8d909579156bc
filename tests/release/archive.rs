//! The archives, on the C library of RHEL 8 and with nothing else installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use harness::{Kafka, MIB, Process, Records, Volume, http_get, output_of, scratch_dir, wait_for_within};
use serde_json::Value;

use crate::lab::{LAB, SCRAM_PASSWORD};
use crate::tools::{installed, items, read, refusal, scratch_file};
use crate::{
    LAG, VERSION, assert_both_clients_connect, broker, components_in, free_address, released, wait_for_value,
};

const CPUS: [&str; 2] = ["x86_64", "aarch64"];
const C_LIBRARY: [&str; 5] = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"];

fn unpack(cpu: &str) -> PathBuf {
    let dir = scratch_dir("archive");
    output_of(
        Command::new("tar").arg("-xf").arg(released(&format!("-{cpu}-linux.tar.gz"))).current_dir(&dir),
    );
    dir.join(format!("plimsoll-{VERSION}-{cpu}-linux"))
}

fn old_glibc(cpu: &str) -> PathBuf {
    installed(&format!("glibc/{cpu}-conda-linux-gnu/sysroot"))
}

/// A root directory with the binary, the C library and `/etc/hosts`.
struct BareRoot(PathBuf);

impl BareRoot {
    fn new() -> Self {
        let root = Self(scratch_dir("root"));
        root.add("plimsoll", &unpack("x86_64").join("plimsoll"));
        for library in C_LIBRARY.into_iter().chain(["ld-linux-x86-64.so.2", "libnss_files.so.2"]) {
            root.add(&format!("lib64/{library}"), &old_glibc("x86_64").join("lib64").join(library));
        }
        root.add("etc/hosts", &scratch_file("hosts", "127.0.0.1 broker.test\n"));
        root.add("etc/nsswitch.conf", &scratch_file("nsswitch.conf", "hosts: files\n"));
        root
    }

    fn add(&self, path: &str, source: &Path) {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(source, path).unwrap();
    }

    /// By a name in the broker's certificate, because resolving one is what a bare root most often cannot do.
    fn broker(listener: &str) -> String {
        broker(listener).replace("127.0.0.1", "broker.test")
    }

    fn plimsoll(&self, args: &[&str]) -> Command {
        let mut command = Command::new("/usr/bin/unshare");
        command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        command.args(["--map-root-user", "--root"]).arg(&self.0).arg("/plimsoll").args(args);
        command
    }
}

#[test]
fn binaries_need_only_the_c_library_of_rhel_8() {
    for cpu in CPUS {
        let elf = output_of(
            Command::new("readelf").args(["--dynamic", "--version-info"]).arg(unpack(cpu).join("plimsoll")),
        );
        for library in regex::Regex::new(r"NEEDED.*\[(.*)\]").unwrap().captures_iter(&elf) {
            assert!(C_LIBRARY.contains(&&library[1]) || library[1].starts_with("ld-linux"), "{elf}");
        }
        let versions = regex::Regex::new(r"GLIBC_2\.(\d+)").unwrap();
        let newest = versions.captures_iter(&elf).map(|found| found[1].parse::<u32>().unwrap()).max();
        assert!(newest.is_some_and(|minor| minor <= 28), "{elf}");
    }
}

#[test]
fn archives_hold_what_an_operator_needs_and_list_what_is_built_in() {
    for cpu in CPUS {
        let dir = unpack(cpu);
        for file in [
            "plimsoll.service",
            "config/plimsoll.yaml",
            "dashboards/plimsoll-overview.json",
            "docs/runbooks.md",
        ] {
            assert!(dir.join(file).is_file(), "{file}");
        }
        for shell in ["plimsoll.bash", "_plimsoll", "plimsoll.fish"] {
            assert!(read(dir.join("completions").join(shell)).contains("bootstrap-server"), "{shell}");
        }
        output_of(Command::new("promtool").args(["check", "config"]).arg(dir.join("prometheus.yml")));
        assert!(read(dir.join("THIRD-PARTY-LICENSES.txt")).contains("==== librdkafka "));

        let components = components_in(&released(&format!("-{cpu}-linux.cdx.json")));
        for name in ["librdkafka", "openssl", "zlib", "zstd", "lz4", "cjson", "tokio", "aws-sigv4"] {
            assert!(components.iter().any(|component| component == name), "{name}: {components:?}");
        }
        assert!(!components.iter().any(|name| name == "criterion" || name == "libgssapi"), "{components:?}");
    }
}

#[test]
fn a_bare_root_finds_the_authorities_where_rhel_and_ubuntu_keep_them() {
    let over_tls = ["doctor", "--bootstrap-server", &BareRoot::broker("TLS")];
    let said = refusal(BareRoot::new().plimsoll(&over_tls).env("PLIMSOLL_TLS", "true"));
    assert!(said.contains("certificate"), "{said}");

    for bundle in ["etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/certs/ca-certificates.crt"] {
        let root = BareRoot::new();
        root.add(bundle, &LAB.authority.file());
        assert_both_clients_connect(root.plimsoll(&over_tls).env("PLIMSOLL_TLS", "true"));
    }
}

#[test]
fn a_bare_root_opens_an_old_keystore_and_serves_the_lag() {
    let (root, keystore) = (BareRoot::new(), scratch_file("client.p12", ""));
    let mut export = Command::new("openssl");
    export.args(["pkcs12", "-export", "-legacy", "-passout", "pass:secret", "-in"]);
    output_of(export.arg(LAB.authority.issue_to_client().bundle_file()).arg("-out").arg(&keystore));
    root.add("client.p12", &keystore);
    root.add("ca.pem", &LAB.authority.file());
    let config = "tls: { ca_file: /ca.pem, keystore_file: /client.p12, keystore_password: secret }";
    root.add("plimsoll.yaml", &scratch_file("plimsoll.yaml", config));

    let address = free_address();
    let args = [
        "--config=/plimsoll.yaml",
        "--bootstrap-server",
        &BareRoot::broker("MTLS"),
        "--web.listen-address",
        &address,
    ];
    let daemon = Process::spawn(&mut root.plimsoll(&args));
    wait_for_value(&daemon, &address, "plimsoll_group_lag_records", *LAG);
}

#[test]
fn the_archive_has_iam_and_says_that_it_lacks_kerberos() {
    let check = |mechanism| {
        let mut command = BareRoot::new().plimsoll(&["check-config"]);
        command.env("PLIMSOLL_TLS", "true").env("PLIMSOLL_SASL__MECHANISM", mechanism);
        command
    };
    assert!(output_of(&mut check("AWS_MSK_IAM")).contains("is valid"));
    let said = refusal(&mut check("GSSAPI"));
    assert!(said.contains("image"), "{said}");
}

#[test]
fn aarch64_binary_logs_in_over_tls_under_emulation() {
    let binary = unpack("aarch64").join("plimsoll");
    let plimsoll = |args: &[&str]| {
        let mut command = Command::new("qemu-aarch64");
        command
            .arg("-L")
            .arg(old_glibc("aarch64"))
            .arg(&binary)
            .args(["--bootstrap-server", &broker("SCRAM")]);
        command.env("SSL_CERT_FILE", LAB.authority.file()).env("PLIMSOLL_TLS", "true");
        command.env("PLIMSOLL_SASL__MECHANISM", "SCRAM-SHA-512").env("PLIMSOLL_SASL__USERNAME", "mon");
        command.env("PLIMSOLL_SASL__PASSWORD", SCRAM_PASSWORD).args(["--request-timeout=30s"]).args(args);
        command
    };
    assert_both_clients_connect(&mut plimsoll(&["doctor"]));

    let address = free_address();
    let daemon = Process::spawn(&mut plimsoll(&["--web.listen-address", &address]));
    let page = wait_for_value(&daemon, &address, "plimsoll_group_lag_records", *LAG);
    assert_eq!(page.value("plimsoll_group_lag_uncertainty_seconds", &[("group", "checkout")]), 0.0);
}

/// The README's first steps, with other ports.
#[test]
fn a_new_user_gets_the_lag_and_a_disk_page_within_five_minutes() {
    let volume = Volume::new(256 * MIB);
    let kafka = Kafka::builder().log_dir(1, volume.log_dir()).start();
    kafka.create_topic("orders", 1);
    kafka.produce(100, Records::to("orders"));
    kafka.commit("checkout", "orders", 0, 58);
    volume.fill_to(0.85);

    let dir = unpack("x86_64");
    let [address, prometheus] = [(); 2].map(|()| free_address());
    let start =
        |program: &str, args: &[&str]| Process::spawn(Command::new(program).current_dir(&dir).args(args));
    let cluster = ["--bootstrap-server", &kafka.bootstrap(), "--cluster-name", "production"];
    let daemon = start("./plimsoll", &[&cluster[..], &["--web.listen-address", &address]].concat());
    fs::write(
        dir.join("prometheus.yml"),
        read(dir.join("prometheus.yml")).replace("localhost:10308", &address),
    )
    .unwrap();
    let as_in_the_readme = ["--config.file", "prometheus.yml", "--storage.tsdb.path", "data"];
    let _prometheus =
        start("prometheus", &[&as_in_the_readme[..], &["--web.listen-address", &prometheus]].concat());

    let firing = wait_for_within(Duration::from_secs(300), "a page", || {
        let reply = http_get(&format!("http://{prometheus}/api/v1/alerts"), &[])
            .map_err(|error| error.to_string())?;
        let reply: Value = serde_json::from_str(&reply.text()).map_err(|error| error.to_string())?;
        let is_page =
            |alert: &&Value| alert["state"] == "firing" && alert["labels"]["severity"] == "critical";
        let pages: Vec<_> = items(&reply["data"]["alerts"]).iter().filter(is_page).cloned().collect();
        if pages.is_empty() { Err(reply.to_string()) } else { Ok(pages) }
    });
    assert!(firing.len() == 1 && firing[0]["labels"]["alertname"] == "KafkaDiskUsageHigh", "{firing:?}");
    assert!(firing[0]["annotations"]["description"].as_str().unwrap().contains("85%"), "{firing:?}");
    wait_for_value(&daemon, &address, "plimsoll_group_lag_records", 42.0);
}
