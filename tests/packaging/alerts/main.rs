//! Scripted runs, scraped and then judged by the alert rules that ship. These tests need promtool.

mod company;
#[allow(dead_code, reason = "the metrics suite uses the rest")]
#[path = "../../quick/metrics/fixture.rs"]
mod fixture;
mod incidents;
mod offsets;
mod promtool;
mod scrape;
#[allow(dead_code, reason = "the simulation suite uses the rest")]
#[path = "../../quick/simulation/scripts/mod.rs"]
mod scripts;
#[allow(dead_code, unused_imports, reason = "the simulation suite uses the rest")]
#[path = "../../quick/simulation/simulator/mod.rs"]
mod simulator;
