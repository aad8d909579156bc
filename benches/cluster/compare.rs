//! Measures one tool at a time on the benchmark cluster, while that stands still or while everything in it moves.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use harness::proxy::{ApiKey, Proxy};
use harness::{Kafka, Page, Response, http_get_within, usage};

use crate::report::{self, Figures};
use crate::tools::{Running, Tool};
use crate::workload::{COMMITS, Workload};
use crate::{PLIMSOLL, cluster, commands, traffic};

const INTERVAL: Duration = Duration::from_secs(15);
/// Four, so that one of Plimsoll's slower readings of sizes falls among them.
const REFRESHES: u32 = 4;
/// Twenty, so that all of its slower readings do. They come quickly, to keep the brokers' idling small.
const BROKER_REFRESHES: u32 = 20;
const BROKER_INTERVAL: Duration = Duration::from_secs(3);
const DELAY: Duration = Duration::from_millis(70);
const GIVE_UP: Duration = Duration::from_secs(240);
/// A tool that takes longer over its first page is refreshed only once, and is spared the proxy.
const SLOW: Duration = Duration::from_secs(30);

#[derive(clap::Args, Clone, Copy)]
pub struct Options {
    /// How often to measure each tool. Each round starts with the next tool, and prints a table
    #[arg(long, default_value_t = 1)]
    rounds: usize,
    /// Measure only what the tools themselves use, and not their load on Kafka, the drop-in mode or the commands
    #[arg(long)]
    brief: bool,
}

struct Bench {
    kafka: Kafka,
    workload: Workload,
    options: Options,
    is_busy: bool,
}

pub fn still(peers: &[(Tool, PathBuf)], options: Options) {
    let bench = Bench::start(options, false);
    bench.compare(peers);
    if !options.brief {
        bench.print_quiet_scrapes();
        commands::print_lag_command(&bench.kafka);
    }
}

pub fn busy(peers: &[(Tool, PathBuf)], options: Options) {
    let bench = Bench::start(options, true);
    traffic::during(&bench.kafka, &bench.workload, || bench.compare(peers));
}

impl Bench {
    fn start(options: Options, is_busy: bool) -> Self {
        let kafka = cluster::start();
        Self { workload: Workload::create(&kafka), kafka, options, is_busy }
    }

    fn compare(&self, peers: &[(Tool, PathBuf)]) {
        // Whichever tool came first would otherwise pay for the brokers' cold code and caches.
        self.first_page(Tool::Plimsoll, Path::new(PLIMSOLL), &self.kafka.bootstrap(), &[]);

        let mut tools = vec![(Tool::Plimsoll, PathBuf::from(PLIMSOLL))];
        tools.extend((!self.options.brief).then(|| (Tool::DropIn, PathBuf::from(PLIMSOLL))));
        tools.extend(peers.iter().map(|(tool, binary)| match tool {
            Tool::Burrow if self.is_busy => (Tool::BurrowFromLatest, binary.clone()),
            _ => (*tool, binary.clone()),
        }));
        for round in 0..self.options.rounds {
            let first = round % tools.len();
            let in_turn = tools[first..].iter().chain(&tools[..first]);
            let mut measured: Vec<_> =
                in_turn.map(|(tool, binary)| (*tool, self.measure(*tool, binary))).collect();
            measured.rotate_right(first);
            let cluster = if self.is_busy { "busy" } else { "still" };
            println!("\nThe {cluster} cluster, starting with {}:", tools[first].0.name());
            report::print(&measured);
        }
    }

    fn measure(&self, tool: Tool, binary: &Path) -> Figures {
        eprintln!("Measuring {}", tool.name());
        let mut figures = Figures::default();
        let Some((running, took, page)) = self.first_page(tool, binary, &self.kafka.bootstrap(), &[]) else {
            return figures;
        };
        figures.first_page = Some(took.as_secs_f64());
        figures.series = Some(page.lines().filter(|line| !line.starts_with('#')).count() as f64);
        figures.exact_ages =
            (tool == Tool::Plimsoll && !self.is_busy).then(|| self.exact_ages(&Page::parse(page)));

        // Half an interval on, so that each refresh holds one whole collection.
        let pace = |interval: Duration| if tool.collects_on_scrape() { Duration::ZERO } else { interval };
        thread::sleep(pace(INTERVAL / 2));
        let cpu_before = usage::cpu_seconds(running.process.id());
        let refreshes = if took > SLOW { 1 } else { REFRESHES };
        let scrapes = refresh(&running, refreshes, pace(INTERVAL));
        figures.cpu = Some((usage::cpu_seconds(running.process.id()) - cpu_before) / f64::from(refreshes));
        figures.scrape = Some(scrapes.as_secs_f64() / f64::from(refreshes));
        figures.memory = Some(usage::peak_mib(running.process.id()));
        drop(running);
        if took > SLOW || self.options.brief {
            return figures;
        }

        let proxy = Proxy::before(&self.kafka);
        if let Some((running, ..)) = self.first_page(tool, binary, &proxy.bootstrap(), &[]) {
            thread::sleep(pace(INTERVAL / 2));
            proxy.reset_counts();
            let count = if tool == Tool::Plimsoll { REFRESHES } else { 1 };
            refresh(&running, count, pace(INTERVAL));
            figures.requests = Some(proxy.seen().len() as f64 / f64::from(count));
            figures.wire = Some(proxy.bytes() as f64 / f64::from(count << 20));
        }
        proxy.delay(DELAY);
        figures.first_page_delayed =
            self.first_page(tool, binary, &proxy.bootstrap(), &[]).map(|(_, took, _)| took.as_secs_f64());
        drop(proxy);

        // The traffic varies by more than a tool adds to it.
        if matches!(tool, Tool::Plimsoll | Tool::Kminion) && !self.is_busy {
            figures.broker_cpu = self.broker_cpu(tool, binary);
        }
        figures
    }

