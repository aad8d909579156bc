//! OAUTHBEARER, with tokens from an issuer or a file.

use std::{fs, thread};

use harness::PATIENCE;
use plimsoll::config::Security;
use plimsoll::kafka::application;
use plimsoll::model::Reason;
use rdkafka::producer::FutureRecord;
use serde_json::{Value, json};

use crate::lab::{
    CLIENT_SECRET, Client, Issuer, LAB, SESSION, both_log_in, file, listener, refusal, security, unsigned_jwt,
};

fn over_tls(sasl: Value) -> Value {
    json!({"tls": {"ca_file": LAB.authority.file()}, "sasl": sasl})
}

#[test]
fn one_token_from_the_issuer_serves_every_connection_of_both_clients() {
    let issuer = Issuer::start();
    let client = Client::new(&listener("OAUTH"), &security(over_tls(issuer.login())));
    client.log_in().unwrap();
    client.log_in().unwrap();
    client.log_in_with_librdkafka();

    let granted = &issuer.state().granted;
    assert_eq!(granted.len(), 1);
    assert!(granted[0].0.contains("scope=kafka"));
}

#[test]
fn an_issuer_that_wants_the_secret_in_the_form_gets_it_there() {
    let issuer = Issuer::start();
    issuer.state().wants_form = true;
    both_log_in(&listener("OAUTH"), &security(over_tls(issuer.login())));
}

/// A login as Strimzi's handler takes it, with the issuer's authority written in place.
fn strimzi_login(issuer: &Issuer, options: &str) -> Security {
    let properties = format!(
        "security.protocol=SASL_SSL\nssl.truststore.location={}\nsasl.mechanism=OAUTHBEARER\n\
         sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n\
         sasl.jaas.config=M required oauth.token.endpoint.uri={} oauth.ssl.truststore.type=PEM \
         oauth.ssl.truststore.certificates=\"{}\" {options};",
        LAB.authority.file().display(),
        issuer.login()["token_url"],
        LAB.authority.pem().replace('\n', " "),
    );
    Security::from_properties(&file(properties)).unwrap().security
}

#[test]
fn the_password_grant_logs_in_as_the_user_and_never_as_the_client() {
    let issuer = Issuer::start();
    let user = "oauth.password.grant.username=ana oauth.password.grant.password";
    let client = format!("oauth.client.id=mon oauth.client.secret=\"{CLIENT_SECRET}\"");
    for client in [&client, "oauth.client.id=public"] {
        both_log_in(&listener("OAUTH"), &strimzi_login(&issuer, &format!("{client} {user}=right")));
    }
    let wrong = strimzi_login(&issuer, &format!("{client} {user}=hunter2"));
    let message = Client::new(&listener("OAUTH"), &wrong).log_in().unwrap_err().to_string();
    assert!(message.contains("check the user name, password") && !message.contains("hunter2"), "{message}");

    let state = issuer.state();
    assert_eq!((state.granted.len(), state.refused_grants), (2, 1));
    assert!(state.granted.iter().all(|(request, _)| request.contains("grant_type=password&username=ana")));
}

#[test]
fn the_broker_accepts_our_extensions() {
    let sasl = json!({"mechanism": "oauthbearer", "token": unsigned_jwt("mon", 3600),
        "extensions": {"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}});
    Client::new(&listener("OAUTH"), &security(over_tls(sasl))).log_in().unwrap();
}

#[test]
fn a_token_file_is_read_anew_for_each_login() {
    let token = file(unsigned_jwt("mon", -600));
    let keys = over_tls(json!({"mechanism": "oauthbearer", "token": {"file": token}}));
    let client = Client::new(&listener("OAUTH"), &security(keys));
    assert!(client.log_in().unwrap_err().to_string().contains("the token expired"));

    fs::write(token, unsigned_jwt("mon", 3600) + "\n").unwrap();
    client.log_in().unwrap();
    client.log_in_with_librdkafka();
}

#[test]
fn a_new_subject_costs_a_new_connection_but_no_request() {
    let token = file(unsigned_jwt("first", 3600));
    let keys = json!({"sasl": {"mechanism": "oauthbearer", "token": {"file": token}}});
    let client = Client::new(&listener("BRIEF"), &security(keys));
    let mut connection = client.connect().unwrap();

    fs::write(token, unsigned_jwt("second", 3600)).unwrap();
    thread::sleep(SESSION);
    client.ask(&mut connection).unwrap();
    assert_eq!((client.sent("ApiVersions"), client.sent("Metadata")), (2.0, 1.0));
}

#[test]
fn each_refusal_says_whose_it_is_and_keeps_the_secret() {
    let issuer = Issuer::start();
    let changed = |key: &str, value: Value| {
        let mut login = issuer.login();
        login[key] = value;
        login
    };
    let nobody = format!("https://127.0.0.1:{}/token?key=hunter2", harness::free_port());
    for (sasl, cause) in [
        (changed("client_secret", json!("hunter2")), "answered 401 Unauthorized (invalid_client)"),
        (changed("token_ca_file", Value::Null), "certificate verify failed"),
        (changed("token_url", json!(nobody)), "the token issuer 127.0.0.1 cannot be reached"),
        (json!({"mechanism": "oauthbearer", "token": "hunter2"}), "the broker refused the OAUTHBEARER login"),
    ] {
        let message = refusal(&listener("OAUTH"), over_tls(sasl), Reason::Authentication, cause);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn the_producer_draws_on_our_tokens_too() {
    LAB.kafka.create_topic("produced", 1);
    let token = unsigned_jwt("mon", 3600);
    let keys = over_tls(json!({"mechanism": "oauthbearer", "token": token}));
    let client = Client::new(&listener("OAUTH"), &security(keys));
    let producer =
        application::producer(&client.connector, std::slice::from_ref(&client.address), &[]).unwrap();
    let delivery = producer.send(FutureRecord::<(), _>::to("produced").payload("hello"), PATIENCE);
    tokio::runtime::Runtime::new().unwrap().block_on(delivery).unwrap();
    assert_eq!(LAB.kafka.end_offsets("produced"), [1]);
}
