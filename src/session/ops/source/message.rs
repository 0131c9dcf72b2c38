//! Finds what a log message is about: a signal that it names or whose value it prints, or a line of source.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::browsing::declaration_of;
use super::{CursorRule, DumpClock, SignalAt, Stop, StopReason};
use crate::base::time::Time;
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::listing::{Viewpoint, loop_block};
use crate::rtl::model::{InstanceId, Place};
use crate::session::ops::symptoms::{design_outputs, names_in};
use crate::session::{Session, SessionError, Side};
use crate::wave::dotted_path;

/// With nothing better to show, the waves get this many of the design's outputs.
const MOST_OUTPUTS: usize = 16;

static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let file = r"[\w./+-]+\.(?i:s?vh?|svi|py|vhdl?|c|cc|cpp)";
    Regex::new(&format!(r#"(?-u)({file})(?:"?, ?(?:line )?|[:(])(\d+)"#)).expect("a valid pattern")
});

#[derive(Clone, Default)]
pub struct LogMessage {
    /// All its lines.
    pub text: String,
    /// The component or scope that printed it.
    pub comp: String,
    /// The source line that printed it.
    pub source: Option<(String, u32)>,
    /// The one of its lines that the user has selected, if that is not the first, such as a frame of a traceback.
    pub selected_line: Option<String>,
    pub log: PathBuf,
    pub time: Option<Time>,
}

/// What the Source screen opens with.
#[derive(Default)]
pub struct Landing {
    pub stop: Option<Stop>,
    /// For the waves.
    pub signals: Vec<String>,
    /// A signal or a scope, for the hierarchy.
    pub revealed: Option<String>,
    /// Why there is no stop, or not the one that was asked for.
    pub problem: Option<String>,
}

/// A relative name is relative to where the design was compiled, which is usually above the log or right here.
pub fn locate_source(file: &Path, log: &Path) -> Option<PathBuf> {
    let (log, here) = (std::path::absolute(log).ok()?, std::env::current_dir().ok()?);
    let folders = log.ancestors().skip(1).chain([here.as_path()]);
    folders.map(|folder| folder.join(file)).find(|path| path.is_file())
}

impl LogMessage {
    /// The likeliest comes first. Of a traceback's frames, that is the innermost in the user's own code.
    pub(in crate::session) fn places(&self) -> Vec<(String, u32)> {
        let named_in = |text: &str| -> Vec<(String, u32)> {
            PLACE.captures_iter(text).filter_map(|found| Some((found[1].to_owned(), found[2].parse().ok()?))).collect()
        };
        let mut in_text = named_in(&self.text);
        if self.text.contains("Traceback") {
            in_text.reverse();
            in_text.sort_by_key(|(file, _)| file.contains("-packages/") || file.contains("/lib/python"));
        }
        let selected = named_in(self.selected_line.as_deref().unwrap_or_default());
        let mut places = Vec::new();
        for place in selected.into_iter().chain(in_text).chain(self.source.clone()) {
            places.extend((!places.contains(&place)).then_some(place));
        }
        places
    }

    /// Its text without the places that it names.
    pub(in crate::session) fn prose(&self) -> String {
        PLACE.replace_all(&self.text, " ").into_owned()
    }
}

impl Session {
    /// The binding, or why there is none. It is `None` if no RTL was named or there is no waveform.
    fn optional_binding(&self, progress: &Progress) -> Option<Result<&Binding, SessionError>> {
        let is_named = self.design_options().names_rtl() && self.wave_files().is_some();
        is_named.then(|| self.binding(progress).map(|binding| &**binding))
    }

