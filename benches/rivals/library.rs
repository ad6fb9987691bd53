//! Opens a shared library, and finds its functions.

use std::path::Path;

use anyhow::{Context, Result};
use libloading::Library;

/// The library stays loaded to the end, which lets its functions be kept as plain pointers.
pub fn open(folder: Option<&Path>, name: &str) -> Result<&'static Library> {
    let path = folder.map_or_else(|| name.into(), |folder| folder.join(name));
    // SAFETY: loading runs the library's own set-up, which is what the user asked for.
    let library = unsafe { Library::new(&path) };
    Ok(Box::leak(Box::new(library.context("install it, or name its folder with --peers")?)))
}

/// # Safety
///
/// `F` is the type of the function.
pub unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type.
    Ok(*unsafe { library.get::<F>(name) }.with_context(|| format!("it lacks {name}"))?)
}
