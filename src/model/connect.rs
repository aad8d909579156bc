//! Kafka Connect's connectors, and which of their failures call for a page.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{
    ConnectCluster, ConnectState, Connector, ConnectorProblem, Context, Name, PageSetting, Period,
    ProblemState, Reading, Settings, Timestamp,
};

#[derive(Default)]
pub(super) struct Connect(BTreeMap<Name, History>);

#[derive(Default)]
struct History {
    connectors: Option<Reading<Vec<Connector>>>,
    failures: BTreeMap<Name, Failure>,
}

/// It lasts until the connector has been healthy for a trend window, so a task that fails after each restart has one.
#[derive(Clone, Copy)]
struct Failure {
    first_seen: Timestamp,
    /// When the connector was last seen failed, or not yet running again.
    last_seen: Timestamp,
}

/// How long an operator that restarts failed tasks, as Strimzi can, is given before anyone is told.
fn grace(settings: &Settings) -> Duration {
    (settings.trend_window / 5).min(Duration::from_secs(60))
}

fn has_failed(connector: &Connector) -> bool {
    connector.states().any(|state| state == ConnectState::Failed)
}

impl Connect {
    /// `connectors` are sorted by name.
    pub fn observe(&mut self, cluster: Name, connectors: Vec<Connector>, context: &Context) {
        let (history, now) = (self.0.entry(cluster).or_default(), context.now);
        for connector in &connectors {
            let is_starting = connector
                .states()
                .any(|state| matches!(state, ConnectState::Restarting | ConnectState::Unassigned));
            match history.failures.get_mut(&connector.name) {
                Some(failure) if is_starting || has_failed(connector) => failure.last_seen = now,
                None if has_failed(connector) => {
                    history
                        .failures
                        .insert(connector.name.clone(), Failure { first_seen: now, last_seen: now });
                }
                _ => {}
            }
        }
        // A connector that is no longer listed waits too: a worker that has just started may list none.
        history.failures.retain(|_, failure| now.since(failure.last_seen) < context.settings.trend_window);
        // The limit on one reply does not bound how many names a series of replies can bring.
        while history.failures.len() > super::MOST_CONNECTORS {
            history.failures.pop_last();
        }
        history.connectors = Some(Reading { value: connectors, poll: context.poll });
    }

    pub fn snapshot(&mut self, context: &Context) -> Vec<ConnectCluster> {
        let endpoints = &context.settings.connect;
        self.0.retain(|name, _| endpoints.iter().any(|endpoint| endpoint.name == *name));
        let clusters = endpoints.iter().map(|endpoint| {
            let history = self.0.entry(endpoint.name.clone()).or_default();
            let reading = history.connectors.as_ref();
            let connectors = reading.and_then(|reading| reading.fresh(Period::EVERY_POLL, context.poll));
            let problems = history.failures.iter().filter_map(|(name, failure)| {
                let connectors = connectors?;
                let place = connectors.binary_search_by(|connector| connector.name.cmp(name));
                let is_failed = place.is_ok_and(|place| has_failed(&connectors[place]));
                let has_lasted = failure.last_seen.since(failure.first_seen) >= grace(context.settings);
                problem(name, is_failed && has_lasted, context.settings)
            });
            let problems = problems.collect();
            ConnectCluster { endpoint: endpoint.clone(), connectors: connectors.cloned(), problems }
        });
        clusters.collect()
    }
}

fn problem(connector: &Name, starts_alert: bool, settings: &Settings) -> Option<ConnectorProblem> {
    let group: Name = format!("connect-{connector}").into();
    let policy = settings.group_policy(&group);
    let state = policy.page.unwrap_or(PageSetting::Always).state()?;
    let state = if starts_alert { state } else { ProblemState::Hold };
    Some(ConnectorProblem { connector: connector.clone(), group, state, labels: policy.labels })
}
