//! The panes of one screen, and the area of each.

use std::any::Any;

use super::layout::Demand;
use crate::tui::prelude::*;
use crate::tui::widgets::plot;

/// A pane keeps this many rows before it gives any to its caption.
const ROWS_BEFORE_CAPTION: u16 = 4;
/// Where there are lines to spare, a caption may take this many.
const MOST_CAPTION_LINES: usize = 6;
/// The rules and blanks around a title.
const TITLE_RULES: u16 = 4;

pub struct PaneSet {
    /// `None` for a pane that is not open.
    panes: Vec<(&'static PaneKind, Option<Box<dyn Pane>>)>,
    /// One for each name, in the screen's order.
    areas: Vec<(&'static str, PaneAreas)>,
}

/// Any of these may be empty.
#[derive(Clone, Copy, Default)]
pub struct PaneAreas {
    pub whole: Rect,
    /// All but the title line.
    pub body: Rect,
    /// The column headings and the ruler.
    pub ruler: Rect,
    pub rows: Rect,
    pub caption: Rect,
}

impl PaneSet {
    pub fn new(kinds: &[&'static PaneKind], cx: &mut Context) -> PaneSet {
        let mut areas: Vec<_> = kinds.iter().map(|kind| (kind.name, PaneAreas::default())).collect();
        areas.dedup_by_key(|(name, _)| *name);
        PaneSet { panes: kinds.iter().map(|&kind| (kind, (kind.open)(cx))).collect(), areas }
    }

    fn open_panes(&mut self) -> impl Iterator<Item = &mut Box<dyn Pane>> {
        self.panes.iter_mut().filter_map(|(_, pane)| pane.as_mut())
    }

    pub fn get<P: Pane>(&mut self) -> ActionResult<&mut P> {
        let found = self.open_panes().find_map(|pane| (pane.as_mut() as &mut dyn Any).downcast_mut());
        Ok(found.ok_or("that pane is not open")?)
    }

    pub fn find<P: Pane>(&self) -> Option<&P> {
        self.panes.iter().find_map(|(_, pane)| (pane.as_deref()? as &dyn Any).downcast_ref())
    }

    /// Of the open panes with this name, the last one.
    pub fn shown(&self, name: &str) -> Option<(&'static PaneKind, &dyn Pane)> {
        let mut named = self.panes.iter().rev().filter(|(kind, _)| kind.name == name);
        named.find_map(|(kind, pane)| Some((*kind, pane.as_deref()?)))
    }

    pub fn shown_mut(&mut self, name: &str) -> ActionResult<&mut dyn Pane> {
        let mut named = self.panes.iter_mut().rev().filter(|(kind, _)| kind.name == name);
        Ok(named.find_map(|(_, pane)| pane.as_deref_mut()).ok_or("this pane is empty")?)
    }

    /// Shows `pane` in place of the first one with this name, or with `None` shows that one again. Returns whether
    /// another pane was in its place before.
    pub fn set_alternate(&mut self, name: &str, pane: Option<Box<dyn Pane>>) -> bool {
        let alternate = self.panes.iter_mut().filter(|(kind, _)| kind.name == name).nth(1);
        alternate.is_some_and(|(_, open)| std::mem::replace(open, pane).is_some())
    }

    pub fn close_alternate(&mut self, name: &str) -> ActionResult {
        self.set_alternate(name, None);
        Ok(())
    }

    pub fn close_alternates(&mut self) {
        for at in 0..self.areas.len() {
            self.set_alternate(self.areas[at].0, None);
        }
    }

    pub fn areas(&self) -> &[(&'static str, PaneAreas)] {
        &self.areas
    }

    pub fn at(&self, position: Position) -> Option<(&'static str, PaneAreas)> {
        self.areas.iter().copied().find(|(_, areas)| areas.whole.contains(position))
    }

    pub fn any(&self, holds: fn(&dyn Pane) -> bool) -> bool {
        self.panes.iter().filter_map(|(_, pane)| pane.as_deref()).any(holds)
    }

    pub fn look_for_growth(&mut self, cx: &mut Context) {
        self.open_panes().for_each(|pane| pane.look_for_growth(cx));
    }

    pub(super) fn run_changed(&mut self, cx: &mut Context) {
        self.close_alternates();
        self.open_panes().for_each(|pane| pane.run_changed(cx));
    }

    /// Also opens the panes that were waiting for something to show.
    pub fn update(&mut self, cx: &mut Context) {
        for (kind, pane) in &mut self.panes {
            if let Some(pane) = pane {
                let result = pane.update(cx);
                cx.report(result);
            } else {
                *pane = (kind.open)(cx);
            }
        }
    }

    /// Only the focused pane gets two lines. It keeps them once it has needed them, so that its rows do not jump.
    fn caption_lines(&self, name: &str, before: PaneAreas, cx: &Context) -> u16 {
        let needed = self.caption_needs(name, before.whole.width, cx);
        needed.map_or(0, |needed| if name == cx.focus { needed.max(before.caption.height).min(2) } else { 1 })
    }

    /// The lines that the whole caption takes, if the pane has one.
    fn caption_needs(&self, name: &str, width: u16, cx: &Context) -> Option<u16> {
        let caption = self.shown(name)?.1.caption(&cx.timeline)?;
        Some(wrap(&caption, width.saturating_sub(2)).len().min(MOST_CAPTION_LINES) as u16)
    }

    fn demand(&self, name: &str, before: PaneAreas, cx: &Context) -> Demand {
        let (is_focused, caption) = (name == cx.focus, usize::from(self.caption_lines(name, before, cx)));
        let Some((kind, pane)) = self.shown(name) else {
            return Demand { rows: 0, weight: 1, is_focused, title_width: columns(name) + TITLE_RULES };
        };
        let rows = match pane.list().len() {
            // A pane keeps its height while it reloads, so that the others do not jump about.
            0 if cx.jobs.activity(name).is_some() => before.body.height.into(),
            0 => 0,
            _ if !is_focused && let Some(rows) = pane.rows_when_unfocused() => rows,
            rows if pane.has_headings() => rows + 1 + caption,
            rows => rows + caption,
        };
        let weight = if is_focused { kind.focused_weight } else { kind.weight };
        let mut title_width = 0;
        if rows == 0 && pane.applies(cx) {
            let parts = pane.summary(&cx.timeline).into_iter().chain(cx.jobs.activity(name));
            title_width = columns(&parts.fold(name.to_owned(), |title, part| format!("{title} · {part}")))
                .saturating_add(TITLE_RULES);
        }
        Demand { rows, weight, is_focused, title_width }
    }

    pub(super) fn lay_out(&mut self, arrange: fn(Rect, &[Demand]) -> Vec<Rect>, cx: &mut Context) {
        let all = Rect::new(0, 1, cx.size.width, cx.size.height.saturating_sub(2));
        let demands: Vec<_> = self.areas.iter().map(|&(name, before)| self.demand(name, before, cx)).collect();
        let arrange = if cx.maximised { super::layout::focused_only } else { arrange };
        for (at, whole) in arrange(all, &demands).into_iter().enumerate() {
            let name = self.areas[at].0;
            let body = Rect { y: whole.y + 1, height: whole.height.saturating_sub(1), ..whole };
            let listed = self.shown(name).map_or(0, |(_, pane)| pane.list().len() + usize::from(pane.has_headings()));
            let spare = body.height.saturating_sub(listed.min(u16::MAX.into()) as u16);
            let usual =
                self.caption_lines(name, self.areas[at].1, cx).min(body.height.saturating_sub(ROWS_BEFORE_CAPTION));
            let height = usual.max(self.caption_needs(name, whole.width, cx).unwrap_or(0).min(spare));
            let caption = Rect { y: body.bottom() - height, height, ..body };
            let (mut ruler, mut rows) = (Rect::ZERO, Rect { height: body.height - height, ..body });
            if let Ok(pane) = self.shown_mut(name) {
                if pane.has_headings() && pane.list().len() > 0 {
                    (ruler, rows) = plot::split_ruler(rows, pane.list().len());
                }
                pane.set_width(rows.width);
                pane.list_mut().fit(rows.height.into());
            }
            self.areas[at].1 = PaneAreas { whole, body, ruler, rows, caption };
        }
        self.open_panes().for_each(|pane| pane.request_visible(&mut cx.jobs));
    }
}
