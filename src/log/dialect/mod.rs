//! The message formats of simulators and frameworks, with one file for each. The format is recognised line by line,
//! because tools nest: cocotb runs inside Questa, and UVM inside every simulator.

mod bench;
pub(super) mod body;
mod framework;
mod scheduler;
mod shell;
mod simulator;
mod tagged;
mod tcl;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

pub use bench::leading_time;
pub use framework::uvm::{SUMMARY_ID, is_routine};
pub use simulator::riviera::without_subsystem;

use super::message::Line;

/// A dialect reads a line only if the line starts with one of its `initials` or contains one of its `keywords`.
struct Dialect {
    /// The first characters of the lines that it recognises by their start.
    initials: &'static str,
    /// Text that marks its other lines. A keyword shorter than four bytes slows every search.
    keywords: &'static [&'static str],
    read: for<'a> fn(&'a [u8]) -> Option<Line<'a>>,
}

/// The first dialect that recognises a line wins, so the least specific come last.
const DIALECTS: &[Dialect] = &[
    framework::uvm::DIALECT,
    framework::cocotb::DIALECT,
    framework::osvvm::DIALECT,
    framework::uvvm::DIALECT,
    framework::vunit::DIALECT,
    simulator::nvc::DIALECT,
    simulator::questa::DIALECT,
    simulator::vcs::DIALECT,
    simulator::xcelium::DIALECT,
    simulator::riviera::DIALECT,
    simulator::xsim::DIALECT,
    simulator::dsim::DIALECT,
    simulator::verilator::DIALECT,
    tagged::DIALECT,
    tcl::DIALECT,
    scheduler::DIALECT,
    simulator::ghdl::DIALECT,
    simulator::icarus::DIALECT,
    shell::DIALECT,
    bench::DIALECT,
];

/// For each first byte, a bit for each dialect to ask.
static BY_INITIAL: [u32; 256] = {
    let (mut table, mut dialect) = ([0; 256], 0);
    while dialect < DIALECTS.len() {
        let mut initials = DIALECTS[dialect].initials.as_bytes();
        while let [initial, rest @ ..] = initials {
            table[*initial as usize] |= 1 << dialect;
            initials = rest;
        }
        dialect += 1;
    }
    table
};

static KEYWORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let keywords: BTreeSet<_> = DIALECTS.iter().flat_map(|dialect| dialect.keywords).collect();
    // Leftmost matching is the kind that has a vectorised search.
    let mut builder = AhoCorasick::builder();
    builder.match_kind(aho_corasick::MatchKind::LeftmostFirst).build(keywords).expect("a few short literals")
});

/// What a line is, given its [`content`](super::line::content).
#[inline]
pub fn recognise(line: &[u8]) -> Option<Line<'_>> {
    if line.starts_with(b"UVM_") { framework::uvm::read(line) } else { ask_dialects(line) }
}

fn ask_dialects(line: &[u8]) -> Option<Line<'_>> {
    let mut by_initial = BY_INITIAL[usize::from(*line.first()?)];
    while by_initial != 0 {
        if let found @ Some(_) = (DIALECTS[by_initial.trailing_zeros() as usize].read)(line) {
            return found;
        }
        by_initial &= by_initial - 1;
    }
    KEYWORDS.find(line)?;
    DIALECTS.iter().filter(|dialect| !dialect.keywords.is_empty()).find_map(|dialect| (dialect.read)(line))
}

/// Compiles one of dvlens's own patterns for matching bytes.
pub fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("a pattern in the source")
}
