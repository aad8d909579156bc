//! Reads MirrorMaker 2's offsets topics in the background, each with a client of its own for the cluster that holds it.

mod positions;

use std::time::Duration;

use self::positions::Positions;
use super::background::{BackgroundTask, Wait};
use super::report::Run;
use crate::config::MirrorConfig;
use crate::kafka::{Admin, Connector, Error, MetadataOptions, Timeouts, TopicReader};
use crate::model::{Collector, GroupCommits, MirrorFlows, Name, Problem, Reason};
use crate::telemetry::ClusterTelemetry;

type Reader = TopicReader<Positions>;
type Commits = Result<Vec<GroupCommits>, Problem>;

#[derive(Default)]
pub(super) struct Mirrors(Vec<Mirror>);

struct Mirror {
    config: MirrorConfig,
    /// `None` at first, and while the task has it.
    reader: Option<Reader>,
    task: BackgroundTask<(Option<Reader>, Commits)>,
    /// The flows that the last read found, or why there is no such list.
    flows: Result<Vec<Name>, Problem>,
}

impl Mirrors {
    pub(super) fn new(configs: &[MirrorConfig]) -> Self {
        let mirror = |config: &MirrorConfig| Mirror {
            config: config.clone(),
            reader: None,
            task: BackgroundTask::default(),
            flows: Err(unavailable("it has not been read to its end yet".into())),
        };
        Self(configs.iter().map(mirror).collect())
    }

    pub(super) fn start(&mut self, telemetry: &ClusterTelemetry) {
        for mirror in self.0.iter_mut().filter(|mirror| !mirror.task.is_running()) {
            let config = mirror.config.clone();
            let reader = mirror.reader.take().map_or_else(|| reader(&config, telemetry), Ok);
            mirror.task.start(async move {
                let mut reader = match reader {
                    Ok(reader) => reader,
                    Err(error) => return (None, Err(error.problem())),
                };
                let commits = catch_up(&mut reader, &config).await;
                (Some(reader), commits)
            });
        }
    }

    pub(super) async fn finish(&mut self, wait: Wait) -> (MirrorFlows, Run) {
        let mut run = Run::lasting(Collector::Mirrors, Duration::ZERO);
        let mut flows = MirrorFlows { commits: Vec::new(), all: Some(Vec::new()) };
        for mirror in &mut self.0 {
            if let Some(done) = mirror.task.finish(wait).await {
                let (reader, commits) = done.outcome;
                mirror.reader = reader;
                mirror.flows = commits.map(|commits| {
                    let names = commits.iter().map(|flow| flow.group.clone()).collect();
                    flows.commits.extend(commits);
                    names
                });
                run.add_time(done.took);
            }
            match (&mirror.flows, &mut flows.all) {
                (Ok(names), Some(all)) => all.extend(names.iter().cloned()),
                _ => flows.all = None,
            }
            mirror.problem().into_iter().for_each(|problem| run.add(problem));
        }
        (flows, run)
    }
}

impl Mirror {
    fn problem(&self) -> Option<Problem> {
        problem(&self.config, self.flows.as_deref())
    }
}

/// Each flow's positions at this moment, for a command. It is an error if there is no flow.
pub async fn read_mirror(config: &MirrorConfig, telemetry: &ClusterTelemetry) -> Commits {
    let commits = match reader(config, telemetry) {
        Ok(mut reader) => catch_up(&mut reader, config).await,
        Err(error) => Err(error.problem()),
    };
    problem(config, commits.as_deref()).map_or(commits, Err)
}

async fn catch_up(reader: &mut Reader, config: &MirrorConfig) -> Commits {
    let table = reader.catch_up().await.map_err(|error| error.problem())?;
    table.commits(&config.name, config.source_alias.as_deref()).map_err(unavailable)
}

fn problem<Flow>(config: &MirrorConfig, flows: Result<&[Flow], &Problem>) -> Option<Problem> {
    let Problem { reason, message, .. } = match flows {
        Ok([]) => unavailable(
            "it holds no position of MirrorMaker's yet; check `offsets_topic` and `source_alias`".into(),
        ),
        Ok(_) => return None,
        Err(problem) => problem.clone(),
    };
    let MirrorConfig { offsets_topic, offsets_cluster, .. } = config;
    // A missing ACL is named only in the message, because advice on ACLs is about the watched cluster.
    let message = format!("the topic {offsets_topic} on {}: {message}", offsets_cluster.name);
    Some(Problem { reason, missing_right: None, message })
}

fn reader(config: &MirrorConfig, telemetry: &ClusterTelemetry) -> Result<Reader, Error> {
    let (cluster, topic) = (&config.offsets_cluster, &config.offsets_topic);
    let connector = Connector::bound(cluster, telemetry, &Default::default())?;
    let timeouts = Timeouts { step: cluster.request_timeout, after_timeout: cluster.request_timeout };
    let options =
        MetadataOptions { only_topic: Some(topic.clone()), follows_rebuilds: true, ..Default::default() };
    let admin = Admin::new(connector, &cluster.bootstrap_servers, timeouts, options);
    Ok(TopicReader::new(admin, topic.as_str().into()))
}

fn unavailable(message: String) -> Problem {
    Problem { reason: Reason::Unavailable, missing_right: None, message }
}
