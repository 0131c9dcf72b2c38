//! The operators of IEEE 1800 clause 11 on four-state values of any width.
//!
//! The caller sizes the operands. They have the same width, except those of a shift, a power or a logical operator.

use std::cmp::Ordering;

use num_bigint::BigUint;

use crate::base::vector::{Bit, Vector, Word};
use crate::rtl::model::{BinaryOp, CaseKind, UnaryOp};

/// An increment or a decrement gives the value that is stored.
pub fn unary(op: UnaryOp, a: &Vector) -> Vector {
    let inverse = |truth: Option<bool>| of_truth(truth.map(|level| !level));
    match op {
        UnaryOp::Plus => a.clone(),
        UnaryOp::Minus => binary(BinaryOp::Subtract, &zeros(a.width()), a, [false; 2]),
        UnaryOp::Not => bitwise(a, a, |[level, unknown], _| [!level | unknown, unknown]),
        UnaryOp::ReduceAnd => of_truth(all_ones(a)),
        UnaryOp::ReduceNand => inverse(all_ones(a)),
        UnaryOp::ReduceOr => of_truth(truth(a)),
        UnaryOp::ReduceNor | UnaryOp::LogicalNot => inverse(truth(a)),
        UnaryOp::ReduceXor => of_truth(parity(a)),
        UnaryOp::ReduceXnor => inverse(parity(a)),
        UnaryOp::PreIncrement | UnaryOp::PostIncrement => {
            binary(BinaryOp::Add, a, &Vector::number(a.width(), 1), [false; 2])
        }
        UnaryOp::PreDecrement | UnaryOp::PostDecrement => {
            binary(BinaryOp::Subtract, a, &Vector::number(a.width(), 1), [false; 2])
        }
    }
}

/// `signed` says which operands are. The result is as wide as `a`, or one bit for a comparison or a logical operator.
pub fn binary(op: BinaryOp, a: &Vector, b: &Vector, signed: [bool; 2]) -> Vector {
    use BinaryOp::*;
    let both_signed = signed[0] && signed[1];
    let ordered = |holds: fn(Ordering) -> bool| of_truth(compare(a, b, both_signed).map(holds));
    let not = |truth: Option<bool>| truth.map(|level| !level);
    match op {
        Add | Subtract | Multiply | Divide | Modulo | Power if !a.is_known() || !b.is_known() => {
            Vector::unknown(a.width())
        }
        Add => add(a, b, false),
        Subtract => add(a, b, true),
        Multiply if a.width() <= 64 => Vector::number(a.width(), low_bits(a).wrapping_mul(low_bits(b))),
        Multiply => of_big(a.width(), &(big(a) * big(b))),
        Divide | Modulo => divide(op, a, b, both_signed),
        Power => power(a, b, signed),
        And => bitwise(a, b, |a, b| {
            let may_be_one = (a[0] | a[1]) & (b[0] | b[1]);
            [may_be_one, may_be_one & (a[1] | b[1])]
        }),
        Or => bitwise(a, b, |a, b| [a[0] | a[1] | b[0] | b[1], (a[1] | b[1]) & !(ones(a) | ones(b))]),
        Xor => bitwise(a, b, |a, b| [a[0] ^ b[0] | a[1] | b[1], a[1] | b[1]]),
        Xnor => bitwise(a, b, |a, b| [!(a[0] ^ b[0]) | a[1] | b[1], a[1] | b[1]]),
        Equal => of_truth(equal(a, b, |_| 0)),
        NotEqual => of_truth(not(equal(a, b, |_| 0))),
        WildcardEqual => of_truth(equal(a, b, |b| b[1])),
        WildcardNotEqual => of_truth(not(equal(a, b, |b| b[1]))),
        CaseEqual => of_truth(Some(case_matches(CaseKind::Exact, a, b))),
        CaseNotEqual => of_truth(Some(!case_matches(CaseKind::Exact, a, b))),
        GreaterOrEqual => ordered(Ordering::is_ge),
        Greater => ordered(Ordering::is_gt),
        LessOrEqual => ordered(Ordering::is_le),
        Less => ordered(Ordering::is_lt),
        LogicalAnd => of_truth(not(either(not(truth(a)), not(truth(b))))),
        LogicalOr => of_truth(either(truth(a), truth(b))),
        Implies => of_truth(either(not(truth(a)), truth(b))),
        Equivalent => of_truth(truth(a).zip(truth(b)).map(|(a, b)| a == b)),
        ShiftLeft | ArithmeticShiftLeft | ShiftRight | ArithmeticShiftRight => match integer(b, false) {
            None => Vector::unknown(a.width()),
            Some(count) if matches!(op, ShiftLeft | ArithmeticShiftLeft) => window(a, -count, a.width(), Bit::Zero),
            Some(count) if op == ArithmeticShiftRight && signed[0] => window(a, count, a.width(), top_bit(a)),
            Some(count) => window(a, count, a.width(), Bit::Zero),
        },
    }
}

