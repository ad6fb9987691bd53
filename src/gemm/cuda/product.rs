//! Checks a product, and launches its kernels.

use bytemuck::Pod;
use parking_lot::Mutex;
use trex_base::Result;

use super::abi;
use super::kernels::{Kernels, Ptx};
use super::memory::{DeviceArray, DeviceMatrix, DeviceSlice};
use super::split::Split;
use crate::device::cuda::{Buffer, Device, Grid};
use crate::gemm::element::{Element, Output};
use crate::gemm::epilogue::Epilogue;
use crate::gemm::layout::Layout;
use crate::gemm::problem::{Problem, invalid};

/// The CUDA back end: a device, and a stream on which its products run in turn.
///
/// Integer results are exact. Float results depend on the shapes and on the kind of device, but not
/// on strides, transposing or timing.
pub struct Cuda {
    device: Device,
    kernels: Kernels,
    /// Room for the partial sums of the largest split product so far.
    partial_sums: Mutex<Buffer>,
}

impl Cuda {
    /// One ordinal may be opened many times. Each has its own stream and its own arrays.
    #[cfg(test)]
    pub fn open(ordinal: usize) -> Result<Cuda> {
        Cuda::with_ptx(ordinal, Ptx::SHIPPED)
    }

    pub(super) fn with_ptx(ordinal: usize, ptx: Ptx) -> Result<Cuda> {
        let device = Device::open(ordinal)?;
        let kernels = Kernels::load(&device, ptx)?;
        Ok(Cuda { partial_sums: Mutex::new(device.allocate(0)?), kernels, device })
    }

    /// Copies `values` to a new array.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<DeviceArray<T>> {
        DeviceArray::new(&self.device, values)
    }

    /// Queues `C = epilogue(A × B)`. A call that is refused has written nothing.
    ///
    /// C may share an array with an input, but no input may reach between C's first element and its
    /// last. A fault in a kernel is reported by a later call, at the latest by a download.
    pub fn multiply<T: Element, O: Output<Sum = T::Sum>>(
        &self,
        a: DeviceMatrix<T>,
        b: DeviceMatrix<T>,
        c: DeviceMatrix<O>,
        epilogue: Epilogue<T::Sum, DeviceSlice<T::Sum>>,
    ) -> Result<()> {
        let problem =
            Problem::new(a.operand(), b.operand(), c.operand(), &epilogue, DeviceSlice::len)?;
        self.check_places(a, b, c, epilogue.bias)?;
        let Some((multiply, reduce)) = self.kernels.of(T::FORMAT) else {
            return Err(invalid(format_args!("no kernel multiplies {:?}", T::FORMAT)));
        };
        if problem.c.is_empty() {
            return Ok(());
        }

        let Problem { m, k, n, batches, .. } = problem;
        let Split { tiles, parts, part_depth } = Split::new(&problem, size_of::<T>());
        let grid = Grid { columns: tiles as u32, rows: parts as u32, threads: abi::THREADS };
        let count = batches * m * n;
        let output = abi::Output::new(c.data.address(), O::FORMAT, problem.c, epilogue);
        let product = abi::Product {
            a: abi::Input::new(a.data.address(), problem.a),
            b: abi::Input::new(b.data.address(), problem.b.t()),
            c: output,
            depth: k as u32,
            part_depth: part_depth as u32,
            part_stride: count as u32,
            unused: 0,
        };
        if parts == 1 {
            return multiply.launch(grid, &product);
        }

        // Held until both launches are queued, so that no other thread's come between them.
        let mut room = self.partial_sums.lock();
        let bytes = parts * count * size_of::<T::Sum>();
        if room.len() < bytes {
            *room = self.device.allocate(bytes)?;
        }
        let dense = Layout::new(m, n).batched(batches, m * n);
        let sums =
            abi::Output::new::<T::Sum>(room.address(), T::Sum::FORMAT, dense, Epilogue::STORE);
        multiply.launch(grid, &abi::Product { c: sums, ..product })?;
        let reduction = abi::Reduction {
            partial_sums: room.address(),
            c: output,
            rows: m as u32,
            columns: n as u32,
            count: count as u32,
            parts: parts as u32,
        };
        let columns = reduction.count.div_ceil(abi::THREADS);
        reduce.launch(Grid { columns, rows: 1, ..grid }, &reduction)
    }

    /// Checks that this device owns every operand, and that C is apart from the others.
    fn check_places<T, O, S>(
        &self,
        a: DeviceMatrix<T>,
        b: DeviceMatrix<T>,
        c: DeviceMatrix<O>,
        bias: Option<&DeviceSlice<S>>,
    ) -> Result<()> {
        let device = &self.device;
        let written = c.place_on(device, "C")?;
        let bias = bias.map_or(Ok(0..0), |bias| bias.place_on(device, bias.len(), "the bias"))?;
        let inputs = [a.place_on(device, "A")?, b.place_on(device, "B")?, bias];
        for (name, read) in ["A", "B", "the bias"].into_iter().zip(inputs) {
            if read.start.max(written.start) < read.end.min(written.end) {
                return Err(invalid(format_args!("C overlaps {name}")));
            }
        }
        Ok(())
    }
}
