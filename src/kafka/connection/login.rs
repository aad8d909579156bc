//! Carries a SASL login over a connection (KIP-152), at first and again before its session ends (KIP-368).

use std::time::Duration;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::{ApiKey, ErrorCode, SaslAuthenticateRequestData, SaslHandshakeRequestData};
use tokio::time::Instant;

use super::channel::Channel;
use super::versions::Versions;
use crate::kafka::Cause;
use crate::kafka::error::quote_peer;
use crate::kafka::sasl::{Attempt, Login};

/// Kerberos, the longest, takes three.
const MAX_ROUNDS: usize = 5;

/// A login that the broker honours only for a time.
#[derive(Clone, Copy)]
pub(super) struct Session {
    pub(super) renew_at: Instant,
    pub(super) ends_at: Instant,
}

impl Session {
    fn new(started: Instant, lifetime_ms: i64) -> Option<Self> {
        let lifetime = Duration::from_millis(u64::try_from(lifetime_ms).ok().filter(|&ms| ms > 0)?);
        Some(Self { ends_at: started.checked_add(lifetime)?, renew_at: started + lifetime / 4 * 3 })
    }
}

pub(super) async fn log_in(
    channel: &mut Channel,
    versions: &Versions,
    login: &Login,
    attempt: Attempt,
) -> Result<Option<Session>, Cause> {
    let mechanism = login.sasl.mechanism();
    let too_old = |_| Cause::Unsupported("the broker offers no SASL login of Kafka 1.0 or later".into());
    versions.pick(ApiKey::SaslHandshake, 1..=1).map_err(too_old)?;
    let version = versions.pick(ApiKey::SaslAuthenticate, 0..=2).map_err(too_old)?;

    let reply = channel.call(&handshake(mechanism), 1).await?;
    match ErrorCode::from(reply.error_code) {
        ErrorCode::None => {}
        ErrorCode::UnsupportedSaslMechanism => {
            let offered = list(&reply.mechanisms);
            return Err(Cause::Authentication(format!(
                "this listener does not take {mechanism}; it offers {offered}"
            )));
        }
        ErrorCode::IllegalSaslState => {
            let advice = "use the SASL listener's port, or remove the login";
            return Err(Cause::Authentication(format!("this listener takes no SASL login; {advice}")));
        }
        code => return Err(Cause::Refused(code)),
    }

    let Attempt { opening: mut message, mut exchange, secret } = attempt;
    for _ in 0..MAX_ROUNDS {
        let sent = Instant::now();
        let request = SaslAuthenticateRequestData::default().with_auth_bytes(message.into());
        let reply = channel.call(&request, version).await.map_err(|cause| match cause {
            Cause::Disconnected(_) => Cause::Authentication(format!(
                "the broker hung up during the {mechanism} login; {}",
                login.on_refusal()
            )),
            other => other,
        })?;
        if reply.error_code != 0 {
            let words = quote_peer(reply.error_message.unwrap_or_default().as_str(), secret.as_deref());
            let advice = login.on_refusal();
            return Err(Cause::Authentication(format!(
                "the broker refused the {mechanism} login{words}; {advice}"
            )));
        }
        match exchange.answer(&reply.auth_bytes)? {
            Some(answer) => message = answer,
            None => return Ok(Session::new(sent, reply.session_lifetime_ms)),
        }
    }
    Err(Cause::Authentication(format!("the {mechanism} login did not end after {MAX_ROUNDS} rounds")))
}

/// The mechanisms that the listener demands, if it demands a login. The channel cannot be used afterwards.
pub(super) async fn demanded_mechanisms(mut channel: Channel) -> Option<String> {
    let reply = channel.call(&handshake(""), 1).await.ok()?;
    (reply.error_code == ErrorCode::UnsupportedSaslMechanism.code()).then(|| list(&reply.mechanisms))
}

fn handshake(mechanism: &'static str) -> SaslHandshakeRequestData {
    SaslHandshakeRequestData::default().with_mechanism(KafkaString::from_static(mechanism))
}

fn list(mechanisms: &[KafkaString]) -> String {
    let names: Vec<_> = mechanisms.iter().take(10).map(|name| format!("{:.20}", name.as_str())).collect();
    crate::telemetry::printable(&names.join(", ")).into_owned()
}
