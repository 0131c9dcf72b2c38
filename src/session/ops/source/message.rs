//! Finds what a log message is about: a signal that it names or whose value it prints, or a line of source.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::browsing::declaration_of;
use super::{CursorRule, DumpClock, SignalAt, Stop, StopReason};
use crate::base::time::Time;
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::listing::{Viewpoint, loop_block};
use crate::rtl::model::{InstanceId, Place, Variable};
use crate::session::{Session, SessionError, Side};
use crate::wave::{Direction, SignalId, Wave, dotted_path, is_clock_name, is_reset_name, path_ends_with, split_path};

/// The values of at most this many signals are compared with the message's.
const MOST_CANDIDATES: usize = 200;
/// With nothing better to show, the waves get this many of the design's outputs.
const MOST_OUTPUTS: usize = 16;
/// Words that a message has whatever it is about, and that some design also has as a name.
const PLAIN_ENGLISH: &str = "actual at cycle error errors exp expect expected fail failed got in is mismatch of on out \
    test time to value";

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let one = r"[A-Za-z_][[:word:]$]*(?:\[[0-9]+\])*";
    Regex::new(&format!(r"(?:^|[^[:word:]'$])({one}(?:[./]{one})*)")).expect("a valid pattern")
});
/// The value that the design gave.
static OBSERVED: LazyLock<Regex> =
    LazyLock::new(|| number_after("got|actual|act|observed|obs|returned|received|seen|saw|was|is|dut"));
static EXPECTED: LazyLock<Regex> = LazyLock::new(|| number_after("expected|expect|exp|wanted|want|should be"));
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let file = r"[\w./+-]+\.(?i:s?vh?|svi|py|vhdl?|c|cc|cpp)";
    Regex::new(&format!(r#"(?-u)({file})(?:"?, ?(?:line )?|[:(])(\d+)"#)).expect("a valid pattern")
});

fn number_after(words: &str) -> Regex {
    let number = r"\d*'[bodh][0-9a-fxz_]+|0x[0-9a-fxz_]+|[0-9a-fxz_]+";
    Regex::new(&format!(r"(?i-u)\b(?:{words})\b[\s:=]*({number})\b")).expect("a valid pattern")
}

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
    fn places(&self) -> Vec<(String, u32)> {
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

    fn names(&self) -> Vec<String> {
        let text = PLACE.replace_all(&self.text, " ");
        let words = NAME.captures_iter(&text).map(|found| dotted_path(&found[1]));
        words.filter(|word| !PLAIN_ENGLISH.split(' ').any(|plain| plain.eq_ignore_ascii_case(word))).collect()
    }

    /// If it prints these bits as what the design gave, the prefix that its numbers lack, since they may be in any base.
    fn base_if_observed(&self, bits: &str) -> Option<&'static str> {
        let own = Vector::of_digits(bits.as_bytes());
        let is_own = |number: String| Vector::parse(&number, own.width()).as_ref() == Some(&own);
        let mut numbers = OBSERVED.captures_iter(&self.text);
        numbers.find_map(|found| ["", "'h", "'b"].into_iter().find(|base| is_own(format!("{base}{}", &found[1]))))
    }

    /// The highest of these bits that is not as the message expects, counted from the lowest.
    fn wrong_bit(&self, bits: &str) -> Option<u64> {
        let number = format!("{}{}", self.base_if_observed(bits)?, &EXPECTED.captures(&self.text)?[1]);
        let expected = Vector::parse(&number, bits.len() as u32)?.digits();
        Some((bits.len() - 1 - bits.bytes().zip(expected.bytes()).position(|(own, wanted)| own != wanted)?) as u64)
    }
}

/// How well a word of the message names a signal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    None,
    /// `rdata` for `host_rdata_o`.
    PartOfOutput,
    Word,
    /// It has an underscore or a digit, so it is no English word.
    Identifier,
    Path,
}

