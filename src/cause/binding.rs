//! Relates the differences between two runs to the variables of the RTL.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::text::counted;
use crate::compare::{Comparison, Difference, MatchId, Pair};
use crate::io::Progress;
use crate::rtl::{BoundDesign, Design, DesignError, ReadTime, VarElement, VarId};
use crate::wave::WaveError;

/// Binds `design` to the bad run's signals that both runs have. Of identical instances, it takes the first to differ.
pub fn bind(
    design: Arc<Design>,
    pair: &Pair,
    comparison: &Comparison,
    dut: Option<&str>,
) -> Result<BoundDesign, DesignError> {
    let signals = pair.ids().map(|id| pair.bad_signal(id)).collect();
    let differing = comparison.differences.iter().flat_map(|each| each.names().map(|name| (name, each.first)));
    BoundDesign::among(design, pair.bad(), signals, dut, differing)
}

/// The RTL as bound to the bad run of `pair`.
#[derive(Clone, Copy)]
pub(super) struct PairBinding<'a> {
    pub rtl: &'a BoundDesign,
    pub pair: &'a Pair,
}

impl PairBinding<'_> {
    pub fn signal(&self, variable: VarElement) -> Option<MatchId> {
        self.pair.match_of(self.rtl.signal(variable)?)
    }

    pub fn variables(&self, difference: &Difference) -> Vec<VarElement> {
        difference.names().filter_map(|name| self.rtl.variable(name)).collect()
    }

    /// Whether the net lies within the design, although the RTL does not declare it.
    pub fn lacks(&self, difference: &Difference) -> bool {
        self.variables(difference).is_empty() && difference.names().all(|name| self.rtl.contains(name))
    }

    /// Warns about differing signals that the RTL does not declare, if there are any.
    pub fn warning(&self, comparison: &Comparison) -> Option<String> {
        let mut lacking = comparison.differences.iter().filter(|difference| self.lacks(difference));
        let (first, count) = (&lacking.next()?.signal, counted(1 + lacking.count(), "differing signal"));
        Some(format!("The RTL lacks {count}, such as {first}; check that it has the build's --define and --param."))
    }

    /// Of a net's variables, the one that is assigned and does not just pass on another's value.
    pub fn source(&self, difference: &Difference) -> Option<VarElement> {
        let variables = self.variables(difference);
        let is_own = |var| variables.contains(&(var, None));
        let passes_on = |&(var, _): &VarElement| {
            let reads = self.rtl.design().drivers(var);
            let reads_own = reads.iter().any(|read| read.when == ReadTime::Now && read.var != var && is_own(read.var));
            (self.originals(var).any(is_own), reads_own)
        };
        variables.iter().copied().min_by_key(passes_on)
    }

    /// Whether the testbench drives the net through an input of the top module.
    pub fn is_input(&self, difference: &Difference) -> bool {
        self.variables(difference).iter().any(|&(var, _)| self.rtl.is_input(var))
    }

    /// What `var` is a copy of, what that is a copy of, and so on.
    fn originals(&self, var: VarId) -> impl Iterator<Item = VarId> {
        self.rtl.design().with_originals(var).skip(1)
    }

    /// Merges the differences that the RTL shows to be one net, and names each net after its source.
    pub fn refold(&self, comparison: &Comparison, progress: &Progress) -> Result<Comparison, WaveError> {
        let mut rows = FxHashMap::<VarElement, usize>::default();
        for (row, difference) in comparison.differences.iter().enumerate() {
            rows.extend(self.variables(difference).into_iter().map(|variable| (variable, row)));
        }
        let link = |(&(var, _), &row)| Some([row, *self.originals(var).find_map(|var| rows.get(&(var, None)))?]);
        let mut refolded = comparison.clone();
        self.pair.fold_connected(&mut refolded, rows.iter().filter_map(link).collect(), progress)?;
        for difference in refolded.differences.iter_mut().filter(|difference| !difference.aliases.is_empty()) {
            let source = self.source(difference).filter(|_| !self.is_input(difference));
            let Some(id) = source.and_then(|variable| self.signal(variable)) else { continue };
            let name = self.pair.name(id);
            if let Some(alias) = difference.aliases.iter_mut().find(|alias| **alias == name) {
                std::mem::swap(alias, &mut difference.signal);
                difference.id = id;
            }
        }
        refolded.differences.sort_by(Difference::by_onset);
        Ok(refolded)
    }

    /// The dumped signals that `differences` are computed from, directly or through undumped variables.
    pub fn fan_in(&self, differences: &[Difference]) -> Vec<MatchId> {
        let sources = differences.iter().filter_map(|difference| self.source(difference));
        let (dumped, _) = self.rtl.dumped_fan_in(sources.map(|(var, _)| var).collect());
        dumped.into_iter().filter_map(|signal| self.pair.match_of(signal)).collect()
    }
}
