//! The metrics route. However many clients scrape, and however slowly, it holds three threads at most and
//! never a copy of the page for each.

use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use flate2::read::GzDecoder;
use futures_util::stream;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::{JoinError, spawn_blocking};

use super::loans::{Loan, Loans};
use crate::metrics::SnapshotStore;

/// Prometheus 3 fails a scrape whose type it does not know.
const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const CHUNK_BYTES: usize = 32 << 10;
/// Each holds a thread and its snapshots for as long as its client takes.
const MAX_TEXT_WRITERS: usize = 2;

#[derive(Clone)]
pub(super) struct Scrapes {
    store: SnapshotStore,
    /// Scrapers queue here rather than each on a thread of its own.
    loans: Arc<Mutex<Loans>>,
    text_writers: Arc<Semaphore>,
}

impl Scrapes {
    pub(super) fn new(store: SnapshotStore) -> Self {
        Self { store, loans: Arc::default(), text_writers: Arc::new(Semaphore::new(MAX_TEXT_WRITERS)) }
    }

    async fn gzip(&self) -> Result<Loan, JoinError> {
        let (store, mut loans) = (self.store.clone(), self.loans.clone().lock_owned().await);
        spawn_blocking(move || loans.lend(store.gzip())).await
    }

    /// Writing from the snapshots is fastest, but slow readers can occupy every writer. Unpacking the shared
    /// page needs no thread, so it is always possible.
    async fn text(&self) -> Result<Body, JoinError> {
        match self.text_writers.clone().try_acquire_owned() {
            Ok(permit) => Ok(written(self.store.clone(), permit)),
            Err(_) => self.gzip().await.map(|page| read_in_chunks(GzDecoder::new(page))),
        }
    }
}

pub(super) async fn respond(State(scrapes): State<Scrapes>, request: HeaderMap) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(CONTENT_TYPE));
    headers.insert(header::VARY, HeaderValue::from_static("Accept-Encoding"));
    let body = if prefers_gzip(&request) {
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        scrapes.gzip().await.map(|page| {
            headers.insert(header::CONTENT_LENGTH, page.length.into());
            read_in_chunks(page)
        })
    } else {
        scrapes.text().await
    };
    match body {
        Ok(body) => (headers, body).into_response(),
        Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "The page could not be written; see the log.\n")
            .into_response(),
    }
}

fn written(store: SnapshotStore, permit: OwnedSemaphorePermit) -> Body {
    let (sender, chunks) = mpsc::channel(2);
    let writer = spawn_blocking(move || {
        let _permit = permit;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender));
        store.write_text(&mut out).and_then(|()| out.flush())
    });
    Body::from_stream(stream::try_unfold((chunks, writer), async |(mut chunks, writer)| {
        match chunks.recv().await {
            Some(chunk) => Ok(Some((chunk, (chunks, writer)))),
            // A page that was cut short must fail the scrape rather than look complete.
            None => writer.await?.map(|()| None),
        }
    }))
}

struct Chunks(mpsc::Sender<Bytes>);

impl Write for Chunks {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Bytes::copy_from_slice(text)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read_in_chunks(page: impl Read + Send + 'static) -> Body {
    Body::from_stream(stream::try_unfold(page, async |mut page| {
        let mut chunk = vec![0; CHUNK_BYTES];
        let length = page.read(&mut chunk)?;
        chunk.truncate(length);
        io::Result::Ok((length > 0).then_some((chunk, page)))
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
    async fn a_page_unpacked_in_chunks_is_the_page_that_was_packed() {
        let text: String = (0..20_000).map(|n| format!("series{{n=\"{n}\"}} 1\n")).collect();
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text.as_bytes()).unwrap();
        let body = read_in_chunks(GzDecoder::new(Loans::default().lend(packer.finish().unwrap().into())));
        assert_eq!(axum::body::to_bytes(body, usize::MAX).await.unwrap(), text);
    }
}
