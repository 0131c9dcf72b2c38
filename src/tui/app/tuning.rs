//! Changing the rules from the screen: the editor with its live preview, and the one-key changes.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::{CursorMove, TextArea};

use super::choices::{Choice, Outcome};
use super::popup::draw_box;
use super::prompt::Purpose;
use super::{App, Effect, Overlay};
use crate::base::text::{counted, printable};
use crate::report::fit::wrap;
use crate::rules::Change;
use crate::session::{Revision, Saved, tuning};
use crate::triage::{Bucket, Triage};
use crate::tui::jobs::{Loaded, Slot};
use crate::tui::key::Key;
use crate::tui::theme::Role;
use crate::tui::widgets::pen::Pen;

const PREVIEW_ROWS: u16 = 10;

pub struct RuleEditor {
    triage: Arc<Triage>,
    text: TextArea<'static>,
    /// What saving would do, or what is wrong.
    preview: Result<Vec<String>, String>,
    has_typed: bool,
    /// Esc was pressed once on unsaved text.
    leaving: bool,
}

impl RuleEditor {
    fn typed(&self) -> String {
        let ending = if self.triage.rules.text.contains("\r\n") { "\r\n" } else { "\n" };
        self.text.lines().iter().flat_map(|line| [line, ending]).collect()
    }

    pub fn unsaved_text(&self) -> Option<String> {
        self.has_typed.then(|| self.typed())
    }
}

/// Whether saving a revision adds to what can be undone, or takes from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Forward,
    Undo,
}

impl App {
    fn triage(&self) -> Result<Arc<Triage>, String> {
        Ok(self.buckets.triage().ok_or("no runs are open")?.clone())
    }

    fn selected_bucket(&self) -> Result<&Bucket, String> {
        Ok(self.buckets.selected_bucket().ok_or("no bucket is selected")?)
    }

    pub(super) fn edit_rules(&mut self) -> Result<(), String> {
        self.triage()?;
        if self.offer_lost_edits() { Ok(()) } else { self.open_rule_editor(None) }
    }

    pub(super) fn open_rule_editor(&mut self, restored: Option<String>) -> Result<(), String> {
        let triage = self.triage()?;
        let (text, line) = tuning::starting_point(&triage, self.buckets.selected_bucket());
        let has_typed = restored.is_some();
        let mut text = TextArea::from(restored.unwrap_or(text).lines());
        text.set_cursor_line_style(Style::new());
        text.set_line_number_style(self.preferences.theme[Role::Faint]);
        text.set_tab_length(2);
        text.move_cursor(CursorMove::Jump(u16::try_from(line - 1).unwrap_or(u16::MAX), u16::MAX));
        let editor = RuleEditor { triage, text, preview: Ok(Vec::new()), has_typed, leaving: false };
        self.overlay = Some(Overlay::Rules(Box::new(editor)));
        self.start_preview();
        Ok(())
    }

    fn start_preview(&mut self) {
        let Some(Overlay::Rules(editor)) = &self.overlay else { return };
        let (triage, text) = (editor.triage.clone(), editor.typed());
        self.jobs.start(Slot::Preview, move |_| {
            Ok(Loaded::Preview(tuning::preview(&triage, text).map_err(|error| error.to_string())))
        });
    }

    pub(super) fn show_preview(&mut self, preview: Result<Vec<String>, String>) {
        if let Some(Overlay::Rules(editor)) = &mut self.overlay {
            editor.preview = preview;
        }
    }

    pub(super) fn change_in_editor(&mut self, change: impl FnOnce(&mut TextArea) -> bool) {
        let Some(Overlay::Rules(editor)) = &mut self.overlay else { return };
        editor.leaving = false;
        if change(&mut editor.text) {
            editor.has_typed = true;
            self.start_preview();
        }
    }

