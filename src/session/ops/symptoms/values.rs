//! Reads printed values at the width of a signal, and compares them with its bits.

use num_bigint::BigUint;

use crate::base::vector::{Bit, Vector};
use crate::fingerprint::likely_radix;
use crate::log::NumberBase;
use crate::rtl::Binding;
use crate::rtl::eval::{Part, operators};
use crate::rtl::model::{TypeShape, UnaryOp, Variable};
use crate::session::wording::briefly;
use crate::wave::{Radix, Value};

const MOST_INFORMATION: f32 = 12.0;
/// A longer decimal is no signal's value, and is slow to convert.
const MOST_DECIMAL_DIGITS: usize = 4096;

/// The radixes that some values of one message may be in, the likeliest first.
pub fn radixes(texts: &[&str]) -> Vec<NumberBase> {
    let stated = texts.iter().find_map(|text| NumberBase::of_literal(text)).map(|(radix, _)| radix);
    let mut all = vec![stated.unwrap_or_else(|| likely_radix([texts[0], texts[texts.len() - 1]]))];
    if texts.iter().any(|text| NumberBase::of_literal(text).is_none()) {
        let others = [NumberBase::Decimal, NumberBase::Hex, NumberBase::Binary];
        let likeliest = all[0];
        all.extend(others.into_iter().filter(|&other| other != likeliest));
    }
    all
}

/// `radix` is for a text that states none. It is `None` if the value does not fit.
pub fn number(text: &str, radix: NumberBase, width: u32) -> Option<Vector> {
    if let Some(magnitude) = text.strip_prefix('-').filter(|rest| !rest.starts_with('-')) {
        return Some(operators::unary(UnaryOp::Minus, &number(magnitude, NumberBase::Decimal, width)?));
    }
    let (radix, digits) = NumberBase::of_literal(text).unwrap_or((radix, text));
    let digits = digits.replace(['u', 'U'], "x").replace('_', "");
    let literal = match radix {
        NumberBase::Binary => format!("'b{digits}"),
        NumberBase::Octal => format!("'o{digits}"),
        NumberBase::Hex => format!("'h{digits}"),
        NumberBase::Decimal if matches!(&*digits, "x" | "X" | "z" | "Z") => format!("'b{digits}"),
        NumberBase::Decimal if digits.len() > MOST_DECIMAL_DIGITS => return None,
        NumberBase::Decimal => format!("'b{}", BigUint::parse_bytes(digits.as_bytes(), 10)?.to_str_radix(2)),
    };
    Vector::parse(&literal, width)
}

/// The value of an enum member of the part's type, or of a parameter of its module.
pub fn constant(binding: &Binding, part: Part, name: &str) -> Option<Vector> {
    let (model, instance) = (binding.model(), part.variable.instance);
    let shape = binding.type_of(part.variable, part.low, part.width).map(|ty| &model.ty(ty).shape);
    if let Some(TypeShape::Enum { members, .. }) = shape {
        let exact = members.iter().find(|member| member.name == name);
        let found = exact.or_else(|| members.iter().find(|member| member.name.eq_ignore_ascii_case(name)));
        return found.map(|member| member.value.clone());
    }
    let value = model.parameter_value(Variable { instance, var: model.contents(instance).find(name)? })?;
    Vector::parse(&format!("'b{}", value.digits()), u32::try_from(part.width).ok()?)
}

/// The widths that give a value as many digits as it is printed with, and whether leading zeros prove that it is padded.
pub fn printed_widths(text: &str, radix: NumberBase) -> Option<(std::ops::RangeInclusive<u32>, bool)> {
    if let Some(width) = text.split_once('\'').and_then(|(size, _)| size.parse().ok()) {
        return Some((width..=width, true));
    }
    let (radix, digits) = NumberBase::of_literal(text).unwrap_or((radix, text));
    let digit_width = match radix {
        NumberBase::Binary => 1,
        NumberBase::Octal => 3,
        NumberBase::Hex => 4,
        NumberBase::Decimal => return None,
    };
    let count = digits.chars().filter(|&digit| digit != '_').count().max(1) as u32;
    Some(((count - 1) * digit_width + 1..=count * digit_width, count > 1 && digits.starts_with('0')))
}

/// Whether `held` would be printed as `printed`. One unknown bit makes a whole digit unknown.
pub fn prints_as(held: &Vector, printed: &Vector) -> bool {
    let words = || held.words().iter().zip(printed.words());
    words().all(|(own, theirs)| ((own[0] ^ theirs[0]) | own[1]) & !theirs[1] == 0)
        && held.is_known() == printed.is_known()
}

