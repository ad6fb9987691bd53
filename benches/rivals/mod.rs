//! The rivals in the benchmark of matrix products: trex, OpenBLAS and oneDNN.

pub mod inputs;
#[allow(unsafe_code)]
mod library;
#[allow(unsafe_code)]
pub mod onednn;
#[allow(unsafe_code)]
pub mod openblas;
#[allow(unsafe_code)]
pub mod peers;
pub mod shape;
pub mod timing;
