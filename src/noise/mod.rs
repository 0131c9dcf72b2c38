//! Finds which messages fill the logs of a run or a regression, and how to silence them.

mod advice;
mod count;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use count::Volume;

use self::count::NoiseCounts;
use crate::io::{InputError, Progress};
use crate::log::Severity;
use crate::log::waiver::Waiver;
use crate::run::{self, ReadOptions, Run, RunError, Verdict};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    #[default]
    Lines,
    Bytes,
}

#[derive(Serialize, JsonSchema)]
pub struct NoiseReport {
    /// How many runs were counted.
    pub runs: usize,
    pub total: Volume,
    /// The lines that are part of no message.
    pub plain: Volume,
    /// The loudest first.
    pub ids: Vec<NoiseSource>,
    /// The loudest first.
    pub components: Vec<NoiseSource>,
    pub waivers: Vec<WaiverUse>,
    /// One for each run that failed in a UVM component.
    pub reruns: Vec<VerboseRerun>,
    /// What could not be read.
    pub warnings: Vec<String>,
}

/// The messages of one id and severity, or of one component.
#[derive(Serialize, JsonSchema)]
pub struct NoiseSource {
    pub name: Option<String>,
    pub sev: Option<Severity>,
    #[serde(flatten)]
    pub volume: Volume,
    /// The simulator argument that would silence it.
    pub plusarg: Option<String>,
    /// The waiver that would drop it.
    pub waiver: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct WaiverUse {
    /// In the waiver file.
    pub line: usize,
    #[schemars(extend("enum" = ["drop", "demote", "promote", "rewrite"]))]
    pub action: &'static str,
    pub id: String,
    pub reason: String,
    pub expires: Option<String>,
    #[schemars(extend("enum" = ["used", "stale", "expired"]))]
    pub status: &'static str,
    #[serde(flatten)]
    pub volume: Volume,
    #[serde(skip)]
    pub label: String,
}

#[derive(Serialize, JsonSchema)]
pub struct VerboseRerun {
    pub path: String,
    pub test: Option<String>,
    pub seed: Option<String>,
    /// Plusargs that make the failing component print everything.
    pub arguments: Vec<String>,
}

impl NoiseReport {
    pub fn of(
        paths: &[PathBuf],
        options: &ReadOptions,
        by: Measure,
        progress: &Progress,
    ) -> Result<NoiseReport, RunError> {
        let run::Runs { ended: runs, warnings, .. } = run::read_logs(paths, options, progress)?;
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
        let warnings: BTreeSet<_> =
            warnings.into_iter().map(|warning| warning.text).chain(counts.warnings.clone()).collect();
        let (mut ids, mut components) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for source in counts.sources() {
            ids.entry((&source.id, source.sev)).or_default().push(source);
            components.entry(&source.comp).or_default().push(source);
        }
        let in_force = waivers.in_force.iter().map(|waiver| {
            let volume = counts.waived.get(&waiver.line).copied().unwrap_or_default();
            WaiverUse::of(waiver, volume, if volume.messages == 0 { "stale" } else { "used" })
        });
        let expired = waivers.expired.iter().map(|waiver| WaiverUse::of(waiver, Volume::default(), "expired"));
        let mut waivers: Vec<_> = in_force.chain(expired).collect();
        waivers.sort_by_key(|waiver| waiver.line);
        let reruns = runs.iter().filter(|run| run.verdict == Verdict::Fail).filter_map(|run| {
            let (path, test, seed) = (run.path.display().to_string(), run.test.clone(), run.seed.clone());
            Some(VerboseRerun { path, test, seed, arguments: advice::louder_rerun(run)? })
        });
        Ok(NoiseReport {
            runs: runs.len(),
            total: counts.total,
            plain: counts.plain,
            ids: ranked(ids.values().map(|sources| advice::for_id(sources)), by),
            components: ranked(components.values().map(|sources| advice::for_component(sources)), by),
            waivers,
            reruns: reruns.collect(),
            warnings: warnings.into_iter().collect(),
        })
    }
}

impl WaiverUse {
    fn of(waiver: &Waiver, volume: Volume, status: &'static str) -> WaiverUse {
        WaiverUse {
            line: waiver.line,
            action: waiver.action.name(),
            id: waiver.id.to_string(),
            reason: waiver.reason.clone(),
            expires: waiver.expires.map(|day| day.to_string()),
            status,
            volume,
            label: waiver.label(),
        }
    }
}

/// The run's files that the user named. Failing that its logs, since a sidecar repeats them, or else its sidecars.
fn counted_files<'a>(run: &'a Run, named: &FxHashSet<&PathBuf>) -> Vec<&'a PathBuf> {
    let own: Vec<_> = run.logs.iter().chain(&run.sidecars).filter(|file| named.contains(file)).collect();
    let fallback = if run.logs.is_empty() { &run.sidecars } else { &run.logs };
    if own.is_empty() { fallback.iter().collect() } else { own }
}

fn ranked(speakers: impl Iterator<Item = NoiseSource>, by: Measure) -> Vec<NoiseSource> {
    let mut speakers: Vec<_> = speakers.collect();
    speakers.sort_by_key(|NoiseSource { volume, .. }| match by {
        Measure::Lines => Reverse((volume.lines, volume.bytes)),
        Measure::Bytes => Reverse((volume.bytes, volume.lines)),
    });
    speakers
}
