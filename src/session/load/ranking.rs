//! The ranking of a pair's differences by how likely each caused the failure.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{CycleReader, FilesOfRun, OnDemand};
use crate::base::cycles::CycleEnd;
use crate::base::time::{Stamp, Timescale, grouped};
use crate::cause::{self, FailurePoint, IgnoreList, RankInputs, Ranking};
use crate::compare::{Comparison, Pair, Policy};
use crate::io::{Progress, Source};
use crate::log::{BareUnit, CycleTally, UnitOrigin};
use crate::rtl::{Binding, DesignError, DesignOptions};
use crate::run::Run;
use crate::session::{LineOptions, Session, SessionError};
use crate::wave::WaveError;

#[derive(Clone, Debug, Default)]
pub struct RankOptions {
    pub design: DesignOptions,
    /// It need not exist yet, since [`cause::dismiss`] creates it.
    pub ignore_file: Option<PathBuf>,
    /// The good and the bad build's waveforms of a seed that passes on both.
    pub noise: Option<[PathBuf; 2]>,
    pub lines: LineOptions,
    /// If nothing says what failed, hundreds of differences are ranked by how they start, and not read again.
    pub is_hurried: bool,
}

pub struct Ranked {
    pub ranking: Arc<Ranking>,
    /// With the RTL, the names that it connects are one difference here.
    pub comparison: Arc<Comparison>,
    /// Where the design was found in the waveform, unless the user said where it is.
    pub design_note: Option<String>,
}

impl Ranked {
    pub fn notes(&self) -> Vec<String> {
        self.design_note.iter().chain(&self.ranking.notes).cloned().collect()
    }
}

impl Session {
    /// The same session with other options for the ranking, or after the ignore file has changed.
    pub fn reranked(&self, options: RankOptions) -> Session {
        let mut next = Session { ranking: OnDemand::default(), line_searches: Default::default(), ..self.clone() };
        if self.binding.get().is_none() || options.design != self.request.waves.ranking.design {
            (next.sources, next.model, next.binding, next.traces) = Default::default();
        }
        next.request.waves.ranking = options;
        next
    }

    pub fn ranking(&self, progress: &Progress) -> Result<&Arc<Ranked>, SessionError> {
        self.ranking.get_or_load(|| {
            let (open, options) = (self.compared_waves(|_| Ok(()), progress)?, &self.request.waves.ranking);
            let (pair, comparison) = open.compared()?;
            let (mut notes, mut dismissed) = (Vec::new(), IgnoreList::default());
            match &options.ignore_file {
                Some(path) if path.exists() => dismissed = IgnoreList::load(path)?,
                Some(path) => notes.push(format!("There is no ignore file {}.", path.display())),
                None => {}
            }
            let noise = options.noise.as_ref().map(|[good, bad]| differing_names(good, bad, pair, progress));
            let (noise, mut rtl) = (noise.transpose()?.unwrap_or_default(), None);
            if options.design.names_rtl() {
                notes.extend(self.sources()?.warnings());
                match self.binding(progress) {
                    Ok(_) | Err(SessionError::Design(DesignError::NoInstance(_)))
                        if comparison.differences.is_empty() => {}
                    Ok(binding) => rtl = Some(&**binding),
                    Err(SessionError::Design(DesignError::Cancelled(cancelled))) => return Err(cancelled.into()),
                    Err(SessionError::Design(problem)) => notes.push(format!("Ranked without the RTL: {problem}.")),
                    Err(other) => return Err(other),
                }
            }
            let dut = options.design.dut.as_deref();
            let (failure, is_hurried) = (&open.failure, options.is_hurried);
            let inputs = RankInputs { failure, rtl, dut, dismissed: &dismissed, noise: &noise, is_hurried };
            let mut ranking = cause::rank_differences(pair, comparison, &inputs, progress)?;
            ranking.notes.splice(0..0, notes);
            let comparison = ranking.refolded.take().map_or_else(|| comparison.clone(), Arc::new);
            Ok(Ranked {
                ranking: ranking.into(),
                comparison,
                design_note: rtl.filter(|_| dut.is_none()).map(found_note),
            })
        })
    }

    /// The failure in the pair's ticks, and a sentence if its time is missing or needed a unit.
    pub(super) fn failure(
        &self,
        pair: &Pair,
        progress: &Progress,
    ) -> Result<(FailurePoint, Option<String>), WaveError> {
        let unit = self.request.triage.reading.time_unit;
        let found = self.run().map(|run| first_error(run, self.failure_cycle(progress), pair, unit, progress));
        let (failure, note) = found.unwrap_or_default();
        Ok(match self.request.waves.at {
            Some(at) => {
                let time = Some(pair.instant(at, CycleEnd::First, progress)?);
                let note = at.cycle().and_then(|number| pair.cycles_in_use()?.start_note(number));
                (FailurePoint { time, ..failure }, note.map(|note| format!("The failure's {note}.")))
            }
            None => (failure, note),
        })
    }

