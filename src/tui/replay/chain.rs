//! Chain: where in the recording each link comes from, what they add up to, and the ports' waveforms to mark by.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::mapping::port_facts;
use crate::base::text::counted;
use crate::base::time::Time;
use crate::compare::Alignment;
use crate::replay::{Link, Port};
use crate::report::replay::link_text;
use crate::session::Side;
use crate::session::planning::{Outline, Part, Sheet};
use crate::tui::jobs::Jobs;
use crate::tui::layout::Columns;
use crate::tui::panes::lanes::LaneCache;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::{Axis, Direction, Timeline};
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start, columns};
use crate::tui::widgets::plot::{BLANK, Strip};
use crate::tui::widgets::waveform::{self, value_role};
use crate::wave::{Radix, Trace};

const NARROWEST_PART: u16 = 4;

#[derive(Clone, Copy)]
enum Row {
    /// With no chain, the one link is the whole recording.
    Link(usize),
    Played,
    Port(usize),
}

pub struct Chain {
    sheet: Sheet,
    rows: Vec<Row>,
    pub lanes: LaneCache,
    list: List,
}

impl Chain {
    pub fn new(sheet: &Sheet) -> Chain {
        let (rows, lanes, list) = Default::default();
        let mut chain = Chain { sheet: sheet.clone(), rows, lanes, list };
        chain.show(sheet);
        chain.list.select(sheet.plan.chain.len().saturating_sub(1));
        chain
    }

    pub fn show(&mut self, sheet: &Sheet) {
        let ports = &sheet.plan.ports;
        let mut recorded: Vec<_> = (0..ports.len()).filter(|&row| ports[row].recorded.is_some()).collect();
        recorded.sort_by_key(|&row| !ports[row].drive);
        let links = (0..sheet.plan.chain.len().max(1)).map(Row::Link);
        self.rows = links.chain([Row::Played]).chain(recorded.into_iter().map(Row::Port)).collect();
        self.list.set_len(self.rows.len());
        self.sheet = sheet.clone();
    }

    pub fn request_visible(&mut self, jobs: &mut Jobs) {
        let signal = |row: usize| match self.rows[row] {
            Row::Port(port) => self.sheet.signal(&self.sheet.plan.ports[port]).map(|signal| signal.0),
            _ => None,
        };
        let signals = |rows: std::ops::Range<usize>| rows.filter_map(signal).collect();
        self.lanes.request(&self.list, signals, &self.sheet.waves, &Alignment::default(), jobs);
    }

    pub fn selected_link(&self) -> Result<usize, String> {
        let row = self.list.selected().filter(|&row| row < self.sheet.plan.chain.len());
        Ok(row.ok_or("no link is selected; mark a window, or add one")?)
    }

    /// The links, and what they add up to.
    pub fn leading_rows(&self) -> usize {
        self.sheet.plan.chain.len().max(1) + 1
    }

    fn trace(&self, port: &Port) -> Option<&Trace> {
        Some(self.lanes.get(self.sheet.signal(port)?.0)?.trace(Side::Bad))
    }

    /// A change of the selected port; on a link's row, of the first clock.
    pub fn edge(&self, from: Time, direction: Direction) -> Result<Time, String> {
        let (plan, scale) = (&self.sheet.plan, self.sheet.waves.scale());
        let port = match self.list.selected().map(|row| self.rows[row]) {
            Some(Row::Port(port)) => port,
            _ => plan.clocks().next().ok_or("select a signal first")?,
        };
        let trace = self.trace(&plan.ports[port]).ok_or("this signal is still loading")?;
        let tick = direction.nearest(trace.times(), from, |&tick| scale.time(tick));
        tick.map(|&tick| scale.time(tick)).ok_or_else(|| format!("no {} change of this signal", direction.word()))
    }

    /// `None` while the chain is being reviewed.
    fn outline(&self) -> Option<Result<&Outline, &String>> {
        (self.sheet.review.plan.chain == self.sheet.plan.chain).then(|| self.sheet.review.outline.as_ref())
    }

    fn part(&self, link: usize) -> Option<&Part> {
        self.outline()?.ok()?.parts.get(link)
    }

    fn link_text(&self, link: usize) -> String {
        self.sheet.plan.chain.get(link).map_or("the whole recording".to_owned(), link_text)
    }

    /// How a link is filled in, with or without colour.
    fn looks(&self, link: usize) -> (char, Role) {
        match self.sheet.plan.chain.get(link) {
            Some(Link::Reset {}) => ('▌', Role::Id),
            Some(Link::Idle { .. }) => ('▁', Role::Component),
            Some(Link::Random { .. }) => ('▒', Role::Bad),
            Some(Link::Window { .. }) | None => ('▇', Role::Good),
        }
    }

