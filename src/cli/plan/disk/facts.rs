//! What a live topic says about its own need for disk.

use std::time::Duration;

use super::Args;
use crate::advise::plan::measure::Arrivals;
use crate::advise::units::{duration, figure};
use crate::cli::Failure;
use crate::cli::plan::live::Live;
use crate::cli::plan::sheet::Sourced;
use crate::model::LocalRetention;

/// A present rate this many times the mean is worth a word.
const SURGE: f64 = 1.5;

/// All `None` without a cluster.
#[derive(Default)]
pub(super) struct Facts {
    pub rate: Sourced<f64>,
    pub record_bytes: Option<f64>,
    pub retention: Option<Duration>,
    pub retention_bytes: Option<u64>,
    /// Those of a tiered topic's local limits that differ from its overall ones.
    pub local: Option<LocalRetention>,
    pub replication_factor: Option<u32>,
    pub partitions: Option<u32>,
    pub segment_bytes: Option<u64>,
    pub segment_time: Option<Duration>,
    pub brokers: Option<u32>,
    /// Why the arithmetic does not apply, or lacks a figure.
    pub obstacle: Option<String>,
    pub notes: Vec<String>,
}

impl Facts {
    pub(super) fn gather(live: &mut Live, args: &Args) -> Result<Self, Failure> {
        let config = live.session.block_on(live.survey.config(&live.topic))?;
        let partitions = &live.topic.partitions;
        let mut facts = Self {
            retention: config.retention,
            retention_bytes: config.retention_bytes,
            local: config.tiered.map(|local| LocalRetention {
                retention: local.retention.filter(|limit| Some(*limit) != config.retention),
                retention_bytes: local.retention_bytes.filter(|limit| Some(*limit) != config.retention_bytes),
            }),
            // A partition that is being moved has more for a while.
            replication_factor: partitions
                .iter()
                .map(|partition| partition.replicas.len().max(1) as u32)
                .min(),
            partitions: Some(partitions.len() as u32),
            segment_bytes: config.segment_bytes,
            segment_time: config.segment_time,
            brokers: Some(live.survey.metadata.brokers.len() as u32),
            notes: vec!["These sizes are for this topic alone, with its records spread evenly.".into()],
            ..Self::default()
        };
        if !config.deletes {
            facts.obstacle =
                Some("its cleanup.policy lacks delete, so retention does not apply to it".into());
            return Ok(facts);
        }
        if config.compacts {
            facts.notes.push("The topic is also compacted, so it may need much less.".into());
        }
        if args.record_size.is_none() {
            if config.tiered.is_none() {
                facts.record_bytes = live.session.block_on(live.survey.stored_record_bytes(&live.topic));
            }
            if args.compression_ratio.is_some() {
                facts
                    .notes
                    .push("The ratio comes on top of any compression that the records have today.".into());
            }
        }
        if args.rate.is_none() {
            match live.watch(None) {
                Ok(watched) => facts.choose_rate(&live.history(), watched.arrivals),
                Err(failure) => facts.obstacle = Some(failure.to_string()),
            }
        }
        Ok(facts)
    }

    /// A disk holds days of records, so the mean of the past says more than the present does.
    fn choose_rate(&mut self, windows: &[Arrivals], present: Arrivals) {
        let past = Arrivals {
            records: windows.iter().fold(0, |sum, window| sum.saturating_add(window.records)),
            during: windows.iter().map(|window| window.during).sum(),
        };
        if past.records == 0 {
            let source = format!("watched for {}", duration(present.during));
            self.rate = (present.records > 0).then(|| (present.rate(), source));
            return;
        }
        self.rate = Some((past.rate(), format!("the mean of the last {}", duration(past.during))));
        if present.rate() > SURGE * past.rate() {
            let now = figure(present.rate());
            self.notes
                .push(format!("It is being written faster now. If that lasts, plan with --rate {now}."));
        }
    }
}
