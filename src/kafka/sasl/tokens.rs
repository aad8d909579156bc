//! The one source of OAUTHBEARER tokens for a cluster, shared by every connection of both clients.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::issuer;
use super::token::Token;
use crate::config::security::{TokenSource, read_credential};
use crate::kafka::Cause;

/// The least time between a failure and the next request to the issuer, however many brokers there are.
const RETRY_PAUSE: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter, because while the old token still works a slow issuer must not make a poll fail.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(in crate::kafka) struct Tokens {
    cache: Mutex<Cache>,
    /// It is not in the cache, whose lock is held during a request and so must not be taken on a runtime's thread.
    refused: AtomicBool,
}

impl Tokens {
    /// A token for the broker on `host`. Blocks while one is fetched.
    pub(in crate::kafka) fn current(&self, source: &TokenSource, host: &str) -> Result<Token, Cause> {
        if let TokenSource::Given(_) = source {
            return fetch(source, host, FETCH_TIMEOUT);
        }
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if self.refused.swap(false, Ordering::Relaxed) {
            cache.renew_soon();
        }
        cache.get(SystemTime::now, |timeout| fetch(source, host, timeout))
    }

    /// Has the token replaced early.
    pub(super) fn on_refusal(&self) {
        self.refused.store(true, Ordering::Relaxed);
    }
}

#[cfg_attr(not(feature = "aws-iam"), expect(unused_variables))]
fn fetch(source: &TokenSource, host: &str, timeout: Duration) -> Result<Token, Cause> {
    match source {
        TokenSource::Given(secret) => Token::new(&read_credential(secret)?, None, SystemTime::now()),
        TokenSource::Issuer(client) => issuer::request_token(client, timeout),
        #[cfg(feature = "aws-iam")]
        TokenSource::AwsIam(settings) => super::aws::sign_token(settings, host, timeout),
        #[cfg(not(feature = "aws-iam"))]
        TokenSource::AwsIam(_) => Err(Cause::Authentication(crate::config::security::NO_AWS_IAM.into())),
    }
}

/// The outcome of the last request, and when to make the next.
#[derive(Default)]
struct Cache(Option<Entry>);

struct Entry {
    outcome: Result<Token, Cause>,
    asked: SystemTime,
    keep_for: Duration,
}

impl Cache {
    fn get(
        &mut self,
        clock: impl Fn() -> SystemTime,
        fetch: impl FnOnce(Duration) -> Result<Token, Cause>,
    ) -> Result<Token, Cause> {
        let last = self.0.as_ref();
        if let Some(last) =
            last.filter(|last| clock().duration_since(last.asked).is_ok_and(|age| age < last.keep_for))
        {
            return last.outcome.clone();
        }
        let spare = last.and_then(|last| last.outcome.clone().ok());
        let spare = spare.filter(|token| token.expires > clock() + RENEWAL_TIMEOUT + RETRY_PAUSE);
        let fetched = fetch(if spare.is_some() { RENEWAL_TIMEOUT } else { FETCH_TIMEOUT });
        let asked = clock();
        let (outcome, keep_for) = match (fetched, spare) {
            (Ok(token), _) => {
                let half_life = token.expires.duration_since(asked).unwrap_or_default() / 2;
                (Ok(token), half_life)
            }
            (Err(cause), Some(spare)) => {
                tracing::warn!(%cause, "cannot renew the token; using the old one while it lasts");
                (Ok(spare), RETRY_PAUSE)
            }
            (Err(cause), None) => (Err(cause), RETRY_PAUSE),
        };
        self.0.insert(Entry { outcome, asked, keep_for }).outcome.clone()
    }

    /// A refused token may have been revoked, or its signing key replaced. It is still kept until it is a minute old,
    /// because issuers often charge for each token.
    fn renew_soon(&mut self) {
        if let Some(last) = &mut self.0 {
            last.keep_for = last.keep_for.min(Duration::from_secs(60));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    /// What `cache` gives at second `now`, if the issuer would hand out `offer`, good for 1,000 s.
    fn get(cache: &mut Cache, now: u64, offer: Option<&str>) -> Option<String> {
        let fetch = |_| match offer {
            Some(value) => Token::new(value, Some(Duration::from_secs(1000)), at(now)),
            None => Err(Cause::Authentication("down".into())),
        };
        cache.get(|| at(now), fetch).ok().map(|token| token.value)
    }

    #[test]
    fn a_token_is_renewed_at_half_life_and_outlasts_an_issuer_that_is_down() {
        let mut cache = Cache::default();
        for (now, offer, given) in [
            (0, Some("a"), Some("a")),
            (499, Some("b"), Some("a")),
            (500, Some("b"), Some("b")),
            (1100, None, Some("b")),
            (1500, None, None),
            (1501, Some("too-soon"), None),
            (1502, Some("c"), Some("c")),
        ] {
            assert_eq!(get(&mut cache, now, offer).as_deref(), given, "at {now} s");
        }
    }

    #[test]
    fn a_refused_token_is_replaced_within_a_minute() {
        let mut cache = Cache::default();
        get(&mut cache, 0, Some("a"));
        cache.renew_soon();
        assert_eq!(get(&mut cache, 59, Some("b")).as_deref(), Some("a"));
        assert_eq!(get(&mut cache, 60, Some("b")).as_deref(), Some("b"));
    }
}
