//! A scrolling box of labelled text: the help, or the details of a row.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect, Size};
use ratatui::widgets::{Block, Clear, Widget};

use super::{App, Effect, Overlay};
use crate::base::text::printable;
use crate::report::fit::wrap;
use crate::tui::action::{Action, GROUPS};
use crate::tui::keymap::Keymap;
use crate::tui::panes::PaneId;
use crate::tui::replay;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::list::Motion;
use crate::tui::widgets::pen::{Pen, columns};

const HELP_TITLE: &str = "Keys";
const WIDEST: u16 = 120;
const WIDEST_LABEL: u16 = 22;

pub struct Popup {
    title: &'static str,
    /// A label and its text, which may have several lines. A label with no text is a heading.
    entries: Vec<(String, String)>,
    /// The entries wrapped to `area`.
    lines: Vec<(String, String)>,
    screen: Size,
    area: Rect,
    top: usize,
}

impl Popup {
    fn new(title: &'static str, entries: Vec<(String, String)>) -> Popup {
        Popup { title, entries, lines: Vec::new(), screen: Size::ZERO, area: Rect::ZERO, top: 0 }
    }

    pub fn facts(facts: Vec<(&'static str, String)>) -> Popup {
        let known = facts.into_iter().filter(|(_, text)| !text.is_empty());
        Popup::new("Details", known.map(|(label, text)| (label.to_owned(), text)).collect())
    }

    /// An action with no key in this pane shows the key that it has in another, or its name in the palette.
    pub fn help(keymap: &Keymap, focus: PaneId) -> Popup {
        let mut entries = Vec::new();
        let (own, others) =
            if focus.is_on_replay() { (replay::GROUPS, &PaneId::REPLAY[..]) } else { (&[][..], &PaneId::ALL[..]) };
        for (heading, specs) in own.iter().chain(GROUPS) {
            let mut specs = specs.iter().filter(|spec| spec.action.suits(focus)).peekable();
            entries.extend(specs.peek().map(|_| ((*heading).to_owned(), String::new())));
            for spec in specs {
                let mut panes = [focus].into_iter().chain(others.iter().rev().copied());
                let bound = panes
                    .find_map(|pane| Some((pane, keymap.keys(pane, spec.action))).filter(|(_, keys)| !keys.is_empty()));
                entries.push(match bound {
                    Some((pane, keys)) if pane == focus => (keys.join("  "), spec.help.to_owned()),
                    Some((pane, keys)) => (keys.join("  "), format!("{} (in {pane:?})", spec.help)),
                    None => (format!(":{}", spec.name), spec.help.to_owned()),
                });
            }
        }
        Popup::new(HELP_TITLE, entries)
    }

    pub fn is_help(&self) -> bool {
        self.title == HELP_TITLE
    }

    fn label_width(&self) -> u16 {
        self.entries.iter().map(|(label, _)| columns(label)).max().unwrap_or(0).min(WIDEST_LABEL) + 2
    }

    fn inner(&self) -> Rect {
        self.area.inner(Margin::new(2, 1))
    }

    pub fn fit(&mut self, screen: Size) {
        if std::mem::replace(&mut self.screen, screen) == screen {
            return;
        }
        let around_text = self.label_width() + 4;
        let longest = self.entries.iter().flat_map(|(_, text)| text.lines()).map(columns).max().unwrap_or(0);
        let width = longest.max(20).saturating_add(around_text).min(WIDEST).min(screen.width);
        self.lines.clear();
        for (label, text) in &self.entries {
            let mut label = label.clone();
            for line in text.split('\n').flat_map(|line| wrap(&printable(line), width.saturating_sub(around_text))) {
                self.lines.push((std::mem::take(&mut label), line));
            }
        }
        let height = (self.lines.len() + 2).min(screen.height.saturating_sub(2).into()) as u16;
        self.area = Rect::from(screen).centered(Constraint::Length(width), Constraint::Length(height));
        self.scroll(0);
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top =
            self.top.saturating_add_signed(rows).min(self.lines.len().saturating_sub(self.inner().height.into()));
    }

    pub fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        let inner = self.inner();
        draw_box(frame, theme, self.area, self.title);
        let label_width = self.label_width();
        for ((label, text), line) in self.lines[self.top..].iter().zip(inner.rows()) {
            let mut pen = Pen::new(frame, theme, line);
            match text.is_empty() {
                true => pen.put(label, Role::Title).put(" ", Role::Text).fill(
                    "─",
                    u16::MAX * u16::from(!label.is_empty()),
                    Role::Rule,
                ),
                false => pen.left(label, label_width, Role::Key).put(text, Role::Text),
            };
        }
        if self.lines.len() > inner.height.into() {
            let seen = self.top + usize::from(inner.height);
            let place = format!(" {}-{seen} of {} ", self.top + 1, self.lines.len());
            Pen::new(frame, theme, Rect { y: inner.bottom(), ..inner }).right(&place, inner.width, Role::Title);
        }
    }
}

pub fn draw_box(frame: &mut Buffer, theme: &Theme, area: Rect, title: &str) {
    Clear.render(area, frame);
    Block::bordered().border_style(theme[Role::Focus]).render(area, frame);
    Pen::new(frame, theme, area.inner(Margin::new(1, 0))).put(&format!(" {title} "), Role::Focus);
}

impl App {
    /// Motions scroll the popup, and any other key closes it.
    pub(super) fn act_in_popup(&mut self, action: Option<Action>) -> Option<Effect> {
        let Some(Overlay::Popup(popup)) = &mut self.overlay else { return None };
        let page = popup.inner().height as isize;
        match action {
            Some(Action::Move(motion)) => popup.scroll(match motion {
                Motion::Up => -1,
                Motion::Down => 1,
                Motion::PageUp => -page,
                Motion::PageDown => page,
                Motion::Top => isize::MIN,
                Motion::Bottom => isize::MAX,
            }),
            Some(Action::Copy) => {
                let text: String = popup.entries.iter().map(|(label, text)| format!("{label}: {text}\n")).collect();
                return Some(self.copy(text));
            }
            Some(Action::Search | Action::Command) if popup.is_help() => return self.act(Action::Command),
            Some(action @ (Action::Suspend | Action::Redraw)) => return self.act(action),
            _ => self.close_overlay(),
        }
        None
    }
}
