//! The symptoms that the user gives with `--expect`.

use std::str::FromStr;

use super::values::{constant, contrast_text, number};
use crate::base::time::TypedTime;
use crate::cause::lines::{Symptom, SymptomKind};
use crate::io::Progress;
use crate::log::NumberBase;
use crate::rtl::Binding;
use crate::rtl::eval::{MAX_VALUE_BITS, Part};
use crate::session::{Session, SessionError, Side};
use crate::wave::{Wave, dotted_path, path_ends_with, split_path};

/// `SIGNAL=VALUE[@TIME]`.
#[derive(Debug, PartialEq)]
pub struct Expectation {
    pub signal: String,
    pub value: String,
    pub time: Option<TypedTime>,
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(typed: &str) -> Result<Expectation, String> {
        let usage = || "write SIGNAL=VALUE or SIGNAL=VALUE@TIME, such as out=0x69@145ns".to_owned();
        let (signal, rest) = typed.split_once('=').ok_or_else(usage)?;
        let (value, time) = rest.split_once('@').map_or((rest, None), |(value, time)| (value, Some(time)));
        let time = time.map(str::parse::<TypedTime>).transpose().map_err(|problem| problem.to_string())?;
        let (signal, value) = (signal.trim().to_owned(), value.trim().to_owned());
        if signal.is_empty() || value.is_empty() { Err(usage()) } else { Ok(Expectation { signal, value, time }) }
    }
}

impl Session {
    /// `failure` is the tick of the first error. A time that is typed means the value that the waveform shows there.
    pub(super) fn pointed_symptom(
        &self,
        typed: &str,
        failure: Option<u64>,
        progress: &Progress,
    ) -> Result<Symptom, SessionError> {
        let refusal = |why: String| SessionError::refusal(format!("--expect {typed}: {why}"));
        self.unmet(&typed.parse().map_err(refusal)?, failure, &refusal, progress)
    }

    /// The symptom of an expectation that the run does not meet.
    pub(in crate::session::ops) fn unmet(
        &self,
        wanted: &Expectation,
        failure: Option<u64>,
        refusal: &dyn Fn(String) -> SessionError,
        progress: &Progress,
    ) -> Result<Symptom, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let wave = waves.wave(Side::Bad);
        let text = |tick| crate::base::time::time_text(wave.timescale().or(waves.timescale()), tick);
        let part = resolve(binding, wave, &wanted.signal).map_err(refusal)?;
        if !(1..=MAX_VALUE_BITS).contains(&part.width) {
            return Err(refusal("that is no vector of a usable width; name a part of it".to_owned()));
        }
        let expected = constant(binding, part, &wanted.value)
            .or_else(|| crate::base::vector::Vector::parse(&wanted.value, part.width as u32))
            .or_else(|| number(&wanted.value, NumberBase::Decimal, part.width as u32));
        let expected = expected.ok_or_else(|| {
            let (value, width) = (&wanted.value, part.width);
            refusal(format!(
                "{value} is no value of {width} bits; write it like 105, 0x69 or 'b1x0, or name an enum member"
            ))
        })?;
        let times = match (wanted.time, failure) {
            (Some(time), _) => vec![self.typed_tick(time, progress)?],
            (None, Some(failure)) => vec![failure.saturating_sub(1), failure],
            (None, None) => return Err(refusal("no log gives the time of a failure, so add @TIME".to_owned())),
        };
        let shown = times[times.len() - 1];
        if wanted.time.is_some() && shown > wave.end_time() {
            return Err(refusal(format!("the waveform ends at {}", text(wave.end_time()))));
        }
        let (name, samples) = self.with_history(progress, |history| {
            (history.name(part), times.iter().map(|&time| (time, history.sample(part, time).value)).collect::<Vec<_>>())
        })?;
        for (time, held) in samples {
            let held = held.map_err(|unknown| refusal(unknown.reason.to_string()))?;
            if super::values::wrong_bit(&held, &expected).is_some() {
                let contrast = contrast_text(Some((binding, part)), &held, Some(&expected));
                let basis = format!("{name} {contrast} at {}, as --expect says.", text(shown));
                let kind = SymptomKind::Wrong { expected: Some(expected) };
                return Ok(Symptom { part, time, kind, checked_when: Vec::new(), confidence: 1.0, basis });
            }
        }
        Err(refusal(format!("{name} has that value at {} already", text(shown))))
    }
}

/// The path may leave out any of the outer scopes. Of several signals that it fits, the outermost is meant.
fn resolve(binding: &Binding, wave: &Wave, typed: &str) -> Result<Part, String> {
    let part_at = |path: &str| {
        binding.resolve(wave, path).map(|found| Part { variable: found.variable, low: found.low, width: found.width })
    };
    let path = dotted_path(typed);
    let problem =
        match part_at(typed).or_else(|problem| part_at(&format!("{}.{path}", binding.scope())).map_err(|_| problem)) {
            Ok(part) => return Ok(part),
            Err(problem) => problem.to_string(),
        };
    let ends: Vec<_> = path.match_indices(['.', '[']).map(|(at, _)| at).chain([path.len()]).collect();
    let mut fitting = Vec::new();
    for signal in wave.signals().filter(|&signal| binding.part_of(signal).is_some()) {
        let leaf = wave.hierarchy().leaf(signal);
        let mut named = ends.iter().map(|&end| path.split_at(end)).filter(|(name, _)| split_path(name).1 == leaf);
        if let Some((_, selects)) = named.find(|(name, _)| path_ends_with(&wave.name(signal), name)) {
            fitting.push(wave.name(signal) + selects);
        }
    }
    let depth = |name: &String| name.matches('.').count();
    let least = fitting.iter().map(depth).min();
    fitting.retain(|name| Some(depth(name)) == least);
    match fitting.as_slice() {
        [] => Err(problem),
        [only] => part_at(only).map_err(|problem| problem.to_string()),
        several => {
            Err(format!("{typed} fits several signals; give one of {}", several[..several.len().min(5)].join(", ")))
        }
    }
}
