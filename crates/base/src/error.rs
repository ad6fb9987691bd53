//! The one error type of the library.

use std::io;

use crate::limit::Limit;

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
    #[error("the archive needs prior {needed:08x}{}", instead_of(*.given))]
    #[non_exhaustive]
    WrongPrior {
        /// The `Prior::id` of the prior that it was coded with.
        needed: u32,
        /// The id of the prior that was supplied, if any was.
        given: Option<u32>,
    },
    /// A prior's file is damaged, or is something else.
    #[error("the prior cannot be used: {0}")]
    BadPrior(String),
    /// A block was coded with a stage that was not supplied. Holds its `Stage::name`.
    #[error("the archive needs the stage \"{0}\"; read it with the program that wrote it")]
    MissingStage(String),
    /// A block was coded with other weights than its stage has.
    #[error("the archive needs {stage} weights {needed:08x}{}", instead_of(*.given))]
    #[non_exhaustive]
    WrongWeights {
        /// Its `Stage::name`.
        stage: String,
        /// The `Stage::weights_id` of the weights that it was coded with.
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

/// The option that would get a call past its error. Each front end has its own word for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Give the prior that the error names, with `Options::prior`.
    Prior,
    /// Give the LSTM's weights that the error names, with `Options::stage`.
    Weights,
    /// Raise `Options::memory_limit`.
    MemoryLimit,
    /// Raise `Options::max_output`.
    MaxOutput,
}

impl Error {
    /// The option that would help, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Error::WrongPrior { .. } => Some(Remedy::Prior),
            Error::WrongWeights { stage, .. } if stage == "lstm" => Some(Remedy::Weights),
            // Programs match this variant and read its text, so it can hold nothing else.
            Error::OverLimit(text) if text.contains(Limit::MEMORY) => Some(Remedy::MemoryLimit),
            Error::OverLimit(text) if text.contains(Limit::OUTPUT) => Some(Remedy::MaxOutput),
            _ => None,
        }
    }
}

/// An [`Error::TrailingBytes`], which other crates cannot make themselves.
pub fn trailing_bytes(offset: u64) -> Error {
    Error::TrailingBytes { offset }
}

/// An [`Error::WrongPrior`], likewise.
pub fn wrong_prior(needed: u32, given: Option<u32>) -> Error {
    Error::WrongPrior { needed, given }
}

/// An [`Error::WrongWeights`], likewise.
pub fn wrong_weights(stage: &str, needed: u32, given: Option<u32>) -> Error {
    Error::WrongWeights { stage: stage.into(), needed, given }
}

/// Why there is no device, without the words that say so. Any other error is given whole.
pub fn reason(error: Error) -> String {
    match error {
        Error::NoDevice(reason) => reason,
        other => other.to_string(),
    }
}

fn suggest_tool(format: Option<&str>) -> String {
    format.map_or_else(String::new, |name| format!(": this is {name} data, so try `{name} -d`"))
}

fn instead_of(given: Option<u32>) -> String {
    given.map_or_else(String::new, |id| format!(", not {id:08x}"))
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Error {
        Error::OverLimit(limit.to_string())
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_says_which_option_would_help_and_names_no_flag() {
        let memory = Some(Remedy::MemoryLimit);
        for (error, remedy) in [
            (Limit::Block { need: 2 << 20, limit: 1 << 20 }.into(), memory),
            (Limit::Content { limit: 1 }.into(), memory),
            (Limit::Records { limit: 1 }.into(), memory),
            (Limit::PriorChanges.into(), memory),
            (Limit::SalvagedBlocks.into(), memory),
            (Limit::Output { cap: 1 }.into(), Some(Remedy::MaxOutput)),
            (Limit::Allocation { bytes: 1 }.into(), None),
            (wrong_prior(1, Some(2)), Some(Remedy::Prior)),
            (wrong_weights("lstm", 1, None), Some(Remedy::Weights)),
            (wrong_weights("other", 1, None), None),
            (Error::Truncated, None),
        ] {
            assert_eq!(error.remedy(), remedy, "{error}");
            assert!(!error.to_string().contains('-'), "{error}");
        }
    }
}
