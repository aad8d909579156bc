//! A real MIT Kerberos KDC for the realm LAB.TEST.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use harness::{KafkaBuilder, Process, free_port, output_of, scratch_dir};

pub struct Kdc {
    dir: PathBuf,
    _server: Process,
}

impl Kdc {
    /// Knows the principals `kafka/localhost`, `mon` and `alice`.
    pub fn start() -> Self {
        let (dir, port) = (scratch_dir("kdc"), free_port());
        let place = dir.display();
        let config = format!(
            "[libdefaults]\ndefault_realm = LAB.TEST\ndns_lookup_kdc = false\ndns_lookup_realm = false\n\
             dns_canonicalize_hostname = false\nrdns = false\nqualify_shortname = \"\"\nudp_preference_limit = 1\n\
             [kdcdefaults]\nkdc_listen = 127.0.0.1:{port}\nkdc_tcp_listen = 127.0.0.1:{port}\n\
             [realms]\nLAB.TEST = {{\nkdc = 127.0.0.1:{port}\ndatabase_name = {place}/db\nkey_stash_file = {place}/stash\n}}\n"
        );
        fs::write(dir.join("krb5.conf"), config).unwrap();
        let tool = |name: &str| {
            let mut command = Command::new(name);
            // Debian keeps the KDC's programs off an ordinary user's path.
            command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
            command
                .envs(["KRB5_CONFIG", "KRB5_KDC_PROFILE"].map(|variable| (variable, dir.join("krb5.conf"))));
            command
        };
        output_of(tool("kdb5_util").args(["create", "-s", "-r", "LAB.TEST", "-P", "master"]));
        for (principal, keytab) in [("kafka/localhost", "broker"), ("mon", "mon"), ("alice", "alice")] {
            output_of(tool("kadmin.local").args(["addprinc", "-randkey", principal]));
            output_of(tool("kadmin.local").args([
                "ktadd",
                "-k",
                &format!("{place}/{keytab}.keytab"),
                principal,
            ]));
        }
        let mut server = Process::spawn(tool("krb5kdc").arg("-n"));
        server.wait_until_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { dir, _server: server }
    }

    pub fn config(&self) -> PathBuf {
        self.dir.join("krb5.conf")
    }

    pub fn keytab(&self, owner: &str) -> PathBuf {
        self.dir.join(format!("{owner}.keytab"))
    }

    pub fn add_listener(&self, builder: KafkaBuilder, name: &str) -> KafkaBuilder {
        let prefix = format!("listener.name.{}", name.to_lowercase());
        let jaas = format!(
            "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab={:?} \
             principal=\"kafka/localhost@LAB.TEST\";",
            self.keytab("broker")
        );
        builder
            .listener(name, "SASL_PLAINTEXT")
            .advertise(1, name, "localhost:{port}")
            .property("sasl.kerberos.service.name", "kafka")
            .property(&format!("{prefix}.sasl.enabled.mechanisms"), "GSSAPI")
            .property(&format!("{prefix}.gssapi.sasl.jaas.config"), jaas)
            .jvm_flag(format!("-Djava.security.krb5.conf={}", self.config().display()))
    }
}
