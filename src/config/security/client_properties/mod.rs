//! Reads TLS and SASL settings, bootstrap servers and the client id from a Java client's properties file.
//!
//! librdkafka's names for the same things are understood too. Keys that do not concern a connection are ignored.

mod options;
mod sasl;
mod tls;

use std::path::Path;

use self::options::Options;
use super::properties;
use super::settings::Security;
use crate::config::address::Address;
use crate::config::error::Error;
use crate::config::secret::Secret;

/// What a `--command-config` file says about reaching a cluster.
#[derive(Debug, PartialEq)]
pub struct ClientProperties {
    pub security: Security,
    /// Empty if the file names none.
    pub bootstrap_servers: Vec<Address>,
    pub client_id: Option<String>,
    /// Whether the file has no properties at all, as when the step that should write it has failed.
    pub is_empty: bool,
}

impl Security {
    pub fn from_properties(path: &Path) -> Result<ClientProperties, Error> {
        let file = Secret::File(path.to_owned());
        ClientProperties::parse(&file.expose_bytes()?).map_err(|problem| file.error(problem))
    }
}

impl ClientProperties {
    /// Opens none of the files that `bytes` name.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut properties = Options(properties::parse(bytes)?);
        let is_empty = properties.0.is_empty();
        if properties.text(&["config.providers"]).is_some()
            && properties.0.values().any(|value| value.contains("${"))
        {
            return Err(
                "config.providers are not expanded; put the login in a --config file, where a secret \
                        can be `{ file: PATH }` or `{ env: NAME }`"
                    .into(),
            );
        }
        let (has_tls, has_sasl) = protocol(&mut properties)?;
        Ok(Self {
            security: Security {
                tls: has_tls.then(|| tls::read(&mut properties)).transpose()?,
                sasl: has_sasl.then(|| sasl::read(&mut properties)).transpose()?,
            },
            bootstrap_servers: bootstrap_servers(&mut properties)?,
            client_id: properties.text(&["client.id"]),
            is_empty,
        })
    }
}

fn bootstrap_servers(properties: &mut Options) -> Result<Vec<Address>, String> {
    let list = properties.text(&["bootstrap.servers", "metadata.broker.list"]).unwrap_or_default();
    // The error never quotes the address: a stray backslash joins the next line to it, which may hold a password.
    let parse = |(text, number): (&str, usize)| {
        text.parse().map_err(|_| {
            format!(
                "bootstrap.servers: address {number} must read HOST:PORT, with no quotes; put commas between \
                 addresses, and nothing after the last"
            )
        })
    };
    list.split(',').filter(|text| !text.trim().is_empty()).zip(1..).map(parse).collect()
}

