//! Builds the harness around a design once, and plays tapes into it.

pub(super) mod harness;
pub mod player;
pub(super) mod probed;
pub(super) mod process;
pub(super) mod timing_search;

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use signal_hook::consts::SIGABRT;

use super::plan::unplanned_ports;
use super::{LogicStates, Plan, RecordedPorts, ReplayError, Script, TargetSimulation, remove_stale, verilog};
use crate::io::{Progress, Workspace, replace};
use crate::rtl::{DesignOptions, Sources};
use crate::sim::{Kit, Simulator};
use crate::wave::Wave;
use process::error_excerpt;

/// With `--MMD`, make would read the names of the sources as its own syntax.
const VERILATOR_OPTIONS: &str = "--binary --assert --trace-vcd --trace-underscore --trace-max-width 1048576 \
    --relative-includes --x-assign 0 --x-initial 0 -Wno-fatal -Wno-lint -Wno-style --quiet --no-MMD -o simulation";
/// Verilator otherwise stops at the first `$error`, which no other simulator does.
const ERROR_LIMIT: &str = "+verilator+error+limit+1000000";
const SOURCE: &str = "harness.sv";
const BUILD_LOG: &str = "build.log";
const ICARUS_PROGRAM: &str = "simulation.vvp";
const VERILATOR_PROGRAM: &str = "simulation";

pub struct Simulation {
    simulator: Simulator,
    program: PathBuf,
    /// The absolute path of the recording. The plug-in keeps the RTL from overwriting it.
    recording: PathBuf,
    pub target: TargetSimulation,
    /// An extra plusarg for each run.
    pub(super) plusarg: Option<&'static str>,
    confinement: Option<Confinement>,
}

/// Keeps a compiler and its simulation out of the user's working folder, and ends them if they take too long.
#[derive(Clone)]
pub struct Confinement {
    /// Where they run.
    pub folder: PathBuf,
    pub build_limit: Duration,
    pub run_limit: Duration,
}

/// Builds a testbench around some sources.
pub(super) struct Compiler<'a> {
    pub simulator: Simulator,
    pub sources: Sources,
    /// More options for Verilator.
    pub options: &'static [&'static str],
    pub confinement: Option<&'a Confinement>,
    pub progress: &'a Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dump {
    Off,
    On,
}

impl Simulation {
    /// The job's name for [`super::Guard::claim`].
    pub(crate) const JOB: &str = "replay";
    pub(crate) const PLAN: &str = "replay.toml";
    pub(crate) const WAVE: &str = "replay.vcd";
    pub const LOG: &str = "replay.log";
    pub(crate) const TAPE: &str = "replay.tape";

    /// Whether the harness wrote `wave`. Its errors are then only in the log that was written with it.
    pub(crate) fn wrote(wave: &Wave) -> bool {
        wave.hierarchy().scopes().iter().any(|scope| &*scope.name == harness::TOP)
    }

    /// What a build in `folder` writes under names that could be the user's too.
    pub(super) fn built_files(folder: &Path) -> [PathBuf; 4] {
        [SOURCE, BUILD_LOG, ICARUS_PROGRAM, VERILATOR_PROGRAM].map(|name| folder.join(name))
    }

    /// `plan` with a note of each port that the built design has and the plan lacks.
    pub(super) fn with_design_ports(&self, plan: &Plan, progress: &Progress) -> Result<Plan, ReplayError> {
        let ports = match self.simulator {
            Simulator::Icarus => unplanned_ports::ports_in_icarus_program(&self.program),
            _ => Some(unplanned_ports::ports_in_rtl(plan, progress)?),
        };
        let mut plan = plan.clone();
        if let Some(ports) = ports {
            plan.note_design_ports(&ports);
        }
        Ok(plan)
    }

    /// `plusarg` is the one that names the `wave` for the testbench to write.
    ///
    /// RTL may open a dump itself, most likely under the recording's name. A simulation has only one dump, so the
    /// testbench opens that first, even if none is wanted.
    pub(super) fn command(&self, plusarg: &str, wave: Option<&Path>) -> Command {
        let is_icarus = self.simulator == Simulator::Icarus;
        let mut command = Command::new(if is_icarus { Path::new("vvp") } else { &self.program });
        if is_icarus {
            command.arg("-n").arg(&self.program).args(wave.is_none().then_some("-none"));
        } else {
            command.arg(ERROR_LIMIT).args(self.plusarg);
        }
        command.arg(OsString::from_iter(["+dvlens_protect=".as_ref(), self.recording.as_os_str()]));
        let wave = wave.or((!is_icarus).then_some(Path::new("/dev/null")));
        command.args(wave.map(|wave| format!("+{plusarg}={}", wave.display())));
        command
    }

