//! HTTP basic authentication against bcrypt hashes.
//!
//! bcrypt is slow on purpose, so wrong passwords could occupy every core. Only one check runs at a time, client
//! addresses take turns, and results are cached: a scraper that has authenticated once never waits in the
//! queue.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::sha::Sha256;
use tokio::sync::Mutex as Queue;

use super::policy::Client;
use super::users::Hash;

const MAX_CACHED: usize = 1024;

type Digest = [u8; 32];

#[derive(Default)]
pub(super) struct PasswordChecker {
    cache: Mutex<CheckedCredentials>,
    /// A request first waits in the queue that its address hashes to, so that one address holds at most one
    /// place in `shared_queue`.
    peer_queues: [Queue<()>; 32],
    peer_hasher: RandomState,
    shared_queue: Arc<Queue<()>>,
}

/// Two sets, so that a flood of wrong passwords cannot evict the right ones.
#[derive(Default)]
struct CheckedCredentials {
    valid: HashSet<Digest>,
    invalid: HashSet<Digest>,
}

pub(super) async fn require_password(
    State(checker): State<Arc<PasswordChecker>>,
    Extension(client): Extension<Client>,
    request: Request,
    next: Next,
) -> Response {
    if client.policy.users.is_empty() || checker.is_authorized(&client, request.headers()).await {
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"Plimsoll\", charset=\"UTF-8\"")];
    (StatusCode::UNAUTHORIZED, challenge, "A user name and password are needed.\n").into_response()
}

impl PasswordChecker {
    async fn is_authorized(self: &Arc<Self>, client: &Client, headers: &HeaderMap) -> bool {
        let Some((user, password)) = credentials(headers) else { return false };
        let users = &client.policy.users;
        // An unknown user costs a check too, or the time taken would tell which users exist.
        let Some(Hash(hash)) = users.get(&user).or(users.values().next()).cloned() else { return false };
        let user_exists = users.contains_key(&user);
        let digest = digest(&[&[user_exists.into()], user.as_bytes(), hash.as_bytes(), &password]);
        if let Some(is_valid) = self.cached_result(&digest) {
            return is_valid;
        }

        let queue = self.peer_hasher.hash_one(client.peer) as usize % self.peer_queues.len();
        let _peer_turn = self.peer_queues[queue].lock().await;
        let turn = self.shared_queue.clone().lock_owned().await;
        if let Some(is_valid) = self.cached_result(&digest) {
            return is_valid;
        }
        let checker = self.clone();
        // The turn moves into the task, so that the next check waits for this one even if its client has hung
        // up.
        let check = tokio::task::spawn_blocking(move || {
            let is_valid = bcrypt::verify(password, &hash).unwrap_or(false) && user_exists;
            checker.cache_result(digest, is_valid);
            drop(turn);
            is_valid
        });
        check.await.unwrap_or(false)
    }

    fn cached_result(&self, digest: &Digest) -> Option<bool> {
        let cache = self.cache();
        cache.valid.contains(digest).then_some(true).or(cache.invalid.contains(digest).then_some(false))
    }

    fn cache_result(&self, digest: Digest, is_valid: bool) {
        let mut cache = self.cache();
        let digests = if is_valid { &mut cache.valid } else { &mut cache.invalid };
        if digests.len() >= MAX_CACHED {
            digests.clear();
        }
        digests.insert(digest);
    }

    fn cache(&self) -> MutexGuard<'_, CheckedCredentials> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn credentials(headers: &HeaderMap) -> Option<(String, Vec<u8>)> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded =
        BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let mut halves = decoded.splitn(2, |&byte| byte == b':');
    Some((String::from_utf8(halves.next()?.to_vec()).ok()?, halves.next()?.to_vec()))
}

fn digest(parts: &[&[u8]]) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finish()
}
