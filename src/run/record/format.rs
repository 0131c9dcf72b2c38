//! The lines of a record file. Every later release must read these, so nothing here is renamed or removed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::time::{Stamp, Time, Timescale};
use crate::log::{MessageRole, Severity};
use crate::run::{ErrorContext, ErrorMessage, FailureFields, FirstError, LaterErrors, Run, Setup, Verdict};

/// Raise this only if an older release would misread the lines.
pub const FORMAT: u32 = 1;

/// The first line of a batch.
#[derive(Default, Serialize, Deserialize)]
pub struct BatchHeader {
    pub dvlens_records: u32,
    /// The release that wrote it.
    pub dvlens: String,
    /// How many runs follow. This reveals a file that was cut between two lines.
    pub runs: usize,
    /// The folder in which it was written. This reveals that the file has moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The `--pass`, `--fail` and `--ignore` that the runs were judged with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub night: Option<Box<NightHeader>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NightHeader {
    pub name: String,
    /// As `2027-01-31`.
    pub date: String,
    pub rules_version: Option<u64>,
    pub fingerprint_version: u32,
}

/// Passing runs of one test whose paths differ only in the seed, which stands between `before` and `after`.
#[derive(Serialize, Deserialize)]
pub struct PassingSeeds {
    /// Each one's seed and revision.
    pub passes: Vec<(String, Option<u32>)>,
    pub test: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<Setup>,
    pub before: String,
    pub after: String,
}

impl PassingSeeds {
    pub fn into_runs(self) -> impl Iterator<Item = Run> {
        let setup = self.setup.map(Arc::new);
        self.passes.into_iter().map(move |(seed, revision)| Run {
            path: [&self.before[..], &seed, &self.after].concat().into(),
            verdict: Verdict::Pass,
            test: self.test.clone(),
            seed: Some(seed),
            setup: setup.clone(),
            revision,
            ..Run::default()
        })
    }
}

/// Declares a stored copy of an enum, so that a change to the original cannot change the file format.
macro_rules! stored_enum {
    ($stored:ident for $working:ident: $($variant:ident),+) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum $stored { $($variant),+ }

        impl From<$working> for $stored {
            fn from(value: $working) -> $stored {
                match value { $($working::$variant => $stored::$variant),+ }
            }
        }

        impl From<$stored> for $working {
            fn from(value: $stored) -> $working {
                match value { $($stored::$variant => $working::$variant),+ }
            }
        }
    };
}

stored_enum!(StoredVerdict for Verdict: Pass, Fail, Incomplete);
stored_enum!(StoredSeverity for Severity: Info, Warning, Error, Fatal);
stored_enum!(StoredRole for MessageRole: Report, Assertion, Action, Build, Licence, Crash, Alert, Prose, Figure, Trailer, Noise);

