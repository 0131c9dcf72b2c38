//! Adds the messages around each hit as context, and folds repeated messages.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crate::log::merge::dedup::RepeatKey;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeats {
    #[default]
    Shown,
    Folded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ContextOptions {
    /// How many messages to keep before and after each hit.
    pub before: usize,
    pub after: usize,
    pub repeats: Repeats,
}

impl ContextOptions {
    /// The limit on context, which is buffered in memory.
    pub const MOST_CONTEXT: usize = 100_000;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShownAs {
    AsHit,
    AsContext,
}

pub struct ShownMessage<T> {
    pub message: T,
    pub kept: ShownAs,
    /// Context is on, and messages were skipped since the last one shown.
    pub follows_gap: bool,
    /// How many repeats directly follow, and the last of them.
    pub repeats: Option<(u64, T)>,
}

pub struct ContextFilter<T> {
    shaping: ContextOptions,
    /// The messages that become context if the next one is a hit.
    recent: VecDeque<(T, RepeatKey)>,
    after_remaining: usize,
    has_shown: bool,
    has_gap: bool,
    /// The last message, held back in case the next one repeats it.
    held: Option<(ShownMessage<T>, RepeatKey)>,
}

impl<T> ContextFilter<T> {
    pub fn new(shaping: ContextOptions) -> ContextFilter<T> {
        ContextFilter {
            shaping,
            recent: VecDeque::new(),
            after_remaining: 0,
            has_shown: false,
            has_gap: false,
            held: None,
        }
    }

    /// Takes the next message, and emits whatever can be shown now.
    #[inline]
    pub fn push(
        &mut self,
        message: T,
        repeat_key: RepeatKey,
        is_hit: bool,
        emit: &mut impl FnMut(ShownMessage<T>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if is_hit {
            while let Some((earlier, repeat_key)) = self.recent.pop_front() {
                self.show(earlier, repeat_key, ShownAs::AsContext, emit)?;
            }
            self.after_remaining = self.shaping.after;
            return self.show(message, repeat_key, ShownAs::AsHit, emit);
        }
        if self.after_remaining > 0 {
            self.after_remaining -= 1;
            return self.show(message, repeat_key, ShownAs::AsContext, emit);
        }
        if self.shaping.before > 0 || self.shaping.after > 0 {
            self.recent.push_back((message, repeat_key));
            if self.recent.len() > self.shaping.before {
                self.recent.pop_front();
                self.has_gap = self.has_shown;
            }
        }
        ControlFlow::Continue(())
    }

    /// Emits the message that is held back.
    pub fn flush(&mut self, emit: &mut impl FnMut(ShownMessage<T>) -> ControlFlow<()>) -> ControlFlow<()> {
        self.held.take().map_or(ControlFlow::Continue(()), |(held, _)| emit(held))
    }

    #[inline]
    fn show(
        &mut self,
        message: T,
        repeat_key: RepeatKey,
        kept: ShownAs,
        emit: &mut impl FnMut(ShownMessage<T>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let follows_gap = std::mem::take(&mut self.has_gap);
        self.has_shown = true;
        match &mut self.held {
            Some((held, held_key)) if *held_key == repeat_key && held.kept == kept && !follows_gap => {
                held.repeats = Some((held.repeats.as_ref().map_or(1, |(count, _)| count + 1), message));
                ControlFlow::Continue(())
            }
            _ if self.shaping.repeats == Repeats::Shown => {
                emit(ShownMessage { message, kept, follows_gap, repeats: None })
            }
            _ => {
                self.flush(emit)?;
                self.held = Some((ShownMessage { message, kept, follows_gap, repeats: None }, repeat_key));
                ControlFlow::Continue(())
            }
        }
    }
}
