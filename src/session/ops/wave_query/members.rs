//! What a row opens into: a vector's bits, a struct's fields, an array's words, or the signals of a scope.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rows::{RowBasis, prefix_of};
use crate::base::glob::{SignalGlobs, has_wildcard};
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::model::{InstanceId, TypeShape};
use crate::session::SessionError;
use crate::wave::{dotted_path, split_path};

/// An array with more elements opens into ranges, which open in their turn.
const MOST_ELEMENTS: u64 = 256;

/// What the user meant by a typed name.
pub enum TypedName {
    Signals(Vec<String>),
    Scope(String),
}

impl RowBasis {
    /// The full names of the members of `name`, in the order of their declaration. It is empty if there are none.
    pub fn members(&self, name: &str) -> Vec<String> {
        let wave = self.wave();
        if let Some((whole, left, right)) = split_range(name).filter(|_| wave.find(name).is_none()) {
            let exists =
                self.prober().named(name).is_ok() || !self.members(whole).is_empty() && wave.find(whole).is_none();
            return if exists { elements(whole, left, right) } else { Vec::new() };
        }
        if let Some((binding, mut shape)) = self.shape(name) {
            while let &TypeShape::Enum { base, .. } = shape {
                shape = &binding.model().ty(base).shape;
            }
            return match shape {
                TypeShape::Struct { fields, .. } => fields.iter().map(|it| format!("{name}.{}", it.name)).collect(),
                &TypeShape::Array { left, right, .. } => elements(name, left.into(), right.into()),
                _ => Vec::new(),
            };
        }
        match wave.find(name) {
            Some(signal) if wave.width(signal) > 1 => {
                let range = self.prober().range(signal);
                elements(name, range.left, range.right)
            }
            Some(_) => Vec::new(),
            None => Some(self.scope_members(name)).filter(|all| !all.is_empty()).unwrap_or_else(|| self.words(name)),
        }
    }

    /// A name is looked for in `scope`, from the top, in the design, and then as the end of a longer one. A glob matches
    /// whole names or their ends.
    pub fn look_up(&self, typed: &str, scope: &str, progress: &Progress) -> Result<TypedName, SessionError> {
        let (wave, mut prober, path) = (self.wave(), self.prober(), dotted_path(typed));
        let design = self.design_scope(progress)?;
        let places = [scope, "", &design].into_iter().filter(|_| !has_wildcard(typed));
        for name in places.map(|scope| prefix_of(scope) + &path) {
            if self.is_unpacked(&name) || prober.named(&name).is_ok() || !self.words(&name).is_empty() {
                return Ok(TypedName::Signals(vec![name]));
            }
            if !self.scope_members(&name).is_empty() {
                return Ok(TypedName::Scope(name));
            }
        }
        let mut globs = SignalGlobs::default();
        globs.add(&path);
        let names: Vec<_> = wave.signals().map(|signal| wave.name(signal)).filter(|name| globs.matches(name)).collect();
        match (names.len(), has_wildcard(typed)) {
            (1, _) | (2.., true) => Ok(TypedName::Signals(names)),
            (0, true) => Err(SessionError::refusal(format!("no dumped signal matches {typed}"))),
            (0, false) => Ok(TypedName::Signals(vec![prober.named_within(&prefix_of(scope), typed)?.name])),
            (count, _) => Err(SessionError::refusal(format!(
                "{count} signals are named {typed}, such as {}; type more of the path, or *.{typed} for them all",
                names[0]
            ))),
        }
    }

    /// Whether the RTL declares it as an unpacked array or struct, or it is a range of such an array.
    pub(super) fn is_unpacked(&self, name: &str) -> bool {
        let shape = self.shape(split_range(name).map_or(name, |(whole, ..)| whole)).map(|(_, shape)| shape);
        matches!(shape, Some(TypeShape::Array { is_packed: false, .. } | TypeShape::Struct { is_packed: false, .. }))
    }

    fn shape(&self, name: &str) -> Option<(&Binding, &TypeShape)> {
        let binding = self.binding.as_deref()?;
        Some((binding, &binding.model().ty(binding.resolve(self.wave(), name).ok()?.ty?).shape))
    }

