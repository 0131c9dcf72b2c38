//! Buckets: the failures grouped by cause, and the runs of each. It reads the paths, and selects the screen's run.

mod rule_actions;
mod rule_editor;
mod view;

use super::{divergence, log};
use crate::run::{Run, Verdict};
use crate::session::explain::missing_evidence;
use crate::session::{self, Opened, RankingEffort, SavedRules, TriageWithProposals, WaveFiles};
use crate::triage::{Bucket, BucketStatus, Proposal, Triage};
use crate::tui::prelude::*;
pub use view::run_name;

pub const NAME: &str = "Buckets";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |cx| Some(Box::new(BucketsPane { reading: start_reading(cx), ..BucketsPane::default() })),
    actions: &[
        action("focus-buckets", "Focus Buckets", |s| s.focus(NAME)),
        prompting("edit-rules", "Edit the bucket's rule, with a live preview", |s| s.with(BucketsPane::edit_rules)),
        prompting("proposals", "Accept a proposed merge or split", |s| s.with(BucketsPane::choose_proposal)),
        prompting("merge", "Merge the bucket into another", |s| s.with(BucketsPane::choose_merge)),
        action("unmerge", "Separate the buckets that were merged into this one", |s| s.with(BucketsPane::unmerge)),
        prompting("assign-owner", "Give the bucket an owner", |s| s.with(BucketsPane::ask_owner)),
        prompting("settle", "Decide whether lines like the undecided one are failures",
            |s| s.with(BucketsPane::choose_decision)),
        action("undo", "Undo the last change to the rules", |s| s.with(BucketsPane::undo)),
        action("copy-rerun", "Copy the command that repeats this run", |s| s.with(BucketsPane::copy_rerun)),
        action("reload", "Read every file again", |s| s.with(BucketsPane::read_paths)),
        when_focused("open", open_row),
    ],
    hints: &[
        ("open", "open"), ("back", "back"), ("details", "why"), ("explain", "explain"), ("edit-rules", "rule"),
        ("proposals", "proposals"), ("merge", "merge"), ("assign-owner", "owner"), ("copy", "copy"),
    ],
    weight: 3,
    focused_weight: 3,
};

