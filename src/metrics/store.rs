//! Where each cluster's loop pins its latest snapshot, and scrapers come to read it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::exposition::Exposition;
use super::gzip::Gzip;
use super::limit::SeriesLimiter;
use crate::config::{ClusterConfig, CompatConfig, MetricsConfig};
use crate::model::{Name, Snapshot};
use crate::telemetry::Telemetry;

/// How old the exporter's own series may be in the compressed page. Scrapers within it share one buffer.
const OWN_SERIES_LIFETIME: Duration = Duration::from_secs(1);

/// The latest snapshot of every cluster, as a page of metrics. Clones share it.
#[derive(Clone, Debug)]
pub struct SnapshotStore {
    telemetry: Telemetry,
    /// Never held while a page is written, so that a slow scraper holds up nobody.
    state: Arc<Mutex<State>>,
    /// Held while compressing, so that scrapers who come together wait for one result. Taken before `state`.
    compressed: Arc<Mutex<Option<Compressed>>>,
}

#[derive(Debug)]
struct State {
    config: MetricsConfig,
    snapshots: BTreeMap<Name, Arc<Snapshot>>,
    /// Only of the clusters that are served under other exporters' names.
    compat: BTreeMap<Name, Arc<CompatConfig>>,
    limiter: SeriesLimiter,
    exposition: Arc<Exposition>,
    reloads: u64,
    /// Whether gzip was asked for since the last publish, and in the interval before that.
    scraped: [bool; 2],
}

#[derive(Debug)]
struct Compressed {
    gzip: Gzip,
    /// Weak, so that old snapshots are freed without waiting for the next scrape.
    of: Weak<Exposition>,
    reloads: u64,
    own_series_read: Instant,
}

impl SnapshotStore {
    pub fn new(telemetry: Telemetry, config: MetricsConfig) -> Self {
        let state = State {
            config,
            snapshots: BTreeMap::new(),
            compat: BTreeMap::new(),
            limiter: SeriesLimiter::default(),
            exposition: Arc::new(Exposition {
                detail: config.detail,
                clusters: Vec::new(),
                compat: Vec::new(),
            }),
            reloads: 0,
            scraped: [false; 2],
        };
        Self { telemetry, state: Arc::new(Mutex::new(state)), compressed: Arc::default() }
    }

    /// Shows a cluster as down until its first poll ends, by way of an empty snapshot taken at the epoch.
    /// A cluster that is on the board already keeps its snapshot, and only takes the `compat` settings.
    pub fn register(&self, config: &ClusterConfig) {
        let mut state = lock(&self.state);
        let name = Name::from(&*config.name);
        if config.compat.names.is_empty() {
            state.compat.remove(&name);
        } else {
            state.compat.insert(name.clone(), Arc::new(config.compat.clone()));
        }
        state.snapshots.entry(name).or_insert_with_key(|name| {
            Arc::new(Snapshot {
                cluster: name.clone(),
                poll_interval: config.model.poll_interval,
                sidecar_of: config.model.sidecar_of,
                shard: config.model.shard,
                ..Snapshot::default()
            })
        });
        state.update_exposition();
    }

    /// Replaces a cluster's snapshot.
    ///
    /// While every page is being scraped, this one will be too, so it is compressed here and now, and no
    /// scraper has to wait for it. Where scrapes are rarer than polls, that work would be wasted.
    pub fn publish(&self, snapshot: Snapshot) {
        let mut state = lock(&self.state);
        let replaced = state.snapshots.insert(snapshot.cluster.clone(), Arc::new(snapshot));
        state.update_exposition();
        let expected = state.scraped == [true; 2];
        state.scraped = [false, state.scraped[0]];
        // Freeing a large snapshot takes a while: not under the lock, but before memory is taken to compress.
        drop(state);
        drop(replaced);
        if expected {
            self.compress(Instant::now());
        }
    }

    pub fn remove(&self, cluster: &str) {
        let mut state = lock(&self.state);
        state.compat.remove(cluster);
        if state.snapshots.remove(cluster).is_some() {
            state.update_exposition();
        }
    }

    /// To be called after every reload, failed ones too, so that the next scrape shows how it went.
    pub fn reconfigure(&self, config: MetricsConfig) {
        let mut state = lock(&self.state);
        state.reloads += 1;
        if state.config != config {
            state.config = config;
            state.update_exposition();
        }
    }

    /// In the order of the clusters' names.
    pub fn snapshots(&self) -> Vec<Arc<Snapshot>> {
        lock(&self.state).snapshots.values().cloned().collect()
    }

