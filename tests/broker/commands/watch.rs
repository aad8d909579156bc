//! `plimsoll lag --watch` in a pseudo-terminal, whose output a terminal emulator turns into a screen.

use std::fs;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::simulated::{Shape, SimulatedCluster};
use harness::{output_of, scratch_dir, wait_for};

use crate::from_daemon::daemon;
use crate::{BINARY, isolated, nowhere};

const SHAPE: Shape = Shape {
    brokers: 1,
    topics: 2,
    partitions_per_topic: 40,
    replicas: 1,
    groups: 60,
    topics_per_group: 1,
    lagging_one_in: 60,
    moving: true,
};

fn size(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap()
}

/// A terminal of 80 by 24, made by `script` from util-linux, in which a shell runs one command.
struct Terminal {
    script: Child,
    emulator: Arc<Mutex<vt100::Parser>>,
    folder: PathBuf,
}

impl Terminal {
    fn run(bootstrap: &str, args: &str) -> Self {
        let folder = scratch_dir("terminal");
        let line = format!(
            "stty rows 24 cols 80; tty >tty; trap : INT; modes=$(stty -g); echo before; \
             sh -c 'echo $$ >pid; exec \"$0\" \"$@\"' '{BINARY}' {args}; \
             echo \"exit $?\"; [ \"$(stty -g)\" = \"$modes\" ] && echo restored"
        );
        let mut script = isolated("script", bootstrap);
        script.env("TERM", "xterm").current_dir(&folder).args(["-qec", &line, "/dev/null"]);
        let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(size(24), size(80), 100)));
        let (mut output, fed) = (script.stdout.take().unwrap(), emulator.clone());
        thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                fed.lock().unwrap().process(&bytes[..length]);
            }
        });
        Self { script, emulator, folder }
    }

    /// The rows of the first screen that has all of `words`, and on which no line has wrapped.
    #[track_caller]
    fn shows(&self, words: &[&str]) -> Vec<String> {
        wait_for(&format!("{words:?}"), || {
            let screen = self.emulator.lock().unwrap().screen().clone();
            let rows = Vec::from_iter(screen.rows(0, 200));
            let has_wrapped = (0..screen.size().0.get()).any(|row| screen.row_wrapped(row));
            let text = rows.join("\n");
            if !has_wrapped && words.iter().all(|word| text.contains(word)) { Ok(rows) } else { Err(text) }
        })
    }

    fn press(&mut self, key: &str) {
        self.script.stdin.as_mut().unwrap().write_all(key.as_bytes()).unwrap();
    }

    fn noted(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap().trim().to_owned()
    }

    #[track_caller]
    fn ends_as_it_began(self) {
        assert_eq!(self.shows(&["restored"]).join("\n").replace("^C", "").trim(), "before\nexit 0\nrestored");
        let mut screen = self.emulator.lock().unwrap().screen().clone();
        screen.set_scrollback(100);
        assert_eq!((screen.scrollback(), screen.alternate_screen(), screen.hide_cursor()), (0, false, false));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.script.kill().ok();
        self.script.wait().ok();
    }
}

#[test]
fn the_header_and_the_worst_groups_stay_in_view_at_any_size_until_q() {
    let cluster = SimulatedCluster::start(SHAPE);
    let proxy = Proxy::to(cluster.addresses());
    let mut terminal =
        Terminal::run(&proxy.bootstrap(), "lag --watch --poll-interval 500ms --trend-window 2s");
    let rows = terminal.shows(&["q quits", "/s", "and 39 more groups"]);
    assert!(rows[1].starts_with("GROUP") && rows[1].ends_with("STATUS"), "{rows:#?}");
    assert!(rows[2].starts_with(&Shape::group_name(0)), "{rows:#?}");

    terminal.emulator.lock().unwrap().screen_mut().set_size(size(10), size(50));
    output_of(Command::new("stty").args(["-F", &terminal.noted("tty"), "rows", "10", "cols", "50"]));
    let rows = terminal.shows(&["and 53 more groups", "STATUS"]);
    assert!(rows[1].starts_with("GROUP") && !rows[1].contains("STATE"), "{rows:#?}");

    proxy.fault(ApiKey::Metadata, Fault::CutShort);
    terminal.shows(&["cannot be read"]);
    terminal.press("xq");
    terminal.ends_as_it_began();
}

#[test]
fn one_group_shows_its_worst_partitions_and_a_daemon_that_has_gone_is_said_until_ctrl_c() {
    let cluster = SimulatedCluster::start(SHAPE);
    let exporter = daemon(&cluster.bootstrap(), &[]);
    let args = format!("lag {} --watch --exporter-url {}", Shape::group_name(0), exporter.url(""));
    let mut terminal = Terminal::run(&nowhere(), &args);
    let rows = terminal.shows(&["q quits", "STATUS", "more partitions"]);
    let headings = rows.iter().position(|row| row.starts_with("TOPIC")).unwrap();
    let worst = SHAPE.lags(0).enumerate().max_by_key(|(_, lag)| *lag).unwrap().0;
    assert_eq!(rows[headings + 1].split_whitespace().nth(1), Some(&*worst.to_string()), "{rows:#?}");

    drop(exporter);
    terminal.shows(&["These figures are old, because the daemon at", "more partitions"]);
    terminal.press("\x03");
    terminal.ends_as_it_began();
}

#[test]
fn a_signal_restores_the_terminal_too() {
    let cluster = SimulatedCluster::start(SHAPE);
    let mut without_keyboard = Terminal::run(&cluster.bootstrap(), "lag --watch --paging </dev/null");
    without_keyboard.shows(&["IF IT STOPS", "more groups"]);
    without_keyboard.press("\x03");
    without_keyboard.ends_as_it_began();

    let terminated = Terminal::run(&cluster.bootstrap(), "lag --watch --partitions");
    terminated.shows(&["PARTITION", "more partitions"]);
    output_of(Command::new("sh").args(["-c", "kill -TERM $0", &terminated.noted("pid")]));
    terminated.ends_as_it_began();
}
