//! Puts a ranked line into words and values that the user can check.

use std::ops::Range;

use super::blame::{Blame, Cause};
use super::edits::{Edit, ExpressionEdit, SourceFiles};
use super::ranking::RankedLine;
use super::slice::{Evidence, Hop, Sighting};
use super::{FaultKind, FaultyLine, Fix, PathHop};
use crate::base::text::counted;
use crate::base::time::{Timescale, time_text};
use crate::base::vector::Vector;
use crate::rtl::circuit::{Action, Baseline, Circuit, NetIndex};
use crate::rtl::drivers::SignalValue;
use crate::rtl::history::SignalHistory;
use crate::wave::split_path;

const MOST_VALUES: usize = 12;
/// A longer path keeps this many hops at each end.
const HOPS_AT_EACH_END: usize = 12;
/// So many of a line's edits are tried for one that can be written.
const EDITS_WRITTEN: usize = 8;
const LONGEST_QUOTE: usize = 60;

/// What the lines were held against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yardstick {
    EarlierOutputs,
    ReferenceRun,
}

pub struct Explainer<'a, 'b> {
    pub baseline: &'b Baseline<'b>,
    pub evidence: &'b Evidence,
    pub history: &'b SignalHistory<'a>,
    pub files: &'b mut SourceFiles<'a>,
    pub yardstick: Yardstick,
    pub timescale: Option<Timescale>,
    /// Gives the failing run's tick for one of the baseline's.
    pub failing_time: &'b dyn Fn(u64) -> u64,
}

