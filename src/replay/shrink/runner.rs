//! Plays one plan in one folder, under the bare harness or in the user's testbench, here or through a launcher.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use memchr::memmem;

use super::ShrinkOptions;
use super::failure::{self, TrialEnding};
use crate::io::Progress;
use crate::replay::simulate::harness;
use crate::replay::simulate::process::{self, error_excerpt};
use crate::replay::{Dump, Plan, ReplayError, Script, Simulation};

pub const LOG: &str = "sim.log";
const PLAN: &str = "candidate.toml";
/// Triage does not take this for a log.
const RAW_LOG: &str = ".output";
/// The exit codes with which a shell or a launcher reports that a signal ended its program.
const SIGNAL_CODES: std::ops::Range<i32> = 129..160;

pub enum Runner {
    Bare(Simulation),
    Testbench(Vec<OsString>),
}

/// Where and for how long a simulation runs.
#[derive(Clone, Copy)]
pub struct TrialSite<'a> {
    pub folder: &'a Path,
    pub options: &'a ShrinkOptions,
    pub limit: Duration,
    pub progress: &'a Progress,
}

/// A testbench runs in a folder of its own, so the words that name files here are made absolute.
pub fn anchored(words: &[String]) -> Vec<OsString> {
    let anchor = |(index, word): (usize, &String)| {
        let is_file = Path::new(word).is_file() && (index > 0 || word.contains('/'));
        std::path::absolute(word).ok().filter(|_| is_file).map_or_else(|| word.into(), PathBuf::into_os_string)
    };
    words.iter().enumerate().map(anchor).collect()
}

pub fn wave(folder: &Path) -> PathBuf {
    folder.join(Simulation::WAVE)
}

impl Runner {
    pub fn play(&self, script: &Script, dump: Dump, site: TrialSite) -> Result<TrialEnding, ReplayError> {
        let folder = site.folder;
        fs::create_dir_all(folder).map_err(ReplayError::at(folder))?;
        let (command, dump) = match self {
            Runner::Bare(simulation) => (simulation.prepare(script, folder, dump)?, dump),
            Runner::Testbench(words) => (testbench_command(words, script.plan, folder)?, Dump::On),
        };
        Ok(match site.run(command, harness::TOP, script.plan)? {
            // A testbench that ignored the plan ran its own test, which fails whatever the candidate.
            _ if dump == Dump::On && folder.join(LOG).is_file() && !wave(folder).is_file() => {
                TrialEnding::Broken(format!("nothing was replayed:\n{}", error_excerpt(&folder.join(LOG))))
            }
            ending => ending,
        })
    }
}

fn testbench_command(words: &[OsString], plan: &Plan, folder: &Path) -> Result<Command, ReplayError> {
    let (saved, mut words) = (folder.join(PLAN), words.iter());
    // The outputs of a good build, and of most candidates, are expected to differ from the recording.
    let mut plan = plan.clone();
    plan.inputs_only = true;
    plan.save(&saved)?;
    let plusarg = |name: &str, path: &Path| OsString::from_iter([name.as_ref(), path.as_os_str()]);
    let mut command = Command::new(words.next().ok_or_else(|| ReplayError::Plan("the command is empty".into()))?);
    command.args(words).args([plusarg("+W2S_REPLAY=", &saved), plusarg("+W2S_OUT=", folder)]);
    // A testbench writes files by fixed names, and one of them may well be the recording's.
    command.current_dir(folder);
    command.env("DVLENS_PLAN", &saved).env("DVLENS_OUT", folder).env("DVLENS_ORIGIN", std::env::current_dir()?);
    Ok(command)
}

impl TrialSite<'_> {
    /// `top` is the module that holds the design as `dut`.
    pub fn run(&self, inner: Command, top: &str, plan: &Plan) -> Result<TrialEnding, ReplayError> {
        let mut words = anchored(&self.options.launcher);
        words.extend([inner.get_program()].into_iter().chain(inner.get_args()).map(OsString::from));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        if let Some(folder) = inner.get_current_dir() {
            command.current_dir(folder).env("PWD", folder);
        }
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let (raw, log) = (self.folder.join(RAW_LOG), self.folder.join(LOG));
        let Some(status) = process::run(command, &raw, self.limit, self.progress, || ())? else {
            return Ok(TrialEnding::Broken(format!("it ran past its time limit of {:.0?}; see --timeout", self.limit)));
        };
        rename_instance(&raw, &log, top, plan).map_err(ReplayError::at(&log))?;
        if status.signal().is_some() || status.code().is_some_and(|code| SIGNAL_CODES.contains(&code)) {
            return Ok(TrialEnding::Broken(format!("it crashed ({status}):\n{}", error_excerpt(&log))));
        }
        Ok(match failure::of_logs(self.folder, &self.options.judging, self.progress)? {
            TrialEnding::Passed if !status.success() => TrialEnding::Broken(format!("it ended with {status}")),
            ending => ending,
        })
    }
}

pub fn recorded_instance(plan: &Plan) -> &str {
    plan.design.dut.as_deref().map_or("dut", |dut| dut.trim_start_matches("TOP."))
}

/// Gives the design the path that it had in the recording, so that its assertion falls into the regression's bucket.
fn rename_instance(raw: &Path, log: &Path, top: &str, plan: &Plan) -> io::Result<()> {
    let own = format!("{top}.dut");
    let recorded = recorded_instance(plan);
    let (finder, mut out) = (memmem::Finder::new(&own), BufWriter::new(File::create(log)?));
    for line in BufReader::new(File::open(raw)?).split(b'\n') {
        let mut line = line?;
        for start in finder.find_iter(&line).collect::<Vec<_>>().into_iter().rev() {
            line.splice(start..start + own.len(), recorded.bytes());
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    out.into_inner()?;
    fs::remove_file(raw)
}
