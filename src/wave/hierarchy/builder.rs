//! Builds a [`Hierarchy`] from declarations: joins split vectors, and keeps repeated names apart.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Hierarchy, Net, NetId, Scope, ScopeId, Select, Signal, SignalId, unescaped};
use crate::base::recording::notes::RecorderNote;
use crate::base::time::Timescale;
use crate::wave::limits::{
    MAX_DECLARATIONS, MAX_DEPTH, MAX_NAME_BYTES, MAX_TOTAL_BITS, MAX_TOTAL_NAME_BYTES, MAX_WIDTH,
};
use crate::wave::{Direction, EnumTable};

/// What a file declares before its first change.
#[derive(Default)]
pub struct Declared {
    pub hierarchy: Hierarchy,
    pub timescale: Option<Timescale>,
    pub time_zero: i64,
    pub writer: Option<String>,
    pub recorder_notes: Vec<RecorderNote>,
    /// The number of declarations. Aliases and the bits of a split vector each count.
    pub count: usize,
}

impl Declared {
    pub fn is_from_icarus(&self) -> bool {
        self.writer.as_ref().is_some_and(|writer| writer.starts_with("Icarus"))
    }

    /// The amount added to each time in the file. Times are unsigned, so a negative `$timezero` is not applied.
    pub fn time_shift(&self) -> u64 {
        self.time_zero.max(0).unsigned_abs()
    }
}

pub struct Declaration<'a> {
    pub name: &'a str,
    pub select: Option<Select>,
    pub net: NetId,
    pub is_variable: bool,
    pub direction: Option<Direction>,
}

/// Until `finish`, each declaration is a signal of one net. An error is a clause, to which the caller adds the
/// position.
pub struct HierarchyBuilder {
    hierarchy: Hierarchy,
    scope_ids: FxHashMap<(ScopeId, Box<str>), ScopeId>,
    /// The open scopes, each with the length of its path.
    open_scopes: Vec<(ScopeId, usize)>,
    bits: u64,
    /// The table of the variable that is declared next.
    pub next_enum_table: Option<u16>,
}

impl HierarchyBuilder {
    pub fn new() -> HierarchyBuilder {
        let root = Scope { parent: 0, name: "".into(), is_escaped: false, module: None };
        let hierarchy = Hierarchy { scopes: vec![root], ..Hierarchy::default() };
        HierarchyBuilder {
            hierarchy,
            scope_ids: FxHashMap::default(),
            open_scopes: Vec::new(),
            bits: 0,
            next_enum_table: None,
        }
    }

    fn current_scope(&self) -> ScopeId {
        self.open_scopes.last().map_or(0, |open| open.0)
    }

    /// The length of the path of `name` in the current scope.
    fn path_length(&self, name: &str) -> Result<usize, String> {
        let length = Some(self.open_scopes.last().map_or(0, |open| open.1 + 1) + name.len());
        let too_long = || format!("a name with its scopes is longer than the limit of {} KiB", MAX_NAME_BYTES >> 10);
        length.filter(|&length| length <= MAX_NAME_BYTES).ok_or_else(too_long)
    }

    /// A scope that is opened again is the same scope, and one without a name adds no level.
    pub fn enter(&mut self, written: &str) -> Result<(), String> {
        let name = unescaped(written);
        if self.open_scopes.len() == MAX_DEPTH {
            return Err(format!("scopes nest deeper than the limit of {MAX_DEPTH}"));
        }
        let (parent, length, scopes) = (self.current_scope(), self.path_length(name)?, &mut self.hierarchy.scopes);
        if scopes.len() > MAX_DECLARATIONS {
            return Err(format!("more scopes than the limit of {MAX_DECLARATIONS}"));
        }
        let scope = match name {
            "" => parent,
            _ => *self.scope_ids.entry((parent, name.into())).or_insert_with(|| {
                scopes.push(Scope { parent, name: name.into(), is_escaped: name != written, module: None });
                scopes.len() as ScopeId - 1
            }),
        };
        self.open_scopes.push((scope, length));
        Ok(())
    }

    /// Records the module that the current scope is an instance of.
    pub fn name_module(&mut self, module: &str) {
        let scope = self.current_scope() as usize;
        self.hierarchy.scopes[scope].module = Some(unescaped(module).into());
    }

