//! An assertion also fails on x, so dropping the write that a read needs would fake its failure. The signals that the
//! assertion names must therefore not become x if they were known in the original failure.

use std::path::Path;

use super::failure::TargetFailure;
use crate::io::Progress;
use crate::replay::ReplayError;
use crate::wave::{Wave, WaveError, outwards};

/// The most lines that one statement is taken to span.
const MAX_LINES: usize = 6;

/// Signals by their names in a trial's waveform, each with how many ticks before the failure it must be known.
#[derive(Default)]
pub struct KnownSignals(Vec<(String, u64)>);

/// The statement that ends on the line of a failure's message.
fn statement(failure: &TargetFailure) -> Option<String> {
    let (file, line) = failure.source.as_ref()?;
    let text = String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned();
    let lines: Vec<_> =
        text.lines().take(*line as usize).map(|it| it.split("//").next().unwrap_or(it).trim()).collect();
    let (_, before) = lines.split_last()?;
    let own = before.iter().rev().take(MAX_LINES).take_while(|line| !line.ends_with(';')).count();
    let statement = lines[before.len() - own..].join(" ");
    // The words in its message are not signals.
    Some(statement.split('"').step_by(2).collect())
}

/// Returns `None` if the waveform does not have the signal or the time.
fn is_known(wave: &Wave, name: &str, back: u64, failure: &TargetFailure) -> Result<Option<bool>, WaveError> {
    let tick = failure.stamp.and_then(|stamp| wave.tick(stamp).ok()?.checked_sub(back));
    let Some((signal, tick)) = wave.find(name).zip(tick) else { return Ok(None) };
    let values = wave.values_at(&[signal], tick, &Progress::default())?;
    Ok(values.first().map(|value| !value.has_x() && !value.has_z()))
}

impl KnownSignals {
    /// `scope` is the one that failed, as `wave` names it.
    pub fn at(
        failure: &TargetFailure,
        scope: &str,
        wave: &Path,
        progress: &Progress,
    ) -> Result<KnownSignals, ReplayError> {
        let (wave, statement, mut known) = (Wave::open(wave, progress)?, statement(failure), Vec::new());
        let words = statement.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)));
        for word in words.filter(|word| word.starts_with(|first: char| first.is_alphabetic() || first == '_')) {
            let name = outwards(scope).map(|scope| format!("{scope}.{word}")).find(|name| wave.find(name).is_some());
            // A clocked assertion reads the values of just before its edge, and any other those of its own time.
            for each in name.iter().flat_map(|name| [1, 0].map(|back| (name.clone(), back))) {
                if !known.contains(&each) && is_known(&wave, &each.0, each.1, failure)? == Some(true) {
                    known.push(each);
                }
            }
        }
        Ok(KnownSignals(known))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn holds_in(&self, wave: &Path, failure: &TargetFailure, progress: &Progress) -> Result<bool, ReplayError> {
        let wave = Wave::open(wave, progress)?;
        for (name, back) in &self.0 {
            if is_known(&wave, name, *back, failure)? == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
