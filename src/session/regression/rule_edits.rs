//! Tries a change to the rules on tonight's runs, and saves it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::text::counted;
use crate::rules::{EditError, RuleChange, Rules};
use crate::triage::{Bucket, Proposal, Triage};

/// A triage with its proposals for the rules.
pub struct TriageWithProposals {
    pub triage: Arc<Triage>,
    pub proposals: Vec<Proposal>,
}

impl From<Triage> for TriageWithProposals {
    fn from(triage: Triage) -> TriageWithProposals {
        TriageWithProposals { proposals: triage.proposals(), triage: Arc::new(triage) }
    }
}

/// A new state for the rules file.
pub enum Revision {
    Text(String),
    Change(RuleChange),
}

pub struct SavedRules {
    pub sorted: TriageWithProposals,
    /// The text that undoes it.
    pub before: String,
    pub effects: Vec<String>,
}

fn regrouped(mut triage: Triage, rules: Rules) -> Result<Triage, EditError> {
    triage.regroup(Arc::new(rules))?;
    Ok(triage)
}

/// Describes, a line each, how rules with this `text` would change the buckets.
pub fn preview(triage: &Triage, text: String) -> Result<Vec<String>, EditError> {
    // Bucketing every old night again is too slow for each keystroke.
    let after = regrouped(Triage { history: None, ..triage.clone() }, Rules::parse(&triage.rules.path, text)?)?;
    Ok(effects(triage, &after).into_iter().chain(after.rule_warnings).collect())
}

/// Nothing is written unless the new rules work on these runs.
pub fn save(triage: &Triage, revision: Revision) -> Result<SavedRules, EditError> {
    let text = match revision {
        Revision::Text(text) => text,
        Revision::Change(change) => triage.rules.text_with(&change)?,
    };
    let draft = triage.rules.draft(&text)?;
    let after = regrouped(triage.clone(), draft.rules.clone())?;
    draft.save()?;
    Ok(SavedRules { effects: effects(triage, &after), before: triage.rules.text.clone(), sorted: after.into() })
}

fn effects(before: &Triage, after: &Triage) -> Vec<String> {
    fn sources<'a>(bucket: &Bucket, other: &'a Triage) -> BTreeMap<&'a str, usize> {
        let mut counts = BTreeMap::new();
        bucket.runs.iter().filter_map(|&at| other.runs[at].bucket()).for_each(|id| *counts.entry(id).or_default() += 1);
        counts
    }
    let titles: BTreeMap<&str, &Bucket> = before.buckets.iter().map(|bucket| (bucket.id.as_str(), bucket)).collect();
    let new_titles: BTreeMap<&str, &str> = after.buckets.iter().map(|bucket| (&*bucket.id, &*bucket.title)).collect();
    let mut lines = Vec::new();
    let mut split = BTreeSet::new();
    for old in &before.buckets {
        let parts = sources(old, after);
        if parts.len() > 1 {
            split.insert(old.id.as_str());
            lines.push(format!("split {} in {}: {}", old.id, parts.len(), old.title));
            lines.extend(parts.iter().map(|(id, count)| format!("  {count} to {id} {}", new_titles[id])));
        }
    }
    for new in &after.buckets {
        let parts = sources(new, before);
        match parts.keys().collect::<Vec<_>>()[..] {
            [old] if split.contains(old) => {}
            [old] => {
                let old = titles[old];
                lines.extend((old.id != new.id).then(|| format!("rename {} to {}: {}", old.id, new.id, new.title)));
                lines.extend(
                    (old.id == new.id && old.title != new.title).then(|| format!("retitle {}: {}", new.id, new.title)),
                );
                let owner = new.owner.as_deref().unwrap_or("nobody");
                lines.extend((old.owner != new.owner).then(|| format!("give {} to {owner}", new.id)));
            }
            _ => {
                lines.push(format!("merge {} into {}: {}", counted(parts.len(), "bucket"), new.id, new.title));
                lines.extend(parts.iter().map(|(id, count)| format!("  {count} from {id} {}", titles[id].title)));
            }
        }
    }
    if lines.is_empty() {
        lines.push("no bucket changes".to_owned());
    }
    lines
}

/// The text to edit for `bucket`, and the line to start on: its rule, or a new one that changes nothing yet.
pub fn starting_point(triage: &Triage, bucket: Option<&Bucket>) -> (String, usize) {
    let rules = &triage.rules;
    let failure = bucket.and_then(|bucket| triage.runs[*bucket.runs.first()?].columns(rules));
    let Some(failure) = failure else { return (rules.text.clone(), 1) };
    if let Some(line) = failure.classification.rule_outcome.line {
        return (rules.text.clone(), line);
    }
    let names: &[&str] =
        if failure.classification.evidence.is_by_shape_alone { &["env", "shape"] } else { &["id", "comp"] };
    let known = names.iter().filter_map(|&name| {
        Some((name.to_owned(), failure.column(name).filter(|value| !value.is_empty())?.into_owned()))
    });
    let mut conditions: Vec<_> = known.collect();
    if conditions.is_empty() {
        conditions.push(("default_id".to_owned(), failure.classification.own_id.clone()));
    }
    let text = rules.text_with(&RuleChange::AddRule { conditions, fingerprint: "{{ default }}".to_owned() });
    let text = text.unwrap_or_else(|_| rules.text.clone());
    let last_rule =
        text.lines().enumerate().filter(|(_, line)| line.contains(r#"fingerprint: "{{ default }}""#)).last();
    let line = last_rule.map_or(1, |(at, _)| at + 1);
    (text, line)
}
