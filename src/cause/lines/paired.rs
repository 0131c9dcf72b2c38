//! The search with a reference run, which starts from the signals that the comparison suspects most.

use super::blame::Blamer;
use super::edits::SourceFiles;
use super::mismatches::Mismatches;
use super::ranking::Ranker;
use super::reasons::{Explainer, Yardstick};
use super::slice::{Guards, sweep};
use super::trial::Judge;
use super::{FaultyLine, LineConclusion, LineSearch, MOST_LINES, PathHop, SearchEffort, SearchTerms};
use crate::base::time::{Timescale, time_text};
use crate::cause::Suspect;
use crate::compare::Pair;
use crate::io::Progress;
use crate::rtl::circuit::{Baseline, Circuit, InputTiming, Reach, Recording, RecordingWindow};
use crate::rtl::drivers::{SignalValue, SourceLine};
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::rtl::model::Place;
use crate::wave::{Wave, WaveError};

/// So many suspects are looked at, and lines are listed for so many of them.
const MOST_SUSPECTS: usize = 8;
const MOST_EXPLAINED: usize = 4;
/// The share of each suspect's lines, beside those of the one before.
const NEXT_SUSPECT: f32 = 0.25;
/// How many changes of the reference run are simulated, and how many of the failing run to learn when its inputs change.
const MOST_CHANGES: usize = 400_000;
const CHANGES_TO_TIME_INPUTS: usize = 20_000;

