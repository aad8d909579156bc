//! A real Kafka cluster, in KRaft mode unless told otherwise: one JVM for each broker, numbered from 1.
//!
//! Broker 1 is also the only controller, so a test of a lost broker should lose another one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use crate::zookeeper::ZooKeeper;
use crate::{Client, Process, Signal, Version, free_port, output_of, scratch_dir};

const DEFAULT_PROPERTIES: [(&str, &str); 19] = [
    ("inter.broker.listener.name", "INTERNAL"),
    ("auto.create.topics.enable", "false"),
    ("group.initial.rebalance.delay.ms", "0"),
    ("group.consumer.heartbeat.interval.ms", "500"),
    ("group.consumer.min.heartbeat.interval.ms", "500"),
    ("offsets.topic.num.partitions", "3"),
    ("transaction.state.log.num.partitions", "1"),
    ("transaction.state.log.min.isr", "1"),
    ("share.coordinator.state.topic.num.partitions", "1"),
    ("share.coordinator.state.topic.min.isr", "1"),
    // A busy machine must not get a broker fenced.
    ("broker.session.timeout.ms", "30000"),
    ("broker.heartbeat.interval.ms", "500"),
    ("log.index.size.max.bytes", "65536"),
    ("log.cleaner.dedupe.buffer.size", "4194304"),
    ("log.cleaner.backoff.ms", "500"),
    ("log.initial.task.delay.ms", "500"),
    ("log.retention.check.interval.ms", "1000"),
    ("log.segment.delete.delay.ms", "0"),
    ("num.network.threads", "2"),
];

const INTERNAL_REPLICATION_KEYS: [&str; 3] = [
    "offsets.topic.replication.factor",
    "transaction.state.log.replication.factor",
    "share.coordinator.state.topic.replication.factor",
];

#[must_use]
pub struct KafkaBuilder {
    version: Version,
    brokers: i32,
    listeners: Vec<(String, String)>,
    advertised: BTreeMap<(i32, String), String>,
    properties: Vec<(String, String)>,
    broker_properties: Vec<(i32, String, String)>,
    log_dirs: BTreeMap<i32, Vec<PathBuf>>,
    format_args: Vec<String>,
    jvm_flags: Vec<String>,
    jars: Vec<PathBuf>,
    controller_detour: Option<String>,
    with_zookeeper: bool,
}

impl KafkaBuilder {
    pub fn version(mut self, version: Version) -> Self {
        self.version = version;
        self
    }

    pub fn brokers(mut self, count: i32) -> Self {
        self.brokers = count;
        self
    }

    /// One more listener on every broker, such as `("SCRAM", "SASL_SSL")`. See [`Kafka::listener`].
    pub fn listener(mut self, name: &str, protocol: &str) -> Self {
        self.listeners.push((name.to_owned(), protocol.to_owned()));
        self
    }

    /// Has a listener advertise another address, such as a proxy's. `{port}` stands for its own port.
    pub fn advertise(mut self, broker: i32, listener: &str, address: &str) -> Self {
        self.advertised.insert((broker, listener.to_owned()), address.to_owned());
        self
    }

    /// A line of every broker's `server.properties`.
    pub fn property(mut self, key: &str, value: impl ToString) -> Self {
        self.properties.push((key.to_owned(), value.to_string()));
        self
    }

    /// A line of one broker's `server.properties`.
    pub fn broker_property(mut self, broker: i32, key: &str, value: impl ToString) -> Self {
        self.broker_properties.push((broker, key.to_owned(), value.to_string()));
        self
    }

    /// Runs in ZooKeeper mode, which needs a release before 4. Broker 1 starts first, and so is the controller.
    pub fn zookeeper(mut self) -> Self {
        self.with_zookeeper = true;
        self
    }

    /// Adds to a broker's `log.dirs`. The metadata log is always kept elsewhere.
    pub fn log_dir(mut self, broker: i32, dir: impl Into<PathBuf>) -> Self {
        self.log_dirs.entry(broker).or_default().push(dir.into());
        self
    }

    /// More arguments for `kafka-storage format`, such as `--add-scram`.
    pub fn format_args(mut self, args: &[&str]) -> Self {
        self.format_args.extend(args.iter().map(ToString::to_string));
        self
    }

    pub fn jvm_flag(mut self, flag: impl ToString) -> Self {
        self.jvm_flags.push(flag.to_string());
        self
    }

