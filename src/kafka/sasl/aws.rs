//! Amazon MSK's IAM login. The token is a presigned URL, made with AWS's own credential chain and signer.

use std::error::Error as StdError;
use std::time::{Duration, SystemTime};

use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use url::Url;

use super::issuer::MAX_REPLY_BYTES;
use super::token::Token;
use crate::config::security::AwsIam;
use crate::http;
use crate::kafka::Cause;

/// The longest that MSK accepts.
const LIFETIME: Duration = Duration::from_secs(900);
/// Part of the principal, which MSK does not let change on a connection.
const ROLE_SESSION_NAME: &str = "plimsoll";

pub(super) fn sign_token(settings: &AwsIam, host: &str, timeout: Duration) -> Result<Token, Cause> {
    let find = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let found =
            runtime.block_on(async { tokio::time::timeout(timeout, credentials(settings, host)).await });
        runtime.shutdown_background();
        found.map_err(|_| "the search for credentials timed out")?
    };
    // On a thread of its own, because librdkafka's callback may run inside another runtime.
    let found: Result<_, BoxError> = std::thread::scope(|scope| scope.spawn(find).join())
        .unwrap_or_else(|_| Err("the AWS SDK panicked".into()));
    let now = SystemTime::now();
    let signed = found.and_then(|(region, credentials)| {
        let left = credentials.expiry().map(|end| end.duration_since(now).unwrap_or_default());
        Ok((presign(&region, credentials, now)?, left.map_or(LIFETIME, |left| left.min(LIFETIME))))
    });
    let (url, lifetime) =
        signed.map_err(|error| Cause::Authentication(format!("AWS IAM: {}", explain(&*error))))?;
    Token::new(&BASE64_URL_SAFE_NO_PAD.encode(url.as_str()), Some(lifetime), now)
}

async fn credentials(settings: &AwsIam, host: &str) -> Result<(Region, Credentials), BoxError> {
    let mut loader =
        aws_config::defaults(BehaviorVersion::latest()).http_client(http_client_fn(|wanted, _| {
            SharedHttpConnector::new(Http { connect_timeout: wanted.connect_timeout() })
        }));
    if let Some(region) = settings.region.as_deref().or_else(|| region_of(host)) {
        loader = loader.region(Region::new(region.to_owned()));
    }
    if let Some(profile) = &settings.profile {
        loader = loader.profile_name(profile);
    }
    let config = loader.load().await;
    let region = config.region().ok_or("the region is unknown; set `sasl.region` or AWS_REGION")?.clone();
    let credentials = match &settings.role_arn {
        Some(role) => {
            let session_name = settings.role_session_name.as_deref().unwrap_or(ROLE_SESSION_NAME);
            let mut provider =
                AssumeRoleProvider::builder(role).session_name(session_name).configure(&config);
            if let Some(id) = &settings.role_external_id {
                provider = provider.external_id(id);
            }
            if let Some(region) = &settings.sts_region {
                provider = provider.region(Region::new(region.clone()));
            }
            provider.build().await.provide_credentials().await?
        }
        None => {
            config.credentials_provider().ok_or("there are no credentials")?.provide_credentials().await?
        }
    };
    Ok((region, credentials))
}

/// MSK's hosts end in `kafka.REGION.amazonaws.com` or `kafka-serverless.REGION.amazonaws.com`.
fn region_of(host: &str) -> Option<&str> {
    let mut labels = host.split_once(".amazonaws.com")?.0.rsplit('.');
    labels.next().filter(|_| labels.next().is_some_and(|service| service.starts_with("kafka")))
}

fn presign(region: &Region, credentials: Credentials, now: SystemTime) -> Result<Url, BoxError> {
    let endpoint = format!("https://kafka.{region}.amazonaws.com/");
    let mut url = Url::parse_with_params(&endpoint, [("Action", "kafka-cluster:Connect")])?;
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(LIFETIME);
    let identity = credentials.into();
    let params = SigningParams::builder().identity(&identity).region(region.as_ref()).name("kafka-cluster");
    let params = params.time(now).settings(settings).build()?;
    let request = SignableRequest::new("GET", url.as_str(), std::iter::empty(), SignableBody::Bytes(&[]))?;
    let (signature, _) = sign(request, &params.into())?.into_parts();
    // MSK leaves the user agent out when it checks the signature.
    let agent = concat!("plimsoll/", env!("CARGO_PKG_VERSION"));
    url.query_pairs_mut().extend_pairs(signature.params()).append_pair("User-Agent", agent);
    Ok(url)
}

/// The SDK's outermost message says little; the cause is further down.
fn explain(error: &(dyn StdError + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    crate::telemetry::printable(&chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")).into_owned()
}

/// Carries the SDK's few requests, in place of its own client and the second TLS library that comes with it.
#[derive(Clone, Copy, Debug)]
struct Http {
    connect_timeout: Option<Duration>,
}

impl Http {
    fn send(self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let request = request.try_into_http1x()?.map(|body| body.bytes().unwrap_or_default().to_vec());
        let mut client = http::agent(http::trusting(None), Duration::from_secs(10));
        // Plain HTTP is the instance's or the container's own credential service, which no proxy can reach.
        if request.uri().scheme_str() != Some("https") {
            client = client.proxy(None);
        }
        let (head, body) =
            client.timeout_connect(self.connect_timeout).build().new_agent().run(request)?.into_parts();
        let body = body.into_with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
        Ok(ureq::http::Response::from_parts(head, SdkBody::from(body)).try_into()?)
    }
}

impl HttpConnector for Http {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = *self;
        HttpConnectorFuture::new(async move {
            let sent = tokio::task::spawn_blocking(move || http.send(request)).await;
            sent.unwrap_or_else(|panic| Err(panic.into())).map_err(ConnectorError::io)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_read_from_msk_hosts_only() {
        assert_eq!(region_of("b-1.shop.ab12cd.c2.kafka.eu-west-1.amazonaws.com"), Some("eu-west-1"));
        assert_eq!(region_of("boot-x.c1.kafka-serverless.cn-north-1.amazonaws.com.cn"), Some("cn-north-1"));
        assert_eq!(region_of("front-1.elb.us-east-1.amazonaws.com"), None);
        assert_eq!(region_of("kafka.internal"), None);
    }
}
