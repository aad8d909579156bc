//! Asks an OAuth 2.0 issuer for a token with the client credentials grant, or the password grant.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::{StatusCode, Uri};

use super::token::Token;
use crate::config::security::{OAuthClient, Password, read_authorities, read_credential};
use crate::http;
use crate::kafka::Cause;
use crate::kafka::error::quote_peer;

pub(super) const MAX_REPLY_BYTES: u64 = 256 << 10;
const CERTIFICATE_ADVICE: &str = "; its root authority, not only an intermediate one, must be in `token_ca_file` \
    or the login's truststore, and its name is checked whatever ssl.endpoint.identification.algorithm says";

pub(super) fn request_token(client: &OAuthClient, timeout: Duration) -> Result<Token, Cause> {
    // The host alone is named in messages, since the rest of a URL can hold a secret.
    let url = client
        .token_url
        .parse::<Uri>()
        .map_err(|_| Cause::Authentication("the token URL is not a URL".into()))?;
    let failure =
        |what: String| Cause::Authentication(format!("the token issuer {} {what}", url.host().unwrap_or("")));
    let id = read_credential(&client.client_id)?;
    let secret = client.client_secret.as_ref().map(read_credential).transpose()?;
    let user = client.user.as_ref().map(Password::read).transpose()?;
    let authorities =
        (!client.ca.is_empty()).then(|| read_authorities(&client.ca, client.ca_password.as_ref()));
    let agent = http::agent(http::trusting(authorities.transpose()?), timeout).build().new_agent();

    let mut form = match &user {
        Some((name, password)) => {
            vec![("grant_type", "password"), ("username", name.as_str()), ("password", password.as_str())]
        }
        None => vec![("grant_type", "client_credentials")],
    };
    form.extend(client.scope.as_deref().map(|scope| ("scope", scope)));
    form.extend(client.audience.as_deref().map(|audience| ("audience", audience)));
    let post = |basic: Option<String>, form: &[(&str, &str)]| {
        let mut request = agent.post(&url).header("Accept", "application/json");
        if let Some(basic) = basic {
            request = request.header("Authorization", basic);
        }
        let reply = request.send_form(form.iter().copied()).and_then(|mut reply| {
            let body = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
            Ok((reply.status(), serde_json::from_slice(&body).unwrap_or(Value::Null)))
        });
        reply.map_err(|error| {
            let why = quote_peer(&error.to_string(), url.query());
            let advice = if why.contains("certificate verify failed") { CERTIFICATE_ADVICE } else { "" };
            failure(format!("cannot be reached{why}{advice}"))
        })
    };

    // Send the secret in the Authorization header first, as Kafka's Java client does. If that is refused, send it in
    // the form: issuers disagree on how the header is escaped, and some accept only the form.
    let asked = SystemTime::now();
    let in_header = secret
        .as_ref()
        .map(|secret| post(Some(http::basic_authorization(&id, secret)), &form))
        .transpose()?;
    let (status, body) = match in_header {
        // `invalid_grant` is the user's wrong password. A second try would only bring a lockout closer.
        Some((status, body))
            if !matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED)
                || body["error"] == "invalid_grant" && user.is_some() =>
        {
            (status, body)
        }
        _ => {
            form.push(("client_id", &id));
            form.extend(secret.as_deref().map(|secret| ("client_secret", secret)));
            post(None, &form)?
        }
    };
    if !status.is_success() {
        let mut secrets = secret.iter().chain(user.iter().map(|(_, password)| password));
        let words: Vec<_> =
            ["error", "error_description"].iter().filter_map(|&key| body[key].as_str()).collect();
        let words = words.join(": ");
        let words = quote_peer(&words, secrets.find(|secret| words.contains(*secret)).map(String::as_str));
        let of_user = if user.is_some() { "user name, password, " } else { "" };
        return Err(failure(format!(
            "answered {status}{words}; check the {of_user}token URL, client id, secret and scope"
        )));
    }
    let token = body["access_token"].as_str();
    let token = token.ok_or_else(|| failure("sent no access_token; check the token URL".into()))?;
    let lifetime = body["expires_in"].as_u64().or_else(|| body["expires_in"].as_str()?.parse().ok());
    Token::new(token, lifetime.filter(|&seconds| seconds > 0).map(Duration::from_secs), asked)
}
