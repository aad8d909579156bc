//! What all commands share: terminals, pipes, hostile names, help, and the choice of a cluster.

use std::fs;

use harness::{repository, scratch_dir};

use crate::lag::ten_minutes_behind;
use crate::{BINARY, Outcome, isolated, kafka, nowhere, plimsoll};

const ESCAPE: char = '\x1b';
const BOLD: &str = "\x1b[1m";

/// A command line in which `plimsoll` is the binary.
fn in_bash(line: &str) -> Outcome {
    let script = format!("plimsoll() {{ '{BINARY}' \"$@\"; }}; {line}");
    Outcome::of(isolated("bash", &kafka().bootstrap()).args(["-c", &script]))
}

/// Both streams go to a pseudo-terminal, which `script` from util-linux makes.
fn on_a_terminal(variables: &[(&str, &str)], args: &str) -> String {
    let line = format!("stty rows 24 cols 120; '{BINARY}' {args}");
    let mut script = isolated("script", &kafka().bootstrap());
    script.env("TERM", "xterm").envs(variables.iter().copied()).args(["-qec", &line, "/dev/null"]);
    Outcome::of(&mut script).exits(0).stdout
}

#[test]
fn progress_and_colour_appear_only_on_a_terminal_that_wants_them() {
    ten_minutes_behind("tty");
    let full = on_a_terminal(&[], "lag tty");
    assert!(full.contains("Asking 127.0.0.1") && full.contains(BOLD), "{full:?}");
    let colourless = on_a_terminal(&[("NO_COLOR", "1")], "lag tty");
    assert!(
        colourless.contains("Asking") && !colourless.contains(BOLD) && !colourless.contains("[0m"),
        "{colourless:?}"
    );
    let dumb = on_a_terminal(&[("TERM", "dumb")], "lag tty");
    assert!(!dumb.contains(ESCAPE) && !dumb.contains("Asking"), "{dumb:?}");

    let piped = plimsoll(&kafka().bootstrap(), &["lag", "tty"]).exits(0);
    assert!(!piped.stdout.contains(ESCAPE) && piped.stderr.is_empty(), "{piped:?}");
}

#[test]
fn a_hostile_name_stays_text_and_the_command_suggested_for_it_works() {
    const NAME: &str = "-odd $(exit 9) 'q'\n\u{1b}[2J\u{9b}\u{202e}";
    ten_minutes_behind("hostile");
    kafka().commit(NAME, "hostile", 0, 1);
    let all = plimsoll(&kafka().bootstrap(), &["lag", "--group.include=-odd.*"]).exits(0);
    let (_, suggested) = all.stdout.lines().last().unwrap().split_once(": ").unwrap();
    let one = in_bash(suggested).exits(0).shows("hostile 0 1 10 9");
    let json = plimsoll(&kafka().bootstrap(), &["lag", "--output=json", "--", NAME]).exits(0);
    assert_eq!(json.json()["groups"][0]["name"], NAME);
    for outcome in [all, one, json] {
        assert!(!outcome.stdout.contains([ESCAPE, '\u{9b}', '\u{202e}']), "{outcome:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_but_hides_no_verdict_and_a_full_disk_is_one() {
    ten_minutes_behind("piped");
    let unread = |args: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Outcome::of(isolated(BINARY, &kafka().bootstrap()).args(args).stdout(writer))
    };
    for args in [
        &["lag", "piped"][..],
        &["lag", "piped", "--watch"],
        &["lag", "piped", "-o", "json"],
        &["completions", "zsh"],
    ] {
        assert_eq!(unread(args).exits(0).stderr, "");
    }
    unread(&["lag", "piped", "--max-age=1m"]).exits(1);
    in_bash("plimsoll lag piped >/dev/full").exits(1).complains("cannot print");
}

#[test]
fn several_clusters_need_a_choice() {
    ten_minutes_behind("chosen");
    let config = scratch_dir("clusters").join("plimsoll.yaml");
    let (east, west) = (kafka().bootstrap(), nowhere());
    fs::write(
        &config,
        format!(
            "clusters:\n  east: {{bootstrap_servers: '{east}'}}\n  west: {{bootstrap_servers: '{west}'}}"
        ),
    )
    .unwrap();
    let lag = |args: &[&str]| {
        let mut command = isolated(BINARY, "");
        Outcome::of(
            command
                .env_remove("PLIMSOLL_BOOTSTRAP_SERVER")
                .args(["lag", "chosen", "--config"])
                .arg(&config)
                .args(args),
        )
    };
    lag(&[]).exits(2).complains("several clusters (east, west); choose one with --cluster-name");
    lag(&["--cluster-name=east"]).exits(0);
    lag(&["--cluster-name=west"]).exits(1).complains("connection refused");
    lag(&["--cluster-name=eats"]).exits(2).complains("did you mean `east`?");
}

#[test]
fn bash_completes_commands_and_flags() {
    let complete = |words: &str, last: usize| {
        let ask =
            format!("COMP_WORDS=({words}); COMP_CWORD={last}; _plimsoll plimsoll \"${{COMP_WORDS[-1]}}\" x");
        let script = format!("source <('{BINARY}' completions bash); {ask}; echo \"${{COMPREPLY[*]}}\"");
        Outcome::of(isolated("bash", &nowhere()).args(["-c", &script])).exits(0).stdout
    };
    assert_eq!(complete("plimsoll doc", 1), "doctor\n");
    assert_eq!(complete("plimsoll lag --max-a", 2), "--max-age\n");
}

/// Adding `--help` has the whole line parsed up to there, and nothing run.
#[test]
fn the_commands_that_help_alerts_and_manuals_suggest_exist_as_written() {
    let mut texts = Vec::new();
    let plans = ["plan", "plan partitions", "plan disk", "plan message-size"];
    for command in ["lag", "disk", "doctor", "completions"].into_iter().chain(plans) {
        let args = Vec::from_iter(command.split(' ').chain(["--help"]));
        texts.push(plimsoll(&nowhere(), &args).exits(0).shows("Examples:").stdout);
    }
    for page in ["docs/runbooks.md", "docs/commands.md", "docs/planning.md"] {
        texts.push(fs::read_to_string(repository().join(page)).unwrap());
    }
    let rules = fs::read_dir(repository().join("alerts")).unwrap();
    texts.extend(rules.filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok()));

    let pattern = regex::Regex::new(r"(?m)(?:`|Run: |^ *|until |\()plimsoll ([a-z][^`{|;&>)#\n]*)").unwrap();
    let found =
        texts.iter().flat_map(|text| pattern.captures_iter(text)).map(|found| found[1].trim().to_owned());
    let suggested = std::collections::BTreeSet::from_iter(found);
    assert!(suggested.contains("lag GROUP") && suggested.contains("doctor"), "{suggested:?}");
    for line in suggested {
        // The other placeholders stand for names, and so are valid as they are.
        let line = line.replace("DURATION", "1h");
        let args = Vec::from_iter(line.split_whitespace().chain(["--help"]));
        let outcome = plimsoll(&nowhere(), &args);
        assert_eq!(outcome.status, Some(0), "plimsoll {line}: {}", outcome.stderr);
    }
}
