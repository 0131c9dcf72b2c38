//! Builds a [`Hierarchy`] from declarations: joins split vectors, and keeps repeated names apart.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Direction;
use super::hierarchy::{Hierarchy, Net, NetId, Scope, ScopeId, Select, Signal};
use crate::portable::time::Timescale;

const MAX_WIDTH: u32 = 1 << 20;
const MAX_DEPTH: usize = 256;
/// Net numbers must fit 24 bits.
const MAX_DECLARATIONS: usize = 16_000_000;
const MAX_NAME_BYTES: usize = 1 << 30;

/// What a file says before its first change.
#[derive(Default)]
pub struct Declared {
    pub hierarchy: Hierarchy,
    pub timescale: Option<Timescale>,
    pub time_zero: i64,
    pub writer: Option<String>,
    /// Aliases and the bits of a split vector each count.
    pub count: usize,
}

impl Declared {
    /// What is added to each time in the file. Times have no sign, so nothing is subtracted.
    pub fn time_shift(&self) -> u64 {
        self.time_zero.max(0).unsigned_abs()
    }
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub select: Option<Select>,
    pub net: NetId,
    pub is_variable: bool,
    pub direction: Option<Direction>,
}

struct Declaration {
    scope: ScopeId,
    leaf: Range<u32>,
    select: Option<Select>,
    net: NetId,
    is_variable: bool,
    direction: Option<Direction>,
}

/// Errors are causes, to which the caller adds the place.
pub struct Builder {
    hierarchy: Hierarchy,
    scope_ids: FxHashMap<(ScopeId, Box<str>), ScopeId>,
    open_scopes: Vec<ScopeId>,
    declarations: Vec<Declaration>,
}

impl Builder {
    pub fn new() -> Builder {
        let hierarchy = Hierarchy { scopes: vec![Scope { parent: 0, name: "".into() }], ..Hierarchy::default() };
        Builder { hierarchy, scope_ids: FxHashMap::default(), open_scopes: Vec::new(), declarations: Vec::new() }
    }

    fn current_scope(&self) -> ScopeId {
        self.open_scopes.last().copied().unwrap_or(0)
    }

    /// A scope that is opened again is the same scope, and one without a name adds no level.
    pub fn enter(&mut self, name: &str) -> Result<(), String> {
        if self.open_scopes.len() == MAX_DEPTH {
            return Err(format!("scopes nest deeper than the limit of {MAX_DEPTH}"));
        }
        let (parent, scopes) = (self.current_scope(), &mut self.hierarchy.scopes);
        if scopes.len() > MAX_DECLARATIONS {
            return Err(format!("more scopes than the limit of {MAX_DECLARATIONS}"));
        }
        self.open_scopes.push(match name {
            "" => parent,
            _ => *self.scope_ids.entry((parent, name.into())).or_insert_with(|| {
                scopes.push(Scope { parent, name: name.into() });
                scopes.len() as ScopeId - 1
            }),
        });
        Ok(())
    }

    pub fn leave(&mut self) {
        self.open_scopes.pop();
    }

    pub fn add_net(&mut self, net: Net) -> NetId {
        self.hierarchy.nets.push(net);
        self.hierarchy.nets.len() as NetId - 1
    }

    /// Notes another declaration of a net. Where their widths disagree, the widest holds.
    pub fn redeclare_net(&mut self, id: NetId, net: Net) {
        let known = &mut self.hierarchy.nets[id as usize];
        if net.width() > known.width() {
            *known = net;
        }
    }

    pub fn declare(&mut self, variable: Variable) -> Result<(), String> {
        if self.declarations.len() == MAX_DECLARATIONS {
            return Err(format!("more variables than the limit of {MAX_DECLARATIONS}"));
        }
        if self.hierarchy.leaves.len() > MAX_NAME_BYTES {
            return Err("the names take more than the limit of 1 GiB".to_owned());
        }
        let Variable { name, select, net, is_variable, direction } = variable;
        let leaf = self.add_leaf(name);
        self.declarations.push(Declaration { scope: self.current_scope(), leaf, select, net, is_variable, direction });
        Ok(())
    }

    fn add_leaf(&mut self, name: &str) -> Range<u32> {
        let start = self.hierarchy.leaves.len() as u32;
        self.hierarchy.leaves.push_str(name);
        start..self.hierarchy.leaves.len() as u32
    }

