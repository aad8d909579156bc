//! The Dockerfile, and the files that it puts in the image.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use harness::{Kafka, Records, Version, output_of};

use crate::pod::{Container, IMAGE};
use crate::tools::{documents, read, tool};

#[test]
fn dockerfile_is_clean_under_hadolint() {
    assert_eq!(output_of(tool("hadolint").arg("Dockerfile")), "");
}

#[test]
fn image_holds_no_program_but_the_binary_its_links_and_kinit() {
    let programs = output_of(Command::new("find").arg(&*IMAGE).args(["-path", "*bin/*", "-printf", "%P\n"]));
    let expected =
        ["bin/kafka_exporter", "usr/bin/kinit", "usr/local/bin/kafka_exporter", "usr/local/bin/plimsoll"];
    assert_eq!(BTreeSet::from_iter(programs.lines()), expected.into());
}

#[test]
fn binary_watches_kafka_from_the_image_as_non_root_and_stops_on_sigterm() {
    let kafka = Kafka::shared(Version::LATEST);
    kafka.create_topic("imaged", 1);
    kafka.produce(10, Records::to("imaged"));
    kafka.commit("imaged", "imaged", 0, 3);

    // By name, because resolving one is what a bare root most often cannot do.
    let server = kafka.bootstrap().replace("127.0.0.1", "localhost");
    let container =
        Container::new(["--bootstrap-server", &server, "--group.include=imaged", "--poll-interval=1s"]);
    let mut daemon = container.start();
    daemon.wait_for("the lag", |page| {
        page.get("plimsoll_group_lag_records", &[("group", "imaged")]) == Some(7.0)
    });

    let status = fs::read_to_string(format!("/proc/{}/status", daemon.id())).unwrap();
    assert!(!status.contains("Uid:\t0\t") && status.contains("CapEff:\t0000000000000000"), "{status}");

    // Process 1 gets no signal that it has not asked for.
    output_of(Command::new("kill").args(["-TERM", &daemon.id()]));
    assert!(daemon.process.wait().success(), "{}", daemon.process.log());
}

#[test]
fn image_chart_and_sidecar_name_this_version() {
    let version = env!("CARGO_PKG_VERSION");
    assert!(read("Dockerfile").contains(&format!("ARG VERSION={version}\n")));
    assert!(read("examples/sidecar.yaml").contains(&format!("image: plimsoll:{version}\n")));
    assert_eq!(documents(&read("helm/plimsoll/Chart.yaml"))[0]["appVersion"], version);
}
