//! Chain: where in the recording each link comes from, what they add up to, and the ports' waveforms.

use super::mapping::port_details;
use crate::compare::Alignment;
use crate::replay::{Link, Port};
use crate::report::replay::link_text;
use crate::session::planning::{ChainSegment, OpenPlan, Outline, parse_link};
use crate::tui::prelude::*;
use crate::tui::widgets::trace_cache::TraceCache;
use crate::tui::widgets::waveform::{Waveform, value_role};
use crate::wave::{Radix, Trace};

pub const NAME: &str = "Chain";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |cx| Some(Box::new(ChainPane::new(&cx.plan.as_ref()?.open_plan))),
    actions: &[
        action("focus-chain", "Focus Chain", |s| s.focus(NAME)),
        action("mark-window", "Start a window, or end it and add it to the chain",
            |s| s.focus(NAME).and_then(|()| s.run("mark"))),
        prompting("add-link", "Add a window, a reset, or idle or random cycles", |s| s.with(ChainPane::ask_new_link)),
        prompting("change-link", "Change the link", |s| s.with(ChainPane::ask_link)),
        action("remove-link", "Remove the link", |s| s.with(ChainPane::remove_link)),
        action("link-earlier", "Play the link earlier", |s| s.with_value(ChainPane::move_link, Back)),
        action("link-later", "Play the link later", |s| s.with_value(ChainPane::move_link, Forward)),
        action("previous-edge", "Go to the port's or the clock's previous edge",
            |s| s.with_value(ChainPane::go_to_edge, Back)),
        action("next-edge", "Go to the port's or the clock's next edge", |s| s.with_value(ChainPane::go_to_edge, Forward)),
        when_focused("open", |s| s.run("change-link")),
    ],
    hints: &[
        ("mark-window", "mark"), ("add-link", "add"), ("change-link", "change"), ("remove-link", "cut"),
        ("link-earlier", "earlier"), ("link-later", "later"),
    ],
    weight: 2,
    focused_weight: 4,
};

const LINK_ADVICE: &str = "4us..5us, reset, idle 20, or random 100 seed 7";
const NARROWEST_PART: u16 = 4;

#[derive(Clone, Copy)]
enum ChainRow {
    /// With no chain, the one link is the whole recording.
    Link(usize),
    Played,
    Port(usize),
}

pub struct ChainPane {
    open_plan: OpenPlan,
    rows: Vec<ChainRow>,
    traces: TraceCache,
    list: List,
}

fn typed_link(typed: &str, cx: &Context) -> ActionResult<Link> {
    parse_link(typed, cx.timeline.require_cycles().map(|cycles| &**cycles))
}

impl ChainPane {
    fn new(open_plan: &OpenPlan) -> ChainPane {
        let (rows, traces, list) = Default::default();
        let mut chain = ChainPane { open_plan: open_plan.clone(), rows, traces, list };
        chain.show(open_plan);
        chain.list.select(open_plan.plan.chain.len().saturating_sub(1));
        chain
    }

    fn show(&mut self, open_plan: &OpenPlan) {
        let ports = &open_plan.plan.ports;
        let mut recorded: Vec<_> = (0..ports.len()).filter(|&row| ports[row].recorded.is_some()).collect();
        recorded.sort_by_key(|&row| !ports[row].drive);
        let links = (0..open_plan.plan.chain.len().max(1)).map(ChainRow::Link);
        self.rows = links.chain([ChainRow::Played]).chain(recorded.into_iter().map(ChainRow::Port)).collect();
        self.list.set_len(self.rows.len());
        self.open_plan = open_plan.clone();
    }

    fn selected_link(&self) -> ActionResult<usize> {
        let row = self.list.selected().filter(|&row| row < self.open_plan.plan.chain.len());
        Ok(row.ok_or("no link is selected; mark a window, or add one")?)
    }

    fn select_link(&mut self, link: usize, cx: &mut Context) -> ActionResult {
        self.update(cx)?;
        self.list.jump_to(link.min(self.open_plan.plan.chain.len().saturating_sub(1)));
        cx.focus = NAME;
        Ok(())
    }

    /// Adds it after the selected link, or else at the end.
    pub fn add_link(&mut self, link: Link, cx: &mut Context) -> ActionResult {
        let chain = self.open_plan.plan.chain.clone();
        let at = self.selected_link().map_or(chain.len(), |selected| selected + 1);
        let added = cx.editor()?.insert_link(link, chain, at)?;
        self.select_link(added, cx)
    }

    pub fn add_window_from_below(&mut self, window: Link, cx: &mut Context) -> ActionResult {
        cx.editor()?.add_window_from_below(window)?.map_or(Ok(()), |added| self.select_link(added, cx))
    }

    fn ask_new_link(&mut self, cx: &mut Context) -> ActionResult {
        cx.show(Prompt::new("add: ", LINK_ADVICE, |screen, typed| {
            screen.with(|chain: &mut ChainPane, cx| chain.add_link(typed_link(typed, cx)?, cx))
        }))
    }

