//! Sentences on how two waveforms were compared, and on what could not be.

use crate::base::text::counted;
use crate::base::time::time_text;
use crate::compare::{Comparison, Pair, Unknowns};
use crate::wave::Wave;

/// Sentences on the policy, the files and the names that were compared.
pub fn comparison_notes(pair: &Pair) -> Vec<String> {
    let time = |tick| time_text(pair.timescale(), tick);
    let mut notes = policy_notes(pair);
    if let Some(tops) = pair.tops() {
        let [good, bad] = tops.each_ref().map(|top| if top.is_empty() { "the top level" } else { top });
        notes.push(format!("Matched {good} in the good run with {bad} in the bad run."));
    }
    if let Some((wave, timescale)) = pair.assumed_timescale().zip(pair.timescale()) {
        notes.push(format!(
            "{} has no timescale, and is read as {timescale} like the other file.",
            wave.path().display()
        ));
    }
    let [good_end, bad_end] = pair.end_times();
    if good_end != bad_end && !pair.covers_window() {
        notes.push(format!("The good run ends at {} and the bad run at {}.", time(good_end), time(bad_end)));
    }
    for (run, wave) in [("good", pair.good()), ("bad", pair.bad())] {
        if wave.truncation().is_some() {
            notes.push(format!("The {run} run's file is cut short, so its last time step is left out."));
        }
    }
    if [pair.good(), pair.bad()].iter().all(|wave| wave.format() == "evcd") {
        notes.push(
            "Only the levels of ports are compared, and not their strengths or which side drives them.".to_owned(),
        );
    }
    if pair.skipped() > 0 {
        notes.push(format!("Skipped {}.", counted(pair.skipped(), "signal")));
    }
    notes
}

/// Sentences on what neither run recorded, and on how to ignore that.
pub(super) fn gap_notes(pair: &Pair, comparison: &Comparison) -> Vec<String> {
    let (gaps, mut notes) = (&comparison.gaps, Vec::new());
    let time = |tick| time_text(pair.timescale(), tick);
    if let Some(first) = gaps.pauses.first() {
        let end = if first.end == u64::MAX { "the end of the run".to_owned() } else { time(first.end) };
        let more =
            (gaps.pauses.len() > 1).then(|| format!(" and in {}", counted(gaps.pauses.len() - 1, "later interval")));
        let (start, more) = (time(first.start), more.unwrap_or_default());
        notes.push(format!("Dumping was off from {start} to {end}{more}, so nothing was compared then."));
    }
    if gaps.is_empty() || gaps.is_total {
        return notes;
    }
    if pair.is_one_file() {
        notes.push("Both paths name the same file.".to_owned());
    } else if !pair.terms().common_only {
        notes.push("With --common, the runs can be equal despite what neither recorded.".to_owned());
    }
    notes
}

/// One sentence for the policy unless it is the exact one, and one for each map.
fn policy_notes(pair: &Pair) -> Vec<String> {
    let (terms, time) = (pair.terms(), |tick| time_text(pair.timescale(), tick));
    let until = terms.unknowns_until.map(|until| format!(" before {}", time(until))).unwrap_or_default();
    let side = if terms.offset > 0 { "late" } else { "early" };
    let clauses = [
        terms.sampling.map(|(clock, edge)| format!("values just before each {edge} of {}", pair.bad().name(clock))),
        (terms.from > 0).then(|| format!("from {}", time(terms.from))),
        terms.to.map(|to| format!("up to {}", time(to))),
        (terms.offset != 0).then(|| format!("the bad run is taken to be {} {side}", time(terms.offset.unsigned_abs()))),
        (terms.tolerance > 0).then(|| format!("differences shorter than {} do not count", time(terms.tolerance))),
        (terms.epsilon > 0.0).then(|| format!("reals within {:?} agree", terms.epsilon)),
        (terms.unknowns == Unknowns::Zero).then(|| format!("x and z read as 0{until}")),
        (terms.unknowns == Unknowns::Any).then(|| format!("x and z agree with anything{until}")),
        terms.common_only.then(|| "only signals that both runs have, in any width".to_owned()),
    ];
    let clauses: Vec<_> = clauses.into_iter().flatten().collect();
    let policy = (!clauses.is_empty()).then(|| format!("Policy: {}.", clauses.join("; ")));
    let maps =
        pair.maps().iter().map(|map| format!("Mapped {} in the good run to {} in the bad run.", map.good, map.bad));
    policy.into_iter().chain(maps).collect()
}

/// Between two simulators, x against 0 usually means that one has only two states. On one, it means a missing reset.
pub(super) fn x_advice(pair: &Pair, comparison: &Comparison) -> Option<String> {
    let [good, bad] = [simulator(pair.good())?, simulator(pair.bad())?];
    let leading = comparison.differences.iter().take_while(|found| Unknowns::Zero.excuses(&found.good, &found.bad));
    let count = leading.count();
    let options = match pair.terms().unknowns_until {
        None => "--x-until reset leaves out those before reset, and --x zero all of them",
        Some(_) => "they last beyond --x-until; use --x zero without it to leave them out",
    };
    let (lead, verb) = (counted(count, "difference"), if count == 1 { "starts" } else { "start" });
    (count > 0 && !good.eq_ignore_ascii_case(bad))
        .then(|| format!("The first {lead} {verb} as x against 0, between two simulators ({good}, {bad}): {options}."))
}

/// The first word that names the writer, without its version.
fn simulator(wave: &Wave) -> Option<&str> {
    wave.writer()?.split_whitespace().find(|word| !["Generated", "by", "TOOL:"].contains(word))
}
