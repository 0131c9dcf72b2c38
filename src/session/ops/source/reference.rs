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

/// The cache starts afresh when it holds more.
const MOST_KEPT_BYTES: usize = 96 << 20;
/// What a track takes apart from its changes.
const TRACK_BYTES: usize = 256;

type Tracks = FxHashMap<MatchId, Arc<Track>>;

#[derive(Default)]
pub(super) struct TrackCache {
    waves: Weak<Waves>,
    drifts: Alignment,
    tracks: Tracks,
    bytes: usize,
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
    /// Both runs' changes of each of `signals`, realigned as far as the drifts are known.
    pub(in crate::session) fn reference_tracks(
        &self,
        waves: &Arc<Waves>,
        signals: impl Iterator<Item = MatchId>,
        progress: &Progress,
    ) -> Result<Tracks, SessionError> {
        let (pair, drifts) = (waves.pair().ok_or_else(SessionError::no_pair)?, self.drifts());
        // The lock is not held while the files are read, so that one pane does not wait for another's signals.
        let lock = || {
            let mut cache = self.source_cache.tracks.lock().unwrap_or_else(PoisonError::into_inner);
            if cache.waves.as_ptr() != Arc::as_ptr(waves) || cache.drifts != *drifts {
                *cache = TrackCache { waves: Arc::downgrade(waves), drifts: drifts.clone(), ..TrackCache::default() };
            }
            cache
        };
        let (mut found, mut missing, cache) = (Tracks::default(), Vec::new(), lock());
        for signal in signals {
            match cache.tracks.get(&signal) {
                Some(track) => _ = found.insert(signal, track.clone()),
                None => missing.push(signal),
            }
        }
        drop(cache);
        missing.sort_unstable_by_key(|signal| signal.0);
        missing.dedup();
        if !missing.is_empty() {
            let read = pair.tracks_along(&missing, drifts, progress)?;
            let mut cache = lock();
            if cache.bytes > MOST_KEPT_BYTES {
                (cache.tracks, cache.bytes) = (found.clone(), 0);
            }
            for (signal, track) in missing.into_iter().zip(read.into_iter().map(Arc::new)) {
                cache.bytes += track.good.bytes() + track.bad.bytes() + TRACK_BYTES;
                cache.tracks.insert(signal, track.clone());
                found.insert(signal, track);
            }
        }
        Ok(found)
    }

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
        let tracks = self.reference_tracks(&clock.waves, signals, progress)?;
        let mut compared = |(part, tick): (Part, u64)| {
            let own = history.is_dumped(part).then(|| history.sample(part, tick).value.ok())??;
            let tick = Some(clock.waves.scale().ticks(clock.time(tick))).filter(|&it| it <= pair.compared_until())?;
            let mut digits = own.digits().into_bytes();
            for piece in pieces(part) {
                let track = tracks.get(&pair.match_of(piece.signal)?)?;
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
