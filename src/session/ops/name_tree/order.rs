//! The order in which people look for names.

use std::cmp::Ordering;

/// Ignores letter case, and compares runs of digits as numbers, so that `lane[2]` comes before `lane[10]`.
pub fn natural_order(one: &str, other: &str) -> Ordering {
    fn number(text: &[u8]) -> (&[u8], &[u8]) {
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (&digits[digits.iter().take_while(|&&digit| digit == b'0').count()..], rest)
    }
    let (mut left, mut right) = (one.as_bytes(), other.as_bytes());
    while let (Some(a), Some(b)) = (left.first(), right.first()) {
        let order = if a.is_ascii_digit() && b.is_ascii_digit() {
            let (a, b);
            ((a, left), (b, right)) = (number(left), number(right));
            (a.len(), a).cmp(&(b.len(), b))
        } else {
            (left, right) = (&left[1..], &right[1..]);
            a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())
        };
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len()).then_with(|| one.cmp(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_rise_and_case_is_ignored() {
        let sorted = ["a", "a01", "a1", "a2b", "a10", "a[2]", "a[10]", "a_q", "Ab", "ab", "B"];
        for (at, one) in sorted.iter().enumerate() {
            for (other_at, other) in sorted.iter().enumerate() {
                assert_eq!(natural_order(one, other), at.cmp(&other_at), "{one} {other}");
            }
        }
    }
}
