//! Drives the polls: the order of the requests, and how long each may take.
//!
//! Commits are read before log ends, so that lag is never understated. Whatever a broker may be slow over,
//! or never answer, runs as an errand beside those steps and is taken in when it is back.

mod ages;
mod background;
mod clock;
mod configs;
mod groups;
mod log_dirs;
mod offsets;
pub mod probe;
mod reassignments;
mod report;
mod schedule;
mod volumes;

use std::time::Duration;

use tokio::sync::watch;

use self::background::Wait;
use self::clock::now;
use self::configs::Configs;
use self::groups::Groups;
use self::log_dirs::LogDirs;
use self::reassignments::Reassignments;
use self::report::{Reporter, Run};
pub use self::schedule::run;
use self::volumes::Volumes;
use crate::config::{ClusterConfig, Scope};
use crate::kafka::{Admin, Binding, Connector, Error, Timeouts};
use crate::model::{BrokerId, Collector, Disks, Metadata, Snapshot, Tracker};
use crate::telemetry::ClusterTelemetry;

/// The longest that the daemon holds back a snapshot for an errand.
const BACKGROUND_WAIT: Duration = Duration::from_secs(2);
/// The longest that a poll waits for a broker that was silent in the last one.
const WAIT_AFTER_TIMEOUT: Duration = Duration::from_secs(1);

/// Polls one cluster, and keeps its connections and history between polls.
pub struct Poller {
    config: ClusterConfig,
    telemetry: ClusterTelemetry,
    /// Replaced when the bootstrap list is.
    binding: watch::Sender<Binding>,
    follows_rebuilds: bool,
    context: Context,
    groups: Groups,
    background: BackgroundCollectors,
    volumes: Volumes,
}

/// What every collector works with.
struct Context {
    cluster: Admin,
    tracker: Tracker,
    reporter: Reporter,
}

/// The collectors that have connections of their own.
#[derive(Default)]
struct BackgroundCollectors {
    log_dirs: LogDirs,
    configs: Configs,
    reassignments: Reassignments,
}

impl Poller {
    /// Fails if a certificate or a secret cannot be read. Connects to nothing yet.
    pub fn new(config: ClusterConfig, telemetry: ClusterTelemetry) -> Result<Self, Error> {
        Self::with_binding(config, telemetry, Binding::default(), true)
    }

    /// Keeps to the cluster of the command's other clients, even if another takes its place.
    pub fn for_command(
        config: ClusterConfig,
        telemetry: ClusterTelemetry,
        binding: Binding,
    ) -> Result<Self, Error> {
        Self::with_binding(config, telemetry, binding, false)
    }

    fn with_binding(
        config: ClusterConfig,
        telemetry: ClusterTelemetry,
        binding: Binding,
        follows_rebuilds: bool,
    ) -> Result<Self, Error> {
        let context = Context {
            cluster: cluster(&config, &telemetry, &binding, follows_rebuilds)?,
            tracker: Tracker::new(config.name.as_str().into(), config.model.clone()),
            reporter: Reporter::new(telemetry.clone()),
        };
        let volumes = Volumes::new(&config.log_dirs);
        Ok(Self {
            config,
            telemetry,
            binding: watch::Sender::new(binding),
            follows_rebuilds,
            context,
            groups: Groups::default(),
            background: BackgroundCollectors::default(),
            volumes,
        })
    }

    /// For other clients that must keep to the cluster that is polled.
    pub fn bindings(&self) -> watch::Receiver<Binding> {
        self.binding.subscribe()
    }

    /// Keeps the history, and the connections unless their settings changed. After an error nothing has.
    pub fn reconfigure(&mut self, config: ClusterConfig) -> Result<(), Error> {
        let old = &self.config;
        if (&config.bootstrap_servers, &config.security, &config.client_id, config.model.sidecar_of)
            != (&old.bootstrap_servers, &old.security, &old.client_id, old.model.sidecar_of)
            || config.model.shard != old.model.shard
            || timeouts(&config) != timeouts(old)
        {
            let is_same_list = config.bootstrap_servers == old.bootstrap_servers;
            let binding = if is_same_list { self.binding.borrow().clone() } else { Binding::default() };
            self.context.cluster = cluster(&config, &self.telemetry, &binding, self.follows_rebuilds)?;
            if !is_same_list {
                self.binding.send_replace(binding);
            }
            self.background = BackgroundCollectors::default();
        }
        if config.log_dirs != old.log_dirs {
            self.volumes = Volumes::new(&config.log_dirs);
        }
        self.context.tracker.reconfigure(config.model.clone());
        self.config = config;
        Ok(())
    }

    /// One poll that asks everything and waits for it all, as a command that polls only once needs.
    pub async fn poll(&mut self) -> Snapshot {
        self.poll_waiting(Wait::UntilFinished, Scope::Everything).await
    }

