//! Tests a choice of tiles on one product, before the tuner times it.

use fastrand::Rng;
use trex_base::{Error, Isa, Result};

use crate::device::vulkan::Buffer;
use crate::gemm::vulkan::{DeviceMatrix, Tiles, Vulkan};
use crate::gemm::{Cpu, Epilogue, Layout, Matrix, MatrixMut};

/// M × K × N: ragged, and beyond one patch and one step of any tiles on 16 × 16 matrices.
const SHAPE: [usize; 3] = [131, 140, 261];

/// A product of the kind that the LSTM makes, over the whole range of int8.
pub struct ProductCheck {
    inputs: [Buffer; 2],
    /// C, with a row of poison after it.
    expected: Vec<i32>,
}

impl ProductCheck {
    const POISON: i32 = 0x5A5A_5A5A;

    /// The answer is one on which the CPU and the dot-product kernel agree.
    pub fn new(vulkan: &Vulkan, dot_products: Tiles) -> Result<ProductCheck> {
        let ([m, k, n], mut rng) = (SHAPE, Rng::with_seed(1));
        let [a, b] = [m, n].map(|lines| (0..lines * k).map(|_| rng.i8(..)).collect::<Vec<_>>());
        let mut expected = vec![ProductCheck::POISON; (m + 1) * n];
        let (left, right) = (Matrix::new(&a, m, k), Matrix::new(&b, n, k).t());
        let output = MatrixMut::new(&mut expected, m, n);
        Cpu::new(Isa::Scalar).multiply(left, right, output, Epilogue::STORE)?;
        let check = ProductCheck {
            inputs: [vulkan.device.upload(&a)?, vulkan.device.upload(&b)?],
            expected,
        };
        if !check.passes(vulkan, dot_products)? {
            return Err(Error::Device("its dot products differ from the CPU's".into()));
        }
        Ok(check)
    }

    pub fn passes(&self, vulkan: &Vulkan, tiles: Tiles) -> Result<bool> {
        let ([m, k, n], [a, b]) = (SHAPE, &self.inputs);
        let mut c = vec![ProductCheck::POISON; self.expected.len()];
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