/// `history` is of the pair's bad run. It has no statements if the RTL gives the suspects their reference values too.
pub fn search_paired(
    history: &mut SignalHistory,
    pair: &Pair,
    suspects: &[Suspect],
    terms: &SearchTerms,
    progress: &Progress,
) -> Result<LineSearch, WaveError> {
    let (binding, mut found) = (history.binding, LineSearch::default());
    let parts_of = |suspect: &Suspect| -> Vec<Part> {
        let signals = [&suspect.signal]
            .into_iter()
            .chain(&suspect.aliases)
            .filter_map(|name| pair.find(name))
            .chain([suspect.id]);
        let bound = signals.filter_map(|id| binding.part_of(pair.bad_signal(id)));
        bound.map(|(variable, low, width, _)| Part { variable, low, width }).collect()
    };
    let suspects: Vec<_> =
        suspects.iter().map(|it| (it, parts_of(it))).filter(|it| !it.1.is_empty()).take(MOST_SUSPECTS).collect();
    let Some(focus) = suspects.first().map(|first| first.0.time) else { return Ok(found) };
    let signals: Vec<_> = suspects.iter().flat_map(|suspect| suspect.1.clone()).collect();
    let circuit = &Circuit::gather(history, &signals, Reach::DumpedRegisters);

    let window =
        RecordingWindow { focus: 0, end: u64::MAX, most_changes: CHANGES_TO_TIME_INPUTS, moments_after: usize::MAX };
    let timing = InputTiming::of(circuit, &Recording::read(circuit, binding, pair.bad(), Some, window, progress)?);
    let tick_in = |wave: &Wave, time: u64| converted(time, pair.timescale(), wave.timescale());
    let window = RecordingWindow {
        focus: tick_in(pair.good(), focus),
        end: u64::MAX,
        most_changes: MOST_CHANGES,
        moments_after: usize::MAX,
    };
    let in_good = |signal| {
        let [good, bad] = pair.signals(pair.match_of(signal)?);
        (pair.good().width(good) == pair.bad().width(bad)).then_some(good)
    };
    let recording = Recording::read(circuit, binding, pair.good(), in_good, window, progress)?;
    let (baseline, guards) = (Baseline::run(circuit, &recording, timing, progress, |_, _| {})?, Guards::of(circuit));

    let (mut files, mut share, mut explained) = (SourceFiles::new(history.model), 1.0, Vec::new());
    for (suspect, parts) in &suspects {
        let names: Vec<_> = parts.iter().filter_map(|&part| circuit.bits_of(part)).collect();
        let has_unknown = suspect.bad.has_x() || suspect.bad.has_z();
        let Some(mismatches) = Mismatches::of(&baseline, &names, tick_in(pair.good(), suspect.time), has_unknown)
        else {
            continue;
        };
        if explained.len() == MOST_EXPLAINED || explained.contains(&mismatches.key.recorded.word) {
            continue;
        }
        explained.push(mismatches.key.recorded.word);
        let evidence = sweep(&baseline, &guards, &mismatches, progress)?;
        let mut ranker = Ranker::new(Blamer::new(&baseline, &evidence, &guards, &mut files), &mut files);
        if terms.effort == SearchEffort::TryEdits {
            let blocks = circuit.wiring.writers
                [circuit.net_index(u64::from(mismatches.key.recorded.word) * 64) as usize]
                .clone();
            let hints = (mismatches.expected_values(), blocks);
            found.is_out_of_time |=
                ranker.try_edits(&baseline, &mismatches, hints, terms.allowance(0.5 * share), progress)?;
            found.edits_tried += ranker.trials.iter().filter(|trial| trial.outcome.is_some()).count();
        }
        let lines = ranker.lines(mismatches.chance_of_a_cure(), &|at: Place| terms.weight_of(history.model, at));
        // The runs may have drifted apart before the difference.
        let (key_time, bad_time) = (recording.times[mismatches.key.moment as usize], tick_in(pair.bad(), suspect.time));
        let in_bad = |time| converted(time, pair.good().timescale(), pair.bad().timescale());
        let delay = if terms.has_drift { bad_time as i64 - in_bad(key_time) as i64 } else { 0 };
        let (yardstick, timescale, failing_time) =
            (Yardstick::ReferenceRun, pair.bad().timescale(), &|time| in_bad(time).saturating_add_signed(delay));
        let mut explainer = Explainer {
            baseline: &baseline,
            evidence: &evidence,
            history,
            files: &mut files,
            yardstick,
            timescale,
            failing_time,
        };
        for line in lines.iter().take(MOST_LINES) {
            let mut line = FaultyLine { share: share * line.score, ..explainer.line(line) };
            line.path.extend(later_hops(suspect, |time| tick_in(pair.bad(), time), history, explainer.files));
            match found.statements.iter_mut().find(|known| known.source == line.source) {
                Some(known) => known.share += line.share,
                None => found.statements.push(line),
            }
        }
        share *= NEXT_SUSPECT;
    }
    let total: f32 = found.statements.iter().map(|line| line.share).sum();
    found.statements.iter_mut().for_each(|line| line.share /= total);
    found.statements.sort_by(|a, b| b.share.total_cmp(&a.share));
    found.statements.truncate(MOST_LINES);
    found.conclude(terms);
    let is_input = |part: &Part| {
        circuit
            .find(part.variable)
            .is_some_and(|net| circuit.nets[net as usize].is_input && !circuit.nets[net as usize].has_driver)
    };
    if found.statements.is_empty() && suspects[0].1.iter().any(is_input) {
        let (name, when) = (&suspects[0].0.signal, time_text(pair.timescale(), focus));
        found.conclusion = LineConclusion::Inputs;
        found.answer = format!(
            "The input {name} differs from the reference run at {when}, and no line was found that acts differently on the same inputs."
        );
    }
    Ok(found)
}

fn converted(time: u64, from: Option<Timescale>, to: Option<Timescale>) -> u64 {
    from.zip(to).map_or(time, |(from, to)| to.ticks(from.time(time)))
}

/// The rest of the suspect's propagation path.
fn later_hops(
    suspect: &Suspect,
    in_bad: impl Fn(u64) -> u64,
    history: &SignalHistory,
    files: &mut SourceFiles,
) -> Vec<PathHop> {
    let mut line = |file: &std::path::Path, line| -> Option<SourceLine> {
        Some(files.line(Place { file: history.model.files.iter().position(|known| known == file)? as u32, line }))
    };
    let hop = |step: &crate::cause::PropagationStep| {
        let source = step.source.as_ref().and_then(|source| line(&source.file, source.line))?;
        let held = SignalValue { signal: step.signal.clone(), value: step.bad.clone(), label: None };
        Some(PathHop { held, time: in_bad(step.time), source })
    };
    suspect.chain.iter().skip(1).filter_map(hop).collect()
}
