//! What `dvlens drivers --what-if` prints.

use std::io::{self, Write};

use crate::base::text::counted;
use crate::base::time::time_text;
use crate::report::table::write_table;
use crate::report::write_lines;
use crate::session::wording::side_by_side;
use crate::session::{ChangedSignal, WhatIfReport};
use crate::wave::Radix;

/// The JSON has more.
const MOST_LISTED: usize = 30;

pub fn write_text(out: &mut impl Write, report: &WhatIfReport, radix: Radix) -> io::Result<()> {
    write_lines(out, vec![report.answer.clone()])?;
    if report.changed.is_empty() {
        return Ok(());
    }
    let time = |tick| time_text(report.timescale, tick);
    let row = |each: &ChangedSignal| {
        let [recorded, value] = side_by_side([&each.recorded, &each.value], radix);
        [each.signal.clone(), time(each.first), recorded, value, each.healed.map(time).unwrap_or_default()]
    };
    writeln!(out)?;
    let headings = ["signal", ">differs at", ">recorded", ">what if", ">matches again"];
    write_table(out, headings, report.changed.iter().take(MOST_LISTED).map(row))?;
    match report.not_listed + report.changed.len().saturating_sub(MOST_LISTED) {
        0 => Ok(()),
        more => writeln!(out, "Not listed: {}.", counted(more, "later or undumped signal")),
    }
}
