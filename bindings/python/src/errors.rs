//! The library's errors as the exceptions of `trex._errors`.

use pyo3::prelude::*;
use pyo3::types::PyType;
use trex::{Error, Remedy};

/// The message, with the keyword that would help.
fn describe(error: &Error) -> String {
    let advice = match error.remedy() {
        Some(Remedy::Prior) => "; give that one as prior=",
        Some(Remedy::Weights) => "; give those as weights=",
        Some(Remedy::MemoryLimit) => " (memory_limit=)",
        Some(Remedy::MaxOutput) => " (max_output=)",
        _ => "",
    };
    format!("{error}{advice}")
}

pub fn exception(py: Python, error: Error) -> PyErr {
    let name = match error {
        // What a Python file or a signal handler raised comes out as it was.
        Error::Io(error) if error.get_ref().is_none_or(|inner| inner.is::<PyErr>()) => {
            return error.into();
        }
        Error::Truncated => "TruncatedError",
        Error::Corrupt(_) | Error::NotAnArchive(_) | Error::TrailingBytes { .. } => "CorruptError",
        Error::Unsupported(_) => "UnsupportedError",
        Error::WrongPrior { .. } | Error::BadPrior(_) => "PriorError",
        Error::MissingStage(_) | Error::WrongWeights { .. } | Error::BadWeights(_) => "StageError",
        Error::InvalidOption(_) => "OptionError",
        Error::OverLimit(_) => "LimitError",
        Error::NoDevice(_) | Error::Device(_) => "DeviceError",
        _ => "TrexError",
    };
    let message = describe(&error);
    let class = || Ok(py.import("trex._errors")?.getattr(name)?.cast_into::<PyType>()?);
    class().map_or_else(|failure: PyErr| failure, |class| PyErr::from_type(class, message))
}

/// Does `work` without the GIL.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> trex::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| exception(py, error))
}
