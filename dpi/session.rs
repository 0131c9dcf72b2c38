//! Runs a recording or a replay inside a user's testbench. It calls the `dvlens` program to plan and to check.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::SystemTime;

use crate::base::lock;
use crate::base::recording::bench::RecordedBench;
use crate::base::recording::notes::RecorderNote;
use crate::base::recording::order::RoundMarker;
use crate::base::recording::recorder::{Clocks, Recorder};
use crate::base::vector::{Vector, Word};
use crate::protect::protect;
use crate::vpi::{self, Call};

pub const FAILED: i64 = -1;

static SESSION: Mutex<Option<Session>> = Mutex::new(None);
/// Whether a one-bit input has changed in this round, on Icarus.
static ROUND_HAS_EDGE: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Session {
    /// Where `dvlens` was when the testbench's file was made, for a host that does not have it on PATH.
    program: String,
    instance: String,
    /// For each port, whether it is a one-bit input.
    may_be_clock: Vec<bool>,
    /// This path and the next two are empty if there is no such file.
    recording: String,
    tape: String,
    plan: String,
    /// The waveform that is replayed, and how it was at the start.
    source: String,
    source_stamp: Option<(u64, SystemTime)>,
    /// It is `None` once the session has finished or a write has failed.
    recorder: Option<Recorder<File>>,
    /// Keeps other replays out of this one's folder.
    lock: Option<File>,
    has_noted_error: bool,
    is_finished: bool,
    has_failed: bool,
    message: String,
}

/// What a run of `dvlens` printed.
struct Reply {
    output: String,
    notes: String,
    is_success: bool,
}

fn session() -> MutexGuard<'static, Option<Session>> {
    SESSION.lock().unwrap_or_else(|poisoned| {
        let mut guard = poisoned.into_inner();
        if let Some(session) = guard.as_mut() {
            session.abandon("the plug-in had an internal error".to_owned());
        }
        guard
    })
}

fn stamp(path: &str) -> Option<(u64, SystemTime)> {
    let found = std::fs::metadata(path).ok()?;
    Some((found.len(), found.modified().ok()?))
}

fn plusargs() -> Vec<OsString> {
    std::env::args_os().filter(|word| word.as_encoded_bytes().starts_with(b"+W2S_")).collect()
}

/// Protects the file that `+W2S_REPLAY` names even if no session ever starts. One that does protects what a plan or a
/// config file names too. A replay into the design alone has no session, and names its recording by `+dvlens_protect`.
pub fn protect_named_recording() {
    for word in std::env::args_os() {
        let names = ["+W2S_REPLAY=", "+dvlens_protect="];
        if let Some(path) = names.iter().find_map(|name| word.as_bytes().strip_prefix(name.as_bytes())) {
            protect(Path::new(OsStr::from_bytes(path)));
        }
    }
}

/// Returns 1 if there is something to record, and 0 if the test is only to run.
pub fn start(bench: &str, program: &str) -> i64 {
    let mut started = Session { program: program.to_owned(), ..Session::default() };
    started.attempt(|session| session.start(bench));
    started.is_finished = started.recorder.is_none();
    let status = if started.has_failed { FAILED } else { i64::from(!started.is_finished) };
    *session() = Some(started);
    vpi::watch_errors(note_error);
    status
}

/// `take` gives the recorder a sample.
pub fn sample(take: impl FnOnce(&mut Recorder<File>) -> io::Result<()>) {
    let mut session = session();
    let Some(session) = session.as_mut() else { return };
    if let Some(Err(cause)) = session.recorder.as_mut().map(take) {
        session.abandon(session.unwritable(cause));
    }
}

fn pass(marker: RoundMarker) {
    sample(|recorder| {
        recorder.pass(marker);
        Ok(())
    });
}

/// The processes that the edges so far woke have all read their inputs.
pub fn end_round() {
    ROUND_HAS_EDGE.store(false, Relaxed);
    pass(RoundMarker::RoundEnd);
}

/// The recording keeps the first error, so that a later check of it comes to the same outcome.
pub fn note_error(error: String) {
    let is_first = session().as_mut().is_some_and(|session| !std::mem::replace(&mut session.has_noted_error, true));
    if is_first {
        sample(|recorder| recorder.note(&RecorderNote::Error(error)));
    }
}

/// Records the arguments of `call`, which are the ports in their order, from time zero on. On Icarus this costs a
/// fraction of what a process that samples them does.
pub fn watch(call: &Call) {
    let (mut offset, may_be_clock) = (0, session().as_ref().map(|session| session.may_be_clock.clone()));
    for ((index, width), may_be_clock) in call.widths().enumerate().zip(may_be_clock.unwrap_or_default()) {
        let (mut value, mut first) = (Vector::unknown(width as u32), vec![[0; 2]; width.div_ceil(32)]);
        let mut notice = move |time, words: &[Word]| {
            value.fill_with(|word| words[word]);
            sample(|recorder| recorder.sample(time).map(|all| value.write_into(all, offset)));
            if may_be_clock && time > 0 && !ROUND_HAS_EDGE.swap(true, Relaxed) {
                vpi::after_ready_events(|| pass(RoundMarker::Waking));
            }
        };
        call.vector(index, &mut first);
        notice(0, &first);
        call.watch(index, Box::new(notice));
        offset += width as u32;
    }
}

/// Returns 0 if the recording is complete and, for a replay, the outcome is equivalent.
pub fn finish() -> i64 {
    let mut session = session();
    let Some(session) = session.as_mut() else { return FAILED };
    if !std::mem::replace(&mut session.is_finished, true) && !session.has_failed {
        session.attempt(Session::finish);
    }
    if session.has_failed { FAILED } else { 0 }
}

