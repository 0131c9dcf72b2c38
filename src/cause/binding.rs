//! Finds the design in the waveform, and which signal each of its variables is.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::text::counted;
use crate::compare::{Comparison, Difference, MatchId, Pair};
use crate::io::Progress;
use crate::rtl::{Design, Direction, VarId, When};
use crate::wave::WaveError;

/// This many variables vote on where the design is.
const VOTERS: usize = 4000;
/// Each for at most this many signals of its name.
const NAMESAKES: usize = 1000;
/// Any two designs share a clock and a reset.
const FEWEST_VOTES: usize = 3;

/// A variable, or one element of an array that is dumped element by element, counted from 0.
pub type Part = (VarId, Option<u128>);

pub struct Binding<'a> {
    pub design: &'a Design,
    signals: FxHashMap<Part, MatchId>,
    parts: FxHashMap<String, Part>,
    inputs: FxHashSet<VarId>,
    /// How the comparable names of the design's signals start.
    scope: String,
    /// Says where the design was found, unless the user did.
    pub note: Option<String>,
}

impl<'a> Binding<'a> {
    /// The error says why the design is not in the waveform.
    pub fn new(design: &'a Design, pair: &Pair, comparison: &Comparison, dut: Option<&str>) -> Result<Self, String> {
        let names: Vec<_> = (0..pair.signal_count() as u32).map(|id| pair.name(MatchId(id))).collect();
        let comparable_names: Vec<_> = names.iter().map(|name| comparable(name)).collect();
        let paths: Vec<_> = design.vars.iter().map(|var| comparable(&var.path)).collect();
        let (root, scope) = locate(&paths, &comparable_names, comparison, dut).ok_or_else(|| match dut {
            Some(dut) => format!("no signal under {dut} is in the design; check --dut and --module"),
            None => "no scope of the waveform has the design's signals; give --module and --dut".to_owned(),
        })?;
        let vars: FxHashMap<_, VarId> =
            paths.iter().zip(0..).filter_map(|(path, id)| Some((path.strip_prefix(root)?, id))).collect();
        let outermost = || vars.iter().filter(|(path, _)| !path.contains('.')).map(|(_, &id)| id);
        let inputs = outermost().filter(|&id| design.var(id).port == Some(Direction::Input)).collect();
        let module = outermost().next().map_or(root.trim_end_matches('.'), |id| &design.var(id).module);
        let (mut signals, mut parts) = (FxHashMap::default(), FxHashMap::default());
        for ((id, name), comparable) in (0..).map(MatchId).zip(names).zip(&comparable_names) {
            let Some(path) = comparable.strip_prefix(scope) else { continue };
            let element = || {
                let (array, index) = path.strip_suffix(']')?.rsplit_once('[')?;
                let var = *vars.get(array)?;
                let index = index.parse::<i64>().ok()?.checked_sub(design.var(var).first_element)?;
                Some((var, Some(index.try_into().ok()?)))
            };
            if let Some(part) = vars.get(path).map(|&var| (var, None)).or_else(element) {
                signals.insert(part, id);
                parts.insert(name, part);
            }
        }
        let place = scope.strip_suffix('.').unwrap_or("the top level");
        let note = dut.is_none().then(|| format!("Found module {module} at {place}."));
        Ok(Binding { design, signals, parts, inputs, scope: scope.to_owned(), note })
    }

    pub fn signal(&self, part: Part) -> Option<MatchId> {
        self.signals.get(&part).copied()
    }

    pub fn parts(&self, difference: &Difference) -> Vec<Part> {
        difference.names().filter_map(|name| self.parts.get(name).copied()).collect()
    }

    /// Whether the net lies within the design, and yet the RTL does not declare it.
    pub fn lacks(&self, difference: &Difference) -> bool {
        self.parts(difference).is_empty() && difference.names().all(|name| comparable(name).starts_with(&self.scope))
    }

    /// A sentence on the differences that the RTL lacks, if there are any.
    pub fn warning(&self, comparison: &Comparison) -> Option<String> {
        let mut lacking = comparison.differences.iter().filter(|difference| self.lacks(difference));
        let (first, count) = (&lacking.next()?.signal, counted(1 + lacking.count(), "differing signal"));
        Some(format!("The RTL lacks {count}, such as {first}; check that it has the build's --define and --param."))
    }

    /// Of a net's names, the one that is assigned and does not just pass on another's value.
    pub fn source(&self, difference: &Difference) -> Option<Part> {
        let parts = self.parts(difference);
        let is_own = |var| parts.contains(&(var, None));
        let passes_on = |&(var, _): &Part| {
            let reads_own = || {
                self.design
                    .drivers(var)
                    .iter()
                    .any(|read| read.when == When::Now && read.var != var && is_own(read.var))
            };
            (self.originals(var).any(is_own), reads_own())
        };
        parts.iter().copied().min_by_key(passes_on)
    }

    /// Whether the bench drives it, through an input of the top module.
    pub fn is_input(&self, difference: &Difference) -> bool {
        self.parts(difference).iter().any(|(var, _)| self.inputs.contains(var))
    }

    /// What `var` is a copy of, what that is a copy of, and so on.
    fn originals(&self, var: VarId) -> impl Iterator<Item = VarId> {
        self.design.with_originals(var).skip(1)
    }

