//! Replay inside a user's testbench: the file to compile with it, and what the plug-in asks at time zero.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail, ensure};

use super::source::{self, SourceArgs};
use crate::base::glob::Glob;
use crate::base::recording::bench::{self, RecordedBench};
use crate::base::recording::recorder::Clocks;
use crate::base::text::printable;
use crate::base::time::Timescale;
use crate::cli::Conclusion;
use crate::cli::front::{self, Front};
use crate::io::{Progress, replace};
use crate::replay::inject::{self, BaseFolders, Fallback, InjectorSettings};
use crate::replay::{
    Guard, Link, LogicStates, Plan, ReplayOutput, Script, Simulation, TargetSimulation, remove_stale, verilog,
};
use crate::report::replay::{Injected, InjectedPort, write_ports};
use crate::rtl::{DutChoice, Sources, WiredPort, Wiring};
use crate::session::replaying::DraftPlan;

const DEFAULT_FILE: &str = "w2s_inject.sv";

#[derive(clap::Args)]
#[command(next_help_heading = "Testbench")]
pub struct TestbenchArgs {
    /// The design's instance in the testbench [default: found by its module or its name]
    #[arg(long, value_name = "PATH")]
    instance: Option<String>,
    /// The file to write, which is then compiled with the testbench [default: w2s_inject.sv]
    #[arg(long, value_name = "FILE")]
    inject: Option<PathBuf>,
    /// The finest time precision in the simulation [default: from the compile arguments, or 1ps without them]
    #[arg(long, value_name = "UNIT")]
    precision: Option<Timescale>,
    /// The arguments that the testbench is compiled with: its files, lists, folders, macros, top and timescale
    #[arg(last = true, value_name = "COMPILE_ARGUMENTS")]
    compile: Vec<String>,
}

#[derive(clap::Args)]
pub struct SessionArgs {
    /// Allow the Replay screen to ask for what the plan lacks
    #[arg(long)]
    at_terminal: bool,
    plusargs: Vec<String>,
}

impl TestbenchArgs {
    fn trace(&self, module: Option<&str>) -> anyhow::Result<Wiring> {
        let mut sources = Sources::of_command(&self.compile)?;
        sources.warnings().iter().for_each(front::warn);
        // The command may hold an earlier version of the file, which this leaves empty.
        sources.define("W2S_PLANNING");
        let wanted = DutChoice { instance: self.instance.as_deref(), module };
        let wiring =
            front::with_progress("reading the testbench", |progress| Wiring::trace(&sources, wanted, progress))?;
        Ok(Wiring { precision: self.precision.map(verilog::unit_for).or(wiring.precision), ..wiring })
    }

    fn write(&self, wiring: &Wiring) -> anyhow::Result<&Path> {
        let file = self.inject.as_deref().unwrap_or(Path::new(DEFAULT_FILE));
        Guard::default().allow(file, ReplayOutput::Injector)?;
        let text = inject::injector(wiring, &std::env::current_exe()?);
        let text = text.with_context(|| format!("{} has no input that could be driven", wiring.instance))?;
        // A file that is already right keeps its date, so that nothing is rebuilt.
        if !std::fs::read(file).is_ok_and(|old| old == text.as_bytes()) {
            replace(file, text.as_bytes()).with_context(|| front::cannot_write(file))?;
        }
        if !wiring.left_out.is_empty() {
            front::warn(format_args!(
                "these ports are not vectors, so they are neither recorded nor compared, and no replay can be `equivalent`: {}",
                wiring.left_out.join(", ")
            ));
        }
        Ok(file)
    }

    /// Returns the plan for `source`. If a testbench is named, the plan drives its signals and the injector is written.
    pub fn draft(&self, source: &SourceArgs) -> anyhow::Result<(DraftPlan, Option<&Path>)> {
        if self.compile.is_empty() {
            let draft = source.draft()?;
            if self.instance.is_none() && self.inject.is_none() {
                return Ok((draft, None));
            }
            let instance = self.instance.as_deref().context("give --instance, or the compile arguments after `--`")?;
            let precision = self.precision.map_or_else(|| "1ps".parse(), Ok)?;
            let file = self.write(&inject::wiring_of_plan(&draft.plan, instance, precision))?;
            return Ok((draft, Some(file)));
        }
        let design = source.design.options();
        let wiring = self.trace(design.module.as_deref())?;
        let mut draft = front::with_progress("reading", |progress| {
            DraftPlan::fit(&source.path, &design, &wiring.instance, &ports(&wiring), progress)
        })?;
        draft.plan.design.module = Some(wiring.module.clone());
        Ok((source.amend(draft)?, Some(self.write(&wiring)?)))
    }
}