impl<'b> Explainer<'_, 'b> {
    fn circuit(&self) -> &'b Circuit<'b> {
        self.baseline.circuit
    }

    fn time(&self, moment: u32) -> u64 {
        (self.failing_time)(self.baseline.recording.times[moment as usize])
    }

    fn held(&self, bits: &Range<u64>, value: Vector) -> SignalValue {
        SignalValue::of(self.history, self.circuit().part_of(bits), &Ok(value))
    }

    fn short_name(&self, bits: &Range<u64>) -> String {
        let part = self.circuit().part_of(bits);
        let (name, scope) = (self.history.name(part), self.history.binding.path(part.variable.instance));
        name.strip_prefix(&format!("{scope}.")).unwrap_or(split_path(&name).1).to_owned()
    }

    fn shown(&self, bits: &Range<u64>, value: Vector) -> String {
        let held = self.held(bits, value);
        held.label.unwrap_or_else(|| {
            if bits.end - bits.start > 1 { format!("'h{}", held.value) } else { held.value.to_string() }
        })
    }

    pub fn line(&mut self, ranked: &RankedLine) -> FaultyLine {
        let (blame, circuit) = (&ranked.blame, self.circuit());
        let (fix, of_edit) = self.edit(ranked);
        let first_hop =
            if let Cause::Unassigned { hop, .. } = blame.cause { hop } else { blame.sighting.and_then(|it| it.hop) };
        let mut path = self.path(first_hop);
        let source = self.files.line(blame.at);
        if let Cause::Unassigned { net, has_driver, .. } = blame.cause {
            let bits = &circuit.nets[net as usize].bits;
            let bits = bits.start..bits.end.min(bits.start + 4096);
            let held = self.held(
                &bits,
                if has_driver {
                    Vector::unknown((bits.end - bits.start) as u32)
                } else {
                    self.baseline.last.vector(bits.clone())
                },
            );
            path.insert(0, PathHop { held, time: 0, source: source.clone() });
        }
        FaultyLine {
            why: [self.reason(blame), of_edit].join(" ").trim_end().to_owned(),
            source,
            kind: blame.kind,
            fix,
            confirmed: false,
            share: ranked.score,
            scope: self.history.binding.path(circuit.logic.block(blame.block).instance),
            time: self.time(blame.sighting.map_or(0, |sighting| sighting.moment)),
            values: blame.sighting.map(|sighting| self.values(sighting, blame)).unwrap_or_default(),
            path,
        }
    }

    /// Of a statement on several lines, the signals of the blamed line come first.
    fn values(&self, sighting: &Sighting, blame: &Blame) -> Vec<SignalValue> {
        let (circuit, mut values) = (self.circuit(), Vec::<SignalValue>::new());
        let mut reads: Vec<_> =
            sighting.values.iter().filter_map(|(node, value, bits)| Some((*node, value, bits.as_ref()?))).collect();
        reads.retain(|(_, value, bits)| {
            !circuit.net_at(bits.start).is_local && u64::from(value.width()) == bits.end - bits.start
        });
        reads.sort_by_key(|read| {
            circuit.sites.of_node(read.0).is_none_or(|site| circuit.sites.site(site).at != blame.at)
        });
        for (_, value, bits) in reads {
            let held = self.held(bits, value.clone());
            values.extend(values.iter().all(|known| known.signal != held.signal).then_some(held));
        }
        values.truncate(MOST_VALUES);
        values
    }

    /// Ports, and a register that only passes its value to itself, are left out.
    fn path(&mut self, first: Option<u32>) -> Vec<PathHop> {
        let (circuit, mut hops) = (self.circuit(), Vec::<&Hop>::new());
        for hop in self.evidence.path(first) {
            let is_port = circuit.wiring.block_of[hop.action as usize]
                .is_some_and(|block| circuit.logic.block(block).is_connection);
            let is_repeat = hops
                .last()
                .is_some_and(|last| last.bits == hop.bits && (last.value == hop.value || last.action == hop.action));
            hops.extend((hops.is_empty() || !is_repeat && (!is_port || hop.next.is_none())).then_some(hop));
        }
        if hops.len() > 2 * HOPS_AT_EACH_END {
            hops.drain(HOPS_AT_EACH_END..hops.len() - HOPS_AT_EACH_END);
        }
        let shown = |hop: &Hop| {
            let source = self.files.line(circuit.sites.site(circuit.sites.of_action(hop.action)?).at);
            let held = self.held(&hop.bits, hop.value.to_vector((hop.bits.end - hop.bits.start) as u32));
            Some(PathHop { held, time: self.time(hop.moment), source })
        };
        hops.into_iter().filter_map(shown).collect()
    }

    /// The fix, and a sentence on the best edit.
    fn edit(&mut self, ranked: &RankedLine) -> (Option<Fix>, String) {
        let circuit = self.circuit();
        let goal = match self.yardstick {
            Yardstick::EarlierOutputs => "removes the failure",
            Yardstick::ReferenceRun => "gives the suspect signal the reference run's values",
        };
        let curing = || {
            ranked.edits.iter().filter_map(|trial| Some((trial.edit, trial.outcome.filter(|outcome| outcome.cures)?)))
        };
        // Tying an expression off shows that the line matters, but nobody would call it a fix.
        let ties_off = |edit| matches!(edit, Edit::Expression(node, ExpressionEdit::Constant(_)) if !circuit.logic.node(node).is_constant());
        let curing = || curing().filter(move |&(edit, _)| !ties_off(edit));
        let harmless = curing().filter(|(_, outcome)| outcome.is_harmless);
        if let Some(fix) = harmless.clone().take(EDITS_WRITTEN).find_map(|(edit, _)| self.files.fix(circuit, edit)) {
            let harm = if self.yardstick == Yardstick::EarlierOutputs { " and changes no right value" } else { "" };
            let others = match harmless.count() - 1 {
                0 => String::new(),
                1 => ", as does 1 other".to_owned(),
                count => format!(", as do {count} others"),
            };
            return (Some(fix), format!("An edit of it {goal}{harm}{others}."));
        }
        let sentence = match curing().next() {
            Some((_, outcome)) if outcome.is_harmless => {
                format!("An edit of it {goal}, but cannot be written as text here.")
            }
            Some((edit, _)) => match self.files.fix(circuit, edit).filter(|fix| fix.after.len() == 1) {
                Some(fix) => format!(
                    "Written as `{}` it {goal}, but also changes values that may have been right.",
                    fix.after[0].trim()
                ),
                None => format!("An edit of it {goal}, but also changes values that may have been right."),
            },
            None => String::new(),
        };
        (None, sentence)
    }

    fn net_name(&self, net: NetIndex) -> String {
        self.short_name(&self.circuit().nets[net as usize].bits)
    }

    fn quoted(&mut self, node: u32) -> Option<String> {
        self.files
            .expression(self.circuit(), node)
            .filter(|text| text.len() <= LONGEST_QUOTE)
            .map(|text| format!("`{text}`"))
    }

    fn reason(&mut self, blame: &Blame) -> String {
        let Some(sighting) = blame.sighting else {
            return match blame.cause {
                Cause::Unassigned { net, has_driver: false, .. } => {
                    format!("Nothing drives {}, and its value led to the failure.", self.net_name(net))
                }
                Cause::Unassigned { net, .. } => {
                    format!("The x began in {}, which nothing had assigned.", self.net_name(net))
                }
                _ => "This list decides when the wrong signal is assigned.".to_owned(),
            };
        };
        let (circuit, when) = (self.circuit(), time_text(self.timescale, self.time(sighting.moment)));
        let outcome = match self.yardstick {
            Yardstick::EarlierOutputs => "which led to the failure",
            Yardstick::ReferenceRun => "and from the same inputs the reference run got another result",
        };
        let first_hop = self.evidence.path(sighting.hop).next();
        let value_of = |hop: &Hop| self.shown(&hop.bits, hop.value.to_vector((hop.bits.end - hop.bits.start) as u32));
        let did = match (circuit.logic.action(sighting.action), first_hop.filter(|hop| hop.action == sighting.action)) {
            (Action::Assign { .. }, Some(hop)) => format!("set {} to {}", self.short_name(&hop.bits), value_of(hop)),
            (Action::Assign { .. }, None) => "ran".to_owned(),
            (Action::If { .. }, _) => format!("was {}", sighting.arm == 0),
            (action, _) if sighting.arm as usize + 1 == action.inner().len() => "matched no item".to_owned(),
            _ => "chose an item".to_owned(),
        };
        let kept = first_hop.map(value_of).unwrap_or_default();
        let subject = if blame.kind == FaultKind::CaseLabel { "its case" } else { "it" };
        let runs = circuit
            .sites
            .of_action(sighting.action)
            .map_or(0, |site| self.evidence.statements[site as usize].right_runs);
        let record = match runs {
            0 => " No run of it led to a right value.".to_owned(),
            count => format!(" {} of it led to right values.", counted(count as usize, "run")),
        };
        match blame.cause {
            Cause::Computed { node, is_novel: true }
                if let Some((text, value)) = self.quoted(node).zip(sighting.value_of(node)) =>
            {
                format!(
                    "At {when} {subject} {did}, {outcome}. {text} was {} then, as in no run that is known to be right.",
                    value.digits()
                )
            }
            Cause::Ran | Cause::Computed { .. } => format!("At {when} {subject} {did}, {outcome}.{record}"),
            Cause::Named(node) => {
                let (name, used) = (
                    self.quoted(node).unwrap_or("It".to_owned()),
                    circuit.sites.of_node(node).map(|site| circuit.sites.site(site).at),
                );
                format!("{name} was used at {when} on {}, {outcome}.", self.files.line(used.unwrap_or(blame.at)))
            }
            Cause::Held(ref bits) => {
                let arm = if blame.kind == FaultKind::MissingReset { "The reset" } else { "This branch" };
                format!("{arm} ran at {when} and left {} at {kept}, {outcome}.", self.short_name(bits))
            }
            Cause::Latched(ref bits) => format!(
                "At {when} this block did not assign {}, so it kept {kept} as a latch does, {outcome}.",
                self.short_name(bits)
            ),
            Cause::Odd(node, oddity) => format!(
                "{} {}. At {when} {subject} {did}, {outcome}.",
                self.quoted(node).unwrap_or("Part of it".to_owned()),
                oddity.words()
            ),
            Cause::NoItem => format!("At {when} the case had no item for its value, {outcome}."),
            Cause::MadeUnknown(node) => {
                format!(
                    "The x began here at {when}: {} gave it, although nothing that it read had one.",
                    self.quoted(node).unwrap_or("the line".to_owned())
                )
            }
            Cause::TooNarrow(net) => {
                format!("At {when} {} had fewer bits than a statement used, {outcome}.", self.net_name(net))
            }
            Cause::Triggered | Cause::Unassigned { .. } => {
                format!("This list decides when its block runs, as at {when}, {outcome}.")
            }
        }
    }
}
