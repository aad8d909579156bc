//! What the proxy does to replies.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{
    ApiVersionsRequest, FindCoordinatorRequest, MetadataRequest, RequestHeader, ResponseHeader,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use super::Fault;
use crate::text;

/// Takes a reply with its header, and its version.
type Edit = Arc<dyn Fn(Bytes, i16) -> Bytes + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Rules {
    /// `None` hides the API.
    pub offers: HashMap<i16, Option<RangeInclusive<i16>>>,
    pub edits: HashMap<i16, Edit>,
    pub faults: HashMap<i16, Fault>,
    pub delay: Duration,
    pub bytes_per_second: Option<u32>,
}

impl Rules {
    pub(super) fn allows(&self, api: i16, version: i16) -> bool {
        self.offers.get(&api).is_none_or(|offer| offer.as_ref().is_some_and(|range| range.contains(&version)))
    }

    pub(super) fn edit(
        &self,
        reply: Bytes,
        api: i16,
        version: i16,
        routes: &[(String, SocketAddr)],
    ) -> Bytes {
        let redirect = |host: &mut StrBytes, port: &mut i32| {
            if let Some((_, own)) = routes.iter().find(|(upstream, _)| *upstream == format!("{host}:{port}"))
            {
                (*host, *port) = (text(&own.ip().to_string()), own.port().into());
            }
        };
        let reply = match api {
            MetadataRequest::KEY => edited::<MetadataRequest>(reply, version, |reply| {
                reply.brokers.iter_mut().for_each(|broker| redirect(&mut broker.host, &mut broker.port));
            }),
            FindCoordinatorRequest::KEY => edited::<FindCoordinatorRequest>(reply, version, |reply| {
                redirect(&mut reply.host, &mut reply.port);
                reply.coordinators.iter_mut().for_each(|found| redirect(&mut found.host, &mut found.port));
            }),
            ApiVersionsRequest::KEY if !self.offers.is_empty() => {
                edited::<ApiVersionsRequest>(reply, version, |reply| {
                    reply.api_keys.retain_mut(|api| match self.offers.get(&api.api_key) {
                        Some(Some(range)) => {
                            api.min_version = api.min_version.max(*range.start());
                            api.max_version = api.max_version.min(*range.end());
                            true
                        }
                        Some(None) => false,
                        None => true,
                    });
                })
            }
            _ => reply,
        };
        match self.edits.get(&api) {
            Some(edit) => edit(reply, version),
            None => reply,
        }
    }
}

pub(super) fn edited<R: Request>(
    mut message: Bytes,
    version: i16,
    edit: impl FnOnce(&mut R::Response),
) -> Bytes {
    let header_version = R::Response::header_version(version);
    let header = ResponseHeader::decode(&mut message, header_version).expect("a broker's header decodes");
    let mut reply = R::Response::decode(&mut message, version).expect("a version that the proxy knows");
    edit(&mut reply);
    let mut message = BytesMut::new();
    header.encode(&mut message, header_version).expect("the header encodes again");
    reply.encode(&mut message, version).expect("the edit sets only fields of this version");
    message.freeze()
}

pub(super) fn request<R: Request>(mut message: Bytes, version: i16) -> R {
    RequestHeader::decode(&mut message, R::header_version(version)).expect("a client's header decodes");
    R::decode(&mut message, version).expect("a version that the proxy knows")
}
