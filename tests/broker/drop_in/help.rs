//! What `--help` lists, here and for the other commands.

use std::process::Command;

use harness::output_of;

use crate::run::BINARY;

fn plimsoll(line: &str) -> String {
    output_of(Command::new(BINARY).args(line.split(' ')))
}

/// Whether the flag has an entry, and is not just mentioned.
fn lists(help: &str, flag: &str) -> bool {
    help.lines().any(|line| line.split([' ', '[']).find(|word| !word.is_empty()) == Some(flag))
}

#[test]
fn kafka_exporters_help_has_its_flags_and_not_ours() {
    assert!(plimsoll("--help").contains("kafka-exporter"));
    for line in ["kafka-exporter --help", "kafka-exporter -h", "help kafka-exporter"] {
        let help = plimsoll(line);
        assert!(lists(&help, "--kafka.server") && !lists(&help, "--bootstrap-server"), "{help}");
    }
    assert_eq!(plimsoll("kafka-exporter --version"), plimsoll("--version"));
    assert!(plimsoll("completions bash").contains("--kafka.server"));
}

#[test]
fn a_commands_help_leaves_out_the_daemons_flags_which_still_parse() {
    let daemons = ["--web.listen-address", "--detail", "--max-series", "--shard", "--probe", "--compat"];
    for command in ["lag", "disk", "doctor", "compression", "plan", "topics"] {
        let help = plimsoll(&format!("{command} --detail full --web.listen-address :1 --shard 0/2 --help"));
        assert!(
            lists(&help, "--bootstrap-server") && !daemons.iter().any(|flag| lists(&help, flag)),
            "{help}"
        );
        assert_eq!(lists(&help, "--log-dir"), command == "disk", "{help}");
    }
    for line in ["--help", "check-config --help"] {
        let help = plimsoll(line);
        assert!(daemons.iter().all(|flag| lists(&help, flag)), "{help}");
    }
}

#[test]
fn a_hidden_flag_reaches_the_settings_from_either_side_of_the_command() {
    for line in ["--shard 3/2 lag", "lag --shard 3/2"] {
        let mut command = Command::new(BINARY);
        let output =
            command.args(line.split(' ')).args(["--bootstrap-server", "127.0.0.1:1"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains("--shard: "), "{line}: {said}");
    }
}
