//! Plots of a group's wait and a disk's use, as SVG paths in a 100 by 100 square.

use std::fmt::Write;
use std::time::Duration;

use askama::Template;

use crate::advise::settling::settles_at;
use crate::advise::units::{duration, percent};
use crate::model::{Group, LogDir};
use crate::web::history::TimeSeries;

/// A forecast is drawn for at most this many times the length of the history, or the history would be too
/// narrow to read.
const FORECAST_WINDOWS: f64 = 4.0;

#[derive(Template)]
#[template(path = "plot.html", config = "src/web/status_page/askama.toml")]
pub(super) struct Plot {
    /// The plot in words, for screen readers.
    description: String,
    line: String,
    area: String,
    limit: String,
    forecast: String,
    pub top: String,
    pub start: String,
    pub end: String,
    pub limit_name: String,
    pub forecast_name: Option<String>,
}

struct Scale {
    /// Seconds before and after the snapshot.
    past: f64,
    future: f64,
    top: f64,
}

impl Scale {
    fn at(&self, seconds_ago: f64, value: f64) -> (f64, f64) {
        let x = (self.past - seconds_ago) / (self.past + self.future);
        (x * 100.0, 100.0 - (value / self.top).clamp(0.0, 1.0) * 100.0)
    }

    fn segment(&self, from: (f64, f64), to: (f64, f64)) -> String {
        let ((x1, y1), (x2, y2)) = (self.at(from.0, from.1), self.at(to.0, to.1));
        format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}")
    }
}

impl Plot {
    /// The scale always includes the objective, so that a healthy group's small changes do not look large.
    pub fn of_wait(series: &TimeSeries, group: &Group) -> Option<Self> {
        let objective = group.policy.objective;
        let peak = series.points.iter().filter_map(|(_, wait)| *wait).fold(0.0, f64::max);
        let top = peak.max(objective.as_secs_f64() * 1.25).max(1.0);
        let scale = Scale { past: span(series)?, future: 0.0, top };
        let limit = (objective.as_secs_f64(), format!("objective, {}", duration(objective)));
        Some(Self::new("Wait", series, &scale, limit, seconds))
    }

    pub fn of_used_ratio(series: &TimeSeries, dir: &LogDir, alert_level: f64) -> Option<Self> {
        let past = span(series)?;
        let level = dir.fullness.map(|fullness| fullness.used_ratio());
        let left = dir.full_in.map(|left| left.as_secs_f64()).filter(|&left| left > 0.0);
        let settles = dir.steady_state_ratio.filter(|_| left.is_none());
        let future = match (left, settles) {
            (Some(left), _) => left.min(series.window * FORECAST_WINDOWS),
            (None, Some(_)) => past / 4.0,
            (None, None) => 0.0,
        };
        let scale = Scale { past, future, top: 1.0 };
        let limit = (alert_level, format!("alert level, {}", percent(alert_level)));
        let mut plot = Self::new("Fullness", series, &scale, limit, percent);
        if let Some((level, left)) = level.zip(left) {
            plot.forecast = scale.segment((0.0, level), (-future, level + (1.0 - level) * future / left));
            plot.forecast_name = Some(format!("forecast, full in {}", seconds(left)));
            plot.end = format!("in {}", seconds(future));
        } else if let Some(settles) = settles {
            plot.forecast = scale.segment((0.0, settles), (-future, settles));
            plot.forecast_name =
                Some(format!("forecast, settles at {}", settles_at(settles, dir.settles_in)));
            plot.end = "later".into();
        }
        Some(plot)
    }

    fn new(
        what: &str,
        series: &TimeSeries,
        scale: &Scale,
        limit: (f64, String),
        unit: fn(f64) -> String,
    ) -> Self {
        let (mut line, mut area) = (String::new(), String::new());
        // The line breaks at each gap, because joining it would show values that were never measured.
        for run in series.points.split(|(_, value)| value.is_none()) {
            let points: Vec<_> = run.iter().filter_map(|&(ago, value)| Some(scale.at(ago, value?))).collect();
            let (Some((left, y)), Some((right, _))) = (points.first(), points.last()) else { continue };
            let path: String = points.iter().map(|(x, y)| format!("L{x:.1} {y:.1}")).collect();
            write!(line, "M{left:.1} {y:.1}{path}").ok();
            write!(area, "M{left:.1} 100{path}L{right:.1} 100Z").ok();
        }
        let [first, last] = [series.points.first(), series.points.last()]
            .map(|point| point.and_then(|(_, value)| *value).map_or("unknown".into(), unit));
        let start = format!("{} ago", seconds(scale.past));
        Self {
            description: format!("{what}: {first} {start}, {last} now"),
            line,
            area,
            limit: scale.segment((scale.past, limit.0), (-scale.future, limit.0)),
            forecast: String::new(),
            top: format!("{what}, from 0 to {}", unit(scale.top)),
            start,
            end: "now".into(),
            limit_name: limit.1,
            forecast_name: None,
        }
    }
}

/// `None` until there are two points.
fn span(series: &TimeSeries) -> Option<f64> {
    series.points.first().map(|(ago, _)| *ago).filter(|&ago| ago > 0.0)
}

fn seconds(seconds: f64) -> String {
    duration(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Fullness;

    fn half_full(full_in: u64) -> LogDir {
        let fullness = Some(Fullness { capacity_bytes: 100, available_bytes: 50 });
        LogDir { fullness, full_in: Some(Duration::from_secs(full_in)), ..LogDir::default() }
    }

    fn series() -> TimeSeries {
        TimeSeries {
            points: vec![(100.0, Some(0.2)), (80.0, Some(0.3)), (50.0, None), (0.0, Some(0.5))],
            window: 100.0,
        }
    }

    #[test]
    fn past_and_forecast_share_one_scale_and_gaps_are_not_bridged() {
        let plot = Plot::of_used_ratio(&series(), &half_full(100), 0.8).unwrap();
        assert_eq!(plot.line, "M0.0 80.0L0.0 80.0L10.0 70.0M50.0 50.0L50.0 50.0");
        assert_eq!(plot.forecast, "M50.0 50.0L100.0 0.0");
        assert_eq!(plot.limit, "M0.0 20.0L100.0 20.0");
    }

    #[test]
    fn a_distant_forecast_is_drawn_part_of_the_way() {
        assert_eq!(
            Plot::of_used_ratio(&series(), &half_full(4000), 0.8).unwrap().forecast,
            "M20.0 50.0L100.0 45.0"
        );
    }
}
