//! The actions that change the rules or the settings, and save them.

use super::rule_editor::RuleEditor;
use super::{BucketsPane, NAME};
use crate::config::{self, LineDecision};
use crate::rules::RuleChange;
use crate::session::{Revision, settle};
use crate::triage::Bucket;
use crate::tui::prelude::*;

fn save_change(screen: &mut Screen, change: RuleChange) -> ActionResult {
    screen.with_value(BucketsPane::save, Revision::Change(change))
}

fn ask_merge_reason(screen: &mut Screen, into: String, from: String) -> ActionResult {
    screen.cx.show(Prompt::new("reason: ", "why these are one bug", move |screen, typed| {
        if typed.is_empty() {
            return Err("a merge needs a reason".to_owned());
        }
        save_change(screen, RuleChange::Merge { into: into.clone(), from: from.clone(), reason: typed.to_owned() })
    }))
}

impl BucketsPane {
    /// Saves run one at a time, because each starts from the result of the last.
    pub(super) fn save(&mut self, revision: Revision, cx: &mut Context) -> ActionResult {
        let triage = self.triage()?.clone();
        if self.saving.is_pending() || self.reading.is_pending() {
            return Err("the buckets are still changing; try again in a moment".to_owned());
        }
        let kind = JobKind::shown(NAME, "saving").on_stop(OnStop::Finish);
        self.saving = cx.jobs.start(kind, move |_| Ok(crate::session::rule_edits::save(&triage, revision)?));
        self.is_undoing = false;
        Ok(())
    }

    pub(super) fn undo(&mut self, cx: &mut Context) -> ActionResult {
        self.save(Revision::Text(self.undo_texts.last().ok_or("there is nothing to undo")?.clone()), cx)?;
        self.is_undoing = true;
        Ok(())
    }

    pub(super) fn take_saved(&mut self, cx: &mut Context) -> ActionResult {
        let Some(saved) = self.saving.take().transpose()? else { return Ok(()) };
        if self.is_undoing {
            self.undo_texts.pop();
        } else {
            self.undo_texts.push(saved.before);
        }
        cx.close::<RuleEditor>();
        let rules = &saved.sorted.triage.rules;
        let (version, effect) = (rules.version.unwrap_or_default(), saved.effects.first().cloned().unwrap_or_default());
        cx.tell(format!("saved {} as version {version}; {effect}", rules.path.display()));
        self.show_triage(saved.sorted, cx);
        Ok(())
    }

    pub(super) fn edit_rules(&mut self, cx: &mut Context) -> ActionResult {
        self.triage()?;
        let restore = |screen: &mut Screen, draft: &Path| {
            let text = config::read(draft).map_err(|error| error.to_string())?;
            screen.with_value(BucketsPane::open_rule_editor, Some(text))
        };
        if cx.offer_draft(restore, |screen| screen.run("edit-rules")) {
            Ok(())
        } else {
            self.open_rule_editor(None, cx)
        }
    }

    fn open_rule_editor(&mut self, draft: Option<String>, cx: &mut Context) -> ActionResult {
        cx.show(RuleEditor::new(self.triage()?.clone(), self.selected_bucket().ok(), draft, cx.theme()))
    }

    pub(super) fn choose_merge(&mut self, cx: &mut Context) -> ActionResult {
        let from = &self.selected_bucket()?.id;
        let choice = |bucket: &Bucket| {
            let (into, from) = (bucket.id.clone(), from.clone());
            let ask = move |screen: &mut Screen| ask_merge_reason(screen, into.clone(), from.clone());
            Choice::new(&bucket.id, &counted(bucket.runs.len(), "run"), &bucket.title, ask)
        };
        let others = self.triage()?.buckets.iter().filter(|bucket| bucket.id != *from);
        cx.choose(&format!("Merge {from} into"), others.map(choice).collect())
    }

    /// Those about the selected bucket come first.
    pub(super) fn choose_proposal(&mut self, cx: &mut Context) -> ActionResult {
        let selected = self.selected_bucket().map(|bucket| bucket.id.clone()).unwrap_or_default();
        let mut proposals: Vec<_> = self.proposals.iter().collect();
        proposals.sort_by_key(|proposal| !proposal.buckets.contains(&selected));
        let choices = Vec::from_iter(proposals.into_iter().filter_map(|proposal| {
            let (change, effect) = (proposal.change.clone()?, format!("{:?}", proposal.effect).to_lowercase());
            Some(Choice::new(&proposal.buckets[0], &effect, &proposal.why, move |s| save_change(s, change.clone())))
        }));
        choices.first().ok_or("no merge or split is proposed")?;
        cx.choose("Accept a proposal", choices)
    }

    pub(super) fn unmerge(&mut self, cx: &mut Context) -> ActionResult {
        let id = self.selected_bucket()?.id.clone();
        if !self.triage()?.rules.merges.iter().any(|merge| merge.into == id) {
            return Err("nothing is merged into this bucket".to_owned());
        }
        self.save(Revision::Change(RuleChange::Unmerge(id)), cx)
    }

    pub(super) fn ask_owner(&mut self, cx: &mut Context) -> ActionResult {
        let id = self.selected_bucket()?.id.clone();
        cx.show(Prompt::new("owner: ", "a person or a team; empty removes the owner", move |screen, typed| {
            save_change(screen, RuleChange::Assign { id: id.clone(), owner: typed.to_owned() })
        }))
    }

    pub(super) fn choose_decision(&mut self, cx: &mut Context) -> ActionResult {
        let decide = |decision| move |s: &mut Screen| s.with_value(BucketsPane::decide, decision);
        let choices = vec![
            Choice::new("failure", "", "A line like this fails its run from now on", decide(LineDecision::Failure)),
            Choice::new(
                "harmless",
                "",
                "A line like this lets its run pass from now on",
                decide(LineDecision::Harmless),
            ),
        ];
        cx.choose(self.undecided_line().ok_or("this bucket has no undecided line")?, choices)
    }

    fn decide(&mut self, decision: LineDecision, cx: &mut Context) -> ActionResult {
        let file = settle(self.triage()?, self.selected_bucket()?, decision, &mut cx.request.triage.reading.patterns);
        cx.tell(format!("saved in {}", file.map_err(|error| error.to_string())?.display()));
        self.read_paths(cx)
    }
}
