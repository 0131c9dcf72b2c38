//! Source: the RTL, with the value of each name at the cursor. The screen chooses where it stops.

mod rows;
pub mod trail;
mod values;
mod view;

use crate::cause::lines::LineSearch;
use crate::rtl::listing::{ListedName, Meaning, SourceFile};
use crate::session::{Blame, PageEffort, SignalAt, SourcePage, Stop};
use crate::tui::prelude::*;
use crate::wave::Radix;
use rows::SourceRows;
pub use values::{short_name, value_text};

pub const NAME: &str = "Source";
const STILL_READING: &str = "the source is still being read";
/// A page reaches this many lines beyond those in view, so that scrolling seldom waits.
const READ_AHEAD: u32 = 8;

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<SourcePane>::default()),
    actions: &[
        action("focus-source", "Focus Source", |s| s.focus(NAME)),
        prompting("next-name", "Select the next name", |s| s.with_value(SourcePane::select_name, Forward)),
        prompting("previous-name", "Select the previous name", |s| s.with_value(SourcePane::select_name, Back)),
        waiting_when_focused("up", |s| after_arriving(s, Motion::Up)),
        waiting_when_focused("down", |s| after_arriving(s, Motion::Down)),
        when_focused("open", |s| s.run("enter-instance")),
        when_focused("radix", |s| s.with(SourcePane::cycle_radix)),
        when_focused("copy", |s| s.with(SourcePane::copy_line)),
        waiting_when_focused("next-edge", |s| s.with_value(SourcePane::go_to_change, Forward)),
        waiting_when_focused("previous-edge", |s| s.with_value(SourcePane::go_to_change, Back)),
    ],
    hints: &[
        ("next-name", "next name"), ("why-held", "why not"), ("next-pass", "pass"), ("open", "go in"), ("leave-instance", "up"), ("declaration", "declaration"),
        ("expect-value", "should be"), ("what-if", "what if"), ("add-fan-in", "fan-in"), ("edit-source", "editor"), ("next-edge", "change"), ("search", "search"),
    ],
    weight: 5,
    focused_weight: 6,
};

/// Where the selection is within a file.
#[derive(Clone, Copy, Default)]
pub struct Caret {
    line: u32,
    /// In bytes. The selected name is the one nearest to it.
    column: usize,
}

#[derive(Default)]
pub struct SourcePane {
    stop: Option<Stop>,
    /// Why there is nothing to show.
    notice: String,
    /// Set while the screen is looking for the next stop.
    pub is_leaving: bool,
    /// The lines that may be faulty, which are marked in the margin.
    pub ranked: Option<Arc<LineSearch>>,
    page: Option<Arc<SourcePage>>,
    /// Whether the page belongs to this stop and to the session as it is now.
    is_page_own: bool,
    /// Whether it also has the values at the cursor.
    is_page_current: bool,
    /// The lines and the time of the last page that was asked for.
    asked: Option<(Range<u32>, Time)>,
    caret: Caret,
    /// Set until the name that the stop is about has been selected.
    seeks_name: bool,
    /// Set from a jump until the next layout.
    has_jumped: bool,
    rows: SourceRows,
    list: List,
    width: u16,
    radix: Radix,
    /// The file that git was last asked about, and its answer.
    blame: Option<(Arc<SourceFile>, Option<Blame>)>,
    tasks: SourceTasks,
    /// What a job needs, since [`Pane::request_visible`] is given no context.
    session: Arc<Session>,
    cursor: Time,
    height: u16,
    has_focus: bool,
}

#[derive(Default)]
struct SourceTasks {
    paging: Task<SourcePage>,
    blaming: Task<Option<Blame>>,
    seeking: Task<Time>,
}

fn after_arriving(screen: &mut Screen, motion: Motion) -> ActionResult {
    let pane = screen.panes.get::<SourcePane>()?;
    if pane.is_leaving || !pane.is_page_own && pane.tasks.paging.is_pending() {
        return Err(STILL_READING.to_owned());
    }
    screen.apply(motion)
}

