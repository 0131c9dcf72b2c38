//! `docs/keys.md` is made from the tables of actions and the built-in keymaps.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use dvlens::tui::{Action, Key, Keymap, SCREENS, ScreenKind};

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
fn keys(screen: &ScreenKind, of: impl Fn(&str) -> Vec<String>) -> String {
    let (panes, mut bound) = (screen.pane_names(), Vec::<(String, Vec<&str>)>::new());
    for (pane, key) in panes.iter().flat_map(|&pane| of(pane).into_iter().map(move |key| (pane, key))) {
        match bound.iter_mut().find(|(known, _)| *known == key) {
            Some((_, panes)) => panes.push(pane),
            None => bound.push((key, vec![pane])),
        }
    }
    let cell = |alike: &[(String, Vec<&str>)]| {
        let keys: Vec<_> = alike.iter().map(|(key, _)| code(key)).collect();
        let within =
            Some(&alike[0].1).filter(|own| own.len() < panes.len()).map(|own| format!(" in {}", own.join(", ")));
        keys.join(" ") + &within.unwrap_or_default()
    };
    bound.chunk_by(|one, other| one.1 == other.1).map(cell).collect::<Vec<_>>().join("; ")
}

fn table(heading: &str, rows: Vec<(String, &Action)>) -> String {
    let row =
        |(keys, action): &(String, &Action)| format!("| {keys} | `{}` | {} |\n", action.name, action.help.unwrap());
    let rows: String = rows.iter().map(row).collect();
    if rows.is_empty() { rows } else { format!("\n### {heading}\n\n| Keys | Action | Effect |\n|---|---|---|\n{rows}") }
}

#[test]
fn the_reference_has_every_action_with_its_keys() {
    let (default, [debug, replay, _, source]) = (Keymap::load("default", None).unwrap(), SCREENS);
    let usual = |screen, action: &Action| keys(screen, |pane| default.keys(pane, action.name));
    let is_as_on_debug = |screen, action: &Action| {
        let is_same = |other: &Action| (other.name, other.help) == (action.name, action.help);
        debug.actions().any(is_same) && usual(debug, action) == usual(screen, action)
    };

    let mut page = format!("{OPENING}\n## The main screen\n");
    for (heading, actions) in debug.groups() {
        page += &table(heading, actions.into_iter().map(|action| (usual(debug, action), action)).collect());
    }
    for (name, screen) in [("Source", source), ("Replay", replay)] {
        page += &format!("\n## The {name} screen\n");
        for (heading, actions) in screen.groups() {
            let own = actions.into_iter().filter(|action| !is_as_on_debug(screen, action));
            page += &table(heading, own.map(|action| (usual(screen, action), action)).collect());
        }
        let same = screen.actions().filter(|action| is_as_on_debug(screen, action)).map(|it| usual(screen, it));
        let same: Vec<_> = same.filter(|keys| !keys.is_empty()).collect();
        page += &format!("\nThese work as on the main screen: {}.\n", same.join(" "));
    }
    page += "\n## What the other keymaps add\n";
    for name in ["vim", "emacs"] {
        let keymap = Keymap::load(name, None).unwrap();
        let added = |pane: &str, action: &Action| {
            let mut keys = keymap.keys(pane, action.name);
            keys.retain(|key| !default.keys(pane, action.name).contains(key));
            keys
        };
        let only_on_source = source.actions().filter(|action| debug.actions().all(|other| other.name != action.name));
        let all = debug.actions().map(|action| (debug, action)).chain(only_on_source.map(|action| (source, action)));
        let rows = all.map(|(screen, action)| (keys(screen, |pane| added(pane, action)), action));
        page += &table(name, rows.filter(|(keys, _)| !keys.is_empty()).collect());
    }
    assert_up_to_date("docs/keys.md", &page);
}

#[test]
fn every_spelling_of_a_key_means_what_the_terminal_sends() {
    let (none, ctrl, alt, shift) = (KeyModifiers::NONE, KeyModifiers::CONTROL, KeyModifiers::ALT, KeyModifiers::SHIFT);
    for (spellings, code, modifiers) in [
        ("j", KeyCode::Char('j'), none),
        ("J shift-j Shift+J", KeyCode::Char('J'), shift),
        ("é", KeyCode::Char('é'), none),
        ("-", KeyCode::Char('-'), none),
        ("+", KeyCode::Char('+'), none),
        ("ctrl-q Ctrl+Q ctrl-shift-q", KeyCode::Char('q'), ctrl),
        ("alt-- alt+-", KeyCode::Char('-'), alt),
        ("alt-+ ALT++", KeyCode::Char('+'), alt),
        ("alt-X alt-shift-x", KeyCode::Char('X'), alt | shift),
        ("ctrl-space", KeyCode::Char(' '), ctrl),
        ("ctrl-alt-delete alt+ctrl+Delete", KeyCode::Delete, ctrl | alt),
        ("shift-tab", KeyCode::BackTab, shift),
        ("f5 F5", KeyCode::F(5), none),
    ] {
        let sent = Key::from(KeyEvent::new(code, modifiers));
        spellings.split(' ').for_each(|spelling| assert_eq!(spelling.parse(), Ok(sent), "{spelling}"));
        assert_eq!(Some(sent.to_string().as_str()), spellings.split(' ').next());
    }
    for name in "up down left right pageup pagedown home end enter esc tab backspace delete insert space".split(' ') {
        assert_eq!(name.to_uppercase().parse::<Key>().unwrap().to_string(), name);
    }
    for wrong in ["", "ctrl-", "a-b", "cntl-x", "page"] {
        assert!(wrong.parse::<Key>().is_err(), "{wrong}");
    }
}
