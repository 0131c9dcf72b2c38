//! Lines that the user has marked.

use super::view::id_label;
use super::{FileLine, LogPane};
use crate::session;
use crate::tui::prelude::*;

/// A label is stored, and a line can be megabytes long.
const LONGEST_LABEL: u16 = 200;

#[derive(Clone)]
pub(super) struct LogBookmark {
    at: FileLine,
    /// The message, for the list.
    label: String,
}

impl LogPane {
    /// The bookmarks that are in the files that are shown, in order, each with its row.
    fn bookmarks(&self) -> Vec<(u32, &LogBookmark)> {
        let mut here: Vec<_> =
            self.settings.bookmarks.iter().filter_map(|mark| Some((self.row_of(&mark.at)?, mark))).collect();
        here.sort_by_key(|(row, _)| *row);
        here
    }

    /// As they are stored: each file by its `absolute` path.
    pub fn stored_bookmarks(&self, absolute: impl Fn(&Path) -> PathBuf) -> Vec<session::Bookmark> {
        let stored = |LogBookmark { at: (file, line), label }: &LogBookmark| session::Bookmark {
            file: absolute(file),
            line: *line,
            label: label.clone(),
        };
        self.settings.bookmarks.iter().map(stored).collect()
    }

    pub fn set_bookmarks(&mut self, stored: &[session::Bookmark], absolute: impl Fn(&Path) -> PathBuf) {
        let files = self.logs.as_ref().map_or(&[][..], |logs| &logs.files);
        let own = |mark: &session::Bookmark| {
            let file = files.iter().find(|file| absolute(file) == mark.file)?;
            Some(LogBookmark { at: (file.clone(), mark.line), label: mark.label.clone() })
        };
        self.settings.bookmarks = stored.iter().filter_map(own).collect();
    }

    pub(super) fn is_bookmarked(&self, row: u32) -> bool {
        self.settings.bookmarks.iter().any(|mark| self.row_of(&mark.at) == Some(row))
    }

    pub(super) fn bookmarked_rows(&self) -> Vec<u32> {
        self.bookmarks().into_iter().map(|(row, _)| row).collect()
    }

    pub(super) fn toggle_bookmark(&mut self) -> ActionResult {
        let row = self.rows.selected().ok_or("no log line is selected")?;
        let mut marks = std::mem::take(&mut self.settings.bookmarks);
        if marks.extract_if(.., |mark| self.row_of(&mark.at) == Some(row)).count() == 0 {
            let label = self.page.get(&row).map(|line| id_label(line) + &clip_end(&line.text, LONGEST_LABEL));
            marks.extend(self.file_line(row).map(|at| LogBookmark { at, label: label.unwrap_or_default() }));
        }
        self.settings.bookmarks = marks;
        Ok(())
    }

    pub(super) fn forget_bookmarks(&mut self) {
        let files = self.logs.as_ref().map_or(&[][..], |logs| &logs.files);
        self.settings.bookmarks.retain(|mark| !files.contains(&mark.at.0));
    }

    pub(super) fn choose_bookmark(&mut self, cx: &mut Context) -> ActionResult {
        let time = |row| Some(self.time_text(self.open.ready()?.index.time(row)?) + "  ");
        let choices = Vec::from_iter(self.bookmarks().into_iter().map(|(row, mark)| {
            let (line, text) = (mark.at.clone(), time(row).unwrap_or_default() + &mark.label);
            Choice::new(&mark.at.1.to_string(), "", &text, move |s| {
                s.with(|log, cx| LogPane::go_to_marked(log, &line, cx))
            })
        }));
        choices.first().ok_or("no line is bookmarked")?;
        cx.choose("Bookmarks", choices)
    }

    fn go_to_marked(&mut self, line: &FileLine, cx: &mut Context) -> ActionResult {
        let row = self.row_of(line).ok_or("that bookmark is gone")?;
        self.go_to_row(row, cx)?;
        if self.rows.selected() == Some(row) { Ok(()) } else { Err("the filter hides that line".to_owned()) }
    }

    /// Wraps around at either end.
    pub(super) fn go_to_bookmark(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let row = self.rows.step_through(&self.bookmarked_rows(), direction);
        self.go_to_row(row.ok_or("none of these lines is bookmarked")?, cx)
    }
}
