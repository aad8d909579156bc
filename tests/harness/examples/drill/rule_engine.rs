//! What scrapes Plimsoll and evaluates a copy of the shipped rules: Prometheus, or VictoriaMetrics with vmalert.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Process, Prometheus, Signal, free_port, http_get, repository, scratch_dir, wait_until};
use serde_json::{Value, json};

use crate::pager::Pager;
use crate::say;
use crate::site::INTERVAL;

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Prometheus,
    VictoriaMetrics,
}

enum Servers {
    Prometheus(Prometheus),
    VictoriaMetrics { _storage: Process, vmalert: Process },
}

pub struct RuleEngine {
    servers: Servers,
    /// Where the server that evaluates the rules lists them.
    rules_url: String,
    rules: PathBuf,
}

impl RuleEngine {
    pub fn start(backend: Backend, pager: &Pager, targets: &[String]) -> Self {
        let rules = scratch_dir("rules");
        copy_rules(&rules, |text| text);
        let files = rules.join("*.rules.yml");
        let (servers, url) = match backend {
            Backend::Prometheus => {
                let builder =
                    Prometheus::builder().rules(files).interval(INTERVAL).alertmanager(&pager.address);
                let prometheus =
                    targets.iter().fold(builder, |builder, target| builder.target(target)).start();
                let url = prometheus.url().to_owned();
                (Servers::Prometheus(prometheus), url)
            }
            Backend::VictoriaMetrics => {
                let (dir, seconds) = (scratch_dir("victoriametrics"), format!("{}s", INTERVAL.as_secs()));
                let job = json!({ "job_name": "plimsoll", "static_configs": [{ "targets": targets }] });
                let config = json!({ "global": { "scrape_interval": seconds }, "scrape_configs": [job] });
                fs::write(dir.join("scrape.yml"), config.to_string()).unwrap();
                let mut command = Command::new("victoria-metrics");
                let (storage, data) = serve(command.current_dir(dir).arg("-promscrape.config=scrape.yml"));
                say("drill", format!("VictoriaMetrics is at {data}"));
                let (vmalert, url) = serve(Command::new("vmalert").args([
                    format!("-rule={}", files.display()),
                    format!("-evaluationInterval={seconds}"),
                    format!("-datasource.url={data}"),
                    format!("-remoteWrite.url={data}"),
                    format!("-remoteRead.url={data}"),
                    format!("-notifier.url=http://{}", pager.address),
                ]));
                (Servers::VictoriaMetrics { _storage: storage, vmalert }, url)
            }
        };
        say("drill", format!("The rules are evaluated at {url}"));
        Self { servers, rules_url: format!("{url}/api/v1/rules"), rules }
    }

    /// Adds a label to every alert, as the chart's `alertLabels` does, and reloads.
    pub fn add_alert_label(&self) {
        copy_rules(&self.rules, |text| {
            text.replace("  severity: ", "  routing: kafka\n          severity: ")
        });
        match &self.servers {
            Servers::Prometheus(prometheus) => prometheus.reload(),
            Servers::VictoriaMetrics { vmalert, .. } => vmalert.signal(Signal::HUP),
        }
        wait_until("the rules to be reloaded", || {
            self.rules().iter().any(|rule| rule["labels"]["routing"] == "kafka")
        });
    }

    /// The rules whose last evaluation failed, with the reason.
    pub fn errors(&self) -> Vec<String> {
        let failed = self.rules().into_iter().filter(|rule| rule["health"] == "err");
        failed.map(|rule| format!("the rule {} fails: {}", rule["name"], rule["lastError"])).collect()
    }

    fn rules(&self) -> Vec<Value> {
        let reply = http_get(&self.rules_url, &[]).expect("it is running").json();
        let groups = reply["data"]["groups"].as_array().expect("a list").iter();
        groups.flat_map(|group| group["rules"].as_array().expect("a list").clone()).collect()
    }
}

fn copy_rules(to: &Path, edit: fn(String) -> String) {
    for entry in fs::read_dir(repository().join("alerts")).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().ends_with(".rules.yml") {
            fs::write(to.join(entry.file_name()), edit(fs::read_to_string(entry.path()).unwrap())).unwrap();
        }
    }
}

/// Starts one of VictoriaMetrics's programs, and returns it with its URL.
fn serve(command: &mut Command) -> (Process, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let mut process = Process::spawn(command.arg(format!("-httpListenAddr={address}")));
    let url = format!("http://{address}");
    process
        .wait_until_ready(|| http_get(&format!("{url}/health"), &[]).is_ok_and(|reply| reply.status == 200));
    (process, url)
}
