//! `--exporter-url` and its companions, with which `lag` and `disk` ask a running daemon instead of Kafka.

use std::io;
use std::time::{Duration, SystemTime};

use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;

use super::failure::Failure;
use super::terminal::{self, Screen, Tone};
use crate::advise::units;
use crate::config::security::{BaseUrl, Identity, Password, Tls};
use crate::config::{ExporterVariable as Variable, Secret, Sources, describe_regex_error};
use crate::inspect::Exporter;
use crate::inspect::report::{ClusterRow, Concern, FindingRow, Health, Item, OutageRow};
use crate::model::{Access, Filter, Pattern, parse_duration};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);
/// Flags beat variables, so with one of these a command asks Kafka although PLIMSOLL_EXPORTER_URL is set.
const LEAD_TO_KAFKA: [&str; 5] = ["bootstrap-server", "config", "command-config", "broker-id", "log-dir"];
/// Any other of the daemon's flags is refused, because ignoring it would answer another question than was asked.
const STILL_APPLY: [&str; 6] =
    ["cluster-name", "request-timeout", "group.include", "group.exclude", "log.level", "log.format"];

/// The values stay text here, because clap's errors would show a password that was put in the URL.
#[derive(clap::Args, Clone)]
#[group(id = "exporter")]
#[command(next_help_heading = "Asking the daemon")]
pub(super) struct Args {
    /// Ask the Plimsoll daemon at this URL instead of Kafka
    #[arg(long, value_name = "URL")]
    exporter_url: Option<String>,
    /// One of the daemon's clusters [default: all]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    cluster: Option<String>,
    /// The authority that issued the daemon's certificate [default: the system's]
    #[arg(long, value_name = "FILE")]
    exporter_ca_file: Option<String>,
    /// A client certificate, if the daemon asks for one
    #[arg(long, value_name = "FILE")]
    exporter_cert_file: Option<String>,
    /// The client certificate's key
    #[arg(long, value_name = "FILE")]
    exporter_key_file: Option<String>,
    /// A user of the daemon's web config
    #[arg(long, value_name = "NAME")]
    exporter_username: Option<String>,
    /// A file with that user's password [default: the variable PLIMSOLL_EXPORTER_PASSWORD]
    #[arg(long, value_name = "FILE")]
    exporter_password_file: Option<String>,
}

/// The daemon that a command asks.
pub(super) struct Daemon {
    pub exporter: Exporter,
    pub groups: Filter,
    pub origin: DaemonOrigin,
}

#[derive(Clone)]
pub(super) struct DaemonOrigin {
    pub url: BaseUrl,
    /// Those that were given for TLS and the password, to be repeated in suggested commands.
    login_flags: Vec<(&'static str, String)>,
}

impl Args {
    /// `None` if the command is to ask Kafka itself. No setting that concerns Kafka is read otherwise.
    pub(super) fn open(&self, sources: &Sources) -> Result<Option<Daemon>, Failure> {
        let flags = || sources.flags.iter().map(|(flag, _)| flag.name);
        let from_variable = sources.variable(Variable::URL);
        let from_variable = from_variable.filter(|_| !flags().any(|flag| LEAD_TO_KAFKA.contains(&flag)));
        let (url, given_by) = match (&self.exporter_url, from_variable) {
            (Some(url), _) => (url.as_str(), "--exporter-url"),
            (None, Some(url)) => (url, Variable::URL),
            (None, None) if self.cluster.is_none() => return Ok(None),
            (None, None) => {
                let why = "--cluster needs --exporter-url; --cluster-name chooses a cluster of a config file";
                return Err(Failure::Usage(why.into()));
            }
        };
        let url: BaseUrl = url.parse().map_err(|why| Failure::Usage(format!("{given_by}: {why}")))?;
        if let Some(flag) = flags().find(|flag| !STILL_APPLY.contains(flag)) {
            return Err(Failure::Usage(format!(
                "--{flag} cannot be used with {given_by}, because the daemon has its own settings"
            )));
        }

        let setting = |flag: &str| sources.values_of(flag).pop();
        let timeout = setting("request-timeout").map(|text| parse_duration(&text)).transpose();
        let timeout = timeout.map_err(|why| Failure::Usage(format!("--request-timeout: {why}")))?;
        let exporter = Exporter::new(
            url.clone(),
            self.cluster.clone().or_else(|| setting("cluster-name")),
            &self.tls(sources)?,
            self.login(sources)?.as_ref(),
            timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT),
        )?;
        let groups = Filter {
            include: patterns(sources, "group.include")?,
            exclude: patterns(sources, "group.exclude")?,
        };
        Ok(Some(Daemon { exporter, groups, origin: DaemonOrigin { url, login_flags: self.login_flags() } }))
    }

    fn tls(&self, sources: &Sources) -> Result<Tls, Failure> {
        let file = |flag: &Option<String>, variable| {
            flag.as_deref().or(sources.variable(variable)).map(|path| Secret::File(path.into()))
        };
        let cert = file(&self.exporter_cert_file, Variable::CERT_FILE);
        let identity = match (cert, file(&self.exporter_key_file, Variable::KEY_FILE)) {
            (None, None) => None,
            (cert @ Some(_), Some(key)) => {
                Some(Identity { cert, key, store_password: None, key_password: None })
            }
            _ => {
                return Err(Failure::Usage(
                    "--exporter-cert-file and --exporter-key-file need each other".into(),
                ));
            }
        };
        let ca = Vec::from_iter(file(&self.exporter_ca_file, Variable::CA_FILE));
        Ok(Tls { ca, identity, ..Tls::default() })
    }

