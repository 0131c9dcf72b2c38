//! What the name of a file or folder says about it.

use std::path::Path;

use super::left_out::LeftOutReason;
use super::other_tools;
use crate::log::bytes::ByteParsing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    #[default]
    Log,
    /// A tool's default log name, or a capture of stdout. It is often a copy of another log.
    Transcript,
    /// A scheduler's capture of the job's output.
    JobOutput,
    /// A text file that is a log only if a simulator wrote it.
    Text,
    BuildLog,
    Sidecar,
    /// An XML file, which may hold a framework's results.
    Results,
    Wave,
    /// A file written by `dvlens reduce`.
    Record,
    /// A placeholder for the log that a job did not write.
    Missing,
}

const RECORD_SUFFIX: &str = ".dvlens.jsonl";
const COMPRESSION_SUFFIXES: &[&str] = &["gz", "zst", "bz2", "xz"];
const BACKUP_WORDS: &[&str] = &["backup", "backups", "bak", "old", "prev", "orig"];
/// An extension from this list after `.log` marks a file that is derived from a log, or a lock on one.
const NOT_LOGS: &[&str] = &[
    "html", "htm", "xml", "json", "csv", "yml", "yaml", "pb", "png", "pdf", "zip", "tar", "swp", "lck", "cdslck",
    "lock", "idx",
];
const BUILD_WORDS: &[&str] =
    &["comp", "compile", "compilation", "build", "elab", "elaborate", "elaboration", "analyze", "lint"];
const COMPILERS: &[&str] = &[
    "vlog", "vlogan", "vcom", "vopt", "vhdlan", "xvlog", "xvhdl", "xelab", "xmvlog", "xmvhdl", "xmelab", "ncvlog",
    "ncelab",
];
const TRANSCRIPTS: &[&str] = &[
    "transcript",
    "xrun",
    "irun",
    "xmsim",
    "ncsim",
    "vcs",
    "vsim",
    "xsim",
    "dsim",
    "ncverilog",
    "qrun",
    "qverilog",
    "vivado",
    "stdout",
    "stderr",
    "console",
    "nohup",
    "make",
];
/// A script that launches a regression repeats the verdicts of its runs in a log with such a name.
const LAUNCHER_WORDS: &[&str] =
    &["regress", "regression", "nightly", "summary", "result", "results", "report", "status", "all"];
const JOB_WORDS: &[&str] = &["slurm", "lsf", "bsub", "sge", "qsub", "pbs", "job"];
const TOOL_FOLDERS: &[&str] = &[
    "csrc",
    "xcelium.d",
    "INCA_libs",
    "AN.DB",
    "DVEfiles",
    "verdiLog",
    "novasLog",
    "nWaveLog",
    "vfastLog",
    "xsim.dir",
    "dsim_work",
    "qrun.out",
    "jgproject",
    "cov_work",
    "urgReport",
    "__pycache__",
    "node_modules",
    "site-packages",
    "CMakeFiles",
    "lost+found",
];
const TOOL_FOLDER_ENDS: &[&str] =
    &[".daidir", ".vdb", ".shm", ".lib++", "exeLog", ".runs", ".cache", ".hw", ".ip_user_files"];
const SUBFOLDERS_OF_A_RUN: &[&str] = &[
    "log",
    "logs",
    "wave",
    "waves",
    "waveforms",
    "dump",
    "dumps",
    "sidecar",
    "sidecars",
    "metrics",
    "sim",
    "out",
    "output",
    "latest",
    "compile",
    "build",
    "sim_build",
    "obj_dir",
    "work",
];

/// The sequences of letters in a name.
pub fn words_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// Whether `word` is in `list`, whose words are separated by blanks. Letter case is ignored.
pub fn is_among(list: &str, word: &str) -> bool {
    word.as_bytes().is_among(list)
}

/// Whether a log is named as a monitor's or a tracer's file, which a simulation writes beside its own log.
pub fn is_side_file(stem: &str) -> bool {
    let listed = "trace tracer dump mem memory mon monitor agent commit debug dbg output data regs golden stim sb scoreboard checker sdf";
    words_of(stem).any(|word| is_among(listed, word))
}

