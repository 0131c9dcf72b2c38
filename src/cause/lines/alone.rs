//! The search from a failing run, with no reference run.

use rustc_hash::FxHashMap;

use super::blame::Blamer;
use super::checks::Checks;
use super::edits::SourceFiles;
use super::ranking::Ranker;
use super::reasons::{Explainer, Yardstick};
use super::responses::is_idle;
use super::slice::{Evidence, Guards, OriginCause, sweep};
use super::{LineConclusion, LineSearch, MOST_LINES, SearchEffort, SearchTerms, Symptom, SymptomKind};
use crate::base::text::counted;
use crate::base::time::time_text;
use crate::io::{Cancelled, Progress};
use crate::rtl::Binding;
use crate::rtl::circuit::{Baseline, Circuit, InputTiming, Reach, Recording, RecordingWindow};
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::rtl::model::Place;
use crate::wave::{Wave, WaveError};

/// How many changes before the failure are simulated, and how many of each other run.
pub const MOST_CHANGES: usize = 1_500_000;
const MOST_CHANGES_OF_OTHERS: usize = 300_000;
/// A watchdog may wait for millions of cycles, in which nothing new happens.
const MOMENTS_OF_A_HANG: usize = 2000;
/// How far the right runs of a line in another simulation count. A passing test may not check what this one does.
const TRUST_IN_OTHERS: f32 = 0.5;
/// Another run is of other RTL if it contradicts this at more than one moment in so many.
const MOMENTS_PER_CONTRADICTION: usize = 200;

/// A simulation of the same design.
pub struct Witness<'a> {
    pub binding: &'a Binding,
    pub wave: &'a Wave,
    /// It is empty for a run that passed.
    pub symptoms: &'a [Symptom],
}

struct Search<'a> {
    circuit: &'a Circuit<'a>,
    guards: Guards,
    outputs: &'a [Part],
    progress: &'a Progress,
}

/// `failing` is the run of `history`. `others` are passing runs, and runs that fail in the same way.
pub fn search_alone(
    history: &mut SignalHistory,
    failing: &Witness,
    outputs: &[Part],
    others: &[Witness],
    terms: &SearchTerms,
    progress: &Progress,
) -> Result<LineSearch, WaveError> {
    let (symptoms, timescale) = (failing.symptoms, failing.wave.timescale());
    let qualifiers = symptoms.iter().flat_map(|symptom| &symptom.checked_when).map(|qualifier| qualifier.0);
    let signals: Vec<_> =
        symptoms.iter().map(|symptom| symptom.part).chain(qualifiers).chain(outputs.iter().copied()).collect();
    let circuit = &Circuit::gather(history, &signals, Reach::Inputs);
    let search = Search { circuit, guards: Guards::of(circuit), outputs, progress };
    let recording = search.recording(failing, MOST_CHANGES)?;
    let (baseline, checks, mut evidence) = search.go_through(&recording, symptoms, false)?;
    let (mut found, mut files) = (LineSearch::default(), SourceFiles::new(history.model));
    if checks.is_empty() {
        found.answer = "The waveform has no value of the wrong signal at that time.".to_owned();
        return Ok(found);
    }
    let in_others = search.hear(others, symptoms, &mut evidence, &mut files, &mut found.notes)?;

    let mut ranker = Ranker::new(Blamer::new(&baseline, &evidence, &search.guards, &mut files), &mut files);
    if terms.effort == SearchEffort::TryEdits {
        let blocks =
            checks.wrong_bits().flat_map(|bits| circuit.wiring.writers[circuit.net_index(bits.start) as usize].clone());
        let hints = (checks.expected_values(), blocks.collect());
        found.is_out_of_time = ranker.try_edits(&baseline, &checks, hints, terms.allowance(1.0), progress)?;
        found.edits_tried = ranker.trials.iter().filter(|trial| trial.outcome.is_some()).count();
    }
    let weigh = |at: Place| {
        let factors = in_others.iter().map(|blames| (0.05 + blames.get(&at).copied().unwrap_or(0.0)).sqrt());
        factors.product::<f32>() * terms.weight_of(history.model, at)
    };
    let lines = ranker.lines(super::trial::Judge::chance_of_a_cure(&checks), &weigh);
    let (yardstick, failing_time) = (Yardstick::EarlierOutputs, &|time| time);
    let mut explainer = Explainer {
        baseline: &baseline,
        evidence: &evidence,
        history,
        files: &mut files,
        yardstick,
        timescale,
        failing_time,
    };
    found.statements = lines.iter().take(MOST_LINES).map(|line| explainer.line(line)).collect();
    found.conclude(terms);

    let has_fix = found.statements.first().is_some_and(|first| first.fix.is_some());

    for origin in evidence.origins.iter().filter(|origin| origin.is_direct && origin.weight > 0.3) {
        let OriginCause::Outside { net, is_unknown } = origin.cause else { continue };
        if ranker.blamer.is_undriven(net) {
            continue;
        }
        let is_to_blame = if is_unknown { checks.has_unknown() } else { !has_fix && checks.was_never_offered(net) };
        let (net, when) = (&circuit.nets[net as usize], time_text(timescale, recording.times[origin.moment as usize]));
        let name = history.name(circuit.part_of(&net.bits));
        if net.has_driver {
            found
                .notes
                .push(format!("The wrong value comes from {name} at {when}, whose driver dvlens cannot simulate."));
        } else if is_to_blame {
            let what = if is_unknown { "x" } else { "wrong value" };
            // The clock edge that read it belongs to the origin's moment, and the value to the one before.
            if is_idle(circuit, &recording, (origin.moment as usize).saturating_sub(1)) {
                found
                    .notes
                    .push(format!("The {what} comes in on {name} at {when}, when that input may not have been valid."));
                continue;
            }
            let unless = if is_unknown { "should not have read it then" } else { "should have changed it" };
            let first = found.statements.first().map_or(String::new(), |first| format!(", as at {}", first.source));
            found.conclusion = LineConclusion::Inputs;
            found.answer = format!(
                "The {what} comes in on {name} at {when}. Either that input is wrong, or the design {unless}{first}."
            );
        }
    }
    let is_input =
        |bits: &std::ops::Range<u64>| circuit.net_at(bits.start).is_input && !circuit.net_at(bits.start).has_driver;
    if found.statements.is_empty() && checks.wrong_bits().all(is_input) {
        found.conclusion = LineConclusion::Inputs;
        found.answer = "The wrong signal is an input of the design, so no line of the RTL drives it.".to_owned();
    }
    if let Some(&signal) = failing.binding.unbound().first().filter(|_| found.statements.is_empty()) {
        let name = failing.wave.name(signal);
        found.notes.push(format!("The RTL has no {name} of the waveform's width. Check the parameters; dvlens rtl --wave lists all such signals."));
    }
    found.notes.extend(doubts(&baseline, history, timescale));
    Ok(found)
}

