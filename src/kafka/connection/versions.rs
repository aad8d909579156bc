//! Which versions of each API a broker speaks.

use std::ops::RangeInclusive;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::{ApiKey, ApiVersion, ApiVersionsRequestData, ErrorCode, client_api_info};

use super::channel::{Channel, undecodable};
use super::request::Request;
use crate::kafka::Cause;

pub(super) struct Versions(Vec<ApiVersion>);

impl Versions {
    /// Asks in version 3, which tells the broker's operators who we are (KIP-511), or else in version 0.
    pub(super) async fn ask(channel: &mut Channel) -> Result<Self, Cause> {
        let request = ApiVersionsRequestData::default()
            .with_client_software_name(KafkaString::from_static(env!("CARGO_PKG_NAME")))
            .with_client_software_version(KafkaString::from_static(env!("CARGO_PKG_VERSION")));
        let mut version = 3;
        let mut body = channel.exchange(&request, version).await?;
        // A broker that does not know version 3 replies in version 0. Both begin with the error code.
        if body.starts_with(&ErrorCode::UnsupportedVersion.code().to_be_bytes()) {
            version = 0;
            body = channel.exchange(&ApiVersionsRequestData::default(), version).await?;
        }
        let response = ApiVersionsRequestData::decode(&mut body, version).map_err(undecodable)?;
        match ErrorCode::from(response.error_code) {
            ErrorCode::None => Ok(Self(response.api_keys)),
            code => Err(Cause::Refused(code)),
        }
    }

    /// Only a KRaft controller's listener offers Vote but not ListOffsets.
    pub(super) fn is_controller(&self) -> bool {
        let offers = |api: ApiKey| self.0.iter().any(|offered| offered.api_key == api as i16);
        offers(ApiKey::Vote) && !offers(ApiKey::ListOffsets)
    }

    /// The newest version in `wanted` that both the broker and our codec know.
    pub(super) fn pick(&self, api: ApiKey, wanted: RangeInclusive<i16>) -> Result<i16, Cause> {
        let Some(theirs) = self.0.iter().find(|offered| offered.api_key == api as i16) else {
            return Err(Cause::Unsupported("the broker does not offer this API".into()));
        };
        let codec = client_api_info(api);
        let (oldest, newest) = (codec.min_version.max(*wanted.start()), codec.max_version.min(*wanted.end()));
        let version = newest.min(theirs.max_version);
        if version < oldest.max(theirs.min_version) {
            return Err(Cause::Unsupported(format!(
                "the broker offers versions {} to {}, and one of {oldest} to {newest} is needed",
                theirs.min_version, theirs.max_version
            )));
        }
        Ok(version)
    }
}
