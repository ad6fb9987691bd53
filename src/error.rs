//! The one error type of the library.

use std::io;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Every message is one line, and its words may change in any release.
///
/// Through [`io::Read`] and [`io::Write`] it travels inside an [`io::Error`], from which
/// `Error::from` takes it out again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The archive ends early.
    #[error("the archive is truncated")]
    Truncated,
    /// The archive is damaged.
    #[error("the archive is corrupt: {0}")]
    Corrupt(String),
    /// The input does not start as an archive does. Holds the format that it seems to have.
    #[error("not a trex archive{}", suggest_tool(*.0))]
    NotAnArchive(Option<&'static str>),
    /// Something other than a frame or zero padding follows a frame. All before it was decoded.
    #[error("unknown data follows the archive, at offset {offset}")]
    #[non_exhaustive]
    TrailingBytes {
        /// Where the last good frame ends, counted from the start of the archive.
        offset: u64,
    },
    /// The archive needs a newer trex.
    #[error("{0}; upgrade trex to read this archive")]
    Unsupported(String),
    /// A block was coded with a trained prior that was not supplied.
    #[error("the archive needs prior {needed:08x}{}; give that one with --prior", instead_of(*.given))]
    #[non_exhaustive]
    WrongPrior {
        /// The [`id`](crate::Prior::id) of the prior that it was coded with.
        needed: u32,
        /// The id of the prior that was supplied, if any was.
        given: Option<u32>,
    },
    /// A prior's file is damaged, or is something else.
    #[error("the prior cannot be used: {0}")]
    BadPrior(String),
    /// A block was coded with a stage that was not supplied. Holds its [name](crate::Stage::name).
    #[error("the archive needs the stage \"{0}\"; read it with the program that wrote it")]
    MissingStage(String),
    /// A block was coded with other weights than its stage has.
    #[error("the archive needs {stage} weights {needed:08x}{}{}", instead_of(*.given), how_to_give(.stage))]
    #[non_exhaustive]
    WrongWeights {
        /// The stage's [name](crate::Stage::name).
        stage: String,
        /// The [id](crate::Stage::weights_id) of the weights that it was coded with.
        needed: u32,
        /// The id of the weights that were supplied, if any were.
        given: Option<u32>,
    },
    /// A file of weights, or a checkpoint, is damaged or is something else.
    #[error("the weights cannot be used: {0}")]
    BadWeights(String),
    /// An option or environment variable has a value that cannot be used.
    #[error("{0}")]
    InvalidOption(String),
    /// The work needs more than a limit, or the machine, allows.
    #[error("{0}")]
    OverLimit(String),
    /// The device asked for cannot be used.
    #[error("no usable device: {0}")]
    NoDevice(String),
    /// The device failed while working.
    #[error("device failure: {0}")]
    Device(String),
    /// A block that was just coded did not decode to its input.
    #[error("a block failed verification; keep the original, and check this machine's memory")]
    VerifyFailed,
    /// Reading or writing failed.
    #[error(transparent)]
    Io(io::Error),
}

impl Error {
    /// Why there is no device, without the words that say so. Any other error is given whole.
    pub(crate) fn into_reason(self) -> String {
        match self {
            Error::NoDevice(reason) => reason,
            other => other.to_string(),
        }
    }
}

fn suggest_tool(format: Option<&str>) -> String {
    format.map_or_else(String::new, |name| format!(": this is {name} data, so try `{name} -d`"))
}

/// Only the LSTM's weights have a flag.
fn how_to_give(stage: &str) -> &str {
    if stage == "lstm" { "; give those with --weights" } else { "" }
}

fn instead_of(given: Option<u32>) -> String {
    given.map_or_else(String::new, |id| format!(", not {id:08x}"))
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        error.downcast().unwrap_or_else(Error::Io)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        let kind = match error {
            Error::Io(inner) => return inner,
            Error::Truncated => io::ErrorKind::UnexpectedEof,
            Error::Corrupt(_)
            | Error::NotAnArchive(_)
            | Error::BadPrior(_)
            | Error::BadWeights(_)
            | Error::TrailingBytes { .. } => io::ErrorKind::InvalidData,
            Error::Unsupported(_) => io::ErrorKind::Unsupported,
            Error::InvalidOption(_)
            | Error::WrongPrior { .. }
            | Error::MissingStage(_)
            | Error::WrongWeights { .. } => io::ErrorKind::InvalidInput,
            Error::OverLimit(_) => io::ErrorKind::OutOfMemory,
            Error::NoDevice(_) | Error::Device(_) | Error::VerifyFailed => io::ErrorKind::Other,
        };
        io::Error::new(kind, error)
    }
}
