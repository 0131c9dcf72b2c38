//! VUnit's console, and the folder that it keeps for each simulation.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::console::{LineOwner, Splitter, TestListing};
use super::merge::comparable;
use super::{CaseOutcome, Framework, TestCase};
use crate::io;
use crate::log::bytes::ByteParsing;
use crate::log::line::{lines, without_return};
use crate::log::{self, MessageRole};
use crate::run::discover::layout::{Folder, name_of};
use crate::run::discover::left_out::LeftOutReason;
use crate::run::verdict::evidence::{FileEvidence, FirstError, RunEnd};

const RESULTS: &str = "vunit_results";
const NAMES: &str = "test_name_to_path_mapping.txt";
pub const LOG: &str = "output.txt";
pub const COLOURED_LOG: &str = "output_with_color.txt";
/// This is far more than the names of a million tests need.
const LONGEST_LIST: u64 = 256 << 20;
const SIMULATORS: [&str; 7] = ["modelsim", "ghdl", "nvc", "incisive", "xcelium", "rivierapro", "activehdl"];
const HASH_DIGITS: usize = 40;

/// Newer versions put the time of day first.
fn without_clock(line: &[u8]) -> &[u8] {
    line.after("(").and_then(|rest| rest.get(8..)?.after(") ")).unwrap_or(line)
}

/// The outcome and the test's name in `fail (P=1 S=0 F=1 T=2) lib.tb.test (0.3 seconds)`.
#[inline]
pub fn result_in(line: &[u8]) -> Option<(CaseOutcome, &[u8])> {
    let (outcome, rest) = match without_clock(line).split_at_checked(8)? {
        (b"pass (P=", rest) => (CaseOutcome::Passed, rest),
        (b"fail (P=", rest) => (CaseOutcome::Failed, rest),
        (b"skip (P=", rest) => (CaseOutcome::Skipped, rest),
        _ => return None,
    };
    let name = rest.past(") ");
    Some((outcome, name.cut_last(" (").map_or(name, |parts| parts.0)))
}

#[derive(Default)]
pub struct VunitSplitter {
    by_name: FxHashMap<Vec<u8>, usize>,
    /// The test that received the last output, as long as only result lines have followed it.
    has_output: Option<usize>,
    /// The line after the last result.
    after_result: u64,
    is_concluded: bool,
}

impl VunitSplitter {
    fn test(&mut self, name: &[u8], listing: &mut TestListing) -> usize {
        *self.by_name.entry(name.to_owned()).or_insert_with(|| listing.add(Framework::Vunit, name))
    }
}

impl Splitter for VunitSplitter {
    fn line(&mut self, line: &[u8], listing: &mut TestListing) {
        let started = without_clock(line).after("Starting ").filter(|name| name.word().0.past(".").has("."));
        if let Some(name) = started.filter(|name| !name.word().0.has_any(&["..", "/"])) {
            let test = self.test(name.trim_ascii(), listing);
            listing.reassign_to(LineOwner::Framework);
            listing.change_owner(LineOwner::Test(test), listing.next);
            self.is_concluded = false;
        } else if let Some((outcome, name)) = result_in(line) {
            let test = self.test(name, listing);
            listing.set_outcome(test, outcome, line);
            // Tests in one simulation share its output, and it goes to the test that failed.
            match self.has_output.filter(|_| listing.at.line == self.after_result) {
                Some(first) if outcome == CaseOutcome::Failed => {
                    listing.tests[test].sections = std::mem::take(&mut listing.tests[first].sections);
                }
                Some(_) => {}
                None => self.has_output = Some(test),
            }
            listing.reassign_to(LineOwner::Test(test));
            listing.change_owner(LineOwner::Framework, listing.at);
            listing.change_owner(LineOwner::Framework, listing.next);
            self.after_result = listing.next.line;
        } else if line == b"All passed!" || line == b"Some failed!" {
            (self.is_concluded, self.by_name) = (true, FxHashMap::default());
        }
    }

    fn finish(&mut self, listing: &mut TestListing) {
        if !self.is_concluded {
            listing.leave_unfinished(Framework::Vunit, 0);
        }
    }
}

/// The part of a folder's name before the hash that VUnit ends it with.
fn without_hash(name: &str) -> Option<&str> {
    let (start, hash) = name.split_at_checked(name.len().checked_sub(HASH_DIGITS)?)?;
    let is_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| start.strip_suffix('_').or(start.is_empty().then_some(start)))?
}

/// Whether `folder`, which holds an `output.txt`, belongs to a VUnit simulation.
pub fn is_test_folder(folder: &Path) -> bool {
    without_hash(&name_of(folder)).is_some() || folder.join(RESULTS).is_file()
}

