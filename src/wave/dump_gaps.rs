//! What a waveform has no record of: the times at which dumping was off, and the nets that never get a value.

use std::ops::{ControlFlow, Range};

use super::hierarchy::Net;
use super::{FormatReader, NetId, PackedKind, SignalId, Wave, WaveError};
use crate::io::Progress;

impl Wave {
    /// The intervals from each `$dumpoff` to the next `$dumpon`. One that never ends runs to `u64::MAX`, because the
    /// file need not say how long the run went on.
    pub(crate) fn pauses(&self, progress: &Progress) -> Result<Vec<Range<u64>>, WaveError> {
        let switches = match &self.reader {
            FormatReader::Vcd(vcd) => vcd.switches(progress)?,
            FormatReader::Fst(fst) => fst.switches.clone(),
        };
        let (mut pauses, mut off_since) = (Vec::new(), None);
        for (time, is_on) in switches {
            if is_on {
                pauses.extend(off_since.take().map(|start| start..time).filter(|pause| !pause.is_empty()));
            } else {
                off_since.get_or_insert(time);
            }
        }
        pauses.extend(off_since.map(|start| start..u64::MAX));
        Ok(pauses)
    }

    /// The time of the first value of each net of `signals`. An event gets the time of the first value of any of them.
    /// Most files give every net a value in their first step, and then no more is read.
    pub(crate) fn first_values(
        &self,
        signals: &[SignalId],
        progress: &Progress,
    ) -> Result<Vec<Option<u64>>, WaveError> {
        let hierarchy = self.hierarchy();
        let used = hierarchy.nets_of(signals.iter().copied());
        let is_event = |net: &NetId| hierarchy.nets[*net as usize] == Net::Event;
        let mut events: Vec<_> = super::hierarchy::marked(&used).into_iter().filter(is_event).collect();
        let (mut firsts, mut missing) = (vec![None; used.len()], used.iter().filter(|&&is_used| is_used).count());
        self.each_step(signals, progress, |step| {
            let mut valued = step
                .touched
                .iter()
                .copied()
                .filter(|&net| step.after.cell(net).kind != PackedKind::Unrecorded)
                .peekable();
            if valued.peek().is_some() {
                for net in valued.chain(events.drain(..)) {
                    missing -= usize::from(firsts[net as usize].is_none());
                    firsts[net as usize].get_or_insert(step.time);
                }
            }
            if missing == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(firsts)
    }
}
