//! The time axis that the panes of a screen share: the cursor, the marked window, the markers and the visible range.

mod cycles;
mod markers;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::base::cycles::Cycles;
use crate::base::time::{Stamp, Time, Timescale};
pub use markers::{LONGEST_MARKER_NAME, MOST_MARKERS, Marker, Markers};

/// Far past any simulation, and small enough to multiply by a column number.
const LATEST: Time = Time(10u128.pow(33));
const FEWEST_TICKS_ON_VIEW: u128 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeDirection {
    Back,
    Forward,
}

impl TimeDirection {
    /// The nearest item of `sorted` that lies strictly on this side of `from`.
    pub fn nearest<T, K: Ord>(self, sorted: &[T], from: K, key: impl Fn(&T) -> K) -> Option<&T> {
        match self {
            TimeDirection::Forward => sorted.get(sorted.partition_point(|item| key(item) <= from)),
            TimeDirection::Back => sorted[..sorted.partition_point(|item| key(item) < from)].last(),
        }
    }

    pub fn shift(self, from: u128, by: u128) -> u128 {
        match self {
            TimeDirection::Forward => from.saturating_add(by),
            TimeDirection::Back => from.saturating_sub(by),
        }
    }

    /// All of `count` rows from the one after `from`, wrapping around at the end.
    pub fn round(self, from: usize, count: usize) -> impl Iterator<Item = usize> {
        (1..=count).map(move |turn| self.shift((from + count) as u128, turn as u128) as usize % count)
    }

