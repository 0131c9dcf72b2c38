//! Reads a record file, and says what is missing from it.

use std::ops::ControlFlow;

use serde::Deserialize;

use super::Batch;
use super::format::{FORMAT, Header, Passes, StoredRun};
use crate::config::ConfigError;
use crate::input::{Progress, Source};
use crate::log::line::lines;
use crate::log::{self, Layout, Span};
use crate::portable::text::counted;
use crate::triage::Run;

#[derive(Debug, Default)]
pub struct RecordFile {
    pub batches: Vec<Batch>,
    /// The first sign that runs are missing from it.
    pub damage: Option<String>,
}

/// What every format's header starts with.
#[derive(Deserialize)]
struct Versions {
    dvlens_records: u32,
    #[serde(default)]
    dvlens: String,
}

enum Item {
    Header(Header),
    TooNew(Versions),
    Runs(Vec<Run>),
    Torn,
}

fn has_first_key(line: &[u8], key: &str) -> bool {
    line.trim_ascii_start().strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(key.as_bytes()))
}

/// Whether a file that starts like this holds records.
pub fn is_record(head: &[u8]) -> bool {
    has_first_key(head, "\"dvlens_records\"")
}

fn header(line: &[u8]) -> serde_json::Result<Item> {
    match serde_json::from_slice::<Versions>(line)? {
        versions if versions.dvlens_records > FORMAT => Ok(Item::TooNew(versions)),
        _ => serde_json::from_slice(line).map(Item::Header),
    }
}

/// Each item with its first line within the span, and the number of lines.
fn items(span: Span) -> (Vec<(u64, Item)>, u64) {
    let (mut items, mut number) = (Vec::new(), 0);
    for (_, line) in lines(span.raw) {
        number += 1;
        if line.trim_ascii().is_empty() {
            continue;
        }
        if is_record(line) {
            items.push((number, header(line).unwrap_or(Item::Torn)));
            continue;
        }
        if !matches!(items.last(), Some((_, Item::Runs(_)))) {
            items.push((number, Item::Runs(Vec::new())));
        }
        if let Some((_, Item::Runs(runs))) = items.last_mut()
            && add_runs(line, runs).is_none()
        {
            items.push((number, Item::Torn));
        }
    }
    (items, number)
}

fn add_runs(line: &[u8], runs: &mut Vec<Run>) -> Option<()> {
    let text = str::from_utf8(line).ok()?;
    match has_first_key(line, "\"passes\"") {
        true => runs.extend(serde_json::from_str::<Passes>(text).ok()?.into_runs()),
        false => {
            // A job's batch has one run, and room for four would leave a hole in the heap for each.
            runs.reserve_exact(usize::from(runs.is_empty()));
            runs.push(serde_json::from_str::<StoredRun>(text).ok()?.into());
        }
    }
    Some(())
}

impl RecordFile {
    /// A newer format is an error, and any other fault is damage.
    pub fn read(source: &Source, progress: &Progress) -> Result<RecordFile, ConfigError> {
        let path = source.path();
        let (mut batches, mut lines_before, mut torn, mut too_new) = (Vec::<Batch>::new(), 0, None, None);
        log::scan(source, Layout::Sidecar, progress, items, |(items, line_count)| {
            for (line, item) in items {
                let line = lines_before + line;
                match (item, batches.last_mut()) {
                    (Item::TooNew(Versions { dvlens_records, dvlens }), _) => {
                        let problem = format!(
                            "dvlens {dvlens} wrote this in record format {dvlens_records}, and this release reads up to \
                             format {FORMAT}; use a newer dvlens"
                        );
                        too_new = Some(ConfigError::Invalid { path: path.to_owned(), line: line as usize, problem });
                        return ControlFlow::Break(());
                    }
                    (Item::Header(header), _) => batches.push(Batch { header, runs: Vec::new() }),
                    (Item::Runs(mut runs), Some(batch)) if batch.runs.is_empty() => {
                        runs.shrink_to_fit();
                        batch.runs = runs;
                    }
                    (Item::Runs(runs), Some(batch)) => batch.runs.extend(runs),
                    (Item::Runs(_) | Item::Torn, _) => _ = torn.get_or_insert(line),
                }
            }
            lines_before += line_count;
            ControlFlow::Continue(())
        })?;
        too_new.map_or(Ok(()), Err)?;
        let name = path.display();
        let short = batches.iter().find(|batch| batch.runs.len() != batch.header.runs);
        let damage = match (source.damage(), torn, short) {
            (Some(damage), ..) => Some(format!("{name}: {damage}")),
            (_, Some(line), _) => Some(format!("{name}:{line}: this line is torn, or is no record")),
            (.., Some(Batch { header, runs })) => {
                Some(format!("{name}: holds {} where its header says {}", counted(runs.len(), "run"), header.runs))
            }
            _ => batches.iter().all(|batch| batch.runs.is_empty()).then(|| format!("{name}: the record is empty")),
        };
        Ok(RecordFile { batches, damage })
    }
}
