//! A CUDA device as a back end of the suite.

use bytemuck::Pod;
use trex_base::Result;

use super::kernels::Ptx;
use super::memory::{DeviceArray, DeviceMatrix};
use super::product::Cuda;
use crate::gemm::layout::Layout;
use crate::gemm::suite::{Backend, Call, Input, Outcome, Report, Settings, run};

/// Runs the suite on a device. An error means that it could not be opened.
pub fn check_cuda(ordinal: usize, settings: Settings) -> Result<Report> {
    Ok(run(&CudaUnderTest::open(ordinal, Ptx::SHIPPED, usize::MAX)?, settings))
}

pub(super) struct CudaUnderTest<'a> {
    cuda: Cuda,
    ordinal: usize,
    ptx: Ptx<'a>,
    max_work: usize,
}

impl<'a> CudaUnderTest<'a> {
    pub fn open(ordinal: usize, ptx: Ptx<'a>, max_work: usize) -> Result<Self> {
        Ok(CudaUnderTest { cuda: Cuda::with_ptx(ordinal, ptx)?, ordinal, ptx, max_work })
    }
}

impl Backend for CudaUnderTest<'_> {
    fn max_work(&self) -> usize {
        self.max_work
    }

    fn another(&self) -> Result<Self> {
        CudaUnderTest::open(self.ordinal, self.ptx, self.max_work)
    }

    fn multiply<T: Input, O: Outcome<Sum = T::Sum>>(&self, call: Call<T, O>) -> Result<()> {
        let Call { a, b, c, epilogue, .. } = call;
        let cuda = &self.cuda;
        let (left, right) = (cuda.upload(a.buffer)?, cuda.upload(b.buffer)?);
        let output = cuda.upload(c.buffer)?;
        let bias = epilogue.bias.map(|bias| cuda.upload(bias)).transpose()?;
        let bias = bias.as_ref().map(|bias| bias.slice(0..bias.len())).transpose()?;
        let outcome = cuda.multiply(
            matrix(&left, a.start, a.layout)?,
            matrix(&right, b.start, b.layout)?,
            matrix(&output, c.start, c.layout)?,
            epilogue.with_bias(bias.as_ref()),
        );
        c.buffer.copy_from_slice(&output.download()?);
        outcome
    }
}

fn matrix<T: Pod>(
    array: &DeviceArray<T>,
    start: usize,
    layout: Layout,
) -> Result<DeviceMatrix<'_, T>> {
    Ok(DeviceMatrix { data: array.slice(start..array.len())?, layout })
}
