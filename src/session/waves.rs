//! A lone waveform or a pair, behind one interface.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Agreement, FilePairs, RankOptions, Request};
use crate::base::time::{Time, Timescale};
use crate::compare::{Alignment, Comparison, MatchId, Pair, Policy, Track};
use crate::io::Progress;
use crate::run::{Run, Verdict};
use crate::wave::{SignalId, Trace, Wave, WaveError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Good,
    Bad,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaveFiles {
    Lone(PathBuf),
    /// At least one pair. Of several, the one that differs first is opened.
    Pairs(FilePairs),
}

impl WaveFiles {
    /// A run's waveform with its good twin's, or else what is missing and how to get it.
    pub fn of_run(run: &Run, request: &Request) -> (Option<WaveFiles>, Option<String>) {
        let Some(bad) = run.waves.first().cloned() else {
            return (None, Some("no waveform: rerun this seed with dumping on".to_owned()));
        };
        if let Some(pair) = WaveFiles::with_twin(run) {
            return (Some(pair), None);
        }
        let advice = match (&run.twin, &request.triage.baseline) {
            _ if run.verdict == Verdict::Pass => None,
            (Some(_), _) => Some("its good twin dumped none"),
            (None, Some(_)) => Some("no pass of this test and seed in the baseline"),
            (None, None) => Some("--baseline finds a good run to compare"),
        };
        (Some(WaveFiles::Lone(bad)), advice.map(str::to_owned))
    }

    pub fn with_twin(run: &Run) -> Option<WaveFiles> {
        let files = FilePairs::of(&run.twin.as_ref()?.waves, &run.waves);
        (!files.pairs.is_empty()).then_some(WaveFiles::Pairs(files))
    }

    /// The good one first.
    pub fn paths(&self) -> Vec<&PathBuf> {
        match self {
            WaveFiles::Lone(only) => vec![only],
            WaveFiles::Pairs(files) => files.pairs.iter().flatten().collect(),
        }
    }

    /// The file of the run being debugged.
    pub fn bad(&self) -> &PathBuf {
        match self {
            WaveFiles::Lone(only) => only,
            WaveFiles::Pairs(files) => &files.pairs[0][1],
        }
    }
}

#[derive(Clone, Default)]
pub struct WaveOptions {
    pub policy: Policy,
    /// The name of a signal that counts cycles.
    pub cycle: Option<String>,
    pub ranking: RankOptions,
}

/// Signals are numbered from 0. A lone waveform answers for both sides.
pub enum Waves {
    Lone(Box<Wave>),
    Pair(Box<Pair>),
}

pub enum Lanes {
    Lone(Trace),
    Pair(Track),
}

impl Lanes {
    pub fn trace(&self, side: Side) -> &Trace {
        match (self, side) {
            (Lanes::Lone(trace), _) => trace,
            (Lanes::Pair(track), Side::Good) => &track.good,
            (Lanes::Pair(track), Side::Bad) => &track.bad,
        }
    }

    pub fn intervals(&self) -> &[Range<u64>] {
        match self {
            Lanes::Lone(_) => &[],
            Lanes::Pair(track) => &track.intervals,
        }
    }
}

impl Waves {
    /// The sides that there are, each with the word for its value.
    pub fn sides(&self) -> impl Iterator<Item = (&'static str, Side)> {
        let sides: &[_] = match self {
            Waves::Lone(_) => &[("value", Side::Bad)],
            Waves::Pair(_) => &[("good", Side::Good), ("bad", Side::Bad)],
        };
        sides.iter().copied()
    }

    pub fn wave(&self, side: Side) -> &Wave {
        match (self, side) {
            (Waves::Lone(wave), _) => wave,
            (Waves::Pair(pair), Side::Good) => pair.good(),
            (Waves::Pair(pair), Side::Bad) => pair.bad(),
        }
    }

    pub fn timescale(&self) -> Option<Timescale> {
        match self {
            Waves::Lone(wave) => wave.timescale(),
            Waves::Pair(pair) => pair.timescale(),
        }
    }

    /// The timescale, or the nominal one that stands for bare numbers.
    pub fn scale(&self) -> Timescale {
        self.timescale().unwrap_or(Timescale::NANOSECOND)
    }

    /// A side's last tick.
    pub fn end(&self, side: Side) -> u64 {
        match self {
            Waves::Lone(wave) => wave.end_time(),
            Waves::Pair(pair) => pair.end_times()[side as usize],
        }
    }

    pub fn signal_count(&self) -> usize {
        match self {
            Waves::Lone(wave) => wave.signal_count(),
            Waves::Pair(pair) => pair.signal_count(),
        }
    }

    pub fn name(&self, signal: u32) -> String {
        match self {
            Waves::Lone(wave) => wave.name(SignalId(signal)),
            Waves::Pair(pair) => pair.name(MatchId(signal)),
        }
    }

    /// In the bad run.
    pub fn signal_id(&self, signal: u32) -> SignalId {
        match self {
            Waves::Lone(_) => SignalId(signal),
            Waves::Pair(pair) => pair.signals(MatchId(signal))[Side::Bad as usize],
        }
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        match self {
            Waves::Lone(wave) => wave.find(name).map(|signal| signal.0),
            Waves::Pair(pair) => pair.find(name).map(|signal| signal.0),
        }
    }

    pub fn lanes(&self, signals: &[u32], drifts: &Alignment, progress: &Progress) -> Result<Vec<Lanes>, WaveError> {
        let signals = signals.iter().copied();
        Ok(match self {
            Waves::Lone(wave) => wave
                .traces(&signals.map(SignalId).collect::<Vec<_>>(), progress)?
                .into_iter()
                .map(Lanes::Lone)
                .collect(),
            Waves::Pair(pair) => pair
                .tracks_along(&signals.map(MatchId).collect::<Vec<_>>(), drifts, progress)?
                .into_iter()
                .map(Lanes::Pair)
                .collect(),
        })
    }
}

#[derive(Clone)]
pub struct OpenWaves {
    /// Those that were asked for.
    pub files: WaveFiles,
    /// Why the bad run of a pair is shown alone.
    pub uncompared: Option<String>,
    pub waves: Arc<Waves>,
    /// `None` for a lone waveform.
    pub comparison: Option<Arc<Comparison>>,
    pub cycle: Option<u32>,
    /// The scopes that all differences share, or all of a lone waveform's signals, with the dot that follows them.
    pub scope: String,
    pub warnings: Vec<String>,
}

impl OpenWaves {
    pub fn new(files: &WaveFiles, options: &WaveOptions, progress: &Progress) -> Result<OpenWaves, WaveError> {
        let compare = |[good, bad]: &[PathBuf; 2]| {
            let pair = Pair::open(good, bad, &options.policy, progress)?;
            let comparison = pair.compare(progress)?;
            let agreement = Agreement::of_waves(&pair, &comparison);
            Ok::<_, WaveError>(((pair, comparison), agreement))
        };
        let compared = if let WaveFiles::Pairs(files) = files { files.compare(compare)? } else { None };
        let (waves, comparison, mut warnings) = match compared {
            None => (Waves::Lone(Box::new(Wave::open(files.bad(), progress)?)), None, Vec::new()),
            Some(((pair, mut comparison), others)) => {
                pair.fold_aliases(&mut comparison, progress)?;
                comparison.equal &= others.doubts.is_empty();
                (Waves::Pair(Box::new(pair)), Some(Arc::new(comparison)), others.doubts)
            }
        };
        let scope = match &comparison {
            Some(found) => shared_scope(found.differences.iter().map(|difference| difference.signal.clone())),
            None => shared_scope((0..waves.signal_count() as u32).map(|signal| waves.name(signal))),
        };
        let cycle = options.cycle.as_deref().and_then(|name| waves.find(name));
        for (word, side) in waves.sides() {
            let which = if comparison.is_some() { format!("the {word} dump") } else { "the dump".to_owned() };
            warnings.extend(waves.wave(side).truncation().map(|_| format!("{which} is cut short")));
        }
        if let (Waves::Pair(pair), Some(found)) = (&waves, &comparison) {
            warnings
                .extend(pair.assumed_timescale().map(|_| "one dump has no timescale and takes the other's".to_owned()));
            warnings.extend((!found.unrecorded.is_empty()).then(|| "at times only one run was dumping".to_owned()));
            warnings.extend((!found.gaps.is_empty()).then(|| "some signals or times were never recorded".to_owned()));
            warnings.extend((!pair.resized().is_empty()).then(|| "some widths differ".to_owned()));
        }
        warnings
            .extend(options.cycle.iter().filter(|_| cycle.is_none()).map(|name| format!("no --cycle signal {name}")));
        let (files, waves) = (files.clone(), Arc::new(waves));
        Ok(OpenWaves { files, uncompared: None, waves, comparison, cycle, scope, warnings })
    }

    /// Where a pair cannot be compared, the bad run's waveform is still worth a look.
    pub fn pair_or_lone(files: &WaveFiles, options: &WaveOptions, progress: &Progress) -> Result<OpenWaves, WaveError> {
        OpenWaves::new(files, options, progress).or_else(|problem| {
            progress.check()?;
            let WaveFiles::Pairs(_) = files else { return Err(problem) };
            let lone = OpenWaves::new(&WaveFiles::Lone(files.bad().clone()), options, progress)?;
            Ok(OpenWaves { files: files.clone(), uncompared: Some(problem.to_string()), ..lone })
        })
    }

    pub fn compared_until(&self) -> u64 {
        self.comparison.as_ref().map_or(self.waves.end(Side::Bad), |found| found.compared_until)
    }

    /// The end of the run being debugged. A good run often goes on far longer, with nothing to compare.
    pub fn end(&self) -> Time {
        self.waves.scale().time(self.waves.end(Side::Bad))
    }
}

fn shared_scope(mut names: impl Iterator<Item = String>) -> String {
    let through_last_dot = |name: &[u8]| name.iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1);
    let mut scope = names.next().unwrap_or_default();
    scope.truncate(through_last_dot(scope.as_bytes()));
    for name in names {
        let same = scope.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
        scope.truncate(through_last_dot(&scope.as_bytes()[..same]));
    }
    scope
}
