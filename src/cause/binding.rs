//! Relates the differences between two runs to the variables of the RTL.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::followed_signals::FollowedSignals;
use crate::base::text::counted;
use crate::compare::{Comparison, Difference, MatchId, Pair};
use crate::io::{Cancelled, Progress};
use crate::rtl::Binding;
use crate::rtl::eval::Part;
use crate::rtl::model::{BodyKind, Variable};
use crate::rtl::netlist::{Assignment, Netlist, ReadTime};
use crate::wave::{Direction, SignalId};

/// The RTL as bound to the bad run of `pair`.
pub(super) struct PairBinding<'a> {
    rtl: &'a Binding,
    pub pair: &'a Pair,
    /// The assignments of the differing signals, and of the undumped variables that feed them.
    pub netlist: Netlist<'a>,
    /// The signal of each name that differs.
    signals: FxHashMap<&'a str, SignalId>,
}

impl<'a> PairBinding<'a> {
    pub fn new(
        rtl: &'a Binding,
        pair: &'a Pair,
        comparison: &'a Comparison,
        progress: &Progress,
    ) -> Result<PairBinding<'a>, Cancelled> {
        let names: Vec<_> = comparison.differences.iter().flat_map(Difference::names).map(Some).collect();
        let found = pair.bad().find_each(&names);
        let differing = found.iter().filter_map(|&signal| Some(rtl.part_of(signal?)?.0));
        let is_hidden = |variable| {
            let whole = Part::whole(rtl.model(), variable);
            !is_covered(whole, &dumped(rtl, pair, whole)) && !is_input_port(rtl, variable)
        };
        let netlist = Netlist::feeding(rtl.model(), differing, is_hidden, progress)?;
        let signals = names.into_iter().zip(found).filter_map(|(name, signal)| name.zip(signal)).collect();
        Ok(PairBinding { rtl, pair, netlist, signals })
    }

    /// The signals that both runs have and that hold any of `bits`, each with all that it holds.
    pub fn dumped(&self, bits: Part) -> Vec<(MatchId, Part)> {
        dumped(self.rtl, self.pair, bits)
    }

    /// What [`PairBinding::dumped`] gives for `bits` or for what they are a copy of, if that is all of them.
    pub fn dumped_original(&self, bits: Part) -> Option<(Part, Vec<(MatchId, Part)>)> {
        let originals = self.netlist.with_originals(bits).map(|original| (original, self.dumped(original)));
        originals.into_iter().find(|(original, signals)| is_covered(*original, signals))
    }

    /// The signal and the bits of each of the net's names that the RTL declares.
    pub fn parts(&self, difference: &Difference) -> Vec<(MatchId, Part)> {
        let part = |name| {
            let signal = *self.signals.get(name)?;
            let (variable, low, width, _) = self.rtl.part_of(signal)?;
            Some((self.pair.match_of(signal)?, Part { variable, low, width: width.max(1) }))
        };
        difference.names().filter_map(part).collect()
    }

    /// Whether the net has a name outside the design's scope, and is not assigned within it.
    pub fn is_outside(&self, difference: &Difference) -> bool {
        let scope = self.rtl.scope();
        let is_within =
            |name: &str| scope.is_empty() || name.strip_prefix(scope).is_some_and(|rest| rest.starts_with('.'));
        self.is_input(difference) || self.parts(difference).is_empty() && !difference.names().all(is_within)
    }

    /// Warns about errors in the RTL, and about differing signals that it does not declare.
    pub fn warnings(&self, comparison: &Comparison) -> Vec<String> {
        let (model, mut warnings) = (self.rtl.model(), Vec::new());
        if let Some(first) = model.errors.first() {
            let (count, first) = (counted(model.errors.len(), "error"), model.error_text(first));
            warnings.push(format!("The RTL has {count}, so some of its logic may be missing. The first is {first}"));
        }
        let unbound: FxHashSet<_> = self.rtl.unbound().iter().collect();
        let is_unbound = |name| self.signals.get(name).is_some_and(|signal| unbound.contains(signal));
        let mut lacking = comparison.differences.iter().filter(|difference| difference.names().all(is_unbound));
        if let Some(Difference { signal, .. }) = lacking.next() {
            let count = counted(1 + lacking.count(), "differing signal");
            warnings.push(format!(
                "The RTL lacks {count}, such as {signal}; check that it has the build's --define and --param."
            ));
        }
        warnings
    }

    /// Of a net's names, the one that is assigned and does not just pass on another's value.
    pub fn source(&self, difference: &Difference) -> Option<(MatchId, Part)> {
        let parts = self.parts(difference);
        if parts.len() < 2 {
            return parts.first().copied();
        }
        let own: FxHashSet<_> = parts.iter().map(|&(_, bits)| bits).collect();
        let passes_on = |&(_, bits): &(MatchId, Part)| {
            let reads = self.netlist.fan_in(bits);
            let reads_own = reads
                .iter()
                .any(|&(read, when)| when == ReadTime::Now && read.within != bits && own.contains(&read.within));
            let is_unassigned = self.netlist.assignments_to(bits).next().is_none();
            (self.originals(bits).any(|original| own.contains(&original)), reads_own, is_unassigned)
        };
        parts.iter().copied().min_by_key(passes_on)
    }

    /// Whether the testbench drives the net, through an input of the outermost module or through an interface.
    pub fn is_input(&self, difference: &Difference) -> bool {
        let (model, parts) = (self.rtl.model(), self.parts(difference));
        let is_open_member = |&(_, bits): &(MatchId, Part)| {
            model.body(bits.variable.instance).kind == BodyKind::Interface
                && self.netlist.assignments_to(bits).next().is_none()
        };
        parts.iter().any(|(_, bits)| is_input_port(self.rtl, bits.variable)) || parts.iter().any(is_open_member)
    }

    /// What `bits` are a copy of, what that is a copy of, and so on.
    fn originals(&self, bits: Part) -> impl Iterator<Item = Part> {
        self.netlist.with_originals(bits).skip(1)
    }

    /// Merges the differences that the RTL shows to be one net, and names each net after its source.
    pub fn refold(&self, comparison: &Comparison, followed: &FollowedSignals) -> Comparison {
        let mut rows = FxHashMap::<Part, usize>::default();
        for (row, difference) in comparison.differences.iter().enumerate() {
            rows.extend(self.parts(difference).into_iter().map(|(_, bits)| (bits, row)));
        }
        let link = |(&bits, &row)| Some([row, *self.originals(bits).find_map(|original| rows.get(&original))?]);
        let mut refolded = comparison.clone();
        let id = |row: usize| comparison.differences[row].id;
        let links = rows.iter().filter_map(link).filter(|&[one, other]| !followed.tells_apart(id(one), id(other)));
        self.pair.fold_connected(&mut refolded, links);
        for difference in refolded.differences.iter_mut().filter(|difference| !difference.aliases.is_empty()) {
            let source = self.source(difference).filter(|_| !self.is_input(difference));
            let Some((id, _)) = source else { continue };
            let name = self.pair.name(id);
            if let Some(alias) = difference.aliases.iter_mut().find(|alias| **alias == name) {
                std::mem::swap(alias, &mut difference.signal);
                difference.id = id;
            }
        }
        refolded.differences.sort_by(Difference::by_onset);
        refolded
    }

    /// The dumped signals that `targets` are computed from, and the undumped bits on the way to them. A clock is left
    /// out, unless it is gated and was not dumped.
    pub fn dumped_fan_in(&self, targets: impl IntoIterator<Item = Part>) -> (Vec<MatchId>, Vec<Part>) {
        let (mut pending, netlist) = (VecDeque::from_iter(targets), &self.netlist);
        let (mut visited, mut seen) = (FxHashSet::default(), FxHashSet::default());
        let (mut dumped, mut undumped) = (Vec::new(), Vec::new());
        while let Some(target) = pending.pop_front() {
            let operands = netlist.assignments_to(target).flat_map(Assignment::operands);
            let mut reads = netlist.new_reads(operands, &mut visited);
            let clocks = netlist.new_reads(netlist.assignments_to(target).filter_map(|each| each.edges), &mut visited);
            reads.extend(clocks.into_iter().filter(|(clock, _)| self.dumped_original(clock.within).is_none()));
            for bits in reads.into_iter().map(|(read, _)| read.within).filter(|&bits| seen.insert(bits)) {
                let signals = self.dumped(bits);
                if !is_covered(bits, &signals) {
                    undumped.push(bits);
                    pending.push_back(bits);
                }
                dumped.extend(signals.into_iter().map(|(id, _)| id));
            }
        }
        (dumped, undumped)
    }
}

fn dumped(rtl: &Binding, pair: &Pair, bits: Part) -> Vec<(MatchId, Part)> {
    let pieces = rtl.pieces(bits.variable);
    let later = &pieces[pieces.partition_point(|piece| piece.low + piece.width <= bits.low)..];
    let overlapping = later.iter().take_while(|piece| piece.low < bits.end());
    overlapping
        .filter_map(|piece| Some((pair.match_of(piece.signal)?, Part { low: piece.low, width: piece.width, ..bits })))
        .collect()
}

/// Whether `signals`, which do not overlap, hold all of `bits`.
pub fn is_covered(bits: Part, signals: &[(MatchId, Part)]) -> bool {
    signals.iter().filter_map(|(_, held)| held.overlap(bits)).map(|both| both.width).sum::<u64>() == bits.width
}

fn is_input_port(rtl: &Binding, variable: Variable) -> bool {
    variable.instance == rtl.root() && rtl.model().var(variable).port == Some(Direction::Input)
}
