//! What depends on a value's type as well as on its bits: conversions, reals, unpacked arrays and streams.

use super::operators::{self, of_truth};
use super::run::checked_width;
use super::{Evaluated, Unknown};
use crate::base::vector::{Bit, Vector};
use crate::rtl::model::{BinaryOp, Model, Place, Type, TypeShape, UnaryOp};

pub(super) type Typed<'a> = (&'a Vector, &'a Type);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StreamRole {
    Source,
    Target,
}

pub(super) fn is_real(ty: &Type) -> bool {
    matches!(ty.shape, TypeShape::Real)
}

pub(super) fn without_enum<'a>(model: &'a Model, mut ty: &'a Type) -> &'a Type {
    while let TypeShape::Enum { base, .. } = ty.shape {
        ty = model.ty(base);
    }
    ty
}

/// An x or a z in an integer counts as 0.
pub(super) fn real((value, ty): Typed) -> f64 {
    if is_real(ty) {
        return f64::from_bits(operators::low_bits(value));
    }
    let mut levels = value.clone();
    levels.clear_unknown_bits();
    let size = |value: &Vector| value.words().iter().rfold(0.0, |high, word| high * 2f64.powi(32) + f64::from(word[0]));
    if operators::is_negative(&levels, ty.is_signed) { -size(&operators::negated(&levels)) } else { size(&levels) }
}

pub(super) fn of_real(real: f64) -> Vector {
    Vector::number(64, real.to_bits())
}

/// Rounds a half away from zero.
pub(super) fn rounded(real: f64, width: u32) -> Vector {
    if !real.is_finite() {
        return Vector::unknown(width);
    }
    let size = real.abs().round();
    let shift = (size.log2() as i32).max(60) - 60;
    let digits = Vector::number(64, (size / 2f64.powi(shift)) as u64);
    let size = operators::window(&digits, (-shift).into(), width, Bit::Zero);
    if real < 0.0 { operators::negated(&size) } else { size }
}

pub(super) fn truth(value: Typed) -> Option<bool> {
    if is_real(value.1) { Some(real(value) != 0.0) } else { operators::truth(value.0) }
}

pub(super) fn convert((value, from): Typed, to: &Type, extends_sign: bool, at: Place) -> Evaluated {
    if is_real(to) {
        return Ok(of_real(real((value, from))));
    }
    let width = checked_width(to.width, Some(at))?;
    let mut converted = match from.shape {
        TypeShape::Real => rounded(real((value, from)), width),
        // Only a stream has a value but no type. It fills its target from the left.
        TypeShape::Other => operators::window(value, i64::from(value.width()) - i64::from(width), width, Bit::Zero),
        _ => operators::resize(value, width, extends_sign),
    };
    if !to.is_four_state {
        converted.clear_unknown_bits();
    }
    Ok(converted)
}

pub(super) fn unary(op: UnaryOp, a: Typed) -> Vector {
    match op {
        _ if !is_real(a.1) => operators::unary(op, a.0),
        UnaryOp::Minus => of_real(-real(a)),
        UnaryOp::LogicalNot => of_truth(Some(real(a) == 0.0)),
        UnaryOp::PreIncrement | UnaryOp::PostIncrement => of_real(real(a) + 1.0),
        UnaryOp::PreDecrement | UnaryOp::PostDecrement => of_real(real(a) - 1.0),
        _ => operators::unary(op, a.0),
    }
}

pub(super) fn binary(op: BinaryOp, a: Typed, b: Typed) -> Vector {
    use BinaryOp::*;
    if !is_real(a.1) && !is_real(b.1) {
        return operators::binary(op, a.0, b.0, [a.1.is_signed, b.1.is_signed]);
    }
    let (left, right) = (real(a), real(b));
    match op {
        Add => of_real(left + right),
        Subtract => of_real(left - right),
        Multiply => of_real(left * right),
        Divide => of_real(left / right),
        Power => of_real(left.powf(right)),
        Equal | CaseEqual | WildcardEqual => of_truth(Some(left == right)),
        NotEqual | CaseNotEqual | WildcardNotEqual => of_truth(Some(left != right)),
        GreaterOrEqual => of_truth(Some(left >= right)),
        Greater => of_truth(Some(left > right)),
        LessOrEqual => of_truth(Some(left <= right)),
        Less => of_truth(Some(left < right)),
        // Of the others, only the logical operators take reals.
        _ => operators::binary(op, &of_truth(truth(a)), &of_truth(truth(b)), [false; 2]),
    }
}

