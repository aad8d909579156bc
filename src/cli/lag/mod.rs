//! `plimsoll lag`: how far behind each group is, in records and in time.

mod args;
mod gate;
mod json;
mod scope;
mod source;
mod tables;
mod text;
mod topic;
mod watch;

use std::collections::BTreeMap;

pub(super) use self::args::Args;
use self::source::{Origin, Reading, Source};
use super::exporter::{self, ReportJson};
use super::terminal::{Reader, Screen, Tone};
use crate::cli::failure::Failure;
use crate::config::Sources;
use crate::inspect::report::Concern;

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let mut source = Source::open(args, sources)?;
    if let Some(name) = &args.topic {
        return topic::run(args, name, source);
    }
    if args.watch {
        return watch::run(args, source);
    }
    let reading =
        if args.limits().any() { gate::read_until_passing(args, &mut source)? } else { source.read(args)? };
    let report = &reading.report;
    if args.group.is_none() || !report.groups.is_empty() || !report.health.outages.is_empty() {
        print(args, &reading)?;
    }
    gate::judge(args, report).map_err(|objection| Failure::Problem(objection.message))
}

fn print(args: &Args, reading: &Reading) -> Result<Reader, Failure> {
    let (health, groups) = (&reading.report.health, &reading.report.groups);
    let draw = |screen: &mut Screen| {
        if args.watch {
            screen.blank()?;
            screen.toned(Tone::Faint, watch::heading(reading))?;
            exporter::draw_outages(screen, health)?;
        } else if let Origin::Daemon(daemon) = &reading.origin {
            daemon.draw_heading(screen, health)?;
        }
        text::draw(screen, reading, args)
    };
    let reader = match &reading.origin {
        Origin::Poll(snapshot) => {
            args.output.print(|| json::Report::new(snapshot, source::shown(args, snapshot)), draw)?
        }
        Origin::Daemon(_) => {
            let body = BTreeMap::from([("groups", groups)]);
            args.output.print(|| ReportJson::new(health, Concern::Groups, body), draw)?
        }
    };
    if reader == Reader::Present {
        if args.group.is_none() {
            exporter::warn_of_partial_views(health, Concern::Groups);
        }
        exporter::warn_of_blind_spots(health, Concern::Groups);
    }
    Ok(reader)
}
