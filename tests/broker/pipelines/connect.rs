//! A real Connect worker with TLS and a password, whose sink fails before its first commit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Connect, Exporter, Records, Signal, free_port, http_get, output_of, repository, scratch_dir};

use crate::{exporter, kafka, wait_for_finding};

const CONNECTOR: &str = "it's a sink";
/// It is in the connector's config, and so in its task's trace.
const PRIVATE: &str = "private-directory";
const TASK: &str = "plimsoll_connector_task_state";
const PROBLEM: &str = "plimsoll_connector_problem";

/// Also gives its HTTPS URL, and the file with its certificate.
fn secure_worker() -> (Connect, String, PathBuf) {
    let dir = scratch_dir("connect");
    let keytool = |args: &str| {
        let store = ["-keystore", "worker.p12", "-storepass", "changeit", "-alias", "worker"];
        output_of(Command::new("keytool").current_dir(&dir).args(args.split(' ')).args(store))
    };
    keytool("-genkeypair -keyalg EC -dname CN=worker -ext SAN=ip:127.0.0.1");
    keytool("-exportcert -rfc -file worker.pem");

    let source = repository().join("tests/broker/pipelines/RequirePassword.java");
    let jars = Connect::VERSION.home().join("libs/*");
    output_of(Command::new("javac").args(["-proc:none", "-cp"]).arg(jars).arg("-d").arg(&dir).arg(source));
    let services = dir.join("META-INF/services");
    fs::create_dir_all(&services).unwrap();
    fs::write(services.join("org.apache.kafka.connect.rest.ConnectRestExtension"), "RequirePassword")
        .unwrap();

    let url = format!("https://127.0.0.1:{}", free_port());
    let properties = format!(
        "rest.extension.classes=RequirePassword\n\
         listeners.https.ssl.keystore.type=PKCS12\n\
         listeners.https.ssl.keystore.location={}/worker.p12\n\
         listeners.https.ssl.keystore.password=changeit\n",
        dir.display()
    );
    (
        Connect::start_with(kafka(), Some(&url), &properties, std::slice::from_ref(&dir)),
        url,
        dir.join("worker.pem"),
    )
}

fn watch(worker: &Connect, secure: &str, certificate: &Path) -> Exporter {
    let tls = format!("tls: {{ ca_file: {} }}", certificate.display());
    let config = format!(
        "request_timeout: 10s
groups: {{ include: 'connect-.*', rules: [{{ pattern: 'connect-.*', labels: {{ team: data, connector: x }} }}] }}
connect:
  - {{ name: plain, url: '{}' }}
  - {{ name: secure, url: '{secure}', {tls}, username: mon, password: {{ env: CONNECT_PASSWORD }} }}
  - {{ name: refused, url: '{secure}', {tls}, username: mon, password: wrong password }}
  - {{ name: untrusted, url: '{secure}', username: mon, password: open sesame }}",
        worker.url
    );
    exporter().watching(kafka()).config(&config).env("CONNECT_PASSWORD", "open sesame").start()
}

#[test]
fn a_failed_task_is_reported_and_the_printed_command_restarts_it() {
    kafka().create_topic("exports", 1);
    kafka().produce(10, Records::to("exports"));
    let (worker, secure, certificate) = secure_worker();
    let directory = scratch_dir("sink").join(PRIVATE);
    worker.create_file_sink(CONNECTOR, "exports", &directory.join("out"));
    let exporter = watch(&worker, &secure, &certificate);

    let group = format!("connect-{CONNECTOR}");
    let paging = [("connector", CONNECTOR), ("group", &group), ("state", "page"), ("team", "data")];
    let page = exporter.wait_for("both entries to page", |page| page.all(PROBLEM, &paging).len() == 2);
    let of_secure = |state| [("connect_cluster", "secure"), ("connector", CONNECTOR), ("state", state)];
    assert_eq!(page.label("plimsoll_connector_state", &of_secure("running"), "type"), Some("sink"));
    assert_eq!(page.label(TASK, &of_secure("failed"), "task"), Some("0"));
    for (name, reason) in [("refused", "authentication"), ("untrusted", "tls")] {
        assert_eq!(page.value("plimsoll_connect_up", &[("connect_cluster", name)]), 0.0);
        exporter.wait_for_series(
            "plimsoll_collector_errors_total",
            &[("collector", "connect"), ("reason", reason)],
        );
    }

    let is_plain = |action: &str| action.contains(&format!("'{}/", worker.url));
    let finding = wait_for_finding(&exporter, |finding| finding["action"].as_str().is_some_and(is_plain));
    assert_eq!(finding["summary"], "1 of 1 task of the connector it's a sink has failed.");
    assert!(
        http_get(&format!("{}/connectors?expand=status", worker.url), &[]).unwrap().text().contains(PRIVATE)
    );
    let shown = ["/metrics", "/", "/api/v1/findings"].map(|path| exporter.get(path).text()).concat()
        + &exporter.log();
    assert!([PRIVATE, "sesame", "wrong password"].iter().all(|secret| !shown.contains(secret)), "{shown}");

    fs::create_dir(&directory).unwrap();
    let command = finding["action"].as_str().unwrap().split('`').nth(1).unwrap();
    output_of(Command::new("bash").args(["-c", command]).env("no_proxy", "*"));
    exporter.wait_for("the task to recover", |page| {
        page.has(TASK, &of_secure("running")) && !page.has(PROBLEM, &[])
    });
    exporter.wait_for_value("plimsoll_group_lag_records", &[("group", &group)], 0.0);

    // A worker that hangs costs its own series, and lag is still measured.
    worker.process.signal(Signal::STOP);
    exporter.wait_for("the tasks to go", |page| {
        page.sum("plimsoll_connect_up", &[]) == 0.0 && !page.has(TASK, &[])
    });
    kafka().produce(7, Records::to("exports"));
    exporter.wait_for_value("plimsoll_group_lag_records", &[("group", &group)], 7.0);
}
