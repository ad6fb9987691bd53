//! Compressing and decompressing, in memory and through Python files.
//!
//! The mutexes here only make the classes `Sync`. PyO3 refuses a second call while one runs.

use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::detached;
use crate::options::Options;
use crate::python_file::PythonFile;

#[pyfunction]
pub fn compress(py: Python, data: &[u8], options: &Options) -> PyResult<Vec<u8>> {
    options.run(py, || trex::compress(data, &options.inner))
}

#[pyfunction]
pub fn decompress(py: Python, archive: &[u8], options: &Options) -> PyResult<Vec<u8>> {
    options.run(py, || trex::decompress_with(archive, &options.inner))
}

pub fn finished() -> PyErr {
    PyValueError::new_err("the archive has been finished")
}

#[pyclass(module = "trex._native")]
pub struct Encoder {
    encoder: Mutex<Option<trex::Encoder<PythonFile>>>,
    options: Options,
    /// Kept here, since Python cannot tell a failed write from a Ctrl-C just after a good one.
    #[pyo3(get)]
    has_failed: bool,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(py: Python, file: Py<PyAny>, options: &Options) -> PyResult<Encoder> {
        let encoder = options.run(py, || trex::Encoder::new(PythonFile(file), &options.inner))?;
        Ok(Encoder {
            encoder: Mutex::new(Some(encoder)),
            options: options.clone(),
            has_failed: false,
        })
    }

    fn write(&mut self, py: Python, data: &[u8]) -> PyResult<()> {
        let encoder = self.encoder.get_mut().as_mut().ok_or_else(finished)?;
        self.options
            .run(py, || Ok(encoder.write_all(data).inspect_err(|_| self.has_failed = true)?))
    }

    fn finish(&mut self, py: Python) -> PyResult<()> {
        let encoder = self.encoder.get_mut().take().ok_or_else(finished)?;
        self.options.run(py, || encoder.finish()).map(drop)
    }
}

#[pyclass(module = "trex._native")]
pub struct Decoder {
    decoder: Mutex<trex::Decoder<BufReader<PythonFile>>>,
    options: Options,
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(py: Python, file: Py<PyAny>, options: &Options) -> PyResult<Decoder> {
        let reader = BufReader::new(PythonFile(file));
        let decoder = options.run(py, || trex::Decoder::with_options(reader, &options.inner))?;
        Ok(Decoder { decoder: Mutex::new(decoder), options: options.clone() })
    }

    /// At most `most` bytes, all from one block.
    fn read<'py>(&mut self, py: Python<'py>, most: usize) -> PyResult<Bound<'py, PyBytes>> {
        let decoder = self.decoder.get_mut();
        let held = self.options.run(py, || Ok(decoder.fill_buf()?))?;
        let len = most.min(held.len());
        let bytes = PyBytes::new(py, &held[..len]);
        decoder.consume(len);
        Ok(bytes)
    }

    fn seek(&mut self, py: Python, offset: i64, whence: i32) -> PyResult<u64> {
        let to = match (whence, u64::try_from(offset)) {
            (0, Ok(offset)) => SeekFrom::Start(offset),
            (0, Err(_)) => return Err(PyValueError::new_err("the position is negative")),
            (1, _) => SeekFrom::Current(offset),
            (2, _) => SeekFrom::End(offset),
            _ => return Err(PyValueError::new_err("whence must be 0, 1 or 2")),
        };
        let decoder = self.decoder.get_mut();
        self.options.run(py, || Ok(decoder.seek(to)?))
    }

    fn tell(&mut self) -> PyResult<u64> {
        Ok(self.decoder.get_mut().stream_position()?)
    }
}

#[pyfunction]
pub fn check_appendable(py: Python, file: Py<PyAny>) -> PyResult<()> {
    detached(py, || trex::internal::streams::check_appendable(PythonFile(file)))
}
