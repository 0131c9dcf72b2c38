//! Where signal lists are kept: those that the user names, and the rows that each waveform was left with.

use std::io;
use std::path::{Path, PathBuf};

use super::{ListRow, SignalList, is_save_file};
use crate::config;
use crate::io::{CacheLimit, DiskCache};
use crate::session::SessionError;

const NAMED_FOLDER: &str = "signals";
/// The ending by which a list is found in a project's folder.
const LIST_ENDING: &str = ".signals.toml";
const REMEMBERED_FOLDER: &str = "waves";
const MOST_REMEMBERED: u64 = 1000;

fn named_folder() -> Option<PathBuf> {
    Some(config::folder()?.join(NAMED_FOLDER))
}

/// A word with no slash and no dot names a list in the config folder. Anything else is a path.
pub fn list_path(typed: &Path) -> PathBuf {
    let is_name = !typed.as_os_str().as_encoded_bytes().iter().any(|byte| b"/.".contains(byte));
    named_folder()
        .filter(|_| is_name)
        .map_or_else(|| typed.to_owned(), |folder| folder.join(typed).with_extension("toml"))
}

/// Creates the folder of the named lists, if `path` is one of those.
pub(super) fn make_room(path: &Path) -> io::Result<()> {
    named_folder().filter(|folder| path.parent() == Some(folder)).map_or(Ok(()), std::fs::create_dir_all)
}

/// What can be typed to load each named list, and each list or save file in the working folder or beside `dump`.
pub fn lists_on_offer(dump: &Path) -> Vec<String> {
    let names_in = |folder: &Path| {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    };
    let named = named_folder().map(|folder| names_in(&folder)).unwrap_or_default();
    let named = named.iter().filter_map(|name| name.strip_suffix(".toml")).filter(|name| !name.contains('.'));
    let mut offered: Vec<_> = named.map(str::to_owned).collect();
    let beside = Some(dump.with_file_name(""))
        .filter(|folder| !crate::io::is_same_file(&Path::new(".").join(folder), ".".as_ref()));
    for folder in [PathBuf::new()].into_iter().chain(beside) {
        let names = names_in(&Path::new(".").join(&folder)).into_iter();
        let lists = names.filter(|name| name.ends_with(LIST_ENDING) || is_save_file(name.as_ref()));
        offered.extend(lists.map(|name| folder.join(name).display().to_string()));
    }
    offered
}

/// The rows that one waveform was last shown with.
#[derive(Clone)]
pub struct RememberedRows {
    pub state_folder: PathBuf,
    pub dump: PathBuf,
}

impl RememberedRows {
    fn entry(&self) -> io::Result<(DiskCache, PathBuf)> {
        let folder = self.state_folder.join(REMEMBERED_FOLDER);
        let cache = DiskCache::open(&folder, CacheLimit::Entries(MOST_REMEMBERED))?;
        let entry = cache.entry(&std::path::absolute(&self.dump)?.to_string_lossy(), "toml");
        Ok((cache, entry))
    }

    /// `None` if the waveform has never had rows.
    pub fn read(&self) -> Result<Option<SignalList>, SessionError> {
        let Ok((_, entry)) = self.entry() else { return Ok(None) };
        Ok(config::read_if_present(&entry)?.map(|text| SignalList::parse(&entry, &text)).transpose()?)
    }

    pub fn write(&self, rows: Vec<ListRow>) -> io::Result<()> {
        let (cache, entry) = self.entry()?;
        cache.store(&entry, SignalList { design: None, rows }.to_text(&entry).as_bytes())
    }
}
