//! An editor for the rules file, with a live preview of what saving it would do to the buckets.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::{CursorMove, TextArea};

use super::BucketsPane;
use crate::session::{Edits, Revision, rule_edits};
use crate::triage::{Bucket, Triage};
use crate::tui::overlays::draw_box;
use crate::tui::prelude::*;
use crate::tui::screens::draw_footer;

const PREVIEW_ROWS: u16 = 10;

#[derive(Default)]
pub struct RuleEditor {
    triage: Arc<Triage>,
    text: TextArea<'static>,
    /// What saving would do, or what is wrong with the text.
    preview: Load<Vec<String>>,
    previewing: Task<Vec<String>>,
    is_previewed: bool,
    is_unsaved: bool,
    /// Esc has been pressed once on unsaved text.
    is_leaving: bool,
}

impl RuleEditor {
    /// Starts at the rule of `bucket`.
    pub fn new(triage: Arc<Triage>, bucket: Option<&Bucket>, draft: Option<String>, theme: &Theme) -> RuleEditor {
        let (saved, line) = rule_edits::starting_point(&triage, bucket);
        let mut text = TextArea::from(draft.as_ref().unwrap_or(&saved).lines());
        text.set_cursor_line_style(Style::new());
        text.set_line_number_style(theme[Role::Faint]);
        text.set_tab_length(2);
        text.move_cursor(CursorMove::Jump(u16::try_from(line - 1).unwrap_or(u16::MAX), u16::MAX));
        RuleEditor { triage, text, is_unsaved: draft.is_some(), ..RuleEditor::default() }
    }

    fn typed(&self) -> String {
        let ending = if self.triage.rules.text.contains("\r\n") { "\r\n" } else { "\n" };
        self.text.lines().iter().flat_map(|line| [line, ending]).collect()
    }

    /// `edit` returns whether it changed the text.
    fn edit(&mut self, edit: impl FnOnce(&mut TextArea) -> bool) {
        self.is_leaving = false;
        if edit(&mut self.text) {
            (self.is_unsaved, self.is_previewed) = (true, false);
        }
    }
}

impl Overlay for RuleEditor {
    fn update(&mut self, screen: &mut Screen) -> AfterKey {
        if !std::mem::replace(&mut self.is_previewed, true) {
            let (triage, text) = (self.triage.clone(), self.typed());
            self.previewing = screen.cx.jobs.start(JobKind::QUIET, move |_| Ok(rule_edits::preview(&triage, text)?));
        }
        if let Some(preview) = self.previewing.take() {
            self.preview = preview.into();
        }
        AfterKey::Stay
    }

    fn press(&mut self, key: Key, screen: &mut Screen) -> ActionResult<AfterKey> {
        let key = KeyEvent::from(key);
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('s'), true) => screen.with_value(BucketsPane::save, Revision::Text(self.typed()))?,
            (KeyCode::Char('z'), true) => screen.cx.emit(Effect::Suspend)?,
            (KeyCode::Char('l'), true) => screen.cx.emit(Effect::Redraw)?,
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'g'), true) => {
                if !self.is_unsaved || std::mem::replace(&mut self.is_leaving, true) {
                    return Ok(AfterKey::Close);
                }
                screen.cx.tell("this is not saved: ctrl-s saves it, and esc again discards it");
            }
            (KeyCode::Enter, _) => self.edit(|text| {
                // Indentation matters in YAML, so a new line keeps it, and lines up after a dash.
                let line = &text.lines()[text.cursor().0];
                let indent = " ".repeat((line.len() - line.trim_start_matches([' ', '-']).len()).min(text.cursor().1));
                text.insert_str(format!("\n{indent}"))
            }),
            _ => self.edit(|text| text.input(key)),
        }
        Ok(AfterKey::Stay)
    }

    fn paste(&mut self, pasted: &str) {
        let pasted = pasted.replace("\r\n", "\n");
        let lines: Vec<_> = pasted.split(['\r', '\n']).map(printable).collect();
        self.edit(|text| text.insert_str(lines.join("\n")));
    }

    /// A stray click must not discard the text.
    fn point(&mut self, _: MouseEvent, _: &mut Screen) -> ActionResult<AfterKey> {
        Ok(AfterKey::Stay)
    }

    fn unsaved_edits(&self) -> Option<Edits> {
        self.is_unsaved.then(|| Edits::Rules(self.typed()))
    }

    fn draw(&self, frame: &mut Buffer, cx: &Context) {
        let (theme, body) = (cx.theme(), Rect::from(cx.size).inner(Margin::new(0, 1)));
        let [text, preview] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(PREVIEW_ROWS.min(body.height / 2))]).areas(body);
        draw_box(frame, theme, text, &self.triage.rules.path.display().to_string());
        self.text.render(text.inner(Margin::new(1, 1)), frame);
        draw_box(frame, theme, preview, "Preview");
        let inner = preview.inner(Margin::new(2, 1));
        let (mut lines, role) = match &self.preview {
            Load::Missing(mistake) => (wrap(&printable(mistake), inner.width), Role::Error),
            preview => (preview.ready().cloned().unwrap_or_default(), Role::Text),
        };
        if let Some(hidden @ 1..) = lines.len().checked_sub(inner.height.max(1).into()) {
            lines[usize::from(inner.height.max(1)) - 1] = format!("and {} more lines", hidden + 1);
        }
        for (line, area) in lines.iter().zip(inner.rows()) {
            LineWriter::new(frame, theme, area).put(line, if line.starts_with(' ') { Role::Faint } else { role });
        }
        draw_footer(frame, cx, Footer::Text("ctrl-s saves; esc leaves".to_owned()));
    }
}
