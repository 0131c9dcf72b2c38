//! What every command shares: the common options, stdout, warnings and the progress line.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use super::replay::signals::until_signalled;
use crate::base::text::printable;
use crate::io::Progress;
use crate::report::json;
use crate::session::Session;

/// Work that ends sooner than this shows no progress line.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    Text,
    Json,
}

pub type Out = BufWriter<Pipe>;

pub struct Front {
    pub format: OutputFormat,
    pub out: Out,
}

impl Front {
    pub fn new(format: OutputFormat) -> Front {
        Front { format, out: BufWriter::with_capacity(64 << 10, Pipe { reader_left: false }) }
    }

    /// Prints `result` as JSON, or as the text that `text` writes.
    pub fn print<T: Serialize>(
        &mut self,
        result: &T,
        text: impl FnOnce(&mut Out, &T) -> io::Result<()>,
    ) -> io::Result<()> {
        match self.format {
            OutputFormat::Text => text(&mut self.out, result),
            OutputFormat::Json => json::write(&mut self.out, result),
        }
    }

    /// Lets a long listing stop once `| head` has seen enough.
    pub fn flow_after(&self, written: &io::Result<()>) -> ControlFlow<()> {
        if written.is_err() || self.out.get_ref().reader_left {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Sleeps, and notices if the pipe is closed meanwhile. Otherwise only the next write would show that.
    pub fn pause(&mut self, interval: Duration) {
        let stdout = io::stdout();
        let watched = &mut [PollFd::new(&stdout, PollFlags::empty())];
        self.out.get_mut().reader_left |= poll(watched, Timespec::try_from(interval).ok().as_ref()) == Ok(1);
    }
}

/// Stdout, on which a closed pipe is not an error and does not change the exit status: `triage | head` is still red.
pub struct Pipe {
    reader_left: bool,
}

impl Pipe {
    fn unless_closed<T>(&mut self, written: io::Result<T>, otherwise: T) -> io::Result<T> {
        self.reader_left |= written.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe);
        let explained = |cause: io::Error| io::Error::new(cause.kind(), format!("cannot write the output: {cause}"));
        if self.reader_left { Ok(otherwise) } else { written.map_err(explained) }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed(io::stdout().flush(), ())
    }
}

pub fn warn(message: impl Display) {
    notify(format_args!("warning: {message}"));
}

/// Messages quote users' files, so their control characters are escaped as in any other output.
pub fn notify(message: impl Display) {
    let text = message.to_string();
    let lines: Vec<_> = text.lines().map(printable).collect();
    // With stderr closed there is nowhere left to report to.
    writeln!(io::stderr(), "dvlens: {}", lines.join("\n  ")).ok();
}

/// Runs `work`, showing how far it is on stderr if that is a terminal.
pub fn with_progress<T>(doing: &str, work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    let percent = || progress.percent().map(|percent| format!(" {percent}%")).unwrap_or_default();
    with_status(|| format!("{doing}{}", percent()), || work(progress))
}

/// Runs `work`, with the line that `status` gives on stderr if that is a terminal.
pub fn with_status<T>(status: impl Fn() -> String + Send, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut shown = false;
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                shown = write!(io::stderr(), "{CLEAR_LINE}{}", status()).is_ok();
            }
            if shown {
                write!(io::stderr(), "{CLEAR_LINE}").ok();
            }
        });
        let _working = working;
        work()
    })
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

pub fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// For the commands that read a file more than once.
pub fn refuse_pipe(path: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(!is_pipe(path), "{}: a pipe can be read only once; save it to a file", path.display());
    Ok(())
}

/// With a simulator to run, Ctrl-C cancels `work`, so that it removes its private copy.
pub fn interruptible<T>(session: &Session, progress: &Progress, work: impl FnOnce() -> T) -> io::Result<T> {
    if session.may_simulate() { until_signalled(progress, work) } else { Ok(work()) }
}