    /// Adds a jar, or a directory's `*`, to the brokers' class path.
    pub fn class_path(mut self, entry: impl Into<PathBuf>) -> Self {
        self.jars.push(entry.into());
        self
    }

    /// Where the other brokers reach the controller in broker 1. Forward it to [`Kafka::controller`].
    pub fn controller_detour(mut self, address: impl ToString) -> Self {
        self.controller_detour = Some(address.to_string());
        self
    }

    /// Returns once every broker serves.
    pub fn start(self) -> Kafka {
        // The other releases start too few times to repay the effort.
        if self.version == Version::LATEST {
            self.version.ensure_class_archive();
        }
        let kafka = self.format();
        for id in kafka.broker_ids() {
            kafka.launch(id);
            if id == 1 && kafka.zookeeper.is_some() {
                kafka.wait_until_serving(id);
            }
        }
        kafka.broker_ids().for_each(|id| kafka.wait_until_serving(id));
        kafka
    }

    /// Prepares the cluster, so that its addresses are known, but leaves its brokers down.
    pub fn format(self) -> Kafka {
        let dir = scratch_dir("kafka");
        let controller_port = free_port();
        let zookeeper = self.with_zookeeper.then(|| ZooKeeper::start(self.version));
        let brokers =
            (1..=self.brokers).map(|id| self.configure_broker(id, &dir, controller_port, zookeeper.as_ref()));
        let kafka = Kafka {
            brokers: brokers.collect(),
            version: self.version,
            jvm_flags: self.jvm_flags,
            jars: self.jars,
            format_args: self.format_args,
            controller_port,
            zookeeper,
            dir,
        };
        if kafka.zookeeper.is_none() {
            kafka.format_storage();
        }
        kafka
    }

    fn configure_broker(
        &self,
        id: i32,
        cluster_dir: &Path,
        controller_port: u16,
        zookeeper: Option<&ZooKeeper>,
    ) -> Broker {
        let dir = cluster_dir.join(format!("broker-{id}"));
        fs::create_dir(&dir).unwrap();
        let broker = Broker {
            ports: self.listeners.iter().map(|(name, _)| (name.clone(), free_port())).collect(),
            log_dirs: self.log_dirs.get(&id).cloned().unwrap_or_else(|| vec![dir.join("data")]),
            config: dir.join("server.properties"),
            process: Mutex::new(None),
        };
        fs::write(&broker.config, self.server_properties(id, &broker, controller_port, zookeeper)).unwrap();
        broker
    }

    fn server_properties(
        &self,
        id: i32,
        broker: &Broker,
        controller_port: u16,
        zookeeper: Option<&ZooKeeper>,
    ) -> String {
        let mut listeners = Vec::new();
        let mut advertised = Vec::new();
        let mut protocols = vec!["CONTROLLER:PLAINTEXT".to_owned()];
        for (name, protocol) in &self.listeners {
            let port = broker.ports[name].to_string();
            let address = self.advertised.get(&(id, name.clone())).map_or("127.0.0.1:{port}", String::as_str);
            listeners.push(format!("{name}://127.0.0.1:{port}"));
            advertised.push(format!("{name}://{}", address.replace("{port}", &port)));
            protocols.push(format!("{name}:{protocol}"));
        }
        if id == 1 && zookeeper.is_none() {
            listeners.push(format!("CONTROLLER://127.0.0.1:{controller_port}"));
            advertised.extend(self.controller_detour.iter().map(|detour| format!("CONTROLLER://{detour}")));
        }
        let detour = self.controller_detour.clone().filter(|_| id != 1);
        let controller = detour.unwrap_or_else(|| format!("127.0.0.1:{controller_port}"));
        let log_dirs: Vec<_> = broker.log_dirs.iter().map(|dir| dir.display().to_string()).collect();

        let mut properties = BTreeMap::from([
            ("listeners", listeners.join(",")),
            ("advertised.listeners", advertised.join(",")),
            ("listener.security.protocol.map", protocols.join(",")),
            ("log.dirs", log_dirs.join(",")),
        ]);
        match zookeeper {
            Some(zookeeper) => properties.extend([
                ("broker.id", id.to_string()),
                ("zookeeper.connect", zookeeper.address.clone()),
                // A busy machine must not end a broker's session.
                ("zookeeper.session.timeout.ms", "40000".to_owned()),
            ]),
            None => properties.extend([
                ("node.id", id.to_string()),
                ("process.roles", if id == 1 { "broker,controller" } else { "broker" }.to_owned()),
                ("controller.listener.names", "CONTROLLER".to_owned()),
                ("controller.quorum.voters", format!("1@{controller}")),
                ("metadata.log.dir", broker.metadata_dir().display().to_string()),
            ]),
        }
        properties.extend(DEFAULT_PROPERTIES.map(|(key, value)| (key, value.to_owned())));
        properties.extend(INTERNAL_REPLICATION_KEYS.map(|key| (key, self.brokers.min(3).to_string())));
        properties.extend(self.properties.iter().map(|(key, value)| (key.as_str(), value.clone())));
        let own = self.broker_properties.iter().filter(|(broker, ..)| *broker == id);
        properties.extend(own.map(|(_, key, value)| (key.as_str(), value.clone())));
        properties.iter().map(|(key, value)| format!("{key}={}\n", value.replace('\\', r"\\"))).collect()
    }
}

