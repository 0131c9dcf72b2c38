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

use super::app::{App, Effect};
use super::editor::{self, Place};
use super::jobs::Finished;
use super::terminal::Terminal;
use crate::session::FOLLOW_INTERVAL;

/// How long a frame is held back for a job that may end at once, so that "loading" does not flicker.
const GRACE: Duration = Duration::from_millis(4);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// A dropped connection may send no hang-up for hours, so the user's work is kept when they pause for this long.
const SAVE_DELAY: Duration = Duration::from_secs(1);
const WIND_DOWN: Duration = Duration::from_secs(5);

enum Message {
    Input(Vec<Event>),
    Finished(Box<Finished>),
    /// Ctrl-C or Ctrl-\ as a signal, which an editor's user sends to us too.
    Interrupted(Instant),
    Continued,
    Ended,
    Crashed,
}

struct EventLoop {
    app: App,
    terminal: Terminal,
    sender: Sender<Message>,
    inbox: Receiver<Message>,
    /// The reader waits for this after each batch, so that it never takes keys meant for an editor.
    read_on: Sender<()>,
    last_lent: Instant,
}

enum Flow {
    Continue,
    Quit,
}

/// Gives the app back as it ended.
pub fn run(app: App) -> anyhow::Result<App> {
    let (sender, inbox) = mpsc::channel();
    watch_signals(sender.clone())?;
    let terminal = Terminal::open().context("cannot use this terminal")?;
    watch_hang_up(sender.clone());
    let read_on = read_input(sender.clone());
    let mut event_loop = EventLoop { app, terminal, sender, inbox, read_on, last_lent: Instant::now() };
    let ended = event_loop.run();
    event_loop.wind_down();
    ended.map(|()| event_loop.app)
}

impl EventLoop {
    fn run(&mut self) -> anyhow::Result<()> {
        self.app.resize(self.terminal.size()?);
        let (mut next_look, mut next_save) = (Instant::now(), Instant::now() + SAVE_DELAY);
        loop {
            let draw_by = Instant::now() + GRACE;
            loop {
                self.start_jobs();
                let patience = if self.app.is_busy() { draw_by - Instant::now() } else { Duration::ZERO };
                let Ok(message) = self.inbox.recv_timeout(patience) else { break };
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
                false if self.app.is_following() => self.inbox.recv_timeout(next_look - Instant::now()).ok(),
                false if self.app.has_work_to_keep() => self.inbox.recv_timeout(next_save - Instant::now()).ok(),
                false => self.inbox.recv().ok(),
            };
            match message {
                Some(Message::Input(_)) => next_save = Instant::now() + SAVE_DELAY,
                None if Instant::now() >= next_save => {
                    self.app.keep();
                    next_save = Instant::now() + SAVE_DELAY;
                }
                _ => {}
            }
            if Instant::now() >= next_look {
                self.app.look_for_growth();
                next_look = Instant::now() + FOLLOW_INTERVAL;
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
            self.app.keep();
            self.start_jobs();
            match self.app.is_busy().then(|| self.inbox.recv_timeout(deadline - Instant::now())) {
                Some(Ok(Message::Finished(finished))) => _ = self.app.finish(*finished),
                Some(Ok(_)) => {}
                None | Some(Err(_)) => return,
            }
        }
    }

    fn start_jobs(&mut self) {
        for job in self.app.take_jobs() {
            let sender = self.sender.clone();
            thread::spawn(move || {
                let finished = catch_unwind(AssertUnwindSafe(|| Box::new(job.run())));
                sender.send(finished.map_or(Message::Crashed, Message::Finished)).ok();
            });
        }
    }

    fn handle(&mut self, message: Message) -> anyhow::Result<Flow> {
        match message {
            Message::Input(events) => {
                for event in events {
                    if let Event::Resize(..) = event {
                        self.terminal.forget();
                    }
                    if let Some(effect) = self.app.handle(event)
                        && let Flow::Quit = self.carry_out(effect)?
                    {
                        return Ok(Flow::Quit);
                    }
                }
                self.read_on.send(()).ok();
            }
            Message::Finished(finished) => {
                if let Some(effect) = self.app.finish(*finished)? {
                    return Ok(self.carry_out(effect)?);
                }
            }
            Message::Continued => {
                self.terminal.claim()?;
                self.app.resize(self.terminal.size()?);
            }
            Message::Interrupted(when) if when < self.last_lent => {}
            Message::Interrupted(_) | Message::Ended => return Ok(Flow::Quit),
            Message::Crashed => bail!("stopped by the internal error above"),
        }
        Ok(Flow::Continue)
    }

    fn carry_out(&mut self, effect: Effect) -> io::Result<Flow> {
        match effect {
            Effect::Quit => return Ok(Flow::Quit),
            Effect::Copy(text) => self.terminal.copy(&text)?,
            Effect::Redraw => self.terminal.claim()?,
            Effect::ToggleMouse => {
                let owner = if self.terminal.toggle_mouse()? { "dvlens" } else { "the terminal" };
                self.app.tell(format!("the mouse belongs to {owner}"));
            }
            // The whole group, as the terminal would: a wrapper script must stop too for the shell to notice.
            Effect::Suspend => {
                self.lend(|| rustix::process::kill_current_process_group(rustix::process::Signal::TSTP))??
            }
            Effect::Edit(place) => {
                if let Err(problem) = self.edit(&place) {
                    self.app.tell(format!("{problem:#}"));
                }
            }
        }
        Ok(Flow::Continue)
    }

    fn edit(&mut self, place: &Place) -> anyhow::Result<()> {
        let mut editor = editor::command(place)?;
        self.lend(|| editor.status())?.with_context(|| format!("cannot run {}", editor.get_program().display()))?;
        Ok(())
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        let result = self.terminal.lend(borrower)?;
        // A signal that ended the borrower may reach our own handler a moment later.
        self.last_lent = Instant::now() + PROGRESS_INTERVAL;
        self.app.resize(self.terminal.size()?);
        Ok(result)
    }
}

/// The thread is never joined, because crossterm's read spins once the terminal is gone.
fn read_input(sender: Sender<Message>) -> Sender<()> {
    let (read_on, handled) = mpsc::channel();
    let read_batch = || -> io::Result<Vec<Event>> {
        let mut events = vec![event::read()?];
        while event::poll(Duration::ZERO)? {
            events.push(event::read()?);
        }
        Ok(events)
    };
    thread::spawn(move || {
        while sender.send(read_batch().map_or(Message::Ended, Message::Input)).is_ok() && handled.recv().is_ok() {}
    });
    read_on
}

fn watch_signals(sender: Sender<Message>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGCONT])?;
    thread::spawn(move || {
        for signal in &mut signals {
            let message = match signal {
                SIGCONT => Message::Continued,
                SIGINT | SIGQUIT => Message::Interrupted(Instant::now()),
                _ => Message::Ended,
            };
            sender.send(message).ok();
        }
    });
    Ok(())
}

/// SIGHUP goes only to the session's leader, and a wrapper may keep it to itself.
fn watch_hang_up(sender: Sender<Message>) {
    thread::spawn(move || {
        let stdin = io::stdin();
        // With no events asked for, poll returns only on a hang-up or an error.
        let mut watched = [PollFd::new(&stdin, PollFlags::empty())];
        if rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, None)).is_ok()
            && watched[0].revents().contains(PollFlags::HUP)
        {
            sender.send(Message::Ended).ok();
        }
    });
}
