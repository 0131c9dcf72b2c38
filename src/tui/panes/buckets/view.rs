//! Draws the buckets, or the runs of one.

use super::{BucketsPane, RunGroup};
use crate::report::triage::{left_out_rows, percent, remarks, sparkline};
use crate::run::{Run, Verdict, field_text};
use crate::triage::Relapse;
use crate::tui::prelude::*;

/// How many of a bucket's first errors its details quote.
const RAW_LINES: usize = 8;
/// With less room than this, the title needs all of it.
const SHARE_FROM_WIDTH: u16 = 70;
/// A narrower pane leaves the id to the preview and the details.
const ID_FROM_WIDTH: u16 = 70;

impl Pane for BucketsPane {
    fn list(&self) -> &List {
        if self.entered { &self.run_list } else { &self.group_list }
    }

    fn list_mut(&mut self) -> &mut List {
        if self.entered { &mut self.run_list } else { &mut self.group_list }
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        self.take_results(cx)
    }

    fn selection_moved(&mut self, cx: &mut Context) {
        if self.triage.ready().is_some() {
            self.show_selected_run(cx);
        }
    }

    fn urgent_hint(&self) -> Option<Hint> {
        self.undecided_line().map(|_| ("settle", "settle"))
    }

    fn applies(&self, _: &Context) -> bool {
        self.named_waves.is_none() || !self.run_paths.is_empty()
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        let bucket = self.selected_bucket().ok();
        match action {
            "back" => self.entered,
            "edit-rules" | "assign-owner" => bucket.is_some(),
            "merge" => bucket.is_some() && self.triage.ready().is_some_and(|triage| triage.buckets.len() > 1),
            "proposals" => self.proposals.iter().any(|proposal| proposal.change.is_some()),
            _ => true,
        }
    }

    fn preview(&self) -> Details {
        let (Some(triage), Some(run)) = (self.triage.ready(), self.selected_run()) else { return Vec::new() };
        let (bucket, error) = (self.selected_bucket().ok(), run.first_error.as_ref());
        vec![
            ("bucket", bucket.map(|bucket| format!("{}  {}", bucket.id, bucket.title)).unwrap_or_default()),
            ("owner", bucket.and_then(|bucket| bucket.owner.clone()).unwrap_or_default()),
            ("history", bucket.map(|bucket| remarks(bucket).join("\n")).unwrap_or_default()),
            ("run", run_name(run)),
            ("error", error.map(|error| error.msg.clone()).unwrap_or_default()),
            ("from", error.and_then(|error| error.comp.clone()).unwrap_or_default()),
            ("path", run.path.display().to_string()),
            ("good run", run.reference_run.iter().map(|reference| reference.path.display().to_string()).collect()),
            ("rerun", triage.rerun_command(run).unwrap_or_default()),
        ]
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        self.triage.summary(|_| match self.group().filter(|_| self.entered) {
            Some(group) => vec![group.id.clone(), counted(group.runs.len(), "run"), group.title.clone()],
            None => self.summary.clone(),
        })
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let mut out = view.row_writer(frame, line);
        match self.listed_run(row) {
            Some(run) => draw_run(run, &mut out, line.width),
            None => self.draw_group(&self.groups[row], &mut out, line.width),
        }
    }

    fn text(&self, row: usize) -> String {
        match self.listed_run(row) {
            Some(run) => format!("{}  {}", run.path.display(), run_name(run)),
            None => format!("{}  {}", self.groups[row].id, self.groups[row].title).trim_start().to_owned(),
        }
    }

    fn details(&self, _: usize, _: &Timeline) -> Details {
        let (Some(group), Some(triage)) = (self.group(), self.triage.ready()) else { return Vec::new() };
        let mut details = vec![("bucket", group.id.clone()), ("title", group.title.clone())];
        if let Ok(bucket) = self.selected_bucket() {
            let proposed = self.proposals.iter().filter(|proposal| proposal.buckets.contains(&bucket.id));
            let first_line = |&at: &usize| triage.runs[at].error_context().raw.lines().next().unwrap_or_default();
            let raw = bucket.runs.iter().take(RAW_LINES).map(first_line);
            let [share, cumulative] = [bucket.share, bucket.cumulative_share].map(percent);
            details.extend([
                ("why", triage.why(bucket).join("\n")),
                ("fingerprint", bucket.fingerprint.clone()),
                ("owner", bucket.owner.clone().unwrap_or_default()),
                ("share", format!("{share} of the failures; {cumulative} with those above")),
                ("history", remarks(bucket).join("\n")),
                ("quickest seeds", triage.seeds(bucket).join(", ")),
                ("stands out", proposed.map(|proposal| proposal.why.as_str()).collect::<Vec<_>>().join("\n")),
                ("raw lines", raw.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")),
            ]);
        }
        if let Some(run) = self.selected_run() {
            let paths =
                |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join("\n");
            details.extend([
                ("runs", grouped(&group.runs.len())),
                ("this run", run.path.display().to_string()),
                ("test", run.test.clone().unwrap_or_default()),
                ("bench", run.setup().bench.clone().unwrap_or_default()),
                ("seed", run.seed.clone().unwrap_or_default()),
            ]);
            if let Some(error) = &run.first_error {
                details.push(("first error", format!("{}:{}\n{}", error.file.display(), error.line, error.msg)));
            }
            details.push(("files", paths(&[&run.logs[..], &run.sidecars, &run.waves, &run.results].concat())));
            details.push(("rerun", triage.rerun_command(run).unwrap_or_default()));
            let fields = run
                .error_context()
                .fields
                .names()
                .filter_map(|name| Some(format!("{name}: {}", field_text(run.field(name)?))));
            details.push(("fields", fields.collect::<Vec<_>>().join("\n")));
            details.extend(
                run.reference_run.iter().map(|reference| ("reference run", reference.path.display().to_string())),
            );
        }
        details.push(("left out", left_out_rows(triage).join("\n")));
        details.push(("warnings", triage.all_warnings().cloned().collect::<Vec<_>>().join("\n")));
        details
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        self.triage.ready().map(|_| cx.request.triage_command(&self.run_paths))
    }
}

impl BucketsPane {
    fn listed_run(&self, row: usize) -> Option<&Run> {
        self.run(self.group().filter(|_| self.entered)?.runs[row])
    }