impl SourcePane {
    /// With no caret, it selects the name that the stop is about.
    pub fn show(&mut self, stop: Stop, caret: Option<Caret>) {
        (self.caret, self.seeks_name) = (caret.unwrap_or(Caret { line: stop.line, column: 0 }), caret.is_none());
        // A message can name any number.
        self.caret.line = self.caret.line.clamp(1, u32::MAX - 1);
        self.stop = Some(stop);
        self.read_again();
    }

    pub fn show_nothing(&mut self, notice: String) {
        (self.stop, self.page, self.notice) = (None, None, notice);
        (self.rows, self.list) = Default::default();
        self.read_again();
    }

    fn read_again(&mut self) {
        (self.is_page_own, self.is_page_current, self.asked) = (false, false, None);
        self.tasks.paging.cancel();
        self.tasks.seeking.cancel();
    }

    /// `None` until the stop has been shown.
    pub fn caret(&self) -> Option<Caret> {
        (!self.seeks_name).then_some(self.caret)
    }

    /// The instance, and the pass of the generate loops around the selected line.
    pub fn scope(&self) -> Option<String> {
        let scope = &self.stop.as_ref()?.scope;
        let line = self.page.as_ref().filter(|_| self.is_page_own).and_then(|page| page.line(self.caret.line));
        Some(line.filter(|line| !line.block.is_empty()).map_or(scope.clone(), |line| format!("{scope}.{}", line.block)))
    }

    /// Whether the selected name has a part in the statement that the stop is about.
    pub fn is_on_path(&self) -> bool {
        let is_own = |(stop, name): (&Stop, &ListedName)| stop.line == self.caret.line || stop.has_operand(name);
        self.has_focus && self.stop.as_ref().filter(|stop| stop.subject.is_some()).zip(self.name()).is_some_and(is_own)
    }

    pub fn location(&self) -> ActionResult<FileLocation> {
        Ok(FileLocation::new(&self.stop.as_ref().ok_or("no source is shown")?.file, self.caret.line))
    }

    fn names(&self, line: u32) -> &[ListedName] {
        self.page.as_ref().and_then(|page| page.line(line)).map_or(&[], |line| &line.names)
    }

    fn name_position(&self) -> Option<usize> {
        let names = self.names(self.caret.line).iter().enumerate();
        let distance =
            |name: &ListedName| self.caret.column.abs_diff(self.caret.column.clamp(name.span.start, name.span.end));
        names.min_by_key(|(_, name)| (distance(name), name.span.start != self.caret.column)).map(|(at, _)| at)
    }

    pub fn name(&self) -> Option<&ListedName> {
        Some(&self.names(self.caret.line)[self.name_position()?])
    }

    /// The page and the selected line. It fails while they are about to change, so that keys typed ahead wait.
    pub fn settled(&self) -> ActionResult<(Arc<SourcePage>, u32)> {
        let is_busy = self.is_leaving || self.tasks.seeking.is_pending();
        let is_ready =
            |page: &&Arc<SourcePage>| !is_busy && self.is_page_current && page.lines.contains(&self.caret.line);
        match self.page.as_ref().filter(is_ready) {
            Some(page) => Ok((page.clone(), self.caret.line)),
            None if self.stop.is_none() && !self.notice.is_empty() && !is_busy => Err(self.notice.clone()),
            None => Err(STILL_READING.to_owned()),
        }
    }

    /// The selected signal, at the time of the value that its line works with.
    pub fn signal_at(&self) -> ActionResult<SignalAt> {
        let (page, name) = (self.settled()?.0, self.name().ok_or("this line has no signal")?);
        // Which word of a memory it is may depend on a value that is not dumped.
        if !page.is_complete
            && self.tasks.paging.is_pending()
            && matches!(&name.meaning, Meaning::Signal(bits) if !bits.is_exact)
        {
            return Err(STILL_READING.to_owned());
        }
        Ok(self.stop.as_ref().and_then(|stop| page.signal_at(name, stop)).ok_or("the selected name is not a signal")?)
    }

