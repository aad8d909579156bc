//! What the exporter cannot see, and why. Without these findings, missing data would look like a healthy cluster.

use super::types::{Finding, Subject, doctor};
use crate::advise::units::plural;
use crate::model::{BrokerId, Collector, CollectorHealth, DiskUnknown, Reason, Snapshot};

/// One for each collector that has a problem, and one for each reason why brokers' disks are unknown.
pub fn blind_spots(snapshot: &Snapshot) -> Vec<Finding> {
    if !snapshot.has_polled() {
        let summary = "Nothing is known yet: the first poll has not ended.";
        return vec![Finding::warning("no_poll_yet", Subject::Cluster, summary.into(), "Wait for it.")];
    }
    let doctor = doctor(snapshot);
    let mut findings: Vec<_> =
        snapshot.collectors.iter().filter_map(|health| collector_finding(health, snapshot)).collect();
    let unknown = &snapshot.disks.unknown;
    for &(broker, cause) in unknown {
        let mut with_cause = unknown.iter().filter(|(_, other)| *other == cause);
        // Each cause is reported once, under the first broker that has it.
        if with_cause.next() == Some(&(broker, cause)) {
            findings.push(disk_unknown(broker, with_cause.count() as u64, cause, &doctor));
        }
    }
    findings
}

fn disk_unknown(broker: BrokerId, other_brokers: u64, cause: DiskUnknown, doctor: &str) -> Finding {
    let (subject, others) = match other_brokers {
        0 => (Subject::Broker { broker }, String::new()),
        _ => (Subject::Cluster, format!(" and {}", plural(other_brokers, "other"))),
    };
    let (why, action) = match cause {
        DiskUnknown::NoCapacity => (
            "no capacity is reported",
            "Give the disks' capacity in the config, or run a sidecar with --log-dir on each broker.".into(),
        ),
        DiskUnknown::Unreadable(reason) => explain(reason, doctor),
    };
    let summary =
        format!("Disk fullness is unknown on broker {broker}{others}, so no disk alert can fire: {why}.");
    Finding::warning("disk_unknown", subject, summary, &action)
}

/// `None` if the collector has no problem.
pub fn collector_finding(health: &CollectorHealth, snapshot: &Snapshot) -> Option<Finding> {
    let (problem, doctor) = (health.problems.first()?, doctor(snapshot));
    let effect = match health.collector {
        Collector::Metadata if problem.reason == Reason::WrongCluster => "More than one cluster answers",
        Collector::Metadata => "Brokers and topics cannot be listed",
        Collector::Groups => "Some groups or their members may be missing",
        Collector::Commits => "Some groups' commits, and so their lag, are unknown",
        Collector::Offsets => "Some partitions' ends, and so the lag on them, are unknown",
        Collector::Ages => "Some ages are estimated or unknown",
        Collector::LogDirs => "Some disks and topic sizes are unknown",
        Collector::Configs => "Some topics' retention is unknown, which blunts margins and forecasts",
        Collector::Reassignments => "Replicas that are being moved cannot be told from those that lag",
        Collector::Volumes => "A volume cannot be measured",
        Collector::Connect => "A connector that fails would go unnoticed",
        Collector::Mirrors => "How far MirrorMaker is behind is unknown",
    };
    let more = match health.problems.len() - 1 {
        0 => String::new(),
        more => format!(" (and {})", plural(more as u64, "more problem")),
    };
    let action = match problem.missing_right {
        Some(right) => format!(
            "Grant {} on the {}. {doctor} prints the kafka-acls.sh lines.",
            right.operation, right.resource
        ),
        None if health.collector == Collector::Connect => {
            "Check that a Connect worker runs there, and its entry in the config.".into()
        }
        None if health.collector == Collector::Mirrors => {
            "Check that cluster, and the mirror's entry in the config. Plimsoll needs the Read ACL on that topic.".into()
        }
        None => explain(problem.reason, &doctor).1,
    };
    let summary = format!("{effect}: {}{more}.", problem.message.trim_end_matches('.'));
    Some(Finding::warning("collector_failing", Subject::Cluster, summary, &action))
}

/// The cause as a clause, and the action.
fn explain(reason: Reason, doctor: &str) -> (&'static str, String) {
    match reason {
        Reason::Unreachable => (
            "the broker cannot be reached",
            "Check that the broker runs, and that its advertised address can be reached from here.".into(),
        ),
        Reason::Timeout => {
            ("no answer came in time", "Check the broker's load, or raise request_timeout.".into())
        }
        Reason::Tls => ("TLS failed", format!("Run {doctor} to see which certificate or name is at fault.")),
        Reason::Authentication => ("authentication failed", format!("Check the credentials with {doctor}.")),
        Reason::Unauthorized => ("an ACL is missing", format!("{doctor} prints the kafka-acls.sh lines.")),
        Reason::Unsupported => {
            ("the broker does not offer the request", format!("{doctor} lists what works on this cluster."))
        }
        Reason::Throttled => ("a quota was reached", "Raise this client's quota, or poll less often.".into()),
        Reason::Malformed => (
            "the answer made no sense",
            "Check for a proxy in between, and that the port is a Kafka listener.".into(),
        ),
        Reason::Unavailable => (
            "the broker cannot serve it now",
            "This passes after an election or a restart. If it lasts, read the broker's log.".into(),
        ),
        Reason::WrongCluster => (
            "its address leads to another cluster",
            format!("Make the bootstrap and advertised addresses lead to one cluster. {doctor} checks them."),
        ),
        Reason::Filesystem => (
            "the volume cannot be measured",
            "Check that --log-dir names a mounted, readable directory.".into(),
        ),
    }
}
