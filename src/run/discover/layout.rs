//! Decides which folders hold runs, and which only hold some of the files of the run above them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::names::{self, Kind};
use super::siblings;
use crate::run::identity::split_seed;
use crate::run::record::stand_in::Record;
use crate::run::verdict::evidence::Evidence;

#[derive(Default)]
pub struct Folder {
    pub path: PathBuf,
    pub files: Vec<Evidence>,
    pub children: Vec<Folder>,
    pub records: Vec<Record>,
    pub is_unfollowed_link: bool,
    /// Records were found in it or further down.
    pub has_records: bool,
}

/// The files of one run, with the main one first.
pub struct Group {
    /// The run's folder if it has one to itself, and else its main file.
    pub path: PathBuf,
    pub files: Vec<Evidence>,
}

impl Group {
    pub fn of(file: Evidence) -> Group {
        Group { path: file.path.clone(), files: vec![file] }
    }

    pub fn main(&self) -> &Path {
        self.files.first().map_or(&self.path, |file| &file.path)
    }
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether a folder is named after a seed alone, and so was made for one run.
pub fn is_for_a_seed(folder: &Path) -> bool {
    split_seed(&name_of(folder)).is_some_and(|(test, _)| test.is_empty())
}

pub fn stem_of(file: &Evidence) -> String {
    names::stem(&name_of(&file.path)).to_owned()
}

/// The entry for the longest stem that `file`'s name starts with, as `dma.1` is for `dma.1.metrics.jsonl`.
pub fn owner<'a, T>(stems: &'a FxHashMap<String, T>, file: &Evidence) -> Option<&'a T> {
    let name = name_of(&file.path);
    // `dma_2.log` is not part of `dma.log`, though `dma_agent.log` and `dma.2.vcd` may be.
    let ends_stem =
        |&(at, mark): &(usize, &str)| mark == "." || !name[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    name.rmatch_indices(['.', '_', '-']).filter(ends_stem).find_map(|(at, _)| stems.get(&name[..at]))
}

impl Folder {
    fn any(&self, test: &impl Fn(&Evidence) -> bool) -> bool {
        self.files.iter().any(test) || self.children.iter().any(|child| child.any(test))
    }

    fn empty_into(self, files: &mut Vec<Evidence>) {
        files.extend(self.files);
        self.children.into_iter().for_each(|child| child.empty_into(files));
    }

    /// Whether it is a folder such as `logs/`, with no runs further down.
    fn is_part(&self) -> bool {
        names::is_part(&name_of(&self.path))
            && self
                .children
                .iter()
                .all(|child| child.is_part() || !child.any(&|file| file.is_whole() || file.has_messages))
    }

    /// Takes in the files of subfolders that are no runs themselves, and returns the other subfolders.
    fn absorb(&mut self) -> Vec<Folder> {
        let (parts, others): (Vec<_>, Vec<_>) = self.children.drain(..).partition(Folder::is_part);
        parts.into_iter().for_each(|part| part.empty_into(&mut self.files));
        let is_run = |child: &Folder| child.any(&Evidence::is_whole) || split_seed(&name_of(&child.path)).is_some();
        let has_run = self.files.iter().any(|file| file.is_whole() || file.kind == Kind::Sidecar);
        let has_log = self.files.iter().any(Evidence::is_whole);
        if !has_run
            || others.iter().any(|child| is_run(child) || !has_log && child.any(&|file| file.kind != Kind::Wave))
        {
            return others;
        }
        others.into_iter().for_each(|other| other.empty_into(&mut self.files));
        Vec::new()
    }
}

pub fn runs_in(mut folder: Folder) -> Vec<Group> {
    let is_above_records = folder.children.iter().any(|child| child.has_records && !child.is_part());
    let below: Vec<Group> = match folder.absorb() {
        few if few.len() < 16 => few.into_iter().flat_map(runs_in).collect(),
        many => many.into_par_iter().flat_map_iter(runs_in).collect(),
    };
    let mut files = folder.files;
    let needs_a_log =
        is_for_a_seed(&folder.path) && files.iter().all(|file| file.kind == Kind::Text || !file.is_whole());
    let has_whole_log = files.iter().any(Evidence::is_whole);
    files.retain(|file| match file.kind {
        _ if file.is_excerpt && has_whole_log => false,
        Kind::Text if needs_a_log && below.is_empty() => file.is_whole() || file.has_messages || file.unread.is_some(),
        Kind::Text => file.simulated,
        Kind::Sidecar => file.has_messages || file.is_bad() || file.flaw.is_some() || file.is_empty,
        _ => true,
    });
    if !below.is_empty() || is_above_records {
        // Above other runs lie the logs of whatever launched them, which repeat their verdicts.
        let is_all_clean = !is_above_records && !below.iter().flat_map(|run| &run.files).any(Evidence::is_bad);
        files.retain(|file| match file.kind {
            Kind::Log => file.is_whole() || file.has_messages || file.is_bad(),
            Kind::Transcript | Kind::JobOutput => {
                file.has_cause() && (is_all_clean || !file.has_messages && !file.simulated)
            }
            Kind::BuildLog => file.is_bad(),
            Kind::Text | Kind::Sidecar | Kind::Wave | Kind::Record => true,
        });
    }
    let mut runs = siblings::runs_among(files, &folder.path);
    if let ([only], [], false) = (&mut runs[..], &below[..], is_above_records) {
        only.path = folder.path;
    }
    runs.extend(below);
    runs
}
