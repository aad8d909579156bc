//! The broker, authority, issuer and KDC that the login tests share.

mod clients;
mod http;
#[cfg(any(feature = "kerberos", feature = "aws-iam"))]
mod isolation;
mod issuer;
#[cfg(feature = "kerberos")]
mod kdc;
mod pki;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use harness::{Kafka, scratch_dir};

pub use self::clients::{Client, both_log_in, refusal, security};
pub use self::http::serve;
#[cfg(feature = "aws-iam")]
pub use self::http::serve_http;
#[cfg(any(feature = "kerberos", feature = "aws-iam"))]
pub use self::isolation::in_own_process;
pub use self::issuer::{CLIENT_SECRET, Issuer, unsigned_jwt};
pub use self::pki::{Authority, Leaf};

/// Holds each character that some layer of quoting would alter.
pub const SCRAM_PASSWORD: &str = r#"0"0'7 +$HOME\n;"#;
pub const PLAIN_PASSWORD: &str = "007007007007007";
/// How long a login to the `BRIEF` listener lasts.
pub const SESSION: Duration = Duration::from_secs(5);

pub struct Lab {
    pub kafka: Kafka,
    pub authority: Authority,
    /// The `CHAIN` listener shows `chain_broker`, which this one issued.
    pub intermediate: Authority,
    pub chain_broker: Leaf,
    #[cfg(feature = "kerberos")]
    pub kdc: kdc::Kdc,
}

pub static LAB: LazyLock<Lab> = LazyLock::new(|| {
    let authority = Authority::new("lab authority");
    let intermediate = authority.intermediate();
    let chain_broker = intermediate.issue_to_broker();
    let chain = file(chain_broker.key_pem() + &chain_broker.certificate_pem() + &intermediate.pem());
    let module =
        |name: &str, options: &str| format!("org.apache.kafka.common.security.{name} required {options};");
    let plain = module("plain.PlainLoginModule", &format!("user_mon=\"{PLAIN_PASSWORD}\""));
    let bearer = module("oauthbearer.OAuthBearerLoginModule", "unsecuredLoginStringClaim_sub=\"broker\"");

    let mut builder = Kafka::builder()
        .listener("TLS", "SSL")
        .listener("MTLS", "SSL")
        .listener("CHAIN", "SSL")
        .property("listener.name.chain.ssl.keystore.location", chain.display())
        .listener("LOST", "PLAINTEXT")
        .advertise(1, "LOST", &format!("127.0.0.1:{}", harness::free_port()))
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.location", authority.issue_to_broker().bundle_file().display())
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.location", authority.file().display())
        .property("listener.name.mtls.ssl.client.auth", "required")
        .property("listener.name.brief.oauthbearer.connections.max.reauth.ms", SESSION.as_millis())
        .property("listener.name.brief.scram-sha-512.connections.max.reauth.ms", SESSION.as_millis());
    let scram = module("scram.ScramLoginModule", "");
    for (listener, protocol, mechanisms) in [
        ("PLAIN", "SASL_PLAINTEXT", vec![("PLAIN", &plain)]),
        ("SCRAM", "SASL_SSL", vec![("SCRAM-SHA-256", &scram), ("SCRAM-SHA-512", &scram)]),
        ("OAUTH", "SASL_SSL", vec![("OAUTHBEARER", &bearer)]),
        ("BRIEF", "SASL_PLAINTEXT", vec![("OAUTHBEARER", &bearer), ("SCRAM-SHA-512", &scram)]),
    ] {
        let prefix = format!("listener.name.{}", listener.to_lowercase());
        let names: Vec<_> = mechanisms.iter().map(|(name, _)| *name).collect();
        builder = builder
            .listener(listener, protocol)
            .property(&format!("{prefix}.sasl.enabled.mechanisms"), names.join(","));
        for (name, jaas) in mechanisms {
            builder = builder.property(&format!("{prefix}.{}.sasl.jaas.config", name.to_lowercase()), jaas);
        }
    }
    for hash in ["256", "512"] {
        builder = builder
            .format_args(&["--add-scram", &format!("SCRAM-SHA-{hash}=[name=mon,password={SCRAM_PASSWORD}]")]);
    }
    #[cfg(feature = "kerberos")]
    let kdc = kdc::Kdc::start();
    #[cfg(feature = "kerberos")]
    let builder = kdc.add_listener(builder, "KERBEROS");
    Lab {
        kafka: builder.start(),
        authority,
        intermediate,
        chain_broker,
        #[cfg(feature = "kerberos")]
        kdc,
    }
});

pub fn listener(name: &str) -> String {
    LAB.kafka.listener(1, name)
}

/// A new file. Its name says nothing of its format.
pub fn file(content: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch_dir("login").join("file");
    fs::write(&path, content).unwrap();
    path
}
