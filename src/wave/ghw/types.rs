//! The strings and the VHDL types that a GHW starts with.

use std::cell::Cell;
use std::io::Write;
use std::rc::Rc;

use super::{GARBLED, TOO_LARGE, expect};
use crate::wave::binary_fields::{ByteOrder, ByteReader, Damage};
use crate::wave::limits::{MAX_DEPTH, MAX_GHW_HEADER_BYTES};
use crate::wave::value::packed::is_digit;

const TWO_VALUES: u8 = 22;
const ENUMERATION: u8 = 23;
const INTEGER_32: u8 = 25;
const INTEGER_64: u8 = 26;
const REAL: u8 = 27;
const PHYSICAL_32: u8 = 28;
const PHYSICAL_64: u8 = 29;
const ARRAY: u8 = 31;
const RECORD: u8 = 32;
const SCALAR_SUBTYPE: u8 = 34;
const ARRAY_SUBTYPE: u8 = 35;
const OPEN_ARRAY_SUBTYPE: u8 = 37;
const RECORD_SUBTYPE: u8 = 38;
const OPEN_RECORD_SUBTYPE: u8 = 39;
/// This bit is set in the kind of a descending range.
const DOWNTO: u8 = 0x80;

#[derive(Clone)]
pub enum Scalar {
    /// The digit of each value.
    Bit(Rc<[u8]>),
    /// A boolean is one bit, as in GHDL's own VCD, but an array of booleans is not a vector.
    Boolean,
    /// The name of each value, as a word of a VCD.
    Named(Rc<[Vec<u8>]>),
    Integer(u32),
    Real,
}

impl Scalar {
    /// Reads the index of a literal, a number, or the bits of a real.
    pub fn read(&self, bytes: &mut ByteReader, order: ByteOrder) -> Result<i64, Damage> {
        let literals = match self {
            Scalar::Bit(digits) => digits.len(),
            Scalar::Boolean => 2,
            Scalar::Named(words) => words.len(),
            Scalar::Integer(_) => return bytes.signed_varint(),
            Scalar::Real => return Ok(order.word(bytes.array()?) as i64),
        };
        let place = Some(bytes.byte()?).filter(|&place| usize::from(place) < literals);
        place.map(i64::from).ok_or(Damage::Corrupt("it is damaged: a value is not of its signal's type"))
    }
}

pub enum TypeForm {
    Scalar(Scalar),
    /// One dimension of an array. It has a range once it is bounded, and further dimensions are its element type.
    Array {
        element: Rc<VhdlType>,
        range: Option<IndexRange>,
    },
    Record(Vec<(Rc<str>, Rc<VhdlType>)>),
}

pub struct VhdlType {
    pub form: TypeForm,
    /// The number of scalars in the type, or `None` while it lacks a bound.
    pub scalars: Option<u64>,
    depth: usize,
}

#[derive(Clone, Copy)]
pub struct IndexRange {
    pub left: i64,
    pub right: i64,
    /// 1 or -1.
    pub step: i64,
}

impl IndexRange {
    pub fn length(self) -> u64 {
        let span = (i128::from(self.right) - i128::from(self.left)) * i128::from(self.step);
        (span + 1).clamp(0, u64::MAX.into()) as u64
    }
}

pub struct GhwTables {
    pub order: ByteOrder,
    version: u8,
    strings: Vec<Rc<str>>,
    /// A type can refer only to earlier types, so none contains itself.
    types: Vec<Rc<VhdlType>>,
    /// The memory still allowed. Strings share prefixes and types share members, so a few bytes can expand to many.
    allowance: Cell<usize>,
}

