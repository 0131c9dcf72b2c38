//! Streams the wanted messages of several files in order of time, with context and folding, in bounded memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::context::{Shaping, Shown, Sieve};
use super::{Query, Tally};
use crate::base::time::Time;
use crate::io::{InputError, Progress};
use crate::log::merge::dedup::Key;
use crate::log::merge::summaries::{FilterMatch, MessageSummary, SpanSummary, SummaryOptions};
use crate::log::merge::{Mergeable, instant, merge};
use crate::log::{Hit, Position};

/// How many messages are remembered while their copies may yet be written to another file.
const MOST_AWAITED: usize = 1 << 18;

/// One file's copy of a message.
#[derive(Clone)]
pub struct Noted {
    pub file: usize,
    span: Rc<SpanSummary>,
    at: usize,
}

impl Noted {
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

impl Mergeable for Noted {
    #[inline]
    fn time(&self) -> Option<Time> {
        self.summary().time
    }

    #[inline]
    fn key(&self) -> Option<Key> {
        self.summary().key
    }

    #[inline]
    fn text_lines(&self) -> u32 {
        self.summary().text_lines
    }
}

/// A message as the text that says most and as its record. Where it has only one of them, both are that one.
#[derive(Clone)]
pub struct Copies {
    pub text: Noted,
    pub record: Noted,
}

/// When and where some equal messages came without their copies.
struct Alone {
    round: u64,
    file: usize,
    count: u32,
}

/// Reads files in rounds: one for files that are finished, and one after another for files that grow.
pub struct Excerpt {
    shaping: Shaping,
    sieve: Sieve<Copies>,
    /// Files are flushed at different moments, so copies can come in different rounds. This holds the messages that
    /// came alone, by instant and key. `None` if no round will follow.
    awaited: Option<BTreeMap<(Option<u128>, Key), Alone>>,
    round: u64,
}

impl Excerpt {
    pub fn once(shaping: Shaping) -> Excerpt {
        Excerpt { shaping, sieve: Sieve::new(shaping), awaited: None, round: 0 }
    }

    pub fn in_rounds(shaping: Shaping) -> Excerpt {
        Excerpt { awaited: Some(BTreeMap::new()), ..Excerpt::once(shaping) }
    }

    /// Forgets what `file` held, when a rerun writes it anew.
    pub fn forget(&mut self, file: usize) {
        self.awaited.iter_mut().for_each(|awaited| awaited.retain(|_, alone| alone.file != file));
    }

    /// Reads each file from its position up to the offset given with it, and returns a tally for each. All queries
    /// have one filter. `render` gets the file's number, and writes a message out on any thread.
    pub fn read(
        &mut self,
        files: Vec<(Query, &mut Position, u64)>,
        progress: &Progress,
        render: impl Fn(usize, &Hit, &mut Vec<u8>) + Sync,
        mut emit: impl FnMut(Shown<Copies>) -> ControlFlow<()>,
    ) -> Result<Vec<Tally>, InputError> {
        let Some(filter) = files.first().map(|(query, ..)| query.filter) else { return Ok(Vec::new()) };
        let (count, render) = (files.len(), &render);
        let renders: Vec<_> =
            (0..count).map(|file| move |hit: &Hit, out: &mut Vec<u8>| render(file, hit, out)).collect();
        let (tallies, failure) = (&RefCell::new(vec![Tally::default(); count]), &RefCell::new(None));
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
                (0..span.messages.len()).map(move |at| Noted { file, span: span.clone(), at })
            }));
        }
        self.round += 1;
        merge(streams, |copies| {
            let (text, record) = (&copies[0], &copies[copies.len() - 1]);
            let matched =
                copies[1..].iter().map(|copy| copy.summary().matched).fold(text.summary().matched, FilterMatch::join);
            let is_hit = matched.is_hit() && filter.admits_time(text.time().unwrap_or_default());
            // A log's line that was turned down leaves the last word to its record.
            if copies.len() == 1 && self.came_before(text, is_hit || text.text_lines() == 0) {
                return ControlFlow::Continue(());
            }
            let message = Copies { text: text.clone(), record: record.clone() };
            if !is_hit {
                return self.sieve.miss(message, matched.wording, &mut emit);
            }
            tallies.borrow_mut()[text.file].messages += u64::from(text.summary().sev.is_some());
            self.sieve.hit(message, matched.wording, &mut emit)
        });
        _ = self.sieve.flush(&mut emit);
        failure.take().map_or_else(|| Ok(tallies.take()), Err)
    }

    /// Whether another file gave this message in an earlier round. If not, one that `is_settled` is remembered.
    fn came_before(&mut self, copy: &Noted, is_settled: bool) -> bool {
        let (Some(awaited), Some(key)) = (&mut self.awaited, copy.key()) else { return false };
        let name = (instant(copy.time()), key);
        match awaited.get_mut(&name) {
            Some(Alone { round, file, count: count @ 1.. }) if *round < self.round && *file != copy.file => {
                *count -= 1;
                return true;
            }
            Some(Alone { file, count, .. }) if *file == copy.file => *count += u32::from(is_settled),
            _ if is_settled => _ = awaited.insert(name, Alone { round: self.round, file: copy.file, count: 1 }),
            _ => {}
        }
        if awaited.len() > MOST_AWAITED {
            awaited.pop_first();
        }
        false
    }
}
