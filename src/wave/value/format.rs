//! How one signal's values are written: by name where they have one, and otherwise in a radix.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::wave::{EnumTable, Radix, Value, ValueMapping};

#[derive(Clone, Debug, Default)]
pub struct ValueFormat {
    /// With `None`, an enum shows its members' names and anything else is in hex.
    pub radix: Option<Radix>,
    pub labels: Option<Arc<EnumTable>>,
    /// The user's own names, which come before an enum's.
    pub mapping: Option<Arc<ValueMapping>>,
}

impl ValueFormat {
    pub fn label(&self, value: &Value) -> Option<&str> {
        let of_enum = || self.labels.as_ref().filter(|_| self.radix.is_none())?.label(value);
        self.mapped(value).map(|(name, _)| name).or_else(of_enum)
    }

    /// The colour that the mapping gives this value.
    pub fn colour(&self, value: &Value) -> Option<Colour> {
        self.mapped(value)?.1
    }

    pub fn text(&self, value: &Value) -> String {
        self.label(value).map_or_else(|| value.show(self.radix.unwrap_or_default()), str::to_owned)
    }

    /// The radix after this one, for a key that steps through them. An enum's names come after the last.
    pub fn next_radix(&self) -> Option<Radix> {
        match self.radix {
            None if self.labels.is_some() => Some(Radix::Hex),
            radix => Some(radix.unwrap_or_default().next()).filter(|&next| next != Radix::Hex),
        }
    }

    /// Such as `hex` or `enum names`.
    pub fn words(&self) -> String {
        match self.radix {
            None if self.labels.is_some() => "enum names".to_owned(),
            radix => radix.unwrap_or_default().to_string(),
        }
    }

    fn mapped(&self, value: &Value) -> Option<(&str, Option<Colour>)> {
        self.mapping.as_ref()?.name(value, self.radix.unwrap_or_default())
    }
}

/// The colours that a row or a value can be given. They are GTKWave's, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Red,
    Orange,
    Yellow,
    Green,
    Blue,
    Indigo,
    Violet,
}

impl Colour {
    pub const ALL: [Colour; 7] =
        [Colour::Red, Colour::Orange, Colour::Yellow, Colour::Green, Colour::Blue, Colour::Indigo, Colour::Violet];
    const NAMES: [&str; 7] = ["red", "orange", "yellow", "green", "blue", "indigo", "violet"];

    /// The colour within another program's name for one, such as `DarkRed` or `light_blue`.
    pub(super) fn within(name: &str) -> Option<Colour> {
        let name = name.to_ascii_lowercase();
        let others = [("purple", Colour::Violet), ("magenta", Colour::Violet), ("error", Colour::Red)];
        let mut all = Colour::NAMES.into_iter().zip(Colour::ALL).chain(others);
        all.find(|(word, _)| name.contains(word)).map(|(_, colour)| colour)
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Colour::NAMES[*self as usize])
    }
}

impl FromStr for Colour {
    type Err = String;

    fn from_str(text: &str) -> Result<Colour, String> {
        let at = Colour::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
        at.map(|at| Colour::ALL[at])
            .ok_or_else(|| format!("{text:?} is not a colour; use one of {}", Colour::NAMES.join(", ")))
    }
}