    /// The signals of a scope, with one name for each array, and then its scopes. The RTL adds what was not dumped, and
    /// takes out the parameters.
    fn scope_members(&self, path: &str) -> Vec<String> {
        let declared = self.binding.as_deref().and_then(|binding| Some((binding, instance_at(binding, path)?)));
        let (mut path, mut names, mut seen) = (path.to_owned(), Vec::new(), FxHashSet::default());
        if let Some((binding, instance)) = declared {
            // An interface port stands for the instance that it is connected to.
            path = binding.path(instance);
            let (model, body) = (binding.model(), binding.model().body(instance));
            let vars = model.contents(instance).vars.iter().filter(|var| var.is_declared_here());
            for var in vars.filter(|var| !var.name.contains('.')) {
                if var.is_constant() {
                    seen.insert(var.name.clone());
                } else if model.ty(var.ty).width > 0 {
                    names.push(var.name.clone());
                }
            }
            names.extend(body.interface_ports.iter().map(|port| port.name.clone()));
        }
        let dumped = self.dumped_members(&path);
        let mut counts = FxHashMap::<&str, usize>::default();
        dumped.iter().for_each(|name| *counts.entry(stem(name)).or_default() += 1);
        let is_word = |name: &str| counts[stem(name)] > 1 || names.iter().any(|declared| declared == stem(name));
        let dumped: Vec<_> =
            dumped.iter().map(|name| if is_word(name) { stem(name) } else { name }.to_owned()).collect();
        names.extend(dumped);
        names.retain(|name| seen.insert(name.clone()));
        names.into_iter().map(|name| prefix_of(&path) + &name).collect()
    }

    /// The names that the dump has directly in the scope at `path`: its signals, and then its scopes.
    fn dumped_members(&self, path: &str) -> Vec<String> {
        let (wave, hierarchy) = (self.wave(), self.wave().hierarchy());
        let scope = if path.is_empty() { Some(0) } else { wave.scope(path).ok() };
        let Some(scope) = scope.filter(|&scope| hierarchy.scope_path(scope) == path) else { return Vec::new() };
        let sizes = hierarchy.scope_sizes();
        let inner = hierarchy.scopes().iter().zip(sizes).skip(1).filter(|(it, size)| it.parent == scope && *size > 0);
        let signals = wave.declared_in(scope).map(|signal| hierarchy.leaf(signal));
        signals.chain(inner.map(|(inner, _)| &*inner.name)).map(str::to_owned).collect()
    }

    /// The words of an array that only the dump knows.
    fn words(&self, name: &str) -> Vec<String> {
        let (scope, leaf) = split_path(name);
        let index = |member: &String| member.strip_prefix(leaf)?.strip_prefix('[')?.split_once(']')?.0.parse().ok();
        let mut indices: Vec<i64> = self.dumped_members(scope).iter().filter_map(index).collect();
        indices.sort_unstable();
        indices.dedup();
        match indices[..] {
            [first, .., last] if indices.len() as u64 > MOST_ELEMENTS => elements(name, first, last),
            _ => indices.iter().map(|index| format!("{name}[{index}]")).collect(),
        }
    }
}

/// The instance with this path, whether or not it was dumped.
fn instance_at(binding: &Binding, path: &str) -> Option<InstanceId> {
    let mut instance = binding.instance_around(&prefix_of(path))?;
    let mut rest = path.strip_prefix(&binding.path(instance))?.trim_start_matches('.');
    while !rest.is_empty() {
        // The name of an instance in a generate block has dots.
        let mut ends = rest.match_indices('.').map(|(dot, _)| dot).chain([rest.len()]);
        let (inner, end) = ends.find_map(|end| Some((binding.model().step(instance, &rest[..end])?, end)))?;
        (instance, rest) = (inner, rest[end..].trim_start_matches('.'));
    }
    Some(instance)
}

fn stem(name: &str) -> &str {
    name.split_once('[').filter(|(stem, _)| !stem.is_empty() && name.ends_with(']')).map_or(name, |(stem, _)| stem)
}

/// Splits a name such as `data[7:4]`.
pub(in crate::session) fn split_range(name: &str) -> Option<(&str, i64, i64)> {
    let (whole, range) = name.strip_suffix(']')?.rsplit_once('[')?;
    let (left, right) = range.split_once(':')?;
    Some((whole, left.parse::<i32>().ok()?.into(), right.parse::<i32>().ok()?.into()))
}

fn elements(whole: &str, left: i64, right: i64) -> Vec<String> {
    let (count, mut step) = (left.abs_diff(right).saturating_add(1), 1);
    while count.div_ceil(step) > MOST_ELEMENTS {
        step *= MOST_ELEMENTS;
    }
    let index = |offset: u64| {
        if left < right { left.wrapping_add_unsigned(offset) } else { left.wrapping_sub_unsigned(offset) }
    };
    let element = |first: u64| match first.saturating_add(step).min(count) - 1 {
        last if last == first => format!("{whole}[{}]", index(first)),
        last => format!("{whole}[{}:{}]", index(first), index(last)),
    };
    (0..count).step_by(step as usize).map(element).collect()
}
