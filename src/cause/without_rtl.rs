//! Estimates an event's causes without the RTL, from the same wrong value seen earlier or from events just before it.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::KnownNoise;
use super::backtrace::{Cause, CauseKind};
use super::mismatch_events::{EventId, EventTable, MismatchEvent, MismatchKind};

/// An event that started within this many cycles before another may have caused it.
const RECENT_CYCLES: u64 = 3;
const RECENT_EVENTS: usize = 48;
/// The first nets to differ may act at any later time, through a register or a memory.
const OLDEST_NETS: usize = 48;
const CAUSES_KEPT: usize = 4;
const WIDE_BITS: u32 = 16;

/// The weights of kinds of cause. A nearby net that has just differed for the first time has weight 1.
const HELD: f32 = 1.0;
const HELD_IF_CHRONIC: f32 = 0.2;
const STILL_OPEN: f32 = 0.04;
const ENDED_SINCE: f32 = 0.01;
const NO_CAUSE: f32 = 0.15;
/// The factor on the weight of a net that is known noise. It also applies to X data as the cause of a known value,
/// because X data mostly produces more X.
const UNLIKELY: f32 = 0.1;
/// The factors for a net that has differed from the start, and for one whose differing is less surprising than `USUAL`.
const DIFFERED_FROM_START: f32 = 0.2;
const DIFFERS_AS_USUAL: f32 = 0.5;
const USUAL: f32 = 0.3;

pub struct TimingHeuristic<'a> {
    table: &'a EventTable<'a>,
    /// The sort key of each event. At one time, nets that have differed for longer come first, unless they always
    /// differ.
    order: Vec<(u64, u64)>,
    /// This list and those in `by_values` are in time order, and leave out harmless and dismissed events.
    by_start: Vec<EventId>,
    by_values: FxHashMap<u64, Vec<EventId>>,
    /// The first nets to differ, each with its event that was last looked up. Effects are traced in time order, so that
    /// event is usually still the right one.
    oldest: Vec<(usize, Cell<EventId>)>,
    /// The scopes of each net from the outermost, with a number for each name.
    scopes: Vec<Vec<usize>>,
}