    fn draw_group(&self, group: &RunGroup, out: &mut LineWriter, width: u16) {
        let Some(triage) = self.triage.ready() else { return };
        let (badge, role) = group.badge;
        if !triage.fixed.is_empty() || triage.buckets.first().is_some_and(|bucket| bucket.status.is_some()) {
            out.left(badge, 6, role);
        }
        let hits = if group.runs.is_empty() { String::new() } else { grouped(&group.runs.len()) };
        let widest = columns(&grouped(&(triage.runs.len() + triage.running.len())));
        if width >= ID_FROM_WIDTH {
            out.left(&group.id, 9, Role::Faint);
        }
        out.right(&hits, widest, Role::Text).skip(1);
        let bucket = group.bucket.map(|at| &triage.buckets[at]);
        if triage.buckets.len() > 1 && out.room() > SHARE_FROM_WIDTH {
            out.right(&bucket.map(|bucket| percent(bucket.share)).unwrap_or_default(), 4, Role::Faint).skip(1);
        }
        if let Some(first) = triage.buckets.first().and_then(|bucket| bucket.past.as_ref()) {
            let width = (first.hits.len() as u16).min(out.room() / 8);
            let trend = bucket.and_then(|bucket| bucket.past.as_ref()).map(sparkline).unwrap_or_default();
            let recent: String = trend.chars().skip(trend.chars().count().saturating_sub(width.into())).collect();
            out.left(&recent, width, Role::Curve).skip(1);
        }
        out.skip(1);
        if let Some(bucket) = bucket {
            let is_proposed = self
                .proposals
                .iter()
                .any(|proposal| proposal.change.is_some() && proposal.buckets.contains(&bucket.id));
            let tags = [
                bucket.owner.as_ref().map(|owner| format!("@{owner}")),
                bucket.kind.is_infrastructure().then(|| "infra".to_owned()),
                (!bucket.merged.is_empty()).then(|| "merged".to_owned()),
                bucket.needs_rerun().then(|| "rerun".to_owned()),
                bucket
                    .past
                    .as_ref()
                    .filter(|past| past.relapse == Some(Relapse::Growing))
                    .map(|_| "growing".to_owned()),
                is_proposed.then(|| "proposal".to_owned()),
            ];
            let tags = tags.into_iter().flatten().collect::<Vec<_>>().join(" ");
            let tags_width = if tags.is_empty() { 0 } else { (columns(&tags) + 2).min(out.room() / 2) };
            let title_width = columns(&group.title).min(out.room() - tags_width);
            out.left(&group.title, title_width, Role::Text).skip(2).put(&tags, Role::Id);
            return;
        }
        match group {
            _ if group.id.is_empty() => out.put(&group.title, role),
            _ => out.put(&group.title, Role::Faint),
        };
    }
}

fn draw_run(run: &Run, out: &mut LineWriter, width: u16) {
    match run.verdict {
        Verdict::Pass => out.left("pass", 5, Role::Pass),
        Verdict::Fail => out.left("FAIL", 5, Role::Error),
        Verdict::Incomplete if run.undecided_line().is_some() => out.left("?", 5, Role::Warning),
        Verdict::Incomplete if run.may_be_running => out.left("run?", 5, Role::Warning),
        Verdict::Incomplete => out.left("cut", 5, Role::Warning),
    };
    let evidence = match &run.reference_run {
        _ if run.waves.is_empty() => "",
        Some(reference) if !reference.waves.is_empty() => "pair",
        _ => "wave",
    };
    let name_width = (width / 3).min(40);
    out.left(&clip_start(&run_name(run), name_width - 1), name_width, Role::Text).left(evidence, 5, Role::Pass);
    match &run.first_error {
        Some(error) => {
            let message = error.msg.lines().next().unwrap_or_default();
            out.right(error.time.as_deref().unwrap_or_default(), 11, Role::Faint).skip(1).put(message, Role::Text)
        }
        None => out.skip(12).put(&run.path.display().to_string(), Role::Faint),
    };
}

/// The test and the seed. A long seed is shortened.
pub fn run_name(run: &Run) -> String {
    let test = run.test.clone().unwrap_or_else(|| run.path.file_name().unwrap_or_default().display().to_string());
    match run.seed.as_deref() {
        Some(seed) if seed.chars().count() > 20 => {
            format!("{test} seed {}…", seed.chars().take(12).collect::<String>())
        }
        Some(seed) => format!("{test} seed {seed}"),
        None => test,
    }
}
