//! The numbers that the rule files mark with `# threshold: NAME`, and the values that users choose for them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::RULE_FILES;
use crate::model::Thresholds;

const MARK: &str = " # threshold: ";
/// `diskHighEnds` is the level at which the alert that starts at `diskHigh` ends.
const END_SUFFIX: &str = "Ends";

/// A line of a rule file that ends with a threshold.
struct MarkedLine<'a> {
    start: &'a str,
    default: f64,
    name: &'a str,
}

impl<'a> MarkedLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (code, name) = line.split_once(MARK)?;
        let (start, number) = code.rsplit_once(' ')?;
        Some(Self { start, default: number.parse().ok()?, name })
    }
}

pub fn default_thresholds() -> BTreeMap<&'static str, f64> {
    let marked = RULE_FILES.iter().flat_map(|file| file.lines()).filter_map(MarkedLine::parse);
    marked.map(|line| (line.name, line.default)).collect()
}

/// The thresholds that are to replace their defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThresholdValues(BTreeMap<String, f64>);

impl ThresholdValues {
    /// An end level that is not given keeps its usual distance below its start level.
    pub fn new(mut chosen: BTreeMap<String, f64>) -> Result<Self, String> {
        let defaults = default_thresholds();
        for (&name, &default) in &defaults {
            let value = chosen.get(name).copied();
            if default < 1.0 && value.is_some_and(|value| value > 1.0) {
                return Err(format!("{name} is a ratio from 0 to 1, such as {default}"));
            }
            let end_name = format!("{name}{END_SUFFIX}");
            let Some(default_end) = defaults.get(end_name.as_str()) else { continue };
            let start = value.unwrap_or(default);
            match chosen.get(&end_name) {
                Some(&end) if end > start => {
                    return Err(format!("{end_name} must not be above {name} ({start})"));
                }
                // Rounded, so that 0.7 gives 0.67 and not 0.6699999999999999.
                None if value.is_some() => {
                    chosen.insert(end_name, ((start - default + default_end) * 1e9).round() / 1e9);
                }
                _ => {}
            }
        }
        Ok(Self(chosen))
    }

    /// The text of a rule file with these values.
    pub(super) fn apply(&self, file: &str) -> String {
        let changed = |line| {
            let MarkedLine { start, name, .. } = MarkedLine::parse(line)?;
            Some(format!("{start} {}{MARK}{name}\n", self.0.get(name)?))
        };
        file.lines().map(|line| changed(line).unwrap_or_else(|| format!("{line}\n"))).collect()
    }

    /// Those that the status page and the commands also judge by.
    pub fn for_findings(&self) -> Thresholds {
        let defaults = default_thresholds();
        let value = |name| self.0.get(name).copied().unwrap_or(defaults[name]);
        let seconds = |name| Duration::try_from_secs_f64(value(name)).unwrap_or(Duration::MAX);
        Thresholds {
            disk_high: value("diskHigh"),
            disk_almost_full: value("diskAlmostFull"),
            disk_forecast_level: value("diskForecastLevel"),
            disk_full_imminent: seconds("diskFullImminentSeconds"),
            disk_full_soon: seconds("diskFullSoonSeconds"),
            disk_full_today: seconds("diskFullTodaySeconds"),
            disk_overcommitted: value("diskOvercommitted"),
            disk_failover: value("diskFailover"),
            lag_growing: seconds("lagGrowingSeconds"),
            retention_margin: seconds("retentionMarginSeconds"),
            offsets_expiry: seconds("offsetsExpirySeconds"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_models_defaults_are_those_of_the_rule_files() {
        assert_eq!(ThresholdValues::default().for_findings(), Thresholds::default());
    }

    #[test]
    fn every_mark_in_the_rule_files_is_understood() {
        let marks: usize = RULE_FILES.iter().map(|file| file.matches("# threshold:").count()).sum();
        assert_eq!(default_thresholds().len(), marks);
    }

    #[test]
    fn an_end_level_follows_its_start_level_unless_it_is_given() {
        let end = |chosen: &[(&str, f64)]| {
            let chosen = chosen.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
            ThresholdValues::new(chosen).map(|values| values.0["diskHighEnds"])
        };
        assert_eq!(end(&[("diskHigh", 0.7)]), Ok(0.67));
        assert_eq!(end(&[("diskHigh", 0.7), ("diskHighEnds", 0.5)]), Ok(0.5));
        assert_eq!(
            end(&[("diskHighEnds", 0.9)]),
            Err("diskHighEnds must not be above diskHigh (0.8)".into())
        );
    }
}
