//! Times dvlens and a peer in turn, and checks every answer that either gives.

use std::fmt::Debug;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::{HOME_VARIABLES, Lab, words};

pub const COLUMNS: &[&str] = &["dvlens", "Peak", "Peer", "Its time", "Its peak", "Ratio", "Target", "Met"];
pub const CLOCK_COLUMNS: &[&str] = &["dvlens", "Peak", "Target", "Met"];

const ROUNDS: usize = 7;
/// A program that has had two laps and this many seconds sits out the remaining rounds.
const ENOUGH: f64 = 15.0;

pub struct Runner<T> {
    pub name: &'static str,
    pub command: Vec<String>,
    pub read_answer: fn(&str) -> Option<T>,
}

pub struct Race<T> {
    pub ours: Runner<T>,
    pub peer: Runner<T>,
    pub answer: T,
    /// How many times as fast as the peer dvlens should be.
    pub target_ratio: f64,
    pub target_mib: Option<u64>,
}

#[derive(Default)]
struct Laps {
    seconds: Vec<f64>,
    peak_mib: u64,
}

impl Laps {
    fn best(&self) -> f64 {
        self.seconds.iter().copied().fold(f64::INFINITY, f64::min)
    }

    fn cells(&self) -> [String; 2] {
        [format!("{:.3} s", self.best()), format!("{} MiB", self.peak_mib)]
    }
}

impl<T: PartialEq + Debug> Runner<T> {
    /// For a job that no peer does.
    pub fn alone(&self, lab: &Lab, answer: &T, target_seconds: Option<f64>) -> Result<Vec<String>> {
        let mut laps = Laps::default();
        (0..ROUNDS).try_for_each(|_| self.lap(lab, answer, &mut laps))?;
        let judged = |target| [format!("{target} s"), if laps.best() <= target { "yes" } else { "NO" }.into()];
        Ok([laps.cells(), target_seconds.map_or_else(|| ["-"; 2].map(Into::into), judged)].concat())
    }

    fn lap(&self, lab: &Lab, answer: &T, laps: &mut Laps) -> Result<()> {
        if laps.seconds.len() >= 2 && laps.seconds.iter().sum::<f64>() > ENOUGH {
            return Ok(());
        }
        let home = tempfile::tempdir_in(lab.folder)?;
        let (stdout, peak) = (lab.folder.join("stdout"), lab.folder.join("peak"));
        // GNU time reads the peak, since a direct child would inherit ours. It costs a little, so only once.
        let gauge = if laps.seconds.is_empty() { words(&["time", "-q", "-f", "%M", "-o", "peak"]) } else { vec![] };
        let line = [&gauge[..], &self.command].concat();
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]).current_dir(lab.folder).envs(HOME_VARIABLES.map(|name| (name, home.path())));
        command.stdin(Stdio::null()).stdout(File::create(&stdout)?);

        let start = Instant::now();
        let status = command.status().with_context(|| format!("cannot start {}", line[0]))?;
        laps.seconds.push(start.elapsed().as_secs_f64());

        ensure!(matches!(status.code(), Some(0 | 1)), "{} ended with {status}", self.name);
        let printed = fs::read_to_string(stdout)?;
        let given = (self.read_answer)(&printed).with_context(|| format!("{} printed {printed:.200}", self.name))?;
        ensure!(
            given == *answer,
            "{} gave {:.200}, not {:.200}",
            self.name,
            format!("{given:?}"),
            format!("{answer:?}")
        );
        if !gauge.is_empty() {
            laps.peak_mib = fs::read_to_string(peak)?.trim().parse::<u64>()? / 1024;
        }
        Ok(())
    }
}

impl<T: PartialEq + Debug> Race<T> {
    pub fn run(&self, lab: &Lab) -> Result<Vec<String>> {
        let (mut ours, mut peer) = (Laps::default(), Laps::default());
        for _ in 0..ROUNDS {
            if !lab.options.no_peers {
                self.peer.lap(lab, &self.answer, &mut peer)?;
            }
            self.ours.lap(lab, &self.answer, &mut ours)?;
        }

        let mut cells = ours.cells().to_vec();
        if lab.options.no_peers {
            cells.resize(COLUMNS.len(), "-".into());
            return Ok(cells);
        }
        let ratio = peer.best() / ours.best();
        let cap = self.target_mib.map(|mib| format!(", {mib} MiB")).unwrap_or_default();
        let met = ratio >= self.target_ratio && self.target_mib.is_none_or(|mib| ours.peak_mib <= mib);
        cells.push(self.peer.name.into());
        cells.extend(peer.cells());
        cells.extend([format!("{ratio:.2}x"), format!("{:.2}x{cap}", self.target_ratio)]);
        cells.push(if met { "yes" } else { "NO" }.into());
        Ok(cells)
    }
}
