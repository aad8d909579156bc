//! Starting, stopping and `check-config`.

use std::fs;

use harness::{Process, Signal, http_get, repository, scratch_dir, wait_for};

use crate::{HungBroker, outcome, plimsoll};

#[test]
fn check_config_accepts_the_example_with_flags_on_either_side_of_its_name() {
    let mut command = plimsoll(&["--poll-interval=20s", "check-config", "--config", "config/plimsoll.yaml"]);
    let (status, output) = outcome(command.current_dir(repository()));
    assert_eq!(status, Some(0), "{output}");
    assert!(output.contains("Cluster local\n") && output.contains("every 20s"), "{output}");
}

#[test]
fn wrong_usage_and_configuration_end_with_2_and_the_fix() {
    let folder = scratch_dir("config");
    fs::write(folder.join("typo.yaml"), "clusters:\n  a:\n    bootstrap_server: a:1\n").unwrap();
    for (args, expected) in [
        (
            &["--config", "typo.yaml"][..],
            "typo.yaml:3: clusters.a.bootstrap_server: unknown key; did you mean `bootstrap_servers`?",
        ),
        (&["check-config", "--config", "absent.yaml"], "absent.yaml: cannot be read"),
        (&["check-config", "--command-config", "absent.properties"], "absent.properties"),
        (
            &["check-config", "--poll-interval", "15"],
            "--poll-interval: \"15\" has no unit; did you mean `15s`?",
        ),
        (&["check-config", "--group.include", "(\x1b[2J"], "\\u001b[2J"),
        (&["--bootstrap-servr", "a:1"], "--bootstrap-server"),
        (&["chek-config"], "check-config"),
    ] {
        let (status, output) = outcome(plimsoll(args).current_dir(&folder));
        assert!(status == Some(2) && output.contains(expected), "{args:?}: {status:?} {output}");
    }
}

#[test]
fn check_config_opens_secret_files_unless_told_to_check_syntax_only() {
    let login = [("MECHANISM", "plain"), ("USERNAME", "u"), ("PASSWORD__FILE", "absent-password")];
    let login = login.map(|(key, value)| (format!("PLIMSOLL_SASL__{key}"), value));
    let (status, output) = outcome(plimsoll(&["check-config"]).envs(login.clone()));
    assert!(status == Some(2) && output.contains("absent-password"), "{output}");
    let (status, output) = outcome(plimsoll(&["check-config", "--syntax-only"]).envs(login));
    assert!(status == Some(0) && output.contains("SASL_PLAINTEXT, PLAIN"), "{output}");
}

#[test]
fn a_port_in_use_ends_with_1() {
    let taken = HungBroker::new();
    let address = taken.address();
    let (status, output) =
        outcome(&mut plimsoll(&["--bootstrap-server", &address, "--web.listen-address", &address]));
    assert!(status == Some(1) && output.contains(&format!("cannot listen on {address}")), "{output}");
}

#[test]
fn the_json_log_names_the_port_that_the_system_chose() {
    let broker = HungBroker::new();
    let mut command =
        plimsoll(&["--bootstrap-server", &broker.address(), "--web.listen-address=127.0.0.1:0"]);
    let daemon =
        Process::spawn(command.env("PLIMSOLL_LOG_FORMAT", "json").env("PLIMSOLL_PORT", "tcp://10.0.0.1:1"));
    let address = wait_for("the address to be logged", || {
        let log = daemon.log();
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let mut events = lines.map(|line| serde_json::from_str::<serde_json::Value>(line).expect(line));
        events.find_map(|event| event["address"].as_str().map(str::to_owned)).ok_or_else(|| daemon.log_tail())
    });
    assert_eq!(http_get(&format!("http://{address}/-/ready"), &[]).unwrap().status, 200);
}

#[test]
fn a_signal_stops_it_cleanly_while_kafka_and_a_client_hang() {
    for signal in [Signal::TERM, Signal::INT] {
        let broker = HungBroker::new();
        let mut exporter = broker.exporter().start();
        let _mid_poll = broker.0.accept().unwrap();
        let _silent = crate::client::connect(exporter.address());
        assert_eq!(exporter.stop_with(signal).code(), Some(0), "{}", exporter.log());
    }
}
