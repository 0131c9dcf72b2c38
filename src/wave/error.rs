//! Why a waveform could not be read.

use std::path::PathBuf;

use crate::input::{Cancelled, InputError};

#[derive(Debug, thiserror::Error)]
pub enum WaveError {
    #[error(transparent)]
    Input(InputError),
    #[error("{}:{line}: {cause}", path.display())]
    Broken { path: PathBuf, line: u64, cause: String },
    /// The file as a whole is of no use: it is in another format, or cannot be laid beside its twin.
    #[error("{}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl From<InputError> for WaveError {
    fn from(error: InputError) -> WaveError {
        match error {
            InputError::Cancelled(cancelled) => WaveError::Cancelled(cancelled),
            error => WaveError::Input(error),
        }
    }
}
