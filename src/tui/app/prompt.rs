//! The line that the user types in, and the choices above it.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

use super::asking::Question;
use super::choices::{self, Choice, Outcome};
use super::popup::draw_box;
use super::tuning::Turn;
use super::{App, Effect, Overlay};
use crate::base::text::printable;
use crate::base::time::{Stamp, grouped};
use crate::rules::Change;
use crate::session::{Picked, Revision, Waves};
use crate::tui::action::Action;
use crate::tui::jobs::{Loaded, Slot};
use crate::tui::key::Key;
use crate::tui::panes::PaneId;
use crate::tui::panes::log::smart_regex;
use crate::tui::replay::Edit;
use crate::tui::theme::Role;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::{List, Motion};
use crate::tui::widgets::pen::{Pen, clip_start, columns};
use crate::wave::SignalId;

const CHOICES_SHOWN: u16 = 12;

pub enum Purpose {
    Command(Vec<Choice>),
    /// A title, and what to choose from.
    Choose(String, Vec<Choice>),
    MergeReason {
        into: String,
        from: String,
    },
    Owner(String),
    Search,
    Filter,
    Signal(Arc<Waves>),
    Rtl(Return),
    Plan(Question),
}

/// Where the user was when they were asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Return {
    ToPanes,
    ToExplanation,
}

pub struct Prompt {
    purpose: Purpose,
    text: TextArea<'static>,
    /// The places of the choices that match.
    matching: Vec<usize>,
    signals: Option<Arc<Picked>>,
    list: List,
    /// Enter came while the signals were still being matched.
    accepted: bool,
}

impl Prompt {
    fn typed(&self) -> &str {
        self.text.lines().first().map_or("", |line| line.trim())
    }

    fn set_choices(&mut self, count: usize) {
        self.list = List::new(count);
        self.list.fit(CHOICES_SHOWN.into());
    }

    /// The label before the text, and what to type.
    fn words(&self) -> (&'static str, &'static str) {
        match self.purpose {
            Purpose::Choose(..) => ("> ", "type to narrow the list; enter chooses"),
            Purpose::MergeReason { .. } => ("reason: ", "why these are one bug"),
            Purpose::Owner(_) => ("owner: ", "a person or a team; empty takes the assignment back"),
            Purpose::Command(_) => (":", "a command, a time such as 4.8us, or a window such as 4us..5us"),
            Purpose::Search => ("/", "a regex; empty repeats the last"),
            Purpose::Filter => ("filter: ", "sev:error id:SCB* comp:*.mon txn:12 FIELD:glob context:2 and a regex"),
            Purpose::Signal(_) => ("signal: ", "any letters of its name, in order"),
            Purpose::Rtl(_) => Question::Design.words(),
            Purpose::Plan(question) => question.words(),
        }
    }
}

impl App {
    pub(super) fn open_prompt(&mut self, purpose: Purpose) {
        let standing = if let Purpose::Filter = purpose { self.log.filter_text().to_owned() } else { String::new() };
        self.open_prompt_with(purpose, &standing);
    }

    /// Lets the next letter take the place of the text in the prompt.
    pub(super) fn select_typed(&mut self) {
        if let Some(Overlay::Prompt(prompt)) = &mut self.overlay {
            prompt.text.set_selection_style(self.preferences.theme[Role::Selected]);
            prompt.text.select_all();
        }
    }

    pub(super) fn open_prompt_with(&mut self, purpose: Purpose, text: &str) {
        let mut prompt = Prompt {
            purpose,
            text: TextArea::default(),
            matching: Vec::new(),
            signals: None,
            list: List::default(),
            accepted: false,
        };
        prompt.text.set_cursor_line_style(Style::new());
        prompt.text.set_placeholder_text(prompt.words().1);
        prompt.text.set_placeholder_style(self.preferences.theme[Role::Faint]);
        prompt.text.insert_str(printable(text));
        self.overlay = Some(Overlay::Prompt(Box::new(prompt)));
        self.find_choices();
    }

    pub(super) fn close_overlay(&mut self) {
        self.overlay = None;
        self.jobs.cancel(Slot::Explanation);
        self.jobs.cancel(Slot::Picker);
        self.jobs.cancel(Slot::Preview);
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some(Overlay::Prompt(prompt)) = &mut self.overlay {
            prompt.text.insert_str(printable(&text.trim().replace(['\r', '\n'], " ")));
            self.find_choices();
        } else {
            let lines: Vec<_> =
                text.replace("\r\n", "\n").split(['\r', '\n']).map(|line| printable(line).into_owned()).collect();
            self.change_in_editor(|editor| editor.insert_str(lines.join("\n")));
        }
    }

