//! A real Kafka Connect worker, and a real MirrorMaker 2.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::{Kafka, Process, Version, free_port, http_get, scratch_dir, wait_for};

/// For a cluster of one broker. Reading the plugins' manifests is far quicker than scanning every class.
const WORKER: &str = "\
plugin.discovery=service_load
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
offset.storage.partitions=3
status.storage.partitions=1
offset.flush.interval.ms=1000
scheduled.rebalance.max.delay.ms=0
";

/// One worker in distributed mode, killed when dropped.
pub struct Connect {
    pub url: String,
    pub process: Process,
}

impl Connect {
    /// Later releases' MirrorMaker and file connector are not on every Maven mirror.
    pub const VERSION: Version = Version::V3_9;

    pub fn start(kafka: &Kafka) -> Self {
        Self::start_with(kafka, None, "", &[])
    }

    /// `listener` is a second one, beside the plain one at `url`.
    pub fn start_with(
        kafka: &Kafka,
        listener: Option<&str>,
        properties: &str,
        class_path: &[PathBuf],
    ) -> Self {
        let url = format!("http://127.0.0.1:{}", free_port());
        let listeners = Vec::from_iter([url.as_str()].into_iter().chain(listener)).join(",");
        let file = properties_file(&format!(
            "{WORKER}\
             bootstrap.servers={}\n\
             listeners={listeners}\n\
             rest.advertised.listener=http\n\
             group.id=workers\n\
             config.storage.topic=connect-configs\n\
             offset.storage.topic=connect-offsets\n\
             status.storage.topic=connect-status\n\
             key.converter=org.apache.kafka.connect.storage.StringConverter\n\
             value.converter=org.apache.kafka.connect.storage.StringConverter\n\
             {properties}",
            kafka.bootstrap()
        ));
        let mut java = Self::VERSION.java_with(class_path);
        let mut process =
            Process::spawn(java.arg("org.apache.kafka.connect.cli.ConnectDistributed").arg(file));
        let health = format!("{url}/health");
        process.wait_until_ready(|| http_get(&health, &[]).is_ok_and(|reply| reply.status == 200));
        Self { url, process }
    }

    /// A sink that appends a topic to a file. Its task fails at once if the file's directory does not exist.
    pub fn create_file_sink(&self, name: &str, topic: &str, file: &Path) {
        let config = json!({ "connector.class": "FileStreamSink", "topics": topic, "file": file });
        let url = format!("{}/connectors/{}/config", self.url, crate::percent_encode(name));
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        // The worker refuses while it rebalances.
        wait_for("Connect to take the connector", || {
            agent.put(&url).content_type("application/json").send(config.to_string())
        });
    }
}

/// MirrorMaker in dedicated mode, killed when dropped. It calls the source `east`, so its positions are in the
/// target's topic `mm2-offsets.east.internal`.
pub fn mirror_maker(source: &Kafka, target: &Kafka, topics: &str) -> Process {
    let of_worker = |line| format!("west.{line}\neast.{line}\n");
    let file = properties_file(&format!(
        "clusters=east,west\n\
         east.bootstrap.servers={}\n\
         west.bootstrap.servers={}\n\
         east->west.enabled=true\n\
         east->west.topics={topics}\n\
         west->east.emit.heartbeats.enabled=false\n\
         replication.factor=1\n\
         checkpoints.topic.replication.factor=1\n\
         heartbeats.topic.replication.factor=1\n\
         offset-syncs.topic.replication.factor=1\n\
         {}",
        source.bootstrap(),
        target.bootstrap(),
        WORKER.lines().map(of_worker).collect::<String>()
    ));
    Process::spawn(Connect::VERSION.java().arg("org.apache.kafka.connect.mirror.MirrorMaker").arg(file))
}

fn properties_file(text: &str) -> PathBuf {
    let file = scratch_dir("connect").join("worker.properties");
    fs::write(&file, text).unwrap();
    file
}
