//! An explanation as GitHub's Markdown, for a bug tracker.

use super::sketch::sketch;
use crate::base::text::printable;
use crate::report::triage::markdown::{code, table};
use crate::report::triage::raw_lines;
use crate::session::explain::words::{ExplanationEntry, Topic, entries, time_text};
use crate::session::explain::{EvidenceKind, Explanation};
use crate::session::{Reruns, stimulus};

const WAVEFORM_WIDTH: usize = 100;
const ERROR_LINES: usize = 12;

/// The block is indented, since users' text could close a fence.
fn section(heading: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let block: String = lines.into_iter().map(|line| format!("    {}\n", printable(line.as_ref()))).collect();
    if block.is_empty() { block } else { format!("\n### {heading}\n\n{block}") }
}

pub fn render(explanation: &Explanation) -> String {
    let entries = entries(explanation);
    let texts = |entry: &ExplanationEntry, between| {
        entry.texts.iter().map(|text| code(&text.1)).collect::<Vec<_>>().join(between)
    };
    let list = |wanted: &[Topic]| -> String {
        let item = |entry: &ExplanationEntry| format!("- **{}** {}\n", entry.label, texts(entry, " "));
        entries.iter().filter(|entry| wanted.contains(&entry.topic)).map(item).collect()
    };
    let row = |entry: &ExplanationEntry| match entry.topic {
        Topic::Event(nth) => Some([time_text(explanation.events[nth].when), entry.label.clone(), texts(entry, "<br>")]),
        _ => None,
    };
    let title = explanation.bucket().map(|bucket| format!(": {}", code(&bucket.title))).unwrap_or_default();
    let mut text = format!(
        "## {}{title}\n\n{}",
        code(&stimulus(&explanation.run)),
        list(&[Topic::Run, Topic::Bucket, Topic::GoodRun])
    );
    if explanation.run.first_error.is_some() {
        text += &section("First error", raw_lines(&explanation.run).take(ERROR_LINES));
    }
    let parts = [
        ("In order of time", table(["Time", "What", "Evidence"], entries.iter().filter_map(row).collect())),
        ("Limits of the evidence", list(&[Topic::Caveat, Topic::RuledOut, Topic::Inconclusive, Topic::Missing])),
    ];
    let [events, limits] =
        parts.map(|(heading, body)| if body.is_empty() { body } else { format!("\n### {heading}\n\n{body}") });
    text +=
        &(events + &section("Waveform around the suspect", sketch(explanation, WAVEFORM_WIDTH, usize::MAX)) + &limits);
    let Reruns { good, bad, notes } = &explanation.reruns;
    let own = explanation.triage.rerun_command(&explanation.run);
    if explanation.rerun().is_some() && (own.is_none() || explanation.is_missing(EvidenceKind::Waveform)) {
        let commands = ["# this build", bad, "# the last good build", good].map(str::to_owned);
        text +=
            &section("Rerun with dumping on", commands.into_iter().chain(notes.iter().map(|note| format!("# {note}"))));
    }
    text + &section("Rerun", own)
}
