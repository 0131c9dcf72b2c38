//! Where `explain` ranks the faulty line, over bugs that are planted one at a time in a processor.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde_json::Value;

use crate::mutants::{Mutant, Mutator};
use crate::{HOME_VARIABLES, Lab};

pub const COLUMNS: &[&str] = &["Bugs", "First", "Top five", "X first", "Median time", "Worst time", "Target", "Met"];

const DESIGN: &str = include_str!("../planted/processor/dut.sv");
const BENCH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/planted/processor/tb.sv");
const BUGS: u64 = 30;
/// Each kind of mistake takes its turn, or those that always fail would crowd out the subtle ones. One that has run out of
/// places passes its turn on after this many draws.
const DRAWS_PER_TURN: usize = 25;
const MOST_DRAWS: usize = 500;
/// A wrong value in the first 50 cycles has too little history to be a fair test. A missing reset shows that early.
const EARLIEST_NS: u64 = 500;
/// A mutant can close a combinational loop, which Icarus never leaves. A run takes a twentieth of a second.
const SIMULATION_SECONDS: &str = "5";

#[derive(Clone, Copy)]
pub enum Evidence {
    FailingRun,
    ReferenceRunToo,
}

impl Evidence {
    fn files(self) -> &'static [&'static str] {
        match self {
            Self::FailingRun => &["bad.log", "bad.vcd"],
            Self::ReferenceRunToo => &["bad.log", "good.vcd", "bad.vcd"],
        }
    }

    /// The percentages of bugs that should be first, and in the top five.
    fn targets(self) -> [usize; 2] {
        match self {
            Self::FailingRun => [30, 60],
            Self::ReferenceRunToo => [75, 90],
        }
    }
}

struct Bug {
    mutant: Mutant,
    ends_in_x: bool,
}

struct Outcome {
    bug: Bug,
    /// From 1, if the line is listed at all.
    rank: Option<usize>,
    seconds: f64,
}

/// Leaves `dut.sv`, `NAME.log` and `NAME.vcd` in the folder. There is no log if the design does not compile or run.
fn simulate(folder: &Path, name: &str, design: &str, seed: u32) -> Result<Option<String>> {
    fs::write(folder.join("dut.sv"), design)?;
    let run = |line: &[&str]| {
        let output = Command::new(line[0]).args(&line[1..]).current_dir(folder).stdin(Stdio::null()).output();
        output.with_context(|| format!("cannot start {}", line[0]))
    };
    if !run(&["iverilog", "-g2012", "-o", "sim", "dut.sv", BENCH])?.status.success() {
        return Ok(None);
    }
    let output =
        run(&["timeout", "-s", "KILL", SIMULATION_SECONDS, "vvp", "-n", "sim", &format!("+seed={seed}"), "+dump"])?;
    if !output.status.success() {
        return Ok(None);
    }
    fs::write(folder.join(format!("{name}.log")), &output.stdout)?;
    fs::rename(folder.join("dump.vcd"), folder.join(format!("{name}.vcd")))?;
    Ok(Some(String::from_utf8(output.stdout)?))
}

/// Draws until a mutant of a line that has had no bug yet fails the bench. Its files are left in `scratch`.
fn plant(mutator: &Mutator, rng: &mut fastrand::Rng, earlier: &[Outcome], scratch: &Path) -> Result<Bug> {
    let seed = rng.u32(..1 << 31);
    let reference = simulate(scratch, "good", DESIGN, seed)?.unwrap_or_default();
    ensure!(reference.contains("TEST PASSED"), "seed {seed} fails with no bug planted");
    let error = Regex::new(r"UVM_ERROR @ (\d+) ns(.*)")?;
    let unknown = Regex::new(r"unknown|(0x|=|'b)[0-9a-f]*[xXzZ]")?;
    for draw in 0..MOST_DRAWS {
        let is_new = |mutant: &Mutant| earlier.iter().all(|outcome| outcome.bug.mutant.lines != mutant.lines);
        let turn = earlier.len() + draw / DRAWS_PER_TURN;
        let Some(mutant) = mutator.draw(turn, rng).filter(is_new) else { continue };
        let log = simulate(scratch, "bad", &mutant.text, seed)?.unwrap_or_default();
        let Some(error) = error.captures(&log) else { continue };
        let ends_in_x = unknown.is_match(&error[2]);
        if ends_in_x || error[1].parse::<u64>()? >= EARLIEST_NS {
            return Ok(Bug { mutant, ends_in_x });
        }
    }
    bail!("no new bug in {MOST_DRAWS} mutants; try a smaller --scale")
}