    /// Starts a tool, and scrapes it until it gives a lag for every commit. On the still cluster, they must be right.
    fn first_page(
        &self,
        tool: Tool,
        binary: &Path,
        bootstrap: &str,
        args: &[&str],
    ) -> Option<(Running, Duration, String)> {
        let started = Instant::now();
        let running = tool.start(binary, bootstrap, args);
        while started.elapsed() < GIVE_UP {
            if let Some(response) = scrape(&running) {
                let (took, page) = (started.elapsed(), response.text());
                if self.is_whole(tool, &page) {
                    return Some((running, took, page));
                }
            }
            thread::sleep(Duration::from_millis(50));
        }
        eprintln!(
            "{} gave no whole page in {GIVE_UP:?}. Its log ends:\n{}",
            tool.name(),
            running.process.log_tail()
        );
        None
    }

    fn is_whole(&self, tool: Tool, page: &str) -> bool {
        let prefix = format!("{}{{", tool.lag_metric());
        let lines = page.lines().filter(|line| line.starts_with(&prefix) && line.contains("\"group-"));
        let lags: Vec<f64> = lines.filter_map(|line| line.rsplit_once(' ')?.1.parse().ok()).collect();
        lags.len() == COMMITS
            && (self.is_busy || lags.iter().sum::<f64>() == self.workload.lag_records as f64)
    }

    /// The share of lagging groups whose age is right to the millisecond, and claims no uncertainty.
    fn exact_ages(&self, page: &Page) -> f64 {
        let taken = page.value("plimsoll_last_poll_timestamp_seconds", &[]);
        let unsure = page.all("plimsoll_group_lag_uncertainty_seconds", &[]);
        let exact =
            page.all("plimsoll_group_lag_seconds", &[]).into_iter().zip(unsure).filter(|(age, unsure)| {
                let truth = self
                    .workload
                    .oldest_unread
                    .get(age.label("group"))
                    .map(|&time| taken - time as f64 / 1000.0);
                truth.is_some_and(|truth| (age.value - truth).abs() < 0.002) && unsure.value == 0.0
            });
        exact.count() as f64 / self.workload.oldest_unread.len() as f64
    }

    /// Per refresh, net of what the brokers use when nobody asks them anything.
    fn broker_cpu(&self, tool: Tool, binary: &Path) -> Option<f64> {
        let while_doing = |action: &dyn Fn()| {
            let cpu = || {
                self.kafka.broker_ids().map(|id| usage::cpu_seconds(self.kafka.process_id(id))).sum::<f64>()
            };
            let (started, before) = (Instant::now(), cpu());
            action();
            (cpu() - before, started.elapsed().as_secs_f64())
        };
        let (idle, idle_seconds) = while_doing(&|| thread::sleep(INTERVAL));
        let interval = format!("--poll-interval={}s", BROKER_INTERVAL.as_secs());
        let args: &[&str] = if tool == Tool::Plimsoll { &[&interval] } else { &[] };
        let (running, ..) = self.first_page(tool, binary, &self.kafka.bootstrap(), args)?;
        let (busy, seconds) = while_doing(&|| _ = refresh(&running, BROKER_REFRESHES, BROKER_INTERVAL));
        Some((busy - idle / idle_seconds * seconds) / f64::from(BROKER_REFRESHES))
    }

    fn print_quiet_scrapes(&self) {
        let (proxy, binary) = (Proxy::before(&self.kafka), Path::new(PLIMSOLL));
        let Some((running, ..)) =
            self.first_page(Tool::Plimsoll, binary, &proxy.bootstrap(), &["--poll-interval=1h"])
        else {
            return;
        };
        let (fetches, first_bytes) = (proxy.count(ApiKey::Fetch), proxy.bytes());
        println!(
            "\nThe first poll: {} requests, {fetches} of them fetches, and {} MiB.",
            proxy.seen().len(),
            first_bytes >> 20
        );
        proxy.reset_counts();
        thread::scope(|scope| (0..10).for_each(|_| _ = scope.spawn(|| refresh(&running, 3, Duration::ZERO))));
        println!("Ten scrapers at once, three times over: {} Kafka requests.", proxy.seen().len());
    }
}

fn scrape(running: &Running) -> Option<Response> {
    http_get_within(&running.url, &[("accept-encoding", "gzip")], GIVE_UP)
        .ok()
        .filter(|response| response.status == 200)
}

/// Scrapes once in each of `count` intervals, and returns the time that the scrapes took together.
fn refresh(running: &Running, count: u32, interval: Duration) -> Duration {
    let scrape_once = |_| {
        let started = Instant::now();
        scrape(running).expect("a tool that has answered goes on doing so");
        let took = started.elapsed();
        thread::sleep(interval.saturating_sub(took));
        took
    };
    (0..count).map(scrape_once).sum()
}
