//! Moves the cursor to a row's next edge, x, difference or value, or to where an expression becomes true.
//!
//! These actions fail only while they wait for a job, since the screen then tries them again. So they tell of anything
//! else themselves.

use super::adding::on_one_line;
use super::{NAME, WavesPane};
use crate::io::Progress;
use crate::session::signal_list::ListRow;
use crate::session::{Awaited, RowContent, RowTraces};
use crate::tui::prelude::*;
use crate::wave::ValueFormat;

#[derive(Clone, PartialEq)]
pub enum Seek {
    Edge,
    Unknown,
    Difference,
    Value(String),
    /// As it was typed, and the scope that it was typed in.
    Expression(String, String),
}

/// A search, and the rows that it runs over.
type Query = (Seek, Vec<ListRow>);

#[derive(Default)]
pub struct Seeker {
    /// What `next-match` repeats.
    last: Option<Seek>,
    /// All its times are found at once, so that repeating it takes no job.
    query: Option<Query>,
    found: Vec<Time>,
    task: Task<Vec<Time>>,
    /// Rows that a search needs, though they may be folded or out of view.
    pub needed: Vec<ListRow>,
}

impl Seeker {
    pub fn forget_results(&mut self) {
        (self.query, self.task) = (None, Task::default());
    }
}

enum SeekOutcome {
    At(Time),
    Waiting,
}

pub fn go(screen: &mut Screen, seek: Seek, direction: TimeDirection) -> ActionResult {
    let pane = screen.panes.get::<WavesPane>()?;
    if seek != Seek::Edge {
        (pane.seeker.last, screen.cx.search) = (Some(seek.clone()), None);
    }
    pane.seek(&seek, direction, &mut screen.cx)
}

fn begin(screen: &mut Screen, seek: Seek) -> ActionResult {
    (screen.panes.get::<WavesPane>()?.seeker.last, screen.cx.search) = (Some(seek), None);
    screen.focus(NAME)?;
    screen.run("next-match")
}

pub fn ask_value(screen: &mut Screen) -> ActionResult {
    screen.panes.get::<WavesPane>()?.target_waves()?;
    screen.cx.show(Prompt::new(
        "value: ",
        "as the row shows it, a name, or with a base such as 'd12",
        |screen, typed| {
            begin(screen, Seek::Value(Some(typed.to_owned()).filter(|typed| !typed.is_empty()).ok_or("type a value")?))
        },
    ))
}

pub fn find_same_value(screen: &mut Screen) -> ActionResult {
    let pane = screen.panes.get::<WavesPane>()?;
    let index = pane.selected()?;
    let value = pane.traces(index).ok_or("this row has no value")?.bad.value_at(screen.cx.timeline.cursor());
    let text = pane.format(index).text(&value);
    begin(screen, Seek::Value(text))
}

pub fn ask_expression(screen: &mut Screen) -> ActionResult {
    let prompt = Prompt::new("find: ", "SystemVerilog, such as valid && state == SEND", |screen, typed| {
        let pane = screen.panes.get::<WavesPane>()?;
        pane.typed_expression = typed.to_owned();
        let scope = pane.selected_scope();
        begin(screen, Seek::Expression(typed.to_owned(), scope))
    });
    let typed = &screen.panes.get::<WavesPane>()?.typed_expression;
    screen.cx.show(prompt.with_default(typed))
}

impl WavesPane {
    /// Repeats the search for a name, or else the last search in time. At first that is for a difference or an edge.
    pub(super) fn repeat_seek(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        if let Some(pattern) = cx.search.clone() {
            let matches = |&index: &usize| pattern.is_match(self.full_name(index).as_bytes());
            let found =
                self.selected().ok().and_then(|from| direction.round(from, self.outline.rows.len()).find(matches));
            match found {
                Some(index) => self.show_rows(Some(self.outline.rows[index].id)),
                None => cx.tell(format!("no row matches {pattern}")),
            }
            return Ok(());
        }
        let first = if self.is_pair() { Seek::Difference } else { Seek::Edge };
        self.seek(&self.seeker.last.clone().unwrap_or(first), direction, cx)
    }

    fn seek(&mut self, seek: &Seek, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        match self.find(seek, direction, cx) {
            Ok(SeekOutcome::Waiting) => return Err("the row is still being read".to_owned()),
            Ok(SeekOutcome::At(time)) => cx.timeline.move_to(time),
            Err(why) => cx.tell(why),
        }
        self.seeker.needed.clear();
        Ok(())
    }

