//! Single blocks, for `trex.dask`.

use std::io::Write;

use pyo3::prelude::*;
use trex::internal::distributed::{self, Location};

use crate::errors::detached;
use crate::options::Options;
use crate::python_file::PythonFile;
use crate::streams::finished;

/// A [`Location`] that can be pickled: start, end, checksum, and whether the block is wide.
type Place = (u64, u64, u64, bool);

#[pyfunction]
pub fn block_len(py: Python, options: &Options) -> PyResult<usize> {
    options.run(py, || distributed::block_len(&options.inner))
}

#[pyfunction]
pub fn encode_block(
    py: Python,
    content: &[u8],
    is_first: bool,
    options: &Options,
) -> PyResult<Vec<u8>> {
    options.run(py, || distributed::encode_block(content, is_first, &options.inner))
}

#[pyfunction]
pub fn locate_blocks(py: Python, file: Py<PyAny>, options: &Options) -> PyResult<Vec<Place>> {
    let blocks =
        options.run(py, || distributed::locate_blocks(PythonFile(file), &options.inner))?;
    Ok(blocks.iter().map(|it| (it.bytes.start, it.bytes.end, it.checksum, it.is_wide)).collect())
}

#[pyfunction]
pub fn decode_block(
    py: Python,
    bytes: &[u8],
    place: Place,
    options: &Options,
) -> PyResult<Vec<u8>> {
    let (start, end, checksum, is_wide) = place;
    let location = Location { bytes: start..end, checksum, is_wide };
    options.run(py, || distributed::decode_block(bytes, &location, &options.inner))
}

/// A Python file's own `write` may take only a part.
#[pyfunction]
pub fn write_all(py: Python, file: Py<PyAny>, data: &[u8]) -> PyResult<()> {
    detached(py, || Ok(PythonFile(file).write_all(data)?))
}

#[pyclass(module = "trex._native")]
pub struct Joiner(Option<distributed::Joiner<PythonFile>>);

#[pymethods]
impl Joiner {
    #[new]
    fn new(py: Python, file: Py<PyAny>) -> PyResult<Joiner> {
        detached(py, || distributed::Joiner::new(PythonFile(file))).map(|it| Joiner(Some(it)))
    }

    fn push(&mut self, py: Python, block: &[u8]) -> PyResult<()> {
        let joiner = self.0.as_mut().ok_or_else(finished)?;
        detached(py, || joiner.push(block))
    }

    fn finish(&mut self, py: Python) -> PyResult<()> {
        let joiner = self.0.take().ok_or_else(finished)?;
        detached(py, || joiner.finish()).map(drop)
    }
}
