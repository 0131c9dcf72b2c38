//! Clock cycles: where each one starts, and what number it has.

use crate::base::time::{Stamp, Time, Timescale, TypedTime, grouped};

/// Rising ticks. Evenly spaced ones are stored once, so a free-running clock takes no memory however long it runs.
#[derive(Clone, Debug, Default)]
pub struct Ticks {
    stretches: Vec<EvenTicks>,
    len: u64,
}

#[derive(Clone, Copy, Debug)]
struct EvenTicks {
    /// How many ticks come before these.
    index: u64,
    start: u64,
    /// It is 0 while there is only one.
    period: u64,
}

impl Ticks {
    /// `tick` must be later than all before it.
    pub fn push(&mut self, tick: u64) {
        match self.stretches.last_mut() {
            Some(last) if last.period == 0 => last.period = tick - last.start,
            Some(last) if last.period.checked_mul(self.len - last.index) == Some(tick - last.start) => {}
            _ => self.stretches.push(EvenTicks { index: self.len, start: tick, period: 0 }),
        }
        self.len += 1;
    }

    pub fn count(&self) -> u64 {
        self.len
    }

    fn get(&self, index: u64) -> Option<u64> {
        let stretch = self.stretches[..self.stretches.partition_point(|stretch| stretch.index <= index)].last()?;
        (index < self.len).then(|| stretch.start + (index - stretch.index) * stretch.period)
    }

    fn count_in(&self, stretch: usize) -> u64 {
        self.stretches.get(stretch + 1).map_or(self.len, |next| next.index) - self.stretches[stretch].index
    }

    /// How many are at or before `tick`.
    fn through(&self, tick: u64) -> u64 {
        let Some(at) = self.stretches.partition_point(|stretch| stretch.start <= tick).checked_sub(1) else { return 0 };
        let EvenTicks { index, start, period } = self.stretches[at];
        index + ((tick - start) / period.max(1)).min(self.count_in(at) - 1) + 1
    }

    /// The spacing of the longest even stretch.
    fn usual_period(&self) -> Option<u64> {
        let longest = (0..self.stretches.len()).max_by_key(|&at| self.count_in(at))?;
        Some(self.stretches[longest].period).filter(|&period| period > 0)
    }
}

impl FromIterator<u64> for Ticks {
    fn from_iter<I: IntoIterator<Item = u64>>(rising: I) -> Ticks {
        let mut ticks = Ticks::default();
        rising.into_iter().for_each(|tick| ticks.push(tick));
        ticks
    }
}

/// The values of a signal that counts cycles.
#[derive(Clone, Debug, Default)]
pub struct Counter {
    name: String,
    changes: Ticks,
    /// Each change that does not just add one, and its value. That is `None` for x or z.
    jumps: Vec<(u64, Option<u64>)>,
    lowest: Option<u64>,
    highest: Option<u64>,
    /// Whether a jump goes back, or to an unknown value, so that they cannot be searched by halves.
    is_unordered: bool,
    /// When it first goes back, because it was reset or has overflowed.
    restart: Option<u64>,
    /// Set if neither the user nor its name says that it counts cycles.
    pub is_guess: bool,
}

impl Counter {
    pub fn new(name: String, changes: impl IntoIterator<Item = (u64, Option<u64>)>) -> Counter {
        let (mut counter, mut before) = (Counter { name, ..Counter::default() }, None::<u64>);
        for (tick, value) in changes {
            if value.is_none() || before.and_then(|before| before.checked_add(1)) != value {
                counter.jumps.push((counter.changes.len, value));
            }
            if value.is_some() && value <= counter.highest {
                counter.restart.get_or_insert(tick);
            }
            counter.is_unordered |= counter.highest.is_some() && value <= counter.highest;
            counter.lowest = counter.lowest.into_iter().chain(value).min();
            counter.changes.push(tick);
            (counter.highest, before) = (counter.highest.max(value), value);
        }
        counter
    }

