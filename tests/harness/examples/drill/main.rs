//! What `scripts/drill` runs: a night on call, with real brokers, the shipped rules and the Alertmanager
//! example, all at their default pace. It fails if the wrong pages come.

mod application;
mod company;
mod incidents;
mod on_call;
mod pager;
mod quiet;
mod rule_engine;
mod silent;
mod site;
mod stage;

use std::env;
use std::fmt::Display;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::rule_engine::Backend;
use crate::site::Probe;

const MINUTE: Duration = Duration::from_secs(60);

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let faults = match args[..] {
        ["quiet"] => quiet::run(Probe::Off),
        ["quiet", "--probe"] => quiet::run(Probe::On),
        ["company"] => stage::company(Backend::Prometheus),
        ["company", "--victoriametrics"] => stage::company(Backend::VictoriaMetrics),
        ["incidents"] => stage::incidents(&incidents::NAMES),
        ["incidents", ref names @ ..] if names.iter().all(|name| incidents::NAMES.contains(name)) => {
            stage::incidents(names)
        }
        [application::COMMAND, bootstrap, group, topic, release] => {
            application::run(bootstrap, group, topic, release)
        }
        _ => {
            eprintln!(
                "usage: scripts/drill quiet [--probe] | company [--victoriametrics] | incidents [{}]...",
                incidents::NAMES.join("|")
            );
            return ExitCode::from(2);
        }
    };
    faults.iter().for_each(|fault| say("FAILED", fault));
    if !faults.is_empty() {
        return ExitCode::FAILURE;
    }
    say("drill", "passed");
    ExitCode::SUCCESS
}

/// Adds to the transcript.
fn say(who: &str, what: impl Display) {
    let text = what.to_string().trim_end().replace('\n', &format!("\n{:22}", ""));
    println!("{:>6}  {who:<12}  {text}", clock(STARTED.elapsed()));
}

fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}
