//! Finds which messages fill the logs of a run or a regression, and how to silence them.

mod advice;
mod count;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use advice::louder_rerun;
pub(crate) use count::Volume;

use self::count::NoiseCounts;
use crate::io::{InputError, Progress};
use crate::log::Severity;
use crate::log::waiver::Waiver;
use crate::run::{self, ReadOptions, Run, RunError};

/// The messages of one id and severity, or of one component.
#[derive(Clone, Debug)]
pub struct MessageGroup {
    /// The id or component. It is empty for messages that have none.
    pub name: String,
    /// `None` for a component.
    pub sev: Option<Severity>,
    pub volume: Volume,
    /// The plusarg and the waiver that would silence these messages.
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
    /// Lines that do not belong to any message.
    pub plain: Volume,
    /// This and `components` are sorted by volume, and exclude what the waivers drop.
    pub ids: Vec<MessageGroup>,
    pub components: Vec<MessageGroup>,
    /// What each unexpired waiver matched. A waiver that matched nothing is stale.
    pub waived: Vec<(Waiver, Volume)>,
    /// Warnings about files that could not be read in full.
    pub warnings: Vec<String>,
}

impl Noise {
    pub fn of(paths: &[PathBuf], options: &ReadOptions, by: Measure, progress: &Progress) -> Result<Noise, RunError> {
        let run::Runs { ended: runs, mut warnings, .. } = run::read_logs(paths, options, progress)?;
        let waivers = &options.patterns.waivers;
        let count = |file: &PathBuf| match NoiseCounts::of_file(file, waivers, progress) {
            Err(InputError::Cancelled(cancelled)) => Err(cancelled),
            counted => Ok(counted.unwrap_or_else(|failure| NoiseCounts::unreadable(&failure))),
        };
        let named = paths.iter().collect();
        // Several tests may share a log.
        let files: BTreeSet<_> = runs.iter().flat_map(|run| counted_files(run, &named)).collect();
        let counts =
            files.into_par_iter().map(count).try_reduce(NoiseCounts::default, |all, more| Ok(all.merge(more)))?;
        warnings.extend(counts.warnings.iter().cloned());
        warnings.sort();
        warnings.dedup();
        let (mut ids, mut components) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for source in counts.sources() {
            ids.entry((&source.id, source.sev)).or_default().push(source);
            components.entry(&source.comp).or_default().push(source);
        }
        let hits = |waiver: &Waiver| (waiver.clone(), counts.waived.get(&waiver.line).copied().unwrap_or_default());
        Ok(Noise {
            total: counts.total,
            plain: counts.plain,
            ids: ranked(ids.values().map(|sources| advice::for_id(sources)), by),
            components: ranked(components.values().map(|sources| advice::for_component(sources)), by),
            waived: waivers.in_force.iter().map(hits).collect(),
            warnings,
            runs,
        })
    }
}

/// The run's files that the user named. Failing that its logs, since a sidecar repeats them, or else its sidecars.
fn counted_files<'a>(run: &'a Run, named: &FxHashSet<&PathBuf>) -> Vec<&'a PathBuf> {
    let own: Vec<_> = run.logs.iter().chain(&run.sidecars).filter(|file| named.contains(file)).collect();
    let fallback = if run.logs.is_empty() { &run.sidecars } else { &run.logs };
    if own.is_empty() { fallback.iter().collect() } else { own }
}

fn ranked(speakers: impl Iterator<Item = MessageGroup>, by: Measure) -> Vec<MessageGroup> {
    let mut speakers: Vec<_> = speakers.collect();
    speakers.sort_by_key(|MessageGroup { volume, .. }| match by {
        Measure::Lines => Reverse((volume.lines, volume.bytes)),
        Measure::Bytes => Reverse((volume.bytes, volume.lines)),
    });
    speakers
}
