//! Takes a plan's inputs from a topic: from its past, by searching its logs, and from watching it a while.

mod crew;

use std::time::{Duration, Instant, SystemTime};

use clap::builder::NonEmptyStringValueParser;

pub(super) use self::crew::Crew;
use crate::advise::plan::measure::{self, Arrivals, Offsets, Oldest, Worker, WorkerRate};
use crate::advise::plan::quantity;
use crate::advise::units::duration;
use crate::cli::Failure;
use crate::cli::session::Session;
use crate::cli::survey::Survey;
use crate::cli::terminal::Progress;
use crate::config::Sources;
use crate::model::{Found, OffsetKind, Timestamp, TopicMetadata};

const SAMPLE: Duration = Duration::from_secs(3);
/// Holds two of the commits that consumers make every 5 s by default, with time to spare.
const SAMPLE_OF_COMMITS: Duration = Duration::from_secs(16);
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(super) struct Target {
    /// Take what is not given from this topic
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    topic: Option<String>,
    /// Take what is not given from this group, and the topic that it reads
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    group: Option<String>,
    /// How far back to search the topic for its rate
    #[arg(long, value_name = "DURATION", default_value = "24h", allow_hyphen_values = true)]
    #[arg(value_parser = quantity::duration)]
    history: Duration,
    /// How long to watch the topic [default: 3s, or 16s to time a group's members]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = parse_sample)]
    sample: Option<Duration>,
}

pub(super) struct Live<'a> {
    target: &'a Target,
    pub survey: Survey,
    pub topic: TopicMetadata,
    pub session: Session,
}

pub(super) struct Watched {
    pub arrivals: Arrivals,
    pub pace: Option<WorkerRate>,
}

impl Target {
    /// `None`, without reading any setting, unless a topic or group is named.
    pub(super) fn open(&self, sources: &Sources) -> Result<Option<Live<'_>>, Failure> {
        if self.topic.is_none() && self.group.is_none() {
            return Ok(None);
        }
        let session = Session::open(sources)?;
        let _progress = Progress::spinner(&format!("Asking {}", session.config.name));
        let mut survey = Survey::begin(&session)?;
        let topic = match &self.group {
            Some(group) => session.block_on(crew::topic_of(&mut survey, group, self.topic.as_deref()))?,
            None => self.topic.as_deref().unwrap_or_default().into(),
        };
        Ok(Some(Live { target: self, topic: survey.topic(&topic)?, survey, session }))
    }
}

impl Live<'_> {
    /// The members of the group that was named, or of the only one that reads the topic.
    pub(super) fn crew(&mut self) -> Result<Crew, Failure> {
        self.session.block_on(crew::find(&mut self.survey, self.target.group.as_deref(), &self.topic.name))
    }

    pub(super) fn watch(&mut self, crew: Option<&Crew>) -> Result<Watched, Failure> {
        let Self { target, survey, topic, session } = self;
        let sample = target.sample.unwrap_or(if crew.is_some() { SAMPLE_OF_COMMITS } else { SAMPLE });
        let _progress = Progress::spinner(&format!("Watching {} for {}", topic.name, duration(sample)));
        session.block_on(async {
            let before = ends(survey, topic).await?;
            let began = Instant::now();
            let mut workers = vec![Worker::default(); crew.map_or(0, Crew::size)];
            let mut halfway = None;
            while let Some(left) = sample.checked_sub(began.elapsed()) {
                if let Some(crew) = crew {
                    if halfway.is_none() && left <= sample / 2 {
                        halfway = Some(ends(survey, topic).await?);
                    }
                    let commits = crew.commits(survey, &topic.name).await?;
                    workers.iter_mut().zip(commits).for_each(|(own, at)| own.observe(at, began.elapsed()));
                }
                tokio::time::sleep(left.min(BETWEEN_LOOKS)).await;
            }
            let after = ends(survey, topic).await?;
            let arrivals = Arrivals::between(&before, &after, began.elapsed());
            Ok(Watched { arrivals, pace: measure::pace(&workers, &halfway.unwrap_or(before)) })
        })
    }

    /// Windows of equal length up to now, by the records' timestamps. Empty if the logs cannot tell.
    pub(super) fn history(&mut self) -> Vec<Arrivals> {
        let Self { target, survey, topic, session } = self;
        let _progress = Progress::spinner(&format!("Searching the past of {}", topic.name));
        let reads = &session.config.model.reads;
        let windows = session.block_on(async {
            let tiered = survey.config(topic).await.is_ok_and(|config| config.tiered.is_some());
            if (tiered && !reads.remote) || reads.searches_per_poll == 0 {
                return None;
            }
            let (ends, now) = (ends(survey, topic).await.ok()?, Timestamp::from(SystemTime::now()));
            let first = survey.search(topic, Timestamp::EPOCH).await;
            let oldest = Vec::from_iter(first.into_values().filter_map(|found| match found {
                Found::Record { offset, timestamp } => {
                    Some(Oldest { stamped: timestamp, trimmed: offset > 0 })
                }
                Found::Nothing | Found::Failed => None,
            }));
            let most = reads.searches_per_poll / topic.partitions.len() as u32;

            let mut marks = Vec::new();
            for time in measure::window_starts(&oldest, target.history, most, now) {
                let found = survey.search(topic, time).await;
                let offsets = ends.iter().map(|(&partition, &end)| match found.get(&partition)? {
                    Found::Record { offset, .. } => Some((partition, end.min(*offset))),
                    Found::Nothing => Some((partition, end)),
                    Found::Failed => None,
                });
                marks.push((time, offsets.collect::<Option<Offsets>>()?));
            }
            marks.push((now, ends));
            let between = |pair: &[(Timestamp, Offsets)]| {
                Arrivals::between(&pair[0].1, &pair[1].1, pair[1].0.since(pair[0].0))
            };
            Some(marks.windows(2).map(between).collect())
        });
        windows.unwrap_or_default()
    }
}

/// Of every partition, since a rate over some would pass for the whole topic's.
async fn ends(survey: &mut Survey, topic: &TopicMetadata) -> Result<Offsets, Failure> {
    let (ends, _) = survey.offsets(topic, OffsetKind::End).await;
    match topic.partitions.iter().find(|partition| !ends.contains_key(&partition.index)) {
        Some(unread) => Err(Failure::Problem(format!(
            "cannot read the end of partition {} of {}, so its rate is unknown",
            unread.index, topic.name
        ))),
        None => Ok(ends),
    }
}

fn parse_sample(text: &str) -> Result<Duration, String> {
    let sample = quantity::duration(text)?;
    (1..=3600).contains(&sample.as_secs()).then_some(sample).ok_or_else(|| "it must be from 1s to 1h".into())
}
