//! Each kind of file: what it is called, and what reads it. The folder holds the samples, and `good.*` to compare with.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dvlens::base::recording::tape;
use dvlens::io::{Progress, Source};
use dvlens::log::LogIndex;
use dvlens::replay::{LogicStates, Plan, RecordedPorts, Script, TargetSimulation};
use dvlens::rtl::{DesignOptions, Sources};
use dvlens::tui::{Keymap, Theme};
use dvlens::wave::Wave;

use crate::command::Command;

type Reader = fn(&Path);

pub struct Kind {
    file: &'static str,
    commands: Vec<Command>,
    /// For what no command reaches without a simulator or a terminal.
    library: Option<Reader>,
}

const ON_A_RUN: &[&str] = &[
    "triage run --json --junit junit.xml --html report.html",
    "explain run --full",
    "log run --json",
    "log run --sev warning --from 2 --context 1 --fold",
    "log run --id *A* --count",
    "noise run",
    "metrics run --baseline good",
    "trace run",
    "diff good run",
    "diff run run --json",
];

const ON_A_WAVE: &[&str] = &[
    "wave dump --json",
    "wave dump --at 25",
    "diff dump dump --json",
    "diff good.vcd dump --at 90",
    "diff dump good.vcd --x any --tolerance 2 --json",
    "handshakes dump",
    "replay plan dump",
    "replay check good.vcd dump",
];

impl Kind {
    pub fn named(name: &str) -> Kind {
        let (file, commands, library): (_, &[&str], Option<Reader>) = match name {
            "log" => ("run/sim.log", ON_A_RUN, Some(index_rows)),
            "sidecar" => ("run/run.jsonl", ON_A_RUN, Some(index_rows)),
            "vcd" | "evcd" | "fst" | "ghw" => ("dump", ON_A_WAVE, Some(read_in_small_blocks)),
            "rules" => ("rules.yaml", &["triage failed --rules rules.yaml"], None),
            "waivers" => ("waivers.txt", &["triage failed --waivers waivers.txt"], None),
            "labels" => ("labels.csv", &["score failed --labels labels.csv"], None),
            "records" => ("runs.dvlens.jsonl", &["triage runs.dvlens.jsonl --baseline failed"], None),
            "plan" => ("plan.toml", &[], Some(|path| drop(play(path)))),
            "tape" => ("tape", &[], Some(|path| drop(read_tape(path)))),
            "filelist" => ("files.f", &[], Some(gather_sources)),
            "signals" => ("own.signals.toml", &["wave good.vcd --signals own.signals.toml --at 25"], None),
            "gtkw" => ("own.gtkw", &["wave good.vcd --signals own.gtkw --at 25 --json"], None),
            "keymap" => ("keymaps/own.toml", &[], Some(|_| drop(Keymap::load("own", Some(Path::new(".")))))),
            "theme" => ("themes/own.toml", &[], Some(|_| drop(Theme::load("own", Some(Path::new(".")))))),
            _ => panic!("no kind of file is called {name}"),
        };
        std::fs::create_dir_all(Path::new(file).parent().unwrap()).unwrap();
        Kind { file, commands: commands.iter().copied().map(Command::new).collect(), library }
    }

    pub fn try_on(&self, input: &[u8]) {
        std::fs::write(self.file, input).unwrap();
        // Triage would wait to see whether a fresh log grows.
        File::open(self.file).unwrap().set_modified(UNIX_EPOCH).unwrap();
        // Every command parses the input, so one for each gives the parser many times as many inputs.
        match self.commands.get(input.len() % (self.commands.len() + usize::from(self.library.is_some()))) {
            Some(command) => command.run(),
            None => self.library.unwrap()(Path::new(self.file)),
        }
    }
}

fn index_rows(path: &Path) {
    let progress = &Progress::default();
    let Ok(index) = Source::open(path, progress).and_then(|source| LogIndex::of(source, None, progress)) else {
        return;
    };
    let rows: Vec<u32> = (0..index.len() as u32).collect();
    assert_eq!(index.read(&rows).unwrap().len(), rows.len());
}

/// A large file is read in blocks, which a small input would never reach.
fn read_in_small_blocks(path: &Path) {
    let progress = &Progress::default();
    let changes = |block_bytes| {
        let wave = Wave::with_block_size(Source::open(path, progress).ok()?, block_bytes, progress).ok()?;
        // Damage may show as an error or as an early end, depending on where the blocks fall.
        (wave.truncation().is_none() && wave.verify(progress).is_ok()).then_some(())?;
        let traces = wave.traces(&wave.signals().take(50).collect::<Vec<_>>(), progress).ok()?;
        let changes = traces.iter().map(|trace| trace.times().iter().map(|&at| (at, trace.value_at(at))).collect());
        Some(format!("{:?}", changes.collect::<Vec<Vec<_>>>()))
    };
    assert!(changes(64) == changes(1 << 20), "the values depend on the block size");
}

fn play(path: &Path) -> anyhow::Result<usize> {
    let (plan, progress) = (Plan::load(path)?, &Progress::default());
    let mut wave = Wave::open(Path::new("good.vcd"), progress)?;
    plan.validate(&wave)?;
    let recorded_ports = RecordedPorts::record(&plan, &mut wave, progress)?;
    let target = TargetSimulation { tick: recorded_ports.tick(), states: LogicStates::Four };
    Ok(Script::new(&plan, &recorded_ports, progress)?.write_tape(target, io::sink())?)
}

fn read_tape(path: &Path) -> io::Result<()> {
    let bytes = std::fs::read(path)?;
    let (_, mut reader) = tape::TapeReader::open(&bytes[..])?;
    while reader.advance()? {}
    tape::verify(&bytes[..], bytes.len() as u64)
}

fn gather_sources(path: &Path) {
    drop(Sources::gather(&DesignOptions { file_lists: vec![path.to_owned()], ..DesignOptions::default() }));
}
