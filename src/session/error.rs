//! Why an operation could not be carried out.

use std::path::PathBuf;

use crate::config::ConfigError;
use crate::io::{Cancelled, InputError};
use crate::log::MissingUnit;
use crate::rtl::DesignError;
use crate::run::RunError;
use crate::txn::TxnError;
use crate::wave::WaveError;

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Wave(#[from] WaveError),
    #[error(transparent)]
    Design(#[from] DesignError),
    #[error(transparent)]
    Transactions(#[from] TxnError),
    #[error(transparent)]
    MissingUnit(#[from] MissingUnit),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error("{}: this needs a file or a folder; save what comes from a pipe or a device first", .0.display())]
    Pipe(PathBuf),
    /// The request does not fit the files. The text tells the user why.
    #[error("{0}")]
    Refused(String),
}

impl SessionError {
    pub(super) fn refusal(why: impl Into<String>) -> SessionError {
        SessionError::Refused(why.into())
    }

    pub(super) fn no_pair() -> SessionError {
        SessionError::refusal("this needs a waveform of the good run too")
    }
}

pub(super) fn check_window<T: PartialOrd>(from: Option<T>, to: Option<T>) -> Result<(), SessionError> {
    match from.zip(to) {
        Some((from, to)) if from > to => Err(SessionError::refusal("--from is later than --to")),
        _ => Ok(()),
    }
}