struct Broker {
    ports: BTreeMap<String, u16>,
    log_dirs: Vec<PathBuf>,
    config: PathBuf,
    process: Mutex<Option<Process>>,
}

impl Broker {
    fn metadata_dir(&self) -> PathBuf {
        self.config.with_file_name("metadata")
    }
}

pub struct Kafka {
    version: Version,
    jvm_flags: Vec<String>,
    jars: Vec<PathBuf>,
    format_args: Vec<String>,
    brokers: Vec<Broker>,
    controller_port: u16,
    zookeeper: Option<ZooKeeper>,
    dir: PathBuf,
}

impl Kafka {
    /// One broker of the latest release, until told otherwise.
    pub fn builder() -> KafkaBuilder {
        KafkaBuilder {
            version: Version::LATEST,
            brokers: 1,
            listeners: vec![("INTERNAL".to_owned(), "PLAINTEXT".to_owned())],
            advertised: BTreeMap::new(),
            properties: Vec::new(),
            broker_properties: Vec::new(),
            log_dirs: BTreeMap::new(),
            format_args: Vec::new(),
            jvm_flags: Vec::new(),
            jars: Vec::new(),
            controller_detour: None,
            with_zookeeper: false,
        }
    }

    /// A broker for all tests of this process that keep to their own topics and groups.
    pub fn shared(version: Version) -> &'static Self {
        static SHARED: [OnceLock<Kafka>; 4] = [const { OnceLock::new() }; 4];
        SHARED[version as usize].get_or_init(|| Self::builder().version(version).start())
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Each cluster has its own. A broker must be up to say it.
    pub fn cluster_id(&self) -> String {
        self.client().metadata(&[]).expect("a reply to Metadata").cluster_id.expect("an id").to_string()
    }

    pub fn broker_ids(&self) -> impl Iterator<Item = i32> + use<> {
        1..=self.brokers.len() as i32
    }

    /// Every broker's plaintext address, separated by commas.
    pub fn bootstrap(&self) -> String {
        self.broker_ids().map(|id| self.address(id)).collect::<Vec<_>>().join(",")
    }

    /// The plaintext address that fixtures use. With an authorizer, make `User:ANONYMOUS` a super user.
    pub fn address(&self, broker: i32) -> String {
        self.listener(broker, "INTERNAL")
    }

    pub fn controller(&self) -> String {
        format!("127.0.0.1:{}", self.controller_port)
    }

    /// The address on which a listener is bound, whatever it advertises.
    pub fn listener(&self, broker: i32, name: &str) -> String {
        format!("127.0.0.1:{}", self.broker(broker).ports[name])
    }

    pub fn log_dirs(&self, broker: i32) -> &[PathBuf] {
        &self.broker(broker).log_dirs
    }

    /// Changes a line of a broker's `server.properties`, for its next start.
    pub fn set_property(&self, broker: i32, key: &str, value: impl ToString) {
        let config = &self.broker(broker).config;
        let lines = fs::read_to_string(config).unwrap();
        fs::write(config, format!("{lines}{key}={}\n", value.to_string())).unwrap();
    }

    /// Starts a broker that is down, and waits until it serves.
    pub fn start_broker(&self, broker: i32) {
        self.launch(broker);
        self.wait_until_serving(broker);
    }

    /// A controlled shutdown.
    pub fn stop_broker(&self, broker: i32) {
        self.with_process(broker, |process| {
            process.signal(Signal::TERM);
            process.wait();
        });
    }

