//! The values of a few ports over time, in a temporary tape that can be read from any time on.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::recorded_order::{Observation, observations};
use crate::base::recording::tape::{MAX_WIDTH, SeekPoint, TapeChannel, TapeHeader, TapeReader, TapeWriter};
use crate::base::time::{Stamp, Timescale};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::plan::port_activity::PortActivity;
use crate::replay::{LogicStates, Plan, Port, ReplayError, limits};
use crate::wave::{Direction, NetId, PackedKind, SignalId, State, VectorBuffer, Wave};

/// Each seek point repeats every value, so they are further apart for wide ports.
const BYTES_BETWEEN_SEEK_POINTS: u64 = 8 << 10;

/// There is a channel for each port, in the plan's order, and then one for each inout with what the outside drove.
pub struct RecordedPorts {
    file: File,
    pub header: TapeHeader,
    seek_points: Vec<SeekPoint>,
    pub source: RecordingInfo,
    activity: OnceLock<Vec<PortActivity>>,
}

/// What is known of the waveform that the values came from.
#[derive(Clone, Default)]
pub struct RecordingInfo {
    pub path: PathBuf,
    pub states: LogicStates,
    /// The first time at which anything was recorded.
    pub start: u64,
    pub end: u64,
    /// Where dumping was off.
    pub gaps: Vec<Range<u64>>,
    pub is_cut_short: bool,
    /// Whether it says which side drives an inout.
    pub shows_driving_side: bool,
    /// Whether any value will do where it has x or z, as in a reference design's outputs.
    pub leaves_unknowns_open: bool,
    /// The ports that it declares, and the plan lacks.
    pub left_out: Vec<String>,
    pub order: Vec<Observation>,
}

pub type PortCursor<'a> = TapeReader<BufReader<FileAt<'a>>>;

/// Reads without moving the file's own position, so that threads can share it.
pub struct FileAt<'a>(&'a File, u64);

impl Read for FileAt<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(into, self.1).inspect(|&count| self.1 += count as u64)
    }
}

pub struct PortWriter {
    header: TapeHeader,
    pub writer: TapeWriter<BufWriter<File>>,
    seek_points: Vec<SeekPoint>,
    spacing: u64,
}

impl PortWriter {
    pub fn new(header: TapeHeader) -> io::Result<PortWriter> {
        let writer = TapeWriter::new(BufWriter::new(tempfile::tempfile()?), &header)?;
        let spacing =
            BYTES_BETWEEN_SEEK_POINTS + header.channels.iter().map(|each| u64::from(each.width) + 32).sum::<u64>();
        Ok(PortWriter { header, seek_points: vec![SeekPoint { offset: writer.offset(), time: 0 }], writer, spacing })
    }

    /// Writes the pending changes, if there are any.
    pub fn step(&mut self, time: u64) -> io::Result<()> {
        if self.writer.has_changes() {
            self.writer.step(time)?;
            if self.seek_points.last().is_some_and(|seek_point| self.writer.offset() > seek_point.offset + self.spacing)
            {
                self.seek_points.push(self.writer.seek_point()?);
            }
        }
        Ok(())
    }

    pub fn finish(self, source: RecordingInfo) -> io::Result<RecordedPorts> {
        let file = self.writer.finish()?.into_inner()?;
        Ok(RecordedPorts {
            file,
            header: self.header,
            seek_points: self.seek_points,
            source,
            activity: OnceLock::new(),
        })
    }
}

/// The channel that holds what the outside drives into port number `index`.
pub fn driving_channel(ports: &[Port], index: usize) -> usize {
    let is_inout = |port: &&Port| port.direction == Direction::Inout;
    if is_inout(&&ports[index]) { ports.len() + ports[..index].iter().filter(is_inout).count() } else { index }
}

impl RecordedPorts {
    /// Copies the plan's ports. The copy stays valid when a role, a timing, a `hold` or the chain changes.
    pub fn record(plan: &Plan, wave: &mut Wave, progress: &Progress) -> Result<RecordedPorts, ReplayError> {
        limits::refuse_large(plan)?;
        let mut signals = plan.signals_with_members(wave);
        plan.faults(wave).iter().for_each(|error| signals[error.port].clear());
        let mut recording = RecordedPorts::copy_joined(&plan.ports, &signals, wave, progress)?;
        recording.source.left_out = plan.declared_but_unplanned(wave, progress)?;
        recording.source.order = observations(plan, wave.recorder_notes());
        Ok(recording)
    }

