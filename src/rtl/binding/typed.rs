//! Finds the bits that a user names: a signal, a field, a slice or a word, whether or not it was dumped.

use super::names::{BodyNames, Declared, bracketed, key, name_ends};
use super::{Binding, Selection};
use crate::rtl::model::{InstanceId, Variable};
use crate::wave::{Wave, WaveError, dotted_path};

impl Binding {
    /// The reverse of [`Binding::name`]. Like a scope, the path may leave out the scopes around the design.
    pub fn resolve(&self, wave: &Wave, typed: &str) -> Result<Selection, WaveError> {
        let path = dotted_path(typed);
        let ends: Vec<_> = name_ends(&path).collect();
        let names = [typed].into_iter().chain(ends.iter().map(|&end| &path[..end]));
        let signals = wave.find_each(&names.map(Some).collect::<Vec<_>>());
        let dumped = [path.len()].into_iter().chain(ends).zip(signals).find_map(|(end, signal)| Some((signal?, end)));
        let in_rtl = || self.starts(&path).find_map(|(instance, rest)| self.declared(instance, rest));
        let selects_bits = |&(whole, selects): &(Selection, &str)| whole.narrowed(&self.model, selects).is_ok();
        let found = match dumped {
            Some((signal, _))
                if self.is_renumbered(signal)
                    && let Some(found) = in_rtl().filter(selects_bits) =>
            {
                Some(found)
            }
            Some((signal, end)) if let Some(&selection) = self.selections.get(&signal) => {
                Some((selection, &path[end..]))
            }
            Some((_, end)) => {
                let problem = format!("{} is in the waveform, but matches nothing in the RTL", &path[..end]);
                return Err(WaveError::Lookup(problem));
            }
            None => in_rtl(),
        };
        let Some((selection, selects)) = found else {
            let close = wave.close_names(typed);
            let advice = if close.is_empty() { String::new() } else { format!(". Close names:\n{}", close.join("\n")) };
            return Err(WaveError::Lookup(format!("neither the waveform nor the RTL has a signal {typed}{advice}")));
        };
        selection.narrowed(&self.model, selects).map_err(|cause| WaveError::Lookup(format!("{typed}: {cause}")))
    }

    /// The innermost dumped instance whose scope `path` lies in. A scope lies in itself if a dot follows it.
    pub fn instance_around(&self, path: &str) -> Option<InstanceId> {
        self.starts(path).next().map(|(instance, _)| instance)
    }

    /// The instances that `path` may start at, each with the rest of the path. The longest start comes first.
    fn starts<'p>(&self, path: &'p str) -> impl Iterator<Item = (InstanceId, &'p str)> {
        let below = |start: &str| {
            let rest = path.strip_prefix(start)?;
            if start.is_empty() { Some(rest) } else { rest.strip_prefix('.').or_else(|| rest.strip_prefix("::")) }
        };
        let mut starts: Vec<_> = self.scopes.iter().filter_map(|(&it, scope)| Some((it, below(scope)?))).collect();
        starts.sort_by_key(|&(instance, rest)| (rest.len(), instance));
        let shortened = self.scope().match_indices('.').map(|(dot, _)| &self.scope()[dot + 1..]);
        starts.extend(shortened.filter_map(|start| Some((self.root, below(start)?))));
        let roots = self.model.instances().take_while(|&instance| self.model.parent(instance).is_none());
        starts.extend(roots.filter_map(|root| Some((root, below(&self.model.instantiation(root).name)?))));
        starts.into_iter()
    }

    /// The variable that `path` starts with, and the selects after its name.
    fn declared<'p>(&self, instance: InstanceId, path: &'p str) -> Option<(Selection, &'p str)> {
        let names = BodyNames::of(&self.model, instance);
        name_ends(path).find_map(|end| {
            let (name, rest) = path.split_at(end);
            let member = match names.members.get(&*key(name))?.as_slice() {
                [only] => only,
                several => several.iter().find(|member| member.name == bracketed(name))?,
            };
            match member.declared {
                Declared::Var(var) => Some((Selection::whole(&self.model, Variable { instance, var }), rest)),
                _ => self.declared(member.instance(&self.model, instance)?, rest.strip_prefix('.')?),
            }
        })
    }
}
