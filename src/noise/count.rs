//! Adds up messages by severity, id and component.

use std::collections::BTreeMap;
use std::ops::{AddAssign, ControlFlow};
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::io::{InputError, Progress, Source};
use crate::log::bytes::ByteParsing;
use crate::log::line::content;
use crate::log::sidecar::{Record, flaws};
use crate::log::waiver::{Hits, WaiverAction, Waivers};
use crate::log::{self, FileSpan, Layout, MessageKey, Severity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Volume {
    pub messages: u64,
    pub lines: u64,
    pub bytes: u64,
}

impl AddAssign for Volume {
    #[inline]
    fn add_assign(&mut self, more: Volume) {
        self.messages += more.messages;
        self.lines += more.lines;
        self.bytes += more.bytes;
    }
}

/// The messages that share a severity, an id and a component.
#[derive(Clone, Debug)]
pub struct MessageSource {
    pub sev: Severity,
    pub id: String,
    pub comp: String,
    /// UVM printed them, so UVM's plusargs can silence them.
    pub is_uvm: bool,
    pub volume: Volume,
    /// The indices of the waivers that can match them, so that a message need not be tried against every waiver.
    waivers: Vec<usize>,
}

#[derive(Default)]
pub struct NoiseCounts {
    pub total: Volume,
    pub plain: Volume,
    /// What each waiver matched, by its line in the waiver file.
    pub waived: BTreeMap<usize, Volume>,
    pub warnings: Vec<String>,
    /// The key joins the severity, id and component, so that a lookup does not allocate.
    sources: FxHashMap<Vec<u8>, MessageSource>,
    key: Vec<u8>,
    torn: u64,
    /// The simulator's highest hit count for each waiver in the current file, by the waiver's line.
    simulator_hits: BTreeMap<usize, u64>,
}

impl NoiseCounts {
    pub fn unreadable(failure: &InputError) -> NoiseCounts {
        NoiseCounts { warnings: vec![failure.to_string()], ..NoiseCounts::default() }
    }

    pub fn of_file(path: &Path, waivers: &Waivers, progress: &Progress) -> Result<NoiseCounts, InputError> {
        let source = Source::open(path, progress)?;
        let (layout, mut counts) = (Layout::of(&source)?, NoiseCounts::default());
        let work = |span: FileSpan| NoiseCounts::of_span(span, waivers);
        log::scan(&source, layout, progress, work, |part| {
            counts = std::mem::take(&mut counts).merge(part);
            ControlFlow::Continue(())
        })?;
        for (line, messages) in std::mem::take(&mut counts.simulator_hits) {
            counts.waived.entry(line).or_default().messages += messages;
        }
        counts.warnings.extend(flaws(&source, counts.torn).map(|flaw| flaw.text));
        Ok(counts)
    }

    fn of_span(span: FileSpan, waivers: &Waivers) -> NoiseCounts {
        let (mut counts, mut record) = (NoiseCounts::default(), Record::default());
        let end = match span.layout {
            Layout::Text => span.each_entry(|entry, _| {
                let (message_key, is_uvm) =
                    (entry.message.as_ref().map(MessageKey::of), || content(entry.raw).starts("UVM_"));
                counts.add_simulator_hits(message_key.as_ref().and_then(Hits::in_message), waivers);
                counts.add(message_key, entry.line_count, entry.raw, is_uvm, waivers);
            }),
            Layout::Sidecar => span.each_json_line(|line, at| {
                let is_valid = record.read(line, at.offset);
                record.with_message_key(|message_key| {
                    let is_uvm = || message_key.is_some_and(|message_key| super::advice::is_uvm_name(message_key.comp));
                    counts.add_simulator_hits(
                        (is_valid && message_key.is_none()).then(|| Hits::in_record(&record)).flatten(),
                        waivers,
                    );
                    counts.add(message_key.filter(|_| is_valid), 1, line, is_uvm, waivers);
                });
                is_valid
            }),
        };
        NoiseCounts { torn: end.torn, ..counts }
    }

    /// The waiver file may have been edited since the run, so a waiver is identified by what it does.
    #[inline]
    fn add_simulator_hits(&mut self, hits: Option<Hits>, waivers: &Waivers) {
        if let Some(hits) = hits
            && let Some(waiver) = waivers.in_force.iter().find(|waiver| waiver.is_equivalent_to(&hits.waiver))
        {
            self.raise_simulator_hits(waiver.line, hits.messages);
        }
    }

    fn raise_simulator_hits(&mut self, line: usize, messages: u64) {
        let most = self.simulator_hits.entry(line).or_default();
        *most = messages.max(*most);
    }

    #[inline]
    fn add(
        &mut self,
        message_key: Option<MessageKey>,
        lines: u32,
        raw: &[u8],
        is_uvm: impl FnOnce() -> bool,
        waivers: &Waivers,
    ) {
        let volume =
            Volume { messages: message_key.is_some().into(), lines: lines.into(), bytes: raw.len() as u64 + 1 };
        self.total += volume;
        let Some(message_key) = message_key else { return self.plain += volume };
        // A sequence's messages are controlled through its sequencer.
        let comp = message_key.comp.until("@@");
        self.key.clear();
        [&[message_key.sev as u8], message_key.id, b"\n", comp]
            .into_iter()
            .for_each(|part| self.key.extend_from_slice(part));
        let source = match self.sources.get_mut(&self.key) {
            Some(source) => source,
            None => self.sources.entry(self.key.clone()).or_insert(MessageSource {
                sev: message_key.sev,
                id: log::text(message_key.id),
                comp: log::text(comp),
                is_uvm: is_uvm(),
                volume: Volume::default(),
                waivers: (0..waivers.in_force.len())
                    .filter(|&at| waivers.in_force[at].may_match(message_key.sev, message_key.id))
                    .collect(),
            }),
        };
        if let Some(waiver) = Waivers::first_among(source.waivers.iter().map(|&at| &waivers.in_force[at]), &message_key)
        {
            *self.waived.entry(waiver.line).or_default() += volume;
            if let WaiverAction::Drop = waiver.action {
                return;
            }
        }
        source.volume += volume;
    }

    pub fn merge(mut self, more: NoiseCounts) -> NoiseCounts {
        self.total += more.total;
        self.plain += more.plain;
        self.torn += more.torn;
        self.warnings.extend(more.warnings);
        more.waived.into_iter().for_each(|(line, volume)| *self.waived.entry(line).or_default() += volume);
        more.simulator_hits.into_iter().for_each(|(line, messages)| self.raise_simulator_hits(line, messages));
        for (key, source) in more.sources {
            self.sources.entry(key).and_modify(|known| known.volume += source.volume).or_insert(source);
        }
        self
    }

    /// The sources that still have messages after the waivers.
    pub fn sources(&self) -> impl Iterator<Item = &MessageSource> {
        self.sources.values().filter(|source| source.volume.messages > 0)
    }
}
