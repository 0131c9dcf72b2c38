//! `docs/keys.md` is made from the tables of actions and the built-in keymaps.

use dvlens::tui::{GROUPS, Keymap, PaneId, REPLAY_GROUPS, Spec};

use crate::support::assert_up_to_date;

const OPENING: &str = "\
# Keys

<!-- tests/suite/keys.rs writes this page. -->

On the screen, `?` lists the keys in force and `:` finds any action by its name, also one that has no key.
[Keymaps](screen.md#keymaps-and-themes) bind keys to these names.
";

fn code(key: &str) -> String {
    if key.contains('`') { format!("`` {key} ``") } else { format!("`{key}`") }
}

/// Such as "`n` in Buckets, Log". A pane where the action has no key is not named.
fn keys(spec: &Spec, panes: &[PaneId], of: impl Fn(PaneId, &Spec) -> Vec<String>) -> String {
    let mut bound: Vec<(String, Vec<String>)> = Vec::new();
    for (pane, key) in panes.iter().flat_map(|&pane| of(pane, spec).into_iter().map(move |key| (pane, key))) {
        match bound.iter_mut().find(|(known, _)| *known == key) {
            Some((_, panes)) => panes.push(format!("{pane:?}")),
            None => bound.push((key, vec![format!("{pane:?}")])),
        }
    }
    let cell = |alike: &[(String, Vec<String>)]| {
        let keys: Vec<_> = alike.iter().map(|(key, _)| code(key)).collect();
        let within =
            Some(&alike[0].1).filter(|own| own.len() < panes.len()).map(|own| format!(" in {}", own.join(", ")));
        keys.join(" ") + &within.unwrap_or_default()
    };
    bound.chunk_by(|one, other| one.1 == other.1).map(cell).collect::<Vec<_>>().join("; ")
}

fn table<'a>(heading: &str, rows: impl Iterator<Item = (String, &'a Spec)>) -> String {
    let rows: String = rows.map(|(keys, spec)| format!("| {keys} | `{}` | {} |\n", spec.name, spec.help)).collect();
    format!("\n### {heading}\n\n| Keys | Action | Effect |\n|---|---|---|\n{rows}")
}

#[test]
fn the_reference_has_every_action_with_its_keys() {
    let default = Keymap::load("default", None).unwrap();
    let usual = |spec: &Spec, panes: &[PaneId]| keys(spec, panes, |pane, spec| default.keys(pane, spec.action));
    let tables = |groups: &[(&str, &[Spec])], panes: &[PaneId]| -> String {
        groups.iter().map(|(name, specs)| table(name, specs.iter().map(|spec| (usual(spec, panes), spec)))).collect()
    };
    let general = || GROUPS.iter().flat_map(|(_, specs)| specs.iter());
    let shared = general().filter(|spec| spec.action.suits(PaneId::Signals));
    let (same, moved): (Vec<_>, Vec<_>) = shared
        .map(|spec| (usual(spec, &PaneId::REPLAY), spec))
        .filter(|(keys, _)| !keys.is_empty())
        .partition(|(keys, spec)| *keys == usual(spec, &PaneId::ALL));

    let mut page = format!("{OPENING}\n## The main screen\n{}", tables(GROUPS, &PaneId::ALL));
    page += &format!("\n## The Replay screen\n{}", tables(REPLAY_GROUPS, &PaneId::REPLAY));
    page += &table("With other keys than on the main screen", moved.into_iter());
    let same: Vec<_> = same.into_iter().map(|(keys, _)| keys).collect();
    page += &format!("\nThese work as they do there: {}.\n\n## What the other keymaps add\n", same.join(" "));
    for name in ["vim", "emacs"] {
        let keymap = Keymap::load(name, None).unwrap();
        let added = |pane, spec: &Spec| {
            let mut keys = keymap.keys(pane, spec.action);
            keys.retain(|key| !default.keys(pane, spec.action).contains(key));
            keys
        };
        page +=
            &table(name, general().map(|spec| (keys(spec, &PaneId::ALL, added), spec)).filter(|row| !row.0.is_empty()));
    }
    assert_up_to_date("docs/keys.md", &page);
}
