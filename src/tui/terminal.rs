//! The terminal's modes, and frames sent as differences.

use std::io::{self, BufWriter, Stdout, Write};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

/// Presses and drags. crossterm's own command also asks for every bare motion, which floods a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

/// Restores the terminal when dropped.
pub struct Terminal {
    out: BufWriter<Stdout>,
    /// What the terminal shows; empty when that is not known.
    shown: Buffer,
    mouse: bool,
}

impl Terminal {
    pub fn open() -> io::Result<Terminal> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
        }));
        let out = BufWriter::with_capacity(64 << 10, io::stdout());
        let mut terminal = Terminal { out, shown: Buffer::default(), mouse: true };
        terminal.claim()?;
        Ok(terminal)
    }

    /// Sets the modes, whatever a shell or an editor has done to them, and forgets what is shown.
    pub fn claim(&mut self) -> io::Result<()> {
        // crossterm does nothing if it believes that raw mode is still on.
        terminal::disable_raw_mode()?;
        terminal::enable_raw_mode()?;
        self.forget();
        let mouse = Print(if self.mouse { MOUSE_ON } else { MOUSE_OFF });
        queue!(self.out, EnterAlternateScreen, cursor::Hide, EnableBracketedPaste, mouse)
    }

    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Hands the terminal to someone else for the length of `borrower`.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.out.flush()?;
        restore();
        let result = borrower();
        self.claim().map(|()| result)
    }

    pub fn size(&self) -> io::Result<Size> {
        terminal::size().map(Size::from)
    }

    /// Sends what differs from the last frame, in one write; nothing at all if nothing does.
    pub fn show(&mut self, frame: Buffer) -> io::Result<()> {
        if frame.area != self.shown.area {
            queue!(self.out, Clear(ClearType::All))?;
            self.shown = Buffer::empty(frame.area);
        }
        let changes = self.shown.diff(&frame);
        if !changes.is_empty() {
            CrosstermBackend::new(&mut self.out).draw(changes.into_iter())?;
        }
        self.shown = frame;
        self.out.flush()
    }

    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        queue!(self.out, CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns whether dvlens now has the mouse.
    pub fn toggle_mouse(&mut self) -> io::Result<bool> {
        self.mouse = !self.mouse;
        queue!(self.out, Print(if self.mouse { MOUSE_ON } else { MOUSE_OFF })).map(|()| self.mouse)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.out.flush().ok();
        restore();
    }
}

/// Errors are dropped: they mean that the terminal is gone.
fn restore() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        execute!(io::stdout(), Print(MOUSE_OFF), DisableBracketedPaste, ResetColor, LeaveAlternateScreen, cursor::Show)
            .ok();
        terminal::disable_raw_mode().ok();
    }
}
