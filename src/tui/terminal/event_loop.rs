//! Connects the app to a real terminal: waits for input, signals and finished jobs, and carries out effects.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use crossterm::event::{self, Event};
use rustix::event::{PollFd, PollFlags};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::editor::{self, FileLocation};
use super::modes::Terminal;
use crate::session::FOLLOW_INTERVAL;
use crate::tui::app::{App, Effect};
use crate::tui::jobs::FinishedJob;

/// How long a frame is held back for a job that may end at once, so that "loading" does not flicker.
const GRACE: Duration = Duration::from_millis(4);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// A dropped connection may send no hang-up for hours, so the user's work is saved when they pause for this long.
const SAVE_DELAY: Duration = Duration::from_secs(1);
const WIND_DOWN: Duration = Duration::from_secs(5);
/// crossterm's reader looks at nothing when it is given no time at all.
const BRIEFEST_POLL: Duration = Duration::from_micros(50);

enum LoopEvent {
    Input(Vec<Event>),
    Finished(FinishedJob),
    /// Ctrl-C or Ctrl-\ as a signal, which also arrives when it is typed in the user's editor.
    Interrupted(Instant),
    Continued,
    Ended,
    Crashed,
}

struct EventLoop {
    app: App,
    terminal: Terminal,
    sender: Sender<LoopEvent>,
    inbox: Receiver<LoopEvent>,
    /// The reader waits for this after each batch, so that it never takes keys meant for an editor.
    resume_reading: Sender<()>,
    ignore_interrupts_until: Instant,
}

enum Flow {
    Continue,
    Quit,
}

/// Returns the app in its final state.
pub fn run(app: App) -> anyhow::Result<App> {
    let (sender, inbox) = mpsc::channel();
    watch_signals(sender.clone())?;
    let terminal = Terminal::open().context("cannot use this terminal")?;
    // crossterm starts to watch for resizes at its first poll, which must come before the size is read.
    event::poll(Duration::ZERO)?;
    watch_hang_up(sender.clone());
    let resume_reading = read_input(sender.clone());
    let mut event_loop =
        EventLoop { app, terminal, sender, inbox, resume_reading, ignore_interrupts_until: Instant::now() };
    let ended = event_loop.run();
    event_loop.wind_down();
    ended.map(|()| event_loop.app)
}

impl EventLoop {
    fn run(&mut self) -> anyhow::Result<()> {
        self.app.resize(self.terminal.size()?);
        let (mut next_poll, mut next_save) = (Instant::now(), Instant::now() + SAVE_DELAY);
        loop {
            let draw_by = Instant::now() + GRACE;
            loop {
                self.start_jobs();
                let wait = if self.app.is_busy() { draw_by - Instant::now() } else { Duration::ZERO };
                let Ok(message) = self.inbox.recv_timeout(wait) else { break };
                if let Flow::Quit = self.handle(message)? {
                    return Ok(());
                }
                if Instant::now() > draw_by {
                    self.start_jobs();
                    break;
                }
            }
            self.terminal.show(&self.app.frame())?;
            let message = match self.app.is_busy() {
                true => self.inbox.recv_timeout(PROGRESS_INTERVAL).ok(),
                false if self.app.is_following() => self.inbox.recv_timeout(next_poll - Instant::now()).ok(),
                false if self.app.needs_autosave() => self.inbox.recv_timeout(next_save - Instant::now()).ok(),
                false => self.inbox.recv().ok(),
            };
            match message {
                Some(LoopEvent::Input(_)) => next_save = Instant::now() + SAVE_DELAY,
                None if Instant::now() >= next_save => {
                    self.app.autosave();
                    next_save = Instant::now() + SAVE_DELAY;
                }
                _ => {}
            }
            if Instant::now() >= next_poll {
                self.app.look_for_growth();
                next_poll = Instant::now() + FOLLOW_INTERVAL;
            }
            if let Some(Flow::Quit) = message.map(|message| self.handle(message)).transpose()? {
                return Ok(());
            }
        }
    }

    /// Leaves no simulator running, and nothing unwritten.
    fn wind_down(&mut self) {
        let deadline = Instant::now() + WIND_DOWN;
        loop {
            self.app.shut_down();
            self.app.autosave();
            self.start_jobs();
            match self.app.is_busy().then(|| self.inbox.recv_timeout(deadline - Instant::now())) {
                Some(Ok(LoopEvent::Finished(finished))) => _ = self.app.finish(finished),
                Some(Ok(_)) => {}
                None | Some(Err(_)) => return,
            }
        }
    }

