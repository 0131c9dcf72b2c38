//! The names in a waveform, and the nets behind them.
//!
//! A net is what the file records changes of. A signal is a name for one net, or for several that make a vector.

pub(super) mod builder;
pub(super) mod declared_name;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Direction, EnumTable};

/// Ids count from 0, in order of declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignalId(pub u32);

pub type NetId = u32;
/// Parents come before their children, and 0 is the nameless root.
pub type ScopeId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Net {
    Bits(u32),
    /// One bit of a vector, or a run of its bits. It can hold nothing but digits.
    Slice(u32),
    /// A real or a text.
    Unsized,
    /// Any other net without a width, such as an empty string parameter. It needs no value.
    Empty,
    /// An event, which reads as 1 in the tick in which it fires and as 0 otherwise.
    Event,
}

impl Net {
    pub fn width(self) -> u32 {
        match self {
            Net::Bits(width) | Net::Slice(width) => width,
            Net::Unsized | Net::Empty => 0,
            Net::Event => 1,
        }
    }
}

/// The bits that a declaration covers, as in `[7:4]`; `[3]` is from 3 to 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Select {
    pub left: i32,
    pub right: i32,
}

#[derive(PartialEq, Eq)]
pub struct Scope {
    pub parent: ScopeId,
    pub name: Box<str>,
    /// Whether the file has a backslash before the name.
    pub is_escaped: bool,
    /// The module that it is an instance of, if the file says.
    pub module: Option<Box<str>>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Signal {
    pub scope: ScopeId,
    pub leaf: Range<u32>,
    pub parts: Range<u32>,
    pub is_variable: bool,
    /// Whether the file has a backslash before the name.
    pub is_escaped: bool,
    pub direction: Option<Direction>,
    /// The range of the whole signal.
    pub select: Option<Select>,
    /// An index into [`Hierarchy::enum_tables`].
    pub enum_table: Option<u16>,
}

impl Signal {
    /// Whether bit numbers rise from the left, as in `[0:7]`.
    fn counts_up(&self) -> bool {
        self.select.is_some_and(|select| select.left < select.right)
    }
}

#[derive(Default, PartialEq, Eq)]
pub struct Hierarchy {
    pub(super) nets: Vec<Net>,
    pub(super) scopes: Vec<Scope>,
    pub(super) signals: Vec<Signal>,
    pub(super) parts: Vec<NetId>,
    pub(super) leaves: String,
    pub(super) enum_tables: Vec<Arc<EnumTable>>,
}

impl Hierarchy {
    pub fn net_count(&self) -> usize {
        self.nets.len()
    }

    pub fn signal_count(&self) -> usize {
        self.signals.len()
    }

    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    pub fn signal_ids(&self) -> impl Iterator<Item = SignalId> + use<> {
        (0..self.signals.len() as u32).map(SignalId)
    }

