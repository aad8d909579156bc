//! Strimzi's way of starting kafka_exporter.
//!
//! Its operator gives the container one argument, the path of a script in Strimzi's own image, and puts the
//! settings in variables and mounts. Our entry point receives that argument, and does the script's job.

use std::env;
use std::ffi::OsString;
use std::path::Path;

pub(super) const SCRIPT: &str = "/opt/kafka-exporter/kafka_exporter_run.sh";
const CA_DIR: &str = "/etc/kafka-exporter/cluster-ca-certs";
const CLIENT_CERT_DIR: &str = "/etc/kafka-exporter/kafka-exporter-certs";

/// The variables, after `KAFKA_EXPORTER_`. The Kafka version is left out: the operator always sets it, so
/// users could do nothing about the warning that it is ignored.
const VARIABLES: [(&str, &str); 7] = [
    ("KAFKA_SERVER", "kafka.server"),
    ("TOPIC_REGEX", "topic.filter"),
    ("TOPIC_EXCLUDE_REGEX", "topic.exclude"),
    ("GROUP_REGEX", "group.filter"),
    ("GROUP_EXCLUDE_REGEX", "group.exclude"),
    ("OFFSET_SHOW_ALL", "offset.show-all"),
    ("LOGGING", "verbosity"),
];

pub(super) fn arguments() -> Vec<OsString> {
    let variable = |name| env::var(format!("KAFKA_EXPORTER_{name}")).ok().filter(|value| !value.is_empty());
    let mut arguments = vec!["--web.listen-address=:9404".to_owned()];
    for (name, flag) in VARIABLES {
        arguments.extend(variable(name).map(|value| format!("--{flag}={}", as_if_double_quoted(&value))));
    }
    if variable("ENABLE_SARAMA").is_some_and(|value| value == "true") {
        arguments.push("--log.enable-sarama".to_owned());
    }
    if Path::new(CA_DIR).is_dir() {
        arguments.extend(["--tls.enabled".to_owned(), format!("--tls.ca-file={CA_DIR}")]);
        if Path::new(CLIENT_CERT_DIR).is_dir() {
            arguments.push(format!("--tls.cert-file={CLIENT_CERT_DIR}/kafka-exporter.crt"));
            arguments.push(format!("--tls.key-file={CLIENT_CERT_DIR}/kafka-exporter.key"));
        }
    }
    arguments.into_iter().map(OsString::from).collect()
}

/// Strimzi's script passes the patterns through a shell's double quotes, so `\\.` must become `\.` here too.
fn as_if_double_quoted(value: &str) -> String {
    let mut text = String::new();
    let mut characters = value.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && "\\$\"`".contains(*next));
        text.push(escaped.unwrap_or(character));
    }
    text
}
