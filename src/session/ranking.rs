//! Ranks a pair's differences, with whatever the user has given besides the waveforms.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{BareUnit, UnitClues};
use crate::base::time::{Stamp, Timescale};
use crate::cause::{self, Clues, Failure, IgnoreList, Ranking};
use crate::compare::{Comparison, Pair, Policy};
use crate::config::ConfigError;
use crate::io::Progress;
use crate::rtl::{Design, DesignError, DesignOptions, Sources};
use crate::run::Run;
use crate::wave::WaveError;

#[derive(Clone, Debug, Default)]
pub struct RankOptions {
    pub design: DesignOptions,
    /// It need not exist yet, as [`cause::dismiss`] makes it.
    pub ignore_file: Option<PathBuf>,
    /// The good and the bad build's waveforms of a seed that passes on both.
    pub noise: Option<[PathBuf; 2]>,
}

#[derive(Debug, thiserror::Error)]
pub enum RankError {
    #[error(transparent)]
    Wave(#[from] WaveError),
    #[error(transparent)]
    File(#[from] ConfigError),
}

impl RankOptions {
    /// The arguments that give `dvlens diff` these options.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut words = self.design.arguments();
        words.extend(self.ignore_file.iter().flat_map(|path| ["--ignore-file".into(), path.into()]));
        words.extend(self.noise.iter().flat_map(|[good, bad]| ["--noise".into(), good.into(), bad.into()]));
        words
    }
}

/// With `Failure::default()`, the end of the runs stands for the failure.
pub fn rank(
    pair: &Pair,
    comparison: &Comparison,
    failure: &Failure,
    options: &RankOptions,
    progress: &Progress,
) -> Result<Ranking, RankError> {
    let mut notes = Vec::new();
    let dismissed = match &options.ignore_file {
        Some(path) if path.exists() => IgnoreList::load(path)?,
        absent => {
            notes.extend(absent.iter().map(|path| format!("There is no ignore file {}.", path.display())));
            IgnoreList::default()
        }
    };
    let noise = options.noise.as_ref().map(|[good, bad]| differing_names([good, bad], pair, progress)).transpose()?;
    let mut design = None;
    if options.design.names_rtl() {
        match Design::load(&Sources::gather(&options.design)?, progress) {
            Ok(loaded) => design = Some(loaded),
            Err(DesignError::Cancelled(cancelled)) => return Err(WaveError::from(cancelled).into()),
            Err(problem) => notes.push(format!("Ranked without the RTL. {problem}")),
        }
    }
    let (design, dut) = (design.as_ref(), options.design.dut.as_deref());
    let clues = Clues { failure, design, dut, dismissed: &dismissed, noise: &noise.unwrap_or_default() };
    let mut ranking = cause::rank(pair, comparison, &clues, progress)?;
    ranking.notes.splice(0..0, notes);
    Ok(ranking)
}

/// Against the first error of `run`, if there is one.
pub fn rank_run(
    run: Option<&Run>,
    pair: &Pair,
    comparison: &Comparison,
    options: &RankOptions,
    progress: &Progress,
) -> Result<Ranking, RankError> {
    let failure = run.map(|run| failure_of(run, pair, run.time_unit, progress).0);
    rank(pair, comparison, &failure.unwrap_or_default(), options, progress)
}

fn differing_names([good, bad]: [&Path; 2], like: &Pair, progress: &Progress) -> Result<FxHashSet<String>, WaveError> {
    let policy = Policy { maps: like.maps().to_vec(), ..Policy::default() };
    let comparison = Pair::open(good, bad, &policy, progress)?.compare(progress)?;
    Ok(comparison.differences.iter().flat_map(|difference| difference.names()).map(str::to_owned).collect())
}

/// A run's first error on the pair's clock, and a sentence if its time is missing or needed a unit.
pub fn failure_of(run: &Run, pair: &Pair, given: Option<Timescale>, progress: &Progress) -> (Failure, Option<String>) {
    let unknown =
        |why: &str| Some(format!("{} {why}, so the end of the runs stands for the failure.", run.path.display()));
    let Some(error) = &run.first_error else { return (Failure::default(), unknown("shows no error")) };
    let (time, note) = match (error.stamp, pair.timescale()) {
        (None, _) => (None, unknown("gives no time for its first error")),
        (Some(Stamp::Absolute(_)), None) => (None, unknown("has times with a unit and the waveforms have none")),
        (Some(Stamp::Absolute(time)), Some(tick)) => (Some(tick.ticks(time)), None),
        (Some(bare), None) => (Some(Timescale::NANOSECOND.ticks(bare.resolve(Timescale::NANOSECOND))), None),
        (Some(bare), Some(tick)) => {
            let clues = UnitClues { given, sidecars: crate::run::run_of(&error.file).sidecars, waves: Vec::new() };
            let found = BareUnit::find(&error.file, run.time_unit, &clues, progress);
            let found = found.unwrap_or(BareUnit::of_waveform(pair.bad().timescale().unwrap_or(tick)));
            (Some(tick.ticks(bare.resolve(found.unit))), Some(format!("In the log, {found}.")))
        }
    };
    (Failure { time, message: error.msg.clone() }, note)
}
