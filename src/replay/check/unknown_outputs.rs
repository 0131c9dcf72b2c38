//! Shows on Verilator, which has no x, that an output which was recorded as x throughout is x in this design too.
//!
//! A replay treats every x as 0, and a second build treats every x as 1. An output that is always all zeros in the
//! first and all ones in the second has no value of its own.

use std::path::Path;

use crate::base::time::Time;
use crate::base::vector::Vector;
use crate::io::{Progress, Workspace};
use crate::replay::simulate::Compiler;
use crate::replay::{Port, RecordedPorts, ReplayError, Script, Simulation, check};
use crate::wave::Wave;

const BUILD_OPTIONS: [&str; 4] = ["--x-assign", "1", "--x-initial", "unique"];
const START_WITH_ONES: &str = "+verilator+rand+reset+1";

/// Returns the `outputs` that are not shown to be x. `replayed` is the waveform of the replay of `script`.
pub fn unproven(
    outputs: &[String],
    script: &Script,
    replayed: &Path,
    compiler: &Compiler,
    build: &Path,
) -> Result<Vec<String>, ReplayError> {
    let (ports, progress, end) = (&script.plan.ports, compiler.progress, script.tick().time(script.end));
    let zeros = always_filled(ports, replayed, 0, end, progress)?;
    let mut unknown = zeros.into_iter().filter(|name| outputs.contains(name)).collect::<Vec<_>>();
    if !unknown.is_empty() {
        let sources = Compiler::sources(&script.plan.design)?;
        let mut simulation =
            Compiler { sources, options: &BUILD_OPTIONS, ..*compiler }.harness(script.plan, script.recording, build)?;
        simulation.plusarg = Some(START_WITH_ONES);
        let folder = Workspace::within(&std::env::temp_dir())?;
        let ones = match simulation.play(script, folder.path(), progress) {
            Ok(()) => always_filled(ports, &folder.path().join(Simulation::WAVE), u32::MAX, end, progress)?,
            // A design need not survive such a start.
            Err(ReplayError::Simulator(_)) => Vec::new(),
            Err(other) => return Err(other),
        };
        unknown.retain(|name| ones.contains(name));
    }
    Ok(outputs.iter().filter(|name| !unknown.contains(name)).cloned().collect())
}

/// The names of the ports whose every word is `bits` until `end`.
fn always_filled(
    ports: &[Port],
    wave: &Path,
    bits: u32,
    end: Time,
    progress: &Progress,
) -> Result<Vec<String>, ReplayError> {
    let mut wave = Wave::open(wave, progress)?;
    let replay = RecordedPorts::copy(ports, &check::find(ports, &wave, None)?, &mut wave, progress)?;
    let wanted = |port: &Port| (replay.tick().time(replay.end()) >= end).then(|| Vector::filled(port.width, [bits, 0]));
    let (mut wanted, mut cursor): (Vec<_>, _) = (ports.iter().map(wanted).collect(), replay.before(1)?);
    cursor.changed = (0..ports.len()).collect();
    while !cursor.changed.is_empty() || cursor.next_time().is_some() {
        for &port in cursor.changed.iter().filter(|&&channel| channel < ports.len()) {
            wanted[port].take_if(|value| *value != cursor.values[port]);
        }
        cursor.advance()?;
    }
    Ok(ports.iter().zip(wanted).filter(|(_, wanted)| wanted.is_some()).map(|(port, _)| port.name.clone()).collect())
}