/// A bucket, or runs that are in none.
struct RunGroup {
    badge: (&'static str, Role),
    id: String,
    title: String,
    /// Its place among tonight's buckets, if it is one.
    bucket: Option<usize>,
    /// Positions among the ended runs and, after those, the running ones. Those with most evidence come first.
    runs: Vec<usize>,
}

#[derive(Default)]
pub struct BucketsPane {
    triage: Load<Arc<Triage>>,
    proposals: Vec<Proposal>,
    /// Worked out once, since it visits every run.
    summary: Vec<String>,
    /// The paths that are not waveforms.
    run_paths: Vec<PathBuf>,
    /// Waveforms named on the command line, which take the place of any run's own.
    named_waves: Option<WaveFiles>,
    groups: Vec<RunGroup>,
    group_list: List,
    run_list: List,
    entered: bool,
    /// The selection when the other panes were last told of it.
    shown: Option<Option<usize>>,
    /// The inner error means that the paths cannot be read, and the outer one that the user cancelled.
    reading: Task<ActionResult<Opened>>,
    /// The same runs, with the top suspect of each pair of waveforms.
    ranking: Task<TriageWithProposals>,
    saving: Task<SavedRules>,
    is_undoing: bool,
    /// The rules file before each change that can be undone.
    undo_texts: Vec<String>,
}

fn run_at(triage: &Triage, at: usize) -> &Run {
    triage.runs.get(at).unwrap_or_else(|| &triage.running[at - triage.runs.len()])
}

fn groups(triage: &Triage) -> Vec<RunGroup> {
    let bucket = |bucket: &Bucket, at, badge| RunGroup {
        badge,
        id: bucket.id.clone(),
        title: bucket.title.clone(),
        bucket: at,
        runs: bucket.runs.clone(),
    };
    let others = |title: &str, badge, runs: Vec<usize>| {
        (!runs.is_empty()).then(|| RunGroup { badge, id: String::new(), title: title.to_owned(), bucket: None, runs })
    };
    // Most buckets are known, so only the others are marked.
    let status = |bucket| {
        (Some(crate::report::triage::badge(bucket)).filter(|&word| word != "known").unwrap_or_default(), Role::New)
    };
    let mut groups: Vec<RunGroup> =
        triage.buckets.iter().enumerate().map(|(at, each)| bucket(each, Some(at), status(each))).collect();
    let ended = triage.runs.len();
    groups.extend(others("still running", ("", Role::Warning), (ended..ended + triage.running.len()).collect()));
    groups.extend(others(
        "passed",
        ("", Role::Pass),
        (0..ended).filter(|&at| triage.runs[at].verdict == Verdict::Pass).collect(),
    ));
    groups.extend(triage.fixed.iter().map(|each| bucket(each, None, ("fixed", Role::Pass))));
    for group in &mut groups {
        group.runs.sort_by_key(|&at| missing_evidence(run_at(triage, at)));
    }
    groups
}

/// Short enough for a title at 80 columns.
fn summary(triage: &Triage) -> Vec<String> {
    let some = |count: usize, what: &str| (count > 0).then(|| format!("{} {what}", grouped(&count)));
    let new = triage.buckets.iter().filter(|bucket| bucket.status == Some(BucketStatus::New)).count();
    let parts = [
        Some(format!("{} of {} failed", grouped(&triage.count(Verdict::Fail)), grouped(&triage.runs.len()))),
        some(triage.count(Verdict::Incomplete), "incomplete"),
        Some(counted(triage.buckets.len(), "bucket")),
        some(new, "new"),
        some(triage.left_out.iter().filter(|file| file.error.is_some()).count(), "left out with errors"),
        Some(triage.all_warnings().count()).filter(|&count| count > 0).map(|count| counted(count, "warning")),
    ];
    parts.into_iter().flatten().collect()
}

fn start_reading(cx: &mut Context) -> Task<ActionResult<Opened>> {
    let (request, kind) = (cx.request.clone(), JobKind::reading(NAME));
    cx.jobs.start(kind, move |progress| Ok(request.open(progress).map_err(|error| error.to_string())))
}

/// Lists the runs of a bucket, and goes from a run to its log.
fn open_row(screen: &mut Screen) -> ActionResult {
    let pane = screen.panes.get::<BucketsPane>()?;
    match pane.selected_run() {
        None => screen.show_details(),
        Some(_) if pane.entered => screen.focus(log::NAME),
        Some(_) => pane.set_entered(true),
    }
}

impl BucketsPane {
    fn read_paths(&mut self, cx: &mut Context) -> ActionResult {
        self.reading = start_reading(cx);
        Ok(())
    }

    fn take_results(&mut self, cx: &mut Context) -> ActionResult {
        let is_first = matches!(self.triage, Load::Waiting);
        match self.reading.take() {
            Some(Ok(Err(why))) if is_first => cx.navigate(Navigation::Fail(why))?,
            Some(Err(why)) if is_first => self.triage = Load::Missing(why),
            Some(result) => self.show_opened(result??, cx),
            None => {}
        }
        if let Some(sorted) = self.ranking.take() {
            self.list_buckets(sorted?, cx);
        }
        self.take_saved(cx)
    }

    fn show_opened(&mut self, opened: Opened, cx: &mut Context) {
        (self.named_waves, self.run_paths, self.shown) = (opened.waves, opened.run_paths, None);
        cx.request.triage.reading.patterns.waivers = opened.waivers;
        let Some(sorted) = opened.sorted else {
            self.triage = Load::Missing("no run: name a log or a regression folder too".to_owned());
            cx.focus = divergence::NAME;
            return self.show_selected_run(cx);
        };
        if matches!(self.triage, Load::Waiting) && sorted.triage.runs.len() + sorted.triage.running.len() == 1 {
            cx.focus = log::NAME;
        }
        self.show_triage(sorted, cx);
    }

    /// The suspects from the waveforms are added when they are known.
    fn show_triage(&mut self, sorted: TriageWithProposals, cx: &mut Context) {
        cx.request.triage.rules = sorted.triage.rules.clone();
        self.ranking.cancel();
        if session::has_pairs_to_rank(&sorted.triage) {
            let (triage, options) = (sorted.triage.clone(), cx.request.waves.clone());
            self.ranking = cx.jobs.start(JobKind::shown(NAME, "ranking waveforms"), move |progress| {
                let mut triage = Triage::clone(&triage);
                session::add_suspects(&mut triage, &options, RankingEffort::Usual, progress)?;
                Ok(triage.into())
            });
        }
        self.list_buckets(sorted, cx);
    }

