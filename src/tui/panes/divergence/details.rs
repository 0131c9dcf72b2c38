//! The pane's text: its title, the reasoning below the list, a row's details and its command.

use super::{DivergencePane, SignalLine};
use crate::base::long_values::clip_pair;
use crate::cause::FanInSignal;
use crate::session::wording::{briefly, first_difference};
use crate::session::{OpenWaves, comparison_notes};
use crate::tui::prelude::*;
use crate::wave::Value;

const MOST_LISTED: usize = 200;
const LONGEST_INPUT: usize = 18;
/// The bits of a wider value would fill the details. The radix can still show them.
const MOST_BITS: usize = 64;
/// The title must keep room for the counts. The details have the whole warning.
const WIDEST_WARNING: u16 = 40;

impl DivergencePane {
    pub(super) fn title(&self, open: &OpenWaves, timeline: &Timeline) -> Vec<String> {
        let show = |tick| timeline.show(self.time(tick));
        let mut parts = open.warnings.clone();
        match (&*open.waves, self.path_suspect()) {
            (Waves::Lone(wave), _) => {
                parts.push(format!("one waveform, {}", counted(wave.signal_count(), "signal")));
                parts.extend(open.uncompared.iter().map(|problem| format!("not compared: {problem}")));
                parts.extend(self.advice.clone());
            }
            (_, Some(suspect)) => {
                let name = suspect.signal.strip_prefix(&open.scope).unwrap_or(&suspect.signal);
                parts.push(format!("path from {name}"));
                let step = self.selected_line().ok().and_then(|line| line.step);
                parts.extend(step.map(|step| format!("step {} of {}", step + 1, suspect.chain.len())));
            }
            (Waves::Pair(pair), None) => {
                parts.extend(self.advice.iter().map(|warning| clip_end(warning, WIDEST_WARNING).into_owned()));
                parts.push(match self.differences().len() {
                    _ if open.comparison.as_ref().is_some_and(|found| found.equal) => "equal".to_owned(),
                    0 => format!("no value differs until {}", show(open.compared_until())),
                    count => format!("{} differ, {} match again", grouped(&count), grouped(&self.matching_again)),
                });
                let is_ranked = !self.ranking.suspects.is_empty() && !self.by_time;
                parts.extend(is_ranked.then(|| counted(self.ranking.accused, "suspect")));
                parts.extend(self.ranking.drifts.0.first().map(|drift| {
                    let treatment = if self.by_time { "as recorded" } else { "realigned" };
                    format!("{} from {}, {treatment}", drift.words(), show(drift.time))
                }));
                for (side, names) in [("good", pair.only_in_good().len()), ("bad", pair.only_in_bad().len())] {
                    parts.extend((names > 0).then(|| format!("{} only in {side}", grouped(&names))));
                }
                parts.extend((!self.ranking.notes.is_empty()).then(|| counted(self.ranking.notes.len(), "note")));
            }
        }
        parts.extend(open.scope.strip_suffix('.').map(|scope| format!("in {scope}")));
        parts
    }

    /// Why the line is ranked where it is, or how it follows from the step before; then its assignment.
    pub(super) fn reasoning(&self, line: SignalLine, timeline: &Timeline) -> Option<String> {
        let format = self.format(line);
        let sentence = |tick, values: [&Value; 2], why: &str| {
            let [good, bad, place] = briefly(values, format.radix.unwrap_or_default());
            let named = |value, text| format.label(value).map_or(text, str::to_owned);
            let [good, bad] = [named(values[0], good), named(values[1], bad)];
            format!("{} {good} ≠ {bad}{place}: {why}", timeline.show(self.time(tick)))
        };
        let why = match (self.step(line), self.suspect(line)) {
            (Some(step), _) => sentence(step.time, [&step.good, &step.bad], &step.note),
            // The row has the values at the cursor, where they may well agree.
            (None, Some(suspect)) => sentence(suspect.time, [&suspect.good, &suspect.bad], &suspect.why),
            // The line is reserved, so that the rows do not jump as the selection moves.
            (None, None) => return (!self.ranking.suspects.is_empty()).then(String::new),
        };
        let assignment = self.source(line).map(|source| {
            let brief =
                |input: &FanInSignal| self.fan_in_text(input, input.signal.rsplit('.').next().unwrap_or_default());
            let fan_in = source.drivers.iter().map(brief);
            let file = source.file.file_name().unwrap_or_default().display();
            format!(" · {file}:{} {}", source.line, fan_in.collect::<Vec<_>>().join(", "))
        });
        Some(why + &assignment.unwrap_or_default())
    }