/// Drops high bits, or adds zeros or copies of the top bit.
pub fn resize(a: &Vector, width: u32, extends_sign: bool) -> Vector {
    window(a, 0, width, if extends_sign { top_bit(a) } else { Bit::Zero })
}

/// `width` bits from bit number `low` upwards. Those that `a` does not have are x.
pub fn slice(a: &Vector, low: i64, width: u32) -> Vector {
    window(a, low, width, Bit::Unknown)
}

/// The first part is highest.
pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Vector, IntoIter: Clone>) -> Vector {
    let parts = parts.into_iter();
    let width = parts.clone().map(Vector::width).sum();
    let mut low = width;
    assemble(width, |words| {
        for part in parts {
            low -= part.width();
            part.write_into(words, low);
        }
    })
}

/// Starts with zeros, and lets `write` put parts in with [`Vector::write_into`].
pub fn assemble(width: u32, write: impl FnOnce(&mut [Word])) -> Vector {
    let mut words = smallvec::SmallVec::<[Word; 8]>::from_elem([0; 2], width.div_ceil(32) as usize);
    write(&mut words);
    from_words(width, |index| words[index])
}

/// Whether it counts as true: `None` if no bit is 1 and some are x or z.
pub fn truth(a: &Vector) -> Option<bool> {
    if a.words().iter().any(|&word| ones(word) != 0) { Some(true) } else { a.is_known().then_some(false) }
}

/// One bit, which is x for `None`.
pub fn of_truth(truth: Option<bool>) -> Vector {
    Vector::filled(1, truth.map_or([1, 1], |level| [level.into(), 0]))
}

/// What `?:` gives for a condition of x: the levels on which the arms agree, and x elsewhere.
pub fn merge(a: &Vector, b: &Vector) -> Vector {
    bitwise(a, b, |a, b| {
        let unknown = a[0] ^ b[0] | a[1] | b[1];
        [a[0] | unknown, unknown]
    })
}

/// Whether a case statement takes the item with this label.
pub fn case_matches(kind: CaseKind, subject: &Vector, label: &Vector) -> bool {
    word_pairs(subject, label).all(|(a, b)| {
        let ignored = match kind {
            CaseKind::Exact => 0,
            CaseKind::Casex => a[1] | b[1],
            CaseKind::Casez => a[1] & !a[0] | b[1] & !b[0],
            CaseKind::Inside => b[1],
        };
        (a[0] ^ b[0] | a[1] ^ b[1]) & !ignored == 0
    })
}

/// The number, if no bit is x or z. One too large for any index or count is cut to ±2^62, so that sums cannot overflow.
pub fn integer(a: &Vector, is_signed: bool) -> Option<i64> {
    const LIMIT: u64 = 1 << 62;
    let size = |a: &Vector| {
        let is_huge = a.words().iter().skip(2).any(|word| word[0] != 0);
        (if is_huge { LIMIT } else { low_bits(a).min(LIMIT) }) as i64
    };
    a.is_known().then(|| if is_negative(a, is_signed) { -size(&negated(a)) } else { size(a) })
}

/// How many of its bits are `bit`.
pub fn count(a: &Vector, bit: Bit) -> u32 {
    let [level, unknown] = repeated(bit);
    let others: u32 = (0..)
        .zip(a.words())
        .map(|(index, word)| {
            let used = u32::MAX >> 32u32.saturating_sub(a.width() - 32 * index);
            ((word[0] ^ level | word[1] ^ unknown) & used).count_ones()
        })
        .sum();
    a.width() - others
}

pub(super) fn zeros(width: u32) -> Vector {
    Vector::filled(width, [0; 2])
}

pub(super) fn repeated(bit: Bit) -> Word {
    [bit as u32 & 1, bit as u32 >> 1].map(u32::wrapping_neg)
}

pub(super) fn all_ones(a: &Vector) -> Option<bool> {
    if count(a, Bit::Zero) > 0 { Some(false) } else { a.is_known().then_some(true) }
}

/// `||` on values that may be x.
pub(super) fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// Orders two numbers, if neither has an x or a z.
pub(super) fn compare(a: &Vector, b: &Vector, is_signed: bool) -> Option<Ordering> {
    (a.is_known() && b.is_known()).then(|| {
        let sizes = word_pairs(a, b).rev().map(|(a, b)| a[0].cmp(&b[0])).find(|order| order.is_ne());
        is_negative(b, is_signed).cmp(&is_negative(a, is_signed)).then(sizes.unwrap_or(Ordering::Equal))
    })
}

/// The levels of the lowest 64 bits.
pub(super) fn low_bits(a: &Vector) -> u64 {
    u64::from(word(a, 1)[0]) << 32 | u64::from(word(a, 0)[0])
}

pub(super) fn is_negative(a: &Vector, is_signed: bool) -> bool {
    is_signed && top_bit(a) == Bit::One
}

