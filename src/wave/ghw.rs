//! GHDL's own format. The wellen crate reads it, and the result is written out as VCD text for the common reader.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once, mpsc};
use std::time::Duration;

use wellen::simple::Waveform;
use wellen::{Hierarchy, Item, ItemRef, ScopeType, SignalRef, SignalValueRef, Var, VarType};

use super::WaveError;
use crate::input::{Progress, Source};

thread_local! {
    static IS_IN_LIBRARY: Cell<bool> = const { Cell::new(false) };
}

/// For panic hooks: whether a panic on this thread is about to be caught and reported as a file's fault.
pub fn is_panic_caught() -> bool {
    IS_IN_LIBRARY.get()
}

/// wellen panics on much of the input that it does not expect.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !is_panic_caught() {
                report(panic);
            }
        }));
    });
    IS_IN_LIBRARY.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_IN_LIBRARY.set(false);
    outcome
        .map_err(|_| "it is damaged, or uses a VHDL type that the reader lacks; GHDL can write FST instead".to_owned())
}

pub fn as_vcd(source: &Source, progress: &Progress) -> Result<Source, WaveError> {
    let unreadable = |cause: String| WaveError::unusable(source.path(), format!("cannot read the GHW: {cause}"));
    let bytes = Arc::<[u8]>::from(source.slice(0, usize::MAX, &mut Vec::new())?);
    check_outline(&bytes).map_err(|cause| unreadable(source.damage().unwrap_or(cause).to_owned()))?;
    check_types(bytes.clone()).map_err(|cause| unreadable(cause.to_owned()))?;
    let read = || {
        let mut wave = wellen::simple::read_from_reader(io::Cursor::new(bytes))
            .map_err(|error| unreadable(error.to_string().lines().last().unwrap_or_default().to_owned()))?;
        let hierarchy = wave.hierarchy();
        let vars = hierarchy.all_vars().map(|var| &hierarchy[var]);
        let literals: BTreeMap<_, _> = vars.map(|var| (var.signal_ref(), literals(var, hierarchy))).collect();
        wave.load_signals(&literals.keys().copied().collect::<Vec<_>>());
        Ok(Source::unpack(source.path(), Text::new(&wave, literals), progress)?)
    };
    guarded(read).map_err(unreadable)?
}

/// The library sets memory aside for the counts that open these sections, and running out cannot be caught.
fn check_outline(bytes: &[u8]) -> Result<(), &'static str> {
    if !bytes.last_chunk::<12>().is_some_and(|tail| tail.starts_with(b"TAI\0")) {
        return Err("it has no end: the run was killed or is still going, or the file is cut short");
    }
    let is_big_endian = bytes.get(12) == Some(&2);
    for (mark, count) in [(b"STR\0\0\0\0\0", 1), (b"TYP\0\0\0\0\0", 1), (b"HIE\0\0\0\0\0", 3)] {
        let counts = memchr::memmem::find(bytes, mark).map_or(&[][..], |start| &bytes[start + mark.len()..]);
        let number = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        if counts.as_chunks().0.iter().take(count).any(|&count| number(count) as usize > bytes.len()) {
            return Err("it is damaged: a count is larger than the file");
        }
    }
    Ok(())
}

/// The library never returns from types that refer to each other. So the header is first read on a thread that can be
/// left behind, with hundreds of times as long as a sound one needs.
fn check_types(bytes: Arc<[u8]>) -> Result<(), &'static str> {
    let patience = Duration::from_secs(5 + (bytes.len() as u64 >> 18));
    let (working, ended) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let _working = working;
        guarded(|| drop(wellen::viewers::read_header(io::Cursor::new(bytes), &Default::default()))).ok();
    });
    match ended.recv_timeout(patience) {
        Err(mpsc::RecvTimeoutError::Timeout) => Err("it is damaged: its types cannot be resolved"),
        _ => Ok(()),
    }
}

/// The names of an enumeration's values by their bits, as VCD words. A boolean stays a bit, as in GHDL's own VCD.
type Literals = BTreeMap<String, String>;

