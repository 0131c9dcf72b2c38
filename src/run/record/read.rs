//! Reads a record file, and says what is missing from it.

use std::ops::ControlFlow;

use serde::Deserialize;

use super::format::{BatchHeader, FORMAT, PassingSeeds, StoredRun};
use super::{Batch, RecordFile, append};
use crate::base::text::counted;
use crate::config::ConfigError;
use crate::io::{Progress, Source};
use crate::log::bytes::ByteParsing;
use crate::log::line::lines;
use crate::log::{self, FileSpan, Layout};
use crate::run::Run;

/// The fields that the header of every format version starts with.
#[derive(Deserialize)]
struct Versions {
    dvlens_records: u32,
    #[serde(default)]
    dvlens: String,
}

/// A line that does not describe a run.
enum OtherLine {
    Header(BatchHeader),
    TooNew(Versions),
    Torn,
}

/// What was read from one span of the file.
#[derive(Default)]
struct SpanRecords {
    runs: Vec<Run>,
    /// Each item comes with its line number in the span, and the number of runs before it.
    items: Vec<(usize, usize, OtherLine)>,
    lines: usize,
}

/// Whether a file that starts like this holds records.
pub fn is_record(head: &[u8]) -> bool {
    head.trim_ascii_start().after("{").is_some_and(|rest| rest.trim_ascii_start().starts("\"dvlens_records\""))
}

fn header(line: &str) -> OtherLine {
    match serde_json::from_str::<BatchHeader>(line) {
        Ok(header) if header.dvlens_records <= FORMAT => OtherLine::Header(header),
        _ => match serde_json::from_str::<Versions>(line) {
            Ok(versions) if versions.dvlens_records > FORMAT => OtherLine::TooNew(versions),
            _ => OtherLine::Torn,
        },
    }
}

impl SpanRecords {
    fn of(span: FileSpan) -> SpanRecords {
        let mut part = SpanRecords::default();
        for (_, line) in lines(span.raw) {
            part.lines += 1;
            let item = match str::from_utf8(line) {
                _ if line.trim_ascii().is_empty() => continue,
                Ok(text) if is_record(line) => header(text),
                Ok(text) if part.add_runs(text).is_ok() => continue,
                // `jq --sort-keys` puts another key first.
                Ok(text) => header(text),
                Err(_) => OtherLine::Torn,
            };
            part.items.push((part.lines, part.runs.len(), item));
        }
        part
    }

    fn add_runs(&mut self, line: &str) -> serde_json::Result<()> {
        match serde_json::from_str::<StoredRun>(line) {
            Ok(run) => self.runs.push(run.into()),
            Err(_) => self.runs.extend(serde_json::from_str::<PassingSeeds>(line)?.into_runs()),
        }
        Ok(())
    }
}

impl RecordFile {
    /// A newer format is an error. Any other fault is noted in `damage`.
    pub fn read(source: &Source, progress: &Progress) -> Result<RecordFile, ConfigError> {
        let (path, mut file) = (source.path(), RecordFile::default());
        let (mut lines_before, mut torn, mut too_new) = (0, None, None);
        log::scan(source, Layout::Sidecar, progress, SpanRecords::of, |part| {
            for (line, runs_before, item) in part.items {
                let (line, start) = (lines_before + line, file.runs.len() + runs_before);
                match item {
                    OtherLine::Header(BatchHeader { runs, folder, patterns, night, .. }) => {
                        let runs = start..start.saturating_add(runs);
                        file.batches.push(Batch { runs, folder, patterns: patterns.into(), night });
                    }
                    OtherLine::Torn => _ = torn.get_or_insert(line),
                    OtherLine::TooNew(Versions { dvlens_records, dvlens }) => {
                        let problem = format!(
                            "dvlens {dvlens} wrote this in record format {dvlens_records}, and this release reads up to \
                             format {FORMAT}; use a newer dvlens"
                        );
                        too_new = Some(ConfigError::Invalid { path: path.to_owned(), line, problem });
                        return ControlFlow::Break(());
                    }
                }
            }
            append(&mut file.runs, part.runs);
            lines_before += part.lines;
            ControlFlow::Continue(())
        })?;
        too_new.map_or(Ok(()), Err)?;
        let (name, miscount) = (path.display(), file.close_batches());
        file.damage = match (source.damage(), torn, miscount) {
            (Some(damage), ..) => Some(format!("{name}: {damage}")),
            (_, Some(line), _) => Some(format!("{name}:{line}: this line is torn, or is no record")),
            (.., Some((held, promised))) => {
                Some(format!("{name}: holds {} where its header says {promised}", counted(held, "run")))
            }
            _ => file.runs.is_empty().then(|| format!("{name}: the record is empty")),
        };
        file.runs.shrink_to_fit();
        file.batches.shrink_to_fit();
        Ok(file)
    }

    /// Ends each batch where the next one starts. Returns the real and the announced count of the first batch in which
    /// they differ.
    fn close_batches(&mut self) -> Option<(usize, usize)> {
        if self.batches.first().map_or(self.runs.len(), |first| first.runs.start) > 0 {
            self.batches.insert(0, Batch { runs: 0..0, folder: None, patterns: Box::default(), night: None });
        }
        let (mut end, mut miscount) = (self.runs.len(), None);
        for Batch { runs, .. } in self.batches.iter_mut().rev() {
            self.announced_runs = self.announced_runs.saturating_add(runs.len());
            miscount = (runs.end != end).then_some((end - runs.start, runs.len())).or(miscount);
            runs.end = std::mem::replace(&mut end, runs.start);
        }
        miscount
    }
}