/// Whether a log is named as a processor's list of executed instructions, such as `trace_core_0.log`.
pub fn is_instruction_trace(stem: &str) -> bool {
    words_of(stem).any(|word| is_among("trace tracer rvfi spike", word)) && !stem.contains("test")
}

/// Whether the name is one under which a job's script stores its verdict.
pub fn is_status_file(stem: &str) -> bool {
    is_among("result results status verdict", stem)
}

pub fn without_compression_suffix(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, ending)| COMPRESSION_SUFFIXES.contains(ending)).map_or(name, |parts| parts.0)
}

/// The name without its extension, and without that of its compression.
pub fn stem(name: &str) -> &str {
    let name = without_compression_suffix(name);
    let stem = name.strip_suffix(RECORD_SUFFIX).or(name.rsplit_once('.').map(|parts| parts.0)).unwrap_or(name);
    stem.strip_suffix(".log").unwrap_or(stem)
}

/// `None` for backups, other tools' logs and files that have nothing to do with a run.
pub fn kind_of(name: &str) -> Option<FileKind> {
    let name = name.to_ascii_lowercase();
    let (stem, extension) =
        without_compression_suffix(&name).rsplit_once('.').unwrap_or((without_compression_suffix(&name), ""));
    let words = || stem.split(['_', '-', '.']).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let (first, last) = (words().next()?, words().rfind(|word| !word.is_empty()).unwrap_or_default());
    let is_job_number =
        extension.len() > 1 && extension.starts_with(['o', 'e']) && extension[1..].parse::<u64>().is_ok();
    // A test may be called `build_phase_test` or `job_queue`, so one word of a longer name proves little.
    let is_only = |known: &[&str]| {
        words().all(|word| word.is_empty() || known.contains(&word) || ["dump", "out"].contains(&word))
    };
    let is_backup = stem.starts_with(['.', '#'])
        || stem.contains('.') && BACKUP_WORDS.contains(&last)
        || name.ends_with('~')
        || BACKUP_WORDS.contains(&extension);
    match extension {
        _ if is_backup || name.starts_with('.') => None,
        "vcd" | "evcd" | "fst" | "ghw" | "fsdb" | "vpd" | "wlf" | "shm" => Some(FileKind::Wave),
        _ if without_compression_suffix(&name).ends_with(RECORD_SUFFIX) => Some(FileKind::Record),
        "jsonl" | "ndjson" => Some(FileKind::Sidecar),
        _ if is_job_number => Some(FileKind::JobOutput),
        "xml" | "none" => Some(FileKind::Results),
        "txt" | "rpt" | "res" | "result" | "lst" => Some(FileKind::Text),
        "" if ["transcript", "stdout", "stderr"].contains(&stem) => Some(FileKind::Transcript),
        "" if words().any(|word| ["log", "transcript", "output"].contains(&word)) || is_status_file(stem) => {
            Some(FileKind::Text)
        }
        "log" | "out" | "err" | "stdout" | "stderr" | "lsf" | "transcript" => Some(match extension {
            _ if other_tools::is_helper_log(stem) => return None,
            _ if JOB_WORDS.contains(&last) => FileKind::JobOutput,
            _ if BUILD_WORDS.contains(&last) || COMPILERS.contains(&first) || COMPILERS.contains(&last) => {
                FileKind::BuildLog
            }
            _ if LAUNCHER_WORDS.contains(&first) && is_only(LAUNCHER_WORDS) => FileKind::Text,
            "log" | "transcript" if !is_only(TRANSCRIPTS) || first.is_empty() => FileKind::Log,
            "log" | "transcript" | "stdout" => FileKind::Transcript,
            _ => FileKind::JobOutput,
        }),
        _ if stem.ends_with(".log") && !NOT_LOGS.contains(&extension) => kind_of(stem),
        _ => None,
    }
}

