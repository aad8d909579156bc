//! `plimsoll rules`: prints the alert rules, with the user's settings applied.

use super::failure::Failure;
use super::terminal;
use crate::bundled::RuleObject;
use crate::config::{Loaded, Sources};

const EXAMPLES: &str = "\
Examples:
  plimsoll rules > /etc/prometheus/plimsoll.rules.yml
  plimsoll rules --alerts.threshold diskHigh=0.85 --alerts.label team=platform
  plimsoll rules --config plimsoll.yaml --format kubernetes --object-label release=stack | kubectl apply -f -";

/// Print the alert rules for Prometheus, with your thresholds, labels and links
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(long, default_value = "prometheus", ignore_case = true)]
    format: Format,
    /// The name of the PrometheusRule [default: plimsoll]
    #[arg(long)]
    name: Option<String>,
    /// The namespace of the PrometheusRule
    #[arg(long)]
    namespace: Option<String>,
    /// A label for the PrometheusRule itself, by which the operator selects it; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_label)]
    object_label: Vec<(String, String)>,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Format {
    /// A file for Prometheus's rule_files
    Prometheus,
    /// A PrometheusRule for the Prometheus operator
    Kubernetes,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a label as NAME=VALUE, such as release=stack")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) fn run(args: Args, sources: &Sources) -> Result<(), Failure> {
    let Loaded { config, warnings } = sources.load()?;
    warnings.iter().for_each(|warning| terminal::warn(warning));
    let Args { format, name, namespace, object_label } = args;
    let yaml = match format {
        Format::Prometheus if name.is_some() || namespace.is_some() || !object_label.is_empty() => {
            return Err(Failure::Usage(
                "--name, --namespace and --object-label describe a PrometheusRule; add --format kubernetes"
                    .into(),
            ));
        }
        Format::Prometheus => config.alerts.rule_file(),
        Format::Kubernetes => config.alerts.prometheus_rule(&RuleObject {
            name: name.unwrap_or_else(|| "plimsoll".into()),
            namespace,
            labels: object_label.into_iter().collect(),
        }),
    };
    terminal::print_raw(|out| out.write_all(yaml.as_bytes()))?;
    Ok(())
}