fn ports(wiring: &Wiring) -> Vec<bench::RecordedPort> {
    wiring.ports.iter().map(WiredPort::described).collect()
}

pub fn inject(args: &TestbenchArgs, module: Option<&str>, front: &mut Front) -> anyhow::Result<Conclusion> {
    ensure!(!args.compile.is_empty(), "give the arguments that the testbench is compiled with, after `--`");
    let wiring = args.trace(module)?;
    let (file, ports) = (args.write(&wiring)?, ports(&wiring));
    let (instance, module, ports) = (&wiring.instance, &wiring.module, ports.iter().map(InjectedPort::of).collect());
    front.print(&Injected { file: file.to_string_lossy(), instance, module, ports }, |out, injected| {
        write_ports(out, injected)?;
        announce(out, file)
    })?;
    Ok(Conclusion::NothingWrong)
}

pub fn announce(out: &mut impl Write, file: &Path) -> io::Result<()> {
    writeln!(out, "\nWrote {}. Compile it after the testbench.", printable(&file.to_string_lossy()))
}

/// Reads a [`RecordedBench`] from stdin, and answers with a line for each file that the plug-in is to use.
pub fn session(args: &SessionArgs, front: &mut Front) -> anyhow::Result<Conclusion> {
    let mut bench =
        RecordedBench::parse(&io::read_to_string(io::stdin())?).context("only the plug-in runs this command")?;
    let settings = InjectorSettings::read(&args.plusargs, &BaseFolders::from_environment())?;
    let states = if bench.simulator == "Verilator" { LogicStates::Two } else { LogicStates::Four };
    if states == LogicStates::Two {
        // Verilator does not resolve drive strengths across modules.
        bench.ports.iter_mut().filter(|port| port.is_inout()).for_each(|port| port.connection.clear());
    }
    let mut files: Vec<_> = settings.record.iter().map(|file| ("record", file.clone())).collect();
    if let Some(source) = &settings.replay {
        let replay = BenchReplay { settings: &settings, source, bench: &bench, states, args };
        // The plug-in must learn of these whatever goes wrong, since the original test may then run and dump.
        let recording =
            DraftPlan::is_plan(source).then(|| Plan::load(source).ok()).flatten().map(|plan| plan.recording);
        answer("protect", recording.as_ref().unwrap_or(source), front)?;
        let draft = replay.open();
        let guard = draft.as_ref().map(|draft| Guard::of(&draft.plan)).unwrap_or_default().with(source);
        settings.record.iter().try_for_each(|file| guard.allow(file, ReplayOutput::Recording))?;
        match (draft.and_then(|draft| replay.prepare(draft, &guard)), settings.fallback) {
            (Ok(prepared), _) => files = prepared,
            (Err(cause), Fallback::Stop) => return Err(cause),
            (Err(cause), Fallback::OriginalTest) => {
                front::warn(format_args!("nothing is replayed, and the original test runs: {cause:#}"));
                files.clear();
            }
        }
    } else {
        ensure!(settings.fragment.is_none() && settings.skip.is_empty(), "FRAGMENT and SKIP need a REPLAY");
        settings.record.iter().try_for_each(|file| Guard::default().allow(file, ReplayOutput::Recording))?;
    }
    files.iter().try_for_each(|(purpose, file)| answer(purpose, file, front))?;
    if settings.clocks == Clocks::AsEdges {
        writeln!(front.out, "clock-edges")?;
    }
    Ok(Conclusion::NothingWrong)
}

fn answer(purpose: &str, file: &Path, front: &mut Front) -> anyhow::Result<()> {
    let name = file.to_str().filter(|name| !name.contains(['\n', '\r']));
    writeln!(front.out, "{purpose} {}", name.with_context(|| format!("cannot use the name {file:?}"))?)?;
    Ok(front.out.flush()?)
}

struct BenchReplay<'a> {
    settings: &'a InjectorSettings,
    source: &'a Path,
    bench: &'a RecordedBench,
    states: LogicStates,
    args: &'a SessionArgs,
}

