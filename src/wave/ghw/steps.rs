//! Writes the values of a GHW as VCD changes. The VCD reader then keeps the last delta cycle of each time.

use std::io::Write;

use super::signals::{GhwSignals, code};
use super::types::Scalar;
use super::{GARBLED, expect};
use crate::wave::binary_fields::{ByteOrder, ByteReader, Damage};

struct ScalarValue {
    scalar: Scalar,
    value: i64,
    nets: Vec<usize>,
}

struct VcdNet {
    slots: Vec<usize>,
    code: String,
    is_due: bool,
}

pub struct StepWriter {
    order: ByteOrder,
    /// One for each scalar, in the order of their numbers.
    slots: Vec<ScalarValue>,
    nets: Vec<VcdNet>,
    due: Vec<usize>,
    time: i64,
    /// Within a section of cycles, each time is given as its distance from the last.
    is_in_cycles: bool,
}

impl StepWriter {
    pub fn new(order: ByteOrder, signals: GhwSignals) -> StepWriter {
        let slot = |(number, scalar)| (number, ScalarValue { scalar, value: 0, nets: Vec::new() });
        let (numbers, mut slots): (Vec<_>, Vec<_>) = signals.scalars.into_iter().map(slot).unzip();
        let mut declared: Vec<_> = signals.nets.into_iter().collect();
        declared.sort_unstable_by_key(|&(_, net)| net);
        let net = |(scalars, net): (Vec<u64>, usize)| {
            let own: Vec<_> = scalars.iter().filter_map(|number| numbers.binary_search(number).ok()).collect();
            own.iter().for_each(|&slot| slots[slot].nets.push(net));
            VcdNet { slots: own, code: code(net), is_due: false }
        };
        let nets = declared.into_iter().map(net).collect();
        StepWriter { order, slots, nets, due: Vec::new(), time: 0, is_in_cycles: false }
    }

    /// Returns whether there is more. If `bytes` run short, it can be called again from the same position.
    pub fn write_next(&mut self, bytes: &mut ByteReader, text: &mut Vec<u8>) -> Result<bool, Damage> {
        let time = match self.is_in_cycles.then(|| bytes.signed_varint()).transpose()? {
            Some(-1) => {
                expect(bytes, b"ECY\0")?;
                self.is_in_cycles = false;
                return Ok(true);
            }
            Some(distance) => self.read_cycle(bytes).map(|()| self.time.wrapping_add(distance))?,
            None => match &bytes.array()? {
                b"SNP\0" => {
                    let (_zeros, time) = (bytes.take(4)?, self.order.word(bytes.array()?));
                    (0..self.slots.len()).try_for_each(|slot| self.read_value(slot, bytes))?;
                    expect(bytes, b"ESN\0").map(|()| time as i64)?
                }
                b"CYC\0" => {
                    let time = self.order.word(bytes.array()?);
                    self.read_cycle(bytes)?;
                    self.is_in_cycles = true;
                    time as i64
                }
                b"DIR\0" => {
                    let (_zeros, sections) = (bytes.take(4)?, self.order.count(bytes.array()?));
                    bytes.take(8 * u64::from(sections))?;
                    return expect(bytes, b"EOD\0").map(|()| true);
                }
                b"TAI\0" => return bytes.take(8).map(|_| false),
                _ => return Err(GARBLED),
            },
        };
        if time < std::mem::replace(&mut self.time, time) {
            return Err(Damage::Corrupt("it is damaged: time goes backwards"));
        }
        self.write_step(text);
        Ok(true)
    }

    /// Each scalar that changes is named by its distance from the last.
    fn read_cycle(&mut self, bytes: &mut ByteReader) -> Result<(), Damage> {
        let mut place = 0usize;
        while let distance @ 1.. = bytes.varint()? {
            place = place.saturating_add(distance as usize);
            self.read_value(place - 1, bytes)?;
        }
        Ok(())
    }

    fn read_value(&mut self, slot: usize, bytes: &mut ByteReader) -> Result<(), Damage> {
        let slot = self.slots.get_mut(slot).ok_or(GARBLED)?;
        slot.value = slot.scalar.read(bytes, self.order)?;
        self.due.extend(slot.nets.iter().filter(|&&net| !std::mem::replace(&mut self.nets[net].is_due, true)));
        Ok(())
    }

    fn write_step(&mut self, text: &mut Vec<u8>) {
        _ = writeln!(text, "#{}", self.time);
        for net in self.due.drain(..) {
            let VcdNet { slots, code, is_due } = &mut self.nets[net];
            *is_due = false;
            for (place, &slot) in slots.iter().enumerate() {
                let ScalarValue { ref scalar, value, .. } = self.slots[slot];
                match scalar {
                    Scalar::Bit(digits) if place > 0 => text.push(digits[value as usize]),
                    Scalar::Bit(digits) => text.extend([b'b', digits[value as usize]]),
                    Scalar::Named(words) => text.extend(b"s".iter().chain(&words[value as usize])),
                    Scalar::Integer(32) => _ = write!(text, "b{:b}", value as i32),
                    Scalar::Integer(_) | Scalar::Boolean => _ = write!(text, "b{value:b}"),
                    Scalar::Real => _ = write!(text, "r{:?}", f64::from_bits(value as u64)),
                }
            }
            text.push(b' ');
            text.extend(code.as_bytes());
            text.push(b'\n');
        }
    }
}
