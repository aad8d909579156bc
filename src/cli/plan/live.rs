//! The flags that take a plan's inputs from a live topic or group, and the spinners shown meanwhile.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use crate::advise::plan::cut::{Change, Cut};
use crate::advise::plan::group::GroupLoad;
use crate::advise::plan::measure::Arrivals;
use crate::advise::plan::quantity;
use crate::advise::units::duration;
use crate::cli::failure::Failure;
use crate::cli::session::Session;
use crate::cli::terminal::Progress;
use crate::config::Sources;
use crate::inspect::Survey;
use crate::inspect::groups::{self, GroupAssignment};
use crate::inspect::rates::{self, Watched};
use crate::inspect::retention::RetentionCheck;
use crate::model::TopicMetadata;

const SAMPLE: Duration = Duration::from_secs(3);
/// Long enough for two of the commits that consumers make every 5 s by default, with time to spare.
const SAMPLE_OF_COMMITS: Duration = Duration::from_secs(16);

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

impl Target {
    /// `None`, without reading any setting, unless a topic or group is named.
    pub(super) fn open(&self, sources: &Sources) -> Result<Option<Live<'_>>, Failure> {
        if self.topic.is_none() && self.group.is_none() {
            return Ok(None);
        }
        let session = Session::open(sources)?;
        let _progress = Progress::spinner(&session.asking());
        let mut survey = session.block_on(Survey::begin(&session.cluster))?;
        let topic = match &self.group {
            Some(group) => {
                session.block_on(groups::choose_topic(&mut survey, group, self.topic.as_deref()))?
            }
            None => self.topic.as_deref().unwrap_or_default().into(),
        };
        Ok(Some(Live { target: self, topic: survey.topic(&topic)?, survey, session }))
    }
}

impl Live<'_> {
    /// The assignment of the group that was named, or of the only one that reads the topic.
    pub(super) fn assignment(&mut self) -> Result<GroupAssignment, Failure> {
        let Self { target, survey, topic, session } = self;
        Ok(session.block_on(GroupAssignment::find(survey, target.group.as_deref(), &topic.name))?)
    }

    /// Where the group that was named stands, or else the one that was `watched`.
    pub(super) fn group_load(&mut self, watched: Option<&str>) -> Result<Option<GroupLoad>, Failure> {
        let Self { target, survey, topic, session } = self;
        let Some(group) = target.group.as_deref().or(watched) else { return Ok(None) };
        Ok(session.block_on(groups::load(survey, group, topic))?)
    }

    pub(super) fn watch(&mut self, group: Option<&GroupAssignment>) -> Result<Watched, Failure> {
        let Self { target, survey, topic, session } = self;
        let sample = target.sample.unwrap_or(if group.is_some() { SAMPLE_OF_COMMITS } else { SAMPLE });
        let _progress = Progress::spinner(&format!("Watching {} for {}", topic.name, duration(sample)));
        Ok(session.block_on(rates::watch(survey, topic, group, sample))?)
    }

    /// Windows of equal length up to now. Empty if the logs cannot tell.
    pub(super) fn history(&mut self) -> Vec<Arrivals> {
        let Self { target, survey, topic, session } = self;
        let _progress = Progress::spinner(&format!("Searching the past of {}", topic.name));
        let reads = &session.cluster.config.model.reads;
        session.block_on(rates::history(survey, topic, target.history, reads)).unwrap_or_default()
    }

    /// What `change` would free, and which groups would lose unread records.
    pub(super) fn check_change(&self, change: &Change) -> Result<Cut, Failure> {
        let topic = &self.topic.name;
        let _progress = Progress::spinner(&format!("Looking for readers of {topic}"));
        let mut check = RetentionCheck::new(&self.session.cluster, [topic.clone()]);
        Ok(self.session.block_on(check.judge(topic, change))?)
    }
}

pub(super) fn parse_sample(text: &str) -> Result<Duration, String> {
    let sample = quantity::duration(text)?;
    (1..=3600).contains(&sample.as_secs()).then_some(sample).ok_or_else(|| "it must be from 1s to 1h".into())
}
