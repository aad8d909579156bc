//! What `plimsoll compression` prints for people.

use std::io;
use std::time::Duration;

use crate::advise::compression::{Assessment, Recommendation, Trial};
use crate::advise::units::{bytes, count, duration, percent, plural};
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::inspect::compression::Trials;

pub(super) fn draw(screen: &mut Screen, report: &Trials) -> io::Result<()> {
    let Assessment { sample, disk, trials, recommendation, findings } = &report.assessment;
    let partitions = plural(report.partitions as u64, "partition");
    let records = plural(sample.records, "record");
    let batches =
        format!("{} {}", count(sample.batches), if sample.batches == 1 { "batch" } else { "batches" });
    let (plain, stored) = (bytes(sample.plain_bytes), bytes(sample.stored_bytes));
    let source = format!("{} of {partitions} of {}", sample.partitions, report.topic);
    screen.labelled(Tone::Heading, "Sample:", &format!("{records} in {batches}, from {source}"))?;
    let codecs = sample.codecs.join(", ");
    let ratio =
        format!("{plain} plain ÷ {stored} stored = ratio {:.2}; newest codec: {codecs}", sample.ratio);
    screen.labelled(Tone::Heading, "Today: ", &ratio)?;
    screen.labelled(Tone::Heading, "Disk:  ", disk.as_ref().map_or("unknown", |disk| &disk.arithmetic))?;
    screen.blank()?;

    let mut table =
        Table::new(["BATCH", ">RECORDS", "CODEC", ">SAMPLE", ">RATIO", ">CPU/GiB", ">DISK", ">SAVES"]);
    trials.iter().for_each(|trial| table.row(row(trial)));
    table.draw(screen)?;
    if cfg!(debug_assertions) {
        screen.toned(Tone::Faint, "This is a debug build, which overstates CPU many times.")?;
    }
    screen.blank()?;

    match recommendation {
        Some(recommendation) => recommend(screen, recommendation, &report.assessment)?,
        None => screen.line("No codec or batch size within reach would save a tenth of today's room.")?,
    }
    if !findings.is_empty() {
        screen.blank()?;
    }
    findings.iter().try_for_each(|finding| screen.finding(finding))
}

fn row(trial: &Trial) -> [Cell; 8] {
    let cpu = Duration::try_from_secs_f64(trial.cpu_seconds_per_gib).ok().filter(|cpu| !cpu.is_zero());
    let signed = |saved: i64| format!("{}{}", if saved < 0 { "-" } else { "" }, bytes(saved.unsigned_abs()));
    [
        trial.batch_size_bytes.map_or_else(|| "today's".into(), bytes).into(),
        count(trial.records_per_batch.round() as u64).into(),
        trial.codec.as_str().into(),
        bytes(trial.bytes).into(),
        format!("{:.2}", trial.ratio).into(),
        cpu.map(duration).into(),
        trial.disk_bytes.map(bytes).into(),
        trial.saved_bytes.map(signed).into(),
    ]
}

fn recommend(screen: &mut Screen, advice: &Recommendation, assessment: &Assessment) -> io::Result<()> {
    let Recommendation { trial, producer_settings, cpu_cores } = advice;
    screen.toned(Tone::Heading, "Set on the producers:")?;
    producer_settings.iter().try_for_each(|setting| screen.toned(Tone::Good, format!("  {setting}")))?;

    let stored = assessment.sample.stored_bytes;
    let share = percent(trial.bytes as f64 / stored as f64);
    screen.line(format!(
        "In batches of about {}, the sample takes {} ÷ {} = {share} of today's room.",
        plural(trial.records_per_batch.round() as u64, "record"),
        bytes(trial.bytes),
        bytes(stored),
    ))?;
    if let Some((now, then)) = assessment.disk.as_ref().map(|disk| disk.bytes).zip(trial.disk_bytes) {
        let saved = bytes(now.saturating_sub(then));
        screen.line(format!("That saves {} - {} = {saved} of disk.", bytes(now), bytes(then)))?;
    }
    match cpu_cores.filter(|cores| *cores > 0.0) {
        Some(..0.01) => screen.line("It costs the producers less than 0.01 cores in all."),
        Some(cores) => screen.line(format!("It costs the producers about {cores:.2} cores in all.")),
        None => Ok(()),
    }
}
