//! Drives the screen in a pseudo-terminal: how soon it draws, how soon it answers keys, and what it does when idle.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};
use tempfile::TempDir;

use crate::logs::{self, Query};
use crate::waves::{self, Shape, Size};
use crate::{HOME_VARIABLES, Lab, proc_mib};

pub const COLUMNS: &[&str] = &[
    "First frame (100 ms)",
    "Loaded",
    "Median key",
    "Worst key (16 ms)",
    "Keys that drew",
    "Bytes a key: median",
    "Most at 80x24 (4 kB)",
    "Most at 160x48 (4 kB)",
    "Idle bytes (0)",
    "Idle ticks (0)",
    "Peak",
    "Met",
];

const FIRST_FRAME_TARGET: Duration = Duration::from_millis(100);
pub const KEY_TARGET: Duration = Duration::from_millis(16);
const ROUNDS: usize = 5;
const IDLE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(300);
const BYTES_TARGET: usize = 4000;
const SMALL: PtySize = PtySize { rows: 24, cols: 80, pixel_width: 0, pixel_height: 0 };
pub const WIDE: PtySize = PtySize { rows: 48, cols: 160, ..SMALL };
const PANE_TITLES: [&str; 5] = ["Buckets", "Log", "Metrics", "Divergence", "Hierarchy"];

pub const KEYS: [(&str, &str); 8] = [
    ("Down", "\x1b[B"),
    ("PageDown", "\x1b[6~"),
    ("Right", "\x1b[C"),
    ("n", "n"),
    ("+", "+"),
    ("-", "-"),
    ("End", "\x1b[F"),
    ("Home", "\x1b[H"),
];

/// Moving the cursor, zooming, panning, and scrolling by lines until the pane has to move.
const SCRUBBING: [(&str, &str, usize); 8] = [
    ("Left", "\x1b[D", 3),
    ("Right", "\x1b[C", 3),
    (">", ">", 2),
    ("+", "+", 6),
    ("]", "]", 2),
    ("[", "[", 2),
    ("-", "-", 6),
    ("Down", "\x1b[B", 50),
];

pub struct Session {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    terminal: vt100::Parser,
    started: Instant,
    _home: TempDir,
}

/// When output began and ended, and how much came.
pub struct Burst {
    pub first: Instant,
    pub last: Instant,
    bytes: usize,
}

