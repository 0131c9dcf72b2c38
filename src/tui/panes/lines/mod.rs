//! Lines: the lines of RTL that are likeliest to be faulty. The screen shows the selected one in the source.

mod rows;
mod view;

use crate::cause::lines::{FaultyLine, Fix, LineSearch, PathHop, SearchEffort};
use crate::rtl::drivers::SourceLine;
use crate::session::explain::lines::diff_lines;
use crate::session::{Confirmation, FixOutcome, SimulatorChoice};
use crate::tui::prelude::*;
use crate::tui::screens::source::faulty;
use rows::LineRow;
pub use rows::percent;

pub const NAME: &str = "Lines";
const STILL_SEARCHING: &str = "the lines are still being ranked";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<LinesPane>::default()),
    actions: &[
        prompting("next-step", "Follow the line's effect towards the failure", |s| s.with_value(LinesPane::walk, Forward)),
        prompting("previous-step", "Follow that path back towards the line", |s| s.with_value(LinesPane::walk, Back)),
        prompting("confirm-fix", "Try the line's fix on a real simulator, after asking", |s| s.with(LinesPane::ask_to_confirm)),
        waiting_when_focused("open", faulty::enter_line),
        waiting_when_focused("add-to-waves", faulty::add_path),
        waiting_when_focused("add-fan-in", faulty::add_values),
        waiting_when_focused("up", |s| after_ranking(s, Motion::Up)),
        waiting_when_focused("down", |s| after_ranking(s, Motion::Down)),
        when_focused("copy", |s| s.with(LinesPane::copy)),
    ],
    hints: &[
        ("open", "source"), ("next-step", "path"), ("confirm-fix", "confirm"), ("details", "details"), ("copy", "copy"),
    ],
    weight: 2,
    focused_weight: 4,
};

type Found = (Arc<LineSearch>, Timescale);

/// What the source should show.
pub enum Selection {
    Line(Box<FaultyLine>),
    Hop(Box<PathHop>),
}

#[derive(Default)]
pub struct LinesPane {
    /// The screen's session, with what the user expects. `None` until a search is asked for.
    session: Option<Arc<Session>>,
    /// As `--expect` takes it.
    expected: Option<String>,
    found: Option<Found>,
    /// Why there is no result, or no better one.
    problem: Option<String>,
    slicing: Task<Found>,
    editing: Task<Found>,
    confirming: Task<(Fix, Confirmation)>,
    confirmations: Vec<(Fix, Confirmation)>,
    /// The selected line's rank, from 0.
    chosen: usize,
    /// The line that the screen was opened at, until it is listed.
    wanted: Option<SourceLine>,
    /// The place on its path, while that is walked.
    hop: Option<usize>,
    /// Until the user has turned to a line, the selection stays on whichever is first.
    has_user_chosen: bool,
    /// Set until the source shows the selection.
    has_moved: bool,
    rows: Vec<LineRow>,
    list: List,
    width: u16,
    /// Whether there is room for every line's reason and fix, and not only for the selected one's.
    is_roomy: bool,
    /// What to do when there is nothing to list.
    advice: String,
}

fn after_ranking(screen: &mut Screen, motion: Motion) -> ActionResult {
    if screen.panes.get::<LinesPane>()?.slicing.is_pending() {
        return Err(STILL_SEARCHING.to_owned());
    }
    screen.apply(motion)
}

fn find(session: &Arc<Session>, effort: SearchEffort, jobs: &mut Jobs) -> Task<Found> {
    let kind = match effort {
        SearchEffort::SliceOnly => JobKind::reading(NAME),
        SearchEffort::TryEdits => JobKind::shown(NAME, "trying edits"),
    };
    let session = session.clone();
    jobs.start(kind, move |progress| Ok((session.faulty_lines(effort, progress)?, session.dump_scale(progress)?)))
}

impl LinesPane {
    /// Takes the focus, and starts the search unless it is done or under way.
    pub fn show(&mut self, cx: &mut Context) {
        match &self.session {
            Some(session) if self.problem.is_some() && self.found.is_some() => {
                (self.editing, self.problem) = (find(session, SearchEffort::TryEdits, &mut cx.jobs), None);
            }
            Some(_) if self.problem.is_none() => {}
            _ => self.search(None, cx),
        }
        (cx.focus, self.has_moved) = (NAME, true);
    }

