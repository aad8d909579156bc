//! Which parts of a log may be read. Reads stay out of tiered storage unless the settings allow them there.

use crate::model::age::Log;
use crate::model::topics::TopicState;
use crate::model::{Context, Period, Timestamp};

/// The log, if its leader has answered in this poll. Other logs are not read.
pub(super) fn current_log(topic: &TopicState, number: i32, context: &Context) -> Option<Log> {
    topic.log(number, context.poll).filter(|_| {
        topic.partition(number).is_some_and(|partition| partition.end_poll() == Some(context.poll))
    })
}

/// The first offset that can be read without a trip to tiered storage. `None` if that is not known.
pub(super) fn first_local_offset(
    topic: &TopicState,
    number: i32,
    log: &Log,
    context: &Context,
) -> Option<i64> {
    let local_start = topic.partition(number)?.local_start;
    let tiered = match topic.config(context.poll) {
        Some(config) => config.tiered.is_some(),
        None => local_start.is_some_and(|local| local.value > log.start),
    };
    if !tiered || context.settings.reads.remote {
        return Some(log.start);
    }
    local_start.filter(|local| local.poll == context.poll).map(|local| local.value.max(log.start))
}

/// A search stays local if a local record is known to be stamped earlier than what it looks for.
pub(super) fn stays_local(
    topic: &TopicState,
    number: i32,
    time: Timestamp,
    log: &Log,
    context: &Context,
) -> bool {
    first_local_offset(topic, number, log, context).is_some_and(|local| {
        let earlier = || topic.partition(number)?.ages.first_stamp_from(local);
        local <= log.start || earlier().is_some_and(|stamp| stamp < time)
    })
}

/// A denied fetch is tried again now and then, so that a newly granted Read ACL takes effect.
pub(super) fn may_fetch(topic: &TopicState, context: &Context) -> bool {
    Period::CONFIGS.is_due(topic.read_denied, context.poll)
}
