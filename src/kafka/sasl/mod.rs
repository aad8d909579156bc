//! The client's side of each SASL mechanism: the next message, given the broker's last. The connection sends them.

#[cfg(feature = "aws-iam")]
mod aws;
mod issuer;
#[cfg(feature = "kerberos")]
mod kerberos;
mod scram;
mod token;
mod tokens;

use self::scram::Scram;
use self::tokens::Tokens;
use super::Cause;
use crate::config;
use crate::config::security::{Kerberos, Sasl, TokenSource};

/// A cluster's SASL settings, with the tokens that all its connections share.
pub(super) struct Login {
    pub(super) sasl: Sasl,
    pub(super) tokens: Tokens,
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
    pub(super) fn new(sasl: Sasl) -> Self {
        Self { sasl, tokens: Tokens::default() }
    }

    /// Gathers fresh credentials for the broker on `host`. Blocks on files, a token issuer or a KDC.
    pub(super) fn attempt(&self, host: &str) -> Result<Attempt, Cause> {
        match &self.sasl {
            Sasl::Plain(credentials) => {
                let (username, password) = credentials.read()?;
                let opening = format!("\0{username}\0{password}").into();
                Ok(Attempt { opening, exchange: Exchange::Done, secret: Some(password) })
            }
            Sasl::Scram(hash, credentials) => {
                let (username, password) = credentials.read()?;
                let (scram, opening) = Scram::begin(*hash, &username, password, &scram::nonce()?);
                Ok(Attempt { opening, exchange: Exchange::Scram(scram), secret: None })
            }
            Sasl::OAuthBearer { source, extensions } => {
                let token = self.tokens.current(source, host)?.value;
                let extensions: String =
                    extensions.iter().map(|(name, value)| format!("{name}={value}\x01")).collect();
                let opening = format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01").into();
                Ok(Attempt { opening, exchange: Exchange::Bearer, secret: Some(token) })
            }
            #[cfg(feature = "kerberos")]
            Sasl::Kerberos(settings) => {
                let (negotiation, opening) = kerberos::Negotiation::begin(settings, host)?;
                Ok(Attempt { opening, exchange: Exchange::Kerberos(negotiation), secret: None })
            }
            #[cfg(not(feature = "kerberos"))]
            Sasl::Kerberos(_) => Err(Cause::Authentication(config::security::NO_KERBEROS.into())),
        }
    }

    /// Notes that the broker refused an attempt, and returns what the operator should look at.
    pub(super) fn on_refusal(&self) -> &'static str {
        self.tokens.on_refusal();
        match &self.sasl {
            Sasl::Plain(_) => "check the user name and password",
            Sasl::Scram(..) => {
                "check the user name and password, and that the user exists for this SCRAM mechanism"
            }
            Sasl::OAuthBearer { source: TokenSource::AwsIam(_), .. } => {
                "check the region, and that the IAM policy allows kafka-cluster:Connect"
            }
            Sasl::OAuthBearer { .. } => {
                "check the token's issuer, audience, scope and expiry against the listener's settings"
            }
            Sasl::Kerberos(_) => "check the service name, the broker's host name and both clocks",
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