    /// Opens at the driver of `signal`, or with `None` at the top of the design.
    pub fn landing(
        &self,
        signal: Option<&SignalAt>,
        rule: CursorRule,
        progress: &Progress,
    ) -> Result<Landing, SessionError> {
        let name = signal.map(|signal| signal.name.clone());
        let mut landing = Landing { signals: Vec::from_iter(name.clone()), revealed: name, ..Landing::default() };
        if let Some(binding) = self.optional_binding(progress) {
            if let Ok(binding) = binding {
                binding.model().prepare_accesses();
            }
            let driver = signal.map(|signal| self.driver_stop(signal, rule, progress)).transpose();
            let driver = driver.unwrap_or_else(|problem| landing.problem.replace(problem.to_string()).and(None));
            match driver.map_or_else(|| self.scope_stop(None, progress), Ok) {
                Ok(stop) => landing.stop = Some(stop),
                Err(problem) => landing.problem = Some(problem.to_string()),
            }
        }
        progress.check()?;
        Ok(landing)
    }

    /// The cursor stands in for the time of a message that has none.
    pub fn message_landing(
        &self,
        message: &LogMessage,
        cursor: Time,
        progress: &Progress,
    ) -> Result<Landing, SessionError> {
        let binding = self.optional_binding(progress).and_then(Result::ok);
        let place = self.message_stops(message, progress)?.into_iter().next();
        let is_in_design = place.as_ref().is_some_and(|stop| stop.viewpoint.is_some());
        let is_frame = message.selected_line.as_ref().is_some_and(|line| PLACE.is_match(line));
        if self.wave_files().is_none() || is_frame && place.is_some() {
            return Ok(Landing { stop: place, ..Landing::default() });
        }
        let (clock, time) = (DumpClock::of(self, progress)?, message.time.unwrap_or(cursor));
        let (wave, tick) = (clock.waves.wave(Side::Bad), clock.tick(time).unwrap_or(clock.end()));
        let found = self.sighting_of(message, binding, tick, progress)?;
        let found = found.map(|found| (found.name, if found.is_held { tick } else { found.time }, found.wrong_bit));
        match (found, place) {
            // An assertion of the design shows all that it tested.
            (found, Some(stop)) if is_in_design => {
                let (signals, revealed) = (found.into_iter().map(|found| found.0).collect(), Some(stop.scope.clone()));
                Ok(Landing { stop: Some(stop), signals, revealed, problem: None })
            }
            (Some((name, tick, wrong_bit)), place) => {
                let rule = if clock.scale.ticks(time) == tick { CursorRule::Stay } else { CursorRule::Move };
                let landing = self.landing(
                    Some(&SignalAt { wrong_bit, ..SignalAt::named(&name, clock.time(tick)) }),
                    rule,
                    progress,
                )?;
                Ok(Landing { stop: landing.stop.or(place), ..landing })
            }
            (None, place) => {
                let outputs = design_outputs(wave, binding, progress)?;
                let signals: Vec<_> = outputs.iter().take(MOST_OUTPUTS).map(|&signal| wave.name(signal)).collect();
                let dut = || wave.hierarchy().scope_path(wave.likeliest_dut(&vec![None; wave.signal_count()]));
                let revealed = Some(signals.first().cloned().unwrap_or_else(dut));
                let landing = Landing { signals, revealed, ..self.landing(None, CursorRule::Stay, progress)? };
                let first = binding.zip(outputs.first()).and_then(|(binding, &signal)| {
                    let stop = declaration_of(binding, binding.part_of(signal)?.0).ok()?;
                    let remark = "The message names no signal, so these are the design's outputs.".to_owned();
                    Some(Stop { reason: StopReason::Browsing, remark, ..stop })
                });
                Ok(Landing { stop: place.or(first).or(landing.stop), ..landing })
            }
        }
    }

