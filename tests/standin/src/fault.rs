//! The driver's result codes, and the explanation that goes with one.

use std::ffi::CStr;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

macro_rules! statuses {
    ($($variant:ident = $code:literal, $name:literal;)*) => {
        /// The `CUresult` failures that the stand-in returns.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Status {
            $($variant = $code,)*
        }

        /// The C name of a result code.
        pub fn status_name(code: u32) -> Option<&'static CStr> {
            match code {
                0 => Some(c"CUDA_SUCCESS"),
                $($code => Some($name),)*
                _ => None,
            }
        }
    };
}

statuses! {
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY";
    NotInitialized = 3, c"CUDA_ERROR_NOT_INITIALIZED";
    StubLibrary = 34, c"CUDA_ERROR_STUB_LIBRARY";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX";
    UnsupportedPtxVersion = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND";
    IllegalAddress = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS";
    LaunchTimeout = 702, c"CUDA_ERROR_LAUNCH_TIMEOUT";
    MisalignedAddress = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED";
    CooperativeLaunchTooLarge = 720, c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED";
    Unknown = 999, c"CUDA_ERROR_UNKNOWN";
}

impl Status {
    /// Whether the failure is the caller's bug, rather than a condition that a test has set up.
    pub fn is_misuse(self) -> bool {
        use Status::*;
        !matches!(self, OutOfMemory | StubLibrary | NoDevice | UnsupportedPtxVersion | Unknown)
    }
}

/// A failed call or kernel.
#[derive(Clone, Debug)]
pub struct Fault {
    pub status: Status,
    pub message: String,
}

impl Fault {
    #[cold]
    pub fn new(status: Status, message: impl Into<String>) -> Fault {
        let message = message.into();
        Fault { status, message }
    }

    /// Puts the place where the fault arose before its message.
    #[cold]
    pub fn at(self, place: impl std::fmt::Display) -> Fault {
        Fault::new(self.status, format!("{place}: {}", self.message))
    }
}

/// Returns early with a `Fault` of the given status and a formatted message.
macro_rules! fail {
    ($status:ident, $($message:tt)*) => {
        return Err($crate::Fault::new($crate::Status::$status, format!($($message)*)))
    };
}
pub(crate) use fail;
