//! What `dvlens rtl` prints.

pub mod drivers;
pub mod what_if;

use std::io::{self, Write};

use super::{first_items, write_lines};
use crate::base::time::{grouped, time_text};
use crate::rtl::SkipKind;
use crate::rtl::history::Unverified;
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
    let verification = design.in_wave.as_ref().and_then(|found| found.verification.as_ref());
    if let Some(found) = verification {
        let (agreeing, unknown) = (grouped(&found.agreeing), grouped(&found.unknown));
        facts.push(("values", format!("{agreeing} agree with the RTL, {unknown} could not be computed")));
    }
    write_lines(out, facts.iter().map(|(name, fact)| format!("{name:10} {fact}")))?;

    let errors = design.errors.iter().map(|error| match error.file.as_ref().zip(error.line) {
        Some((file, line)) => format!("{file}:{line}: {}", error.message),
        None => error.message.clone(),
    });
    let skipped = design.skipped.iter().map(|skipped| match &skipped.named_at {
        Some(place) if matches!(skipped.kind, SkipKind::Missing | SkipKind::MissingFolder) => {
            format!("{place}: {}.", skipped.reason)
        }
        Some(place) => format!("{place}: {}: {}.", skipped.entry, skipped.reason),
        None => format!("{}: {}.", skipped.entry, skipped.reason),
    });
    write_list(out, "Other top modules", &design.other_tops)?;
    write_list(out, "Errors", &errors.collect::<Vec<_>>())?;
    write_list(out, "Black boxes", &design.black_boxes)?;
    write_list(out, "Skipped", &skipped.collect::<Vec<_>>())?;
    write_list(out, "Dumped signals that the RTL lacks, or has with another width", unbound)?;
    let Some((found, wave)) = verification.zip(design.in_wave.as_ref()) else { return Ok(()) };
    let listed = |all: &[Unverified]| -> Vec<_> {
        all.iter().map(|it| format!("{} at {}: {}", it.signal, time_text(wave.timescale, it.time), it.why)).collect()
    };
    write_list(out, "Values that could not be computed", &listed(&found.unknowns))?;
    write_list(out, "Values that agree only if inputs change just before the clock edge", &listed(&found.races))?;
    write_list(out, "Values that the RTL does not give", &listed(&found.mismatches))
}

fn write_list(out: &mut impl Write, title: &str, items: &[String]) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    write_lines(out, first_items(items, MOST_LISTED))
}
