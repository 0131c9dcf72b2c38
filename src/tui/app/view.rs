//! Draws a whole frame: the header, the panes under their titles, and the hint bar.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{App, Overlay};
use crate::base::time::grouped;
use crate::tui::action::{Action, specs};
use crate::tui::layout::SMALLEST;
use crate::tui::panes::{Look, PaneId};
use crate::tui::theme::Role;
use crate::tui::widgets::pen::{Pen, clip_start, columns};

impl App {
    pub fn frame(&self) -> Buffer {
        if let Some(screen) = self.cover_screen() {
            return screen.frame();
        }
        let mut frame = Buffer::empty(self.size.into());
        let theme = &self.preferences.theme;
        if self.size.width < SMALLEST.width || self.size.height < SMALLEST.height {
            let needed = format!("dvlens needs {}x{}", SMALLEST.width, SMALLEST.height);
            Pen::new(&mut frame, theme, self.size.into()).put(&needed, Role::Text);
        } else {
            self.draw_header(&mut frame);
            for id in self.panes().iter().copied().filter(|&id| !self.layout.pane(id).is_empty()) {
                self.draw_title(id, &mut frame);
                self.draw_body(id, &mut frame);
            }
            match &self.overlay {
                Some(Overlay::Prompt(prompt)) => self.draw_prompt(prompt, &mut frame),
                Some(Overlay::Popup(popup)) => {
                    popup.draw(&mut frame, theme);
                    self.draw_footer(&mut frame);
                }
                Some(Overlay::Explanation) => {
                    self.explained.draw(&mut frame, theme);
                    self.draw_footer(&mut frame);
                }
                Some(Overlay::Rules(editor)) => {
                    self.draw_editor(editor, &mut frame);
                    self.draw_footer(&mut frame);
                }
                None => self.draw_footer(&mut frame),
            }
        }
        self.preferences.charset.apply(&mut frame);
        frame
    }

    /// The cursor keeps its place at the right, and the paths give way first.
    fn draw_header(&self, frame: &mut Buffer) {
        let (timeline, area) = (&self.timeline, self.layout.header);
        let cycle = self.divergence.cycle_at(timeline.cursor()).map(|cycle| format!(" · cycle {}", grouped(&cycle)));
        let cursor = match timeline.is_empty() {
            true => String::new(),
            false => format!("▼ {}{} ", timeline.show(timeline.cursor()), cycle.unwrap_or_default()),
        };
        let run = self.buckets.selected_run().map(crate::tui::panes::buckets::run_name);
        let legend = self.landing.as_ref().map(|landing| landing.legend.clone());
        let run = run.or(legend).or(self.editor.as_ref().map(|editor| editor.heading())).unwrap_or_default();
        let paths: Vec<_> = self.request.paths.iter().map(|path| path.display().to_string()).collect();
        let mut pen = Pen::new(frame, &self.preferences.theme, area);
        pen.highlight(Role::Header).put(if self.focus.is_on_replay() { " Replay  " } else { " dvlens  " }, Role::Text);
        let left = pen.room().saturating_sub(columns(&cursor).max(18) + 1);
        let path_room = left.saturating_sub(columns(&run) + 2).max(left / 4);
        pen.left(&format!("{}  {run}", clip_start(&paths.join(" "), path_room)), left, Role::Text);
        pen.right(&cursor, pen.room(), Role::Text);
    }

    fn draw_title(&self, id: PaneId, frame: &mut Buffer) {
        let (rule, rule_role, name_role) =
            if id == self.focus { ("━", Role::Focus, Role::Focus) } else { ("─", Role::Rule, Role::Title) };
        let mut pen = Pen::new(frame, &self.preferences.theme, self.layout.pane(id));
        pen.put(rule, rule_role).put(&format!(" {id:?}"), name_role);
        if let Some(activity) = self.jobs.activity(id) {
            pen.put(" · ", Role::Faint).put(&activity, Role::Warning);
        }
        let role = if self.pane(id).list().len() == 0 { Role::Faint } else { Role::Title };
        for part in self.pane(id).summary(&self.timeline).iter().filter(|part| !part.is_empty()) {
            pen.put(" · ", Role::Faint).put(part, role);
        }
        pen.skip(1).fill(rule, u16::MAX, rule_role);
    }

