//! Where the user was in each run, kept from one start of dvlens to the next.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::io::replace_privately;

/// A later format gets another name, so that two versions of dvlens never corrupt each other's file.
const FILE_NAME: &str = "places-1.json";
const MOST_PLACES: usize = 1000;

/// Times are in femtoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedPlace {
    /// The name of the pane that had the focus.
    pub pane: String,
    pub maximised: bool,
    /// `None` while it is where the run opens.
    pub cursor: Option<u128>,
    pub window: Option<[u128; 2]>,
    pub signals: Vec<String>,
    pub bookmarks: Vec<Bookmark>,
    /// Each marker's name and time. The one that was last used comes last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<(String, u128)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub file: PathBuf,
    pub line: u64,
    /// The message, for the list.
    pub label: String,
}

/// Keyed by the absolute path of a run, or of a waveform that has no run. The most recently used comes last.
type Entries = Vec<(PathBuf, SavedPlace)>;

/// The default keeps nothing beyond this process.
#[derive(Default)]
pub struct Places {
    file: Option<PathBuf>,
    working_folder: PathBuf,
    entries: Entries,
}

/// The places that have not been written yet.
pub struct Unsaved {
    file: PathBuf,
    entries: Entries,
}

impl Places {
    /// `~/.local/state/dvlens` on Linux.
    pub fn folder() -> Option<PathBuf> {
        Some(directories::ProjectDirs::from("", "", "dvlens")?.state_dir()?.to_owned())
    }

    pub fn open(folder: &Path) -> io::Result<Places> {
        let file = folder.join(FILE_NAME);
        Ok(Places { entries: read(&file)?, file: Some(file), working_folder: std::env::current_dir()? })
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.working_folder.join(path)
    }

    pub fn of(&self, run: &Path) -> Option<&SavedPlace> {
        let run = self.absolute(run);
        self.entries.iter().find(|(path, _)| *path == run).map(|(_, place)| place)
    }

    /// Returns the most recently used of `runs`.
    pub fn latest<'a>(&self, runs: impl Iterator<Item = &'a Path>) -> Option<&'a Path> {
        let order: rustc_hash::FxHashMap<_, _> = self.entries.iter().map(|(path, _)| path).zip(0..).collect();
        runs.filter_map(|run| Some((order.get(&self.absolute(run))?, run))).max().map(|(_, run)| run)
    }

    /// Adds to `unsaved` too, unless these places are not kept.
    pub fn note(&mut self, run: &Path, place: SavedPlace, unsaved: &mut Option<Unsaved>) {
        let entry = (self.absolute(run), place);
        // JSON cannot hold such a path.
        if let Some(file) = self.file.as_ref().filter(|_| serde_json::to_string(&entry).is_ok()) {
            let unsaved = unsaved.get_or_insert_with(|| Unsaved { file: file.clone(), entries: Vec::new() });
            put(&mut unsaved.entries, entry.clone());
        }
        put(&mut self.entries, entry);
    }
}

impl Unsaved {
    /// Keeps what another dvlens has written meanwhile about other runs.
    pub fn save(self) -> io::Result<()> {
        let folder = self.file.with_file_name("");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let turn = File::open(folder)?;
        // Where a file system has no locks, two that save in the same instant keep only the later one's places.
        turn.lock().ok();
        let mut entries = read(&self.file)?;
        self.entries.into_iter().for_each(|entry| put(&mut entries, entry));
        replace_privately(&self.file, &serde_json::to_vec(&entries)?)
    }
}

fn put(entries: &mut Entries, entry: (PathBuf, SavedPlace)) {
    entries.retain(|(path, _)| *path != entry.0);
    entries.push(entry);
    entries.drain(..entries.len().saturating_sub(MOST_PLACES));
}

fn read(file: &Path) -> io::Result<Entries> {
    let entries = match std::fs::read(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    entries.map_err(|cause| io::Error::other(format!("{}: {cause}", file.display())))
}
