//! Fixed lists that a prompt narrows as the user types: the commands, buckets and proposals.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use crate::rules::Change;
use crate::tui::action::{Action, specs};
use crate::tui::keymap::Keymap;
use crate::tui::panes::PaneId;

pub struct Choice {
    /// A name, a short remark and a description.
    pub columns: [String; 3],
    pub outcome: Outcome,
}

#[derive(Clone)]
pub enum Outcome {
    Act(Action),
    AskReason { into: String, from: String },
    Revise(Change),
}

pub fn commands(keymap: &Keymap, focus: PaneId) -> Vec<Choice> {
    let key = |action| keymap.keys(focus, action).into_iter().next().unwrap_or_default();
    specs()
        .filter(|spec| spec.action.suits(focus))
        .map(|spec| Choice {
            columns: [spec.name.to_owned(), key(spec.action), spec.help.to_owned()],
            outcome: Outcome::Act(spec.action),
        })
        .collect()
}

/// The places of the choices that match, best first. A match in a name beats any match in a description.
pub fn matching(choices: &[Choice], typed: &str) -> Vec<usize> {
    let (matcher, lower) = (SkimMatcherV2::default().ignore_case(), typed.to_lowercase());
    let score = |Choice { columns: [name, _, description], .. }: &Choice| {
        let in_name = matcher.fuzzy_match(name, &typed.replace(' ', "-"));
        let description = description.to_lowercase();
        (in_name.is_some() || lower.split(' ').all(|word| description.contains(word)))
            .then_some((name == typed, in_name))
    };
    let mut scored: Vec<_> =
        choices.iter().enumerate().filter_map(|(at, choice)| Some((Reverse(score(choice)?), at))).collect();
    scored.sort_unstable();
    scored.into_iter().map(|(_, at)| at).collect()
}
