//! The terminal's modes, and everything that is sent to it.

use std::io::{self, BufWriter, Stdout, Write};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use super::painter::Painter;

/// Presses and drags. crossterm's own command also asks for every bare motion, which floods a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

/// Restores the terminal when dropped.
pub struct Terminal {
    out: BufWriter<Stdout>,
    painter: Painter,
    mouse: bool,
}

impl Terminal {
    pub fn open() -> io::Result<Terminal> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
        }));
        // `NO_COLOR` has already decided the theme.
        crossterm::style::force_color_output(true);
        let out = BufWriter::with_capacity(64 << 10, io::stdout());
        let mut terminal = Terminal { out, painter: Painter::default(), mouse: true };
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
        self.painter = Painter::default();
    }

    /// Hands the terminal to someone else while `borrower` runs.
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
    pub fn show(&mut self, frame: &Buffer) -> io::Result<()> {
        self.out.write_all(self.painter.paint(frame).as_bytes())?;
        self.out.flush()
    }

    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        queue!(self.out, CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns whether dvlens has the mouse.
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
