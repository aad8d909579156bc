//! Key stores and truststores: JKS, JCEKS, PKCS#12, PEM and DER.

use std::fs;

use fastrand::Rng;
use harness::scratch_dir;
use openssl::sha::sha1;
use plimsoll::config::Secret;
use plimsoll::config::security::{Identity, Tls};

use crate::mutate::mutate;
use crate::runner::{Target, pick, samples};

const PASSWORD: &str = "fuzz-password";
const DIGEST_BYTES: usize = 20;
const PEM_WORDS: [&[u8]; 7] = [
    b"\n",
    b" ",
    b":",
    b"=",
    b"-----BEGIN CERTIFICATE-----",
    b"-----END PRIVATE KEY-----",
    b"Proc-Type: 4,ENCRYPTED\n",
];

#[test]
fn no_store_causes_a_panic_or_pairs_a_key_with_another_certificate() {
    let path = scratch_dir("fuzz").join("store");
    let (store, password) = (Secret::File(path.clone()), Some(Secret::Literal(PASSWORD.into())));
    let identity =
        Identity { cert: None, key: store.clone(), store_password: password.clone(), key_password: None };
    let tls = Tls { ca: vec![store], ca_password: password, identity: Some(identity), ..Tls::default() };
    let read = |input: &[u8]| {
        fs::write(&path, input).unwrap();
        match tls.client_key() {
            Ok(client) => {
                assert!(client.is_some_and(|it| it.certificate.public_key().unwrap().public_eq(&it.key)))
            }
            Err(error) => assert!(!error.to_string().contains(PASSWORD), "{error}"),
        }
        tls.authorities().is_ok_and(|found| found.is_some_and(|certificates| !certificates.is_empty()))
    };

    let samples = samples("stores");
    for (name, sample) in &samples {
        assert!(
            read(sample) && tls.client_key().is_ok() == name.starts_with("key."),
            "{name} cannot be read"
        );
    }
    let generate = |random: &mut Rng| {
        let (name, sample) = pick(random, &samples);
        match name.rsplit('.').next() {
            Some("jks" | "jceks") if random.u8(..10) > 0 => {
                with_digest(mutate(random, &sample[..sample.len() - DIGEST_BYTES], &[]))
            }
            Some("pem") => mutate(random, sample, &PEM_WORDS),
            _ => mutate(random, sample, &[]),
        }
    };
    Target { name: "stores", inputs: 1_500, memory_limit: 4 << 20 }.run(generate, read);
}

/// Ends a Java store as keytool would, so that damage inside it is not caught at once.
fn with_digest(content: Vec<u8>) -> Vec<u8> {
    let password = Vec::from_iter(PASSWORD.encode_utf16().flat_map(u16::to_be_bytes));
    let digest = sha1(&[&password, &b"Mighty Aphrodite"[..], &content].concat());
    [content, digest.to_vec()].concat()
}
