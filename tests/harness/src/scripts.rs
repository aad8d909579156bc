//! Kafka's command-line tools under the names that the runbooks use. Maven has their jars, but no `bin/`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::{Kafka, Version, scratch_dir};

const TOOLS: [(&str, &str); 10] = [
    ("kafka-configs.sh", "ConfigCommand"),
    ("kafka-console-consumer.sh", "consumer.ConsoleConsumer"),
    ("kafka-consumer-groups.sh", "consumer.group.ConsumerGroupCommand"),
    ("kafka-delete-records.sh", "DeleteRecordsCommand"),
    ("kafka-get-offsets.sh", "GetOffsetShell"),
    ("kafka-log-dirs.sh", "LogDirsCommand"),
    ("kafka-reassign-partitions.sh", "reassign.ReassignPartitionsCommand"),
    ("kafka-streams-groups.sh", "streams.StreamsGroupCommand"),
    ("kafka-topics.sh", "TopicCommand"),
    ("kafka-transactions.sh", "TransactionsCommand"),
];

impl Kafka {
    /// A new directory with `kafka-configs.sh` and its siblings, of the latest release.
    pub fn scripts(&self) -> PathBuf {
        let dir = scratch_dir("bin");
        let java = Version::LATEST.java();
        let quoted =
            java.get_args().map(|arg| format!("'{}' ", arg.to_string_lossy().replace('\'', r"'\''")));
        let flags: String = quoted.collect();
        for (name, class) in TOOLS {
            let script = format!("#!/bin/sh\nexec java {flags}org.apache.kafka.tools.{class} \"$@\"\n");
            fs::write(dir.join(name), script).unwrap();
            fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        dir
    }
}
