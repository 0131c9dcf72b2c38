//! Binds the elaborated design to one waveform: where the design is, and which signals hold each variable.
//!
//! `levels` and `names` put both sides in one spelling. `walk` matches them from a given start, `locate` chooses that
//! start, and `leftovers` says what did not match. `typed` and `selects` go between names and bits.
//! `as_simulated` loads the design with the parameters that the waveform records.

mod as_simulated;
mod leftovers;
mod levels;
mod locate;
mod names;
mod selects;
mod typed;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use selects::{Dimension, Selection};

use super::model::{InstanceId, Model, TypeId, Variable};
use super::{DesignError, DesignOptions};
use crate::wave::{SignalId, Wave};
use levels::{LevelId, Levels};
use locate::Fit;
use walk::Walker;

/// A dumped signal, and the bits of a variable that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub signal: SignalId,
    pub low: u64,
    pub width: u64,
}

#[derive(Debug)]
pub struct Binding {
    model: Arc<Model>,
    root: InstanceId,
    rivals: Vec<String>,
    /// The path of each instance that the waveform has.
    scopes: FxHashMap<InstanceId, String>,
    /// The path within its instance of each variable that the waveform spells differently from the model.
    respelled: FxHashMap<Variable, String>,
    renumbered: FxHashSet<SignalId>,
    selections: FxHashMap<SignalId, Selection>,
    pieces: FxHashMap<Variable, Vec<Piece>>,
    dumped: FxHashSet<InstanceId>,
    unbound: Vec<SignalId>,
    dumped_params: Vec<String>,
}

impl Binding {
    /// Without [`DesignOptions::dut`], the scope that fits best is taken.
    pub fn new(model: Arc<Model>, wave: &Wave, options: &DesignOptions) -> Result<Binding, DesignError> {
        Binding::preferring(model, wave, options, [])
    }

