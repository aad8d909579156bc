//! TLS and mutual TLS, from each kind of file that certificates come in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{output_of, scratch_dir};
use openssl::pkcs12::Pkcs12;
use openssl::symm::Cipher;
use plimsoll::config::Security;
use plimsoll::kafka::application;
use plimsoll::model::Reason;
use serde_json::{Value, json};

use crate::lab::{Authority, Client, LAB, Leaf, both_log_in, file, listener, refusal, security, serve};

const STORE_PASSWORD: &str = "store-hunter2";
const KEY_PASSWORD: &str = "key-hunter2";

#[track_caller]
fn mutual_tls_works(mut tls: Value) {
    if tls["ca_file"].is_null() {
        tls["ca_file"] = json!(LAB.authority.file());
    }
    both_log_in(&listener("MTLS"), &security(json!({ "tls": tls })));
}

#[track_caller]
fn check_says(tls: Value, cause: &str) {
    let message = security(json!({ "tls": tls })).check().unwrap_err().to_string();
    assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
}

fn pkcs12(leaf: &Leaf) -> PathBuf {
    let archive =
        Pkcs12::builder().name("mon").pkey(&leaf.key).cert(&leaf.certificate).build2(STORE_PASSWORD);
    file(archive.unwrap().to_der().unwrap())
}

fn keytool(args: &[&str], input: &Path, store_type: &str) -> PathBuf {
    let store = scratch_dir("keytool").join("store");
    let mut keytool = Command::new("keytool");
    keytool.args(args).arg(input).args(["-noprompt", "-storetype", store_type, "-storepass", STORE_PASSWORD]);
    output_of(keytool.arg("-keystore").arg(&store));
    store
}

#[test]
fn an_authority_alone_is_enough_as_pem_der_or_a_bundle_saved_on_windows() {
    let bundle = format!("\u{feff}# ours\n{}\n{}", Authority::new("other").pem(), LAB.authority.pem());
    let der = LAB.authority.certificate().to_der().unwrap();
    for ca in [LAB.authority.file(), file(der), file(bundle.replace('\n', "\r\n"))] {
        both_log_in(&listener("TLS"), &security(json!({"tls": {"ca_file": ca}})));
    }
}

#[test]
fn a_pem_key_works_plain_encrypted_or_bundled() {
    let leaf = LAB.authority.issue_to_client();
    let cert = file(leaf.certificate_pem());
    mutual_tls_works(json!({"cert_file": cert, "key_file": file(leaf.key_pem())}));
    mutual_tls_works(json!({"keystore_file": leaf.bundle_file()}));

    let (cipher, password) = (Cipher::aes_256_cbc(), KEY_PASSWORD.as_bytes());
    let pkcs8 = leaf.key.private_key_to_pem_pkcs8_passphrase(cipher, password);
    let traditional = leaf.key.ec_key().unwrap().private_key_to_pem_passphrase(cipher, password);
    let mut legacy = Command::new("openssl");
    legacy.args([
        "pkcs8",
        "-topk8",
        "-v1",
        "PBE-SHA1-RC4-128",
        "-provider",
        "legacy",
        "-provider",
        "default",
    ]);
    legacy.args(["-passout", &format!("pass:{KEY_PASSWORD}"), "-in"]).arg(file(leaf.key_pem()));
    for key in [pkcs8.unwrap(), traditional.unwrap(), output_of(&mut legacy).into()].map(file) {
        let password = json!({"file": file(format!("{KEY_PASSWORD}\n"))});
        mutual_tls_works(json!({"cert_file": cert, "key_file": key, "key_password": password}));
        check_says(json!({"cert_file": cert, "key_file": key}), "is encrypted; set `key_password`");
        check_says(
            json!({"cert_file": cert, "key_file": key, "key_password": "hunter2"}),
            "does not decrypt",
        );
    }
}

#[test]
fn a_chain_is_sent_whatever_its_order_in_the_file() {
    let intermediate = LAB.authority.intermediate();
    let leaf = intermediate.issue_to_client();
    let chain = file(intermediate.pem() + &leaf.certificate_pem());
    mutual_tls_works(json!({"cert_file": chain, "key_file": file(leaf.key_pem())}));
}

#[test]
fn pkcs12_works_with_todays_ciphers_and_with_java_8s() {
    let leaf = LAB.authority.issue_to_client();
    let legacy = file("");
    let mut export = Command::new("openssl");
    export.args(["pkcs12", "-export", "-legacy", "-passout", &format!("pass:{STORE_PASSWORD}"), "-in"]);
    output_of(export.arg(leaf.bundle_file()).arg("-out").arg(&legacy));
    let trust = keytool(&["-importcert", "-file"], &LAB.authority.file(), "PKCS12");

    for store in [pkcs12(&leaf), legacy] {
        mutual_tls_works(json!({"ca_file": trust, "ca_password": STORE_PASSWORD,
            "keystore_file": store, "keystore_password": STORE_PASSWORD}));
        check_says(json!({"keystore_file": store}), "PKCS#12 file needs its password");
        check_says(
            json!({"keystore_file": store, "keystore_password": "hunter2"}),
            "does not open this PKCS#12",
        );
    }
}

#[test]
fn jks_and_jceks_made_by_keytool_work() {
    let convert = [
        "-importkeystore",
        "-srcalias",
        "mon",
        "-srcstorepass",
        STORE_PASSWORD,
        "-destkeypass",
        KEY_PASSWORD,
        "-srckeystore",
    ];
    let source = pkcs12(&LAB.authority.issue_to_client());
    for store_type in ["JKS", "JCEKS"] {
        let trust = keytool(&["-importcert", "-file"], &LAB.authority.file(), store_type);
        let store = keytool(&convert, &source, store_type);

        mutual_tls_works(json!({"ca_file": trust,
            "keystore_file": store, "keystore_password": STORE_PASSWORD, "key_password": KEY_PASSWORD}));
        check_says(json!({"ca_file": trust, "ca_password": "hunter2"}), "does not open this JKS");
        check_says(json!({"keystore_file": store, "keystore_password": STORE_PASSWORD}), "key password");
        check_says(json!({"keystore_file": trust, "keystore_password": STORE_PASSWORD}), "no private key");
    }
}

