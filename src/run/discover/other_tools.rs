//! Recognises the logs of tools other than simulators, whose errors say nothing about a test.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::layout::{name_of, stem_of};
use super::names::{self, is_among, words_of};
use crate::io::{InputError, Source};
use crate::run::verdict::evidence::{FileEvidence, RunEnd};

/// A tool's banner appears within this many bytes of the start.
const HEAD: usize = 2 << 10;

/// The banners of tools for synthesis, layout, timing, equivalence, proof, lint and coverage, separated by commas.
const BANNERS: &str = "Innovus,Genus(TM),Encounter(R),Tempus(TM),Voltus,Joules,CONFORMAL,Conformal,Virtuoso,Jasper,\
    Design Compiler,DC Professional,dc_shell,PrimeTime,pt_shell,IC Compiler,Fusion Compiler,Formality,SpyGlass,TetraMAX,\
    Synplify,Calibre,Tessent,Running Quartus,Quartus Prime,Quartus II,synth_design,link_design,route_design,launch_runs,\
    open_hw_manager,Yosys ,yosys --,OpenLane,OpenROAD,OpenSTA,nextpnr,Lattice Diamond,Unified Report Generator,\
    URG Version,0:00:00  Solver: , vcover ,TOOL:\timc,This is pdfTeX,This is XeTeX";
/// The names of logs that simulators and their helper programs leave in every folder.
const HELPER_LOGS: &str = "urg imc mdv vcover vcp_cmd xsimkernel xsimcrash tr_db cm ucli turbo sysprogressp sxcmd ncprotect xmprotect href command filenames runme";
/// These count as the first word of a name.
const VIEWERS: &str = "novas verdi nwave dve simvision indago verisium visualizer gtkwave fsdb webtalk";
/// These count anywhere in the name of a log or its folder.
const TOOLS: &str =
    "innovus genus tempus encounter quartus yosys openroad openlane nextpnr spyglass formality joules cmake";
/// These count only as the last word of a name, because a test may be called `merge_sort` or `dc_offset`.
const STEPS: &str = "lec dc icc syn synth synthesis pnr apr fit fitter sta drc lvs layout cov coverage merge command spike objdump gcc pip";

/// Whether another tool wrote this log, in which no simulator's lines were found.
pub fn wrote(source: &Source, log: &FileEvidence) -> Result<bool, InputError> {
    static FINDER: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(BANNERS.split(',')).expect("a few short literals"));
    let stem = stem_of(log);
    // A flow may synthesise first and simulate then, and a test's folder may be called `cov`.
    if log.built || log.has_test_verdict || names::is_default_name(&stem) && stem != "vivado" {
        return Ok(false);
    }
    let is_its_name = |name: &str| {
        let is_listed = words_of(name).any(|word| is_among(TOOLS, word))
            || words_of(name).next_back().is_some_and(|last| is_among(STEPS, last));
        is_listed && !name.contains("test")
    };
    let has_its_name =
        is_its_name(&stem) || log.path.ancestors().skip(1).take(2).any(|folder| is_its_name(&name_of(folder)));
    let shows_a_test = log.end != RunEnd::Unknown || log.identity.test.is_some();
    Ok(has_its_name && !shows_a_test || FINDER.is_match(source.slice(0, HEAD, &mut Vec::new())?))
}

/// Whether the name is that of a viewer's or a helper program's log. A simulation in the log overrides this.
pub fn is_helper_log(stem: &str) -> bool {
    let is_viewers = words_of(stem).next().is_some_and(|first| is_among(VIEWERS, first)) && !stem.contains("test");
    is_among(HELPER_LOGS, stem) || stem.starts_with("hs_err_pid") || is_viewers
}
