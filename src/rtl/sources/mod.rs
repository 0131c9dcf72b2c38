//! The files, macros and folders of a design, from the command line, file lists, compile commands and folders.
//!
//! `words` splits a list or a command, `vocabulary` says what the words mean, and `list` and `paths` find the files.
//! For a folder, `outline` skims each file, `index` holds them all, and `selection` takes what the top needs.

mod arguments;
mod index;
mod list;
mod needed;
mod outline;
pub(super) mod paths;
mod private_copy;
mod selection;
pub(super) mod vocabulary;
pub(super) mod words;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use index::MAX_FOLDER_ENTRIES;
pub use list::MAX_NESTING;
pub(crate) use private_copy::PrivateCopy;

use super::CompileJob;
use super::options::{DesignOptions, setting_name};
use crate::base::text::counted;
use crate::config::ConfigError;
use crate::io::InputError;
use index::Index;
use list::ListReader;
use outline::{Outline, Role};
use selection::Selection;
use words::Word;

/// Only what describes the design is kept, so a file list cannot make a simulator run or write anything.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    job: CompileJob,
    skipped: Vec<SkippedEntry>,
}

/// An entry of a list or a folder that is not compiled.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct SkippedEntry {
    /// The file or the option.
    pub entry: String,
    pub kind: SkipKind,
    /// Why it is left out, as a sentence without its full stop.
    pub reason: String,
    /// The list and the line that name it, as `FILE:LINE`.
    pub named_at: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkipKind {
    /// A source or a list that is not there.
    Missing,
    /// An include or library folder that is not there.
    MissingFolder,
    /// A file in another language, or a word that names no source.
    NotVerilog,
    /// A file with a module or a package that is taken from another file.
    Duplicate,
    /// A top module or a parameter that does not apply to what is compiled.
    NotApplicable,
}

/// The same for every path that leads to one file.
#[derive(PartialEq, Eq, Hash)]
struct FileIdentity(u64, u64);

impl FileIdentity {
    fn of(path: &Path) -> Option<FileIdentity> {
        path.metadata().ok().map(|found| FileIdentity(found.dev(), found.ino()))
    }
}

fn refusal(path: &Path, problem: String) -> ConfigError {
    InputError::Unreadable { path: path.to_owned(), cause: std::io::Error::other(problem) }.into()
}

/// Whether the file ends inside a module, a comment or an `ifdef`, which then takes in the files after it.
pub(super) fn is_unclosed(file: &Path) -> bool {
    outline::Outline::of_file(file).is_unclosed
}

impl Sources {
    /// What `options` name must exist. What their lists name need not, as long as any source is left.
    pub fn gather(options: &DesignOptions) -> Result<Sources, ConfigError> {
        let existing = |paths: &[PathBuf]| -> Result<Vec<PathBuf>, InputError> {
            let absolute = |path: &PathBuf| {
                let found =
                    path.metadata().and_then(|_| std::path::absolute(path)).map(|whole| paths::without_detours(&whole));
                found.map_err(|cause| InputError::Unreadable { path: path.clone(), cause })
            };
            paths.iter().map(absolute).collect()
        };
        let mut sources = Sources::default();
        sources.job.include_folders = existing(&options.include_folders)?;
        let (lists, mut reader) = (existing(&options.file_lists)?, ListReader::new(&mut sources));
        lists.iter().try_for_each(|list| reader.read(list))?;
        let first_missing = reader.first_missing;
        let (folders, files): (Vec<_>, Vec<_>) = existing(&options.rtl)?.into_iter().partition(|path| path.is_dir());
        for file in files {
            match vocabulary::other_language(&file) {
                Some(language) => sources.skip(file.display(), SkipKind::NotVerilog, format!("It is {language}")),
                None => sources.job.files.push(file),
            }
        }
        for define in &options.defines {
            sources.define(define);
        }
        sources.choose_tops(options.module.as_deref(), !folders.is_empty());
        sources.set_params(&options.params);
        // Verilator looks for modules in include folders too, and the lists that are written for it rely on that.
        let include_folders = sources.job.include_folders.clone();
        sources.job.library_folders.extend(include_folders);
        if !folders.is_empty() {
            let Selection { files, include_folders, skipped } =
                Selection::of(&Index::build(&sources.job, &folders)?, &sources.job);
            sources.job.files = files;
            sources.job.include_folders.extend(include_folders);
            sources.skipped.extend(skipped);
        }
        sources.finish();
        match (first_missing, folders.first(), sources.job.tops.first()) {
            // A compiler finds the top by its name in a library folder.
            (None, None, Some(_)) if !sources.job.library_folders.is_empty() => Ok(sources),
            _ if !sources.job.files.is_empty() || !sources.job.library_files.is_empty() => Ok(sources),
            (Some(missing), ..) => Err(missing),
            (_, Some(folder), Some(top)) => {
                Err(refusal(folder, format!("no file of the design defines the module {top}")))
            }
            (_, Some(folder), None) => Err(refusal(folder, "no file in this folder defines a module".to_owned())),
            _ if let Some(named) = lists.iter().chain(&options.rtl).next() => {
                Err(refusal(named, "it names no Verilog source".to_owned()))
            }
            _ => Ok(sources),
        }
    }

