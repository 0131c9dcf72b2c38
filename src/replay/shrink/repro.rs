//! Writes the best candidate's waveform, log and testbench, and tries that testbench with only the RTL.

use std::fs;
use std::path::PathBuf;

use super::builds::{Builds, FailingTrial};
use super::failure::{Checker, TrialEnding};
use super::runner::{self, Runner};
use super::{LOG, PLAN, REPRO_BUILD, TESTBENCH, WAVE};
use crate::io::Progress;
use crate::replay::export::export_inline_up_to;
use crate::replay::simulate::Compiler;
use crate::replay::{Checking, ReplayError, Script};

/// This is about 20,000 cycles. A longer testbench reads its values from a data file.
const MAX_INLINE_STEPS: usize = 200_000;
const TOP: &str = "replay";

/// What `repro.sv` did when it was built with the failing RTL alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReproOutcome {
    Fails,
    /// It did not fail in the same way. The text says what it did instead.
    DoesNotFail(String),
    /// The search was stopped, or no RTL was named.
    NotTried,
}

/// Returns the files written, and what the testbench checks.
pub fn write(builds: &Builds, best: &FailingTrial) -> Result<(Vec<PathBuf>, Checking), ReplayError> {
    // This cannot be cancelled, so that stopping a search does not lose its result.
    let (progress, out) = (&Progress::default(), &builds.options.out);
    let (plan, testbench) = (builds.keep(best)?.plan, out.join(TESTBENCH));
    let has_own_check = best.failure.checker == Checker::Log && matches!(builds.bad, Runner::Bare(_));
    let has_reference = !has_own_check && runner::wave(&best.folders.good()).is_file();
    let reference = has_reference.then(|| builds.reference(&plan, &best.folders, progress)).transpose()?;
    let (script, checking) = match &reference {
        Some(reference) => (reference.script(progress)?, Checking::Outputs),
        None => (Script::new(&plan, builds.cycles.recording, progress)?, Checking::Nothing),
    };
    let data = export_inline_up_to(MAX_INLINE_STEPS, &script, checking, &testbench)?;
    let mut files: Vec<_> = [testbench].into_iter().chain(data).chain([out.join(PLAN)]).collect();
    let folder = best.folders.bad();
    for (from, to) in [(runner::wave(&folder), out.join(WAVE)), (folder.join(runner::LOG), out.join(LOG))] {
        if from.is_file() {
            fs::rename(from, &to).map_err(ReplayError::at(&to))?;
            files.push(to);
        }
    }
    Ok((files, checking))
}

pub fn prove(
    builds: &Builds,
    best: &FailingTrial,
    checking: Checking,
    compiler: &Compiler,
    progress: &Progress,
) -> Result<ReproOutcome, ReplayError> {
    let (out, folder) = (&builds.options.out, best.folders.bad().with_file_name("dvlens_repro"));
    let testbench = std::path::absolute(out.join(TESTBENCH)).map_err(ReplayError::at(out))?;
    let text = fs::read_to_string(&testbench).map_err(ReplayError::at(&testbench))?;
    let mut command = match compiler.testbench(TOP, &text, builds.cycles.recording, &out.join(REPRO_BUILD)) {
        Err(ReplayError::Simulator(why)) => return Ok(ReproOutcome::DoesNotFail(why)),
        built => built?.command("dump", None),
    };
    command.arg(format!("+data={}.data", testbench.display()));
    fs::create_dir_all(&folder).map_err(ReplayError::at(&folder))?;
    Ok(match builds.site(&folder, progress).run(command, TOP, &builds.plan)? {
        TrialEnding::Failed(failure)
            if checking == Checking::Outputs || failure.fingerprint == best.failure.fingerprint =>
        {
            ReproOutcome::Fails
        }
        TrialEnding::Failed(other) => {
            ReproOutcome::DoesNotFail(format!("its first error is a different one: {}", other.message))
        }
        TrialEnding::Passed => ReproOutcome::DoesNotFail("it passes".into()),
        TrialEnding::Broken(why) => ReproOutcome::DoesNotFail(why),
    })
}
