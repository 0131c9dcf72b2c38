//! How values and source lines are written, both in results and in reports.

use std::path::Path;

use crate::base::long_values::{clip_pair, highest_differing_bit};
use crate::base::text::printable;
use crate::cause::DriverSource;
use crate::wave::{Radix, Value};

/// In a sentence, a longer value is cut down.
const LONGEST_IN_A_SENTENCE: usize = 18;

pub fn value_text(value: &Value, radix: Radix) -> String {
    match value {
        Value::NotRecorded => "not recorded".to_owned(),
        value => printable(&value.show(radix)).into_owned(),
    }
}

/// Formats two values in `radix`, or in binary if that would hide how they differ.
pub fn side_by_side(values: [&Value; 2], radix: Radix) -> [String; 2] {
    let texts = values.map(|value| value_text(value, radix));
    match values {
        [Value::Bits(good), Value::Bits(bad)] if texts[0] == texts[1] && good != bad => {
            [good, bad].map(|digits| format!("'b{digits}"))
        }
        _ => texts,
    }
}

/// Like [`side_by_side`] for a sentence: long values are cut down to where they first differ, and the third text then
/// says where that is.
pub fn briefly(values: [&Value; 2], radix: Radix) -> [String; 3] {
    let whole = side_by_side(values, radix);
    let [good, bad] = clip_pair(whole.clone(), LONGEST_IN_A_SENTENCE);
    let place = first_difference(values).filter(|_| good != whole[0]).map(|place| format!(" ({place})"));
    [good, bad, place.unwrap_or_default()]
}

/// Such as `from bit 411 of 512`.
pub fn first_difference([good, bad]: [&Value; 2]) -> Option<String> {
    let (good, bad) = good.bit_string().zip(bad.bit_string()).filter(|(good, _)| good.len() > 1)?;
    Some(format!("from bit {} of {}", highest_differing_bit(good, bad)?, good.len()))
}

/// As `file:line`, from the working folder if it is below that.
pub fn place_of(source: &DriverSource) -> String {
    place_of_line(&source.file, source.line)
}

pub fn place_of_line(file: &Path, line: u32) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    format!("{}:{line}", file.strip_prefix(here).unwrap_or(file).display())
}

/// As `file:line`, without the folder.
pub fn short_place(file: &Path, line: u64) -> String {
    format!("{}:{line}", file.file_name().unwrap_or_default().display())
}
