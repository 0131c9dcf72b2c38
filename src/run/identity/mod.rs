//! A run's test and seed: from the tool's own lines, else from an early message, else from the path.

use std::path::{Component, Path};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use crate::log::bytes::Bytes;
use crate::log::{self, Mark};
use crate::run::Fields;
use crate::run::discover::names;
use crate::run::verdict::evidence::filled;

/// How many lines are early, after the top of the log or the start of a simulation.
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

static SEED_WORD: LazyLock<Finder> = LazyLock::new(|| Finder::new("seed"));
static SEED: LazyLock<Regex> = LazyLock::new(|| {
    let filler = r"(?:[ _](?:is|was|used|value|set|to|of|for|this|the|run|test|number))*";
    log::pattern(&format!(r#"(?i)seed{filler}[ \t=:#"'(>-]+((?:0x|\d*'[hd])[0-9a-f_]+|-?\d+|[0-9a-f]{{8,}})\b"#))
});
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    let noun = r"test(?:[ _]?(?:name|case))?";
    let verb = "(?:running|starting|start of|start|begin|beginning|executing|selected)";
    log::pattern(&format!(
        r#"(?i)(?:(?:\b|uvm_){noun}(?: is | *[=:] *)|\b{verb} {noun}:? +)["']?([a-z_]\w*(?:[.-]\w+)*)( [a-z]+ [a-z])?"#
    ))
});
static NAMED_TEST: LazyLock<Regex> =
    LazyLock::new(|| log::pattern(r#"(?i)\b(?:running|starting|executing|test):? +["']?([a-z]\w*_\w+)"#));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Tool,
    Wording,
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub test: Option<(Origin, String)>,
    pub seed: Option<(Origin, String)>,
    /// Every test that a framework started in the file.
    pub tests: Vec<String>,
    /// A sidecar's `run`.
    pub run: Option<String>,
    /// The rest of a sidecar's run record, and `plusargs` from an echoed command line.
    pub settings: Fields,
}

/// Gathers an [`Identity`] line by line.
#[derive(Default)]
pub struct Listener {
    pub identity: Identity,
    heard: u32,
    /// Something has failed, and a later test in the same log is not the one to name.
    frozen: bool,
}

impl Listener {
    #[inline]
    pub fn is_satisfied(&self) -> bool {
        self.identity.test.is_some() && self.identity.seed.is_some()
    }

    /// Whether even routine lines are of interest.
    #[inline]
    pub fn is_listening(&self) -> bool {
        self.heard < EARLY_LINES && !self.is_satisfied()
    }

    pub fn freeze(&mut self) {
        self.frozen = true;
    }

    pub fn hear(&mut self, line: &[u8], mark: Option<Mark>) {
        let (mut test, mut seed) = (line.past("+UVM_TESTNAME=").word().0.until("\"").until("'"), argument_seed(line));
        match mark {
            Some(Mark::Opened(name) | Mark::InSuite(name)) => {
                (test, self.heard) = (name, 0);
                self.identity.tests.extend(filled(name));
            }
            Some(Mark::Launched) => self.heard = 0,
            Some(Mark::Seed(stated)) => seed = stated,
            _ => {}
        }
        for (slot, stated) in [(&mut self.identity.test, test), (&mut self.identity.seed, seed)] {
            let is_open = !self.frozen || slot.as_ref().is_none_or(|known| known.0 != Origin::Tool);
            if is_open && stated.first().is_some_and(|byte| !b"<$".contains(byte)) {
                *slot = Some((Origin::Tool, log::text(stated)));
            }
        }
        let may_be_command = !test.is_empty() || !seed.is_empty() || matches!(mark, Some(Mark::Launched));
        if may_be_command
            && !self.frozen
            && let Some(all) = line.has(" +").then(|| plusargs(line)).flatten()
        {
            self.identity.settings.set("plusargs", all);
        }
        let is_verdict = matches!(mark, Some(Mark::Passed(_) | Mark::Failed | Mark::CheckFailed));
        if self.is_listening() || is_verdict {
            if self.identity.seed.is_none() {
                self.identity.seed = SEED.captures(line).map(|found| (Origin::Wording, log::text(&found[1])));
            }
            if self.identity.test.is_none() {
                self.identity.test = worded_test(line).map(|name| (Origin::Wording, name));
            }
        }
        self.heard = self.heard.saturating_add(1);
    }
}

/// `+NAME=VALUE` and `+NAME`, apart from those that name the test or the seed, or that only a compiler reads.
fn plusargs(line: &[u8]) -> Option<serde_json::Value> {
    let line = log::borrowed_text(line);
    let arguments = line.split_whitespace().filter_map(|word| word.trim_matches('"').strip_prefix('+'));
    let is_setting = |(name, _): &(&str, &str)| {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name && *name != "UVM_TESTNAME" && !name.to_ascii_lowercase().contains("seed")
    };
    let settings = arguments.map(|word| word.split_once('=').unwrap_or((word, "true"))).filter(is_setting);
    let mut settings = settings.peekable();
    settings.peek().is_some().then(|| settings.collect())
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
    let starts_a_sentence = found.get(2).is_some() && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_other_thing =
        NOT_NAMES.contains(&&*name.to_ascii_lowercase()) || name.ends_with("_seq") || name.ends_with("_phase");
    (!starts_a_sentence && !is_other_thing).then_some(name)
}

/// The test and seed that a path spells, as in `dma/17/sim.log`, `dma.17.log`, `dma_seed17/` or `0.dma.17/latest/`.
pub fn from_path(path: &Path) -> (Option<String>, Option<String>) {
    // The answer must not depend on where dvlens was started.
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let path = if climbs { path.canonicalize() } else { std::path::absolute(path) }.unwrap_or_else(|_| path.to_owned());
    let path = path.to_string_lossy();
    let path = Path::new(&*path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let own = Some(names::stem(&name)).filter(|stem| !names::is_generic(stem));
    let folders = path.ancestors().skip(1).filter_map(|folder| folder.file_name()?.to_str());
    let mut parts = own.into_iter().chain(folders.filter(|folder| !names::is_part(folder)));
    let Some(nearest) = parts.next() else { return (None, None) };
    let (test, seed) = match (split_seed(nearest), parts.next()) {
        (Some(("", seed)), above) => (above, Some(seed)),
        (Some((test, seed)), _) => (Some(test), Some(seed)),
        // A log named after its test, in a folder named after the test's seed.
        (None, Some(above)) if own.is_some() => match split_seed(above) {
            Some((test, seed)) if test == nearest || above.starts_with("seed") || parts.next() == Some(nearest) => {
                (Some(nearest), Some(seed))
            }
            _ => (Some(nearest), None),
        },
        (None, _) => (Some(nearest), None),
    };
    (test.map(str::to_owned), seed.map(str::to_owned))
}

/// What stands before a final number, and the number.
pub fn split_seed(name: &str) -> Option<(&str, &str)> {
    const SEPARATORS: [char; 5] = ['.', '_', '-', '=', '@'];
    let before = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let seed = Some(&name[before.len()..]).filter(|seed| !seed.is_empty())?;
    let labelled = |label| {
        let rest = before.trim_end_matches(SEPARATORS).strip_suffix(label)?;
        (rest.is_empty() || rest.ends_with(SEPARATORS)).then_some(rest)
    };
    let test = labelled("seed").or_else(|| labelled("s")).unwrap_or(before);
    (test.is_empty() || test.ends_with(SEPARATORS)).then_some(())?;
    let test = test.trim_end_matches(SEPARATORS);
    // dvsim puts a count first.
    let counted = test.split_once('.').filter(|(count, _)| count.bytes().all(|byte| byte.is_ascii_digit()));
    Some((counted.map_or(test, |parts| parts.1), seed))
}
