//! Normalises the path of the component that reported a failure.

use super::tokens::has_part;
use super::wording::without_numbers;
use crate::log::Glob;

/// The names of components, such as a purchased VIP, whose internals the user cannot fix.
pub type LibraryRoots = [Glob];

const ROOTS: [&str; 4] = ["uvm_test_top.", "TOP.", "$root.", "\\"];
const OBSERVERS: &[&str] = &[
    "agent",
    "agt",
    "agents",
    "vip",
    "uvc",
    "mon",
    "monitor",
    "chk",
    "check",
    "checker",
    "checks",
    "sb",
    "scb",
    "scoreboard",
    "drv",
    "driver",
    "sqr",
    "sequencer",
    "sva",
    "assertions",
    "predictor",
];

/// `path` up to and including the first library root in it.
pub fn cut_at_library<'a>(path: &'a str, library_roots: &LibraryRoots) -> &'a str {
    let mut end = 0;
    for name in path.split(['.', '/']).take_while(|_| !library_roots.is_empty()) {
        end += name.len() + 1;
        let stem = name.split('[').next().unwrap_or(name);
        if library_roots.iter().any(|root| root.matches(stem.as_bytes())) {
            return &path[..end - 1];
        }
    }
    path
}

/// The path without the test's own name, its sequence and its indices, cut after the first library root in it.
pub fn component(printed: &str, library_roots: &LibraryRoots) -> String {
    let path = printed.split("@@").next().unwrap_or_default().trim().trim_start_matches('/');
    let path =
        ROOTS.iter().fold(cut_at_library(path, library_roots), |path, root| path.strip_prefix(root).unwrap_or(path));
    let mut names = Vec::new();
    let mut rest = path.split(['.', '/']).peekable();
    while let Some(name) = rest.next() {
        let (stem, index) = name.split_once('[').map_or((name, ""), |(stem, _)| (stem, "[*]"));
        // `agent2` is an instance like `agent[2]`, but `assert_2` is another check than `assert_1`.
        let is_instance = rest.peek().is_some() || has_part(stem, OBSERVERS);
        names.push(format!("{}{index}", if is_instance { without_numbers(stem) } else { stem.into() }));
    }
    names.join(".")
}

/// The block that a component checks. This is the nearest parent that is named like an environment or has a scoreboard,
/// or else the path without the checker and its agents. `None` if the report has no path.
pub fn environment(component: &str) -> Option<&str> {
    if ["", "reporter"].contains(&component) {
        return None;
    }
    let is_named_so = |path: &str| has_part(path.rsplit('.').next().unwrap_or(path), &["env", "environment"]);
    let mut path = component;
    while let Some((parent, name)) = path.rsplit_once('.')
        && !is_named_so(path)
        && (path.len() == component.len() || has_part(name, OBSERVERS))
    {
        path = parent;
    }
    let has_scoreboard = has_part(&component[path.len()..], &["sb", "scb", "scbd", "scoreboard"]);
    let mut above = std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0));
    Some(above.find(|path| !has_scoreboard && is_named_so(path)).unwrap_or(path))
}
