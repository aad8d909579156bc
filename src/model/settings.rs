//! What the user has decided about one cluster, in the terms that the model needs.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{
    Access, BrokerId, ConnectEndpoint, Filter, Name, Pattern, ProblemState, Selector, Shard, Thresholds,
};

/// The default name of the end-to-end probe's topic, and a part of any other name for it.
pub const PROBE_TOPIC: &str = "plimsoll-probe";

/// Every exporter leaves such a topic out, whether or not it is the one that probes. Its partitions have one
/// replica, and would otherwise be reported offline whenever a broker restarts.
pub fn is_probe_topic(name: &str) -> bool {
    name.contains(PROBE_TOPIC)
}

const MIRROR_PREFIX: &str = "mirror:";

/// The name of the group that stands for one connector of a MirrorMaker.
pub fn mirror_group(mirror: &str, connector: &str) -> Name {
    format!("{MIRROR_PREFIX}{mirror}:{connector}").into()
}

/// Labels that the user attaches to a group or a topic, such as `team`.
pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub poll_interval: Duration,
    pub trend_window: Duration,
    /// The objective of groups that no rule gives one.
    pub lag_objective: Duration,
    pub groups: Filter,
    pub topics: Filter,
    /// For each setting and each label, the first matching rule that has it decides.
    pub group_rules: Vec<GroupRule>,
    pub topic_rules: Vec<TopicRule>,
    /// The cluster's own labels. Its groups and topics have them too, unless a rule gives another value.
    pub labels: Labels,
    pub reads: ReadSettings,
    /// For brokers that report no capacity. The first entry that matches decides.
    pub capacities: Vec<Capacity>,
    /// Set in a broker's sidecar, which watches that broker's disks and nothing else.
    pub sidecar_of: Option<BrokerId>,
    pub shard: Shard,
    /// Whether each partition's start and end offsets are exported, as other exporters do. Every start is then
    /// read in every poll, and a shard's snapshot has the partitions of all topics that its groups read.
    pub raw_offsets: bool,
    pub access: Access,
    pub connect: Vec<ConnectEndpoint>,
    pub has_mirrors: bool,
    pub thresholds: Thresholds,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            poll_interval: Duration::from_secs(15),
            trend_window: Duration::from_secs(300),
            lag_objective: Duration::from_secs(300),
            groups: Filter::default(),
            topics: Filter::default(),
            group_rules: Vec::new(),
            topic_rules: Vec::new(),
            labels: Labels::new(),
            reads: ReadSettings::default(),
            capacities: Vec::new(),
            sidecar_of: None,
            shard: Shard::default(),
            raw_offsets: false,
            access: Access::default(),
            connect: Vec::new(),
            has_mirrors: false,
            thresholds: Thresholds::default(),
        }
    }
}

impl Settings {
    pub(super) fn watches_group(&self, group: &str) -> bool {
        self.shard.owns(group) && self.groups.admits(group)
    }

    pub(super) fn is_mirror(&self, group: &str) -> bool {
        self.has_mirrors && group.starts_with(MIRROR_PREFIX)
    }

    pub(super) fn group_policy(&self, group: &str) -> GroupPolicy {
        let rules = || self.group_rules.iter().filter(|rule| rule.selector.matches(group));
        let objective = rules().find_map(|rule| rule.objective);
        GroupPolicy {
            objective: objective.unwrap_or(self.lag_objective),
            objective_configured: objective.is_some(),
            trend_window: rules().find_map(|rule| rule.trend_window).unwrap_or(self.trend_window),
            page: rules().find_map(|rule| rule.page),
            named: self.is_mirror(group) || rules().any(|rule| matches!(rule.selector, Selector::Name(_))),
            labels: self.labels_of(group, rules().map(|rule| (&rule.selector, &rule.labels))),
        }
    }

    pub(super) fn topic_policy(&self, topic: &str) -> TopicPolicy {
        let rules = || self.topic_rules.iter().filter(|rule| rule.selector.matches(topic));
        TopicPolicy {
            max_silence: rules().find_map(|rule| rule.max_silence),
            dead_letter: rules().find_map(|rule| rule.dead_letter).unwrap_or(false),
            page: rules().find_map(|rule| rule.page),
        }
    }

    pub(super) fn topic_labels(&self, topic: &str) -> Labels {
        let rules = self.topic_rules.iter().filter(|rule| rule.selector.matches(topic));
        self.labels_of(topic, rules.map(|rule| (&rule.selector, &rule.labels)))
    }

