//! The hierarchy block of an FST: its scopes, variables and enums.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::cursor::NetEncoding;
use crate::wave::binary_fields::{ByteReader, Damage};
use crate::wave::hierarchy::builder::{Declaration, HierarchyBuilder, checked_width};
use crate::wave::hierarchy::declared_name::{joined, reference};
use crate::wave::vcd::Tokens;
use crate::wave::{Direction, EnumTable, NetId};

const EVENT: u8 = 0;
const PARAMETERS: [u8; 2] = [2, 4];
const REALS: [u8; 4] = [3, 4, 20, 29];
const WIRE: u8 = 16;
const PORT: u8 = 18;
const STRING: u8 = 21;
const LAST_VARIABLE_TYPE: u8 = 29;
/// The kind of scope that Verilator puts around the elements of an array.
const ARRAY: u8 = 22;
const ATTRIBUTE: u8 = 252;
/// The kind of attribute that defines an enum, or without any text says that the next variable is one.
const ENUM_TABLE: [u8; 2] = [0, 7];
const ATTRIBUTE_END: u8 = 253;
const SCOPE: u8 = 254;
const SCOPE_END: u8 = 255;

impl From<Damage> for String {
    fn from(damage: Damage) -> String {
        format!("the FST is damaged: {damage}")
    }
}

/// An item for each net, in the order of the file's handles.
pub struct FstNets {
    pub encodings: Vec<NetEncoding>,
    pub is_parameter: Vec<bool>,
}

/// Declares every scope and variable in `block`.
pub fn read(block: &[u8], builder: &mut HierarchyBuilder) -> Result<FstNets, String> {
    let (mut bytes, mut encodings, mut words) = (ByteReader(block), Vec::new(), Vec::new());
    let (mut is_parameter, mut enum_tables) = (Vec::new(), FxHashMap::default());
    // For each open scope, the array that it stands for. An array adds no level: a VCD has `mem[0]`, not `mem.mem[0]`.
    let mut arrays: Vec<Option<String>> = Vec::new();
    while let Ok(tag) = bytes.byte() {
        match tag {
            SCOPE => {
                let (kind, name, module) = (bytes.byte()?, bytes.text()?, bytes.text()?);
                split(name, &mut words);
                let name = within(&arrays, joined(&words)).into_owned();
                builder.enter(if kind == ARRAY { "" } else { &name })?;
                if kind != ARRAY && !name.is_empty() && !module.is_empty() {
                    builder.name_module(&String::from_utf8_lossy(module));
                }
                arrays.push((kind == ARRAY).then_some(name));
            }
            SCOPE_END => {
                builder.leave();
                arrays.pop();
            }
            ATTRIBUTE => match (bytes.take(2)? == ENUM_TABLE, bytes.text()?, bytes.varint()?) {
                (true, b"", handle) => builder.next_enum_table = enum_tables.get(&handle).copied(),
                (true, text, handle) => {
                    let table = EnumTable::of_fst(&String::from_utf8_lossy(text));
                    enum_tables.extend(table.and_then(|table| Some((handle, builder.add_enum_table(table)?))));
                }
                _ => {}
            },
            ATTRIBUTE_END => {}
            0..=LAST_VARIABLE_TYPE => {
                let (direction, name, length, alias) = (bytes.byte()?, bytes.text()?, bytes.varint()?, bytes.varint()?);
                let net = match alias.checked_sub(1) {
                    Some(known) if known < encodings.len() as u64 => known as NetId,
                    Some(_) => return Err(Damage::Corrupt("a variable is an alias of one that does not exist").into()),
                    None => {
                        let encoding = encoding(tag, length)?;
                        encodings.push(encoding);
                        is_parameter.push(PARAMETERS.contains(&tag));
                        builder.add_net(encoding.net())
                    }
                };
                split(name, &mut words);
                let (name, select) = reference(&words, encodings[net as usize].net().width());
                let name = within(&arrays, name);
                let direction = match direction {
                    1 => Some(Direction::Input),
                    2 | 4 => Some(Direction::Output),
                    3 => Some(Direction::Inout),
                    _ => None,
                };
                builder.declare(Declaration { name: &name, select, net, is_variable: tag != WIRE, direction })?;
            }
            _ => return Err(Damage::Corrupt("the hierarchy holds an unknown kind of entry").into()),
        }
    }
    Ok(FstNets { encodings, is_parameter })
}

/// An element that is named by its index alone takes the name of the array around it.
fn within<'a>(arrays: &[Option<String>], name: Cow<'a, str>) -> Cow<'a, str> {
    match arrays.last() {
        Some(Some(array)) if name.starts_with('[') => format!("{array}{name}").into(),
        _ => name,
    }
}

/// Splits a name into the words that a VCD would have, so that both formats give the same name.
fn split<'a>(name: &'a [u8], words: &mut Vec<&'a [u8]>) {
    words.clear();
    words.extend(Tokens::new(name, 0));
}

fn encoding(tag: u8, length: u64) -> Result<NetEncoding, String> {
    Ok(match (tag, length) {
        _ if REALS.contains(&tag) => NetEncoding::Real,
        (STRING, 0) => NetEncoding::Text,
        (_, 0) => NetEncoding::Empty,
        (EVENT, 1) => NetEncoding::Event,
        (PORT, 5..) if length % 3 == 2 => NetEncoding::Port(checked_width(length / 3)?),
        (_, 1) => NetEncoding::Bit,
        _ => NetEncoding::Vector(checked_width(length)?),
    })
}
