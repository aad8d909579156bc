//! One ZooKeeper server, from the jars of a Kafka release before 4.

use std::fs;
use std::net::TcpStream;

use crate::{Process, Version, free_port, scratch_dir};

pub(crate) struct ZooKeeper {
    pub address: String,
    _process: Process,
}

impl ZooKeeper {
    pub(crate) fn start(version: Version) -> Self {
        assert!(version < Version::V4_4, "Kafka {version} has no ZooKeeper mode");
        let (dir, port) = (scratch_dir("zookeeper"), free_port());
        let config = dir.join("zookeeper.properties");
        let settings = [
            format!("dataDir={}", dir.join("data").display()),
            format!("clientPort={port}"),
            "clientPortAddress=127.0.0.1".to_owned(),
            // It would listen on every interface.
            "admin.enableServer=false".to_owned(),
        ];
        fs::write(&config, settings.join("\n")).unwrap();
        let address = format!("127.0.0.1:{port}");
        let mut process =
            Process::spawn(version.java().arg("org.apache.zookeeper.server.ZooKeeperServerMain").arg(config));
        process.wait_until_ready(|| TcpStream::connect(&address).is_ok());
        Self { address, _process: process }
    }
}