pub(super) fn negated(a: &Vector) -> Vector {
    add(&zeros(a.width()), a, true)
}

pub(super) fn big(a: &Vector) -> BigUint {
    BigUint::new(a.words().iter().map(|word| word[0]).collect())
}

pub(super) fn of_big(width: u32, number: &BigUint) -> Vector {
    let mut digits = number.iter_u32_digits();
    from_words(width, |_| [digits.next().unwrap_or(0), 0])
}

fn from_words(width: u32, word: impl FnMut(usize) -> Word) -> Vector {
    let mut vector = zeros(width);
    vector.fill_with(word);
    vector
}

fn word(a: &Vector, index: usize) -> Word {
    a.words().get(index).copied().unwrap_or_default()
}

fn word_pairs(a: &Vector, b: &Vector) -> impl DoubleEndedIterator<Item = (Word, Word)> {
    (0..a.words().len().max(b.words().len())).map(|index| (word(a, index), word(b, index)))
}

fn ones(word: Word) -> u32 {
    word[0] & !word[1]
}

fn top_bit(a: &Vector) -> Bit {
    a.width().checked_sub(1).map_or(Bit::Zero, |top| Bit::at(a.words(), top as usize))
}

fn bitwise(a: &Vector, b: &Vector, op: impl Fn(Word, Word) -> Word) -> Vector {
    from_words(a.width(), |index| op(word(a, index), word(b, index)))
}

fn parity(a: &Vector) -> Option<bool> {
    a.is_known().then(|| count(a, Bit::One) % 2 == 1)
}

/// One pair of levels that differ decides it, whatever the other bits are.
fn equal(a: &Vector, b: &Vector, ignored: impl Fn(Word) -> u32) -> Option<bool> {
    let mut result = Some(true);
    for (a, b) in word_pairs(a, b) {
        let (compared, unknown) = (!ignored(b), a[1] | b[1]);
        if (a[0] ^ b[0]) & compared & !unknown != 0 {
            return Some(false);
        }
        result = result.filter(|_| unknown & compared == 0);
    }
    result
}

/// `width` bits from bit number `low` upwards, with `outside` for those that `a` does not have.
pub(super) fn window(a: &Vector, low: i64, width: u32, outside: Bit) -> Vector {
    let fill = repeated(outside);
    let padded = |index: i64| match usize::try_from(index).ok().and_then(|index| a.words().get(index)) {
        Some(word) => {
            let unused = u32::MAX.unbounded_shl(a.width() - 32 * index as u32);
            [word[0] | fill[0] & unused, word[1] | fill[1] & unused]
        }
        None => fill,
    };
    let (first, shift) = (low.div_euclid(32), low.rem_euclid(32) as u32);
    from_words(width, |index| {
        let lower = padded(first + index as i64);
        if shift == 0 {
            return lower;
        }
        let upper = padded(first + index as i64 + 1);
        [lower[0] >> shift | upper[0] << (32 - shift), lower[1] >> shift | upper[1] << (32 - shift)]
    })
}

fn add(a: &Vector, b: &Vector, subtracts: bool) -> Vector {
    let (mut carry, flip) = (u64::from(subtracts), if subtracts { u32::MAX } else { 0 });
    from_words(a.width(), |index| {
        let sum = u64::from(word(a, index)[0]) + u64::from(word(b, index)[0] ^ flip) + carry;
        carry = sum >> 32;
        [sum as u32, 0]
    })
}

/// A quotient is rounded towards zero, and a remainder has the sign of `a`.
fn divide(op: BinaryOp, a: &Vector, b: &Vector, is_signed: bool) -> Vector {
    let is_quotient = op == BinaryOp::Divide;
    if truth(b) == Some(false) {
        Vector::unknown(a.width())
    } else if is_negative(a, is_signed) || is_negative(b, is_signed) {
        let [a_size, b_size] = [a, b].map(|each| if is_negative(each, true) { negated(each) } else { each.clone() });
        let size = divide(op, &a_size, &b_size, false);
        if is_negative(a, true) != (is_quotient && is_negative(b, true)) { negated(&size) } else { size }
    } else if a.width().max(b.width()) <= 64 {
        Vector::number(a.width(), if is_quotient { low_bits(a) / low_bits(b) } else { low_bits(a) % low_bits(b) })
    } else {
        of_big(a.width(), &if is_quotient { big(a) / big(b) } else { big(a) % big(b) })
    }
}

/// Follows table 11-4 for a negative exponent.
fn power(base: &Vector, exponent: &Vector, signed: [bool; 2]) -> Vector {
    let width = base.width();
    if !is_negative(exponent, signed[1]) {
        return of_big(width, &big(base).modpow(&big(exponent), &(BigUint::from(1u8) << width)));
    }
    match integer(base, signed[0]) {
        Some(0) => Vector::unknown(width),
        Some(-1) if exponent.level() == Some(true) => base.clone(),
        Some(1 | -1) => Vector::number(width, 1),
        _ => zeros(width),
    }
}
