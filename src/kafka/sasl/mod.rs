//! The client's side of each SASL mechanism: the next message, given the broker's last. The connection sends them.

#[cfg(feature = "aws-iam")]
mod aws;
mod issuer;
#[cfg(feature = "kerberos")]
mod kerberos;
mod scram;
mod token;
mod tokens;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::scram::Scram;
pub(super) use self::tokens::Tokens;
use super::Cause;
use crate::config;
use crate::config::security::{Kerberos, Password, Sasl, ScramHash};

/// A cluster's SASL settings, with the tokens that all its connections share.
pub(super) struct Login {
    pub(super) mechanism: &'static str,
    pub(super) method: Method,
}

pub(super) enum Method {
    Plain(Password),
    Scram(ScramHash, Password),
    Bearer { tokens: Arc<Tokens>, extensions: BTreeMap<String, String> },
    Kerberos(Kerberos),
}

/// One attempt to log in.
pub(super) struct Attempt {
    pub(super) opening: Vec<u8>,
    pub(super) exchange: Exchange,
    /// The password or token, kept only to recognise a broker that repeats it.
    pub(super) secret: Option<String>,
}

pub(super) enum Exchange {
    /// The client has sent its last message.
    Done,
    Scram(Scram),
    Bearer,
    #[cfg(feature = "kerberos")]
    Kerberos(kerberos::Negotiation),
}

impl Login {
    pub(super) fn new(settings: &Sasl) -> Self {
        let method = match settings.clone() {
            Sasl::Plain(password) => Method::Plain(password),
            Sasl::Scram(hash, password) => Method::Scram(hash, password),
            Sasl::OAuthBearer { source, extensions } => {
                Method::Bearer { tokens: Arc::new(Tokens::new(source)), extensions }
            }
            Sasl::Kerberos(kerberos) => Method::Kerberos(kerberos),
        };
        Self { mechanism: settings.mechanism(), method }
    }

    /// Gathers fresh credentials for the broker on `host`. Blocks on files, a token issuer or a KDC.
    pub(super) fn attempt(&self, host: &str) -> Result<Attempt, Cause> {
        match &self.method {
            Method::Plain(credentials) => {
                let (username, password) = credentials.read()?;
                let opening = format!("\0{username}\0{password}").into();
                Ok(Attempt { opening, exchange: Exchange::Done, secret: Some(password) })
            }
            Method::Scram(hash, credentials) => {
                let (username, password) = credentials.read()?;
                let (scram, opening) = Scram::begin(*hash, &username, password, &scram::nonce()?);
                Ok(Attempt { opening, exchange: Exchange::Scram(scram), secret: None })
            }
            Method::Bearer { tokens, extensions } => {
                let token = tokens.current(host)?.value;
                let extensions: String =
                    extensions.iter().map(|(name, value)| format!("{name}={value}\x01")).collect();
                let opening = format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01").into();
                Ok(Attempt { opening, exchange: Exchange::Bearer, secret: Some(token) })
            }
            #[cfg(feature = "kerberos")]
            Method::Kerberos(settings) => {
                let (negotiation, opening) = kerberos::Negotiation::begin(settings, host)?;
                Ok(Attempt { opening, exchange: Exchange::Kerberos(negotiation), secret: None })
            }
            #[cfg(not(feature = "kerberos"))]
            Method::Kerberos(_) => Err(Cause::Authentication(config::security::NO_KERBEROS.into())),
        }
    }

    /// Notes that the broker refused an attempt, and returns what the operator should look at.
    pub(super) fn on_refusal(&self) -> &'static str {
        match &self.method {
            Method::Plain(_) => "check the user name and password",
            Method::Scram(..) => {
                "check the user name and password, and that the user exists for this SCRAM mechanism"
            }
            Method::Bearer { tokens, .. } => tokens.on_refusal(),
            Method::Kerberos(_) => "check the service name, the broker's host name and both clocks",
        }
    }
}

impl Exchange {
    /// The answer to the broker's `challenge`, or `None` once the login has succeeded.
    pub(super) fn answer(&mut self, challenge: &[u8]) -> Result<Option<Vec<u8>>, Cause> {
        match self {
            Self::Done if challenge.is_empty() => Ok(None),
            Self::Done => Err(Cause::Authentication("the broker went on after the login's last step".into())),
            Self::Scram(scram) => scram.answer(challenge),
            Self::Bearer if challenge.is_empty() => Ok(None),
            // A challenge is a refusal. It is acknowledged, and then comes as an error (RFC 7628, section 3.2.3).
            Self::Bearer => Ok(Some(vec![1])),
            #[cfg(feature = "kerberos")]
            Self::Kerberos(negotiation) => {
                let answer = negotiation.answer(challenge)?;
                if negotiation.is_finished() {
                    *self = Self::Done;
                }
                Ok(Some(answer))
            }
        }
    }
}

/// Makes sure that the ticket cache, which librdkafka reads too, holds tickets.
#[cfg(feature = "kerberos")]
pub(super) fn obtain_tickets(settings: &Kerberos) -> Result<(), Cause> {
    kerberos::credentials(settings).map(drop)
}

#[cfg(not(feature = "kerberos"))]
pub(super) fn obtain_tickets(_: &Kerberos) -> Result<(), Cause> {
    Err(Cause::Authentication(config::security::NO_KERBEROS.into()))
}

/// Credentials that cannot be read.
impl From<config::Error> for Cause {
    fn from(error: config::Error) -> Self {
        Self::Authentication(error.to_string())
    }
}
