//! Reads a labels file: a table that says which bug made each run fail.

use std::path::Path;

use crate::config::{self, ConfigError};

const RUN_HEADINGS: [&str; 9] = ["run", "path", "runpath", "rundir", "log", "logfile", "folder", "dir", "directory"];
const BUG_HEADINGS: [&str; 6] = ["label", "bug", "bugid", "cause", "rootcause", "issue"];
const TEST_HEADINGS: [&str; 2] = ["test", "testname"];
const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Clone, Debug)]
pub enum RunName {
    Path(String),
    TestAndSeed(String, String),
}

#[derive(Clone, Debug)]
pub struct Label {
    pub line: usize,
    pub run: RunName,
    /// `None` for a pass.
    pub bug: Option<String>,
}

/// A line's number and its cells.
type LabelRow = (usize, Vec<String>);

struct LabelColumns {
    /// The path's, or the test's and the seed's.
    run: (usize, Option<usize>),
    bug: usize,
    /// How many a row may have.
    count: usize,
}

impl LabelColumns {
    fn of_header(cells: &[String]) -> Option<LabelColumns> {
        let plain = |cell: &String| cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let find =
            |headings: &[&str]| headings.iter().find_map(|name| cells.iter().position(|cell| plain(cell) == *name));
        let by_path = find(&RUN_HEADINGS).map(|path| (path, None));
        let run = by_path.or_else(|| Some((find(&TEST_HEADINGS)?, Some(find(&["seed"])?))))?;
        Some(LabelColumns { run, bug: find(&BUG_HEADINGS)?, count: cells.len() })
    }
}

/// The rows that are not blank or comments.
fn rows(text: &str, separator: u8) -> Vec<LabelRow> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut counted_to, mut line) = (0, 1);
    let row = |record: csv::StringRecord| {
        // A record starts where the last one ended, which is before any blank lines.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        line += text[std::mem::replace(&mut counted_to, start)..start].matches('\n').count();
        (line, record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect())
    };
    let says_something =
        |(_, cells): &LabelRow| cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with(['#', '`']);
    reader.into_records().flatten().map(row).filter(says_something).collect()
}

/// The rows below the header. Two columns need none.
fn table(text: &str) -> Option<(LabelColumns, Vec<LabelRow>)> {
    let readings = SEPARATORS.map(|separator| rows(text, separator));
    let below_header = |rows: &Vec<LabelRow>| {
        let (at, columns) =
            rows.iter().enumerate().find_map(|(at, row)| Some((at, LabelColumns::of_header(&row.1)?)))?;
        let is_no_repeat = |row: &&LabelRow| row.1 != rows[at].1;
        Some((columns, rows[at..].iter().filter(is_no_repeat).cloned().collect()))
    };
    readings.iter().find_map(below_header).or_else(|| {
        let filled = |row: &LabelRow| row.1.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let rows = readings.into_iter().find(|rows| rows.iter().map(filled).max() == Some(2))?;
        Some((LabelColumns { run: (0, None), bug: 1, count: 2 }, rows))
    })
}

pub fn read(path: &Path) -> Result<Vec<Label>, ConfigError> {
    let invalid = |line, problem: String| ConfigError::Invalid { path: path.to_owned(), line, problem };
    let (columns, rows) = table(&config::read(path)?).ok_or_else(|| {
        invalid(1, "found no header; name the columns `run` and `label`, or `test`, `seed` and `label`".to_owned())
    })?;
    let label = |(line, cells): LabelRow| {
        let cell = |at: usize| cells.get(at).cloned().unwrap_or_default();
        if cells.iter().skip(columns.count).any(|cell| !cell.is_empty()) {
            return Err(invalid(
                line,
                "more cells than the header has; put quotes around a label with a separator in it".into(),
            ));
        }
        if cell(columns.bug).contains(['\r', '\n']) && cell(columns.bug).contains('/') {
            return Err(invalid(line, "this label runs on into other rows; close its quotes".into()));
        }
        let run = match columns.run {
            (path, None) => RunName::Path(cell(path).replace('\\', "/")),
            (test, Some(seed)) => RunName::TestAndSeed(cell(test), cell(seed)),
        };
        let bug = cell(columns.bug).split_whitespace().collect::<Vec<_>>().join(" ");
        let is_pass = ["", "pass", "passed"].iter().any(|word| bug.eq_ignore_ascii_case(word));
        Ok(Label { line, run, bug: (!is_pass).then_some(bug) })
    };
    rows.into_iter().map(label).collect()
}
