//! The real server with fixed snapshots, and a reverse proxy that puts it under a prefix.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use harness::{Response, http_get};
use plimsoll::config::{MetricsConfig, WebConfig};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::{Collector, CollectorHealth, Group, Problem, Reason, Snapshot, Status};
use plimsoll::telemetry::Telemetry;
use plimsoll::web::{Policy, Server};
use tokio::runtime::{Builder, Runtime};

use crate::fixture::{NOW, cluster, reader};

pub struct Site {
    pub store: SnapshotStore,
    address: SocketAddr,
    _runtime: Runtime,
}

impl Site {
    pub fn showing(snapshots: impl IntoIterator<Item = Snapshot>) -> Self {
        let store = SnapshotStore::new(Telemetry::new(), MetricsConfig::default());
        snapshots.into_iter().for_each(|snapshot| store.publish(snapshot));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let config = WebConfig { listen_address: "127.0.0.1:0".parse().unwrap(), ..WebConfig::default() };
        let server = runtime.block_on(Server::bind(&config, Policy::default(), store.clone())).unwrap();
        let address = server.local_address().unwrap();
        runtime.spawn(server.run());
        Self { store, address, _runtime: runtime }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn get(&self, path: &str) -> Response {
        http_get(&self.url(path), &[]).unwrap()
    }

    /// The URL of a proxy that strips `prefix`, and serves nothing outside it.
    pub fn behind(&self, prefix: &'static str) -> String {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.address);
        let url = format!("http://{}{prefix}/", listener.local_addr().unwrap());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                thread::spawn(move || forward(&client, server, prefix));
            }
        });
        url
    }
}

fn forward(mut client: &TcpStream, server: SocketAddr, prefix: &str) -> io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(rest) = head.first().and_then(|line| line.strip_prefix("GET ")?.strip_prefix(prefix)) else {
        return client.write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\nOutside the prefix");
    };
    let mut server = TcpStream::connect(server)?;
    write!(server, "GET {rest}\r\nHost: plimsoll\r\nConnection: close\r\n\r\n")?;
    io::copy(&mut server, &mut client).map(drop)
}

pub fn cluster_of(name: &str, mut groups: Vec<Group>) -> Snapshot {
    groups.sort_by(|a, b| a.name.cmp(&b.name));
    cluster(name, groups)
}

/// A poll, this long after the fixture's, by which an outage has outlasted all figures.
pub fn failed_poll(name: &str, seconds_later: u64) -> Snapshot {
    let problem =
        Problem { reason: Reason::Unreachable, missing_right: None, message: "connection refused".into() };
    let metadata = CollectorHealth {
        collector: Collector::Metadata,
        duration: Duration::ZERO,
        last_success: None,
        problems: vec![problem],
    };
    let taken_at = NOW + Duration::from_secs(seconds_later);
    Snapshot { up: false, taken_at, collectors: vec![metadata], ..cluster(name, Vec::new()) }
}

/// Group `app-N` has waited N seconds, and every thousandth has stopped.
pub fn crowd(groups: u64) -> Snapshot {
    let status = |number: u64| if number % 1000 == 999 { Status::Stopped } else { Status::Ok };
    cluster(
        "east",
        (0..groups).map(|number| reader(&format!("app-{number:05}"), 1, status(number), number)).collect(),
    )
}

/// Kafka takes any text of up to 32 kB as a group's name.
pub fn odd_names() -> Vec<String> {
    let short = [
        "<script>document.title='run'</script>",
        "\"><img src=x onerror=\"document.title='run'\">",
        "..",
        "a/../b?view=disks&c=%41+d#e",
        "two\nlines\0\u{202e}reversed",
        "قراءة 📦",
        "",
    ];
    short.map(String::from).into_iter().chain(["é".repeat(16_000)]).collect()
}
