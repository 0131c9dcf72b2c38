//! The history folder: a folder for each night, with a record file for each time that it was recorded.
//!
//! Each file is renamed into place under a unique name and never changes, so writers need no lock. A killed writer
//! leaves only a hidden temporary file, which a later writer removes.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{Local, NaiveDate, Utc};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::TriageOptions;
use super::trend::Night;
use crate::config::ConfigError;
use crate::io::{InputError, Progress, Source, remove_leftovers};
use crate::rules::Rules;
use crate::run::record::{self, NIGHT_SUFFIX, RecordFile, RecordPurpose, is_night_file};
use crate::run::{Run, RunError, id_of, name_of};

/// The options that describe tonight.
#[derive(Clone, Debug, Default)]
pub struct Tonight {
    pub name: Option<String>,
    pub will_record: bool,
}

#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct History {
    #[serde(skip)]
    pub folder: PathBuf,
    /// The name that tonight's runs have, or would be recorded under.
    pub tonight: String,
    #[serde(skip)]
    date: String,
    /// The nights before tonight, oldest first.
    pub nights: Vec<Night>,
    /// Each of those nights' files.
    #[serde(skip)]
    files: Vec<Vec<PathBuf>>,
}

/// One night as read from its folder.
struct StoredNight {
    night: Night,
    /// Oldest first.
    files: Vec<PathBuf>,
    /// How many of tonight's runs it holds.
    shared: usize,
    damage: Vec<String>,
}

/// A night's name is also its folder's.
pub fn night_name(text: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_alphanumeric() || "._-+=@:, ".contains(c);
    match text.starts_with(char::is_alphanumeric) && text.chars().all(is_plain) && text.len() <= 100 {
        true => Ok(text.to_owned()),
        false => {
            Err("a night's name is up to 100 letters, digits and marks from . _ - + = @ : and starts with no mark"
                .into())
        }
    }
}

/// The date in a name such as `2027-01-31` or `nightly_20270131`.
fn date_in(name: &str) -> Option<String> {
    let follows_no_digit = |at: &usize| !name[..*at].ends_with(|c: char| c.is_ascii_digit());
    let mut starts = name.match_indices("20").map(|found| found.0).filter(follows_no_digit);
    let date_at = |at: usize, (length, form)| NaiveDate::parse_from_str(name.get(at..at + length)?, form).ok();
    let forms = [(10, "%Y-%m-%d"), (10, "%Y_%m_%d"), (10, "%Y.%m.%d"), (8, "%Y%m%d")];
    starts.find_map(|at| forms.into_iter().find_map(|form| date_at(at, form))).map(|date| date.to_string())
}

/// Identifies a run that was recorded before, even after it has been moved.
type RunStamp<'a> = (Option<&'a str>, Option<&'a str>, u32);

fn stamp_of(run: &Run) -> Option<RunStamp<'_>> {
    Some((run.test.as_deref(), run.seed.as_deref(), run.revision?))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, RunError> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|cause| RunError::Missing { path: folder.to_owned(), cause })?;
    paths.retain(|path| !name_of(path).starts_with('.'));
    paths.sort_unstable();
    Ok(paths)
}

impl StoredNight {
    fn read(
        files: Vec<PathBuf>,
        rules: &Rules,
        tonight: &FxHashSet<RunStamp>,
        progress: &Progress,
    ) -> Result<StoredNight, ConfigError> {
        let open = |file: &PathBuf| RecordFile::read(&Source::open(file, progress)?, progress);
        let read = |file| match open(file) {
            Err(ConfigError::Input(error)) if !matches!(error, InputError::Cancelled(_)) => {
                Ok(RecordFile { damage: Some(error.to_string()), ..RecordFile::default() })
            }
            content => content,
        };
        let mut contents: Vec<RecordFile> = files.iter().map(read).collect::<Result<_, _>>()?;
        let damage = contents.iter().filter_map(|content| content.damage.clone()).collect();
        record::drop_repeats(&mut contents.iter_mut().collect::<Vec<_>>());
        let name = files.first().and_then(|file| file.parent()).map(name_of).unwrap_or_default().into_owned();
        let headers = || contents.iter().flat_map(|content| &content.batches).filter_map(|batch| batch.night.as_ref());
        let date = headers().map(|night| night.date.clone()).min().or_else(|| date_in(&name)).unwrap_or_default();
        let rules_version = headers().next_back().and_then(|night| night.rules_version);
        let mut runs = Vec::new();
        contents.into_iter().rev().for_each(|content| record::append(&mut runs, content.runs));
        let shared = runs.iter().filter_map(stamp_of).filter(|mark| tonight.contains(mark)).count();
        for run in &mut runs {
            if let Some(typed) = run.with_home.take() {
                run.path = String::from(typed).into();
            }
        }
        let night = Night { name, date, rules_version, ..Night::of(&mut runs, rules) };
        Ok(StoredNight { night, files, shared, damage })
    }
}

