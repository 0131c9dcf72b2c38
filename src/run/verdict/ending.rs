//! Follows a log's marks to decide whether its run reached its end.

use super::evidence::End;
use crate::log::{Claim, Mark, Severity};
use crate::portable::time::{Stamp, Time};

/// A line such as `PASS dma` is the verdict only if no more than this many follow it.
const LINES_AFTER_VERDICT: u64 = 8;
/// After a real end, time stands still. This many further times show that the simulation went on.
const TIMES_AFTER_END: u32 = 3;

#[derive(Default)]
pub struct Ending {
    end: End,
    in_summary: bool,
    is_unbounded: bool,
    /// No start was printed, and a test is taken to be running only because it spoke. Its constructor does that too.
    is_inferred: bool,
    was_launched: bool,
    /// A time past zero was printed, so that another launch is another simulation.
    has_advanced: bool,
    /// An earlier test or simulation in the same log never concluded.
    abandoned: bool,
    /// The last claim of a pass, and its line.
    claim: Option<(Claim, u64)>,
    doubtful_claims: u32,
    last_time: Option<Stamp>,
    later_times: u32,
}

impl Ending {
    pub fn mark(&mut self, mark: Mark, line: u64) {
        match (mark, self.end) {
            (Mark::Launched, _) => self.launch(line),
            (Mark::Opened(_), _) => {
                self.abandoned |= self.end == End::Owed && !self.is_inferred;
                self.restart(End::Owed);
            }
            (Mark::InSuite(_), End::Premature) => self.end = End::Owed,
            (Mark::InSuite(_), _) => self.restart(End::Owed),
            (Mark::Unbounded, _) => self.is_unbounded = true,
            (Mark::Quit, End::Missing) if self.is_unbounded => self.end = End::Starved,
            (Mark::Starved, End::Unknown | End::Missing) => self.end = End::Starved,
            (Mark::Summary, _) => self.in_summary = true,
            (Mark::Counted(Severity::Fatal, _) | Mark::Finished | Mark::Starved | Mark::Passed(Claim::Whole), _)
                if self.in_summary =>
            {
                self.reach()
            }
            (Mark::Finished | Mark::Starved, End::Owed | End::Premature) => self.end = End::Premature,
            (Mark::Concluded | Mark::Reconciled | Mark::Finished | Mark::Failed, _) => self.reach(),
            (Mark::Passed(claim), _) => {
                self.doubtful_claims += u32::from(claim == Claim::Perhaps);
                (self.claim, self.later_times) = (Some((claim, line)), 0);
            }
            _ => {}
        }
    }

    fn launch(&mut self, line: u64) {
        // One simulator may print several lines as it starts, and Icarus prints its own whenever dumping does.
        let is_another = self.was_launched && self.has_advanced || self.end == End::Starved;
        self.abandoned |= is_another && self.conclude(line) != End::Reached;
        match self.end {
            End::Owed => self.is_inferred = false,
            _ => self.go_on(),
        }
        (self.was_launched, self.has_advanced) = (true, false);
    }

    /// Whatever ended before, something is running now.
    pub fn go_on(&mut self) {
        self.restart(End::Missing);
    }

    /// The user's own pass pattern matched.
    pub fn reach(&mut self) {
        (self.end, self.in_summary, self.later_times) = (End::Reached, false, 0);
    }

    fn restart(&mut self, end: End) {
        let abandoned = self.abandoned || self.end == End::Premature;
        *self = Ending { end, abandoned, was_launched: self.was_launched, ..Ending::default() };
    }

    /// A UVM test is running, though its start was not printed.
    pub fn test_spoke(&mut self) {
        if matches!(self.end, End::Unknown | End::Missing) {
            (self.end, self.is_inferred) = (End::Owed, true);
        }
    }

    pub fn is_reached(&self) -> bool {
        self.end == End::Reached
    }

    /// Whether the run seems over, so that any further time matters.
    #[inline]
    pub fn seems_over(&self) -> bool {
        self.is_reached() || matches!(self.claim, Some((Claim::Whole | Claim::Perhaps, _)))
    }

    /// A claim on a last line that is cut short could have gone on to say that it was only one check.
    pub fn mark_cut(&mut self, mark: Mark, line: u64) {
        match mark {
            Mark::Passed(claim) if claim != Claim::Whole || self.claim.is_some() => {}
            mark => self.mark(mark, line),
        }
    }

    pub fn minds_time(&self) -> bool {
        self.was_launched && !self.has_advanced || self.seems_over()
    }

    pub fn time(&mut self, time: Stamp) {
        self.has_advanced |= !matches!(time, Stamp::Bare(0) | Stamp::Absolute(Time(0)));
        if !self.seems_over() {
            return;
        }
        self.later_times += u32::from(self.last_time.replace(time) != Some(time));
        if self.later_times >= TIMES_AFTER_END {
            self.claim = None;
            if self.is_reached() {
                self.end = End::Missing;
            }
        }
    }

    pub fn conclude(&self, last_line: u64) -> End {
        match (self.end, self.claim) {
            _ if self.abandoned => End::Owed,
            (End::Unknown | End::Missing | End::Starved, Some((Claim::Whole, _))) => End::Reached,
            (End::Unknown | End::Missing | End::Starved, Some((Claim::Perhaps, line)))
                if self.doubtful_claims == 1 && last_line - line <= LINES_AFTER_VERDICT =>
            {
                End::Reached
            }
            (end, _) => end,
        }
    }
}
