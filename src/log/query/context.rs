//! Shapes the messages that a filter admits: adds their neighbours as context, and folds repeats.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crate::log::merge::dedup::Wording;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeats {
    #[default]
    Shown,
    Folded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shaping {
    /// How many messages to keep before and after each hit.
    pub before: usize,
    pub after: usize,
    pub repeats: Repeats,
}

impl Shaping {
    /// Context waits in memory.
    pub const MOST_CONTEXT: usize = 100_000;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    AsHit,
    AsContext,
}

pub struct Shown<T> {
    pub message: T,
    pub kept: Kept,
    /// There is context, and some messages were left out since the last one shown.
    pub follows_gap: bool,
    /// How many more like it come straight after, and the last of them.
    pub repeats: Option<(u64, T)>,
}

pub struct Sieve<T> {
    shaping: Shaping,
    /// What would be context if a hit came now.
    recent: VecDeque<(T, Wording)>,
    context_owed: usize,
    has_shown: bool,
    has_gap: bool,
    /// Waits to see whether it is repeated.
    held: Option<(Shown<T>, Wording)>,
}

impl<T> Sieve<T> {
    pub fn new(shaping: Shaping) -> Sieve<T> {
        Sieve { shaping, recent: VecDeque::new(), context_owed: 0, has_shown: false, has_gap: false, held: None }
    }

    #[inline]
    pub fn hit(
        &mut self,
        message: T,
        wording: Wording,
        emit: &mut impl FnMut(Shown<T>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while let Some((earlier, wording)) = self.recent.pop_front() {
            self.show(earlier, wording, Kept::AsContext, emit)?;
        }
        self.context_owed = self.shaping.after;
        self.show(message, wording, Kept::AsHit, emit)
    }

    #[inline]
    pub fn miss(
        &mut self,
        message: T,
        wording: Wording,
        emit: &mut impl FnMut(Shown<T>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.context_owed > 0 {
            self.context_owed -= 1;
            return self.show(message, wording, Kept::AsContext, emit);
        }
        if self.shaping.before > 0 || self.shaping.after > 0 {
            self.recent.push_back((message, wording));
            if self.recent.len() > self.shaping.before {
                self.recent.pop_front();
                self.has_gap = self.has_shown;
            }
        }
        ControlFlow::Continue(())
    }

    /// Lets go of the message that waits for repeats.
    pub fn flush(&mut self, emit: &mut impl FnMut(Shown<T>) -> ControlFlow<()>) -> ControlFlow<()> {
        self.held.take().map_or(ControlFlow::Continue(()), |(held, _)| emit(held))
    }

    #[inline]
    fn show(
        &mut self,
        message: T,
        wording: Wording,
        kept: Kept,
        emit: &mut impl FnMut(Shown<T>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let follows_gap = std::mem::take(&mut self.has_gap);
        self.has_shown = true;
        match &mut self.held {
            Some((held, like)) if *like == wording && held.kept == kept && !follows_gap => {
                held.repeats = Some((held.repeats.as_ref().map_or(1, |(count, _)| count + 1), message));
                ControlFlow::Continue(())
            }
            _ if self.shaping.repeats == Repeats::Shown => emit(Shown { message, kept, follows_gap, repeats: None }),
            _ => {
                self.flush(emit)?;
                self.held = Some((Shown { message, kept, follows_gap, repeats: None }, wording));
                ControlFlow::Continue(())
            }
        }
    }
}