    pub fn finish(mut self, declared: &mut Declared) {
        declared.count = self.declarations.len();
        let declarations = std::mem::take(&mut self.declarations);
        let written = self.hierarchy.leaves.clone();
        let name = |declaration: &Declaration| &written[declaration.leaf.start as usize..declaration.leaf.end as usize];

        // Each declaration points to the next with the same name.
        let mut latest = FxHashMap::with_capacity_and_hasher(declarations.len(), Default::default());
        let (mut firsts, mut next) = (Vec::new(), vec![None; declarations.len()]);
        for (index, declaration) in (0u32..).zip(&declarations) {
            match latest.entry((declaration.scope, name(declaration))) {
                Entry::Occupied(mut entry) => next[entry.insert(index) as usize] = Some(index),
                Entry::Vacant(entry) => firsts.push(*entry.insert(index)),
            }
        }

        let mut group = Vec::new();
        let mut made_up = FxHashMap::default();
        for first in firsts {
            group.clear();
            let chain = std::iter::successors(Some(first), |&index| next[index as usize]);
            group.extend(chain.map(|index| &declarations[index as usize]));
            if group.len() > 1 {
                let mut seen = FxHashSet::default();
                group.retain(|declaration| seen.insert((declaration.select, declaration.net)));
            }
            if self.arrange_as_vector(&mut group) {
                self.add_signal(group[0].leaf.clone(), &group);
                continue;
            }
            for &declaration in &group {
                let mut leaf = name(declaration).to_owned();
                if let Some(Select { left, .. }) = declaration.select.filter(|select| select.left == select.right) {
                    leaf = format!("{leaf}[{left}]");
                }
                // A name that another group has is taken, as is one that was given out before.
                let taken = leaf != name(declaration) && latest.contains_key(&(declaration.scope, leaf.as_str()));
                let uses = made_up.entry((declaration.scope, leaf.clone())).or_insert(u32::from(taken));
                *uses += 1;
                let leaf = self.add_leaf(&if *uses > 1 { format!("{leaf}#{uses}") } else { leaf });
                self.add_signal(leaf, &[declaration]);
            }
        }
        declared.hierarchy = self.hierarchy;
    }

    /// Whether the declarations of one name make one signal. If so, puts the most significant first.
    fn arrange_as_vector(&self, group: &mut [&Declaration]) -> bool {
        if let [only] = group {
            // A lone `d [3]` is not all of `d`.
            return only.select.is_none_or(|select| select.left != select.right || select.left == 0);
        }
        let bits = |declaration: &Declaration| {
            let Select { left, right } = declaration.select?;
            let width = left.abs_diff(right).checked_add(1)?;
            let net = self.hierarchy.nets[declaration.net as usize];
            (net == Net::Bits(width) || net == Net::Piece(width))
                .then_some((i64::from(left.min(right)), i64::from(left.max(right))))
        };
        let Some(mut pieces) = group.iter().map(|&piece| Some((bits(piece)?, piece))).collect::<Option<Vec<_>>>()
        else {
            return false;
        };
        // Simulators write the pieces from the left, so a run that counts up is a vector such as `[0:7]`.
        let counts_up = pieces.is_sorted_by_key(|piece| piece.0);
        pieces.sort_by_key(|piece| piece.0);
        let width = pieces[pieces.len() - 1].0.1 - pieces[0].0.0 + 1;
        if width > i64::from(MAX_WIDTH) || pieces.windows(2).any(|two| two[0].0.1 + 1 != two[1].0.0) {
            return false;
        }
        if !counts_up {
            group.iter_mut().zip(pieces.iter().rev()).for_each(|(slot, piece)| *slot = piece.1);
        }
        true
    }

    fn add_signal(&mut self, leaf: Range<u32>, pieces: &[&Declaration]) {
        let Hierarchy { nets, signals, parts, .. } = &mut self.hierarchy;
        if pieces.len() > 1 {
            for piece in pieces {
                nets[piece.net as usize] = Net::Piece(nets[piece.net as usize].width());
            }
        }
        let start = parts.len() as u32;
        parts.extend(pieces.iter().map(|piece| piece.net));
        let Declaration { scope, is_variable, select, direction, .. } = *pieces[0];
        let ends = select.zip(pieces[pieces.len() - 1].select);
        let select = ends.map(|(first, last)| Select { left: first.left, right: last.right });
        signals.push(Signal { scope, leaf, parts: start..parts.len() as u32, is_variable, direction, select });
    }
}

pub fn checked_width(width: u64) -> Result<u32, String> {
    let checked = u32::try_from(width).ok().filter(|&width| width <= MAX_WIDTH);
    checked.ok_or_else(|| format!("a width of {width} is past the limit of {MAX_WIDTH} bits"))
}

/// Splits `mem[2] [7:0]`, `d[7:0]` or `d [3]` into a name and a select. An index that is glued on, or that stands for
/// more than one bit, picks an element of an array and stays in the name.
pub fn reference<'a>(words: &[&'a [u8]], width: u32) -> (Cow<'a, str>, Option<Select>) {
    let split = |last: &'a [u8]| {
        let open = memchr::memrchr(b'[', last).filter(|&open| open > 0 || words.len() > 1)?;
        let inner = last[open + 1..].strip_suffix(b"]")?;
        let (left, right) = match memchr::memchr(b':', inner) {
            Some(colon) => (&inner[..colon], &inner[colon + 1..]),
            None if open == 0 && width == 1 => (inner, inner),
            None => return None,
        };
        Some((&last[..open], Select { left: number(left)?, right: number(right)? }))
    };
    let Some((&last, before)) = words.split_last() else { return Default::default() };
    match split(last) {
        Some((b"", select)) => (joined(before), Some(select)),
        Some((stem, select)) => (joined(&[before, &[stem]].concat()), Some(select)),
        None => (joined(words), None),
    }
}

/// With a space between words, but none before an index.
pub fn joined<'a>(words: &[&'a [u8]]) -> Cow<'a, str> {
    let mut words = words.iter().map(|word| String::from_utf8_lossy(word));
    let first = words.next().unwrap_or_default();
    words.fold(first, |text, word| if word.starts_with('[') { text + word } else { text + " " + word })
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
