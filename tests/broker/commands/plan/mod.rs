//! `plimsoll plan`.

mod arithmetic;
mod cut_logic;
mod deletion;
mod live;
mod message_size;
mod offline;
mod retention;

use std::sync::LazyLock;

use harness::Kafka;
use serde_json::Value;

use crate::{MINUTE_MS, Outcome, nowhere, plimsoll, with_offsets_topic};

const HOUR_MS: i64 = 60 * MINUTE_MS;

/// No group here has members, so none that is rebalancing can cloud another test's verdict.
static QUIET: LazyLock<Kafka> = LazyLock::new(|| with_offsets_topic(Kafka::builder().start()));

/// `line` is what follows `plimsoll plan`.
fn plan(bootstrap: &str, line: &str) -> Outcome {
    plimsoll(bootstrap, &Vec::from_iter(["plan"].into_iter().chain(line.split(' '))))
}

fn offline(line: &str) -> Outcome {
    plan(&nowhere(), line)
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}
