//! Finds a run's test and seed in the simulator's own lines, or else in an early message, or else in the path.

mod command;
mod path;
mod setup;

use std::hash::BuildHasher;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;
use rustc_hash::FxBuildHasher;

pub use self::path::{from_path, split_seed};
pub use self::setup::{Setup, locate};
use crate::log::bytes::ByteParsing;
use crate::log::{self, RunEvent, Statement};
use crate::run::FailureFields;
use crate::run::verdict::evidence::non_empty_text;

/// How many lines count as early, from the top of the log or the start of a simulation.
const EARLY_LINES: u32 = 60;
/// Words after "running test" that are not a test's name.
const NOT_NAMES: &[&str] = &[
    "sequence",
    "sequences",
    "case",
    "cases",
    "bench",
    "suite",
    "vectors",
    "pattern",
    "phase",
    "passed",
    "failed",
    "pass",
    "fail",
    "done",
    "started",
    "complete",
    "now",
];

/// Words that may follow a test's name. Any other word means that the line is a description, not a name.
const AFTER_A_NAME: &[&str] = &["seed", "with", "started", "starts", "passed", "failed", "pass", "fail", "done"];

static SEED_WORD: LazyLock<Finder> = LazyLock::new(|| Finder::new("seed"));
static SEED: LazyLock<Regex> = LazyLock::new(|| {
    let filler = r"(?:[ _](?:is|was|used|value|set|to|of|for|this|the|run|test|number))*";
    log::pattern(&format!(r#"(?i)seed{filler}[ \t=:#"'(>-]+((?:0x|\d*'[hd])[0-9a-f_]+|-?\d+|[0-9a-f]{{8,}})\b"#))
});
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    let noun = r"test(?:[ _]?(?:name|case))?";
    let verb = "(?:running|starting|start of|start|begin|beginning|executing|selected)";
    log::pattern(&format!(
        r#"(?i)(?:(?:^|[^\w.]|uvm_){noun}(?: is | *[=:] *)|\b{verb} {noun}:? +)["']?([a-z_]\w*(?:[.-]\w+)*)(?: ([a-z]+))?"#
    ))
});
static NAMED_TEST: LazyLock<Regex> =
    LazyLock::new(|| log::pattern(r#"(?i)\b(?:running|starting|executing|test):? +["']?([a-z]\w*_\w+)"#));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameSource {
    Tool,
    Wording,
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub test: Option<(NameSource, String)>,
    pub seed: Option<(NameSource, String)>,
    /// Every test that a framework started in the file.
    pub tests: Vec<String>,
    /// A sidecar's `run`.
    pub run: Option<String>,
    /// The rest of a sidecar's run record, and `plusargs` from an echoed command line.
    pub settings: FailureFields,
    /// The testbench: a top module, or a framework's module of tests.
    pub bench: Option<String>,
    /// What an echoed command line sets besides the test and the seed, in a fixed order.
    pub parameters: Option<String>,
    /// A hash of the line with the time of day at which the simulator started. Two logs of one simulation share it.
    pub started: Option<u64>,
}

impl Identity {
    /// The test and the seed.
    pub fn stated(&self) -> (Option<&str>, Option<&str>) {
        (self.test.as_ref().map(|test| &*test.1), self.seed.as_ref().map(|seed| &*seed.1))
    }

    /// Whether the two files could be from the same simulation.
    pub fn agrees_with(&self, other: &Identity) -> bool {
        let (own, others) = (self.stated(), other.stated());
        agree(&own.0, &others.0) && agree(&own.1, &others.1) && agree(&self.started, &other.started)
    }
}

/// Whether two values are equal, or one of them is unknown.
pub fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// Gathers an [`Identity`] line by line.
#[derive(Default)]
pub struct IdentityReader {
    pub identity: Identity,
    lines_since_start: u32,
    /// A test has failed, so a later test in the same log must not replace its name.
    pub is_frozen: bool,
    was_launched: bool,
    knows_its_start: bool,
}

impl IdentityReader {
    #[inline]
    pub fn has_test_and_seed(&self) -> bool {
        self.identity.test.is_some() && self.identity.seed.is_some()
    }

    /// Whether even routine info messages must be read for the test or the seed.
    #[inline]
    pub fn needs_every_line(&self) -> bool {
        self.lines_since_start < EARLY_LINES && !self.has_test_and_seed()
    }

    /// Whether a line after the end of a test begins another one.
    pub fn starts_another_test(&self, line: &[u8]) -> bool {
        let starts_with =
            |start: &str| line.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()));
        let names_another = || self.identity.stated().0.zip(worded_test(line)).is_some_and(|(own, named)| own != named);
        ["running test", "starting test"].into_iter().any(starts_with) || starts_with("test") && names_another()
    }

    fn note_start(&mut self, line: &[u8], mark: Option<RunEvent>) {
        self.was_launched |= mark == Some(RunEvent::Launched);
        if line.starts_any(&["Start time: ", "Compiler version ", "Start of session"])
            || line.starts("TOOL:") && line.has("Started on")
        {
            self.identity.started = Some(FxBuildHasher.hash_one(line));
            self.knows_its_start = self.was_launched;
        }
        if let Some(bench) = command::bench_in(line) {
            self.identity.bench = Some(bench);
        }
    }

    pub fn read_line(&mut self, line: &[u8], mark: Option<RunEvent>) {
        let (mut test, mut seed) = (line.past("+UVM_TESTNAME=").word().0.until("\"").until("'"), argument_seed(line));
        match mark {
            Some(RunEvent::Opened(name) | RunEvent::InSuite(name)) => {
                (test, self.lines_since_start) = (name, 0);
                self.identity.tests.extend(non_empty_text(name));
            }
            Some(RunEvent::Launched) => self.lines_since_start = 0,
            Some(RunEvent::Seed(stated)) => seed = stated,
            _ => {}
        }
        for (slot, stated) in [(&mut self.identity.test, test), (&mut self.identity.seed, seed)] {
            let is_open = !self.is_frozen || slot.as_ref().is_none_or(|known| known.0 != NameSource::Tool);
            if is_open && stated.first().is_some_and(|byte| !b"<$".contains(byte)) {
                *slot = Some((NameSource::Tool, log::text(stated)));
            }
        }
        if !self.knows_its_start && self.lines_since_start < EARLY_LINES || mark == Some(RunEvent::Launched) {
            self.note_start(line, mark);
        }
        let may_be_command = !test.is_empty() || !seed.is_empty() || mark == Some(RunEvent::Launched);
        let is_command = (may_be_command || self.lines_since_start < EARLY_LINES) && command::is_command(line);
        if !self.is_frozen && (is_command || may_be_command && line.has(" +") && !line.starts("UVM_")) {
            if let Some(all) = command::plusargs(line) {
                self.identity.settings.set("plusargs", all);
            }
            self.identity.parameters = Some(command::add_parameters(self.identity.parameters.take(), line));
        }
        let is_verdict = match mark {
            Some(RunEvent::Stated(Statement::Failure(failure))) => failure.is_verdict,
            mark => matches!(mark, Some(RunEvent::Stated(Statement::Pass(_)) | RunEvent::Failed)),
        };
        if self.needs_every_line() || is_verdict {
            if self.identity.seed.is_none() {
                self.identity.seed = SEED.captures(line).map(|found| (NameSource::Wording, log::text(&found[1])));
            }
            if self.identity.test.is_none() {
                self.identity.test = worded_test(line).map(|name| (NameSource::Wording, name));
            }
        }
        self.lines_since_start = self.lines_since_start.saturating_add(1);
    }
}

fn argument_seed(line: &[u8]) -> &[u8] {
    let options = ["+ntb_random_seed=", "-sv_seed ", "-svseed ", "+svseed=", "+verilator+seed+"];
    let value = SEED_WORD.find(line).and_then(|_| options.iter().find_map(|option| line.cut(option)));
    let seed = value.unwrap_or_default().1.word().0.until("\"");
    // `random` leaves the choice to the tool, which then says what it chose.
    if seed.iter().any(u8::is_ascii_digit) { seed } else { b"" }
}

fn worded_test(line: &[u8]) -> Option<String> {
    line.to_ascii_lowercase().has_any(&["test", "running ", "starting "]).then_some(())?;
    let found = TEST.captures(line).or_else(|| NAMED_TEST.captures(line))?;
    let name = log::text(&found[1]);
    let starts_a_sentence =
        found.get(2).is_some_and(|next| !AFTER_A_NAME.contains(&&*log::text(next.as_bytes()).to_ascii_lowercase()))
            && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_other_thing =
        NOT_NAMES.contains(&&*name.to_ascii_lowercase()) || name.ends_with("_seq") || name.ends_with("_phase");
    (!starts_a_sentence && !is_other_thing).then_some(name)
}
