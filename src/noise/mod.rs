//! What fills a run's or a regression's logs, and what would quiet it.

mod advice;
mod count;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use advice::louder_rerun;
pub use count::Volume;

use self::count::Counts;
use crate::io::{InputError, Progress};
use crate::log::Severity;
use crate::log::waiver::Waiver;
use crate::run::{self, Options, Run, RunError};

/// The messages of one id and severity, or of one component.
#[derive(Clone, Debug)]
pub struct Speaker {
    /// Empty for messages that have none.
    pub name: String,
    /// `None` for a component.
    pub sev: Option<Severity>,
    pub volume: Volume,
    /// The simulator's argument and the waiver that would quiet it.
    pub plusarg: Option<String>,
    pub waiver: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Lines,
    Bytes,
}

pub struct Noise {
    pub runs: Vec<Run>,
    pub total: Volume,
    /// Lines that are part of no message.
    pub plain: Volume,
    /// Both are loudest first, and leave out what the waivers drop.
    pub ids: Vec<Speaker>,
    pub components: Vec<Speaker>,
    /// What each waiver in force matched. One that matched nothing is stale.
    pub waived: Vec<(Waiver, Volume)>,
    /// What could not be read.
    pub warnings: Vec<String>,
}

impl Noise {
    pub fn of(paths: &[PathBuf], options: &Options, by: Measure, progress: &Progress) -> Result<Noise, RunError> {
        let run::Runs { ended: runs, mut warnings, .. } = run::read_logs(paths, options, progress)?;
        let waivers = &options.patterns.waivers;
        let count = |file: &PathBuf| match Counts::of_file(file, waivers, progress) {
            Err(InputError::Cancelled(cancelled)) => Err(cancelled),
            counted => Ok(counted.unwrap_or_else(|failure| Counts::unreadable(&failure))),
        };
        let named = paths.iter().collect();
        // Several tests may share a log.
        let files: BTreeSet<_> = runs.iter().flat_map(|run| counted_files(run, &named)).collect();
        let counts = files.into_par_iter().map(count).try_reduce(Counts::default, |all, more| Ok(all.and(more)))?;
        warnings.extend(counts.warnings.iter().cloned());
        warnings.sort();
        warnings.dedup();
        let (mut ids, mut components) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for voice in counts.voices() {
            ids.entry((&voice.id, voice.sev)).or_default().push(voice);
            components.entry(&voice.comp).or_default().push(voice);
        }
        let hits = |waiver: &Waiver| (waiver.clone(), counts.waived.get(&waiver.line).copied().unwrap_or_default());
        Ok(Noise {
            total: counts.total,
            plain: counts.plain,
            ids: ranked(ids.values().map(|voices| advice::for_id(voices)), by),
            components: ranked(components.values().map(|voices| advice::for_component(voices)), by),
            waived: waivers.in_force.iter().map(hits).collect(),
            warnings,
            runs,
        })
    }
}

/// The files that were named; else the run's logs, since a sidecar says the same again; else its sidecars.
fn counted_files<'a>(run: &'a Run, named: &FxHashSet<&PathBuf>) -> Vec<&'a PathBuf> {
    let own: Vec<_> = run.logs.iter().chain(&run.sidecars).filter(|file| named.contains(file)).collect();
    if own.is_empty() { if run.logs.is_empty() { &run.sidecars } else { &run.logs }.iter().collect() } else { own }
}

fn ranked(speakers: impl Iterator<Item = Speaker>, by: Measure) -> Vec<Speaker> {
    let mut speakers: Vec<_> = speakers.collect();
    speakers.sort_by_key(|Speaker { volume, .. }| {
        std::cmp::Reverse(if by == Measure::Lines {
            (volume.lines, volume.bytes)
        } else {
            (volume.bytes, volume.lines)
        })
    });
    speakers
}