    fn start_jobs(&mut self) {
        for job in self.app.take_jobs() {
            let sender = self.sender.clone();
            thread::spawn(move || {
                let finished = catch_unwind(AssertUnwindSafe(|| job.run()));
                sender.send(finished.map_or(LoopEvent::Crashed, LoopEvent::Finished)).ok();
            });
        }
    }

    fn handle(&mut self, message: LoopEvent) -> anyhow::Result<Flow> {
        match message {
            LoopEvent::Input(events) => {
                for event in events {
                    if let Event::Resize(..) = event {
                        self.terminal.forget();
                    }
                    let effects = self.app.handle(event);
                    if let Flow::Quit = self.carry_out(effects)? {
                        return Ok(Flow::Quit);
                    }
                }
                self.resume_reading.send(()).ok();
            }
            LoopEvent::Finished(finished) => {
                let effects = self.app.finish(finished)?;
                return Ok(self.carry_out(effects)?);
            }
            LoopEvent::Continued => self.redraw()?,
            LoopEvent::Interrupted(when) if when < self.ignore_interrupts_until => {}
            LoopEvent::Interrupted(_) | LoopEvent::Ended => return Ok(Flow::Quit),
            LoopEvent::Crashed => bail!("stopped by the internal error above"),
        }
        Ok(Flow::Continue)
    }

    /// It also reads the size again, so that the user can repair any screen that has gone wrong.
    fn redraw(&mut self) -> io::Result<()> {
        self.terminal.claim()?;
        self.app.resize(self.terminal.size()?);
        Ok(())
    }

    fn carry_out(&mut self, effects: Vec<Effect>) -> io::Result<Flow> {
        for effect in effects {
            match effect {
                Effect::Quit => return Ok(Flow::Quit),
                Effect::Copy(text) => self.terminal.copy(&text)?,
                Effect::Redraw => self.redraw()?,
                Effect::ToggleMouse => {
                    let owner = if self.terminal.toggle_mouse()? { "dvlens" } else { "the terminal" };
                    self.app.tell(format!("the mouse belongs to {owner}"));
                }
                // The whole group is stopped, as by a terminal: the shell notices only if a wrapper script stops too.
                Effect::Suspend => {
                    self.lend(|| rustix::process::kill_current_process_group(rustix::process::Signal::TSTP))??
                }
                Effect::Edit(location) => {
                    if let Err(problem) = self.edit(&location) {
                        self.app.tell(format!("{problem:#}"));
                    }
                }
            }
        }
        Ok(Flow::Continue)
    }

    fn edit(&mut self, location: &FileLocation) -> anyhow::Result<()> {
        let mut editor = editor::command(location)?;
        self.lend(|| editor.status())?.with_context(|| format!("cannot run {}", editor.get_program().display()))?;
        Ok(())
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        let result = self.terminal.lend(borrower)?;
        // A signal that ended the borrower may reach our own handler a moment later.
        self.ignore_interrupts_until = Instant::now() + PROGRESS_INTERVAL;
        self.app.resize(self.terminal.size()?);
        Ok(result)
    }
}

/// The thread is never joined, because crossterm's read spins once the terminal is gone.
fn read_input(sender: Sender<LoopEvent>) -> Sender<()> {
    let (resume_reading, handled) = mpsc::channel();
    let read_batch = || -> io::Result<Vec<Event>> {
        let mut events = vec![event::read()?];
        while event::poll(BRIEFEST_POLL)? {
            events.push(event::read()?);
        }
        Ok(events)
    };
    thread::spawn(move || {
        while sender.send(read_batch().map_or(LoopEvent::Ended, LoopEvent::Input)).is_ok() && handled.recv().is_ok() {}
    });
    resume_reading
}

fn watch_signals(sender: Sender<LoopEvent>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGCONT])?;
    thread::spawn(move || {
        for signal in &mut signals {
            let message = match signal {
                SIGCONT => LoopEvent::Continued,
                SIGINT | SIGQUIT => LoopEvent::Interrupted(Instant::now()),
                _ => LoopEvent::Ended,
            };
            sender.send(message).ok();
        }
    });
    Ok(())
}

/// SIGHUP goes only to the session's leader, and a wrapper may keep it to itself.
fn watch_hang_up(sender: Sender<LoopEvent>) {
    thread::spawn(move || {
        let stdin = io::stdin();
        // With no events asked for, poll returns only on a hang-up or an error.
        let mut watched = [PollFd::new(&stdin, PollFlags::empty())];
        if rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, None)).is_ok()
            && watched[0].revents().contains(PollFlags::HUP)
        {
            sender.send(LoopEvent::Ended).ok();
        }
    });
}
