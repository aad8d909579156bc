//! When the daemon polls.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::background::Wait;
use super::poller::Poller;
use crate::config::ClusterConfig;
use crate::model::Snapshot;

/// Polls at the configured interval until it is dropped, or the sender of `configs` is.
pub async fn run(
    mut poller: Poller,
    mut configs: watch::Receiver<ClusterConfig>,
    publish: impl Fn(Snapshot),
) {
    loop {
        let started = Instant::now();
        let scope = poller.config().compat.scope();
        publish(poller.poll_with(Wait::Briefly, scope).await);
        let ended = Instant::now();
        tracing::debug!(seconds = (ended - started).as_secs_f64(), "poll ended");
        loop {
            tokio::select! {
                () = sleep_until(next_poll(started, ended, poller.config().model.poll_interval)) => break,
                changed = configs.changed() => {
                    if changed.is_err() {
                        return;
                    }
                    let config = configs.borrow_and_update().clone();
                    if let Err(error) = poller.reconfigure(config) {
                        tracing::error!(%error, "keeping this cluster's earlier configuration");
                    }
                }
            }
        }
    }
}

/// Polls that were missed are not made up for, and brokers get a pause even after an overrun.
fn next_poll(started: Instant, ended: Instant, interval: Duration) -> Instant {
    (started + interval).max(ended + interval / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overrun_is_followed_by_a_pause_and_not_by_the_polls_it_missed() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        assert_eq!(next_poll(start, start + second, second * 10), start + second * 10);
        assert_eq!(next_poll(start, start + second * 35, second * 10), start + second * 36);
    }
}