    /// For each scope, how many signals are in it and below it.
    pub fn scope_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.scopes.len()];
        for signal in &self.signals {
            sizes[signal.scope as usize] += 1;
        }
        for scope in (1..self.scopes.len()).rev() {
            sizes[self.scopes[scope].parent as usize] += sizes[scope];
        }
        sizes
    }

    /// For each scope, whether it is `top` or lies below it.
    pub fn scopes_within(&self, top: ScopeId) -> Vec<bool> {
        let mut is_within = vec![false; self.scopes.len()];
        for (id, scope) in self.scopes.iter().enumerate() {
            is_within[id] = id == top as usize || is_within[scope.parent as usize];
        }
        is_within
    }

    pub fn scope_of(&self, signal: SignalId) -> ScopeId {
        self.signals[signal.0 as usize].scope
    }

    /// Whether it was declared as something that holds its own value, such as a `reg`, and not as a wire.
    pub fn is_variable(&self, signal: SignalId) -> bool {
        self.signals[signal.0 as usize].is_variable
    }

    /// The names of the signal's values, if the file has them.
    pub fn enum_table(&self, signal: SignalId) -> Option<&Arc<EnumTable>> {
        self.enum_tables.get(usize::from(self.signals[signal.0 as usize].enum_table?))
    }

    pub fn enum_tables(&self) -> &[Arc<EnumTable>] {
        &self.enum_tables
    }

    /// The name within its scope.
    pub fn leaf(&self, signal: SignalId) -> &str {
        let leaf = &self.signals[signal.0 as usize].leaf;
        &self.leaves[leaf.start as usize..leaf.end as usize]
    }

    /// The signal's nets, most significant first.
    #[inline]
    pub fn parts(&self, signal: SignalId) -> &[NetId] {
        let parts = &self.signals[signal.0 as usize].parts;
        &self.parts[parts.start as usize..parts.end as usize]
    }

    /// Whether the signal is a single net that holds its value, so that it can be read without any other.
    pub fn stands_alone(&self, signal: SignalId) -> bool {
        matches!(self.parts(signal), &[net] if self.nets[net as usize] != Net::Event)
    }

    /// Bits dumped from 0 upwards may be a `[0:7]` from the left or a `[7:0]` from the right. If `signal` is split,
    /// this lines its bits up with those of `model`, the same signal in another file.
    pub fn order_bits_like(&mut self, signal: SignalId, other: &Hierarchy, model: SignalId) {
        let own = &mut self.signals[signal.0 as usize];
        let parts = &mut self.parts[own.parts.start as usize..own.parts.end as usize];
        let is_bitwise = parts.len() > 1 && parts.iter().all(|&net| self.nets[net as usize].width() == 1);
        if is_bitwise && own.counts_up() != other.signals[model.0 as usize].counts_up() {
            parts.reverse();
            own.select = own.select.map(|Select { left, right }| Select { left: right, right: left });
        }
    }

    #[inline]
    pub fn net_width(&self, net: NetId) -> u32 {
        self.nets[net as usize].width()
    }

    pub fn width(&self, signal: SignalId) -> u32 {
        self.parts(signal).iter().map(|&net| self.net_width(net)).sum()
    }

    /// Whether it was declared with no bits.
    pub fn is_empty(&self, signal: SignalId) -> bool {
        matches!(self.parts(signal), &[net] if self.nets[net as usize] == Net::Empty)
    }

    /// For each net, whether one of `signals` uses it.
    pub fn nets_of(&self, signals: impl Iterator<Item = SignalId>) -> Vec<bool> {
        let mut used = vec![false; self.nets.len()];
        signals.flat_map(|signal| self.parts(signal)).for_each(|&net| used[net as usize] = true);
        used
    }

    /// The names of `scope` and of the scopes around it, innermost first.
    pub fn ancestry(&self, scope: ScopeId) -> impl Iterator<Item = &str> {
        let at = |scope: ScopeId| (scope != 0).then(|| &self.scopes[scope as usize]);
        std::iter::successors(at(scope), move |scope| at(scope.parent)).map(|scope| &*scope.name)
    }

    pub fn scope_path(&self, scope: ScopeId) -> String {
        dotted(self.ancestry(scope))
    }

    pub fn name(&self, signal: SignalId) -> String {
        dotted([self.leaf(signal)].into_iter().chain(self.ancestry(self.scope_of(signal))))
    }

    /// The name as a viewer knows it, with the backslash of each escaped identifier.
    pub fn written_name(&self, signal: SignalId) -> String {
        let spell = |name: &str, is_escaped| if is_escaped { format!("\\{name}") } else { name.to_owned() };
        let mut names = vec![spell(self.leaf(signal), self.signals[signal.0 as usize].is_escaped)];
        let mut scope = self.scope_of(signal);
        while scope != 0 {
            let Scope { parent, name, is_escaped, .. } = &self.scopes[scope as usize];
            names.push(spell(name, *is_escaped));
            scope = *parent;
        }
        dotted(names.iter().map(String::as_str))
    }

    /// Matches backwards from each signal's own name, because a name may itself contain dots.
    pub fn find(&self, name: &str) -> Option<SignalId> {
        let name = unescaped_path(name);
        self.signal_ids().find(|&signal| {
            let rest = name.strip_suffix(self.leaf(signal)).and_then(|path| {
                self.ancestry(self.scope_of(signal))
                    .try_fold(path, |path, scope| path.strip_suffix('.')?.strip_suffix(scope))
            });
            rest == Some("")
        })
    }
}

/// Removes the backslash of an escaped identifier, which only some simulators write. A name that also ends with a
/// backslash is a VHDL extended identifier, and keeps both.
pub fn unescaped(name: &str) -> &str {
    name.strip_prefix('\\').filter(|rest| !rest.is_empty() && !rest.ends_with('\\')).unwrap_or(name)
}

/// Applies [`unescaped`] to each level of a typed or stored path.
pub fn unescaped_path(path: &str) -> Cow<'_, str> {
    if !path.contains('\\') {
        return path.into();
    }
    let mut plain = String::new();
    for (nth, part) in format!(".{path}").split(".\\").enumerate() {
        let is_vhdl = part.ends_with('\\') || part.contains("\\.");
        plain += match nth {
            0 => "",
            _ if is_vhdl => ".\\",
            _ => ".",
        };
        plain += part;
    }
    plain.split_off(1).into()
}

/// The nets for which `flags` is true.
pub fn marked(flags: &[bool]) -> Vec<NetId> {
    (0..flags.len() as NetId).filter(|&net| flags[net as usize]).collect()
}

fn dotted<'a>(innermost_first: impl Iterator<Item = &'a str>) -> String {
    let mut names = Vec::with_capacity(16);
    names.extend(innermost_first);
    names.reverse();
    names.join(".")
}
