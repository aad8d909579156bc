//! `--web.config.file`: TLS, client certificates and passwords.

use std::fs;
use std::path::Path;

use harness::{Exporter, scratch_dir, wait_until};
use openssl::ssl::SslVersion;

use crate::certificates::{Identity, handshake};
use crate::client::{basic, connect, is_closed_by_server, read_head, send, status};
use crate::{HungBroker, outcome, plimsoll};

const TLS: &str = "tls_server_config:\n  cert_file: server.pem\n  key_file: server.key\n";

fn start(broker: &HungBroker, folder: &Path, web_config: &str) -> Exporter {
    let path = folder.join("web.yml");
    fs::write(&path, web_config).unwrap();
    broker.exporter().env("PLIMSOLL_WEB_CONFIG_FILE", path).start()
}

fn users(password: &str) -> String {
    let hash = bcrypt::hash_with_result(password, 4).unwrap().format_for_version(bcrypt::Version::TwoY);
    format!("basic_auth_users:\n  Prom.1: {hash}\n")
}

#[test]
fn only_a_trusted_certificate_with_an_allowed_name_may_scrape() {
    let (broker, folder, authority) = (HungBroker::new(), scratch_dir("web"), Identity::authority("ours"));
    authority.save(&folder, "ca");
    authority.issue("localhost").save(&folder, "server");
    let clients = "  client_ca_file: ca.pem\n  client_auth_type: RequireAndVerifyClientCert\n  client_allowed_sans: [prom]\n";
    let exporter = start(&broker, &folder, &format!("{TLS}{clients}"));

    let scrape = |identity: Option<Identity>| {
        status(handshake(authority.client(identity.as_ref()), exporter.address())?, "GET /metrics", "")
    };
    assert_eq!(scrape(None), None);
    assert_eq!(scrape(Some(authority.issue("other"))), None);
    assert_eq!(scrape(Some(Identity::authority("theirs").issue("prom"))), None);
    assert_eq!(status(connect(exporter.address()), "GET /metrics", ""), None);
    assert_eq!(scrape(Some(authority.issue("prom"))), Some(200));
}

#[test]
fn certificates_and_protocol_settings_change_without_a_signal() {
    let (broker, folder) = (HungBroker::new(), scratch_dir("web"));
    let (old, new) = (Identity::authority("old"), Identity::authority("new"));
    old.issue("localhost").save(&folder, "server");
    let suite =
        "  cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]\n  curve_preferences: [CurveP256]\n";
    let exporter = start(&broker, &folder, &format!("{TLS}{suite}"));
    let cipher_of_tls_1_2 = |authority: &Identity| {
        let mut client = authority.client(None);
        client.set_max_proto_version(Some(SslVersion::TLS1_2)).unwrap();
        Some(handshake(client, exporter.address())?.ssl().current_cipher()?.name())
    };
    assert_eq!(cipher_of_tls_1_2(&old), Some("ECDHE-ECDSA-AES256-GCM-SHA384"));

    fs::write(folder.join("server.key"), "half written").unwrap();
    wait_until("the broken key to be logged", || {
        exporter.log().contains("previous web config stays in force")
    });
    assert!(cipher_of_tls_1_2(&old).is_some());

    new.issue("localhost").save(&folder, "server");
    wait_until("the new certificate to be served", || cipher_of_tls_1_2(&new).is_some());
    fs::write(folder.join("web.yml"), format!("{TLS}  min_version: TLS13\n")).unwrap();
    wait_until("TLS 1.2 to be refused", || cipher_of_tls_1_2(&new).is_none());
    assert!(handshake(new.client(None), exporter.address()).is_some());
}

#[test]
fn a_password_guards_all_but_the_probes_until_it_is_changed() {
    let (broker, folder) = (HungBroker::new(), scratch_dir("web"));
    let headers = "http_server_config:\n  headers: { X-Frame-Options: deny }\n";
    let exporter = start(&broker, &folder, &format!("{}{headers}", users("007:é")));
    let right = basic("Prom.1", "007:é");
    for (line, header, expected) in [
        ("GET /metrics", &right, 200),
        ("GET /metrics", &basic("Prom.1", "007"), 401),
        ("GET /metrics", &basic("someone", "007:é"), 401),
        ("GET /metrics", &"Authorization: Basic ???\r\n".to_owned(), 401),
        ("GET /metrics", &String::new(), 401),
        ("GET /", &String::new(), 401),
        ("GET /absent", &String::new(), 401),
        ("GET /-/healthy", &String::new(), 200),
    ] {
        // The second verdict comes from memory.
        for _ in 0..2 {
            assert_eq!(status(connect(exporter.address()), line, header), Some(expected), "{line} {header}");
        }
    }
    let mut kept = connect(exporter.address());
    send(&mut kept, "HEAD /metrics", &right).unwrap();
    assert!(read_head(&mut kept).unwrap().contains("x-frame-options: deny"));

    fs::write(folder.join("next.yml"), users("new")).unwrap();
    fs::rename(folder.join("next.yml"), folder.join("web.yml")).unwrap();
    let scrape = |header: &str| status(connect(exporter.address()), "GET /metrics", header);
    wait_until("the new password to work", || scrape(&basic("Prom.1", "new")) == Some(200));
    assert_eq!(scrape(&right), Some(401));
    assert_ne!(status(&mut kept, "HEAD /metrics", &right), Some(200));
    assert!(is_closed_by_server(kept));
}

