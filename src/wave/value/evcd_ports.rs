//! The states of ports in an extended VCD, which give a level and say who drives it.

use crate::wave::{Cell, Direction};

/// A bit mask of the sides that have been seen to drive a port.
pub type DrivingSides = u8;
const OUTSIDE: DrivingSides = 1;
const INSIDE: DrivingSides = 2;
const BOTH: DrivingSides = OUTSIDE | INSIDE;

/// The direction of a port that these sides drive.
pub fn direction(drivers: DrivingSides) -> Option<Direction> {
    match drivers {
        OUTSIDE => Some(Direction::Input),
        INSIDE => Some(Direction::Output),
        BOTH => Some(Direction::Inout),
        _ => None,
    }
}

fn meaning(state: u8) -> Option<(u8, DrivingSides)> {
    Some(match state {
        b'D' | b'd' => (b'0', OUTSIDE),
        b'U' | b'u' => (b'1', OUTSIDE),
        b'N' | b'n' => (b'x', OUTSIDE),
        b'Z' => (b'z', OUTSIDE),
        b'L' | b'l' => (b'0', INSIDE),
        b'H' | b'h' => (b'1', INSIDE),
        b'X' => (b'x', INSIDE),
        b'T' => (b'z', INSIDE),
        b'0' | b'1' => (state, BOTH),
        // The two sides disagree.
        b'A' | b'a' | b'B' | b'b' | b'C' | b'c' => (b'x', BOTH),
        b'?' | b'x' => (b'x', 0),
        b'F' | b'f' => (b'z', 0),
        _ => return None,
    })
}

/// How much of a port's state its digits show.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum PortDetail {
    #[default]
    Level,
    /// A bit that only the design drives is `l`, `h` or `w` in place of `0`, `1` or `x`.
    LevelAndSide,
}

/// Packs the levels of `states`. Also returns how many are significant and who drives them, or `None` for a bad state.
pub fn read(states: &[u8], port_detail: PortDetail, spill: &mut Vec<u8>) -> Option<(Cell, usize, DrivingSides)> {
    let mut drivers = 0;
    let level = |&state: &u8| {
        let (digit, side) = meaning(state)?;
        drivers |= side;
        Some(match (port_detail, side, digit) {
            (PortDetail::LevelAndSide, INSIDE, b'0') => b'l',
            (PortDetail::LevelAndSide, INSIDE, b'1') => b'h',
            (PortDetail::LevelAndSide, INSIDE, b'x') => b'w',
            _ => digit,
        })
    };
    let digits = states.iter().map(level).collect::<Option<Vec<u8>>>().filter(|digits| !digits.is_empty())?;
    let (cell, bits) = Cell::digits(&digits, spill);
    Some((cell, bits, drivers))
}
