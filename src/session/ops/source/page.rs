//! The lines of source that are in view, with their values at the cursor.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{DumpClock, InModel, SignalAt, Stop};
use crate::base::time::Time;
use crate::io::Progress;
use crate::rtl::listing::{ListedLine, ListedName, Meaning, SourceFile, TimedValue, Viewpoint, list_lines};
use crate::session::{Session, SessionError, Side};

/// A checkout or a copy writes its files in any order, within about this time.
const SAME_MOMENT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageEffort {
    /// What is not dumped can take long to work out, so a first page leaves it unknown, and the reference run out.
    Quick,
    Full,
}

pub struct SourcePage {
    pub file: Arc<SourceFile>,
    pub lines: Range<u32>,
    pub time: Time,
    /// Whether more effort would add nothing.
    pub is_complete: bool,
    /// Why the values may mislead, or why there are none.
    pub warnings: Vec<String>,
    pub(super) viewpoint: Option<InModel<Viewpoint>>,
    /// The time of one of the waveform's ticks.
    tick: Time,
    listed: Vec<ListedLine>,
}

impl SourcePage {
    pub fn line(&self, number: u32) -> Option<&ListedLine> {
        self.listed.get(number.checked_sub(self.lines.start)? as usize)
    }

    /// What to ask about a name of this page. An operand that `stop` has led to is followed as the driver read it.
    pub fn signal_at(&self, name: &ListedName, stop: &Stop) -> Option<SignalAt> {
        let (Meaning::Signal(bits), Some(viewpoint)) = (&name.meaning, &self.viewpoint) else { return None };
        let (mut bits, mut time) = (bits.clone(), Time(self.tick.0 * u128::from(bits.time)));
        let mut wrong_bit = None;
        let is_unmoved = stop.time.or(stop.subject.as_ref().map(|subject| subject.1)) == Some(self.time);
        let mut leads = stop.leads.iter().filter(|_| is_unmoved && bits.given_by.is_none());
        if let Some((lead, then)) =
            leads.find(|(lead, _)| Some(lead.expr) == bits.expr && lead.part.overlap(bits.part).is_some())
        {
            (bits.part, time, wrong_bit) = (lead.part, *then, lead.bit.and_then(|bit| bit.checked_sub(lead.part.low)));
        }
        Some(SignalAt {
            name: name.path.clone(),
            time,
            wrong_bit,
            bits: Some(InModel { model: viewpoint.model.clone(), item: bits }),
        })
    }
}

impl Session {
    pub fn source_page(
        &self,
        stop: &Stop,
        lines: Range<u32>,
        time: Time,
        effort: PageEffort,
        progress: &Progress,
    ) -> Result<SourcePage, SessionError> {
        let (warnings, listed, tick) = Default::default();
        let page = |file| SourcePage {
            file,
            lines: lines.clone(),
            time,
            is_complete: true,
            warnings,
            viewpoint: None,
            tick,
            listed,
        };
        let Some(viewpoint) = &stop.viewpoint else {
            return Ok(page(SourceFile::read(&stop.file).map_err(SessionError::Refused)?.into()));
        };
        let (binding, clock) = (self.binding(progress)?, DumpClock::of(self, progress)?);
        let mut page = page(self.source_cache.file(binding.model(), &stop.file)?);
        let modified = |path: &std::path::Path| path.metadata().and_then(|found| found.modified()).ok();
        let (edited, dumped) = (modified(&stop.file), modified(clock.waves.wave(Side::Bad).path()));
        if edited != page.file.modified {
            page.warnings.push("edited since it was read".to_owned());
        } else if edited.zip(dumped).is_some_and(|(edited, dumped)| edited > dumped + SAME_MOMENT) {
            page.warnings.push("newer than the dump".to_owned());
        }
        let viewpoint = viewpoint.get(binding).cloned().or_else(|| super::browsing::viewpoint_of(binding, &stop.scope));
        let viewpoint = viewpoint.ok_or_else(|| SessionError::refusal(format!("the RTL has no {} now", stop.scope)));
        let (viewpoint, tick) = match viewpoint.and_then(|viewpoint| Ok((viewpoint, clock.tick(time)?))) {
            Ok(found) => found,
            Err(why) => {
                page.warnings.push(why.to_string());
                return Ok(page);
            }
        };
        let (index, in_file) =
            (self.source_cache.index(binding.model(), viewpoint.instance), page.file.line_count() + 1);
        self.with_history(progress, |history| {
            history.skipped_undumped = (effort == PageEffort::Quick).then_some(false);
            page.listed =
                list_lines(history, (&index, &viewpoint), (&page.file, lines.start..lines.end.min(in_file)), tick);
            page.is_complete =
                effort == PageEffort::Full || history.skipped_undumped == Some(false) && clock.waves.pair().is_none();
            if effort == PageEffort::Full {
                let names = page.listed.iter_mut().flat_map(|line| &mut line.names);
                let mut values: Vec<(_, &mut TimedValue)> = Vec::new();
                for ListedName { meaning, reading, .. } in names {
                    if let (Meaning::Signal(bits), Some(reading)) = (&*meaning, reading) {
                        let both = [Some(&mut reading.now), reading.before.as_mut()].into_iter().flatten();
                        values.extend(both.filter_map(|value| Some(((bits.part, value.time?), value))));
                    }
                }
                let asked: Vec<_> = values.iter().map(|(asked, _)| *asked).collect();
                for (((part, _), value), good) in
                    values.into_iter().zip(self.bits_in_reference(history, &asked, progress)?)
                {
                    let label = |good| index.labelled(history, viewpoint.instance, part, &Ok(good));
                    value.reference = good.differing().map(label);
                }
            }
            Ok::<(), SessionError>(())
        })??;
        (page.viewpoint, page.tick) = (Some(InModel::new(binding, viewpoint)), clock.time(1));
        Ok(page)
    }
}
