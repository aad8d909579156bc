//! `plimsoll topics show`: topics side by side, a row for each setting.

use std::collections::HashSet;
use std::io;

use serde::Serialize;

use crate::advise::audit::{is_internal_name, readable_setting, settings_that_matter};
use crate::advise::units;
use crate::cli::failure::Failure;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, Output, Progress, Screen, Table, Tone};
use crate::config::Sources;
use crate::inspect::Survey;
use crate::model::{Filter, SettingSource, TopicMetadata, TopicSetting, TopicSettings};

/// More topics go into further tables, so that a row stays about as wide as a terminal.
const TOPICS_PER_TABLE: usize = 4;

const EXAMPLES: &str = "\
Examples:
  Compare two topics:
    plimsoll topics show orders payments --bootstrap-server kafka:9092
  Every setting of the topics that a pattern matches:
    plimsoll topics show --all --topic.include 'shop[.].*'

Exit status: 0 fine; 1 a topic is unknown or its settings cannot be read; 2 wrong usage or configuration.";

/// Show topics' settings side by side
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The topics to show [default: all that are watched, except Kafka's own]
    #[arg(value_name = "TOPIC")]
    topics: Vec<String>,
    /// Give every setting a row. JSON always has them all
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report<'a> {
    cluster: &'a str,
    topics: &'a [Described<'a>],
}

#[derive(Serialize)]
struct Described<'a> {
    name: &'a str,
    partitions: Option<usize>,
    /// That of the partition with the fewest replicas. Partitions differ while some are being moved.
    replication_factor: Option<usize>,
    #[serde(skip)]
    most_replicas: Option<usize>,
    settings: Option<&'a TopicSettings>,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let session = Session::open(sources)?;
    let progress = Progress::spinner(&session.asking());
    let survey = session.block_on(Survey::begin(&session.cluster))?;
    let chosen = choose(&args.topics, &survey.metadata.topics, &session.cluster.config.model.topics)?;
    let names = Vec::from_iter(chosen.iter().map(|topic| topic.name.clone()));
    let (settings, refused) = session.block_on(survey.settings(&names))?;
    drop(progress);

    let topics = Vec::from_iter(chosen.iter().map(|topic| Described::new(topic, settings.get(&topic.name))));
    let report = || Report { cluster: &session.cluster.config.name, topics: &topics };
    args.output.print(report, |screen| draw(screen, &topics, args.all))?;
    refused.map_or(Ok(()), |error| Err(error.into()))
}

/// Named topics keep their order, and need not be watched.
fn choose<'a>(
    named: &[String],
    all: &'a [TopicMetadata],
    watched: &Filter,
) -> Result<Vec<&'a TopicMetadata>, Failure> {
    if named.is_empty() {
        let mut topics = Vec::from_iter(
            all.iter().filter(|topic| !is_internal_name(&topic.name) && watched.admits(&topic.name)),
        );
        topics.sort_by_key(|topic| &topic.name);
        return Ok(topics);
    }
    let mut seen = HashSet::new();
    let names = named.iter().map(|name| name.trim()).filter(|name| seen.insert(*name));
    names
        .map(|name| all.iter().find(|topic| *topic.name == *name).ok_or_else(|| unknown_topic(name)))
        .collect()
}

pub(super) fn unknown_topic(name: &str) -> Failure {
    Failure::Problem(format!("there is no topic {:?}, or this login lacks Describe on it", units::name(name)))
}

impl<'a> Described<'a> {
    fn new(topic: &'a TopicMetadata, settings: Option<&'a TopicSettings>) -> Self {
        let replicas = topic.partitions.iter().map(|partition| partition.replicas.len());
        Self {
            name: &topic.name,
            partitions: Some(topic.partitions.len()).filter(|&count| count > 0),
            replication_factor: replicas.clone().min(),
            most_replicas: replicas.max(),
            settings,
        }
    }

    fn replica_range(&self) -> Option<String> {
        let (least, most) = (self.replication_factor?, self.most_replicas?);
        Some(if least == most { least.to_string() } else { format!("{least} to {most}") })
    }
}

fn draw(screen: &mut Screen, topics: &[Described], all: bool) -> io::Result<()> {
    if topics.is_empty() {
        return screen.line("No topic can be seen.");
    }
    for topics in topics.chunks(TOPICS_PER_TABLE) {
        let mut table = Table::new(["SETTING"].into_iter().chain(topics.iter().map(|topic| topic.name)));
        let mut row = |title: &str, value: &dyn Fn(&Described) -> Cell| {
            table.row([Cell::from(title)].into_iter().chain(topics.iter().map(value)));
        };
        row("partitions", &|topic| topic.partitions.map(|count| count.to_string()).into());
        row("replicas", &|topic| topic.replica_range().into());
        for key in
            settings_that_matter(&Vec::from_iter(topics.iter().filter_map(|topic| topic.settings)), all)
        {
            row(key, &|topic| topic.settings.and_then(|settings| cell(key, settings.get(key)?)).into());
        }
        table.draw(screen)?;
        screen.blank()?;
    }
    screen.toned(Tone::Faint, "* the broker's default: the topic does not set it")
}

fn cell(key: &str, setting: &TopicSetting) -> Option<Cell> {
    let text = match setting.value.as_deref()? {
        "" => "\"\"".into(),
        value => readable_setting(key, value),
    };
    Some(match setting.source {
        SettingSource::Topic => text.into(),
        SettingSource::Broker | SettingSource::Default => Cell::from(format!("{text} *")).toned(Tone::Faint),
    })
}
