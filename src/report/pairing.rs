//! What is said of two runs before their differences, and of how to get a pair.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::diff::Sides;
use crate::base::text::printable;
use crate::run::{Run, Verdict};
use crate::session::{OtherFiles, Reruns, RunPair, stimulus};

/// All are `None` when files were named rather than runs.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub runs: Option<&'a RunPair>,
    pub reruns: Option<&'a Reruns>,
    /// The bad run's file that the report is about, and how the runs' other files compare.
    pub files: Option<(&'a Path, &'a OtherFiles)>,
}

#[derive(Serialize)]
pub(super) struct Json<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    runs: Option<JsonRuns<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rerun: Option<&'a Reruns>,
}

#[derive(Serialize)]
struct JsonRuns<'a> {
    #[serde(flatten)]
    sides: Sides<JsonRun<'a>>,
    same_stimulus: Option<bool>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct JsonRun<'a> {
    path: String,
    verdict: Verdict,
    test: Option<&'a str>,
    seed: Option<&'a str>,
}

impl<'a> Context<'a> {
    /// Why the runs are not equal even if the files of the report are.
    pub(super) fn doubts(self) -> &'a [String] {
        self.files.map_or(&[], |(_, others)| &others.doubts)
    }

    pub(super) fn notes(self) -> Vec<String> {
        let Some((shown, others)) = self.files.filter(|(_, others)| others.doubts.len() + others.equal.len() > 0)
        else {
            return Vec::new();
        };
        let equal = others.equal.iter().map(|file| format!("{} equals the good run's.", file.display()));
        let about = format!("This report is about {}.", shown.display());
        [about].into_iter().chain(others.doubts.iter().cloned()).chain(equal).collect()
    }

    pub(super) fn json(self) -> Json<'a> {
        let run = |run: &'a Run| JsonRun {
            path: run.path.display().to_string(),
            verdict: run.verdict,
            test: run.test.as_deref(),
            seed: run.seed.as_deref(),
        };
        let runs = self.runs.map(|runs| JsonRuns {
            sides: [&runs.good, &runs.bad].map(run).into(),
            same_stimulus: runs.has_same_stimulus(),
            warnings: runs.warnings(),
        });
        Json { runs, rerun: self.reruns }
    }

    /// All there is to say of a run that has no twin.
    pub fn write_json(self, out: &mut impl Write) -> io::Result<()> {
        super::write_json(out, &self.json())
    }

    pub fn write_runs(self, out: &mut impl Write) -> io::Result<()> {
        let Some(runs) = self.runs else { return Ok(()) };
        for (word, run) in [("good", &runs.good), ("bad ", &runs.bad)] {
            let error = run.first_error.as_ref().map(|error| {
                let time = error.time.as_ref().map(|time| format!(" at {time}")).unwrap_or_default();
                format!(", fails{time}: {}", error.msg.lines().next().unwrap_or_default())
            });
            let line = format!("{word}  {}  {}{}", run.path.display(), stimulus(run), error.unwrap_or_default());
            writeln!(out, "{}", printable(&line))?;
        }
        runs.warnings().iter().try_for_each(|warning| writeln!(out, "{}", printable(warning)))?;
        writeln!(out)
    }

    pub fn write_reruns(self, out: &mut impl Write) -> io::Result<()> {
        let Some(Reruns { good, bad, notes }) = self.reruns else { return Ok(()) };
        let gap = if self.runs.is_some() { "\n" } else { "" };
        writeln!(out, "{gap}To get a fair pair of waveforms, repeat the failing run with dumping on:")?;
        writeln!(out, "  last good build:  {}\n  failing build:    {}", printable(good), printable(bad))?;
        notes.iter().try_for_each(|note| writeln!(out, "{note}"))
    }
}
