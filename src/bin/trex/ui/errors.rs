//! The wording of errors. Every error becomes text through [`describe`].

use std::error::Error;
use std::io;

use trex::Remedy;

/// `error` and its causes, as one line.
pub fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().map(|cause| match as_library_error(cause) {
        Some(error) => describe_library_error(error),
        None => cause.to_string(),
    });
    causes.collect::<Vec<_>>().join(": ")
}

/// An error of the library, in the words of the command line.
fn describe_library_error(error: &trex::Error) -> String {
    let advice = match error.remedy() {
        Some(Remedy::Prior) => "; give that one with --prior",
        Some(Remedy::Weights) => "; give those with --weights",
        Some(Remedy::MemoryLimit) => " (-M)",
        Some(Remedy::MaxOutput) => " (--max-output)",
        _ => "",
    };
    format!("{error}{advice}")
}

/// Through `Read` and `Write`, the library's errors travel inside an `io::Error`.
fn as_library_error<'a>(cause: &'a (dyn Error + 'static)) -> Option<&'a trex::Error> {
    cause.downcast_ref().or_else(|| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())
}

/// Whether the error only says that the reader of a pipe has gone.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io_error = match error.downcast_ref() {
        Some(trex::Error::Io(inner)) => Some(inner),
        _ => error.downcast_ref::<io::Error>(),
    };
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_error_is_found_under_context_and_inside_an_io_error() {
        let direct = anyhow::Error::from(trex::Error::Truncated);
        let wrapped = anyhow::Error::from(io::Error::from(trex::Error::Truncated));
        for error in [direct, wrapped] {
            let error = error.context("a.trex");
            assert!(error.chain().any(|cause| as_library_error(cause).is_some()));
            assert_eq!(describe(&error), "a.trex: the archive is truncated");
        }
    }
}
