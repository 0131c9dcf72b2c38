//! Reads a rules file, and refuses one with any mistake in it.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{DefaultFingerprint, Merge, OwnedBy, Rule, Rules, Template};
use crate::config::{self, ConfigError};

type Text = Spanned<String>;

/// A key with nothing after it is an empty list.
type List<T> = Option<Vec<Spanned<T>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenFile {
    #[serde(rename = "format")]
    _format: config::FormatVersion,
    version: Option<Text>,
    default: DefaultFingerprint,
    library_roots: List<String>,
    rerun: Option<Text>,
    rerun_with_waves: Option<Text>,
    rerun_good_with_waves: Option<Text>,
    rules: List<WrittenRule>,
    merges: List<WrittenMerge>,
    owners: List<WrittenOwner>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    r#match: BTreeMap<String, Text>,
    fingerprint: Option<Text>,
    title: Option<Text>,
    owner: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenMerge {
    into: Text,
    from: Vec<Text>,
    reason: String,
    title: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenOwner {
    id: Option<Text>,
    prefix: Option<String>,
    owner: String,
}

/// A line and what is wrong there.
type LineError = (usize, String);

fn line_of<T>(value: &Spanned<T>) -> usize {
    value.referenced.line() as usize
}

fn parsed<T: std::str::FromStr<Err: ToString>>(text: &Text) -> Result<T, LineError> {
    text.value.parse().map_err(|problem: T::Err| (line_of(text), problem.to_string()))
}

/// Reads an id as people paste it.
pub fn parse_id(text: &str) -> Result<String, String> {
    let id = text.trim().to_ascii_lowercase();
    let is_id = id.len() == 8 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_id { Ok(id) } else { Err(format!("{text:?} is not a bucket id of eight hex digits")) }
}

fn bucket_id(text: &Text) -> Result<String, LineError> {
    parse_id(&text.value).map_err(|problem| (line_of(text), problem))
}

impl Rules {
    pub fn load(path: &Path) -> Result<Rules, ConfigError> {
        Rules::parse(path, config::read(path)?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Rules, ConfigError> {
        let mut rules = Rules { path: path.to_owned(), text, ..Rules::default() };
        match rules.fill() {
            Ok(()) => Ok(rules),
            Err((line, problem)) => Err(ConfigError::Invalid { path: path.to_owned(), line, problem }),
        }
    }

    fn fill(&mut self) -> Result<(), LineError> {
        let written: Option<WrittenFile> = serde_saphyr::from_str(&self.text).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line() as usize);
            let problem = error.without_snippet().to_string();
            let cause = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(cause, _)| cause);
            let hint = match self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default() {
                text if text.contains(": {{") || text.contains(": *") => "; text that starts with {{ or * needs quotes",
                text => config::pasting_hint(text),
            };
            (line, format!("{cause}{hint}"))
        })?;
        let WrittenFile {
            version,
            default,
            library_roots,
            rerun,
            rerun_with_waves,
            rerun_good_with_waves,
            rules,
            merges,
            owners,
            ..
        } = written.unwrap_or_default();
        let whole_number =
            |text: Text| parsed(&text).map_err(|(line, _)| (line, "the version must be a whole number".to_owned()));
        (self.version, self.default) = (version.map(whole_number).transpose()?, default);
        self.library_roots = library_roots.iter().flatten().map(parsed).collect::<Result<_, _>>()?;
        self.reruns.rerun = self.template(rerun)?;
        self.reruns.with_waves = self.template(rerun_with_waves)?;
        self.reruns.good_with_waves = self.template(rerun_good_with_waves)?;
        for rule in rules.into_iter().flatten() {
            self.add_rule(line_of(&rule), rule.value)?;
        }
        for merge in merges.into_iter().flatten() {
            let (line, WrittenMerge { into, from, reason, title }) = (line_of(&merge), merge.value);
            if from.is_empty() || reason.trim().is_empty() {
                return Err((line, "a merge needs ids in `from`, and a reason".to_owned()));
            }
            let from = from.iter().map(bucket_id).collect::<Result<_, _>>()?;
            self.merges.push(Merge { line, into: bucket_id(&into)?, from, reason, title });
        }
        self.merged_into = destinations(&self.merges)?;
        for entry in owners.into_iter().flatten() {
            let owned = match (&entry.value.id, &entry.value.prefix) {
                (Some(id), None) => OwnedBy::Id(bucket_id(id)?),
                (None, Some(prefix)) => OwnedBy::Prefix(prefix.clone()),
                _ => return Err((line_of(&entry), "an owner needs either `id` or `prefix`".to_owned())),
            };
            self.owners.push((owned, entry.value.owner));
        }
        Ok(())
    }

    fn template(&mut self, text: Option<Text>) -> Result<Option<Template>, LineError> {
        let Some(text) = text else { return Ok(None) };
        let template: Template = parsed(&text)?;
        self.columns.extend(template.columns().map(|name| (name.to_owned(), line_of(&text))));
        Ok(Some(template))
    }

    fn add_rule(&mut self, line: usize, written: WrittenRule) -> Result<(), LineError> {
        let WrittenRule { r#match, fingerprint, title, owner } = written;
        if fingerprint.is_none() && title.is_none() && owner.is_none() {
            return Err((line, "this rule does nothing; give it a fingerprint, a title or an owner".to_owned()));
        }
        self.columns.extend(r#match.iter().map(|(name, pattern)| (name.clone(), line_of(pattern))));
        let conditions =
            r#match.iter().map(|(name, pattern)| Ok((name.clone(), parsed(pattern)?))).collect::<Result<_, _>>()?;
        let rule =
            Rule { line, conditions, fingerprint: self.template(fingerprint)?, title: self.template(title)?, owner };
        self.rules.push(rule);
        Ok(())
    }
}

fn destinations(merges: &[Merge]) -> Result<FxHashMap<String, String>, LineError> {
    let mut next: FxHashMap<&String, &Merge> = FxHashMap::default();
    for merge in merges {
        for id in &merge.from {
            if let Some(earlier) = next.insert(id, merge).filter(|earlier| earlier.into != merge.into) {
                return Err((
                    merge.line,
                    format!("{id} is already merged into {} on line {}", earlier.into, earlier.line),
                ));
            }
            // Each step is checked as it is added, so this walk either ends or comes back to `id`.
            let chain = std::iter::successors(Some(&merge.into), |&at| {
                next.get(at).filter(|_| at != id).map(|merge| &merge.into)
            });
            let chain: Vec<&str> = chain.map(String::as_str).collect();
            if chain.last() == Some(&id.as_str()) {
                return Err((merge.line, format!("these merges form a cycle: {id} into {}", chain.join(" into "))));
            }
        }
    }
    let end = |id| {
        std::iter::successors(Some(id), |at| next.get(at).map(|merge| &merge.into)).last().cloned().unwrap_or_default()
    };
    Ok(next.keys().map(|&id| (id.clone(), end(id))).collect())
}
