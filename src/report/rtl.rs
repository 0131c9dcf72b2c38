//! What `dvlens rtl` prints.

use std::io::{self, Write};

use super::write_lines;
use crate::base::time::grouped;
use crate::session::DesignSummary;

/// How many items of a list are printed. The JSON has them all.
const MOST_LISTED: usize = 20;

pub fn write_text(out: &mut impl Write, design: &DesignSummary) -> io::Result<()> {
    let mut facts = vec![
        ("top", design.top.clone().unwrap_or_else(|| "none".to_owned())),
        ("files", grouped(&design.files)),
        ("instances", grouped(&design.instances)),
    ];
    let mut unbound: &[String] = &[];
    if let Some(found) = &design.in_wave {
        let place = if found.dut.is_empty() { "the top level" } else { &found.dut };
        facts.push(("waveform", format!("has {} at {place}", found.dut_module)));
        if !found.dumped_params.is_empty() {
            facts.push(("parameters", format!("{}, from the waveform", found.dumped_params.join(" "))));
        }
        facts.push(("signals", format!("{} bound, {} unbound", grouped(&found.bound), grouped(&found.unbound.len()))));
        unbound = &found.unbound;
    }
    write_lines(out, facts.iter().map(|(name, fact)| format!("{name:10} {fact}")))?;

    let errors = design.errors.iter().map(|error| match error.file.as_ref().zip(error.line) {
        Some((file, line)) => format!("{file}:{line}: {}", error.message),
        None => error.message.clone(),
    });
    let skipped = design.skipped.iter().map(|skipped| format!("{}: {}.", skipped.entry, skipped.reason));
    write_list(out, "Other top modules", &design.other_tops)?;
    write_list(out, "Errors", &errors.collect::<Vec<_>>())?;
    write_list(out, "Black boxes", &design.black_boxes)?;
    write_list(out, "Skipped", &skipped.collect::<Vec<_>>())?;
    write_list(out, "Dumped signals that the RTL lacks, or has with another width", unbound)
}

fn write_list(out: &mut impl Write, title: &str, items: &[String]) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    write_lines(out, items.iter().take(MOST_LISTED).map(|item| format!("  {item}")))?;
    match items.len().saturating_sub(MOST_LISTED) {
        0 => Ok(()),
        more => writeln!(out, "  and {} more, which --json lists", grouped(&more)),
    }
}
