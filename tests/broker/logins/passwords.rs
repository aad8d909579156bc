//! PLAIN and SCRAM.

use std::{fs, thread};

use harness::{Kafka, Version, output_of};
use plimsoll::config::Security;
use serde_json::json;

use crate::lab::{
    Client, LAB, PLAIN_PASSWORD, SCRAM_PASSWORD, SESSION, both_log_in, file, listener, security,
};

#[test]
fn plain_works_with_a_password_that_looks_like_a_number() {
    let keys = json!({"sasl": {"mechanism": "plain", "username": "mon", "password": PLAIN_PASSWORD}});
    both_log_in(&listener("PLAIN"), &security(keys));
}

#[test]
fn both_scram_hashes_work_with_an_awkward_password_from_a_file() {
    for (mechanism, ending) in [("SCRAM-SHA-256", "\n"), ("SCRAM-SHA-512", "\r\n")] {
        let password = json!({"file": file(format!("{SCRAM_PASSWORD}{ending}"))});
        let keys = json!({"tls": {"ca_file": LAB.authority.file()},
            "sasl": {"mechanism": mechanism, "username": "mon", "password": password}});
        both_log_in(&listener("SCRAM"), &security(keys));
    }
}

#[test]
fn the_oldest_supported_broker_takes_our_login() {
    let jaas = "org.apache.kafka.common.security.plain.PlainLoginModule required user_mon=\"pw\";";
    let kafka = Kafka::builder()
        .version(Version::V2_8)
        .listener("PLAIN", "SASL_PLAINTEXT")
        .property("listener.name.plain.sasl.enabled.mechanisms", "PLAIN")
        .property("listener.name.plain.plain.sasl.jaas.config", jaas)
        .start();
    let keys = json!({"sasl": {"mechanism": "plain", "username": "mon", "password": "pw"}});
    both_log_in(&kafka.listener(1, "PLAIN"), &security(keys));
}

#[test]
fn one_properties_file_serves_kafkas_own_tool_and_both_clients() {
    let in_jaas = SCRAM_PASSWORD.replace('\\', r"\\").replace('"', "\\\"");
    let properties = file(format!(
        "# Monitoring\r\nsecurity.protocol = SASL_SSL\r\nsasl.mechanism=SCRAM-SHA-512\r\n\
         ssl.truststore.type=PEM\r\nssl.truststore.location={}\r\n\
         sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n\
         \tusername='mon' \\\r\n\tpassword=\"{}\";\r\n",
        LAB.authority.file().display(),
        in_jaas.replace('\\', r"\\"),
    ));
    let mut tool = Version::LATEST.java();
    tool.args(["org.apache.kafka.tools.TopicCommand", "--list", "--bootstrap-server", &listener("SCRAM")]);
    output_of(tool.arg("--command-config").arg(&properties));
    both_log_in(&listener("SCRAM"), &Security::from_properties(&properties).unwrap().security);
}

#[test]
fn a_replaced_password_file_is_used_by_the_next_connection() {
    let password = file("outdated");
    let keys = json!({"sasl": {"mechanism": "plain", "username": "mon", "password": {"file": password}}});
    let client = Client::new(&listener("PLAIN"), &security(keys));
    client.log_in().unwrap_err();
    fs::write(password, PLAIN_PASSWORD).unwrap();
    client.log_in().unwrap();
}

#[test]
fn a_session_is_renewed_on_the_same_connection_before_its_end_or_after_lying_idle() {
    let keys = json!({"sasl": {"mechanism": "scram-sha-512", "username": "mon", "password": SCRAM_PASSWORD}});
    let client = Client::new(&listener("BRIEF"), &security(keys));
    let mut connection = client.connect().unwrap();
    // The broker's own clock is the subject here, so there is no condition to wait for instead.
    for pause in [SESSION.mul_f32(0.8), SESSION.mul_f32(1.1)] {
        thread::sleep(pause);
        client.ask(&mut connection).unwrap();
    }
    assert_eq!((client.sent("ApiVersions"), client.sent("SaslHandshake")), (1.0, 3.0));
}
