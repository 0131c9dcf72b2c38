//! What the waveforms show: the suspect, its propagation path, and a handshake that is stuck.

use std::sync::Arc;

use super::{EventTime, EvidenceKind, Explanation, Finding, SignalRole, may_hang};
use crate::base::text::counted;
use crate::base::time::Timescale;
use crate::cause::{DriverSource, Ranking, Suspect};
use crate::compare::{Edge, MatchId, Pair, Track};
use crate::io::{self, Progress};
use crate::log::{self, line::lines};
use crate::run::Run;
use crate::session::{EchoedDesign, Ranked, Session, Side, WaveFiles, Waves};
use crate::txn::{Handshakes, Sampling};
use crate::wave::Wave;

/// How many signals are kept to be drawn.
const DRAWN: usize = 4;
/// How far into a source file its line is looked for.
const LONGEST_SOURCE: u64 = 16 << 20;

pub struct WaveEvidence {
    waves: Arc<Waves>,
    pub ranking: Arc<Ranking>,
    /// The text of the line that assigned the first suspect.
    pub assignment: Option<String>,
    /// The first suspect, then its fan-in or else its propagation path, with the good run realigned.
    pub tracks: Vec<(String, Track)>,
}

impl WaveEvidence {
    pub fn pair(&self) -> Option<&Pair> {
        self.waves.pair()
    }

    /// The suspects that may be the cause, the likeliest first.
    pub fn accused(&self) -> &[Suspect] {
        &self.ranking.suspects[..self.ranking.accused]
    }

    /// When the first suspect first differs.
    pub fn onset(&self) -> Option<u64> {
        Some(self.tracks.first()?.1.intervals.first()?.start)
    }

    pub fn when(&self, tick: u64) -> EventTime {
        EventTime { is_bare: self.waves.timescale().is_none(), time: self.waves.scale().time(tick) }
    }
}

pub(super) fn look(session: &Session, run: &Run, found: &mut Explanation, progress: &Progress) -> Option<WaveEvidence> {
    let files = session.wave_files();
    match files {
        None => found.note_missing(
            EvidenceKind::Waveform,
            "a waveform, in which to find the faulty line: rerun with dumping on",
        ),
        Some(WaveFiles::Lone(_)) if run.reference_run.is_some() => {
            found.note_missing(EvidenceKind::Waveform, "the good run's waveform: rerun it with dumping on");
        }
        Some(_) => {}
    }
    if files.is_some() && !session.design_options().names_rtl() {
        found.note_missing(
            EvidenceKind::Rtl,
            format!("the RTL, which would name the faulty line: {}", how_to_name_the_rtl(session)),
        );
    }
    let may_hang = may_hang(run);
    files.filter(|files| may_hang || matches!(files, WaveFiles::Pairs(_)))?;
    let open = found.readable(session.waves(progress))?;
    if let Some(problem) = &open.uncompared {
        found.note_missing(EvidenceKind::Readable, problem);
    }
    found.caveats.extend(open.warnings.iter().cloned());
    if may_hang {
        look_for_stuck(open.waves.wave(Side::Bad), found, progress);
    }
    let (pair, comparison) = open.compared().ok()?;
    let Ranked { ranking, design_note, .. } = &**found.readable(session.ranking(progress))?;
    let suspect = ranking.suspects[..ranking.accused].first();
    let (ids, names): (Vec<_>, Vec<_>) = suspect.map(neighbours).unwrap_or_default().into_iter().unzip();
    let tracks = names.into_iter().zip(found.readable(pair.tracks_along(&ids, &ranking.drifts, progress))?).collect();
    let assignment = suspect.and_then(|suspect| line_of(suspect.source.as_ref()?));
    let causes = WaveEvidence { waves: open.waves.clone(), ranking: ranking.clone(), assignment, tracks };
    found.assumed.extend(design_note.clone());
    found.caveats.extend(ranking.notes.iter().cloned());
    let Some(suspect) = causes.accused().first() else {
        if comparison.equal {
            found.ruled_out.push("every compared signal is the same as in the good run".to_owned());
        } else if comparison.differences.is_empty() {
            found.inconclusive.push("no value differs, but the waveforms could be compared only in part".to_owned());
        } else {
            let count = counted(comparison.differences.len(), "difference");
            found
                .inconclusive
                .push(format!("found no likely cause among {count} from the good run; dvlens diff lists them"));
        }
        return Some(causes);
    };
    found.add(causes.when(suspect.time), Finding::Signal { signal: suspect.signal.clone(), role: SignalRole::Suspect });
    if let Some(onset) = causes.onset().filter(|&onset| onset < suspect.time) {
        found.add(causes.when(onset), Finding::Signal { signal: suspect.signal.clone(), role: SignalRole::Onset });
    }
    for (nth, step) in suspect.chain.iter().enumerate().skip(1) {
        found.add(causes.when(step.time), Finding::Signal { signal: step.signal.clone(), role: SignalRole::Step(nth) });
    }
    let Ranking { drifts, failure, .. } = &*causes.ranking;
    if let Some(drift) = drifts.0.first().filter(|drift| failure.is_none_or(|at| drift.time <= at)) {
        found.add(causes.when(drift.time), Finding::Drift);
    }
    Some(causes)
}

fn how_to_name_the_rtl(session: &Session) -> String {
    match session.echoed_design() {
        Some(EchoedDesign { log, design }) if design.file_lists.contains(&log) => {
            format!("add {}, whose compile command names the design", design.options_line())
        }
        Some(EchoedDesign { log, design }) => {
            let log = log.file_name().unwrap_or_default().display();
            format!("add {}, which the compile command in {log} names", design.options_line())
        }
        None => "add --rtl or -f".to_owned(),
    }
}

/// Looks for an interface whose valid is still waiting for ready at the end, far longer than it ever waited before.
/// A design may have no handshake at all, so failing to find any is not an error.
fn look_for_stuck(wave: &Wave, found: &mut Explanation, progress: &Progress) {
    let handshakes = Handshakes::of(wave, wave.signals(), Sampling { clock: None, edge: Edge::Rising }, progress);
    if let Some((interface, [activity])) = handshakes.as_ref().ok().and_then(Handshakes::first_stuck)
        && let Some(ready) = interface.ready
    {
        let scale = wave.timescale();
        let time = scale.unwrap_or(Timescale::NANOSECOND).time(activity.since);
        let stuck =
            Finding::Stuck { valid: wave.name(interface.valid), ready: wave.name(ready), cycles: activity.cycles };
        found.add(EventTime { is_bare: scale.is_none(), time }, stuck);
    }
}

fn neighbours(suspect: &Suspect) -> Vec<(MatchId, String)> {
    let drivers = suspect.source.iter().flat_map(|source| &source.drivers).take(DRAWN / 2);
    let steps = suspect.chain.iter().map(|step| (step.id, &step.signal));
    let mut signals = vec![(suspect.id, suspect.signal.clone())];
    for (id, name) in drivers.map(|driver| (driver.id, &driver.signal)).chain(steps) {
        if signals.len() < DRAWN && signals.iter().all(|known| known.0 != id) {
            signals.push((id, name.clone()));
        }
    }
    signals
}

fn line_of(source: &DriverSource) -> Option<String> {
    let text = io::head(&source.file, LONGEST_SOURCE).ok()?;
    let (_, line) = lines(&text).nth(source.line.checked_sub(1)? as usize)?;
    Some(log::text(line).split_whitespace().collect::<Vec<_>>().join(" "))
}
