//! What `plimsoll disk` prints for people.

use std::io;

use crate::advise::finding::{DISK_HIGH, disk_finding, disk_severity};
use crate::advise::units::{self, bytes, duration, growth, percent};
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::model::{LogDir, Snapshot};

const BAR_WIDTH: usize = 20;

pub(super) fn draw(screen: &mut Screen, dirs: &[&LogDir], snapshot: &Snapshot) -> io::Result<()> {
    if dirs.is_empty() {
        return Ok(());
    }
    let mut levels = Table::new([
        ">BROKER",
        "DIRECTORY",
        "",
        ">USED",
        ">FREE",
        ">SIZE",
        ">KAFKA",
        ">GROWTH",
        ">FULL-IN",
        ">SETTLES",
    ]);
    let mut topics = Table::new([">BROKER", "DIRECTORY", "TOPIC", ">SIZE", ">GROWTH"]);
    for dir in dirs {
        let place = || [Cell::from(dir.broker.to_string()), units::name(&dir.path).into()];
        let tone = disk_severity(dir).map_or(Tone::Good, Tone::from);
        let used = dir.fullness.map(|fullness| fullness.used_ratio());
        let level = if dir.online == Some(false) { Some("offline".into()) } else { used.map(bar) };
        levels.row(
            place().into_iter().chain([
                level.map(|level| Cell::from(level).toned(tone)).into(),
                used.map(percent).into(),
                dir.fullness.map(|fullness| bytes(fullness.available_bytes)).into(),
                dir.fullness.map(|fullness| bytes(fullness.capacity_bytes)).into(),
                dir.kafka_bytes.map(bytes).into(),
                dir.growth_bytes_per_second.map(growth).into(),
                dir.full_in.map(duration).into(),
                dir.steady_state_ratio
                    .map(|level| if level > 1.0 { ">100%".into() } else { percent(level) })
                    .into(),
            ]),
        );
        for topic in dir.topics.iter().filter(|topic| topic.size_bytes > 0) {
            let (size, rate) = (bytes(topic.size_bytes), topic.growth_bytes_per_second.map(growth));
            topics.row(place().into_iter().chain([Cell::from(&*topic.name), size.into(), rate.into()]));
        }
    }
    levels.draw(screen)?;
    if dirs.iter().flat_map(|dir| &dir.topics).any(|topic| topic.size_bytes > 0) {
        screen.blank()?;
        topics.draw(screen)?;
    }

    let findings = Vec::from_iter(dirs.iter().filter_map(|dir| disk_finding(dir, snapshot)));
    let failover = snapshot.disks.failover_used_ratio;
    if !findings.is_empty() || failover.is_some() {
        screen.blank()?;
    }
    findings.iter().try_for_each(|finding| screen.finding(finding))?;
    failover.iter().try_for_each(|&ratio| {
        screen.line(format!("If the fullest broker were lost, the others would be {} full.", percent(ratio)))
    })
}

/// The `|` marks the level at which the disk alert pages.
fn bar(used: f64) -> String {
    let cells = |ratio: f64| ((ratio * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH);
    let mut bar = format!("{:.<BAR_WIDTH$}", "#".repeat(cells(used)));
    bar.insert(cells(DISK_HIGH), '|');
    format!("[{bar}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_keeps_its_width_and_its_mark() {
        let expected = ["[................|....]", "[################|#...]", "[################|####]"];
        assert_eq!([0.0, 0.85, 1.4].map(bar), expected);
    }
}
