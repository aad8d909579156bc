//! Plays incidents side by side, and counts the pages and tickets that they cause.

use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use harness::wait_for_within;

use crate::incidents::{self, Running};
use crate::on_call::{Expected, OnCall};
use crate::pager::{Case, Pager};
use crate::rule_engine::{Backend, RuleEngine};
use crate::site::{Cluster, Daemon};
use crate::{MINUTE, company};

/// How long a second page is waited for, after the last incident has ended.
const AFTERMATH: Duration = Duration::from_secs(2 * 60);
/// The incident that only the company drill has: a service dies while Plimsoll restarts.
const RESTART: &str = "restart";

/// Returns what went wrong.
pub fn incidents(names: &[&str]) -> Vec<String> {
    run(names, Backend::Prometheus)
}

/// Every incident among a company's other groups, across a restart of Plimsoll and an edit of the rules.
pub fn company(backend: Backend) -> Vec<String> {
    run(&[&incidents::NAMES[..], &[RESTART]].concat(), backend)
}

fn run(names: &[&str], backend: Backend) -> Vec<String> {
    let (pager, has_company) = (Pager::start(), names.contains(&RESTART));
    // Alertmanager makes one incident of a cluster's disks and brokers, so the lost broker has its own.
    let shop = names.iter().any(|&name| name != "broker").then(|| Cluster::start("shop", 1).with_connect());
    let bank = names.contains(&"broker").then(|| Cluster::start("bank", 2));
    let company = shop.as_ref().filter(|_| has_company);
    let _events = company.map(|shop| company::prepare(&shop.kafka));
    let (shop, bank) = (shop.as_ref().map(Daemon::start), bank.as_ref().map(Daemon::start));
    let daemons: Vec<_> = shop.iter().chain(&bank).collect();
    let targets: Vec<_> = daemons.iter().map(|daemon| daemon.exporter().address().to_owned()).collect();
    let rules = RuleEngine::start(backend, &pager, &targets);

    let faults = Mutex::new(Vec::new());
    let rota = names.iter().map(|&incident| {
        let expected = match incident {
            RESTART => Expected { is_page: true, group: Some("search"), topic: None },
            _ => incidents::named(incident).1,
        };
        let daemon = if incident == "broker" { &bank } else { &shop }.as_ref().expect("it was started");
        // vmalert evaluates half a minute late, and each recorded series reaches the next rule a round later.
        let slack = if backend == Backend::VictoriaMetrics { 2 * MINUTE } else { Duration::ZERO };
        OnCall { incident, expected, cluster: daemon.cluster, daemon, slack, pager: &pager, faults: &faults }
    });
    let rota: Vec<_> = rota.collect();
    let play = |on_call: &OnCall| match on_call.incident {
        RESTART => restart(on_call, &rota, &daemons, &rules),
        name => incidents::named(name).0(on_call),
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        let (_running, until_dropped) = mpsc::channel();
        if let Some(shop) = company {
            scope.spawn(move || company::run(shop, until_dropped));
        }
        let playing: Vec<_> = rota.iter().map(|on_call| scope.spawn(|| play(on_call))).collect();
        let outcomes = playing.into_iter().map(|thread| thread.join()).collect();
        thread::sleep(AFTERMATH);
        outcomes
    });

    let cases = pager.cases();
    for (on_call, outcome) in rota.iter().zip(&outcomes) {
        match cases.iter().filter(|case| on_call.is_mine(case)).collect::<Vec<_>>()[..] {
            _ if outcome.is_err() => on_call.fail("it did not reach its end; the reason is above".into()),
            [page] => on_call.say(&format!("one case, with {} updates: {:?}", page.updates, page.alerts)),
            ref pages => on_call.fail(format!("{} pages or tickets", pages.len())),
        }
    }
    let mut faults = faults.lock().unwrap().clone();
    faults.extend(strays(&cases, &rota, has_company));
    faults.extend(rules.errors());
    faults
}

/// Pages, and tickets of groups and topics, that nothing explains, and a ticket that is missing.
fn strays(cases: &[Case], rota: &[OnCall], has_company: bool) -> Vec<String> {
    let is_expected = |case: &Case| {
        case.group.as_deref() == Some(company::DEAD_BEFORE_INSTALL)
            && case.alerts.contains("KafkaGroupStopped")
    };
    let is_explained = |case: &Case| {
        let is_ticket_of_cluster = !case.is_page && case.group.is_none() && case.topic.is_none();
        is_ticket_of_cluster || is_expected(case) || rota.iter().any(|on_call| on_call.is_mine(case))
    };
    let unexplained = cases.iter().filter(|case| !is_explained(case));
    let mut faults: Vec<_> =
        unexplained.map(|case| format!("no incident explains this: {}", case.text)).collect();
    let tickets = cases.iter().filter(|case| is_expected(case)).count();
    if has_company && tickets != 1 {
        faults.push(format!("the consumer that was dead before the install got {tickets} tickets"));
    }
    faults
}

/// While the other groups' pages are open, the rules are edited and Plimsoll is restarted. A service dies just then,
/// so that only Prometheus knows it to be one.
fn restart(on_call: &OnCall, rota: &[OnCall], daemons: &[&Daemon], rules: &RuleEngine) -> Running {
    let (traffic, consumer) = incidents::healthy_group(on_call, "queries");
    let others = || rota.iter().filter(|other| other.expected.group.is_some() && other.incident != RESTART);
    wait_for_within(25 * MINUTE, "the other groups' pages", || {
        others().find(|other| other.page().is_none()).map_or(Ok(()), |other| Err(other.incident))
    });
    on_call.say("adding a label to every alert, and restarting Plimsoll");
    rules.add_alert_label();
    thread::scope(|scope| {
        for daemon in daemons {
            scope.spawn(|| daemon.restart());
        }
        incidents::stop_and_start_again(on_call, "queries", consumer, traffic)
    })
}
