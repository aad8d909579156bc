//! The `--server.tls.*` flags.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use harness::{Exporter, PATIENCE, wait_until};
use openssl::ssl::{SslConnector, SslMethod};

use crate::lab::{Authority, Leaf, file};
use crate::run::{ignored, kafka_exporter, unused_address};

/// Whether a client that trusts `authority` gets the metrics.
fn is_served(exporter: &Exporter, authority: &Authority, identity: Option<&Leaf>) -> bool {
    let mut connector = SslConnector::builder(SslMethod::tls()).unwrap();
    connector.cert_store_mut().add_cert(authority.certificate().clone()).unwrap();
    if let Some(identity) = identity {
        connector.set_certificate(&identity.certificate).unwrap();
        connector.set_private_key(&identity.key).unwrap();
    }
    let socket = TcpStream::connect(exporter.address()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let Ok(mut stream) = connector.build().connect("broker.test", socket) else { return false };
    let mut status = [0; 12];
    stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: broker.test\r\n\r\n").is_ok()
        && stream.read_exact(&mut status).is_ok()
        && &status == b"HTTP/1.1 200"
}

/// As the prometheus-community chart passes them.
fn flags(authority: &Authority, is_mutual: bool) -> [String; 4] {
    let server = authority.issue_to_broker();
    [
        format!("--server.tls.ca-file={}", authority.file().display()),
        format!("--server.tls.cert-file={}", file(server.certificate_pem()).display()),
        format!("--server.tls.key-file={}", file(server.key_pem()).display()),
        format!("--server.tls.mutual-auth-enabled={is_mutual}"),
    ]
}

#[test]
fn mutual_tls_admits_only_the_authoritys_clients() {
    let authority = Authority::new("scrapers");
    let exporter = kafka_exporter(&unused_address())
        .args(flags(&authority, true))
        .args(["--server.tls.enabled"])
        .start();
    assert!(is_served(&exporter, &authority, Some(&authority.issue_to_client())));
    assert!(!is_served(&exporter, &authority, None));
    assert!(!is_served(&exporter, &authority, Some(&Authority::new("others").issue_to_client())));
}

#[test]
fn without_it_anyone_is_served_and_a_renewed_certificate_is_taken_up() {
    let (old, new) = (Authority::new("old"), Authority::new("new"));
    let flags = flags(&old, false);
    let exporter = kafka_exporter(&unused_address()).args(&flags).args(["--server.tls.enabled"]).start();
    assert!(is_served(&exporter, &old, None));

    let renewed = new.issue_to_broker();
    for (flag, pem) in [(&flags[1], renewed.certificate_pem()), (&flags[2], renewed.key_pem())] {
        fs::write(flag.split_once('=').unwrap().1, pem).unwrap();
    }
    wait_until("the new certificate is shown", || is_served(&exporter, &new, None));
}

#[test]
fn without_the_switch_it_serves_plain_http_as_kafka_exporter_does_and_says_so() {
    let exporter = kafka_exporter(&unused_address()).args(flags(&Authority::new("unused"), true)).start();
    assert_eq!(exporter.get("/metrics").status, 200);
    assert_eq!(ignored(&exporter).len(), 4);
    assert!(exporter.log().contains("served without TLS"), "{}", exporter.log());
}