    /// The signal that the selected line assigns, and all that it names.
    pub fn line_signals(&self) -> ActionResult<(Option<SignalAt>, Vec<String>)> {
        let (page, line) = self.settled()?;
        let signals = self.names(line).iter().filter_map(|name| match &name.meaning {
            Meaning::Signal(bits) if bits.has_history => Some((name, bits.is_written && !name.is_dead)),
            _ => None,
        });
        let target = signals.clone().find(|(_, is_target)| *is_target).zip(self.stop.as_ref());
        Ok((
            target.and_then(|((name, _), stop)| page.signal_at(name, stop)),
            signals.map(|(name, _)| name.path.clone()).collect(),
        ))
    }

    /// Goes on to the nearest line that has a name, as far as the page reaches.
    fn select_name(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let (page, here) = (self.settled()?.0, (self.caret.line, self.name().map_or(0, |name| name.span.start)));
        let all: Vec<_> = page
            .lines
            .clone()
            .flat_map(|line| self.names(line).iter().map(move |name| (line, name.span.start)))
            .collect();
        let edge =
            if direction == Forward { (page.lines.end - 1).min(page.file.line_count()) } else { page.lines.start };
        let (line, column) = direction.nearest(&all, here, |&place| place).copied().unwrap_or((edge.max(1), here.1));
        self.caret = Caret { line, column };
        self.select_row();
        cx.focus = NAME;
        Ok(())
    }

    fn go_to_change(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let (signal, session, from) = (self.signal_at()?, cx.session.clone(), cx.timeline.cursor());
        self.tasks.seeking = cx.jobs.start(JobKind::reading(NAME), move |progress| {
            let found = session.nearest_change(&signal, from, direction == Forward, progress)?;
            found.ok_or_else(|| anyhow::anyhow!("{} has no {} change", signal.name, direction.word()))
        });
        Ok(())
    }

    fn cycle_radix(&mut self, cx: &mut Context) -> ActionResult {
        self.radix = self.radix.next();
        self.lay_out();
        cx.tell(self.radix.to_string());
        Ok(())
    }

    fn copy_line(&mut self, cx: &mut Context) -> ActionResult {
        let (page, line) = self.settled()?;
        cx.copy(&format!("{}:{line}: {}", page.file.path.display(), page.file.text(line).trim()))
    }

    fn select_row(&mut self) {
        let rows = self.rows.of_line(self.caret.line);
        self.list.select(rows.start);
        self.list.reveal_below(rows.len() - 1);
    }

    /// Scrolls up to the start of the block that a jump has led into, if the selected line stays in sight.
    fn show_block_start(&mut self) {
        let has_jumped = std::mem::take(&mut self.has_jumped);
        let start = self.stop.as_ref().and_then(|stop| stop.block_start).filter(|_| has_jumped);
        let (Some(start), visible) = (start.map(|line| self.rows.of_line(line).start), self.list.visible()) else {
            return;
        };
        if start < visible.start && self.rows.of_line(self.caret.line).end < start + visible.len() {
            self.list.scroll(start as isize - visible.start as isize);
            self.select_row();
        }
    }

    /// The selected line stays where it is on the screen, however the rows above it change.
    fn lay_out(&mut self) {
        let Some(page) = &self.page else { return };
        let offset = self.list.selected().unwrap_or(0).saturating_sub(self.list.visible().start);
        self.rows = SourceRows::of(page, self.width, self.radix);
        self.list.set_len(self.rows.len());
        let top = self.rows.of_line(self.caret.line).start.saturating_sub(offset);
        self.list.scroll(top as isize - self.list.visible().start as isize);
        self.select_row();
    }

    fn start_page(&mut self, lines: Range<u32>, effort: PageEffort, jobs: &mut Jobs) {
        let Some(stop) = self.stop.clone() else { return };
        let (session, time) = (self.session.clone(), self.cursor);
        self.asked = Some((lines.clone(), time));
        self.tasks.paging = jobs.start(JobKind::reading(NAME), move |progress| {
            Ok(session.source_page(&stop, lines, time, effort, progress)?)
        });
    }