    /// A crash. The controller notices after `broker.session.timeout.ms`, which is long unless set.
    pub fn kill_broker(&self, broker: i32) {
        self.with_process(broker, |process| {
            process.signal(Signal::KILL);
            process.wait();
        });
    }

    pub fn restart_broker(&self, broker: i32) {
        self.stop_broker(broker);
        self.start_broker(broker);
    }

    /// Replaces a KRaft cluster whose brokers are all down with an empty one: the same addresses, and a new id.
    pub fn rebuild(&self) {
        for broker in &self.brokers {
            for dir in broker.log_dirs.iter().chain([&broker.metadata_dir()]) {
                fs::remove_dir_all(dir).unwrap();
            }
        }
        self.format_storage();
        self.broker_ids().for_each(|id| self.launch(id));
        self.broker_ids().for_each(|id| self.wait_until_serving(id));
    }

    /// Leaves the broker's sockets open and silent.
    pub fn freeze_broker(&self, broker: i32) {
        self.with_process(broker, |process| process.signal(Signal::STOP));
    }

    pub fn thaw_broker(&self, broker: i32) {
        self.with_process(broker, |process| process.signal(Signal::CONT));
    }

    pub fn is_running(&self, broker: i32) -> bool {
        self.with_process(broker, |process| process.exit_status().is_none())
    }

    pub fn process_id(&self, broker: i32) -> u32 {
        self.with_process(broker, |process| process.id())
    }

    /// One of Kafka's own tools, by its class's short name, aimed at this cluster.
    pub fn tool_command(&self, tool: &str) -> Command {
        let package = match tool {
            "AclCommand" | "ConfigCommand" if self.version <= Version::V3_9 => "kafka.admin",
            _ if self.version <= Version::V3_3 => "kafka.admin",
            _ if tool.ends_with("GroupCommand") => "org.apache.kafka.tools.consumer.group",
            "ReassignPartitionsCommand" => "org.apache.kafka.tools.reassign",
            _ => "org.apache.kafka.tools",
        };
        let mut java = self.version.java();
        java.arg(format!("{package}.{tool}")).args(["--bootstrap-server", &self.bootstrap()]);
        java
    }

    /// Runs a tool, such as `ConsumerGroupCommand`, and returns what it printed.
    pub fn tool(&self, tool: &str, args: &[&str]) -> String {
        output_of(self.tool_command(tool).args(args))
    }

    fn broker(&self, id: i32) -> &Broker {
        &self.brokers[id as usize - 1]
    }

    fn with_process<T>(&self, broker: i32, action: impl FnOnce(&mut Process) -> T) -> T {
        let mut process = self.broker(broker).process.lock().unwrap_or_else(PoisonError::into_inner);
        action(process.as_mut().expect("the broker was started"))
    }

    fn format_storage(&self) {
        // 16 bytes in base64, where the last character has only two bits to carry.
        let cluster_id: String =
            std::iter::repeat_with(fastrand::alphanumeric).take(21).chain(['A']).collect();
        thread::scope(|scope| {
            for broker in &self.brokers {
                let mut java = self.version.java_with(&self.jars);
                java.args(["kafka.tools.StorageTool", "format", "--cluster-id", &cluster_id, "--config"]);
                java.arg(&broker.config).args(&self.format_args);
                scope.spawn(move || output_of(&mut java));
            }
        });
    }

    fn launch(&self, id: i32) {
        let broker = self.broker(id);
        let mut java = self.version.java_with(&self.jars);
        java.args(&self.jvm_flags).arg("kafka.Kafka").arg(&broker.config).current_dir(&self.dir);
        *broker.process.lock().unwrap() = Some(Process::spawn(&mut java));
    }

    fn wait_until_serving(&self, id: i32) {
        let lists_itself = || {
            let metadata = Client::connect(&self.address(id)).and_then(|mut client| client.metadata(&[]));
            metadata.is_ok_and(|metadata| metadata.brokers.iter().any(|broker| broker.node_id.0 == id))
        };
        self.with_process(id, |process| process.wait_until_ready(lists_itself));
    }
}

impl Drop for Kafka {
    fn drop(&mut self) {
        self.brokers.clear();
        // Only to free the space early; the scratch directory goes with this process anyway.
        let _ = fs::remove_dir_all(&self.dir);
    }
}
