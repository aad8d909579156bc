//! Names and values, as the status page shows them.

use crate::advise::units;
use crate::model::Labels;
use crate::telemetry::printable;

/// Shortens and escapes a name, so that it can neither fill the screen nor reorder the text around it.
pub(super) fn display_name(name: &str) -> String {
    printable(&units::name(name)).into_owned()
}

pub(super) fn or_unknown(text: Option<String>) -> Option<String> {
    text.or_else(|| Some("unknown".into()))
}

/// The note beside a name: its cluster, if given, and its labels.
pub(super) fn note(cluster: String, labels: &Labels) -> String {
    let labels = labels.iter().map(|(name, value)| format!("{name}: {value}"));
    let parts: Vec<_> =
        Some(cluster).filter(|cluster| !cluster.is_empty()).into_iter().chain(labels).collect();
    parts.join(", ")
}
