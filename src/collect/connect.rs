//! Asks Kafka Connect for the states of its connectors, in the background, with one request for each Connect cluster.
//!
//! Configs are never asked for. Traces come with the states, and are skipped as the reply is parsed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::background::{BackgroundTask, Wait};
use super::report::Run;
use crate::config::ConnectConfig;
use crate::http::{self, StatusCode};
use crate::kafka::unwind;
use crate::model::{Collector, ConnectState, ConnectTask, Connector, MOST_CONNECTORS, Name, Problem, Reason};

/// A failed task's trace takes some 10 kB.
const MAX_REPLY_BYTES: u64 = 32 << 20;
const MOST_TASKS: usize = 50_000;
const LONGEST_NAME: usize = 1024;

#[derive(Default)]
pub(super) struct Connect(Vec<Endpoint>);

struct Endpoint {
    config: ConnectConfig,
    /// Kept only after a request that worked. A failure may come from a rotated password or certificate, and a new
    /// client reads those again.
    client: Option<http::Client>,
    task: BackgroundTask<Result<(http::Client, Vec<Connector>), http::Error>>,
    /// Why the last request failed.
    problem: Option<Problem>,
}

impl Connect {
    pub(super) fn new(configs: &[ConnectConfig]) -> Self {
        let endpoint = |config: &ConnectConfig| Endpoint {
            config: config.clone(),
            client: None,
            task: Default::default(),
            problem: None,
        };
        Self(configs.iter().map(endpoint).collect())
    }

    pub(super) fn start(&mut self, timeout: Duration) {
        for endpoint in self.0.iter_mut().filter(|endpoint| !endpoint.task.is_running()) {
            let (config, client) = (endpoint.config.clone(), endpoint.client.take());
            let request = tokio::task::spawn_blocking(move || read(&config, client, timeout));
            endpoint.task.start(async { unwind(request.await) });
        }
    }

    /// The answers that have come, by Connect cluster.
    pub(super) async fn finish(&mut self, wait: Wait) -> (Vec<(Name, Vec<Connector>)>, Run) {
        let mut run = Run::lasting(Collector::Connect, Duration::ZERO);
        let mut answers = Vec::new();
        for Endpoint { config, client, task, problem } in &mut self.0 {
            if let Some(done) = task.finish(wait).await {
                run.add_time(done.took);
                *problem = match done.outcome {
                    Ok((working, connectors)) => {
                        *client = Some(working);
                        answers.push((config.name.as_str().into(), connectors));
                        None
                    }
                    Err(http::Error { reason, message }) => {
                        let message = format!("Kafka Connect at {}: {message}", config.url);
                        Some(Problem { reason, missing_right: None, message })
                    }
                };
            }
            problem.iter().for_each(|problem| run.add(problem.clone()));
        }
        (answers, run)
    }
}

fn read(
    config: &ConnectConfig,
    client: Option<http::Client>,
    timeout: Duration,
) -> Result<(http::Client, Vec<Connector>), http::Error> {
    let client = client
        .map_or_else(|| http::Client::new(&config.tls, config.login.as_ref(), timeout), Ok)
        .map_err(|error| failure(Reason::Authentication, error))?;
    let reply = client.get(&config.url, "/connectors", &[("expand", "status")], MAX_REPLY_BYTES)?;
    match reply.status {
        StatusCode::OK => Ok((client, parse(&reply.body)?)),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            Err(failure(Reason::Authentication, "it refuses the request; check `username` and `password`"))
        }
        status => Err(failure(Reason::Unavailable, format!("it answers with HTTP {status}"))),
    }
}

#[derive(Deserialize)]
struct Expanded {
    status: Status,
}

#[derive(Deserialize)]
struct Status {
    connector: ConnectorStatus,
    tasks: Vec<TaskStatus>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
struct ConnectorStatus {
    state: ConnectState,
}

#[derive(Deserialize)]
struct TaskStatus {
    id: u32,
    state: ConnectState,
    worker_id: Option<Name>,
}

fn parse(body: &[u8]) -> Result<Vec<Connector>, http::Error> {
    // The parser's own message could quote the reply.
    let connectors: BTreeMap<Name, Expanded> = serde_json::from_slice(body).map_err(|_| {
        failure(
            Reason::Malformed,
            "the reply is no list of connectors' states, which takes Connect 2.3 or later",
        )
    })?;
    let tasks = || connectors.values().flat_map(|connector| &connector.status.tasks);
    let mut names = connectors.keys().chain(tasks().filter_map(|task| task.worker_id.as_ref()));
    if connectors.len() > MOST_CONNECTORS
        || tasks().count() > MOST_TASKS
        || names.any(|name| name.len() > LONGEST_NAME)
    {
        let limits =
            format!("{MOST_CONNECTORS} connectors, {MOST_TASKS} tasks or {LONGEST_NAME} bytes in a name");
        return Err(failure(Reason::Malformed, format!("the reply has more than {limits}")));
    }
    drop(names);
    let connector = |(name, Expanded { status })| {
        let task = |TaskStatus { id, state, worker_id }| ConnectTask {
            id,
            state,
            worker: worker_id.unwrap_or_default(),
        };
        let mut tasks: Vec<_> = status.tasks.into_iter().map(task).collect();
        // A repeated id would repeat a series, and Prometheus would then refuse the scrape.
        tasks.sort_by_key(|task| task.id);
        tasks.dedup_by_key(|task| task.id);
        let is_sink = status.kind.filter(|kind| kind != "unknown").map(|kind| kind == "sink");
        Connector { name, is_sink, state: status.connector.state, tasks }
    };
    Ok(connectors.into_iter().map(connector).collect())
}

fn failure(reason: Reason, message: impl ToString) -> http::Error {
    http::Error { reason, message: message.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_state_and_a_repeated_task_do_no_harm() {
        let reply = br#"{"a":{"status":{"connector":{"state":"DRAINING"},"type":"unknown","tasks":[
            {"id":1,"state":"FAILED","worker_id":"w:1","trace":"secret"},{"id":0,"state":"RUNNING"},
            {"id":1,"state":"FAILED"}]}}}"#;
        let connectors = parse(reply).unwrap();
        let states = Vec::from_iter(connectors[0].states());
        assert_eq!(states, [ConnectState::Unknown, ConnectState::Running, ConnectState::Failed]);
        assert!(connectors[0].is_sink.is_none() && !format!("{connectors:?}").contains("secret"));
    }

    #[test]
    fn an_error_never_quotes_the_reply() {
        let long = format!(
            r#"{{"{}":{{"status":{{"connector":{{"state":"RUNNING"}},"tasks":[]}}}}}}"#,
            "secret".repeat(200)
        );
        for reply in [r#"["secret"]"#, r#"{"a":"secret"}"#, "<html>secret", "", &long] {
            let error = parse(reply.as_bytes()).unwrap_err();
            assert!(error.reason == Reason::Malformed && !error.message.contains("secret"), "{error}");
        }
    }
}
