//! The Kafka releases under test, and how to run a class from their jars.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use crate::{Kafka, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V2_8,
    V3_3,
    V3_9,
    V4_4,
}

/// These JVMs live for seconds and share a few cores, so starting cheaply beats running fast.
const QUICK_START: [&str; 6] = [
    "-Xms128m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
];

impl Version {
    pub const ALL: [Self; 4] = [Self::V2_8, Self::V3_3, Self::V3_9, Self::V4_4];
    pub const LATEST: Self = Self::V4_4;

    /// `java` with this release on its class path. Add JVM flags, then a class, then its arguments.
    pub fn java(self) -> Command {
        self.java_with(&[])
    }

    pub(crate) fn java_with(self, more_jars: &[PathBuf]) -> Command {
        let class_path = [&[self.home().join("libs/*")], more_jars].concat();
        let mut java = Command::new("java");
        java.args(QUICK_START).arg("-cp").arg(std::env::join_paths(class_path).unwrap());
        if self.class_archive().exists() {
            // A JVM that did not write the archive ignores it, and need not say so among a tool's output.
            java.arg(format!("-XX:SharedArchiveFile={}", self.class_archive().display()))
                .arg("-Xlog:disable");
        }
        java
    }

    fn class_archive(self) -> PathBuf {
        self.home().join("classes.jsa")
    }

    /// Has one broker write down the classes that it loaded, which halves the work of every later start.
    pub(crate) fn ensure_class_archive(self) {
        static RECORDING: Mutex<()> = Mutex::new(());
        let _alone = RECORDING.lock();
        if self.class_archive().exists() {
            return;
        }
        let partial = self.home().join(format!("classes.{}.partial", std::process::id()));
        let flag = format!("-XX:ArchiveClassesAtExit={}", partial.display());
        let kafka = Kafka::builder().version(self).jvm_flag(flag).format();
        kafka.start_broker(1);
        kafka.create_topic("topic", 1);
        kafka.commit("group", "topic", 0, 0);
        kafka.stop_broker(1);
        // Not every JVM can write one, and the tests are only slower without it.
        let _ = std::fs::rename(partial, self.class_archive());
    }

    /// Fetches the release on first use.
    pub fn home(self) -> &'static Path {
        static HOMES: [OnceLock<PathBuf>; 4] = [const { OnceLock::new() }; 4];
        HOMES[self as usize].get_or_init(|| {
            let script = repository().join("scripts/fetch-kafka");
            let output =
                Command::new(script).arg(self.to_string()).output().expect("scripts/fetch-kafka runs");
            assert!(
                output.status.success(),
                "cannot fetch Kafka {self}; scripts/test installs what the tests need\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
            String::from_utf8(output.stdout).unwrap().trim_end().into()
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::V2_8 => "2.8.2",
            Self::V3_3 => "3.3.2",
            Self::V3_9 => "3.9.2",
            Self::V4_4 => "4.4.0",
        })
    }
}
