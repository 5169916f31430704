//! The one error type. Every message names what was wrong and what to do next.

use std::path::{Path, PathBuf};

/// Why a run could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written, or does not hold what it should.
    #[error("{}: {message}", path.display())]
    File {
        /// The file at fault.
        path: PathBuf,
        /// The line or field, the cause and the next step.
        message: String,
    },
    /// The flags or settings ask for something that cannot be done.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    pub(crate) fn file(path: &Path, message: impl ToString) -> Self {
        Error::File { path: path.to_path_buf(), message: message.to_string() }
    }

    pub(crate) fn usage(message: impl ToString) -> Self {
        Error::Usage(message.to_string())
    }
}

/// The result of anything that reads users' input.
pub type Result<T> = std::result::Result<T, Error>;
