//! Gives a failing run its fingerprint and bucket under the rules. No other run affects the result.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{Run, Verdict, field_text, label};
use crate::fingerprint::{self, FailureKind, Fingerprint, Symptom};
use crate::log::MessageRole;
use crate::rules::{DefaultFingerprint, RuleColumns, RuleOutcome, Rules};

/// The columns that every failure has, though some may be empty.
pub const COLUMNS: [&str; 27] = [
    "id",
    "comp",
    "sev",
    "msg",
    "template",
    "words",
    "label",
    "default",
    "default_id",
    "kind",
    "env",
    "shape",
    "blocked",
    "address",
    "test",
    "seed",
    "path",
    "file",
    "passed_in_baseline",
    "phase",
    "seq",
    "last_seq",
    "last_kinds",
    "recent_reset",
    "recent_power",
    SUSPECT_COLUMNS[0],
    SUSPECT_COLUMNS[1],
];

/// The top suspect of the waveform comparison, and its module. Both are stored among the run's fields.
pub const SUSPECT_COLUMNS: [&str; 2] = ["suspect", "suspect_module"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Classification {
    /// `id|comp|template`.
    pub label: String,
    /// The reporting component, with its indices masked and cut at the first library root.
    pub comp: String,
    pub evidence: Fingerprint,
    pub rule_outcome: RuleOutcome,
    pub fingerprint: String,
    /// The id of `fingerprint`, before any merge.
    pub own_id: String,
    /// The id of the bucket, after merges.
    pub bucket: String,
}

pub fn id_of(fingerprint: impl AsRef<[u8]>) -> String {
    let [a, b, c, d, ..] = sha1_smol::Sha1::from(fingerprint).digest().bytes();
    format!("{:08x}", u32::from_be_bytes([a, b, c, d]))
}

/// Classifies each run that did not pass.
pub fn classify_all(runs: &mut [Run], rules: &Rules) {
    // Starting threads costs more than classifying a few runs.
    runs.par_iter_mut().with_min_len(64).for_each_init(Default::default, |known, run| run.classify_under(rules, known));
}

impl Run {
    /// The id, component and message that the fingerprint is made from.
    pub fn cause(&self) -> (&str, &str, &str) {
        match (&self.error_context().assertion, &self.first_error) {
            (Some(assertion), _) => (&assertion.id, &assertion.comp, &assertion.msg),
            (None, Some(error)) => {
                (error.id.as_deref().unwrap_or_default().trim(), error.comp.as_deref().unwrap_or_default(), &error.msg)
            }
            (None, None) => ("INCOMPLETE", "", self.shortfall.as_deref().unwrap_or_default()),
        }
    }

    fn kind_by_grammar(&self) -> FailureKind {
        match self.first_error.as_ref().map(|error| error.role) {
            None => FailureKind::Incomplete,
            Some(_) if self.undecided_line().is_some() => FailureKind::Incomplete,
            Some(_) if self.verdict == Verdict::Incomplete => FailureKind::Killed,
            Some(MessageRole::Build) => FailureKind::Compile,
            Some(MessageRole::Licence) => FailureKind::Licence,
            Some(MessageRole::Crash) => FailureKind::Crash,
            Some(MessageRole::Assertion) => FailureKind::Assertion,
            Some(_)
                if self.error_context().assertion.is_some()
                    || super::verdict::error_context::names_assertion(self.cause().0) =>
            {
                FailureKind::Assertion
            }
            Some(_) => FailureKind::Check,
        }
    }

    fn source_file(&self) -> &str {
        self.first_error.as_ref().and_then(|error| error.source.as_ref()).map_or("", |(file, _)| file)
    }

    /// `known` holds the classifications of earlier runs. Most runs share one of them, which saves memory.
    fn classify_under(&mut self, rules: &Rules, known: &mut FxHashSet<Arc<Classification>>) {
        if self.verdict == Verdict::Pass {
            return;
        }
        let mut classification = self.classify_without_rules(rules);
        self.address = classification.evidence.address.take().map(Into::into);
        let columns = FailureColumns { run: self, classification: &classification, default: rules.default };
        let rule_outcome = rules.apply(&columns);
        classification.fingerprint =
            rule_outcome.fingerprint.clone().unwrap_or_else(|| columns.default_fingerprint().to_owned());
        classification.own_id = id_of(&classification.fingerprint);
        (classification.bucket, classification.rule_outcome) =
            (rules.bucket_of(&classification.own_id).to_owned(), rule_outcome);
        self.classification = known.get(&classification).cloned().or_else(|| {
            let classification = Arc::new(classification);
            known.insert(classification.clone());
            Some(classification)
        });
    }

    fn classify_without_rules(&self, rules: &Rules) -> Classification {
        let (id, printed_comp, msg) = self.cause();
        let [recorded, sequence, last_sequence] = ["library_roots", "seq[0]", "last_seq"].map(|name| self.field(name));
        let recorded = recorded.iter().filter_map(Value::as_array).flatten();
        let recorded = recorded.filter_map(Value::as_str).map(crate::log::Glob::new);
        let roots: Vec<_> = rules.library_roots.iter().cloned().chain(recorded).collect();
        let comp = fingerprint::component(printed_comp, &roots);
        let has_body = !self.error_context().body.is_empty() && self.error_context().assertion.is_none();
        let text = if has_body { Cow::Owned(format!("{msg}\n{}", self.error_context().body)) } else { msg.into() };
        let evidence = Fingerprint::of(&Symptom {
            kind: self.kind_by_grammar(),
            id,
            comp: &comp,
            text: &text,
            echoes: &self.error_context().echoes,
            file: self.source_file(),
            sequence: sequence.as_ref().and_then(Value::as_str),
            last_sequence: last_sequence.as_ref().and_then(Value::as_str),
            test: self.test.as_deref(),
        });
        let label = label::of(id, printed_comp, msg, &roots);
        Classification { label, comp, evidence, ..Classification::default() }
    }

    /// The columns that rules can match. `None` for a pass.
    pub fn columns(&self, rules: &Rules) -> Option<FailureColumns<'_>> {
        Some(FailureColumns { run: self, classification: self.classification.as_deref()?, default: rules.default })
    }

    pub fn bucket(&self) -> Option<&str> {
        self.classification.as_ref().map(|classification| classification.bucket.as_str())
    }
}

