//! The two runs that head a comparison, and the commands that would make a better pair.

use std::io::{self, Write};

use super::write_lines;
use crate::session::{ComparedRuns, Reruns, RunsNamed};

pub(super) fn write_runs(out: &mut impl Write, compared: &ComparedRuns) -> io::Result<()> {
    let Some(RunsNamed { good, bad, warnings, .. }) = &compared.runs else { return Ok(()) };
    for (word, run) in [("good", good), ("bad ", bad)] {
        let error = run.first_error.as_ref().map(|error| {
            let time = error.time.as_ref().map(|time| format!(" at {time}")).unwrap_or_default();
            format!(", fails{time}: {}", error.msg.lines().next().unwrap_or_default())
        });
        write_lines(out, [format!("{word}  {}  {}{}", run.path, run.stimulus, error.unwrap_or_default())])?;
    }
    write_lines(out, warnings)?;
    writeln!(out)
}

pub fn write_reruns(out: &mut impl Write, compared: &ComparedRuns) -> io::Result<()> {
    let Some(Reruns { good, bad, notes }) = &compared.rerun else { return Ok(()) };
    let gap = if compared.runs.is_some() { "\n" } else { "" };
    writeln!(out, "{gap}To get two waveforms to compare, repeat the failing run with dumping on:")?;
    write_lines(out, [format!("  last good build:  {good}"), format!("  failing build:    {bad}")])?;
    write_lines(out, notes)
}
