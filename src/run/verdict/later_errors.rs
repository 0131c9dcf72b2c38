//! Searches a failing run for errors after its first one, where normal reading stops.

use std::ops::ControlFlow;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::base::time::{Time, Timescale};
use crate::fingerprint::{headline, masked_words};
use crate::io::{InputError, Progress, Source};
use crate::log::line::content;
use crate::log::{self, Entry, FileSpan, Hit, Layout, MessageRole, Severity, Statement};
use crate::run::{FirstError, Run};

/// An error's text with its values masked, by which it is recognised in another run or later in the same one.
pub fn wording(message: &str, run: &Run) -> String {
    masked_words(headline(message), run.test.as_deref())
}

/// What a run's logs and sidecars hold after its first error.
#[derive(Clone, Debug, Default)]
pub struct LaterErrors {
    /// The masked texts that were searched for and found.
    pub errors: Vec<String>,
    /// The time of the last message.
    pub last_time: Option<Time>,
}

impl LaterErrors {
    /// A file that cannot be read adds nothing.
    pub fn of(run: &Run, wanted: &FxHashSet<&str>, progress: &Progress) -> Result<LaterErrors, InputError> {
        // A record may be all that is left of the run, and it keeps the next few errors.
        let echoes = run.error_context().echoes.iter().map(|echo| wording(echo, run));
        let mut later = LaterErrors {
            errors: echoes.filter(|echo| wanted.contains(&**echo)).collect(),
            last_time: run.failure_time(),
        };
        for file in run.logs.iter().chain(&run.sidecars) {
            if let Err(cancelled @ InputError::Cancelled(_)) = later.search(file, run, wanted, progress) {
                return Err(cancelled);
            }
        }
        later.errors.sort_unstable();
        later.errors.dedup();
        Ok(later)
    }

    fn search(
        &mut self,
        file: &Path,
        run: &Run,
        wanted: &FxHashSet<&str>,
        progress: &Progress,
    ) -> Result<(), InputError> {
        let source = Source::open(file, progress)?;
        let unit = run.time_unit.unwrap_or(Timescale::NANOSECOND);
        let work = |span: FileSpan| {
            let mut found = FxHashSet::default();
            let end = span.each_message(unit.into(), |message, _, _| {
                found.extend(error_text(message).and_then(|text| wanted.get(&*wording(&text, run)).copied()));
            });
            (found, end.time)
        };
        log::scan(&source, Layout::of(&source)?, progress, work, |(found, last_time)| {
            self.errors.extend(found.into_iter().map(str::to_owned));
            self.last_time = self.last_time.max(last_time);
            ControlFlow::Continue(())
        })
    }
}

/// The text of an error message, or of a plain line that states a failure.
fn error_text(message: Hit) -> Option<String> {
    let is_error = message.severity() >= Some(Severity::Error);
    match message {
        Hit::Record(record) => is_error.then(|| record.text("msg")),
        Hit::Text(Entry { message: Some(message), .. }) => is_error.then(|| log::text(message.text)),
        Hit::Text(entry) => {
            let line = content(entry.raw);
            let states_a_failure = matches!(log::statement_in(line), Some(Statement::Failure(_)));
            states_a_failure.then(|| FirstError::of_line(Path::new(""), 0, MessageRole::Prose, line).msg)
        }
    }
}
