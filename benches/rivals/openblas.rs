//! OpenBLAS's `sgemm`.

use std::ffi::{CStr, c_char, c_int};

use anyhow::{Result, ensure};
use libloading::Library;

use super::inputs::Inputs;
use super::library::function;
use super::shape::Shape;

const ROW_MAJOR: c_int = 101;
const PLAIN: c_int = 111;
const TRANSPOSED: c_int = 112;

#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    order: c_int, a_form: c_int, b_form: c_int, m: c_int, n: c_int, k: c_int, alpha: f32,
    a: *const f32, a_stride: c_int, b: *const f32, b_stride: c_int,
    beta: f32, c: *mut f32, c_stride: c_int,
);

pub struct OpenBlas {
    sgemm: Sgemm,
    description: String,
}

impl OpenBlas {
    /// Fails unless it runs on one thread, and on the kernels for `core`.
    pub fn new(library: &'static Library, core: Option<&str>) -> Result<OpenBlas> {
        // SAFETY: the types are those of cblas.h, and the strings are the library's own.
        unsafe {
            let text = |name| -> Result<_> {
                let get = function::<unsafe extern "C" fn() -> *const c_char>(library, name)?;
                Ok(CStr::from_ptr(get()).to_string_lossy().into_owned())
            };
            let (config, kernels) = (text("openblas_get_config")?, text("openblas_get_corename")?);
            let matches = core.is_none_or(|core| core.eq_ignore_ascii_case(&kernels));
            ensure!(matches, "it runs its {kernels} kernels, which are not for these instructions");
            let threads: unsafe extern "C" fn() -> c_int =
                function(library, "openblas_get_num_threads")?;
            ensure!(threads() == 1, "it uses more than one thread");
            let version = config.split(' ').take(2).collect::<Vec<_>>().join(" ");
            let description = format!("{version}, on its {kernels} kernels");
            Ok(OpenBlas { sgemm: function(library, "cblas_sgemm")?, description })
        }
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn multiply(&self, inputs: &Inputs<f32>, c: &mut [f32]) {
        let Shape { m, k, n, .. } = inputs.shape;
        assert_eq!(c.len(), m * n);
        let [(a, a_form, a_stride), (b, b_form, b_stride)] =
            [inputs.a(), inputs.b()].map(|input| {
                let form = if input.layout.transposed { TRANSPOSED } else { PLAIN };
                (input.data.as_ptr(), form, input.layout.stride as c_int)
            });
        let ([m, k, n], c) = ([m, k, n].map(|len| len as c_int), c.as_mut_ptr());
        // SAFETY: all three matrices have the shape's sizes.
        unsafe {
            (self.sgemm)(
                ROW_MAJOR, a_form, b_form, m, n, k, 1.0, a, a_stride, b, b_stride, 0.0, c, n,
            );
        }
    }
}
