//! Follows a log's milestones to decide whether the run reached its end, and whether the log says that it passed.

use super::evidence::RunEnd;
use crate::base::time::{Stamp, Time};
use crate::log::{PassClaim, RunEvent, Severity, Statement};

/// A line such as `PASS dma` is the verdict only if no more than this many follow it.
const LINES_AFTER_VERDICT: u64 = 12;
/// Time stops at a real end, so this many new times after one show that the simulation went on.
const TIMES_AFTER_END: u32 = 3;

/// The testbench's statements of one kind: either that it passed, or that it has finished.
#[derive(Clone, Copy, Default)]
struct Claims {
    /// The last one, and its line.
    last: Option<(PassClaim, u64)>,
    /// The number of doubtful claims, and the number of separate blocks of summary lines.
    doubtful: u32,
    summaries: u32,
}

impl Claims {
    fn add(&mut self, claim: PassClaim, line: u64) {
        let is_near = self.last.is_some_and(|(_, last)| line - last <= LINES_AFTER_VERDICT);
        let follows = |earlier: PassClaim| is_near && self.last.is_some_and(|(last, _)| last == earlier);
        // A closing block often gives the verdict several times, and its most certain line counts.
        if follows(PassClaim::Whole) && !matches!(claim, PassClaim::OneCheck | PassClaim::Whole)
            || follows(PassClaim::Summary) && claim == PassClaim::Perhaps
        {
            return;
        }
        self.doubtful += u32::from(claim == PassClaim::Perhaps);
        self.summaries += u32::from(claim == PassClaim::Summary && !follows(PassClaim::Summary));
        self.last = Some((claim, line));
    }

    /// The line of the last claim, if it is the verdict on a log that ends at `last_line`.
    fn verdict(&self, last_line: u64) -> Option<u64> {
        let (claim, line) = self.last?;
        let is_only =
            claim == PassClaim::Perhaps && self.doubtful == 1 || claim == PassClaim::Summary && self.summaries == 1;
        (claim == PassClaim::Whole || is_only && last_line - line <= LINES_AFTER_VERDICT).then_some(line)
    }
}

#[derive(Default)]
pub struct LogEnding {
    pub simulations: u32,
    end: RunEnd,
    in_summary: bool,
    is_unbounded: bool,
    /// No test start was printed, and the test is assumed to be running only because it printed a message. Its
    /// constructor may do that too.
    is_inferred: bool,
    was_launched: bool,
    /// A time later than zero was printed, so a further launch starts another simulation.
    has_advanced: bool,
    /// An earlier test or simulation in the same log never concluded.
    abandoned: bool,
    /// A framework or the user's pass pattern marked the end.
    is_concluded: bool,
    passes: Claims,
    ends: Claims,
    /// The last line that gives a count of zero errors or failures.
    clean_count: u64,
    last_time: Option<Stamp>,
    later_times: u32,
}

impl LogEnding {
    pub fn mark(&mut self, mark: RunEvent, line: u64) {
        match (mark, self.end) {
            (RunEvent::Dumping, _) if self.is_concluded => {}
            (RunEvent::Launched | RunEvent::Dumping, _) => self.launch(line),
            // A second call of `run_test()` starts nothing new.
            (RunEvent::Opened(b""), RunEnd::Unconcluded) => {}
            (RunEvent::Opened(_), _) => {
                self.abandoned |= self.end == RunEnd::Unconcluded && !self.is_inferred;
                self.restart(RunEnd::Unconcluded);
            }
            (RunEvent::InSuite(_), RunEnd::Premature) => self.end = RunEnd::Unconcluded,
            (RunEvent::InSuite(_), _) => self.restart(RunEnd::Unconcluded),
            (RunEvent::Unbounded, _) => self.is_unbounded = true,
            (RunEvent::Quit, RunEnd::Missing) if self.is_unbounded => self.end = RunEnd::OutOfEvents,
            (RunEvent::Starved, RunEnd::Unknown | RunEnd::Missing) => self.end = RunEnd::OutOfEvents,
            (RunEvent::Summary, _) => self.in_summary = true,
            (RunEvent::Counted(Severity::Fatal, _) | RunEvent::Finished | RunEvent::Starved, _) if self.in_summary => {
                self.conclude()
            }
            (RunEvent::Stated(Statement::Pass(PassClaim::Whole)), _) if self.in_summary => self.conclude(),
            (RunEvent::Finished | RunEvent::Starved, RunEnd::Unconcluded | RunEnd::Premature) => {
                self.end = RunEnd::Premature
            }
            (RunEvent::Concluded | RunEvent::Reconciled, _) => self.conclude(),
            (RunEvent::Finished | RunEvent::Failed, _) => self.reach(),
            (RunEvent::Stated(statement), _) => self.statement(statement, line),
            _ => {}
        }
    }