    /// Starts afresh from what the user expects, or with `None` from the run's first error.
    pub fn search(&mut self, expected: Option<String>, cx: &mut Context) {
        let session = match &expected {
            None => cx.session.clone(),
            Some(expected) => {
                let mut options = cx.request.waves.ranking.clone();
                options.lines.expected = vec![expected.clone()];
                cx.session.reranked(options).into()
            }
        };
        let slicing = find(&session, SearchEffort::SliceOnly, &mut cx.jobs);
        *self = LinesPane { session: Some(session), expected, slicing, width: self.width, ..LinesPane::default() };
        cx.focus = NAME;
    }

    /// Selects this line as soon as it is listed.
    pub fn look_for(&mut self, wanted: Option<SourceLine>) {
        self.wanted = wanted;
        self.choose_wanted();
    }

    fn choose_wanted(&mut self) {
        if let Some(rank) = self.lines().iter().position(|line| Some(&line.source) == self.wanted.as_ref()) {
            self.choose(rank);
        }
    }

    /// The session that knows what the user expects.
    pub fn session(&self, cx: &Context) -> Arc<Session> {
        self.session.as_ref().filter(|_| self.found.is_some()).unwrap_or(&cx.session).clone()
    }

    pub fn is_from_expectation(&self) -> bool {
        self.expected.is_some()
    }

    pub fn result(&self) -> Option<&Arc<LineSearch>> {
        self.found.as_ref().map(|(search, _)| search)
    }

    fn lines(&self) -> &[FaultyLine] {
        self.result().map_or(&[], |search| &search.statements)
    }

    pub fn line(&self) -> ActionResult<&FaultyLine> {
        let why = if self.slicing.is_pending() { STILL_SEARCHING } else { "no line is listed" };
        Ok(self.lines().get(self.chosen).ok_or(why)?)
    }

    pub fn selection(&self) -> ActionResult<Selection> {
        let line = self.line()?;
        let hop = self.hop.map(|hop| Selection::Hop(line.path[hop].clone().into()));
        Ok(hop.unwrap_or_else(|| Selection::Line(line.clone().into())))
    }

    /// The selection, once each time that it has moved.
    pub fn take_move(&mut self) -> Option<Selection> {
        self.selection().ok().filter(|_| std::mem::take(&mut self.has_moved))
    }

    fn time(&self, tick: u64) -> Time {
        self.found.as_ref().map_or(Time::ZERO, |(_, scale)| scale.time(tick))
    }

    fn choose(&mut self, rank: usize) {
        let rank = rank.min(self.lines().len().saturating_sub(1));
        self.has_moved |= self.hop.take().is_some() || rank != self.chosen;
        (self.chosen, self.has_user_chosen, self.wanted) = (rank, true, None);
        self.lay_out();
    }

    fn walk(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let length = self.line()?.path.len();
        self.hop = match (direction, self.hop) {
            _ if length == 0 => return Err("no path is known from this line to the failure".to_owned()),
            (Forward, Some(last)) if last + 1 == length => return Err("this is the end of the path".to_owned()),
            (Forward, hop) => Some(hop.map_or(0, |hop| hop + 1)),
            (Back, hop) => hop.ok_or("the path starts at this line")?.checked_sub(1),
        };
        (self.has_moved, self.has_user_chosen, cx.focus) = (true, true, NAME);
        Ok(())
    }

    /// Goes back from the path to its line. False if the path is not being walked.
    pub fn leave_path(&mut self) -> bool {
        self.has_moved |= self.hop.is_some();
        self.hop.take().is_some()
    }

    fn confirmation(&self, line: &FaultyLine) -> Option<&Confirmation> {
        self.confirmations.iter().rfind(|(fix, _)| Some(fix) == line.fix.as_ref()).map(|(_, result)| result)
    }