    fn request_page(&mut self, jobs: &mut Jobs) {
        let (line, reach) = (self.caret.line, u32::from(self.height));
        let visible = self.list.visible();
        let is_in_view = self.is_page_own && visible.contains(&self.rows.of_line(line).start);
        let needed = match is_in_view {
            true => self.rows.line_at(visible.start).min(line)..=self.rows.line_at(visible.end - 1).max(line),
            false => line..=line,
        };
        let has_values = self.stop.as_ref().is_some_and(|stop| stop.viewpoint.is_some());
        let is_enough = |(lines, time): &(Range<u32>, Time)| {
            (*time == self.cursor || !has_values) && lines.contains(needed.start()) && lines.contains(needed.end())
        };
        if !self.asked.as_ref().is_some_and(is_enough) {
            let around = if is_in_view { READ_AHEAD } else { reach };
            let lines = needed.start().saturating_sub(around).max(1)..needed.end().saturating_add(around + 1);
            // Going back to a quick page would make what is not dumped flicker.
            let is_moving_on = self.is_page_own && self.page.as_ref().is_some_and(|page| page.is_complete);
            self.start_page(
                lines,
                if is_moving_on && self.is_page_current { PageEffort::Full } else { PageEffort::Quick },
                jobs,
            );
        }
    }

    fn show_page(&mut self, page: SourcePage, cx: &mut Context) {
        let is_new_place = !std::mem::replace(&mut self.is_page_own, true);
        let was_in_view = self.page.as_ref().is_some_and(|old| old.file.path == page.file.path)
            && self.list.visible().contains(&self.rows.of_line(self.caret.line).start);
        if !page.is_complete && page.time == self.cursor {
            self.start_page(page.lines.clone(), PageEffort::Full, &mut cx.jobs);
        }
        if self
            .blame
            .as_ref()
            .is_none_or(|(file, _)| (&file.path, file.modified) != (&page.file.path, page.file.modified))
        {
            let file = page.file.clone();
            self.blame = Some((file.clone(), None));
            self.tasks.blaming = cx.jobs.start(JobKind::QUIET, move |progress| Ok(Blame::of(&file, progress)));
        }
        self.caret.line = self.caret.line.clamp(1, page.file.line_count().max(1));
        if is_new_place && was_in_view {
            self.select_row();
        }
        self.page = Some(page.into());
        if std::mem::take(&mut self.seeks_name) {
            let names = self.names(self.caret.line);
            let wanted = names.iter().find(|name| self.stop.as_ref().is_some_and(|stop| stop.wants(name)));
            self.caret.column = wanted.or(names.first()).map_or(0, |name| name.span.start);
        }
        self.lay_out();
        if is_new_place && !was_in_view {
            // A new list puts its selection in the middle.
            (self.list, self.has_jumped) = (List::new(self.rows.len()), true);
            self.list.select(self.rows.of_line(self.caret.line).start);
        }
    }

    fn take_results(&mut self, cx: &mut Context) -> ActionResult {
        (self.session, self.height, self.has_focus) = (cx.session.clone(), cx.size.height, cx.focus == NAME);
        let sought = self.tasks.seeking.take();
        if let Some(Ok(time)) = sought {
            cx.timeline.move_to(time);
        }
        self.cursor = cx.timeline.cursor();
        if let Some((blame, (_, known))) = self.tasks.blaming.take().zip(self.blame.as_mut()) {
            *known = blame.ok().flatten();
        }
        match self.tasks.paging.take() {
            Some(Ok(page)) => self.show_page(page, cx),
            Some(Err(why)) if self.is_page_own => cx.tell(why),
            Some(Err(why)) => self.show_nothing(why),
            None => {}
        }
        let has_values = self.stop.as_ref().is_some_and(|stop| stop.viewpoint.is_some());
        self.is_page_current =
            self.is_page_own && self.page.as_ref().is_some_and(|page| page.time == self.cursor || !has_values);
        // A key that waits for the page is tried again before the next layout, and must find it being read.
        self.request_page(&mut cx.jobs);
        sought.transpose().map(drop)
    }
}