    fn ask_link(&mut self, cx: &mut Context) -> ActionResult {
        let Ok(row) = self.selected_link() else { return self.ask_new_link(cx) };
        let prompt = Prompt::new("link: ", LINK_ADVICE, |screen, typed| {
            let (row, link) = (screen.panes.get::<ChainPane>()?.selected_link()?, typed_link(typed, &screen.cx)?);
            screen.cx.editor().map(|editor| editor.edit(|plan| plan.chain[row] = link))
        });
        cx.show(prompt.with_default(&self.link_text(row)))
    }

    fn remove_link(&mut self, cx: &mut Context) -> ActionResult {
        let link = self.selected_link()?;
        cx.editor()?.edit(|plan| _ = plan.chain.remove(link));
        self.select_link(link, cx)
    }

    fn move_link(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let link = self.selected_link()?;
        let other = (direction.shift(link as u128, 1) as usize).min(self.open_plan.plan.chain.len() - 1);
        cx.editor()?.edit(|plan| plan.chain.swap(link, other));
        self.select_link(other, cx)
    }

    fn trace(&self, port: &Port) -> Option<&Trace> {
        Some(self.traces.get(self.open_plan.signal(port)?.0)?.trace(Side::Bad))
    }

    /// Goes to an edge of the selected port, or on a link's row to one of the first clock.
    fn go_to_edge(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let (plan, scale) = (&self.open_plan.plan, self.open_plan.waves.scale());
        let port = match self.list.selected().map(|row| self.rows[row]) {
            Some(ChainRow::Port(port)) => port,
            _ => plan.clocks().next().ok_or("select a signal first")?,
        };
        let trace = self.trace(&plan.ports[port]).ok_or("this signal is still loading")?;
        let tick = direction.nearest(trace.times(), cx.timeline.cursor(), |&tick| scale.time(tick));
        cx.timeline.move_to(scale.time(*tick.ok_or(format!("this signal has no {} edge", direction.word()))?));
        Ok(())
    }

    /// `None` while the chain is being reviewed.
    fn outline(&self) -> Option<Result<&Outline, &String>> {
        (self.open_plan.review.plan.chain == self.open_plan.plan.chain).then(|| self.open_plan.review.outline.as_ref())
    }

    fn part(&self, link: usize) -> Option<&ChainSegment> {
        self.outline()?.ok()?.parts.get(link)
    }

    fn link_text(&self, link: usize) -> String {
        self.open_plan.plan.chain.get(link).map_or("the whole recording".to_owned(), link_text)
    }

    /// The glyphs differ too, for terminals without colour.
    fn link_style(&self, link: usize) -> (char, Role) {
        match self.open_plan.plan.chain.get(link) {
            Some(Link::Reset {}) => ('▌', Role::Id),
            Some(Link::Idle { .. }) => ('▁', Role::Component),
            Some(Link::Random { .. }) => ('▒', Role::Bad),
            Some(Link::Window { .. }) | None => ('▇', Role::Good),
        }
    }

    fn link_strip(&self, link: usize, axis: Axis) -> Strip {
        let scale = self.open_plan.waves.scale();
        let span = match (self.part(link), self.open_plan.plan.chain.get(link)) {
            (Some(part), _) => part.recorded.clone(),
            (None, Some(Link::Window { from, to })) => Some(from.resolve(scale)..to.resolve(scale)),
            (None, _) => return vec![BLANK; axis.columns.into()],
        };
        let Some(span) = span else {
            let words = "  generated".chars().map(|glyph| (glyph, Role::Faint));
            return words.chain(std::iter::repeat(BLANK)).take(axis.columns.into()).collect();
        };
        let cell = |column| match axis.times(column) {
            times if times.start < span.end && span.start < times.end => self.link_style(link),
            _ => ('·', Role::Rule),
        };
        (0..axis.columns).map(cell).collect()
    }

    /// The links side by side in the replay's own time, each as long as its share.
    fn draw_played(&self, out: &mut LineWriter, outline: &Outline) {
        let spare = out.room().saturating_sub(NARROWEST_PART.saturating_mul(outline.parts.len() as u16) + 1);
        let column = |time: u128| (time * u128::from(spare) / outline.length.0.max(1)) as u16;
        for (link, part) in outline.parts.iter().enumerate() {
            let width = NARROWEST_PART + column(part.start.0 + part.length.0) - column(part.start.0);
            let (number, (glyph, role)) = (format!("{}", link + 1), self.link_style(link));
            out.put(&number, Role::Text)
                .fill(&glyph.to_string(), width.saturating_sub(columns(&number) + 1), role)
                .skip(1);
        }
    }
}

impl Pane for ChainPane {
    list_in!(list);

