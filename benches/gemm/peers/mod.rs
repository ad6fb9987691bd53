//! Loads the peers at run time, so that building needs neither.

mod onednn;
mod openblas;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use libloading::Library;

use crate::gemm::Instructions;
pub use onednn::OneDnn;
pub use openblas::OpenBlas;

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

/// The library stays loaded to the end, which lets its functions be kept as plain pointers.
fn open(folder: Option<&Path>, name: &str) -> Result<&'static Library> {
    let path = folder.map_or_else(|| name.into(), |folder| folder.join(name));
    // SAFETY: loading runs the library's own set-up, which is what the user asked for.
    let library = unsafe { Library::new(&path) };
    Ok(Box::leak(Box::new(library.context("install it, or name its folder with --peers")?)))
}

/// # Safety
///
/// `F` is the type of the function.
unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type.
    Ok(*unsafe { library.get::<F>(name) }.with_context(|| format!("it lacks {name}"))?)
}