impl<'a> Search<'a> {
    fn recording(&self, run: &Witness, most_changes: usize) -> Result<Recording, WaveError> {
        let onset =
            |symptom: &Symptom| if let SymptomKind::Stopped { since } = symptom.kind { since } else { symptom.time };
        let (focus, last) =
            (run.symptoms.iter().map(onset).max(), run.symptoms.iter().map(|symptom| symptom.time).max());
        // The clock edge at which the checker looked comes one tick later.
        let window = RecordingWindow {
            focus: focus.unwrap_or(0),
            end: last.map_or(u64::MAX, |time| time + 1),
            most_changes,
            moments_after: focus.map_or(usize::MAX, |_| MOMENTS_OF_A_HANG),
        };
        Recording::read(self.circuit, run.binding, run.wave, Some, window, self.progress)
    }

    fn go_through<'b>(
        &'b self,
        recording: &'b Recording,
        symptoms: &'b [Symptom],
        is_passing: bool,
    ) -> Result<(Baseline<'b>, Checks<'b>, Evidence), Cancelled> {
        let mut checks = Checks::new(self.circuit, recording, symptoms, self.outputs, is_passing);
        let timing = InputTiming::of(self.circuit, recording);
        let baseline =
            Baseline::run(self.circuit, recording, timing, self.progress, |moment, store| checks.see(moment, store))?;
        checks.doubt_the_last_values();
        let evidence = sweep(&baseline, &self.guards, &checks, self.progress)?;
        Ok((baseline, checks, evidence))
    }

    /// Adds the right runs of the other simulations to `evidence`. Returns each failing one's share of blame on each line.
    fn hear(
        &self,
        others: &[Witness],
        symptoms: &[Symptom],
        evidence: &mut Evidence,
        files: &mut SourceFiles,
        notes: &mut Vec<String>,
    ) -> Result<Vec<FxHashMap<Place, f32>>, WaveError> {
        let (mut shares, mut passing) = (Vec::new(), 0);
        for other in others {
            let (recording, is_passing) = (self.recording(other, MOST_CHANGES_OF_OTHERS)?, other.symptoms.is_empty());
            let (baseline, _, own) =
                self.go_through(&recording, if is_passing { symptoms } else { other.symptoms }, is_passing)?;
            if baseline.contradictions().count() > recording.times.len() / MOMENTS_PER_CONTRADICTION {
                continue;
            }
            evidence.add_passes(&own, TRUST_IN_OTHERS);
            passing += usize::from(is_passing);
            let mut by_line = Ranker::new(Blamer::new(&baseline, &own, &self.guards, files), files).by_line;
            let most = by_line.values().copied().fold(0.0, f32::max);
            by_line.values_mut().for_each(|blame| *blame /= most);
            shares.extend((most > 0.0).then_some(by_line));
        }
        if passing + shares.len() > 0 {
            let (passing, failing) = (counted(passing, "passing run"), counted(shares.len(), "other run"));
            notes.push(format!("The ranking also used {passing} and {failing} of the bucket."));
        }
        Ok(shares)
    }
}

/// How the simulation here falls short of the real one.
fn doubts(
    baseline: &Baseline,
    history: &SignalHistory,
    timescale: Option<crate::base::time::Timescale>,
) -> Vec<String> {
    let (circuit, recording, mut notes) = (baseline.circuit, baseline.recording, Vec::new());
    if let Some(start) = baseline.first_logged_time().filter(|&start| start > 0) {
        notes.push(format!("To limit memory, only what ran from {} on was searched.", time_text(timescale, start)));
    }
    if circuit.is_cut_short {
        notes.push(
            "The design is too large to simulate whole, so only the logic nearest the failure was searched.".to_owned(),
        );
    }
    let place = |word: u32, moment: u32| {
        let name = history.name(circuit.part_of(&circuit.net_at(u64::from(word) * 64).bits));
        format!("{name} at {}", time_text(timescale, recording.times[moment as usize]))
    };
    if let Some(first) = baseline.contradictions().next() {
        let (count, first) =
            (counted(baseline.contradictions().count(), "value"), place(first.recorded.word, first.moment));
        notes.push(format!(
            "The RTL does not give {count} of the waveform, the first of {first}. It may not be what was simulated."
        ));
    } else if let Some(first) = baseline.unexplained_unknowns().next() {
        let first = place(first.recorded.word, first.moment);
        notes.push(format!(
            "The RTL gives a value to {first}, where the waveform has X or Z. It may not be what was simulated; check the defines."
        ));
    }
    notes
}
