//! What each line of a text log means for its run.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::findings::{Findings, LinePosition};
use super::message_above::{MessageAbove, PlainLine};
use crate::base::time::Stamp;
use crate::config::LineDecision;
use crate::io::{InputError, Source};
use crate::log::bytes::ByteParsing;
use crate::log::line::{content, recognise};
use crate::log::waiver::Hits;
use crate::log::{
    self, Entry, Line, Message, MessageKey, MessageRole, PassClaim, RunEvent, Severity, StatedFailure, Statement,
    Trouble,
};
use crate::run::framework::Framework;
use crate::run::identity::IdentityReader;
use crate::run::verdict::ending::LogEnding;
use crate::run::verdict::evidence::{CauseRank, FileEvidence, FirstError, RunEnd};
use crate::run::{VerdictPatterns, Warnings};

/// An ignored timeout stopped its test if a `$finish` follows within this many lines.
const LINES_AFTER_WATCHDOG: u64 = 3;

/// The part of a log that the reader is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// A whole log, which may turn out to be a framework's list of several tests.
    Log,
    /// The lines of one test.
    OneTest,
}

#[derive(Default)]
struct ReaderState {
    ending: LogEnding,
    identity_reader: IdentityReader,
    context: MessageAbove,
    is_in_counts_by_id: bool,
    /// Errors that a summary will count, but which do not fail the run.
    excused: u64,
    excused_uvm: u64,
    excused_uvm_warnings: u64,
    /// A waiver excused a UVM error, which explains a bare `TEST FAILED` after it.
    has_waived_uvm: bool,
    /// A VHDL testbench stopped itself with a failure report, so the simulator's complaint about it is ignored.
    stopped_itself: bool,
    /// An error count that came before any start, and so may be left over from the previous session.
    stale_count: Option<FirstError>,
    /// An ignored fatal error. It stopped the test, unless the test later says that it passed.
    ignored_fatal: Option<FirstError>,
    ignored_timeout: Option<FirstError>,
    framework: Option<Framework>,
    /// The next lines are rows of a table, and this column, counted from the right, holds the failures.
    column_of_failures: Option<usize>,
}

fn is_count_row(line: &[u8]) -> bool {
    let count = line.after("[").and_then(|row| row.cut_last("]")).map(|(_, count)| count.trim_ascii());
    count.is_some_and(|count| !count.is_empty() && count.iter().all(u8::is_ascii_digit))
}

fn matches_any(patterns: &[Regex], line: &[u8]) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(line))
}

/// Whether a line such as `Running the DMA test` or `Test 2` shows that the testbench is still at work.
fn announces_more(line: &[u8]) -> bool {
    static MORE: LazyLock<Regex> =
        LazyLock::new(|| log::pattern(r"(?i)\b(?:running|starting|testing)\b|^\W*test\W*\d+\W*$"));
    MORE.is_match(line)
}

/// Whether a VHDL report of severity failure is only the testbench's way to stop a passing simulation.
fn is_planned_stop(first_line: &[u8], error: &FirstError) -> bool {
    let text = error.msg.as_bytes();
    let is_vunit_stop = text == b"Stopping simulation with status 0"
        || error.comp.as_deref().is_some_and(|comp| comp.ends_with(":vunit_stop"));
    let says_it_is_over = || match log::statement_in(text) {
        Some(Statement::Pass(claim)) => claim != PassClaim::OneCheck,
        statement => matches!(statement, Some(Statement::End(_))),
    };
    first_line.has_any(&["failure)", "** Failure", "FAILURE:", "/FAILURE "]) && (is_vunit_stop || says_it_is_over())
}

pub struct VerdictReader<'a> {
    source: &'a Source,
    patterns: &'a VerdictPatterns,
    extent: Extent,
    pub evidence: &'a mut FileEvidence,
    findings: Findings,
    state: ReaderState,
}

