//! `rules.yaml`: the user's own fingerprints, titles, merges and owners.

mod edit;
mod file;
mod template;

use std::borrow::Cow;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

pub use edit::{EditError, RuleChange, RulesDraft};
pub use file::parse_id;
pub use template::{Template, is_inert};

use crate::log::Glob;

/// The values of one failure that rules can match, by name.
pub trait RuleColumns {
    fn get(&self, name: &str) -> Option<Cow<'_, str>>;

    /// Another spelling of a column that a pattern may match instead, such as a component's path as it was printed.
    fn as_printed(&self, name: &str) -> Option<&str>;
}

/// What `{{ default }}` stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DefaultFingerprint {
    #[default]
    Evidence,
    Label,
}

#[derive(Clone, Debug)]
struct Rule {
    line: usize,
    conditions: Vec<(String, Glob)>,
    fingerprint: Option<Template>,
    title: Option<Template>,
    owner: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Merge {
    pub line: usize,
    pub into: String,
    pub from: Vec<String>,
    pub reason: String,
    pub title: Option<String>,
}

#[derive(Clone, Debug)]
enum OwnedBy {
    Id(String),
    Prefix(String),
}

/// The user's templates for running a test again.
#[derive(Clone, Debug, Default)]
pub struct RerunCommands {
    pub rerun: Option<Template>,
    /// The command that reruns with dumping on, and the same command for the last build that passed.
    pub with_waves: Option<Template>,
    pub good_with_waves: Option<Template>,
}

impl RerunCommands {
    /// Takes each command that is not set from `others`.
    pub fn or(&self, others: &RerunCommands) -> RerunCommands {
        let first = |own: &Option<Template>, other: &Option<Template>| own.as_ref().or(other.as_ref()).cloned();
        RerunCommands {
            rerun: first(&self.rerun, &others.rerun),
            with_waves: first(&self.with_waves, &others.with_waves),
            good_with_waves: first(&self.good_with_waves, &others.good_with_waves),
        }
    }
}

/// The default is no rules at all.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub path: PathBuf,
    /// The file as it was read.
    pub text: String,
    pub version: Option<u64>,
    pub default: DefaultFingerprint,
    pub library_roots: Vec<Glob>,
    pub reruns: RerunCommands,
    pub merges: Vec<Merge>,
    rules: Vec<Rule>,
    owners: Vec<(OwnedBy, String)>,
    /// Where each merged id ends up, at the end of any chain of merges.
    merged_into: FxHashMap<String, String>,
    /// Every column that is named, with its line.
    pub columns: Vec<(String, usize)>,
}

/// The result of applying the rules to one failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RuleOutcome {
    /// `None` means that the default fingerprint applies.
    pub fingerprint: Option<String>,
    pub title: Option<String>,
    pub owner: Option<String>,
    /// The line of the rule that gave the fingerprint.
    pub line: Option<usize>,
}

impl Rule {
    fn matches(&self, columns: &impl RuleColumns) -> bool {
        self.conditions.iter().all(|(name, glob)| {
            glob.matches(columns.get(name).unwrap_or_default().as_bytes())
                || columns.as_printed(name).is_some_and(|printed| glob.matches(printed.as_bytes()))
        })
    }
}

impl Rules {
    /// The first matching rule that has a fingerprint wins. Rules with none only add a title or an owner, wherever they
    /// stand, so adding one never changes an id.
    pub fn apply(&self, columns: &impl RuleColumns) -> RuleOutcome {
        let mut rule_outcome = RuleOutcome::default();
        for rule in &self.rules {
            if (rule.fingerprint.is_some() && rule_outcome.fingerprint.is_some()) || !rule.matches(columns) {
                continue;
            }
            if let Some(fingerprint) = &rule.fingerprint {
                (rule_outcome.fingerprint, rule_outcome.line) = (Some(fingerprint.render(columns)), Some(rule.line));
            }
            rule_outcome.title = rule_outcome.title.or_else(|| Some(rule.title.as_ref()?.render(columns)));
            rule_outcome.owner = rule_outcome.owner.or_else(|| rule.owner.clone());
        }
        rule_outcome
    }

    /// The lines of rules that match none of `failures`, but would if letter case did not count.
    pub fn missing_by_case<C: RuleColumns>(&self, failures: impl Iterator<Item = C> + Clone) -> Vec<usize> {
        let misses = |rule: &&Rule| {
            let lower =
                |(name, glob): &(String, Glob)| Some((name.clone(), glob.to_string().to_lowercase().parse().ok()?));
            let relaxed: Vec<(String, Glob)> = rule.conditions.iter().filter_map(lower).collect();
            let fits = |columns: C| {
                relaxed
                    .iter()
                    .all(|(name, glob)| glob.matches(columns.get(name).unwrap_or_default().to_lowercase().as_bytes()))
            };
            !failures.clone().any(|columns| rule.matches(&columns)) && failures.clone().any(fits)
        };
        self.rules.iter().filter(misses).map(|rule| rule.line).collect()
    }

    /// The bucket that `id` is merged into, or itself.
    pub fn bucket_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.merged_into.get(id).map_or(id, String::as_str)
    }

    /// An owner named for this very bucket wins, then the one `by_rule`, then the one with the longest prefix.
    pub fn owner<'a>(&'a self, id: &str, fingerprint: &str, by_rule: Option<&'a str>) -> Option<&'a str> {
        let of_id = self.owners.iter().find(|(owned, _)| matches!(owned, OwnedBy::Id(own) if own == id));
        let of_prefixes = self.owners.iter().rev().filter_map(|(owned, owner)| match owned {
            OwnedBy::Prefix(prefix) if fingerprint.starts_with(prefix) => Some((prefix.len(), owner.as_str())),
            _ => None,
        });
        let of_prefix = || of_prefixes.max_by_key(|&(length, _)| length).map(|(_, owner)| owner);
        of_id.map(|(_, owner)| owner.as_str()).or(by_rule).or_else(of_prefix)
    }
}
