//! The names of an enum's values, from an FST or from the RTL.

use rustc_hash::FxHashMap;

use super::Value;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct EnumTable {
    /// By their bits without leading zeros, which not every writer adds.
    names: FxHashMap<String, String>,
}

impl EnumTable {
    /// Takes each member's name and bits.
    pub fn new(members: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>) -> EnumTable {
        let entry = |(name, bits): (_, _)| (significant(AsRef::as_ref(&bits)).to_owned(), Into::into(name));
        EnumTable { names: members.into_iter().map(entry).collect() }
    }

    /// Reads an FST's attribute: the name of the type, the number of members, their names, and then their bits.
    pub fn of_fst(attribute: &str) -> Option<EnumTable> {
        let mut words = attribute.split_ascii_whitespace().skip(1);
        let count = words.next()?.parse().ok()?;
        let words: Vec<_> = words.collect();
        let (names, bits) = words.split_at_checked(count).filter(|(_, bits)| bits.len() == count)?;
        Some(EnumTable::new(names.iter().copied().zip(bits)))
    }

    pub fn label(&self, value: &Value) -> Option<&str> {
        self.names.get(significant(value.bit_string()?)).map(String::as_str)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.values().map(String::as_str)
    }

    /// The bits of the member with this name, without leading zeros.
    pub fn bits(&self, member: &str) -> Option<&str> {
        self.names.iter().find(|(_, name)| *name == member).map(|(bits, _)| bits.as_str())
    }
}

fn significant(bits: &str) -> &str {
    bits.trim_start_matches('0')
}
