//! Measures the volumes that a sidecar has mounted. This works even while the broker is down.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::report::{Reporter, Run};
use crate::model::{Collector, Problem, Reason, Volume};

pub(super) struct Volumes {
    mounts: Vec<Mount>,
}

struct Mount {
    path: PathBuf,
    /// A call on a failing disk can hang for ever, so no second one is made until it returns.
    pending: Option<oneshot::Receiver<io::Result<Volume>>>,
    hung: bool,
}

impl Volumes {
    pub(super) fn new(paths: &[PathBuf]) -> Self {
        let mount = |path: &PathBuf| Mount { path: path.clone(), pending: None, hung: false };
        Self { mounts: paths.iter().map(mount).collect() }
    }

    pub(super) fn start(&mut self) {
        self.mounts.iter_mut().for_each(|mount| mount.start(measure));
    }

    pub(super) async fn finish(
        &mut self,
        reporter: &mut Reporter,
        timeout: Duration,
    ) -> Vec<(String, Option<Volume>)> {
        if self.mounts.is_empty() {
            return Vec::new();
        }
        let mut run = Run::start(Collector::Volumes);
        let deadline = Instant::now() + timeout;
        let (mut volumes, mut failures) = (Vec::new(), Vec::new());
        for mount in &mut self.mounts {
            let volume = mount.finish(deadline).await;
            let path = mount.path.to_string_lossy();
            let volume = volume.map_err(|error| failures.push(format!("cannot measure {path}: {error}")));
            volumes.push((path.into_owned(), volume.ok()));
        }
        if !failures.is_empty() {
            let message = failures.join("; ");
            run.add(Problem { reason: Reason::Filesystem, missing_right: None, message });
        }
        reporter.report(run);
        volumes
    }
}

impl Mount {
    fn start(&mut self, measure: fn(&Path) -> io::Result<Volume>) {
        if self.pending.is_none() {
            let (sender, receiver) = oneshot::channel();
            let path = self.path.clone();
            // Tokio's blocking pool would wait for a hung call at shutdown, so this is a plain thread. If it
            // cannot be started, the sender is dropped, and `finish` reports that.
            let thread = thread::Builder::new().name("statvfs".into());
            drop(thread.spawn(move || drop(sender.send(measure(&path)))));
            (self.pending, self.hung) = (Some(receiver), false);
        }
    }

    async fn finish(&mut self, deadline: Instant) -> io::Result<Volume> {
        let deadline = if self.hung { Instant::now() } else { deadline };
        let answer = match &mut self.pending {
            Some(pending) => timeout_at(deadline, pending).await.ok(),
            None => None,
        };
        let Some(answer) = answer else {
            self.hung = true;
            return Err(io::Error::new(io::ErrorKind::TimedOut, "the file system does not answer"));
        };
        self.pending = None;
        answer.unwrap_or_else(|_| Err(io::Error::other("no thread could be started")))
    }
}

/// The same two numbers that a broker reports: usable bytes leave out the blocks reserved for root.
fn measure(path: &Path) -> io::Result<Volume> {
    let stats = rustix::fs::statvfs(path)?;
    let bytes = |blocks: u64| blocks.saturating_mul(stats.f_frsize);
    match bytes(stats.f_blocks) {
        0 => Err(io::Error::other("the file system reports no size")),
        total_bytes => Ok(Volume { total_bytes, usable_bytes: bytes(stats.f_bavail).min(total_bytes) }),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use tokio::sync::Mutex;

    use super::*;

    #[tokio::test]
    async fn a_hung_file_system_is_asked_once_and_read_again_when_it_returns() {
        static STUCK: Mutex<()> = Mutex::const_new(());
        static CALLS: AtomicU32 = AtomicU32::new(0);
        fn hanging(_: &Path) -> io::Result<Volume> {
            CALLS.fetch_add(1, Ordering::SeqCst);
            drop(STUCK.blocking_lock());
            Ok(Volume { total_bytes: 2, usable_bytes: 1 })
        }
        let mut mount = Mount { path: "/stuck".into(), pending: None, hung: false };

        let stuck = STUCK.lock().await;
        for _ in 0..3 {
            mount.start(hanging);
            assert_eq!(mount.finish(Instant::now()).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        }
        drop(stuck);
        while mount.finish(Instant::now()).await.is_err() {
            tokio::task::yield_now().await;
        }
        assert_eq!(CALLS.load(Ordering::SeqCst), 1);
    }

    #[test]
    fn a_missing_directory_is_an_error_and_not_an_empty_disk() {
        let directory = tempfile::tempdir().unwrap();
        assert!(measure(directory.path()).unwrap().total_bytes > 0);
        assert_eq!(measure(&directory.path().join("gone")).unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}
