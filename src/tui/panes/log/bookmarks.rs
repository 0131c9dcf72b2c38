//! Lines that the user has marked.

use std::path::{Path, PathBuf};

use super::state::{FileLine, Log};
use crate::report::fit::clip_end;
use crate::session;
use crate::tui::timeline::Direction;

/// A label is stored, and a line can be megabytes long.
const LONGEST_LABEL: u16 = 200;

#[derive(Clone)]
pub(super) struct Bookmark {
    at: FileLine,
    /// The message, for the list.
    label: String,
}

impl Log {
    /// The bookmarks that are in the files on view, in order, each with its row.
    fn bookmarks(&self) -> Vec<(u32, &Bookmark)> {
        let mut here: Vec<_> =
            self.habits.bookmarks.iter().filter_map(|mark| Some((self.row_of(&mark.at)?, mark))).collect();
        here.sort_by_key(|(row, _)| *row);
        here
    }

    /// As they are stored: each file by its `absolute` path.
    pub fn own_bookmarks(&self, absolute: impl Fn(&Path) -> PathBuf) -> Vec<session::Bookmark> {
        let stored = |Bookmark { at: (file, line), label }: &Bookmark| session::Bookmark {
            file: absolute(file),
            line: *line,
            label: label.clone(),
        };
        self.habits.bookmarks.iter().map(stored).collect()
    }

    pub fn set_bookmarks(&mut self, stored: &[session::Bookmark], absolute: impl Fn(&Path) -> PathBuf) {
        let files = self.logs.as_ref().map_or(&[][..], |logs| &logs.files);
        let own = |mark: &session::Bookmark| {
            let file = files.iter().find(|file| absolute(file) == mark.file)?;
            Some(Bookmark { at: (file.clone(), mark.line), label: mark.label.clone() })
        };
        self.habits.bookmarks = stored.iter().filter_map(own).collect();
    }

    pub(super) fn is_bookmarked(&self, row: u32) -> bool {
        self.habits.bookmarks.iter().any(|mark| self.row_of(&mark.at) == Some(row))
    }

    pub(super) fn bookmarked_rows(&self) -> Vec<u32> {
        self.bookmarks().into_iter().map(|(row, _)| row).collect()
    }

    pub fn toggle_bookmark(&mut self) -> Result<(), String> {
        let row = self.rows.selected().ok_or("no log line is selected")?;
        let mut marks = std::mem::take(&mut self.habits.bookmarks);
        if marks.extract_if(.., |mark| self.row_of(&mark.at) == Some(row)).count() == 0 {
            let label = self
                .page
                .get(&row)
                .map(|line| format!("{}{}", super::view::id_label(line), clip_end(&line.text, LONGEST_LABEL)));
            marks.extend(self.file_line(row).map(|at| Bookmark { at, label: label.unwrap_or_default() }));
        }
        self.habits.bookmarks = marks;
        Ok(())
    }

    pub(super) fn forget_bookmarks(&mut self) {
        let files = self.logs.as_ref().map_or(&[][..], |logs| &logs.files);
        self.habits.bookmarks.retain(|mark| !files.contains(&mark.at.0));
    }

    /// The line number, and the time and message, of each bookmark in the files on view.
    pub fn bookmark_list(&self) -> Vec<(u64, String)> {
        let time = |row| Some(self.time_text(self.open.ready()?.index.time(row)?) + "  ");
        let entry = |(row, mark): (u32, &Bookmark)| (mark.at.1, time(row).unwrap_or_default() + &mark.label);
        self.bookmarks().into_iter().map(entry).collect()
    }

    /// Goes round at either end.
    pub fn go_to_bookmark(&mut self, direction: Direction) -> Result<(), String> {
        self.select_row(
            self.rows.step_through(&self.bookmarked_rows(), direction).ok_or("no bookmark among these lines")?,
        );
        Ok(())
    }

    /// Goes to the `nth` of [`Log::bookmark_list`].
    pub fn go_to_listed_bookmark(&mut self, nth: usize) -> Result<(), String> {
        let row = *self.bookmarked_rows().get(nth).ok_or("that bookmark is gone")?;
        self.select_row(row);
        if self.rows.selected() == Some(row) { Ok(()) } else { Err("the filter hides that line".to_owned()) }
    }
}
