//! Keeps the line that best explains a failure among those read so far.

use crate::run::verdict::evidence::{CauseRank, FirstError};

/// The id of a first error that is only an undecided line.
pub const UNDECIDED: &str = "UNDECIDED";

/// Where a line stands in its file.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinePosition {
    /// Lines are numbered from 1.
    pub line: u64,
    pub offset: u64,
    /// The line has no newline.
    pub is_cut: bool,
}

#[derive(Default)]
pub struct Findings {
    /// The line that is being read.
    pub at: LinePosition,
    pub failure: Option<FirstError>,
    /// The cause is known, and no later line can explain the failure better.
    pub is_settled: bool,
    /// The first alert that its framework has not yet confirmed or cleared.
    pub alert: Option<FirstError>,
    /// The first error that matters only if no simulation follows.
    pub noise: Option<FirstError>,
    /// The first and the last undecided line.
    doubts: Option<[FirstError; 2]>,
}

impl Findings {
    pub fn has(&self, rank: CauseRank) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.rank() == rank)
    }

    pub fn fail(&mut self, error: FirstError) {
        if self.is_settled {
            return;
        }
        let error = if error.rank() == CauseRank::Cause { self.alert.take().unwrap_or(error) } else { error };
        if self.failure.as_ref().is_none_or(|known| error.rank() < known.rank()) {
            self.failure = Some(error);
        }
        self.is_settled = self.has(CauseRank::Cause);
    }

    pub fn uphold_alert(&mut self) {
        if let Some(alert) = self.alert.take() {
            self.fail(alert);
        }
    }

    pub fn doubt(&mut self, line: FirstError) {
        match &mut self.doubts {
            Some([_, last]) => *last = line,
            None => self.doubts = Some([line.clone(), line]),
        }
    }

    /// Drops script errors once the simulator starts, since they did not stop it. A compiler's error stays, because the
    /// simulation may be running an old build.
    pub fn forget_the_build(&mut self) {
        self.failure.take_if(|failure| failure.rank() != CauseRank::Cause);
        self.doubts = None;
    }

    pub fn first_doubt_after(&mut self, line: u64) -> Option<FirstError> {
        let doubt = self.doubts.take()?.into_iter().find(|doubt| doubt.line > line)?;
        Some(FirstError { id: Some(UNDECIDED.to_owned()), comp: None, ..doubt })
    }
}