fn literals(var: &Var, hierarchy: &Hierarchy) -> Literals {
    let values = var.enum_type(hierarchy).filter(|(name, _)| *name != "boolean").map(|(_, values)| values);
    let escape = |byte: u8| match byte {
        b'!'..=b'~' if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    values.into_iter().flatten().map(|(bits, name)| (bits.to_owned(), name.bytes().map(escape).collect())).collect()
}

fn declare(item: ItemRef, hierarchy: &Hierarchy, array: &str, out: &mut Vec<u8>) -> io::Result<()> {
    // An element of an array is named by its index alone.
    let name = format!("{array}{}", item.name(hierarchy).replace('$', "_"));
    match item.deref(hierarchy) {
        Item::Scope(scope) if scope.scope_type() == ScopeType::VhdlArray => {
            scope.items(hierarchy).try_for_each(|item| declare(item, hierarchy, &name, out))
        }
        Item::Scope(scope) => {
            writeln!(out, "$scope module {name} $end")?;
            scope.items(hierarchy).try_for_each(|item| declare(item, hierarchy, "", out))?;
            writeln!(out, "$upscope $end")
        }
        Item::Var(var) => {
            let width = var.length(hierarchy).filter(|_| literals(var, hierarchy).is_empty()).unwrap_or(0);
            let kind = if var.var_type() == VarType::Real { "real" } else { "reg" };
            let range = var.index().map(|index| format!(" [{}:{}]", index.msb(), index.lsb())).unwrap_or_default();
            writeln!(out, "$var {kind} {width} {} {name}{range} $end", code(var.signal_ref()))
        }
    }
}

/// In base 64, from `0` up, which leaves out `$`.
fn code(signal: SignalRef) -> String {
    let rests = std::iter::successors(Some(signal.index()), |rest| Some(rest / 64).filter(|&rest| rest > 0));
    rests.map(|rest| char::from(b'0' + (rest % 64) as u8)).collect()
}

type Changes<'a> = Box<dyn Iterator<Item = (u32, SignalValueRef<'a>)> + 'a>;

struct Stream<'a> {
    code: String,
    literals: Literals,
    changes: std::iter::Peekable<Changes<'a>>,
}

/// The VCD, made a time step at a time as it is read.
struct Text<'a> {
    wave: &'a Waveform,
    streams: Vec<Stream<'a>>,
    /// The next step of each stream that has one.
    due: BinaryHeap<Reverse<(u32, usize)>>,
    step: Option<u32>,
    pending: io::Cursor<Vec<u8>>,
}

impl<'a> Text<'a> {
    fn new(wave: &'a Waveform, literals: BTreeMap<SignalRef, Literals>) -> Text<'a> {
        let stream = |(signal, literals)| {
            let changes: Changes = Box::new(wave.get_signal(signal)?.iter_changes());
            Some(Stream { code: code(signal), literals, changes: changes.peekable() })
        };
        let streams: Vec<_> = literals.into_iter().filter_map(stream).collect();
        let due = (0..streams.len()).map(|index| Reverse((0, index))).collect();
        Text { wave, streams, due, step: None, pending: io::Cursor::default() }
    }

    /// Nothing after the last step.
    fn write_next(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        let hierarchy = self.wave.hierarchy();
        let Some(step) = self.step.replace(self.step.map_or(0, |step| step + 1)) else {
            writeln!(out, "$version GHDL $end\n$timescale 1fs $end")?;
            hierarchy.items().try_for_each(|item| declare(item, hierarchy, "", out))?;
            return writeln!(out, "$enddefinitions $end");
        };
        let Some(time) = self.wave.time_table().get(step as usize) else { return Ok(()) };
        writeln!(out, "#{time}")?;
        while let Some(&Reverse((_, index))) = self.due.peek().filter(|next| next.0.0 <= step) {
            self.due.pop();
            let Stream { code, literals, changes } = &mut self.streams[index];
            // Of the delta cycles at one time, the last counts.
            match std::iter::from_fn(|| changes.next_if(|change| change.0 <= step)).last() {
                Some((_, SignalValueRef::Real(number))) => writeln!(out, "r{number:?} {code}")?,
                Some((_, value)) => match value.to_bit_string().unwrap_or_default() {
                    bits if let Some(name) = literals.get(&bits) => writeln!(out, "s{name} {code}")?,
                    bits => writeln!(out, "b{bits} {code}")?,
                },
                None => {}
            }
            self.due.extend(changes.peek().map(|next| Reverse((next.0, index))));
        }
        Ok(())
    }
}

impl Read for Text<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.pending.position() == self.pending.get_ref().len() as u64 {
            let mut text = std::mem::take(&mut self.pending).into_inner();
            text.clear();
            while let before = text.len()
                && before < out.len()
            {
                self.write_next(&mut text)?;
                if text.len() == before {
                    break;
                }
            }
            self.pending = io::Cursor::new(text);
        }
        self.pending.read(out)
    }
}