    /// The cycle of the first error, if its log gives cycles in place of times.
    fn failure_cycle(&self, progress: &Progress) -> Option<u64> {
        let (run, sample) = (self.run()?, |log| CycleTally::of(&Source::open(log, progress).ok()?).ok());
        let (number, log) = (run.failure_cycle()?, &run.first_error.as_ref()?.file);
        (self.cycles_of_log().is_ok() || sample(log)?.gives_cycles()).then_some(number)
    }

    /// A log that names only the cycle does not say when in that cycle the check failed, and a guess at its numbering
    /// may be early. If the runs still agree where the failure was put, it must be later: returns when, and a sentence.
    pub(super) fn later_failure(
        &self,
        pair: &Pair,
        found: &Comparison,
        failure: &FailurePoint,
        progress: &Progress,
    ) -> Option<(u64, String)> {
        let number = self.failure_cycle(progress).filter(|_| self.request.waves.at.is_none())?;
        let (cycles, start) = (pair.cycles_in_use()?, failure.time?);
        let end = pair.ticks(cycles.stamp(cycles.end_of(number)?)).ok()?;
        let firsts = found.differences.iter().map(|each| each.first);
        firsts.clone().next().filter(|&first| first > start)?;
        match firsts.take_while(|&first| first <= end).last() {
            Some(within) => {
                Some((within, "Nothing differs until later in that cycle, so that time is used.".to_owned()))
            }
            None if cycles.is_guess() => {
                Some((found.compared_until, "Nothing differs that early, so the end of the runs is used.".to_owned()))
            }
            None => None,
        }
    }
}

fn found_note(binding: &Binding) -> String {
    let place = if binding.scope().is_empty() { "the top level" } else { binding.scope() };
    format!("Found module {} at {place}.", binding.model().body(binding.root()).module)
}

fn differing_names(good: &Path, bad: &Path, like: &Pair, progress: &Progress) -> Result<FxHashSet<String>, WaveError> {
    let policy = Policy { maps: like.maps().to_vec(), ..Policy::default() };
    let comparison = Pair::open(good, bad, &policy, progress)?.compare(progress)?;
    Ok(comparison.differences.iter().flat_map(|difference| difference.names()).map(str::to_owned).collect())
}

fn first_error(
    run: &Run,
    cycle: Option<u64>,
    pair: &Pair,
    given: Option<Timescale>,
    progress: &Progress,
) -> (FailurePoint, Option<String>) {
    let unknown = |why: &str| {
        Some(format!("{} {why}, so the end of the runs is used as the time of the failure.", run.path.display()))
    };
    let Some(error) = &run.first_error else { return (FailurePoint::default(), unknown("shows no error")) };
    let (time, note) = match (error.stamp, pair.timescale()) {
        (None, _) => match cycle.map(|number| in_cycle(number, pair, progress)) {
            Some(Ok((time, note))) => (Some(time), Some(note)),
            Some(Err(why)) => (None, unknown(&format!("gives only a cycle for its first error, but {why}"))),
            None => (None, unknown("gives no time for its first error")),
        },
        (Some(Stamp::Absolute(_)), None) => (None, unknown("has times with a unit and the waveforms have none")),
        (Some(Stamp::Absolute(time)), Some(tick)) => (Some(tick.ticks(time)), None),
        (Some(bare), None) => (Some(Timescale::NANOSECOND.ticks(bare.resolve(Timescale::NANOSECOND))), None),
        (Some(bare), Some(tick)) => {
            let sidecars = crate::run::run_of(&error.file).sidecars;
            let hints = FilesOfRun { given, sidecars, waves: Vec::new(), cycles: CycleReader::default() };
            let found = BareUnit::find(&error.file, run.time_unit, &hints, progress);
            let found = found
                .unwrap_or(BareUnit { unit: pair.bad().timescale().unwrap_or(tick), origin: UnitOrigin::Waveform });
            (Some(tick.ticks(bare.resolve(found.unit))), Some(format!("In the log, {found}.")))
        }
    };
    (FailurePoint { time, message: error.msg.clone() }, note)
}

/// The tick at which the log's cycle starts, and a sentence on how that was found.
fn in_cycle(number: u64, pair: &Pair, progress: &Progress) -> Result<(u64, String), String> {
    let cycles = pair.cycles(progress).map_err(|why| why.to_string())?;
    let start = cycles.time_of(number, CycleEnd::First)?;
    let tick = pair.ticks(cycles.stamp(start)).map_err(|why| why.to_string())?;
    let (number, start) = (grouped(&number), start.text(cycles.timescale().is_none()));
    let doubt = match cycles.is_guess() {
        true => " That numbering is a guess: --cycle names the testbench's counter, or the reset to count from.",
        false => "",
    };
    Ok((tick, format!("The log fails in cycle {number}, which starts at {start}, {}.{doubt}", cycles.basis())))
}
