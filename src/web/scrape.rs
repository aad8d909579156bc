//! The metrics route.
//!
//! All clients read the store's one compressed body, so a slow client holds no thread and no copy. It only keeps
//! the body that it began with alive, until it finishes or `connections` closes it for taking too long.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use futures_util::stream;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::metrics::SnapshotStore;

/// Prometheus 3 fails a scrape whose type it does not know.
const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const CHUNK_BYTES: usize = 32 << 10;

/// Scrapes wait for this lock while the body is compressed, so that together they block only one thread.
type SharedStore = Arc<Mutex<SnapshotStore>>;

pub(super) fn route(store: SnapshotStore) -> MethodRouter {
    get(respond).with_state(Arc::new(Mutex::new(store)))
}

async fn respond(State(store): State<SharedStore>, request: HeaderMap) -> Response {
    let store = store.lock_owned().await;
    let response = spawn_blocking(move || response(&store, prefers_gzip(&request))).await;
    response.unwrap_or_else(|_panic| {
        (StatusCode::INTERNAL_SERVER_ERROR, "The metrics could not be written; see the log.\n")
            .into_response()
    })
}

fn response(store: &SnapshotStore, gzip: bool) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(CONTENT_TYPE));
    headers.insert(header::VARY, HeaderValue::from_static("Accept-Encoding"));
    if !gzip {
        return (headers, read_in_chunks(store.text())).into_response();
    }
    let body = store.gzip();
    headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    headers.insert(header::CONTENT_LENGTH, body.len().into());
    (headers, read_in_chunks(Cursor::new(body))).into_response()
}

/// Even the compressed body goes in chunks, because on a TLS connection hyper copies all that it is handed.
fn read_in_chunks(body: impl Read + Send + 'static) -> Body {
    Body::from_stream(stream::try_unfold(body, async |mut body| {
        let mut chunk = vec![0; CHUNK_BYTES];
        let length = body.read(&mut chunk)?;
        chunk.truncate(length);
        io::Result::Ok((length > 0).then_some((chunk, body)))
    }))
}

/// RFC 9110, section 12.5.3. Plain text is the answer to a header that rules out both.
fn prefers_gzip(request: &HeaderMap) -> bool {
    let (mut gzip, mut identity, mut others) = (None, None, None);
    let lines = request.get_all(header::ACCEPT_ENCODING).iter().filter_map(|line| line.to_str().ok());
    for offer in lines.flat_map(|line| line.split(',')).map(str::to_ascii_lowercase) {
        let mut parts = offer.split(';').map(str::trim);
        let slot = match parts.next() {
            Some("gzip" | "x-gzip") => &mut gzip,
            Some("identity") => &mut identity,
            Some("*") => &mut others,
            _ => continue,
        };
        let weight = parts.find_map(|parameter| parameter.strip_prefix("q="));
        *slot = Some(weight.map_or(1.0, |weight| weight.parse::<f32>().unwrap_or(0.0)));
    }
    gzip.or(others).is_some_and(|gzip| gzip > 0.0 && gzip >= identity.or(others).unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gzip_is_sent_only_to_clients_that_prefer_it() {
        for (offer, expected) in [
            ("gzip", true),
            ("deflate, GZip ; Q=0.5, br", true),
            ("*", true),
            ("identity;q=0.2, gzip;q=0.8", true),
            ("", false),
            ("zstd", false),
            ("gzip;q=0", false),
            ("gzip;q=0.000, *", false),
            ("gzip;q=0.5, identity", false),
            ("gzip;q=nan", false),
            ("notgzip", false),
        ] {
            let request = HeaderMap::from_iter([(header::ACCEPT_ENCODING, HeaderValue::from_static(offer))]);
            assert_eq!(prefers_gzip(&request), expected, "{offer}");
        }
    }

    #[tokio::test]
    async fn a_body_that_is_sent_in_chunks_arrives_whole() {
        let text: String = (0..20_000).map(|n| format!("series{{n=\"{n}\"}} 1\n")).collect();
        let body = read_in_chunks(Cursor::new(text.clone()));
        assert_eq!(axum::body::to_bytes(body, usize::MAX).await.unwrap(), text);
    }
}
