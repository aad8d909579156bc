//! Remembers why librdkafka could not get through a TLS handshake or a login.
//!
//! It retries those for ever, and its callers see only a timeout, which would pass for a slow broker.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rdkafka::error::RDKafkaErrorCode;

use crate::kafka::Cause;
use crate::model::BrokerId;

/// The last failure with each broker. Bootstrap addresses have no id, and share `None`.
#[derive(Default)]
pub struct LoginFailures(Mutex<BTreeMap<Option<BrokerId>, Cause>>);

impl LoginFailures {
    /// `reason` reads like `ssl://kafka-1:9093/1: SSL handshake failed: ...`.
    pub(super) fn record(&self, code: Option<RDKafkaErrorCode>, reason: &str) {
        let Some((connection, what)) = reason.split_once(": ") else { return };
        let broker = match connection.rsplit_once('/').map(|(_, id)| (id, id.parse())) {
            Some(("bootstrap", _)) => None,
            Some((_, Ok(id))) => Some(id),
            _ => return,
        };
        match cause(code, what) {
            Some(cause) => self.by_broker().insert(broker, cause),
            // This failure is not about TLS or SASL, so the broker's earlier one is out of date. That of the bootstrap
            // addresses is kept, since it may have come from another of them.
            None => broker.and_then(|id| self.by_broker().remove(&Some(id))),
        };
    }

    /// Notes that a request to `broker` has worked.
    pub fn clear(&self, broker: BrokerId) {
        self.by_broker().retain(|failed, _| failed.is_some_and(|id| id != broker));
    }

    /// Why there is no connection to `broker`, if TLS or the login is the reason.
    pub fn with(&self, broker: BrokerId) -> Option<Cause> {
        let failures = self.by_broker();
        failures.get(&Some(broker)).or(failures.get(&None)).cloned()
    }

    pub(super) fn any(&self) -> Option<Cause> {
        self.by_broker().values().next().cloned()
    }

    fn by_broker(&self) -> MutexGuard<'_, BTreeMap<Option<BrokerId>, Cause>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn cause(code: Option<RDKafkaErrorCode>, what: &str) -> Option<Cause> {
    if what.contains("certificate verify failed") {
        return Some(Cause::Tls(
            "librdkafka does not trust the broker's certificate; it must be in date and for this host, and \
             `tls.ca_file` or the truststore must hold the authority that issued it, not only the certificate itself"
                .into(),
        ));
    }
    // In TLS 1.3, the refusal of our certificate comes after the handshake, and under another code.
    if code == Some(RDKafkaErrorCode::SSL) || what.contains("SSL alert") {
        return Some(Cause::Tls(format!("librdkafka's TLS handshake failed: {what}")));
    }
    // The broker's own words are left out, as they may repeat a secret.
    (code == Some(RDKafkaErrorCode::Authentication))
        .then(|| Cause::Authentication("librdkafka's SASL login failed; check the credentials".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HANDSHAKE: Option<RDKafkaErrorCode> = Some(RDKafkaErrorCode::SSL);

    #[test]
    fn a_handshake_failure_explains_only_its_own_broker_and_only_until_something_else_happens() {
        let failures = LoginFailures::default();
        failures.record(HANDSHAKE, "ssl://a:9093/1: SSL handshake failed: no shared cipher");
        failures.record(HANDSHAKE, "ssl://b:9093/2: SSL handshake failed: no shared cipher");
        assert_eq!([1, 2, 3].map(|broker| failures.with(broker).is_some()), [true, true, false]);

        failures.record(Some(RDKafkaErrorCode::BrokerTransportFailure), "ssl://a:9093/1: Connection refused");
        failures.clear(2);
        assert_eq!(failures.any(), None);
    }

    #[test]
    fn a_failure_at_a_bootstrap_address_explains_every_broker_until_one_works() {
        let failures = LoginFailures::default();
        failures.record(HANDSHAKE, "ssl://a:9093/bootstrap: SSL handshake failed: no shared cipher");
        assert!(failures.with(7).is_some());
        failures.clear(1);
        assert_eq!(failures.with(7), None);
    }
}
