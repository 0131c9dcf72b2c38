//! Checks a rules file against tonight's failures, for misspelt columns and for rules and merges that match nothing.

use rustc_hash::FxHashSet;

use super::Triage;
use crate::config::ConfigError;
use crate::run::{COLUMNS, Run};

impl Triage {
    /// Any name could be a user's field, so an unknown name is only a warning. It is an error if it is one typing
    /// mistake away from a built-in column.
    pub(super) fn check_rules(&self) -> Result<Vec<String>, ConfigError> {
        let (rules, mut notes) = (&self.rules, Vec::new());
        let failures = || self.every_run().filter(|run| run.classification.is_some());
        for (name, line) in &rules.columns {
            let root = name.strip_prefix("fields.").unwrap_or(name).split(['.', '[']).next().unwrap_or_default();
            if COLUMNS.contains(&root)
                || failures().any(|run: &Run| run.field(root).is_some() || run.field(name).is_some())
            {
                continue;
            }
            let is_slip = |known: &&str| {
                known.eq_ignore_ascii_case(root) || known.len() > 3 && strsim::osa_distance(known, root) == 1
            };
            if let Some(meant) = COLUMNS.into_iter().find(is_slip).filter(|_| !name.starts_with("fields.")) {
                let problem =
                    format!("no failure has a field `{root}`; write `{meant}`, or `fields.{name}` for one of your own");
                return Err(ConfigError::Invalid { path: rules.path.clone(), line: *line, problem });
            }
            if failures().next().is_some() {
                notes.push(format!("{}:{line}: no failure has a field `{root}`", rules.path.display()));
            }
        }
        let leads = self.buckets.iter().filter_map(|bucket| self.runs[*bucket.runs.first()?].columns(rules));
        for line in rules.missing_by_case(leads) {
            notes.push(format!(
                "{}:{line}: this rule would match if its letter case were the same",
                rules.path.display()
            ));
        }
        if rules.merges.is_empty() {
            return Ok(notes);
        }
        let mut seen: FxHashSet<&str> =
            failures().filter_map(|run| Some(run.classification.as_ref()?.own_id.as_str())).collect();
        let nights = self.history.iter().flat_map(|history| &history.nights);
        seen.extend(
            nights.flat_map(|night| night.sightings.iter()).flat_map(|each| &each.bucket.merged).map(String::as_str),
        );
        let is_in_use = |id: &String| seen.contains(id.as_str()) || rules.merges.iter().any(|merge| merge.into == *id);
        for merge in rules.merges.iter().filter(|merge| !merge.from.iter().any(is_in_use)) {
            let (file, version) = (rules.path.display(), crate::fingerprint::VERSION);
            let ids = merge.from.join(", ");
            notes.push(format!("{file}:{}: this merge matches nothing: no failure has id {ids} (default fingerprint version {version})", merge.line));
        }
        Ok(notes)
    }
}
