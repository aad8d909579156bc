//! One file for each family of requests. Each function builds a request in a version that the broker supports, sends
//! it over a `Link`, and turns the reply into the model's types.
//!
//! The requests that code outside `kafka` sends over a dedicated link are public methods of `Link`, and each of
//! those gets the whole request timeout. All others are reached through `Admin`.

pub mod assignment;
mod commits;
mod configs;
mod fetch;
mod fields;
mod groups;
mod log_dirs;
mod metadata;
mod offsets;
mod probe_topic;
mod reassignments;
pub mod topic_changes;
mod transactions;

pub use self::commits::{commits, coordinated_groups, share_offsets};
pub use self::configs::{TOPICS_PER_REQUEST, topic_configs, topic_settings};
pub use self::fetch::{fetch, fetch_keyed};
pub use self::groups::{describe_groups, find_coordinators, list_groups};
pub use self::metadata::{MetadataReply, TopicLayout, live_brokers, metadata, topic_layouts};
pub use self::offsets::{epoch_ends, largest_timestamps, list_offsets, search};
pub use self::probe_topic::extend_probe_topic;
pub use self::transactions::{ongoing_transactions, producers, transactional_ids};
