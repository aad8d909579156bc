//! How somebody else reaches the cluster that Plimsoll watches. Suggested commands are built from this.

/// It holds addresses and paths, and never a secret, because it is shown on the status page.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The flags, with their values, that make a `plimsoll` command use this cluster.
    pub flags: Vec<(&'static str, String)>,
    /// Whether TLS or SASL settings came from variables or from kafka_exporter's flags, which `flags` leaves out.
    pub flags_lack_login: bool,
    /// Separated by commas.
    pub bootstrap_servers: String,
    /// What Kafka's own tools need in order to connect.
    pub tool_login: ToolLogin,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ToolLogin {
    /// The cluster is plaintext and anonymous.
    #[default]
    NotNeeded,
    /// The absolute path of the client properties file that Plimsoll uses.
    Properties(String),
    /// The cluster needs TLS or SASL, and Plimsoll has those settings in a form that Kafka's tools cannot read.
    Unknown,
}
