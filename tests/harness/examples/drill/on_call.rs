//! The person who is woken by one incident: they read the page, type what the runbook says, and wait.

use std::fs;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use harness::{repository, wait_for_within};

use crate::pager::{Case, Pager};
use crate::site::{self, Cluster, Daemon};
use crate::{MINUTE, clock, say};

const PATIENCE: Duration = Duration::from_secs(25 * 60);
/// From the page to the first command.
const WAKING: Duration = MINUTE;

/// A page or a ticket about a group, about a topic, or else about the cluster's brokers and disks.
#[derive(Clone, Copy)]
pub struct Expected {
    pub is_page: bool,
    pub group: Option<&'static str>,
    pub topic: Option<&'static str>,
}

pub struct OnCall<'a> {
    pub incident: &'a str,
    pub expected: Expected,
    pub cluster: &'a Cluster,
    pub daemon: &'a Daemon<'a>,
    /// How much later than Prometheus the back end is allowed to page.
    pub slack: Duration,
    pub pager: &'a Pager,
    pub faults: &'a Mutex<Vec<String>>,
}

impl OnCall<'_> {
    pub fn is_mine(&self, case: &Case) -> bool {
        let Expected { is_page, group, topic } = self.expected;
        case.cluster == self.cluster.name
            && (case.is_page, case.group.as_deref(), case.topic.as_deref()) == (is_page, group, topic)
    }

    pub fn say(&self, what: &str) {
        say(self.incident, what);
    }

    /// Call as the trouble begins. Returns once they are at their desk.
    pub fn sleep_until_paged(&self, trouble: &str, page_says: &[&str]) {
        self.sleep_until_paged_within(PATIENCE, trouble, page_says);
    }

    pub fn sleep_until_paged_within(&self, limit: Duration, trouble: &str, page_says: &[&str]) {
        self.say(trouble);
        let began = Instant::now();
        let page = wait_for_within(PATIENCE, "a page", || self.page().ok_or("none"));
        let after = page.opened.saturating_duration_since(began);
        self.say(&format!("paged after {}", clock(after)));
        if after > limit + self.slack {
            self.fail(format!("the page took longer than {}", clock(limit + self.slack)));
        }
        self.expect("the page", &page.text, page_says);
        std::thread::sleep(WAKING);
        let findings = self.daemon.exporter().get("/api/v1/findings").json();
        for finding in findings["items"].as_array().expect("a list") {
            let subject = ["group", "topic"].map(|key| finding["subject"][key].as_str());
            if subject == [self.expected.group, self.expected.topic] {
                self.say(&format!("the status page says {} {}", finding["summary"], finding["action"]));
            }
        }
    }

    /// Call once the cause is fixed.
    pub fn wait_until_resolved(&self) {
        let fixed = Instant::now();
        let resolved = wait_for_within(PATIENCE, "the page to be resolved", || {
            self.page().and_then(|page| page.resolved).ok_or("it is open")
        });
        match resolved.checked_duration_since(fixed) {
            Some(after) => self.say(&format!("resolved {} after the fix", clock(after))),
            None => self.fail("the page ended before the fix".into()),
        }
    }

    /// Runs a command that the runbooks hold word for word, with its blanks filled in, and returns its output.
    pub fn run(&self, template: &str, blanks: &[(&str, &str)], output_says: &[&str]) -> String {
        let runbooks = fs::read_to_string(repository().join("docs/runbooks.md")).unwrap();
        self.expect("the runbook", &runbooks, &[template]);
        let line = blanks.iter().fold(template.to_owned(), |line, (blank, value)| line.replace(blank, value));
        let (program, args) = line.split_once(' ').expect("a command with arguments");
        let servers = format!("--bootstrap-server {}", self.cluster.kafka.bootstrap());
        let (path, args) = match program {
            "plimsoll" => (site::plimsoll(), format!("{args} {servers}")),
            _ => (self.cluster.scripts.join(program), format!("{servers} {args}")),
        };
        let mut command = Command::new(path);
        command.args(args.split(' ')).env("AWS_EC2_METADATA_DISABLED", "true");
        let output = command.output().expect("the tool runs");
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        self.say(&format!("$ {line}\n{text}{}", String::from_utf8_lossy(&output.stderr)));
        // Plimsoll's commands end with 1 when they find the problem that they were run to find.
        if !(output.status.success() || program == "plimsoll" && output.status.code() == Some(1)) {
            self.fail(format!("`{line}` ended with {}", output.status));
        }
        self.expect(&format!("`{line}`"), &text, output_says);
        text
    }

    pub fn fail(&self, fault: String) {
        self.faults.lock().unwrap().push(format!("{}: {fault}", self.incident));
    }

    fn expect(&self, source: &str, text: &str, phrases: &[&str]) {
        for phrase in phrases.iter().filter(|&phrase| !text.contains(phrase)) {
            self.fail(format!("{source} does not say {phrase:?}"));
        }
    }

    pub fn page(&self) -> Option<Case> {
        self.pager.cases().into_iter().find(|case| self.is_mine(case))
    }
}