    /// Reads the arguments of a testbench's compile command like a file list.
    pub(crate) fn of_command(words: &[String]) -> Result<Sources, ConfigError> {
        let mut sources = Sources::default();
        let mut reader = ListReader::new(&mut sources);
        reader.read_arguments(&Word::all(words))?;
        if let Some(missing) = reader.first_missing.filter(|_| sources.job.files.is_empty()) {
            return Err(missing);
        }
        sources.set_params(&[]);
        sources.job.library_folders.extend(sources.job.include_folders.clone());
        sources.finish();
        Ok(sources)
    }

    /// What the compiler is told.
    pub fn job(&self) -> CompileJob {
        self.job.clone()
    }

    /// The parameters that the options and their lists give the top module itself.
    pub(crate) fn top_params(&self) -> Vec<String> {
        self.job.params.iter().filter(|param| !setting_name(param).contains('.')).cloned().collect()
    }

    /// The entries that are left out.
    pub fn skipped(&self) -> &[SkippedEntry] {
        &self.skipped
    }

    /// A sentence about the files that are missing and one about the duplicates, since either may change a result.
    pub fn warnings(&self) -> Vec<String> {
        let of_kind = |kind, what: &str| {
            let mut entries = self.skipped.iter().filter(|entry| entry.kind == kind);
            let (first, count) = (entries.next()?, 1 + entries.count());
            let place = first.named_at.as_ref().unwrap_or(&first.entry);
            Some(format!("The design is read without {}. {place}: {}.", counted(count, what), first.reason))
        };
        let sentences = [of_kind(SkipKind::Missing, "missing file"), of_kind(SkipKind::Duplicate, "duplicate")];
        sentences.into_iter().flatten().collect()
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`, in place of any earlier definition.
    pub(crate) fn define(&mut self, setting: &str) {
        self.undefine(setting_name(setting));
        self.job.defines.push(setting.to_owned());
    }

    /// Returns whether the macro was defined.
    pub(crate) fn undefine(&mut self, name: &str) -> bool {
        self.job.defines.extract_if(.., |own| setting_name(own) == name).count() > 0
    }

    /// Puts each file of `newer` in the place of the files that define the same things, since the order of packages
    /// matters, or else last.
    pub(crate) fn substitute(&mut self, newer: Sources) {
        let units = |file: &PathBuf| Outline::of_file(file).units().map(str::to_owned).collect::<FxHashSet<_>>();
        let outlined = |files: &[PathBuf]| files.par_iter().map(|file| (file.clone(), units(file))).collect::<Vec<_>>();
        let (mut files, mut libraries) = (outlined(&self.job.files), outlined(&self.job.library_files));
        for new in outlined(&newer.job.files) {
            let is_replaced = |(old, units): &(PathBuf, FxHashSet<String>)| {
                !units.is_disjoint(&new.1) || units.is_empty() && old.file_name() == new.0.file_name()
            };
            let first = files.iter().position(is_replaced);
            files.retain(|old| !is_replaced(old));
            match libraries.iter().position(is_replaced).filter(|_| first.is_none()) {
                Some(library) => libraries[library] = new,
                None => files.insert(first.unwrap_or(files.len()), new),
            }
        }
        [self.job.files, self.job.library_files] =
            [files, libraries].map(|all| all.into_iter().map(|(file, _)| file).collect());
        self.job.include_folders.splice(..0, newer.job.include_folders);
    }

    fn skip(&mut self, entry: impl ToString, kind: SkipKind, reason: String) {
        self.skipped.push(SkippedEntry { entry: entry.to_string(), kind, reason, named_at: None });
    }

    /// A list's tops and parameters often belong to a testbench that is not in it, or that `module` is only a part of.
    fn choose_tops(&mut self, module: Option<&str>, has_folders: bool) {
        let listed = std::mem::take(&mut self.job.tops);
        let needs_outlines = match module {
            Some(_) => listed.is_empty() && !self.job.params.is_empty(),
            None => !listed.is_empty() && !has_folders,
        };
        let files = self.job.files.par_iter().chain(&self.job.library_files).filter(|_| needs_outlines);
        let outlines: Vec<Outline> = files.map(|file| Outline::of_file(file)).collect();
        let any_file = |role, name: &str| outlines.iter().any(|outline| outline.names(role).any(|own| own == name));
        let keeps_params = match module {
            Some(module) => {
                self.job.tops.push(module.to_owned());
                listed.iter().any(|top| top == module) || listed.is_empty() && !any_file(Role::UsesName, module)
            }
            None => {
                // The top may also be in an included file, or be found by its name in a library folder.
                let is_in_folder = |top: &str| {
                    let mut folders = self.job.library_folders.iter().chain(&self.job.include_folders);
                    folders.any(|folder| ["v", "sv"].iter().any(|end| folder.join(format!("{top}.{end}")).is_file()))
                };
                let is_there = |top: &String| has_folders || any_file(Role::DefinesModule, top) || is_in_folder(top);
                let (present, absent): (Vec<_>, Vec<_>) = listed.into_iter().partition(is_there);
                for top in &absent {
                    self.skip(top, SkipKind::NotApplicable, "No listed file defines this top module".to_owned());
                }
                self.job.tops = present;
                absent.is_empty() || !self.job.tops.is_empty()
            }
        };
        if !keeps_params {
            for param in std::mem::take(&mut self.job.params) {
                self.skip(param, SkipKind::NotApplicable, "It is a parameter of another top module".to_owned());
            }
        }
    }

    /// Adds to the parameters of the lists. Of two for one name the later counts.
    fn set_params(&mut self, given: &[String]) {
        for param in std::mem::take(&mut self.job.params).iter().chain(given) {
            let of_only_top = match &self.job.tops[..] {
                [top] => param.strip_prefix(&format!("{top}.")).filter(|own| !setting_name(own).contains('.')),
                _ => None,
            };
            let param = of_only_top.unwrap_or(param);
            self.job.params.retain(|earlier| setting_name(earlier) != setting_name(param));
            self.job.params.push(param.to_owned());
        }
    }

    /// Lets includes be found in library folders too, and drops what is named twice.
    fn finish(&mut self) {
        let CompileJob { files, library_files, library_folders, include_folders, tops, .. } = &mut self.job;
        include_folders.extend(library_folders.iter().cloned());
        for paths in [files, library_files, library_folders, include_folders] {
            let (mut names, mut identities) = (FxHashSet::default(), FxHashSet::default());
            paths.retain(|path| names.insert(path.clone()) && identities.insert(FileIdentity::of(path)));
        }
        let mut seen = FxHashSet::default();
        tops.retain(|top| seen.insert(top.clone()));
    }
}