    fn draw_body(&self, id: PaneId, frame: &mut Buffer) {
        let (pane, (ruler, rows)) = (self.pane(id), self.areas(id));
        let theme = &self.preferences.theme;
        let mut look = Look { theme, timeline: &self.timeline, columns: self.columns(), selection: None };
        if !ruler.is_empty() && !pane.has_plot() {
            pane.draw_headings(&mut Pen::new(frame, theme, ruler), look.columns);
        } else if !ruler.is_empty() {
            pane.draw_headings(
                &mut Pen::new(frame, theme, Rect { width: look.columns.plot_start(), ..ruler }),
                look.columns,
            );
            look.plot().draw_ruler(frame, ruler.y, &pane.marks());
        }
        let highlight = if id == self.focus { Role::Selected } else { Role::SelectedElsewhere };
        for (row, line) in pane.list().visible().zip(rows.rows()) {
            look.selection = (pane.list().selected() == Some(row)).then_some(highlight);
            pane.draw_row(row, frame, line, &look);
        }
        let (caption, area) = (pane.caption(&self.timeline).unwrap_or_default(), self.caption_area(id));
        let mut words = caption.split_inclusive(' ').peekable();
        for line in area.rows() {
            let mut pen = Pen::new(frame, theme, line);
            pen.skip(2);
            let is_last = line.bottom() == area.bottom();
            while let Some(word) = words.next_if(|word| !is_last && columns(word) <= pen.room()) {
                pen.put(word, Role::Component);
            }
            if is_last {
                pen.left(&words.by_ref().collect::<String>(), pen.room(), Role::Component);
            }
        }
    }

    fn draw_footer(&self, frame: &mut Buffer) {
        let mut pen = Pen::new(frame, &self.preferences.theme, self.layout.footer);
        pen.skip(1);
        let is_explaining = matches!(self.overlay, Some(Overlay::Explanation));
        let standing = match self.timeline.window() {
            _ if is_explaining => None,
            _ if matches!(self.overlay, Some(Overlay::Rules(_))) => Some("ctrl-s saves; esc leaves".to_owned()),
            _ if matches!(&self.overlay, Some(Overlay::Popup(popup)) if popup.is_help()) => {
                Some(format!("arrows scroll; {} finds an action; any other key closes", self.key_for(Action::Command)))
            }
            _ if self.overlay.is_some() => Some("arrows scroll; any other key closes".to_owned()),
            Some(window) if self.timeline.is_marking() => {
                let (from, to) = (self.timeline.show(*window.start()), self.timeline.show(*window.end()));
                Some(format!("marking {from} → {to}: move the cursor, then mark again"))
            }
            _ => None,
        };
        if let Some(message) = self.message.as_ref().or(standing.as_ref()) {
            pen.put(message, Role::Warning);
            return;
        }
        let own = specs().filter(|spec| spec.hint.1.contains(&self.focus)).map(|spec| (spec.action, spec.hint.0));
        let is_undecided = self.focus == PaneId::Buckets && self.buckets.undecided_line().is_some();
        let own = is_undecided.then_some((Action::Settle, "settle")).into_iter().chain(own);
        for (action, word) in if is_explaining { self.explained.hints() } else { own.collect() } {
            let keys = self.preferences.keymap.keys(self.focus, action);
            let Some(key) = keys.first() else { continue };
            if columns(key) + 1 + columns(word) <= pen.room() {
                pen.put(key, Role::Key).skip(1).put(word, Role::Faint).skip(2);
            }
        }
    }
}
