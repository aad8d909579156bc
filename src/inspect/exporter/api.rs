//! Requests to a daemon's JSON API: their errors, their size, and lists that take several of them.

use std::cell::Cell;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::advise::units::{self, bytes};
use crate::config::security::BaseUrl;
use crate::http::{self, Client, StatusCode};
use crate::inspect::Error;
use crate::model::Reason;

/// The daemon ends a reply with the item that takes it past 256 KiB.
const MAX_REPLY_BYTES: u64 = 4 << 20;
/// For all the replies behind one report. It holds about half a million partitions.
const MAX_REPORT_BYTES: u64 = 128 << 20;
/// What a smaller reply counts as, which bounds the number of requests too.
const LEAST_REPLY_BYTES: u64 = 2 << 10;
const LIST_ATTEMPTS: usize = 5;

pub(super) type Query<'a> = [(&'a str, &'a str)];

/// The requests behind one report.
pub(super) struct Api<'a> {
    client: &'a Client,
    url: &'a BaseUrl,
    received_bytes: Cell<u64>,
}

#[derive(Deserialize)]
pub(super) struct Page {
    pub next_offset: Option<usize>,
    pub items: Vec<Box<RawValue>>,
}

/// Whichever of these an item has tell it from the others in its list.
#[derive(Deserialize, PartialEq)]
struct Identity {
    cluster: Option<String>,
    name: Option<String>,
    /// A name, or the figures on a topic, which may change.
    #[serde(default, deserialize_with = "text_only")]
    topic: Option<String>,
    partition: Option<i64>,
    group: Option<String>,
    broker: Option<i64>,
    dir: Option<String>,
}

fn text_only<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(deserializer)?.get()).ok())
}

impl<'a> Api<'a> {
    pub(super) fn new(client: &'a Client, url: &'a BaseUrl) -> Self {
        Self { client, url, received_bytes: Cell::new(0) }
    }

    /// `None` if the daemon says that it knows of no such thing, or cannot know because of an outage.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str, query: &Query) -> Result<Option<T>, Error> {
        #[derive(Deserialize)]
        struct Refusal {
            error: String,
        }
        let reply = self.client.get(self.url, &format!("/api/v1/{path}"), query, MAX_REPLY_BYTES);
        let http::Reply { status, body } = reply.map_err(|error| self.no_reply(&error))?;
        self.received_bytes.update(|sum| sum + LEAST_REPLY_BYTES.max(body.len() as u64));
        if self.received_bytes.get() > MAX_REPORT_BYTES {
            let what = format!("has sent over {}; ask for one cluster or group", bytes(MAX_REPORT_BYTES));
            return Err(Error::BadQuestion(self.says(&what)));
        }
        if status == StatusCode::OK {
            return self.parse(&body).map(Some);
        }
        let refusal = serde_json::from_slice::<Refusal>(&body).ok().map(|refusal| refusal.error);
        Err(match (status, refusal) {
            (StatusCode::NOT_FOUND | StatusCode::SERVICE_UNAVAILABLE, Some(_)) => return Ok(None),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => Error::BadQuestion(self.says(&format!(
                "answered {status}; give a user of its web config in PLIMSOLL_EXPORTER_USERNAME, and the password \
                 in PLIMSOLL_EXPORTER_PASSWORD or --exporter-password-file"
            ))),
            (_, Some(why)) => Error::Failed(self.says(&format!("answered {status}: {}", units::name(&why)))),
            // This is what a proxy answers while the daemon behind it is down.
            _ if status.is_server_error() => Error::Failed(self.says(&format!("answered {status}"))),
            _ => Error::BadQuestion(self.says(&format!(
                "answered {status}; the URL must be that of Plimsoll's status page, and no redirect is followed"
            ))),
        })
    }

    /// Every item of a list. `page_of` takes the list out of each reply.
    ///
    /// A poll may change the list between two requests. So each page starts with the last item of the one before, and
    /// if another item stands there, the list is read again. Otherwise a gate could miss a group.
    pub(super) fn list<R: DeserializeOwned, T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query,
        mut page_of: impl FnMut(R) -> Page,
    ) -> Result<Option<Vec<T>>, Error> {
        'attempts: for _ in 0..LIST_ATTEMPTS {
            let (mut items, mut overlap) = (Vec::new(), None);
            loop {
                let offset = (items.len() - usize::from(overlap.is_some())).to_string();
                let query = [query, &[("limit", "1000"), ("offset", &offset)]].concat();
                let Some(page) = self.get(path, &query)?.map(&mut page_of) else { return Ok(None) };
                let identity = |item: Option<&RawValue>| {
                    item.map(|item| self.parse::<Identity>(item.get().as_bytes())).transpose()
                };
                if overlap.is_some() && overlap != identity(page.items.first().map(AsRef::as_ref))? {
                    continue 'attempts;
                }
                for item in page.items.iter().skip(overlap.iter().len()) {
                    items.push(self.parse(item.get().as_bytes())?);
                }
                if page.next_offset.is_none() {
                    return Ok(Some(items));
                }
                // An item that fills a page by itself cannot be repeated, or the list would never advance.
                overlap = identity(page.items.last().filter(|_| page.items.len() > 1).map(AsRef::as_ref))?;
            }
        }
        Err(Error::Failed(self.says(&format!("changed its list of {path} each time that it was being read"))))
    }

    pub(super) fn says(&self, what: &str) -> String {
        format!("the daemon at {} {what}", self.url)
    }

    fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(json).map_err(|error| {
            Error::Failed(self.says(&format!(
                "sent a reply that cannot be read ({}); is it Plimsoll, and no older than this command?",
                units::name(&error.to_string())
            )))
        })
    }

    /// A refused certificate stays refused, so it is a mistake in the settings and not an outage.
    fn no_reply(&self, error: &http::Error) -> Error {
        const CLIENT_CERTIFICATE: &str =
            "it may need a client certificate: --exporter-cert-file and --exporter-key-file";
        let says = |advice: &str| self.says(&format!("cannot be read: {error}; {advice}"));
        let has = |words| error.message.contains(words);
        let is_https = self.url.to_string().starts_with("https");
        match error.reason {
            Reason::Tls if has("certificate verify failed") => Error::BadQuestion(says(
                "its root authority must be in --exporter-ca-file, and its certificate must name the URL's host",
            )),
            Reason::Tls if has("alert") => Error::BadQuestion(says(CLIENT_CERTIFICATE)),
            Reason::Tls if has("wrong version number") => {
                Error::BadQuestion(says("it may not serve https://"))
            }
            // A server that refuses a handshake may hang up before its reason is read, but so does one that stops.
            Reason::Unreachable if has("reset") || has("pipe") || has("disconnected") => {
                Error::Failed(says(if is_https { CLIENT_CERTIFICATE } else { "it may serve only https://" }))
            }
            _ => Error::Failed(self.says(&format!("cannot be read: {error}"))),
        }
    }
}