/// The message of the last step, and the tape's path.
pub fn texts() -> [String; 2] {
    session().as_ref().map(|session| [session.message.trim_end().to_owned(), session.tape.clone()]).unwrap_or_default()
}

/// Runs as the process exits, which after `$fatal` is the only hook left. Returns whether all went well, and any
/// message that has not been printed yet.
pub fn at_exit(status: i32) -> (bool, Option<String>) {
    let was_finished = session().as_ref().map(|session| session.is_finished);
    let Some(was_finished) = was_finished else {
        let advice = "a +W2S_ plusarg was given, but the module w2s_inject is not in this simulation. Compile the \
                       file from `dvlens replay inject`, and where you name the top with -s, add -s w2s_inject";
        return if plusargs().is_empty() { (true, None) } else { (false, Some(advice.to_owned())) };
    };
    if status != 0 {
        note_error("a failed assertion, $error, $fatal or $stop ended it".to_owned());
    }
    let is_success = finish() == 0;
    let [message, _] = texts();
    (is_success, (!was_finished).then_some(message))
}

impl Session {
    fn abandon(&mut self, problem: String) {
        (self.recorder, self.has_failed, self.message) = (None, true, problem);
    }

    fn attempt(&mut self, step: impl FnOnce(&mut Session) -> Result<String, String>) {
        match step(self) {
            Ok(message) => self.message = message,
            Err(problem) => self.abandon(problem),
        }
    }

    fn start(&mut self, description: &str) -> Result<String, String> {
        let bench = RecordedBench::parse(description)
            .ok_or("the generated file is damaged, or is from another version of dvlens")?;
        let mut arguments: Vec<OsString> = vec!["replay".into(), "session".into()];
        arguments.extend((io::stdin().is_terminal() && io::stdout().is_terminal()).then(|| "--at-terminal".into()));
        if plusargs().is_empty() {
            return Err("give the +W2S_ plusargs on the simulator's own command line, not in a file".to_owned());
        }
        arguments.extend(plusargs());
        let reply = self.dvlens(&arguments, description)?;
        // Even a simulation that is told to stop at time zero may open its waveform first.
        reply.output.lines().filter_map(|line| line.strip_prefix("protect ")).for_each(|path| protect(Path::new(path)));
        let Reply { output: answer, notes, is_success: true } = reply else { return Err(reply.notes) };
        let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
        [self.recording, self.tape, self.plan, self.source] =
            ["record ", "tape ", "plan ", "source "].map(|name| field(name).unwrap_or_default());
        self.source_stamp = stamp(&self.source);
        if let Some((path, token)) = field("lock ").zip(field("token ")) {
            self.lock = Some(lock::hold(Path::new(&path)).map_err(|cause| format!("{path}: {cause}"))?);
            if !std::fs::read_to_string(&path).is_ok_and(|found| found == token) {
                return Err(format!("another replay has replaced {}; give each its own +W2S_OUT", self.plan));
            }
        }
        if !self.recording.is_empty() {
            let clocks = if field("clock-edges").is_some() { Clocks::AsEdges } else { Clocks::AsComments };
            let recorder =
                lock::create(Path::new(&self.recording)).and_then(|file| Recorder::new(file, &bench, clocks));
            self.recorder = Some(recorder.map_err(|cause| self.unwritable(cause))?);
            protect(Path::new(&self.recording));
        }
        self.may_be_clock = bench.ports.iter().map(|port| port.may_be_clock()).collect();
        self.instance = bench.instance;
        Ok(notes)
    }

    fn finish(&mut self) -> Result<String, String> {
        self.recorder.take().map_or(Ok(()), Recorder::close).map_err(|cause| self.unwritable(cause))?;
        if self.plan.is_empty() {
            return Ok(format!("recorded {} in {}", self.instance, self.recording));
        }
        std::fs::remove_file(&self.tape).ok();
        // Another process can still write it, and a dump of this very run would always be equivalent.
        if stamp(&self.source) != self.source_stamp {
            return Err(format!("{} changed during the replay, so the replay cannot be checked", self.source));
        }
        let arguments = ["replay", "check", "--replayed-dut", &self.instance, "--", &self.plan, &self.recording];
        let with_files =
            |report: String| format!("{report}The plan is {}, and the replay {}.", self.plan, self.recording);
        let Reply { output, notes, is_success } = self.dvlens(&arguments.map(OsString::from), "")?;
        if is_success { Ok(with_files(output)) } else { Err(with_files(output + &notes)) }
    }

    fn unwritable(&self, cause: io::Error) -> String {
        format!("cannot write {}: {cause}", self.recording)
    }

    fn dvlens(&self, arguments: &[OsString], input: &str) -> Result<Reply, String> {
        let spawn = |program: &str| {
            let mut command = Command::new(program);
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
        };
        let unstartable = |cause| format!("cannot run dvlens ({cause}); put it on PATH");
        let mut child = spawn("dvlens").or_else(|_| spawn(&self.program)).map_err(unstartable)?;
        // If the program exits before reading, its status reports that.
        child.stdin.take().map(|mut pipe| pipe.write_all(input.as_bytes()));
        let output = child.wait_with_output().map_err(unstartable)?;
        let [answer, notes] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        let notes: String = notes.split_inclusive('\n').map(|line| line.trim_start_matches("dvlens: ")).collect();
        match output.status.code() {
            Some(status) => Ok(Reply { output: answer, notes, is_success: status == 0 }),
            None => Err(format!("dvlens ended with {}\n", output.status)),
        }
    }
}
