//! Maps the id codes of a VCD to net numbers.

use rustc_hash::FxHashMap;

use super::tokens::is_command;
use crate::wave::NetId;
use crate::wave::hierarchy::Net;

/// The longest id that the direct table holds. Simulators count in base 94, which gives 78 million of them.
pub const SHORT_ID_BYTES: usize = 4;
/// No id holds a line feed, so in a key, where bytes are XORed with it, zero can stand for "no byte".
const LINE_FEEDS: u64 = 0x0a0a_0a0a_0a0a_0a0a;

#[derive(Default)]
pub struct Ids {
    by_key: FxHashMap<u64, NetId>,
    /// Ids too long for a key.
    by_text: FxHashMap<Box<[u8]>, NetId>,
    direct: DirectTable,
    mimics_command: bool,
}

/// A grid with a column for each first half of a short id that occurs, and a row for each second half. Row and
/// column 0 are empty. It is dense whichever end of the id a simulator counts from, and needs no probing.
pub struct DirectTable {
    columns: Box<[u16; 1 << 16]>,
    row_starts: Box<[u32; 1 << 16]>,
    entries: Vec<DirectEntry>,
}

/// The net is above the low byte. The low byte is one more than the number of bits that the fast path accepts for the
/// net, so it is 0 for an id that is not in the table.
type DirectEntry = u32;

impl Default for DirectTable {
    fn default() -> DirectTable {
        fn zeros<T: Copy + Default>() -> Box<[T; 1 << 16]> {
            vec![T::default(); 1 << 16].try_into().unwrap_or_else(|_| unreachable!("the lengths are the same"))
        }
        DirectTable { columns: zeros(), row_starts: zeros(), entries: vec![DirectEntry::default()] }
    }
}

impl DirectTable {
    /// The key of the id in the first `length` of `bytes`, which is from 1 to [`SHORT_ID_BYTES`].
    #[inline]
    pub fn key(bytes: [u8; SHORT_ID_BYTES], length: usize) -> u32 {
        (u32::from_le_bytes(bytes) ^ LINE_FEEDS as u32) & ((1u64 << (8 * length)) - 1) as u32
    }

    /// The net with this key, if it is in the table and can hold this many bits.
    #[inline]
    pub fn net(&self, key: u32, bits: u32) -> Option<NetId> {
        let entry = self.entries[self.slot(key)];
        (bits < entry & 0xff).then_some(entry >> 8)
    }

    #[inline]
    fn slot(&self, key: u32) -> usize {
        self.row_starts[key as usize >> 16] as usize + usize::from(self.columns[key as usize & 0xffff])
    }
}

#[inline]
fn key(id: &[u8]) -> Option<u64> {
    (id.len() <= 8).then(|| id.iter().rev().fold(0, |key, byte| key << 8 | u64::from(byte ^ LINE_FEEDS as u8)))
}

impl Ids {
    pub fn intern(&mut self, id: &[u8], new_net: impl FnOnce() -> NetId) -> NetId {
        self.mimics_command |= is_command(id);
        match key(id) {
            Some(key) => *self.by_key.entry(key).or_insert_with(new_net),
            None => *self.by_text.entry(id.into()).or_insert_with(new_net),
        }
    }

    /// Builds the direct table, unless the ids are so scattered that it would be huge.
    pub fn index(&mut self, nets: &[Net]) {
        let short = || self.by_key.iter().filter_map(|(&key, &net)| Some((u32::try_from(key).ok()?, net)));
        let mut direct = DirectTable::default();
        let (mut columns, mut rows) = (1, 1);
        // Rows and columns are numbered in byte order, so that nets declared together are neighbours.
        for (key, _) in short() {
            direct.columns[key as usize & 0xffff] = 1;
            direct.row_starts[key as usize >> 16] = 1;
        }
        for column in direct.columns.iter_mut().filter(|column| **column != 0) {
            *column = columns as u16;
            columns += 1;
        }
        for start in direct.row_starts.iter_mut().filter(|start| **start != 0) {
            *start = (rows * columns) as u32;
            rows += 1;
        }
        if rows * columns > (1 << 20) + 8 * nets.len() {
            return;
        }
        direct.entries = vec![DirectEntry::default(); rows * columns];
        for (key, net) in short() {
            let bits = match nets[net as usize] {
                Net::Event => continue,
                Net::Unsized | Net::Empty => 64,
                sized => sized.width().min(64),
            };
            let slot = direct.slot(key);
            direct.entries[slot] = net << 8 | (bits + 1);
        }
        self.direct = direct;
    }

    pub fn direct(&self) -> &DirectTable {
        &self.direct
    }

    #[inline]
    pub fn get(&self, id: &[u8]) -> Option<NetId> {
        match key(id) {
            Some(key) => self.by_key.get(&key).copied(),
            None => self.by_text.get(id).copied(),
        }
    }

    /// This searches all ids, so use it for a few nets only.
    pub fn code_of(&self, net: NetId) -> Vec<u8> {
        let spell =
            |key: u64| key.to_le_bytes().into_iter().take_while(|&byte| byte != 0).map(|byte| byte ^ b'\n').collect();
        let short = self.by_key.iter().find(|entry| *entry.1 == net).map(|entry| spell(*entry.0));
        short
            .or_else(|| self.by_text.iter().find(|entry| *entry.1 == net).map(|entry| entry.0.to_vec()))
            .unwrap_or_default()
    }

    /// Whether `id` could be a longer id that was cut short.
    pub fn is_start_of_another(&self, id: &[u8]) -> bool {
        let starts_key =
            |start: u64| self.by_key.keys().any(|&key| key != start && key % (1 << (8 * id.len())) == start);
        (id.len() < 8 && key(id).is_some_and(starts_key))
            || self.by_text.keys().any(|other| other.len() > id.len() && other.starts_with(id))
    }

    /// Whether some id looks like a command, so that only a parser can tell them apart.
    pub fn mimics_command(&self) -> bool {
        self.mimics_command
    }

    pub fn same_as(&self, other: &Ids) -> bool {
        self.by_key == other.by_key && self.by_text == other.by_text
    }
}
