//! Pairs each generated request type with its API key and its response.

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::{self as messages, ApiKey};

/// A request that [`Connection::call`](super::Connection::call) can send.
pub trait Request {
    const API: ApiKey;
    /// Kafka's name for the API, and the `api` label of the request metrics.
    const NAME: &'static str;
    type Response;

    fn encode(&self, buffer: &mut BytesMut, version: i16) -> kacrab_protocol::Result<()>;
    fn decode(body: &mut Bytes, version: i16) -> kacrab_protocol::Result<Self::Response>;
}

macro_rules! requests {
    ($($api:ident: $request:ident => $response:ident,)*) => {$(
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
        }
    )*};
}

requests! {
    ApiVersions: ApiVersionsRequestData => ApiVersionsResponseData,
    ConsumerGroupDescribe: ConsumerGroupDescribeRequestData => ConsumerGroupDescribeResponseData,
    CreatePartitions: CreatePartitionsRequestData => CreatePartitionsResponseData,
    CreateTopics: CreateTopicsRequestData => CreateTopicsResponseData,
    DeleteTopics: DeleteTopicsRequestData => DeleteTopicsResponseData,
    DescribeConfigs: DescribeConfigsRequestData => DescribeConfigsResponseData,
    DescribeGroups: DescribeGroupsRequestData => DescribeGroupsResponseData,
    DescribeLogDirs: DescribeLogDirsRequestData => DescribeLogDirsResponseData,
    DescribeShareGroupOffsets: DescribeShareGroupOffsetsRequestData => DescribeShareGroupOffsetsResponseData,
    Fetch: FetchRequestData => FetchResponseData,
    FindCoordinator: FindCoordinatorRequestData => FindCoordinatorResponseData,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequestData => IncrementalAlterConfigsResponseData,
    ListGroups: ListGroupsRequestData => ListGroupsResponseData,
    ListOffsets: ListOffsetsRequestData => ListOffsetsResponseData,
    ListPartitionReassignments: ListPartitionReassignmentsRequestData => ListPartitionReassignmentsResponseData,
    Metadata: MetadataRequestData => MetadataResponseData,
    OffsetFetch: OffsetFetchRequestData => OffsetFetchResponseData,
    OffsetForLeaderEpoch: OffsetForLeaderEpochRequestData => OffsetForLeaderEpochResponseData,
    SaslAuthenticate: SaslAuthenticateRequestData => SaslAuthenticateResponseData,
    SaslHandshake: SaslHandshakeRequestData => SaslHandshakeResponseData,
    ShareGroupDescribe: ShareGroupDescribeRequestData => ShareGroupDescribeResponseData,
    StreamsGroupDescribe: StreamsGroupDescribeRequestData => StreamsGroupDescribeResponseData,
}
