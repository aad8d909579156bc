//! MSK's IAM login. No broker but Amazon's takes it, so a stand-in records the token, and its signature is
//! checked here by the published SigV4 steps, without the SDK.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{
    ApiKey, ApiVersionsResponse, SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeResponse,
};
use kafka_protocol::protocol::{Decodable, Encodable, decode_request_header_from_buffer};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::sha256;
use openssl::sign::Signer;
use plimsoll::config::security::{Sasl, Security};
use plimsoll::kafka::application;
use rdkafka::ClientContext;
use rdkafka::consumer::Consumer;
use serde_json::{Value, json};

use crate::lab::{Authority, Client, file, in_own_process, security, serve, serve_http};

const REGION: &str = "eu-west-1";

/// A client of a TLS listener that accepts any login, and the SASL messages that reach that listener.
fn stand_in(sasl: Sasl) -> (Client, mpsc::Receiver<Bytes>) {
    let authority = Authority::new("stand-in");
    let acceptor = authority.issue_to_broker().acceptor();
    let (sender, messages) = mpsc::channel();
    let address = serve(move |socket| {
        let Ok(mut stream) = acceptor.accept(socket) else { return };
        while answer(&mut stream, &sender).is_some() {}
    });
    let tls = security(json!({"tls": {"ca_file": authority.file()}})).tls;
    (Client::new(&address, &Security { tls, sasl: Some(sasl) }), messages)
}

fn login(keys: Value) -> Sasl {
    serde_json::from_value(keys).unwrap()
}

fn answer(stream: &mut (impl Read + Write), messages: &mpsc::Sender<Bytes>) -> Option<()> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).ok()?;
    let mut request = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut request).ok()?;
    let mut request = Bytes::from(request);
    let header = decode_request_header_from_buffer(&mut request).ok()?;

    let version = header.request_api_version;
    let mut reply = BytesMut::from(&header.correlation_id.to_be_bytes()[..]);
    let encoded = match ApiKey::try_from(header.request_api_key).ok()? {
        ApiKey::ApiVersions => {
            let offer = |api: ApiKey| ApiVersion::default().with_api_key(api as i16).with_max_version(1);
            let offers = vec![offer(ApiKey::SaslHandshake), offer(ApiKey::SaslAuthenticate)];
            // Like some hosted services, it refuses every version of this request but the first.
            let refusal = if version == 0 { 0 } else { 35 };
            ApiVersionsResponse::default()
                .with_error_code(refusal)
                .with_api_keys(offers)
                .encode(&mut reply, 0)
        }
        ApiKey::SaslHandshake => SaslHandshakeResponse::default().encode(&mut reply, version),
        ApiKey::SaslAuthenticate => {
            messages.send(SaslAuthenticateRequest::decode(&mut request, version).ok()?.auth_bytes).ok()?;
            SaslAuthenticateResponse::default().encode(&mut reply, version)
        }
        _ => return None,
    };
    encoded.unwrap();
    stream.write_all(&[&(reply.len() as u32).to_be_bytes(), &reply[..]].concat()).ok()
}

