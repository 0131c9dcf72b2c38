//! Shows on a real simulator whether an edit cures the failure.
//!
//! `failure` says what must be cured. `control` replays the unedited RTL, which has to fail as recorded, and then each
//! edited copy. `judge` reads those replays, and `start_state` serves a testbench that sets registers itself.

mod control;
mod failure;
mod judge;
mod start_state;

use std::path::Path;

use crate::base::text::{counted, printable};
use crate::cause::lines::{Fix, LineConclusion, LineSearch};
use crate::io::Progress;
use crate::replay::ReplayError;
use crate::rtl::listing::as_shown;
use crate::session::{Session, SessionError};
use crate::sim::Simulator;
use control::Control;
use failure::Failure;

/// Each costs a build.
const MOST_FIXES_TRIED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimulatorChoice {
    /// The one that wrote the waveform, or else another that is installed and compiles the design.
    Fitting,
    Named(Simulator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixOutcome {
    Confirmed,
    Refuted,
    /// The replay shows neither.
    Unsure,
}

#[derive(Clone, Debug)]
pub struct Confirmation {
    pub outcome: FixOutcome,
    /// What was shown, and on which simulator.
    pub sentence: String,
}

impl Session {
    /// Replays a private copy of the design with `fix` applied. It fails if there is no simulator, or the file has changed.
    pub fn confirm_fix(
        &self,
        fix: &Fix,
        simulator: SimulatorChoice,
        progress: &Progress,
    ) -> Result<Confirmation, SessionError> {
        Ok(self.confirm_each(&[fix], simulator, progress)?.remove(0))
    }

    /// If the user asked for it, tries the first few fixes. A confirmed one goes first, and a refuted one is dropped.
    pub(super) fn confirm_fixes(&self, search: &mut LineSearch, progress: &Progress) -> Result<(), SessionError> {
        let Some(simulator) = self.request.waves.ranking.lines.confirm else { return Ok(()) };
        let fixes = search.statements.iter().enumerate().filter_map(|(place, line)| Some((place, line.fix.as_ref()?)));
        let (places, fixes): (Vec<_>, Vec<_>) = fixes.take(MOST_FIXES_TRIED).unzip();
        if fixes.is_empty() {
            search.notes.push("No edit was found, so there is nothing to confirm.".to_owned());
            return Ok(());
        }
        match self.confirm_each(&fixes, simulator, progress) {
            Ok(results) => apply(search, places.into_iter().zip(results).collect()),
            Err(problem) => {
                progress.check()?;
                search.answer += &format!(" No edit is confirmed: {problem}.");
            }
        }
        Ok(())
    }

    /// All the fixes share one replay of the unedited RTL.
    fn confirm_each(
        &self,
        fixes: &[&Fix],
        choice: SimulatorChoice,
        progress: &Progress,
    ) -> Result<Vec<Confirmation>, SessionError> {
        let edits = fixes.iter().map(|fix| Edit::of(fix)).collect::<Result<Vec<_>, _>>()?;
        let failure = Failure::of(self, progress)?;
        let simulators = choice.installed(failure.wave().is_from_verilator())?;
        let results = match Control::replay(&failure, &simulators, progress) {
            Ok(control) => {
                let result = |edit| control.try_edit(edit).unwrap_or_else(|problem| Confirmation::obstructed(&problem));
                edits.iter().map(result).collect()
            }
            Err(problem) => vec![Confirmation::obstructed(&problem); edits.len()],
        };
        progress.check()?;
        Ok(results)
    }
}

/// A confirmed line goes before another only with this much of that one's suspicion.
const LEAST_SHARE_TO_PASS: f32 = 0.3;

/// `results` has the place in the ranking of each statement whose fix was tried.
fn apply(search: &mut LineSearch, results: Vec<(usize, Confirmation)>) {
    let with_outcome = |outcome| results.iter().filter(move |(_, result)| result.outcome == outcome);
    // An edit of a far less likely line may only hide the fault, so it passes no line that is still standing.
    let is_refuted = |place: usize| with_outcome(FixOutcome::Refuted).any(|result| result.0 == place);
    let is_near_the_top = |place: usize| {
        (0..place).all(|above| {
            is_refuted(above) || search.statements[place].share >= LEAST_SHARE_TO_PASS * search.statements[above].share
        })
    };
    let leading: Vec<_> = with_outcome(FixOutcome::Confirmed).filter(|result| is_near_the_top(result.0)).collect();
    let Some((told, result)) = leading.first().copied().or(results.first()) else { return };
    let promoted: Vec<_> = leading.iter().map(|result| search.statements[result.0].source.clone()).collect();
    for (place, other) in &results {
        let statement = &mut search.statements[*place];
        statement.confirmed = other.outcome == FixOutcome::Confirmed;
        statement.fix.take_if(|_| other.outcome == FixOutcome::Refuted);
        if other.sentence != result.sentence {
            search.notes.push(format!("{}: {}", statement.source, other.sentence));
        }
    }
    let (source, sentence) = (&search.statements[*told].source, &result.sentence);
    let others = match with_outcome(FixOutcome::Confirmed).count() {
        0 | 1 => String::new(),
        count => format!(" So does an edit of {}.", counted(count - 1, "other line")),
    };
    // An edit of a sound line can make up for a fault elsewhere, so a confirmation makes the conclusion no firmer.
    search.answer = match (result.outcome, *told) {
        (FixOutcome::Confirmed, _) if !promoted.is_empty() => {
            format!("An edit of {source} cures this failure.{others} {sentence}")
        }
        (FixOutcome::Refuted, 0) => {
            search.conclusion = LineConclusion::Undecided;
            format!("{source} is the likeliest line, but its edit was dropped. {sentence}")
        }
        (FixOutcome::Unsure, 0) => format!("{} {sentence}", search.answer),
        _ => format!("{} An edit of {source} was tried. {sentence}", search.answer),
    };
    if *told > 0 && !promoted.is_empty() {
        search.conclusion = LineConclusion::Undecided;
    }
    search.statements.sort_by_key(|statement| !promoted.contains(&statement.source));
}

impl Confirmation {
    fn obstructed(problem: &ReplayError) -> Confirmation {
        let problem = problem.to_string();
        let first_lines: Vec<_> = problem.lines().take(2).map(|line| printable(line.trim())).collect();
        let sentence = format!("The edit is not confirmed: {}.", first_lines.join(" ").trim_end_matches('.'));
        Confirmation { outcome: FixOutcome::Unsure, sentence }
    }
}

impl SimulatorChoice {
    /// The simulators to try in turn. There is at least one.
    fn installed(self, is_from_verilator: bool) -> Result<Vec<Simulator>, SessionError> {
        let wanted = match self {
            SimulatorChoice::Named(simulator) => vec![simulator],
            SimulatorChoice::Fitting if is_from_verilator => vec![Simulator::Verilator, Simulator::Icarus],
            SimulatorChoice::Fitting => vec![Simulator::Icarus, Simulator::Verilator],
        };
        let installed: Vec<_> = wanted.iter().copied().filter(|simulator| simulator.is_installed()).collect();
        if installed.is_empty() {
            let named = |simulator: &Simulator| format!("{} ({})", simulator.title(), simulator.compiler());
            let names: Vec<_> = wanted.iter().map(named).collect();
            return Err(SessionError::refusal(format!("confirming needs {} on PATH", names.join(" or "))));
        }
        Ok(installed)
    }
}

/// A fix, with the whole text of its file before and after it.
struct Edit<'a> {
    fix: &'a Fix,
    original: Vec<u8>,
    edited: Vec<u8>,
}

impl Edit<'_> {
    fn of(fix: &Fix) -> Result<Edit<'_>, SessionError> {
        let refusal = |why: &dyn std::fmt::Display| SessionError::refusal(format!("{}: {why}", fix.file.display()));
        let original = std::fs::read(&fix.file).map_err(|cause| refusal(&cause))?;
        let (mut lines, first) = (squeezed_lines(&original), (fix.line as usize).saturating_sub(1));
        let replaced = first..first + fix.before.len();
        let [before, after] =
            [&fix.before, &fix.after].map(|lines| Vec::from_iter(lines.iter().map(|it| squeezed(it))));
        let fits = fix.replacements.iter().all(|(range, _)| range.end <= original.len());
        if fits && lines.get(replaced.clone()) == Some(&before) {
            // The bytes to replace may have moved although the lines have not.
            let edited = fix.applied_to(&original);
            lines.splice(replaced, after);
            if squeezed_lines(&edited) == lines {
                return Ok(Edit { fix, original, edited });
            }
        }
        Err(refusal(&"the file has changed since the design was loaded, so the edit no longer fits it"))
    }

    fn file(&self) -> &Path {
        &self.fix.file
    }
}

/// A line without its white space, which a fix may show in another way than the file has it.
fn squeezed(line: &str) -> String {
    as_shown(line.trim_start_matches('\u{feff}')).split_whitespace().collect()
}

fn squeezed_lines(text: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(text).lines().map(squeezed).collect()
}