struct Candidate {
    signal: SignalId,
    name: String,
    naming: Naming,
    /// Where in the message it is named.
    position: usize,
    is_output: bool,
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
        let outputs = outputs(wave, binding, progress)?;
        let found = best_candidate(message, wave, binding, &outputs, tick, progress)?;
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
                let files = &binding.model().files;
                let id = match found.as_ref().and_then(|found| files.iter().position(|known| known == found)) {
                    Some(id) => id,
                    None => same_ending(files, file.as_ref()).filter(|_| found.is_none())?,
                };
                let at = Place { file: id as u32, line };
                let stop = self.instance_at(binding, at, message).and_then(|it| Stop::in_rtl(binding, it, at).ok());
                Some(stop.unwrap_or_else(|| Stop::in_file(&files[id], line)))
            });
            let stop = in_design.or_else(|| Some(Stop::in_file(&found?, line)))?;
            let remark = message.text.lines().next().unwrap_or_default().trim().to_owned();
            Some(Stop { reason: StopReason::Message, remark, ..stop })
        };
        Ok(message.places().into_iter().filter_map(stop).collect())
    }

    /// The instance whose module has that line: the one that the message names, or else the first.
    fn instance_at(&self, binding: &Binding, at: Place, message: &LogMessage) -> Option<Viewpoint> {
        let model = binding.model();
        let paths = message.names().into_iter().chain([dotted_path(&message.comp)]).filter(|name| name.contains('.'));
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

/// The one file whose path ends most like `named`, as when the simulation ran in another copy of the checkout.
fn same_ending(files: &[PathBuf], named: &Path) -> Option<usize> {
    let shared =
        |file: &PathBuf| file.iter().rev().zip(named.iter().rev()).take_while(|(own, other)| own == other).count();
    let most = files.iter().map(shared).max().filter(|&most| most > 0)?;
    let mut best = (0..files.len()).filter(|&at| shared(&files[at]) == most);
    best.next().filter(|_| best.next().is_none())
}

/// The dumped outputs of the design. A testbench has none, so those of its instances stand in.
fn outputs(wave: &Wave, binding: Option<&Binding>, progress: &Progress) -> Result<Vec<SignalId>, SessionError> {
    let Some(binding) = binding else {
        let directions = wave.directions(progress)?;
        let is_output = |signal: &SignalId| directions[signal.0 as usize] == Some(Direction::Output);
        return Ok(wave.declared_in(wave.likeliest_dut(&directions)).filter(is_output).collect());
    };
    let model = binding.model();
    let of = |instance| {
        let ports = model.contents(instance).ports.iter().map(move |&var| Variable { instance, var });
        let outputs = ports.filter(|&port| model.var(port).port != Some(Direction::Input));
        outputs.flat_map(|port| binding.pieces(port)).map(|piece| piece.signal)
    };
    let own: Vec<_> = of(binding.root()).collect();
    Ok(if own.is_empty() { model.children(binding.root()).flat_map(of).collect() } else { own })
}

/// The signal, the tick of the value that the message saw, and its wrong bit. A monitor samples just before a clock edge.
fn best_candidate(
    message: &LogMessage,
    wave: &Wave,
    binding: Option<&Binding>,
    outputs: &[SignalId],
    tick: u64,
    progress: &Progress,
) -> Result<Option<(String, u64, Option<u64>)>, SessionError> {
    let mut candidates = candidates(&message.names(), wave, outputs);
    let is_bound = |signal| binding.is_some_and(|binding| binding.part_of(signal).is_some());
    let standing =
        |it: &Candidate| (it.naming, it.is_output, Reverse(it.position), is_bound(it.signal), Reverse(it.name.len()));
    candidates.sort_by_key(|candidate| Reverse(standing(candidate)));
    candidates.truncate(MOST_CANDIDATES);
    let traces = wave.traces(&candidates.iter().map(|candidate| candidate.signal).collect::<Vec<_>>(), progress)?;
    let judged = candidates.iter().zip(&traces).filter_map(|(candidate, trace)| {
        let seen = [tick, tick.saturating_sub(1)].into_iter().find_map(|tick| {
            Some((
                trace.value_at(tick).bit_string().filter(|bits| message.base_if_observed(bits).is_some())?.to_owned(),
                tick,
            ))
        });
        // Any signal may be 0 or 1.
        let is_telling = seen.as_ref().is_some_and(|(bits, _)| bits.trim_start_matches('0').len() >= 8);
        let wrong_bit = seen.as_ref().and_then(|(bits, _)| message.wrong_bit(bits));
        let is_named = candidate.naming > Naming::None;
        let rank = (is_named && is_telling, candidate.naming > Naming::Word, is_telling, standing(candidate));
        (is_named || is_telling).then(|| (rank, candidate.name.clone(), seen.map_or(tick, |seen| seen.1), wrong_bit))
    });
    Ok(judged.rev().max_by_key(|judged| judged.0).map(|(_, name, tick, wrong_bit)| (name, tick, wrong_bit)))
}

fn candidates(words: &[String], wave: &Wave, outputs: &[SignalId]) -> Vec<Candidate> {
    let stem = |leaf: &str| leaf.split('[').next().unwrap_or_default().to_owned();
    let mut by_leaf = FxHashMap::<String, Vec<usize>>::default();
    for (position, word) in words.iter().enumerate() {
        let leaf = split_path(word).1;
        for spelling in [leaf.to_owned(), stem(leaf)] {
            by_leaf.entry(spelling).or_default().push(position);
        }
    }
    by_leaf.retain(|leaf, _| !is_clock_name(leaf) && !is_reset_name(leaf));
    let mut found = Vec::new();
    for signal in wave.signals() {
        let Some(positions) = by_leaf.get(wave.hierarchy().leaf(signal)) else { continue };
        let (name, is_output) = (wave.name(signal), outputs.contains(&signal));
        for &position in positions {
            let (word, scopes) = (&words[position], split_path(&words[position]).0);
            let naming = match word {
                _ if !scopes.is_empty() && path_ends_with(split_path(&name).0, scopes) => Naming::Path,
                word if split_path(word).1.contains(|c: char| c == '_' || c.is_ascii_digit()) => Naming::Identifier,
                _ => Naming::Word,
            };
            found.push(Candidate { signal, name: name.clone(), naming, position, is_output });
        }
    }
    for &signal in outputs {
        let leaf = format!("_{}_", wave.hierarchy().leaf(signal).to_lowercase());
        let position =
            words.iter().position(|word| word.len() > 2 && leaf.contains(&format!("_{}_", word.to_lowercase())));
        let naming = if position.is_some() { Naming::PartOfOutput } else { Naming::None };
        found.push(Candidate {
            signal,
            name: wave.name(signal),
            naming,
            position: position.unwrap_or(0),
            is_output: true,
        });
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(text: &str) -> LogMessage {
        LogMessage { text: text.to_owned(), ..LogMessage::default() }
    }

    #[test]
    fn the_value_that_the_design_gave_is_told_from_the_expected_one() {
        let mismatch = message("rdata mismatch: expected 0x5a, got 0xa5");
        assert_eq!((mismatch.wrong_bit("10100101"), mismatch.wrong_bit("01011010")), (Some(7), None));
        assert_eq!(message("exp=1c act=1e").wrong_bit("00011110"), Some(1));
        assert!(message("read returned 'hxx, expected 'h00").base_if_observed("xxxxxxxx").is_some());
        assert_eq!(message("expected 8'hff at tb/dut/q[3] in a_b.sv:7").names(), ["tb.dut.q[3]"]);
    }

    #[test]
    fn a_traceback_leads_to_its_innermost_frame_outside_the_libraries() {
        let frames = ["test_a.py", "model.py", "/v/lib/python3/site-packages/cocotb/x.py"];
        let text: String = frames.iter().map(|file| format!("  File \"{file}\", line 7, in f\n")).collect();
        let places = message(&format!("Traceback (most recent call last):\n{text}")).places();
        assert_eq!(places.iter().map(|place| place.0.as_str()).collect::<Vec<_>>(), [frames[1], frames[0], frames[2]]);
    }
}
