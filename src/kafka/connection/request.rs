//! Pairs each generated request type with its API key, its response and its throttle time.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::{self as messages, ApiKey};

/// A longer throttle time is cut to this, so that one corrupt number cannot stop all polling for weeks.
const MAX_THROTTLE: Duration = Duration::from_secs(60);

/// A request that a [`Connection`](super::Connection) can send.
pub trait Request {
    const API: ApiKey;
    /// Kafka's name for the API, and the `api` label of the request metrics.
    const NAME: &'static str;
    type Response;

    fn encode(&self, buffer: &mut BytesMut, version: i16) -> kacrab_protocol::Result<()>;
    fn decode(body: &mut Bytes, version: i16) -> kacrab_protocol::Result<Self::Response>;
    /// How long the broker asks the client to pause after this response.
    fn throttle_time(response: &Self::Response) -> Duration;
}

macro_rules! requests {
    (throttle_ms: $throttle_ms:expr; $($api:ident: $request:ident => $response:ident,)*) => {$(
        impl Request for messages::$request {
            const API: ApiKey = ApiKey::$api;
            const NAME: &'static str = stringify!($api);
            type Response = messages::$response;

            fn encode(&self, buffer: &mut BytesMut, version: i16) -> kacrab_protocol::Result<()> {
                self.write(buffer, version)
            }

            fn decode(body: &mut Bytes, version: i16) -> kacrab_protocol::Result<Self::Response> {
                messages::$response::read(body, version)
            }

            fn throttle_time(response: &Self::Response) -> Duration {
                let millis: fn(&Self::Response) -> i32 = $throttle_ms;
                Duration::from_millis(millis(response).try_into().unwrap_or(0)).min(MAX_THROTTLE)
            }
        }
    )*};
}

requests! {
    throttle_ms: |_| 0;
    SaslAuthenticate: SaslAuthenticateRequestData => SaslAuthenticateResponseData,
    SaslHandshake: SaslHandshakeRequestData => SaslHandshakeResponseData,
}

requests! {
    throttle_ms: |response| response.throttle_time_ms;
    ApiVersions: ApiVersionsRequestData => ApiVersionsResponseData,
    ConsumerGroupDescribe: ConsumerGroupDescribeRequestData => ConsumerGroupDescribeResponseData,
    CreatePartitions: CreatePartitionsRequestData => CreatePartitionsResponseData,
    CreateTopics: CreateTopicsRequestData => CreateTopicsResponseData,
    DeleteTopics: DeleteTopicsRequestData => DeleteTopicsResponseData,
    DescribeConfigs: DescribeConfigsRequestData => DescribeConfigsResponseData,
    DescribeGroups: DescribeGroupsRequestData => DescribeGroupsResponseData,
    DescribeLogDirs: DescribeLogDirsRequestData => DescribeLogDirsResponseData,
    DescribeProducers: DescribeProducersRequestData => DescribeProducersResponseData,
    DescribeShareGroupOffsets: DescribeShareGroupOffsetsRequestData => DescribeShareGroupOffsetsResponseData,
    DescribeTransactions: DescribeTransactionsRequestData => DescribeTransactionsResponseData,
    Fetch: FetchRequestData => FetchResponseData,
    FindCoordinator: FindCoordinatorRequestData => FindCoordinatorResponseData,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequestData => IncrementalAlterConfigsResponseData,
    ListGroups: ListGroupsRequestData => ListGroupsResponseData,
    ListOffsets: ListOffsetsRequestData => ListOffsetsResponseData,
    ListPartitionReassignments: ListPartitionReassignmentsRequestData => ListPartitionReassignmentsResponseData,
    ListTransactions: ListTransactionsRequestData => ListTransactionsResponseData,
    Metadata: MetadataRequestData => MetadataResponseData,
    OffsetFetch: OffsetFetchRequestData => OffsetFetchResponseData,
    OffsetForLeaderEpoch: OffsetForLeaderEpochRequestData => OffsetForLeaderEpochResponseData,
    ShareGroupDescribe: ShareGroupDescribeRequestData => ShareGroupDescribeResponseData,
    StreamsGroupDescribe: StreamsGroupDescribeRequestData => StreamsGroupDescribeResponseData,
}