#[derive(Clone, Copy)]
pub struct FailureColumns<'a> {
    pub run: &'a Run,
    pub classification: &'a Classification,
    default: DefaultFingerprint,
}

impl<'a> FailureColumns<'a> {
    fn default_fingerprint(&self) -> &'a str {
        match self.default {
            DefaultFingerprint::Evidence => &self.classification.evidence.text,
            DefaultFingerprint::Label => &self.classification.label,
        }
    }

    pub fn column(&self, name: &str) -> Option<Cow<'a, str>> {
        let FailureColumns { run, classification, .. } = *self;
        let (id, _, msg) = run.cause();
        Some(match name {
            "id" => id.into(),
            "comp" => classification.comp.as_str().into(),
            "sev" => run.first_error.as_ref()?.sev?.to_string().into(),
            "msg" => msg.into(),
            "template" => label::template(fingerprint::headline(msg)).into(),
            "words" => fingerprint::masked_words(fingerprint::headline(msg), run.test.as_deref()).into(),
            "label" => classification.label.as_str().into(),
            "default" => self.default_fingerprint().into(),
            "default_id" => id_of(self.default_fingerprint()).into(),
            "kind" => classification.evidence.kind.name().into(),
            "env" => fingerprint::environment(&classification.comp)?.into(),
            "shape" => classification.evidence.shape?.to_string().into(),
            "blocked" => classification.evidence.blocked.as_ref()?.to_string().into(),
            "address" => run.address.as_deref()?.into(),
            "test" => run.test.as_deref()?.into(),
            "seed" => run.seed.as_deref()?.into(),
            "path" => run.path.to_string_lossy(),
            "file" => run.source_file().into(),
            "passed_in_baseline" => run.passed_in_baseline?.to_string().into(),
            "recent_reset" | "recent_power" => run.field(name).map_or("false".into(), field_text),
            _ => field_text(run.field(name.strip_prefix("fields.").unwrap_or(name))?),
        })
    }
}

impl RuleColumns for FailureColumns<'_> {
    fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        self.column(name)
    }

    fn as_printed(&self, name: &str) -> Option<&str> {
        (name == "comp").then(|| self.run.cause().1)
    }
}