    /// A port with no signal stays unknown.
    pub fn copy(
        ports: &[Port],
        signals: &[Option<SignalId>],
        wave: &mut Wave,
        progress: &Progress,
    ) -> Result<RecordedPorts, ReplayError> {
        let signals: Vec<_> = signals.iter().map(|signal| signal.as_slice().to_vec()).collect();
        RecordedPorts::copy_joined(ports, &signals, wave, progress)
    }

    /// The signals of a port hold its bits, highest first.
    fn copy_joined(
        ports: &[Port],
        signals: &[Vec<SignalId>],
        wave: &mut Wave,
        progress: &Progress,
    ) -> Result<RecordedPorts, ReplayError> {
        let inouts = ports.iter().filter(|port| port.direction == Direction::Inout);
        let channel = |port: &Port| TapeChannel { name: port.name.clone(), width: port.width.clamp(1, MAX_WIDTH) };
        let header = TapeHeader {
            tick: wave.timescale().unwrap_or(Timescale::NANOSECOND),
            channels: ports.iter().chain(inouts).map(channel).collect(),
        };
        let mut source = RecordingInfo {
            path: wave.path().to_owned(),
            states: if wave.is_from_verilator() { LogicStates::Two } else { LogicStates::Four },
            start: u64::MAX,
            end: wave.end_time(),
            is_cut_short: wave.truncation().is_some(),
            shows_driving_side: wave.show_driving_side(),
            ..RecordingInfo::default()
        };
        let mut copier = Copier::new(ports, signals, wave, PortWriter::new(header)?);
        let (wanted, mut error): (Vec<_>, _) = (signals.iter().flatten().copied().collect(), Ok(()));
        wave.each_step(&wanted, progress, |step| {
            let is_off = copier.take(step.touched, step.after);
            match source.gaps.last_mut() {
                Some(gap) if gap.end == u64::MAX && !is_off => gap.end = step.time,
                Some(gap) if gap.end == u64::MAX => {}
                _ if is_off && source.start < step.time => source.gaps.push(step.time..u64::MAX),
                _ if !is_off => source.start = source.start.min(step.time),
                _ => {}
            }
            error = copier.output.step(step.time);
            if error.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        source.start = source.start.min(source.end);
        Ok(error.and_then(|()| copier.output.finish(source))?)
    }

    pub fn tick(&self) -> Timescale {
        self.header.tick
    }

    pub fn ticks(&self, stamp: Stamp) -> u64 {
        self.tick().ticks(stamp.resolve(self.tick()))
    }

    /// The end time, in ticks.
    pub fn end(&self) -> u64 {
        self.source.end
    }

    pub(crate) fn refuse_gaps(&self, played: Range<u64>) -> Result<(), ReplayError> {
        let Some(gap) = self.source.gaps.iter().find(|gap| gap.start < played.end && played.start < gap.end) else {
            return Ok(());
        };
        let [from, to] = [gap.start, gap.end.min(self.end())].map(|ticks| self.tick().time(ticks));
        Err(ReplayError::Plan(format!("dumping was off from {from} to {to}; replay a window outside that")))
    }

    /// A cursor that holds the values just before `time`.
    pub fn before(&self, time: u64) -> io::Result<PortCursor<'_>> {
        let mut cursor = self.at_seek_point(self.seek_point_before(time))?;
        while cursor.next_time().is_some_and(|next| next < time) {
            cursor.advance()?;
        }
        Ok(cursor)
    }

    /// The approximate size of the values before `time`.
    pub(crate) fn bytes_before(&self, time: u64) -> u64 {
        self.seek_points[self.seek_point_before(time)].offset
    }

    fn seek_point_before(&self, time: u64) -> usize {
        self.seek_points.partition_point(|seek_point| seek_point.time < time).saturating_sub(1)
    }

    fn at_seek_point(&self, index: usize) -> io::Result<PortCursor<'_>> {
        let SeekPoint { offset, time } = self.seek_points[index];
        TapeReader::resume(BufReader::new(FileAt(&self.file, offset)), &self.header, time)
    }

