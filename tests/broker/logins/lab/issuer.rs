//! An OAuth 2.0 issuer. Its tokens are unsigned, which is what the lab's broker accepts.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::LAB;
use super::http::serve_http;

pub const CLIENT_SECRET: &str = "s3cr+t/$007";
const CLIENT_SECRET_IN_A_FORM: &str = "s3cr%2Bt%2F%24007";

pub struct Issuer {
    url: String,
    state: Arc<Mutex<State>>,
}

pub struct State {
    pub subject: &'static str,
    pub lifetime_seconds: i64,
    /// Whether the client must put its secret in the form, and not in a header.
    pub wants_form: bool,
    /// The requests that were granted, each with its token.
    pub granted: Vec<(String, String)>,
    pub refused_grants: usize,
}

impl Issuer {
    pub fn start() -> Self {
        let state = State {
            subject: "first",
            lifetime_seconds: 3600,
            wants_form: false,
            granted: Vec::new(),
            refused_grants: 0,
        };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let tls = LAB.authority.issue_to_broker().acceptor();
        Self { url: serve_http(Some(tls), move |request| shared.lock().unwrap().respond(request)), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The `sasl` keys of a client of this issuer.
    pub fn login(&self) -> Value {
        json!({"mechanism": "OAUTHBEARER", "token_url": format!("{}/token", self.url), "client_id": "mon",
            "client_secret": CLIENT_SECRET, "scope": "kafka", "token_ca_file": LAB.authority.file()})
    }
}

impl State {
    fn respond(&mut self, request: &str) -> (u16, String) {
        let proof = if self.wants_form {
            format!("client_id=mon&client_secret={CLIENT_SECRET_IN_A_FORM}")
        } else {
            format!("Basic {}\r\n", BASE64_STANDARD.encode(format!("mon:{CLIENT_SECRET}")))
        };
        let is_public_client = request.contains("client_id=public");
        if !request.contains(&proof) && !is_public_client {
            return (401, json!({"error": "invalid_client"}).to_string());
        }
        let subject = if request.contains("grant_type=password&username=ana&password=right") {
            "ana"
        } else if request.contains("grant_type=client_credentials") && !is_public_client {
            self.subject
        } else {
            self.refused_grants += 1;
            return (400, json!({"error": "invalid_grant", "error_description": request}).to_string());
        };
        let token = unsigned_jwt(subject, self.lifetime_seconds);
        self.granted.push((request.to_owned(), token.clone()));
        (
            200,
            json!({"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime_seconds})
                .to_string(),
        )
    }
}

pub fn unsigned_jwt(subject: &str, seconds_left: i64) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed();
    let claims = json!({"sub": subject, "iat": now - 7200, "exp": now + seconds_left});
    [json!({"alg": "none"}), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()) + ".")
        .concat()
}
