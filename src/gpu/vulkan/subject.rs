//! A Vulkan device as a subject for tuning.

use std::time::Duration;

use fastrand::Rng;
use trex_base::{Error, Isa, Result, last_cache_bytes, zeroed};

use super::lanes::DeviceLanes;
use super::network::upload_weights;
use super::suite::VulkanStepper;
use super::{Kernels, VulkanHost};
use crate::device::vulkan::Buffer;
use crate::gemm::vulkan::{DeviceMatrix, Tiles, Vulkan};
use crate::gemm::{Cpu, Epilogue, Layout, Matrix, MatrixMut};
use crate::stage::lstm::Workload;
use crate::stage::lstm::suite::Exam;
use crate::tune::{Config, Identity, Space, Subject};

/// Vulkan does not tell the size of a cache. Few GPUs have a larger one.
const ASSUMED_CACHE: usize = 128 << 20;
/// The gate covers the product, and these only what is round it.
const EXAM_LANES: usize = 5;
/// Some drivers allow only 4,096 allocations.
const MOST_BUFFERS: usize = 4000;
/// M × K × N: ragged, and beyond one patch and one step of any tiles on 16 × 16 matrices.
const GATE_SHAPE: [usize; 3] = [131, 140, 261];

pub(crate) fn vulkan_subject(
    ordinal: usize,
    workload: &Workload,
) -> Result<(Identity, Box<dyn Subject>)> {
    let (kernels, network, bytes) =
        (Kernels::open(ordinal)?, workload.lstm.network(), workload.bytes());
    let (adapter, device) = (kernels.adapter(), &kernels.gemm.device);
    let cache = if adapter.is_software { last_cache_bytes() } else { ASSUMED_CACHE };
    let copies = workload.copies(cache);
    if copies * network.layers.len() > MOST_BUFFERS {
        return Err(Error::InvalidOption("these weights are too small for --cold".into()));
    }
    let copies = (0..copies).map(|_| upload_weights(device, network));
    let host = VulkanHost::new(kernels.clone(), network, Tiles::default_for(adapter, false))?;
    let subject = VulkanSubject {
        space: Tiles::space(adapter),
        workload: workload.clone(),
        gate: Gate::new(&kernels.gemm, host.tiles)?,
        exam: Exam::new(network, EXAM_LANES, 2),
        lanes: DeviceLanes::new(&host, bytes.len())?,
        copies: copies.collect::<Result<_>>()?,
        turn: 0,
        outputs: zeroed(bytes.len() * network.shape.units())?,
        stepper: VulkanStepper(host),
        bytes,
    };
    Ok((kernels.identity(), Box::new(subject)))
}

struct VulkanSubject {
    space: Space,
    workload: Workload,
    stepper: VulkanStepper,
    gate: Gate,
    exam: Exam,
    lanes: DeviceLanes,
    copies: Vec<Vec<Buffer>>,
    turn: usize,
    bytes: Vec<u8>,
    outputs: Vec<i8>,
}

impl Subject for VulkanSubject {
    fn space(&self) -> &Space {
        &self.space
    }

    fn build(&mut self, config: &Config) -> Result<Result<(), String>> {
        self.stepper.0.tiles = Tiles::of(config);
        Ok(match self.lanes.compile(&self.stepper.0) {
            Ok(None) => Ok(()),
            Ok(Some(statistic)) => Err(format!("it spills registers ({statistic})")),
            Err(Error::Device(reason)) => Err(format!("it does not compile: {reason}")),
            Err(limit) => Err(limit.to_string()),
        })
    }

    fn is_exact(&mut self) -> Result<bool> {
        let host = &self.stepper.0;
        Ok(self.gate.passes(&host.kernels.gemm, host.tiles)?
            && self.exam.passes(&mut self.stepper, self.workload.lstm.network())?)
    }

    fn time(&mut self) -> Result<Duration> {
        let (host, units) = (&self.stepper.0, self.workload.lstm.network().shape.units());
        self.workload.time(1, |kind| {
            let lanes = self.workload.lane_counts[kind];
            self.turn = (self.turn + 1) % self.copies.len();
            let (bytes, outputs) = (&self.bytes[..lanes], &mut self.outputs[..lanes * units]);
            self.lanes.feed(host, &self.copies[self.turn], bytes, outputs)
        })
    }
}

/// A product of the kind that the LSTM makes, over the whole range of int8.
struct Gate {
    inputs: [Buffer; 2],
    /// C, with a row of poison after it.
    expected: Vec<i32>,
}

impl Gate {
    const POISON: i32 = 0x5A5A_5A5A;

    /// The answer is one on which the CPU and the dot-product kernel agree.
    fn new(vulkan: &Vulkan, dot_products: Tiles) -> Result<Gate> {
        let ([m, k, n], mut rng) = (GATE_SHAPE, Rng::with_seed(1));
        let [a, b] = [m, n].map(|lines| (0..lines * k).map(|_| rng.i8(..)).collect::<Vec<_>>());
        let mut expected = vec![Gate::POISON; (m + 1) * n];
        let (left, right) = (Matrix::new(&a, m, k), Matrix::new(&b, n, k).t());
        let output = MatrixMut::new(&mut expected, m, n);
        Cpu::new(Isa::Scalar).multiply(left, right, output, Epilogue::STORE)?;
        let gate =
            Gate { inputs: [vulkan.device.upload(&a)?, vulkan.device.upload(&b)?], expected };
        if !gate.passes(vulkan, dot_products)? {
            return Err(Error::Device("its dot products differ from the CPU's".into()));
        }
        Ok(gate)
    }

    fn passes(&self, vulkan: &Vulkan, tiles: Tiles) -> Result<bool> {
        let ([m, k, n], [a, b]) = (GATE_SHAPE, &self.inputs);
        let mut c = vec![Gate::POISON; self.expected.len()];
        let output = vulkan.device.upload(&c)?;
        let inputs = [
            DeviceMatrix::<i8>::new(a, 0, Layout::new(m, k)),
            DeviceMatrix::new(b, 0, Layout::new(n, k).t()),
        ];
        let sums = DeviceMatrix::<i32>::new(&output, 0, Layout::new(m, n));
        vulkan.multiply(&vulkan.product(tiles, inputs, sums, Epilogue::STORE)?, &mut c)?;
        Ok(c == self.expected)
    }
}
