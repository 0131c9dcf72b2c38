//! Plays a tape into the shadow registers of the generated player.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::sync::Mutex;

use crate::base::recording::tape::{self, TapeReader};
use crate::base::vector::{Vector, Word};

/// These are returned in place of a delay.
const ENDED: i64 = -1;
pub const FAILED: i64 = -2;

static PLAYER: Mutex<Option<Player>> = Mutex::new(None);

struct Player {
    reader: TapeReader<BufReader<File>>,
    /// For each channel of the tape, the number of its shadow register and that register's lowest bit in `packed`.
    places: Vec<(usize, u32)>,
    /// All shadows side by side, the first lowest.
    packed: Vec<Word>,
}

/// `layout` has the name and width of each shadow register. Returns a bit for each, set if the tape drives it.
pub fn open(path: &str, layout: &str, femtoseconds: i64) -> Option<Vector> {
    let opened = Player::open(path, layout, femtoseconds);
    let (player, enabled) = opened.inspect_err(|cause| eprintln!("dvlens: {path}: {cause}")).ok()?;
    *PLAYER.lock().ok()? = Some(player);
    Some(enabled)
}

/// Passes each shadow register that the next step changes to `set`, and returns the delay that follows.
pub fn next_each(mut set: impl FnMut(usize, &Vector)) -> i64 {
    step(|Player { reader, places, .. }| {
        reader.changed.iter().for_each(|&channel| set(places[channel].0, &reader.values[channel]));
    })
}

/// As [`next_each`], with all shadows as one vector.
pub fn next_packed(set: impl FnOnce(&[Word])) -> i64 {
    step(|Player { reader, places, packed }| {
        reader.changed.iter().for_each(|&channel| reader.values[channel].write_into(packed, places[channel].1));
        set(packed);
    })
}

fn step(deliver: impl FnOnce(&mut Player)) -> i64 {
    let Ok(mut player) = PLAYER.lock() else { return FAILED };
    let Some(player) = player.as_mut() else { return FAILED };
    if let Err(cause) = player.reader.advance() {
        eprintln!("dvlens: the tape cannot be read: {cause}");
        return FAILED;
    }
    deliver(player);
    player.reader.next_time().map_or(ENDED, |next| i64::try_from(next - player.reader.time).unwrap_or(FAILED))
}

impl Player {
    fn open(path: &str, layout: &str, femtoseconds: i64) -> io::Result<(Player, Vector)> {
        let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
        let length = file.get_ref().metadata()?.len();
        tape::verify(&mut file, length)?;
        file.rewind()?;
        let (header, reader) = TapeReader::open(file)?;
        if i64::try_from(header.tick.time(1).0) != Ok(femtoseconds) {
            return Err(io::Error::other(format!("it counts in {}, and this simulation does not", header.tick)));
        }
        let (words, mut shadows, mut offset) =
            (layout.split(' ').collect::<Vec<_>>(), std::collections::HashMap::new(), 0);
        for (index, [name, width]) in words.as_chunks().0.iter().enumerate() {
            let width: u32 = width.parse().map_err(io::Error::other)?;
            shadows.insert(*name, (index, offset, width));
            offset += width;
        }
        let (mut places, mut enabled) = (Vec::new(), vec![b'0'; words.len() / 2]);
        for tape::TapeChannel { name, width } in &header.channels {
            let unfit = |problem: String| io::Error::other(format!("port {name}: {problem}"));
            let &(index, offset, own) =
                shadows.get(name.as_str()).ok_or_else(|| unfit("this simulation has no such input".into()))?;
            if own != *width {
                return Err(unfit(format!("its width is {own} here, but {width} in the recording")));
            }
            places.push((index, offset));
            enabled[words.len() / 2 - 1 - index] = b'1';
        }
        Ok((Player { reader, places, packed: Vector::unknown(offset).words().to_vec() }, Vector::of_digits(&enabled)))
    }
}
