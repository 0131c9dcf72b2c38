//! Adds up messages by severity, id and component.

use std::collections::BTreeMap;
use std::ops::{AddAssign, ControlFlow};
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::io::{InputError, Progress, Source};
use crate::log::bytes::Bytes;
use crate::log::line::content;
use crate::log::sidecar::{Record, flaws};
use crate::log::waiver::{Action, Hits, Waivers};
use crate::log::{self, Gist, Layout, Severity, Span};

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
pub struct Voice {
    pub sev: Severity,
    pub id: String,
    pub comp: String,
    /// UVM printed them, so its plusargs reach them.
    pub is_uvm: bool,
    pub volume: Volume,
    /// The places of the waivers that may match them, so that each message need not be tried against all.
    waivers: Vec<usize>,
}

#[derive(Default)]
pub struct Counts {
    pub total: Volume,
    pub plain: Volume,
    /// By the waiver's line.
    pub waived: BTreeMap<usize, Volume>,
    pub warnings: Vec<String>,
    /// The key is the three names in a row, which can be looked up without allocating.
    voices: FxHashMap<Vec<u8>, Voice>,
    key: Vec<u8>,
    torn: u64,
    /// The highest count that the simulator gave for each waiver, by its line, in the file that is being read.
    simulated: BTreeMap<usize, u64>,
}

impl Counts {
    pub fn unreadable(failure: &InputError) -> Counts {
        Counts { warnings: vec![failure.to_string()], ..Counts::default() }
    }

    pub fn of_file(path: &Path, waivers: &Waivers, progress: &Progress) -> Result<Counts, InputError> {
        let source = Source::open(path, progress)?;
        let (layout, mut counts) = (Layout::of(&source)?, Counts::default());
        let work = |span: Span| Counts::of_span(span, waivers);
        log::scan(&source, layout, progress, work, |part| {
            counts = std::mem::take(&mut counts).and(part);
            ControlFlow::Continue(())
        })?;
        for (line, messages) in std::mem::take(&mut counts.simulated) {
            counts.waived.entry(line).or_default().messages += messages;
        }
        counts.warnings.extend(flaws(&source, counts.torn));
        Ok(counts)
    }

    fn of_span(span: Span, waivers: &Waivers) -> Counts {
        let (mut counts, mut record) = (Counts::default(), Record::default());
        let end = match span.layout {
            Layout::Text => span.each_entry(|entry, _| {
                let (gist, is_uvm) = (entry.message.as_ref().map(Gist::of), || content(entry.raw).starts("UVM_"));
                counts.note(gist.as_ref().and_then(Hits::in_message), waivers);
                counts.add(gist, entry.line_count, entry.raw, is_uvm, waivers);
            }),
            Layout::Sidecar => span.each_json_line(|line, at| {
                let is_valid = record.read(line, at.offset);
                record.with_gist(|gist| {
                    let is_uvm = || gist.is_some_and(|gist| super::advice::is_uvm_name(gist.comp));
                    counts.note((is_valid && gist.is_none()).then(|| Hits::in_record(&record)).flatten(), waivers);
                    counts.add(gist.filter(|_| is_valid), 1, line, is_uvm, waivers);
                });
                is_valid
            }),
        };
        Counts { torn: end.torn, ..counts }
    }

    /// The file may have been edited since the run, so a waiver is known by what it does.
    #[inline]
    fn note(&mut self, hits: Option<Hits>, waivers: &Waivers) {
        if let Some(hits) = hits
            && let Some(waiver) = waivers.in_force.iter().find(|waiver| waiver.acts_as(&hits.waiver))
        {
            self.raise(waiver.line, hits.messages);
        }
    }

    fn raise(&mut self, line: usize, messages: u64) {
        let most = self.simulated.entry(line).or_default();
        *most = messages.max(*most);
    }

    #[inline]
    fn add(&mut self, gist: Option<Gist>, lines: u32, raw: &[u8], is_uvm: impl FnOnce() -> bool, waivers: &Waivers) {
        let volume = Volume { messages: gist.is_some().into(), lines: lines.into(), bytes: raw.len() as u64 + 1 };
        self.total += volume;
        let Some(gist) = gist else { return self.plain += volume };
        // A sequence's messages are controlled through its sequencer.
        let comp = gist.comp.until("@@");
        self.key.clear();
        [&[gist.sev as u8], gist.id, b"\n", comp].into_iter().for_each(|part| self.key.extend_from_slice(part));
        let voice = match self.voices.get_mut(&self.key) {
            Some(voice) => voice,
            None => self.voices.entry(self.key.clone()).or_insert(Voice {
                sev: gist.sev,
                id: log::text(gist.id),
                comp: log::text(comp),
                is_uvm: is_uvm(),
                volume: Volume::default(),
                waivers: (0..waivers.in_force.len())
                    .filter(|&at| waivers.in_force[at].concerns(gist.sev, gist.id))
                    .collect(),
            }),
        };
        if let Some(waiver) = Waivers::first_among(voice.waivers.iter().map(|&at| &waivers.in_force[at]), &gist) {
            *self.waived.entry(waiver.line).or_default() += volume;
            if let Action::Drop = waiver.action {
                return;
            }
        }
        voice.volume += volume;
    }

    pub fn and(mut self, more: Counts) -> Counts {
        self.total += more.total;
        self.plain += more.plain;
        self.torn += more.torn;
        self.warnings.extend(more.warnings);
        more.waived.into_iter().for_each(|(line, volume)| *self.waived.entry(line).or_default() += volume);
        more.simulated.into_iter().for_each(|(line, messages)| self.raise(line, messages));
        for (key, voice) in more.voices {
            self.voices.entry(key).and_modify(|known| known.volume += voice.volume).or_insert(voice);
        }
        self
    }

    /// Those that are not wholly dropped.
    pub fn voices(&self) -> impl Iterator<Item = &Voice> {
        self.voices.values().filter(|voice| voice.volume.messages > 0)
    }
}
