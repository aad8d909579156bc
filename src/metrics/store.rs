//! Holds the latest snapshot of every cluster, and the compressed scrape body that is made from them.
//!
//! The first scrape after a change compresses the body, and later ones share it. A plain-text scrape
//! decompresses the same body as it is sent, so no client costs a copy of its own.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use super::exposition::Exposition;
use super::limit::SeriesLimiter;
use super::state::ClusterState;
use crate::config::{ClusterConfig, CompatConfig, MetricsConfig};
use crate::model::{Name, Snapshot};
use crate::telemetry::Telemetry;

/// The exporter's own series change between polls too, so a body is not reused for longer than this. It is
/// below the usual scrape intervals: one Prometheus never gets the same body twice, and two mostly share one.
const MAX_BODY_AGE: Duration = Duration::from_secs(10);

/// Each cluster's poll loop publishes its snapshots here, and the server reads them. Clones share the contents.
#[derive(Clone, Debug)]
pub struct SnapshotStore {
    telemetry: Telemetry,
    /// Never locked while a body is written, so that a scrape does not delay a poll.
    state: Arc<Mutex<State>>,
    /// Locked while compressing, so that concurrent scrapes wait for one result. Lock it before `state`.
    body: Arc<Mutex<Option<CompressedBody>>>,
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
        Self { telemetry, state: Arc::new(Mutex::new(state)), body: Arc::default() }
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
        let mut cached = lock(&self.body);
        // Read before the snapshots, so that a publish in between makes this body outdated and is not missed.
        let version = lock(&self.state).version;
        if let Some(body) = &*cached
            && body.version == version
            && now < body.written_at + MAX_BODY_AGE
        {
            return body.clone();
        }
        // Reuse the old buffer unless a client is still reading it. A freed one can stay in its thread's heap.
        let unshared = cached.take().and_then(|old| old.gzip.try_into_mut().ok());
        let mut buffer = unshared.map_or_else(Vec::new, Vec::from);
        buffer.clear();
        let mut encoder = GzEncoder::new(buffer, Compression::fast());
        let kafka_text_bytes = self.write_text(&mut encoder).expect("writing to memory does not fail");
        let gzip = encoder.finish().expect("writing to memory does not fail").into();
        cached.insert(CompressedBody { gzip, kafka_text_bytes, version, written_at: now }).clone()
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
    fn a_publish_compresses_nothing_however_often_the_store_is_scraped() {
        let store = store();
        for _ in 0..4 {
            let scraped = store.body_at(Instant::now());
            store.publish(Snapshot::default());
            assert_eq!(lock(&store.body).as_ref().unwrap().version, scraped.version);
        }
    }
}
