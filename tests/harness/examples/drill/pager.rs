//! A real Alertmanager that runs the shipped example, and the receiver of its webhooks.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{fs, thread};

use harness::{Process, free_port, http_get, repository, scratch_dir};
use serde_json::Value;

use crate::say;

/// Where the example sends its webhooks.
const EXAMPLE_RECEIVER: &str = "127.0.0.1:5001";

/// What a pager or a ticket queue makes of Alertmanager's notifications: the first about a group of alerts
/// opens it, and later ones update it until it is resolved.
#[derive(Clone)]
pub struct Case {
    key: String,
    pub is_page: bool,
    pub cluster: String,
    pub group: Option<String>,
    pub topic: Option<String>,
    /// The alerts and their descriptions, as the first notification had them.
    pub text: String,
    pub alerts: BTreeSet<String>,
    pub updates: u32,
    pub opened: Instant,
    pub resolved: Option<Instant>,
}

pub struct Pager {
    pub address: String,
    cases: Arc<Mutex<Vec<Case>>>,
    _alertmanager: Process,
}

impl Pager {
    pub fn start() -> Self {
        let receiver = format!("127.0.0.1:{}", free_port());
        let listener = TcpListener::bind(&receiver).expect("a free port");
        let cases = Arc::new(Mutex::new(Vec::new()));
        let received = Arc::clone(&cases);
        thread::spawn(move || {
            for stream in listener.incoming() {
                match stream.and_then(receive) {
                    Ok(notification) => record(&mut received.lock().unwrap(), &notification),
                    Err(error) => say("pager", format!("Alertmanager will have to try again: {error}")),
                }
            }
        });

        let dir = scratch_dir("alertmanager");
        let example = fs::read_to_string(repository().join("alerts/alertmanager.example.yml")).unwrap();
        assert_eq!(example.matches("url:").count(), example.matches(EXAMPLE_RECEIVER).count());
        fs::write(dir.join("alertmanager.yml"), example.replace(EXAMPLE_RECEIVER, &receiver)).unwrap();
        let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
        let program = Some("alertmanager").filter(is_installed).unwrap_or("prometheus-alertmanager");
        let address = format!("127.0.0.1:{}", free_port());
        let mut alertmanager = Process::spawn(Command::new(program).current_dir(dir).args([
            "--config.file=alertmanager.yml",
            "--storage.path=data",
            "--cluster.listen-address=",
            &format!("--web.listen-address={address}"),
        ]));
        let ready = format!("http://{address}/-/ready");
        alertmanager.wait_until_ready(|| http_get(&ready, &[]).is_ok_and(|reply| reply.status == 200));
        say("drill", format!("Alertmanager is at http://{address}"));
        Self { address, cases, _alertmanager: alertmanager }
    }

    /// Every page and ticket so far.
    pub fn cases(&self) -> Vec<Case> {
        self.cases.lock().unwrap().clone()
    }
}

fn receive(stream: TcpStream) -> io::Result<Value> {
    let mut request = BufReader::new(&stream);
    let mut length = 0;
    for line in request.by_ref().lines() {
        match line?.to_lowercase().as_str() {
            "" => break,
            header => {
                if let Some(value) = header.strip_prefix("content-length:") {
                    length = value.trim().parse().map_err(io::Error::other)?;
                }
            }
        }
    }
    let notification = serde_json::from_reader(request.take(length))?;
    (&stream).write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")?;
    Ok(notification)
}

fn record(cases: &mut Vec<Case>, notification: &Value) {
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let alerts = notification["alerts"].as_array().expect("a list of alerts");
    let firing = || alerts.iter().filter(|alert| alert["status"] == "firing");
    let names: BTreeSet<_> = firing().map(|alert| string(&alert["labels"]["alertname"])).collect();
    let describe = |alert: &Value| {
        format!(
            "{}: {}\n{}\n",
            string(&alert["labels"]["alertname"]),
            string(&alert["annotations"]["summary"]),
            string(&alert["annotations"]["description"])
        )
    };
    let text: String = firing().map(describe).collect();
    let (key, receiver) = (string(&notification["groupKey"]), string(&notification["receiver"]));
    let subject = &notification["groupLabels"];

    let change = match cases.iter_mut().find(|case| case.key == key && case.resolved.is_none()) {
        Some(case) if names.is_empty() => {
            case.resolved = Some(Instant::now());
            "resolved"
        }
        Some(case) => {
            case.alerts.extend(names);
            case.updates += 1;
            "updated"
        }
        None if names.is_empty() => "resolved again",
        None => {
            cases.push(Case {
                key,
                is_page: receiver.ends_with("-pager"),
                cluster: string(&subject["kafka_cluster"]),
                group: subject["group"].as_str().map(str::to_owned),
                topic: subject["topic"].as_str().map(str::to_owned),
                text: text.clone(),
                alerts: names,
                updates: 0,
                opened: Instant::now(),
                resolved: None,
            });
            "OPENED"
        }
    };
    // A resolved notice repeats the last words of its alerts, which must not read as a new problem.
    let text = if text.is_empty() { alerts.iter().map(describe).collect() } else { text };
    say("pager", format!("{receiver} {change} {subject}\n{text}"));
}
