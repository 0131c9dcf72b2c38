//! Matches the names below one level of a waveform with those below one instance. It enters only what was dumped.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::levels::{LevelId, Levels};
use super::names::{
    BodyNames, Declared, Member, block_key, block_numbers, bracketed, is_unnamed_procedural, name_ends,
};
use super::selects::Selection;
use crate::rtl::model::{BodyId, InstanceId, Model, TypeShape, Variable};
use crate::wave::{SignalId, Wave};

/// What a walk found. Whatever is seen through an interface port comes last.
#[derive(Default)]
pub struct Matches {
    pub signals: Vec<(SignalId, Selection)>,
    /// How many dumped names are those of a variable, whether or not their widths agree.
    pub namesakes: usize,
    pub instances: Vec<(InstanceId, LevelId)>,
    /// The path within its instance of each variable that the waveform spells differently from the model.
    pub respelled: Vec<(Variable, String)>,
    /// See [`super::Binding::is_renumbered`].
    pub renumbered: FxHashSet<SignalId>,
}

pub struct Walker<'a> {
    pub model: &'a Model,
    pub wave: &'a Wave,
    pub levels: &'a Levels<'a>,
    names: FxHashMap<BodyId, Rc<BodyNames<'a>>>,
}

/// A dumped name whose key a body declares.
struct Sighting<'n, 'a> {
    key: &'n str,
    members: &'n [Member<'a>],
    /// Its path within the instance, as dumped.
    spelling: String,
    dumped: Dumped,
    /// The indices after the declared name.
    selects: String,
}

#[derive(Clone, Copy)]
enum Dumped {
    Signal(SignalId),
    Level(LevelId),
}

