//! Simulation time: exact integers with a unit, and how people write them.

use std::fmt;
use std::str::FromStr;

const NANOSECOND: u128 = 1_000_000;

/// Unit names and their length in femtoseconds, longest first.
const UNITS: [(&str, u128); 6] = [
    ("s", 1_000_000_000_000_000),
    ("ms", 1_000_000_000_000),
    ("us", 1_000_000_000),
    ("ns", NANOSECOND),
    ("ps", 1_000),
    ("fs", 1),
];

/// More digits are refused, so that the product of a time and a unit always fits in 128 bits.
const MAX_WHOLE_DIGITS: usize = 20;
const MAX_FRACTION_DIGITS: u32 = 15;

/// An instant or a span, in femtoseconds. 64 bits would end at five hours, and dumps with a
/// timescale of one second go far past that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u128);

impl Time {
    pub const ZERO: Time = Time(0);

    pub const fn from_ns(ns: u64) -> Time {
        Time(ns as u128 * NANOSECOND)
    }

    /// The exact number of nanoseconds, as a decimal such as `4855` or `0.5`.
    pub fn ns_decimal(self) -> String {
        decimal(self.0, NANOSECOND)
    }

    /// With its unit, or as the number that a log printed if it `is_bare`. Such numbers are held as nanoseconds.
    pub fn text(self, is_bare: bool) -> String {
        if is_bare { grouped(&self.ns_decimal()) } else { self.to_string() }
    }

    pub fn saturating_sub(self, other: Time) -> Time {
        Time(self.0.saturating_sub(other.0))
    }
}

/// Prints nanoseconds, except for a whole number of milliseconds or seconds, or a time below one nanosecond.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = |&(name, length): &(&str, u128)| match name {
            "s" | "ms" => self.0 >= length && self.0.is_multiple_of(length),
            "us" => false,
            _ => self.0 >= length,
        };
        let (name, length) = UNITS.into_iter().find(fits).unwrap_or(("ns", NANOSECOND));
        f.pad(&format!("{} {name}", grouped(&decimal(self.0, length))))
    }
}

/// The length of one tick of a waveform, or of one bare number in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timescale(u64);

impl Timescale {
    pub const NANOSECOND: Timescale = Timescale(NANOSECOND as u64);

    pub fn new(tick: Time) -> Option<Timescale> {
        u64::try_from(tick.0).ok().filter(|&length| length > 0).map(Timescale)
    }

    pub fn time(self, ticks: u64) -> Time {
        Time(u128::from(ticks) * u128::from(self.0))
    }

    /// The last tick at or before `time`.
    pub fn ticks(self, time: Time) -> u64 {
        u64::try_from(time.0 / u128::from(self.0)).unwrap_or(u64::MAX)
    }

    /// The longest tick that divides both.
    pub fn common(self, other: Timescale) -> Timescale {
        let (mut a, mut b) = (self.0, other.0);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        Timescale(a)
    }
}

impl fmt::Display for Timescale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tick = u128::from(self.0);
        let (name, length) = UNITS.into_iter().find(|unit| tick.is_multiple_of(unit.1)).unwrap_or(("fs", 1));
        write!(f, "{}{name}", tick / length)
    }
}

impl FromStr for Timescale {
    type Err = BadTime;

    /// Accepts `1ps`, `10 ns`, `0.1ps`, or a unit alone.
    fn from_str(text: &str) -> Result<Timescale, BadTime> {
        let tick = match (unit_length(text.trim().as_bytes()), text.parse()) {
            (Some(length), _) => Some(Time(length)),
            (None, Ok(Stamp::Absolute(time))) => Some(time),
            _ => None,
        };
        tick.and_then(Timescale::new)
            .ok_or_else(|| BadTime { text: text.to_owned(), expected: "a unit such as 1ps or ns" })
    }
}

/// A time as a user or a log wrote it, with or without a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    Absolute(Time),
    /// A number with no unit, in millionths.
    Bare(u128),
}

impl Stamp {
    /// Parses a time such as `4100`, `12.500 ns` or `340 NS` at the start of `bytes`. Also returns the bytes it took.
    #[inline]
    pub fn parse_prefix(bytes: &[u8]) -> Option<(Stamp, usize)> {
        let digits_from = |start: usize| bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole_digits = digits_from(0);
        if whole_digits == 0 || whole_digits > MAX_WHOLE_DIGITS {
            return None;
        }
        let whole = number(&bytes[..whole_digits]);
        let mut end = whole_digits;
        let mut fraction: &[u8] = &[];
        if bytes.get(end) == Some(&b'.') && digits_from(end + 1) > 0 {
            fraction = &bytes[end + 1..][..digits_from(end + 1)];
            end += 1 + fraction.len();
            fraction = &fraction[..fraction.len().min(MAX_FRACTION_DIGITS as usize)];
        }
        let scaled = |length: u128| match fraction {
            [] => whole * length,
            _ => whole * length + number(fraction) * length / 10u128.pow(fraction.len() as u32),
        };
        let unit_start = end + usize::from(bytes.get(end) == Some(&b' '));
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii();
        let unit_end = unit_start + bytes[unit_start..].iter().take(5).take_while(in_word).count();
        Some(match unit_length(&bytes[unit_start..unit_end]) {
            Some(length) => (Stamp::Absolute(Time(scaled(length))), unit_end),
            None => (Stamp::Bare(scaled(NANOSECOND)), end),
        })
    }

    /// Formats the time as a command-line argument.
    pub fn argument(self) -> String {
        match self {
            Stamp::Absolute(time) => format!("{}ns", time.ns_decimal()),
            Stamp::Bare(millionths) => Time(millionths).ns_decimal(),
        }
    }

