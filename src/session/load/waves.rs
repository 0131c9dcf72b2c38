//! Opens and compares the runs' waveforms, and gives a single waveform and a pair the same interface.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Agreement, FilePairs, OtherFiles, RankOptions};
use crate::base::time::{Time, Timescale, TypedTime};
use crate::cause::FailurePoint;
use crate::compare::{Alignment, Comparison, MatchId, Pair, Policy, Probes, Track};
use crate::io::Progress;
use crate::run::{Run, Verdict};
use crate::session::{Session, SessionError};
use crate::wave::{CycleSignal, Portion, SignalId, Trace, Wave, WaveError};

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
    pub fn with_reference(run: &Run) -> Option<WaveFiles> {
        let files = FilePairs::of(&run.reference_run.as_ref()?.waves, &run.waves);
        (!files.pairs.is_empty()).then_some(WaveFiles::Pairs(files))
    }

    /// In each pair, the good run's file comes first.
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
    /// The time of the failure, in place of that of the run's first error.
    pub at: Option<TypedTime>,
    /// Whether each difference is given its cycle and its values at the failure, which slows the comparison.
    pub probes: bool,
    pub ranking: RankOptions,
    /// A signal list or a GTKWave save file, with which the Waves pane opens.
    pub signal_list: Option<PathBuf>,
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
    /// The sides that are open, each with the label for its value.
    pub fn sides(&self) -> impl Iterator<Item = (&'static str, Side)> {
        let sides: &[_] = match self {
            Waves::Lone(_) => &[("value", Side::Bad)],
            Waves::Pair(_) => &[("good", Side::Good), ("bad", Side::Bad)],
        };
        sides.iter().copied()
    }

    pub fn pair(&self) -> Option<&Pair> {
        if let Waves::Pair(pair) = self { Some(pair) } else { None }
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

    /// Up to `count` signals to list. Of a lone waveform that has more, they start at the design under test.
    pub fn first_signals(&self, count: usize, progress: &Progress) -> Result<Range<u32>, WaveError> {
        let (total, mut start) = (self.signal_count(), 0);
        if let Waves::Lone(wave) = self
            && total > count
        {
            let first = wave.declared_in(wave.likeliest_dut(&wave.directions(progress)?)).next();
            start = first.map_or(0, |first| (first.0 as usize).min(total - count));
        }
        Ok(start as u32..total.min(start + count) as u32)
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

    /// The signal's id in the bad run's waveform.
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
    pub waves: Arc<Waves>,
    /// `None` for a lone waveform.
    pub comparison: Option<Arc<Comparison>>,
    /// How the runs' other waveforms compare.
    pub others: OtherFiles,
    pub failure: FailurePoint,
    /// Why the failure has no time, or where the unit of its time came from.
    pub failure_note: Option<String>,
    /// Why the bad run of a pair is shown alone.
    pub uncompared: Option<String>,
    /// The scopes that all differences share, or all of a lone waveform's signals, with the dot that follows them.
    pub scope: String,
    pub warnings: Vec<String>,
}

impl Session {
    /// The waveforms that the user named, or else the run's own, paired with the reference run's if it has any.
    pub fn wave_files(&self) -> Option<WaveFiles> {
        let paired = || self.pair()?.waves().map(WaveFiles::Pairs);
        let lone = || self.run()?.waves.first().cloned().map(WaveFiles::Lone);
        self.named_waves.clone().or_else(paired).or_else(lone)
    }

    /// Why the run has no pair of waveforms and how to get one, or else why its pair may mislead.
    pub fn wave_advice(&self) -> Vec<String> {
        let Some(run) = self.run().filter(|_| self.named_waves.is_none()) else { return Vec::new() };
        let advice = match (self.wave_files(), self.pair(), &self.request.triage.baseline) {
            (None, ..) => "no waveform: rerun this seed with dumping on",
            (Some(WaveFiles::Pairs(_)), Some(pair), _) => return pair.warnings(),
            _ if run.verdict == Verdict::Pass => return Vec::new(),
            (_, Some(_), _) => "the reference run has no waveform",
            (_, None, Some(_)) => "the baseline has no passing run of this test and seed",
            (_, None, None) => "--baseline finds a good run to compare",
        };
        vec![advice.to_owned()]
    }

    /// The two runs' waveforms, compared. If they cannot be, the bad run's is still worth a look, and is opened alone.
    pub fn waves(&self, progress: &Progress) -> Result<&Arc<OpenWaves>, SessionError> {
        let mut uncompared = None;
        if self.lone_fallback.get().is_none() && matches!(self.wave_files(), Some(WaveFiles::Pairs(_))) {
            match self.compared_waves(|_| Ok(()), progress) {
                Ok(compared) => return Ok(compared),
                Err(problem) => uncompared = Some(problem.to_string()),
            }
            progress.check()?;
        }
        self.lone_fallback.get_or_load(|| {
            let lone = self.lone_wave(&Portion::default(), progress)?;
            Ok(OpenWaves { uncompared, ..OpenWaves::new(lone, None, &self.request.waves) })
        })
    }

    /// The bad run's waveform by itself. A converter is asked only for `portion`, and a part is not kept for later.
    pub(in crate::session) fn lone_wave(
        &self,
        portion: &Portion,
        progress: &Progress,
    ) -> Result<Arc<Waves>, SessionError> {
        let files = self.wave_files().ok_or_else(|| SessionError::refusal("the run has no waveform"))?;
        let open = || Ok(Waves::Lone(Wave::open_portion(files.bad(), portion, progress)?.into()));
        match portion {
            Portion { scope: None, from: None, to: None } => self.lone_wave.get_or_load(open).cloned(),
            _ => open().map(Arc::new),
        }
    }

    /// `check` can refuse a pair once it is open, before the slow comparison starts.
    pub(in crate::session) fn compared_waves(
        &self,
        check: impl Fn(&Pair) -> Result<(), SessionError>,
        progress: &Progress,
    ) -> Result<&Arc<OpenWaves>, SessionError> {
        let options = &self.request.waves;
        let compare = |[good, bad]: &[PathBuf; 2]| {
            let pair = Pair::open(good, bad, &options.policy, progress)?;
            check(&pair)?;
            let (mut failure, mut failure_note) = self.failure(&pair, progress)?;
            let mut probes = Probes::default();
            if options.probes {
                probes.at = failure.time;
                match pair.cycle_signal()? {
                    Some(CycleSignal::Counter(counter)) => probes.cycle = Some(counter),
                    Some(CycleSignal::Reset(_)) => _ = pair.cycles(progress)?,
                    None => {}
                }
            }
            let mut comparison = pair.compare_with(probes, progress)?;
            if let Some((later, why)) = self.later_failure(&pair, &comparison, &failure, progress) {
                (failure.time, failure_note) = (Some(later), failure_note.map(|note| format!("{note} {why}")));
                if options.probes {
                    comparison = pair.compare_with(Probes { at: Some(later), ..probes }, progress)?;
                }
            }
            if let Some(cycles) = pair.cycles_in_use().filter(|_| options.probes && probes.cycle.is_none()) {
                let number = |tick| cycles.number_at(pair.timescale().unwrap_or(Timescale::NANOSECOND).time(tick));
                for each in &mut comparison.differences {
                    (each.first_cycle, each.healed_cycle) = (number(each.first), each.healed.and_then(number));
                }
            }
            Ok((Agreement::of_waves(&pair, &comparison), (pair, comparison, failure, failure_note)))
        };
        self.compared_waves.get_or_load(|| {
            let ((pair, mut comparison, failure, failure_note), others) = self.wave_pairs()?.compare(compare)?;
            pair.fold_aliases(&mut comparison, progress)?;
            comparison.equal &= others.doubts.is_empty();
            let mut open = OpenWaves::new(Arc::new(Waves::Pair(pair.into())), Some(comparison), options);
            open.warnings.splice(0..0, others.doubts.iter().cloned());
            Ok(OpenWaves { others, failure, failure_note, ..open })
        })
    }

    pub(in crate::session) fn wave_pairs(&self) -> Result<FilePairs, SessionError> {
        match self.wave_files() {
            Some(WaveFiles::Pairs(files)) => Ok(files),
            _ => Err(SessionError::no_pair()),
        }
    }
}

impl OpenWaves {
    fn new(waves: Arc<Waves>, comparison: Option<Comparison>, options: &WaveOptions) -> OpenWaves {
        let scope = match &comparison {
            Some(found) => shared_scope(found.differences.iter().map(|difference| &difference.signal)),
            None => shared_scope((0..waves.signal_count() as u32).map(|signal| waves.name(signal))),
        };
        let mut warnings = Vec::new();
        for (word, side) in waves.sides() {
            let which = if comparison.is_some() { format!("the {word} dump") } else { "the dump".to_owned() };
            warnings.extend(waves.wave(side).truncation().map(|_| format!("{which} is cut short")));
        }
        if let (Waves::Pair(pair), Some(found)) = (&*waves, &comparison) {
            let flaws = [
                (pair.assumed_timescale().is_some(), "one dump has no timescale, so the other's is used"),
                (!found.unrecorded.is_empty(), "at times only one run was dumping"),
                (!found.gaps.is_empty(), "some signals or times were never recorded"),
                (!pair.resized().is_empty(), "some widths differ"),
            ];
            warnings.extend(flaws.iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_string()));
        }
        if let Some(name) = &options.policy.cycle
            && waves
                .pair()
                .map_or_else(|| waves.wave(Side::Bad).cycle_signal(name).is_err(), |pair| pair.cycle_signal().is_err())
        {
            warnings.push(format!("no --cycle signal {name}"));
        }
        let (comparison, (others, failure)) = (comparison.map(Arc::new), Default::default());
        OpenWaves { waves, comparison, others, failure, failure_note: None, uncompared: None, scope, warnings }
    }

    pub(in crate::session) fn compared(&self) -> Result<(&Pair, &Arc<Comparison>), SessionError> {
        self.waves.pair().zip(self.comparison.as_ref()).ok_or_else(SessionError::no_pair)
    }

    pub fn compared_until(&self) -> u64 {
        self.comparison.as_ref().map_or(self.waves.end(Side::Bad), |found| found.compared_until)
    }

    /// The end of the run being debugged. A good run often goes on far longer, with nothing to compare.
    pub fn end(&self) -> Time {
        self.waves.scale().time(self.waves.end(Side::Bad))
    }
}

/// The scopes that all `names` lie in, with the dot that follows them.
pub(crate) fn shared_scope(mut names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let through_last_dot = |name: &[u8]| name.iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1);
    let mut scope = names.next().map(|name| name.as_ref().to_owned()).unwrap_or_default();
    scope.truncate(through_last_dot(scope.as_bytes()));
    for name in names {
        let same = scope.bytes().zip(name.as_ref().bytes()).take_while(|(a, b)| a == b).count();
        scope.truncate(through_last_dot(&scope.as_bytes()[..same]));
    }
    scope
}