/// Asserts that both clients present one token, rightly signed with this key. Returns its parameters.
fn assert_signed_by(sasl: Sasl, key_id: &str, secret_key: &str) -> BTreeMap<String, String> {
    let (client, messages) = stand_in(sasl);
    client.connect().unwrap();
    let message = String::from_utf8(messages.recv().unwrap().into()).unwrap();
    let token = message.strip_prefix("n,,\x01auth=Bearer ").unwrap().strip_suffix("\x01\x01").unwrap();
    let consumer =
        application::consumer(&client.connector, std::slice::from_ref(&client.address), &[]).unwrap();
    assert_eq!(consumer.context().generate_oauth_token(None).unwrap().token, token);

    let url =
        url::Url::parse(str::from_utf8(&BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap()).unwrap();
    let mut query: BTreeMap<_, _> = url.query_pairs().into_owned().collect();
    let signature = query.remove("X-Amz-Signature").unwrap();
    query.remove("User-Agent").unwrap();
    let time = &query["X-Amz-Date"];
    let scope = format!("{}/{REGION}/kafka-cluster/aws4_request", &time[..8]);
    assert_eq!(url.host_str().unwrap(), format!("kafka.{REGION}.amazonaws.com"));
    assert_eq!(query["X-Amz-Credential"], format!("{key_id}/{scope}"));
    assert_eq!((&*query["Action"], &*query["X-Amz-Expires"]), ("kafka-cluster:Connect", "900"));

    let pairs: Vec<_> = query.iter().map(|(name, value)| format!("{name}={}", uri_encode(value))).collect();
    let canonical = format!(
        "GET\n/\n{}\nhost:{}\n\nhost\n{}",
        pairs.join("&"),
        url.host_str().unwrap(),
        hex(&sha256(b""))
    );
    let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex(&sha256(canonical.as_bytes())));
    let key = scope.split('/').fold(format!("AWS4{secret_key}").into_bytes(), |key, part| hmac(&key, part));
    assert_eq!(signature, hex(&hmac(&key, &to_sign)));
    query
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    let key = PKey::hmac(key).unwrap();
    Signer::new(MessageDigest::sha256(), &key).unwrap().sign_oneshot_to_vec(text.as_bytes()).unwrap()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn uri_encode(text: &str) -> String {
    let unreserved = |c: char| c.is_ascii_alphanumeric() || "-._~".contains(c);
    text.chars()
        .map(|c| if unreserved(c) { c.to_string() } else { format!("%{:02X}", u32::from(c)) })
        .collect()
}

#[test]
fn keys_in_the_environment_sign_the_token() {
    let prepare = |test: &mut Command| {
        test.env("AWS_ACCESS_KEY_ID", "TESTKEY").env("AWS_SECRET_ACCESS_KEY", "test/secret+1");
        test.env("AWS_SESSION_TOKEN", "session/+=").env("AWS_REGION", REGION);
    };
    in_own_process("aws::keys_in_the_environment_sign_the_token", prepare, || {
        let query = assert_signed_by(login(json!({"mechanism": "AWS_MSK_IAM"})), "TESTKEY", "test/secret+1");
        assert_eq!(query["X-Amz-Security-Token"], "session/+=");
    });
}

#[test]
fn a_named_profile_signs_the_token() {
    let prepare = |test: &mut Command| {
        let profiles = "[ops]\naws_access_key_id=OPSKEY\naws_secret_access_key=ops-secret\n";
        test.env("AWS_SHARED_CREDENTIALS_FILE", file(profiles));
    };
    in_own_process("aws::a_named_profile_signs_the_token", prepare, || {
        assert_signed_by(
            login(json!({"mechanism": "AWS_MSK_IAM", "profile": "ops", "region": REGION})),
            "OPSKEY",
            "ops-secret",
        );
    });
}

#[test]
fn a_containers_credentials_assume_the_role_that_signs_the_token() {
    let prepare = |test: &mut Command| {
        let url = serve_http(None, |request| {
            let expiry = "2099-01-01T00:00:00Z";
            if request.starts_with("GET /task ") {
                let keys = json!({"AccessKeyId": "TASKKEY", "SecretAccessKey": "s", "Token": "t", "Expiration": expiry});
                return (200, keys.to_string());
            }
            // The second role's trust policy has conditions.
            let conditions: &[&str] = if request.contains("role%2Fstrict") {
                &["RoleSessionName=nightly", "ExternalId=tenant-7", "/us-east-2/sts/"]
            } else {
                &["RoleSessionName=plimsoll"]
            };
            if !request.contains("Credential=TASKKEY/")
                || !conditions.iter().all(|part| request.contains(part))
            {
                return (403, String::new());
            }
            let keys = format!(
                "<AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>\
                 <SessionToken>t</SessionToken><Expiration>{expiry}</Expiration>"
            );
            let nest = |inner, tag| format!("<{tag}>{inner}</{tag}>");
            (200, ["Credentials", "AssumeRoleResult", "AssumeRoleResponse"].into_iter().fold(keys, nest))
        });
        test.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{url}/task")).env("AWS_ENDPOINT_URL", &url);
        // Should the SDK ever ignore that endpoint, its request still ends here and not at Amazon.
        test.env("HTTPS_PROXY", &url).env("AWS_REGION", REGION);
    };
    in_own_process("aws::a_containers_credentials_assume_the_role_that_signs_the_token", prepare, || {
        let sasl = login(
            json!({"mechanism": "AWS_MSK_IAM", "region": REGION, "role_arn": "arn:aws:iam::111122223333:role/mon"}),
        );
        assert_signed_by(sasl, "ROLEKEY", "role-secret");

        let properties = "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=M required \
            awsRoleArn=\"arn:aws:iam::111122223333:role/strict\" awsRoleSessionName=nightly \
            awsRoleExternalId=tenant-7 awsStsRegion=us-east-2;";
        let sasl = Security::from_properties(&file(properties)).unwrap().security.sasl.unwrap();
        assert_signed_by(sasl, "ROLEKEY", "role-secret");
    });
}

#[test]
fn a_missing_region_or_key_is_named() {
    in_own_process(
        "aws::a_missing_region_or_key_is_named",
        |_| {},
        || {
            for (region, cause) in [(None, "set `sasl.region`"), (Some(REGION), "no credentials")] {
                let (client, _) = stand_in(login(json!({"mechanism": "AWS_MSK_IAM", "region": region})));
                let message = client.connect().err().unwrap().to_string();
                assert!(message.contains(cause), "{message}");
            }
        },
    );
}
