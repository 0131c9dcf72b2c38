//! System functions, gates and array reductions.

use super::operators::{self, of_truth};
use super::run::{checked_width, unsupported};
use super::typed::{self, Typed};
use super::{Evaluated, Unknown};
use crate::base::vector::{Bit, Vector};
use crate::rtl::model::{BinaryOp, Model, Place, Type, UnaryOp};

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    /// Combines the inputs of a gate, or the elements of an array.
    Reduce {
        op: BinaryOp,
        inverts: bool,
    },
    /// A buffer that drives z unless its second input is `enabled_by`.
    ThreeState {
        enabled_by: bool,
        inverts: bool,
    },
    Pull(bool),
    /// Its result is resized to the type of the call.
    OfValue(fn(Typed) -> Vector),
    OfReal(fn(f64) -> f64),
    Power,
    CountBits,
}

pub(super) fn find(name: &str) -> Option<Builtin> {
    use Builtin::*;
    fn ones(value: Typed) -> u32 {
        operators::count(value.0, Bit::One)
    }
    Some(match name {
        "and" | "buf" => Reduce { op: BinaryOp::And, inverts: false },
        "nand" | "not" => Reduce { op: BinaryOp::And, inverts: true },
        "or" | "nor" => Reduce { op: BinaryOp::Or, inverts: name == "nor" },
        "xor" | "xnor" => Reduce { op: BinaryOp::Xor, inverts: name == "xnor" },
        "sum" => Reduce { op: BinaryOp::Add, inverts: false },
        "product" => Reduce { op: BinaryOp::Multiply, inverts: false },
        "bufif0" | "bufif1" | "notif0" | "notif1" => {
            ThreeState { enabled_by: name.ends_with('1'), inverts: name.starts_with("not") }
        }
        "pullup" | "pulldown" => Pull(name == "pullup"),
        "$signed" | "$unsigned" | "$realtobits" | "$bitstoreal" => OfValue(|value| value.0.clone()),
        "$countones" => OfValue(|value| Vector::number(32, ones(value).into())),
        "$onehot" => OfValue(|value| of_truth(Some(ones(value) == 1))),
        "$onehot0" => OfValue(|value| of_truth(Some(ones(value) <= 1))),
        "$isunknown" => OfValue(|value| of_truth(Some(!value.0.is_known()))),
        "$clog2" => OfValue(|value| ceiling_log2(value.0)),
        "$rtoi" => OfValue(|value| typed::rounded(typed::real(value).trunc(), 32)),
        "$countbits" => CountBits,
        "$itor" => OfReal(|real| real),
        "$floor" => OfReal(f64::floor),
        "$ceil" => OfReal(f64::ceil),
        "$sqrt" => OfReal(f64::sqrt),
        "$ln" => OfReal(f64::ln),
        "$log10" => OfReal(f64::log10),
        "$exp" => OfReal(f64::exp),
        "$sin" => OfReal(f64::sin),
        "$cos" => OfReal(f64::cos),
        "$pow" => Power,
        _ => return None,
    })
}

/// Whether the input at `position` gives a gate's output, whatever the others are.
pub(super) fn decides_gate(name: &str, position: usize, input: &Vector) -> bool {
    find(name).is_some_and(|builtin| builtin.is_decided_by(position, input))
}

impl Builtin {
    fn is_decided_by(self, position: usize, input: &Vector) -> bool {
        match self {
            Builtin::Reduce { op: BinaryOp::And, .. } => operators::truth(input) == Some(false),
            Builtin::Reduce { op: BinaryOp::Or, .. } => operators::all_ones(input) == Some(true),
            Builtin::ThreeState { enabled_by, .. } => position == 1 && input.level() == Some(!enabled_by),
            _ => false,
        }
    }

    pub fn apply(self, model: &Model, arguments: &[Result<Typed, Unknown>], ty: &Type, at: Place) -> Evaluated {
        let width = checked_width(ty.width, Some(at))?;
        let known = arguments.iter().enumerate().filter_map(|(position, each)| Some((position, *each.as_ref().ok()?)));
        let arguments = match known.clone().find(|(position, input)| self.is_decided_by(*position, input.0)) {
            // The result is the same for any other inputs, so the deciding one can stand in for them.
            Some((_, deciding)) => vec![deciding; arguments.len()],
            None => arguments.iter().cloned().collect::<Result<_, _>>()?,
        };
        let inverted = |value: &Vector| operators::unary(UnaryOp::Not, value);
        // A gate's output is never z.
        let driven = |value: &Vector, inverts| if inverts { inverted(value) } else { inverted(&inverted(value)) };
        let value = match (self, &arguments[..]) {
            (Builtin::Reduce { op, inverts }, [first, ..]) => {
                let element = |ty| typed::innermost_element(model, ty);
                let inputs = arguments.iter().flat_map(|&(value, ty)| typed::elements(value, element(ty)));
                let combined = inputs.reduce(|a, b| typed::binary(op, (&a, element(first.1)), (&b, element(first.1))));
                driven(combined.as_ref().unwrap_or(first.0), inverts)
            }
            (Builtin::ThreeState { enabled_by, inverts }, [data, enable]) => match enable.0.level() {
                Some(level) if level == enabled_by => driven(data.0, inverts),
                Some(_) => Vector::filled(width, operators::repeated(Bit::Floating)),
                None => Vector::unknown(width),
            },
            (Builtin::Pull(level), _) => Vector::filled(width, [u32::from(level).wrapping_neg(), 0]),
            (Builtin::OfValue(function), &[value]) => function(value),
            (Builtin::OfReal(function), &[value]) => typed::of_real(function(typed::real(value))),
            (Builtin::Power, &[base, exponent]) => typed::of_real(typed::real(base).powf(typed::real(exponent))),
            (Builtin::CountBits, [value, controls @ ..]) => {
                let is_counted = |bit: &Bit| controls.iter().any(|control| Bit::at(control.0.words(), 0) == *bit);
                let counted = [Bit::Zero, Bit::One, Bit::Floating, Bit::Unknown].into_iter().filter(is_counted);
                Vector::number(32, counted.map(|bit| u64::from(operators::count(value.0, bit))).sum())
            }
            _ => return Err(unsupported("a call with these arguments", at)),
        };
        Ok(operators::resize(&value, width, false))
    }
}

fn ceiling_log2(value: &Vector) -> Vector {
    if !value.is_known() {
        return Vector::unknown(32);
    }
    let is_power_of_two = operators::count(value, Bit::One) == 1;
    Vector::number(32, operators::big(value).bits() - u64::from(is_power_of_two))
}
