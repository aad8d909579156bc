//! The routes, and what badly behaved clients can and cannot do to a scrape.

use std::io::{Read, Write};

use harness::{http_get, wait_until};
use plimsoll::config::{MetricsConfig, WebConfig};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::{Broker, Snapshot};
use plimsoll::telemetry::Telemetry;
use plimsoll::web::{Policy, Server};

use crate::HungBroker;
use crate::client::{connect, is_closed_by_server, read_head, send, status};

const DOWN: &str = "plimsoll_up{kafka_cluster=\"test\"} 0\n";

#[test]
fn every_route_answers_while_the_first_poll_hangs() {
    let broker = HungBroker::new();
    let exporter = broker.exporter().args(["--web.telemetry-path=/kafka/metrics"]).start();
    for (line, expected) in [
        ("GET /-/healthy", 200),
        ("HEAD /-/ready", 200),
        ("HEAD /kafka/metrics", 200),
        ("GET /kafka/metrics?x=%", 200),
        ("POST /kafka/metrics", 405),
        ("GET /metrics", 404),
    ] {
        assert_eq!(status(connect(exporter.address()), line, ""), Some(expected), "{line}");
    }
    assert!(exporter.get("/").text().contains("href=\"./kafka/metrics\""));

    let get = |encoding| http_get(&exporter.url("/kafka/metrics"), &[("Accept-Encoding", encoding)]).unwrap();
    for (offer, encoding) in [("gzip", Some("gzip")), ("gzip;q=0, zstd", None)] {
        let response = get(offer);
        assert_eq!(response.header("content-encoding"), encoding);
        assert_eq!(response.header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
        assert!(response.text().contains(DOWN) && response.text().contains("plimsoll_build_info{"));
    }
}

#[test]
fn silent_clients_displace_neither_a_new_scrape_nor_a_kept_connection() {
    let broker = HungBroker::new();
    let exporter = broker.exporter().start();
    let mut kept = connect(exporter.address());
    assert_eq!(status(&mut kept, "HEAD /metrics", ""), Some(200));

    let mut silent: Vec<_> = (0..500).map(|_| connect(exporter.address())).collect();
    for stream in &mut silent {
        // Those that were closed to make room refuse it.
        stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: loc").ok();
    }
    assert!(exporter.scrape().text.contains(DOWN));
    assert_eq!(status(&mut kept, "HEAD /metrics", ""), Some(200));
    wait_until("the sockets to be capped", || exporter.open_sockets() < 270);
    assert!(exporter.log().contains("too many HTTP connections"));
    assert!(silent.into_iter().all(is_closed_by_server));
}

#[test]
fn oversized_and_malformed_requests_are_refused() {
    let broker = HungBroker::new();
    let exporter = broker.exporter().start();
    let padding = format!("Padding: {}\r\n", "x".repeat(64 << 10));
    // The refusal can be lost to the reset that unread bytes cause.
    assert!(matches!(status(connect(exporter.address()), "GET /metrics", &padding), Some(431) | None));
    assert_eq!(status(connect(exporter.address()), "GET \0", ""), Some(400));
    assert!(exporter.scrape().text.contains(DOWN));
}

/// The server runs in this process, since no cluster of a size fit for a test has a scrape that fills the
/// sockets' buffers.
#[test]
fn readers_that_stall_on_a_large_body_do_not_hold_up_a_scrape() {
    let store = SnapshotStore::new(Telemetry::new(), MetricsConfig::default());
    let broker =
        |id| Broker { id, address: Some("a:1".into()), rack: Some("r".repeat(8000)), ..Broker::default() };
    store.publish(Snapshot {
        cluster: "test".into(),
        brokers: (0..1000).map(broker).collect(),
        ..Snapshot::default()
    });
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(1)
        .enable_all()
        .build()
        .unwrap();
    let config = WebConfig { listen_address: "127.0.0.1:0".parse().unwrap(), ..WebConfig::default() };
    let server = runtime.block_on(Server::bind(&config, Policy::default(), store)).unwrap();
    let address = server.local_address().unwrap().to_string();
    runtime.spawn(server.run());

    let mut stalled: Vec<_> = (0..6).map(|_| connect(&address)).collect();
    for stream in &mut stalled {
        send(stream, "GET /metrics", "Connection: close\r\n").unwrap();
        read_head(stream).unwrap();
    }
    for encoding in ["identity", "gzip"] {
        let body =
            http_get(&format!("http://{address}/metrics"), &[("Accept-Encoding", encoding)]).unwrap().text();
        assert_eq!(body.matches("plimsoll_broker_info{").count(), 1000);
        assert!(body.contains("process_start_time_seconds "));
    }
    let mut rest = Vec::new();
    stalled[0].read_to_end(&mut rest).unwrap();
    assert!(rest.len() > 8_000_000 && rest.ends_with(b"\r\n0\r\n\r\n"), "a slow reader still gets it all");
}
