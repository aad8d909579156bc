//! Works out which flags would lead another process to the same cluster, for the commands that Plimsoll suggests.

use std::path;

use super::address::Address;
use super::resolved::ClusterConfig;
use super::schema::SECURITY_SECTIONS;
use super::security::Security;
use super::tree::Table;
use crate::model::{Access, ToolLogin};

/// Where one cluster's settings came from.
pub(super) struct Origin<'a> {
    /// The config file, unless it does not have this cluster.
    pub file: Option<&'a str>,
    /// Whether the cluster stands under `clusters`, where a command chooses it by its name.
    pub is_named: bool,
    /// The cluster's settings from the file alone.
    pub in_file: Table,
    /// Its settings from variables and flags, which beat the file.
    pub overrides: Table,
}

/// For a cluster that is given by its addresses alone.
pub(super) fn by_address(servers: &[Address]) -> Access {
    let servers = Vec::from_iter(servers.iter().map(ToString::to_string)).join(",");
    Access {
        flags: vec![("--bootstrap-server", servers.clone())],
        bootstrap_servers: servers,
        ..Access::default()
    }
}

/// The file is preferred to the addresses, because it also has the objectives, capacities and filters.
/// `settings` are the cluster's settings from all sources.
pub(super) fn resolve(cluster: &ClusterConfig, settings: &Table, origin: &Origin) -> Access {
    let by_address = by_address(&cluster.bootstrap_servers);
    let properties = settings.get("command_config").and_then(|path| reusable(&path.to_string()));
    let file = origin.file.and_then(reusable);
    let is_in_file =
        |key: &str| file.is_some() && origin.in_file.contains_key(key) && !origin.overrides.contains_key(key);

    let mut flags = Vec::from_iter(file.clone().map(|file| ("--config", file)));
    if origin.is_named && file.is_some() {
        flags.push(("--cluster-name", cluster.name.clone()));
    }
    if !is_in_file("bootstrap_servers") {
        flags.extend(by_address.flags);
    }
    if !is_in_file("command_config") {
        flags.extend(properties.clone().map(|path| ("--command-config", path)));
    }

    let tool_login = match properties {
        _ if cluster.security == Security::default() => ToolLogin::NotNeeded,
        Some(path) => ToolLogin::Properties(path),
        None => ToolLogin::Unknown,
    };
    let mut login_keys =
        SECURITY_SECTIONS.iter().chain(&["command_config"]).filter(|key| settings.contains_key(**key));
    let flags_lack_login = tool_login == ToolLogin::Unknown && login_keys.any(|key| !is_in_file(key));
    Access { flags, flags_lack_login, bootstrap_servers: by_address.bootstrap_servers, tool_login }
}

/// The absolute path of a file that another process can open too, which a pipe such as /dev/fd/63 is not.
fn reusable(file: &str) -> Option<String> {
    let path = path::absolute(file).ok().filter(|path| path.is_file() && !path.starts_with("/dev/fd"))?;
    path.into_os_string().into_string().ok().filter(|path| path != "/dev/stdin")
}
