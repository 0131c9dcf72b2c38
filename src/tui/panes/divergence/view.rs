//! Draws a bar of intervals for each signal, and waveforms for those that are open.

use std::ffi::OsString;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::{Divergence, Line};
use crate::portable::text::counted;
use crate::portable::time::{Timescale, grouped};
use crate::tui::layout::Columns;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::{Axis, Timeline};
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start, columns};
use crate::tui::widgets::plot::{BLANK, Strip};
use crate::tui::widgets::waveform::{self, clip_pair, value_role};
use crate::wave::Value;
use crate::workbench::{OpenWaves, Side, Waves};

const MOST_LISTED: usize = 200;

impl Pane for Divergence {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.waves.summary(|open| {
            let mut parts = open.warnings.clone();
            match &*open.waves {
                Waves::Lone(wave) => {
                    parts.push(format!("one waveform, {}", counted(wave.signal_count(), "signal")));
                    parts.extend(self.advice.clone());
                }
                Waves::Pair(pair) => {
                    let differences = self.differences();
                    let healed = differences.iter().filter(|each| each.healed.is_some()).count();
                    parts.push(match differences.len() {
                        _ if open.comparison.as_ref().is_some_and(|found| found.equal) => "equal".to_owned(),
                        0 => format!("no value differs until {}", timeline.show(self.time(open.compared_until()))),
                        count => format!("{} differ, {} heal", grouped(&count), grouped(&healed)),
                    });
                    for (side, names) in [("good", pair.only_in_good().len()), ("bad", pair.only_in_bad().len())] {
                        parts.extend((names > 0).then(|| format!("{} only in {side}", grouped(&names))));
                    }
                }
            }
            parts.extend(open.scope.strip_suffix('.').map(|scope| format!("in {scope}")));
            parts
        })
    }

    fn draw_headings(&self, pen: &mut Pen, columns: Columns) {
        pen.skip(2).left("signal", columns.name - 1, Role::Faint);
        match self.waves().map(|waves| &**waves) {
            Some(Waves::Pair(_)) => pen.right("good", columns.value, Role::Good).skip(3).put("bad", Role::Bad),
            _ => pen.right("value", columns.values(), Role::Faint),
        };
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, look: &Look) {
        let Some(open) = self.waves.ready() else { return };
        let (line, widths) = (self.lines[row], look.columns);
        let mut pen = look.label_pen(frame, area);
        match line.side {
            Some(Side::Good) => pen.skip(1).left("├ good", widths.name - 1, Role::Good),
            Some(Side::Bad) => pen.skip(1).left("└ bad", widths.name - 1, Role::Bad),
            None => self.draw_name(row, open, &mut pen, widths.name - 1).skip(1),
        };
        let values = [Side::Good, Side::Bad].map(|side| self.value(line, side, look.timeline));
        let lone = open.comparison.is_none().then_some(Side::Bad);
        match (line.side.or(lone), values) {
            (None, [Some(good), Some(bad)]) => {
                let in_time = look.timeline.cursor() <= self.time(open.compared_until());
                let (sign, role) = match good == bad {
                    _ if !in_time => ("   ", Role::Faint),
                    true => (" = ", Role::Faint),
                    false => (" ≠ ", Role::Differs),
                };
                let [left, right] = clip_pair([good.to_string(), bad.to_string()], widths.value.into());
                let plain = if role == Role::Differs { Role::Text } else { Role::Faint };
                pen.right(&left, widths.value, value_role(&good, plain)).put(sign, role);
                pen.put(&right, value_role(&bad, plain));
            }
            (Some(side), [Some(good), Some(bad)]) => {
                let [left, right] = clip_pair([good.to_string(), bad.to_string()], widths.values().into());
                let (text, value) = if side == Side::Good { (left, good) } else { (right, bad) };
                pen.right(&text, widths.values(), value_role(&value, Role::Text));
            }
            _ => {}
        }
        let plot = look.plot();
        plot.draw(frame, area.y, self.strip(line, line.side.or(lone), open, plot.axis));
        if let (None, Some(difference)) = (line.side, self.difference(line)) {
            let show = |tick| look.timeline.show(self.time(tick));
            look.note(
                frame,
                area,
                &format!("{} → {}", show(difference.first), difference.healed.map_or("end".into(), show)),
            );
        }
    }

    fn text(&self, row: usize) -> String {
        self.waves().map(|waves| waves.name(self.lines[row].signal)).unwrap_or_default()
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        let Some(open) = self.waves.ready() else { return Vec::new() };
        let line = self.lines[row];
        let show = |tick| timeline.show(self.time(tick));
        let mut facts = vec![("signal", self.text(row))];
        facts.extend(self.difference(line).map(|difference| ("same net", listed(difference.aliases.iter().cloned()))));
        facts.push(("at", timeline.show(timeline.cursor())));
        for (label, side) in open.waves.sides() {
            let Some(value) = self.value(line, side, timeline) else { continue };
            let bits = value.bit_string().filter(|bits| bits.len() > 1).map(|bits| format!("  ({bits})"));
            facts.push((label, format!("{value}{}", bits.unwrap_or_default())));
        }
        if let Some(lanes) = self.lanes.get(&line.signal) {
            let end = |tick: u64| if tick > open.compared_until() { "end".to_owned() } else { show(tick) };
            let spans = lanes.intervals().iter().map(|span| format!("{} → {}", show(span.start), end(span.end)));
            facts.push(("differs", listed(spans)));
        }
        facts.extend(open.waves.sides().map(|(_, side)| ("file", open.waves.wave(side).path().display().to_string())));
        facts.extend(open.warnings.iter().map(|warning| ("warning", warning.clone())));
        if let Waves::Pair(pair) = &*open.waves {
            facts.push(("note", crate::report::diff::notes(pair).join("\n")));
            facts.push(("only in good", listed(pair.only_in_good().iter().cloned())));
            facts.push(("only in bad", listed(pair.only_in_bad().iter().cloned())));
        }
        facts
    }

    fn command(&self, timeline: &Timeline) -> Option<Vec<OsString>> {
        let waves = self.waves()?;
        let name = self.list.selected().map(|row| self.text(row));
        let mut words: Vec<OsString> = vec![if let Waves::Pair(_) = **waves { "diff" } else { "wave" }.into()];
        words.extend(waves.sides().map(|(_, side)| waves.wave(side).path().into()));
        if let Waves::Pair(_) = **waves {
            words.extend(self.options.policy.options().into_iter().map(Into::into));
        }
        let options = match **waves {
            Waves::Lone(_) => vec![("", name)],
            Waves::Pair(_) => vec![("--cycle=", self.options.cycle.clone()), ("--intervals=", name)],
        };
        words.extend(options.into_iter().filter_map(|(option, value)| Some(format!("{option}{}", value?).into())));
        words.push(format!("--at={}", timeline.argument(timeline.cursor())).into());
        Some(words)
    }
}

