//! The suspects, the drifts and the propagation path to the failure, as `dvlens diff` prints them.

use std::io::{self, Write};

use super::diff::write_rest;
use crate::base::text::printable;
use crate::base::time::time_text;
use crate::cause::{DriverSource, PropagationStep, Ranking, Suspect};
use crate::compare::Pair;
use crate::session::wording::{place_of, side_by_side};
use crate::wave::{Radix, Value};

pub fn write_text(out: &mut impl Write, pair: &Pair, ranking: &Ranking, radix: Radix, top: usize) -> io::Result<()> {
    let time = |tick| time_text(pair.timescale(), tick);
    let Ranking { suspects, drifts, failure, .. } = ranking;
    let Some(first) = suspects.first().filter(|_| top > 0) else { return Ok(()) };
    if !drifts.0.is_empty() {
        writeln!(out, "\nDrift")?;
        for drift in drifts.0.iter().take(top) {
            writeln!(out, "  From {} the bad run is {}.", time(drift.time), drift.words())?;
        }
        write_rest(out, drifts.0.len(), top)?;
    }

    writeln!(out, "\nSuspects{}", failure.map(|at| format!(" for the failure at {}", time(at))).unwrap_or_default())?;
    let shown = &suspects[..ranking.accused.clamp(1, top)];
    for (place, suspect) in shown.iter().enumerate() {
        let is_tied = suspect.rank <= place || suspects.get(place + 1).is_some_and(|next| next.rank == suspect.rank);
        let rank = format!("{}{}", if is_tied { "=" } else { "" }, suspect.rank);
        let values = values(&suspect.good, &suspect.bad, radix);
        writeln!(out, "{rank:>4}  {}  at {}  {values}", printable(&suspect.signal), time(suspect.time))?;
        writeln!(out, "      {}", printable(&suspect.why))?;
        if let Some(source) = &suspect.source {
            let when = match source.ran_at {
                None => " declares it, and no assignment has changed it".to_owned(),
                Some(ran_at) if ran_at < suspect.time => format!(" gave it this value at {}", time(ran_at)),
                Some(_) => String::new(),
            };
            write_source(out, source, &when, radix)?;
        }
    }
    write_tally(out, &suspects[shown.len()..])?;

    if first.chain.len() > 1 {
        writeln!(out, "\nPropagation path from {}", printable(&first.signal))?;
        let column = first.chain.iter().map(|step| time(step.time).chars().count()).max().unwrap_or(0);
        for PropagationStep { signal, time: at, good, bad, note, .. } in &first.chain {
            writeln!(
                out,
                "  {:>column$}  {}  {}  {}",
                time(*at),
                printable(signal),
                values(good, bad, radix),
                printable(note)
            )?;
        }
    }
    Ok(())
}

fn values(good: &Value, bad: &Value, radix: Radix) -> String {
    match side_by_side([good, bad], radix) {
        [same, _] if good == bad => format!("both {same}"),
        [good, bad] => format!("good {good}  bad {bad}"),
    }
}

fn write_source(out: &mut impl Write, source: &DriverSource, when: &str, radix: Radix) -> io::Result<()> {
    writeln!(out, "      {}{when}", printable(&place_of(source)))?;
    for driver in &source.drivers {
        writeln!(out, "        {}  {}", printable(&driver.signal), values(&driver.good, &driver.bad, radix))?;
    }
    Ok(())
}

fn write_tally(out: &mut impl Write, rest: &[Suspect]) -> io::Result<()> {
    let mut standings: Vec<_> = rest.iter().map(|suspect| suspect.standing).collect();
    standings.sort_unstable();
    let counts = standings.chunk_by(PartialEq::eq).map(|same| format!("{} ({})", same[0].words(), same.len()));
    match counts.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Ok(()),
        counts => writeln!(out, "  Ranked lower: {counts}"),
    }
}