    /// The comparison with the names that the RTL connects folded, each net under the name of its source.
    pub fn refold(&self, pair: &Pair, comparison: &Comparison, progress: &Progress) -> Result<Comparison, WaveError> {
        let rows = comparison.differences.iter().enumerate();
        let parts = rows.flat_map(|(row, difference)| self.parts(difference).into_iter().map(move |part| (part, row)));
        let rows: FxHashMap<Part, usize> = parts.collect();
        let link = |(&(var, _), &row)| Some([row, *self.originals(var).find_map(|var| rows.get(&(var, None)))?]);
        let mut refolded = comparison.clone();
        pair.fold_connected(&mut refolded, rows.iter().filter_map(link).collect(), progress)?;
        for difference in refolded.differences.iter_mut().filter(|difference| !difference.aliases.is_empty()) {
            let source = self.source(difference).filter(|_| !self.is_input(difference));
            let Some(id) = source.and_then(|part| self.signal(part)) else { continue };
            let name = pair.name(id);
            if let Some(alias) = difference.aliases.iter_mut().find(|alias| **alias == name) {
                std::mem::swap(alias, &mut difference.signal);
                difference.id = id;
            }
        }
        refolded.differences.sort_by(Difference::by_onset);
        Ok(refolded)
    }

    /// The dumped signals that `differences` are made from, directly or through what is not dumped.
    pub fn fan_in(&self, differences: &[Difference]) -> Vec<MatchId> {
        let sources = differences.iter().filter_map(|difference| self.source(difference));
        let (dumped, _) = self.upstream(sources.map(|(var, _)| var).collect());
        dumped
    }

    /// The dumped signals that `vars` are made from, and the variables on the way that are not dumped.
    pub fn upstream(&self, mut vars: Vec<VarId>) -> (Vec<MatchId>, Vec<VarId>) {
        let (mut seen, mut dumped, mut hidden) = (FxHashSet::default(), Vec::new(), Vec::new());
        let mut next = 0;
        while let Some(&var) = vars.get(next) {
            for read in self.design.drivers(var).into_iter().filter(|read| seen.insert(read.var)) {
                if let Some(id) = self.signal((read.var, None)) {
                    dumped.push(id);
                } else {
                    dumped.extend((0..).map_while(|element| self.signal((read.var, Some(element)))));
                    hidden.push(read.var);
                    vars.push(read.var);
                }
            }
            next += 1;
        }
        (dumped, hidden)
    }
}

/// How the design's `paths` and the waveform's `names` start where they stand for the same instance. Of the instances
/// that fit about best, it is the first to differ.
fn locate<'a>(
    paths: &'a [String],
    names: &'a [String],
    comparison: &Comparison,
    dut: Option<&str>,
) -> Option<(&'a str, &'a str)> {
    let leaf = |name: &'a str| name.rsplit('.').next().unwrap_or(name);
    let wanted = dut.map(|dut| comparable(dut) + ".");
    let mut by_leaf = FxHashMap::<&str, Vec<&str>>::default();
    for name in names.iter().filter(|name| wanted.as_ref().is_none_or(|scope| name.starts_with(scope))) {
        by_leaf.entry(leaf(name)).or_default().push(name);
    }
    let mut votes = FxHashMap::<(&str, &str), usize>::default();
    for path in paths.iter().step_by(paths.len().div_ceil(VOTERS).max(1)) {
        let below_top = path.split_once('.').map_or("", |(_, rest)| rest);
        for name in by_leaf.get(leaf(path)).into_iter().flatten().take(NAMESAKES) {
            let below_dut = &name[wanted.as_ref().map_or(0, String::len)..];
            let shared = below_top.rsplit('.').zip(below_dut.rsplit('.')).take_while(|(ours, theirs)| ours == theirs);
            let length = shared.map(|(part, _)| part.len() + 1).sum::<usize>().saturating_sub(1);
            if wanted.is_none() || length == below_dut.len() {
                *votes.entry((&path[..path.len() - length], &name[..name.len() - length])).or_default() += 1;
            }
        }
    }
    let most = *votes.values().max()?;
    // Differences are in time order, so each scope keeps its first.
    let mut firsts = FxHashMap::default();
    let differing: Vec<_> = comparison
        .differences
        .iter()
        .flat_map(|each| each.names().map(|name| (comparable(name), each.first)))
        .collect();
    for (name, first) in &differing {
        for end in [0].into_iter().chain(name.match_indices('.').map(|(dot, _)| dot + 1)) {
            firsts.entry(&name[..end]).or_insert(*first);
        }
    }
    let first_difference = |scope: &str| firsts.get(scope).copied().unwrap_or(u64::MAX);
    let best =
        votes.into_iter().filter(|&(_, count)| count * 20 >= most * 19 && count >= FEWEST_VOTES.min(paths.len()));
    let order =
        |&((root, scope), count): &((&'a str, &'a str), usize)| (first_difference(scope), Reverse(count), scope, root);
    best.min_by_key(order).map(|(starts, _)| starts)
}

/// Without the scopes of unnamed generate blocks, which simulators number differently or leave out.
fn comparable(name: &str) -> String {
    let is_unnamed =
        |scope: &&str| scope.strip_prefix("genblk").is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_digit()));
    name.split('.').filter(|scope| !is_unnamed(scope)).collect::<Vec<_>>().join(".")
}
