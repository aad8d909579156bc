//! The cluster that a command works on, from which all its clients are made.

use super::Error;
use crate::collect::Poller;
use crate::config::ClusterConfig;
use crate::kafka::{Admin, Binding, Connector, Timeouts};
use crate::telemetry::{ClusterTelemetry, Telemetry};

/// Is told what is being done, such as "Validating orders", whenever that changes.
pub type OnProgress<'a> = &'a dyn Fn(&str);

pub struct Cluster {
    /// A command may narrow this before it asks for a poller.
    pub config: ClusterConfig,
    telemetry: ClusterTelemetry,
    /// Shared by the clients, so that a change is never checked on one cluster and made on another.
    binding: Binding,
}

impl Cluster {
    /// Connects to nothing yet.
    pub fn new(config: ClusterConfig) -> Self {
        Self { telemetry: Telemetry::new().cluster(&config.name), binding: Binding::default(), config }
    }

    pub(super) fn connector(&self) -> Result<Connector, Error> {
        let connector =
            Connector::new(&self.config.security, &self.config.client_id, self.telemetry.clone())?;
        Ok(connector.with_binding(self.binding.clone()))
    }

    pub(super) fn admin(&self) -> Result<Admin, Error> {
        let timeout = self.config.request_timeout;
        self.admin_with(Timeouts { step: timeout, after_timeout: timeout })
    }

    pub(super) fn admin_with(&self, timeouts: Timeouts) -> Result<Admin, Error> {
        Ok(Admin::new(self.connector()?, &self.config.bootstrap_servers, timeouts))
    }

    pub fn poller(&self) -> Result<Poller, Error> {
        Ok(Poller::for_command(self.config.clone(), self.telemetry.clone(), self.binding.clone())?)
    }

    /// For a command that only watches. Like the daemon, it follows a cluster that is rebuilt.
    pub fn watching_poller(&self) -> Result<Poller, Error> {
        Ok(Poller::new(self.config.clone(), self.telemetry.clone())?)
    }
}