    fn statement(&mut self, statement: Statement, line: u64) {
        if let Statement::Pass(PassClaim::Summary | PassClaim::NoErrors) = statement {
            self.clean_count = line;
        }
        match statement {
            Statement::Failure(failure) if failure.is_verdict && !failure.has_cause => self.reach(),
            Statement::Failure(_)
            | Statement::Undecided
            | Statement::Heading(_)
            | Statement::Pass(PassClaim::NoErrors) => {
                return;
            }
            Statement::Pass(claim) => self.passes.add(claim, line),
            Statement::End(claim) => self.ends.add(claim, line),
        }
        self.later_times = 0;
    }

    /// Handles a last line that is cut short. The rest of it might have limited the claim to one check.
    pub fn mark_cut(&mut self, mark: RunEvent, line: u64) {
        match mark {
            RunEvent::Stated(Statement::Pass(claim)) if claim != PassClaim::Whole || self.passes.last.is_some() => {}
            RunEvent::Stated(Statement::End(_)) => {}
            mark => self.mark(mark, line),
        }
    }

    fn launch(&mut self, line: u64) {
        // One simulator may print several lines as it starts, and Icarus prints its own whenever dumping does.
        let is_another = self.was_launched && self.has_advanced || self.end == RunEnd::OutOfEvents;
        self.simulations += u32::from(!self.was_launched || is_another || self.seems_over());
        self.abandoned |= is_another && self.end_at(line) != RunEnd::Reached;
        match self.end {
            RunEnd::Unconcluded => self.is_inferred = false,
            _ => self.resume(),
        }
        (self.was_launched, self.has_advanced) = (true, false);
    }

    /// The testbench announces more work, so its earlier claims were about single steps.
    pub fn withdraw_claims(&mut self) {
        (self.passes.last, self.ends.last) = (None, None);
    }

    /// Notes that a simulation is running again, whatever ended before.
    pub fn resume(&mut self) {
        self.restart(RunEnd::Missing);
    }

    fn reach(&mut self) {
        (self.end, self.in_summary, self.later_times) = (RunEnd::Reached, false, 0);
    }

    /// A framework reached its own end, or the user's pass pattern matched.
    pub fn conclude(&mut self) {
        self.reach();
        self.is_concluded = true;
    }

    fn restart(&mut self, end: RunEnd) {
        let abandoned = self.abandoned || self.end == RunEnd::Premature;
        *self = LogEnding {
            end,
            abandoned,
            was_launched: self.was_launched,
            simulations: self.simulations,
            ..LogEnding::default()
        };
    }

    /// Notes that a UVM test is running, although its start was not printed.
    pub fn note_test_message(&mut self) {
        if matches!(self.end, RunEnd::Unknown | RunEnd::Missing) {
            (self.end, self.is_inferred) = (RunEnd::Unconcluded, true);
        }
    }

    pub fn is_reached(&self) -> bool {
        self.end == RunEnd::Reached
    }

    /// Whether the run seems to be over, in which case any later time matters.
    #[inline]
    pub fn seems_over(&self) -> bool {
        let is_claimed = |claims: Claims| claims.last.is_some_and(|(claim, _)| claim != PassClaim::OneCheck);
        self.is_reached() || self.end != RunEnd::Unconcluded && (is_claimed(self.passes) || is_claimed(self.ends))
    }

    pub fn needs_times(&self) -> bool {
        self.was_launched && !self.has_advanced || self.seems_over()
    }

    pub fn time(&mut self, time: Stamp) {
        self.has_advanced |= !matches!(time, Stamp::Bare(0) | Stamp::Absolute(Time(0)));
        if !self.seems_over() {
            return;
        }
        self.later_times += u32::from(self.last_time.replace(time) != Some(time));
        if self.later_times >= TIMES_AFTER_END {
            self.withdraw_claims();
            if self.is_reached() {
                self.end = RunEnd::Missing;
            }
        }
    }

    /// How the run has ended, if the log stops at `last_line`.
    pub fn end_at(&self, last_line: u64) -> RunEnd {
        let is_near_end = |line: u64| last_line - line <= LINES_AFTER_VERDICT;
        // A plain "Done" is the end if the simulator then ran out of events.
        let closes = self.ends.verdict(last_line).or(self
            .ends
            .last
            .map(|last| last.1)
            .filter(|_| self.end == RunEnd::OutOfEvents));
        let is_claimed = self.passes.verdict(last_line).is_some() || closes.is_some_and(is_near_end);
        match self.end {
            _ if self.abandoned => RunEnd::Unconcluded,
            RunEnd::Unknown | RunEnd::Missing | RunEnd::OutOfEvents if is_claimed => RunEnd::Reached,
            end => end,
        }
    }

    /// The line up to which the log's own verdict overrides undecided lines. A bare `$finish` overrides none.
    pub fn verdict_covers_until(&self, last_line: u64) -> u64 {
        match self.passes.last {
            _ if self.is_concluded => last_line,
            Some((PassClaim::Whole, _)) => last_line,
            _ => self.passes.verdict(last_line).unwrap_or_default().max(self.clean_count),
        }
    }
}
