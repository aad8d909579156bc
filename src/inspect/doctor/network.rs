//! From a name to a broker that answers: first the addresses that were given, then those that are advertised.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use tokio::net::lookup_host;
use tokio::time::{Instant, timeout};

use super::report::{Report, Verdict};
use crate::advise::units::plural;
use crate::config::security::Verify;
use crate::config::{Address, ClusterConfig};
use crate::kafka::{Admin, Capability, Cause, Connection, Connector, Error};
use crate::model::Metadata;

type Step = (Verdict, &'static str, String);

/// Whether any address leads to a broker.
pub(super) async fn check_bootstrap(
    config: &ClusterConfig,
    connector: &Connector,
    report: &mut Report,
) -> bool {
    let addresses = &config.bootstrap_servers;
    let attempts = join_all(addresses.iter().map(|address| try_to_connect(address, config, connector))).await;
    let any = attempts.iter().any(|steps| steps.iter().all(|(verdict, ..)| *verdict != Verdict::Failed));
    for (address, steps) in addresses.iter().zip(attempts) {
        steps.into_iter().for_each(|(verdict, name, detail)| report.add(verdict, name, address, detail));
    }
    any
}

/// The steps of a connection, up to the first that fails.
async fn try_to_connect(address: &Address, config: &ClusterConfig, connector: &Connector) -> Vec<Step> {
    let resolved =
        match timeout(config.request_timeout, lookup_host((address.host.as_str(), address.port))).await {
            Ok(Ok(found)) => Vec::from_iter(found.map(|socket| socket.ip().to_string())).join(", "),
            Ok(Err(error)) => return vec![(Verdict::Failed, "name", format!("does not resolve: {error}"))],
            Err(_) => return vec![(Verdict::Failed, "name", "the lookup did not finish in time".into())],
        };
    let tls = match config.security.tls.as_ref().map(|tls| tls.verify) {
        None => (Verdict::Skipped, "not configured"),
        Some(Verify::ChainAndName) => (Verdict::Ok, "the certificate is trusted, and has the right name"),
        Some(Verify::Nothing) => (Verdict::Warning, "the certificate is not checked, as configured"),
        Some(_) => (Verdict::Ok, "the certificate is trusted; its name is not checked, as configured"),
    };
    let sasl = match &config.security.sasl {
        None => (Verdict::Skipped, "not configured".into()),
        Some(sasl) => (Verdict::Ok, format!("{} is accepted", sasl.mechanism())),
    };
    let mut steps = vec![
        (Verdict::Ok, "name", format!("resolves to {resolved}")),
        (Verdict::Ok, "connection", "is accepted".into()),
        (tls.0, "tls", tls.1.into()),
        (sasl.0, "login", sasl.1),
    ];

    let connected = Connection::open(connector, address, Instant::now() + config.request_timeout).await;
    let outcome = match connected {
        Ok(mut connection) => {
            let pinged = timeout(config.request_timeout, connection.identify()).await;
            pinged.unwrap_or_else(|_| Err(Cause::Timeout("the first request got no answer".into()).into()))
        }
        Err(error) => Err(error),
    };
    if let Err(Error { cause, .. }) = outcome {
        let (passed, name) = match cause {
            Cause::Unreachable(_) => (1, "connection"),
            Cause::Tls(_) => (2, "tls"),
            Cause::Authentication(_) => (3, "login"),
            // The port is open, but what is behind it does not speak as expected.
            _ => (2, "protocol"),
        };
        steps.truncate(passed);
        steps.push((Verdict::Failed, name, cause.to_string()));
    }
    steps
}

pub(super) async fn check_metadata(admin: &mut Admin, report: &mut Report) -> Option<Metadata> {
    let outcome = admin.metadata().await;
    match &outcome {
        Ok(metadata) => {
            let id = metadata.cluster_id.as_ref().map(|id| format!(" in cluster {id}")).unwrap_or_default();
            let brokers = plural(metadata.brokers.len() as u64, "broker");
            report.add(Verdict::Ok, "metadata", "cluster", format!("{brokers}{id}"));
        }
        Err(error) => report.add(Verdict::Failed, "metadata", "cluster", error),
    }
    outcome.ok()
}

/// Returns what at least one broker cannot do.
pub(super) async fn check_brokers(
    admin: &mut Admin,
    metadata: &Metadata,
    report: &mut Report,
) -> Vec<(Capability, Error)> {
    let (mut missing_capabilities, mut answered) = (Vec::new(), false);
    for (id, outcome) in admin.missing_capabilities().await {
        let address =
            metadata.brokers.iter().find(|broker| broker.id == id).map_or("", |broker| &broker.address);
        let subject = format!("broker {id}");
        match outcome {
            Ok(missing) => {
                report.add(Verdict::Ok, "broker", subject, format!("answers at {address}"));
                missing_capabilities.extend(missing);
                answered = true;
            }
            Err(error) => {
                let detail = format!("the cluster counts it as live, but at {address}: {}", error.cause);
                report.add(Verdict::Failed, "broker", subject, detail);
            }
        }
    }
    let partitions = metadata.topics.iter().flat_map(|topic| &topic.partitions);
    let mut absent = BTreeSet::from_iter(partitions.flat_map(|partition| &partition.replicas).copied());
    absent.retain(|id| metadata.brokers.iter().all(|broker| broker.id != *id));
    for id in absent {
        let detail = "holds replicas but has left the cluster; start it, or reassign them";
        report.add(Verdict::Failed, "broker", format!("broker {id}"), detail);
    }

    let (verdict, detail) =
        match missing_capabilities.iter().find(|(capability, _)| *capability == Capability::Offsets) {
            Some((_, error)) => (Verdict::Failed, error.to_string()),
            None if !answered => (Verdict::Skipped, "no broker answered".into()),
            None if missing_capabilities.is_empty() => (Verdict::Ok, "every request is offered".into()),
            None => (Verdict::Ok, "enough for lag; the features below say what is not offered".into()),
        };
    report.add(verdict, "versions", "cluster", detail);
    missing_capabilities
}
