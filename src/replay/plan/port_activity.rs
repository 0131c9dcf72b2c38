//! Measures each recorded one-bit port: how regularly it toggles, and how long it stays at each level.

use std::io;

use crate::replay::RecordedPorts;

#[derive(Clone, Default)]
pub struct PortActivity {
    /// The first level that it has, and when.
    pub first: Option<(bool, u64)>,
    /// When it first changes, and then changes again.
    pub turns: [Option<u64>; 2],
    pub rises: u64,
    pub falls: u64,
    /// How many of its cycles are as long as the one before.
    pub steady_cycles: u64,
    /// The time spent low, and high.
    pub time_at: [u64; 2],
    /// How many changes all ports have while this one is low, and while it is high.
    pub changes_at: [u64; 2],
    period: Majority,
    high: Majority,
    level: Option<bool>,
    since: u64,
    changes_before: u64,
    last_rise: Option<u64>,
    last_period: u64,
}

/// Finds the majority value of a series, if it has one (Boyer and Moore's vote).
#[derive(Clone, Copy, Default)]
struct Majority {
    value: u64,
    lead: u64,
}

impl Majority {
    fn add(&mut self, value: u64) {
        if self.lead == 0 {
            self.value = value;
        }
        self.lead = if self.value == value { self.lead + 1 } else { self.lead - 1 };
    }
}

impl PortActivity {
    pub fn of(recording: &RecordedPorts) -> io::Result<Vec<PortActivity>> {
        let mut cursor = recording.before(0)?;
        let (mut all, mut changes) = (vec![PortActivity::default(); cursor.values.len()], 0);
        while cursor.advance()? {
            for &channel in cursor.changed.iter().filter(|&&channel| cursor.values[channel].width() == 1) {
                all[channel].note(cursor.time, cursor.values[channel].level(), changes);
            }
            changes += cursor.changed.len() as u64;
        }
        all.iter_mut().for_each(|each| each.note(recording.end().max(cursor.time), None, changes));
        Ok(all)
    }

    fn note(&mut self, time: u64, level: Option<bool>, changes: u64) {
        if level == self.level {
            return;
        }
        if let Some(old) = self.level {
            self.time_at[usize::from(old)] += time - self.since;
            self.changes_at[usize::from(old)] += changes - self.changes_before;
        }
        if self.level.is_some() && level.is_some() {
            if let Some(turn) = self.turns.iter_mut().find(|turn| turn.is_none()) {
                *turn = Some(time);
            }
            if level == Some(true) { self.rise(time) } else { self.fall(time) }
        }
        self.first = self.first.or(level.map(|level| (level, time)));
        (self.level, self.since, self.changes_before) = (level, time, changes);
    }

    fn rise(&mut self, time: u64) {
        self.rises += 1;
        if let Some(period) = self.last_rise.replace(time).map(|last| time - last) {
            // A period such as 3.333 ns is rounded differently from cycle to cycle.
            self.steady_cycles += u64::from(period.abs_diff(self.last_period) <= period / 50);
            self.last_period = period;
            self.period.add(period);
        }
    }

    fn fall(&mut self, time: u64) {
        self.falls += 1;
        self.high.add(time - self.since);
    }

    /// The usual period, and how much of it is spent high.
    pub fn period_and_high(&self) -> Option<(u64, u64)> {
        let period = Some(self.period.value).filter(|&period| period > 1)?;
        Some((period, Some(self.high.value).filter(|high| (1..period).contains(high)).unwrap_or(period / 2)))
    }

    /// When the port first reaches `level`, and when it leaves that level again.
    pub fn first_pulse(&self, level: bool) -> Option<(u64, Option<u64>)> {
        match self.first? {
            (first, time) if first == level => Some((time, self.turns[0])),
            _ => Some((self.turns[0]?, self.turns[1])),
        }
    }
}
