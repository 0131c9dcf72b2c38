//! Simulates the design with one value changed, beside the recorded run.

use rustc_hash::FxHashMap;

use super::WhatIf;
use super::alone::{MOST_CHANGES, Witness};
use super::checks::Checks;
use crate::base::text::counted;
use crate::base::time::time_text;
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::rtl::circuit::{
    Baseline, BlockKind, Circuit, InputTiming, NetIndex, Reach, Recording, RecordingWindow, Store, WordChange,
};
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::rtl::model::Variable;
use crate::wave::{Trace, Value, WaveError};

/// The traces of this many signals are kept, and none of a wider one.
const MOST_TRACES: usize = 200;
const WIDEST_TRACE: u64 = 4096;

/// The value holds from `time` until a clock edge has seen it. A register then keeps it until it is next assigned. The
/// inputs stay as they were recorded.
pub fn what_if(
    history: &mut SignalHistory,
    run: &Witness,
    outputs: &[Part],
    (part, value, time): (Part, &Vector, u64),
    progress: &Progress,
) -> Result<WhatIf, WaveError> {
    let (model, instance) = (history.model, part.variable.instance);
    let near = (0..model.contents(instance).vars.len() as u32)
        .map(|var| Variable { instance, var })
        .filter(|&it| !model.var(it).is_constant());
    let wrong = run.symptoms.iter().map(|symptom| symptom.part);
    let signals: Vec<_> = [part]
        .into_iter()
        .chain(wrong)
        .chain(outputs.iter().copied())
        .chain(near.map(|it| Part::whole(model, it)))
        .collect();
    let circuit = &Circuit::gather(history, &signals, Reach::Inputs);
    let window = RecordingWindow { focus: time, end: u64::MAX, most_changes: MOST_CHANGES, moments_after: usize::MAX };
    let recording = &Recording::read(circuit, run.binding, run.wave, Some, window, progress)?;
    let (Some(bits), Some(first)) = (circuit.bits_of(part), recording.moment_at(time)) else {
        return Ok(WhatIf {
            answer: format!("{} cannot be simulated at that time.", history.name(part)),
            ..WhatIf::default()
        });
    };
    let mut checks = Checks::new(circuit, recording, run.symptoms, outputs, false);
    let baseline =
        Baseline::run(circuit, recording, InputTiming::of(circuit, recording), progress, |moment, store| {
            checks.see(moment, store)
        })?;

    let stretch = baseline.stretch_of(first);
    let [mut recorded, mut changed] = [(); 2].map(|()| baseline.resume(&circuit.logic, stretch));
    let (mut forced, last_forced) = (Vec::new(), checks.next_sample(first));
    WordChange::each_of_vector(bits.start, value, |change| forced.push(change));
    let writers = &circuit.wiring.writers[circuit.net_index(bits.start) as usize];
    let (mut traces, mut positions, mut cures) = (Vec::<(NetIndex, Trace)>::new(), FxHashMap::default(), None);
    let reaches_failure =
        recording.is_whole || run.symptoms.iter().all(|symptom| recording.times.last() >= Some(&symptom.time));
    let mut differing = rustc_hash::FxHashSet::default();
    for moment in baseline.moments_of(stretch).start..recording.times.len() {
        progress.check()?;
        let now = recording.times[moment].max(time);
        for simulator in [&mut recorded, &mut changed] {
            simulator.changed = Some(Vec::new());
            baseline.follow(simulator, moment);
        }
        if (first..=last_forced).contains(&moment) {
            changed.deposit(forced.iter().copied(), now);
        } else if moment == last_forced + 1 {
            let as_recorded = |change: &WordChange| WordChange {
                bits: recorded.store().0[change.word as usize].masked(change.mask),
                ..*change
            };
            changed.deposit(forced.iter().map(as_recorded).filter(|_| writers.is_empty()), now);
            for &writer in writers.iter().filter(|&&writer| circuit.logic.block(writer).kind != BlockKind::Clocked) {
                changed.rerun(writer, now);
            }
        }
        let mut words: Vec<_> =
            [&recorded, &changed].into_iter().flat_map(|it| it.changed.iter().flatten()).copied().collect();
        words.sort_by_key(|&word| (circuit.net_index(u64::from(word) * 64) != circuit.net_index(bits.start), word));
        for word in words {
            let (index, differs) = (
                circuit.net_index(u64::from(word) * 64),
                recorded.store().0[word as usize] != changed.store().0[word as usize],
            );
            let net = &circuit.nets[index as usize];
            if differs
                && !net.is_local
                && differing.insert(index)
                && traces.len() < MOST_TRACES
                && net.width() <= WIDEST_TRACE
                && model.type_of(net.variable).is_packed()
            {
                positions.insert(index, traces.len());
                traces.push((index, Trace::new(net.width() as u32)));
            }
            if let Some(&position) = positions.get(&index) {
                traces[position].1.note_value(now, &value_of(changed.store(), &net.bits));
            }
        }
        cures = if moment >= first && reaches_failure {
            checks.is_cured_at(moment, changed.store()).max(cures)
        } else {
            None
        };
    }
    let until = recording.times.last().copied().unwrap_or(time).max(time);
    let effect = match differing.len() {
        0 => "It has that value already, so nothing would change.".to_owned(),
        count => format!(
            "{} would change up to {}, with the inputs as recorded.",
            counted(count, "signal"),
            time_text(run.wave.timescale(), until)
        ),
    };
    let verdict =
        cures.map_or("", |cures| if cures { " The failure would be gone." } else { " The failure would remain." });
    let named =
        |(net, trace): (NetIndex, Trace)| (history.name(circuit.part_of(&circuit.nets[net as usize].bits)), trace);
    Ok(WhatIf { changed: traces.into_iter().map(named).collect(), until, cures, answer: effect + verdict })
}

fn value_of(store: &Store, bits: &std::ops::Range<u64>) -> Value {
    Value::Bits(store.vector(bits.clone()).digits())
}
