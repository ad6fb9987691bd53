//! `GpuPrior` and `CpuPrior`.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use trex::{CpuPrior, GpuPrior};

use crate::options::Options;

enum Holder {
    Cpu(CpuPrior),
    Gpu(GpuPrior),
}

#[pyclass(frozen, module = "trex._native")]
pub struct Held {
    holder: Holder,
    options: Options,
}

macro_rules! on_holder {
    ($held:ident, $py:ident, $method:ident, $input:expr) => {
        $held.options.run($py, || match &$held.holder {
            Holder::Cpu(prior) => prior.$method($input),
            Holder::Gpu(prior) => prior.$method($input),
        })
    };
}

#[pymethods]
impl Held {
    #[new]
    fn new(py: Python, options: &Options, on_gpu: bool) -> PyResult<Held> {
        let holder = options.run(py, || match on_gpu {
            true => GpuPrior::with_options(&options.inner).map(Holder::Gpu),
            false => CpuPrior::with_options(&options.inner).map(Holder::Cpu),
        })?;
        Ok(Held { holder, options: options.clone() })
    }

    fn compress(&self, py: Python, data: &[u8]) -> PyResult<Vec<u8>> {
        on_holder!(self, py, compress, data)
    }

    fn decompress(&self, py: Python, archive: &[u8]) -> PyResult<Vec<u8>> {
        on_holder!(self, py, decompress, archive)
    }

    fn compress_batch(&self, py: Python, records: Vec<PyBackedBytes>) -> PyResult<Vec<Vec<u8>>> {
        on_holder!(self, py, compress_batch, &records)
    }

    fn decompress_batch(&self, py: Python, archives: Vec<PyBackedBytes>) -> PyResult<Vec<Vec<u8>>> {
        on_holder!(self, py, decompress_batch, &archives)
    }
}
