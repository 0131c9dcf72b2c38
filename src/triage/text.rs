//! Reduces a text log to its evidence. It reads no further than the first error that names a cause.

use std::cell::Cell;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::memrchr;
use regex::bytes::Regex;

use super::ending::Ending;
use super::evidence::{End, Evidence, FirstError, Rank};
use super::identity::Listener;
use super::names::Kind;
use super::{Patterns, Warnings};
use crate::input::{InputError, Progress, Source, masks};
use crate::log::bytes::Bytes;
use crate::log::line::{content, recognise, uncoloured};
use crate::log::{self, Entry, Gist, Layout, Line, Mark, Message, Role, Severity};
use crate::portable::time::Stamp;
use crate::waiver::Hits;

/// Large enough to make few system calls, and small enough to waste little past an early error.
const BLOCK: usize = 32 << 10;
/// A longer line is read as several.
const LONGEST_LINE: usize = 16 << 20;
/// After an error, this much of the end may still give the seed, or show that the job is over.
const TAIL: u64 = 8 << 10;

/// A `.txt` with no sign of a simulator this far in is taken for test vectors, and read no further.
const TEXT_HEAD: u64 = 1 << 20;

/// The first line of the files that `dvlens_uvm_pkg` writes by severity or id.
const EXCERPT: &str = "dvlens: an excerpt of";

/// The one word that makes an info message matter.
static FAILED: LazyLock<Finder> = LazyLock::new(|| Finder::new("FAILED"));
/// How an old VHDL bench stops the simulator when all is well: with an assertion of severity failure.
static FINALE: LazyLock<Regex> = LazyLock::new(|| {
    let subject = "(?:simulation|sim|test|tests|testbench)";
    let over = "(?:finished|completed?|ended|done|passed|successful)(?: (?:successfully|ok|normally))?";
    log::pattern(&format!(
        r"(?i)^\W*(?:none\W+)?(?:(?:all )?{subject} {over}|end of (?:the )?{subject})\W*(?:not an? (?:error|failure)\W*)?$"
    ))
});

thread_local! {
    /// A block, and where its lines end.
    static BUFFERS: Cell<(Vec<u8>, Vec<u32>)> = Cell::default();
}

/// Fills in `evidence`, unless the file turns out to be a sidecar.
pub fn read(
    source: &Source,
    patterns: &Patterns,
    progress: &Progress,
    evidence: &mut Evidence,
) -> Result<Layout, InputError> {
    let mut buffers = BUFFERS.take();
    let mut reader = Reader { source, patterns, evidence, state: State::default() };
    let layout = reader.read(&mut buffers, progress);
    reader.finish();
    BUFFERS.set(buffers);
    layout
}

/// A compiled simulation is often called `sim.out`, and holds every message that it could print. A real log can have
/// NUL bytes too, where NFS lost a write, so they count only against a doubtful name.
fn is_program_or_data(head: &[u8], kind: Kind) -> bool {
    head.starts_any(&["\x7fELF", "#! /"]) || matches!(kind, Kind::JobOutput | Kind::Text) && head.contains(&0)
}

#[derive(Default)]
struct State {
    line: u64,
    offset: u64,
    /// The line has no newline.
    is_cut: bool,
    ending: Ending,
    listener: Listener,
    /// The cause is known, and later lines can only add to the run's identity.
    settled: bool,
    /// The first alert that its framework has yet to rule on.
    alert: Option<FirstError>,
    noise: Option<FirstError>,
    /// Errors that a summary will count, but which do not fail the run.
    excused: u64,
    excused_uvm: u64,
    excused_uvm_warnings: u64,
    /// A waiver excused a UVM error, which explains a bare `TEST FAILED` after it.
    has_waived_uvm: bool,
    /// A VHDL bench stopped itself with a failure, so what the simulator says of that is no news.
    had_finale: bool,
    /// A count of errors that came before any start, and so may be the last session's.
    stale_count: Option<FirstError>,
}

struct Reader<'a> {
    source: &'a Source,
    patterns: &'a Patterns,
    evidence: &'a mut Evidence,
    state: State,
}