    /// Calls `visit` with the time of each rising edge from `time` on, until it breaks.
    fn each_rise<T>(
        &self,
        channel: usize,
        time: u64,
        mut visit: impl FnMut(u64) -> ControlFlow<T>,
    ) -> io::Result<Option<T>> {
        let mut cursor = self.before(time)?;
        let mut level = cursor.values[channel].level();
        while cursor.advance()? {
            let was = std::mem::replace(&mut level, cursor.values[channel].level());
            if (was, level) == (Some(false), Some(true))
                && let ControlFlow::Break(found) = visit(cursor.time)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The first rising edge of a channel after `time`.
    pub(crate) fn rise_after(&self, channel: usize, time: u64) -> io::Result<Option<u64>> {
        self.each_rise(channel, time.saturating_add(1), ControlFlow::Break)
    }

    /// The last rising edge of a channel at or before `time`.
    pub(crate) fn rise_by(&self, channel: usize, time: u64) -> io::Result<Option<u64>> {
        let (mut seek_point, mut last) = (self.seek_point_before(time), None);
        loop {
            self.each_rise(channel, self.seek_points[seek_point].time, |rise| {
                if rise > time {
                    return ControlFlow::Break(());
                }
                last = Some(rise);
                ControlFlow::Continue(())
            })?;
            if last.is_some() || seek_point == 0 {
                return Ok(last);
            }
            seek_point /= 2;
        }
    }

    /// The activity of each channel.
    pub(crate) fn activity(&self) -> io::Result<&[PortActivity]> {
        if self.activity.get().is_none() {
            self.activity.set(PortActivity::of(self)?).ok();
        }
        Ok(self.activity.get().map_or(&[], Vec::as_slice))
    }
}

#[derive(Clone, Copy)]
struct CopiedPort<'a> {
    channel: usize,
    signals: &'a [SignalId],
    /// The channel that drives it.
    driving: usize,
}

/// Copies a waveform's changes to a tape.
struct Copier<'a> {
    wave: &'a Wave,
    output: PortWriter,
    /// The ports that each net is part of.
    users: FxHashMap<NetId, Vec<CopiedPort<'a>>>,
    values: Vec<Vector>,
    buffer: VectorBuffer,
    digits: Vec<u8>,
}

impl<'a> Copier<'a> {
    fn new(ports: &[Port], signals: &'a [Vec<SignalId>], wave: &'a Wave, output: PortWriter) -> Copier<'a> {
        let mut users = FxHashMap::<_, Vec<_>>::default();
        for (index, own) in signals.iter().enumerate() {
            let user = CopiedPort { channel: index, signals: own, driving: driving_channel(ports, index) };
            let nets = own.iter().flat_map(|&signal| wave.hierarchy().parts(signal));
            nets.for_each(|&net| users.entry(net).or_default().push(user));
        }
        let values = output.header.channels.iter().map(|channel| Vector::unknown(channel.width)).collect();
        Copier { wave, output, users, values, buffer: VectorBuffer::default(), digits: Vec::new() }
    }

    /// Sets the ports that changed, and returns whether dumping is off.
    fn take(&mut self, touched: &[NetId], state: &State) -> bool {
        let mut is_off = false;
        for &CopiedPort { channel, signals, driving } in touched.iter().filter_map(|net| self.users.get(net)).flatten()
        {
            let (packed, value) =
                (state.signal(self.wave.hierarchy(), signals[0], &mut self.buffer), &mut self.values[channel]);
            is_off |= packed.kind == PackedKind::Unrecorded;
            if let Some(bits) = packed.short_bits().filter(|_| signals.len() == 1) {
                value.set_number(bits);
                self.output.writer.set(driving, value);
            } else {
                self.digits.clear();
                packed.write_digits(
                    if signals.len() == 1 { value.width() } else { self.wave.width(signals[0]) },
                    &mut self.digits,
                );
                for &member in &signals[1..] {
                    let packed = state.signal(self.wave.hierarchy(), member, &mut self.buffer);
                    packed.write_digits(self.wave.width(member), &mut self.digits);
                }
                if driving != channel {
                    let outside = |&digit: &u8| if b"lhw".contains(&digit) { b'z' } else { digit };
                    value.set_digits(&self.digits.iter().map(outside).collect::<Vec<_>>());
                    self.output.writer.set(driving, value);
                }
                value.set_digits(&self.digits);
            }
            self.output.writer.set(channel, value);
        }
        is_off
    }
}
