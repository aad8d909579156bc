//! Reads, in the background, how long brokers keep a stopped group's offsets.
//!
//! It is no collector. Its ACL is optional and hosted services hide the setting, so a failure must raise no alert.

use std::time::Duration;

use super::background::{BackgroundRequest, Wait};
use crate::kafka::Admin;
use crate::model::BackgroundReply;

#[derive(Default)]
pub(super) struct OffsetsRetention {
    request: BackgroundRequest<Option<Duration>>,
    has_logged: bool,
}

impl OffsetsRetention {
    pub(super) fn start(&mut self, admin: &Admin) {
        if let Some(broker) = admin.any_broker().filter(|_| !self.request.is_running()) {
            self.request.start(admin, broker, move |link| Box::pin(link.offsets_retention(broker)));
        }
    }

    /// No poll waits for it, because the deadlines that it gives are days away.
    pub(super) async fn finish(&mut self) -> Option<BackgroundReply> {
        let outcome = self.request.finish(Wait::No).await?.outcome;
        // The next request is minutes away, so the connection is closed.
        self.request = BackgroundRequest::default();
        let cause = match outcome {
            Ok(Some(retention)) => {
                self.has_logged = false;
                return Some(BackgroundReply::OffsetsRetention(retention));
            }
            Ok(None) => "the broker does not give it".to_owned(),
            Err(error) => error.to_string(),
        };
        if !std::mem::replace(&mut self.has_logged, true) {
            tracing::info!(
                cause,
                "cannot read offsets.retention.minutes, which needs DescribeConfigs on the cluster; \
                 warnings of expiring offsets assume 7 days"
            );
        }
        None
    }
}
