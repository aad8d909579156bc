//! The file of topic profiles that `plimsoll topics apply` reads.

mod settings;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::str::FromStr;

use serde::Deserialize;

use self::settings::Settings;
use super::error::Error;
use super::file::read_file;
use super::values::Parsed;
use crate::model::{LONGEST_TOPIC_NAME, TopicSpec, is_topic_character};

const MAX_TOPICS: usize = 10_000;
/// A KRaft controller creates at most this many partitions in one request.
const MAX_PARTITIONS: u32 = 10_000;
const MAX_REPLICAS: u32 = 100;

const INTERNAL_TOPICS: [&str; 5] = [
    "__cluster_metadata",
    "__consumer_offsets",
    "__remote_log_metadata",
    "__share_group_state",
    "__transaction_state",
];

/// One topic with all that the file says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct ProfiledTopic {
    /// With the prefix.
    pub name: String,
    pub profile: String,
    pub spec: TopicSpec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    defaults: Defaults,
    profiles: BTreeMap<String, Profile>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Defaults {
    partitions: Option<Parsed<Count<MAX_PARTITIONS>>>,
    replication_factor: Option<Parsed<Count<MAX_REPLICAS>>>,
    config: Settings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    topics: Vec<Parsed<TopicName>>,
    partitions: Option<Parsed<Count<MAX_PARTITIONS>>>,
    replication_factor: Option<Parsed<Count<MAX_REPLICAS>>>,
    #[serde(default)]
    config: Settings,
}

/// The file's topics, sorted by name.
pub fn read(path: &Path, prefix: &str) -> Result<Vec<ProfiledTopic>, Error> {
    if !prefix.chars().all(is_topic_character) {
        return Err(Error::new(LEGAL_CHARACTERS).at("--prefix"));
    }
    let File { defaults, profiles } = read_file(path, &[])?;
    let error = |message: String| Error::new(message).at(path.display());
    match profiles.values().map(|profile| profile.topics.len()).sum() {
        0 => {
            return Err(error("no profile has a topic; give one a line such as `topics: [orders]`".into()));
        }
        1..=MAX_TOPICS => {}
        _ => return Err(error(format!("more than {MAX_TOPICS} topics; split the file"))),
    }

    let mut topics = Vec::new();
    for (profile_name, profile) in &profiles {
        if profile_name.len() > LONGEST_TOPIC_NAME {
            return Err(error(format!("a profile's name is longer than {LONGEST_TOPIC_NAME} bytes")));
        }
        let mut spec = TopicSpec {
            partitions: profile.partitions.or(defaults.partitions).map(|Parsed(count)| count.0),
            replicas: profile.replication_factor.or(defaults.replication_factor).map(|Parsed(count)| count.0),
            settings: defaults.config.0.clone(),
        };
        spec.settings.extend(profile.config.0.clone());
        for Parsed(TopicName(name)) in &profile.topics {
            let name = format!("{prefix}{name}");
            check_prefixed_name(&name).map_err(error)?;
            topics.push(ProfiledTopic { name, profile: profile_name.clone(), spec: spec.clone() });
        }
    }
    topics.sort_by(|a, b| a.name.cmp(&b.name));
    check_distinct(&topics).map_err(error)?;
    Ok(topics)
}

/// A legal name that is this one with `suffix`, shortened if need be.
pub fn with_suffix(topic: &str, suffix: &str) -> String {
    topic.chars().take(LONGEST_TOPIC_NAME - suffix.len()).chain(suffix.chars()).collect()
}

fn check_prefixed_name(name: &str) -> Result<(), String> {
    if name.len() > LONGEST_TOPIC_NAME {
        return Err(format!("with the prefix, {name} is longer than {LONGEST_TOPIC_NAME} characters"));
    }
    if [".", ".."].contains(&name) || INTERNAL_TOPICS.contains(&name) {
        return Err(format!("the name `{name}` is reserved by Kafka; take it out"));
    }
    Ok(())
}

/// Kafka refuses to have both `a.b` and `a_b`, but would say so only after the first had been created.
fn check_distinct(topics: &[ProfiledTopic]) -> Result<(), String> {
    let mut seen = HashMap::new();
    for topic in topics {
        let Some(first) = seen.insert(topic.name.replace('.', "_"), topic) else { continue };
        return Err(if first.name == topic.name {
            format!(
                "the topic {} is listed under {} and again under {}; keep one",
                topic.name, first.profile, topic.profile
            )
        } else {
            format!("Kafka cannot have both {} and {}, as it takes `.` for `_`", first.name, topic.name)
        });
    }
    Ok(())
}

const LEGAL_CHARACTERS: &str = "a topic's name may hold only ASCII letters, digits and . _ -";

struct TopicName(String);

impl FromStr for TopicName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.chars().find(|character| !is_topic_character(*character)) {
            Some(',' | ' ') => Err(format!("{LEGAL_CHARACTERS}; write several as [orders, payments]")),
            Some('*') => Err(format!("{LEGAL_CHARACTERS}; there are no patterns, so list each topic")),
            Some(_) => Err(LEGAL_CHARACTERS.into()),
            None if (1..=LONGEST_TOPIC_NAME).contains(&text.len()) => Ok(Self(text.to_owned())),
            None => Err(format!("a topic's name needs 1 to {LONGEST_TOPIC_NAME} characters")),
        }
    }
}

#[derive(Clone, Copy)]
struct Count<const MAX: u32>(u32);

impl<const MAX: u32> FromStr for Count<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.parse().ok().filter(|count| (1..=MAX).contains(count));
        count.map(Self).ok_or_else(|| format!("expected a whole number from 1 to {MAX}"))
    }
}
