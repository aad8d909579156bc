//! Choosing groups and topics by name.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Name;

static CAPTURE_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\{[0-9A-Za-z_]+\}|[0-9A-Za-z_]+)").expect("the pattern is valid"));

fn capture_name(reference: &str) -> &str {
    reference.trim_matches(['$', '{', '}'])
}

/// A regular expression that must match the whole name.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        // Checked alone first: `a)|(b` would escape the anchors, and errors should quote what was typed.
        Regex::new(pattern)?;
        Regex::new(&format!("^(?s:{pattern})$")).map(Self)
    }

    pub(super) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }

    /// Whether `$name` or `${name}` in a label's value stands for a capture. A number counts as a name.
    fn has_capture(&self, name: &str) -> bool {
        self.0.capture_names().flatten().any(|known| known == name)
            || name.parse().is_ok_and(|number| (1..self.0.captures_len()).contains(&number))
    }

    /// Puts what the pattern captures of `name` into `template`. Any other `$` stays as it is.
    fn expand(&self, name: &str, template: &str) -> String {
        let Some(captures) = self.0.captures(name) else { return template.to_owned() };
        let expanded = CAPTURE_REFERENCE.replace_all(template, |reference: &Captures| {
            let mut value = String::new();
            match self.has_capture(capture_name(&reference[0])) {
                true => captures.expand(&reference[0], &mut value),
                false => value.push_str(&reference[0]),
            }
            value
        });
        expanded.into_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// Which names to watch. No `include` means all, and exclusion wins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

impl Filter {
    pub fn admits(&self, name: &str) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(name));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// A group selected by name is expected to exist: it is polled even if no broker lists it, and it is
    /// never taken for abandoned. Groups that match a pattern need not exist, and abandoned ones stay so.
    Name(Name),
    Pattern(Pattern),
}

impl Selector {
    pub(super) fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(selected) => **selected == *name,
            Self::Pattern(pattern) => pattern.matches(name),
        }
    }

    /// The value of a label for `name`. `None` if it is made of captures that matched nothing.
    pub(super) fn label_value(&self, name: &str, template: &str) -> Option<String> {
        match self {
            Self::Pattern(pattern) if template.contains('$') => {
                Some(pattern.expand(name, template)).filter(|value| !value.is_empty())
            }
            _ => Some(template.to_owned()),
        }
    }

    /// The references in a label's value that look like captures, but are none of this selector's.
    pub fn unknown_captures<'a>(&self, template: &'a str) -> impl Iterator<Item = &'a str> {
        CAPTURE_REFERENCE.find_iter(template).map(|found| found.as_str()).filter(move |reference| {
            !matches!(self, Self::Pattern(pattern) if pattern.has_capture(capture_name(reference)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(sources: &[&str]) -> Vec<Pattern> {
        sources.iter().map(|source| Pattern::new(source).unwrap()).collect()
    }

    #[test]
    fn patterns_match_whole_names_and_exclusion_wins() {
        let filter = Filter { include: patterns(&["a|b.*"]), exclude: patterns(&["bad"]) };
        let admitted = ["a", "ab", "b\nc", "bad", "badge", "xb"].map(|name| filter.admits(name));
        assert_eq!(admitted, [true, false, true, false, true, false]);
    }

    #[test]
    fn a_pattern_cannot_escape_its_anchors() {
        assert!(Pattern::new("a)|(b").is_err());
    }
}
