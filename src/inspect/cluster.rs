//! The cluster that a command works on, from which all its clients are made.

use std::time::Duration;

use super::Error;
use crate::collect::Poller;
use crate::config::ClusterConfig;
use crate::kafka::{Admin, Binding, Connector, MetadataOptions, Timeouts};
use crate::telemetry::{ClusterTelemetry, Telemetry};

/// Is told what is being done, such as "Validating orders", whenever that changes.
pub type OnProgress<'a> = &'a dyn Fn(&str);

pub struct Cluster {
    /// A command may narrow this before it asks for a poller.
    pub config: ClusterConfig,
    pub(super) telemetry: ClusterTelemetry,
    /// Shared by the clients, so that a change is never checked on one cluster and made on another.
    binding: Binding,
}

impl Cluster {
    /// Connects to nothing yet.
    pub fn new(config: ClusterConfig) -> Self {
        Self { telemetry: Telemetry::new().cluster(&config.name), binding: Binding::default(), config }
    }

    pub(super) fn connector(&self) -> Result<Connector, Error> {
        Ok(Connector::bound(&self.config, &self.telemetry, &self.binding)?)
    }

    pub(super) fn admin(&self, options: MetadataOptions) -> Result<Admin, Error> {
        self.admin_with_timeout(self.config.request_timeout, options)
    }

    pub(super) fn admin_with_timeout(
        &self,
        step: Duration,
        options: MetadataOptions,
    ) -> Result<Admin, Error> {
        let timeouts = Timeouts { step, after_timeout: self.config.request_timeout };
        Ok(Admin::new(self.connector()?, &self.config.bootstrap_servers, timeouts, options))
    }

    pub fn poller(&self) -> Result<Poller, Error> {
        Ok(Poller::with_binding(self.config.clone(), self.telemetry.clone(), Some(self.binding.clone()))?)
    }

    /// For a command that only watches. Like the daemon, it follows a cluster that is rebuilt.
    pub fn watching_poller(&self) -> Result<Poller, Error> {
        Ok(Poller::new(self.config.clone(), self.telemetry.clone())?)
    }
}
