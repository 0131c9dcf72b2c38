//! Sentences on what a comparison of transactions left out, and on what else the reader must know.

use crate::base::text::counted;
use crate::txn::{DiffRow, LogDiff, LogDiffOptions, NoiseKind};

/// Each kind of noise that either log had, with an example. `--keep-noise` compares it too.
fn masked_note(diff: &LogDiff) -> Option<String> {
    let describe = |kind: NoiseKind| {
        let found = diff.logs.iter().flat_map(|log| log.masked.kinds()).filter(|found| found.0 == kind);
        let (_, count, example) = found.max_by_key(|found| found.1)?;
        let noun = match kind {
            NoiseKind::WallClock => "wall-clock time",
            NoiseKind::Host => "host name",
            NoiseKind::Folder => "folder",
            NoiseKind::SourceLine => "source location",
            NoiseKind::ToolLine => "simulator's own line",
            NoiseKind::JobField => "job field",
        };
        Some(format!("{} (`{example}`)", counted(count as usize, noun)))
    };
    let kinds: Vec<_> = NoiseKind::ALL.into_iter().filter_map(describe).collect();
    (!kinds.is_empty()).then(|| format!("Masked, unless you add --keep-noise: {}.", kinds.join(", ")))
}

pub fn transaction_notes(diff: &LogDiff, options: &LogDiffOptions) -> Vec<String> {
    let left_out = [
        (options.ignore_time, "simulation time"),
        (!options.masks.is_empty(), "what --mask matches"),
        (!options.filter.is_empty(), "what the filters reject"),
    ];
    let left_out: Vec<_> = left_out.into_iter().filter_map(|(applies, what)| applies.then_some(what)).collect();
    let mut notes = diff.doubts.clone();
    notes.extend((!left_out.is_empty()).then(|| format!("Not compared: {}.", left_out.join("; "))));
    notes.extend(masked_note(diff));
    if let [Some(good), Some(bad)] = diff.logs.each_ref().map(|log| log.end.map(|end| end.text(log.is_unitless)))
        && good != bad
        && !diff.equal
    {
        notes.push(format!("The good run's transactions end at {good} and the bad run's at {bad}."));
    }
    for (word, log) in ["good", "bad"].into_iter().zip(&diff.logs) {
        notes.extend(log.fault.as_ref().map(|fault| format!("The {word} file is incomplete: {fault}.")));
    }
    let first = diff.first_wrong.map(|first| &diff.rows[first]);
    if let Some(DiffRow { good: Some(good), bad: Some(bad), .. }) = first
        && good.text == bad.text
        && !options.ignore_time
    {
        notes.push("The first differs only in its time; --ignore-time ignores that.".to_owned());
    }
    notes
}