    /// Writes the script's tape into `folder`, and returns the command that plays it. The command runs in the working
    /// folder, where the design may look for its memory images.
    pub(crate) fn prepare(&self, script: &Script, folder: &Path, dump: Dump) -> Result<Command, ReplayError> {
        let folder = &std::path::absolute(folder).map_err(ReplayError::at(folder))?;
        script.save_tape(self.target, &folder.join(Self::TAPE))?;
        remove_stale(&folder.join(Self::WAVE))?;
        // Icarus takes only printable ASCII in a file name. Given any other, it would overwrite dump.vcd instead.
        let is_plain =
            |path: &&Path| path.as_os_str().as_encoded_bytes().iter().all(|byte| (b' '..=b'~').contains(byte));
        let below_here = std::env::current_dir().ok().filter(|_| self.confinement.is_none());
        let below_here = below_here.and_then(|here| folder.strip_prefix(here).ok());
        let plain = [folder.as_path()].into_iter().chain(below_here).find(is_plain);
        let [tape, wave] = [Self::TAPE, Self::WAVE].map(|name| plain.unwrap_or(Path::new("")).join(name));
        let mut command = self.command("dvlens_dump", (dump == Dump::On).then_some(&wave));
        command.arg(format!("+dvlens_tape={}", tape.display()));
        if plain.is_none() {
            command.current_dir(folder);
        } else if let Some(confinement) = &self.confinement {
            command.current_dir(&confinement.folder);
        }
        Ok(command)
    }

    /// Leaves [`Simulation::WAVE`] and [`Simulation::LOG`] in `folder`. A design may well stop its simulation, so only
    /// a missing waveform or an end from outside is an error.
    pub(crate) fn play(&self, script: &Script, folder: &Path, progress: &Progress) -> Result<(), ReplayError> {
        let (wave, log) = (folder.join(Self::WAVE), folder.join(Self::LOG));
        let command = self.prepare(script, folder, Dump::On)?;
        let (end, mut counted) = (self.target.tick.ticks(script.tick().time(script.end)), 0);
        progress.expect(PROGRESS_UNITS);
        let limit = self.confinement.as_ref().map_or(Duration::MAX, |confinement| confinement.run_limit);
        let status = process::run(command, &log, limit, progress, || {
            let reached = last_time(&wave)
                .map_or(0, |time| time / end.div_ceil(PROGRESS_UNITS).max(1))
                .clamp(counted, PROGRESS_UNITS);
            progress.advance(reached - std::mem::replace(&mut counted, reached)).ok();
        });
        remove_stale(&folder.join(Self::TAPE))?;
        let status = status?.ok_or_else(|| overdue("the simulation", limit))?;
        progress.advance(PROGRESS_UNITS - counted)?;
        let problem = match wave.metadata() {
            // Verilator aborts at a failed assertion.
            _ if status.signal().is_some_and(|signal| signal != SIGABRT) => "was killed",
            Ok(wave) if wave.len() > 0 => return Ok(()),
            _ => "did not start",
        };
        Err(ReplayError::Simulator(format!("the simulation {problem} ({status}):\n{}", error_excerpt(&log))))
    }
}

