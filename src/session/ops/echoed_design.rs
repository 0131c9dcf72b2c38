//! Finds the design in the compile command that a run's log echoes, or the compile log beside it.

use std::path::{Path, PathBuf};

use crate::io;
use crate::rtl::{DesignOptions, Sources};
use crate::session::Session;

/// How much of a log is searched for compile commands.
const HEAD_BYTES: u64 = 1 << 20;
/// The name of a compile log has one of these in it.
const LOG_NAMES: [&str; 9] = ["comp", "build", "elab", "vcs", "vlog", "xrun", "irun", "verilat", "transcript"];
/// A folder of many runs may have a compile log for each, and then none is known to be this run's.
const MOST_COMPILE_LOGS: usize = 8;
/// Options that take more room are replaced by `-f LOG`.
const LONGEST_LINE: usize = 120;

/// It is only ever offered to the user, since the files may have changed since the run.
pub struct EchoedDesign {
    pub log: PathBuf,
    pub design: DesignOptions,
}

impl Session {
    /// `None` unless some of the sources that the command names are there.
    pub fn echoed_design(&self) -> Option<EchoedDesign> {
        let logs = &self.pair().map(|pair| &pair.bad).or(self.run())?.logs;
        let beside = logs.first().into_iter().flat_map(|log| log.ancestors().skip(1).take(2)).flat_map(compile_logs);
        logs.iter().cloned().chain(beside).find_map(EchoedDesign::in_log)
    }
}

impl EchoedDesign {
    fn in_log(log: PathBuf) -> Option<EchoedDesign> {
        let head = io::head(&log, HEAD_BYTES).ok()?;
        let spelled_out = DesignOptions::of_commands(&String::from_utf8_lossy(&head), log.parent()?)?;
        let files =
            |design: &DesignOptions| Some(Sources::gather(design).ok()?.job().files).filter(|all| !all.is_empty());
        let whole_log = DesignOptions { file_lists: vec![log.clone()], ..DesignOptions::default() };
        // A log can be too large to be read as a list.
        let in_whole_log = files(&whole_log);
        let is_as_good = |design: &DesignOptions| match (files(design), &in_whole_log) {
            (Some(own), Some(all)) => own == *all && design.line().len() <= LONGEST_LINE,
            (own, _) => own.is_some(),
        };
        let design = spelled_out.ok().filter(is_as_good).or(in_whole_log.is_some().then_some(whole_log))?;
        Some(EchoedDesign { log, design })
    }
}

fn compile_logs(folder: &Path) -> Vec<PathBuf> {
    let is_compile_log = |name: &String| {
        let name = name.to_ascii_lowercase();
        (name.ends_with(".log") || name == "transcript") && LOG_NAMES.iter().any(|part| name.contains(part))
    };
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_compile_log);
    let mut logs: Vec<_> = names.map(|name| folder.join(name)).filter(|log| log.is_file()).collect();
    logs.sort();
    if logs.len() > MOST_COMPILE_LOGS { Vec::new() } else { logs }
}
