//! The values of signals at one time.

use std::ops::ControlFlow;

use super::play_until;
use crate::base::time::{Stamp, Timescale};
use crate::io::Progress;
use crate::wave::hierarchy::marked;
use crate::wave::{Feed, FormatReader, PackedKind, Playhead, SignalId, SkippedStart, State, Value, Wave, WaveError};

impl Wave {
    /// The last tick at or before a typed time.
    pub fn tick(&self, stamp: Stamp) -> Result<u64, WaveError> {
        self.tick_counting(self.timescale(), stamp)
    }

    /// Like [`Wave::tick`] in another timescale, such as a pair's.
    pub(crate) fn tick_counting(&self, timescale: Option<Timescale>, stamp: Stamp) -> Result<u64, WaveError> {
        let no_unit =
            || WaveError::unusable(self.path(), "the waveform has no $timescale, so give the time without a unit");
        let unit = match stamp {
            Stamp::Bare(_) => Timescale::NANOSECOND,
            Stamp::Absolute(_) => timescale.ok_or_else(no_unit)?,
        };
        Ok(unit.ticks(stamp.resolve(unit)))
    }

    /// The values that `signals` have settled to at `tick`. Only as much of the file is parsed as that needs.
    pub fn values_at(&self, signals: &[SignalId], tick: u64, progress: &Progress) -> Result<Vec<Value>, WaveError> {
        let (hierarchy, tick) = (self.hierarchy(), tick.min(self.end_time()));
        let wanted = hierarchy.nets_of(signals.iter().copied());
        let state = match self.index.get() {
            Some(index) => index.state_at(hierarchy, &marked(&wanted), tick)?,
            None => self.unless_rewritten(self.read_state(&wanted, tick, progress))?,
        };
        Ok(signals.iter().map(|&signal| state.value(hierarchy, signal)).collect())
    }

    fn read_state(&self, wanted: &[bool], tick: u64, progress: &Progress) -> Result<State, WaveError> {
        let nets = marked(wanted);
        match &self.reader {
            FormatReader::Fst(fst) => fst.state_at(nets, tick, progress),
            FormatReader::Vcd(vcd) => match SkippedStart::before(vcd, tick, &nets, progress)? {
                None => self.play_to(self.feed(wanted, progress), PackedKind::Unrecorded, tick),
                Some(mut skipped) => {
                    let mut state = self.play_to(skipped.feed(vcd, wanted), PackedKind::Inherited, tick)?;
                    skipped.recall(&mut state, &nets).map(|()| state)
                }
            },
        }
    }

    /// The first value of each of `signals`, which is later than time 0 if dumping started late.
    pub(crate) fn opening_values(&self, signals: &[SignalId], progress: &Progress) -> Result<Vec<Value>, WaveError> {
        let (mut values, mut start) = (vec![Value::NotRecorded; signals.len()], None);
        let mut missing = signals.len();
        self.watch(signals, 1, progress, |index, time, value| {
            if *start.get_or_insert(time) < time {
                return ControlFlow::Break(());
            }
            values[index] = value.to_value(self.width(signals[index]));
            missing -= 1;
            if missing == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(values)
    }

    /// Reads the whole file, and fails at its first error.
    pub fn verify(&self, progress: &Progress) -> Result<(), WaveError> {
        if let Some(fst) = self.fst() {
            return fst.verify(progress);
        }
        let wanted = vec![false; self.hierarchy().net_count()];
        self.play_to(self.feed(&wanted, progress), PackedKind::Unrecorded, self.end_time()).map(drop)
    }

    fn play_to(&self, feed: Feed, initial: PackedKind, tick: u64) -> Result<State, WaveError> {
        play_until(feed, Playhead::new(self.hierarchy(), 1, initial), tick, |_, _| ControlFlow::Continue(()))
    }
}
