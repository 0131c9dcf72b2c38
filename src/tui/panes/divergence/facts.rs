//! What the pane says in words: its title, the reasoning below the list, a row's details and its command.

use std::ffi::OsString;

use super::state::{Divergence, Line};
use crate::base::text::counted;
use crate::base::time::grouped;
use crate::cause::Driver;
use crate::report::diff::side_by_side;
use crate::session::{OpenWaves, Waves};
use crate::tui::panes::Pane;
use crate::tui::timeline::Timeline;

const MOST_LISTED: usize = 200;

impl Divergence {
    pub(super) fn title(&self, open: &OpenWaves, timeline: &Timeline) -> Vec<String> {
        let show = |tick| timeline.show(self.time(tick));
        let mut parts = open.warnings.clone();
        match (&*open.waves, self.told()) {
            (Waves::Lone(wave), _) => {
                parts.push(format!("one waveform, {}", counted(wave.signal_count(), "signal")));
                parts.extend(open.uncompared.iter().map(|problem| format!("not compared: {problem}")));
                parts.extend(self.advice.clone());
            }
            (_, Some(suspect)) => {
                let step = self
                    .selected_line()
                    .ok()
                    .and_then(|line| line.step)
                    .map(|step| format!("step {} of {}", step + 1, suspect.chain.len()));
                parts.extend(
                    [format!("story of {}", suspect.signal.strip_prefix(&open.scope).unwrap_or(&suspect.signal))]
                        .into_iter()
                        .chain(step),
                );
            }
            (Waves::Pair(pair), None) => {
                parts.extend(
                    self.advice.iter().filter_map(|warning| warning.split(['.', ':']).next().map(str::to_owned)),
                );
                parts.push(match self.differences().len() {
                    _ if open.comparison.as_ref().is_some_and(|found| found.equal) => "equal".to_owned(),
                    0 => format!("no value differs until {}", show(open.compared_until())),
                    count => format!("{} differ, {} heal", grouped(&count), grouped(&self.healed)),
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
    pub(super) fn reasoning(&self, line: Line, timeline: &Timeline) -> Option<String> {
        let told = |tick, values, why: &str| {
            let [good, bad] = side_by_side(values, self.radix(line));
            format!("{} {good} ≠ {bad}: {why}", timeline.show(self.time(tick)))
        };
        let why = match (self.step(line), self.suspect(line)) {
            (Some(step), _) => told(step.time, [&step.good, &step.bad], &step.note),
            // The row has the values at the cursor, where they may well agree.
            (None, Some(suspect)) => told(suspect.time, [&suspect.good, &suspect.bad], &suspect.why),
            // The room is kept, so that the rows do not jump as the selection moves.
            (None, None) => return (!self.ranking.suspects.is_empty()).then(String::new),
        };
        let assignment = self.source(line).map(|source| {
            let drivers = source
                .drivers
                .iter()
                .map(|driver| driver_text(driver, driver.signal.rsplit('.').next().unwrap_or_default()));
            let file = source.file.file_name().unwrap_or_default().display();
            format!(" · {file}:{} {}", source.line, drivers.collect::<Vec<_>>().join(", "))
        });
        Some(why + &assignment.unwrap_or_default())
    }

    pub(super) fn facts(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        let Some(open) = self.waves.ready() else { return Vec::new() };
        let line = self.lines[row];
        let show = |tick| timeline.show(self.time(tick));
        let mut facts = vec![("signal", self.text(row))];
        facts.extend(self.difference(line).map(|difference| ("same net", listed(difference.aliases.iter().cloned()))));
        if let Some(suspect) = self.suspect(line) {
            facts.push(("rank", format!("{}, {}", suspect.rank, suspect.standing.words())));
            facts.push(("why", suspect.why.clone()));
            let steps = suspect.chain.iter().map(|step| format!("{}  {}: {}", show(step.time), step.signal, step.note));
            facts.push(("story", listed(steps)));
        }
        facts.extend(self.step(line).map(|step| ("step", step.note.clone())));
        if let Some(source) = self.source(line) {
            facts.push(("assigned at", format!("{}:{}", source.file.display(), source.line)));
            facts.push(("from", listed(source.drivers.iter().map(|driver| driver_text(driver, &driver.signal)))));
        }
        facts.push(("at", timeline.show(timeline.cursor())));
        for (label, side) in open.waves.sides() {
            let Some(value) = self.value(line, side, timeline) else { continue };
            let bits = value.bit_string().filter(|bits| bits.len() > 1).map(|bits| format!("  ({bits})"));
            facts.push((label, format!("{}{}", value.show(self.radix(line)), bits.unwrap_or_default())));
        }
        if let Some(lanes) = self.lanes.get(line.signal) {
            let end = |tick: u64| if tick > open.compared_until() { "end".to_owned() } else { show(tick) };
            let spans = lanes.intervals().iter().map(|span| format!("{} → {}", show(span.start), end(span.end)));
            facts.push(("differs", listed(spans)));
        }
        facts.extend(open.waves.sides().map(|(_, side)| ("file", open.waves.wave(side).path().display().to_string())));
        facts.extend(
            open.uncompared
                .iter()
                .chain(&self.advice)
                .chain(&open.warnings)
                .map(|warning| ("warning", warning.clone())),
        );
        if let Waves::Pair(pair) = &*open.waves {
            let drifts =
                self.ranking.drifts.0.iter().map(|drift| format!("{} from {}", drift.words(), show(drift.time)));
            facts.push(("drift", listed(drifts)));
            facts.push(("note", [crate::report::diff::notes(pair), self.ranking.notes.clone()].concat().join("\n")));
            facts.push(("only in good", listed(pair.only_in_good().iter().cloned())));
            facts.push(("only in bad", listed(pair.only_in_bad().iter().cloned())));
        }
        facts
    }

    pub(super) fn arguments(&self, timeline: &Timeline) -> Option<Vec<OsString>> {
        let waves = self.waves()?;
        let name = self.list.selected().map(|row| self.text(row));
        let mut words: Vec<OsString> = vec![if let Waves::Pair(_) = **waves { "diff" } else { "wave" }.into()];
        words.extend(waves.sides().map(|(_, side)| waves.wave(side).path().into()));
        if let Waves::Pair(_) = **waves {
            words.extend(self.options.policy.options().into_iter().map(Into::into));
            words.extend(self.options.ranking.arguments());
            words.extend(self.run.iter().flat_map(|run| ["--log".into(), run.path.clone().into()]));
        }
        words.push(format!("--at={}", timeline.argument(timeline.cursor())).into());
        match **waves {
            // A dump can give a signal the name of an option.
            Waves::Lone(_) => {
                words.extend(name.as_ref().filter(|name| name.starts_with('-')).map(|_| "--".into()));
                words.extend(name.map(Into::into));
            }
            Waves::Pair(_) => {
                words.extend(self.options.cycle.iter().map(|name| format!("--cycle={name}").into()));
                words.extend(name.map(|name| format!("--intervals={name}").into()));
            }
        }
        Some(words)
    }
}

fn driver_text(Driver { good, bad, .. }: &Driver, name: &str) -> String {
    if good == bad { format!("{name}={good}") } else { format!("{name}={good}≠{bad}") }
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
    let lines: Vec<_> =
        items.take(MOST_LISTED).chain(more.map(|more| format!("and {} more", grouped(&more)))).collect();
    lines.join("\n")
}
