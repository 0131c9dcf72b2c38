//! Builds the harness around a design once, and plays tapes into it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use tempfile::TempDir;

use super::{Plan, Reel, ReplayError, Script, States, Target, harness, verilog};
use crate::config;
use crate::design::{DesignOptions, Sources};
use crate::input::Progress;
use crate::sim::{Kit, Simulator};

const VERILATOR_OPTIONS: &str = "--binary --assert --trace-vcd --trace-underscore --trace-max-width 1048576 \
    --relative-includes --x-assign 0 --x-initial 0 -Wno-fatal -Wno-lint -Wno-style --quiet -o simulation";
/// Verilator otherwise stops at the first `$error`, which no other simulator does.
const ERROR_LIMIT: &str = "+verilator+error+limit+1000000";
const SHOWN_LINES: usize = 6;

pub struct Simulation {
    simulator: Simulator,
    program: PathBuf,
    pub target: Target,
}

/// Builds a testbench around some sources.
pub(super) struct Compiler<'a> {
    pub simulator: Simulator,
    pub sources: Sources,
    /// Runs a command, with its output in a log.
    pub run: &'a (dyn Fn(Command, &Path) -> Result<ExitStatus, ReplayError> + Sync),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dump {
    Off,
    On,
}

impl Simulation {
    pub const WAVE: &str = "replay.vcd";
    pub const LOG: &str = "replay.log";
    const TAPE: &str = "replay.tape";

    /// In `folder`, where Verilator reuses what has not changed since an earlier build.
    pub fn build(
        plan: &Plan,
        reel: &Reel,
        simulator: Simulator,
        folder: &Path,
        progress: &Progress,
    ) -> Result<Simulation, ReplayError> {
        let run = &|command, log: &Path| run_logged(command, log, progress, || ());
        Compiler { simulator, sources: Compiler::sources(&plan.design)?, run }.harness(plan, reel, folder)
    }

    pub(super) fn command(&self) -> Command {
        let mut command =
            Command::new(if self.simulator == Simulator::Icarus { Path::new("vvp") } else { &self.program });
        match self.simulator {
            Simulator::Icarus => command.arg("-n").arg(&self.program),
            _ => command.arg(ERROR_LIMIT),
        };
        command
    }

    /// Writes the script's tape into `folder`, and gives the command that plays it. That runs in the working folder,
    /// where the design may look for its memory images.
    pub fn prepare(&self, script: &Script, folder: &Path, dump: Dump) -> Result<Command, ReplayError> {
        let folder = &std::path::absolute(folder).map_err(ReplayError::at(folder))?;
        script.save_tape(self.target, &folder.join(Self::TAPE))?;
        // An old waveform must not be taken for that of a simulation which never started.
        let wave = folder.join(Self::WAVE);
        wave.exists().then(|| fs::remove_file(&wave)).transpose().map_err(ReplayError::at(&wave))?;
        let mut command = self.command();
        // Icarus takes only printable ASCII for a file's name, and would write over any dump.vcd in place of another.
        let is_plain =
            |path: &&Path| path.as_os_str().as_encoded_bytes().iter().all(|byte| (b' '..=b'~').contains(byte));
        let below_here = std::env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok());
        let named = [folder.as_path()].into_iter().chain(below_here).find(is_plain).unwrap_or_else(|| {
            command.current_dir(folder);
            Path::new("")
        });
        command.arg(format!("+dvlens_tape={}", named.join(Self::TAPE).display()));
        command.args((dump == Dump::On).then(|| format!("+dvlens_dump={}", named.join(Self::WAVE).display())));
        Ok(command)
    }

    /// Leaves [`Simulation::WAVE`] and [`Simulation::LOG`] in `folder`. A design may well stop its simulation, so only
    /// a missing waveform is an error.
    pub fn play(&self, script: &Script, folder: &Path, progress: &Progress) -> Result<(), ReplayError> {
        let (wave, log) = (folder.join(Self::WAVE), folder.join(Self::LOG));
        let command = self.prepare(script, folder, Dump::On)?;
        let (end, mut counted) = (self.target.tick.ticks(script.tick().time(script.end)), 0);
        progress.expect(PARTS);
        let status = run_logged(command, &log, progress, || {
            let reached = last_time(&wave).map_or(0, |time| time / end.div_ceil(PARTS).max(1)).clamp(counted, PARTS);
            progress.advance(reached - std::mem::replace(&mut counted, reached)).ok();
        })?;
        progress.advance(PARTS - counted)?;
        fs::remove_file(folder.join(Self::TAPE)).map_err(ReplayError::at(folder))?;
        if wave.metadata().is_ok_and(|wave| wave.len() > 0) {
            return Ok(());
        }
        Err(ReplayError::Simulator(format!("the simulation did not start ({status}):\n{}", gist(&log))))
    }
}

