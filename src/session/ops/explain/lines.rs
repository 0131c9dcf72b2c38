//! The faulty lines of an explanation, and the words for them.

use std::sync::Arc;

use super::words::{ExplanationEntry, Priority, Topic};
use super::{EventTime, EvidenceKind, Explanation};
use crate::base::time::Timescale;
use crate::cause::lines::{FaultKind, FaultyLine, Fix, LineConclusion, LineSearch, PathHop, SearchEffort};
use crate::io::Progress;
use crate::rtl::drivers::{SignalValue, SourceLine};
use crate::session::wording::{briefly, place_of_line};
use crate::session::{Session, SessionError, Side};
use crate::wave::Radix;

pub const MOST_STATEMENTS: usize = 12;
const MOST_VALUES: usize = 12;

pub struct LineEvidence {
    pub search: Arc<LineSearch>,
    /// That of the failing run's waveform.
    pub timescale: Option<Timescale>,
}

impl LineEvidence {
    pub fn when(&self, tick: u64) -> EventTime {
        EventTime {
            is_bare: self.timescale.is_none(),
            time: self.timescale.unwrap_or(Timescale::NANOSECOND).time(tick),
        }
    }

    /// The path from the likeliest line to the failure.
    pub fn path(&self) -> &[PathHop] {
        self.search.statements.first().map_or(&[], |first| &first.path)
    }

    /// Whether it has something to lead an explanation with.
    pub fn has_answer(&self) -> bool {
        self.search.conclusion != LineConclusion::NotSearched
    }
}

impl Session {
    /// Gives `found` the faulty lines, in place of any that it has. A failed search is an error only if the user asked
    /// for something of it, and otherwise a note.
    pub fn explain_lines(
        &self,
        found: &mut Explanation,
        effort: SearchEffort,
        progress: &Progress,
    ) -> Result<(), SessionError> {
        let options = &self.request.waves.ranking.lines;
        let is_asked = !options.expected.is_empty() || options.good_commit.is_some();
        if options.expected.is_empty()
            && !(found.was_simulated() && self.design_options().names_rtl() && self.wave_files().is_some())
        {
            return Ok(());
        }
        match self.faulty_lines(effort, progress).and_then(|search| Ok((search, self.bound_waves(progress)?))) {
            Ok((search, waves)) => {
                found.lines =
                    Some(LineEvidence { search, timescale: waves.wave(Side::Bad).timescale().or(waves.timescale()) });
            }
            Err(problem) if is_asked => return Err(problem),
            Err(problem) => {
                let problem = problem.to_string();
                if !found.caveats.iter().any(|caveat| caveat.contains(&problem)) {
                    found.note_missing(EvidenceKind::Readable, problem);
                }
            }
        }
        Ok(progress.check()?)
    }
}

/// Such as `rtl/fifo.sv:30, a condition in tb.dut.u_fifo at 135 ns`.
pub fn line_heading(line: &FaultyLine, time: &str) -> String {
    let kind = match line.kind {
        FaultKind::Assignment => "an assignment",
        FaultKind::Condition => "a condition",
        FaultKind::CaseLabel => "a case label",
        FaultKind::Parameter => "a parameter",
        FaultKind::SensitivityList => "a sensitivity list",
        FaultKind::PortConnection => "a port connection",
        FaultKind::Declaration => "a declaration",
        FaultKind::MissingAssignment => "a missing assignment",
        FaultKind::MissingReset => "a missing reset",
    };
    let scope = if line.scope.is_empty() { String::new() } else { format!(" in {}", line.scope) };
    format!("{}, {kind}{scope} at {time}", place_of_line(&line.source.file, line.source.line))
}