    /// A stop for each line of source that the message names or was printed by, as far as the files are found.
    pub fn message_stops(&self, message: &LogMessage, progress: &Progress) -> Result<Vec<Stop>, SessionError> {
        let binding = self.optional_binding(progress).and_then(Result::ok);
        progress.check()?;
        let stop = |(file, line): (String, u32)| {
            let found = locate_source(file.as_ref(), &message.log).and_then(|path| path.canonicalize().ok());
            let in_design = binding.and_then(|binding| {
                let at = place_in_design(binding, &file, line, &message.log)?;
                let stop = self.instance_at(binding, at, message).and_then(|it| Stop::in_rtl(binding, it, at).ok());
                Some(stop.unwrap_or_else(|| Stop::in_file(binding.model().file(at), line)))
            });
            let stop = in_design.or_else(|| Some(Stop::in_file(&found?, line)))?;
            let remark = message.text.lines().next().unwrap_or_default().trim().to_owned();
            Some(Stop { reason: StopReason::Message, remark, ..stop })
        };
        Ok(message.places().into_iter().filter_map(stop).collect())
    }

    /// The first line of the design that the message names or was printed by, and the instance in which it ran.
    pub(in crate::session) fn message_origin(
        &self,
        binding: &Binding,
        message: &LogMessage,
    ) -> Option<(InstanceId, Place)> {
        let mut places = message.places().into_iter();
        let at = places.find_map(|(file, line)| place_in_design(binding, &file, line, &message.log))?;
        Some((self.instance_at(binding, at, message)?.instance, at))
    }

    /// The instance whose module has that line: the one that the message names, or else the first.
    fn instance_at(&self, binding: &Binding, at: Place, message: &LogMessage) -> Option<Viewpoint> {
        let model = binding.model();
        let paths = names_in(&message.prose())
            .into_iter()
            .chain([dotted_path(&message.comp)])
            .filter(|name| name.contains('.'));
        let has_line = |instance: InstanceId| self.source_cache.index(model, instance).has_line(at);
        let mut named = paths.filter_map(|path| super::browsing::viewpoint_of(binding, &path));
        if let Some(found) = named.find(|viewpoint| has_line(viewpoint.instance)) {
            return Some(Viewpoint { block: loop_block(&found.block).to_owned(), ..found });
        }
        let starts_above =
            |&instance: &InstanceId| model.body(instance).at.file == at.file && model.body(instance).at <= at;
        let is_within = |&instance: &InstanceId| model.ancestry(instance).any(|outer| outer == binding.root());
        let nearest = model.instances().filter(starts_above).filter(is_within);
        nearest.min_by_key(|&instance| Reverse(model.body(instance).at)).map(Viewpoint::of)
    }
}

fn place_in_design(binding: &Binding, file: &str, line: u32, log: &Path) -> Option<Place> {
    let files = &binding.model().files;
    let id = match locate_source(file.as_ref(), log).and_then(|path| path.canonicalize().ok()) {
        Some(found) => files.iter().position(|known| *known == found)?,
        None => same_ending(files, file.as_ref())?,
    };
    Some(Place { file: id as u32, line })
}

/// The one file whose path ends most like `named`, as when the simulation ran in another copy of the checkout.
fn same_ending(files: &[PathBuf], named: &Path) -> Option<usize> {
    let shared =
        |file: &PathBuf| file.iter().rev().zip(named.iter().rev()).take_while(|(own, other)| own == other).count();
    let most = files.iter().map(shared).max().filter(|&most| most > 0)?;
    let mut best = (0..files.len()).filter(|&at| shared(&files[at]) == most);
    best.next().filter(|_| best.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(text: &str) -> LogMessage {
        LogMessage { text: text.to_owned(), ..LogMessage::default() }
    }

    #[test]
    fn a_traceback_leads_to_its_innermost_frame_outside_the_libraries() {
        let frames = ["test_a.py", "model.py", "/v/lib/python3/site-packages/cocotb/x.py"];
        let text: String = frames.iter().map(|file| format!("  File \"{file}\", line 7, in f\n")).collect();
        let places = message(&format!("Traceback (most recent call last):\n{text}")).places();
        assert_eq!(places.iter().map(|place| place.0.as_str()).collect::<Vec<_>>(), [frames[1], frames[0], frames[2]]);
    }
}
