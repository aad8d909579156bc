//! The levels at which the alert rules fire. Findings go by the same ones, so that the status page agrees with a page.

use std::time::Duration;

/// docs/alerts.md says what each means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    pub disk_high: f64,
    pub disk_almost_full: f64,
    pub disk_forecast_level: f64,
    pub disk_full_imminent: Duration,
    pub disk_full_soon: Duration,
    pub disk_full_today: Duration,
    pub disk_overcommitted: f64,
    pub disk_failover: f64,
    pub lag_growing: Duration,
    pub retention_margin: Duration,
    pub offsets_expiry: Duration,
}

impl Thresholds {
    /// The fullness above which one of the two alerts pages.
    pub fn disk_alert_level(&self) -> f64 {
        self.disk_high.min(self.disk_almost_full)
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            disk_high: 0.80,
            disk_almost_full: 0.95,
            disk_forecast_level: 0.60,
            disk_full_imminent: Duration::from_hours(1),
            disk_full_soon: Duration::from_hours(4),
            disk_full_today: Duration::from_hours(24),
            disk_overcommitted: 0.80,
            disk_failover: 0.90,
            lag_growing: Duration::from_mins(1),
            retention_margin: Duration::from_hours(1),
            offsets_expiry: Duration::from_hours(24),
        }
    }
}
