//! What is sent to the terminal: that it gives the frame, and how little it is.

use dvlens::session::Request;
use dvlens::tui::{Painter, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

use crate::driver::{SMALL, Screen, WIDE, preferences, request};
use crate::picture::rgb;
use crate::support::Scratch;

const MOST_BYTES: usize = 4000;

/// A terminal that is sent each frame, and checked against it.
#[derive(Default)]
pub struct Monitor {
    painter: Painter,
    terminal: vt100::Parser,
}

impl Monitor {
    /// Gives the number of bytes.
    pub fn show(&mut self, frame: &Buffer) -> usize {
        let (Ok(rows), Ok(columns)) = (frame.area.height.try_into(), frame.area.width.try_into()) else {
            return self.painter.paint(frame).len();
        };
        self.terminal.screen_mut().set_size(rows, columns);
        let sent = self.painter.paint(frame);
        self.terminal.process(sent.as_bytes());
        for at in frame.area.positions() {
            let (meant, shown) = (&frame[at], self.terminal.screen().cell(at.y, at.x).unwrap());
            let is_covered = |x| frame.cell((x, at.y)).is_none_or(|next| next.symbol() != " ");
            if shown.is_wide_continuation() || meant.symbol().width() > 1 && is_covered(at.x + 1) {
                continue;
            }
            let colour = |colour| match colour {
                vt100::Color::Idx(index) => Color::Indexed(index),
                _ => Color::Reset,
            };
            let is_reversed = meant.modifier.contains(Modifier::REVERSED);
            let (glyph, is_inked) = (meant.symbol().trim_matches(' '), meant.symbol() != " " || is_reversed);
            let ink = (colour(shown.fgcolor()), shown.bold());
            assert!(
                (shown.contents().trim_matches(' '), colour(shown.bgcolor()), shown.inverse())
                    == (glyph, meant.bg, is_reversed)
                    && (!is_inked || ink == (meant.fg, meant.modifier.contains(Modifier::BOLD))),
                "at {at}, {shown:?} for {meant:?} in\n{}",
                self.terminal.screen().contents()
            );
        }
        sent.len()
    }
}

fn hang() -> Request {
    request(&["samples/nights/yesterday/job_parity/207", "samples/nights/tonight/job_parity/207"])
}

/// The most that one of `keys` sends.
fn most_bytes(screen: &mut Screen, keys: &str) -> usize {
    let mut monitor = Monitor::default();
    monitor.show(&screen.app.frame());
    keys.split(' ').map(|key| monitor.show(&screen.press(key).app.frame())).max().unwrap()
}

#[test]
fn scrubbing_sends_under_4_kb_a_frame() {
    let mut screen = Screen::open(hang(), SMALL);
    for (size, pane) in [(SMALL, "2"), (SMALL, "3"), (SMALL, "z"), (SMALL, "4"), (WIDE, "z"), (WIDE, "3")] {
        screen.app.resize(size);
        let zooming = most_bytes(screen.press(pane).press("!"), "+ - + + +");
        let moving = most_bytes(&mut screen, "left left < right > [ ] . down");
        let jumping = most_bytes(&mut screen, "n pagedown pageup 0");
        // All the plots of a large screen come to more than 4 kB in their glyphs alone.
        let anew = if size == SMALL { MOST_BYTES } else { 3 * MOST_BYTES / 2 };
        let is_within = (1..MOST_BYTES).contains(&moving) && zooming.max(jumping) < anew;
        assert!(is_within, "{moving}, {zooming} and {jumping} bytes after {pane} at {size}");
    }
}

#[test]
fn scrolling_by_a_line_sends_little_more_than_that_line() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(1);
    let line = |n| {
        let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(200).collect();
        format!("UVM_INFO @ {n} ns: env.mon [MON] {text}\n")
    };
    scratch.write_aged("sim.log", (0..200).map(line).collect::<String>());
    let mut screen = Screen::open(request(&[scratch.path().join("sim.log")]), Size::new(160, 48));
    screen.press("z pageup pageup");
    for key in ["up", "down"] {
        let bytes = most_bytes(&mut screen, &[key; 50].join(" "));
        assert!(bytes < 800, "{bytes} bytes for {key}");
    }
}

/// As WCAG 2 defines it.
fn contrast(one: [u8; 3], other: [u8; 3]) -> f64 {
    let linear = |level: u8| match f64::from(level) / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    };
    let [one, other] =
        [one, other].map(|[r, g, b]| 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05);
    (one / other).max(other / one)
}

#[test]
fn text_stands_out_from_its_background_in_every_theme() {
    for (theme, paper) in [("dark", [30; 3]), ("colour-blind", [30; 3]), ("light", [255; 3])] {
        let mut preferences = preferences("default", None);
        preferences.theme = Theme::load(theme, None).unwrap();
        let mut screen = Screen::with(hang(), preferences, WIDE);
        for keys in ["4 < v > v 3 enter", "V 2 enter", "W", "esc r"] {
            for cell in screen.press(keys).app.frame().content {
                let Color::Indexed(ink) = cell.fg else { continue };
                let (behind, least) = if let Color::Indexed(bg) = cell.bg { (rgb(bg), 4.0) } else { (paper, 4.5) };
                let is_text = cell.symbol().contains(char::is_alphanumeric);
                assert!(!is_text || contrast(rgb(ink), behind) >= least, "{theme}: {cell:?}");
            }
        }
    }
}