    /// Whether it goes up by one, and never back, at most of a clock's `edges`.
    pub fn follows(&self, edges: &Ticks) -> bool {
        let steps = self.changes.len - self.jumps.len() as u64;
        self.restart.is_none() && steps <= edges.len + 1 && steps * 2 > edges.len
    }

    pub fn lowest(&self) -> Option<u64> {
        self.lowest
    }

    fn value(&self, change: u64) -> Option<u64> {
        let &(first, value) = self.jumps[..self.jumps.partition_point(|&(first, _)| first <= change)].last()?;
        Some(value? + (change - first))
    }

    /// A run stops soon after it fails, so of several changes to `number` the last is the one that matters.
    fn change_to(&self, number: u64) -> Option<u64> {
        let in_jump = |at: usize| {
            let (first, value) = self.jumps[at];
            let end = self.jumps.get(at + 1).map_or(self.changes.len, |&(next, _)| next);
            first.checked_add(number.checked_sub(value?)?).filter(|&change| change < end)
        };
        self.highest.filter(|&highest| number <= highest)?;
        let end = match self.is_unordered {
            true => self.jumps.len(),
            false => self.jumps.partition_point(|&(_, value)| value <= Some(number)),
        };
        (0..end).rev().find_map(in_jump)
    }
}

#[derive(Clone, Debug)]
pub enum Numbering {
    /// The first rising edge starts cycle 1.
    FromFirstEdge,
    /// The first rising edge after the release of this reset starts cycle 1.
    FromReset {
        name: String,
        release: u64,
    },
    Counter(Counter),
    /// There is no waveform, and a log's cycle numbers stand for its times.
    AsPrinted,
}

/// Which end of a cycle a typed time stands for. A window includes the whole of its last cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CycleEnd {
    First,
    Last,
}

/// A cycle lasts from one rising edge of the clock until just before the next, however long that takes.
#[derive(Clone, Debug)]
pub struct Cycles {
    timescale: Option<Timescale>,
    /// The waveform's last tick.
    end: u64,
    /// `None` if the counter's changes stand for the edges.
    clock: Option<String>,
    edges: Ticks,
    period: Option<u64>,
    numbering: Numbering,
}

impl Cycles {
    /// `clock` is a name and its rising edges. Only a counter can do without one.
    pub fn new(timescale: Option<Timescale>, end: u64, clock: Option<(String, Ticks)>, numbering: Numbering) -> Cycles {
        let (clock, edges) = clock.unzip();
        let edges = edges.unwrap_or_else(|| match &numbering {
            Numbering::Counter(Counter { changes, .. }) => (1..changes.len).filter_map(|at| changes.get(at)).collect(),
            _ => Ticks::default(),
        });
        Cycles { timescale, end, clock, period: edges.usual_period(), edges, numbering }
    }

    /// Cycle N is at the bare time N.
    pub fn as_printed() -> Cycles {
        let edges = Ticks { stretches: vec![EvenTicks { index: 0, start: 1, period: 1 }], len: u64::MAX };
        Cycles { timescale: None, end: u64::MAX, clock: None, edges, period: Some(1), numbering: Numbering::AsPrinted }
    }

    /// For a waveform that has no timescale, and is taken to share that of another.
    pub fn assuming(self, timescale: Option<Timescale>) -> Cycles {
        Cycles { timescale: self.timescale.or(timescale), ..self }
    }

    pub fn clock(&self) -> Option<&str> {
        self.clock.as_deref()
    }

    /// `None` if the times are bare numbers.
    pub fn timescale(&self) -> Option<Timescale> {
        self.timescale
    }

    pub fn is_as_printed(&self) -> bool {
        matches!(self.numbering, Numbering::AsPrinted)
    }

    /// The end of the waveform.
    pub fn end(&self) -> Time {
        self.scale().time(self.end)
    }

