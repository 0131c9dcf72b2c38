//! Reads file lists and compile commands, and finds the files that they name.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::outline::Outline;
use super::paths::{matching, with_variables, without_detours};
use super::vocabulary::{
    Entry, Meaning, entries, is_named_like_header, is_named_like_list, is_named_like_verilog, other_language,
};
use super::words::{Word, command_words, list_words};
use super::{SkipKind, SkippedEntry, Sources};
use crate::config::{self, ConfigError};
use crate::io::with_home;

/// File lists that name one another.
pub const MAX_NESTING: usize = 32;
/// This many of a list's paths are tried, to find the folder that it was written for.
const SAMPLED_PATHS: usize = 16;

static TIMESCALE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^10{0,2}[munpf]?s/10{0,2}[munpf]?s$").expect("a valid pattern"));

pub(super) struct ListReader<'a> {
    sources: &'a mut Sources,
    /// Lists that were read to their end. Reading one again would add nothing.
    finished: FxHashSet<PathBuf>,
    /// The first entry that names something that is not there.
    pub first_missing: Option<ConfigError>,
}

/// The list that is being read.
struct OpenList<'a> {
    path: &'a Path,
    /// The offset of each line feed.
    line_ends: Vec<usize>,
    /// The folders in which a relative path is looked for, in order.
    places: Vec<PathBuf>,
    depth: usize,
}

impl OpenList<'_> {
    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|&end| end < offset)
    }

    fn error(&self, offset: usize, problem: String) -> ConfigError {
        ConfigError::Invalid { path: self.path.to_owned(), line: self.line(offset), problem }
    }

    /// Returns at least one path.
    fn find(&self, written: &str) -> Result<Vec<PathBuf>, String> {
        let path = path_of(written)?;
        let places = self.places.iter().take(if path.is_absolute() { 1 } else { usize::MAX });
        let found = places.map(|place| matching(place, &path)).find(|found| !found.is_empty());
        let found = found.ok_or_else(|| match path.is_absolute() {
            true => format!("{} does not exist", path.display()),
            false => format!("{} is neither in the working folder nor beside the list", path.display()),
        })?;
        Ok(found.iter().map(|path| without_detours(path)).collect())
    }

    /// A list is often written for another working folder, so the place that has most of its files is tried first.
    fn prefer_fitting_place(&mut self, entries: &[Entry]) {
        let files =
            entries.iter().filter(|entry| is_named_like_verilog(&entry.value) || is_named_like_list(&entry.value));
        let relative = files.filter_map(|entry| path_of(&entry.value).ok()).filter(|path| path.is_relative());
        let sample: Vec<PathBuf> = relative.take(SAMPLED_PATHS).collect();
        let found_in = |place: &PathBuf| sample.iter().filter(|path| !matching(place, path).is_empty()).count();
        self.places.sort_by_cached_key(|place| Reverse(found_in(place)));
    }
}

fn path_of(written: &str) -> Result<PathBuf, String> {
    Ok(with_home(&with_variables(written)?.replace('"', "").replace('\\', "/")))
}

fn working_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

impl<'a> ListReader<'a> {
    pub fn new(sources: &'a mut Sources) -> ListReader<'a> {
        ListReader { sources, finished: FxHashSet::default(), first_missing: None }
    }

    /// `path` is absolute. It is a list, or a script or a log with compile commands.
    pub fn read(&mut self, path: &Path) -> Result<(), ConfigError> {
        self.read_list(path, Meaning::FileList, &[working_folder()], 0)
    }

    pub fn read_arguments(&mut self, words: &[Word]) -> Result<(), ConfigError> {
        let path = Path::new("compile arguments");
        self.read_words(words, OpenList { path, line_ends: Vec::new(), places: vec![working_folder()], depth: 0 })
    }

    fn read_list(&mut self, path: &Path, by: Meaning, outer: &[PathBuf], depth: usize) -> Result<(), ConfigError> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.finished.contains(&identity) {
            return Ok(());
        }
        let text = config::read(path)?;
        let commands = command_words(&text);
        let own = path.parent().filter(|_| by == Meaning::RelativeFileList || commands.is_some());
        let above = path.ancestors().skip(1).filter(|folder| folder.parent().is_some());
        let mut seen = FxHashSet::default();
        let places = own.into_iter().chain(outer.iter().map(PathBuf::as_path).take(1)).chain(path.parent());
        let places = places.chain(outer.iter().map(PathBuf::as_path)).chain(above);
        let places = places.filter(|&place| seen.insert(place)).map(Path::to_owned).collect();
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        self.read_words(&commands.unwrap_or_else(|| list_words(&text)), OpenList { path, line_ends, places, depth })?;
        self.finished.insert(identity);
        Ok(())
    }

