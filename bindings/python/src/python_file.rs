//! A Python file object as a Rust stream. Each call takes the GIL for its own length.

use std::io::{self, Read, Seek, SeekFrom, Write};

use pyo3::exceptions::{PyBlockingIOError, PyOSError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Each call copies its bytes, so this bounds the memory for that.
const MOST_AT_ONCE: usize = 1 << 20;

pub struct PythonFile(pub Py<PyAny>);

impl PythonFile {
    fn with<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> io::Result<T> {
        Python::attach(|py| call(self.0.bind(py))).map_err(io::Error::other)
    }
}

impl Read for PythonFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(|file| {
            let given = file.call_method1("read", (buffer.len().min(MOST_AT_ONCE),))?;
            let bytes = given.cast::<PyBytes>()?.as_bytes();
            let too_long = || PyOSError::new_err("read() gave more bytes than were asked for");
            buffer.get_mut(..bytes.len()).ok_or_else(too_long)?.copy_from_slice(bytes);
            Ok(bytes.len())
        })
    }
}

impl Write for PythonFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(MOST_AT_ONCE)];
        self.with(|file| {
            let py = file.py();
            match file.call_method1("write", (PyBytes::new(py, bytes),))?.extract()? {
                Some(len) => Ok(bytes.len().min(len)),
                // From a raw file this means that nothing was written, and from others nothing.
                None if file.is_instance(&py.import("io")?.getattr("RawIOBase")?)? => {
                    Err(PyBlockingIOError::new_err("the file would block"))
                }
                None => Ok(bytes.len()),
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(|file| file.getattr_opt("flush")?.map_or(Ok(()), |flush| flush.call0().map(drop)))
    }
}

impl Seek for PythonFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let (offset, whence) = match to {
            SeekFrom::Start(offset) => (i128::from(offset), 0),
            SeekFrom::Current(step) => (step.into(), 1),
            SeekFrom::End(step) => (step.into(), 2),
        };
        self.with(|file| {
            // Not every file's `seek` gives the position.
            file.call_method1("seek", (offset, whence))?;
            file.call_method0("tell")?.extract()
        })
    }
}
