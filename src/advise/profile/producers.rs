//! Changes of settings that a broker accepts, and that break producers which work today.

use super::value::{Values, same, shown, words};

const MAX_BATCH: &str = "max.message.bytes";
const STAMPS: &str = "message.timestamp.type";

/// If a present value is unknown, the warning is given.
pub(super) fn warnings(present: &Values, changed: &Values) -> Vec<String> {
    let mut warnings = Vec::new();
    let compacts = |settings: &Values| {
        settings.get("cleanup.policy").is_some_and(|list| words(list).contains("compact"))
    };
    if compacts(changed) && !compacts(present) {
        warnings
            .push("a compacted topic rejects records without a key; see that every producer sets one".into());
    }
    let max_batch = |settings: &Values| settings.get(MAX_BATCH)?.trim().parse::<u64>().ok();
    if let Some(limit) = max_batch(changed).filter(|new| max_batch(present).is_none_or(|old| *new < old)) {
        warnings.push(format!(
            "batches above {} will be rejected; lower the producers' batch.size and max.request.size first",
            shown(MAX_BATCH, &limit.to_string())
        ));
    }
    if changed.get(STAMPS).is_some_and(|stamps| same(stamps, "CreateTime")) {
        warnings.push(
            "retention will go by the producers' timestamps, so records that carry an old one can expire at once"
                .into(),
        );
    }
    warnings
}
