//! A score as text.

use std::io::{self, Write};

use super::write_lines;
use crate::base::text::counted;
use crate::triage::Triage;
use crate::triage::score::{Score, Split};

/// How many rows of each list, and parts of each row, are shown. JSON has them all.
const SHOWN: usize = 5;

pub fn write_text(out: &mut impl Write, score: &Score, triage: &Triage) -> io::Result<()> {
    let Score { purity, inverse_purity, f_measure, .. } = score;
    writeln!(out, "F {f_measure:.3}  purity {purity:.3}  inverse purity {inverse_purity:.3}")?;
    let (buckets, bugs) = (counted(score.buckets, "bucket"), counted(score.bugs, "bug"));
    writeln!(out, "{} in {buckets}, from {bugs}", counted(score.scored, "labelled failure"))?;
    let row = |split: &Split| {
        let title =
            triage.buckets.iter().find(|bucket| bucket.id == split.name).map(|bucket| format!("  {}", bucket.title));
        let parts: Vec<_> =
            split.parts.iter().take(SHOWN).map(|part| format!("{} in {}", part.runs, part.name)).collect();
        let more = if split.parts.len() > SHOWN { ", ..." } else { "" };
        format!("{}  ({}{more}){}", split.name, parts.join(", "), title.unwrap_or_default())
    };
    let sections: [(&str, &Vec<String>); 5] = [
        ("Under-split: buckets with several bugs", &score.under_split.iter().map(row).collect()),
        ("Over-split: bugs in several buckets", &score.over_split.iter().map(row).collect()),
        ("Verdicts that disagree with the labels", &score.wrong_verdicts),
        ("Labels that name no run", &score.unmatched_labels),
        ("Failures with no label", &score.unlabelled_failures),
    ];
    for (heading, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        writeln!(out, "\n{heading}:")?;
        write_lines(out, rows.iter().take(SHOWN).map(|row| format!("    {row}")))?;
        if rows.len() > SHOWN {
            writeln!(out, "    and {} more", rows.len() - SHOWN)?;
        }
    }
    Ok(())
}
