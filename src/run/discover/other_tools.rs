//! Knows the logs of tools that do not simulate, whose errors say nothing about a test.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::layout::{name_of, stem_of};
use super::names;
use crate::input::{InputError, Source};
use crate::run::verdict::evidence::{End, Evidence};

/// A banner stands within this much of the start.
const HEAD: usize = 2 << 10;

/// Synthesis, layout, timing, equivalence, lint and coverage.
const BANNERS: &[&str] = &[
    "Innovus",
    "Genus(TM)",
    "Encounter(R)",
    "Tempus(TM)",
    "Voltus",
    "CONFORMAL",
    "Conformal",
    "Virtuoso",
    "Jasper",
    "Design Compiler",
    "DC Professional",
    "dc_shell",
    "PrimeTime",
    "pt_shell",
    "IC Compiler",
    "Fusion Compiler",
    "Formality",
    "SpyGlass",
    "TetraMAX",
    "Synplify",
    "Calibre",
    "Tessent",
    "Running Quartus",
    "Quartus Prime",
    "Quartus II",
    "synth_design",
    "link_design",
    "route_design",
    "Yosys ",
    "Joules",
    "OpenLane",
    "open_hw_manager",
    "launch_runs",
    "yosys --",
    "OpenROAD",
    "OpenSTA",
    "nextpnr",
    "Lattice Diamond",
    "Unified Report Generator",
    "URG Version",
    " vcover ",
    "TOOL:\timc",
    "This is pdfTeX",
    "This is XeTeX",
];
/// Their logs' usual names.
const NAMES: &[&str] = &[
    "urg",
    "imc",
    "mdv",
    "vcover",
    "vcp_cmd",
    "xsimkernel",
    "xsimcrash",
    "tr_db",
    "cm",
    "ucli",
    "turbo",
    "sysprogressp",
    "href",
    "command",
    "filenames",
    "runme",
];
const VIEWERS: &[&str] =
    &["novas", "verdi", "nwave", "dve", "simvision", "indago", "verisium", "visualizer", "gtkwave", "fsdb", "webtalk"];
/// As the first or last word of a name. A test may be called so too, which its log then shows.
const WORDS: &[&str] = &[
    "innovus",
    "genus",
    "tempus",
    "encounter",
    "quartus",
    "yosys",
    "openroad",
    "nextpnr",
    "spyglass",
    "formality",
    "lec",
    "dc",
    "icc",
    "syn",
    "synth",
    "synthesis",
    "pnr",
    "apr",
    "fit",
    "fitter",
    "sta",
    "drc",
    "lvs",
    "cov",
    "coverage",
    "merge",
    "command",
    "openlane",
    "joules",
    "layout",
    "spike",
    "objdump",
    "gcc",
    "pip",
    "cmake",
];

/// For a log that no simulator has marked.
pub fn wrote(source: &Source, log: &Evidence) -> Result<bool, InputError> {
    static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| AhoCorasick::new(BANNERS).expect("a few short literals"));
    let folders = log.path.ancestors().skip(1).take(2).map(|folder| name_of(folder).to_ascii_lowercase());
    let has_its_name = || folders.chain([stem_of(log).to_ascii_lowercase()]).any(|name| may_be_its_log(&name));
    let has_its_name =
        log.end == End::Unknown && log.identity.test.is_none() && !is_simulators_name(log) && has_its_name();
    Ok(!log.built && (has_its_name || FINDER.is_match(source.slice(0, HEAD, &mut Vec::new())?)))
}

/// A test may well have a folder called `cov` or `sync`, with a simulator's log in it.
fn is_simulators_name(log: &Evidence) -> bool {
    names::is_generic(&stem_of(log)) && stem_of(log) != "vivado"
}

/// Whether a log with this stem, in lower case, is such a tool's whatever it holds.
pub fn is_its_log(stem: &str) -> bool {
    let first = stem.split(['_', '-', '.']).next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    NAMES.contains(&stem) || stem.starts_with("hs_err_pid") || VIEWERS.contains(&first) && !stem.contains("test")
}

/// Whether it is such a tool's unless a simulation shows in it.
fn may_be_its_log(stem: &str) -> bool {
    let mut words = stem
        .split(['_', '-', '.'])
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()))
        .filter(|word| !word.is_empty());
    let is_listed =
        |word: Option<&str>| word.is_some_and(|word| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word)));
    !stem.contains("test") && (is_listed(words.next()) || is_listed(words.next_back()))
}
