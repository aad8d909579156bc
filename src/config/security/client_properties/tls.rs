//! The `ssl.*` properties, under Java's names and librdkafka's.

use super::options::{Options, unsupported};
use crate::config::secret::Secret;
use crate::config::security::tls::{Identity, Tls, Verify};

/// The types of store that are files. Others, such as PKCS11, are devices or belong to the operating system.
const FILE_TYPES: [&str; 4] = ["JKS", "JCEKS", "PKCS12", "PEM"];

pub(super) fn read(properties: &mut Options) -> Result<Tls, String> {
    refuse_other_sources(properties)?;
    let verify = if properties.remove_if("enable.ssl.certificate.verification", &["false", "f", "0"]) {
        Verify::Nothing
    } else if properties.remove_if("ssl.endpoint.identification.algorithm", &["", "none"]) {
        Verify::Chain
    } else {
        Verify::ChainAndName
    };
    Ok(Tls {
        ca: authorities(properties),
        ca_password: properties.literal(&["ssl.truststore.password"]),
        crl: properties.text(&["ssl.crl.location"]).map(Into::into),
        identity: identity(properties)?,
        server_name: None,
        verify,
    })
}

/// We cannot read certificates and keys that come from Java code or from a device.
fn refuse_other_sources(properties: &mut Options) -> Result<(), String> {
    for store in ["ssl.truststore", "ssl.keystore"] {
        let location = properties.0.get(&format!("{store}.location"));
        let has_file = location.is_some_and(|path| !path.is_empty() && path != "NONE");
        let key = format!("{store}.type");
        if !has_file && !properties.remove_if(&key, &FILE_TYPES) && properties.text(&[&key]).is_some() {
            return Err(format!("{key} must be {}; export the store to such a file", FILE_TYPES.join(", ")));
        }
    }
    let factory = "ssl.engine.factory.class";
    if properties.text(&[factory]).is_some_and(|class| !class.contains("org.apache.kafka.")) {
        return Err(unsupported(factory));
    }
    properties.unread("ssl.engine.location", &[]).map_or(Ok(()), |name| Err(unsupported(name)))
}

fn authorities(properties: &mut Options) -> Vec<Secret> {
    let inline = properties.literal(&["ssl.truststore.certificates"]);
    match inline.or(properties.file(&["ssl.truststore.location"])) {
        Some(truststore) => vec![truststore],
        None => librdkafka_authorities(properties, "ssl"),
    }
}

/// librdkafka trusts both `ca.location` and `ca.pem`. The location `probe` means the system's authorities.
pub(super) fn librdkafka_authorities(properties: &mut Options, section: &str) -> Vec<Secret> {
    let location = properties.text(&[&format!("{section}.ca.location")]).filter(|path| path != "probe");
    let file = location.map(|path| Secret::File(path.into()));
    file.into_iter().chain(properties.literal(&[&format!("{section}.ca.pem")])).collect()
}

fn identity(properties: &mut Options) -> Result<Option<Identity>, String> {
    let cert = properties.literal(&["ssl.keystore.certificate.chain", "ssl.certificate.pem"]);
    let cert = cert.or(properties.file(&["ssl.certificate.location"]));
    let key = properties.literal(&["ssl.keystore.key", "ssl.key.pem"]);
    let key = key.or(properties.file(&["ssl.key.location"]));
    let key_password = properties.literal(&["ssl.key.password"]);
    match (cert, key, properties.file(&["ssl.keystore.location"])) {
        (None, None, None) => Ok(None),
        (cert @ Some(_), Some(key), None) | (cert @ None, None, Some(key)) => {
            let store_password = properties.literal(&["ssl.keystore.password"]).filter(|_| cert.is_none());
            Ok(Some(Identity { cert, key, store_password, key_password }))
        }
        _ => Err("give either ssl.keystore.location, or both a certificate chain and its key".into()),
    }
}