impl History {
    /// Reads the nights before the one that `runs` are from, and says what could not be read.
    pub(super) fn open(
        folder: &Path,
        runs: &[Run],
        options: &TriageOptions,
        progress: &Progress,
    ) -> Result<(History, Vec<String>), RunError> {
        let Tonight { name, will_record } = &options.tonight;
        let (mut nights, mut damage) = (Vec::new(), Vec::new());
        if !will_record || folder.exists() {
            for night in entries(folder)?.iter().filter(|night| night.is_dir() && !night.ends_with("lost+found")) {
                let mut files = entries(night).map_err(|error| damage.push(error.to_string())).unwrap_or_default();
                // Reading a pipe would never end.
                files.retain(|file| is_night_file(file) && file.metadata().map_or(true, |file| file.is_file()));
                nights.extend((!files.is_empty()).then_some(files));
            }
        }
        let marks = runs.iter().filter(|_| name.is_none()).filter_map(stamp_of).collect();
        let read = |files| StoredNight::read(files, &options.rules, &marks, progress);
        let mut nights: Vec<StoredNight> = nights.into_par_iter().map(read).collect::<Result<_, _>>()?;
        damage.extend(nights.iter().flat_map(|stored| stored.damage.clone()));
        nights.retain(|stored| stored.night.runs > 0);
        nights.sort_by_cached_key(|stored| (stored.night.date.clone(), name_of(&stored.files[0]).into_owned()));

        // A night that already holds these runs is tonight, not an earlier night, even if more runs have ended since.
        let holds_them = |stored: &&StoredNight| {
            stored.shared > 0 && (stored.shared >= runs.len() || !will_record && stored.shared >= stored.night.runs)
        };
        let today = Local::now().date_naive().to_string();
        let own = name.clone().or_else(|| Some(nights.iter().rfind(holds_them)?.night.name.clone()));
        let is_recorded_as =
            |stored: &StoredNight| Some(&stored.night.name) == own.as_ref().or(will_record.then_some(&today));
        let (date, earlier) = match nights.iter().position(is_recorded_as) {
            Some(at) => (nights[at].night.date.clone(), at),
            None => match own.as_deref().and_then(date_in) {
                Some(date) => (date.clone(), nights.partition_point(|stored| stored.night.date <= date)),
                None => (today.clone(), nights.len()),
            },
        };
        let (nights, files) = nights.into_iter().take(earlier).map(|stored| (stored.night, stored.files)).unzip();
        Ok((History { folder: folder.to_owned(), tonight: own.unwrap_or(today), date, nights, files }, damage))
    }

    /// Buckets every night again. Their runs are too many to hold, so their files are read again.
    pub(super) fn regroup(&mut self, rules: &Rules) -> Result<(), ConfigError> {
        let read =
            |files: &Vec<PathBuf>| StoredNight::read(files.clone(), rules, &FxHashSet::default(), &Progress::default());
        self.nights = self.files.par_iter().map(|files| Ok(read(files)?.night)).collect::<Result<_, ConfigError>>()?;
        Ok(())
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().flatten()
    }

    /// Adds `runs` to tonight's records, replacing any that are there already.
    pub fn record(&self, runs: &[Run], options: &TriageOptions) -> Result<(), RunError> {
        let folder = self.folder.join(&self.tonight);
        let write = || {
            let night =
                RecordPurpose::Night { name: &self.tonight, date: &self.date, rules_version: options.rules.version };
            let records = record::encode(runs, &options.reading, night)?;
            // The time puts the files in order, and the digest keeps apart two writers with the same time.
            let (time, digest) = (Utc::now().format("%Y%m%dT%H%M%S%6fZ"), id_of(&records));
            fs::create_dir_all(&folder)?;
            record::save(&folder.join(format!("{time}-{digest}{NIGHT_SUFFIX}")), &records)
        };
        write().map_err(|cause| RunError::NotRecorded { path: folder.clone(), cause })?;
        entries(&self.folder).iter().flatten().for_each(|night| remove_leftovers(night));
        Ok(())
    }
}
