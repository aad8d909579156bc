//! Findings about a topic's compression that the table of trials does not show, such as batches that are too small.

use super::assessment::{Assessment, Experiment, gains};
use super::codec::CODECS;
use super::disk::{Basis, TopicFacts};
use super::sample::RecordSample;
use super::trial::Trial;
use crate::advise::command::Command;
use crate::advise::finding::{Finding, Severity, Subject};
use crate::advise::units::{bytes, duration, percent};
use crate::model::{Codec, LocalRetention};

/// Today's batches are too small if full ones would take less than this share of their room.
const SMALL_BATCHES: f64 = 0.75;

pub(super) struct Evidence<'a> {
    pub assessment: &'a Assessment,
    pub sample: &'a RecordSample,
    pub topic: &'a TopicFacts,
    pub experiment: &'a Experiment,
}

impl Evidence<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let findings = [
            self.zipped_by_hand().or_else(|| self.incompressible()),
            self.small_batches(),
            self.recompression(),
            self.size_limit(),
            self.only_new_batches(),
        ];
        findings.into_iter().flatten().collect()
    }

    fn finding(&self, severity: Severity, kind: &'static str, summary: String, action: String) -> Finding {
        Finding::new(severity, kind, Subject::Topic { topic: self.topic.name.clone() }, summary, action)
    }

    /// The trials of each way of batching, today's first. Each starts with no codec.
    fn batchings(&self) -> impl Iterator<Item = &[Trial]> {
        self.assessment.trials.chunks(CODECS.len())
    }

    fn zipped_by_hand(&self) -> Option<Finding> {
        let format = self.sample.value_compression()?;
        let summary = format!("The application compresses each value by hand ({format}).");
        let action = "Send values plain and set compression.type on the producer: a codec that sees a whole \
                      batch also removes what records have in common. Consumers must then stop unpacking.";
        Some(self.finding(Severity::Warning, "zipped_by_hand", summary, action.into()))
    }

    fn incompressible(&self) -> Option<Finding> {
        let shrinks = self.batchings().any(|trials| gains(trials[0].bytes, smallest(trials)));
        let summary = "No codec gains a tenth: the payloads are already compressed, encrypted or random.";
        let action = "Leave compression off. To save disk, shorten retention or send less.";
        (!shrinks).then(|| self.finding(Severity::Info, "incompressible", summary.into(), action.into()))
    }

    fn small_batches(&self) -> Option<Finding> {
        let today = self.batchings().next()?;
        let fits = |trial: &&Trial| trial.batch_size_bytes <= Some(self.topic.largest_batch());
        let full = self.batchings().skip(1).flatten().filter(fits).min_by_key(|trial| trial.bytes)?;
        if full.bytes as f64 >= smallest(today) as f64 * SMALL_BATCHES {
            return None;
        }
        let summary = &self.assessment.sample;
        let summary = format!(
            "Batches are too small for compression to do its best: on average {:.1} records in {}. They shrink \
             {:.1}× at most, and full ones {:.1}×.",
            today[0].records_per_batch,
            bytes(summary.plain_bytes / summary.batches),
            summary.plain_bytes as f64 / smallest(today) as f64,
            full.ratio,
        );
        let linger = self.experiment.linger.as_millis();
        let recommended = self.assessment.recommendation.as_ref();
        let action = if recommended.is_some_and(|recommended| recommended.trial.linger_ms.is_some()) {
            format!(
                "Raise linger.ms and batch.size as shown; a record then waits up to {linger} ms to be sent."
            )
        } else {
            format!(
                "Raise linger.ms past {linger}: too few records reach a partition in that time. --linger tries \
                 a longer wait."
            )
        };
        Some(self.finding(Severity::Warning, "small_batches", summary, action))
    }

    /// What producers send cannot be seen, as the broker stores only the result.
    fn recompression(&self) -> Option<Finding> {
        let forced = self.topic.compression_type().filter(|setting| *setting != "producer")?;
        let summary = if forced == "uncompressed" {
            "The topic has compression.type=uncompressed, so the broker unpacks whatever producers compress."
                .to_owned()
        } else {
            format!(
                "The topic has compression.type={forced}, so the broker recompresses every batch that arrives \
                 in another codec, or in none."
            )
        };
        let wanted = self.assessment.recommendation.as_ref().map(|recommended| recommended.trial.codec);
        let action = match wanted {
            Some(codec) if codec != Codec::None && codec.as_str() != forced => {
                let codec = codec.as_str();
                // Producers may be sending no codec, and `producer` would then multiply the topic's size.
                let setting = if forced == "uncompressed" { "producer" } else { codec };
                format!(
                    "Set the topic's compression.type to {setting}, or {codec} will never reach the disk."
                )
            }
            _ if forced == "uncompressed" => "Set the topic's compression.type to producer.".to_owned(),
            _ => format!("Have producers send {forced}, which spares the broker that work."),
        };
        Some(self.finding(Severity::Warning, "broker_recompresses", summary, action))
    }

    fn size_limit(&self) -> Option<Finding> {
        let trial = &self.assessment.recommendation.as_ref()?.trial;
        self.assessment.disk.as_ref().filter(|disk| disk.basis == Basis::RetentionBytes)?;
        let ratio = trial.bytes as f64 / self.assessment.sample.stored_bytes as f64;
        let limit = (self.topic.config.as_ref()?.disk_retention().retention_bytes? as f64 * ratio).ceil();
        let plan = Command::plimsoll(&self.topic.access, "plan disk")
            .option("--topic", &self.topic.name)
            .option("--retention-bytes", format_args!("{limit}B"));
        let share = percent(ratio);
        let summary =
            "retention.bytes sets this topic's size, so smaller records first buy a longer history.";
        let action = format!(
            "Once the old batches are gone, {share} of it holds today's history. Lowering it sooner deletes \
             records; {} tells whether they were read.",
            plan.in_text()
        );
        Some(self.finding(Severity::Info, "size_limited", summary.into(), action))
    }

    fn only_new_batches(&self) -> Option<Finding> {
        self.assessment.recommendation.as_ref()?;
        let summary = "Only new batches shrink. What is on disk stays as it is.";
        let action = match &self.topic.config {
            Some(config) if config.compacts => "The saving comes as keys are written again.".to_owned(),
            Some(config) if config.disk_retention() == LocalRetention::default() => {
                "Nothing is ever deleted from this topic, so it will only grow more slowly.".to_owned()
            }
            config => {
                let retention = config.as_ref().and_then(|config| config.disk_retention().retention);
                let after = retention.map(|kept| format!(", after {}", duration(kept)));
                format!("The whole saving comes once retention has deleted it{}.", after.unwrap_or_default())
            }
        };
        Some(self.finding(Severity::Info, "only_new_batches", summary.into(), action))
    }
}

fn smallest(trials: &[Trial]) -> u64 {
    trials.iter().map(|trial| trial.bytes).min().unwrap_or_default()
}