/// Whether there is TLS, and whether there is SASL.
fn protocol(properties: &mut Options) -> Result<(bool, bool), &'static str> {
    match properties.text(&["security.protocol"]).map(|name| name.to_ascii_uppercase()).as_deref() {
        // Kafka's tools would silently connect in the clear.
        None if properties.0.keys().any(|key| key.contains("ssl.") || key.contains("sasl.")) => {
            Err("it has ssl or sasl settings but no security.protocol; add SSL, SASL_SSL or SASL_PLAINTEXT")
        }
        None | Some("PLAINTEXT") => Ok((false, false)),
        Some("SSL") => Ok((true, false)),
        Some("SASL_PLAINTEXT") => Ok((false, true)),
        Some("SASL_SSL") => Ok((true, true)),
        Some(quoted) if quoted.starts_with(['"', '\'']) => {
            Err("in a properties file, quotes are a part of the value; remove those around each value")
        }
        Some(_) => {
            Err("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, with no comment \
                        on its line")
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::security::sasl::{AwsIam, Sasl, TokenSource};

    const OAUTH: &str = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://issuer.example/\n\
        sasl.jaas.config=M required clientId=id clientSecret=hunter2";
    const IAM: &str = "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=M required awsRoleArn=role";
    const KERBEROS: &str = "sasl.jaas.config=M required useKeyTab=true keyTab=k principal=mon";
    const PLAIN: &str = "sasl.mechanism=PLAIN\nsasl.jaas.config=M required username=a password=hunter2";

    fn security_of(lines: &str) -> Result<Security, String> {
        let file = format!("security.protocol=SASL_SSL\n{lines}");
        ClientProperties::parse(file.as_bytes()).map(|properties| properties.security)
    }

    #[test]
    fn an_option_that_would_change_the_login_and_is_not_honoured_is_refused_by_name() {
        for (start, addition) in [
            (OAUTH, " oauth.refresh.token=hunter2"),
            (OAUTH, " oauth.client.assertion.location=token"),
            (OAUTH, " oauth.client.credentials.grant.type=custom"),
            (OAUTH, " oauth.password.grant.username=ana"),
            (OAUTH, " ssl.keystore.location=client.p12"),
            (OAUTH, " oauth.not.invented.yet=hunter2"),
            (OAUTH, "\nsasl.oauthbearer.assertion.private.key.file=key.pem"),
            (OAUTH, "\nsasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer"),
            (OAUTH, "\nsasl.oauthbearer.jwt.retriever.class=com.example.Retriever"),
            (OAUTH, "\nsasl.oauthbearer.metadata.authentication.type=azure_imds"),
            (OAUTH, "\nsasl.oauthbearer.extensions=hunter2"),
            (OAUTH, "\nsasl.login.callback.handler.class=com.example.Handler"),
            (IAM, " awsRoleSecretAccessKey=hunter2"),
            (IAM, " awsAddDefaultProviders=false"),
            (KERBEROS, " ticketCache=other"),
            ("", "\nsasl.kerberos.kinit.cmd=kinit -kt other.keytab other"),
            (PLAIN, " vaultPath=hunter2"),
            (PLAIN, "\nsasl.client.callback.handler.class=com.example.Handler"),
            (PLAIN, "\nssl.keystore.type=PKCS11"),
            (PLAIN, "\nssl.truststore.type=Windows-ROOT"),
            (PLAIN, "\nssl.engine.factory.class=com.example.Spiffe"),
            (PLAIN, "\nssl.engine.location=engine.so"),
        ] {
            security_of(start).unwrap();
            let message = security_of(&format!("{start}{addition}")).expect_err(addition);
            let name = addition.trim().split('=').next().unwrap();
            assert!(message.contains(name) && !message.contains("hunter2"), "{addition}: {message}");
        }
    }

    #[test]
    fn the_rest_of_a_password_with_a_stray_quote_is_not_shown_as_a_name() {
        let message = security_of(&format!(r#"{OAUTH} clientSecret="open"sesame="now";"#)).unwrap_err();
        assert!(message.contains("a quote inside a value") && !message.contains("sesame"), "{message}");
    }

    #[test]
    fn an_option_that_cannot_change_the_login_is_accepted() {
        let kafkas_plain = PLAIN.replace("=M ", "=org.apache.kafka.common.security.plain.PlainLoginModule ");
        for (start, addition) in [
            (OAUTH, " oauth.username.claim=name oauth.connect.timeout.seconds=5 oauth.refresh.token=''"),
            (OAUTH, "\nsasl.oauthbearer.method=OIDC\nsasl.oauthbearer.expected.audience=kafka"),
            (OAUTH, "\nsasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLogin"),
            (OAUTH, "\nhttps.ca.location=probe"),
            (IAM, " awsDebugCreds=true awsMaxRetries=3"),
            (KERBEROS, " storeKey=true useTicketCache=false doNotPrompt=true debug=true isInitiator=true"),
            (&kafkas_plain, " user_a=hunter2 serviceName=kafka"),
            (PLAIN, "\nssl.ca.location=probe\nssl.truststore.type=pkcs12\nssl.keystore.type=JKS"),
        ] {
            assert_eq!(security_of(&format!("{start}{addition}")), security_of(start), "{addition}");
        }
    }

    #[test]
    fn strimzis_extensions_and_the_options_of_an_iam_role_are_honoured() {
        let security = security_of(&format!("{OAUTH} oauth.sasl.extension.poolId=p1")).unwrap();
        let Some(Sasl::OAuthBearer { extensions, .. }) = security.sasl else { panic!("{security:?}") };
        assert_eq!(extensions, [("poolId".to_owned(), "p1".to_owned())].into());

        let security =
            security_of(&format!("{IAM} awsRoleSessionName=s awsRoleExternalId=x awsStsRegion=r")).unwrap();
        let Some(Sasl::OAuthBearer { source, .. }) = security.sasl else { panic!("{security:?}") };
        let [role_arn, role_session_name, role_external_id, sts_region] =
            ["role", "s", "x", "r"].map(|value| Some(value.to_owned()));
        let expected =
            AwsIam { role_arn, role_session_name, role_external_id, sts_region, ..AwsIam::default() };
        assert_eq!(source, TokenSource::AwsIam(expected));
    }

    #[test]
    fn the_files_that_people_have_mean_what_the_config_keys_mean() {
        let grant = json!({"mechanism": "OAUTHBEARER", "token_url": "https://issuer.example/token", "client_id": "id",
            "client_secret": "s", "scope": "kafka", "extensions": {"logicalCluster": "lkc-1"}});
        for (file, keys) in [
            ("group.id=other\n", json!({})),
            (
                "security.protocol=sasl_ssl\nsasl.mechanism=SCRAM-SHA-512\nssl.endpoint.identification.algorithm=\n\
                 sasl.jaas.config=a.ScramLoginModule required \\\n  username=\"mon\" \\\n  password=\"0\\\\\"$\\\\\\\\\";",
                json!({"tls": {"verify_hostname": false},
                    "sasl": {"mechanism": "scram-sha-512", "username": "mon", "password": "0\"$\\"}}),
            ),
            (
                "security.protocol=SASL_PLAINTEXT\nsasl.mechanisms=PLAIN\nsasl.username=key\nsasl.password=007",
                json!({"sasl": {"mechanism": "plain", "username": "key", "password": "007"}}),
            ),
            (
                "security.protocol=SSL\nssl.truststore.location=t.jks\nssl.truststore.password=a\n\
                 ssl.keystore.location=k.p12\nssl.keystore.password=b\nssl.key.password=c",
                json!({"tls": {"ca_file": "t.jks", "ca_password": "a", "keystore_file": "k.p12",
                    "keystore_password": "b", "key_password": "c"}}),
            ),
            (
                "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n\
                 sasl.oauthbearer.token.endpoint.url=https://issuer.example/token\n\
                 sasl.jaas.config=M required clientId='id' clientSecret='s' scope='kafka' extension_logicalCluster='lkc-1';",
                json!({"tls": true, "sasl": grant}),
            ),
            (
                "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:///run/t",
                json!({"tls": true, "sasl": {"mechanism": "oauthbearer", "token": {"file": "/run/t"}}}),
            ),
            (
                "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=M required awsProfileName=\"ops\";",
                json!({"tls": true, "sasl": {"mechanism": "aws-msk-iam", "profile": "ops"}}),
            ),
            (
                "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n\
                 sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
                json!({"tls": true, "sasl": {"mechanism": "aws-msk-iam"}}),
            ),
            (
                "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=broker\n\
                 sasl.jaas.config=M required useKeyTab=true keyTab=\"/k\" principal=\"mon@LAB.TEST\";",
                json!({"sasl": {"mechanism": "gssapi", "service_name": "broker", "keytab_file": "/k", "principal": "mon@LAB.TEST"}}),
            ),
        ] {
            assert_eq!(
                ClientProperties::parse(file.as_bytes()).unwrap().security,
                serde_json::from_value(keys).unwrap(),
                "{file}"
            );
        }
    }

    #[test]
    fn brokers_and_the_client_id_are_taken_too() {
        let read = ClientProperties::parse(b"bootstrap.servers=a:1, b:2,\nclient.id=watcher").unwrap();
        assert_eq!(read.bootstrap_servers, [Address::new("a", 1), Address::new("b", 2)]);
        assert_eq!(read.client_id.as_deref(), Some("watcher"));
    }

    #[test]
    fn a_file_that_would_not_do_what_it_seems_to_is_refused() {
        let login = "sasl.jaas.config=M required username=\"a\" password=\"hunter2\"";
        for (file, cause) in [
            (format!("security_protocol=SASL_SSL\n{login};"), "no security.protocol"),
            (format!("security.protocol=SASL_SSL {login};"), "must be PLAINTEXT"),
            (format!("security.protocol = \"SASL_SSL\"\n{login};"), "remove those around each value"),
            (format!("security.protocol=SASL_SSL\n{login};"), "no sasl.mechanism"),
            (
                format!("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN \\\n{login};"),
                "unknown SASL mechanism",
            ),
            (
                format!("security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\n{login} tokenauth=true;"),
                "delegation",
            ),
            ("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n".into(), "separate JAAS file"),
            ("bootstrap.servers=a:1,b:2 \\\nsasl.password=hunter2".into(), "address 2 must read HOST:PORT"),
            ("config.providers=env\nssl.key.password=${env:PW}".into(), "config.providers"),
        ] {
            let message = ClientProperties::parse(file.as_bytes()).unwrap_err();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
