//! An explanation as GitHub's Markdown, for a bug tracker.

use super::sketch::sketch;
use super::words::{Entry, Topic, entries, time_text};
use crate::base::text::printable;
use crate::report::triage::markdown::{code, table};
use crate::report::triage::raw_lines;
use crate::session::explain::{Explanation, Lack};
use crate::session::{Reruns, stimulus};

const WAVEFORM_WIDTH: usize = 100;
const ERROR_LINES: usize = 12;

/// Indented, since no text can end such a block as it could a fence.
fn section(heading: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let block: String = lines.into_iter().map(|line| format!("    {}\n", printable(line.as_ref()))).collect();
    if block.is_empty() { block } else { format!("\n### {heading}\n\n{block}") }
}

pub fn render(told: &Explanation) -> String {
    let entries = entries(told);
    let texts = |entry: &Entry, between| entry.texts.iter().map(|text| code(&text.1)).collect::<Vec<_>>().join(between);
    let list = |wanted: &[Topic]| -> String {
        let item = |entry: &Entry| format!("- **{}** {}\n", entry.label, texts(entry, " "));
        entries.iter().filter(|entry| wanted.contains(&entry.topic)).map(item).collect()
    };
    let row = |entry: &Entry| match entry.topic {
        Topic::Event(nth) => Some([time_text(told.events[nth].when), entry.label.clone(), texts(entry, "<br>")]),
        _ => None,
    };
    let title = told.bucket().map(|bucket| format!(": {}", code(&bucket.title))).unwrap_or_default();
    let mut text =
        format!("## {}{title}\n\n{}", code(&stimulus(&told.run)), list(&[Topic::Run, Topic::Bucket, Topic::GoodRun]));
    if told.run.first_error.is_some() {
        text += &section("First error", raw_lines(&told.run).take(ERROR_LINES));
    }
    let parts = [
        ("In order of time", table(["Time", "What", "Evidence"], entries.iter().filter_map(row).collect())),
        ("Limits of the evidence", list(&[Topic::Caveat, Topic::RuledOut, Topic::Inconclusive, Topic::Missing])),
    ];
    let [story, limits] =
        parts.map(|(heading, body)| if body.is_empty() { body } else { format!("\n### {heading}\n\n{body}") });
    text += &(story + &section("Waveform around the suspect", sketch(told, WAVEFORM_WIDTH, usize::MAX)) + &limits);
    let Reruns { good, bad, notes } = &told.reruns;
    let own = told.triage.rerun_command(&told.run);
    if told.rerun().is_some() && (own.is_none() || told.missing.iter().any(|lack| lack.0 == Lack::Waveform)) {
        let commands = ["# this build", bad, "# the last good build", good].map(str::to_owned);
        text +=
            &section("Rerun with dumping on", commands.into_iter().chain(notes.iter().map(|note| format!("# {note}"))));
    }
    text + &section("Rerun", own)
}
