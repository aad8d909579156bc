//! Podman with storage of its own, into which the released image is loaded.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Process, output_of, scratch_dir};

use crate::released;

/// Settings that also work inside a container or a small virtual machine.
const SETTINGS: &str = r#"
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
log_driver = "k8s-file"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"#;

pub struct Podman {
    dir: PathBuf,
    /// The image's id.
    pub image: String,
}

impl Podman {
    pub fn with_image(architecture: &str) -> Self {
        let mut podman = Self { dir: scratch_dir("podman"), image: String::new() };
        fs::write(podman.dir.join("containers.conf"), SETTINGS).unwrap();
        let archive = format!("oci-archive:{}", released("-image.oci.tar").display());
        podman.image = podman.output(["pull", "--quiet", "--arch", architecture, &archive]).trim().to_owned();
        podman
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new("podman");
        command.env("CONTAINERS_CONF", self.dir.join("containers.conf")).arg("--storage-driver=vfs");
        for (flag, name) in [("--root", "root"), ("--runroot", "run"), ("--tmpdir", "tmp")] {
            command.arg(flag).arg(self.dir.join(name));
        }
        command.args(args);
        command
    }

    #[track_caller]
    pub fn output(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        output_of(&mut self.command(args))
    }

    /// `podman run` with nothing that the image should not need. The broker is on the host's loopback.
    pub fn run(&self, options: &[&str], args: &[&str]) -> Command {
        let mut command = self.command(["run", "--pull=never", "--network=host", "--cap-drop=all"]);
        command.args(["--read-only", "--read-only-tmpfs=false", "--security-opt=no-new-privileges"]);
        command.arg("--env=AWS_EC2_METADATA_DISABLED=true").args(options).arg(&self.image).args(args);
        command
    }

    pub fn start(&self, options: &[&str], args: &[&str]) -> Process {
        Process::spawn(&mut self.run(options, args))
    }
}

/// Containers are not children of this process, so they would outlive it.
impl Drop for Podman {
    fn drop(&mut self) {
        for kind in ["pod", "container"] {
            self.command([kind, "rm", "--all", "--force", "--time=0"]).output().ok();
        }
    }
}

/// The option that mounts a copy of `file`, which the image's user may read.
pub fn mount(file: &Path, inside: &str) -> String {
    let copy = scratch_dir("mount").join("file");
    fs::copy(file, &copy).unwrap();
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o644)).unwrap();
    format!("--volume={}:{inside}:ro", copy.display())
}
