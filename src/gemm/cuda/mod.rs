//! Products on a CUDA device, with the kernels of `kernels/gemm/gemm.cu`.

mod abi;
mod kernels;
mod memory;
mod product;
mod split;
mod suite;
#[cfg(test)]
mod tests;

pub use suite::check_cuda;
