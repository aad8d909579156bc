//! What the text of a search matches.

use regex::{Regex, RegexBuilder};

use super::query::{Query, RequestError};
use crate::model::{Group, GroupTopic, Labels};

const MAX_CHARS: usize = 256;

/// Finds whatever contains its text, in either case. `team=payments` also finds what has exactly that label, and
/// `topic=orders` the groups that read exactly that topic.
pub(super) struct Search {
    text: Regex,
    pair: Option<(String, String)>,
}

impl Search {
    /// `None` if the request searches for nothing.
    pub fn of(query: &Query) -> Result<Option<Self>, RequestError> {
        let Some(text) = query.get("search").map(str::trim).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let pair = text.split_once('=').map(|(name, value)| (name.trim().into(), value.trim().into()));
        let pattern = (text.chars().count() <= MAX_CHARS)
            .then(|| RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().ok());
        let too_long =
            || RequestError::bad_request(format!("`search` can be {MAX_CHARS} characters at most."));
        pattern.flatten().map(|text| Some(Self { text, pair })).ok_or_else(too_long)
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.text.is_match(text)
    }

    pub fn matches(&self, name: &str, labels: &Labels) -> bool {
        self.is_in(name) || labels.iter().any(|(label, value)| self.matches_pair(label, value))
    }

    /// The first of the group's topics that it finds.
    pub fn topic_of<'a>(&self, group: &'a Group) -> Option<&'a GroupTopic> {
        group.topics.iter().find(|topic| self.matches_pair("topic", &topic.name))
    }

    fn matches_pair(&self, name: &str, value: &str) -> bool {
        let is_pair =
            |pair: &(String, String)| pair.0.eq_ignore_ascii_case(name) && pair.1.eq_ignore_ascii_case(value);
        self.is_in(value) || self.pair.as_ref().is_some_and(is_pair)
    }
}
