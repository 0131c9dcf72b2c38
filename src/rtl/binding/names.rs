//! The names that one body declares, spelled so that every simulator's spelling finds them.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::rtl::model::{InstanceId, Model, VarId};

/// How the names start that Verilator, Icarus, VCS, Xcelium and Questa give to a procedural block without one.
const UNNAMED_BLOCKS: [&str; 7] = ["unnamedblk", "$unm_blk", "$ivl_", "unnamed$$", "unmblk", "#ublk#", "#anonblk#"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Var(VarId),
    /// The child at this position.
    Child(usize),
    InterfacePort,
}

pub struct Member<'m> {
    /// As the model has it.
    pub name: &'m str,
    pub declared: Declared,
}

pub struct BodyNames<'m> {
    /// By [`key`]. Several share a key if they differ only in unnamed blocks, and are then in the order of those.
    pub members: FxHashMap<Cow<'m, str>, Vec<Member<'m>>>,
    /// What comes before a dot in any key.
    pub blocks: FxHashSet<String>,
    /// The keys of automatic variables.
    pub locals: FxHashSet<Cow<'m, str>>,
    /// The keys of what a waveform may have though it is no variable, such as a genvar or a function.
    pub others: FxHashSet<Cow<'m, str>>,
}

impl<'m> BodyNames<'m> {
    pub fn of(model: &'m Model, instance: InstanceId) -> BodyNames<'m> {
        let (body, contents) = (model.body(instance), model.contents(instance));
        let vars = (0..).zip(&contents.vars).filter(|(_, var)| var.is_declared_here());
        let vars = vars.map(|(id, var)| (&var.name, Declared::Var(id)));
        let children = body.children.iter().enumerate().map(|(at, child)| (&child.name, Declared::Child(at)));
        // A top module holds the interfaces of its ports as children.
        let ports =
            body.interface_ports.iter().filter(|port| body.children.iter().all(|child| child.name != port.name));
        let (mut members, mut blocks) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for (name, declared) in vars.chain(children).chain(ports.map(|port| (&port.name, Declared::InterfacePort))) {
            let key = key(name);
            for (dot, _) in key.rmatch_indices('.') {
                if blocks.contains(&key[..dot]) {
                    break;
                }
                blocks.insert(key[..dot].to_owned());
            }
            members.entry(key).or_default().push(Member { name, declared });
        }
        for namesakes in members.values_mut() {
            namesakes.sort_by_cached_key(|member| block_numbers(member.name));
        }
        let locals = contents.vars.iter().filter(|var| !var.is_declared_here() && !var.is_constant());
        let others = contents.other_names.iter().map(|name| key(name)).collect();
        BodyNames { members, blocks, others, locals: locals.map(|var| key(&var.name)).collect() }
    }
}

impl Member<'_> {
    /// The instance that it names, as seen from `owner`.
    pub fn instance(&self, model: &Model, owner: InstanceId) -> Option<InstanceId> {
        match self.declared {
            Declared::Var(_) => None,
            Declared::Child(position) => model.children(owner).nth(position),
            Declared::InterfacePort => model.step(owner, self.name),
        }
    }
}

/// A path without what simulators disagree on: unnamed blocks, which they number differently or leave out, and the
/// shape of the brackets around an index.
pub fn key(path: &str) -> Cow<'_, str> {
    let Some((blocks, last)) = path.rsplit_once('.') else { return bracketed(path) };
    let mut key: String = blocks.split('.').filter_map(block_key).map(|block| block.into_owned() + ".").collect();
    key += &bracketed(last);
    key.into()
}

/// The [`key`] of one block. It is `None` if the block adds nothing to a key.
pub fn block_key(name: &str) -> Option<Cow<'_, str>> {
    let name = bracketed(name);
    match name.strip_prefix("genblk").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit())) {
        Some("") => None,
        Some(index) if index.starts_with('[') => Some(format!("genblk{index}").into()),
        _ => (!is_unnamed_procedural(&name)).then_some(name),
    }
}

pub fn is_unnamed_procedural(block: &str) -> bool {
    UNNAMED_BLOCKS.iter().any(|start| block.starts_with(start))
}

/// Turns `g(0)` into `g[0]`.
pub fn bracketed(name: &str) -> Cow<'_, str> {
    if name.contains('(') { name.replace('(', "[").replace(')', "]").into() } else { name.into() }
}

/// A name without its indices.
pub fn stem(name: &str) -> &str {
    name.split(['[', '(']).next().unwrap_or(name)
}

/// The numbers of the unnamed blocks in a path, which rise through the source in every simulator.
pub fn block_numbers(path: &str) -> Vec<u64> {
    let unnamed = path.split('.').filter(|name| name.starts_with("genblk") || is_unnamed_procedural(name));
    unnamed.filter_map(|name| stem(name).rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()).collect()
}

/// The lengths at which a declared name can end within `name`, longest first.
pub fn name_ends(name: &str) -> impl Iterator<Item = usize> {
    [name.len()].into_iter().chain(name.rmatch_indices(['[', '.']).map(|(at, _)| at)).filter(|&end| end > 0)
}