    fn read_words(&mut self, words: &[Word], mut list: OpenList) -> Result<(), ConfigError> {
        let entries =
            entries(words).map_err(|option| list.error(option.offset, format!("{} needs a value", option.text)))?;
        list.prefer_fitting_place(&entries);
        entries.iter().try_for_each(|entry| self.take(entry, &list))
    }

    fn take(&mut self, entry: &Entry, list: &OpenList) -> Result<(), ConfigError> {
        let (job, value) = (&mut self.sources.job, &entry.value);
        // A value may have a `$` of its own, as in `$clog2`.
        let setting = || with_variables(value).unwrap_or_else(|_| value.clone());
        match entry.meaning {
            Meaning::Source if is_named_like_list(value) => self.take_lists(entry, list)?,
            Meaning::FileList | Meaning::RelativeFileList => self.take_lists(entry, list)?,
            Meaning::CommandFile if other_language(value).is_none() && list.find(value).is_ok() => {
                self.take_lists(entry, list)?;
            }
            Meaning::Source | Meaning::SourceOrValue | Meaning::Library => self.take_files(entry, list),
            Meaning::IncludeFolder | Meaning::LibraryFolder => match list.find(value) {
                Ok(folders) if entry.meaning == Meaning::IncludeFolder => job.include_folders.extend(folders),
                Ok(folders) => job.library_folders.extend(folders),
                // Simulators do not mind either.
                Err(problem) => self.skip(entry, list, SkipKind::MissingFolder, problem),
            },
            Meaning::LibraryEnding => job.library_endings.extend(value.split([',', '+']).map(str::to_owned)),
            Meaning::Define => self.sources.define(&setting()),
            Meaning::Undefine => _ = self.sources.undefine(value),
            Meaning::Param if value.contains('=') => job.params.push(setting()),
            Meaning::Top => job.tops.push(setting()),
            Meaning::Timescale if TIMESCALE.is_match(value) => job.timescale = Some(value.clone()),
            Meaning::Uvm => {
                let reason = "The design is read without the simulator's own UVM library".to_owned();
                self.skip(entry, list, SkipKind::NotVerilog, reason);
            }
            Meaning::CommandFile | Meaning::Param | Meaning::Timescale | Meaning::Dut | Meaning::Other => {}
        }
        Ok(())
    }

    fn take_lists(&mut self, entry: &Entry, list: &OpenList) -> Result<(), ConfigError> {
        if list.depth == MAX_NESTING {
            let problem = format!("lists nest deeper than the limit of {MAX_NESTING}; does one name itself?");
            return Err(list.error(entry.offset, problem));
        }
        for path in self.files_named(entry, list) {
            self.read_list(&path, entry.meaning, &list.places, list.depth + 1)?;
        }
        Ok(())
    }

    fn take_files(&mut self, entry: &Entry, list: &OpenList) {
        let (written, may_be_value) = (&entry.value, entry.meaning == Meaning::SourceOrValue);
        if let Some(language) = other_language(written) {
            return self.skip(entry, list, SkipKind::NotVerilog, format!("It is {language}"));
        }
        if may_be_value && !is_named_like_verilog(written) && !is_named_like_header(written) {
            return;
        }
        // Such as a top module, which some simulators take without an option.
        if !written.contains(['/', '.', '$']) && list.find(written).is_err() {
            return self.skip(entry, list, SkipKind::NotVerilog, "It is neither a file nor an option".to_owned());
        }
        for file in self.files_named(entry, list) {
            if !is_named_like_verilog(&file) && (other_language(&file).is_some() || Outline::of_file(&file).is_empty())
            {
                let reason = format!("It is {}", other_language(&file).unwrap_or("not a Verilog file"));
                self.skip(&Entry { value: file.display().to_string(), ..*entry }, list, SkipKind::NotVerilog, reason);
            } else if entry.meaning == Meaning::Library {
                self.sources.job.library_files.push(file);
            } else {
                self.sources.job.files.push(file);
            }
        }
    }

    /// If there is none, the entry is noted as missing.
    fn files_named(&mut self, entry: &Entry, list: &OpenList) -> Vec<PathBuf> {
        let files = list.find(&entry.value).and_then(|mut found| {
            found.retain(|path| path.is_file());
            if found.is_empty() { Err(format!("{} is not a file", entry.value)) } else { Ok(found) }
        });
        files.unwrap_or_else(|problem| {
            self.first_missing.get_or_insert_with(|| list.error(entry.offset, problem.clone()));
            self.skip(entry, list, SkipKind::Missing, problem);
            Vec::new()
        })
    }

    fn skip(&mut self, entry: &Entry, list: &OpenList, kind: SkipKind, reason: String) {
        let named_at = Some(format!("{}:{}", list.path.display(), list.line(entry.offset)));
        self.sources.skipped.push(SkippedEntry { entry: entry.value.clone(), kind, reason, named_at });
    }
}
