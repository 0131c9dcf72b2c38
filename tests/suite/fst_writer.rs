//! Writes small FSTs that are cut into sections anywhere, which real writers do only with a hundred megabytes.

use std::io::Write;

use dvlens::wave::Value;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

pub const EVENT: u8 = 0;
pub const REAL: u8 = 3;
pub const REG: u8 = 5;
pub const STRING: u8 = 21;

pub struct Variable {
    pub kind: u8,
    pub name: String,
    pub width: usize,
}

#[derive(Default)]
pub struct Step {
    pub time: u64,
    pub starts_section: bool,
    pub stops_dumping: bool,
    /// By the variable's place in the list.
    pub changes: Vec<(usize, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Zlib,
    Lz4,
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

fn signed_varint(number: i64) -> Vec<u8> {
    match number {
        -64..64 => vec![number as u8 & 0x7f],
        _ => [vec![number as u8 | 0x80], signed_varint(number >> 7)].concat(),
    }
}

fn words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

fn block(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [vec![tag], words(&[content.len() as u64 + 8]), content].concat()
}

fn change(variable: &Variable, steps_on: u64, value: &Value) -> Vec<u8> {
    let whole = |is_packed: bool, bytes: &[u8]| [&varint(steps_on << 1 | u64::from(!is_packed)), bytes].concat();
    match value {
        Value::Real(number) => whole(false, &number.to_le_bytes()),
        Value::Text(text) => whole(true, &[&varint(text.len() as u64), text.as_bytes()].concat()),
        Value::Bits(digit) if variable.width == 1 => varint(match "xzhuwl-".find(digit) {
            Some(code) => steps_on << 4 | (code as u64) << 1 | 1,
            None => steps_on << 2 | u64::from(digit == "1") << 1,
        }),
        Value::Bits(digits) if digits.bytes().all(|digit| b"01".contains(&digit)) => {
            let byte = |digits: &[u8]| digits.iter().zip((0..8).rev()).map(|(digit, place)| (digit & 1) << place).sum();
            whole(true, &digits.as_bytes().chunks(8).map(byte).collect::<Vec<u8>>())
        }
        Value::Bits(digits) => whole(false, digits.as_bytes()),
        Value::NotRecorded => unreachable!("a writer says x"),
    }
}

fn chunk(changes: &[u8], packing: Packing) -> Vec<u8> {
    let packed = match packing {
        _ if changes.len() < 12 => return [&[0], changes].concat(),
        Packing::Lz4 => lz4_flex::block::compress(changes),
        Packing::Zlib => {
            let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
            packer.write_all(changes).unwrap();
            packer.finish().unwrap()
        }
    };
    [varint(changes.len() as u64), packed].concat()
}

/// Its frame is all x, as readers that start from the beginning never use a later one.
fn section(variables: &[Variable], start: u64, steps: &[Step], packing: Packing) -> Vec<u8> {
    let mut times: Vec<u64> = [start].into_iter().chain(steps.iter().map(|step| step.time)).collect();
    times.dedup();
    let (mut frame, mut body, mut index) =
        (Vec::new(), vec![if packing == Packing::Lz4 { b'4' } else { b'Z' }], Vec::new());
    let (mut written, mut last_offset) = (Vec::new(), 0);
    for (net, variable) in variables.iter().enumerate() {
        frame.extend(if variable.kind == REAL { f64::NAN.to_le_bytes().to_vec() } else { vec![b'x'; variable.width] });
        let (mut changes, mut last_place) = (Vec::new(), 0);
        for step in steps {
            let place = times.binary_search(&step.time).unwrap() as u64;
            for (_, value) in step.changes.iter().filter(|change| change.0 == net) {
                changes.extend(change(variable, place - std::mem::replace(&mut last_place, place), value));
            }
        }
        match written.iter().position(|earlier| *earlier == changes) {
            _ if changes.is_empty() => index.extend(varint(1 << 1)),
            Some(owner) => index.extend(signed_varint((-1 - owner as i64) << 1 | 1)),
            None => {
                index.extend(signed_varint(
                    ((body.len() - std::mem::replace(&mut last_offset, body.len())) as i64) << 1 | 1,
                ));
                body.extend(chunk(&changes, packing));
            }
        }
        written.push(changes);
    }
    let gaps = times.iter().zip([0].iter().chain(&times)).map(|(time, before)| time - before);
    let table: Vec<u8> = gaps.flat_map(varint).collect();
    let [frame_length, net_count] = [frame.len(), variables.len()].map(|count| varint(count as u64));
    let head = words(&[start, times[times.len() - 1], written.concat().len() as u64]);
    let [index_length, tail] =
        [&[index.len() as u64][..], &[table.len(), table.len(), times.len()].map(|n| n as u64)].map(words);
    block(
        8,
        &[
            &head,
            &frame_length,
            &frame_length,
            &net_count,
            &frame,
            &net_count,
            &body,
            &index,
            &index_length,
            &table,
            &tail,
        ],
    )
}

/// The names as a writer keeps them in the `.hier` file, all in a scope `tb`.
pub fn hierarchy(variables: &[Variable]) -> Vec<u8> {
    let declare = |Variable { kind, name, width }: &Variable| {
        [&[*kind, 0], name.as_bytes(), &[0], &varint(if *kind == REAL { 8 } else { *width as u64 }), &[0]].concat()
    };
    [b"\xfe\0tb\0\0".to_vec(), variables.iter().flat_map(declare).collect(), vec![0xff]].concat()
}

/// The file as it is while the run goes on, and what closing it adds. One tick is a nanosecond.
pub fn write(variables: &[Variable], steps: &[Step], packing: Packing) -> [Vec<u8>; 2] {
    let (mut start, mut sections) = (steps[0].time, Vec::new());
    for steps in steps.chunk_by(|_, next| !next.starts_section) {
        sections.push(section(variables, start, steps, packing));
        start = steps[steps.len() - 1].time;
    }
    let count = variables.len() as u64;
    let (span, counts) = (words(&[steps[0].time, start]), words(&[0, 1, count, count, sections.len() as u64]));
    let header = block(0, &[&span, &std::f64::consts::E.to_le_bytes(), &counts, &[-9i8 as u8], &[0; 256]]);

    let length = |variable: &Variable| if variable.kind == STRING { u32::MAX.into() } else { variable.width as u64 };
    let lengths: Vec<u8> = variables.iter().map(length).flat_map(varint).collect();
    let geometry = block(3, &[&words(&[lengths.len() as u64, count]), &lengths]);
    let stops: Vec<u64> = steps.iter().filter(|step| step.stops_dumping).map(|step| step.time).collect();
    let entries =
        stops.iter().zip([0].iter().chain(&stops)).flat_map(|(time, before)| [vec![0], varint(time - before)].concat());
    let blackouts = block(2, &[&varint(stops.len() as u64), &entries.collect::<Vec<_>>()]);
    let (names, mut packer) = (hierarchy(variables), GzEncoder::new(Vec::new(), Compression::fast()));
    packer.write_all(&names).unwrap();
    let names = block(4, &[&words(&[names.len() as u64]), &packer.finish().unwrap()]);
    [[header, sections.concat()].concat(), [geometry, blackouts, names].concat()]
}