    fn login(&self, sources: &Sources) -> Result<Option<Password>, Failure> {
        let file = self.exporter_password_file.as_deref().or(sources.variable(Variable::PASSWORD_FILE));
        let password = match file {
            Some(path) => Some(Secret::File(path.into())),
            None => sources.variable(Variable::PASSWORD).map(|text| Secret::Literal(text.into())),
        };
        let why = match (self.exporter_username.as_deref().or(sources.variable(Variable::USERNAME)), password)
        {
            (None, None) => return Ok(None),
            (Some(name), _) if name.contains(':') => {
                "--exporter-username takes only the name; put the password in PLIMSOLL_EXPORTER_PASSWORD"
            }
            (Some(name), Some(password)) => {
                return Ok(Some(Password { username: Secret::Literal(name.into()), password }));
            }
            (Some(_), None) => {
                "--exporter-username needs PLIMSOLL_EXPORTER_PASSWORD or --exporter-password-file"
            }
            (None, Some(_)) => {
                "the daemon's password needs --exporter-username or PLIMSOLL_EXPORTER_USERNAME"
            }
        };
        Err(Failure::Usage(why.into()))
    }

    fn login_flags(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("--exporter-ca-file", &self.exporter_ca_file),
            ("--exporter-cert-file", &self.exporter_cert_file),
            ("--exporter-key-file", &self.exporter_key_file),
            ("--exporter-username", &self.exporter_username),
            ("--exporter-password-file", &self.exporter_password_file),
        ];
        all.into_iter().filter_map(|(flag, value)| Some((flag, value.clone()?))).collect()
    }
}

fn patterns(sources: &Sources, flag: &str) -> Result<Vec<Pattern>, Failure> {
    let wrong = |error| Failure::Usage(format!("--{flag}: {}", describe_regex_error(&error)));
    sources.values_of(flag).iter().map(|text| Pattern::new(text).map_err(wrong)).collect()
}

impl DaemonOrigin {
    /// For a suggested `lag` or `disk` that asks the same daemon.
    pub(super) fn access(&self, cluster: &str) -> Access {
        let place = [("--exporter-url", self.url.to_string()), ("--cluster", cluster.into())];
        Access { flags: place.into_iter().chain(self.login_flags.clone()).collect(), ..Access::default() }
    }

    /// Whose figures follow, and from when.
    pub(super) fn heading(&self, health: &Health) -> String {
        format!("{}, from {}", polled_at(health), self.url)
    }

    pub(super) fn draw_heading(&self, screen: &mut Screen, health: &Health) -> io::Result<()> {
        screen.toned(Tone::Faint, self.heading(health))?;
        draw_outages(screen, health)
    }
}

/// `prod at 2025-03-01T03:12:45Z`. Of several clusters, the time is that of the oldest poll.
pub(super) fn polled_at(health: &Health) -> String {
    /// The year 9999, after which a time cannot be written.
    const LATEST: Duration = Duration::from_secs(253_402_300_799);
    let what = match &health.clusters[..] {
        [only] => units::name(&only.name).into_owned(),
        several => format!("{} clusters", several.len()),
    };
    match oldest_poll(health).map(|time| SystemTime::UNIX_EPOCH + time.min(LATEST)) {
        Some(time) => format!("{what} at {}", humantime::format_rfc3339_seconds(time)),
        None => what,
    }
}

fn oldest_poll(health: &Health) -> Option<Duration> {
    health.clusters.iter().filter_map(|cluster| Some(cluster.last_poll?.0)).min()
}

/// Outages go above the table and not to standard error, so that old figures are never seen without them.
pub(super) fn draw_outages(screen: &mut Screen, health: &Health) -> io::Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    for cluster in &health.clusters {
        let age = now.saturating_sub(cluster.last_poll.map_or(now, |time| time.0));
        if age > cluster.longest_gap() {
            let (name, age) = (units::name(&cluster.name), units::duration(age));
            screen.toned(
                Tone::Bad,
                format!("The last poll of {name} was {age} ago, by this machine's clock."),
            )?;
        }
    }
    health.outages.iter().try_for_each(|outage| {
        screen.toned(Tone::Bad, &outage.summary)?;
        outage.cause.iter().try_for_each(|cause| screen.aside(Tone::Plain, &format!("  {cause}")))
    })
}

pub(super) fn warn_of_blind_spots(health: &Health, concern: Concern) {
    health.warnings(concern).for_each(|warning| terminal::warn(&warning));
}

/// For a list that a shard or a sidecar can give only a part of.
pub(super) fn warn_of_partial_views(health: &Health, concern: Concern) {
    let parts = health.clusters.iter().filter_map(|cluster| cluster.partial_view(concern));
    parts.for_each(|part| terminal::warn(&part));
}

/// What `--output json` prints of a report. `body` has the command's own fields.
#[derive(Serialize)]
pub(super) struct ReportJson<'a, T> {
    /// `None` if there are several.
    cluster: Option<&'a str>,
    timestamp_seconds: Option<f64>,
    outages: &'a [Item<OutageRow>],
    #[serde(flatten)]
    body: T,
    blind_spots: Vec<&'a Item<FindingRow>>,
    clusters: &'a [Item<ClusterRow>],
}

impl<'a, T> ReportJson<'a, T> {
    pub(super) fn new(health: &'a Health, concern: Concern, body: T) -> Self {
        Self {
            cluster: health.only_cluster().map(|cluster| cluster.name.as_str()),
            timestamp_seconds: oldest_poll(health).map(|time| time.as_secs_f64()),
            outages: &health.outages,
            body,
            blind_spots: health.clusters.iter().flat_map(|cluster| cluster.blind_spots(concern)).collect(),
            clusters: &health.clusters,
        }
    }
}
