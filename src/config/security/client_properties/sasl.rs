//! The `sasl.*` properties, and the options in `sasl.jaas.config`.
//!
//! Each option is either used, or listed here as having no effect on authentication, or refused by name.

use std::collections::BTreeMap;

use super::options::{Options, unsupported};
use super::tls::librdkafka_authorities;
use crate::config::secret::Secret;
use crate::config::security::jaas;
use crate::config::security::sasl::{AwsIam, Kerberos, Mechanism, OAuthClient, Password, Sasl, TokenSource};

/// The properties that name Java code, and the packages whose behaviour we implement ourselves.
const CLASS_KEYS: [&str; 3] =
    ["sasl.login.class", "sasl.login.callback.handler.class", "sasl.client.callback.handler.class"];
const KNOWN_PACKAGES: [&str; 3] = ["org.apache.kafka.", "io.strimzi.kafka.oauth.client.", MSK_PACKAGE];
const MSK_PACKAGE: &str = "software.amazon.msk.auth.iam.";

// In these lists, an entry stands for every name that starts with it.

/// Any login module may be given these.
const HARMLESS_EVERYWHERE: [&str; 2] = ["debug", "serviceName"];
const HARMLESS_FOR_KERBEROS: [&str; 11] = [
    "clearPass",
    "client",
    "doNotPrompt",
    "refreshKrb5Config",
    "renewTGT",
    "renewTicket",
    "storeKey",
    "storePass",
    "useKeyTab",
    "useTicketCache",
    "useDefaultCcache",
];
const HARMLESS_FOR_IAM: [&str; 3] = ["awsDebugCreds", "awsMaxBackOffTimeMs", "awsMaxRetries"];
/// Timeouts, retries, and what a Java client reads out of its own token.
const HARMLESS_FOR_OAUTH: [&str; 25] = [
    "oauth.access.token.is.jwt",
    "oauth.config.id",
    "oauth.connect.timeout.",
    "oauth.enable.metrics",
    "oauth.fallback.username.",
    "oauth.http.",
    "oauth.include.accept.header",
    "oauth.max.token.expiry.seconds",
    "oauth.read.timeout.",
    "oauth.ssl.secure.random.",
    "oauth.ssl.truststore.type",
    "oauth.tokens.not.jwt",
    "oauth.username.",
    "ssl.cipher.suites",
    "ssl.enabled.protocols",
    "ssl.keymanager.",
    "ssl.protocol",
    "ssl.provider",
    "ssl.secure.random.",
    "ssl.trustmanager.",
    "ssl.truststore.type",
    "unsecuredLoginStringClaim_",
    "ssl.keystore.type",
    // The issuer's name is always checked. If that fails, the error names this option.
    "oauth.ssl.endpoint.identification.algorithm",
    "ssl.endpoint.identification.algorithm",
];
/// How a token is validated, which is the broker's job. The header's encoding does not matter, because the
/// credentials are sent in the form if the header is refused.
const HARMLESS_OAUTH_PROPERTIES: [&str; 7] = [
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.expected.",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.jwks.",
    "sasl.oauthbearer.jwt.validator.class",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
];

pub(super) fn read(properties: &mut Options) -> Result<Sasl, String> {
    let entry = properties.text(&["sasl.jaas.config"]);
    let jaas::Entry { class, options } = entry.as_deref().map(jaas::parse).transpose()?.unwrap_or_default();
    let uses_msk_handler = login_classes(properties)?.iter().any(|class| class.contains(MSK_PACKAGE));
    let mut sasl =
        SaslOptions { properties, entry: entry.unwrap_or_default(), class, module: Options(options) };
    let mechanism = match sasl.properties.text(&["sasl.mechanism", "sasl.mechanisms"]) {
        Some(name) => Mechanism::parse(&name)?,
        None if sasl.password().is_ok() => {
            return Err(
                "it has a password but no sasl.mechanism; add PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512".into()
            );
        }
        None => Mechanism::Kerberos,
    };
    Ok(match mechanism {
        Mechanism::Plain => Sasl::Plain(sasl.password()?),
        Mechanism::Scram(_) if sasl.module.remove_if("tokenauth", &["true"]) => {
            return Err("delegation tokens (tokenauth) are not supported; use a SCRAM user".into());
        }
        Mechanism::Scram(hash) => Sasl::Scram(hash, sasl.password()?),
        Mechanism::Kerberos => Sasl::Kerberos(sasl.kerberos()?),
        Mechanism::OAuthBearer if !uses_msk_handler => {
            Sasl::OAuthBearer { extensions: sasl.extensions()?, source: sasl.token_source()? }
        }
        Mechanism::OAuthBearer | Mechanism::AwsIam => {
            Sasl::OAuthBearer { extensions: sasl.extensions()?, source: TokenSource::AwsIam(sasl.iam()?) }
        }
    })
}

