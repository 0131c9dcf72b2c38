//! The faulty lines in the time of a pair.

use crate::base::time::Timescale;
use crate::cause::lines::{FaultyLine, LineSearch};

impl LineSearch {
    /// The first `top` statements. The search counts in the failing run's `own` timescale, and a pair in the finer of two.
    pub(crate) fn statements_in(
        &self,
        own: Option<Timescale>,
        wanted: Option<Timescale>,
        top: usize,
    ) -> Vec<FaultyLine> {
        let mut statements: Vec<_> = self.statements.iter().take(top).cloned().collect();
        if let Some((own, wanted)) = own.zip(wanted) {
            for FaultyLine { time, path, .. } in &mut statements {
                for tick in path.iter_mut().map(|hop| &mut hop.time).chain([time]) {
                    *tick = wanted.ticks(own.time(*tick));
                }
            }
        }
        statements
    }
}
