//! Says why a bucket's runs are together.

use super::{Bucket, Triage};
use crate::fingerprint::{FailureKind, environment};
use crate::rules::DefaultFingerprint;
use crate::run::{Classification, UNDECIDED};

impl Triage {
    /// A sentence for the bucket's own fingerprint, and one for each merge.
    pub fn why(&self, bucket: &Bucket) -> Vec<String> {
        let file = self.rules.path.display();
        let mut classifications = bucket.runs.iter().filter_map(|&at| self.runs[at].classification.as_deref());
        let own = classifications.find(|classification| classification.fingerprint == bucket.fingerprint).map(
            |classification| match classification.rule_outcome.line {
                Some(line) => format!("The rule at {file}:{line} gives them the same fingerprint."),
                None if self.rules.default == DefaultFingerprint::Label => "They have the same label.".to_owned(),
                None => by_evidence(classification),
            },
        );
        let merges = self.rules.merges.iter().filter(|merge| self.rules.bucket_of(&merge.into) == bucket.id);
        let merges = merges.map(|merge| {
            format!("{} merged into {} at {file}:{}: {}", merge.from.join(", "), merge.into, merge.line, merge.reason)
        });
        own.into_iter().chain(merges).collect()
    }
}

fn by_evidence(classification: &Classification) -> String {
    let found = &classification.evidence;
    let within = environment(&classification.comp).map(|name| format!(" in {name}")).unwrap_or_default();
    match (found.kind, found.shape, &found.blocked) {
        (FailureKind::Hang, _, Some(blocked)) => format!("They hang{within} on the same thing: {blocked}."),
        (FailureKind::Hang, ..) => format!("They hang{within}, and nothing says what was blocked."),
        (FailureKind::Incomplete, ..) if classification.label.starts_with(UNDECIDED) => {
            "They end with no verdict, after a line that may or may not be reporting a failure.".to_owned()
        }
        (FailureKind::Licence, ..) => "None of them got a licence.".to_owned(),
        (FailureKind::Compile, ..) => "They fail to compile with the same message about the same file.".to_owned(),
        (
            FailureKind::Killed
            | FailureKind::Terminated
            | FailureKind::Incomplete
            | FailureKind::Crash
            | FailureKind::Host,
            ..,
        ) => "They stop in the same way.".to_owned(),
        (_, Some(shape), _) if found.is_by_shape_alone => {
            format!(
                "In their first errors a value is wrong in the same way{within}, whichever checker saw it: {shape}."
            )
        }
        (_, Some(shape), _) => {
            format!("One checker says the same words, and a value is wrong in the same way: {shape}.")
        }
        _ => "One checker says the same words, once values are masked.".to_owned(),
    }
}