    pub(super) fn type_in_editor(&mut self, key: Key) -> Option<Effect> {
        let Some(Overlay::Rules(editor)) = &mut self.overlay else { return None };
        let key = KeyEvent::from(key);
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('s'), true) => {
                let revision = Revision::Text(editor.typed());
                if let Err(message) = self.revise(revision, Turn::Forward) {
                    self.tell(message);
                }
            }
            (KeyCode::Char('z'), true) => return Some(Effect::Suspend),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'g'), true) if editor.has_typed && !editor.leaving => {
                editor.leaving = true;
                self.tell("this is not saved: ctrl-s saves, and esc again drops it");
            }
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'g'), true) => self.close_overlay(),
            (KeyCode::Enter, _) => self.change_in_editor(|text| {
                // YAML lives by its indentation, so a new line keeps it, and lines up after a dash.
                let line = &text.lines()[text.cursor().0];
                let indent = " ".repeat((line.len() - line.trim_start_matches([' ', '-']).len()).min(text.cursor().1));
                text.insert_str(format!("\n{indent}"))
            }),
            _ => self.change_in_editor(|text| text.input(key)),
        }
        None
    }

    /// One at a time, since each starts from the last one's result.
    pub(super) fn revise(&mut self, revision: Revision, turn: Turn) -> Result<(), String> {
        let triage = self.triage()?;
        if self.jobs.is_any_running(&[Slot::Save, Slot::Subject]) {
            return Err("the buckets are still changing; try again in a moment".to_owned());
        }
        self.jobs.start(Slot::Save, move |_| Ok(Loaded::Saved(Box::new(tuning::save(&triage, revision)?), turn)));
        Ok(())
    }

    pub(super) fn undo(&mut self) -> Result<(), String> {
        let text = self.undo_texts.last().ok_or("nothing to undo")?.clone();
        self.revise(Revision::Text(text), Turn::Undo)
    }

    pub(super) fn saved(&mut self, saved: Saved, turn: Turn) {
        match turn {
            Turn::Forward => self.undo_texts.push(saved.before),
            Turn::Undo => drop(self.undo_texts.pop()),
        }
        if let Some(Overlay::Rules(_)) = self.overlay {
            self.close_overlay();
        }
        let rules = saved.sorted.triage.rules.clone();
        let what = saved.effects.first().and_then(|effect| effect.split(": ").next()).unwrap_or_default();
        self.tell(format!("{what}; saved {} as version {}", rules.path.display(), rules.version.unwrap_or_default()));
        self.request.triage.rules = rules;
        self.show_buckets(saved.sorted);
    }

    pub(super) fn choose_merge(&mut self) -> Result<(), String> {
        let (triage, from) = (self.triage()?, self.selected_bucket()?.id.clone());
        let choice = |bucket: &Bucket| Choice {
            columns: [bucket.id.clone(), counted(bucket.runs.len(), "run"), bucket.title.clone()],
            outcome: Outcome::AskReason { into: bucket.id.clone(), from: from.clone() },
        };
        let others = triage.buckets.iter().filter(|bucket| bucket.id != from).map(choice).collect();
        self.open_prompt(Purpose::Choose(format!("Merge {from} into"), others));
        Ok(())
    }

    /// The selected bucket's own come first.
    pub(super) fn choose_proposal(&mut self) -> Result<(), String> {
        let selected = self.buckets.selected_bucket().map(|bucket| bucket.id.clone()).unwrap_or_default();
        let mut proposals: Vec<_> = self.buckets.proposals().iter().collect();
        proposals.sort_by_key(|proposal| !proposal.buckets.contains(&selected));
        let choices = proposals.into_iter().filter_map(|proposal| {
            let columns =
                [proposal.buckets[0].clone(), format!("{:?}", proposal.effect).to_lowercase(), proposal.why.clone()];
            Some(Choice { columns, outcome: Outcome::Revise(proposal.change.clone()?) })
        });
        let choices: Vec<_> = choices.collect();
        if choices.is_empty() {
            return Err("no merge or split is proposed".to_owned());
        }
        self.open_prompt(Purpose::Choose("Accept a proposal".to_owned(), choices));
        Ok(())
    }

    pub(super) fn unmerge(&mut self) -> Result<(), String> {
        let id = self.selected_bucket()?.id.clone();
        if !self.triage()?.rules.merges.iter().any(|merge| merge.into == id) {
            return Err("nothing is merged into this bucket".to_owned());
        }
        self.revise(Revision::Change(Change::Unmerge(id)), Turn::Forward)
    }

    pub(super) fn ask_owner(&mut self) -> Result<(), String> {
        let id = self.selected_bucket()?.id.clone();
        self.open_prompt(Purpose::Owner(id));
        Ok(())
    }

    pub(super) fn draw_editor(&self, editor: &RuleEditor, frame: &mut Buffer) {
        let theme = &self.preferences.theme;
        let body = Rect { y: 1, height: self.layout.footer.y - 1, ..self.layout.header };
        let [text, preview] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(PREVIEW_ROWS.min(body.height / 2))]).areas(body);
        draw_box(frame, theme, text, &editor.triage.rules.path.display().to_string());
        editor.text.render(text.inner(Margin::new(1, 1)), frame);
        draw_box(frame, theme, preview, "Preview");
        let inner = preview.inner(Margin::new(2, 1));
        let (mut lines, role) = match &editor.preview {
            Ok(lines) => (lines.clone(), Role::Text),
            Err(mistake) => (wrap(&printable(mistake), inner.width), Role::Error),
        };
        if let Some(hidden @ 1..) = lines.len().checked_sub(inner.height.max(1).into()) {
            lines[usize::from(inner.height.max(1)) - 1] = format!("and {} more lines", hidden + 1);
        }
        for (line, area) in lines.iter().zip(inner.rows()) {
            Pen::new(frame, theme, area).put(line, if line.starts_with(' ') { Role::Faint } else { role });
        }
    }
}