    pub fn word(self) -> &'static str {
        match self {
            TimeDirection::Forward => "later",
            TimeDirection::Back => "earlier",
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Marking {
    #[default]
    None,
    /// The other end follows the cursor.
    Started(Time),
    Ended(Time, Time),
}

#[derive(Clone, Default)]
pub struct Timeline {
    cursor: Time,
    /// Once the user has moved the cursor, data that loads late does not move it.
    moved: bool,
    pub failure: Option<Time>,
    mark: Marking,
    end: Time,
    /// `None` shows the whole run, however much more of it loads.
    zoom: Option<Range<u128>>,
    /// What a bare number counts, and the smallest step. `None` while no file has given a unit.
    tick: Option<Timescale>,
    /// The width of the plots.
    pub columns: u16,
    pub markers: Markers,
    /// `None` until the clock has been looked for.
    cycles: Option<Result<Arc<Cycles>, String>>,
    /// Whether the ruler counts cycles, where there are any.
    pub is_in_cycles: bool,
}

impl Timeline {
    /// Makes room for data that lasts until `end`. Bare numbers and times with a unit cannot share an axis, and
    /// those with a unit win.
    pub fn extend_to(&mut self, end: Time, unit: Option<Timescale>) {
        if unit.is_some() && !self.has_unit() {
            let Timeline { columns, markers, cycles, is_in_cycles, .. } = std::mem::take(self);
            *self = Timeline { columns, markers, cycles, is_in_cycles, ..Timeline::default() };
        }
        if unit.is_some() || !self.has_unit() {
            self.end = self.end.max(end.min(LATEST));
            self.tick = self.tick.into_iter().chain(unit).min();
        }
    }

    /// A timeline for another run, with the ruler that the user chose.
    pub fn for_another_run(&self) -> Timeline {
        Timeline { is_in_cycles: self.is_in_cycles, ..Timeline::default() }
    }

    /// A rerun may be shorter than the run before it, or not have got as far yet. The cursor stays where it is.
    pub fn shorten_to(&mut self, end: Time) {
        self.end = self.end.min(end.max(self.cursor));
        if let Some(view) = self.zoom.clone() {
            self.set_view(view.start, view.end - view.start);
        }
    }

    pub fn has_unit(&self) -> bool {
        self.tick.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.end == Time::ZERO
    }

    fn tick(&self) -> Timescale {
        self.tick.unwrap_or(Timescale::NANOSECOND)
    }

    pub fn show(&self, time: Time) -> String {
        time.text(!self.has_unit())
    }

    /// `time` as a command-line argument.
    pub fn argument(&self, time: Time) -> String {
        self.show(time).replace([',', ' '], "")
    }

    pub fn resolve(&self, typed: Stamp) -> Result<Time, String> {
        match typed {
            Stamp::Absolute(_) if !self.has_unit() => {
                Err("these times have no unit: type a bare number, or start with --time-unit".to_owned())
            }
            _ => Ok(typed.resolve(self.tick())),
        }
    }

    pub fn cursor(&self) -> Time {
        self.cursor
    }

    pub fn moved(&self) -> bool {
        self.moved
    }

    /// Places the cursor where a run is best opened, unless the user has placed it.
    pub fn suggest(&mut self, time: Time) {
        if !self.moved {
            self.cursor = time.min(self.end);
        }
    }

    pub fn move_to(&mut self, time: Time) {
        (self.cursor, self.moved) = (time.min(self.end), true);
        let view = self.view();
        if !view.contains(&self.cursor.0) {
            self.slide_to(self.cursor.0.saturating_sub((view.end - view.start) / 2));
        }
    }

    /// The view moves by whole columns, so that what stays visible keeps its shape and need not be sent again.
    fn slide_to(&mut self, start: u128) {
        let (view, columns) = (self.view(), u128::from(self.columns.max(1)));
        let span = view.end - view.start;
        let by = (start.abs_diff(view.start) * columns).div_ceil(span) * span / columns;
        self.set_view(if start < view.start { view.start.saturating_sub(by) } else { view.start + by }, span);
    }

    /// Restores the cursor, the window and the view of an earlier moment.
    pub fn return_to(&mut self, earlier: &Timeline) {
        (self.cursor, self.mark, self.zoom) = (earlier.cursor, earlier.mark, earlier.zoom.clone());
    }

    /// Moves by about `count` of the plot's columns, and lands on a round time or on a cycle.
    pub fn step(&mut self, direction: TimeDirection, count: u128) {
        let step = self.axis().round_step(1);
        let from = match direction {
            TimeDirection::Forward => self.cursor.0 / step,
            TimeDirection::Back => self.cursor.0.div_ceil(step),
        };
        let target = Time(direction.shift(from, count) * step);
        self.move_to(self.on_an_edge(target, direction).unwrap_or(target));
    }

    /// The last instant takes up one tick, so that it has a column.
    fn whole(&self) -> u128 {
        self.end.0 + self.tick().time(1).0
    }

    fn view(&self) -> Range<u128> {
        self.zoom.clone().unwrap_or(0..self.whole())
    }

    fn set_view(&mut self, start: u128, span: u128) {
        let span = span.max(FEWEST_TICKS_ON_VIEW * self.tick().time(1).0);
        self.zoom = self.whole().checked_sub(span).filter(|&room| room > 0).map(|room| {
            let start = start.min(room);
            start..start + span
        });
    }

    pub fn zoom_in(&mut self) {
        let view = self.view();
        let span = (view.end - view.start) / 2;
        self.set_view(self.cursor.0.saturating_sub(span / 2), span);
    }

    pub fn zoom_out(&mut self) {
        let view = self.view();
        let span = (view.end - view.start) * 2;
        self.set_view(self.cursor.0.saturating_sub(span / 2), span);
    }

    /// Fits the marked window; with none, or with that already fitted, the whole run.
    pub fn zoom_to_fit(&mut self) {
        let before = self.zoom.take();
        if let Some(window) = self.window() {
            self.set_view(window.start().0, window.end().0 - window.start().0 + self.tick().time(1).0);
            self.zoom.take_if(|fitted| before.as_ref() == Some(fitted));
            self.keep_cursor_on_view();
        }
    }

    /// Fits `times`, with a margin that is wider if they are brief.
    pub fn zoom_to(&mut self, times: Range<Time>) {
        let span = times.end.0.saturating_sub(times.start.0);
        let margin = (span / 8).max(if span < self.whole() / 100 { span } else { 0 });
        self.set_view(times.start.0.saturating_sub(margin), span + 2 * margin);
    }

    pub fn pan(&mut self, direction: TimeDirection) {
        let view = self.view();
        self.slide_to(direction.shift(view.start, (view.end - view.start) / 4));
        self.keep_cursor_on_view();
    }

    fn keep_cursor_on_view(&mut self) {
        let (view, tick) = (self.view(), self.tick().time(1).0);
        if !view.contains(&self.cursor.0) {
            self.move_to(Time(self.cursor.0.min((view.end - 1) / tick * tick).max(view.start.next_multiple_of(tick))));
        }
    }

    /// Starts a window at the cursor, or ends the one that was started.
    pub fn mark(&mut self) {
        match self.mark {
            Marking::Started(anchor) => self.set_window(anchor, self.cursor),
            _ => self.mark = Marking::Started(self.cursor),
        }
    }

    pub fn set_window(&mut self, one_end: Time, other_end: Time) {
        self.mark = Marking::Ended(one_end.min(other_end).min(LATEST), one_end.max(other_end).min(LATEST));
    }

    /// False if there was none.
    pub fn clear_mark(&mut self) -> bool {
        std::mem::take(&mut self.mark) != Marking::None
    }

    pub fn is_marking(&self) -> bool {
        matches!(self.mark, Marking::Started(_))
    }

    /// The marked window, even while it is being stretched.
    pub fn window(&self) -> Option<RangeInclusive<Time>> {
        match self.mark {
            Marking::None => None,
            Marking::Started(anchor) => Some(anchor.min(self.cursor)..=anchor.max(self.cursor)),
            Marking::Ended(from, to) => Some(from..=to),
        }
    }

    pub fn axis(&self) -> Axis {
        let view = self.view();
        Axis {
            start: view.start,
            span: view.end - view.start,
            columns: self.columns.max(1),
            tick: self.tick().time(1).0,
        }
    }
}

/// The visible range, spread over a plot's columns.
#[derive(Clone, Copy)]
pub struct Axis {
    start: u128,
    span: u128,
    pub columns: u16,
    tick: u128,
}

impl Axis {
    pub fn times(&self, column: u16) -> Range<Time> {
        let edge = |column: u128| Time(self.start + (column * self.span).div_ceil(self.columns.into()));
        edge(column.into())..edge(u128::from(column) + 1)
    }

    pub fn column(&self, time: Time) -> Option<u16> {
        let offset = time.0.checked_sub(self.start).filter(|&offset| offset < self.span)?;
        Some((offset * u128::from(self.columns) / self.span) as u16)
    }

    /// The roundest time that a click on `column` can mean.
    pub fn time_at(&self, column: u16) -> Time {
        let times = self.times(column.min(self.columns - 1));
        let steps = std::iter::successors(Some(self.tick), |step| Some(step * 10).filter(|&step| step <= self.span));
        let round = steps.map(|step| Time(times.start.0.next_multiple_of(step))).filter(|time| times.contains(time));
        round.last().unwrap_or(Time(times.start.0 / self.tick * self.tick))
    }

    /// The shortest span of 1, 2 or 5 ticks times a power of ten that is at least `columns` wide.
    pub fn round_step(&self, columns: u16) -> u128 {
        let ticks = (self.span * u128::from(columns)).div_ceil(u128::from(self.columns) * self.tick).max(1);
        round_number(ticks) * self.tick
    }
}

/// The least of 1, 2 or 5 times a power of ten that is at least `least`.
pub fn round_number(least: u128) -> u128 {
    let power = 10u128.pow(least.max(1).ilog10());
    power * [1, 2, 5].into_iter().find(|factor| factor * power >= least).unwrap_or(10)
}