    /// The whole page as one gzip member. Blocks while the latest snapshots are compressed, which happens
    /// once however many ask.
    pub fn gzip(&self) -> Bytes {
        lock(&self.state).scraped[0] = true;
        self.compress(Instant::now())
    }

    /// Writes the whole page in chunks, and never holds more than one.
    pub fn write_text(&self, out: &mut impl io::Write) -> io::Result<()> {
        let exposition = lock(&self.state).exposition.clone();
        exposition.write(out)?;
        out.write_all(&self.own_series()?)
    }

    fn compress(&self, now: Instant) -> Bytes {
        self.try_compress(now).expect("writing to memory does not fail")
    }

    fn try_compress(&self, now: Instant) -> io::Result<Bytes> {
        let mut slot = lock(&self.compressed);
        let (exposition, reloads) = {
            let state = lock(&self.state);
            (state.exposition.clone(), state.reloads)
        };
        let of = Arc::downgrade(&exposition);
        let compressed = match slot.take() {
            Some(same)
                if same.of.ptr_eq(&of)
                    && same.reloads == reloads
                    && now < same.own_series_read + OWN_SERIES_LIFETIME =>
            {
                same
            }
            Some(Compressed { mut gzip, of: earlier, .. }) if earlier.ptr_eq(&of) => {
                gzip.replace_tail(&self.own_series()?)?;
                Compressed { gzip, of, reloads, own_series_read: now }
            }
            outdated => {
                let gzip = Gzip::new(
                    outdated.map(|old| old.gzip),
                    |out| exposition.write(out),
                    &self.own_series()?,
                )?;
                Compressed { gzip, of, reloads, own_series_read: now }
            }
        };
        Ok(slot.insert(compressed).gzip.bytes())
    }

    fn own_series(&self) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        self.telemetry.encode(&mut text)?;
        Ok(text)
    }
}

impl State {
    fn update_exposition(&mut self) {
        let snapshots = || self.snapshots.values().cloned();
        let compat = |snapshot: &Snapshot| self.compat.get(&snapshot.cluster);
        let has_native_metrics = |snapshot: &Snapshot| compat(snapshot).is_none_or(|compat| !compat.only);
        let limited: Vec<_> = snapshots().filter(|snapshot| has_native_metrics(snapshot)).collect();
        let mut kept = self.limiter.apply(self.config, &limited).into_iter();
        let clusters = snapshots().map(|snapshot| {
            let kept = if has_native_metrics(&snapshot) { kept.next() } else { None };
            (snapshot, kept)
        });
        self.exposition = Arc::new(Exposition {
            detail: self.config.detail,
            clusters: clusters.collect(),
            compat: snapshots()
                .filter_map(|snapshot| compat(&snapshot).cloned().map(|config| (snapshot, config)))
                .collect(),
        });
    }
}

/// A bug that panics in one cluster's loop must not take the page from the others. Whatever it left half
/// done, the next publish lays out again.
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

    fn is_compressed(store: &SnapshotStore) -> bool {
        let exposition = Arc::downgrade(&lock(&store.state).exposition);
        lock(&store.compressed).as_ref().is_some_and(|compressed| compressed.of.ptr_eq(&exposition))
    }

    #[test]
    fn scrapers_who_come_together_share_one_buffer() {
        let (store, now) = (store(), Instant::now());
        let files = thread::scope(|scope| {
            [(); 10].map(|()| scope.spawn(|| store.compress(now))).map(|scraper| scraper.join().unwrap())
        });
        assert!(files.iter().all(|file| file.as_ptr() == files[0].as_ptr()));
    }

    #[test]
    fn a_page_is_not_compressed_again_to_refresh_the_exporters_own_series() {
        let (store, now) = (store(), Instant::now());
        store.compress(now);
        // A body that no page would give shows whether it is kept.
        let marked = Gzip::new(None, |out| out.write_all(b"# kept\n"), b"").unwrap();
        lock(&store.compressed).as_mut().unwrap().gzip = marked;
        store.reconfigure(MetricsConfig::default());

        for later in [now, now + OWN_SERIES_LIFETIME * 100] {
            let text = io::read_to_string(flate2::read::GzDecoder::new(&*store.compress(later))).unwrap();
            assert!(text.starts_with("# kept\n# HELP plimsoll_build_info"), "{text}");
        }
    }

    #[test]
    fn a_page_is_compressed_ahead_only_while_every_page_is_scraped() {
        let store = store();
        let ahead = [true, false, true, true, true, false, false].map(|scraped| {
            if scraped {
                store.gzip();
            }
            store.publish(Snapshot::default());
            is_compressed(&store)
        });
        assert_eq!(ahead, [false, false, false, true, true, false, false]);
    }
}