    pub(super) fn type_in_prompt(&mut self, key: Key) -> Option<Effect> {
        let Some(Overlay::Prompt(prompt)) = &mut self.overlay else { return None };
        let key = KeyEvent::from(key);
        let control = key.modifiers == KeyModifiers::CONTROL;
        let motion = match key.code {
            KeyCode::Up => Some(Motion::Up),
            KeyCode::Down | KeyCode::Tab => Some(Motion::Down),
            KeyCode::Char('p') if control => Some(Motion::Up),
            KeyCode::Char('n') if control => Some(Motion::Down),
            KeyCode::PageUp => Some(Motion::PageUp),
            KeyCode::PageDown => Some(Motion::PageDown),
            _ => None,
        };
        if let (Some(motion), Purpose::Plan(Question::Signals)) = (motion, &prompt.purpose) {
            return self.act(if key.code == KeyCode::Tab { Action::Plan(Edit::Tick) } else { Action::Move(motion) });
        } else if let Some(motion) = motion {
            prompt.list.apply(motion);
            prompt.list.fit(CHOICES_SHOWN.into());
            return None;
        }
        match key.code {
            KeyCode::Enter => return self.accept_prompt(),
            KeyCode::Char('j' | 'm') if control => return self.accept_prompt(),
            KeyCode::Char('z') if control => return Some(Effect::Suspend),
            KeyCode::Esc => {
                if let (Some(editor), Purpose::Plan(Question::Signals)) = (&mut self.editor, &prompt.purpose) {
                    editor.signals.clear_search();
                }
                self.close_overlay();
            }
            KeyCode::Char('c' | 'g') if control => self.close_overlay(),
            _ => {
                // The text area takes Ctrl-U for undo, where a shell user expects it to clear the line.
                let clears = control && key.code == KeyCode::Char('u');
                if if clears { prompt.text.delete_line_by_head() } else { prompt.text.input(key) } {
                    self.find_choices();
                }
            }
        }
        None
    }

    fn find_choices(&mut self) {
        let Some(Overlay::Prompt(prompt)) = &mut self.overlay else { return };
        let typed = prompt.typed().to_owned();
        prompt.accepted = false;
        match &prompt.purpose {
            Purpose::Command(_) if is_time(&typed) => prompt.set_choices(0),
            Purpose::Command(all) | Purpose::Choose(_, all) => {
                prompt.matching = choices::matching(all, &typed);
                prompt.set_choices(prompt.matching.len());
            }
            Purpose::Signal(_) | Purpose::Plan(Question::Signals) => {
                let waves = self.editor.as_ref().map(|editor| &editor.sheet.waves).or(self.divergence.waves());
                let (Some(waves), earlier) = (waves.cloned(), prompt.signals.clone()) else { return };
                self.jobs.start(Slot::Picker, move |progress| {
                    Ok(Loaded::Picker(Picked::find(&waves, typed, earlier.as_deref(), progress)?))
                });
            }
            _ => {}
        }
    }

    pub(super) fn offer(&mut self, picked: Picked) {
        let Some(Overlay::Prompt(prompt)) = &mut self.overlay else { return };
        prompt.set_choices(picked.signals.len());
        let picked = prompt.signals.insert(Arc::new(picked));
        if let (Some(editor), Purpose::Plan(_)) = (&mut self.editor, &prompt.purpose) {
            editor.signals.list_found(picked.clone());
        }
        if prompt.accepted {
            self.accept_prompt();
        }
    }

    /// A mistake leaves the prompt open, to be corrected.
    fn accept_prompt(&mut self) -> Option<Effect> {
        let Some(Overlay::Prompt(mut prompt)) = self.overlay.take() else { return None };
        if self.jobs.is_running(Slot::Picker) {
            prompt.accepted = true;
        } else {
            match self.carry_out(&prompt) {
                Ok(action) => return self.act(action?),
                Err(mistake) => self.tell(mistake),
            }
        }
        self.overlay = Some(Overlay::Prompt(prompt));
        None
    }