/// Its text with single spaces.
pub fn line_text(source: &SourceLine) -> String {
    source.text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn held_text(held: &SignalValue) -> String {
    let [value, ..] = briefly([&held.value, &held.value], Radix::Hex);
    held.label.clone().unwrap_or(value)
}

/// What the line read, under the names that it has there.
pub fn values_text(line: &FaultyLine) -> Option<String> {
    let prefix = format!("{}.", line.scope);
    let value = |held: &SignalValue| {
        format!("{}={}", held.signal.strip_prefix(&prefix).unwrap_or(&held.signal), held_text(held))
    };
    let values: Vec<_> = line.values.iter().take(MOST_VALUES).map(value).collect();
    (!values.is_empty()).then(|| format!("with {}", values.join(", ")))
}

pub fn hop_text(hop: &PathHop) -> String {
    format!("{} is {}, from {}", hop.held.signal, held_text(&hop.held), hop.source)
}

/// The changed lines without their shared indentation, each after `-` or `+`. An addition has the line above it.
pub fn diff_lines(Fix { before, after, .. }: &Fix) -> Vec<String> {
    let start = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let (removed, added) = (&before[start..before.len() - end], &after[start..after.len() - end]);
    let above = &before[start.saturating_sub(removed.is_empty().into())..start];
    let below = &before[before.len() - end..][..end.min((removed.is_empty() && above.is_empty()).into())];
    let marked = [(' ', above), ('-', removed), ('+', added), (' ', below)];
    let lines =
        || marked.iter().flat_map(|(mark, lines)| lines.iter().map(move |line| (mark, line.replace('\t', "  "))));
    let indent = lines().map(|(_, line)| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
    lines().map(|(mark, line)| format!("{mark} {}", line[indent..].trim_end())).collect()
}

/// What is known of a line's fix.
pub fn fix_standing(line: &FaultyLine) -> String {
    let elsewhere =
        line.fix.as_ref().filter(|fix| fix.file != line.source.file || fix.line.abs_diff(line.source.line) > 1);
    let place = elsewhere.map(|fix| format!("at {}; ", place_of_line(&fix.file, fix.line))).unwrap_or_default();
    match line.confirmed {
        true => format!("{place}confirmed: a simulator gave the expected value with this edit"),
        false => format!("{place}not confirmed by a simulator; --confirm tries that"),
    }
}

/// The answer, the likeliest line with its fix, and the other lines.
pub(super) fn leading_entries(lines: &LineEvidence) -> Vec<ExplanationEntry> {
    let LineSearch { statements, answer, conclusion, .. } = &*lines.search;
    let mut entries = vec![ExplanationEntry::new(Topic::Answer, "answer", Priority::Essential, answer)];
    for (nth, line) in statements.iter().take(MOST_STATEMENTS).enumerate() {
        let (topic, heading) = (Topic::Line(nth), line_heading(line, &lines.when(line.time).to_string()));
        let diff = line.fix.iter().flat_map(diff_lines);
        if nth == 0 {
            let entry = ExplanationEntry::new(topic, "line", Priority::Essential, heading);
            let entry =
                entry.and(Priority::Essential, line_text(&line.source)).and(Priority::Essential, values_text(line));
            entries.push(entry.and(Priority::Essential, line.why.clone()));
            let texts: Vec<_> = diff.chain([fix_standing(line)]).map(|text| (Priority::Essential, text)).collect();
            entries.extend(line.fix.is_some().then(|| ExplanationEntry {
                topic: Topic::Fix,
                label: "fix".to_owned(),
                texts,
            }));
            continue;
        }
        let priority = match (nth, conclusion) {
            (1 | 2, LineConclusion::Undecided) => Priority::Essential,
            (1, _) | (3 | 4, LineConclusion::Undecided) => Priority::High,
            (2, _) => Priority::Normal,
            (3 | 4, _) => Priority::Low,
            _ => Priority::OnRequest,
        };
        let entry =
            ExplanationEntry::new(topic, "or", priority, format!("{}  {}", line.source, line_text(&line.source)));
        let details = [line.why.clone()].into_iter().chain(diff).chain(line.fix.as_ref().map(|_| fix_standing(line)));
        entries.push(details.fold(entry, |entry, text| entry.and(Priority::OnRequest, text)));
    }
    entries
}

/// Of a long path, the two ends matter most.
pub(super) fn path_entries(lines: &LineEvidence) -> impl Iterator<Item = ExplanationEntry> {
    let path = lines.path();
    path.iter().enumerate().map(move |(nth, hop)| {
        let priority = match nth.min(path.len() - 1 - nth) {
            0 => Priority::High,
            1 => Priority::Normal,
            2 | 3 => Priority::Low,
            _ => Priority::Optional,
        };
        ExplanationEntry::new(Topic::Hop(nth), "path", priority, hop_text(hop))
    })
}

/// What the search started from, and why it may mislead.
pub(super) fn closing_entries(lines: &LineEvidence) -> Vec<ExplanationEntry> {
    let LineSearch { symptoms, notes, answer, .. } = &*lines.search;
    let symptom = |(nth, text): (usize, &String)| {
        ExplanationEntry::new(
            Topic::Symptom,
            "symptom",
            if nth == 0 { Priority::High } else { Priority::Optional },
            text,
        )
    };
    let mut entries: Vec<_> = symptoms.iter().enumerate().map(symptom).collect();
    if !lines.has_answer() && !answer.is_empty() {
        entries.push(ExplanationEntry::new(Topic::Inconclusive, "unclear", Priority::Essential, answer));
    }
    entries.extend(notes.iter().map(|note| ExplanationEntry::new(Topic::Caveat, "note", Priority::High, note)));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_has_only_what_changes_and_an_addition_its_neighbour() {
        let diff = |before: &[&str], after: &[&str]| {
            let [before, after] = [before, after].map(|lines| lines.iter().map(|line| line.to_string()).collect());
            diff_lines(&Fix { file: "a.v".into(), line: 1, before, after, replacements: Vec::new() })
        };
        assert_eq!(diff(&["\tif (a)", "\t\tq <= 0;"], &["\tif (a)", "\t\tq <= 1;"]), ["- q <= 0;", "+ q <= 1;"]);
        assert_eq!(diff(&["  if (a) begin"], &["  if (a) begin", "    q <= 0;"]), ["  if (a) begin", "+   q <= 0;"]);
        assert_eq!(diff(&["end"], &["q <= 0;", "end"]), ["+ q <= 0;", "  end"]);
    }
}
