//! `plimsoll check-config`: runs the checks of a daemon's start, and prints a summary of the settings.

use std::io;

use humantime::format_duration;

use super::failure::Failure;
use super::terminal::{self, Screen};
use crate::config::{ClusterConfig, Config, Error, Loaded, Sources};
use crate::web::Policy;

/// Check the file, the variables and the flags, without connecting to anything
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plimsoll check-config --config plimsoll.yaml")]
pub(super) struct Args {
    /// Do not open certificates, secrets or the web config file, which may exist only where it is deployed
    #[arg(long)]
    syntax_only: bool,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let Loaded { config, warnings } =
        if args.syntax_only { sources.load()? } else { load_and_check(sources)?.0 };
    warnings.iter().for_each(|warning| terminal::warn(warning));
    terminal::print(|screen| summarize(&config, screen))?;
    Ok(())
}

/// Reads the settings and every file that they name. A start, a reload and `check-config` all go through
/// here, so they accept the same things.
pub(super) fn load_and_check(sources: &Sources) -> Result<(Loaded, Policy), Error> {
    let loaded = sources.load()?;
    loaded.config.check_security()?;
    let policy = Policy::load(loaded.config.web.config_file.as_deref())?;
    Ok((loaded, policy))
}

fn summarize(config: &Config, screen: &mut Screen) -> io::Result<()> {
    screen.line("The configuration is valid.")?;
    screen.line(format!("Metrics at {}{}", config.web.listen_address, config.web.telemetry_path))?;
    for cluster in config.clusters.values() {
        screen.line(format!("Cluster {}", cluster.name))?;
        for (what, value) in describe(cluster) {
            screen.line(format!("  {what:<8} {value}"))?;
        }
    }
    Ok(())
}

fn describe(cluster: &ClusterConfig) -> Vec<(&'static str, String)> {
    let (settings, security) = (&cluster.model, &cluster.security);
    let servers: Vec<_> = cluster.bootstrap_servers.iter().map(ToString::to_string).collect();
    let mechanism = security.sasl.as_ref().map(|sasl| format!(", {}", sasl.mechanism())).unwrap_or_default();
    let mut lines = vec![
        ("brokers", servers.join(", ")),
        ("login", format!("{}{mechanism}", security.protocol())),
        ("poll", format!("every {}", format_duration(settings.poll_interval))),
    ];
    if let Some(broker) = settings.sidecar_of {
        lines.push((
            "sidecar",
            format!("broker {broker}, mounted log directories: {}", cluster.log_dirs.len()),
        ));
        return lines;
    }
    if !settings.shard.is_whole() {
        lines.push(("shard", settings.shard.to_string()));
    }
    if !cluster.compat.names.is_empty() {
        let names: Vec<_> = cluster.compat.names.iter().map(|set| set.as_str()).collect();
        let place = if cluster.compat.only { "instead of" } else { "beside" };
        lines.push(("compat", format!("{}, {place} Plimsoll's own metrics", names.join(" and "))));
    }
    lines.extend(cluster.connect.iter().map(|connect| ("connect", connect.url.to_string())));
    for mirror in &cluster.mirrors {
        lines.push((
            "mirror",
            format!("positions in {} on {}", mirror.offsets_topic, mirror.offsets_cluster.name),
        ));
    }
    for (what, filter, rules) in [
        ("groups", &settings.groups, settings.group_rules.len()),
        ("topics", &settings.topics, settings.topic_rules.len()),
    ] {
        let (include, exclude) = (filter.include.len(), filter.exclude.len());
        lines.push((
            what,
            format!("include patterns: {include}, exclude patterns: {exclude}, rules: {rules}"),
        ));
    }
    lines
}