/// Whether the operand at `position` gives the result, whatever the other is.
pub(super) fn decides_alone(op: BinaryOp, position: usize, operand: Typed) -> bool {
    match op {
        BinaryOp::LogicalAnd | BinaryOp::And => truth(operand) == Some(false),
        BinaryOp::LogicalOr => truth(operand) == Some(true),
        BinaryOp::Or => operators::all_ones(operand.0) == Some(true),
        BinaryOp::Implies => truth(operand) == Some(position == 1),
        _ => false,
    }
}

/// The value of a variable that nothing has written, and of an element that is out of range.
pub(super) fn default_value(model: &Model, ty: &Type) -> Evaluated {
    let width = checked_width(ty.width, None)?;
    Ok(match &ty.shape {
        _ if !ty.is_four_state => operators::zeros(width),
        &TypeShape::Array { element, is_packed: false, .. } => {
            replicate(&default_value(model, model.ty(element))?, width)
        }
        TypeShape::Struct { fields, is_packed: false } => {
            let values = fields.iter().map(|field| default_value(model, model.ty(field.ty)));
            operators::concat(&values.collect::<Result<Vec<_>, Unknown>>()?)
        }
        _ => Vector::unknown(width),
    })
}

/// What `?:` gives for a condition of x. An unpacked array keeps only the elements that are the same in both arms.
pub(super) fn merge(model: &Model, a: &Vector, b: &Vector, ty: &Type) -> Evaluated {
    match ty.shape {
        TypeShape::Real => Ok(if a == b { a.clone() } else { of_real(0.0) }),
        TypeShape::Array { element, is_packed: false, .. } => {
            let (element, default) = (model.ty(element), default_value(model, model.ty(element))?);
            let pairs = elements(a, element).zip(elements(b, element));
            let merged: Vec<_> = pairs.map(|(a, b)| if a == b && a.is_known() { a } else { default.clone() }).collect();
            Ok(operators::concat(&merged))
        }
        _ => Ok(operators::merge(a, b)),
    }
}

/// The type that is left without the unpacked dimensions.
pub(super) fn innermost_element<'a>(model: &'a Model, mut ty: &'a Type) -> &'a Type {
    while let TypeShape::Array { element, is_packed: false, .. } = ty.shape {
        ty = model.ty(element);
    }
    ty
}

/// Leftmost first.
pub(super) fn elements(array: &Vector, element: &Type) -> impl Iterator<Item = Vector> {
    let width = if element.width == 0 { array.width() } else { element.width as u32 };
    (0..array.width() / width.max(1)).rev().map(move |index| operators::slice(array, (index * width).into(), width))
}

pub(super) fn replicate(value: &Vector, width: u32) -> Vector {
    operators::concat(std::iter::repeat_n(value, width.checked_div(value.width()).unwrap_or(0) as usize))
}

/// Reorders bits as `{<< size {...}}` does. The short block is the highest of a source, and a target undoes that.
pub(super) fn reverse_blocks(value: &Vector, size: u64, role: StreamRole) -> Vector {
    let (width, size) = (value.width(), size.min(value.width().into()).max(1) as u32);
    operators::assemble(width, |words| {
        for low in (0..width).step_by(size as usize) {
            let block_width = size.min(width - low);
            let mirrored = width - low - block_width;
            let (from, to) = if role == StreamRole::Source { (low, mirrored) } else { (mirrored, low) };
            operators::slice(value, from.into(), block_width).write_into(words, to);
        }
    })
}
