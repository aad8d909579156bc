//! Requests and their replies over a byte stream: framing, correlation ids and size limits.

use std::io;
use std::time::Instant;

use bytes::{BufMut, Bytes, BytesMut};
use kacrab_protocol::generated::{ApiKey, RequestHeaderData, ResponseHeaderData};
use kacrab_protocol::version::{request_header_version, response_header_version};
use kacrab_protocol::{KafkaString, ProtocolError};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::request::Request;
use crate::kafka::{Cause, tls};
use crate::telemetry::ClusterTelemetry;

/// Above the largest batch that a broker accepts by default (`socket.request.max.bytes`, 100 MiB).
const MAX_REPLY_BYTES: usize = 128 << 20;
/// For the replies that arrive before the peer is known to be Kafka, or to be our Kafka.
const MAX_HANDSHAKE_BYTES: usize = 512 << 10;
/// The most that is allocated for a reply before its bytes arrive, since the length in front of it may be false.
/// After that the buffer doubles as it fills.
const FIRST_BLOCK_BYTES: usize = 64 << 10;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for S {}

pub(super) struct Channel {
    stream: Box<dyn Stream>,
    client_id: KafkaString,
    telemetry: ClusterTelemetry,
    correlation_id: i32,
    /// False from a request's first byte until its reply's last, so a dropped call leaves it false.
    usable: bool,
}

impl Channel {
    pub(super) fn new(stream: Box<dyn Stream>, client_id: KafkaString, telemetry: ClusterTelemetry) -> Self {
        Self { stream, client_id, telemetry, correlation_id: 0, usable: true }
    }

    pub(super) fn is_usable(&self) -> bool {
        self.usable
    }

    /// Marks the channel as unfit for further requests.
    pub(super) fn abandon(&mut self) {
        self.usable = false;
    }

    pub(super) async fn call<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response, Cause> {
        let body = self.exchange(request, version).await?;
        self.decode::<R>(body, version)
    }

    /// Writes every request before it reads the first reply.
    pub(super) async fn call_all<R: Request>(
        &mut self,
        requests: &[R],
        version: i16,
    ) -> Result<Vec<R::Response>, Cause> {
        let bodies = self.exchange_all(requests, version).await?;
        bodies.into_iter().map(|body| self.decode::<R>(body, version)).collect()
    }

    /// Sends `request` and returns the body of the reply.
    pub(super) async fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Result<Bytes, Cause> {
        Ok(self.exchange_all(std::slice::from_ref(request), version).await?.pop().unwrap_or_default())
    }

    async fn exchange_all<R: Request>(&mut self, requests: &[R], version: i16) -> Result<Vec<Bytes>, Cause> {
        if !self.usable {
            return Err(Cause::Disconnected("an earlier request on this connection did not finish".into()));
        }
        let mut awaited_id = self.correlation_id;
        let mut frames = BytesMut::new();
        requests.iter().try_for_each(|request| self.encode(request, version, &mut frames))?;

        self.usable = false;
        let mut started = Instant::now();
        self.stream.write_all(&frames).await.map_err(lost)?;
        self.stream.flush().await.map_err(lost)?;

        let mut allowance = match R::API {
            ApiKey::ApiVersions | ApiKey::SaslHandshake | ApiKey::SaslAuthenticate => MAX_HANDSHAKE_BYTES,
            _ => MAX_REPLY_BYTES,
        };
        let mut bodies = Vec::with_capacity(requests.len());
        for _ in requests {
            let reply = self.read_frame(R::API, allowance).await;
            self.telemetry.record_request(R::NAME, reply.as_ref().map_or(0, Bytes::len), started.elapsed());
            started = Instant::now();

            let mut reply = reply?;
            allowance -= reply.len();
            awaited_id = next_id(awaited_id);
            let header =
                ResponseHeaderData::read(&mut reply, response_header_version(R::API as i16, version));
            if header.map_err(undecodable)?.correlation_id != awaited_id {
                return Err(Cause::Malformed("the reply belongs to another request".into()));
            }
            bodies.push(reply);
        }
        self.usable = true;
        Ok(bodies)
    }

    fn encode<R: Request>(&mut self, request: &R, version: i16, frames: &mut BytesMut) -> Result<(), Cause> {
        self.correlation_id = next_id(self.correlation_id);
        let header = RequestHeaderData::default()
            .with_request_api_key(R::API as i16)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let prefix = frames.len()..frames.len() + 4;
        frames.put_i32(0);
        header
            .write(frames, request_header_version(R::API as i16, version))
            .and_then(|()| request.encode(frames, version))
            .map_err(|error| {
                Cause::Unsupported(format!("cannot be written as version {version}: {error}"))
            })?;
        let length = i32::try_from(frames.len() - prefix.end);
        let length = length.map_err(|_| Cause::Unsupported("the request is too large".into()))?;
        frames[prefix].copy_from_slice(&length.to_be_bytes());
        Ok(())
    }

    fn decode<R: Request>(&mut self, mut body: Bytes, version: i16) -> Result<R::Response, Cause> {
        // Left-over bytes mean a garbled count, which would otherwise pass for a shorter, valid answer.
        let response =
            R::decode(&mut body, version).map_err(undecodable).and_then(|response| match body.len() {
                0 => Ok(response),
                extra => Err(Cause::Malformed(format!("the reply has {extra} bytes after its last field"))),
            });
        response.inspect_err(|_| self.abandon())
    }