    /// Keeps the selected run. At the start, it selects the one that the user last looked at.
    fn list_buckets(&mut self, TriageWithProposals { triage, proposals }: TriageWithProposals, cx: &mut Context) {
        let before = self.selected_run().map(|run| (run.path.clone(), run.test.clone()));
        (self.groups, self.summary, self.proposals) = (groups(&triage), summary(&triage), proposals);
        discard(std::mem::replace(&mut self.triage, Load::Ready(triage.clone())));
        self.group_list = List::new(self.groups.len());
        self.run_list = List::new(self.groups.first().map_or(0, |group| group.runs.len()));
        let paths = triage.runs.iter().chain(&triage.running).map(|run| run.path.as_path());
        let is_found = match before {
            Some((path, test)) => self.select(|run| run.path == path && run.test == test),
            None => cx.autosave.places.latest(paths).is_some_and(|path| self.select(|run| run.path == path)),
        };
        self.entered &= is_found;
        // New rules may move the run to another bucket, but the other panes need not read it again.
        match self.selected_run().filter(|_| is_found && self.shown == Some(self.selected_position())) {
            Some(run) => cx.session = cx.session.with_triage(&cx.request, triage.clone(), run).into(),
            None => self.shown = None,
        }
        self.show_selected_run(cx);
    }

    /// Gives the selected run to the other panes, if it has changed. A newly selected group starts at its first run.
    fn show_selected_run(&mut self, cx: &mut Context) {
        let runs = self.group().map_or(&[][..], |group| &group.runs);
        if self.shown.is_some_and(|shown| shown.is_none_or(|at| !runs.contains(&at))) {
            self.run_list = List::new(runs.len());
        }
        let selected = self.selected_position();
        if self.shown.replace(selected) != Some(selected) {
            let session = match self.triage.ready().zip(self.selected_run()) {
                Some((triage, run)) => Session::of_run(&cx.request, triage.clone(), run),
                None => Session::new(&cx.request),
            };
            cx.open_session(session.with_waves(self.named_waves.clone()));
        }
    }

    /// False if there is no such run.
    fn select(&mut self, is_wanted: impl Fn(&Run) -> bool) -> bool {
        let is_same = |&at: &usize| self.run(at).is_some_and(&is_wanted);
        let mut groups = self.groups.iter().enumerate();
        let Some((row, run)) = groups.find_map(|(row, group)| Some((row, group.runs.iter().position(is_same)?))) else {
            return false;
        };
        self.group_list.select(row);
        self.run_list = List::new(self.groups[row].runs.len());
        self.run_list.select(run);
        true
    }

    fn triage(&self) -> ActionResult<&Arc<Triage>> {
        Ok(self.triage.ready().ok_or("no runs are open")?)
    }

    fn selected_bucket(&self) -> ActionResult<&Bucket> {
        let at = self.group().and_then(|group| group.bucket).ok_or("no bucket is selected")?;
        Ok(&self.triage()?.buckets[at])
    }

    fn undecided_line(&self) -> Option<&str> {
        Some(&self.selected_run()?.undecided_line()?.msg)
    }

    /// Whether the selected run's job has not ended.
    pub fn is_on_running_job(&self) -> bool {
        self.triage.ready().zip(self.selected_position()).is_some_and(|(triage, at)| at >= triage.runs.len())
    }

    fn copy_rerun(&mut self, cx: &mut Context) -> ActionResult {
        let (triage, run) = (self.triage()?, self.selected_run().ok_or("no run is selected")?);
        cx.copy(&triage.rerun_command(run).ok_or(match triage.reruns().rerun {
            Some(_) => "this run lacks a value for the rerun template, or has one that is unsafe in a shell",
            None => r#"add a template to the rules, such as rerun: "make TEST={{ test }} SEED={{ seed }}""#,
        })?)
    }

    fn group(&self) -> Option<&RunGroup> {
        self.groups.get(self.group_list.selected()?)
    }

    fn run(&self, at: usize) -> Option<&Run> {
        self.triage.ready().map(|triage| run_at(triage, at))
    }

    fn selected_position(&self) -> Option<usize> {
        self.group()?.runs.get(self.run_list.selected()?).copied()
    }

    fn selected_run(&self) -> Option<&Run> {
        self.run(self.selected_position()?)
    }

    /// Lists the runs of the selected group, or the groups.
    pub fn set_entered(&mut self, entered: bool) -> ActionResult {
        self.entered = entered;
        Ok(())
    }
}
