//! The page as a person meets it.

use std::collections::BTreeSet;
use std::time::Duration;

use harness::wait_until;
use plimsoll::model::{Snapshot, Status, Timestamp};
use serde_json::json;

use crate::browser::{Browser, ENTER, TAB};
use crate::fixture::{NOW, cluster, eventful, reader};
use crate::site::{Site, cluster_of, crowd, odd_names};

const NAMES: &str = "tbody td:first-child a";

/// The lowest ratio, as WCAG defines it, between any text on the page and what is behind it.
const WORST_CONTRAST: &str = r"(() => {
    const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = e => (c => c == 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
    const ratios = [...document.body.querySelectorAll('*')].filter(e => e.innerText)
        .map(e => light(getComputedStyle(e).color) / light(behind(e)));
    return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
})()";

/// An eventful cluster, five minutes after a calmer poll.
fn site_with_history() -> Site {
    let mut earlier = Snapshot { taken_at: NOW - Duration::from_secs(300), ..eventful() };
    earlier.groups[0].wait = Some(Duration::from_secs(120));
    earlier.disks.log_dirs[0].fullness.as_mut().unwrap().available_bytes = 30 << 30;
    let site = Site::showing([earlier.clone()]);
    wait_until("the first poll to enter the history", || {
        // Too soon for a point of its own, so the plot shows only once the earlier poll is one.
        site.store
            .publish(Snapshot { taken_at: earlier.taken_at + Duration::from_secs(1), ..earlier.clone() });
        let plotted = site.get("/?group=billing").text().contains("<figure>");
        site.store.publish(if plotted { eventful() } else { earlier.clone() });
        plotted
    });
    site
}

#[test]
fn the_first_screen_says_what_is_wrong_and_leads_to_it_behind_a_path_prefix() {
    let (site, browser) = (site_with_history(), Browser::take());
    let url = site.behind("/tools/plimsoll");
    browser.open(&url);
    assert_eq!(browser.heading(), "13 problems, 7 critical");
    let sentences = browser.texts(".summary");
    assert_eq!(
        sentences[0],
        "1 partition of accounts is without a leader and can be neither read nor written."
    );
    assert!(sentences.iter().any(|text| text.starts_with("Disk fullness is unknown on broker 2")));
    assert_eq!(browser.texts(".action").len(), sentences.len());
    let links = browser.each("a", "href");
    assert!(links.iter().all(|link| link.starts_with(&url)), "{links:?}");

    browser.follow("billing has committed 12 records past the end of orders");
    assert_eq!(browser.heading(), "billing");
    let cells = browser.texts("[aria-label=Partitions] td");
    assert_eq!(cells[..6], ["orders/0", "4,100", "13 min", "4900", "9000", "second 10.0.0.7"]);
    assert_eq!(cells[6..9], ["orders/1", "100", "unknown"]);
    assert_eq!(browser.each("figure title", "textContent"), ["Wait: 2 min 5 min ago, 10 min now"]);

    browser.follow("Overview");
    browser.follow("Broker 1 /var/lib/kafka is 83% full and fills in about 2.3 h");
    assert_eq!(browser.texts(".key"), ["measured", "alert level, 80%", "forecast, full in 2.3 h"]);
    browser.follow("orders");
    assert_eq!((browser.heading(), browser.fact("Size")), ("orders".into(), "18 GiB".into()));
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);
    assert_eq!(browser.complaints(), json!([]));

    browser.follow("Metrics");
    assert!(browser.texts("body")[0].contains("plimsoll_up{kafka_cluster=\"east\"} 1"));
}