    fn link_strip(&self, link: usize, axis: Axis) -> Strip {
        let scale = self.sheet.waves.scale();
        let span = match (self.part(link), self.sheet.plan.chain.get(link)) {
            (Some(part), _) => part.recorded.clone(),
            (None, Some(Link::Window { from, to })) => Some(from.resolve(scale)..to.resolve(scale)),
            (None, _) => return vec![BLANK; axis.columns.into()],
        };
        let Some(span) = span else {
            let words = "  made up".chars().map(|glyph| (glyph, Role::Faint));
            return words.chain(std::iter::repeat(BLANK)).take(axis.columns.into()).collect();
        };
        let cell = |column| match axis.times(column) {
            times if times.start < span.end && span.start < times.end => self.looks(link),
            _ => ('·', Role::Rule),
        };
        (0..axis.columns).map(cell).collect()
    }

    /// The links side by side in the replay's own time, each as long as its share.
    fn draw_played(&self, pen: &mut Pen, outline: &Outline) {
        let spare = pen.room().saturating_sub(NARROWEST_PART.saturating_mul(outline.parts.len() as u16) + 1);
        let column = |time: u128| (time * u128::from(spare) / outline.length.0.max(1)) as u16;
        for (link, part) in outline.parts.iter().enumerate() {
            let width = NARROWEST_PART + column(part.start.0 + part.length.0) - column(part.start.0);
            let (number, (glyph, role)) = (format!("{}", link + 1), self.looks(link));
            pen.put(&number, Role::Text)
                .fill(&glyph.to_string(), width.saturating_sub(columns(&number) + 1), role)
                .skip(1);
        }
    }
}

impl Pane for Chain {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        let Some(Ok(outline)) = self.outline() else { return Vec::new() };
        let cycles = outline.cycles.map(|cycles| counted(cycles as usize, "cycle")).unwrap_or_default();
        let kind = if outline.is_fragment { "a fragment" } else { "" };
        vec![format!("plays {}", timeline.show(outline.length)), cycles, kind.to_owned()]
    }

    fn draw_headings(&self, pen: &mut Pen, _: Columns) {
        pen.skip(1).put("in the recording", Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        let (widths, plot) = (look.columns, look.plot());
        match self.rows[row] {
            Row::Link(link) => {
                let mut pen = look.label_pen(frame, line);
                pen.put(&format!("{} ", link + 1), Role::Key).put(&self.link_text(link), Role::Text);
                let length = self.part(link).map(|part| look.timeline.show(part.length));
                if let Some(length) = length.filter(|length| columns(length) < pen.room()) {
                    pen.right(&length, pen.room(), Role::Faint);
                }
                plot.draw(frame, line.y, self.link_strip(link, plot.axis));
            }
            Row::Played => {
                look.row_pen(frame, Rect { width: 7, ..line }).put("plays", Role::Title);
                let mut pen = look.pen(frame, line);
                pen.skip(8);
                match self.outline() {
                    Some(Ok(outline)) => self.draw_played(&mut pen, outline),
                    Some(Err(_)) if self.sheet.review.fault_count() > 0 => {
                        pen.put("nothing, while Mapping has a fault", Role::Error);
                    }
                    Some(Err(why)) => _ = pen.put(&format!("nothing: {}", why.replace('\n', "; ")), Role::Error),
                    None => {}
                }
            }
            Row::Port(port) => {
                let (port, waves) = (&self.sheet.plan.ports[port], &self.sheet.waves);
                let (text, curve) = if port.drive { (Role::Text, Role::Curve) } else { (Role::Faint, Role::Faint) };
                let mut pen = look.label_pen(frame, line);
                pen.skip(2).left(&clip_start(&port.name, widths.name - 2), widths.name - 2, text);
                let Some(trace) = self.trace(port) else { return };
                let (value, radix) = (trace.value_at(waves.scale().ticks(look.timeline.cursor())), Radix::default());
                pen.right(&clip_start(&value.show(radix), pen.room()), pen.room(), value_role(&value, Role::Faint));
                let strip = waveform::strip(trace, waves.end(Side::Bad), waves.scale(), plot.axis, curve, radix);
                plot.draw(frame, line.y, strip);
            }
        }
    }

    fn text(&self, row: usize) -> String {
        match self.rows[row] {
            Row::Link(link) => self.link_text(link),
            Row::Played => {
                (0..self.leading_rows() - 1).map(|link| self.link_text(link)).collect::<Vec<_>>().join(", then ")
            }
            Row::Port(port) => self.sheet.plan.ports[port].name.clone(),
        }
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        let span = |from, length: Time| format!("{} → {}", timeline.show(from), timeline.show(Time(from.0 + length.0)));
        match self.rows[row] {
            Row::Link(link) => {
                let part = self.part(link);
                let recorded = part.and_then(|part| Some(span(part.recorded.as_ref()?.start, part.length)));
                let replayed = part.map(|part| span(part.start, part.length));
                let times = [("in the recording", recorded), ("in the replay", replayed)];
                [("link", self.text(row))]
                    .into_iter()
                    .chain(times.map(|(label, text)| (label, text.unwrap_or_default())))
                    .collect()
            }
            Row::Played => {
                let problem = self.outline().and_then(Result::err).cloned().unwrap_or_default();
                vec![("plays", self.text(row)), ("problem", problem)]
            }
            Row::Port(port) => port_facts(&self.sheet, &self.sheet.plan.ports[port]),
        }
    }
}