/// The reason for leaving out a file that has no kind but still looks like a log.
pub fn why_left_out(name: &str) -> Option<LeftOutReason> {
    let name = name.to_ascii_lowercase();
    let mut extensions = without_compression_suffix(&name).trim_end_matches(['~', '#']).split('.');
    let (first, last) = (extensions.next()?, extensions.clone().next_back());
    let is_log = first == "transcript" || extensions.any(|extension| ["log", "out"].contains(&extension));
    let reason = if other_tools::is_helper_log(stem(&name)) { LeftOutReason::OtherTool } else { LeftOutReason::Backup };
    let is_its_text = last.is_none_or(|last| ["log", "out"].contains(&last) || BACKUP_WORDS.contains(&last));
    (is_log && is_its_text && (!first.is_empty() || name == ".log")).then_some(reason)
}

/// The simulator whose log has this name by default.
pub fn simulator_of(stem: &str) -> Option<&'static str> {
    let simulators = [
        &["xrun", "xmsim"][..],
        &["irun", "ncsim", "ncverilog"],
        &["vcs", "simv"],
        &["vsim", "transcript", "qrun"],
        &["xsim", "vivado"],
        &["dsim"],
    ];
    simulators.into_iter().find(|names| names.contains(&stem)).map(|names| names[0])
}

/// Whether the name is that of a regression's report or notes.
pub fn is_summary_name(stem: &str) -> bool {
    let is_listed = |word: &str| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        ["regress", "regression", "summary", "report", "rep", "readme", "notes", "status"]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(word))
    };
    stem.split(['_', '-', '.']).any(is_listed) && !stem.ends_with("test")
}

/// A test may be called `flash_backup`, so such a name counts only if `has_sibling` finds a folder called `flash`.
pub fn is_backup_folder(name: &str, has_sibling: impl Fn(&str) -> bool) -> bool {
    let is_backup = |word: &str| is_among("backup backups bak", word);
    let original = name.rsplit_once(['_', '-']).filter(|(_, last)| is_backup(last));
    // A folder called `old` alone may be last night's regression.
    words_of(name).all(is_backup) && words_of(name).next().is_some()
        || name.ends_with(".bak")
        || name.ends_with(".old")
        || original.is_some_and(|(original, _)| has_sibling(original))
}

/// Whether the folder holds reports on the runs above it.
pub fn is_for_reports(name: &str) -> bool {
    [
        "result",
        "results",
        "report",
        "reports",
        "junit",
        "test-results",
        "test_results",
        "artifacts",
        "vunit_out",
        "test_output",
    ]
    .contains(&name)
}

pub fn is_wave_name(path: &Path) -> bool {
    path.file_name().and_then(|name| kind_of(&name.to_string_lossy())) == Some(FileKind::Wave)
}

/// Cadence's waveform database is a folder.
pub fn is_wave_folder(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shm")) && is_wave_name(path)
}

/// Whether the folder holds a tool's internal files.
pub fn is_tool_folder(name: &str) -> bool {
    name.starts_with(['.', '@'])
        || TOOL_FOLDERS.contains(&name)
        || TOOL_FOLDER_ENDS.iter().any(|end| name.ends_with(end))
}

/// Whether the folder holds some of the files of the run above it, as `logs/` does.
pub fn is_subfolder_of_a_run(name: &str) -> bool {
    SUBFOLDERS_OF_A_RUN.iter().any(|part| part.eq_ignore_ascii_case(name))
}

/// Whether the file name says nothing about the test, as with `sim.log`.
pub fn is_default_name(stem: &str) -> bool {
    let first = stem.split('.').next().unwrap_or(stem).to_ascii_lowercase();
    let common =
        ["sim", "simv", "simulate", "simulation", "run", "test", "log", "out", "output", "sidecar", "metrics", "tb"];
    let is_job = JOB_WORDS.contains(&first.trim_end_matches(|c: char| !c.is_ascii_alphabetic()));
    is_job || [&common[..], TRANSCRIPTS, BUILD_WORDS, COMPILERS].iter().any(|list| list.contains(&&*first))
}
