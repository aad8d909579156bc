//! `plimsoll dashboards`: writes the Grafana dashboards into a directory.

use std::fs;
use std::path::PathBuf;

use super::failure::Failure;
use super::terminal;
use crate::bundled::DASHBOARDS;

/// Write the Grafana dashboards
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plimsoll dashboards --out /var/lib/grafana/dashboards")]
pub(super) struct Args {
    /// The directory, which is created if need be. Earlier copies of these dashboards are replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn run(Args { out }: &Args) -> Result<(), Failure> {
    fs::create_dir_all(out).map_err(Failure::while_doing(&format!("cannot create {}", out.display())))?;
    for (name, json) in DASHBOARDS {
        let path = out.join(name);
        fs::write(&path, json).map_err(Failure::while_doing(&format!("cannot write {}", path.display())))?;
        terminal::print(|screen| screen.line(format!("Wrote {}", path.display())))?;
    }
    Ok(())
}
