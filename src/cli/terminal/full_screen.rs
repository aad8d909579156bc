//! Frames that replace each other on the terminal's alternate screen, as `top` shows them. Nothing is left in the
//! scrollback, and the terminal is put back as it was after `q`, Ctrl-C, a signal or a panic.

use std::io::{self, Read, Write};
use std::thread;

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::screen::{Screen, Size, is_interactive, wants_colour};
use crate::cli::failure::Failure;

/// Switches to the alternate screen, hides the cursor, and stops long lines from wrapping.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &[u8] = b"\x1b[?7h\x1b[?25h\x1b[?1049l";
/// `q`, `Q`, Ctrl-C and Ctrl-\.
const QUIT_KEYS: &[u8] = b"qQ\x03\x1c";
/// For a terminal that does not know its size, such as a serial line.
const USUAL_SIZE: Size = Size { columns: 80, rows: 24 };

pub fn is_possible() -> bool {
    is_interactive(&io::stdout())
}

/// Draws `state`, and again after each change that `next` brings, until the user quits.
///
/// `next` runs on a thread of its own, so that a request that hangs cannot hold up a key.
pub fn show<S, C: Send + 'static>(
    mut state: S,
    mut next: impl FnMut() -> C + Send + 'static,
    apply: impl Fn(&mut S, C),
    draw: impl Fn(&mut Screen, &S) -> io::Result<()>,
) -> Result<(), Failure> {
    let (change_sender, mut changes) = mpsc::channel(1);
    thread::spawn(move || while change_sender.blocking_send(next()).is_ok() {});
    let frames = async {
        let mut resized = signal(SignalKind::window_change())?;
        let mut interrupted = signal(SignalKind::interrupt())?;
        let mut terminated = signal(SignalKind::terminate())?;
        let mut hung_up = signal(SignalKind::hangup())?;
        let terminal = Terminal::enter()?;
        let mut quit = terminal.quit_keys();
        loop {
            paint(|screen| draw(screen, &state))?;
            tokio::select! {
                change = changes.recv() => {
                    apply(&mut state, change.ok_or_else(|| io::Error::other("polling has stopped"))?);
                }
                _ = resized.recv() => {}
                Some(()) = quit.recv() => return Ok(()),
                _ = interrupted.recv() => return Ok(()),
                _ = terminated.recv() => return Ok(()),
                _ = hung_up.recv() => return Ok(()),
            }
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    runtime.and_then(|runtime| runtime.block_on(frames)).map_err(Failure::while_doing("cannot keep watching"))
}

/// Each row is addressed and overwritten. Clearing the screen would flicker, and a line feed on the last row scrolls.
fn paint(draw: impl FnOnce(&mut Screen) -> io::Result<()>) -> io::Result<()> {
    let size = terminal_size::terminal_size_of(io::stdout())
        .map_or(USUAL_SIZE, |(width, height)| Size { columns: width.0.into(), rows: height.0.into() });
    let mut drawn = Vec::new();
    draw(&mut Screen::framed(&mut drawn, wants_colour(&io::stdout()), size))?;

    let (mut lines, mut frame) = (drawn.split(|byte| *byte == b'\n'), Vec::new());
    for row in 1..=size.rows {
        write!(frame, "\x1b[{row};1H\x1b[2K")?;
        frame.extend(lines.next().unwrap_or_default());
    }
    write_now(&frame)
}

fn write_now(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Restores the terminal when it is dropped.
struct Terminal {
    /// `None` if keys cannot be read. Ctrl-C then arrives as a signal.
    saved_modes: Option<Termios>,
}

impl Terminal {
    fn enter() -> io::Result<Self> {
        // A job in the background, as under `timeout`, would be stopped for touching the keyboard.
        let has_keyboard = termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp());
        let terminal = Self { saved_modes: termios::tcgetattr(io::stdin()).ok().filter(|_| has_keyboard) };
        if let Some(mut modes) = terminal.saved_modes.clone() {
            // Without ISIG, Ctrl-Z cannot hand the shell a terminal that is still in these modes.
            modes.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG);
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
        }
        write_now(ENTER)?;
        Ok(terminal)
    }

    fn quit_keys(&self) -> mpsc::Receiver<()> {
        let (sender, receiver) = mpsc::channel(1);
        if self.saved_modes.is_some() {
            thread::spawn(move || {
                let mut keys = io::stdin().lock().bytes().map_while(Result::ok);
                keys.any(|key| QUIT_KEYS.contains(&key)).then(|| sender.blocking_send(()));
            });
        }
        receiver
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        write_now(LEAVE).ok();
        if let Some(modes) = &self.saved_modes {
            termios::tcsetattr(io::stdin(), OptionalActions::Now, modes).ok();
        }
    }
}