    fn scale(&self) -> Timescale {
        self.timescale.unwrap_or(Timescale::NANOSECOND)
    }

    pub fn edge_count(&self) -> u64 {
        self.edges.len
    }

    pub fn edge(&self, index: u64) -> Option<Time> {
        Some(self.scale().time(self.edges.get(index)?))
    }

    /// How many edges are at or before `time`.
    pub fn edges_through(&self, time: Time) -> u64 {
        self.edges.through(self.scale().ticks(time))
    }

    /// The times between edge number `edges` and the next, where the first edge is number 1.
    pub fn span(&self, edges: u64) -> std::ops::RangeInclusive<Time> {
        let start = edges.checked_sub(1).and_then(|index| self.edge(index)).unwrap_or_default();
        start..=self.scale().time(self.edges.get(edges).map_or(self.end, |next| next.saturating_sub(1)))
    }

    pub fn edge_before(&self, time: Time) -> Option<Time> {
        self.edge(self.edges_through(Time(time.0.checked_sub(1)?)).checked_sub(1)?)
    }

    pub fn edge_after(&self, time: Time) -> Option<Time> {
        self.edge(self.edges_through(time))
    }

    /// How many edges lie between two times, counting one at the later time but not one at the earlier.
    pub fn between(&self, one: Time, other: Time) -> u64 {
        self.edges_through(one).abs_diff(self.edges_through(other))
    }

    /// The usual length of a cycle.
    pub fn period(&self) -> Option<Time> {
        Some(self.scale().time(self.period?))
    }

    fn edges_in_reset(&self) -> u64 {
        if let Numbering::FromReset { release, .. } = self.numbering { self.edges.through(release) } else { 0 }
    }

    /// The cycle that `time` is in. It is unknown after the waveform's end, and while a counter is x.
    pub fn number_at(&self, time: Time) -> Option<u64> {
        let tick = Some(self.scale().ticks(time)).filter(|&tick| tick <= self.end)?;
        match &self.numbering {
            Numbering::Counter(counter) => counter.value(counter.changes.through(tick).checked_sub(1)?),
            _ => Some(self.edges.through(tick).saturating_sub(self.edges_in_reset())),
        }
    }

    /// `None` if the waveform has no such cycle.
    pub fn start_of(&self, number: u64) -> Option<Time> {
        match &self.numbering {
            Numbering::Counter(counter) => Some(self.scale().time(counter.changes.get(counter.change_to(number)?)?)),
            _ if number == 0 => Some(Time::ZERO),
            _ => self.edge(self.edges_in_reset().checked_add(number - 1)?),
        }
    }

    /// The last tick of the cycle that starts at `start`.
    fn end_from(&self, start: Time) -> Time {
        let tick = self.scale().ticks(start);
        let next = match &self.numbering {
            Numbering::Counter(counter) => counter.changes.get(counter.changes.through(tick)),
            _ => self.edges.get(self.edges.through(tick).max(self.edges_in_reset())),
        };
        self.scale().time(next.map_or(self.end, |next| next - 1))
    }

    pub fn end_of(&self, number: u64) -> Option<Time> {
        Some(self.end_from(self.start_of(number)?))
    }

    /// The lowest and the highest number in the waveform.
    pub fn numbers(&self) -> Option<(u64, u64)> {
        match &self.numbering {
            Numbering::Counter(counter) => counter.lowest.zip(counter.highest),
            _ => Some((0, self.edges.len - self.edges_in_reset())),
        }
    }

    /// Like [`Cycles::start_of`], but a cycle that the waveform lacks is estimated from the period. That keeps the lines
    /// of a log in order where its waveform starts late or ends early.
    pub fn estimate(&self, number: u64) -> Time {
        self.start_of(number).unwrap_or_else(|| {
            let (lowest, highest) = self.numbers().unwrap_or_default();
            let span = |cycles: u64| self.period().unwrap_or_default().0.saturating_mul(cycles.into());
            let start = |number| self.start_of(number).unwrap_or_default().0;
            Time(match number {
                _ if number < lowest => start(lowest).saturating_sub(span(lowest - number)),
                _ if number < highest => start(highest).saturating_sub(span(highest - number)),
                _ => start(highest).saturating_add(span(number - highest)).max(self.end().0),
            })
        })
    }

