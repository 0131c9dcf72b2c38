//! Finds the instance of the RTL and the level of the waveform that are the same thing.
//!
//! Each level, from the largest, is tried with the modules that declare most of its names. The pair that binds the most
//! signals wins.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::levels::LevelId;
use super::names::{block_key, bracketed, stem};
use super::walk::Walker;
use crate::rtl::model::{BodyKind, InstanceId};

/// Any two designs share a clock and a reset, so two signals prove nothing.
const MIN_SIGNALS: usize = 3;
/// A name that more modules than this declare says nothing about a level.
const MAX_OWNERS: usize = 64;
/// How many modules are tried at one level, and how many parameter sets of each.
const TRIED: usize = 4;
/// How many instances of one module are compared with a level's path.
const MAX_NAMESAKES: usize = 4096;
/// Fits that bind this share of the best one's signals are as good.
const EQUAL_PERCENT: usize = 95;
/// A fit that binds this share of its level's signals ends the search.
const CONVINCING_PERCENT: usize = 98;

#[derive(Clone, Copy)]
pub struct Fit {
    pub instance: InstanceId,
    pub level: LevelId,
    pub bound: usize,
}

impl Walker<'_> {
    /// The best fits, best first. The user may have named the `module`, and the level where it is.
    pub fn locate(&mut self, module: Option<&str>, dut: Option<LevelId>) -> Vec<Fit> {
        let (model, levels) = (self.model, &self.levels.0);
        let is_place = |&level: &LevelId| levels[level].size > 0 && (level != 0 || !levels[0].signals.is_empty());
        let mut places: Vec<_> = dut.map_or_else(|| (0..levels.len()).filter(is_place).collect(), |dut| vec![dut]);
        places.sort_by_key(|&level| Reverse(levels[level].size));
        let total = levels[dut.unwrap_or(0)].size;
        let is_half = |fit: &Fit, of: usize| fit.bound * 2 >= of;
        let is_convincing = |fit: &Fit| fit.bound * 100 >= levels[fit.level].size * CONVINCING_PERCENT;

        let named: Vec<_> = model.instances().filter(|&it| Some(model.body(it).module.as_str()) == module).collect();
        let mut fits = self.fits(&named, &places, total);
        if dut.is_some() && !named.is_empty() || fits.first().is_some_and(|fit| is_half(fit, levels[fit.level].size)) {
            return fits;
        }
        // Looking into a module costs time, so the likely ones go first.
        let tops: Vec<_> = model.tops().collect();
        fits = self.fits(&tops, &places, total);
        if fits.first().is_some_and(|fit| is_convincing(fit) && (tops.len() == 1 || is_half(fit, total))) {
            return fits;
        }
        let large = places.iter().map(|&level| &levels[level]).take_while(|level| level.size * 2 >= total);
        let hints: FxHashSet<_> = large.flat_map(|level| [Some(stem(level.name)), level.module]).flatten().collect();
        let is_hinted = |&it: &InstanceId| {
            let name = model.instantiation(it).name.rsplit('.').next().unwrap_or_default();
            model.parent(it).is_none() || hints.contains(stem(name)) || hints.contains(model.body(it).module.as_str())
        };
        let all: Vec<_> = model.instances().filter(|&it| model.body(it).kind != BodyKind::Package).collect();
        let hinted: BTreeSet<_> = all.iter().copied().filter(is_hinted).flat_map(|it| model.ancestry(it)).collect();
        fits = self.fits(&Vec::from_iter(hinted), &places, total);
        if fits.first().is_some_and(|fit| is_convincing(fit) && is_half(fit, total)) {
            return fits;
        }
        self.fits(&all, &places, total)
    }

    /// The best fits of `instances` to `places`, which come largest first and hold `total` signals.
    fn fits(&mut self, instances: &[InstanceId], places: &[LevelId], total: usize) -> Vec<Fit> {
        let (model, levels) = (self.model, &self.levels.0);
        let (mut modules, mut bodies) = (FxHashMap::<&str, Vec<InstanceId>>::default(), FxHashSet::default());
        let mut owners = FxHashMap::<String, Vec<&str>>::default();
        for &instance in instances {
            let module = model.body(instance).module.as_str();
            modules.entry(module).or_default().push(instance);
            if bodies.insert(model.instantiation(instance).body) {
                for key in self.names(instance).members.keys() {
                    let owners = owners.entry(stem(key.split('.').next().unwrap_or(key)).to_owned()).or_default();
                    if owners.len() <= MAX_OWNERS && !owners.contains(&module) {
                        owners.push(module);
                    }
                }
            }
        }
        owners.retain(|_, owners| owners.len() <= MAX_OWNERS);

        let (mut fits, mut most) = (Vec::new(), 0);
        for &level in places {
            if levels[level].size * 100 < most * EQUAL_PERCENT {
                break;
            }
            for module in self.likely_modules(level, &owners) {
                for instance in self.likely_instances(level, &modules[module]) {
                    let matches = self.walk([(instance, level)]);
                    let bound = matches.signals.len();
                    let declared = model.contents(instance).vars.len() + MIN_SIGNALS * model.children(instance).count();
                    if bound.max(matches.namesakes) >= MIN_SIGNALS.min(total).min(declared).max(1) {
                        most = most.max(bound);
                        fits.push(Fit { instance, level, bound });
                    }
                }
            }
        }
        fits.retain(|fit| fit.bound * 100 >= most * EQUAL_PERCENT);
        // A testbench often has a net for each port. So of two levels that bind as many, the smaller is the design.
        fits.sort_by_key(|fit| {
            (Reverse(self.is_module_of(fit)), Reverse(fit.bound), levels[fit.level].size, fit.level)
        });
        fits
    }

    /// Whether the waveform does not name another module at the fit's level.
    fn is_module_of(&self, fit: &Fit) -> bool {
        // Simulators append the parameters to a module's name.
        self.levels.0[fit.level].module.is_none_or(|module| module.starts_with(&self.model.body(fit.instance).module))
    }

    /// The modules that declare the most of a level's names.
    fn likely_modules<'m>(&self, level: LevelId, owners: &FxHashMap<String, Vec<&'m str>>) -> Vec<&'m str> {
        let levels = &self.levels.0;
        let (mut names, mut blocks) = (FxHashSet::default(), vec![level]);
        while let Some(block) = blocks.pop() {
            names.extend(levels[block].signals.iter().map(|&(_, name)| stem(name).to_owned()));
            for &child in &levels[block].children {
                match block_key(levels[child].name) {
                    Some(key) => _ = names.insert(stem(&key).to_owned()),
                    None => blocks.push(child),
                }
            }
        }
        let mut votes = FxHashMap::<&str, usize>::default();
        for module in names.iter().filter_map(|name| owners.get(name)).flatten() {
            *votes.entry(module).or_default() += 1;
        }
        let named = levels[level].module.unwrap_or(levels[level].name);
        let mut modules: Vec<_> = votes.keys().copied().collect();
        modules.sort_by_key(|&module| (module != named, Reverse(votes[module]), module));
        modules.truncate(TRIED);
        modules
    }

    /// The instances whose paths end most like the level's, each with other parameters.
    fn likely_instances(&self, level: LevelId, instances: &[InstanceId]) -> Vec<InstanceId> {
        let (model, levels) = (self.model, self.levels);
        let shared_names = |&instance: &InstanceId| {
            let ours = model.ancestry(instance).flat_map(|each| model.instantiation(each).name.rsplit('.'));
            let theirs = levels.ancestry(level).map(|each| bracketed(levels.0[each].name));
            Reverse(ours.zip(theirs).take_while(|(ours, theirs)| ours == theirs).count())
        };
        let (mut instances, mut bodies) =
            (instances[..instances.len().min(MAX_NAMESAKES)].to_vec(), FxHashSet::default());
        instances.sort_by_cached_key(shared_names);
        instances.into_iter().filter(|&it| bodies.insert(model.instantiation(it).body)).take(TRIED).collect()
    }
}
