//! The waveform peer: a first-difference program as one would write it on the wellen crate, using every core.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use wellen::simple::Waveform;
use wellen::{Signal, SignalRef, SignalValueRef};

fn load(path: &Path) -> Result<Waveform> {
    let mut wave = wellen::simple::read(path)?;
    let signals: Vec<_> = wave.hierarchy().signals().collect();
    wave.load_signals_multi_threaded(&signals);
    Ok(wave)
}

fn signals_by_name(wave: &Waveform) -> HashMap<String, SignalRef> {
    let hierarchy = wave.hierarchy();
    hierarchy.all_vars().map(|var| (hierarchy[var].full_name(hierarchy), hierarchy[var].signal_ref())).collect()
}

fn loaded(wave: &Waveform, signal: SignalRef) -> &Signal {
    wave.get_signal(signal).expect("every signal is loaded")
}

fn packed(wave: &Waveform, signal: SignalRef) -> impl PartialEq {
    let signal = loaded(wave, signal);
    (signal.time_indices(), signal.data())
}

fn changes(wave: &Waveform, signal: SignalRef) -> impl Iterator<Item = (u64, SignalValueRef<'_>)> {
    loaded(wave, signal).iter_changes().map(|(index, value)| (wave.time_table()[index as usize], value))
}

fn first_difference<'a>(
    good: impl Iterator<Item = (u64, SignalValueRef<'a>)>,
    bad: impl Iterator<Item = (u64, SignalValueRef<'a>)>,
) -> Option<u64> {
    let (mut good, mut bad) = (good.peekable(), bad.peekable());
    let (mut good_value, mut bad_value) = (None, None);
    loop {
        let now = good.peek().into_iter().chain(bad.peek()).map(|change| change.0).min()?;
        while let Some((_, value)) = good.next_if(|change| change.0 == now) {
            good_value = Some(value);
        }
        while let Some((_, value)) = bad.next_if(|change| change.0 == now) {
            bad_value = Some(value);
        }
        if good_value != bad_value {
            return Some(now);
        }
    }
}

pub fn print_first_differences(good: &Path, bad: &Path) -> Result<()> {
    let (good, bad) = rayon::join(|| load(good), || load(bad));
    let (good, bad) = (good?, bad?);

    // Names of one net are compared once.
    let in_bad = signals_by_name(&bad);
    let mut pairs: HashMap<(SignalRef, SignalRef), Vec<String>> = HashMap::new();
    for (name, signal) in signals_by_name(&good) {
        if let Some(&reference_run) = in_bad.get(&name) {
            pairs.entry((signal, reference_run)).or_default().push(name);
        }
    }

    let same_times = good.time_table() == bad.time_table();
    let mut found: Vec<_> = pairs
        .into_par_iter()
        // Most nets are the same byte for byte, which is much quicker to see than where they part.
        .filter(|((signal, reference_run), _)| !same_times || packed(&good, *signal) != packed(&bad, *reference_run))
        .filter_map(|((signal, reference_run), names)| {
            Some((first_difference(changes(&good, signal), changes(&bad, reference_run))?, names))
        })
        .collect();
    found.sort();

    let mut out = BufWriter::new(std::io::stdout().lock());
    for (time, names) in found {
        names.iter().try_for_each(|name| writeln!(out, "{name} {time}"))?;
    }
    // Exiting frees the waveforms faster than dropping them does.
    std::mem::forget((good, bad));
    Ok(out.flush()?)
}