/// The names of its files are relative to `path` where they lie under it.
#[derive(Serialize, Deserialize)]
pub struct StoredRun {
    path: String,
    /// The path as it was typed, which rules may match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_home: Option<Box<str>>,
    verdict: StoredVerdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tests: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    setup: Option<Setup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    logs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sidecars: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    waves: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    results: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    later_errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit_fs: Option<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    passed_in_baseline: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shortfall: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<StoredError>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    waived: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredError {
    file: String,
    line: u64,
    offset: u64,
    role: StoredRole,
    #[serde(skip_serializing_if = "Option::is_none")]
    sev: Option<StoredSeverity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comp: Option<String>,
    msg: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_fs: Option<u128>,
    /// Used for a time that has no unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    time_millionths: Option<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<(String, u32)>,
    raw: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    body: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    echoes: Vec<String>,
    /// Its id, component and message.
    #[serde(skip_serializing_if = "Option::is_none")]
    assertion: Option<(String, String, String)>,
    #[serde(default, skip_serializing_if = "FailureFields::is_empty")]
    fields: FailureFields,
}

/// Joins `name` to `path`. An empty name stands for `path` itself.
pub fn joined(path: &Path, name: impl AsRef<Path>) -> PathBuf {
    let name = name.as_ref();
    if name.as_os_str().is_empty() {
        return path.to_owned();
    }
    // `Path::join` would allocate twice the memory that is needed.
    let mut joined = PathBuf::with_capacity(path.as_os_str().len() + 1 + name.as_os_str().len());
    joined.extend([path, name]);
    joined
}

impl From<Run> for StoredRun {
    fn from(run: Run) -> StoredRun {
        let name = |file: &PathBuf| file.strip_prefix(&run.path).unwrap_or(file).to_string_lossy().into_owned();
        let ErrorContext { raw, body, echoes, assertion, fields } = *run.error_context.unwrap_or_default();
        let error = run.first_error.map(|error| {
            let FirstError { file, line, offset, sev, id, comp, msg, time, stamp, role, source } = *error;
            let (time_fs, time_millionths) = match stamp {
                Some(Stamp::Absolute(time)) => (Some(time.0), None),
                Some(Stamp::Bare(millionths)) => (None, Some(millionths)),
                None => (None, None),
            };
            let (file, role, sev) = (name(&file), role.into(), sev.map(Into::into));
            let assertion = assertion.map(|report| (report.id, report.comp, report.msg));
            StoredError {
                file,
                line,
                offset,
                role,
                sev,
                id,
                comp,
                msg,
                time,
                time_fs,
                time_millionths,
                source,
                raw,
                body,
                echoes,
                assertion,
                fields,
            }
        });
        StoredRun {
            path: run.path.to_string_lossy().into_owned(),
            with_home: None,
            verdict: run.verdict.into(),
            tests: if run.tests == run.test.as_slice() { Vec::new() } else { run.tests },
            test: run.test,
            seed: run.seed,
            revision: run.revision,
            logs: run.logs.iter().map(name).collect(),
            sidecars: run.sidecars.iter().map(name).collect(),
            waves: run.waves.iter().map(name).collect(),
            results: run.results.iter().map(name).collect(),
            setup: run.setup.map(Arc::unwrap_or_clone),
            later_errors: run.later.map(|later| later.errors).unwrap_or_default(),
            unit_fs: run.time_unit.map(|unit| unit.time(1).0),
            passed_in_baseline: run.passed_in_baseline,
            shortfall: run.shortfall,
            waived: run.waived,
            error,
        }
    }
}

impl From<StoredRun> for Run {
    fn from(stored: StoredRun) -> Run {
        let path = PathBuf::from(stored.path);
        let files = |names: Vec<String>| names.iter().map(|name| joined(&path, name)).collect();
        let failure = stored.error.map(|error| {
            let StoredError { line, offset, id, comp, msg, time, source, raw, body, echoes, fields, .. } = error;
            let stamp = error.time_fs.map(|fs| Stamp::Absolute(Time(fs))).or(error.time_millionths.map(Stamp::Bare));
            let (file, role, sev) = (joined(&path, error.file), error.role.into(), error.sev.map(Into::into));
            let assertion = error.assertion.map(|(id, comp, msg)| Box::new(ErrorMessage { id, comp, msg }));
            (
                Box::new(FirstError { file, line, offset, sev, id, comp, msg, time, stamp, role, source }),
                Box::new(ErrorContext { raw, body, echoes: echoes.into_boxed_slice().into(), assertion, fields }),
            )
        });
        let (first_error, error_context) = failure.unzip();
        Run {
            waived: stored.waived,
            logs: files(stored.logs),
            sidecars: files(stored.sidecars),
            waves: files(stored.waves),
            results: files(stored.results),
            setup: stored.setup.map(Arc::new),
            later: (!stored.later_errors.is_empty())
                .then(|| Box::new(LaterErrors { errors: stored.later_errors, last_time: None })),
            path,
            with_home: stored.with_home,
            verdict: stored.verdict.into(),
            test: stored.test,
            tests: stored.tests,
            seed: stored.seed,
            revision: stored.revision,
            first_error,
            shortfall: stored.shortfall,
            error_context,
            passed_in_baseline: stored.passed_in_baseline,
            time_unit: stored.unit_fs.and_then(|fs| Timescale::new(Time(fs))),
            ..Run::default()
        }
    }
}
