//! Runs the binary under test among the image's files, as its user, with a pod's volumes. It needs no container engine
//! and no release build, so it is quick enough for CI. `tests/release/` runs the real image.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use harness::{Page, Process, free_port, http_get, output_of, repository, scratch_dir, wait_for};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::Value;

use crate::BINARY;
use crate::tools::{items, only, text};

const POD_INDEX: &str = "metadata.labels['apps.kubernetes.io/pod-index']";
/// Those of a Strimzi cluster's CA while its key is being replaced.
const CA_SECRET_KEYS: [&str; 4] = ["ca.crt", "ca-2026-01-26T17-32-00Z.crt", "ca.p12", "ca.password"];

/// As in the Dockerfile.
const USER: u32 = 65532;

/// The image's files, with the binary under test in place of a release build.
pub static IMAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = scratch_dir("image").join("root");
    let architecture = output_of(Command::new("dpkg").arg("--print-architecture"));
    output_of(
        Command::new(repository().join("release/image-files")).args([BINARY, architecture.trim()]).arg(&root),
    );
    // What an engine adds to every container.
    fs::create_dir(root.join("proc")).unwrap();
    replace(&root.join("dev/null"), "");
    fs::set_permissions(root.join("dev/null"), Permissions::from_mode(0o666)).unwrap();
    replace(&root.join("etc/hosts"), "127.0.0.1 localhost\n");
    root
});

pub struct Container {
    root: PathBuf,
    entry_point: String,
    args: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Container {
    pub fn new(args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let root = scratch_dir("container").join("root");
        // Links and not copies, so `write` must replace a file and never change one.
        output_of(Command::new("cp").args(["--archive", "--link"]).arg(&*IMAGE).arg(&root));
        Self {
            root,
            entry_point: "/usr/local/bin/plimsoll".into(),
            args: args.into_iter().map(Into::into).collect(),
            variables: vec![("PATH".into(), "/usr/local/bin:/usr/bin".into())],
        }
    }

    /// The container of the chart's Deployment, or of the last pod of its StatefulSet.
    /// `secret` gives the content of a Secret's key. A Secret that is mounted whole has the `CA_SECRET_KEYS`.
    pub fn of_release(objects: &[Value], secret: impl Fn(&str, &str) -> String) -> Self {
        let is_workload = |object: &&Value| object["kind"] == "Deployment" || object["kind"] == "StatefulSet";
        let workload = &objects.iter().find(is_workload).expect("a workload")["spec"];
        let pod = &workload["template"]["spec"];
        let spec = only(items(&pod["containers"]), "name", "plimsoll");
        let variable = |env: &Value| {
            let value = match env["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
                Some(POD_INDEX) => (workload["replicas"].as_u64().unwrap() - 1).to_string(),
                _ => text(&env["value"]).to_owned(),
            };
            (text(&env["name"]).to_owned(), value)
        };
        let variables: Vec<_> = items(&spec["env"]).iter().map(variable).collect();
        let expand = |arg: &Value| {
            let substitute =
                |arg: String, (name, value): &(String, String)| arg.replace(&format!("$({name})"), value);
            variables.iter().fold(text(arg).to_owned(), substitute)
        };
        let mut container = Self::new(items(&spec["args"]).iter().map(expand));

        for mount in items(&spec["volumeMounts"]) {
            let path = Path::new(text(&mount["mountPath"]));
            let volume = only(items(&pod["volumes"]), "name", text(&mount["name"]));
            let is_mounted = |object: &&Value| {
                object["kind"] == "ConfigMap" && object["metadata"]["name"] == volume["configMap"]["name"]
            };
            for config_map in objects.iter().filter(is_mounted) {
                for (name, content) in config_map["data"].as_object().unwrap() {
                    container.write(path.join(name), text(content));
                }
            }
            if let Some(name) = volume["secret"]["secretName"].as_str() {
                let files = match items(&volume["secret"]["items"]) {
                    [] => CA_SECRET_KEYS.map(|key| (key, key)).into(),
                    chosen => {
                        Vec::from_iter(chosen.iter().map(|item| (text(&item["path"]), text(&item["key"]))))
                    }
                };
                container.mount_secret(path, files.into_iter().map(|(file, key)| (file, secret(name, key))));
            }
        }

        container.variables.extend(variables);
        container
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// As a pod's `command` does.
    pub fn set_entry_point(&mut self, program: &str) {
        self.entry_point = program.into();
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) {
        replace(&self.root.join(path.as_ref().strip_prefix("/").unwrap()), content);
    }

    /// As the kubelet does: each key is a link through `..data` into a dated directory.
    fn mount_secret<'a>(&self, path: &Path, keys: impl IntoIterator<Item = (&'a str, String)>) {
        const DATED: &str = "..2026_01_26_17_32_00.1";
        let mount = self.root.join(path.strip_prefix("/").unwrap());
        for (key, content) in keys {
            self.write(path.join(DATED).join(key), &content);
            symlink(Path::new("..data").join(key), mount.join(key)).unwrap();
        }
        symlink(DATED, mount.join("..data")).unwrap();
    }

    /// The entry point, with `first` before the container's own arguments.
    pub fn command(&self, first: &[&str]) -> Command {
        let mut command = Command::new("/usr/bin/unshare");
        let user = if geteuid().is_root() { ["--setuid", "--setgid"] } else { ["--map-user", "--map-group"] };
        command.env_clear().envs(self.variables.clone()).args(user.map(|flag| format!("{flag}={USER}")));
        command.args(["--pid", "--fork", "--kill-child", "--mount-proc", "--root"]).arg(&self.root);
        command.arg(&self.entry_point).args(first).args(&self.args);
        command
    }

    /// The network is the test's own, so the daemon listens on a free loopback port.
    pub fn start(&self) -> Daemon {
        self.start_with(&[])
    }

    /// For arguments that must come before all others.
    pub fn start_with(&self, first: &[&str]) -> Daemon {
        let address = format!("127.0.0.1:{}", free_port());
        let mut process =
            Process::spawn(&mut self.command(&[first, &["--web.listen-address", &address]].concat()));
        let url = format!("http://{address}");
        process.wait_until_ready(|| {
            http_get(&format!("{url}/-/ready"), &[]).is_ok_and(|reply| reply.status == 200)
        });
        Daemon { process, url }
    }
}

fn replace(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let new = path.with_added_extension("new");
    fs::write(&new, content).unwrap();
    fs::rename(new, path).unwrap();
}

pub struct Daemon {
    /// Its parent, which passes on its output and its exit status.
    pub process: Process,
    pub url: String,
}

impl Daemon {
    #[track_caller]
    pub fn wait_for(&self, what: &str, holds: impl Fn(&Page) -> bool) -> Page {
        wait_for(what, || {
            let page = Page::parse(http_get(&format!("{}/metrics", self.url), &[]).unwrap().text());
            if holds(&page) { Ok(page) } else { Err(self.process.log_tail()) }
        })
    }

    /// Its process id, seen from outside.
    pub fn id(&self) -> String {
        output_of(Command::new("pgrep").args(["--parent", &self.process.id().to_string()])).trim().to_owned()
    }
}

/// Killing the parent is not enough: a process that has changed its user no longer dies with it.
impl Drop for Daemon {
    fn drop(&mut self) {
        if self.process.exit_status().is_none() {
            let group = Pid::from_raw(self.process.id() as i32).expect("a process id");
            kill_process_group(group, Signal::KILL).expect("the group exists");
        }
    }
}
