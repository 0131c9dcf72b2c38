//! The timeline in clock cycles: showing times as cycles, stepping by them, and reading a typed time.

use std::sync::Arc;

use super::{TimeDirection, Timeline};
use crate::base::cycles::{CycleEnd, Cycles};
use crate::base::time::{Time, TypedTime, grouped};

impl Timeline {
    /// The error says why there are none.
    pub fn set_cycles(&mut self, cycles: Result<Arc<Cycles>, String>) {
        self.cycles = Some(cycles);
    }

    /// Whether it is still unknown if the run has cycles.
    pub fn awaits_cycles(&self) -> bool {
        self.cycles.is_none()
    }

    pub fn cycles(&self) -> Option<&Arc<Cycles>> {
        self.cycles.as_ref()?.as_ref().ok().filter(|cycles| cycles.timescale().is_some() == self.has_unit())
    }

    pub fn require_cycles(&self) -> Result<&Arc<Cycles>, String> {
        self.cycles().ok_or_else(|| match &self.cycles {
            None => "the clock has not been read yet".to_owned(),
            Some(Ok(_)) => "the waveform has no timescale, so its cycles do not fit these times".to_owned(),
            Some(Err(why)) => why.clone(),
        })
    }

    /// The cycles, if the ruler has been switched to them.
    pub fn ruler_cycles(&self) -> Option<&Arc<Cycles>> {
        self.cycles().filter(|_| self.is_in_cycles)
    }

    /// The time, or its cycle if the ruler counts those.
    pub fn label(&self, time: Time) -> String {
        let cycle = self.ruler_cycles().and_then(|cycles| cycles.number_at(time));
        cycle.map_or_else(|| self.show(time), |number| format!("cycle {}", grouped(&number)))
    }

    /// Such as `1,240 ns · cycle 124`.
    pub fn show_with_cycle(&self, time: Time) -> String {
        match self.cycles().and_then(|cycles| Some((cycles.is_as_printed(), grouped(&cycles.number_at(time)?)))) {
            Some((true, number)) => format!("cycle {number}"),
            Some((false, number)) => format!("{} · cycle {number}", self.show(time)),
            None => self.show(time),
        }
    }

    /// Such as `30 ns (3 cyc)`. Past the end of the waveform there are no edges to count.
    pub fn distance(&self, one: Time, other: Time) -> String {
        let length = self.show(Time(one.0.abs_diff(other.0)));
        match self.cycles().filter(|cycles| one.max(other) <= cycles.end()) {
            Some(cycles) if cycles.is_as_printed() => format!("{length} cyc"),
            Some(cycles) => format!("{length} ({} cyc)", grouped(&cycles.between(one, other))),
            None => length,
        }
    }

    /// The rising edge that lies `count` edges from the cursor, or the last one on the way there.
    pub fn edge_from_cursor(&self, direction: TimeDirection, count: u64) -> Result<Time, String> {
        let (cycles, cursor) = (self.require_cycles()?, self.cursor);
        let edge = match direction {
            _ if count == 0 => Some(cursor),
            TimeDirection::Forward => {
                let index = cycles.edges_through(cursor).saturating_add(count).min(cycles.edge_count());
                index.checked_sub(1).and_then(|index| cycles.edge(index)).filter(|&edge| edge > cursor)
            }
            TimeDirection::Back => {
                let before = cycles.edge_before(cursor).map(|edge| cycles.edges_through(edge));
                before.and_then(|before| cycles.edge(before.saturating_sub(count)))
            }
        };
        edge.ok_or_else(|| format!("the clock has no {} edge", direction.word()))
    }

    /// A step to `target` lands on the start of that cycle, and always leaves the cursor's own.
    pub(super) fn on_an_edge(&self, target: Time, direction: TimeDirection) -> Option<Time> {
        let cycles = self.ruler_cycles().filter(|cycles| target <= cycles.end())?;
        let start = cycles.edge(cycles.edges_through(target).checked_sub(1)?)?;
        if direction == TimeDirection::Forward { Some(start.max(cycles.edge_after(self.cursor)?)) } else { Some(start) }
    }

    /// Takes a time, a cycle, `@` and a marker's name, or a distance from the cursor such as `+3cyc` or `-30ns`.
    pub fn parse(&self, text: &str) -> Result<Time, String> {
        self.parse_end(text, CycleEnd::First)
    }

    /// The same for either end of a window.
    pub fn parse_end(&self, text: &str, end: CycleEnd) -> Result<Time, String> {
        let text = text.trim();
        if let Some(name) = text.strip_prefix('@') {
            return Ok(self.markers.named(name).ok_or(format!("there is no marker {name}"))?.time);
        }
        let forward = text.strip_prefix('+').map(|amount| (TimeDirection::Forward, amount));
        let (direction, amount) =
            forward.or(text.strip_prefix('-').map(|amount| (TimeDirection::Back, amount))).unzip();
        match (direction, amount.unwrap_or(text).parse::<TypedTime>().map_err(|bad| bad.to_string())?) {
            (None, TypedTime::Stamp(stamp)) => self.resolve(stamp),
            (None, TypedTime::Cycle(number)) => self.require_cycles()?.time_of(number, end),
            (Some(direction), TypedTime::Stamp(by)) => Ok(Time(direction.shift(self.cursor.0, self.resolve(by)?.0))),
            (Some(direction), TypedTime::Cycle(count)) => self.edge_from_cursor(direction, count),
        }
    }

    /// Whether `text` is meant as a time, and not as the name of an action.
    pub fn is_time(text: &str) -> bool {
        let lower = text.to_ascii_lowercase();
        let number = ["cycle", "cyc"].into_iter().find_map(|word| lower.strip_prefix(word));
        let number = number.map_or(text, |rest| rest.trim_start_matches([' ', '=', ':', '#']));
        text.starts_with(['@', '+', '-']) || number.starts_with(|c: char| c.is_ascii_digit())
    }
}
