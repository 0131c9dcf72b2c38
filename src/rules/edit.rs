//! Changes a rules file and keeps its comments and layout.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use yaml_edit::{Document, Mapping, Sequence, YamlFile};

use super::{OwnedBy, Rules};
use crate::config::{self, ConfigError};
use crate::io::{destination, replace};

#[derive(Clone, Debug)]
pub enum RuleChange {
    /// The rule is added last, so it applies only to failures to which no other rule gives a fingerprint.
    AddRule {
        conditions: Vec<(String, String)>,
        fingerprint: String,
    },
    Merge {
        into: String,
        from: String,
        reason: String,
    },
    /// Removes the merges that go directly into this bucket.
    Unmerge(String),
    /// An empty owner removes the assignment.
    Assign {
        id: String,
        owner: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error("{}: cannot make this change without disturbing the file; edit it by hand", .0.display())]
    Awkward(PathBuf),
    #[error("{}: changed on disk since it was read; reload first", .0.display())]
    Stale(PathBuf),
    #[error("{}: is not UTF-8, so saving would lose some of its characters; convert it first", .0.display())]
    NotUtf8(PathBuf),
    #[error("{0} already exists; start dvlens with --rules {0} to change it")]
    Unopened(String),
    #[error("{}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

/// Rules that are ready to replace `base` on disk.
pub struct RulesDraft {
    pub rules: Rules,
    base: String,
}

/// A JSON string is also a YAML one, whatever it holds.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Rules {
    /// The text of the file after `change`.
    pub fn text_with(&self, change: &RuleChange) -> Result<String, EditError> {
        let awkward = || EditError::Awkward(self.path.clone());
        let text = edited(&self.text, |top| self.make(change, top)).ok_or_else(awkward)?;
        // The new text is parsed before it is saved, so a saved file can always be read again.
        let after = Rules::parse(&self.path, text)?;
        let counts = |rules: &Rules| (rules.rules.len(), rules.merges.len());
        let (rules, merges) = counts(self);
        let took_effect = match change {
            RuleChange::AddRule { .. } => counts(&after) == (rules + 1, merges),
            RuleChange::Merge { into, from, .. } => {
                counts(&after) == (rules, merges + 1) && after.bucket_of(from) == after.bucket_of(into)
            }
            RuleChange::Unmerge(id) => {
                counts(&after) == (rules, self.merges.iter().filter(|merge| merge.into != *id).count())
            }
            RuleChange::Assign { id, owner } => {
                counts(&after) == (rules, merges) && after.assigned(id).map_or("", |(_, owner)| owner) == owner
            }
        };
        took_effect.then_some(after.text).ok_or_else(awkward)
    }

    fn assigned(&self, id: &str) -> Option<(usize, &str)> {
        let at = self.owners.iter().position(|(owned, _)| matches!(owned, OwnedBy::Id(own) if own == id))?;
        Some((at, &self.owners[at].1))
    }

    fn make(&self, change: &RuleChange, top: &Mapping) -> Option<()> {
        match change {
            RuleChange::AddRule { conditions, fingerprint } => {
                let conditions: Vec<_> =
                    conditions.iter().map(|(name, glob)| format!("{name}: {}", quoted(glob))).collect();
                let rule = format!("match: {{ {} }}\nfingerprint: {}", conditions.join(", "), quoted(fingerprint));
                append(top, "rules", &rule)
            }
            RuleChange::Merge { into, from, reason } => {
                let merge = format!("into: {}\nfrom: [{}]\nreason: {}", quoted(into), quoted(from), quoted(reason));
                append(top, "merges", &merge)
            }
            RuleChange::Unmerge(id) => {
                let mut places = (0..self.merges.len()).rev().filter(|&at| self.merges[at].into == *id);
                places.try_for_each(|at| top.get_sequence("merges")?.remove(at).map(drop))
            }
            RuleChange::Assign { id, owner } => match self.assigned(id) {
                Some((at, _)) if owner.is_empty() => top.get_sequence("owners")?.remove(at).map(drop),
                Some((at, _)) => {
                    top.get_sequence("owners")?.get(at)?.as_mapping().map(|entry| entry.set("owner", owner.as_str()))
                }
                None if owner.is_empty() => Some(()),
                None => append(top, "owners", &format!("id: {}\nowner: {}", quoted(id), quoted(owner))),
            },
        }
    }

    /// Prepares `text` as the next version of the rules. Even an undo raises the version, so each number names one
    /// file.
    pub fn draft(&self, text: &str) -> Result<RulesDraft, EditError> {
        let typed = Rules::parse(&self.path, text.to_owned())?.version;
        let version = typed.unwrap_or(0).max(self.version.unwrap_or(0).saturating_add(1));
        let text = edited(text, |top| {
            match top.contains_key("version") {
                true => top.set("version", version),
                false => top.insert_at_index(0, "version", version),
            }
            Some(())
        });
        let rules =
            text.map(|text| Rules::parse(&self.path, text)).transpose()?.filter(|rules| rules.version == Some(version));
        Ok(RulesDraft { rules: rules.ok_or_else(|| EditError::Awkward(self.path.clone()))?, base: self.text.clone() })
    }
}

impl RulesDraft {
    /// Refuses to overwrite what someone else has saved meanwhile.
    pub fn save(self) -> Result<Rules, EditError> {
        let path = &self.rules.path;
        // The file itself is about to be replaced, so its folder is locked. NFS may refuse, which leaves the check below.
        let _lock = File::open(destination(path).with_file_name(".")).and_then(|folder| folder.lock().map(|()| folder));
        if self.base.contains(char::REPLACEMENT_CHARACTER)
            && std::fs::read(path).is_ok_and(|old| str::from_utf8(&old).is_err())
        {
            return Err(EditError::NotUtf8(path.clone()));
        }
        if config::read_if_present(path)?.unwrap_or_default() != self.base {
            let unopened = || EditError::Unopened(path.display().to_string());
            return Err(if self.base.is_empty() { unopened() } else { EditError::Stale(path.clone()) });
        }
        replace(path, self.rules.text.as_bytes())
            .map_err(|cause| EditError::Unwritable { path: path.clone(), cause })?;
        Ok(self.rules)
    }
}

/// Keeps the file's kind of line ending.
fn edited(text: &str, edit: impl FnOnce(&Mapping) -> Option<()>) -> Option<String> {
    let mut plain = text.replace("\r\n", "\n");
    plain.extend((!plain.is_empty() && !plain.ends_with('\n')).then_some('\n'));
    if plain.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#') || line.trim() == "---") {
        plain.push_str("version: 0\n");
    }
    let file: YamlFile = plain.parse().ok()?;
    edit(&file.documents().next()?.as_mapping()?)?;
    Some(if text.contains("\r\n") { file.to_string().replace('\n', "\r\n") } else { file.to_string() })
}

fn append(top: &Mapping, key: &str, entry: &str) -> Option<()> {
    let entry = entry.parse::<Document>().ok()?.as_mapping()?;
    if top.get_sequence(key).is_none_or(|list| list.is_empty()) {
        top.set(key, Sequence::new_pending_block());
    }
    top.get_sequence(key).map(|list| list.push(entry))
}
