//! The TLS and SASL settings of a cluster, and the checks on them that need no network.

use serde::Deserialize;

use super::authorities::read_authorities;
use super::sasl::{Kerberos, Password, Sasl, TokenSource, read_credential};
use super::tls::Tls;
use crate::config::error::Error;
use crate::config::secret::Secret;

pub const NO_KERBEROS: &str =
    "this build has no Kerberos login; use the container image, or build with `--features kerberos`";
pub const NO_AWS_IAM: &str =
    "this build has no AWS IAM login; use the release archive or image, or build with `--features aws-iam`";

/// The `tls` and `sasl` keys of a cluster. With neither, connections are plaintext and anonymous.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Security {
    #[serde(default, deserialize_with = "Tls::deserialize_optional")]
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

impl Security {
    /// Kafka's name for this combination, as in `security.protocol`.
    pub fn protocol(&self) -> &'static str {
        match (&self.sasl, &self.tls) {
            (None, None) => "PLAINTEXT",
            (None, Some(_)) => "SSL",
            (Some(_), None) => "SASL_PLAINTEXT",
            (Some(_), Some(_)) => "SASL_SSL",
        }
    }

    /// Reads every file and variable that authentication needs, without using the network.
    pub fn check(&self) -> Result<(), Error> {
        if let Some(tls) = &self.tls {
            tls.authorities()?;
            tls.client_key()?;
            tls.check_revocation_list()?;
        }
        match &self.sasl {
            None => {}
            Some(Sasl::Plain(password) | Sasl::Scram(_, password)) => drop(password.read()?),
            Some(Sasl::OAuthBearer { source, extensions }) => {
                extensions.iter().try_for_each(|(name, value)| check_extension(name, value))?;
                self.check_token_source(source)?;
            }
            Some(Sasl::Kerberos(kerberos)) => check_kerberos(kerberos)?,
        }
        Ok(())
    }

    fn check_token_source(&self, source: &TokenSource) -> Result<(), Error> {
        match source {
            TokenSource::Given(token) => read_credential(token).map(drop),
            TokenSource::Issuer(client) => {
                if !["https://", "http://"].iter().any(|scheme| client.token_url.starts_with(scheme)) {
                    return Err(Error::new("the token URL must start with https:// or http://"));
                }
                read_credential(&client.client_id)?;
                client.client_secret.as_ref().map(read_credential).transpose()?;
                client.user.as_ref().map(Password::read).transpose()?;
                read_authorities(&client.ca, client.ca_password.as_ref()).map(drop)
            }
            TokenSource::AwsIam(_) if !cfg!(feature = "aws-iam") => Err(Error::new(NO_AWS_IAM)),
            TokenSource::AwsIam(_) if self.tls.is_none() => Err(Error::new(
                "MSK takes IAM logins only over TLS; set `tls: true`, or security.protocol=SASL_SSL",
            )),
            TokenSource::AwsIam(_) => Ok(()),
        }
    }
}

/// RFC 7628, section 3.1.
fn check_extension(name: &str, value: &str) -> Result<(), Error> {
    let name_fits = !name.is_empty() && name != "auth" && name.bytes().all(|b| b.is_ascii_alphabetic());
    let value_fits = !value.is_empty() && value.bytes().all(|b| b.is_ascii_graphic() || b == b' ');
    if name_fits && value_fits {
        return Ok(());
    }
    Err(Error::new(format!(
        "the OAUTHBEARER extension {name:?} needs a name of letters, other than `auth`, and a printable value"
    )))
}

fn check_kerberos(kerberos: &Kerberos) -> Result<(), Error> {
    if !cfg!(feature = "kerberos") {
        return Err(Error::new(NO_KERBEROS));
    }
    let Some(path) = &kerberos.keytab else { return Ok(()) };
    if kerberos.principal.is_none() {
        return Err(Error::new("a keytab needs a `principal` to log in as"));
    }
    let keytab = Secret::File(path.clone());
    match keytab.expose_bytes()?.as_slice() {
        [5, 1 | 2, ..] => Ok(()),
        _ => Err(keytab.error("this is not a Kerberos keytab")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn load(keys: Value) -> Result<Security, String> {
        let security: Security = serde_json::from_value(keys).map_err(|error| error.to_string())?;
        security.check().map_err(|error| error.to_string())?;
        Ok(security)
    }

    #[test]
    fn a_tls_key_turns_tls_on_unless_it_says_false() {
        for on in [json!(true), json!("True"), json!(null), json!({})] {
            assert_eq!(load(json!({ "tls": on })).unwrap().protocol(), "SSL");
        }
        assert_eq!(load(json!({ "tls": false })).unwrap().protocol(), "PLAINTEXT");
    }

    #[test]
    fn settings_that_cannot_work_are_refused_with_the_cause() {
        let grant = |url| json!({"mechanism": "oauthbearer", "token_url": url, "client_id": "a", "client_secret": "b"});
        for (keys, cause) in [
            (json!({"tls": {"cert_file": "a"}}), "needs `key_file`"),
            (json!({"tls": {"key_file": "a", "keystore_file": "b"}}), "not both"),
            (json!({"tls": {"ca_file": "/no/such/ca.pem"}}), "cannot read /no/such/ca.pem"),
            (json!({"tls": {"insecure_skip_verify": true, "verify_hostname": true}}), "contradicts"),
            (json!({"sasl": {"mechanism": "scram"}}), "SCRAM-SHA-512"),
            (json!({"sasl": {"mechanism": "plain", "username": "a"}}), "needs `username` and `password`"),
            (json!({"sasl": {"mechanism": "plain", "username": "a", "password": ""}}), "cannot be empty"),
            (json!({"sasl": {"mechanism": "oauthbearer", "token": "a", "scope": "b"}}), "`scope` has no use"),
            (
                json!({"sasl": {"mechanism": "oauthbearer", "token": "a", "extensions": {"auth": "b"}}}),
                "extension",
            ),
            (json!({"sasl": grant("issuer/token")}), "https://"),
        ] {
            let message = load(keys).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn an_optional_login_works_or_names_its_cargo_feature() {
        for (mechanism, feature, built) in [
            ("GSSAPI", "kerberos", cfg!(feature = "kerberos")),
            ("AWS_MSK_IAM", "aws-iam", cfg!(feature = "aws-iam")),
        ] {
            let refusal = load(json!({"tls": true, "sasl": {"mechanism": mechanism}})).err();
            assert_eq!(
                refusal.map(|text| text.contains(&format!("--features {feature}"))),
                (!built).then_some(true)
            );
        }
    }
}