    async fn read_frame(&mut self, api: ApiKey, limit: usize) -> Result<Bytes, Cause> {
        let mut prefix = [0; 4];
        self.stream.read_exact(&mut prefix).await.map_err(lost)?;
        let length = u32::from_be_bytes(prefix) as usize;
        if length > limit {
            return Err(match api {
                ApiKey::ApiVersions => wrong_protocol(prefix),
                _ => Cause::Malformed(format!("the reply claims {length} bytes; the limit is {limit}")),
            });
        }

        let mut reply = Vec::new();
        while reply.len() < length {
            let missing = length - reply.len();
            if reply.len() == reply.capacity() {
                reply.reserve_exact(missing.min(reply.len().max(FIRST_BLOCK_BYTES)));
            }
            if self.stream.read_buf(&mut (&mut reply).limit(missing)).await.map_err(lost)? == 0 {
                return Err(Cause::Disconnected(format!(
                    "the reply ended after {} of {length} bytes",
                    reply.len()
                )));
            }
        }
        Ok(reply.into())
    }
}

fn next_id(id: i32) -> i32 {
    id.checked_add(1).unwrap_or(1)
}

/// Names the protocol whose first bytes were just read as an absurd length.
fn wrong_protocol(prefix: [u8; 4]) -> Cause {
    let speaks = match &prefix {
        [0x15 | 0x16, 0x03, ..] => {
            return Cause::Tls(
                "this port expects TLS; set `tls: true`, or security.protocol to SSL or SASL_SSL".into(),
            );
        }
        b"HTTP" => "HTTP",
        b"SSH-" => "SSH",
        _ => "another protocol",
    };
    Cause::Malformed(format!("this port speaks {speaks}, not Kafka; check the address"))
}

fn lost(error: io::Error) -> Cause {
    if let Some(refusal) = error.get_ref().and_then(|inner| inner.downcast_ref()).and_then(tls::alert) {
        return refusal;
    }
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Cause::Disconnected("the broker closed the connection".into()),
        _ => Cause::Disconnected(format!("the connection was lost: {error}")),
    }
}

pub(super) fn undecodable(error: ProtocolError) -> Cause {
    Cause::Malformed(format!("the reply cannot be decoded: {error}"))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use kacrab_protocol::generated::{ListGroupsRequestData, ListGroupsResponseData};
    use tokio::io::DuplexStream;

    use super::*;
    use crate::telemetry::Telemetry;

    /// A channel whose peer has already said `replies`.
    async fn channel_after(replies: &[u8]) -> (Channel, DuplexStream) {
        let (ours, mut theirs) = tokio::io::duplex(1 << 20);
        theirs.write_all(replies).await.unwrap();
        (Channel::new(Box::new(ours), KafkaString::default(), Telemetry::new().cluster("test")), theirs)
    }

    /// A ListGroups reply in version 0, with no groups.
    fn reply(correlation_id: u8, error_code: u8) -> Vec<u8> {
        vec![0, 0, 0, 10, 0, 0, 0, correlation_id, 0, error_code, 0, 0, 0, 0]
    }

    async fn outcome_of(replies: &[u8]) -> (Result<ListGroupsResponseData, Cause>, bool) {
        let (mut channel, mut peer) = channel_after(replies).await;
        peer.shutdown().await.unwrap();
        (channel.call(&ListGroupsRequestData::default(), 0).await, channel.is_usable())
    }

    #[tokio::test]
    async fn pipelined_replies_come_back_in_order() {
        let (mut channel, _peer) = channel_after(&[reply(1, 7), reply(2, 8), reply(3, 9)].concat()).await;
        let request = ListGroupsRequestData::default();
        let replies = channel.call_all(&[request.clone(), request.clone()], 0).await.unwrap();
        assert_eq!(replies.iter().map(|reply| reply.error_code).collect::<Vec<_>>(), [7, 8]);
        assert_eq!(channel.call(&request, 0).await.unwrap().error_code, 9);
    }

    #[tokio::test]
    async fn a_dropped_call_cannot_hand_its_reply_to_the_next() {
        let (mut channel, mut peer) = channel_after(&[]).await;
        assert!(channel.call(&ListGroupsRequestData::default(), 0).now_or_never().is_none());
        peer.write_all(&reply(1, 0)).await.unwrap();
        assert!(!channel.is_usable());
        assert!(matches!(
            channel.call(&ListGroupsRequestData::default(), 0).await,
            Err(Cause::Disconnected(_))
        ));
    }

    #[tokio::test]
    async fn a_faulty_reply_is_named_and_ends_the_channel() {
        let padded = [&[0, 0, 0, 12][..], &reply(1, 0)[4..], &[0, 0]].concat();
        for (bytes, cause) in [
            (reply(2, 0), "another request"),
            (vec![0xff; 4], "the limit is"),
            (vec![7, 0, 0, 0, 1], "ended after 1 of"),
            (padded, "2 bytes after its last field"),
            (vec![0, 0, 0, 10, 0, 0, 0, 1, 0, 0, 0x7f, 0xff, 0xff, 0xff], "cannot be decoded"),
        ] {
            let (outcome, usable) = outcome_of(&bytes).await;
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains(cause) && !usable, "{message}");
        }
    }
}