impl Compiler<'_> {
    pub fn sources(design: &DesignOptions) -> Result<Sources, ReplayError> {
        Ok(Sources::gather(&DesignOptions { module: None, params: Vec::new(), ..design.clone() })?)
    }

    pub fn harness(&self, plan: &Plan, reel: &Reel, folder: &Path) -> Result<Simulation, ReplayError> {
        let module = plan.design.module.as_deref().filter(|_| plan.design.names_rtl());
        let Some(module) = module else {
            return Err(ReplayError::Plan("name the design: --rtl FILE or -f FILELIST, and --module NAME".into()));
        };
        self.bench(harness::TOP, &harness::harness(plan, module, reel), reel, folder)
    }

    /// `text` declares the module `top`.
    pub fn bench(&self, top: &str, text: &str, reel: &Reel, folder: &Path) -> Result<Simulation, ReplayError> {
        let Compiler { simulator, ref sources, run } = *self;
        let home = std::path::absolute(folder).map_err(ReplayError::at(folder))?;
        fs::create_dir_all(&home).map_err(ReplayError::at(&home))?;
        // Make cannot work in any other.
        let is_plain =
            home.to_str().is_some_and(|path| path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)));
        let scratch = (!is_plain).then(tempfile::tempdir).transpose()?;
        let folder = scratch.as_ref().map_or(home.as_path(), TempDir::path);
        let source = folder.join("harness.sv");
        if !fs::read(&source).is_ok_and(|old| old == text.as_bytes()) {
            config::replace(&source, text.as_bytes()).map_err(ReplayError::at(&source))?;
        }
        let (mut command, program, states, arguments) = match simulator {
            Simulator::Icarus => {
                let (mut command, program) = (Command::new("iverilog"), folder.join("simulation.vvp"));
                command.args(["-g2012", "-grelative-include", "-s", top, "-o"]).arg(&program);
                (command, program, States::Four, sources.for_icarus())
            }
            Simulator::Verilator => {
                let mut command = Command::new("verilator");
                command.args(VERILATOR_OPTIONS.split_whitespace()).args(["--top-module", top]);
                command.args(["-j", &rayon::current_num_threads().to_string(), "--Mdir"]).arg(folder);
                (command, folder.join("simulation"), States::Two, sources.arguments.clone())
            }
            _ => return Err(ReplayError::Plan("dvlens builds with Icarus or Verilator; use `replay export`".into())),
        };
        command.args(Kit::cached()?.plug_in_flags(simulator)?).arg(&source).args(arguments);
        let log = folder.join("build.log");
        if !run(command, &log)?.success() {
            return Err(ReplayError::Simulator(format!("the design does not compile:\n{}", gist(&log))));
        }
        let target = Target { states, tick: verilog::unit_for(reel.tick()) };
        // A farm's nodes do not see this machine's temporary folder.
        let kept = home.join(program.file_name().unwrap_or_default());
        scratch.iter().try_for_each(|_| fs::copy(&program, &kept).map(drop)).map_err(ReplayError::at(&kept))?;
        Ok(Simulation { simulator, program: kept, target })
    }
}

/// A simulation weighs as much in the progress as reading this many bytes.
const PARTS: u64 = 1 << 36;

fn last_time(wave: &Path) -> Option<u64> {
    let (file, mut tail) = (File::open(wave).ok()?, [0; 16 << 10]);
    let length = file.read_at(&mut tail, file.metadata().ok()?.len().checked_sub(16 << 10)?).ok()?;
    let mut lines = tail[..length].rsplit(|&byte| byte == b'\n').skip(1);
    lines.find_map(|line| str::from_utf8(line.strip_prefix(b"#")?).ok()?.parse().ok())
}

/// Sends all that `command` prints to `log`. Gives what makes the error for a failure to run it.
pub(super) fn redirect(
    command: &mut Command,
    log: &Path,
) -> Result<impl Fn(io::Error) -> ReplayError + use<>, ReplayError> {
    let file = File::create(log).map_err(ReplayError::at(log))?;
    command.stdin(Stdio::null()).stderr(file.try_clone().map_err(ReplayError::at(log))?).stdout(file);
    let program = command.get_program().to_string_lossy().into_owned();
    Ok(move |cause| ReplayError::Simulator(format!("{program} could not be run ({cause}); put it on PATH")))
}

fn run_logged(
    mut command: Command,
    log: &Path,
    progress: &Progress,
    meanwhile: impl FnMut(),
) -> Result<ExitStatus, ReplayError> {
    let failed = &redirect(&mut command, log)?;
    progress.wait_for(&mut progress.spawn(&mut command).map_err(failed)?, meanwhile)?.map_err(failed)
}

/// The first errors of a log, or else its first lines.
pub(super) fn gist(log: &Path) -> String {
    let text = String::from_utf8_lossy(&crate::input::head(log, 1 << 20).unwrap_or_default()).into_owned();
    let first_error = text.lines().position(|line| line.to_ascii_lowercase().contains("error"));
    text.lines().skip(first_error.unwrap_or(0)).take(SHOWN_LINES).collect::<Vec<_>>().join("\n")
}
