//! The faulty lines as a list, for a report that has no page to fit.

use std::io::{self, Write};

use crate::base::time::{Timescale, time_text};
use crate::cause::lines::LineSearch;
use crate::report::write_lines;
use crate::session::explain::lines::{diff_lines, fix_standing, line_heading, line_text, values_text};

/// The answer and the first `top` lines, after a blank line. `timescale` is that of the failing run's waveform.
pub fn write_text(
    out: &mut impl Write,
    search: &LineSearch,
    timescale: Option<Timescale>,
    top: usize,
) -> io::Result<()> {
    if search.answer.is_empty() && search.statements.is_empty() {
        return Ok(());
    }
    write_lines(out, ["", &search.answer])?;
    for (rank, line) in (1..).zip(search.statements.iter().take(top)) {
        write_lines(out, [format!("{rank:>4}  {}", line_heading(line, &time_text(timescale, line.time)))])?;
        let fix = line.fix.iter().flat_map(|fix| diff_lines(fix).into_iter().chain([fix_standing(line)]));
        let details =
            [line_text(&line.source)].into_iter().chain(values_text(line)).chain([line.why.clone()]).chain(fix);
        write_lines(out, details.map(|text| format!("      {text}")))?;
    }
    write_lines(out, search.notes.iter().map(|note| format!("  {note}")))
}
