//! The rows of a waveform viewer, as they are saved and as they are fitted to another run of the same design.
//!
//! `list_file` reads and writes dvlens's own format, and `gtkw` reads GTKWave's. `fitting` finds the design in a run,
//! and `store` knows where lists are kept.

mod fitting;
mod gtkw;
mod list_file;
mod store;

use std::path::{Path, PathBuf};

pub use gtkw::{ViewFile, is_save_file};
pub(crate) use store::{RememberedRows, list_path, lists_on_offer};

use super::{RowBasis, RowSource, SessionError};
use crate::base::time::Time;
use crate::config::{self, ConfigError};
use crate::io::{OutputKind, Progress};
use crate::wave::{Colour, Radix};

pub const MAX_ROWS: usize = 10_000;
/// How many groups and opened signals a row may lie in.
pub const MAX_ROW_DEPTH: usize = 16;
/// The lines that an analog row can take.
pub const ANALOG_HEIGHTS: std::ops::RangeInclusive<u8> = 1..=24;

/// The rows are in order, and each belongs to the last one before it that is less deep. Their names are full paths.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SignalList {
    /// Where the design was in the run that the list was made from.
    pub design: Option<String>,
    pub rows: Vec<ListRow>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListRow {
    pub depth: usize,
    pub item: ListItem,
    pub style: RowStyle,
    /// Whether the rows inside it are hidden.
    pub is_folded: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ListItem {
    Wave(RowSource),
    /// One with no rows is a heading.
    Group(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowStyle {
    /// Shown in place of its name.
    pub label: Option<String>,
    pub radix: Option<Radix>,
    pub colour: Option<Colour>,
    /// The height of its analog plot, in lines.
    pub analog: Option<u8>,
    pub mapping: Option<PathBuf>,
    /// Whether the reference run's waveform is drawn below it.
    pub shows_reference: bool,
}

impl ListRow {
    pub fn new(depth: usize, item: ListItem) -> ListRow {
        ListRow { depth, item, style: RowStyle::default(), is_folded: false }
    }

    pub fn signal(depth: usize, name: impl Into<String>) -> ListRow {
        ListRow::new(depth, ListItem::Wave(RowSource::Signal(name.into())))
    }

    pub fn source(&self) -> Option<&RowSource> {
        if let ListItem::Wave(source) = &self.item { Some(source) } else { None }
    }

    /// `None` for a group or an expression.
    pub fn signal_name(&self) -> Option<&str> {
        if let RowSource::Signal(name) = self.source()? { Some(name) } else { None }
    }
}

/// A list or a save file, fitted to one run.
#[derive(Default)]
pub struct LoadedList {
    pub rows: Vec<ListRow>,
    pub cursor: Option<Time>,
    pub markers: Vec<(String, Time)>,
    /// Where the design was found, and what of the file was left out.
    pub notes: Vec<String>,
}

/// Takes any save file out of the `paths` of a command line, and reads it or the `named` list to report a mistake
/// early. A save file that stands alone opens the waveform that it was saved from.
pub fn take_list(paths: &[PathBuf], named: Option<&Path>) -> Result<(Vec<PathBuf>, Option<PathBuf>), SessionError> {
    let (mut lists, mut paths): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| is_save_file(path) && !path.is_dir());
    lists.extend(named.map(list_path));
    let list = match &lists[..] {
        [] => return Ok((paths, None)),
        [only] => only,
        _ => return Err(SessionError::refusal("name one signal list or save file; the screen can load more")),
    };
    let dump = read_any(list)?.dump;
    if paths.is_empty() {
        let lack =
            dump.as_ref().map_or("names no waveform".to_owned(), |it| format!("names {}, which is gone", it.display()));
        let advice = || SessionError::refusal(format!("{} {lack}; name the waveform too", list.display()));
        paths.push(dump.filter(|dump| dump.exists()).ok_or_else(advice)?);
    }
    Ok((paths, lists.pop()))
}

/// Reads one of dvlens's signal lists, or one of GTKWave's save files.
fn read_any(path: &Path) -> Result<ViewFile, ConfigError> {
    let text = config::read(path)?;
    if is_save_file(path) || gtkw::starts_like_one(&text) {
        return ViewFile::of_gtkw(path, &text);
    }
    Ok(ViewFile { list: SignalList::parse(path, &text)?, ..ViewFile::default() })
}

impl RowBasis {
    pub fn load_list(&self, path: &Path) -> Result<LoadedList, SessionError> {
        let file = read_any(path)?;
        let (cursor, markers) = file.times_in(self.wave());
        let mut loaded = self.fitted(file.list);
        if file.names_have_ranges {
            self.drop_whole_ranges(&mut loaded.rows);
        }
        loaded.notes.extend(file.notes);
        Ok(LoadedList { cursor, markers, ..loaded })
    }

    pub fn save_list(&self, rows: Vec<ListRow>, path: &Path, progress: &Progress) -> Result<(), SessionError> {
        let text = SignalList { design: Some(self.design_scope(progress)?), rows }.to_text(path);
        let written = store::make_room(path).and_then(|()| OutputKind::SignalList.write(path, text.as_bytes()));
        written.map_err(|cause| SessionError::refusal(format!("cannot write {}: {cause}", path.display())))
    }
}
