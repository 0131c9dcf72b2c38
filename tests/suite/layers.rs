//! Imports point one way, as `docs/architecture.md` says.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top down. Modules on one level do not use each other.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["tui"],
    &["report"],
    &["session"],
    &["noise", "replay"],
    &["triage"],
    &["run"],
    &["rules", "fingerprint"],
    &["txn", "cause"],
    &["compare", "metrics", "rtl"],
    &["wave", "log"],
    &["sim"],
    &["config"],
    &["io"],
    &["base"],
];
const OWNED_CRATES: [(&str, &str); 3] = [("ratatui::", "tui"), ("crossterm::", "tui"), ("clap::", "cli")];
const MOST_FILES_IN_A_FOLDER: usize = 19;

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The top-level modules that `text` names. `depth` is the number of `super`s that lead from it to the crate's root.
fn modules_used(text: &str, depth: usize) -> BTreeSet<String> {
    let root = Regex::new(&format!(r"(?:\bcrate::|(?:^|[^:\w])(?:super::){{{depth}}})(\{{|\w+)")).unwrap();
    let mut used = BTreeSet::new();
    for found in root.captures_iter(text) {
        let first = found.get(1).unwrap();
        if first.as_str() != "{" {
            used.insert(first.as_str().to_owned());
            continue;
        }
        let (mut nesting, mut outermost) = (1, String::new());
        for character in text[first.end()..].chars() {
            match character {
                '{' => nesting += 1,
                '}' if nesting == 1 => break,
                '}' => nesting -= 1,
                _ if nesting == 1 => outermost.push(character),
                _ => {}
            }
        }
        used.extend(outermost.split(',').map(|path| path.split("::").next().unwrap().trim().to_owned()));
    }
    used
}

#[test]
fn every_way_of_importing_a_module_is_seen() {
    let text =
        "use crate::{a, b::{x, y},\n c::Z};\nuse super::super::d;\nuse super::sibling;\nfn f() { crate::e::g() }";
    assert_eq!(Vec::from_iter(modules_used(text, 2)), ["a", "b", "c", "d", "e"]);
}

#[test]
fn every_module_has_a_layer() {
    let names = entries(Path::new("src")).into_iter().map(|path| path.file_stem().unwrap().display().to_string());
    let on_disk: BTreeSet<String> = names.filter(|name| name != "lib" && name != "main").collect();
    assert_eq!(on_disk, LAYERS.concat().into_iter().map(str::to_owned).collect());
}

#[test]
fn no_module_reaches_up_or_uses_another_front_ends_crate() {
    let mut faults = Vec::new();
    for (level, modules) in LAYERS.iter().enumerate() {
        for module in *modules {
            let above: Vec<&str> = LAYERS[..=level].concat().into_iter().filter(|other| other != module).collect();
            for path in sources(&Path::new("src").join(module)) {
                let text = std::fs::read_to_string(&path).unwrap();
                let depth = path.components().count() - 1 - usize::from(path.ends_with("mod.rs"));
                let used = modules_used(&text, depth);
                let layers = above.iter().filter(|other| used.contains(**other));
                let crates = OWNED_CRATES.iter().filter(|(name, owner)| owner != module && text.contains(name));
                faults.extend(layers.chain(crates.map(|(name, _)| name)).map(|name| format!("{path:?}: {name}")));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn no_folder_is_a_long_flat_list() {
    let folders: BTreeSet<PathBuf> =
        sources(Path::new("src")).iter().map(|path| path.parent().unwrap().into()).collect();
    let files_in = |folder: &Path| entries(folder).iter().filter(|path| path.is_file()).count();
    let crowded: Vec<&PathBuf> = folders.iter().filter(|folder| files_in(folder) > MOST_FILES_IN_A_FOLDER).collect();
    assert_eq!(crowded, Vec::<&PathBuf>::new());
}
