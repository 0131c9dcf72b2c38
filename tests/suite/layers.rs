//! Imports point one way, as `src/lib.rs` says.

use std::path::{Path, PathBuf};

/// From the top down. Modules on one level do not use each other.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["tui"],
    &["report"],
    &["workbench"],
    &["noise", "replay"],
    &["triage"],
    &["run"],
    &["rules", "fingerprint"],
    &["txn", "suspect"],
    &["diverge", "metrics", "trace", "waiver"],
    &["wave", "log", "design"],
    &["sim"],
    &["config"],
    &["input"],
    &["portable"],
];
const OWNED_CRATES: [(&str, &str); 3] = [("ratatui::", "tui"), ("crossterm::", "tui"), ("clap::", "cli")];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn no_module_reaches_up_or_uses_another_front_ends_crate() {
    let mut faults = Vec::new();
    for (level, modules) in LAYERS.iter().enumerate() {
        for module in *modules {
            let above = LAYERS[..=level].concat().into_iter().filter(|other| other != module);
            let crates = OWNED_CRATES.iter().filter(|(_, owner)| owner != module).map(|(name, _)| (*name).to_owned());
            let forbidden: Vec<String> = above.map(|other| format!("crate::{other}")).chain(crates).collect();
            for path in sources(&Path::new("src").join(module)) {
                let text = std::fs::read_to_string(&path).unwrap();
                faults.extend(
                    forbidden
                        .iter()
                        .filter(|name| text.contains(*name))
                        .map(|name| format!("{}: {name}", path.display())),
                );
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}
