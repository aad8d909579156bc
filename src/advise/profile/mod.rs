//! The changes that bring a topic to its profile, and the reasons not to make them.

mod producers;
mod risk;
pub mod value;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

pub use self::risk::DataLossRisk;
pub use self::value::Values;
use super::plan::cut::Change;
use super::units::plural;
use crate::model::{TopicChange, TopicSpec};

const PARTITIONS: &str = "partitions";
const REPLICAS: &str = "replication_factor";
const MIN_IN_SYNC: &str = "min.insync.replicas";

#[derive(Clone, Debug, PartialEq)]
pub struct Existing {
    pub partitions: u32,
    /// From the partition with the fewest to that with the most.
    pub replicas: RangeInclusive<u32>,
    pub fewest_in_sync: u32,
    /// The settings in force, including those inherited from the broker.
    pub settings: Values,
    /// Which of them are set on the topic itself.
    pub overrides: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Difference {
    pub setting: String,
    /// `None` on a new topic, and where the broker does not say.
    pub from: Option<String>,
    /// `None` for the broker's default.
    pub to: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub differences: Vec<Difference>,
    pub steps: Vec<TopicChange>,
    /// Present if the steps let Kafka delete records that it would otherwise keep.
    pub risk: Option<(DataLossRisk, Change)>,
    /// The counts that a replacement takes from the topic, since the profile leaves them out.
    pub kept: Vec<(&'static str, u32)>,
    pub warnings: Vec<String>,
    /// Why the steps must not be taken.
    pub refusals: Vec<String>,
}

impl Plan {
    pub fn create(wanted: &TopicSpec) -> Self {
        let mut plan = Self { steps: vec![TopicChange::Create(wanted.clone())], ..Self::default() };
        for (setting, count) in [(PARTITIONS, wanted.partitions), (REPLICAS, wanted.replicas)] {
            let to = count.map(|count| count.to_string());
            plan.differences.push(Difference { setting: setting.to_owned(), from: None, to });
        }
        for (key, value) in &wanted.settings {
            plan.differ(key, None, Some(value.clone()));
        }
        plan.check_durability(&wanted.settings, wanted.replicas);
        plan
    }

    pub fn update(wanted: &TopicSpec, existing: &Existing) -> Self {
        let mut plan = Self::default();
        // While a partition is being moved, it lists its old replicas and its new ones.
        let (fewest, most) = (*existing.replicas.start(), *existing.replicas.end());
        let moving = wanted.replicas == Some(fewest) && most > fewest;
        if moving {
            plan.warnings.push(format!(
                "some partitions have up to {most} replicas, as during a reassignment; they are left as they are"
            ));
        }
        let wanted = &TopicSpec { replicas: wanted.replicas.filter(|_| !moving), ..wanted.clone() };
        let changed = plan.compare(wanted, existing);
        plan.risk = DataLossRisk::of(&existing.settings, &changed)
            .map(|risk| (risk, risk.change(&existing.settings, &changed)));
        plan.check_durability(&changed, Some(*existing.replicas.start()));
        if let Some(needed) = min_in_sync(&changed)
            && (existing.fewest_in_sync + 1..=*existing.replicas.start()).contains(&needed)
        {
            plan.warnings.push(format!(
                "a partition has only {} in sync, so writes with acks=all will fail until it has {needed}",
                plural(existing.fewest_in_sync.into(), "replica")
            ));
        }
        if !changed.is_empty() {
            plan.steps.push(TopicChange::Configure(changed));
        }

        // Partitions are added last, since only that step cannot be undone.
        match (wanted.partitions, existing.partitions) {
            (Some(more), now) if more > now => {
                plan.steps.push(TopicChange::AddPartitions(more));
                plan.warnings.push(
                    "more partitions break key order: a key's new records may go to another partition than its old ones. It cannot be undone"
                        .into(),
                );
                plan.warnings.push(
                    "consumers with auto.offset.reset=latest, the default, skip what reaches a new partition before they discover it; set it to earliest first"
                        .into(),
                );
            }
            (Some(fewer), now) if fewer < now => plan.refusals.push(format!(
                "Kafka cannot go from {now} partitions down to {fewer}; write `partitions: {now}`, or leave it out"
            )),
            _ => {}
        }
        if let Some(replicas) = wanted.replicas.filter(|&count| existing.replicas != (count..=count)) {
            plan.refusals.push(format!(
                "going from {} to {} copies data between brokers; do that with kafka-reassign-partitions.sh, or change `{REPLICAS}`",
                span(&existing.replicas),
                plural(replicas.into(), "replica")
            ));
        }
        plan
    }

    /// Counts that the profile leaves out are kept, since the broker's defaults could lower them.
    pub fn recreate(wanted: &TopicSpec, existing: &Existing) -> Self {
        let deletion = DataLossRisk::Deletion.change(&existing.settings, &wanted.settings);
        let mut plan = Self { risk: Some((DataLossRisk::Deletion, deletion)), ..Self::default() };
        let mut keep = |key, count: u32| {
            plan.kept.push((key, count));
            Some(count)
        };
        let wanted = TopicSpec {
            partitions: wanted.partitions.or_else(|| keep(PARTITIONS, existing.partitions)),
            replicas: wanted.replicas.or_else(|| keep(REPLICAS, *existing.replicas.end())),
            settings: wanted.settings.clone(),
        };
        plan.compare(&wanted, existing);
        for dropped in existing.overrides.iter().filter(|key| !wanted.settings.contains_key(*key)) {
            plan.differ(dropped, existing.settings.get(dropped).cloned(), None);
        }
        plan.check_durability(&wanted.settings, wanted.replicas);
        plan.warnings
            .push("every record is deleted, with all groups' offsets; stop its clients first".into());
        plan.steps = vec![TopicChange::Delete, TopicChange::Create(wanted)];
        plan
    }

    /// Notes every difference and what it does to producers, and returns the settings that differ.
    fn compare(&mut self, wanted: &TopicSpec, existing: &Existing) -> Values {
        if let Some(partitions) = wanted.partitions {
            self.differ(PARTITIONS, Some(existing.partitions.to_string()), Some(partitions.to_string()));
        }
        if let Some(replicas) = wanted.replicas {
            self.differ(REPLICAS, Some(span(&existing.replicas)), Some(replicas.to_string()));
        }
        let changed = value::unmet(&wanted.settings, &existing.settings);
        for (key, value) in &changed {
            self.differ(key, existing.settings.get(key).cloned(), Some(value.clone()));
        }
        self.warnings.extend(producers::warnings(&existing.settings, &changed));
        changed
    }

    fn differ(&mut self, setting: &str, from: Option<String>, to: Option<String>) {
        if from != to {
            self.differences.push(Difference { setting: setting.to_owned(), from, to });
        }
    }

    /// Brokers accept both of these settings without a warning.
    fn check_durability(&mut self, settings: &Values, replicas: Option<u32>) {
        if let Some((needed, replicas)) = min_in_sync(settings).zip(replicas)
            && needed > replicas
        {
            self.refusals.push(format!(
                "{MIN_IN_SYNC} of {needed} cannot be met by {}; lower it, or add replicas",
                plural(replicas.into(), "replica")
            ));
        }
        if settings.get("unclean.leader.election.enable").is_some_and(|value| value == "true") {
            self.warnings.push("an unclean election loses records that were acknowledged".into());
        }
    }
}

fn min_in_sync(settings: &Values) -> Option<u32> {
    settings.get(MIN_IN_SYNC)?.parse().ok()
}

fn span(counts: &RangeInclusive<u32>) -> String {
    match (counts.start(), counts.end()) {
        (fewest, most) if fewest == most => most.to_string(),
        (fewest, most) => format!("{fewest}-{most}"),
    }
}
