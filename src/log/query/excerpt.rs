//! Streams the matching messages of several files in time order, with context and folding, in bounded memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::context::{ContextFilter, ContextOptions, ShownMessage};
use super::{Query, QueryCounts};
use crate::io::{InputError, Progress};
use crate::log::merge::dedup::CopyKey;
use crate::log::merge::summaries::{FilterMatch, MessageSummary, SpanSummary, SummaryOptions};
use crate::log::merge::{MergeInfo, Mergeable, instant, merge};
use crate::log::{Hit, Position};

/// How many messages are remembered in case their copies are written to another file later.
const MAX_UNPAIRED: usize = 1 << 18;

/// One file's copy of a message.
#[derive(Clone)]
pub struct MessageCopy {
    pub file: usize,
    span: Rc<SpanSummary>,
    at: usize,
}

impl MessageCopy {
    #[inline]
    fn summary(&self) -> &MessageSummary {
        &self.span.messages[self.at]
    }

    /// From 1.
    pub fn line(&self) -> u64 {
        self.summary().line
    }

    pub fn rendered(&self) -> &[u8] {
        &self.span.rendered[self.summary().rendered.clone()]
    }
}

impl Mergeable for MessageCopy {
    #[inline]
    fn info(&self) -> &MergeInfo {
        &self.summary().info
    }
}

/// A message's longest text and its sidecar record. If it has only one copy, both fields hold that one.
#[derive(Clone)]
pub struct MessageCopies {
    pub text: MessageCopy,
    pub record: MessageCopy,
}

/// The round and file in which some identical messages arrived without their copies.
struct Unpaired {
    round: u64,
    file: usize,
    count: u32,
}

/// Reads files in rounds: a single round for finished files, and repeated rounds for growing ones.
pub struct Excerpt {
    shaping: ContextOptions,
    context: ContextFilter<MessageCopies>,
    /// Files are flushed at different moments, so the copies of a message can arrive in different rounds. This holds
    /// the messages that have no copy yet, by time and key. It is `None` if there is only one round.
    unpaired_by_key: Option<BTreeMap<(Option<u128>, CopyKey), Unpaired>>,
    round: u64,
}

impl Excerpt {
    pub fn once(shaping: ContextOptions) -> Excerpt {
        Excerpt { shaping, context: ContextFilter::new(shaping), unpaired_by_key: None, round: 0 }
    }

    pub fn in_rounds(shaping: ContextOptions) -> Excerpt {
        Excerpt { unpaired_by_key: Some(BTreeMap::new()), ..Excerpt::once(shaping) }
    }

    /// Forgets the messages of `file`, after a rerun has rewritten it.
    pub fn forget(&mut self, file: usize) {
        if let Some(unpaired) = &mut self.unpaired_by_key {
            unpaired.retain(|_, message| message.file != file);
        }
    }

    /// Reads each file from its position to the given offset, and returns a tally for each. All the queries must have
    /// the same filter. `render` gets the file's index, and may run on any thread.
    pub fn read(
        &mut self,
        files: Vec<(Query, &mut Position, u64)>,
        progress: &Progress,
        render: impl Fn(usize, &Hit, &mut Vec<u8>) + Sync,
        mut emit: impl FnMut(ShownMessage<MessageCopies>) -> ControlFlow<()>,
    ) -> Result<Vec<QueryCounts>, InputError> {
        let Some(filter) = files.first().map(|(query, ..)| query.filter) else { return Ok(Vec::new()) };
        let (count, render) = (files.len(), &render);
        let renders: Vec<_> =
            (0..count).map(|file| move |hit: &Hit, out: &mut Vec<u8>| render(file, hit, out)).collect();
        let (tallies, failure) = (&RefCell::new(vec![QueryCounts::default(); count]), &RefCell::new(None));
        let mut streams = Vec::new();
        for (file, (query, position, end)) in files.into_iter().enumerate() {
            let options = SummaryOptions { repeats: self.shaping.repeats, files: count, render: &renders[file] };
            let summaries = query.summaries(position, end, options, progress);
            let summaries =
                summaries.map_while(|span| span.map_err(|error| failure.replace(Some(error))).ok().map(Rc::new));
            streams.push(summaries.flat_map(move |span| {
                let tally = &mut tallies.borrow_mut()[file];
                tally.torn += span.end.torn;
                tally.met_bare_times |= span.end.has_bare_times;
                tally.met_verbosity |= span.states_verbosity;
                (0..span.messages.len()).map(move |at| MessageCopy { file, span: span.clone(), at })
            }));
        }
        self.round += 1;
        merge(streams, |copies| {
            let (text, record) = (&copies[0], &copies[copies.len() - 1]);
            let matched =
                copies[1..].iter().map(|copy| copy.summary().matched).fold(text.summary().matched, FilterMatch::join);
            let is_hit = matched.is_hit() && filter.admits_time(text.info().time.unwrap_or_default());
            // A log line that does not match may still match through its record.
            if copies.len() == 1 && self.was_already_seen(text, is_hit || text.info().text_lines == 0) {
                return ControlFlow::Continue(());
            }
            let message = MessageCopies { text: text.clone(), record: record.clone() };
            tallies.borrow_mut()[text.file].messages += u64::from(is_hit && text.summary().sev.is_some());
            self.context.push(message, matched.repeat_key, is_hit, &mut emit)
        });
        _ = self.context.flush(&mut emit);
        failure.take().map_or_else(|| Ok(tallies.take()), Err)
    }

    /// Whether another file had this message in an earlier round. If not, the message is remembered if it `is_final`.
    fn was_already_seen(&mut self, copy: &MessageCopy, is_final: bool) -> bool {
        let (Some(unpaired_by_key), Some(key)) = (&mut self.unpaired_by_key, copy.info().key) else { return false };
        let name = (instant(copy.info().time), key);
        match unpaired_by_key.get_mut(&name) {
            Some(Unpaired { round, file, count: count @ 1.. }) if *round < self.round && *file != copy.file => {
                *count -= 1;
                return true;
            }
            Some(Unpaired { file, count, .. }) if *file == copy.file => *count += u32::from(is_final),
            _ if is_final => {
                _ = unpaired_by_key.insert(name, Unpaired { round: self.round, file: copy.file, count: 1 })
            }
            _ => {}
        }
        if unpaired_by_key.len() > MAX_UNPAIRED {
            unpaired_by_key.pop_first();
        }
        false
    }
}