impl<'a> TimingHeuristic<'a> {
    pub fn new(table: &'a EventTable<'a>) -> TimingHeuristic<'a> {
        let mut by_start: Vec<_> = (0..table.events.len()).filter(|&id| may_cause(table, &table.events[id])).collect();
        let order = |(id, event): (EventId, &MismatchEvent)| {
            (
                event.start,
                if table.is_chronic(id, event.start) { u64::MAX } else { table.since(event.net).min(event.start) },
            )
        };
        let order: Vec<_> = table.events.iter().enumerate().map(order).collect();
        by_start.sort_by_key(|&id| order[id]);
        let mut by_values = FxHashMap::<_, Vec<_>>::default();
        // A narrow net that always differs runs through most pairs of values.
        let is_chance =
            |id: EventId| order[id].1 == u64::MAX && table.tracks[table.events[id].net].bad.width() < WIDE_BITS;
        for &id in by_start.iter().filter(|&&id| table.events[id].counts() && !is_chance(id)) {
            if let Some(values) = table.events[id].values {
                by_values.entry(values).or_default().push(id);
            }
        }
        let onsets = by_start.iter().filter(|&&id| table.nets[table.events[id].net].onset == Some(id));
        let oldest = onsets.map(|&id| (table.events[id].net, Cell::new(id))).take(OLDEST_NETS).collect();
        let mut numbers = FxHashMap::default();
        let mut number = |name: &'a str| {
            let next = numbers.len();
            *numbers.entry(name).or_insert(next)
        };
        let paths = table.nets.iter().map(|net| net.difference.signal.rsplit_once('.').map(|(path, _)| path));
        let scopes =
            paths.map(|path| path.into_iter().flat_map(|path| path.split('.')).map(&mut number).collect()).collect();
        TimingHeuristic { table, order, by_start, by_values, oldest, scopes }
    }

    /// The shares add up to less than 1 by the chance that the event has no cause among the differences.
    pub fn causes(&self, id: EventId) -> Vec<Cause> {
        let (table, event) = (self.table, &self.table.events[id]);
        if let Some(source) = self.same_values(id) {
            return vec![source];
        }
        // An X that has been there from the start has no cause.
        if event.kind == MismatchKind::BadUnknown
            && table.continued(id).is_none()
            && table.tracks[event.net].bad.index_at(event.start) == Some(0)
        {
            return Vec::new();
        }
        let lately = event.start.saturating_sub(RECENT_CYCLES.saturating_mul(table.period));
        let recent = self.before(&self.by_start, id).take_while(|&other| table.events[other].start >= lately);
        let older = self.oldest.iter().filter_map(|(net, last)| self.latest(*net, event.start.checked_sub(1)?, last));
        let mut others: Vec<_> = recent.take(RECENT_EVENTS).chain(older).collect();
        others.retain(|&other| table.events[other].net != event.net && may_cause(table, &table.events[other]));
        // If an X that cleared long ago had been read, it would have shown on another net since.
        others
            .retain(|&other| table.events[other].kind != MismatchKind::BadUnknown || table.events[other].end >= lately);
        // An X that clears during start-up can only explain another X.
        others.retain(|&other| {
            let other = &table.events[other];
            other.kind != MismatchKind::BadUnknown || event.kind == other.kind || !table.clears_at_start_up(other.net)
        });
        // Only the latest event of each net is kept.
        others.sort_unstable_by(|a, b| b.cmp(a));
        others.dedup_by_key(|other| table.events[*other].net);

        let mut causes: Vec<_> = others.into_iter().map(|other| self.weigh(other, event)).collect();
        let held = table.continued(id).filter(|&earlier| may_cause(table, &table.events[earlier]));
        let share = if table.is_chronic(id, event.start) { HELD_IF_CHRONIC } else { HELD };
        causes.extend(held.map(|earlier| Cause { event: earlier, link: CauseKind::Held, share }));
        let is_unknown = |cause: &Cause| table.events[cause.event].kind == MismatchKind::BadUnknown;
        let spreads_unknown = event.kind == MismatchKind::BadUnknown && causes.iter().any(is_unknown);
        if spreads_unknown {
            causes.retain(is_unknown);
        }
        let mut take_likeliest = || {
            let (at, _) = causes.iter().enumerate().min_by(|(_, a), (_, b)| b.share.total_cmp(&a.share))?;
            Some(causes.remove(at))
        };
        // This allocates a short list, because one is kept for every event.
        let mut causes: Vec<_> = (0..CAUSES_KEPT).map_while(|_| take_likeliest()).collect();
        let no_cause = match held {
            _ if spreads_unknown => NO_CAUSE / 16.0,
            Some(_) => 0.0,
            None => NO_CAUSE,
        };
        let total = no_cause + causes.iter().map(|cause| cause.share).sum::<f32>();
        causes.iter_mut().for_each(|cause| cause.share /= total);
        causes
    }

    /// The latest earlier event of another net that has the same two values.
    pub fn same_values(&self, id: EventId) -> Option<Cause> {
        let event = &self.table.events[id];
        let mut earlier = self.before(self.by_values.get(&event.values?)?, id).take(RECENT_EVENTS);
        let source = earlier.find(|&other| self.table.events[other].net != event.net)?;
        Some(Cause { event: source, link: CauseKind::SameValues, share: 1.0 })
    }

    /// [`EventTable::latest`], trying the `last` answer first.
    fn latest(&self, net: usize, time: u64, last: &Cell<EventId>) -> Option<EventId> {
        let has_started = |id: EventId| id < self.table.nets[net].events.end && self.table.events[id].start <= time;
        if !has_started(last.get()) || has_started(last.get() + 1) {
            last.set(self.table.latest(net, time)?);
        }
        Some(last.get())
    }

    /// The members of `events` that come before `id`, latest first.
    fn before(&self, events: &'a [EventId], id: EventId) -> impl Iterator<Item = EventId> + use<'a> {
        events[..events.partition_point(|&other| self.order[other] < self.order[id])].iter().rev().copied()
    }

    fn weigh(&self, id: EventId, effect: &MismatchEvent) -> Cause {
        let (table, cause) = (self.table, &self.table.events[id]);
        let cycles_since = |time: u64| effect.start.saturating_sub(time) as f32 / table.period as f32;
        // The later a net began to differ, the less time it has had to prove harmless.
        let lateness = table.since(cause.net).min(cause.start) as f32 / effect.start.max(1) as f32;
        let dormant = (0.5 + 4.0 * lateness) * if cause.end >= effect.start { STILL_OPEN } else { ENDED_SINCE };
        let fresh = (-cycles_since(cause.end)).exp2() / cycles_since(cause.start).max(1.0).sqrt();
        let [ours, theirs] = [cause.net, effect.net].map(|net| &self.scopes[net]);
        let distance = ours.len() + theirs.len() - 2 * ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        let is_unknown_data = cause.kind == MismatchKind::BadUnknown && table.tracks[cause.net].bad.width() > 1;
        let (surprise, started) = (table.surprise(id, effect.start), table.initial_end.saturating_add(table.period));
        let factors = [
            (table.nets[cause.net].known_noise.is_some(), UNLIKELY),
            (is_unknown_data && effect.kind == MismatchKind::Values, UNLIKELY),
            (table.since(cause.net) <= table.initial_end && effect.start > started, DIFFERED_FROM_START),
            (surprise < USUAL, DIFFERS_AS_USUAL),
        ];
        let trust: f32 = factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product();
        let share = trust * (fresh * surprise + dormant) / (1.0 + 0.5 * distance as f32);
        Cause { event: id, link: CauseKind::Precedes, share }
    }
}

fn may_cause(table: &EventTable, event: &MismatchEvent) -> bool {
    event.kind != MismatchKind::GoodUnknown && table.nets[event.net].known_noise != Some(KnownNoise::Dismissed)
}
