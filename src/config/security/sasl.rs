//! The `sasl` key of a cluster: a mechanism and what that mechanism needs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::config::error::Error;
use crate::config::secret::Secret;

/// A SASL mechanism with its credentials.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Keys")]
pub enum Sasl {
    Plain(Password),
    Scram(ScramHash, Password),
    OAuthBearer { source: TokenSource, extensions: BTreeMap<String, String> },
    Kerberos(Kerberos),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Password {
    /// A secret too, because hosted services issue it as half of an API key.
    pub username: Secret,
    pub password: Secret,
}

impl Password {
    /// The user name and the password as they are now.
    pub fn read(&self) -> Result<(String, String), Error> {
        Ok((read_credential(&self.username)?, read_credential(&self.password)?))
    }
}

/// Reads a name, password or token, and refuses one that is empty or holds a NUL.
pub fn read_credential(secret: &Secret) -> Result<String, Error> {
    match secret.expose()? {
        text if text.is_empty() => Err(secret.error("a name, password or token cannot be empty")),
        text if text.contains('\0') => Err(secret.error("holds a NUL byte; save it as UTF-8")),
        text => Ok(text),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScramHash {
    Sha256,
    Sha512,
}

/// Where OAUTHBEARER tokens come from.
#[derive(Clone, Debug, PartialEq)]
pub enum TokenSource {
    /// A token that another program obtains and renews.
    Given(Secret),
    Issuer(Box<OAuthClient>),
    AwsIam(AwsIam),
}

/// A client of an OAuth 2.0 issuer, with the client credentials grant (RFC 6749, section 4.4).
#[derive(Clone, Debug, PartialEq)]
pub struct OAuthClient {
    pub token_url: String,
    pub client_id: Secret,
    /// Required, unless there is a `user`.
    pub client_secret: Option<Secret>,
    /// If given, the token is this user's and not the client's: the password grant (section 4.3).
    pub user: Option<Password>,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// Authorities to trust for the issuer in place of the system's.
    pub ca: Vec<Secret>,
    pub ca_password: Option<Secret>,
}

/// Amazon MSK's IAM authentication. What is left out comes from AWS's usual variables and files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AwsIam {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    /// This field and the next two are used when assuming the role. IAM policies can depend on each.
    pub role_session_name: Option<String>,
    pub role_external_id: Option<String>,
    pub sts_region: Option<String>,
}

/// Kerberos. Without a keytab, the tickets in the default cache are used.
#[derive(Clone, Debug, PartialEq)]
pub struct Kerberos {
    pub service_name: String,
    pub principal: Option<String>,
    pub keytab: Option<PathBuf>,
}

impl Sasl {
    /// The mechanism's name on the wire.
    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Plain(_) => "PLAIN",
            Self::Scram(ScramHash::Sha256, _) => "SCRAM-SHA-256",
            Self::Scram(ScramHash::Sha512, _) => "SCRAM-SHA-512",
            Self::OAuthBearer { .. } => "OAUTHBEARER",
            Self::Kerberos(_) => "GSSAPI",
        }
    }
}

/// A mechanism as users name it, in any case and with `-` or `_`.
#[derive(Clone, Copy)]
pub(super) enum Mechanism {
    Plain,
    Scram(ScramHash),
    OAuthBearer,
    Kerberos,
    AwsIam,
}

impl Mechanism {
    pub(super) fn parse(name: &str) -> Result<Self, String> {
        match name.trim().to_ascii_uppercase().replace('_', "-").as_str() {
            "PLAIN" => Ok(Self::Plain),
            "SCRAM-SHA-256" => Ok(Self::Scram(ScramHash::Sha256)),
            "SCRAM-SHA-512" => Ok(Self::Scram(ScramHash::Sha512)),
            "OAUTHBEARER" => Ok(Self::OAuthBearer),
            "GSSAPI" => Ok(Self::Kerberos),
            "AWS-MSK-IAM" => Ok(Self::AwsIam),
            _ => Err(
                "unknown SASL mechanism; use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or \
                      AWS_MSK_IAM"
                    .into(),
            ),
        }
    }
}

/// Flat rather than a tagged enum, which serde would buffer and so lose the path in its errors.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    mechanism: String,
    username: Option<Secret>,
    password: Option<Secret>,
    token: Option<Secret>,
    token_url: Option<String>,
    client_id: Option<Secret>,
    client_secret: Option<Secret>,
    scope: Option<String>,
    audience: Option<String>,
    token_ca_file: Option<PathBuf>,
    extensions: Option<BTreeMap<String, String>>,
    service_name: Option<String>,
    principal: Option<String>,
    keytab_file: Option<PathBuf>,
    region: Option<String>,
    profile: Option<String>,
    role_arn: Option<String>,
}

impl TryFrom<Keys> for Sasl {
    type Error = String;

    fn try_from(mut keys: Keys) -> Result<Self, String> {
        let sasl = match Mechanism::parse(&keys.mechanism)? {
            Mechanism::Plain => Self::Plain(keys.take_password()?),
            Mechanism::Scram(hash) => Self::Scram(hash, keys.take_password()?),
            Mechanism::OAuthBearer => Self::OAuthBearer {
                source: keys.take_token_source()?,
                extensions: keys.extensions.take().unwrap_or_default(),
            },
            Mechanism::Kerberos => Self::Kerberos(Kerberos {
                service_name: keys.service_name.take().unwrap_or_else(|| "kafka".to_owned()),
                principal: keys.principal.take(),
                keytab: keys.keytab_file.take(),
            }),
            Mechanism::AwsIam => Self::OAuthBearer {
                source: TokenSource::AwsIam(AwsIam {
                    region: keys.region.take(),
                    profile: keys.profile.take(),
                    role_arn: keys.role_arn.take(),
                    ..AwsIam::default()
                }),
                extensions: BTreeMap::new(),
            },
        };
        match keys.first_left_over() {
            Some(key) => Err(format!("`{key}` has no use in this {} login; remove it", keys.mechanism)),
            None => Ok(sasl),
        }
    }
}

impl Keys {
    fn take_password(&mut self) -> Result<Password, String> {
        match (self.username.take(), self.password.take()) {
            (Some(username), Some(password)) => Ok(Password { username, password }),
            _ => Err(format!("{} needs `username` and `password`", self.mechanism)),
        }
    }

    fn take_token_source(&mut self) -> Result<TokenSource, String> {
        if let Some(token) = self.token.take() {
            return Ok(TokenSource::Given(token));
        }
        let (Some(token_url), Some(client_id), Some(client_secret)) =
            (self.token_url.take(), self.client_id.take(), self.client_secret.take())
        else {
            return Err(
                "OAUTHBEARER needs `token`, or `token_url` with `client_id` and `client_secret`".into()
            );
        };
        Ok(TokenSource::Issuer(Box::new(OAuthClient {
            token_url,
            client_id,
            client_secret: Some(client_secret),
            user: None,
            scope: self.scope.take(),
            audience: self.audience.take(),
            ca: self.token_ca_file.take().map(Secret::File).into_iter().collect(),
            ca_password: None,
        })))
    }

    fn first_left_over(&self) -> Option<&'static str> {
        macro_rules! first_set {
            ($($key:ident)*) => { None$(.or(self.$key.as_ref().map(|_| stringify!($key))))* };
        }
        first_set!(username password token token_url client_id client_secret scope audience token_ca_file
            extensions service_name principal keytab_file region profile role_arn)
    }
}