    /// The error says which cycles there are.
    pub fn time_of(&self, number: u64, end: CycleEnd) -> Result<Time, String> {
        let (asked, known) = (grouped(&number), self.numbers());
        match (self.start_of(number), known) {
            (Some(start), _) => Ok(if end == CycleEnd::First { start } else { self.end_from(start) }),
            // A window may reach past the end, as it may when it is typed as a time.
            (None, Some((_, highest))) if number > highest && end == CycleEnd::Last => Ok(self.estimate(number)),
            (None, Some((lowest, highest))) => {
                let (lowest, highest, basis) = (grouped(&lowest), grouped(&highest), self.basis());
                Err(format!("the waveform has no cycle {asked}: it has cycles {lowest} to {highest}, {basis}"))
            }
            (None, None) => Err(format!("the waveform has no cycle {asked}: its counter is never known")),
        }
    }

    /// A time of the waveform as if it had been typed.
    pub fn stamp(&self, time: Time) -> Stamp {
        if self.timescale.is_some() { Stamp::Absolute(time) } else { Stamp::Bare(time.0) }
    }

    /// The instant that `typed` stands for.
    pub fn instant(&self, typed: TypedTime, end: CycleEnd) -> Result<Stamp, String> {
        match typed {
            TypedTime::Stamp(stamp) => Ok(stamp),
            TypedTime::Cycle(number) => Ok(self.stamp(self.time_of(number, end)?)),
        }
    }

    /// The length that `typed` stands for.
    pub fn length(&self, typed: TypedTime) -> Result<Stamp, String> {
        match typed {
            TypedTime::Stamp(stamp) => Ok(stamp),
            TypedTime::Cycle(count) => {
                let period = self.period().ok_or("the clock has no period, so give this as a time")?;
                Ok(self.stamp(Time(period.0.saturating_mul(count.into()))))
            }
        }
    }

    /// Whether the testbench may well number its cycles otherwise.
    pub fn is_guess(&self) -> bool {
        match &self.numbering {
            Numbering::FromFirstEdge | Numbering::FromReset { .. } => true,
            Numbering::Counter(counter) => counter.is_guess,
            Numbering::AsPrinted => false,
        }
    }

    /// Where the numbers come from, as in "counted by tb.cycle".
    pub fn basis(&self) -> String {
        let clock = self.clock().unwrap_or_default();
        match &self.numbering {
            Numbering::FromFirstEdge => format!("counted from the first rising edge of {clock}"),
            Numbering::FromReset { name, .. } => format!("counted on {clock} from the release of {name}"),
            Numbering::Counter(Counter { name, restart: None, .. }) => format!("counted by {name}"),
            Numbering::Counter(Counter { name, restart: Some(tick), .. }) => {
                let when = self.scale().time(*tick).text(self.timescale.is_none());
                format!("counted by {name}, which starts again at {when}, so a number means its last use")
            }
            Numbering::AsPrinted => "as the log prints them".to_owned(),
        }
    }

    /// Tells where a cycle that the user typed lies.
    pub fn start_note(&self, number: u64) -> Option<String> {
        let start = self.start_of(number)?.text(self.timescale.is_none());
        Some(format!("cycle {} starts at {start}, {}", grouped(&number), self.basis()))
    }

    /// How the lines of a log that gives only cycle numbers got their times.
    pub fn placement(&self) -> String {
        match self.is_guess() {
            true => format!("times are a guess from cycles, {}; --cycle names a counter", self.basis()),
            false => format!("times come from cycles, {}", self.basis()),
        }
    }
}