impl GhwTables {
    pub fn new(order: ByteOrder, version: u8) -> GhwTables {
        GhwTables { order, version, strings: Vec::new(), types: Vec::new(), allowance: MAX_GHW_HEADER_BYTES.into() }
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Damage> {
        self.allowance.set(self.allowance.get().checked_sub(bytes + size_of::<VhdlType>()).ok_or(TOO_LARGE)?);
        Ok(())
    }

    pub fn name(&self, bytes: &mut ByteReader) -> Result<Rc<str>, Damage> {
        self.strings.get(bytes.varint()? as usize).cloned().ok_or(GARBLED)
    }

    pub fn known_type(&self, bytes: &mut ByteReader) -> Result<Rc<VhdlType>, Damage> {
        self.types.get((bytes.varint()? as usize).wrapping_sub(1)).cloned().ok_or(GARBLED)
    }

    /// Each string ends with the length of the prefix that the next one shares, in bytes that no name contains.
    pub fn read_strings(&mut self, bytes: &mut ByteReader) -> Result<(), Damage> {
        let (_zeros, count, _size) = (bytes.take(4)?, self.order.count(bytes.array()?), bytes.take(4)?);
        let mut text = Vec::new();
        self.strings = vec!["<anon>".into()];
        for _ in 0..count {
            let mut byte = bytes.byte()?;
            while byte & 0x60 != 0 {
                text.push(byte);
                byte = bytes.byte()?;
            }
            self.spend(text.len())?;
            self.strings.push(String::from_utf8_lossy(&text).into());
            let (mut shared, mut shift) = (usize::from(byte & 0x1f), 0u32);
            while byte >= 0x80 {
                (byte, shift) = (bytes.byte()?, shift.saturating_add(5));
                shared |= usize::from(byte & 0x1f).unbounded_shl(shift);
            }
            text.truncate(shared);
        }
        expect(bytes, b"EOS\0")
    }

    pub fn read_types(&mut self, bytes: &mut ByteReader) -> Result<(), Damage> {
        let (_zeros, count) = (bytes.take(4)?, self.order.count(bytes.array()?));
        for _ in 0..count {
            let read = self.read_type(bytes)?;
            self.spend(0)?;
            self.types.push(read);
        }
        expect(bytes, &[0])
    }

    fn read_type(&self, bytes: &mut ByteReader) -> Result<Rc<VhdlType>, Damage> {
        let (kind, name) = (bytes.byte()?, self.name(bytes)?);
        if matches!(kind, PHYSICAL_32 | PHYSICAL_64) && self.version > 0 {
            for _unit in 0..bytes.varint()? {
                _ = (bytes.varint()?, bytes.varint()?);
            }
        }
        match kind {
            TWO_VALUES | ENUMERATION => self.make(TypeForm::Scalar(self.enumeration(&name, bytes)?)),
            INTEGER_32 | PHYSICAL_32 => self.make(TypeForm::Scalar(Scalar::Integer(32))),
            INTEGER_64 | PHYSICAL_64 => self.make(TypeForm::Scalar(Scalar::Integer(64))),
            REAL => self.make(TypeForm::Scalar(Scalar::Real)),
            ARRAY => {
                let mut element = self.known_type(bytes)?;
                for _ in 0..bytes.varint()? {
                    let _index = self.known_type(bytes)?;
                    element = self.make(TypeForm::Array { element, range: None })?;
                }
                Ok(element)
            }
            RECORD => {
                let fields = (0..bytes.varint()?).map(|_| Ok((self.name(bytes)?, self.known_type(bytes)?)));
                self.make(TypeForm::Record(fields.collect::<Result<_, _>>()?))
            }
            SCALAR_SUBTYPE => self.known_type(bytes).and_then(|base| read_range(bytes).map(|_| base)),
            ARRAY_SUBTYPE | RECORD_SUBTYPE => self.bounded(&self.known_type(bytes)?, bytes),
            OPEN_ARRAY_SUBTYPE | OPEN_RECORD_SUBTYPE => self.known_type(bytes),
            _ => Err(Damage::Corrupt("it is damaged, or uses an unknown kind of type")),
        }
    }

    fn enumeration(&self, name: &str, bytes: &mut ByteReader) -> Result<Scalar, Damage> {
        let count = bytes.varint()?;
        let literal = |_| self.name(bytes).and_then(|literal| self.spend(4 * literal.len()).map(|()| literal));
        let literals = (0..count).map(literal).collect::<Result<Vec<_>, _>>()?;
        let digit = |literal: &Rc<str>| match *literal.as_bytes() {
            [b'\'', digit, b'\''] if is_digit(digit) => Some(digit),
            _ => None,
        };
        Ok(match literals.iter().map(digit).collect() {
            _ if name == "boolean" => Scalar::Boolean,
            Some(digits) => Scalar::Bit(digits),
            None => Scalar::Named(literals.iter().map(|literal| as_word(literal)).collect()),
        })
    }

    /// `base` with the bounds that follow, from the outside in.
    fn bounded(&self, base: &Rc<VhdlType>, bytes: &mut ByteReader) -> Result<Rc<VhdlType>, Damage> {
        let if_open = |part: &Rc<VhdlType>, bytes: &mut ByteReader| match part.scalars {
            Some(_) => Ok(part.clone()),
            None => self.bounded(part, bytes),
        };
        match &base.form {
            TypeForm::Scalar(_) => Err(GARBLED),
            TypeForm::Array { element, .. } => {
                let range = Some(read_range(bytes)?);
                self.make(TypeForm::Array { element: if_open(element, bytes)?, range })
            }
            TypeForm::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| Ok((name.clone(), if_open(field, bytes)?)));
                self.make(TypeForm::Record(fields.collect::<Result<_, _>>()?))
            }
        }
    }

    fn make(&self, form: TypeForm) -> Result<Rc<VhdlType>, Damage> {
        let (parts, copies): (Vec<_>, _) = match &form {
            TypeForm::Scalar(_) => return Ok(Rc::new(VhdlType { form, scalars: Some(1), depth: 0 })),
            TypeForm::Array { element, range, .. } => (vec![element], range.map(IndexRange::length)),
            TypeForm::Record(fields) => (fields.iter().map(|(_, field)| field).collect(), Some(1)),
        };
        self.spend(parts.len() * size_of::<(Rc<str>, Rc<VhdlType>)>())?;
        let each = parts.iter().try_fold(0u64, |sum, part| Some(sum.saturating_add(part.scalars?)));
        let scalars = each.zip(copies).map(|(each, copies)| each.saturating_mul(copies));
        match parts.iter().map(|part| part.depth + 1).max().unwrap_or(0) {
            depth @ ..=MAX_DEPTH => Ok(Rc::new(VhdlType { form, scalars, depth })),
            _ => Err(Damage::Corrupt("its types nest deeper than the limit for scopes")),
        }
    }
}

fn read_range(bytes: &mut ByteReader) -> Result<IndexRange, Damage> {
    let kind = bytes.byte()?;
    let mut end = || match kind & !DOWNTO {
        TWO_VALUES | ENUMERATION => bytes.byte().map(i64::from),
        INTEGER_32 | INTEGER_64 | PHYSICAL_32 | PHYSICAL_64 => bytes.signed_varint(),
        // No array has a real index.
        REAL => bytes.take(8).map(|_| 0),
        _ => Err(GARBLED),
    };
    Ok(IndexRange { left: end()?, right: end()?, step: if kind & DOWNTO == 0 { 1 } else { -1 } })
}

fn as_word(text: &str) -> Vec<u8> {
    let mut word = Vec::new();
    for byte in text.bytes() {
        match byte {
            b'!'..=b'~' if byte != b'\\' => word.push(byte),
            _ => _ = write!(word, "\\{byte:03o}"),
        }
    }
    word
}
