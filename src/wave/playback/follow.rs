//! Streams the values of some signals as they change, in constant memory.

use std::ops::{ControlFlow, Range};

use super::play_until;
use crate::io::Progress;
use crate::wave::hierarchy::marked;
use crate::wave::{
    Feed, FormatReader, NetId, Packed, PackedKind, Playhead, SignalId, SkippedStart, State, VectorBuffer, Wave,
    WaveError, fst, index,
};

pub struct TimeStep<'a> {
    pub time: u64,
    pub before: &'a State,
    pub after: &'a State,
    /// The nets written, some of them more than once.
    pub touched: &'a [NetId],
}

impl Wave {
    /// Calls `visit` for each time at which one of `signals` is written, until it breaks.
    pub(crate) fn each_step(
        &self,
        signals: &[SignalId],
        progress: &Progress,
        mut visit: impl FnMut(TimeStep) -> ControlFlow<()> + Send,
    ) -> Result<(), WaveError> {
        let wanted = self.hierarchy().nets_of(signals.iter().copied());
        let head = Playhead::new(self.hierarchy(), 1, PackedKind::Unrecorded);
        let mut before = head.state.clone();
        let report = |time, head: &mut Playhead| {
            if !head.touched.is_empty() {
                visit(TimeStep { time, before: &before, after: &head.state, touched: &head.touched })?;
            }
            for &net in &head.touched {
                before.set(net, head.state.net(net));
            }
            ControlFlow::Continue(())
        };
        play_until(self.feed(&wanted, progress), head, self.end_time(), report).map(drop)
    }

    /// Calls `see` with the index in `signals`, the scaled time and the settled value of each write, in time order,
    /// until it breaks.
    pub(crate) fn watch(
        &self,
        signals: &[SignalId],
        scale: u64,
        progress: &Progress,
        see: impl FnMut(usize, u64, Packed) -> ControlFlow<()> + Send,
    ) -> Result<(), WaveError> {
        self.watch_from(0, 0..0, signals, scale, progress, see)
    }

    /// Like [`Wave::watch`], but starts by reporting every signal at the last step up to the scaled time `start`.
    /// Signals at the `optional` indices may be reported only when they next change, which avoids a search of all
    /// earlier changes.
    pub(crate) fn watch_from(
        &self,
        start: u64,
        optional: Range<usize>,
        signals: &[SignalId],
        scale: u64,
        progress: &Progress,
        mut see: impl FnMut(usize, u64, Packed) -> ControlFlow<()> + Send,
    ) -> Result<(), WaveError> {
        if signals.is_empty() {
            return Ok(());
        }
        let hierarchy = self.hierarchy();
        let wanted = hierarchy.nets_of(signals.iter().copied());
        let mut users = vec![Vec::new(); hierarchy.net_count()];
        for (index, &signal) in signals.iter().enumerate() {
            hierarchy.parts(signal).iter().for_each(|&net| users[net as usize].push(index));
        }
        let (mut noted_at, mut buffer) = (vec![u64::MAX; signals.len()], VectorBuffer::default());

        let parts = signals.iter().map(|&signal| hierarchy.parts(signal));
        let needed = parts.clone().enumerate().filter(|(index, nets)| !optional.contains(index) || nets.len() > 1);
        let needed: Vec<_> = needed.flat_map(|(_, nets)| nets).copied().collect();
        let (feed, head) = self.play_from(start, scale, &wanted, needed, progress)?;
        let mut has_started = false;
        let report = |time, head: &mut Playhead| {
            if !has_started {
                has_started = head.now() > start;
                head.touched.clear();
                if has_started {
                    head.touched.extend(
                        parts.clone().flatten().filter(|&&net| head.state.cell(net).kind != PackedKind::Inherited),
                    );
                }
            }
            for &index in head.touched.iter().flat_map(|&net| &users[net as usize]) {
                if std::mem::replace(&mut noted_at[index], time) != time {
                    see(index, time, head.state.signal(hierarchy, signals[index], &mut buffer))?;
                }
            }
            ControlFlow::Continue(())
        };
        let is_indexed = matches!(feed, Feed::Index(_));
        let played = play_until(feed, head, self.end_time() * scale, report).map(drop);
        if is_indexed { played } else { self.unless_rewritten(played) }
    }

    /// A feed that resumes before the scaled time `start`, and a playhead that has the values of the `needed` nets.
    fn play_from<'a>(
        &'a self,
        start: u64,
        scale: u64,
        wanted: &'a [bool],
        needed: Vec<NetId>,
        progress: &'a Progress,
    ) -> Result<(Feed<'a>, Playhead), WaveError> {
        let (tick, head) = (start / scale, |initial| Playhead::new(self.hierarchy(), scale, initial));
        match &self.reader {
            _ if let Some(index) = self.index_for(wanted) => {
                let (segment, state) = index.seek(self.hierarchy(), &marked(wanted), tick)?;
                let feed = index::IndexFeed::new(index, segment, wanted, progress);
                Ok((Feed::Index(feed), Playhead { state, scale, ..Playhead::default() }))
            }
            FormatReader::Vcd(vcd)
                if tick > 0
                    && let Some(mut skipped) = SkippedStart::before(vcd, tick, &needed, progress)? =>
            {
                let mut head = head(PackedKind::Inherited);
                skipped.recall(&mut head.state, &needed)?;
                Ok((skipped.feed(vcd, wanted), head))
            }
            FormatReader::Vcd(_) => Ok((self.feed(wanted, progress), head(PackedKind::Unrecorded))),
            FormatReader::Fst(fst) => {
                let ((section, state), mut head) =
                    (fst.seek(marked(wanted), tick, progress)?, head(PackedKind::Unrecorded));
                head.state = state;
                Ok((Feed::Fst(Box::new(fst::FstFeed::new(fst, section, wanted, progress))), head))
            }
        }
    }
}