/// The Java classes that the properties name. A custom class is refused, because we cannot know what it does.
fn login_classes(properties: &mut Options) -> Result<Vec<String>, String> {
    let named = CLASS_KEYS.into_iter().filter_map(|key| Some((key, properties.text(&[key])?)));
    let check = |(key, class): (&str, String)| {
        if KNOWN_PACKAGES.iter().any(|package| class.contains(package)) {
            return Ok(class);
        }
        Err(format!(
            "{key} names Java code, which is not run; remove it, and give the password, the token file or the \
             OAuth client that it would use"
        ))
    };
    named.map(check).collect()
}

struct SaslOptions<'a> {
    properties: &'a mut Options,
    /// The text of `sasl.jaas.config`, and the class and the options in it.
    entry: String,
    class: String,
    module: Options,
}

impl SaslOptions<'_> {
    fn refuse_unread_options(&self, harmless: &[&str]) -> Result<(), String> {
        let Some(name) = self.module.unread("", &[harmless, &HARMLESS_EVERYWHERE].concat()) else {
            return Ok(());
        };
        // A quote inside a password ends it early, and the rest can then read as the next option's name.
        let follows_quote = ['"', '\''].iter().any(|quote| self.entry.contains(&format!("{quote}{name}")));
        if follows_quote && !["oauth.", "ssl.", "aws"].iter().any(|family| name.starts_with(family)) {
            return Err(
                "sasl.jaas.config has an unknown option right after a quote; put a space before it, or \
                        write a quote inside a value as \\\\\""
                    .into(),
            );
        }
        Err(format!("in sasl.jaas.config, {}", unsupported(name)))
    }

    fn password(&mut self) -> Result<Password, String> {
        let username = self.module.literal(&["username"]).or(self.properties.literal(&["sasl.username"]));
        let password = self.module.literal(&["password"]).or(self.properties.literal(&["sasl.password"]));
        let (username, password) = username.zip(password).ok_or(
            "sasl.jaas.config must give username=\"...\" and password=\"...\", with a backslash ending each line \
             but its last; a separate JAAS file is not read. sasl.username and sasl.password work too",
        )?;
        // Kafka's own modules read nothing else, so Java ignores the rest too.
        if !["PlainLoginModule", "ScramLoginModule"].iter().any(|name| self.class.ends_with(name)) {
            self.refuse_unread_options(&[])?;
        }
        Ok(Password { username, password })
    }

    fn kerberos(&mut self) -> Result<Kerberos, String> {
        let Self { properties, module, .. } = self;
        let service_name = module.text(&["serviceName"]).or(properties.text(&["sasl.kerberos.service.name"]));
        let keytab = module.text(&["keyTab"]).filter(|_| module.remove_if("useKeyTab", &["true"]));
        let kerberos = Kerberos {
            service_name: service_name.unwrap_or_else(|| "kafka".to_owned()),
            principal: module.text(&["principal"]).or(properties.text(&["sasl.kerberos.principal"])),
            keytab: keytab.or(properties.text(&["sasl.kerberos.keytab"])).map(Into::into),
        };
        // For Java this is the path of kinit. For librdkafka it is a command, which may name its own keytab.
        let kinit = "sasl.kerberos.kinit.cmd";
        if kerberos.keytab.is_none() && properties.text(&[kinit]).is_some_and(|line| line.contains(' ')) {
            return Err(unsupported(kinit));
        }
        module.remove_if("isInitiator", &["true"]);
        for name in ["useFirstPass", "tryFirstPass"] {
            module.remove_if(name, &["false"]);
        }
        self.refuse_unread_options(&HARMLESS_FOR_KERBEROS)?;
        Ok(kerberos)
    }

    fn iam(&mut self) -> Result<AwsIam, String> {
        let iam = AwsIam {
            region: None,
            profile: self.module.text(&["awsProfileName"]),
            role_arn: self.module.text(&["awsRoleArn"]),
            role_session_name: self.module.text(&["awsRoleSessionName"]),
            role_external_id: self.module.text(&["awsRoleExternalId"]),
            sts_region: self.module.text(&["awsStsRegion"]),
        };
        self.module.remove_if("awsAddDefaultProviders", &["true"]);
        self.refuse_unread_options(&HARMLESS_FOR_IAM)?;
        Ok(iam)
    }

    /// The options that start with `oauth.` are those of Strimzi's login handler.
    fn token_source(&mut self) -> Result<TokenSource, String> {
        let Self { properties, module, .. } = self;
        // As in Java, a token that is given directly takes precedence over a token endpoint.
        let token = module.file(&["oauth.access.token.location"]).or(module.literal(&["oauth.access.token"]));
        if let Some(token) = token {
            return Ok(TokenSource::Given(token));
        }
        let url = properties.text(&["sasl.oauthbearer.token.endpoint.url"]);
        let url = url.or(module.text(&["oauth.token.endpoint.uri"])).ok_or(
            "OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url; Java login handlers are not run",
        )?;
        if let Some(path) = url.strip_prefix("file://").or(url.strip_prefix("file:")) {
            return Ok(TokenSource::Given(Secret::File(path.into())));
        }
        self.oauth_client(url).map(|client| TokenSource::Issuer(Box::new(client)))
    }

    fn oauth_client(&mut self, token_url: String) -> Result<OAuthClient, String> {
        let Self { properties, module, .. } = self;
        let id = properties
            .literal(&["sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"])
            .or(module.literal(&["clientId", "oauth.client.id"]));
        let client_secret = properties
            .literal(&["sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"])
            .or(module.literal(&["clientSecret", "oauth.client.secret"]));
        let username = module.literal(&["oauth.password.grant.username"]);
        let user = match (username, module.literal(&["oauth.password.grant.password"])) {
            (None, None) => None,
            (Some(username), Some(password)) => Some(Password { username, password }),
            _ => return Err("oauth.password.grant.username and its .password need each other".into()),
        };
        let scope = properties.text(&["sasl.oauthbearer.scope"]).or(module.text(&["scope", "oauth.scope"]));
        let audience = module.text(&["oauth.audience"]);
        let mut ca = librdkafka_authorities(properties, "https");
        ca.extend(module.literal(&["ssl.truststore.certificates", "oauth.ssl.truststore.certificates"]));
        ca.extend(module.file(&["ssl.truststore.location", "oauth.ssl.truststore.location"]));
        let ca_password = module.literal(&["ssl.truststore.password", "oauth.ssl.truststore.password"]);

        module.remove_if("oauth.client.credentials.grant.type", &["client_credentials"]);
        properties.remove_if("sasl.oauthbearer.grant.type", &["client_credentials"]);
        properties.remove_if("sasl.oauthbearer.method", &["oidc", "default"]);
        properties.remove_if("sasl.oauthbearer.metadata.authentication.type", &["none"]);
        properties.remove_if(
            "sasl.oauthbearer.jwt.retriever.class",
            &[
                "org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever",
                "org.apache.kafka.common.security.oauthbearer.ClientCredentialsJwtRetriever",
            ],
        );
        if let Some(name) = properties.unread("sasl.oauthbearer.", &HARMLESS_OAUTH_PROPERTIES) {
            return Err(unsupported(name));
        }
        self.refuse_unread_options(&HARMLESS_FOR_OAUTH)?;

        let client_id = id
            .filter(|_| client_secret.is_some() || user.is_some())
            .ok_or("sasl.jaas.config must give clientId=\"...\" and clientSecret=\"...\"")?;
        Ok(OAuthClient { token_url, client_id, client_secret, user, scope, audience, ca, ca_password })
    }

    fn extensions(&mut self) -> Result<BTreeMap<String, String>, String> {
        let listed = self.properties.text(&["sasl.oauthbearer.extensions"]).unwrap_or_default();
        let mut pairs = Vec::new();
        for item in listed.split(',').filter(|item| !item.trim().is_empty()) {
            let (name, value) =
                item.split_once('=').ok_or("sasl.oauthbearer.extensions takes NAME=VALUE, between commas")?;
            pairs.push((name.to_owned(), value.to_owned()));
        }
        pairs.extend(self.module.with_prefix("extension_"));
        pairs.extend(self.module.with_prefix("oauth.sasl.extension."));
        Ok(pairs.iter().map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect())
    }
}
