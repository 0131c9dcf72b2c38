//! What each line of a text log means for its run.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::input::{InputError, Source};
use crate::log::bytes::Bytes;
use crate::log::line::{content, recognise};
use crate::log::{self, Entry, Gist, Line, Mark, Message, Role, Severity};
use crate::portable::time::Stamp;
use crate::run::identity::Listener;
use crate::run::verdict::ending::Ending;
use crate::run::verdict::evidence::{End, Evidence, FirstError, Rank};
use crate::run::{Patterns, Warnings};
use crate::waiver::Hits;

/// How an old VHDL bench stops the simulator when all is well: with an assertion of severity failure.
static FINALE: LazyLock<Regex> = LazyLock::new(|| {
    let subject = "(?:simulation|sim|test|tests|testbench)";
    let over = "(?:finished|completed?|ended|done|passed|successful)(?: (?:successfully|ok|normally))?";
    log::pattern(&format!(
        r"(?i)^\W*(?:none\W+)?(?:(?:all )?{subject} {over}|end of (?:the )?{subject})\W*(?:not an? (?:error|failure)\W*)?$"
    ))
});

/// Where a line stands in its file.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// From 1.
    pub line: u64,
    pub offset: u64,
    /// The line has no newline.
    pub is_cut: bool,
}

#[derive(Default)]
struct State {
    at: Position,
    ending: Ending,
    listener: Listener,
    is_in_counts_by_id: bool,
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

fn is_count_row(line: &[u8]) -> bool {
    let count = line.after("[").and_then(|row| row.cut_last("]")).map(|(_, count)| count.trim_ascii());
    count.is_some_and(|count| !count.is_empty() && count.iter().all(u8::is_ascii_digit))
}

pub struct Reader<'a> {
    source: &'a Source,
    patterns: &'a Patterns,
    pub evidence: &'a mut Evidence,
    state: State,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source, patterns: &'a Patterns, evidence: &'a mut Evidence) -> Reader<'a> {
        Reader { source, patterns, evidence, state: State::default() }
    }

    pub fn is_settled(&self) -> bool {
        self.state.settled
    }

    /// Whether even routine lines matter just now.
    pub fn wants_every_line(&self) -> bool {
        let Patterns { pass, fail, .. } = self.patterns;
        self.state.listener.is_listening()
            || self.state.ending.seems_over()
            || !pass.is_empty()
            || !fail.is_empty()
            || self.patterns.reads_from() == Severity::Info
    }

    /// Whether the end of the log may still give the seed, or show that the job is over.
    pub fn wants_tail(&self) -> bool {
        !self.state.listener.is_satisfied() || self.evidence.fresh_size.is_some()
    }

    pub fn line(&mut self, content: &[u8], at: Position) -> Result<(), InputError> {
        self.state.at = at;
        // The row for an id such as `FAIL` reads like a bench's verdict.
        if self.state.is_in_counts_by_id && is_count_row(content) {
            return Ok(());
        }
        self.state.is_in_counts_by_id = content.starts("** Report counts by id");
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
        if mark.is_none() && self.state.ending.minds_time() {
            let time = message.map(|message| message.time).or_else(|| Some(log::leading_time(content)?.0));
            if let Some((time, _)) = time.and_then(Stamp::parse_prefix) {
                self.state.ending.time(time);
            }
            let starts_with =
                |start: &str| content.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()));
            if self.state.ending.seems_over() && ["running test", "starting test"].into_iter().any(starts_with) {
                self.state.ending.go_on();
            }
        }
        let user_fails = matches(&self.patterns.fail);
        let is_doubtful =
            message.is_some_and(|message| message.role == Role::Figure || self.patterns.may_fail(message));
        if !self.state.settled && (is_error || is_doubtful || user_fails) {
            let source = self.source;
            log::with_entry_at(source, at.offset, |entry| self.error(entry, user_fails.then_some(Role::Report)))?;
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
                self.state.ending.mark(Mark::Finished, self.state.at.line);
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
            _ if self.has(Rank::Prose) && log::verdict_in(text).is_some() => self.state.settled = true,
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
        if self.state.at.is_cut {
            self.state.ending.mark_cut(mark, self.state.at.line);
        } else {
            self.state.ending.mark(mark, self.state.at.line);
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
            // Questa also says this when a `$finish` hands control back to its script.
            Mark::Killed { why: b"Interrupted", .. } if self.state.ending.is_reached() => {}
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
        let (file, line) = (self.source.path(), self.state.at.line);
        let error = match message {
            Some(message) if message.sev >= Severity::Error => FirstError::of_message(file, line, message),
            Some(message) => FirstError { role, ..FirstError::of_message(file, line, message) },
            None => FirstError::of_line(file, line, role, content),
        };
        FirstError { offset: self.state.at.offset, ..error }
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
        self.state.settled = self.has(Rank::Cause);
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

    pub fn finish(mut self, last_line: u64) {
        self.uphold_alert();
        self.evidence.end = self.state.ending.conclude(last_line);
        let never_ran = matches!(self.evidence.end, End::Unknown | End::Missing) && !self.evidence.has_messages;
        if let Some(error) = self.state.stale_count.take().or(self.state.noise.take().filter(|_| never_ran)) {
            self.fail(error);
        }
        self.evidence.identity = self.state.listener.identity;
    }
}
