//! The value of every net at one moment.

use crate::wave::hierarchy::Net;
use crate::wave::value::packed::Cell;
use crate::wave::{Hierarchy, NetId, Packed, PackedKind, SignalId, Value};

#[derive(Clone, Default)]
pub struct State {
    pub cells: Vec<Cell>,
    /// The bytes of each net's long value, up to the last net that has had one.
    spills: Vec<Vec<u8>>,
}

/// A buffer in which to assemble a split vector.
#[derive(Default)]
pub struct VectorBuffer {
    digits: Vec<u8>,
    spill: Vec<u8>,
}

impl State {
    pub fn new(hierarchy: &Hierarchy, initial: PackedKind) -> State {
        let cell = |net: &Net| if *net == Net::Event { Cell::ZERO } else { Cell::of(initial) };
        State { cells: hierarchy.nets.iter().map(cell).collect(), spills: Vec::new() }
    }

    #[inline]
    pub fn cell(&self, net: NetId) -> Cell {
        self.cells[net as usize]
    }

    #[inline]
    pub fn net(&self, net: NetId) -> Packed<'_> {
        self.cell(net).view(self.spills.get(net as usize).map_or(&[], Vec::as_slice))
    }

    pub fn set(&mut self, net: NetId, value: Packed) {
        if value.kind.is_inline() {
            self.cells[net as usize] = value.store(&mut Vec::new());
            return;
        }
        self.spills.resize(self.spills.len().max(net as usize + 1), Vec::new());
        let spill = &mut self.spills[net as usize];
        spill.clear();
        self.cells[net as usize] = value.store(spill);
    }

    #[inline]
    pub fn signal<'a>(&'a self, hierarchy: &Hierarchy, signal: SignalId, buffer: &'a mut VectorBuffer) -> Packed<'a> {
        match hierarchy.parts(signal) {
            &[net] => self.net(net),
            parts => self.assemble(hierarchy, parts, buffer),
        }
    }

    fn assemble<'a>(&self, hierarchy: &Hierarchy, parts: &[NetId], buffer: &'a mut VectorBuffer) -> Packed<'a> {
        if parts.iter().all(|&net| self.cell(net).kind == PackedKind::Unrecorded) {
            return Cell::of(PackedKind::Unrecorded).view(&[]);
        }
        buffer.digits.clear();
        buffer.spill.clear();
        for &net in parts {
            match (hierarchy.net_width(net), self.cell(net)) {
                (1, Cell { kind: PackedKind::Binary, word }) => buffer.digits.push(b'0' + (word >> 63) as u8),
                (width, _) => self.net(net).write_digits(width, &mut buffer.digits),
            }
        }
        Cell::digits(&buffer.digits, &mut buffer.spill).0.view(&buffer.spill)
    }

    pub fn value(&self, hierarchy: &Hierarchy, signal: SignalId) -> Value {
        self.signal(hierarchy, signal, &mut VectorBuffer::default()).to_value(hierarchy.width(signal))
    }
}