/// Whether `held` has an unknown bit in each hex digit in which `printed` has.
pub fn has_each_unknown_digit(held: &Vector, printed: &Vector) -> bool {
    let mut words = held.words().iter().zip(printed.words());
    words.all(|(own, theirs)| {
        (0..8).all(|digit| (theirs[1] >> (4 * digit)) & 0xf == 0 || (own[1] >> (4 * digit)) & 0xf != 0)
    })
}

/// About how many bits of chance it takes for some other signal to have this value too.
pub fn information(value: &Vector) -> f32 {
    if !value.is_known() {
        return 3.0;
    }
    let digits = value.digits();
    let significant = digits.trim_start_matches('0').as_bytes();
    let runs = significant.chunk_by(|one, other| one == other).count();
    (significant.len().min(2 * runs) as f32).min(MOST_INFORMATION)
}

/// `value` with `fill` in each byte that `keeps` does not keep. Bytes are counted from the lowest.
pub fn with_lanes(value: &Vector, keeps: impl Fn(usize) -> bool, fill: u8) -> Vector {
    let mut digits = value.digits().into_bytes();
    for (lane, byte) in digits.rchunks_mut(8).enumerate() {
        if !keeps(lane) {
            byte.fill(fill);
        }
    }
    Vector::of_digits(&digits)
}

/// What a single bit should have been, if it is wrong.
pub fn inverse(held: &Vector) -> Option<Vector> {
    held.level().filter(|_| held.width() == 1).map(|level| Vector::number(1, (!level).into()))
}

pub fn is_zero_byte(value: &Vector, lane: usize) -> bool {
    (lane * 8..(lane * 8 + 8).min(value.width() as usize)).all(|bit| Bit::at(value.words(), bit) == Bit::Zero)
}

/// The highest bit that has a level in `expected` and another value in `held`.
pub fn wrong_bit(held: &Vector, expected: &Vector) -> Option<u64> {
    let is_wrong = |&bit: &usize| {
        let wanted = Bit::at(expected.words(), bit);
        wanted.is_known() && wanted != Bit::at(held.words(), bit)
    };
    (0..held.width().min(expected.width()) as usize).rev().find(is_wrong).map(|bit| bit as u64)
}

/// Such as `is 0x12, not 0x69`, or `is BUSY, not IDLE`.
pub fn contrast_text(bound: Option<(&Binding, Part)>, held: &Vector, expected: Option<&Vector>) -> String {
    let label = |value: &Vector| {
        let (binding, part) = bound?;
        Some(binding.model().ty(binding.type_of(part.variable, part.low, part.width)?).label(value)?.to_owned())
    };
    let prefix = if held.width() > 3 { "0x" } else { "" };
    let [own, other] = [held, expected.unwrap_or(held)].map(|value| Value::Bits(value.digits()));
    let [own_text, other_text, place] = briefly([&own, &other], Radix::Hex);
    let shown = |value: &Vector, text: String| match label(value) {
        Some(label) => label,
        None if text.starts_with('\'') || text.starts_with(['x', 'z']) => text,
        None => format!("{prefix}{text}"),
    };
    match expected {
        Some(expected) => format!("is {}, not {}{place}", shown(held, own_text), shown(expected, other_text)),
        None => format!("is {}", shown(held, own_text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_in_any_radix_at_any_width() {
        let read = |text, radix, width| number(text, radix, width).map(|value| value.digits());
        assert_eq!(read("-3", NumberBase::Hex, 4).as_deref(), Some("1101"));
        assert_eq!(read("x\"A\"", NumberBase::Decimal, 5).as_deref(), Some("01010"));
        assert_eq!(read("'hx", NumberBase::Decimal, 2).as_deref(), Some("xx"));
        assert_eq!(read("16", NumberBase::Decimal, 4), None);
        let wide = read("340282366920938463463374607431768211456", NumberBase::Decimal, 129).unwrap();
        assert_eq!(wide, format!("1{}", "0".repeat(128)));
    }

    #[test]
    fn whatever_dvlens_prints_is_read_back() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..500 {
            let digits: Vec<_> = (0..random.usize(2..200)).map(|_| b"01"[random.usize(..2)]).collect();
            let value = Vector::of_digits(&digits);
            let radixes = [
                (Radix::Hex, NumberBase::Hex),
                (Radix::Signed, NumberBase::Decimal),
                (Radix::Octal, NumberBase::Octal),
            ];
            for (shown, radix) in radixes {
                let text = Value::Bits(value.digits()).show(shown);
                let text = if radix == NumberBase::Hex { format!("0x{text}") } else { text };
                assert_eq!(number(&text, radix, value.width()).as_ref(), Some(&value), "{text}");
            }
        }
    }
}