    pub fn absolute(self) -> Option<Time> {
        match self {
            Stamp::Absolute(time) => Some(time),
            Stamp::Bare(_) => None,
        }
    }

    /// Converts to a time, reading a bare number in `unit`.
    #[inline]
    pub fn resolve(self, unit: Timescale) -> Time {
        match self {
            Stamp::Absolute(time) => time,
            Stamp::Bare(millionths) if unit == Timescale::NANOSECOND => Time(millionths),
            Stamp::Bare(millionths) => Time(millionths.saturating_mul(u128::from(unit.0)) / NANOSECOND),
        }
    }
}

impl FromStr for Stamp {
    type Err = BadTime;

    /// Also accepts what dvlens prints, so `4,855 ns` can be pasted back.
    fn from_str(text: &str) -> Result<Stamp, BadTime> {
        let joined: String = text.chars().filter(|&c| c != '_' && !c.is_whitespace()).collect();
        let plain = joined.replace(',', "");
        let number_end = joined.find(|c: char| !c.is_ascii_digit() && !",.".contains(c)).unwrap_or(joined.len());
        // Some users mean `1,5us` as a decimal, so a comma is accepted only between thousands.
        let commas_group =
            !joined.contains(',') || grouped(&joined[..number_end].replace(',', "")) == joined[..number_end];
        match Stamp::parse_prefix(plain.as_bytes()) {
            Some((stamp, used)) if used == plain.len() && commas_group => Ok(stamp),
            _ => Err(BadTime { text: text.to_owned(), expected: "a time such as 30us, 1.5 ms or 128340" }),
        }
    }
}

/// A time as a user typed it. A cycle becomes a time only once a waveform has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypedTime {
    Stamp(Stamp),
    Cycle(u64),
}

impl TypedTime {
    pub fn stamp(self) -> Option<Stamp> {
        if let TypedTime::Stamp(stamp) = self { Some(stamp) } else { None }
    }

    pub fn cycle(self) -> Option<u64> {
        if let TypedTime::Cycle(number) = self { Some(number) } else { None }
    }

    /// Formats the time as a command-line argument.
    pub fn argument(self) -> String {
        match self {
            TypedTime::Stamp(stamp) => stamp.argument(),
            TypedTime::Cycle(number) => format!("{number}cyc"),
        }
    }
}

impl From<Stamp> for TypedTime {
    fn from(stamp: Stamp) -> TypedTime {
        TypedTime::Stamp(stamp)
    }
}

impl FromStr for TypedTime {
    type Err = BadTime;

    /// A cycle is `124cyc`, or as logs and dvlens print it: `cycle 124`, `cycle=124` or `124 cycles`.
    fn from_str(text: &str) -> Result<TypedTime, BadTime> {
        let lower = text.trim().to_ascii_lowercase();
        let without = |word| {
            let after = lower.strip_prefix(word).map(|rest| rest.trim_start_matches([' ', '=', ':', '#']));
            after.or_else(|| lower.strip_suffix(word))
        };
        let bad = |expected| BadTime { text: text.to_owned(), expected };
        let Some(number) = ["cycles", "cycle", "cyc"].into_iter().find_map(without) else {
            let expected = "a time such as 30us, 1.5 ms or 128340, or a cycle such as 124cyc";
            return text.parse().map(TypedTime::Stamp).map_err(|_| bad(expected));
        };
        let whole = match number.parse() {
            Ok(Stamp::Bare(millionths)) if !number.contains('.') => u64::try_from(millionths / NANOSECOND).ok(),
            _ => None,
        };
        whole.map(TypedTime::Cycle).ok_or_else(|| bad("a whole number of cycles, such as 124cyc"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadTime {
    text: String,
    expected: &'static str,
}

impl fmt::Display for BadTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not {}", self.text, self.expected)
    }
}

impl std::error::Error for BadTime {}

/// A number with commas between its thousands.
pub fn grouped(number: &(impl ToString + ?Sized)) -> String {
    let mut text = number.to_string();
    let mut at = text.find('.').unwrap_or(text.len());
    while at > 3 {
        at -= 3;
        text.insert(at, ',');
    }
    text
}

#[inline]
fn unit_length(word: &[u8]) -> Option<u128> {
    let index = match word {
        [b's' | b'S'] | b"sec" => 0,
        [prefix, b's' | b'S'] => b"munpf".iter().position(|&known| known == prefix.to_ascii_lowercase())? + 1,
        _ if word == "µs".as_bytes() || word == "μs".as_bytes() => 2,
        _ => return None,
    };
    Some(UNITS[index].1)
}

#[inline]
fn number(digits: &[u8]) -> u128 {
    // The first 19 digits fit the faster 64-bit arithmetic.
    let (head, tail) = digits.split_at(digits.len().min(19));
    let head = head.iter().fold(0u64, |sum, digit| sum * 10 + u64::from(digit - b'0'));
    tail.iter().fold(u128::from(head), |sum, digit| sum * 10 + u128::from(digit - b'0'))
}

fn decimal(amount: u128, unit: u128) -> String {
    let (whole, rest) = (amount / unit, amount % unit);
    if rest == 0 {
        return whole.to_string();
    }
    let places = unit.ilog10() as usize;
    format!("{whole}.{rest:0places$}").trim_end_matches('0').to_owned()
}

/// Formats a tick with its unit, or as a bare count if there is no timescale. Both forms can be typed back.
pub fn time_text(timescale: Option<Timescale>, tick: u64) -> String {
    timescale.map_or_else(|| grouped(&tick), |timescale| timescale.time(tick).to_string())
}
