//! Values and names in the few columns that a line of source leaves for them.

use crate::rtl::drivers::SignalValue;
use crate::rtl::listing::{Reading, TimedValue};
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::{clip_pair, value_role};
use crate::wave::{Radix, Value};

/// The details and the line below the source have all of a longer value.
const LONGEST_VALUE: usize = 17;

/// Pieces of text that are drawn without a gap.
pub(super) type ValueLabel = Vec<(String, Role)>;

/// Its enum name, or its digits without the zeros, x or z that only fill it on the left. What is not known is `?`.
pub fn value_text(held: &SignalValue, radix: Radix) -> String {
    match (&held.label, &held.value) {
        (Some(label), _) => label.clone(),
        (None, Value::NotRecorded) => "?".to_owned(),
        (None, Value::Bits(_)) if radix == Radix::Hex => {
            let digits = held.value.show(radix);
            let is_uniform =
                digits.bytes().all(|digit| digit == digits.as_bytes()[0]) && digits.starts_with(['x', 'z']);
            let filling = if is_uniform { digits.len() } else { digits.len() - digits.trim_start_matches('0').len() };
            digits[filling.min(digits.len().saturating_sub(2))..].to_owned()
        }
        (None, value) => value.show(radix),
    }
}

/// A name without the scopes before its instance's own part.
pub fn short_name<'a>(name: &'a str, scope: &str) -> &'a str {
    let scopes = crate::wave::outwards(scope);
    scopes.filter_map(|scope| name.strip_prefix(scope)?.strip_prefix('.')).next().unwrap_or(name)
}

/// `00→xx` for a value that has changed, and `xx(good 5a)` for one that the reference run has otherwise.
pub(super) fn label(reading: &Reading, radix: Radix) -> ValueLabel {
    let mut pieces = Vec::new();
    let differs = |before: &&TimedValue| {
        let is_known = |value: &TimedValue| value.held.value != Value::NotRecorded;
        before.held.value != reading.now.held.value && is_known(before)
            || before.reference.is_some() && reading.now.reference.is_none()
    };
    if let Some(before) = reading.before.as_ref().filter(differs) {
        pieces.extend(one_value(before, reading.is_integer, radix));
        pieces.push(("→".to_owned(), Role::Faint));
    }
    pieces.extend(one_value(&reading.now, reading.is_integer, radix));
    pieces
}

fn one_value(value: &TimedValue, is_integer: bool, radix: Radix) -> ValueLabel {
    let text = |held: &SignalValue| match held.value.to_u64() {
        Some(number @ 0..10) if is_integer && held.label.is_none() => number.to_string(),
        Some(number @ ..0x1_0000) if is_integer && held.label.is_none() && radix == Radix::Hex => format!("'d{number}"),
        _ => value_text(held, radix),
    };
    let role =
        if value.held.value == Value::NotRecorded { Role::Faint } else { value_role(&value.held.value, Role::Value) };
    match &value.reference {
        None if value.held.label.is_some() => vec![(text(&value.held), role)],
        None => vec![(clip_end(&text(&value.held), LONGEST_VALUE as u16).into_owned(), role)],
        Some(good) => {
            let [good, bad] = match [text(good), text(&value.held)] {
                [good_text, bad] if good_text.len().max(bad.len()) > LONGEST_VALUE && good.label.is_none() => {
                    clip_pair([good.value.show(radix), value.held.value.show(radix)], LONGEST_VALUE)
                }
                short => short,
            };
            vec![(bad, value_role(&value.held.value, Role::Differs)), (format!("(good {good})"), Role::Good)]
        }
    }
}