    pub fn leave(&mut self) {
        self.open_scopes.pop();
    }

    pub fn add_net(&mut self, net: Net) -> NetId {
        self.hierarchy.nets.push(net);
        self.hierarchy.nets.len() as NetId - 1
    }

    /// Records another declaration of a net. If the widths disagree, the widest is kept.
    pub fn redeclare_net(&mut self, id: NetId, net: Net) {
        let known = &mut self.hierarchy.nets[id as usize];
        if net.width() > known.width() {
            *known = net;
        }
    }

    pub fn declare(&mut self, variable: Declaration) -> Result<(), String> {
        if self.hierarchy.signals.len() == MAX_DECLARATIONS {
            return Err(format!("more variables than the limit of {MAX_DECLARATIONS}"));
        }
        if self.hierarchy.leaves.len() > MAX_TOTAL_NAME_BYTES {
            return Err(format!("the names take more than the limit of {} GiB", MAX_TOTAL_NAME_BYTES >> 30));
        }
        let Declaration { name: written, select, net, is_variable, direction } = variable;
        let name = unescaped(written);
        let is_escaped = name.len() != written.len();
        self.path_length(name)?;
        self.bits += u64::from(self.hierarchy.net_width(net));
        if self.bits > MAX_TOTAL_BITS {
            return Err(format!("the variables have more bits in all than the limit of {MAX_TOTAL_BITS}"));
        }
        let leaf = self.add_leaf(name);
        let (scope, index) = (self.current_scope(), self.hierarchy.parts.len() as u32);
        self.hierarchy.parts.push(net);
        self.hierarchy.signals.push(Signal {
            scope,
            leaf,
            parts: index..index + 1,
            is_variable,
            is_escaped,
            direction,
            select,
            enum_table: self.next_enum_table.take(),
        });
        Ok(())
    }

    /// Returns the table's index, unless there are too many to keep.
    pub fn add_enum_table(&mut self, table: EnumTable) -> Option<u16> {
        let index = u16::try_from(self.hierarchy.enum_tables.len()).ok()?;
        self.hierarchy.enum_tables.push(table.into());
        Some(index)
    }

    fn add_leaf(&mut self, name: &str) -> Range<u32> {
        let start = self.hierarchy.leaves.len() as u32;
        self.hierarchy.leaves.push_str(name);
        start..self.hierarchy.leaves.len() as u32
    }

    pub fn finish(mut self, declared: &mut Declared) {
        declared.count = self.hierarchy.signals.len();
        let (mut is_dropped, mut apart) = (vec![false; declared.count], Vec::new());
        for mut group in self.unsettled_groups() {
            let (Hierarchy { signals, parts, .. }, mut seen) = (&self.hierarchy, FxHashSet::default());
            group.retain(|&index| {
                is_dropped[index] = !seen.insert((signals[index].select, parts[index]));
                !is_dropped[index]
            });
            match self.as_vector(&group) {
                Some(slices) => {
                    group[1..].iter().for_each(|&index| is_dropped[index] = true);
                    self.join(group[0], &slices);
                }
                None => apart.extend(group),
            }
        }
        self.name_apart(&apart);
        let mut is_dropped = is_dropped.into_iter();
        self.hierarchy.signals.retain(|_| is_dropped.next() == Some(false));
        declared.hierarchy = self.hierarchy;
    }

    fn key(&self, index: usize) -> (ScopeId, &str) {
        (self.hierarchy.signals[index].scope, self.hierarchy.leaf(SignalId(index as u32)))
    }

    /// The declarations of each name that has several, or that is one bit of something larger, in order.
    fn unsettled_groups(&self) -> Vec<Vec<usize>> {
        let signals = &self.hierarchy.signals;
        // Scopes are handled one at a time, so that the table of names stays in the cache.
        let mut runs = Vec::new();
        for run in signals.chunk_by(|a, b| a.scope == b.scope) {
            runs.push((run[0].scope, run[0].parts.start as usize, run.len()));
        }
        runs.sort_unstable();
        let mut groups = BTreeMap::new();
        for runs in runs.chunk_by(|a, b| a.0 == b.0) {
            let count = runs.iter().map(|run| run.2).sum();
            let mut firsts = FxHashMap::with_capacity_and_hasher(count, Default::default());
            for index in runs.iter().flat_map(|&(_, start, count)| start..start + count) {
                let first = *firsts.entry(self.key(index).1).or_insert(index);
                if first != index {
                    groups.entry(first).or_insert_with(|| vec![first]).push(index);
                } else if is_lone_bit(&signals[index]) {
                    groups.insert(first, vec![first]);
                }
            }
        }
        groups.into_values().collect()
    }

