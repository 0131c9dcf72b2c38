//! Slips that a linter would point out. Most are harmless, but one that led to the failure is a likely cause of it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::vector::Vector;
use crate::cause::lines::edits::SourceFiles;
use crate::cause::lines::slice::{Evidence, Guards, Sighting};
use crate::rtl::circuit::{Action, Circuit, NodeId, Op, SiteId};
use crate::rtl::model::{Place, UnaryOp};
use crate::wave::reset_level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oddity {
    CutLiteral,
    RepeatedLabel,
    /// A parameter that has the value of an earlier label of the same `case`.
    RepeatedConstant,
    ResetLevel,
    NotOfVector,
    OtherWidth,
    OutOfRange,
}

#[derive(Default)]
pub struct Oddities {
    by_site: FxHashMap<SiteId, Oddity>,
    /// The declarations of the repeated constants.
    constants: FxHashSet<Place>,
}

impl Oddity {
    pub fn weight(self) -> f32 {
        match self {
            Oddity::OtherWidth => 0.7,
            Oddity::NotOfVector => 5.0,
            _ => 10.0,
        }
    }

    /// Follows the text of the expression.
    pub fn words(self) -> &'static str {
        match self {
            Oddity::CutLiteral => "does not fit its own size",
            Oddity::RepeatedLabel => "can never match, since another label has that value or the subject is too narrow",
            Oddity::RepeatedConstant => "has the value of another label of the same case",
            Oddity::ResetLevel => "resets at the opposite level to what the name says",
            Oddity::NotOfVector => "gives one bit, in an expression of many",
            Oddity::OtherWidth => "is assigned to something of another width",
            Oddity::OutOfRange => "selects bits that are not declared",
        }
    }
}

impl Oddities {
    pub fn find(circuit: &Circuit, evidence: &Evidence, guards: &Guards, files: &mut SourceFiles) -> Oddities {
        let (logic, mut oddities) = (&circuit.logic, Oddities::default());
        for sighting in evidence.statements.iter().filter_map(|runs| runs.sightings.first()) {
            for id in logic.nodes_within(logic.roots(sighting.action)) {
                match logic.node(id).op {
                    Op::Constant(_) if files.expression(circuit, id).is_some_and(|text| is_cut(&text)) => {
                        oddities.note(circuit, id, Oddity::CutLiteral)
                    }
                    Op::Select(ref select)
                        if select.indices().next().is_none() && logic.node(id).stored_bits().is_some() =>
                    {
                        oddities.note(circuit, id, Oddity::OutOfRange)
                    }
                    Op::Resize { operand, .. }
                        if let Op::Unary(UnaryOp::LogicalNot, inner) = logic.node(operand).op
                            && logic.node(inner).width > 1
                            && logic.node(inner).width == logic.node(id).width =>
                    {
                        oddities.note(circuit, operand, Oddity::NotOfVector)
                    }
                    _ => {}
                }
            }
            match *logic.action(sighting.action) {
                Action::Assign { value, .. } => {
                    let source = logic.node(logic.unresized(value));
                    // A flag or a signed number is often widened on purpose.
                    let is_meant =
                        source.width == 1 || matches!(logic.node(value).op, Op::Resize { extends_sign: true, .. });
                    if source.width != logic.node(value).width && !is_meant && source.stored_bits().is_some() {
                        oddities.note(circuit, value, Oddity::OtherWidth);
                    }
                }
                Action::If { condition, .. } if has_wrong_level(circuit, guards, sighting) => {
                    oddities.note(circuit, condition, Oddity::ResetLevel)
                }
                Action::Case { subject, ref labels, .. } => oddities.note_labels(circuit, subject, labels),
                _ => {}
            }
        }
        oddities
    }

    fn note(&mut self, circuit: &Circuit, node: NodeId, oddity: Oddity) {
        if let Some(site) = circuit.sites.of_node(node) {
            self.by_site.entry(site).or_insert(oddity);
        }
    }

    fn note_labels(&mut self, circuit: &Circuit, subject: NodeId, labels: &[(NodeId, u32)]) {
        let (logic, mut first_with) = (&circuit.logic, FxHashMap::default());
        let width = logic.node(logic.unresized(subject)).width;
        let declared = |node| circuit.sites.named_constants.get(&node).map(|&name| circuit.model.var(name).at);
        for &(label, _) in labels {
            let Op::Constant(value) = logic.node(label).op else { continue };
            let first = *first_with.entry(value).or_insert(label);
            let is_name =
                logic.node(logic.unresized(subject)).stored_bits().is_some() && !logic.node(subject).is_signed;
            match declared(label).filter(|&own| declared(first).is_some_and(|other| other != own)) {
                Some(own) => self.constants.extend([Some(own).max(declared(first))].into_iter().flatten()),
                None if first != label => {
                    [first, label].into_iter().for_each(|each| self.note(circuit, each, Oddity::RepeatedLabel))
                }
                None if is_name && (value.level & !value.unknown).unbounded_shr(width) != 0 => {
                    self.note(circuit, label, Oddity::RepeatedLabel)
                }
                None => {}
            }
        }
    }

    pub fn of(&self, circuit: &Circuit, node: NodeId) -> Option<Oddity> {
        let is_repeated = circuit
            .sites
            .named_constants
            .get(&node)
            .is_some_and(|&name| self.constants.contains(&circuit.model.var(name).at));
        if is_repeated {
            Some(Oddity::RepeatedConstant)
        } else {
            self.by_site.get(&circuit.sites.of_node(node)?).copied()
        }
    }
}

/// Whether it is a sized literal such as `8'd500`.
fn is_cut(text: &str) -> bool {
    let (size, text) =
        (text.split_once('\'').and_then(|(size, _)| size.trim().parse::<u32>().ok()), text.replace(' ', ""));
    let fits = |width: u32| Vector::parse(&text, width).is_some();
    size.is_some_and(|size| (1..=64).contains(&size) && fits(128) && !fits(size))
}

/// A name such as `reset` is used for either level, but `rst_n` only for one.
fn has_wrong_level(circuit: &Circuit, guards: &Guards, sighting: &Sighting) -> bool {
    let is_in_reset = guards.is_reset(sighting.action, sighting.arm);
    let mut reads = sighting.values.iter().filter_map(|(_, value, bits)| Some((value.level()?, bits.as_ref()?)));
    (is_in_reset || guards.is_reset(sighting.action, 1 - sighting.arm))
        && reads.next().is_some_and(|(level, bits)| {
            !reset_level(circuit.leaf_name(circuit.net_index(bits.start))) && level == is_in_reset
        })
}