    async fn poll_waiting(&mut self, wait: Wait, scope: Scope) -> Snapshot {
        if self.context.tracker.observe_clock(clock::offset()) {
            tracing::info!("the system clock has been set; ages follow the new time");
        }
        self.context.tracker.begin_poll(now());
        self.volumes.start();
        let mut run = Run::start(Collector::Metadata);
        match self.context.cluster.cross_checked_metadata().await {
            Ok(metadata) => {
                if let Err(error) = self.context.cluster.recheck_bootstrap() {
                    run.fail(error);
                }
                self.context.report(run);
                self.collect(metadata, wait, scope).await;
            }
            Err(error) => {
                run.fail(error.clone());
                self.context.report(run);
                self.report_outage(&error);
            }
        }
        self.volumes.finish(&mut self.context, self.config.request_timeout.min(BACKGROUND_WAIT)).await;
        self.telemetry.record_poll();
        self.context.tracker.forget_outcomes(|collector| !scope.covers(collector));
        let snapshot = self.context.tracker.finish_poll(now());
        // Disks that nobody asked about must not be shown as unreachable.
        if scope.covers(Collector::LogDirs) {
            snapshot
        } else {
            Snapshot { disks: Disks::default(), ..snapshot }
        }
    }

    async fn collect(&mut self, metadata: Metadata, wait: Wait, scope: Scope) {
        let (context, settings) = (&mut self.context, &self.config.model);
        self.background.configs.begin_poll(&metadata, &settings.topics);
        context.tracker.observe_metadata(metadata);
        // What came back after the last poll had ended.
        self.background.finish(context, Wait::No).await;
        if settings.shard.is_first() {
            self.background.ask_about_topics(context, settings.sidecar_of, scope);
        }
        if scope.covers(Collector::Reassignments) {
            self.background.reassignments.start(context);
        }

        match settings.sidecar_of {
            Some(broker) => groups::ping_broker(context, broker).await,
            None => self.groups.collect(context).await,
        }
        // Only its groups' commits tell any other shard which topics it needs.
        if !settings.shard.is_first() {
            context.tracker.narrow_to_shard();
            self.background.ask_about_topics(context, settings.sidecar_of, scope);
        }
        let mut offsets = offsets::Offsets::read_bounds(context, scope).await;
        if settings.sidecar_of.is_none() {
            self.groups.recheck(context).await;
        }
        self.background.finish(context, wait).await;
        if scope.covers(Collector::Ages) {
            offsets.read_local_starts(context).await;
        }
        let metadata_was_wrong = offsets.finish(context);
        if scope.covers(Collector::Ages) {
            ages::collect(context, self.config.request_timeout).await;
        }
        context.cluster.end_poll(metadata_was_wrong);
    }

    /// Without metadata nothing else is asked, which must not leave the other collectors looking well.
    fn report_outage(&mut self, error: &Error) {
        let Context { cluster, tracker, .. } = &mut self.context;
        let sidecar_of = self.config.model.sidecar_of;
        let collectors: &[Collector] = match sidecar_of {
            Some(_) => &[Collector::LogDirs],
            None => &[Collector::Groups, Collector::Commits, Collector::Offsets, Collector::LogDirs],
        };
        for collector in collectors {
            tracker.record_outcome(*collector, Duration::ZERO, vec![report::problem(error)], now());
        }
        for broker in log_dirs::watched(cluster, sidecar_of) {
            tracker.observe_log_dirs(broker, Err(error.reason()), now());
        }
    }
}

impl BackgroundCollectors {
    fn ask_about_topics(&mut self, context: &Context, sidecar_of: Option<BrokerId>, scope: Scope) {
        if scope.covers(Collector::LogDirs) {
            self.log_dirs.start(context, sidecar_of);
        }
        if scope.covers(Collector::Configs) {
            self.configs.start(context);
        }
    }

    async fn finish(&mut self, context: &mut Context, wait: Wait) {
        let deadline = wait.starting_now();
        self.configs.finish(context, deadline).await;
        self.reassignments.finish(context, deadline).await;
        self.log_dirs.finish(context, deadline).await;
    }
}

impl Context {
    fn report(&mut self, run: Run) {
        let (collector, duration) = (run.collector(), run.duration());
        let problems = self.reporter.report(run);
        self.tracker.record_outcome(collector, duration, problems, now());
    }
}

fn cluster(
    config: &ClusterConfig,
    telemetry: &ClusterTelemetry,
    binding: &Binding,
    follows_rebuilds: bool,
) -> Result<Admin, Error> {
    let connector = Connector::new(&config.security, &config.client_id, telemetry.clone())?;
    let connector = connector.with_binding(binding.clone());
    let cluster = Admin::new(connector, &config.bootstrap_servers, timeouts(config))
        .with_metadata_from(config.model.sidecar_of);
    Ok(if follows_rebuilds { cluster.following_rebuilds() } else { cluster })
}

fn timeouts(config: &ClusterConfig) -> Timeouts {
    Timeouts {
        step: config.request_timeout,
        after_timeout: WAIT_AFTER_TIMEOUT.min(config.model.poll_interval / 4),
    }
}
