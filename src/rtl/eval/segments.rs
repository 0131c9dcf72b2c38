//! Remembers which write last set each run of a variable's bits, so that a large memory costs only what is written.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::run::checked_width;
use super::{Evaluated, Part, Unknown, Write, WriteId, operators};

/// The pieces of a part, lowest first, each with the write that set it.
pub(super) type Cover = SmallVec<[(Part, Option<WriteId>); 2]>;

/// Maps the lowest bit of each run to its end and its write. The runs do not overlap.
#[derive(Default)]
pub(super) struct Segments(BTreeMap<u64, (u64, WriteId)>);

impl Segments {
    pub fn insert(&mut self, part: Part, write: WriteId) {
        while let Some((&low, segment)) = self.0.range_mut(..part.end()).next_back() {
            let (end, earlier) = *segment;
            if (low, end) == (part.low, part.end()) || end <= part.low {
                break;
            }
            if low < part.low {
                segment.0 = part.low;
            } else {
                self.0.remove(&low);
            }
            if end > part.end() {
                self.0.insert(part.end(), (end, earlier));
            }
        }
        self.0.insert(part.low, (part.end(), write));
    }

    pub fn cover(&self, part: Part) -> Cover {
        let piece = |low, end| Part { low, width: end - low, ..part };
        let (mut cover, mut reached) = (Cover::new(), part.end());
        for (&low, &(end, write)) in self.0.range(..part.end()).rev().take_while(|(_, run)| run.0 > part.low) {
            if end < reached {
                cover.push((piece(end, reached), None));
            }
            cover.push((piece(low.max(part.low), end.min(reached)), Some(write)));
            reached = low;
        }
        if reached > part.low {
            cover.push((piece(part.low, reached), None));
        }
        cover.reverse();
        cover
    }
}

/// Puts a value together from its pieces. `unwritten` is not asked once a written piece has made the value unknown.
pub(super) fn compose(
    part: Part,
    cover: &Cover,
    writes: &[Write],
    mut unwritten: impl FnMut(Part) -> Evaluated,
) -> Evaluated {
    let width = checked_width(part.width, None)?;
    if let Some(unknown) = cover.iter().find_map(|piece| writes[piece.1?].value.as_ref().err()) {
        return Err(unknown.clone());
    }
    let mut value_of = |&(piece, write): &(Part, Option<WriteId>)| match write.map(|id| &writes[id]) {
        Some(write) => {
            let written = write.value.as_ref().map_err(Unknown::clone)?;
            Ok(operators::slice(written, (piece.low - write.part.low) as i64, piece.width as u32))
        }
        None => unwritten(piece).and_then(|value| {
            let is_as_declared = u64::from(value.width()) == piece.width;
            is_as_declared.then_some(value).ok_or_else(|| Unknown::new("its width is not as the RTL declares it", None))
        }),
    };
    if let [only] = &cover[..] {
        return value_of(only);
    }
    let values = cover.iter().map(value_of).collect::<Result<Vec<_>, _>>()?;
    Ok(operators::assemble(width, |words| {
        for (value, (piece, _)) in values.iter().zip(cover) {
            value.write_into(words, (piece.low - part.low) as u32);
        }
    }))
}