#[test]
fn a_pkcs12_truststore_without_a_password_opens_with_or_without_one() {
    let unprotected = [
        "-J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE",
        "-J-Dkeystore.pkcs12.macAlgorithm=NONE",
        "-importcert",
        "-file",
    ];
    let trust = keytool(&unprotected, &LAB.authority.file(), "PKCS12");
    for tls in [json!({"ca_file": trust}), json!({"ca_file": trust, "ca_password": "changeit"})] {
        both_log_in(&listener("TLS"), &security(json!({ "tls": tls })));
    }
}

#[test]
fn a_keystore_that_also_holds_many_authorities_sends_only_its_own_chain() {
    let others: String = (0..12).map(|number| Authority::new(&format!("other {number}")).pem()).collect();
    let leaf = LAB.intermediate.issue_to_client();
    let store = file(others + &leaf.key_pem() + &leaf.certificate_pem() + &LAB.intermediate.pem());
    mutual_tls_works(json!({"keystore_file": store}));
}

#[test]
fn pem_written_into_a_properties_file_works() {
    let leaf = LAB.authority.issue_to_client();
    let inline = |pem: String| pem.trim().replace('\n', " \\\n  ");
    let properties = format!(
        "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.certificates={}\n\
         ssl.keystore.type=PEM\nssl.keystore.certificate.chain={}\nssl.keystore.key={}\n",
        inline(LAB.authority.pem()),
        inline(leaf.certificate_pem()),
        inline(leaf.key_pem()),
    );
    both_log_in(&listener("MTLS"), &Security::from_properties(&file(properties)).unwrap().security);
}

#[test]
fn the_wrong_file_is_named_for_what_it_is() {
    let authority = Authority::new("any");
    let (ours, other) = (authority.issue_to_client(), authority.issue_to_client());
    let cert = file(ours.certificate_pem());
    check_says(json!({"cert_file": cert, "key_file": file(other.key_pem())}), "belongs to no certificate");
    check_says(json!({"cert_file": cert, "key_file": cert}), "no private key");
    check_says(json!({"ca_file": file(ours.key_pem())}), "no certificate");
    check_says(json!({"ca_file": file("")}), "not PEM");
    check_says(json!({"ca_file": file(authority.pem().replace("MII", "MI"))}), "damaged");
    let secret_key_entry = file([0xce, 0xce, 0xce, 0xce, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3]);
    check_says(json!({"keystore_file": secret_key_entry}), "keytool -importkeystore");
}

#[test]
fn verification_is_relaxed_only_as_far_as_asked() {
    let by_other_name = listener("TLS").replace("127.0.0.1", "localhost");
    let (ca, other_ca) = (LAB.authority.file(), Authority::new("other").file());
    both_log_in(&by_other_name, &security(json!({"tls": {"ca_file": ca, "verify_hostname": false}})));
    both_log_in(&by_other_name, &security(json!({"tls": {"insecure_skip_verify": true}})));
    refusal(
        &by_other_name,
        json!({"tls": {"ca_file": other_ca, "verify_hostname": false}}),
        Reason::Tls,
        "not trusted",
    );
    refusal(
        &listener("TLS"),
        json!({"tls": {"ca_file": ca, "server_name": "x.test"}}),
        Reason::Tls,
        "not this host",
    );

    let renamed =
        Client::new(&by_other_name, &security(json!({"tls": {"ca_file": ca, "server_name": "broker.test"}})));
    renamed.log_in().unwrap();
    let refused = application::consumer(&renamed.connector, &[], &[]).err().unwrap();
    assert!(refused.to_string().contains("tls.server_name"), "{refused}");
}

#[test]
fn librdkafka_cannot_be_given_security_settings_of_its_own() {
    let client = Client::new(&listener("INTERNAL"), &Security::default());
    let refused =
        application::producer(&client.connector, &[], &[("enable.ssl.certificate.verification", "false")]);
    assert!(refused.err().unwrap().to_string().contains("only one of our two clients"));
}

#[test]
fn an_expired_broker_certificate_is_named() {
    let authority = Authority::new("any");
    let acceptor = authority.issue_expired_to_broker().acceptor();
    let address = serve(move |socket| drop(acceptor.accept(socket)));
    refusal(&address, json!({"tls": {"ca_file": authority.file()}}), Reason::Tls, "out of date");
}

#[test]
fn replaced_files_are_used_once_certificate_and_key_match_again() {
    let (expired, fresh) = (LAB.authority.issue_expired_to_client(), LAB.authority.issue_to_client());
    let (cert, key) = (file(expired.certificate_pem()), file(expired.key_pem()));
    let keys = json!({"tls": {"ca_file": LAB.authority.file(), "cert_file": cert, "key_file": key}});
    let client = Client::new(&listener("MTLS"), &security(keys));
    assert!(client.log_in().unwrap_err().to_string().contains("client certificate"));

    fs::write(&cert, fresh.certificate_pem()).unwrap();
    fs::write(&key, fresh.key_pem()).unwrap();
    client.log_in().unwrap();
    client.log_in_with_librdkafka();

    fs::write(&cert, LAB.authority.issue_to_client().certificate_pem()).unwrap();
    client.log_in().expect("half a rotation leaves the last good pair in use");
    client.log_in_with_librdkafka();
}