    fn find(&mut self, seek: &Seek, direction: TimeDirection, cx: &mut Context) -> ActionResult<SeekOutcome> {
        if let Load::Missing(why) = &self.store.basis {
            return Err(why.clone());
        }
        let rows = if let Seek::Expression(..) = seek { Vec::new() } else { self.target_waves()? };
        self.seeker.needed = rows.iter().map(|&index| self.row(index).clone()).collect();
        if rows.iter().any(|&index| matches!(self.content(index), None | Some(RowContent::LeftForLater))) {
            self.request_visible(&mut cx.jobs);
            return Ok(SeekOutcome::Waiting);
        }
        let traced: Vec<_> = rows.iter().filter_map(|&index| Some((index, self.traces(index)?.clone()))).collect();
        if traced.is_empty() && !rows.is_empty() {
            return Err("this run has no such signal".to_owned());
        }
        if matches!(seek, Seek::Value(_) | Seek::Expression(..)) && !self.has_found(seek, &traced, cx)? {
            return Ok(SeekOutcome::Waiting);
        }
        if *seek == Seek::Difference && traced.iter().all(|(_, traces)| traces.good.is_none()) {
            return Err("no reference run has this row".to_owned());
        }
        let cursor = cx.timeline.cursor();
        let nearest = |direction: TimeDirection| match seek {
            Seek::Value(_) | Seek::Expression(..) => {
                direction.nearest(&self.seeker.found, cursor, |&time| time).copied()
            }
            _ => {
                let each = traced
                    .iter()
                    .flat_map(|(index, traces)| nearest_in(self.row(*index), traces, seek, direction, cursor));
                each.min_by_key(|time| time.0.abs_diff(cursor.0))
            }
        };
        nearest(direction).map(SeekOutcome::At).ok_or_else(|| {
            let (other, action) = if direction == Forward { (Back, "previous-match") } else { (Forward, "next-match") };
            let what = match seek {
                Seek::Edge => return format!("this row has no {} change", direction.word()),
                Seek::Unknown => "x".to_owned(),
                Seek::Difference => "difference".to_owned(),
                Seek::Value(typed) => format!("change to {typed}"),
                Seek::Expression(typed, _) => format!("match of {typed}"),
            };
            match nearest(other).map(|time| cx.timeline.show(time)) {
                Some(time) => {
                    format!("no {} {what}; {} goes to the one at {time}", direction.word(), cx.key_for(action))
                }
                None => format!("no {} {what}, nor any {} one", direction.word(), other.word()),
            }
        })
    }

    /// Whether the seeker has the times of `seek`. If not, a job is finding them.
    fn has_found(&mut self, seek: &Seek, traced: &[(usize, Arc<RowTraces>)], cx: &mut Context) -> ActionResult<bool> {
        let query = Some((seek.clone(), self.seeker.needed.clone()));
        if self.seeker.query != query {
            let rows: Vec<_> = traced.iter().map(|(index, traces)| (traces.clone(), self.format(*index))).collect();
            let (seek, session, listed) = (seek.clone(), cx.session.clone(), self.listed_names());
            self.seeker.query = query;
            self.seeker.task = cx.jobs.start(JobKind::reading(NAME), move |progress| match seek {
                Seek::Expression(typed, scope) => {
                    let basis = session.row_basis(Awaited::Rtl, progress)?;
                    let truth = basis.expression(&format!("({typed}\n) ? 1'b1 : 1'b0"), &scope, &listed, progress);
                    let traces = truth.and_then(|truth| basis.traces(&truth, progress)).map_err(on_one_line)?;
                    times_of("1", &[(traces, ValueFormat::default())], progress)
                }
                Seek::Value(typed) => times_of(&typed, &rows, progress),
                _ => Ok(Vec::new()),
            });
        }
        if let Some(result) = self.seeker.task.take() {
            self.seeker.found = result.inspect_err(|_| self.seeker.query = None)?;
        }
        Ok(!self.seeker.task.is_pending())
    }
}

fn times_of(typed: &str, rows: &[(Arc<RowTraces>, ValueFormat)], progress: &Progress) -> anyhow::Result<Vec<Time>> {
    let mut times = Vec::new();
    for (traces, format) in rows {
        times.extend(traces.bad.ticks_of(typed, format, progress)?.into_iter().map(|tick| traces.bad.scale.time(tick)));
    }
    times.sort();
    Ok(times)
}

/// The edges of the reference run count too where it is drawn.
fn nearest_in(row: &ListRow, traces: &RowTraces, seek: &Seek, direction: TimeDirection, from: Time) -> Vec<Time> {
    let time = |tick: &u64| traces.bad.scale.time(*tick);
    let ticks = match seek {
        Seek::Unknown => vec![direction.nearest(&traces.bad.unknown_starts, from, time)],
        Seek::Difference => {
            vec![direction.nearest(&traces.differences, from, |span| time(&span.start)).map(|span| &span.start)]
        }
        _ => {
            let runs = [&traces.bad].into_iter().chain(traces.good.as_ref().filter(|_| row.style.shows_reference));
            runs.map(|run| direction.nearest(run.trace.times(), from, time)).collect()
        }
    };
    ticks.into_iter().flatten().map(time).collect()
}
