//! What a run's curves and transactions show: the first change point, a hang, a stall, and the first wrong transaction.

use std::path::PathBuf;
use std::sync::Arc;

use super::{EventTime, EvidenceKind, Explanation, Finding, QuotedLine};
use crate::base::text::counted;
use crate::base::time::{Time, grouped};
use crate::io::Progress;
use crate::metrics::{CurveSource, Diagnosis, Metrics};
use crate::run::Run;
use crate::session::{RunPair, Session, passing_runs};
use crate::txn::timeline::{Detail, Hop};
use crate::txn::{self, DiffRow, DiffSide};

/// Unfinished transactions count as many if there are at least this number, and more than one in this number.
const MANY: usize = 10;

pub(super) fn look_at_curves(
    session: &Session,
    run: &Run,
    failure: Option<EventTime>,
    found: &mut Explanation,
    progress: &Progress,
) -> Option<Arc<Metrics>> {
    // Message rates change with each phase of a test, so only passing runs can show that one is abnormal.
    let is_informative = !run.sidecars.is_empty() || !passing_runs(run, &session.triage).files.is_empty();
    let curves = if is_informative { Some(found.readable(session.curves(progress))?.clone()) } else { None };
    let has_records = curves.as_ref().is_some_and(|curves| curves.origin == CurveSource::MetricRecords);
    if !has_records {
        found.note_missing(EvidenceKind::Metrics, "metrics: write them to a sidecar so that a hang can be diagnosed");
    }
    let curves = curves.filter(|curves| !curves.series.is_empty() && (has_records || curves.passing_runs > 0))?;
    let unreported: Vec<_> =
        curves.warnings.iter().filter(|warning| !found.covers(warning)).map(|warning| warning.text.clone()).collect();
    found.assumed.extend(unreported);
    let is_bare = !has_records && found.is_missing(EvidenceKind::TimeUnit);
    let change_point = curves.series[0].change_point.map(|change_point| EventTime { is_bare, time: change_point.time });
    let what = if has_records { "curve" } else { "message rate" };
    match (change_point.filter(|change_point| !change_point.is_after(failure)), curves.passing_runs) {
        (Some(when), _) => found.add(when, Finding::ChangePoint { name: curves.series[0].name.clone() }),
        (None, runs) => {
            let does = if runs == 0 {
                "has a change point".to_owned()
            } else {
                format!("leaves the {}", counted(runs, "passing run"))
            };
            let until = if change_point.is_some() { " before the failure" } else { "" };
            found.inconclusive.push(format!("found no {what} that {does}{until}"));
        }
    }
    // A run that is stopped at its first errors also stops completing transactions.
    let stopped = curves.stopped.map(EventTime::at).filter(|when| !when.is_after(failure));
    if let Some(when) = stopped.filter(|_| curves.diagnosis != Diagnosis::SimulatorSlowdown) {
        found.add(when, Finding::Stop { stuck_queue: curves.stuck_queue.clone() });
    }
    Some(curves)
}

pub(super) fn look_for_stalls(
    session: &Session,
    failure: Option<EventTime>,
    found: &mut Explanation,
    progress: &Progress,
) {
    let Some(traces) = found.readable(session.traces(Detail::LastHop, progress)) else { return };
    let Some(longest) = traces.slowest.first().map(|leg| leg.longest) else {
        return found.note_missing(
            EvidenceKind::Transactions,
            "hops: print txn=ID at each step of a transaction to reveal stalls",
        );
    };
    let is_bare = traces.is_from_text() && found.is_missing(EvidenceKind::TimeUnit);
    let Some(oldest) = traces.describe(&traces.stalled, progress).next() else {
        return found.inconclusive.push("found no transaction that stalls while the others go on".to_owned());
    };
    let Some(oldest) = found.readable(oldest) else { return };
    let (when, count) = (EventTime { is_bare, time: oldest.last.time }, traces.stalled.len());
    // If many never end from the very start while the rest carry on, the log just does not print their last hops.
    let (all, before) = (traces.len(), traces.overlapping(&(Time::ZERO..=oldest.first)).len());
    if count >= MANY && (all / MANY..all - all / MANY).contains(&count) && before <= all / MANY {
        let share = format!("{} of {}", grouped(&count), grouped(&all));
        return found
            .assumed
            .push(format!("{share} transactions show no end throughout the run, so none is reported as stalled"));
    }
    // Any run that is stopped leaves some transactions in flight.
    if traces.end.saturating_sub(when.time) > longest && !when.is_after(failure) {
        let Hop { stage, msg: last_text, .. } = oldest.last;
        let (last_comp, last_id) = (stage.comp.to_string(), stage.id.to_string());
        found.add(when, Finding::Stall { txn: oldest.id.to_string(), last_comp, count, last_id, last_text });
    }
}

pub(super) fn look_for_wrong(
    session: &Session,
    pair: &RunPair,
    failure: Option<EventTime>,
    found: &mut Explanation,
    progress: &Progress,
) {
    let files = pair.logs();
    if files.pairs.is_empty() {
        return;
    }
    let compared = session.compare_logs(&files, &txn::LogDiffOptions::default(), [None; 2], progress);
    let Some(((diff, _), _)) = found.readable(compared) else { return };
    let files = diff.logs.each_ref().map(|log| log.path.clone());
    let name = files[1].file_name().unwrap_or_default().display().to_string();
    let at = |time| EventTime { is_bare: diff.logs[1].is_unitless, time };
    // Past the end of a run that was cut short, everything is missing.
    let until = failure.or(diff.logs[1].end.map(at));
    // The error itself is not worth reporting as a difference.
    let headline = pair.bad.first_error.as_ref().map(|error| error.msg.lines().next().unwrap_or_default().trim());
    let is_the_error = |row: &DiffRow| match (&row.good, &row.bad, headline) {
        (None, Some(bad), Some(error)) => {
            bad.text.contains(error) && !failure.is_some_and(|failure| failure.is_after(bad.time.map(at)))
        }
        _ => false,
    };
    let is_early = |row: &&DiffRow| !row.time().is_some_and(|time| at(time).is_after(until));
    let first = diff.first_wrong.map(|first| &diff.rows[first]);
    match first.into_iter().chain(&diff.rows).filter(is_early).find(|row| row.is_wrong() && !is_the_error(row)) {
        Some(row) => {
            let quote = |side: &Option<DiffSide>, file: &PathBuf| {
                side.clone().map(|DiffSide { line, text, time, .. }| QuotedLine {
                    file: file.clone(),
                    line,
                    text,
                    time,
                })
            };
            let (good, bad) = (quote(&row.good, &files[0]), quote(&row.bad, &files[1]));
            found.add(row.time().map(at), Finding::Wrong { stream: row.stream.clone(), good, bad })
        }
        None if diff.logs[0].fault.is_none()
            && diff.logs.iter().all(|log| log.transactions + diff.shared_lines > 0) =>
        {
            let until = match until {
                _ if failure.is_some() => "up to the failure".to_owned(),
                Some(end) => format!("up to {end}"),
                None => "as far as it goes".to_owned(),
            };
            found.ruled_out.push(format!("{until}, {name} has the same messages as the good run's"));
        }
        None => {}
    }
}
