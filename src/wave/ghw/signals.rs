//! Writes the hierarchy of a GHW as VCD declarations. A record becomes a scope, and an array of bits a vector.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;

use rustc_hash::FxHashMap;

use super::GARBLED;
use super::types::{GhwTables, IndexRange, Scalar, TypeForm, VhdlType};
use crate::wave::binary_fields::{ByteReader, Damage};

const END: u8 = 0;
const FOR_GENERATE: u8 = 5;
const OTHER_SCOPES: [u8; 5] = [3, 4, 6, 7, 14];
const PROCESS: u8 = 13;
const SCOPE_END: u8 = 15;
const SIGNAL: u8 = 16;
const LAST_PORT: u8 = 21;

#[derive(Default)]
pub struct GhwSignals {
    pub declarations: Vec<u8>,
    /// The scalars, by their numbers in the file.
    pub scalars: BTreeMap<u64, Scalar>,
    /// Maps the scalars of each net, leftmost first, to the net's number.
    pub nets: FxHashMap<Vec<u64>, usize>,
}

impl GhwSignals {
    pub fn read(bytes: &mut ByteReader, tables: &GhwTables) -> Result<GhwSignals, Damage> {
        let (_counts, mut reader) = (bytes.take(16)?, SignalReader { signals: GhwSignals::default(), tables });
        reader.write(format_args!("$version GHDL $end\n$timescale 1fs $end"))?;
        loop {
            match bytes.byte()? {
                END => return reader.write(format_args!("$enddefinitions $end")).map(|()| reader.signals),
                SCOPE_END => reader.leave()?,
                PROCESS => _ = bytes.varint()?,
                SIGNAL..=LAST_PORT => reader.declare(&tables.name(bytes)?, &*tables.known_type(bytes)?, bytes)?,
                FOR_GENERATE => {
                    let (name, index) = (tables.name(bytes)?, tables.known_type(bytes)?);
                    let TypeForm::Scalar(index) = &index.form else { return Err(GARBLED) };
                    reader.enter(&format!("{name}({})", index.read(bytes, tables.order)?))?;
                }
                kind if OTHER_SCOPES.contains(&kind) => reader.enter(&tables.name(bytes)?)?,
                _ => return Err(GARBLED),
            }
        }
    }
}

struct SignalReader<'a> {
    signals: GhwSignals,
    tables: &'a GhwTables,
}

impl SignalReader<'_> {
    fn write(&mut self, line: fmt::Arguments) -> Result<(), Damage> {
        let before = self.signals.declarations.len();
        _ = writeln!(self.signals.declarations, "{line}");
        self.tables.spend(self.signals.declarations.len() - before)
    }

    fn enter(&mut self, name: &str) -> Result<(), Damage> {
        self.write(format_args!("$scope module {} $end", plain(name)))
    }

    fn leave(&mut self) -> Result<(), Damage> {
        self.write(format_args!("$upscope $end"))
    }

    fn declare(&mut self, name: &str, kind: &VhdlType, bytes: &mut ByteReader) -> Result<(), Damage> {
        self.tables.spend(name.len())?;
        match &kind.form {
            _ if kind.scalars.ok_or(GARBLED)? == 0 => Ok(()),
            TypeForm::Scalar(scalar) => self.variable(name, scalar, None, bytes),
            TypeForm::Array { element, range } => match (&element.form, range.ok_or(GARBLED)?) {
                (TypeForm::Scalar(bit @ Scalar::Bit(_)), range) => self.variable(name, bit, Some(range), bytes),
                (_, range) => (0..range.length()).try_for_each(|place| {
                    self.declare(&format!("{name}[{}]", range.left + place as i64 * range.step), element, bytes)
                }),
            },
            TypeForm::Record(fields) => {
                self.enter(name)?;
                fields.iter().try_for_each(|(name, field)| self.declare(name, field, bytes))?;
                self.leave()
            }
        }
    }

    fn variable(
        &mut self,
        name: &str,
        scalar: &Scalar,
        range: Option<IndexRange>,
        bytes: &mut ByteReader,
    ) -> Result<(), Damage> {
        let GhwSignals { scalars, nets, .. } = &mut self.signals;
        let numbers = (0..range.map_or(1, IndexRange::length)).map(|_| {
            let number = bytes.varint()?;
            let known = scalars.entry(number).or_insert_with(|| scalar.clone());
            let is_alike = std::mem::discriminant(known) == std::mem::discriminant(scalar);
            if is_alike { self.tables.spend(0).map(|()| number) } else { Err(GARBLED) }
        });
        let numbers: Vec<_> = numbers.collect::<Result<_, _>>()?;
        let (kind, width) = match scalar {
            Scalar::Bit(_) | Scalar::Boolean => ("reg", numbers.len()),
            Scalar::Named(_) => ("reg", 0),
            Scalar::Integer(width) => ("reg", *width as usize),
            Scalar::Real => ("real", 0),
        };
        let next = nets.len();
        let code = code(*nets.entry(numbers).or_insert(next));
        let range = range.map(|IndexRange { left, right, .. }| format!(" [{left}:{right}]")).unwrap_or_default();
        self.write(format_args!("$var {kind} {width} {code} {}{range} $end", plain(name)))
    }
}

/// An extended identifier could hold `$end`.
fn plain(name: &str) -> String {
    name.replace('$', "_")
}

/// The id code of a net, in base 64 from `0` up, which leaves out `$`.
pub fn code(net: usize) -> String {
    let rests = std::iter::successors(Some(net), |rest| Some(rest / 64).filter(|&rest| rest > 0));
    rests.map(|rest| char::from(b'0' + (rest % 64) as u8)).collect()
}
