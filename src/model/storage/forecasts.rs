//! The forecast of every site, kept from one round of sizes to the next.

use std::collections::BTreeMap;

use super::outlook::{Usage, VolumeForecast};
use super::sites::ReportedDir;
use super::tally::{DirTotals, tally};
use super::traffic::Horizon;
use crate::model::topics::Topics;
use crate::model::{BrokerId, Context, LogDirTopic};

/// Longer than files wait for their deletion, with room to see the level stop rising.
const RECENT_TRIM_SECONDS: f64 = 300.0;
/// Sizes may be this many times the used bytes, plus a thousandth of the volume, because the two are read a
/// moment apart.
const MOST_SIZES_PER_USED_BYTE: f64 = 1.25;

#[derive(Default)]
pub(super) struct Forecasts(BTreeMap<(BrokerId, String), DirForecast>);

#[derive(Default)]
pub(super) struct DirForecast {
    /// That of its volume. Each site keeps its own, because which of them share one is only a guess.
    pub outlook: VolumeForecast,
    /// As of the last time that the level and the sizes were read together.
    pub other_bytes: Option<u64>,
    /// As of then too. The logs are in object storage, or the file system compresses them, so their sizes
    /// say nothing of the volume's future.
    pub sizes_exceed_volume: bool,
    pub incoming_bytes: u64,
    pub retention_limit_bytes: Option<u64>,
    pub topics: Vec<LogDirTopic>,
}

impl Forecasts {
    pub fn get(&self, site: &ReportedDir) -> Option<&DirForecast> {
        self.0.get(&(site.broker, site.path.to_owned()))
    }

    pub fn update(&mut self, topics: &mut Topics, volumes: &[Vec<ReportedDir>], context: &Context) {
        let horizon = Horizon::new(context);
        let sites: Vec<_> = volumes.iter().flatten().collect();
        let mut tallies = tally(topics, &sites, &horizon, context).into_iter();
        let mut partitions = topics.iter().flat_map(|(_, topic)| &topic.partitions);
        let trimming = partitions.any(|own| own.bytes.was_trimmed_within(RECENT_TRIM_SECONDS, context.now));

        let mut earlier = std::mem::take(&mut self.0);
        for sites in volumes {
            let tallies: Vec<_> = tallies.by_ref().take(sites.len()).collect();
            let whole = tallies.iter().fold(DirTotals::new(), DirTotals::join);
            for (site, tally) in sites.iter().zip(tallies) {
                let Some(level) = level(site, sites, trimming, context) else { continue };
                let key = (site.broker, site.path.to_owned());
                let mut forecast = earlier.remove(&key).unwrap_or_default();
                if level.in_step {
                    forecast.other_bytes = Some((level.used - level.kafka_bytes) as u64);
                    forecast.sizes_exceed_volume =
                        sites.iter().any(|site| sizes_exceed_volume(site, context));
                }
                (forecast.incoming_bytes, forecast.retention_limit_bytes) =
                    (tally.moves.to_copy, tally.retention_limit);
                forecast.topics = tally.topics;
                if forecast.sizes_exceed_volume {
                    (forecast.other_bytes, forecast.incoming_bytes, forecast.retention_limit_bytes) =
                        (None, 0, None);
                    // With no projections, the whole level gets the straight line.
                    forecast.outlook.update(&DirTotals::new(), &level, &horizon, context.now);
                } else {
                    forecast.outlook.update(&whole, &level, &horizon, context.now);
                }
                self.0.insert(key, forecast);
            }
        }
    }
}

/// Each site is judged alone, because two equally full volumes may be taken for one.
fn sizes_exceed_volume(site: &ReportedDir, context: &Context) -> bool {
    site.volume.zip(site.kafka_bytes(context)).is_some_and(|(volume, sizes)| {
        let used = volume.total_bytes.saturating_sub(volume.usable_bytes);
        sizes as f64 > used as f64 * MOST_SIZES_PER_USED_BYTE + volume.total_bytes as f64 / 1000.0
    })
}

fn level(site: &ReportedDir, volume: &[ReportedDir], trimming: bool, context: &Context) -> Option<Usage> {
    let fullness = site.fullness(context);
    let measured = fullness.filter(|_| site.volume.is_some());
    let used = measured.map(|own| own.capacity_bytes - own.available_bytes).or(site.kafka_bytes(context))?;
    let mut dirs = volume.iter().flat_map(|site| &site.dirs);
    Some(Usage {
        used: used as f64,
        kafka_bytes: volume
            .iter()
            .filter_map(|site| site.kafka_bytes(context))
            .map(|bytes| bytes as f64)
            .sum(),
        fullness,
        in_step: dirs.all(|dir| dir.was_sized_in(context.poll) || dir.contents(context.poll).is_none()),
        trimming,
    })
}
