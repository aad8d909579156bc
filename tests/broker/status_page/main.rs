//! The status page in Chromium, the JSON API against its OpenAPI document, and the findings that both show.
//!
//! Most tests give the real server fixed snapshots. Set `SCREENSHOTS` to a directory to keep what Chromium saw.

mod api;
mod audit;
mod browser;
mod findings;
#[path = "../../quick/metrics/fixture.rs"]
mod fixture;
mod live;
mod navigation;
mod openapi;
mod outage;
mod screens;
mod site;
