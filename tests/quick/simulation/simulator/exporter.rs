//! The tracker that ships, pointed at a simulated cluster.

use std::time::Duration;

use futures_util::FutureExt;
use plimsoll::model::{Name, Placement, Settings, Snapshot, Tracker};

use super::cluster::Cluster;
use super::replies::{Access, Replies, Requests};

pub struct Exporter {
    pub cluster_name: Name,
    /// A change takes effect at the next restart.
    pub settings: Settings,
    pub access: Access,
    pub requests: Requests,
    /// `None` until the first poll, and after a restart.
    tracker: Option<Tracker>,
}

impl Exporter {
    pub fn new(settings: Settings) -> Self {
        Self {
            cluster_name: "simulated".into(),
            settings,
            access: Access::default(),
            requests: Requests::default(),
            tracker: None,
        }
    }

    pub fn polling_every(poll_interval: Duration) -> Self {
        Self::new(Settings { poll_interval, ..Settings::default() })
    }

    /// Forgets all history.
    pub fn restart(&mut self) {
        self.tracker = None;
    }

    /// Whether it has polled since it was last started.
    pub fn has_polled(&self) -> bool {
        self.tracker.is_some()
    }

    pub fn poll(&mut self, cluster: &mut Cluster) -> Snapshot {
        let tracker = self
            .tracker
            .get_or_insert_with(|| Tracker::new(self.cluster_name.clone(), self.settings.clone()));
        let mut replies = Replies::new(cluster, &self.access, &mut self.requests);
        tracker.poll(&mut replies).now_or_never().expect("the simulator answers at once")
    }

    /// As of the last poll.
    pub fn placement(&self, ahead: Duration) -> Placement {
        self.tracker.as_ref().expect("it has polled").placement(ahead)
    }

    /// Lets the cluster run for one poll interval, and polls it.
    pub fn tick(&mut self, cluster: &mut Cluster) -> Snapshot {
        cluster.run(self.settings.poll_interval);
        self.poll(cluster)
    }

    /// Ticks for `duration`, and returns the last snapshot.
    pub fn watch(&mut self, cluster: &mut Cluster, duration: Duration) -> Snapshot {
        let polls = duration.div_duration_f64(self.settings.poll_interval).ceil() as usize;
        (0..polls).map(|_| self.tick(cluster)).last().unwrap()
    }
}