    /// Of several scopes that fit equally well, takes the one that contains the earliest of the `preferred` signals,
    /// which come with a time.
    pub fn preferring<'a>(
        model: Arc<Model>,
        wave: &Wave,
        options: &DesignOptions,
        preferred: impl IntoIterator<Item = (&'a str, u64)>,
    ) -> Result<Binding, DesignError> {
        let levels = Levels::of(wave);
        let mut walker = Walker::new(&model, wave, &levels);
        let dut = options.dut.as_deref().map(|dut| named_level(wave, &levels, dut)).transpose()?;
        let fits = walker.locate(options.module.as_deref(), dut);
        let Some(fit) = earliest(fits.clone(), &levels, preferred) else {
            return Err(match &options.dut {
                Some(dut) => nothing_under(dut),
                None => DesignError::NoInstance(
                    "no scope of the waveform has the design's signals; give --module and --dut".to_owned(),
                ),
            });
        };
        let is_rival = |other: &&Fit| {
            let is_nested = |outer, inner| levels.ancestry(inner).any(|level| level == outer);
            other.bound == fit.bound && !is_nested(fit.level, other.level) && !is_nested(other.level, fit.level)
        };
        let rivals = fits.iter().filter(is_rival).map(|other| levels.path(other.level)).collect();
        let matches = walker.walk([(fit.instance, fit.level)].into_iter().chain(other_roots(&model, &levels, fit)));

        let (mut selections, mut pieces) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for &(signal, selection @ Selection { variable, low, width, .. }) in &matches.signals {
            if *selections.entry(signal).or_insert(selection) == selection && width > 0 {
                pieces.entry(variable).or_default().push(Piece { signal, low, width });
            }
        }
        pieces.values_mut().for_each(keep_disjoint);
        let mut dumped = FxHashSet::default();
        for selection in selections.values() {
            _ = model.ancestry(selection.variable.instance).all(|instance| dumped.insert(instance));
        }
        let unbound = walker.unbound(&matches.instances, |signal| selections.contains_key(&signal));
        // In reverse, so that the first of several names is kept.
        let scopes = matches.instances.iter().rev().map(|&(instance, level)| (instance, levels.path(level))).collect();
        let respelled = matches.respelled.into_iter().rev().collect();
        drop(walker);
        Ok(Binding {
            model,
            root: fit.instance,
            rivals,
            scopes,
            respelled,
            renumbered: matches.renumbered,
            selections,
            pieces,
            dumped,
            unbound,
            dumped_params: Vec::new(),
        })
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The outermost instance that was bound.
    pub fn root(&self) -> InstanceId {
        self.root
    }

    /// The path of the root in the waveform. It is empty at the top level.
    pub fn scope(&self) -> &str {
        &self.scopes[&self.root]
    }

    /// The other scopes that the design fits equally well.
    pub fn rivals(&self) -> &[String] {
        &self.rivals
    }

    /// The signals that hold a variable, from its lowest bit. They do not overlap, but may leave gaps. That of a real
    /// has 64 bits here and holds a number.
    pub fn pieces(&self, variable: Variable) -> &[Piece] {
        self.pieces.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// The variable that a signal holds, with the lowest bit, the width and the type of that part of it.
    pub fn part_of(&self, signal: SignalId) -> Option<(Variable, u64, u64, TypeId)> {
        let &Selection { variable, low, width, ty } = self.selections.get(&signal)?;
        Some((variable, low, width, ty?))
    }

    /// Whether it is a word of an array of several dimensions, which Icarus numbers in one row. In the RTL, its name means
    /// something else or nothing.
    pub fn is_renumbered(&self, signal: SignalId) -> bool {
        self.renumbered.contains(&signal)
    }

    /// Whether it, or an instance below it, has a dumped signal.
    pub fn is_dumped(&self, instance: InstanceId) -> bool {
        self.dumped.contains(&instance)
    }

    /// How many signals are bound.
    pub fn bound_count(&self) -> usize {
        self.selections.len()
    }

    /// The dumped signals below the scope that match nothing in the RTL, or whose width differs from the RTL's.
    pub fn unbound(&self) -> &[SignalId] {
        &self.unbound
    }

    /// The path of an instance under the waveform's own scope names, whether or not it was dumped.
    pub fn path(&self, instance: InstanceId) -> String {
        match (self.scopes.get(&instance), self.model.parent(instance)) {
            (Some(scope), _) => scope.clone(),
            (None, Some(parent)) => joined(self.path(parent), &self.model.instantiation(instance).name),
            (None, None) => self.model.path(instance),
        }
    }

    /// What a user would type for these bits, such as `tb.dut.shelf[2]`, `tb.dut.letter.slot` or `tb.dut.a[7:4]`.
    pub fn name(&self, variable: Variable, low: u64, width: u64) -> String {
        let var = self.model.var(variable);
        let name = joined(self.path(variable.instance), self.respelled.get(&variable).unwrap_or(&var.name));
        name + &selects::spelled(&self.model, var.ty, low, width).0
    }

    /// The type of the field or the element that these bits are, if they are one.
    pub fn type_of(&self, variable: Variable, low: u64, width: u64) -> Option<TypeId> {
        selects::spelled(&self.model, self.model.var(variable).ty, low, width).1
    }
}

fn joined(scope: String, name: &str) -> String {
    if scope.is_empty() { name.to_owned() } else { scope + "." + name }
}

fn nothing_under(dut: &str) -> DesignError {
    DesignError::NoInstance(format!("no signal under {dut} is in the design; check --dut and --module"))
}

fn named_level(wave: &Wave, levels: &Levels, dut: &str) -> Result<LevelId, DesignError> {
    let prefix = wave.scope_prefix(dut).map_err(|cause| DesignError::NoInstance(cause.to_string()))?;
    levels.along(&prefix).get(prefix.matches('.').count()).copied().ok_or_else(|| nothing_under(dut))
}

fn earliest<'a>(fits: Vec<Fit>, levels: &Levels, preferred: impl IntoIterator<Item = (&'a str, u64)>) -> Option<Fit> {
    let paths: Vec<_> = fits.iter().map(|fit| levels.path(fit.level)).collect();
    let mut times: FxHashMap<_, _> = paths.iter().map(|path| (path.as_str(), u64::MAX)).collect();
    for (name, time) in preferred {
        for end in [0].into_iter().chain(name.match_indices('.').map(|(dot, _)| dot)) {
            if let Some(first) = times.get_mut(&name[..end]) {
                *first = time.min(*first);
            }
        }
    }
    fits.into_iter().zip(&paths).min_by_key(|(_, path)| times[path.as_str()]).map(|(fit, _)| fit)
}

/// The packages and the other top modules. A waveform has them at its top level, or within a scope such as `TOP`.
fn other_roots(model: &Model, levels: &Levels, fit: Fit) -> Vec<(InstanceId, LevelId)> {
    let own = model.ancestry(fit.instance).last();
    let roots = model.instances().take_while(|&root| model.parent(root).is_none()).filter(|&root| Some(root) != own);
    let roots: FxHashMap<_, _> = roots.map(|root| (model.instantiation(root).name.as_str(), root)).collect();
    let around: Vec<_> = levels.ancestry(fit.level).collect();
    let outer = [0].into_iter().chain(around.last().copied().filter(|&outermost| outermost != fit.level));
    let beside = outer.flat_map(|level| &levels.0[level].children).filter(|level| !around.contains(level));
    beside.filter_map(|&level| Some((*roots.get(levels.0[level].name.trim_end_matches(':'))?, level))).collect()
}

/// Sorts the pieces. Of those that overlap, such as the members of a union, the first is kept.
fn keep_disjoint(pieces: &mut Vec<Piece>) {
    if pieces.len() > 1 {
        let mut kept = BTreeMap::<u64, Piece>::new();
        for &piece in pieces.iter() {
            let before = kept.range(..piece.low + piece.width).next_back();
            if before.is_none_or(|(_, before)| before.low + before.width <= piece.low) {
                kept.insert(piece.low, piece);
            }
        }
        *pieces = kept.into_values().collect();
    }
}