    /// Of the rules that match `name`, the first to have a label decides it, so they are applied last to first.
    fn labels_of<'a>(
        &self,
        name: &str,
        rules: impl DoubleEndedIterator<Item = (&'a Selector, &'a Labels)>,
    ) -> Labels {
        let mut labels = self.labels.clone();
        for (selector, templates) in rules.rev() {
            for (label, template) in templates {
                labels.extend(selector.label_value(name, template).map(|value| (label.clone(), value)));
            }
        }
        labels
    }

    /// Identifies the set of groups that this exporter watches. Exporters with the same scope are replicas, so the
    /// alert rules let any of them say that a group is gone. Exclusions are not part of the scope, so that
    /// excluding a group resolves its page.
    pub(super) fn scope(&self) -> String {
        let included: Vec<&str> = self.groups.include.iter().map(Pattern::as_str).collect();
        match crc32c::crc32c(included.join("\n").as_bytes()) {
            0 => self.shard.to_string(),
            checksum => format!("{}/{checksum:08x}", self.shard),
        }
    }

    pub(super) fn named_groups(&self) -> impl Iterator<Item = &Name> {
        self.group_rules.iter().filter_map(|rule| match &rule.selector {
            Selector::Name(name) => Some(name),
            Selector::Pattern(_) => None,
        })
    }
}

/// What a rule's `page` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageSetting {
    Always,
    Ticket,
    Never,
}

impl PageSetting {
    pub(super) fn state(self) -> Option<ProblemState> {
        match self {
            Self::Always => Some(ProblemState::Page),
            Self::Ticket => Some(ProblemState::Ticket),
            Self::Never => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupRule {
    pub selector: Selector,
    pub objective: Option<Duration>,
    pub trend_window: Option<Duration>,
    pub page: Option<PageSetting>,
    pub labels: Labels,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicRule {
    pub selector: Selector,
    pub max_silence: Option<Duration>,
    pub dead_letter: Option<bool>,
    pub page: Option<PageSetting>,
    pub labels: Labels,
}

/// What the rules, taken together, expect of one topic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TopicPolicy {
    pub max_silence: Option<Duration>,
    pub dead_letter: bool,
    pub page: Option<PageSetting>,
}

impl TopicPolicy {
    /// What too long a silence calls for, if anything.
    pub fn state_of_silence(&self) -> Option<ProblemState> {
        self.max_silence.and(self.page.unwrap_or(PageSetting::Always).state())
    }

    /// What a new record calls for, if anything.
    pub fn state_of_dead_letters(&self) -> Option<ProblemState> {
        self.page.unwrap_or(PageSetting::Ticket).state().filter(|_| self.dead_letter)
    }
}

/// What the rules, taken together, say about one group.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupPolicy {
    pub objective: Duration,
    pub objective_configured: bool,
    pub trend_window: Duration,
    /// With `None`, the group's observed role decides.
    pub page: Option<PageSetting>,
    /// Whether the configuration names it, in a rule or under `mirrors`.
    pub named: bool,
    pub labels: Labels,
}

/// How much reading the brokers are asked to do for ages and forecasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReadSettings {
    /// Zero switches record reads off.
    pub bytes_per_second: u64,
    pub burst_bytes: u64,
    /// Each search by time makes the broker decode a batch.
    pub searches_per_poll: u32,
    /// Whether reads may reach into tiered storage.
    pub remote: bool,
}

impl Default for ReadSettings {
    fn default() -> Self {
        Self { bytes_per_second: 256 << 10, burst_bytes: 64 << 20, searches_per_poll: 2000, remote: false }
    }
}

/// The size of a log directory's volume. A missing `broker` or `dir` matches all.
#[derive(Clone, Debug, PartialEq)]
pub struct Capacity {
    pub broker: Option<BrokerId>,
    pub dir: Option<String>,
    pub bytes: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_has_a_setting_decides_it() {
        let rule = |selector, objective, page, labels: &[(&str, &str)]| GroupRule {
            selector,
            objective,
            trend_window: None,
            page,
            labels: labels.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        };
        let hour = Duration::from_secs(3600);
        let all = Selector::Pattern(Pattern::new(".*").unwrap());
        let group_rules = vec![
            rule(Selector::Name("billing".into()), Some(hour), None, &[("team", "money")]),
            rule(all, Some(hour * 2), Some(PageSetting::Never), &[("team", "platform"), ("tier", "2")]),
        ];
        let settings = Settings { group_rules, ..Settings::default() };

        let billing = settings.group_policy("billing");
        assert_eq!((billing.objective, billing.page, billing.named), (hour, Some(PageSetting::Never), true));
        assert_eq!((&*billing.labels["team"], &*billing.labels["tier"]), ("money", "2"));
        assert!(!settings.group_policy("other").named);
    }

    #[test]
    fn a_label_comes_from_a_capture_or_else_from_the_cluster() {
        let labels =
            |pairs: &[(&str, &str)]| pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let rule = TopicRule {
            selector: Selector::Pattern(Pattern::new(r"(?:(?<team>\w+)\.)?(\w+)").unwrap()),
            max_silence: None,
            dead_letter: None,
            page: None,
            labels: labels(&[("team", "$team"), ("channel", "${2}_alerts"), ("cost", "$5 or $$")]),
        };
        let cluster = labels(&[("team", "platform"), ("env", "prod")]);
        let settings = Settings { topic_rules: vec![rule], labels: cluster, ..Settings::default() };

        let expected = |team| {
            labels(&[("team", team), ("channel", "orders_alerts"), ("cost", "$5 or $$"), ("env", "prod")])
        };
        assert_eq!(settings.topic_labels("shop.orders"), expected("shop"));
        assert_eq!(settings.topic_labels("orders"), expected("platform"));
    }
}
