//! What `plimsoll disk` prints for people.

use std::io;

use crate::advise::settling::settles_at;
use crate::advise::units::{self, bytes, duration, growth, percent};
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::inspect::report::DiskReport;
use crate::model::Thresholds;

const BAR_WIDTH: usize = 20;

pub(super) fn draw(screen: &mut Screen, DiskReport { health, disks }: &DiskReport) -> io::Result<()> {
    if disks.is_empty() {
        return Ok(());
    }
    let skipped = usize::from(!health.has_several());
    let table = |headings: &[&'static str]| {
        Table::new(["CLUSTER", ">BROKER", "DIRECTORY"].iter().chain(headings).skip(skipped).copied())
    };
    let mut levels = table(&["", ">USED", ">FREE", ">SIZE", ">KAFKA", ">GROWTH", ">FULL-IN", "SETTLES"]);
    let mut topics = table(&["TOPIC", ">SIZE", ">GROWTH"]);
    for disk in disks {
        let place = || {
            let cells = [units::name(&disk.cluster), disk.broker.to_string().into(), units::name(&disk.dir)];
            cells.into_iter().skip(skipped).map(Cell::from)
        };
        let tone = disk.finding.as_ref().map_or(Tone::Good, |finding| finding.severity.into());
        let used = disk.used_ratio();
        let alert_level = disk.alert_level_ratio.unwrap_or(Thresholds::default().disk_high);
        let bar = used.map(|used| bar(used, alert_level));
        let level = if disk.online == Some(false) { Some("offline".into()) } else { bar };
        levels.row(place().chain([
            level.map(|level| Cell::from(level).toned(tone)).into(),
            used.map(percent).into(),
            disk.available_bytes.map(bytes).into(),
            disk.capacity_bytes.map(bytes).into(),
            disk.kafka_bytes.map(bytes).into(),
            disk.growth_bytes_per_second.map(growth).into(),
            disk.full_in.map(|left| duration(left.0)).into(),
            disk.steady_state_ratio.map(|level| settles_at(level, disk.settles_in.map(|time| time.0))).into(),
        ]));
        for topic in disk.topics.iter().filter(|topic| topic.size_bytes > 0) {
            let (size, rate) = (bytes(topic.size_bytes), topic.growth_bytes_per_second.map(growth));
            topics.row(place().chain([Cell::from(&*topic.name), size.into(), rate.into()]));
        }
    }
    levels.draw(screen)?;
    if disks.iter().flat_map(|disk| &disk.topics).any(|topic| topic.size_bytes > 0) {
        screen.blank()?;
        topics.draw(screen)?;
    }

    let findings =
        Vec::from_iter(disks.iter().filter_map(|disk| Some((&disk.cluster, disk.finding.as_ref()?))));
    let failovers =
        health.clusters.iter().filter_map(|cluster| Some((&cluster.name, cluster.failover_used_ratio?)));
    if !findings.is_empty() || failovers.clone().next().is_some() {
        screen.blank()?;
    }
    for (cluster, finding) in findings {
        screen.advice(finding.severity, &(health.prefix(cluster) + &finding.summary), &finding.action)?;
    }
    for (cluster, ratio) in failovers {
        let (prefix, used) = (health.prefix(cluster), percent(ratio));
        screen.line(format!("{prefix}If the fullest broker were lost, the others would be {used} full."))?;
    }
    Ok(())
}

/// The `|` marks the level at which the disk alert pages.
fn bar(used: f64, alert_level: f64) -> String {
    let cells = |ratio: f64| ((ratio * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH);
    let mut bar = format!("{:.<BAR_WIDTH$}", "#".repeat(cells(used)));
    bar.insert(cells(alert_level), '|');
    format!("[{bar}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_keeps_its_width_and_its_mark() {
        let expected = ["[................|....]", "[################|#...]", "[################|####]"];
        assert_eq!([0.0, 0.85, 1.4].map(|used| bar(used, 0.8)), expected);
    }
}