    fn offers(&self, action: &str, _: &Context) -> bool {
        let link = self.selected_link().ok();
        match action {
            "change-link" | "remove-link" => link.is_some(),
            "link-earlier" => link.is_some_and(|link| link > 0),
            "link-later" => link.is_some_and(|link| link + 1 < self.open_plan.plan.chain.len()),
            _ => true,
        }
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn request_visible(&mut self, jobs: &mut Jobs) {
        let signal = |row: usize| match self.rows[row] {
            ChainRow::Port(port) => self.open_plan.signal(&self.open_plan.plan.ports[port]).map(|signal| signal.0),
            _ => None,
        };
        let signals = |rows: Range<usize>| rows.filter_map(signal).collect();
        self.traces.request(&self.list, signals, &self.open_plan.waves, &Alignment::default(), JobKind::QUIET, jobs);
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(open_plan) = cx.editor()?.changed_since(&self.open_plan) {
            // A plan that is inferred again reads the recording again, which may have changed.
            if !Arc::ptr_eq(&open_plan.waves, &self.open_plan.waves) {
                self.traces = TraceCache::default();
            }
            self.show(open_plan);
        }
        self.traces.update()
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        let Some(Ok(outline)) = self.outline() else { return Vec::new() };
        let cycles = outline.cycles.map(|cycles| counted(cycles as usize, "cycle")).unwrap_or_default();
        let kind = if outline.is_fragment { "a fragment" } else { "" };
        vec![format!("plays {}", timeline.show(outline.length)), cycles, kind.to_owned()]
    }

    fn draw_headings(&self, out: &mut LineWriter, _: Columns) {
        out.skip(1).put("in the recording", Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let (widths, plot) = (view.columns, view.plot());
        match self.rows[row] {
            ChainRow::Link(link) => {
                let mut out = view.label_writer(frame, line);
                out.put(&format!("{} ", link + 1), Role::Key).put(&self.link_text(link), Role::Text);
                let length = self.part(link).map(|part| view.timeline.show(part.length));
                if let Some(length) = length.filter(|length| columns(length) < out.room()) {
                    out.right(&length, out.room(), Role::Faint);
                }
                plot.draw(frame, line.y, self.link_strip(link, plot.axis));
            }
            ChainRow::Played => {
                view.row_writer(frame, Rect { width: 7, ..line }).put("plays", Role::Title);
                let mut out = view.writer(frame, line);
                out.skip(8);
                match self.outline() {
                    Some(Ok(outline)) => self.draw_played(&mut out, outline),
                    Some(Err(_)) if self.open_plan.review.fault_count() > 0 => {
                        out.put("nothing, while Mapping has a fault", Role::Error);
                    }
                    Some(Err(why)) => _ = out.put(&format!("nothing: {}", why.replace('\n', "; ")), Role::Error),
                    None => {}
                }
            }
            ChainRow::Port(port) => {
                let (port, waves) = (&self.open_plan.plan.ports[port], &self.open_plan.waves);
                let (text, curve) = if port.drive { (Role::Text, Role::Curve) } else { (Role::Faint, Role::Faint) };
                let mut out = view.label_writer(frame, line);
                out.skip(2).left(&clip_start(&port.name, widths.name - 2), widths.name - 2, text);
                let Some(trace) = self.trace(port) else { return };
                let (value, radix) = (trace.value_at(waves.scale().ticks(view.timeline.cursor())), Radix::default());
                out.right(&clip_start(&value.show(radix), out.room()), out.room(), value_role(&value, Role::Faint));
                let strip = Waveform::new(trace, waves.scale(), waves.end(Side::Bad)).strip(
                    plot.axis,
                    curve,
                    &Default::default(),
                );
                plot.draw(frame, line.y, strip);
            }
        }
    }

    fn text(&self, row: usize) -> String {
        match self.rows[row] {
            ChainRow::Link(link) => self.link_text(link),
            ChainRow::Played => (0..self.open_plan.plan.chain.len().max(1))
                .map(|link| self.link_text(link))
                .collect::<Vec<_>>()
                .join(", then "),
            ChainRow::Port(port) => self.open_plan.plan.ports[port].name.clone(),
        }
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        let span = |from, length: Time| format!("{} → {}", timeline.show(from), timeline.show(Time(from.0 + length.0)));
        match self.rows[row] {
            ChainRow::Link(link) => {
                let part = self.part(link);
                let recorded = part.and_then(|part| Some(span(part.recorded.as_ref()?.start, part.length)));
                let replayed = part.map(|part| span(part.start, part.length));
                let times = [("in the recording", recorded), ("in the replay", replayed)];
                [("link", self.text(row))]
                    .into_iter()
                    .chain(times.map(|(label, text)| (label, text.unwrap_or_default())))
                    .collect()
            }
            ChainRow::Played => {
                let problem = self.outline().and_then(Result::err).cloned().unwrap_or_default();
                vec![("plays", self.text(row)), ("problem", problem)]
            }
            ChainRow::Port(port) => port_details(&self.open_plan, &self.open_plan.plan.ports[port]),
        }
    }
}
