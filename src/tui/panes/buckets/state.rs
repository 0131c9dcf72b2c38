//! Groups of runs, which of them is entered, and which run the other panes show.

use std::ffi::OsString;
use std::sync::Arc;

use crate::base::text::counted;
use crate::base::time::grouped;
use crate::run::{Run, Verdict};
use crate::session::Sorted;
use crate::session::explain::obscurity;
use crate::triage::{Bucket, Proposal, Status, Triage};
use crate::tui::panes::Load;
use crate::tui::theme::Role;
use crate::tui::widgets::list::List;

/// A bucket, or runs that are in none.
pub(super) struct Group {
    pub badge: (&'static str, Role),
    pub id: String,
    pub title: String,
    /// Its place among tonight's buckets, if it is one.
    pub bucket: Option<usize>,
    /// Positions among the ended runs and, after those, the running ones. The clearest come first.
    pub runs: Vec<usize>,
}

#[derive(Default)]
pub struct Buckets {
    pub(super) triage: Load<Arc<Triage>>,
    pub(super) proposals: Vec<Proposal>,
    /// Worked out once, since it visits every run.
    pub(super) summary: Vec<String>,
    pub(super) command: Vec<OsString>,
    pub(super) groups: Vec<Group>,
    pub(super) group_list: List,
    pub(super) run_list: List,
    pub(super) entered: bool,
    /// The selection when the other panes were last told of it.
    shown: Option<Option<usize>>,
}

fn run_at(triage: &Triage, at: usize) -> &Run {
    triage.runs.get(at).unwrap_or_else(|| &triage.running[at - triage.runs.len()])
}

fn groups(triage: &Triage) -> Vec<Group> {
    let bucket = |bucket: &Bucket, at, badge| Group {
        badge,
        id: bucket.id.clone(),
        title: bucket.title.clone(),
        bucket: at,
        runs: bucket.runs.clone(),
    };
    let others = |title: &str, badge, runs: Vec<usize>| {
        (!runs.is_empty()).then(|| Group { badge, id: String::new(), title: title.to_owned(), bucket: None, runs })
    };
    // Most buckets are known, so only the others are marked.
    let status = |bucket| {
        (Some(crate::report::triage::badge(bucket)).filter(|&word| word != "known").unwrap_or_default(), Role::New)
    };
    let mut groups: Vec<Group> =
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
        group.runs.sort_by_key(|&at| obscurity(run_at(triage, at)));
    }
    groups
}

/// Short enough for a title at 80 columns.
fn summary(triage: &Triage) -> Vec<String> {
    let some = |count: usize, what: &str| (count > 0).then(|| format!("{} {what}", grouped(&count)));
    let new = triage.buckets.iter().filter(|bucket| bucket.status == Some(Status::New)).count();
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

impl Buckets {
    pub fn missing(why: impl Into<String>) -> Buckets {
        Buckets { triage: Load::Missing(why.into()), ..Buckets::default() }
    }

    /// Keeps the place that the user had `before`, if its run is still there.
    pub fn new(Sorted { triage, proposals }: Sorted, command: Vec<OsString>, before: &Buckets) -> Buckets {
        let groups = groups(&triage);
        let mut buckets = Buckets {
            summary: summary(&triage),
            triage: Load::Ready(triage),
            proposals,
            command,
            group_list: List::new(groups.len()),
            run_list: List::new(groups.first().map_or(0, |group| group.runs.len())),
            groups,
            ..Buckets::default()
        };
        let is_found = before
            .selected_run()
            .is_some_and(|run| buckets.select(|other| other.path == run.path && other.test == run.test));
        buckets.entered = before.entered && is_found;
        // Other rules move a run to another bucket, but the other panes already show it.
        buckets.shown = before.shown.filter(|_| is_found);
        buckets
    }

    /// False if there is no such run.
    pub fn select(&mut self, is_wanted: impl Fn(&Run) -> bool) -> bool {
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

    /// The runs have been read again, so the other panes must read theirs again too.
    pub fn forget_shown(&mut self) {
        self.shown = None;
    }

    pub fn triage(&self) -> Option<&Arc<Triage>> {
        self.triage.ready()
    }

    pub fn proposals(&self) -> &[Proposal] {
        &self.proposals
    }

    pub fn selected_bucket(&self) -> Option<&Bucket> {
        self.triage()?.buckets.get(self.group()?.bucket?)
    }

    /// The text of the selected run's undecided line.
    pub fn undecided_line(&self) -> Option<&str> {
        Some(&self.selected_run()?.undecided_line()?.msg)
    }

    pub fn rerun_command(&self) -> Result<String, String> {
        let (triage, run) = self.triage().zip(self.selected_run()).ok_or("no run is selected")?;
        triage.rerun_command(run).ok_or_else(|| match triage.rules.rerun {
            Some(_) => "this run lacks a value for the rerun template, or has one that a shell would act on".to_owned(),
            None => r#"add a template to the rules, such as rerun: "make TEST={{ test }} SEED={{ seed }}""#.to_owned(),
        })
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.triage, Load::Waiting)
    }

    pub(super) fn group(&self) -> Option<&Group> {
        self.groups.get(self.group_list.selected()?)
    }

    pub(super) fn run(&self, at: usize) -> Option<&Run> {
        self.triage.ready().map(|triage| run_at(triage, at))
    }

    fn selected_position(&self) -> Option<usize> {
        self.group()?.runs.get(self.run_list.selected()?).copied()
    }

    pub fn selected_run(&self) -> Option<&Run> {
        self.run(self.selected_position()?)
    }

    /// Whether the selected run is another than at the last call. A newly selected group starts at its clearest run.
    pub fn take_change(&mut self) -> bool {
        let runs = self.group().map_or(&[][..], |group| &group.runs);
        if self.shown.is_some_and(|shown| shown.is_none_or(|at| !runs.contains(&at))) {
            self.run_list = List::new(runs.len());
        }
        let selected = self.selected_position();
        self.shown.replace(selected) != Some(selected)
    }

    /// Lists the selected group's runs. False if they are listed already, or there are none.
    pub fn enter(&mut self) -> bool {
        self.selected_run().is_some() && !std::mem::replace(&mut self.entered, true)
    }

    pub fn leave(&mut self) {
        self.entered = false;
    }
}
