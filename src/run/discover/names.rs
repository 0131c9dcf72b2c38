//! What the name of a file or folder says about it.

use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    #[default]
    Log,
    /// A name that a tool gives its log by default, or a capture of stdout: often a copy of another log.
    Transcript,
    /// A scheduler's capture of the job's output.
    JobOutput,
    /// A text file that is a log only if a simulator wrote it.
    Text,
    BuildLog,
    Sidecar,
    Wave,
    /// What `dvlens reduce` wrote.
    Record,
}

const RECORD_SUFFIX: &str = ".dvlens.jsonl";
const PACKED: &[&str] = &["gz", "zst", "bz2", "xz"];
const VIEWERS: &[&str] =
    &["novas", "verdi", "nwave", "dve", "simvision", "indago", "verisium", "visualizer", "gtkwave", "fsdb", "webtalk"];
const TOOL_LOGS: &[&str] = &[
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
];
const BUILD_WORDS: &[&str] = &[
    "comp",
    "compile",
    "compilation",
    "build",
    "elab",
    "elaborate",
    "elaboration",
    "analyze",
    "lint",
    "vlog",
    "vlogan",
    "vcom",
    "vopt",
    "vhdlan",
    "xvlog",
    "xvhdl",
    "xelab",
    "xmvlog",
    "xmvhdl",
    "xmelab",
    "ncvlog",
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
    "vivado",
    "stdout",
    "stderr",
    "console",
    "nohup",
    "make",
];
/// What launches a regression repeats the verdicts of its runs.
const LAUNCHER_WORDS: &[&str] =
    &["regress", "regression", "nightly", "summary", "result", "results", "report", "status", "all"];
const JOB_WORDS: &[&str] = &["slurm", "lsf", "bsub", "sge", "qsub", "pbs", "job"];
const TOOL_FOLDERS: &[&str] = &[
    "csrc",
    "obj_dir",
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
    "cov_work",
    "urgReport",
    "__pycache__",
    "node_modules",
    "lost+found",
];
const TOOL_FOLDER_ENDS: &[&str] = &[".daidir", ".vdb", ".shm", ".lib++", ".bak", ".old", "exeLog"];
const PART_FOLDERS: &[&str] = &[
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
    "work",
];

fn unpacked(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, ending)| PACKED.contains(ending)).map_or(name, |parts| parts.0)
}

/// The name without its extension, and without that of its compression.
pub fn stem(name: &str) -> &str {
    let name = unpacked(name);
    name.strip_suffix(RECORD_SUFFIX).or(name.rsplit_once('.').map(|parts| parts.0)).unwrap_or(name)
}

/// `None` for clutter, and for files that are nothing to do with a run.
pub fn kind_of(name: &str) -> Option<Kind> {
    let name = name.to_ascii_lowercase();
    let (stem, extension) = unpacked(&name).rsplit_once('.').unwrap_or((unpacked(&name), ""));
    let words = || stem.split(['_', '-', '.']).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let (first, last) = (words().next()?, words().rfind(|word| !word.is_empty()).unwrap_or_default());
    let is_job_number =
        extension.len() > 1 && extension.starts_with(['o', 'e']) && extension[1..].parse::<u64>().is_ok();
    // A test may be called `build_phase_test` or `job_queue`, so one word of a longer name proves little.
    let is_only = |known: &[&str]| {
        words().all(|word| word.is_empty() || known.contains(&word) || ["dump", "out"].contains(&word))
    };
    let is_backup =
        stem.starts_with(['.', '#']) || stem.contains('.') && ["backup", "bak", "old", "prev"].contains(&last);
    match extension {
        _ if is_backup || name.starts_with('.') => None,
        "vcd" | "evcd" | "fst" | "ghw" | "fsdb" | "vpd" | "wlf" | "shm" => Some(Kind::Wave),
        _ if unpacked(&name).ends_with(RECORD_SUFFIX) => Some(Kind::Record),
        "jsonl" | "ndjson" => Some(Kind::Sidecar),
        _ if is_job_number => Some(Kind::JobOutput),
        "txt" => Some(Kind::Text),
        "" if ["transcript", "stdout", "stderr"].contains(&stem) => Some(Kind::Transcript),
        "log" | "out" | "err" | "stdout" | "stderr" | "lsf" | "transcript" => Some(match extension {
            _ if TOOL_LOGS.contains(&stem) || VIEWERS.contains(&first) && !stem.contains("test") => {
                return None;
            }
            _ if JOB_WORDS.contains(&last) => Kind::JobOutput,
            _ if BUILD_WORDS.contains(&last) => Kind::BuildLog,
            _ if LAUNCHER_WORDS.contains(&first) && is_only(LAUNCHER_WORDS) => Kind::Text,
            "log" | "transcript" if !is_only(TRANSCRIPTS) || first.is_empty() => Kind::Log,
            "log" | "transcript" | "stdout" => Kind::Transcript,
            _ => Kind::JobOutput,
        }),
        _ => None,
    }
}

pub fn is_wave_name(path: &Path) -> bool {
    path.file_name().and_then(|name| kind_of(&name.to_string_lossy())) == Some(Kind::Wave)
}

/// Cadence's waveform database is a folder.
pub fn is_wave_folder(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shm")) && is_wave_name(path)
}

/// A folder that a tool keeps for itself.
pub fn is_tool_folder(name: &str) -> bool {
    name.starts_with('.') || TOOL_FOLDERS.contains(&name) || TOOL_FOLDER_ENDS.iter().any(|end| name.ends_with(end))
}

/// A folder that holds some of the files of the run above it.
pub fn is_part(name: &str) -> bool {
    PART_FOLDERS.iter().any(|part| part.eq_ignore_ascii_case(name))
}

/// A file name that says nothing about the test.
pub fn is_generic(stem: &str) -> bool {
    let first = stem.split('.').next().unwrap_or(stem).to_ascii_lowercase();
    let common =
        ["sim", "simv", "simulate", "simulation", "run", "test", "log", "out", "output", "sidecar", "metrics", "tb"];
    let is_job = JOB_WORDS.contains(&first.trim_end_matches(|c: char| !c.is_ascii_alphabetic()));
    is_job || [&common[..], TRANSCRIPTS, BUILD_WORDS].iter().any(|list| list.contains(&&*first))
}
