//! Binds the RTL to one waveform: finds the design's scope, and the signal that holds each of its variables.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Design, DesignError, Direction, VarId};
use crate::wave::{SignalId, Wave, split_path};

/// This many variables vote on where the design is.
const MAX_VOTERS: usize = 4000;
/// Each variable votes for at most this many signals that have its name.
const MAX_NAMESAKES: usize = 1000;
/// Any two designs share a clock and a reset, so two votes prove nothing.
const MIN_VOTES: usize = 3;

/// A variable, or one element (counted from 0) of an array that is dumped element by element.
pub(crate) type VarElement = (VarId, Option<u128>);

/// A design, and where its variables are in one waveform.
#[derive(Debug)]
pub struct BoundDesign {
    design: Arc<Design>,
    module: String,
    /// How the normalised names of the design's signals start.
    prefix: String,
    was_named: bool,
    signals: FxHashMap<VarElement, SignalId>,
    variables: FxHashMap<String, VarElement>,
    inputs: FxHashSet<VarId>,
}

impl BoundDesign {
    /// `dut` is the design's scope as the user typed it. Without it, the scope that fits best is taken.
    pub fn new(design: Arc<Design>, wave: &Wave, dut: Option<&str>) -> Result<BoundDesign, DesignError> {
        BoundDesign::among(design, wave, wave.signals().collect(), dut, [])
    }

    /// Binds only `candidates`. Of several instances that fit equally well, it takes the one that contains the earliest
    /// of the `preferred` signals, which come with a time and in time order.
    pub(crate) fn among<'a>(
        design: Arc<Design>,
        wave: &Wave,
        candidates: Vec<SignalId>,
        dut: Option<&str>,
        preferred: impl IntoIterator<Item = (&'a str, u64)>,
    ) -> Result<BoundDesign, DesignError> {
        let wanted = dut.map(|dut| wave.scope_prefix(dut)).transpose();
        let wanted = wanted.map_err(|cause| DesignError::NoInstance(cause.to_string()))?.as_deref().map(normalised);
        let names: Vec<_> = candidates.iter().map(|&signal| wave.name(signal)).collect();
        let signal_paths: Vec<_> = names.iter().map(|name| normalised(name)).collect();
        let var_paths: Vec<_> = design.vars.iter().map(|var| normalised(&var.path)).collect();
        let fits = best_fits(&var_paths, &signal_paths, wanted.as_deref());
        let Some(ScopeMatch { root, prefix, .. }) = earliest(fits, preferred) else {
            return Err(DesignError::NoInstance(match dut {
                Some(dut) => format!("no signal under {dut} is in the design; check --dut and --module"),
                None => "no scope of the waveform has the design's signals; give --module and --dut".to_owned(),
            }));
        };

        let vars: FxHashMap<_, VarId> =
            var_paths.iter().zip(0..).filter_map(|(path, id)| Some((path.strip_prefix(root)?, id))).collect();
        let outermost = || vars.iter().filter(|(path, _)| !path.contains('.')).map(|(_, &id)| id);
        let inputs = outermost().filter(|&id| design.var(id).port == Some(Direction::Input)).collect();
        let module = outermost().next().map_or(root.trim_end_matches('.'), |id| &design.var(id).module).to_owned();
        let (mut signals, mut variables) = (FxHashMap::default(), FxHashMap::default());
        for ((signal, name), path) in candidates.into_iter().zip(names).zip(&signal_paths) {
            let Some(path) = path.strip_prefix(prefix) else { continue };
            let element = || {
                let (array, index) = super::array_element(path)?;
                let var = *vars.get(array)?;
                Some((var, Some(index.checked_sub(design.var(var).first_element)?.try_into().ok()?)))
            };
            if let Some(variable) = vars.get(path).map(|&var| (var, None)).or_else(element) {
                signals.insert(variable, signal);
                variables.insert(name, variable);
            }
        }
        let (prefix, was_named) = (prefix.to_owned(), dut.is_some());
        Ok(BoundDesign { design, module, prefix, was_named, signals, variables, inputs })
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The outermost module that was bound.
    pub fn module(&self) -> &str {
        &self.module
    }

    /// The dotted path of that module's instance. It is empty at the top level.
    pub fn scope(&self) -> &str {
        self.prefix.trim_end_matches('.')
    }

    /// Says where the design was found, unless the user named the place.
    pub(crate) fn found_note(&self) -> Option<String> {
        let place = if self.prefix.is_empty() { "the top level" } else { self.scope() };
        (!self.was_named).then(|| format!("Found module {} at {place}.", self.module()))
    }

    pub(crate) fn signal(&self, variable: VarElement) -> Option<SignalId> {
        self.signals.get(&variable).copied()
    }

    /// The variable that the signal with this full name holds.
    pub(crate) fn variable(&self, name: &str) -> Option<VarElement> {
        self.variables.get(name).copied()
    }

    /// Whether the signal with this full name lies within the design's scope.
    pub(crate) fn contains(&self, name: &str) -> bool {
        normalised(name).starts_with(&self.prefix)
    }

    /// Whether `var` is an input of the outermost module.
    pub(crate) fn is_input(&self, var: VarId) -> bool {
        self.inputs.contains(&var)
    }

    /// The dumped signals that `vars` are computed from, and the undumped variables on the way to them.
    pub(crate) fn dumped_fan_in(&self, mut vars: Vec<VarId>) -> (Vec<SignalId>, Vec<VarId>) {
        let (mut seen, mut dumped, mut undumped) = (FxHashSet::default(), Vec::new(), Vec::new());
        let mut next = 0;
        while let Some(&var) = vars.get(next) {
            for read in self.design.drivers(var).into_iter().filter(|read| seen.insert(read.var)) {
                if let Some(signal) = self.signal((read.var, None)) {
                    dumped.push(signal);
                } else {
                    dumped.extend((0..).map_while(|element| self.signal((read.var, Some(element)))));
                    undumped.push(read.var);
                    vars.push(read.var);
                }
            }
            next += 1;
        }
        (dumped, undumped)
    }
}

/// An instance of the RTL and a scope of the waveform that may be the same, by how the paths below each start.
struct ScopeMatch<'a> {
    root: &'a str,
    prefix: &'a str,
    votes: usize,
}

