//! The line that the user types in, with a list of matching choices above it if the question has any.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};
use tui_textarea::TextArea;

use super::draw_box;
use crate::tui::prelude::*;

const CHOICES_SHOWN: usize = 12;

/// What a prompt asks, and what it does with the answer.
pub trait Question: 'static {
    /// `chosen` is the selected row of the list. An error leaves the prompt open.
    fn accept(&mut self, typed: &str, chosen: Option<usize>, screen: &mut Screen) -> ActionResult;

    /// Returns the number of choices if they have changed. `typed` is given if the text has.
    fn update(&mut self, _typed: Option<&str>, _screen: &mut Screen) -> Option<usize> {
        None
    }

    /// Whether a job is still working out the choices for the text.
    fn is_searching(&self) -> bool {
        false
    }

    /// The title of the list of choices, or `None` for no list.
    fn title(&self) -> Option<String> {
        None
    }

    fn draw_choice(&self, _row: usize, _out: &mut LineWriter) {}

    /// Handles a key that moves the selection.
    fn apply(&mut self, _key: KeyCode, motion: Motion, list: &mut List, _screen: &mut Screen) -> ActionResult {
        list.apply(motion);
        Ok(())
    }

    fn cancel(&mut self, _screen: &mut Screen) {}
}

/// A question with no choices.
struct FreeText<F>(F);

impl<F: FnMut(&mut Screen, &str) -> ActionResult + 'static> Question for FreeText<F> {
    fn accept(&mut self, typed: &str, _: Option<usize>, screen: &mut Screen) -> ActionResult {
        self.0(screen, typed)
    }
}

pub struct Prompt {
    label: &'static str,
    text: TextArea<'static>,
    has_changed: bool,
    question: Box<dyn Question>,
    list: List,
}

/// What a key does in a prompt.
enum PromptKey {
    Move(Motion),
    Accept,
    Cancel,
    Effect(Effect),
    ClearLine,
    Edit,
}

impl From<KeyEvent> for PromptKey {
    fn from(key: KeyEvent) -> PromptKey {
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => PromptKey::Move(Motion::Up),
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n'), true) => PromptKey::Move(Motion::Down),
            (KeyCode::PageUp, _) => PromptKey::Move(Motion::PageUp),
            (KeyCode::PageDown, _) => PromptKey::Move(Motion::PageDown),
            (KeyCode::Enter, _) | (KeyCode::Char('j' | 'm'), true) => PromptKey::Accept,
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'g'), true) => PromptKey::Cancel,
            (KeyCode::Char('z'), true) => PromptKey::Effect(Effect::Suspend),
            (KeyCode::Char('l'), true) => PromptKey::Effect(Effect::Redraw),
            // The text area would undo, where a shell user expects the line to be cleared.
            (KeyCode::Char('u'), true) => PromptKey::ClearLine,
            _ => PromptKey::Edit,
        }
    }
}

impl Prompt {
    /// `advice` says what to type, and shows while the line is empty.
    pub fn new(
        label: &'static str,
        advice: &str,
        accept: impl FnMut(&mut Screen, &str) -> ActionResult + 'static,
    ) -> Prompt {
        Prompt::asking(label, advice, FreeText(accept))
    }

    pub fn asking(label: &'static str, advice: &str, question: impl Question) -> Prompt {
        let mut text = TextArea::default();
        text.set_cursor_line_style(Style::new());
        text.set_placeholder_text(advice);
        Prompt { label, text, has_changed: true, question: Box::new(question), list: List::default() }
    }

    /// Starts with `text`, for the user to add to.
    pub fn with_text(mut self, text: &str) -> Prompt {
        self.text.insert_str(printable(text));
        self
    }

    /// Starts with `text` selected, so that the next letter replaces it.
    pub fn with_default(self, text: &str) -> Prompt {
        let mut prompt = self.with_text(text);
        prompt.text.select_all();
        prompt
    }
}

fn typed<'a>(text: &'a TextArea) -> &'a str {
    text.lines().first().map_or("", |line| line.trim())
}

impl Overlay for Prompt {
    fn update(&mut self, screen: &mut Screen) -> AfterKey {
        self.text.set_placeholder_style(screen.cx.theme()[Role::Faint]);
        self.text.set_selection_style(screen.cx.theme()[Role::Selected]);
        let changed = std::mem::take(&mut self.has_changed).then(|| typed(&self.text));
        if let Some(count) = self.question.update(changed, screen) {
            self.list = List::new(count);
        }
        self.list.fit(CHOICES_SHOWN);
        AfterKey::Stay
    }

    fn must_wait(&self, key: Key) -> bool {
        self.question.is_searching() && matches!(KeyEvent::from(key).into(), PromptKey::Accept | PromptKey::Move(_))
    }

    fn press(&mut self, key: Key, screen: &mut Screen) -> ActionResult<AfterKey> {
        let key = KeyEvent::from(key);
        match key.into() {
            PromptKey::Accept => {
                self.question.accept(typed(&self.text), self.list.selected(), screen)?;
                return Ok(AfterKey::Close);
            }
            PromptKey::Cancel => {
                self.question.cancel(screen);
                return Ok(AfterKey::Close);
            }
            PromptKey::Move(motion) => self.question.apply(key.code, motion, &mut self.list, screen)?,
            PromptKey::Effect(effect) => screen.cx.emit(effect)?,
            PromptKey::ClearLine => self.has_changed = self.text.delete_line_by_head(),
            PromptKey::Edit => self.has_changed = self.text.input(key),
        }
        Ok(AfterKey::Stay)
    }

    fn paste(&mut self, text: &str) {
        self.has_changed = self.text.insert_str(printable(&text.trim().replace(['\r', '\n'], " ")));
    }

    fn draw(&self, frame: &mut Buffer, cx: &Context) {
        let (theme, footer, indent) = (cx.theme(), cx.footer(), columns(self.label));
        LineWriter::new(frame, theme, footer).put(self.label, Role::Key);
        self.text.render(Rect { x: indent, width: footer.width - indent, ..footer }, frame);
        let mut bottom = footer.y;
        if let Some(mistake) = &cx.message {
            bottom -= 1;
            let line = Rect { y: bottom, ..footer };
            Clear.render(line, frame);
            LineWriter::new(frame, theme, line).put(mistake, Role::Error);
        }
        let Some(title) = self.question.title() else { return };
        let rows = self.list.visible();
        let height = (rows.len() as u16 + 2).min(bottom);
        let area = Rect::new(0, bottom - height, footer.width.min(110), height);
        draw_box(frame, theme, area, &title);
        // On a very short screen the first rows are left out, so that the selected one stays in sight.
        let hidden = (self.list.selected().unwrap_or(0) + 3).saturating_sub(rows.start + usize::from(height));
        for (row, line) in rows.skip(hidden).zip(area.inner(Margin::new(1, 1)).rows()) {
            let mut out = LineWriter::new(frame, theme, line);
            out.mark_selection((self.list.selected() == Some(row)).then_some(Role::Selected));
            self.question.draw_choice(row, &mut out);
        }
    }
}