    /// Returns the action that is left to take.
    fn carry_out(&mut self, prompt: &Prompt) -> Result<Option<Action>, String> {
        let typed = prompt.typed();
        let chosen = prompt.list.selected();
        match &prompt.purpose {
            Purpose::Command(_) if is_time(typed) => self.go_to_typed(typed)?,
            Purpose::Command(all) | Purpose::Choose(_, all) => {
                match all[prompt.matching[chosen.ok_or("nothing matches")?]].outcome.clone() {
                    Outcome::Act(action) => return Ok(Some(action)),
                    Outcome::AskReason { into, from } => self.open_prompt(Purpose::MergeReason { into, from }),
                    Outcome::Revise(change) => self.revise(Revision::Change(change), Turn::Forward)?,
                }
            }
            Purpose::MergeReason { .. } if typed.is_empty() => return Err("a merge needs a reason".to_owned()),
            Purpose::MergeReason { into, from } => {
                let merge = Change::Merge { into: into.clone(), from: from.clone(), reason: typed.to_owned() };
                self.revise(Revision::Change(merge), Turn::Forward)?;
            }
            Purpose::Owner(id) => self
                .revise(Revision::Change(Change::Assign { id: id.clone(), owner: typed.to_owned() }), Turn::Forward)?,
            Purpose::Search => {
                if !typed.is_empty() {
                    self.search = Some(smart_regex(typed)?);
                    self.log.clear_search(&mut self.jobs);
                }
                return Ok(Some(Action::Match(Direction::Forward)));
            }
            Purpose::Filter => {
                self.log.set_filter(typed, &mut self.jobs)?;
                self.focus = PaneId::Log;
            }
            Purpose::Signal(_) => {
                let (picked, row) = prompt.signals.as_ref().zip(chosen).ok_or("no signal matches")?;
                if self.editor.is_some() {
                    self.map_signal(SignalId(picked.signals[row]))?;
                } else {
                    self.divergence.add(picked.signals[row]);
                    self.focus = PaneId::Divergence;
                }
            }
            Purpose::Rtl(afterwards) => {
                self.name_rtl(typed)?;
                return Ok((*afterwards == Return::ToExplanation).then_some(Action::Explain));
            }
            Purpose::Plan(question) => self.answer(*question, typed)?,
        }
        Ok(None)
    }

    fn go_to_typed(&mut self, typed: &str) -> Result<(), String> {
        let time = |text: &str| self.timeline.resolve(text.parse::<Stamp>().map_err(|bad| bad.to_string())?);
        let (from, to) = match typed.split_once("..") {
            Some((from, to)) => (time(from)?, Some(time(to)?)),
            None => (time(typed)?, None),
        };
        self.go_to(from);
        if let Some(to) = to {
            self.timeline.set_window(from, to);
        }
        if self.timeline.cursor() < from {
            self.tell(format!("the run ends at {}", self.timeline.show(self.timeline.cursor())));
        }
        Ok(())
    }

    pub(super) fn draw_prompt(&self, prompt: &Prompt, frame: &mut Buffer) {
        let (theme, footer) = (&self.preferences.theme, self.layout.footer);
        let label = prompt.words().0;
        Pen::new(frame, theme, footer).put(label, Role::Key);
        prompt.text.render(Rect { x: columns(label), width: footer.width - columns(label), ..footer }, frame);
        let mut bottom = footer.y;
        if let Some(mistake) = &self.message {
            bottom -= 1;
            let line = Rect { y: bottom, ..footer };
            ratatui::widgets::Clear.render(line, frame);
            Pen::new(frame, theme, line).put(mistake, Role::Error);
        }
        let title = match &prompt.purpose {
            Purpose::Command(_) if !is_time(prompt.typed()) => "Commands".to_owned(),
            Purpose::Choose(title, _) => title.clone(),
            Purpose::Signal(_) if prompt.signals.is_none() => "Signals".to_owned(),
            Purpose::Signal(waves) => {
                format!("{} of {} signals", grouped(&prompt.list.len()), grouped(&waves.signal_count()))
            }
            _ => return,
        };
        let rows = prompt.list.visible();
        let height = (rows.len() as u16 + 2).min(bottom);
        let area = Rect::new(0, bottom - height, footer.width.min(110), height);
        draw_box(frame, theme, area, &title);
        // On a very short screen the first rows give way, so that the selected one stays in sight.
        let hidden = (prompt.list.selected().unwrap_or(0) + 3).saturating_sub(rows.start + usize::from(height));
        for (row, line) in rows.skip(hidden).zip(area.inner(Margin::new(1, 1)).rows()) {
            let mut pen = Pen::new(frame, theme, line);
            pen.mark_selection((prompt.list.selected() == Some(row)).then_some(Role::Selected));
            match (&prompt.purpose, &prompt.signals) {
                (Purpose::Signal(waves), Some(picked)) => {
                    pen.put(&clip_start(&waves.name(picked.signals[row]), pen.room()), Role::Text);
                }
                (Purpose::Command(all) | Purpose::Choose(_, all), _) => {
                    let [name, remark, description] = &all[prompt.matching[row]].columns;
                    let name_width = if let Purpose::Command(_) = prompt.purpose { 24 } else { 10 };
                    pen.left(name, name_width, Role::Text).left(remark, 10, Role::Key).put(description, Role::Text);
                }
                _ => {}
            }
        }
    }
}

fn is_time(typed: &str) -> bool {
    typed.starts_with(|c: char| c.is_ascii_digit())
}