impl Reader<'_> {
    fn read(&mut self, (buffer, ends): &mut (Vec<u8>, Vec<u32>), progress: &Progress) -> Result<Layout, InputError> {
        let (mut offset, mut size, length) = (0, BLOCK, self.source.len());
        progress.expect(length);
        while offset < length {
            buffer.resize(buffer.len().max(size), 0);
            let count = self.source.read_at(offset, &mut buffer[..size])?;
            let block = &buffer[..count];
            if offset == 0 && Layout::of_head(block) == Layout::Sidecar {
                return Ok(Layout::Sidecar);
            }
            if offset == 0 && is_program_or_data(block, self.evidence.kind) {
                break;
            }
            if offset == 0 {
                self.evidence.is_excerpt = block.starts(EXCERPT);
                Layout::refuse_bare_returns(self.source, block)?;
            }
            let whole = match memrchr(b'\n', block) {
                _ if offset + count as u64 == length => block,
                Some(last) => &block[..=last],
                None if size >= LONGEST_LINE => block,
                None => {
                    size *= 4;
                    continue;
                }
            };
            let mut next = offset + self.block(whole, masks::line_ends(whole, ends), offset)? as u64;
            if self.state.settled {
                let wants_tail = !self.state.listener.is_satisfied() || self.evidence.fresh_size.is_some();
                next = if wants_tail { next.max(length.saturating_sub(TAIL)) } else { length };
            }
            if self.evidence.kind == Kind::Text
                && next > TEXT_HEAD
                && !self.evidence.simulated
                && !self.evidence.has_messages
            {
                next = length;
            }
            progress.advance(next - offset)?;
            (offset, size) = (next, BLOCK);
        }
        Ok(Layout::Text)
    }

    /// Returns how much of the block it took, which is less than all if it found the cause.
    fn block(&mut self, block: &[u8], ends: &[u32], offset: u64) -> Result<usize, InputError> {
        let has_patterns = !self.patterns.pass.is_empty()
            || !self.patterns.fail.is_empty()
            || self.patterns.reads_from() == Severity::Info;
        let was_settled = self.state.settled;
        let failed_from = |start: usize| FAILED.find(&block[start..]).map_or(usize::MAX, |at| start + at);
        let (mut start, mut failed_at, mut scratch) = (0, failed_from(0), Vec::new());
        let is_watchful = |state: &State| has_patterns || state.listener.is_listening() || state.ending.seems_over();
        let mut reads_all = is_watchful(&self.state);
        let unterminated = (!block.ends_with(b"\n")).then_some(block.len());
        for end in ends.iter().map(|&end| end as usize).chain(unterminated) {
            let line = &block[start..end];
            self.state.line += 1;
            if reads_all || failed_at < end || !log::is_routine(line) {
                let content = content(log::line::split_first(uncoloured(line, &mut scratch)).0);
                self.state.is_cut = end == block.len();
                self.line(content, offset + start as u64)?;
                if self.state.settled != was_settled {
                    return Ok(block.len().min(end + 1));
                }
                reads_all = is_watchful(&self.state);
                if failed_at < end {
                    failed_at = failed_from(end);
                }
            }
            start = end + 1;
        }
        Ok(block.len())
    }

    fn line(&mut self, content: &[u8], offset: u64) -> Result<(), InputError> {
        self.state.offset = offset;
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(content));
        let found = recognise(content);
        let message = match &found {
            Some(Line::Message(message)) => Some(message),
            _ => None,
        };
        if let Some(hits) = message.and_then(|message| Hits::in_message(&Gist::of(message))) {
            // Its reason is the user's prose, and no verdict.
            self.evidence.note_excused(&hits);
            return Ok(());
        }
        let mut mark = found.as_ref().and_then(Line::mark);
        let is_error = message.is_some_and(|message| message.sev >= Severity::Error);
        if let Some(message) = message {
            self.evidence.has_messages |= !message.time.is_empty();
            if message.comp.starts("uvm_test_top") {
                self.state.ending.test_spoke();
            }
            // Routine lines are mostly skipped, and must say the same when they are not.
            let is_mute = is_error || message.role == Role::Alert || log::is_routine(content) && !content.has("FAILED");
            mark = mark.or_else(|| (!is_mute).then(|| log::verdict_in(message.text)).flatten());
        }
        self.state.listener.hear(content, mark);
        if mark.is_none() && self.state.ending.seems_over() {
            let time = message.map(|message| message.time).or_else(|| Some(log::leading_time(content)?.0));
            if let Some((time, _)) = time.and_then(Stamp::parse_prefix) {
                self.state.ending.time(time);
            }
            if content.to_ascii_lowercase().starts_any(&["running test", "starting test"]) {
                self.state.ending.mark(Mark::Launched, self.state.line);
            }
        }
        let user_fails = matches(&self.patterns.fail);
        let is_doubtful =
            message.is_some_and(|message| message.role == Role::Figure || self.patterns.may_fail(message));
        if !self.state.settled && (is_error || is_doubtful || user_fails) {
            let source = self.source;
            log::with_entry_at(source, offset, |entry| self.error(entry, user_fails.then_some(Role::Report)))?;
        }
        if let Some(mark) = mark.filter(|_| !matches(&self.patterns.ignore)) {
            self.mark(mark, content, message);
        }
        if self.state.has_waived_uvm && content.starts("Quit count reached") {
            self.fail(self.describe(content, None, Role::Trailer));
        }
        if matches(&self.patterns.pass) {
            self.state.ending.reach();
        }
        Ok(())
    }

    fn error(&mut self, entry: &Entry, role: Option<Role>) {
        let lines = || log::line::lines(entry.raw).map(|(_, line)| content(line));
        let first = lines().next().unwrap_or_default();
        if lines().any(|line| self.patterns.ignore.iter().any(|pattern| pattern.is_match(line))) {
            return self.excuse(entry, first);
        }
        let mut error = self.describe(first, entry.message.as_ref(), Role::Figure);
        let is_open =
            |message: &&Message| role.is_none() && (message.sev >= Severity::Error || self.patterns.may_fail(message));
        if let Some(message) = entry.message.as_ref().filter(is_open) {
            let ruling = self.patterns.rule_on(&Gist::of(message), self.evidence);
            if !ruling.fails {
                self.state.has_waived_uvm |= first.starts("UVM_ERROR");
                return self.excuse(entry, first);
            }
            error.role = if message.sev < Severity::Error { Role::Report } else { error.role };
            ruling.amend(&mut error);
        }
        if error.role == Role::Build && self.evidence.has_messages {
            error.role = Role::Report;
        }
        let text = error.msg.as_bytes();
        let by_signal = ["SIGTERM", "SIGKILL", "SIGXCPU", "SIGHUP"].into_iter().find(|signal| text.has(signal));
        match error.role {
            _ if let Some(role) = role => self.fail(FirstError { role, ..error }),
            Role::Figure => {}
            _ if let Some(signal) = by_signal.filter(|_| !first.starts("UVM_")) => {
                self.kill("signal", signal.as_bytes())
            }
            _ if first.has_any(&["failure)", "** Failure", "FAILURE:"]) && FINALE.is_match(text) => {
                self.state.ending.mark(Mark::Finished, self.state.line);
                (self.state.had_finale, self.evidence.simulated) = (true, true);
                self.state.excused += 1;
            }
            Role::Trailer if self.state.had_finale || self.state.excused > 0 && text.has("$stop") => {}
            Role::Noise => {
                self.state.excused += 1;
                self.state.noise.get_or_insert(error);
            }
            Role::Alert => _ = self.state.alert.get_or_insert(error),
            // An error that only announces the verdict gives way to the bench's words before it.
            _ if self.has(Rank::Prose) && log::verdict_in(text).is_some() => self.settle(),
            _ => self.fail(error),
        }
    }

    /// Notes a message that a summary will count, but which does not fail the run.
    fn excuse(&mut self, entry: &Entry, first: &[u8]) {
        match entry.message.map(|message| message.sev) {
            Some(Severity::Error | Severity::Fatal) if first.starts("UVM_") => self.state.excused_uvm += 1,
            Some(Severity::Error | Severity::Fatal) => self.state.excused += 1,
            Some(Severity::Warning) if first.starts("UVM_") => self.state.excused_uvm_warnings += 1,
            _ => {}
        }
    }

    fn mark(&mut self, mark: Mark, content: &[u8], message: Option<&Message>) {
        let before_any_start = !self.evidence.simulated && !self.evidence.built;
        if self.state.is_cut {
            self.state.ending.mark_cut(mark, self.state.line);
        } else {
            self.state.ending.mark(mark, self.state.line);
        }
        match mark {
            Mark::Building => (self.evidence.built, self.state.stale_count) = (true, None),
            Mark::Launched => {
                (self.evidence.simulated, self.state.stale_count, self.state.had_finale) = (true, None, false)
            }
            Mark::Opened(_) | Mark::InSuite(_) | Mark::Summary | Mark::Concluded => self.evidence.simulated = true,
            Mark::Reconciled => (self.evidence.simulated, self.state.alert) = (true, None),
            Mark::Finished | Mark::Starved => {
                self.evidence.simulated = true;
                self.uphold_alert();
            }
            Mark::StepErrors(1..) if before_any_start && self.state.excused == 0 => {
                self.state.stale_count = Some(self.describe(content, None, Role::Trailer));
            }
            Mark::Counted(Severity::Error | Severity::Fatal, count) if count > self.state.excused_uvm => {
                self.fail(self.describe(content, None, Role::Trailer));
            }
            Mark::Counted(Severity::Warning, count)
                if self.patterns.warnings == Warnings::Fail && count > self.state.excused_uvm_warnings =>
            {
                self.fail(self.describe(content, None, Role::Trailer));
            }
            Mark::Failed
                if self.state.has_waived_uvm
                    && !message.map_or(content, |message| message.text).iter().any(u8::is_ascii_digit) => {}
            Mark::StepErrors(count) if count > self.state.excused => {
                self.fail(self.describe(content, None, Role::Trailer));
            }
            Mark::Failed => {
                self.uphold_alert();
                self.fail(self.describe(content, message, Role::Trailer));
            }
            Mark::CheckFailed => self.fail(self.describe(content, message, Role::Prose)),
            Mark::Killed { by, why } => self.kill(by, why),
            Mark::Precision(unit) => self.evidence.precision = log::text(unit).parse().ok().or(self.evidence.precision),
            Mark::Counted(..)
            | Mark::StepErrors(_)
            | Mark::Passed(_)
            | Mark::Seed(_)
            | Mark::Unbounded
            | Mark::Quit => {}
        }
    }

    /// An error keeps its own role, and any other line takes `role`.
    fn describe(&self, content: &[u8], message: Option<&Message>, role: Role) -> FirstError {
        let (file, line) = (self.source.path(), self.state.line);
        let error = match message {
            Some(message) if message.sev >= Severity::Error => FirstError::of_message(file, line, message),
            Some(message) => FirstError { role, ..FirstError::of_message(file, line, message) },
            None => FirstError::of_line(file, line, role, content),
        };
        FirstError { offset: self.state.offset, ..error }
    }

    fn has(&self, rank: Rank) -> bool {
        self.evidence.failure.as_ref().is_some_and(|failure| failure.rank() == rank)
    }

    fn fail(&mut self, error: FirstError) {
        if self.state.settled {
            return;
        }
        let error = if error.rank() == Rank::Cause { self.state.alert.take().unwrap_or(error) } else { error };
        if self.evidence.failure.as_ref().is_none_or(|known| error.rank() < known.rank()) {
            self.evidence.failure = Some(Box::new(error));
            self.state.listener.freeze();
        }
        if self.has(Rank::Cause) {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.state.settled = true;
    }

    fn uphold_alert(&mut self) {
        if let Some(alert) = self.state.alert.take() {
            self.fail(alert);
        }
    }

    fn kill(&mut self, by: &str, why: &[u8]) {
        // A scheduler says why, where the shell only names the signal.
        if !self.state.settled
            && self.evidence.kill.as_ref().is_none_or(|known| known.comp.as_deref() == Some("signal"))
        {
            let kill = self.describe(why, None, Role::Trailer);
            self.evidence.kill =
                Some(Box::new(FirstError { id: Some("KILLED".into()), comp: Some(by.into()), ..kill }));
        }
    }

    fn finish(mut self) {
        self.uphold_alert();
        self.evidence.end = self.state.ending.conclude(self.state.line);
        let never_ran = matches!(self.evidence.end, End::Unknown | End::Missing) && !self.evidence.has_messages;
        if let Some(error) = self.state.stale_count.take().or(self.state.noise.take().filter(|_| never_ran)) {
            self.fail(error);
        }
        self.evidence.identity = self.state.listener.identity;
    }
}