fn log_of(folder: &mut Folder) -> Option<&mut FileEvidence> {
    let log = folder.files.iter_mut().find(|file| file.path.ends_with(LOG))?;
    is_test_folder(&folder.path).then_some(log)
}

/// Maps each folder's name to the name of its test or bench.
fn names_in(folder: &Path) -> FxHashMap<String, String> {
    let list = io::head(&folder.join(NAMES), LONGEST_LIST).unwrap_or_default();
    let pairs = lines(&list).filter_map(|(_, line)| without_return(line).cut(" "));
    pairs.map(|(folder, name)| (log::text(folder), log::text(name))).collect()
}

/// Adds the test cases to the log in each VUnit folder under `tree`.
pub fn read_results(tree: &mut Folder) {
    tree.files.iter_mut().for_each(read_results_of);
    read_results_below(tree);
}

/// Adds the test cases to one file, if it is a VUnit log.
pub fn read_results_of(log: &mut FileEvidence) {
    let folder = Path::new(".").join(&log.path).with_file_name("");
    if log.path.ends_with(LOG) && is_test_folder(&folder) {
        add_cases(log, &names_in(&folder.join("..")));
    }
}

fn read_results_below(folder: &mut Folder) {
    let mut names = None;
    for child in &mut folder.children {
        match log_of(child) {
            Some(log) => {
                add_cases(log, names.get_or_insert_with(|| names_in(&folder.path)));
                leave_out_simulator_folders(child);
            }
            None => read_results_below(child),
        }
    }
    // Beside `test_output` lie the compiled libraries, and the logs of simulators that ran many tests each.
    if folder.children.iter().any(|child| child.path.ends_with("test_output") && child.path.join(NAMES).is_file()) {
        leave_out_simulator_folders(folder);
    }
}

/// VUnit gives the simulator a working folder. What the simulator prints there is in the test's own log too.
fn leave_out_simulator_folders(folder: &mut Folder) {
    for scratch in folder.children.extract_if(.., |child| SIMULATORS.contains(&&*name_of(&child.path))) {
        folder.files.push(FileEvidence::left_out(scratch.path, LeftOutReason::ToolFolder));
    }
}

/// As in VUnit, a test has passed once the next test starts or the suite is done, and otherwise it has failed.
fn add_cases(log: &mut FileEvidence, names: &FxHashMap<String, String>) {
    let results_file = log.path.with_file_name(RESULTS);
    let results = io::head(&results_file, LONGEST_LIST).unwrap_or_default();
    let started: Vec<_> =
        lines(&results).filter_map(|(_, line)| without_return(line).after("test_start:")).map(log::text).collect();
    let is_done = lines(&results).any(|(_, line)| line.starts("test_suite_done"));
    let folder =
        log.path.parent().and_then(|folder| Path::new(".").join(folder).canonicalize().ok()).unwrap_or_default();
    let folder = name_of(&folder);
    let suite = names
        .get(&*folder)
        .map(String::as_str)
        .or(without_hash(&folder).filter(|name| !name.is_empty()))
        .unwrap_or(&folder);
    let tests = match &started[..] {
        [only] if !suite.ends_with(".all") && !comparable(suite).ends_with(&comparable(only)) => {
            vec![format!("{suite}.{only}")]
        }
        [] | [_] => vec![suite.to_owned()],
        several => several.iter().map(|test| format!("{suite}.{test}")).collect(),
    };
    // OSVVM may run inside VUnit, and its failures count too.
    let inner_failure = std::mem::take(&mut log.cases).into_iter().find(|case| case.failure.is_some());
    let mut last = Some(inner_failure.unwrap_or_else(|| log.clone()));
    let may_be_running = log.is_recent && log.end != RunEnd::Reached && last.iter().all(|last| last.failure.is_none());
    let unfinished =
        FirstError::of_line(&log.path, 1, MessageRole::Trailer, b"the simulation ended before test_runner_cleanup");
    let mut cases = Vec::new();
    for test in tests.into_iter().rev() {
        let outcome = match last {
            Some(_) if !is_done => (!may_be_running).then_some(CaseOutcome::Failed),
            _ => Some(CaseOutcome::Passed),
        };
        let case = TestCase { framework: Framework::Vunit, name: test.clone(), outcome };
        let evidence = last.take().unwrap_or_else(|| log.for_a_part());
        cases.insert(0, evidence.into_case(case, Some(test), Some(unfinished.clone())));
    }
    (log.failure, log.undecided, log.simulated, log.cases) = (None, None, true, cases);
}
