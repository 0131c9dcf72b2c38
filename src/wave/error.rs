//! Why a waveform could not be read.

use std::path::{Path, PathBuf};

use crate::config::ConfigError;
use crate::io::{Cancelled, InputError};

#[derive(Debug, thiserror::Error)]
pub enum WaveError {
    #[error(transparent)]
    Input(InputError),
    #[error("{}:{line}: {cause}", path.display())]
    Broken { path: PathBuf, line: u64, cause: String },
    /// The whole file is unusable: it is in another format, or it cannot be compared with the other run's.
    #[error("{}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
    /// A typed name fits no scope or signal, or several.
    #[error("{0}")]
    Lookup(String),
    /// The settings were needed to find a converter.
    #[error(transparent)]
    Settings(#[from] ConfigError),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl WaveError {
    pub(crate) fn unusable(path: &Path, cause: impl Into<String>) -> WaveError {
        WaveError::Unusable { path: path.to_owned(), cause: cause.into() }
    }
}

impl From<InputError> for WaveError {
    fn from(error: InputError) -> WaveError {
        match error {
            InputError::Cancelled(cancelled) => WaveError::Cancelled(cancelled),
            error => WaveError::Input(error),
        }
    }
}
