//! Drives the screen without a terminal, running its jobs in step.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyModifiers, MouseEvent, MouseEventKind};
use dvlens::session::Request;
use dvlens::tui::{App, Charset, Effect, Key, Keymap, Opening, Preferences, Theme};
use ratatui::layout::Size;

pub const SMALL: Size = Size::new(80, 24);
pub const WIDE: Size = Size::new(160, 48);

pub struct Screen {
    pub app: App,
    pub effects: Vec<Effect>,
}

pub fn preferences(keymap: &str, config: Option<&Path>) -> Preferences {
    Preferences {
        keymap: Keymap::load(keymap, config).unwrap(),
        theme: Theme::load("dark", config).unwrap(),
        charset: Charset::Unicode,
    }
}

pub fn request(paths: &[impl AsRef<Path>]) -> Request {
    Request { paths: paths.iter().map(|path| path.as_ref().to_owned()).collect(), ..Request::default() }
}

pub fn nightly() -> Request {
    let mut request = request(&["samples/nights/tonight"]);
    request.triage.baseline = Some(PathBuf::from("samples/nights/yesterday"));
    request
}

impl Screen {
    pub fn unloaded(request: Request, preferences: Preferences, size: Size) -> Screen {
        let mut app = App::new(request, preferences);
        app.resize(size);
        Screen { app, effects: Vec::new() }
    }

    pub fn with(request: Request, preferences: Preferences, size: Size) -> Screen {
        let mut screen = Screen::unloaded(request, preferences, size);
        screen.finish_jobs();
        screen
    }

    pub fn open(request: Request, size: Size) -> Screen {
        Screen::with(request, preferences("default", None), size)
    }

    /// The Replay screen alone.
    pub fn replay(opening: Opening, size: Size) -> Screen {
        let mut screen = Screen { app: App::replay(opening, preferences("default", None)), effects: Vec::new() };
        screen.app.resize(size);
        screen.finish_jobs();
        screen
    }

    pub fn finish_jobs(&mut self) {
        while self.app.is_busy() {
            let jobs = self.app.take_jobs();
            assert!(!jobs.is_empty(), "waits for a job that was never queued");
            for job in jobs {
                self.effects.extend(self.app.finish(job.run()).unwrap());
            }
        }
    }

    /// As when the user pauses.
    pub fn keep(&mut self) -> &mut Screen {
        self.app.autosave();
        self.finish_jobs();
        self
    }

    pub fn send(&mut self, event: Event) -> &mut Screen {
        self.effects.extend(self.app.handle(event));
        self.finish_jobs();
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Screen {
        for key in keys.split(' ') {
            self.send(Event::Key(key.parse::<Key>().unwrap().into()));
        }
        self
    }

    /// Presses the keys while no job makes progress.
    pub fn type_ahead(&mut self, keys: &str) -> &mut Screen {
        for key in keys.split(' ') {
            self.effects.extend(self.app.handle(Event::Key(key.parse::<Key>().unwrap().into())));
        }
        self
    }

    /// Opens a prompt with `key`, and enters `text`.
    pub fn enter(&mut self, key: &str, text: &str) -> &mut Screen {
        self.press(key).send(Event::Paste(text.to_owned())).press("enter")
    }

    pub fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Screen {
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    pub fn text(&self) -> String {
        let frame = self.app.frame();
        let rows = frame.content.chunks(frame.area.width.max(1).into());
        let lines = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned());
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn line(&self, part: &str) -> String {
        let text = self.text();
        text.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("no {part:?} in\n{text}")).to_owned()
    }

    /// The selected row of a pane.
    pub fn selected(&self, pane: &str) -> String {
        let (text, name) = (self.text(), format!(" {pane} ·"));
        // It may stand beside another pane.
        let title = self.line(&name);
        let (left, width) = match title.split_once('┬') {
            Some((first, _)) if first.contains(&name) => (0, first.chars().count()),
            Some((first, _)) => (first.chars().count() + 1, usize::MAX),
            None => (0, usize::MAX),
        };
        text.lines()
            .skip_while(|line| !line.contains(&name))
            .map(|line| line.chars().skip(left).take(width).collect::<String>().trim_end().to_owned())
            .find(|line| line.starts_with('▶'))
            .unwrap()
    }

    /// The cursor's time.
    pub fn cursor(&self) -> String {
        self.position().split(" · ").next().unwrap().to_owned()
    }

    /// All that the header says of the cursor: its time, its cycle and its distance from a marker.
    pub fn position(&self) -> String {
        self.line("dvlens").split_once("▼ ").unwrap().1.to_owned()
    }

    pub fn copied(&mut self) -> String {
        let Some(Effect::Copy(text)) = self.effects.pop() else { panic!("nothing was copied:\n{}", self.text()) };
        text
    }
}