#[test]
fn any_name_stays_text_and_leads_to_its_own_page() {
    let names = odd_names();
    let groups = names.iter().zip(1..).map(|(name, wait)| reader(name, 1, Status::Stopped, wait)).collect();
    let (site, browser) = (Site::showing([cluster_of("<i>east</i>", groups)]), Browser::take());
    let check = || {
        assert_eq!(browser.evaluate("document.querySelectorAll('script, img, i').length"), 0);
        assert_eq!(browser.evaluate("/[\\0\\u202e]/.test(document.body.textContent)"), false);
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    };
    browser.emulate(360, "light");
    browser.open(&site.url("/"));
    check();
    browser.open(&site.url("/?view=groups&sort=wait&order=asc"));
    browser.screenshot("odd-names");
    check();
    let (links, shown) = (browser.each(NAMES, "href"), browser.texts(NAMES));
    assert_eq!(shown[..4], names[..4]);
    assert_eq!(shown[4], r"two\nlines\u0000\u202ereversed");
    assert_eq!(links.len(), names.len());
    for ((link, shown), wait) in links.iter().zip(shown).zip(1..) {
        browser.open(link);
        assert_eq!((browser.heading(), browser.texts("dd")[1].clone()), (shown, format!("{wait} s")));
        check();
    }

    let typed = harness::percent_encode(&names[1]);
    browser.open(&site.url(&format!("/?view=groups&search={typed}")));
    assert_eq!(browser.each("[type=search]", "value"), names[1..2]);
    assert_eq!(browser.texts(NAMES), names[1..2]);
    check();
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn sixty_five_thousand_groups_are_searched_sorted_and_paged_by_keyboard_alone() {
    let (site, browser) = (Site::showing([crowd(65_000)]), Browser::take());
    let tab_to = |selector: &str| {
        let arrived = (0..100).any(|_| {
            browser.press(TAB);
            browser.evaluate(&format!("document.activeElement.matches({})", json!(selector))) == true
        });
        assert!(arrived, "Tab never reaches {selector}");
        assert_eq!(browser.evaluate("getComputedStyle(document.activeElement).outlineStyle"), "solid");
    };
    let enter = || browser.navigating(|| browser.press(ENTER));
    assert!(site.get("/").body.len() < 50_000);
    browser.open(&site.url("/?view=groups"));
    browser.screenshot("crowd");
    assert_eq!(browser.texts(NAMES)[..2], ["app-64999", "app-63999"]);
    assert_eq!(browser.texts(".pager span"), ["1 to 50 of 65,000"]);

    tab_to(".skip");
    browser.press(ENTER);
    tab_to("[type=search]");
    browser.press("APP-123");
    enter();
    assert_eq!((browser.heading(), browser.texts(NAMES)[0].as_str()), ("100 groups".into(), "app-12399"));
    tab_to("th:first-child a");
    enter();
    assert_eq!(browser.texts("[aria-sort=ascending]"), ["Group"]);
    browser.press(&TAB.repeat(60));
    tab_to("[rel=next]");
    enter();
    assert_eq!(browser.texts(NAMES)[0], "app-12350");
    assert_eq!(browser.texts(".pager a"), ["Previous"]);
}

#[test]
fn every_screen_fits_a_phone_and_is_legible_in_light_and_dark() {
    let (site, browser) = (site_with_history(), Browser::take());
    let screens = [
        ("overview", "/"),
        ("groups", "/?view=groups"),
        ("group", "/?group=billing"),
        ("topics", "/?view=topics"),
        ("topic", "/?topic=orders"),
        ("disks", "/?view=disks"),
        ("disk", "/?broker=1&dir=/var/lib/kafka"),
    ];
    let mut backgrounds = BTreeSet::new();
    for (name, path) in screens {
        browser.open(&site.url(path));
        for (width, theme) in [(1200, "light"), (360, "dark")] {
            browser.emulate(width, theme);
            browser.screenshot(&format!("{name}-{theme}"));
            assert!(!browser.scrolls_sideways(), "{name} scrolls at {width}");
            let contrast = browser.evaluate(WORST_CONTRAST).as_f64().unwrap();
            assert!(contrast >= 4.5, "{name} in {theme} has a contrast of {contrast}");
            backgrounds
                .insert(browser.evaluate("getComputedStyle(document.body).backgroundColor").to_string());
        }
        assert!(browser.texts(".status").iter().all(|word| !word.is_empty()), "{name} relies on colour");
    }
    assert_eq!(backgrounds.len(), 2);
}

#[test]
fn no_news_is_not_shown_as_good_news() {
    let page = |snapshot| Site::showing([snapshot]).get("/").text();
    assert!(page(cluster("east", Vec::new())).contains("Nothing is wrong"));
    let unpolled = page(Snapshot { cluster: "east".into(), ..Snapshot::default() });
    assert!(unpolled.contains("the first poll has not ended") && !unpolled.contains("Nothing is wrong"));
    assert!(
        page(Snapshot { up: false, ..cluster("east", Vec::new()) }).contains("The cluster cannot be read")
    );
    let old = Snapshot { taken_at: Timestamp::from_millis(1000), ..cluster("east", Vec::new()) };
    let unjudged = page(cluster("east", vec![reader("billing", 1, Status::Unknown, 5)]));
    assert!(unjudged.contains("1 group cannot be judged") && !unjudged.contains("Nothing is wrong"));
    assert!(page(old).contains("may no longer hold"));
}

#[test]
fn a_shard_does_not_pass_for_the_whole_cluster() {
    let snapshot = Snapshot { shard: "2/8".parse().unwrap(), ..cluster("east", Vec::new()) };
    let page = Site::showing([snapshot]).get("/").text();
    assert!(page.contains("only its share of the groups and topics, and no disks"));
}

#[test]
fn the_first_screen_covers_every_cluster_and_a_wrong_link_says_what_is_wrong_with_it() {
    let billing = |status| vec![reader("billing", 1, status, 900)];
    let site = Site::showing([
        cluster("east", billing(Status::CatchingUp)),
        cluster("west", billing(Status::Stopped)),
    ]);
    let page = site.get("/?utm_source=chat").text();
    assert!(page.find("billing has stopped").unwrap() < page.find("and catching up").unwrap());
    for (query, status, words) in [
        ("group=billing", 400, "Several clusters"),
        ("cluster=north", 404, "No cluster called"),
        ("cluster=east&group=gone", 404, "No group called"),
        ("cluster=east&broker=7&dir=/data", 404, "No directory /data on broker 7"),
        ("view=groups&sort=colour", 400, "must be one of"),
        ("view=groups&offset=-1", 400, "whole number"),
        ("view=groups&offset=18446744073709551615", 200, "billing"),
    ] {
        let response = site.get(&format!("/?{query}"));
        assert_eq!(response.status, status, "{query}");
        assert!(response.text().contains(words), "{query}");
        assert!(response.header("content-security-policy").unwrap().starts_with("default-src 'none';"));
    }
}