impl<'a> Compiler<'a> {
    pub fn new(simulator: Simulator, sources: Sources, progress: &'a Progress) -> Compiler<'a> {
        Compiler { simulator, sources, options: &[], confinement: None, progress }
    }

    pub fn sources(design: &DesignOptions) -> Result<Sources, ReplayError> {
        Ok(Sources::gather(design)?)
    }

    /// Builds the harness in `folder`, where Verilator reuses what has not changed since an earlier build.
    pub fn harness(&self, plan: &Plan, recording: &RecordedPorts, folder: &Path) -> Result<Simulation, ReplayError> {
        self.harness_with(plan, recording, &harness::Additions::default(), folder)
    }

    fn harness_with(
        &self,
        plan: &Plan,
        recording: &RecordedPorts,
        additions: &harness::Additions,
        folder: &Path,
    ) -> Result<Simulation, ReplayError> {
        let module = plan.design.module.as_deref().filter(|_| plan.design.names_rtl());
        let Some(module) = module else {
            return Err(ReplayError::Plan("name the design: --rtl FILE or -f FILELIST, and --module NAME".into()));
        };
        self.testbench(harness::TOP, &harness::harness(plan, module, recording, additions), recording, folder)
    }

    /// `text` declares the module `top`.
    pub fn testbench(
        &self,
        top: &str,
        text: &str,
        recording: &RecordedPorts,
        folder: &Path,
    ) -> Result<Simulation, ReplayError> {
        let Compiler { simulator, ref sources, options, confinement, progress } = *self;
        refuse_unquotable(sources)?;
        let home = std::path::absolute(folder).map_err(ReplayError::at(folder))?;
        fs::create_dir_all(&home).map_err(ReplayError::at(&home))?;
        // Make cannot work in a folder whose path has other characters.
        let is_plain =
            home.to_str().is_some_and(|path| path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)));
        let scratch = (!is_plain).then(|| Workspace::within(&std::env::temp_dir())).transpose()?;
        let folder = scratch.as_ref().map_or(home.as_path(), Workspace::path);
        let source = folder.join(SOURCE);
        if !fs::read(&source).is_ok_and(|old| old == text.as_bytes()) {
            replace(&source, text.as_bytes()).map_err(ReplayError::at(&source))?;
        }
        let (mut command, program, states, arguments) = match simulator {
            Simulator::Icarus => {
                let (mut command, program) = (Command::new(simulator.compiler()), folder.join(ICARUS_PROGRAM));
                command.args(["-g2012", "-grelative-include", "-s", top, "-o"]).arg(&program);
                (command, program, LogicStates::Four, sources.for_icarus())
            }
            Simulator::Verilator => {
                let mut command = Command::new(simulator.compiler());
                command.args(VERILATOR_OPTIONS.split_whitespace()).args(options).args(["--top-module", top]);
                command.args(["-j", &rayon::current_num_threads().to_string(), "--Mdir"]).arg(folder);
                (command, folder.join(VERILATOR_PROGRAM), LogicStates::Two, sources.for_verilator())
            }
            _ => return Err(ReplayError::Plan("dvlens builds with Icarus or Verilator; use `replay export`".into())),
        };
        command.args(Kit::cached()?.plug_in_flags(simulator)?).arg(&source).args(arguments);
        let log = home.join(BUILD_LOG);
        if let Some(confinement) = confinement {
            // A compiler that is ended leaves its temporary files behind.
            command.current_dir(&confinement.folder).envs([("TMPDIR", folder), ("TMP", folder)]);
        }
        let limit = confinement.map_or(Duration::MAX, |confinement| confinement.build_limit);
        if !process::run(command, &log, limit, progress, || ())?.ok_or_else(|| overdue("the build", limit))?.success() {
            return Err(ReplayError::Simulator(format!("the design does not compile:\n{}", error_excerpt(&log))));
        }
        let target = TargetSimulation { states, tick: verilog::unit_for(recording.tick()) };
        // A farm's nodes do not see this machine's temporary folder.
        let kept = home.join(program.file_name().unwrap_or_default());
        if scratch.is_some() {
            fs::copy(&program, &kept).map_err(ReplayError::at(&kept))?;
        }
        let recording = std::path::absolute(&recording.source.path).map_err(ReplayError::at(&recording.source.path))?;
        Ok(Simulation { simulator, program: kept, recording, target, plusarg: None, confinement: confinement.cloned() })
    }
}

fn overdue(what: &str, limit: Duration) -> ReplayError {
    ReplayError::Simulator(format!("{what} did not end within {} s", limit.as_secs()))
}

/// Icarus passes its arguments on as the lines of a file, and both compilers put paths between quotes unescaped.
fn refuse_unquotable(sources: &Sources) -> Result<(), ReplayError> {
    let is_unquotable =
        |text: &str| text.contains(['\n', '\r']) || text.starts_with('/') && text.contains('"') || text == "-D";
    match sources.for_verilator().iter().map(|argument| argument.to_string_lossy()).find(|text| is_unquotable(text)) {
        Some(text) => Err(ReplayError::Plan(format!(
            "a compiler cannot take {text:?}: a define needs a name and one line, and a path no quote or line break"
        ))),
        None => Ok(()),
    }
}

/// In the progress bar, a simulation counts as much as reading this many bytes.
const PROGRESS_UNITS: u64 = 1 << 36;

fn last_time(wave: &Path) -> Option<u64> {
    let (file, mut tail) = (File::open(wave).ok()?, [0; 16 << 10]);
    let length = file.read_at(&mut tail, file.metadata().ok()?.len().checked_sub(16 << 10)?).ok()?;
    let mut lines = tail[..length].rsplit(|&byte| byte == b'\n').skip(1);
    lines.find_map(|line| str::from_utf8(line.strip_prefix(b"#")?).ok()?.parse().ok())
}
