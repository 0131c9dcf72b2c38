//! Searches a failing run for errors after its first one, where normal reading stops.

use std::ops::ControlFlow;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::base::time::{Stamp, Time};
use crate::fingerprint::{headline, masked_words};
use crate::io::{InputError, Progress, Source};
use crate::log::line::{content, lines};
use crate::log::sidecar::Record;
use crate::log::{self, Layout, Role, Severity, Span, Statement};
use crate::run::{FirstError, Run};

/// An error's text with its values masked, by which it is recognised in another run or later in the same one.
pub fn wording(message: &str, run: &Run) -> String {
    masked_words(headline(message), run.test.as_deref())
}

/// What a run's logs and sidecars hold after its first error.
#[derive(Clone, Debug, Default)]
pub struct Later {
    /// The masked texts that were searched for and found.
    pub errors: Vec<String>,
    /// The time of the last message.
    pub last_time: Option<Time>,
}

impl Later {
    /// A file that cannot be read adds nothing.
    pub fn of(run: &Run, wanted: &FxHashSet<&str>, progress: &Progress) -> Result<Later, InputError> {
        // A record may be all that is left of the run, and it keeps the next few errors.
        let echoes = run.clues().echoes.iter().map(|echo| wording(echo, run));
        let mut later =
            Later { errors: echoes.filter(|echo| wanted.contains(&**echo)).collect(), last_time: run.failure_time() };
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
        let layout = Layout::of(&source)?;
        let work = |span: Span| {
            let mut hits = FxHashSet::default();
            let note = |message: &str| hits.extend(wanted.get(&*wording(message, run)).copied());
            let last_time = match layout {
                Layout::Sidecar => errors_in_records(span.raw, note),
                Layout::Text => errors_in_text(span.uncoloured(), note).map(|stamp| run.time_of(stamp)),
            };
            (hits, last_time)
        };
        log::scan(&source, layout, progress, work, |(hits, last_time)| {
            self.errors.extend(hits.into_iter().map(str::to_owned));
            self.last_time = self.last_time.max(last_time);
            ControlFlow::Continue(())
        })
    }
}

/// Passes each error's text to `note`, and returns the last time.
fn errors_in_records(text: &[u8], mut note: impl FnMut(&str)) -> Option<Time> {
    let (mut record, mut last_time) = (Record::default(), None);
    for (_, line) in lines(text) {
        if record.read(line, 0) {
            last_time = last_time.max(record.time());
            if record.severity() >= Some(Severity::Error) {
                note(&record.text("msg"));
            }
        }
    }
    last_time
}

/// The same for a text log.
fn errors_in_text(text: &[u8], mut note: impl FnMut(&str)) -> Option<Stamp> {
    let mut last_time = &b""[..];
    log::each_entry(text, |entry| {
        last_time = Some(entry.time()).filter(|time| !time.is_empty()).unwrap_or(last_time);
        match entry.message {
            Some(message) if message.sev >= Severity::Error => note(&log::borrowed_text(message.text)),
            None if matches!(log::statement_in(content(entry.raw)), Some(Statement::Failure(_))) => {
                note(&FirstError::of_line(Path::new(""), 0, Role::Prose, content(entry.raw)).msg);
            }
            _ => {}
        }
        true
    });
    Stamp::parse_prefix(last_time).map(|parsed| parsed.0)
}
