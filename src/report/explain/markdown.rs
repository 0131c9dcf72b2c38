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
    let mut entries = entries(explanation);
    entries.retain(|entry| !entry.is_on_request() || matches!(entry.topic, Topic::Bucket));
    let texts = |entry: &ExplanationEntry, between| {
        entry.texts.iter().map(|text| code(&text.1)).collect::<Vec<_>>().join(between)
    };
    let list = |wanted: &[Topic]| -> String {
        let item = |entry: &ExplanationEntry| format!("- **{}** {}\n", entry.label, texts(entry, " "));
        entries.iter().filter(|entry| wanted.contains(&entry.topic)).map(item).collect()
    };
    let row = |entry: &ExplanationEntry| match entry.topic {
        Topic::Event(_) | Topic::Hop(_) => {
            Some([time_text(explanation.time_of(entry.topic)), entry.label.clone(), texts(entry, "<br>")])
        }
        _ => None,
    };
    let title = explanation.bucket().map(|bucket| format!(": {}", code(&bucket.title))).unwrap_or_default();
    let mut text = format!("## {}{title}\n\n", code(&stimulus(&explanation.run)));
    text += &list(&[Topic::Answer, Topic::Run, Topic::Bucket, Topic::GoodRun]);
    let lines_of = |topic| {
        entries.iter().filter(move |entry| entry.topic == topic).flat_map(|entry| &entry.texts).map(|text| &text.1)
    };
    text += &(section("The likeliest line", lines_of(Topic::Line(0)))
        + &section("An edit that gives the expected value", lines_of(Topic::Fix)));
    let others = entries.iter().filter(|entry| matches!(entry.topic, Topic::Line(1..)));
    text += &section("Other likely lines", others.map(|entry| &entry.texts[0].1));
    if explanation.run.first_error.is_some() {
        text += &section("First error", raw_lines(&explanation.run).take(ERROR_LINES));
    }
    let parts = [
        ("In order of time", table(["Time", "What", "Evidence"], entries.iter().filter_map(row).collect())),
        (
            "Limits of the evidence",
            list(&[Topic::Symptom, Topic::Caveat, Topic::RuledOut, Topic::Inconclusive, Topic::Missing]),
        ),
    ];
    let [events, limits] =
        parts.map(|(heading, body)| if body.is_empty() { body } else { format!("\n### {heading}\n\n{body}") });
    text +=
        &(events + &section("Waveform around the suspect", sketch(explanation, WAVEFORM_WIDTH, usize::MAX)) + &limits);
    let Reruns { good, bad, notes } = &explanation.reruns;
    let own = explanation.triage.rerun_command(&explanation.run);
    let needs_waves =
        own.is_none() && explanation.answered().is_none() || explanation.is_missing(EvidenceKind::Waveform);
    if explanation.rerun().is_some() && needs_waves {
        let commands = ["# this build", bad, "# the last good build", good].map(str::to_owned);
        text +=
            &section("Rerun with dumping on", commands.into_iter().chain(notes.iter().map(|note| format!("# {note}"))));
    }
    text + &section("Rerun", own)
}