impl BenchReplay<'_> {
    fn fit(&self, source: &Path) -> anyhow::Result<DraftPlan> {
        let design = crate::rtl::DesignOptions { dut: self.settings.dut.clone(), ..Default::default() };
        let draft = DraftPlan::fit(source, &design, &self.bench.instance, &self.bench.ports, &Progress::default())?;
        draft.notes.iter().for_each(front::warn);
        Ok(draft)
    }

    fn open(&self) -> anyhow::Result<DraftPlan> {
        let mut draft = self.fit(self.source)?;
        let plan = &mut draft.plan;
        plan.inputs_only |= self.settings.inputs_only;
        let skipped: Vec<_> = self.settings.skip.iter().map(|glob| (Glob::new(glob.trim()), ())).collect();
        source::apply(plan, &skipped, |port, ()| port.drive = false)?;
        if let Some(text) = self.settings.fragment.as_deref().filter(|text| !text.is_empty()) {
            let mut chain = inject::chain(text)?;
            match chain[0] {
                Link::Window { from, to } => {
                    _ = chain.splice(..1, plan.fragment(&draft.recorded_ports, Some(from), Some(to))?)
                }
                Link::Idle { .. } | Link::Random { .. } if plan.resets().next().is_some() => {
                    chain.insert(0, Link::Reset {})
                }
                _ => {}
            }
            plan.chain = chain;
        }
        Ok(draft)
    }

    fn require_all(&self, draft: &DraftPlan) -> anyhow::Result<()> {
        draft.plan.validate(&draft.wave)?;
        let is_unmarked = self.settings.fragment.is_some() && draft.plan.chain.is_empty();
        ensure!(!is_unmarked, "the fragment has no window; give one such as +W2S_FRAGMENT=2us..5us");
        Ok(())
    }

    fn prepare(&self, mut draft: DraftPlan, guard: &Guard) -> anyhow::Result<Vec<(&'static str, PathBuf)>> {
        // Without a name, simulations that share a working folder must not share this one.
        let fresh = || tempfile::Builder::new().prefix("w2s_replay_").tempdir_in("").map(tempfile::TempDir::keep);
        let folder = self.settings.out.clone().map_or_else(fresh, Ok);
        let folder = folder.context("cannot make the folder for the replay; name another with +W2S_OUT")?;
        let [plan, tape, wave] = [Simulation::PLAN, Simulation::TAPE, Simulation::WAVE].map(|name| folder.join(name));
        guard.allow(&plan, ReplayOutput::ResultingPlan)?;
        let claim = guard.claim(&folder, Simulation::JOB, &[tape.clone(), wave.clone()])?;
        remove_stale(&wave)?;
        draft.plan.design.module = Some(self.bench.module.clone()).filter(|module| !module.is_empty());
        draft.plan.save(&plan)?;
        if let Err(missing) = self.require_all(&draft) {
            if !self.args.at_terminal || !edit(&plan)? {
                bail!(
                    "{missing:#}\nThe plan so far is {0}. Complete it with `dvlens replay edit {0}`.",
                    plan.display()
                );
            }
            draft = self.fit(&plan)?;
            self.require_all(&draft)?;
            draft.plan.save(&plan)?;
        }
        let script = Script::new(&draft.plan, &draft.recorded_ports, &Progress::default())?;
        script
            .save_tape(TargetSimulation { states: self.states, tick: self.bench.tick }, &tape)?
            .iter()
            .for_each(front::warn);
        // The lock ends with this process. The plug-in takes it again, and the token shows that no other replay held it
        // between.
        let token = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        (&claim.file).write_all(token.as_bytes())?;
        let record = self.settings.record.clone().unwrap_or(wave);
        let files = [("plan", plan), ("source", draft.plan.recording), ("tape", tape), ("record", record)];
        Ok(files.into_iter().chain([("lock", claim.path), ("token", token.into())]).collect())
    }
}

/// Opens the Replay screen on /dev/tty, since the plug-in owns stdin and stdout. Returns whether the plan is complete.
fn edit(plan: &Path) -> anyhow::Result<bool> {
    let terminal = || File::options().read(true).write(true).open("/dev/tty");
    let mut screen = Command::new(std::env::current_exe()?);
    screen.args(["replay", "edit", "--"]).arg(plan).stdin(terminal()?).stdout(terminal()?).stderr(terminal()?);
    Ok(screen.status()?.success())
}
