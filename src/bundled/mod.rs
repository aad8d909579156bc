//! The alert rules and dashboards that are built into the binary, so that installing them needs no checkout.

mod rules;
mod thresholds;

pub use rules::{RuleObject, RuleSettings, alert_names};
pub use thresholds::{ThresholdValues, default_thresholds};

/// In the order of their names, as the chart reads them.
const RULE_FILES: [&str; 7] = [
    include_str!("../../alerts/cluster.rules.yml"),
    include_str!("../../alerts/disks.rules.yml"),
    include_str!("../../alerts/exporter.rules.yml"),
    include_str!("../../alerts/groups.rules.yml"),
    include_str!("../../alerts/offsets.rules.yml"),
    include_str!("../../alerts/pipelines.rules.yml"),
    include_str!("../../alerts/probe.rules.yml"),
];

/// File names and contents. The names have a prefix, because Grafana often reads one directory for all dashboards.
pub const DASHBOARDS: [(&str, &str); 4] = [
    ("plimsoll-disks.json", include_str!("../../dashboards/disks.json")),
    ("plimsoll-exporter.json", include_str!("../../dashboards/exporter.json")),
    ("plimsoll-group.json", include_str!("../../dashboards/group.json")),
    ("plimsoll-overview.json", include_str!("../../dashboards/overview.json")),
];
