//! Holds the latest snapshot of every cluster, and the compressed scrape body that is made from them.
//!
//! The first scrape after a change compresses the body, and later ones share it. A plain-text scrape
//! decompresses the same body as it is sent, so no client costs a copy of its own.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use flate2::bufread::GzDecoder;
use flate2::write::ZlibEncoder;
use flate2::{Compress, Compression};

use super::exposition::Exposition;
use super::limit::SeriesLimiter;
use super::state::ClusterState;
use crate::config::{ClusterConfig, CompatConfig, MetricsConfig};
use crate::model::{Name, Snapshot};
use crate::telemetry::Telemetry;

/// The exporter's own series change between polls too, so a body is not reused for longer than this. It is
/// below the usual scrape intervals: one Prometheus never gets the same body twice, and two mostly share one.
const MAX_BODY_AGE: Duration = Duration::from_secs(10);
/// The usual window of 32 KiB.
const GZIP_WINDOW_BITS: u8 = 15;

/// Each cluster's poll loop publishes its snapshots here, and the server reads them. Clones share the contents.
#[derive(Clone, Debug)]
pub struct SnapshotStore {
    telemetry: Telemetry,
    /// Never locked while a body is written, so that a scrape does not delay a poll.
    state: Arc<Mutex<State>>,
    /// Locked while compressing, so that concurrent scrapes wait for one result. Lock it before `state`.
    cache: Arc<Mutex<Cache>>,
}

#[derive(Debug, Default)]
struct State {
    config: MetricsConfig,
    clusters: BTreeMap<Name, ClusterState>,
    /// Only of the clusters that are served under other exporters' names.
    compat: BTreeMap<Name, Arc<CompatConfig>>,
    limiter: SeriesLimiter,
    exposition: Arc<Exposition>,
    /// Increases with every change that the next scrape must show.
    version: u64,
}

#[derive(Debug, Default)]
struct Cache {
    body: Option<CompressedBody>,
    /// It writes gzip, and unlike a `GzEncoder` it can be used again. Its state is a large aligned block, which glibc
    /// often fails to reuse once freed, so a new one for each scrape made the heap grow in steps of 0.3 MiB.
    encoder: Option<ZlibEncoder<Vec<u8>>>,
}

#[derive(Clone, Debug)]
struct CompressedBody {
    gzip: Bytes,
    /// The length of the text that comes before the exporter's own series.
    kafka_text_bytes: u64,
    version: u64,
    written_at: Instant,
}

impl SnapshotStore {
    pub fn new(telemetry: Telemetry, config: MetricsConfig) -> Self {
        let state = State { config, ..State::default() };
        Self { telemetry, state: Arc::new(Mutex::new(state)), cache: Arc::default() }
    }

    /// Adds a cluster with an empty snapshot, which shows it as down until its first poll ends. A cluster that
    /// is already known keeps its snapshot, and only its `compat` settings are updated.
    pub fn register(&self, config: &ClusterConfig) {
        let mut state = lock(&self.state);
        let name = Name::from(&*config.name);
        if config.compat.names.is_empty() {
            state.compat.remove(&name);
        } else {
            state.compat.insert(name.clone(), Arc::new(config.compat.clone()));
        }
        state.clusters.entry(name).or_insert_with_key(|name| {
            let unpolled = Snapshot {
                cluster: name.clone(),
                poll_interval: config.model.poll_interval,
                sidecar_of: config.model.sidecar_of,
                shard: config.model.shard,
                ..Snapshot::default()
            };
            ClusterState::new(unpolled, None)
        });
        state.update_exposition();
    }

    /// Replaces a cluster's snapshot.
    pub fn publish(&self, snapshot: Snapshot) {
        let mut state = lock(&self.state);
        let name = snapshot.cluster.clone();
        let next = ClusterState::new(snapshot, state.clusters.get(&name));
        let replaced = state.clusters.insert(name, next);
        state.update_exposition();
        // Freeing a large snapshot takes a while, so release the lock first.
        drop(state);
        drop(replaced);
    }

    pub fn remove(&self, cluster: &str) {
        let mut state = lock(&self.state);
        state.compat.remove(cluster);
        if state.clusters.remove(cluster).is_some() {
            state.update_exposition();
        }
    }

    /// Call this after every reload, even a failed one, so that the next scrape shows its outcome.
    pub fn reconfigure(&self, config: MetricsConfig) {
        let mut state = lock(&self.state);
        state.version += 1;
        if state.config != config {
            state.config = config;
            state.update_exposition();
        }
    }

    /// In the order of the clusters' names.
    pub fn snapshots(&self) -> Vec<Arc<Snapshot>> {
        self.clusters().into_iter().map(|cluster| cluster.latest).collect()
    }

    /// In the order of their names.
    pub fn clusters(&self) -> Vec<ClusterState> {
        lock(&self.state).clusters.values().cloned().collect()
    }

    /// The body of a scrape, as one gzip member. Blocks if it has to be compressed first.
    pub fn gzip(&self) -> Bytes {
        self.body_at(Instant::now()).gzip
    }