impl Divergence {
    fn draw_name<'a, 'b>(&self, row: usize, open: &OpenWaves, pen: &'a mut Pen<'b>, width: u16) -> &'a mut Pen<'b> {
        let (name, after) = (self.text(row), pen.room().saturating_sub(width));
        let aliases = self.difference(self.lines[row]).map_or(0, |difference| difference.aliases.len());
        let more = if aliases > 0 { format!(" +{aliases}") } else { String::new() };
        let fold = match open.comparison {
            Some(_) if self.is_open(row) => "▾",
            Some(_) => "▸",
            None => " ",
        };
        let short =
            clip_start(name.strip_prefix(&open.scope).unwrap_or(&name), width.saturating_sub(1 + columns(&more)));
        pen.put(fold, Role::Faint).put(&short, Role::Text).put(&more, Role::Faint);
        pen.skip(pen.room().saturating_sub(after))
    }

    /// `None` while the signal is loading. Past the end of its dump a side has no value.
    fn value(&self, line: Line, side: Side, timeline: &Timeline) -> Option<Value> {
        let waves = self.waves()?;
        let trace = self.lanes.get(&line.signal)?.trace(side);
        let dumped = timeline.cursor() <= self.time(waves.end(side));
        Some(if dumped { trace.value_at(waves.scale().ticks(timeline.cursor())) } else { Value::NotRecorded })
    }

    fn strip(&self, line: Line, side: Option<Side>, open: &OpenWaves, axis: Axis) -> Strip {
        let (scale, until) = (open.waves.scale(), open.compared_until());
        let Some(lanes) = self.lanes.get(&line.signal) else {
            // All that is known yet is where the differences begin and end.
            let outline =
                self.difference(line).map(|known| known.first..known.healed.unwrap_or(until.saturating_add(1)));
            let strip = bar(outline.as_slice(), until, scale, axis);
            return strip
                .into_iter()
                .map(|(glyph, _)| if glyph == '▇' { ('▒', Role::Faint) } else { (glyph, Role::Faint) })
                .collect();
        };
        let differs = bar(lanes.intervals(), until, scale, axis);
        let Some(side) = side else { return differs };
        let role = if side == Side::Good || open.comparison.is_none() { Role::Good } else { Role::Bad };
        let mut strip = waveform::strip(lanes.trace(side), open.waves.end(side), scale, axis, role);
        for ((_, role), (_, verdict)) in strip.iter_mut().zip(differs) {
            if *role == Role::Bad && verdict == Role::Differs {
                *role = Role::Differs;
            }
        }
        strip
    }
}

/// A bar where the whole column differs and half of one where part of it does, however brief.
fn bar(intervals: &[Range<u64>], compared_until: u64, scale: Timescale, axis: Axis) -> Strip {
    let cell = |column| {
        let times = axis.times(column);
        let next = intervals.get(intervals.partition_point(|interval| scale.time(interval.end) <= times.start));
        match next.map(|interval| scale.time(interval.start)..scale.time(interval.end)) {
            Some(span) if span.start <= times.start && span.end >= times.end => ('▇', Role::Differs),
            Some(span) if span.start < times.end => ('▌', Role::Differs),
            _ if scale.ticks(times.start) <= compared_until => ('·', Role::Rule),
            _ => BLANK,
        }
    };
    (0..axis.columns).map(cell).collect()
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
    let lines: Vec<_> =
        items.take(MOST_LISTED).chain(more.map(|more| format!("and {} more", grouped(&more)))).collect();
    lines.join("\n")
}
