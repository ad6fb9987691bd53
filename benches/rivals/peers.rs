//! Loads the peers at run time, so that building needs neither.

use std::path::Path;

use anyhow::{Result, anyhow};
use trex::internal::gemm::Instructions;

use super::library::open;
use super::onednn::OneDnn;
use super::openblas::OpenBlas;

/// Loads both, held to one thread and to the same instructions as ours. Call it before any thread
/// starts.
pub fn load(folder: Option<&Path>, set: Instructions) -> (Result<OpenBlas>, Result<OneDnn>) {
    // OpenBLAS goes by the CPU's model, and gives one that it does not know its oldest kernels.
    let core = match set {
        Instructions::Portable => None,
        Instructions::Avx2 => Some("Haswell"),
        Instructions::Avx512 | Instructions::Vnni => Some("SkylakeX"),
    };
    let threads = [("OPENBLAS_NUM_THREADS", "1"), ("OMP_NUM_THREADS", "1")];
    for (name, value) in threads.into_iter().chain(core.map(|core| ("OPENBLAS_CORETYPE", core))) {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(name, value) };
    }
    let onednn = match set {
        Instructions::Vnni => open(folder, "libdnnl.so.3").and_then(OneDnn::new),
        _ => Err(anyhow!("without VNNI its sums saturate")),
    };
    (open(folder, "libopenblas.so.0").and_then(|library| OpenBlas::new(library, core)), onednn)
}