impl<'a> VerdictReader<'a> {
    pub fn new(
        source: &'a Source,
        patterns: &'a VerdictPatterns,
        extent: Extent,
        evidence: &'a mut FileEvidence,
    ) -> VerdictReader<'a> {
        VerdictReader {
            source,
            patterns,
            extent,
            evidence,
            findings: Findings::default(),
            state: ReaderState::default(),
        }
    }

    /// Whether later lines can only add to the run's identity.
    pub fn is_settled(&self) -> bool {
        self.findings.is_settled || self.state.framework.is_some()
    }

    /// Whether even routine info messages must be read at this point.
    pub fn wants_every_line(&self) -> bool {
        let VerdictPatterns { pass, fail, .. } = self.patterns;
        self.state.identity_reader.needs_every_line()
            || self.state.ending.seems_over()
            || !pass.is_empty()
            || !fail.is_empty()
            || self.patterns.reads_from() == Severity::Info
    }

    /// Whether the end of the log may still give the seed, or show that the job is over.
    pub fn wants_tail(&self) -> bool {
        self.state.framework.is_none()
            && (!self.state.identity_reader.has_test_and_seed() || self.evidence.fresh_size.is_some())
    }

    /// UVM info messages were skipped since the last line.
    pub fn skip_routine_lines(&mut self) {
        self.state.context = MessageAbove::UvmInfo;
    }

    pub fn line(&mut self, content: &[u8], at: LinePosition) -> Result<(), InputError> {
        self.findings.at = at;
        // The row for an id such as `FAIL` reads like a bench's verdict.
        if self.state.is_in_counts_by_id && is_count_row(content) {
            return Ok(());
        }
        self.state.is_in_counts_by_id = content.starts("** Report counts by id");
        let found = recognise(content);
        let message = match &found {
            Some(Line::Message(message)) => Some(message),
            _ => None,
        };
        if let Some(hits) = message.and_then(|message| Hits::in_message(&MessageKey::of(message))) {
            // The waiver's reason is the user's own text, so it is not read as a verdict.
            self.evidence.note_excused(&hits);
            return Ok(());
        }
        let mark = self.mark_of(content, found.as_ref())?;
        if self.extent == Extent::Log && !self.is_settled() {
            self.state.framework = Framework::announced_by(content, mark, &self.state.identity_reader.identity);
        }
        self.follow_progress(content, message, mark);
        let user_fails = matches_any(&self.patterns.fail, content);
        let may_fail = |message: &Message| {
            message.sev >= Severity::Error || message.role == MessageRole::Figure || self.patterns.may_fail(message)
        };
        if !self.is_settled() && (user_fails || message.is_some_and(may_fail)) {
            let source = self.source;
            log::with_entry_at(source, at.offset, |entry| {
                self.error(entry, user_fails.then_some(MessageRole::Report))
            })?;
        }
        match mark {
            Some(mark) if !matches_any(&self.patterns.ignore, content) => self.mark(mark, content, message),
            Some(RunEvent::Stated(Statement::Failure(failure))) if failure.trouble == Trouble::Timeout => {
                self.state.ignored_timeout = Some(self.describe(content, message, MessageRole::Prose));
            }
            _ => {}
        }
        if self.state.excused_uvm > 0 && content.starts("Quit count reached") {
            self.findings.fail(self.describe(content, None, MessageRole::Trailer));
        }
        if matches_any(&self.patterns.pass, content) {
            self.state.ending.conclude();
            (self.state.ignored_fatal, self.state.ignored_timeout) = (None, None);
        }
        self.state.identity_reader.is_frozen = self.findings.failure.is_some();
        Ok(())
    }

    pub fn is_in_printed_object(&self, line: &[u8]) -> bool {
        self.state.context.is_in_printed_object(line)
    }

    /// The line's milestone, or else what its words state.
    fn mark_of<'b>(&mut self, content: &'b [u8], found: Option<&Line<'b>>) -> Result<Option<RunEvent<'b>>, InputError> {
        let statement = match found {
            Some(Line::Message(message)) => {
                self.evidence.has_messages |= !message.time.is_empty();
                self.state.context = MessageAbove::after_message(content, message, self.findings.at.offset);
                if message.comp.starts("uvm_test_top") {
                    self.state.ending.note_test_message();
                }
                // Routine lines are usually skipped, so reading one must give the same result.
                let is_routine = log::is_routine(content) && !content.has(super::VERDICT_WORD);
                let is_mute = message.sev >= Severity::Error || message.role == MessageRole::Alert || is_routine;
                match message.mark {
                    Some(mark) => return Ok(Some(mark)),
                    None if is_mute => None,
                    None => log::statement_in_message(message.sev, message.text),
                }
            }
            Some(&Line::Mark(RunEvent::Stated(statement))) => self.in_context(statement, content)?,
            Some(&Line::Mark(mark)) => return Ok(Some(mark)),
            None if let Some(statement) = self.row_of_table(content) => Some(statement),
            None if self.findings.is_settled || self.is_in_printed_object(content) => None,
            None => match log::statement_in(content) {
                Some(statement) => self.in_context(statement, content)?,
                None => None,
            },
        };
        Ok(statement.map(RunEvent::Stated))
    }

    fn row_of_table(&mut self, content: &[u8]) -> Option<Statement> {
        let count = log::count_in_column(content, self.state.column_of_failures?);
        // A rule may stand between the heading and its rows.
        self.state.column_of_failures.take_if(|_| count.is_none() && content.iter().any(u8::is_ascii_alphanumeric));
        let failure = StatedFailure { trouble: Trouble::Fail, has_cause: false, is_label: true, is_verdict: true };
        Some(if count? > 0 { Statement::Failure(failure) } else { Statement::Pass(PassClaim::Summary) })
    }

    fn in_context(&mut self, statement: Statement, content: &[u8]) -> Result<Option<Statement>, InputError> {
        let line = PlainLine {
            statement,
            content,
            offset: self.findings.at.offset,
            kind: self.evidence.kind,
            is_after_end: self.state.ending.is_reached(),
            test: self.state.identity_reader.identity.stated().0,
        };
        self.state.context.judge(line, self.source)
    }

    /// Notes the run's identity, and whether the simulation goes on after what seemed its end.
    fn follow_progress(&mut self, content: &[u8], message: Option<&Message>, mark: Option<RunEvent>) {
        let ReaderState { ending, identity_reader, .. } = &mut self.state;
        if identity_reader.needs_every_line() && !self.evidence.has_bench_output {
            self.evidence.has_bench_output = log::leading_time(content).is_some();
        }
        identity_reader.read_line(content, mark);
        if mark.is_none() && ending.needs_times() {
            let time = message.map(|message| message.time).or_else(|| Some(log::leading_time(content)?.0));
            if let Some((time, _)) = time.and_then(Stamp::parse_prefix) {
                ending.time(time);
            }
            if ending.seems_over() && identity_reader.starts_another_test(content) {
                ending.resume();
            } else if ending.seems_over() && !ending.is_reached() && announces_more(content) {
                ending.withdraw_claims();
            }
        }
    }

    fn error(&mut self, entry: &Entry, role: Option<MessageRole>) {
        let lines = || log::line::lines(entry.raw).map(|(_, line)| content(line));
        let first = lines().next().unwrap_or_default();
        let mut error = self.describe(first, entry.message.as_ref(), MessageRole::Figure);
        if lines().any(|line| matches_any(&self.patterns.ignore, line)) {
            return self.ignore(entry, first, error);
        }
        let is_open =
            |message: &&Message| role.is_none() && (message.sev >= Severity::Error || self.patterns.may_fail(message));
        if let Some(message) = entry.message.as_ref().filter(is_open) {
            let decision = self.patterns.apply_waivers(&MessageKey::of(message), self.evidence);
            if !decision.fails {
                self.state.has_waived_uvm |= first.starts("UVM_ERROR");
                return self.excuse(entry, first);
            }
            error.role = if message.sev < Severity::Error { MessageRole::Report } else { error.role };
            decision.amend(&mut error);
        }
        if error.role == MessageRole::Build && self.evidence.has_messages {
            error.role = MessageRole::Report;
        }
        let is_housekeeping = entry.message.is_some_and(|message| message.mark == Some(RunEvent::Housekeeping));
        let text = error.msg.as_bytes();
        let by_signal =
            ["SIGTERM", "SIGKILL", "SIGXCPU", "SIGHUP", "SIGINT"].into_iter().find(|signal| text.has(signal));
        match error.role {
            _ if let Some(role) = role => self.findings.fail(FirstError { role, ..error }),
            MessageRole::Figure => {}
            _ if let Some(signal) = by_signal.filter(|_| !first.starts("UVM_")) => {
                self.kill("signal", signal.as_bytes())
            }
            _ if is_planned_stop(first, &error) => {
                self.state.ending.mark(RunEvent::Finished, self.findings.at.line);
                (self.state.stopped_itself, self.evidence.simulated) = (true, true);
                self.state.excused += 1;
            }
            MessageRole::Trailer if self.state.stopped_itself || self.state.excused > 0 && text.has("$stop") => {}
            // After the simulation, the program that is missing may be the one that checks its output.
            _ if error.role == MessageRole::Noise || is_housekeeping && !self.state.ending.seems_over() => {
                self.state.excused += 1;
                if is_housekeeping && self.evidence.has_messages {
                    self.statement(Statement::Undecided, first, None);
                }
                self.findings.noise.get_or_insert(error);
            }
            MessageRole::Alert => _ = self.findings.alert.get_or_insert(error),
            // An error that only announces the verdict does not replace the testbench's earlier description of the
            // cause.
            _ if self.findings.has(CauseRank::Prose) && is_verdict(text) => self.findings.is_settled = true,
            _ => self.findings.fail(error),
        }
    }

    /// An ignored error does not fail the run, but one that stopped the test still does.
    fn ignore(&mut self, entry: &Entry, first: &[u8], error: FirstError) {
        let is_timeout = || matches!(log::statement_in(error.msg.as_bytes()), Some(Statement::Failure(failure)) if failure.trouble == Trouble::Timeout);
        match error.sev {
            Some(Severity::Fatal) if first.starts("UVM_") => self.findings.fail(error),
            Some(Severity::Fatal)
                if !matches!(error.role, MessageRole::Build | MessageRole::Licence)
                    && !is_planned_stop(first, &error) =>
            {
                self.state.ignored_fatal = Some(error);
            }
            _ if is_timeout() => self.state.ignored_timeout = Some(error),
            _ => {}
        }
        self.excuse(entry, first);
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

    fn mark(&mut self, mark: RunEvent, content: &[u8], message: Option<&Message>) {
        let (at, before_any_start) = (self.findings.at, !self.evidence.simulated && !self.evidence.built);
        if at.is_cut {
            self.state.ending.mark_cut(mark, at.line);
        } else {
            self.state.ending.mark(mark, at.line);
        }
        match mark {
            RunEvent::Building => (self.evidence.built, self.state.stale_count) = (true, None),
            RunEvent::Launched | RunEvent::Dumping => {
                if mark == RunEvent::Launched && !self.evidence.simulated {
                    self.findings.forget_the_build();
                }
                self.evidence.has_banner |= mark == RunEvent::Launched;
                (self.evidence.simulated, self.state.stale_count, self.state.stopped_itself) = (true, None, false)
            }
            RunEvent::Opened(_) | RunEvent::InSuite(_) | RunEvent::Summary | RunEvent::Concluded => {
                self.evidence.simulated = true
            }
            RunEvent::Reconciled => (self.evidence.simulated, self.findings.alert) = (true, None),
            RunEvent::Finished | RunEvent::Starved => {
                self.evidence.simulated = true;
                self.findings.uphold_alert();
                let timeout = self.state.ignored_timeout.take();
                if let Some(timeout) = timeout.filter(|timeout| at.line - timeout.line <= LINES_AFTER_WATCHDOG) {
                    self.findings.fail(timeout);
                }
            }
            RunEvent::StepErrors(1..) if before_any_start && self.state.excused == 0 => {
                self.state.stale_count = Some(self.describe(content, None, MessageRole::Trailer));
            }
            RunEvent::Counted(Severity::Error | Severity::Fatal, count) if count > self.state.excused_uvm => {
                self.findings.fail(self.describe(content, None, MessageRole::Trailer));
            }
            RunEvent::Counted(Severity::Warning, count)
                if self.patterns.warnings == Warnings::Fail && count > self.state.excused_uvm_warnings =>
            {
                self.findings.fail(self.describe(content, None, MessageRole::Trailer));
            }
            RunEvent::StepErrors(count) if count > self.state.excused => {
                self.findings.fail(self.describe(content, None, MessageRole::Trailer));
            }
            RunEvent::Failed => {
                self.findings.uphold_alert();
                self.findings.fail(self.describe(content, message, MessageRole::Trailer));
            }
            RunEvent::Stated(statement) => self.statement(statement, content, message),
            // Questa also says this when a `$finish` hands control back to its script.
            RunEvent::Killed { why: b"Interrupted", .. } if self.state.ending.is_reached() => {}
            RunEvent::Killed { by, why } => self.kill(by, why),
            RunEvent::Precision(unit) => {
                self.evidence.precision = log::text(unit).parse().ok().or(self.evidence.precision)
            }
            RunEvent::Counted(..)
            | RunEvent::StepErrors(_)
            | RunEvent::Seed(_)
            | RunEvent::Unbounded
            | RunEvent::Quit
            | RunEvent::Housekeeping
            | RunEvent::Remark
            | RunEvent::CasePassed
            | RunEvent::CaseFailed => {}
        }
    }

    fn statement(&mut self, statement: Statement, content: &[u8], message: Option<&Message>) {
        let has_count = || message.map_or(content, |message| message.text).iter().any(u8::is_ascii_digit);
        let is_verdict = matches!(
            statement,
            Statement::Pass(PassClaim::Whole) | Statement::Failure(StatedFailure { is_verdict: true, .. })
        );
        self.evidence.has_test_verdict |= is_verdict && content.has_any(&["TEST ", "Test "]);
        match statement {
            Statement::Failure(failure) if failure.has_cause => {
                self.findings.fail(self.describe(content, message, MessageRole::Prose));
            }
            Statement::Failure(_) if self.state.has_waived_uvm && !has_count() => {}
            Statement::Failure(_) => {
                self.findings.uphold_alert();
                self.findings.fail(self.describe(content, message, MessageRole::Trailer));
            }
            Statement::Undecided => match self.patterns.decision_on(content) {
                Some(LineDecision::Harmless) => {}
                Some(LineDecision::Failure) => self.findings.fail(self.describe(content, message, MessageRole::Prose)),
                None => self.findings.doubt(self.describe(content, message, MessageRole::Prose)),
            },
            Statement::Pass(claim) => {
                self.evidence.has_bench_output = true;
                if claim == PassClaim::Whole {
                    (self.state.ignored_fatal, self.state.ignored_timeout) = (None, None);
                }
            }
            Statement::Heading(column) => self.state.column_of_failures = Some(column),
            Statement::End(_) => {}
        }
    }

    /// Describes the current line. An error keeps its own role, and any other line gets `role`.
    fn describe(&self, content: &[u8], message: Option<&Message>, role: MessageRole) -> FirstError {
        let (file, LinePosition { line, offset, .. }) = (self.source.path(), self.findings.at);
        let error = match message {
            Some(message) if message.sev >= Severity::Error => FirstError::of_message(file, line, message),
            Some(message) => FirstError { role, ..FirstError::of_message(file, line, message) },
            None => FirstError::of_line(file, line, role, content),
        };
        FirstError { offset, ..error }
    }

    fn kill(&mut self, by: &str, why: &[u8]) {
        // A scheduler gives the reason for a kill, while the shell only names the signal.
        if !self.is_settled() && self.evidence.kill.as_ref().is_none_or(|known| known.comp.as_deref() == Some("signal"))
        {
            let kill = self.describe(why, None, MessageRole::Trailer);
            self.evidence.kill =
                Some(Box::new(FirstError { id: Some("KILLED".into()), comp: Some(by.into()), ..kill }));
        }
    }

    /// Returns the framework, if the log turned out to list several tests. Reading then stopped at that line.
    pub fn finish(self, last_line: u64) -> Option<Framework> {
        let VerdictReader { evidence, mut findings, state, .. } = self;
        findings.uphold_alert();
        (evidence.end, evidence.simulations) = (state.ending.end_at(last_line), state.ending.simulations);
        let never_ran = matches!(evidence.end, RunEnd::Unknown | RunEnd::Missing) && !evidence.has_messages;
        let explains = |noise: &FirstError| match &findings.failure {
            Some(failure)
                if failure.rank() == CauseRank::Trailer && noise.role != MessageRole::Noise && !evidence.simulated =>
            {
                true
            }
            Some(failure) if failure.rank() == CauseRank::Prose => never_ran && noise.role == MessageRole::Licence,
            _ => never_ran,
        };
        let noise = findings.noise.clone().filter(explains);
        evidence.has_only_noise = noise.is_some() && never_ran && !findings.has(CauseRank::Cause);
        for error in [noise, state.ignored_fatal, state.stale_count].into_iter().flatten() {
            findings.fail(error);
        }
        let vouched_until = state.ending.verdict_covers_until(last_line);
        evidence.has_verdict = vouched_until > 0;
        evidence.undecided = findings.first_doubt_after(vouched_until).map(Box::new);
        (evidence.failure, evidence.identity) = (findings.failure.map(Box::new), state.identity_reader.identity);
        state.framework
    }
}

fn is_verdict(text: &[u8]) -> bool {
    matches!(log::statement_in(text), Some(Statement::Failure(failure)) if failure.trouble == Trouble::Fail && failure.is_verdict)
}
