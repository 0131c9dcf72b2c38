//! Fits a list to a run in which the design lies elsewhere, as under another testbench or simulator.
//!
//! The whole list moves as one. A signal that is missing is never replaced by a namesake from another scope.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ListItem, ListRow, LoadedList, SignalList};
use crate::io::Progress;
use crate::session::{RowBasis, RowSource, SessionError, split_range, with_names};
use crate::wave::{dotted_path, outwards, split_path};

/// So many names are enough to find the design by.
const MOST_VOTERS: usize = 200;
/// Any two designs share a few names such as `clk`. Unless the list says where its design was, one name in this many
/// must be found.
const NAMES_PER_VOTE: usize = 5;

/// What the list had in the scope `old`, the run has in `new`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Move {
    old: String,
    new: String,
}

impl Move {
    fn apply(&self, name: &str) -> Option<String> {
        Some(joined(&self.new, below(name, &self.old)?))
    }
}

impl RowBasis {
    /// Where the design under test is, or is likely to be.
    pub(in crate::session) fn design_scope(&self, progress: &Progress) -> Result<String, SessionError> {
        // A module with no ports is the testbench.
        match self.binding.as_ref().filter(|it| !it.model().contents(it.root()).ports.is_empty()) {
            Some(binding) => Ok(binding.scope().to_owned()),
            None => {
                Ok(self.wave().hierarchy().scope_path(self.wave().likeliest_dut(&self.wave().directions(progress)?)))
            }
        }
    }

    /// The `rows` of another run, or none if this run has none of their signals.
    pub fn inherited(&self, rows: Vec<ListRow>) -> Vec<ListRow> {
        let list = SignalList { design: None, rows: self.fitted(SignalList { design: None, rows }).rows };
        if self.votes(&list).contains_key(&Move::default()) { list.rows } else { Vec::new() }
    }

    pub(super) fn fitted(&self, mut list: SignalList) -> LoadedList {
        let Some(found) = self.best_move(&list) else { return LoadedList { rows: list.rows, ..LoadedList::default() } };
        // The testbench's own signals may still be beside the design.
        let beside = Move { old: split_path(&found.old).0.to_owned(), new: split_path(&found.new).0.to_owned() };
        let is_dumped = |name: &String| stems(name).any(|stem| self.wave().find(stem).is_some());
        let moved = |name: &str| {
            found.apply(name).or_else(|| beside.apply(name).filter(is_dumped)).unwrap_or_else(|| name.to_owned())
        };
        for row in &mut list.rows {
            match &mut row.item {
                ListItem::Wave(RowSource::Signal(name)) => *name = moved(name),
                ListItem::Wave(RowSource::Expression { text, scope }) => {
                    // Its relative names move with its scope. With nothing to take off, all of them do.
                    if !found.old.is_empty() {
                        *text = with_names(text, |name| found.apply(name).unwrap_or_else(|| name.to_owned()));
                    }
                    *scope = found.apply(scope).unwrap_or_else(|| scope.clone());
                }
                // The group of a scope is named by its path.
                ListItem::Group(name) if found.old.contains('.') => {
                    *name = found.apply(name).unwrap_or_else(|| name.clone())
                }
                ListItem::Group(_) => {}
            }
        }
        let note = match (found.old.as_str(), found.new.as_str()) {
            ("", new) => format!("its names are found in {new}"),
            (old, "") => format!("its names are found without {old}"),
            (old, new) => format!("its {old} is {new} here"),
        };
        LoadedList { rows: list.rows, notes: vec![note], ..LoadedList::default() }
    }