    pub(super) fn describe(&self, row: usize, timeline: &Timeline) -> Details {
        let Some(open) = self.waves.ready() else { return Vec::new() };
        let line = self.lines[row];
        let show = |tick| timeline.show(self.time(tick));
        let mut details = vec![("signal", self.text(row))];
        details
            .extend(self.difference(line).map(|difference| ("same net", listed(difference.aliases.iter().cloned()))));
        if let Some(suspect) = self.suspect(line) {
            details.push(("rank", format!("{}, {}", suspect.rank, suspect.standing.words())));
            details.push(("why", suspect.why.clone()));
            let steps = suspect.chain.iter().map(|step| format!("{}  {}: {}", show(step.time), step.signal, step.note));
            details.push(("path", listed(steps)));
        }
        details.extend(self.step(line).map(|step| ("step", step.note.clone())));
        if let Some(source) = self.source(line) {
            details.push(("assigned at", format!("{}:{}", source.file.display(), source.line)));
            details.push(("fan-in", listed(source.drivers.iter().map(|input| self.fan_in_text(input, &input.signal)))));
        }
        details.push(("at", timeline.show_with_cycle(timeline.cursor())));
        if let [Some(good), Some(bad)] = [Side::Good, Side::Bad].map(|side| self.value(line, side, timeline)) {
            let [left, right, _] = briefly([&good, &bad], self.format(line).radix.unwrap_or_default());
            details
                .extend(first_difference([&good, &bad]).map(|place| ("differ", format!("{place}: {left} ≠ {right}"))));
        }
        for (label, side) in open.waves.sides() {
            let Some(value) = self.value(line, side, timeline) else { continue };
            let bits = value
                .bit_string()
                .filter(|bits| (2..=MOST_BITS).contains(&bits.len()))
                .map(|bits| format!("  ({bits})"));
            details.push((label, format!("{}{}", self.format(line).text(&value), bits.unwrap_or_default())));
        }
        if let Some(traces) = self.traces.get(line.signal) {
            let end = |tick: u64| if tick > open.compared_until() { "end".to_owned() } else { show(tick) };
            let spans = traces.intervals().iter().map(|span| format!("{} → {}", show(span.start), end(span.end)));
            details.push(("differs", listed(spans)));
        }
        details
            .extend(open.waves.sides().map(|(_, side)| ("file", open.waves.wave(side).path().display().to_string())));
        let warnings = open.uncompared.iter().chain(&self.advice).chain(&open.warnings);
        details.extend(warnings.map(|warning| ("warning", warning.clone())));
        if let Waves::Pair(pair) = &*open.waves {
            let drifts =
                self.ranking.drifts.0.iter().map(|drift| format!("{} from {}", drift.words(), show(drift.time)));
            details.push(("drift", listed(drifts)));
            details.push(("note", [comparison_notes(pair), self.ranking.notes.clone()].concat().join("\n")));
            details.push(("only in good", listed(pair.only_in_good().iter().cloned())));
            details.push(("only in bad", listed(pair.only_in_bad().iter().cloned())));
        }
        details
    }

    pub(super) fn arguments(&self, cx: &Context) -> Option<Vec<OsString>> {
        let (name, at) = (self.list.selected().map(|row| self.text(row)), [cx.timeline.argument(cx.timeline.cursor())]);
        let line = match &**self.waves()? {
            Waves::Lone(wave) => {
                // A dump can give a signal the name of an option.
                let end_of_options = name.as_ref().filter(|name| name.starts_with('-')).map(|_| "--");
                CommandLine::new("wave").words([wave.path()]).option("at", at).words(end_of_options).words(name)
            }
            Waves::Pair(pair) => CommandLine(cx.session.diff_command(pair)).option("at", at).option("intervals", name),
        };
        Some(line.0)
    }

    fn fan_in_text(&self, input: &FanInSignal, name: &str) -> String {
        let format = self.format(SignalLine::of(input.id.0));
        let [good, bad] = clip_pair([&input.good, &input.bad].map(|value| format.text(value)), LONGEST_INPUT);
        if input.good == input.bad { format!("{name}={good}") } else { format!("{name}={good}≠{bad}") }
    }
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
    let lines: Vec<_> =
        items.take(MOST_LISTED).chain(more.map(|more| format!("and {} more", grouped(&more)))).collect();
    lines.join("\n")
}