impl Session {
    pub fn start(lab: &Lab, args: &[&str], size: PtySize) -> Result<Session> {
        let home = tempfile::tempdir_in(lab.folder)?;
        let mut command = CommandBuilder::from_argv(lab.dvlens(args)?.into_iter().map(Into::into).collect());
        command.cwd(lab.folder);
        HOME_VARIABLES.iter().for_each(|name| command.env(name, home.path()));
        command.env("TERM", "xterm-256color");
        command.env("LC_ALL", "C.UTF-8");
        command.env_remove("NO_COLOR");

        let pty = native_pty_system().openpty(size)?;
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader()?, mpsc::channel());
        // Bytes are stamped on arrival, so that parsing them is not timed.
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send((Instant::now(), buffer[..count].to_vec())).is_ok()
            {}
        });
        let keyboard = pty.master.take_writer()?;
        let terminal = vt100::Parser::new(size.rows.try_into()?, size.cols.try_into()?, 0);
        let started = Instant::now();
        Ok(Session { child: pty.slave.spawn_command(command)?, keyboard, output, terminal, started, _home: home })
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Burst>> {
        match self.output.recv_timeout(patience) {
            Ok((at, bytes)) => {
                self.terminal.process(&bytes);
                Ok(Some(Burst { first: at, last: at, bytes: bytes.len() }))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("dvlens ended: {}", self.terminal.screen().contents().trim()),
        }
    }

    fn first_frame(&mut self) -> Result<Duration> {
        loop {
            let burst = self.receive(PATIENCE)?.context("dvlens drew no pane")?;
            let screen = self.terminal.screen();
            if screen.alternate_screen() && PANE_TITLES.iter().any(|title| screen.contents().contains(title)) {
                return Ok(burst.last - self.started);
            }
        }
    }

    /// Collects output until there has been none, and no use of the processor either, for `calm`.
    fn settle(&mut self, calm: Duration) -> Result<Option<Burst>> {
        let (start, mut whole) = (Instant::now(), None::<Burst>);
        loop {
            ensure!(start.elapsed() < PATIENCE, "dvlens never went quiet");
            let ticks = self.ticks()?;
            match (self.receive(calm)?, &mut whole) {
                (Some(part), Some(whole)) => (whole.last, whole.bytes) = (part.last, whole.bytes + part.bytes),
                (Some(part), None) => whole = Some(part),
                (None, _) if self.ticks()? == ticks => return Ok(whole),
                (None, _) => {}
            }
        }
    }

    pub fn press(&mut self, code: &str) -> Result<Option<Burst>> {
        self.keyboard.write_all(code.as_bytes())?;
        self.settle(Duration::from_millis(150))
    }

    /// Waits until all is read, and returns how long that took from the start.
    pub fn load(&mut self) -> Result<Duration> {
        let drawn = self.first_frame()?;
        Ok(self.settle(Duration::from_secs(1))?.map_or(drawn, |burst| burst.last - self.started))
    }

    pub fn text(&self) -> String {
        self.terminal.screen().contents()
    }

    pub fn peak_mib(&self) -> Result<u64> {
        proc_mib(&self.proc_file("status")?, "VmHWM")
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        Ok(format!("/proc/{}/{name}", self.child.process_id().context("dvlens has no process id")?))
    }

    /// User and system time, in hundredths of a second.
    fn ticks(&self) -> Result<u64> {
        let stat = std::fs::read_to_string(self.proc_file("stat")?)?;
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        after_name.split_whitespace().skip(11).take(2).map(|field| Ok(field.parse::<u64>()?)).sum()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Either fails only when dvlens has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> T {
    let mut sorted: Vec<T> = values.collect();
    sorted.sort();
    sorted[sorted.len() / 2]
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

/// The most that one key of scrubbing sends, and that key. `focus` is the key of the pane to do it in.
fn most_bytes(lab: &Lab, args: &[&str], focus: &str, size: PtySize) -> Result<(usize, &'static str)> {
    let mut session = Session::start(lab, args, size)?;
    session.first_frame()?;
    session.settle(Duration::from_secs(1))?;
    session.press(focus)?;
    let mut most = (0, "");
    for (name, code, times) in SCRUBBING {
        for _ in 0..times {
            most = most.max((session.press(code)?.map_or(0, |burst| burst.bytes), name));
        }
    }
    Ok(most)
}

fn measure(lab: &Lab, args: &[&str], focus: &str) -> Result<Vec<String>> {
    let starts: Result<Vec<_>> = (0..ROUNDS).map(|_| Session::start(lab, args, WIDE)?.first_frame()).collect();
    let first_frame = median(starts?.into_iter());

    let mut session = Session::start(lab, args, WIDE)?;
    let loaded = session.load()?;

    // A key that changes nothing sends nothing, and has no time to count.
    let mut answers = Vec::new();
    for (name, code) in KEYS.repeat(ROUNDS) {
        let pressed = Instant::now();
        let burst = session.press(code)?;
        answers.extend(burst.map(|burst| (burst.first - pressed, name, burst.bytes)));
    }
    let &(worst, worst_key, _) = answers.iter().max().context("no key drew anything")?;

    // The place is saved a second after the last key.
    session.settle(Duration::from_millis(1500))?;
    let ticks = session.ticks()?;
    std::thread::sleep(IDLE);
    let idle_ticks = session.ticks()? - ticks;
    let idle_bytes: usize = session.output.try_iter().map(|(_, bytes)| bytes.len()).sum();

    let (small, wide) = (most_bytes(lab, args, focus, SMALL)?, most_bytes(lab, args, focus, WIDE)?);

    let is_quick = first_frame <= FIRST_FRAME_TARGET && worst <= KEY_TARGET;
    let met = is_quick && small.0.max(wide.0) < BYTES_TARGET && idle_bytes == 0 && idle_ticks == 0;
    Ok(vec![
        milliseconds(first_frame),
        milliseconds(loaded),
        milliseconds(median(answers.iter().map(|answer| answer.0))),
        format!("{} (`{worst_key}`)", milliseconds(worst)),
        format!("{} of {}", answers.len(), KEYS.len() * ROUNDS),
        median(answers.iter().map(|answer| answer.2)).to_string(),
        format!("{} (`{}`)", small.0, small.1),
        format!("{} (`{}`)", wide.0, wide.1),
        idle_bytes.to_string(),
        idle_ticks.to_string(),
        format!("{} MiB", session.peak_mib()?),
        if met { "yes" } else { "NO" }.into(),
    ])
}

pub fn on_demo(lab: &Lab) -> Result<Vec<String>> {
    measure(lab, &["demo"], "3")
}

pub fn on_pair(lab: &Lab) -> Result<Vec<String>> {
    // The shape with the most to list and draw.
    waves::generate_pair(lab, Size::LARGE, Shape::Widespread)?;
    measure(lab, &waves::PAIR, "3")
}

pub fn on_log(lab: &Lab) -> Result<Vec<String>> {
    logs::generate_text(lab, Query::Severity)?;
    measure(lab, &[logs::LOG], "4")
}