    /// The body of a scrape as plain text, with the exporter's own series as they are at this moment. It blocks
    /// as [`Self::gzip`] does, but reading the result never blocks.
    pub fn text(&self) -> impl Read + Send + use<> {
        let body = self.body_at(Instant::now());
        let kafka_text = GzDecoder::new(Cursor::new(body.gzip)).take(body.kafka_text_bytes);
        kafka_text.chain(Cursor::new(self.exporter_text()))
    }

    /// Writes the series about Kafka, in chunks, and then the exporter's own. Returns the length of the first part.
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<u64> {
        let exposition = lock(&self.state).exposition.clone();
        let kafka_text_bytes = exposition.write(out)?;
        out.write_all(&self.exporter_text())?;
        Ok(kafka_text_bytes)
    }

    fn exporter_text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        self.telemetry.encode(&mut text).expect("writing to memory does not fail");
        text
    }

    fn body_at(&self, now: Instant) -> CompressedBody {
        let mut cache = lock(&self.cache);
        // Read before the snapshots, so that a publish in between makes this body outdated and is not missed.
        let version = lock(&self.state).version;
        if let Some(body) = &cache.body
            && body.version == version
            && now < body.written_at + MAX_BODY_AGE
        {
            return body.clone();
        }
        // Reuse the old buffer unless a client is still reading it. A freed one can stay in its thread's heap.
        let unshared = cache.body.take().and_then(|old| old.gzip.try_into_mut().ok());
        let mut buffer = unshared.map_or_else(Vec::new, Vec::from);
        buffer.clear();
        // Taken out, so that a panic while writing leaves no half-written stream behind.
        let mut encoder = cache.encoder.take().unwrap_or_else(|| {
            ZlibEncoder::new_with_compress(
                Vec::new(),
                Compress::new_gzip(Compression::fast(), GZIP_WINDOW_BITS),
            )
        });
        *encoder.get_mut() = buffer;
        let kafka_text_bytes = self.write_text(&mut encoder).expect("writing to memory does not fail");
        let gzip = encoder.reset(Vec::new()).expect("writing to memory does not fail").into();
        cache.encoder = Some(encoder);
        cache.body.insert(CompressedBody { gzip, kafka_text_bytes, version, written_at: now }).clone()
    }
}

impl State {
    fn update_exposition(&mut self) {
        self.version += 1;
        let snapshots = || self.clusters.values().map(|cluster| cluster.latest.clone());
        let compat = |snapshot: &Snapshot| self.compat.get(&snapshot.cluster);
        let has_native_metrics = |snapshot: &Snapshot| compat(snapshot).is_none_or(|compat| !compat.only);
        let limited: Vec<_> = snapshots().filter(|snapshot| has_native_metrics(snapshot)).collect();
        let mut kept = self.limiter.apply(self.config, &limited).into_iter();
        let clusters = snapshots().map(|snapshot| {
            let kept = if has_native_metrics(&snapshot) { kept.next() } else { None };
            (snapshot, kept)
        });
        self.exposition = Arc::new(Exposition {
            config: self.config,
            clusters: clusters.collect(),
            compat: snapshots()
                .filter_map(|snapshot| compat(&snapshot).cloned().map(|config| (snapshot, config)))
                .collect(),
        });
    }
}

/// Ignores poisoning, so that a panic in one cluster's loop does not stop the scrapes of the others. The next
/// publish rebuilds whatever it left half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn store() -> SnapshotStore {
        let store = SnapshotStore::new(Telemetry::new(), MetricsConfig::default());
        store.publish(Snapshot::default());
        store
    }

    #[test]
    fn concurrent_scrapes_share_one_buffer() {
        let (store, now) = (store(), Instant::now());
        let bodies = thread::scope(|scope| {
            [(); 10].map(|()| scope.spawn(|| store.body_at(now))).map(|scraper| scraper.join().unwrap())
        });
        assert!(bodies.iter().all(|body| body.gzip.as_ptr() == bodies[0].gzip.as_ptr()));
    }

    #[test]
    fn the_exporters_own_series_are_compressed_again_once_the_body_is_too_old() {
        let (store, start) = (store(), Instant::now());
        let has_error = |now| {
            let text = io::read_to_string(GzDecoder::new(&*store.body_at(now).gzip)).unwrap();
            text.contains("plimsoll_collector_errors_total")
        };
        assert!(!has_error(start));
        store.telemetry.cluster("east").record_error("metadata", "timeout");
        assert!(!has_error(start + MAX_BODY_AGE / 2));
        assert!(has_error(start + MAX_BODY_AGE));
    }

    #[test]
    fn only_the_first_scrape_allocates_an_encoder() {
        let (store, start) = (store(), Instant::now());
        let peak_bytes = |now| allocation_counter::measure(|| drop(store.body_at(now))).bytes_max;
        let (first, second) = (peak_bytes(start), peak_bytes(start + MAX_BODY_AGE));
        assert!(first > 300_000 && second < 150_000, "{first} and {second} bytes");
    }

    #[test]
    fn a_publish_compresses_nothing_however_often_the_store_is_scraped() {
        let store = store();
        for _ in 0..4 {
            let scraped = store.body_at(Instant::now());
            store.publish(Snapshot::default());
            assert_eq!(lock(&store.cache).body.as_ref().unwrap().version, scraped.version);
        }
    }
}