fn explain(lab: &Lab, bug: Bug, evidence: Evidence, folder: &Path) -> Result<Outcome> {
    let line = lab.dvlens(&[&["explain"], evidence.files(), &["--rtl", "dut.sv", "--json"]].concat())?;
    let home = tempfile::tempdir_in(lab.folder)?;
    let mut command = Command::new(&line[0]);
    command.args(&line[1..]).current_dir(folder).envs(HOME_VARIABLES.map(|name| (name, home.path())));

    let start = Instant::now();
    let output = command.stdin(Stdio::null()).output()?;
    let seconds = start.elapsed().as_secs_f64();

    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "dvlens ended with {}: {complaint:.200}", output.status);
    let report: Value = serde_json::from_slice(&output.stdout)?;
    let statements = report["statements"].as_array().context("dvlens printed no statements")?;
    let is_faulty = |row: &Value| row["line"].as_u64().is_some_and(|line| bug.mutant.lines.contains(&(line as usize)));
    let rank = statements.iter().position(is_faulty).map(|index| index + 1);
    Ok(Outcome { bug, rank, seconds })
}

/// The same seed plants the same bugs, whatever the evidence.
pub fn rank_planted_bugs(lab: &Lab, evidence: Evidence) -> Result<Vec<String>> {
    let (mutator, mut rng) = (Mutator::new(DESIGN)?, lab.rng());
    let mut outcomes = Vec::new();
    for number in 1..=lab.scaled(BUGS) {
        let scratch = tempfile::tempdir_in(lab.folder)?;
        let bug = plant(&mutator, &mut rng, &outcomes, scratch.path())?;
        // dvlens would find a reference run that lay beside the failing one.
        let folder = lab.folder.join(format!("bug{number}"));
        fs::create_dir(&folder)?;
        for name in evidence.files().iter().chain(&["dut.sv"]) {
            fs::rename(scratch.path().join(name), folder.join(name))?;
        }
        scratch.close()?;

        let outcome = explain(lab, bug, evidence, &folder)?;
        if lab.options.keep {
            let Mutant { kind, lines, .. } = &outcome.bug.mutant;
            let rank = outcome.rank.map_or("not listed".into(), |rank| format!("rank {rank}"));
            eprintln!("bug{number}: {kind} at line {}, {rank}", lines.start());
        }
        outcomes.push(outcome);
    }
    Ok(cells(&outcomes, evidence.targets()))
}

fn cells(outcomes: &[Outcome], targets: [usize; 2]) -> Vec<String> {
    let bugs = outcomes.len();
    let [first, top_five] =
        [1, 5].map(|most| outcomes.iter().filter(|it| it.rank.is_some_and(|rank| rank <= most)).count());
    let share = |count: usize| format!("{count} ({:.0}%)", 100.0 * count as f64 / bugs as f64);
    let unknowns: Vec<_> = outcomes.iter().filter(|it| it.bug.ends_in_x).collect();
    let mut seconds: Vec<_> = outcomes.iter().map(|it| it.seconds).collect();
    seconds.sort_by(f64::total_cmp);
    let met = 100 * first >= targets[0] * bugs && 100 * top_five >= targets[1] * bugs;
    vec![
        bugs.to_string(),
        share(first),
        share(top_five),
        format!("{} of {}", unknowns.iter().filter(|it| it.rank == Some(1)).count(), unknowns.len()),
        format!("{:.2} s", seconds[bugs / 2]),
        format!("{:.2} s", seconds[bugs - 1]),
        format!("{}%, {}%", targets[0], targets[1]),
        if met { "yes" } else { "NO" }.into(),
    ]
}