#[test]
fn a_reload_switches_a_protection_off_only_if_the_file_says_so() {
    let (broker, folder, authority) = (HungBroker::new(), scratch_dir("web"), Identity::authority("ours"));
    authority.save(&folder, "ca");
    authority.issue("localhost").save(&folder, "server");
    let (users, login) = (users("right"), basic("Prom.1", "right"));
    let clients = "  client_ca_file: ca.pem\n  client_auth_type: RequireAndVerifyClientCert\n";
    let exporter = start(&broker, &folder, &format!("{users}{TLS}{clients}"));
    let scrape = |identity: Option<Identity>, header: &str| {
        status(handshake(authority.client(identity.as_ref()), exporter.address())?, "GET /metrics", header)
    };
    let rewrite = |text: &str| fs::write(folder.join("web.yml"), text).unwrap();

    for (written_so_far, protection) in [
        (String::new(), "passwords"),
        (format!("{users}tls_server_config:\n"), "TLS"),
        (format!("{users}{TLS}"), "client certificates"),
    ] {
        rewrite(&written_so_far);
        wait_until("the refusal", || exporter.log().contains(&format!("would switch off {protection}")));
        assert_eq!(scrape(Some(authority.issue("prom")), &login), Some(200));
        assert_eq!(scrape(Some(authority.issue("prom")), ""), Some(401));
        assert_eq!(scrape(None, &login), None);
    }

    rewrite(&format!("basic_auth_users: {{}}\n{TLS}  client_auth_type: NoClientCert\n"));
    wait_until("TLS alone", || scrape(None, "") == Some(200));
    rewrite("tls_server_config: {}\n");
    wait_until("plain HTTP", || status(connect(exporter.address()), "GET /metrics", "") == Some(200));
}

#[test]
fn empty_sections_mean_plain_http_for_anyone() {
    let broker = HungBroker::new();
    for text in
        ["", "tls_server_config:\nhttp_server_config:\nbasic_auth_users:\n", "tls_server_config: {}\n"]
    {
        let exporter = start(&broker, &scratch_dir("web"), text);
        assert_eq!(status(connect(exporter.address()), "GET /metrics", ""), Some(200), "{text}");
    }
}

#[test]
fn wrong_passwords_do_not_hold_up_a_scraper_that_has_logged_in() {
    let (broker, folder) = (HungBroker::new(), scratch_dir("web"));
    let costly = bcrypt::hash("other", 4).unwrap().replace("$04$", "$14$");
    let exporter = start(&broker, &folder, &format!("{}  slow: {costly}\n", users("right")));
    let scrape = || status(connect(exporter.address()), "GET /metrics", &basic("Prom.1", "right"));
    assert_eq!(scrape(), Some(200));

    let mut waiting: Vec<_> = (0..100).map(|_| connect(exporter.address())).collect();
    for (attempt, stream) in waiting.iter_mut().enumerate() {
        send(stream, "GET /metrics", &basic("slow", &attempt.to_string())).unwrap();
    }
    assert_eq!(scrape(), Some(200));
    let is_answered = |stream: &&std::net::TcpStream| {
        stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0])).is_ok()
    };
    assert!(waiting.iter().filter(is_answered).count() < waiting.len(), "the scrape waited for them all");
    assert!(fs::read_dir(format!("/proc/{}/task", exporter.id())).unwrap().count() < 20);
}

#[test]
fn settings_that_would_not_be_enforced_are_refused() {
    let (folder, authority) = (scratch_dir("web"), Identity::authority("ours"));
    authority.save(&folder, "ca");
    authority.issue("localhost").save(&folder, "server");
    for (text, expected) in [
        ("rate_limit: { interval: 1s }".to_owned(), "web.yml:1: rate_limit: not supported"),
        ("basic_auth_user: {}".to_owned(), "did you mean `basic_auth_users`?"),
        ("basic_auth_users: { a: hunter2 }".to_owned(), "not a bcrypt hash"),
        (users("x").replace("$04$", "$31$"), "cost must be from 4 to 14"),
        ("http_server_config: { http2: true }".to_owned(), "not supported"),
        ("http_server_config: { headers: { Content-Type: x } }".to_owned(), "only these headers"),
        ("tls_server_config: { min_version: TLS13 }".to_owned(), "`cert_file` is missing"),
        ("basic_auth_users: hunter2".to_owned(), "keys"),
        (TLS.replace("server.key", "ca.key"), "is not the key of"),
        (TLS.replace("server.pem", "server.key"), "holds no PEM certificate"),
        (format!("{TLS}  client_ca_file: ca.pem"), "clients would not be checked"),
        (format!("{TLS}  client_auth_type: RequireAndVerifyClientCert"), "needs `client_ca_file`"),
        (format!("{TLS}  client_auth_type: RequireAnyClientCert"), "verifies nothing"),
        (format!("{TLS}  min_version: TLS10"), "TLS12 or TLS13"),
        (format!("{TLS}  cipher_suites: [ROT13]"), "ROT13"),
    ] {
        fs::write(folder.join("web.yml"), &text).unwrap();
        let (status, output) =
            outcome(plimsoll(&["check-config", "--web.config.file=web.yml"]).current_dir(&folder));
        assert!(
            status == Some(2) && output.contains(expected) && !output.contains("hunter2"),
            "{text}: {output}"
        );
    }
}
