//! Names, strings and values as SystemVerilog text, such that users' text cannot become code.

use std::fmt::Write;

pub use crate::base::identifier::identifier;
use crate::base::time::{Time, Timescale};
use crate::base::vector::Vector;

/// Whether it can be written as an escaped identifier, which ends at white space. A backtick could start a macro.
pub fn can_name(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_graphic() && !b"`\"".contains(&byte))
        && !name.contains("//")
        && !name.contains("/*")
}

/// Whether `text` can stand in a `typedef` and be nothing but a type: it calls nothing, and ends no statement.
pub fn is_type(text: &str) -> bool {
    let depth = text.bytes().try_fold(0_usize, |depth, byte| match byte {
        b'{' => Some(depth + 1),
        b'}' => depth.checked_sub(1),
        b';' => (depth > 0).then_some(depth),
        _ => (byte.is_ascii_alphanumeric() || b"_ []:-".contains(&byte)).then_some(depth),
    });
    depth == Some(0) && !text.trim().is_empty()
}

pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\`".contains(&byte) => literal.push(char::from(byte)),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// Makes text safe for a `//` comment. A simulator reads a comment that starts with its own name as a directive.
pub fn comment(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_graphic() && !"\\`".contains(c) { c } else { ' ' }).collect()
}

/// A range such as `[7:0] `, or nothing for one bit.
pub fn range(width: u32) -> String {
    if width > 1 { format!("[{}:0] ", width - 1) } else { String::new() }
}

/// Writes a value in hex, or in binary if it has unknown bits.
pub fn literal(value: &Vector) -> String {
    let width = value.width();
    if !value.is_known() {
        return format!("{width}'b{}", value.digits());
    }
    let hex: String = value.words().iter().rev().map(|word| format!("{:08x}", word[0])).collect();
    format!("{width}'h{}", &hex[hex.len() - width.div_ceil(4) as usize..])
}

/// The longest Verilog time unit that divides `tick`.
pub fn unit_for(tick: Timescale) -> Timescale {
    let unit = (0..=17).rev().map(|power| 10u128.pow(power)).find(|unit| tick.time(1).0.is_multiple_of(*unit));
    unit.and_then(|unit| Timescale::new(Time(unit))).unwrap_or(tick)
}
