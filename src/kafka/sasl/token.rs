//! An OAUTHBEARER token, and when it expires.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::kafka::Cause;

/// Assumed for a token that does not say when it ends.
const UNSTATED_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(in crate::kafka) struct Token {
    pub(in crate::kafka) value: String,
    pub(in crate::kafka) expires: SystemTime,
}

impl Token {
    /// A token that lasts for `lifetime`, or else until its `exp` claim if it is a JWT.
    pub(super) fn new(value: &str, lifetime: Option<Duration>, now: SystemTime) -> Result<Self, Cause> {
        let value = value.trim();
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Cause::Authentication(
                "the token must be one word, without `Bearer` in front".into(),
            ));
        }
        let stated = lifetime.and_then(|lifetime| now.checked_add(lifetime)).or_else(|| expiry_claim(value));
        let expires = stated.unwrap_or(now + UNSTATED_LIFETIME);
        if let Ok(ago) = now.duration_since(expires) {
            let ago = humantime::format_duration(Duration::from_secs(ago.as_secs()));
            return Err(Cause::Authentication(format!(
                "the token expired {ago} ago; check what renews it, and the clock"
            )));
        }
        Ok(Self { value: value.to_owned(), expires })
    }
}

fn expiry_claim(jwt: &str) -> Option<SystemTime> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let seconds = serde_json::from_slice::<serde_json::Value>(&claims).ok()?.get("exp")?.as_f64()?;
    UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn jwt(claims: &[u8]) -> String {
        format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims))
    }

    #[test]
    fn expiry_comes_from_the_claim_and_no_claim_causes_a_panic() {
        assert_eq!(Token::new(&jwt(br#"{"exp":900}"#), None, at(0)).unwrap().expires, at(900));
        let stale = Token::new(&jwt(br#"{"exp":900}"#), None, at(1020)).err().unwrap();
        assert!(stale.to_string().contains("expired 2m ago"), "{stale}");
        for claims in [r#"{"exp":-1}"#, r#"{"exp":1e300}"#, r#"{"exp":1.8e19}"#, r#"{"exp":"x"}"#, "[", ""] {
            let token = Token::new(&jwt(claims.as_bytes()), Some(Duration::MAX), at(0));
            assert_eq!(token.unwrap().expires, at(300), "{claims}");
        }
    }

    #[test]
    fn a_token_cannot_break_out_of_its_field() {
        for token in ["a\x01extension=b", "Bearer a", " "] {
            assert!(Token::new(token, None, at(0)).is_err());
        }
    }
}
