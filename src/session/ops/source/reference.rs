//! The reference run's values of the design's bits, lined up as the Divergence pane lines them up.

use std::sync::{Arc, PoisonError, Weak};

use rustc_hash::FxHashMap;

use super::DumpClock;
use crate::base::vector::Vector;
use crate::compare::{Alignment, MatchId, Track};
use crate::io::Progress;
use crate::rtl::binding::Piece;
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::session::{Session, SessionError, Waves};

/// The cache starts afresh when it has more signals.
const MOST_KEPT: usize = 4000;

#[derive(Default)]
pub(super) struct TrackCache {
    waves: Weak<Waves>,
    drifts: Alignment,
    tracks: FxHashMap<MatchId, Arc<Track>>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum InReference {
    /// There is no reference run, or the two runs do not both have the bits at that time.
    Unknown,
    Same,
    Other(Vector),
}

impl InReference {
    pub fn differing(self) -> Option<Vector> {
        if let InReference::Other(value) = self { Some(value) } else { None }
    }
}

impl Session {
    /// Each of `asked` has a tick of the bad run's waveform.
    pub(super) fn bits_in_reference(
        &self,
        history: &mut SignalHistory,
        asked: &[(Part, u64)],
        progress: &Progress,
    ) -> Result<Vec<InReference>, SessionError> {
        let (clock, binding) = (DumpClock::of(self, progress)?, history.binding);
        let Some(pair) = clock.waves.pair() else { return Ok(vec![InReference::Unknown; asked.len()]) };
        let pieces = |part: Part| {
            let is_within = move |piece: &&Piece| piece.low < part.end() && part.low < piece.low + piece.width;
            binding.pieces(part.variable).iter().filter(is_within)
        };
        let signals = asked.iter().flat_map(|&(part, _)| pieces(part)).filter_map(|piece| pair.match_of(piece.signal));
        let drifts = self.ranking.get().map(|ranked| ranked.ranking.drifts.clone()).unwrap_or_default();
        let mut cache = self.source_cache.tracks.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.waves.as_ptr() != Arc::as_ptr(&clock.waves) || cache.drifts != drifts || cache.tracks.len() > MOST_KEPT
        {
            *cache = TrackCache { waves: Arc::downgrade(&clock.waves), drifts, tracks: FxHashMap::default() };
        }
        let mut missing: Vec<_> = signals.filter(|signal| !cache.tracks.contains_key(signal)).collect();
        missing.sort_unstable_by_key(|signal| signal.0);
        missing.dedup();
        if !missing.is_empty() {
            let read = pair.tracks_along(&missing, &cache.drifts, progress)?;
            cache.tracks.extend(missing.into_iter().zip(read.into_iter().map(Arc::new)));
        }
        let mut compared = |(part, tick): (Part, u64)| {
            let own = history.is_dumped(part).then(|| history.sample(part, tick).value.ok())??;
            let tick = Some(clock.waves.scale().ticks(clock.time(tick))).filter(|&it| it <= pair.compared_until())?;
            let mut digits = own.digits().into_bytes();
            for piece in pieces(part) {
                let track = cache.tracks.get(&pair.match_of(piece.signal)?)?;
                let next = track.intervals.partition_point(|interval| interval.end <= tick);
                if track.intervals.get(next).is_some_and(|interval| interval.contains(&tick)) {
                    let good = track.good.value_at(tick);
                    let good =
                        good.bit_string().filter(|bits| bits.len() as u64 == piece.width && !bits.contains('?'))?;
                    for bit in part.low.max(piece.low)..part.end().min(piece.low + piece.width) {
                        digits[(part.end() - 1 - bit) as usize] =
                            good.as_bytes()[(piece.low + piece.width - 1 - bit) as usize];
                    }
                }
            }
            let good = Vector::of_digits(&digits);
            Some(if good == own { InReference::Same } else { InReference::Other(good) })
        };
        Ok(asked.iter().map(|&asked| compared(asked).unwrap_or(InReference::Unknown)).collect())
    }
}