/// Each variable votes for the outermost instance and scope below which its path and a signal's are the same. The fits
/// within 5% of the best are returned. With `wanted`, only that prefix counts.
fn best_fits<'a>(var_paths: &'a [String], signal_paths: &'a [String], wanted: Option<&str>) -> Vec<ScopeMatch<'a>> {
    let mut by_leaf = FxHashMap::<&str, Vec<&str>>::default();
    for name in signal_paths.iter().filter(|name| wanted.is_none_or(|prefix| name.starts_with(prefix))) {
        by_leaf.entry(split_path(name).1).or_default().push(name);
    }
    let mut votes = FxHashMap::<(&str, &str), usize>::default();
    for path in var_paths.iter().step_by(var_paths.len().div_ceil(MAX_VOTERS).max(1)) {
        let below_top = path.split_once('.').map_or("", |(_, rest)| rest);
        for name in by_leaf.get(split_path(path).1).into_iter().flatten().take(MAX_NAMESAKES) {
            let below_dut = &name[wanted.map_or(0, str::len)..];
            let shared = below_top.rsplit('.').zip(below_dut.rsplit('.')).take_while(|(ours, theirs)| ours == theirs);
            let length = shared.map(|(level, _)| level.len() + 1).sum::<usize>().saturating_sub(1);
            if wanted.is_none() || length == below_dut.len() {
                *votes.entry((&path[..path.len() - length], &name[..name.len() - length])).or_default() += 1;
            }
        }
    }
    let most = votes.values().copied().max().unwrap_or(0);
    votes.retain(|_, &mut count| count * 20 >= most * 19 && count >= MIN_VOTES.min(var_paths.len()));
    votes.into_iter().map(|((root, prefix), votes)| ScopeMatch { root, prefix, votes }).collect()
}

fn earliest<'a, 'b>(
    fits: Vec<ScopeMatch<'a>>,
    preferred: impl IntoIterator<Item = (&'b str, u64)>,
) -> Option<ScopeMatch<'a>> {
    let mut times: FxHashMap<_, _> = fits.iter().map(|fit| (fit.prefix, u64::MAX)).collect();
    for (name, time) in preferred {
        let name = normalised(name);
        for end in [0].into_iter().chain(name.match_indices('.').map(|(dot, _)| dot + 1)) {
            if let Some(first) = times.get_mut(&name[..end]) {
                *first = time.min(*first);
            }
        }
    }
    fits.into_iter().min_by_key(|fit| (times[fit.prefix], Reverse(fit.votes), fit.prefix, fit.root))
}

/// Drops the scopes of unnamed generate blocks, which simulators number differently or leave out.
fn normalised(name: &str) -> String {
    let is_unnamed =
        |scope: &&str| scope.strip_prefix("genblk").is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_digit()));
    name.split('.').filter(|scope| !is_unnamed(scope)).collect::<Vec<_>>().join(".")
}
