//! A triage as text for a terminal, and one bucket in full.

use std::io::{self, Write};

use super::{
    EXAMPLES, absent_buckets, badge, left_out_row, left_out_rows, percent, quote, raw_lines, remarks, run_summary,
    sparkline, summary,
};
use crate::base::text::counted;
use crate::base::time::grouped;
use crate::report::replay::word;
use crate::report::write_lines;
use crate::triage::{Bucket, Triage, shortened};

fn section(out: &mut impl Write, heading: &str, rows: impl IntoIterator<Item = String>) -> io::Result<()> {
    for (at, row) in rows.into_iter().enumerate() {
        if at == 0 {
            writeln!(out, "\n{heading}:")?;
        }
        write_lines(out, [format!("    {row}")])?;
    }
    Ok(())
}

fn write_heading(out: &mut impl Write, bucket: &Bucket) -> io::Result<()> {
    let badge = if badge(bucket).is_empty() { String::new() } else { format!("{:7}", badge(bucket)) };
    let size = match bucket.runs.len() {
        0 => "gone".to_owned(),
        hits => format!("{} ({})", counted(hits, "run"), percent(bucket.share)),
    };
    write_lines(out, [format!("{badge}{}  {size}  {}", bucket.id, bucket.title)])?;
    let trend = bucket.past.iter().filter(|past| past.hits.len() > 1).map(sparkline);
    let facts: Vec<_> =
        trend.chain(bucket.owner.iter().map(|owner| format!("owner {owner}"))).chain(remarks(bucket)).collect();
    if facts.is_empty() { Ok(()) } else { write_lines(out, [format!("    {}", facts.join("  "))]) }
}

pub fn write(out: &mut impl Write, triage: &Triage) -> io::Result<()> {
    write_lines(out, [summary(triage)])?;
    for bucket in &triage.buckets {
        writeln!(out)?;
        write_heading(out, bucket)?;
        let first = triage.members(bucket).next();
        let undecided = first.filter(|run| run.undecided_line().is_some());
        let error =
            first.and_then(|run| run.first_error.as_deref()).filter(|error| error.sev.is_some() && undecided.is_none());
        let mut rows: Vec<_> = error.map(quote).into_iter().collect();
        rows.extend(undecided.and_then(|run| raw_lines(run).next()).map(|line| format!("| {}", shortened(line))));
        rows.extend(triage.members(bucket).take(EXAMPLES).map(run_summary));
        rows.extend(
            (bucket.runs.len() > EXAMPLES).then(|| format!("and {} more", grouped(&(bucket.runs.len() - EXAMPLES)))),
        );
        rows.extend(triage.shortest_rerun(bucket).map(|command| format!("rerun: {command}")));
        rows.extend(undecided.map(|_| {
            format!(
                "Is this line a failure? Record the answer with --settle {0}=failure or --settle {0}=harmless",
                bucket.id
            )
        }));
        write_lines(out, rows.iter().map(|row| format!("    {row}")))?;
    }
    for (heading, buckets) in absent_buckets(triage) {
        let row =
            |bucket: &Bucket| [vec![bucket.id.clone(), bucket.title.clone()], remarks(bucket)].concat().join("  ");
        section(out, heading, buckets.into_iter().map(row))?;
    }
    let waived = |(label, (messages, runs)): (&str, (u64, usize))| {
        format!("{} in {}  {label}", counted(messages as usize, "message"), counted(runs, "run"))
    };
    section(out, "Waived", triage.waived().into_iter().map(waived))?;
    section(out, "Still running", triage.running.iter().map(run_summary))?;
    section(out, "Left out (--left-out lists all)", left_out_rows(triage))
}

pub fn write_left_out(out: &mut impl Write, triage: &Triage) -> io::Result<()> {
    write_lines(out, [summary(triage)])?;
    section(out, "Left out", triage.left_out.iter().map(left_out_row))
}

pub fn write_bucket(out: &mut impl Write, triage: &Triage, bucket: &Bucket) -> io::Result<()> {
    write_heading(out, bucket)?;
    write_lines(out, [format!("    fingerprint: {}", bucket.fingerprint)])?;
    section(out, "Why its runs are together", triage.why(bucket))?;
    let proposals = triage.proposals_for(bucket).into_iter();
    section(out, "Proposals", proposals.map(|proposal| format!("{}: {}", word(proposal.effect), proposal.why)))?;
    if let Some((history, past)) = triage.history.as_ref().zip(bucket.past.as_ref()) {
        let names = history.nights.iter().map(|night| &night.name).chain([&history.tonight]);
        let seen = names.zip(&past.hits).filter(|(_, hits)| **hits > 0);
        section(out, "Nights", seen.map(|(name, &hits)| format!("{name}  {}", counted(hits, "run"))))?;
    }
    section(out, "Rerun", triage.members(bucket).take(EXAMPLES).filter_map(|run| triage.rerun_command(run)))?;
    let with_lines = |run| [run_summary(run)].into_iter().chain(raw_lines(run).map(|raw| format!("  | {raw}")));
    section(out, "Runs, shortest failure first", triage.members(bucket).flat_map(with_lines))
}
