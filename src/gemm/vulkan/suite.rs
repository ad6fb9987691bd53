//! A Vulkan device as a back end of the suite, and the cases that only it has.

use fastrand::Rng;
use half::f16;
use trex_base::Result;

use super::memory::{DeviceMatrix, DeviceSlice};
use super::product::Vulkan;
use super::q4k::Q4kBlock;
use super::tiles::Tiles;
use crate::gemm::epilogue::Epilogue;
use crate::gemm::layout::Layout;
use crate::gemm::suite::{Backend, Call, Input, Outcome, Report, Settings, run};

/// M × K × N.
const Q4K_SHAPES: [[usize; 3]; 4] = [[1, 256, 1], [7, 512, 33], [65, 256, 130], [16, 2048, 9]];
/// A software device would take seconds over each of the largest cases.
const SOFTWARE_WORK: usize = 1 << 26;

/// Runs the suite on the dot-product kernels, and on cooperative matrices if the device has them.
/// An error means that it could not be opened.
pub fn check_vulkan(ordinal: usize, settings: Settings) -> Result<Report> {
    let (mut total, mut backend) = (Report::default(), VulkanUnderTest::open(ordinal, None)?);
    let adapter = backend.vulkan.device.adapter.clone();
    let has_matrices = adapter.int8_matrices.or(adapter.f16_matrices).is_some();
    for (name, matrices) in [("dot products", false), ("matrices", true)] {
        if matrices && !has_matrices {
            continue;
        }
        backend.tiles = Tiles::default_for(&adapter, matrices);
        let mut report = run(&backend, settings);
        let mut rng = Rng::with_seed(settings.seed);
        for shape in Q4K_SHAPES {
            report.cases += 1;
            let fault =
                backend.check_q4k(shape, &mut rng).unwrap_or_else(|it| Some(it.to_string()));
            report.failures.extend(fault.map(|fault| format!("Q4_K {shape:?}: {fault}")));
        }
        total.cases += report.cases;
        total.failures.extend(report.failures.iter().map(|line| format!("{name}: {line}")));
    }
    Ok(total)
}

pub(super) struct VulkanUnderTest {
    pub vulkan: Vulkan,
    ordinal: usize,
    pub tiles: Tiles,
}

impl VulkanUnderTest {
    pub fn open(ordinal: usize, tiles: Option<Tiles>) -> Result<VulkanUnderTest> {
        let vulkan = Vulkan::open(ordinal)?;
        let tiles = tiles.unwrap_or_else(|| Tiles::default_for(&vulkan.device.adapter, true));
        Ok(VulkanUnderTest { vulkan, ordinal, tiles })
    }

    /// `a` times the matrix whose columns are `blocks`, each `k` deep.
    pub fn multiply_q4k(&self, a: &[f16], blocks: &[Q4kBlock], k: usize) -> Result<Vec<f32>> {
        let (m, n) = (a.len() / k, blocks.len() * Q4kBlock::WEIGHTS / k);
        let (device, mut c) = (&self.vulkan.device, vec![f32::NAN; m * n]);
        let (left, weights, output) =
            (device.upload(a)?, device.upload(blocks)?, device.upload(&c)?);
        let product = self.vulkan.q4k_product(
            self.tiles,
            (DeviceMatrix::new(&left, 0, Layout::new(m, k)), &weights),
            DeviceMatrix::new(&output, 0, Layout::new(m, n)),
            Epilogue::STORE,
        )?;
        self.vulkan.multiply(&product, &mut c).map(|()| c)
    }

    /// What is wrong with a random product, if anything is.
    fn check_q4k(&self, [m, k, n]: [usize; 3], rng: &mut Rng) -> Result<Option<String>> {
        const LEN: usize = Q4kBlock::WEIGHTS;
        let a: Vec<_> = (0..m * k).map(|_| f16::from_f32(rng.f32() * 2.0 - 1.0)).collect();
        let blocks: Vec<_> = (0..n * k / LEN).map(|_| Q4kBlock::random(rng)).collect();
        let weights: Vec<_> = (0..n * k).map(|at| blocks[at / LEN].weight(at % LEN)).collect();
        let c = self.multiply_q4k(&a, &blocks, k)?;
        Ok(c.iter().enumerate().find_map(|(at, &found)| {
            let pairs = a[at / n * k..][..k].iter().zip(&weights[at % n * k..]);
            let products = pairs.map(|(left, &right)| left.to_f64() * f64::from(right));
            let (sum, size) = products.fold((0.0, 0.0), |(sum, size), x| (sum + x, size + x.abs()));
            // Cooperative matrices take each weight as an f16, and may flush the smallest to zero.
            let tolerance = f16::EPSILON.to_f64() * size + f16::MIN_POSITIVE.to_f64() * k as f64;
            let is_near = (f64::from(found) - sum).abs() <= tolerance;
            (!is_near).then(|| format!("C[{}][{}] is {found}, not {sum}", at / n, at % n))
        }))
    }
}

impl Backend for VulkanUnderTest {
    fn max_work(&self) -> usize {
        if self.vulkan.device.adapter.is_software { SOFTWARE_WORK } else { usize::MAX }
    }

    fn another(&self) -> Result<Self> {
        VulkanUnderTest::open(self.ordinal, Some(self.tiles))
    }

    fn multiply<T: Input, O: Outcome<Sum = T::Sum>>(&self, call: Call<T, O>) -> Result<()> {
        let Call { a, b, c, epilogue, .. } = call;
        let device = &self.vulkan.device;
        let (left, right) = (device.upload(a.buffer)?, device.upload(b.buffer)?);
        let output = device.upload(c.buffer)?;
        let bias = epilogue.bias.map(|bias| device.upload(bias)).transpose()?;
        let bias = bias.as_ref().map(|bias| DeviceSlice::new(bias, 0));
        // Checking touches no memory, so after a refusal there is nothing to copy back.
        let product = self.vulkan.product::<T, O>(
            self.tiles,
            [
                DeviceMatrix::new(&left, a.start, a.layout),
                DeviceMatrix::new(&right, b.start, b.layout),
            ],
            DeviceMatrix::new(&output, c.start, c.layout),
            epilogue.with_bias(bias.as_ref()),
        )?;
        self.vulkan.multiply(&product, c.buffer)
    }
}