impl<'a> Walker<'a> {
    pub fn new(model: &'a Model, wave: &'a Wave, levels: &'a Levels<'a>) -> Walker<'a> {
        Walker { model, wave, levels, names: FxHashMap::default() }
    }

    pub fn names(&mut self, instance: InstanceId) -> Rc<BodyNames<'a>> {
        let names = self.names.entry(self.model.instantiation(instance).body);
        names.or_insert_with(|| Rc::new(BodyNames::of(self.model, instance))).clone()
    }

    pub fn walk(&mut self, starts: impl IntoIterator<Item = (InstanceId, LevelId)>) -> Matches {
        let (mut matches, mut waiting, mut views) = (Matches::default(), VecDeque::from_iter(starts), Vec::new());
        while let Some((instance, level)) = waiting.pop_front().or_else(|| views.pop()) {
            matches.instances.push((instance, level));
            let names = self.names(instance);
            let sightings = self.sightings(&names, level);
            for (sighting, member) in paired(&names, &sightings) {
                match (member.declared, sighting.dumped) {
                    (Declared::Var(var), dumped) => {
                        let (variable, before) = (Variable { instance, var }, matches.signals.len());
                        self.bind(variable, dumped, sighting.selects.clone(), &mut matches);
                        matches.namesakes += 1;
                        if sighting.spelling != member.name && matches.signals.len() > before {
                            matches.respelled.push((variable, sighting.spelling.clone()));
                        }
                    }
                    (declared, Dumped::Level(level)) if sighting.selects.is_empty() => {
                        let inner = member.instance(self.model, instance).map(|inner| (inner, level));
                        if declared == Declared::InterfacePort { views.extend(inner) } else { waiting.extend(inner) }
                    }
                    _ => {}
                }
            }
        }
        matches
    }

    /// Looks through the blocks of the instance at `level`.
    fn sightings<'n>(&self, names: &'n BodyNames<'a>, level: LevelId) -> Vec<Sighting<'n, 'a>> {
        let (mut found, mut blocks) = (Vec::new(), vec![(level, String::new(), String::new())]);
        while let Some((block, spelling, key)) = blocks.pop() {
            let block = &self.levels.0[block];
            let inner = block.children.iter().map(|&child| (child, &self.levels.0[child])).filter(|it| it.1.size > 0);
            let signals = block.signals.iter().map(|&(signal, name)| (Dumped::Signal(signal), name));
            for (dumped, name) in signals.chain(inner.map(|(id, level)| (Dumped::Level(id), level.name))) {
                let whole = key.clone() + &bracketed(name);
                let declared = name_ends(&whole[key.len()..])
                    .find_map(|end| Some((end, names.members.get_key_value(&whole[..key.len() + end])?)));
                if let Some((end, (member_key, members))) = declared {
                    let (spelling, selects) = (spelling.clone() + &name[..end], whole[key.len() + end..].to_owned());
                    found.push(Sighting { key: member_key, members, spelling, dumped, selects });
                }
                if let Dumped::Level(level) = dumped {
                    match block_key(name).map(|block| key.clone() + &block) {
                        None => blocks.push((level, format!("{spelling}{name}."), key.clone())),
                        Some(inner) if names.blocks.contains(&inner) => {
                            blocks.push((level, format!("{spelling}{name}."), inner + "."));
                        }
                        Some(_) => {}
                    }
                }
            }
        }
        found
    }

    /// Binds a signal, or all the elements and fields in a level.
    fn bind(&self, variable: Variable, dumped: Dumped, selects: String, matches: &mut Matches) {
        let mut waiting = vec![(dumped, selects)];
        while let Some((dumped, selects)) = waiting.pop() {
            match dumped {
                Dumped::Signal(signal) => self.bind_signal(variable, signal, &selects, matches),
                Dumped::Level(level) => {
                    let level = &self.levels.0[level];
                    let signals = level.signals.iter().map(|&(signal, name)| (Dumped::Signal(signal), name));
                    let inner = level.children.iter().map(|&child| (Dumped::Level(child), self.levels.0[child].name));
                    for (dumped, name) in signals.chain(inner).rev() {
                        let name = bracketed(name);
                        waiting
                            .push((dumped, format!("{selects}{}{name}", if name.starts_with('[') { "" } else { "." })));
                    }
                }
            }
        }
    }

    /// Binds `signal` to the bits that it names, if its width agrees with them.
    fn bind_signal(&self, variable: Variable, signal: SignalId, mut selects: &str, matches: &mut Matches) {
        // Some simulators write each packed dimension after the name.
        while let Some((before, _)) = selects.rsplit_once('[').filter(|(_, last)| last.contains(':')) {
            selects = before;
        }
        let (whole, agrees) = (Selection::whole(self.model, variable), |bits: &Selection| self.agrees(signal, bits));
        if let Some(bits) = whole.narrowed(self.model, selects).ok().filter(agrees) {
            matches.signals.push((signal, bits));
        } else if self.wave.is_from_icarus()
            && let Some(Ok(number)) = selects.strip_prefix('[').and_then(|it| it.strip_suffix(']')).map(str::parse)
            && let Some(word) = whole.nth_word(self.model, number).filter(agrees)
        {
            matches.signals.push((signal, word));
            matches.renumbered.insert(signal);
        }
    }

    fn agrees(&self, signal: SignalId, selection: &Selection) -> bool {
        let (Some(ty), width) = (selection.ty.map(|ty| self.model.ty(ty)), self.wave.width(signal)) else {
            return false;
        };
        match ty.shape {
            TypeShape::Other => true,
            TypeShape::Real => width == 0,
            // Bits that were dumped one by one, and from the right, would be read in reverse.
            TypeShape::Array { left, right, .. }
                if self.wave.hierarchy().parts(signal).len() > 1
                    && u64::from(left.abs_diff(right)) + 1 == ty.width
                    && self.wave.select(signal).is_some_and(|own| (own.left < own.right) != (left < right)) =>
            {
                false
            }
            _ => u64::from(width) == ty.width,
        }
    }
}

/// Gives each sighting its member. Names that differ only in their unnamed blocks are paired in order if all were dumped,
/// and otherwise by their exact spelling.
fn paired<'s, 'n, 'a>(
    names: &BodyNames,
    sightings: &'s [Sighting<'n, 'a>],
) -> impl Iterator<Item = (&'s Sighting<'n, 'a>, &'n Member<'a>)> {
    let is_local = |it: &Sighting| it.spelling.split('.').any(is_unnamed_procedural) && names.locals.contains(it.key);
    let sightings: Vec<_> = sightings.iter().filter(|sighting| !is_local(sighting)).collect();
    let mut spellings = FxHashMap::<&str, Vec<&str>>::default();
    for sighting in &sightings {
        let known = spellings.entry(sighting.key).or_default();
        if !known.contains(&sighting.spelling.as_str()) {
            known.push(&sighting.spelling);
        }
    }
    for known in spellings.values_mut() {
        known.sort_by_cached_key(|spelling| block_numbers(spelling));
    }
    sightings.into_iter().filter_map(move |sighting| {
        let (known, members) = (&spellings[sighting.key], sighting.members);
        let member = if known.len() == members.len() {
            members.get(known.iter().position(|&spelling| spelling == sighting.spelling)?)
        } else {
            members.iter().find(|member| bracketed(member.name) == bracketed(&sighting.spelling))
        };
        Some((sighting, member?))
    })
}