    /// What is known of a line's fix, in a few words.
    fn fix_standing(&self, line: &FaultyLine) -> Option<(&'static str, Role)> {
        line.fix.as_ref().map(|_| match self.confirmation(line).map(|result| result.outcome) {
            Some(FixOutcome::Confirmed) => ("fix confirmed", Role::Pass),
            Some(FixOutcome::Refuted) => ("fix refuted", Role::Error),
            _ if line.confirmed => ("fix confirmed", Role::Pass),
            _ => ("fix not confirmed", Role::Warning),
        })
    }

    fn ask_to_confirm(&mut self, cx: &mut Context) -> ActionResult {
        let lacking = if self.editing.is_pending() { "edits are still being tried" } else { "this line has no fix" };
        let (line, session) = (self.line()?, self.session(cx));
        let (title, fix) = (format!("Confirm the fix of {}", line.source), line.fix.clone().ok_or(lacking)?);
        self.has_user_chosen = true;
        let run = move |screen: &mut Screen| {
            let (session, fix) = (session.clone(), fix.clone());
            let kind = JobKind::shown(NAME, "simulating").on_stop(OnStop::Interrupt);
            screen.panes.get::<LinesPane>()?.confirming = screen.cx.jobs.start(kind, move |progress| {
                let confirmation = session.confirm_fix(&fix, SimulatorChoice::Fitting, progress)?;
                Ok((fix, confirmation))
            });
            Ok(())
        };
        let choices = vec![
            Choice::new("yes", "", "replay an edited copy on a simulator; your files stay as they are", run),
            Choice::new("no", "", "run nothing", |_| Ok(())),
        ];
        cx.choose(&title, choices)
    }

    fn copy(&mut self, cx: &mut Context) -> ActionResult {
        let line = self.line()?;
        let mut text =
            format!("{}:{}: {}\n{}", line.source.file.display(), line.source.line, line.source.text, line.why);
        text.extend(line.fix.iter().map(|fix| format!("\n{}", diff_lines(fix).join("\n"))));
        cx.copy(&text)?;
        cx.tell(format!("copied {} with its reason", line.source));
        Ok(())
    }

    /// The selection stays on its line of source, wherever that is ranked now.
    fn take_found(&mut self, found: Found) {
        let before = self.line().ok().map(|line| (line.source.clone(), line.scope.clone(), line.time));
        self.found = Some(found);
        let kept = before
            .as_ref()
            .filter(|_| self.has_user_chosen)
            .and_then(|(source, ..)| self.lines().iter().position(|line| line.source == *source));
        self.chosen = kept.unwrap_or(0);
        let now = self.line().ok().map(|line| (line.source.clone(), line.scope.clone(), line.time));
        let length = self.line().map_or(0, |line| line.path.len());
        self.hop = self.hop.filter(|&hop| kept.is_some() && hop < length);
        self.has_moved |= kept.is_none() && now != before;
        self.choose_wanted();
    }

    fn take_results(&mut self, cx: &mut Context) -> ActionResult {
        let (sliced, edited, confirmed) = (self.slicing.take(), self.editing.take(), self.confirming.take());
        let is_roomy = cx.maximised || cx.size.height >= rows::ROOMY_HEIGHT;
        let has_news = sliced.is_some() || edited.is_some() || confirmed.is_some() || is_roomy != self.is_roomy;
        self.has_user_chosen |= cx.focus != NAME && self.found.is_some();
        if let (Some(Ok(_)), Some(session)) = (&sliced, &self.session) {
            self.editing = find(session, SearchEffort::TryEdits, &mut cx.jobs);
        }
        match (sliced.or(edited), &self.found) {
            (Some(Ok(found)), _) => self.take_found(found),
            (Some(Err(why)), None) => self.problem = Some(why),
            (Some(Err(why)), Some(_)) => {
                let why = why.split(';').next().unwrap_or_default();
                self.problem = Some(format!("No edits were tried: {why}. {} tries again.", cx.key_for("faulty-lines")));
            }
            (None, _) => {}
        }
        if let Some((fix, confirmation)) = confirmed.and_then(|result| cx.report(result)) {
            cx.tell(confirmation.sentence.clone());
            self.confirmations.push((fix, confirmation));
        }
        if has_news {
            self.advice = format!("On a signal, {} says what its value should be.", cx.key_for("expect-value"));
            self.is_roomy = is_roomy;
            self.lay_out();
        }
        Ok(())
    }
}