    /// `None` if the names are best left as they are.
    fn best_move(&self, list: &SignalList) -> Option<Move> {
        let (votes, hierarchy) = (self.votes(list), self.wave().hierarchy());
        let unmoved = votes.get(&Move::default()).map_or(0, FxHashSet::len);
        if votes.is_empty() {
            return None;
        }
        let design = self.design_scope(&Progress::default()).unwrap_or_default();
        let is_scope = |path: &str| self.wave().scope(path).is_ok_and(|scope| hierarchy.scope_path(scope) == path);
        let holds_design = |scope: &str| below(&design, scope).is_some();
        // An instance that this run lacks must not be taken for the one beside it.
        let is_plausible = |Move { old, new }: &Move| {
            old.is_empty()
                || list.design.as_ref() == Some(old)
                || !is_scope(old) && (holds_design(new) || !outwards(old).any(is_scope))
        };
        let listed = list.rows.iter().take(MOST_VOTERS).filter_map(ListRow::source).count();
        let is_convincing = |it: &Move, votes: usize| {
            votes > 2 * unmoved && (votes * NAMES_PER_VOTE >= listed || list.design.as_ref() == Some(&it.old))
        };
        let mut moves: Vec<_> =
            votes.iter().filter(|(it, voters)| it.old != it.new && is_convincing(it, voters.len())).collect();
        moves.sort_by_cached_key(|&(it, voters)| {
            let leads_to_design = holds_design(&it.new) || below(&it.new, &design).is_some();
            (Reverse((voters.len(), leads_to_design)), it.old.len(), it.new != design, it.new.len(), it)
        });
        moves.into_iter().map(|(it, _)| it).find(|it| is_plausible(it)).cloned()
    }

    /// For each move, the names of the list that it would lead to a dumped signal.
    fn votes(&self, list: &SignalList) -> FxHashMap<Move, FxHashSet<usize>> {
        let mut names = Vec::new();
        for row in list.rows.iter().take(MOST_VOTERS) {
            match row.source() {
                Some(RowSource::Signal(name)) => names.push(dotted_path(name)),
                Some(RowSource::Expression { text, scope }) => {
                    with_names(text, |name| {
                        names.push(joined(scope, name));
                        String::new()
                    });
                }
                None => {}
            }
        }
        let mut by_leaf = FxHashMap::<&str, Vec<(usize, &str)>>::default();
        for (voter, name) in names.iter().enumerate() {
            for (scope, leaf) in stems(name).map(split_path) {
                by_leaf.entry(leaf).or_default().push((voter, scope));
            }
        }
        let (hierarchy, mut votes) = (self.wave().hierarchy(), FxHashMap::<_, FxHashSet<_>>::default());
        if by_leaf.is_empty() {
            return votes;
        }
        for signal in self.wave().signals() {
            let Some(voters) = by_leaf.get(hierarchy.leaf(signal)) else { continue };
            let found_in = hierarchy.scope_path(hierarchy.scope_of(signal));
            for &(voter, listed_in) in voters {
                let (mut old, mut new) = (listed_in, found_in.as_str());
                loop {
                    votes.entry(Move { old: old.to_owned(), new: new.to_owned() }).or_default().insert(voter);
                    if old.is_empty() || split_path(old).1 != split_path(new).1 {
                        break;
                    }
                    (old, new) = (split_path(old).0, split_path(new).0);
                }
            }
        }
        votes
    }

    /// GTKWave names a vector with its range. Without that it is the signal itself, with its type.
    pub(super) fn drop_whole_ranges(&self, rows: &mut Vec<ListRow>) {
        let ranges: Vec<_> = rows.iter().map(|row| split_range(row.signal_name()?)).collect();
        let wholes = self.wave().find_each(&ranges.iter().map(|range| Some((*range)?.0)).collect::<Vec<_>>());
        let covers = |(range, whole): (Option<(&str, i64, i64)>, Option<_>)| {
            let ((_, left, right), whole) = range.zip(whole)?;
            // It calls a real a vector of 64 bits.
            let width = Some(self.wave().width(whole)).filter(|&width| width > 0).unwrap_or(u64::BITS);
            (left.abs_diff(right) + 1 == u64::from(width)).then(|| self.wave().name(whole))
        };
        let names: Vec<_> = ranges.into_iter().zip(wholes).map(covers).collect();
        for (row, name) in rows.iter_mut().zip(names) {
            if let Some(name) = name {
                row.item = ListItem::Wave(RowSource::Signal(name));
            }
        }
        // dvlens's own export names a variable both with its range and without.
        rows.dedup_by(|later, earlier| later.signal_name().is_some() && later == earlier);
    }
}

/// `name`, and what it is without its last selects and fields. A dump may have any of them.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    [name].into_iter().chain(name.rmatch_indices(['[', '.']).map(|(end, _)| &name[..end]))
}

/// The rest of `name`, if it is `scope` or lies in it.
pub(super) fn below<'a>(name: &'a str, scope: &str) -> Option<&'a str> {
    let rest = name.strip_prefix(scope)?;
    if scope.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

pub(super) fn joined(scope: &str, name: &str) -> String {
    if scope.is_empty() || name.is_empty() { format!("{scope}{name}") } else { format!("{scope}.{name}") }
}
