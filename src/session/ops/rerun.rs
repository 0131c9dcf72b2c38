//! The two commands that would repeat a run on both builds with dumping on. They are shown, and never run.

use crate::io;
use crate::log::bytes::ByteParsing;
use crate::log::line::{content, lines};
use crate::rules::{Template, is_inert};
use crate::run::Run;
use crate::session::Session;
use crate::triage::Triage;

/// How much of a log is searched for the simulator's name and its command line.
const HEAD_BYTES: u64 = 1 << 20;

/// The commands that make a pair of waveforms.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Reruns {
    /// For the last build that passed.
    pub good: String,
    /// For the build that failed.
    pub bad: String,
    /// Where the commands come from, and what is left for the user to do.
    pub notes: Vec<String>,
}

/// How one simulator is told the seed, and to dump into `FILE`.
struct RerunRecipe {
    /// Text that identifies its logs.
    signs: &'static [&'static str],
    /// The prefix of a command line that it echoes.
    echo: Option<&'static str>,
    program: &'static str,
    /// The arguments that select the design when the log echoes no command.
    design: &'static str,
    /// Options of an echoed command, with a value after each, that would pick another seed, script or output.
    replaced: &'static [&'static str],
    seed: &'static str,
    dump: &'static str,
    note: &'static str,
}

const SIMULATORS: [RerunRecipe; 3] = [
    RerunRecipe {
        signs: &["Chronologic VCS", "V C S   S i m", "/simv", "Command: simv"],
        echo: Some("Command: "),
        program: "./simv",
        design: "",
        replaced: &["-l", "-do", "-i", "-vcd"],
        seed: "+ntb_random_seed=",
        dump: "+vcs+dumpfile+FILE",
        note: "Compile each build with +vcs+dumpvars. Any UCLI script of the original run is left out.",
    },
    RerunRecipe {
        signs: &["# vsim ", "Questa Sim", "ModelSim"],
        echo: Some(""),
        program: "vsim",
        design: "-c TOP",
        replaced: &["-l", "-logfile", "-do", "-sv_seed", "-wlf"],
        seed: "-sv_seed ",
        dump: "-voptargs=+acc -do 'vcd file FILE; vcd add -r /*; run -all; quit -f'",
        note: "Any -do script of the original run is left out.",
    },
    RerunRecipe {
        signs: &["xcelium>", "xmsim:", "xrun(64)", "xrun:"],
        echo: None,
        program: "xrun",
        design: "-R",
        replaced: &[],
        seed: "-svseed ",
        dump: "-input '@database -open w -vcd -into FILE' -input '@probe -create -database w -all -depth all' \
               -input @run -input @exit",
        note: "Elaborate each build with -access +r.",
    },
];

const OTHER: RerunRecipe = RerunRecipe {
    signs: &[],
    echo: None,
    program: "SIMULATION",
    design: "",
    replaced: &[],
    seed: "+seed=",
    dump: "+dump=FILE",
    note: "Fill in your own program and plusargs; the testbench must call $dumpvars. Verilator needs --trace.",
};

/// Under UVM the seed is the simulator's own.
const VERILATOR_WITH_UVM: RerunRecipe = RerunRecipe { signs: &["Verilator 5"], seed: "+verilator+seed+", ..OTHER };

/// Echoed options that start like this are left out, and take no separate value. Without its script, `-ucli` would
/// wait at a prompt.
const DROPPED: [&str; 4] = ["+ntb_random_seed", "+vcs+dumpfile", "-voptargs", "-ucli"];

impl Session {
    pub fn reruns(&self) -> Option<Reruns> {
        Some(Reruns::of(self.pair().map(|pair| &pair.bad).or(self.run())?, &self.triage))
    }
}

impl Reruns {
    pub fn of(run: &Run, triage: &Triage) -> Reruns {
        let mut reruns = Reruns::from_templates(run, triage).unwrap_or_else(|| Reruns::from_log(run));
        if run.seed.is_none() {
            reruns.notes.push("The run does not state its seed; both reruns need the one that failed.".to_owned());
        }
        reruns
    }

    fn from_templates(run: &Run, triage: &Triage) -> Option<Reruns> {
        let (rules, templates) = (&triage.rules, triage.reruns());
        let command = |template: &Option<Template>| template.as_ref()?.render_command(&run.columns(rules)?);
        let (dumping, good) = (command(&templates.with_waves), command(&templates.good_with_waves));
        let notes = [
            good.is_none().then_some("Run each in the folder of its build."),
            dumping.is_none().then_some("Add your option for dumping, or set rerun_with_waves in the rules."),
        ];
        let notes = notes.into_iter().flatten().map(str::to_owned).collect();
        let bad = dumping.or_else(|| command(&templates.rerun))?;
        Some(Reruns { good: good.unwrap_or_else(|| bad.clone()), bad, notes })
    }

    fn from_log(run: &Run) -> Reruns {
        let head = run.logs.first().and_then(|log| io::head(log, HEAD_BYTES).ok()).unwrap_or_default();
        // Verilator names itself only at the end of a log, but a sidecar's header does.
        let header = || run.sidecars.first().and_then(|file| io::head(file, 4096).ok()).unwrap_or_default();
        let is_verilator = || [&head, &header()].iter().any(|text| text.has_any(VERILATOR_WITH_UVM.signs));
        let unnamed = || if !run.tests.is_empty() && is_verilator() { &VERILATOR_WITH_UVM } else { &OTHER };
        let simulator = SIMULATORS.iter().find(|simulator| head.has_any(simulator.signs)).unwrap_or_else(unnamed);
        let value = |value: &Option<String>, blank: &str| {
            value.clone().filter(|value| is_inert(value)).unwrap_or(blank.to_owned())
        };
        let echoed = simulator.echoed(&head);
        let origin = if echoed.is_some() { "the command line in the log" } else { "the usual options, so check them" };
        let arguments = echoed.unwrap_or_else(|| {
            let plusarg = if run.tests.is_empty() { "+test" } else { "+UVM_TESTNAME" };
            format!("{} {plusarg}={}", simulator.design, value(&run.test, "TEST"))
        });
        let RerunRecipe { program, seed, dump, note, .. } = simulator;
        let start = format!("{program} {} {seed}{}", arguments.trim(), value(&run.seed, "SEED"));
        let [good, bad] = ["good.vcd", "bad.vcd"].map(|file| format!("{start} {}", dump.replace("FILE", file)));
        let source = format!("These come from {origin}; set rerun_with_waves in rules.yaml to use your own.");
        Reruns { good, bad, notes: vec!["Run each in the folder of its build.".to_owned(), (*note).to_owned(), source] }
    }
}

impl RerunRecipe {
    /// The arguments of the last simulation that the log echoes, unless a shell would act on one of them.
    fn echoed(&self, head: &[u8]) -> Option<String> {
        let (echo, name) = (self.echo?, self.program.trim_start_matches("./"));
        let command = |(_, line): (usize, &[u8])| {
            let words = shlex::split(str::from_utf8(content(line).after(echo)?).ok()?)?;
            words.first()?.rsplit('/').next()?.starts_with(name).then_some(words)
        };
        let mut words = lines(head).filter_map(command).last()?.into_iter().skip(1);
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            if self.replaced.contains(&word.as_str()) {
                words.next();
            } else if !DROPPED.iter().any(|start| word.starts_with(start)) {
                kept.push(word);
            }
        }
        kept.iter().all(|word| is_inert(word.trim_start_matches('-'))).then(|| kept.join(" "))
    }
}
