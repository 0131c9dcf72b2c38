//! Has slang elaborate a design. `shim` calls it, `child` gives it a process of its own, and `cache` keeps the result.

mod cache;
mod child;
mod shim;

use std::ffi::OsString;
use std::path::PathBuf;

use rayon::prelude::*;

pub use child::serve_or_allow_children;

use super::sources::is_unclosed;
use super::{DesignError, Model};
use crate::io::{Progress, Workspace};

/// These make slang accept what simulators accept, and go on after errors.
const OPTIONS: &str = "--compat all --single-unit --libraries-inherit-macros --ignore-unknown-modules --error-limit 0 \
                       -Wnone --enable-legacy-protect --allow-missing-protected-scope-end \
                       --allow-toplevel-iface-ports --color-diagnostics=false --threads 1";

/// All that slang is told. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileJob {
    /// In the order in which they are compiled, as one compilation unit.
    pub files: Vec<PathBuf>,
    /// Files whose modules are used only where they are instantiated, as with `-v`.
    pub library_files: Vec<PathBuf>,
    /// Where a missing module is looked for by its name, as with `-y`.
    pub library_folders: Vec<PathBuf>,
    /// The endings of files in those folders besides `.v` and `.sv`, as with `+libext+`.
    pub library_endings: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Each is `NAME=VALUE` for the top module, or `top.u_sub.NAME=VALUE`.
    pub params: Vec<String>,
    /// If it is empty, every module that nothing instantiates is a top.
    pub tops: Vec<String>,
    /// For modules that have none, such as `1ns/1ps`.
    pub timescale: Option<String>,
}

impl CompileJob {
    /// slang parses a library file by itself, so one that is cut short costs no other file.
    fn with_unclosed_files_apart(&self) -> Option<CompileJob> {
        let (unclosed, files): (Vec<_>, _) = self.files.par_iter().cloned().partition(|file| is_unclosed(file));
        let job = CompileJob { files, library_files: [&unclosed[..], &self.library_files].concat(), ..self.clone() };
        (!unclosed.is_empty() && !job.files.is_empty()).then_some(job)
    }

    fn arguments(&self) -> Vec<OsString> {
        let mut words: Vec<OsString> = OPTIONS.split_whitespace().map(Into::into).collect();
        for (option, paths) in
            [("-v", &self.library_files), ("-y", &self.library_folders), ("-I", &self.include_folders)]
        {
            words.extend(paths.iter().flat_map(|path| [option.into(), path.into()]));
        }
        let texts = [
            ("-Y", &self.library_endings[..]),
            ("-D", &self.defines),
            ("-G", &self.params),
            ("--top", &self.tops),
            ("--timescale", self.timescale.as_slice()),
        ];
        for (option, values) in texts {
            // slang aborts on an empty argument.
            let given = values.iter().filter(|value| !value.is_empty());
            words.extend(given.flat_map(|value| [option.into(), value.into()]));
        }
        words.extend(self.files.iter().map(Into::into));
        words
    }
}

impl Model {
    /// Elaborates a design, or takes it from the cache if none of its files has changed. Errors in the sources are
    /// listed in the model, unless they leave no top module.
    pub fn load(job: &CompileJob, progress: &Progress) -> Result<Model, DesignError> {
        cache::load_or(job, || match Model::elaborate(job, progress) {
            faulty if has_errors(&faulty) => {
                job.with_unclosed_files_apart().map_or(faulty, |job| Model::elaborate(&job, progress))
            }
            sound => sound,
        })
    }

    /// Elaborates one source text, which is named `source.sv`.
    pub fn of_text(text: &str, progress: &Progress) -> Result<Model, DesignError> {
        let folder = Workspace::within(&std::env::temp_dir()).map_err(unusable)?;
        let file = folder.path().join("source.sv");
        std::fs::write(&file, text).map_err(unusable)?;
        Model::elaborate(&CompileJob { files: vec![file], ..CompileJob::default() }, progress)
    }

    fn elaborate(job: &CompileJob, progress: &Progress) -> Result<Model, DesignError> {
        let model = Model::decode(child::elaborate(&job.arguments(), progress)?)?;
        if model.tops().next().is_none() {
            let first_error = model.errors.first().map(|error| model.error_text(error));
            return Err(DesignError::Rejected(first_error.unwrap_or_else(|| "it has no top module".to_owned())));
        }
        Ok(model)
    }
}

fn has_errors(loaded: &Result<Model, DesignError>) -> bool {
    loaded.as_ref().map_or_else(|failure| matches!(failure, DesignError::Rejected(_)), |model| !model.errors.is_empty())
}

fn unusable(cause: impl ToString) -> DesignError {
    DesignError::Unusable(cause.to_string())
}
