//! Each usual mistake gets a message that names its cause.

use std::io::{Read, Write};
use std::time::Duration;

use plimsoll::config::Security;
use plimsoll::model::Reason;
use serde_json::{Value, json};

use crate::lab::{Authority, Client, LAB, listener, refusal, security, serve};

fn trusting() -> Value {
    json!({"ca_file": LAB.authority.file()})
}

fn login(mechanism: &str) -> Value {
    json!({"mechanism": mechanism, "username": "mon", "password": "hunter2"})
}

#[test]
fn plaintext_against_a_tls_port() {
    refusal(&listener("TLS"), json!({}), Reason::Tls, "this port expects TLS");
}

#[test]
fn tls_against_a_plaintext_port() {
    for name in ["INTERNAL", "PLAIN"] {
        refusal(&listener(name), json!({"tls": trusting()}), Reason::Tls, "the port is plaintext");
    }
}

#[test]
fn an_untrusted_certificate() {
    refusal(&listener("TLS"), json!({"tls": true}), Reason::Tls, "put its issuer, \"lab authority\", in");
}

#[test]
fn a_certificate_for_another_name() {
    let address = listener("TLS").replace("127.0.0.1", "localhost");
    refusal(
        &address,
        json!({"tls": trusting()}),
        Reason::Tls,
        "is for 127.0.0.1, \"broker.test\", not this host",
    );
}

#[test]
fn a_missing_or_foreign_client_certificate() {
    let mut foreign = trusting();
    foreign["keystore_file"] = json!(Authority::new("other").issue_to_client().bundle_file());
    for tls in [trusting(), foreign] {
        let error = Client::new(&listener("MTLS"), &security(json!({ "tls": tls }))).log_in().unwrap_err();
        assert!(error.to_string().contains("client certificate"), "{error}");
    }
}

#[test]
fn no_login_where_one_is_needed() {
    refusal(&listener("PLAIN"), json!({}), Reason::Authentication, "needs a SASL login and offers PLAIN");
    refusal(&listener("SCRAM"), json!({"tls": trusting()}), Reason::Authentication, "SCRAM-SHA-512");
}

#[test]
fn a_login_where_none_is_taken() {
    refusal(
        &listener("INTERNAL"),
        json!({"sasl": login("plain")}),
        Reason::Authentication,
        "takes no SASL login",
    );
}

#[test]
fn the_wrong_mechanism() {
    let keys = json!({"sasl": login("scram-sha-512")});
    refusal(&listener("PLAIN"), keys, Reason::Authentication, "does not take SCRAM-SHA-512; it offers PLAIN");
}

#[test]
fn the_wrong_password() {
    for (name, keys) in [
        ("PLAIN", json!({"sasl": login("plain")})),
        ("SCRAM", json!({"tls": trusting(), "sasl": login("scram-sha-256")})),
    ] {
        let message =
            refusal(&listener(name), keys, Reason::Authentication, "check the user name and password");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_port_where_nothing_listens() {
    refusal(
        &format!("127.0.0.1:{}", harness::free_port()),
        json!({}),
        Reason::Unreachable,
        "connection refused",
    );
}

#[test]
fn a_port_that_is_not_kafka() {
    for (greeting, cause) in [
        ("HTTP/1.1 400 Bad Request\r\n\r\n", "speaks HTTP, not Kafka"),
        ("SSH-2.0-OpenSSH_9.2\r\n", "speaks SSH, not Kafka"),
        ("-ERR unknown command\r\n", "speaks another protocol, not Kafka"),
    ] {
        let address = serve(move |mut socket| {
            socket.write_all(greeting.as_bytes()).unwrap();
            let _ = socket.read_to_end(&mut Vec::new());
        });
        refusal(&address, json!({}), Reason::Malformed, cause);
    }
    refusal(&serve(drop), json!({}), Reason::Unreachable, "or it is not Kafka");
}

#[test]
fn a_port_that_never_answers() {
    let address = serve(|mut socket| drop(socket.read_to_end(&mut Vec::new())));
    let mut client = Client::new(&address, &Security::default());
    client.patience = Duration::from_millis(500);
    // On a slow machine, the deadline can pass before the connection is even made.
    let error = harness::wait_for("a timeout after connecting", || match client.log_in().unwrap_err() {
        error if error.reason() == Reason::Timeout => Ok(error),
        error => Err(error),
    });
    assert!(error.to_string().contains("connected, but got no answer"), "{error}");
}
