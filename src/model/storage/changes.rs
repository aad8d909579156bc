//! What has changed about the topics that grow in a directory, to explain why they do.
//!
//! A rise of inflow is read off the curve of bytes written, which the forecast keeps anyway, so it takes no memory for
//! each topic, and is known again after a restart.

use std::time::Duration;

use super::traffic::{DAY, Horizon};
use crate::model::bytes::Curve;
use crate::model::topics::Topics;
use crate::model::{Context, GrowthCause, GrowthChange, LogDirTopic, Timestamp};

/// A daily cycle seldom peaks at this many times its mean.
const NOTABLE_RISE: f64 = 3.0;
/// An older change is no longer news.
const REPORTED_FOR: Duration = Duration::from_secs(7 * 86_400);
/// The earlier rate must be known for this many polls.
const SHORTEST_BASELINE_POLLS: f64 = 4.0;

pub(super) fn changes(
    listed: &[LogDirTopic],
    topics: &Topics,
    horizon: &Horizon,
    context: &Context,
) -> Vec<GrowthChange> {
    let growing = listed.iter().filter(|listed| listed.growth_bytes_per_second > Some(0.0));
    let of_topics = growing.filter_map(|listed| topics.get(&listed.name)).flat_map(|topic| {
        let history = &topic.bytes.history;
        let rise = inflow_rise(&history.at_recent_record_size(), horizon);
        let both = history.retention_raise.as_deref().copied().into_iter().chain(rise);
        both.map(|(at, cause)| GrowthChange { topic: topic.name.clone(), at, cause })
    });
    of_topics.filter(|change| context.now.since(change.at) < REPORTED_FOR).collect()
}

/// The high rate is taken to have begun where the curve lies furthest below a line that rises at half the present
/// rate. It is compared with the mean of the day before.
fn inflow_rise(curve: &Curve, horizon: &Horizon) -> Option<(Timestamp, GrowthCause)> {
    let (points, last) = (curve.points(), curve.last()?);
    let present = curve.rate(horizon.present_window());
    let excess =
        |index: &usize| last.bytes - points[*index].bytes - present / 2.0 * (last.time - points[*index].time);
    let bend = (0..points.len() - 1).max_by(|a, b| excess(a).total_cmp(&excess(b)))?;

    // The rate changed in one of the two stretches beside that point, so neither counts towards the rates, unless
    // there is no other.
    let low_until = points[if bend >= 2 { bend - 1 } else { bend }];
    let high_from = points[if bend + 2 < points.len() { bend + 1 } else { bend }];
    let baseline = (low_until.time - points[0].time).min(DAY);
    let before = (low_until.bytes - curve.at(low_until.time - baseline)) / baseline;
    let after = (last.bytes - high_from.bytes) / (last.time - high_from.time);
    let is_notable = after.min(present) > NOTABLE_RISE * before;
    if !is_notable || baseline < SHORTEST_BASELINE_POLLS * horizon.poll_seconds {
        return None;
    }

    // Searches by time leave points far apart, so the time is that at which the two rates' lines cross.
    let gap = high_from.time - low_until.time;
    let high_for = (high_from.bytes - low_until.bytes - before * gap) / (after - before);
    let time = high_from.time - high_for.min(gap).max(0.0);
    Some((Timestamp::from_millis((time * 1000.0) as i64), GrowthCause::InflowRose { before, after }))
}