    /// Orders the declarations of one name from the most significant, if together they make one vector.
    fn as_vector(&self, group: &[usize]) -> Option<Vec<usize>> {
        let Hierarchy { nets, signals, parts, .. } = &self.hierarchy;
        if let &[only] = group {
            return (!is_lone_bit(&signals[only])).then(|| vec![only]);
        }
        let bits = |&index: &usize| {
            let Select { left, right } = signals[index].select?;
            let (width, net) = (left.abs_diff(right).checked_add(1)?, nets[parts[index] as usize]);
            let ends = (i64::from(left.min(right)), i64::from(left.max(right)));
            (net == Net::Bits(width) || net == Net::Slice(width)).then_some((ends, index))
        };
        let mut slices = group.iter().map(bits).collect::<Option<Vec<_>>>()?;
        // Simulators write the slices from the left, so indices that count up mean a vector such as `[0:7]`.
        let counts_up = slices.is_sorted();
        slices.sort_unstable();
        let width = slices[slices.len() - 1].0.1 - slices[0].0.0 + 1;
        if width > i64::from(MAX_WIDTH) || slices.windows(2).any(|two| two[0].0.1 + 1 != two[1].0.0) {
            return None;
        }
        Some(if counts_up { group.to_vec() } else { slices.iter().rev().map(|slice| slice.1).collect() })
    }

    /// Replaces the signal at `index` with the vector that `slices` make.
    fn join(&mut self, index: usize, slices: &[usize]) {
        let Hierarchy { nets, signals, parts, .. } = &mut self.hierarchy;
        let &[first, .., last] = slices else { return };
        let start = parts.len() as u32;
        for &slice in slices {
            let net = parts[slice];
            nets[net as usize] = Net::Slice(nets[net as usize].width());
            parts.push(net);
        }
        let ends = signals[first].select.zip(signals[last].select);
        let select = ends.map(|(first, last)| Select { left: first.left, right: last.right });
        signals[index] = Signal { parts: start..parts.len() as u32, select, ..signals[first].clone() };
    }

    /// Appends its bit index to the name of each of these signals, and a number if the name is still not unique.
    fn name_apart(&mut self, indices: &[usize]) {
        if indices.is_empty() {
            return;
        }
        let all = (0..self.hierarchy.signals.len()).map(|index| self.key(index));
        let indexed: FxHashSet<_> = all.filter(|(_, name)| name.ends_with(']')).collect();
        let mut uses = FxHashMap::default();
        let rename = |&index: &usize| {
            let (scope, name) = self.key(index);
            let bit = self.hierarchy.signals[index].select.filter(|select| select.left == select.right);
            let name = bit.map_or_else(|| name.to_owned(), |bit| format!("{name}[{}]", bit.left));
            let is_taken = bit.is_some() && indexed.contains(&(scope, name.as_str()));
            let uses = uses.entry((scope, name.clone())).or_insert(u32::from(is_taken));
            *uses += 1;
            (index, if *uses > 1 { format!("{name}#{uses}") } else { name })
        };
        for (index, name) in indices.iter().map(rename).collect::<Vec<_>>() {
            self.hierarchy.signals[index].leaf = self.add_leaf(&name);
        }
    }
}

/// `d [3]` is not all of `d`.
fn is_lone_bit(signal: &Signal) -> bool {
    signal.select.is_some_and(|select| select.left == select.right && select.left != 0)
}

pub fn checked_width(width: u64) -> Result<u32, String> {
    let checked = u32::try_from(width).ok().filter(|&width| width <= MAX_WIDTH);
    checked.ok_or_else(|| format!("a width of {width} is past the limit of {MAX_WIDTH} bits"))
}
