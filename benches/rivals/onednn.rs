//! oneDNN 3's two int8 products: the matmul primitive, which can keep B packed, and `gemm`.
//!
//! A run makes a few dozen of its objects, and leaves them for the process's end to free.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use libloading::Library;

use super::inputs::Inputs;
use super::library::function;
use super::shape::{Form, Shape};

type Handle = *mut c_void;

// These come from dnnl_types.h.
const AVX512_CORE_VNNI: c_int = 0x67;
const CPU_ENGINE: c_int = 1;
const IN_ORDER: c_int = 1;
const S32: c_int = 4;
const S8: c_int = 5;
const ANY_FORMAT: c_int = 1;
const ROW_MAJOR: c_int = 3;
const WEIGHTS_FORMAT: c_int = 131;
const SOURCE: c_int = 1;
const DESTINATION: c_int = 17;
const WEIGHTS: c_int = 33;
const ALLOCATE: Handle = usize::MAX as Handle;
const NONE: Handle = null_mut();

#[repr(C)]
struct Argument(c_int, Handle);

type Execute = unsafe extern "C" fn(Handle, Handle, c_int, *const Argument) -> c_int;
type SetData = unsafe extern "C" fn(Handle, *mut i32) -> c_int;
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    a_form: c_char, b_form: c_char, offset_kind: c_char, m: i64, n: i64, k: i64, alpha: f32,
    a: *const i8, a_stride: i64, a_offset: i8, b: *const i8, b_stride: i64, b_offset: i8,
    beta: f32, c: *mut i32, c_stride: i64, c_offset: *const i32,
) -> c_int;

/// Calls a function that returns a status, and whose types are those of the arguments.
macro_rules! call {
    ($library:expr, $name:literal $(, $argument:expr)*) => {{
        let code: unsafe extern "C" fn($(call!(@type $argument)),*) -> c_int =
            function($library, $name)?;
        let status = code($($argument),*);
        ensure!(status == 0, "{} failed with status {status}", $name);
    }};
    (@type $argument:expr) => { _ };
}

/// Calls a function whose first argument receives a new object.
macro_rules! create {
    ($library:expr, $name:literal $(, $argument:expr)*) => {{
        let mut handle = NONE;
        call!($library, $name, &raw mut handle $(, $argument)*);
        handle
    }};
}

pub struct OneDnn {
    library: &'static Library,
    engine: Handle,
    stream: Handle,
    gemm: Gemm,
    version: [c_int; 3],
}

impl OneDnn {
    pub fn new(library: &'static Library) -> Result<OneDnn> {
        // SAFETY: the types are those of dnnl.h, and a version starts with three numbers.
        unsafe {
            call!(library, "dnnl_set_max_cpu_isa", AVX512_CORE_VNNI);
            let version: unsafe extern "C" fn() -> *const [c_int; 3] =
                function(library, "dnnl_version")?;
            let engine = create!(library, "dnnl_engine_create", CPU_ENGINE, 0usize);
            let stream = create!(library, "dnnl_stream_create", engine, IN_ORDER);
            let gemm = function(library, "dnnl_gemm_s8s8s32")?;
            Ok(OneDnn { library, engine, stream, gemm, version: *version() })
        }
    }

    pub fn description(&self) -> String {
        let [major, minor, patch] = self.version;
        format!(
            "oneDNN {major}.{minor}.{patch}, held to VNNI, with signed A and B. With B unpacked, the \
             faster of its matmul and its gemm counts"
        )
    }

    pub fn gemm(&self, inputs: &Inputs<i8>, c: &mut [i32]) {
        let Shape { m, k, n, form } = inputs.shape;
        assert!(form == Form::Nn && c.len() == m * n);
        let (a, b, c) = (inputs.a().data.as_ptr(), inputs.b().data.as_ptr(), c.as_mut_ptr());
        let [m, k, n] = [m, k, n].map(|len| len as i64);
        let (plain, fixed) = (b'N' as c_char, b'F' as c_char);
        // SAFETY: all three matrices have the shape's sizes.
        let status = unsafe {
            (self.gemm)(plain, plain, fixed, m, n, k, 1.0, a, k, 0, b, n, 0, 0.0, c, n, &0)
        };
        assert_eq!(status, 0);
    }

    /// Builds a primitive. If `packed`, B is first reordered into the format that it likes best.
    pub fn matmul(&self, inputs: &Inputs<i8>, packed: bool) -> Result<impl FnMut(&mut [i32])> {
        let OneDnn { library, engine, stream, .. } = *self;
        let Shape { m, k, n, form } = inputs.shape;
        assert!(form == Form::Nn);
        // SAFETY: the types are those of dnnl.h. The inputs outlive the closure, and are only read.
        unsafe {
            let describe = |rows: usize, cols: usize, element: c_int, format: c_int| {
                let mut sizes = [0i64; 12];
                (sizes[0], sizes[1]) = (rows as i64, cols as i64);
                let sizes = sizes.as_ptr();
                Ok(create!(library, "dnnl_memory_desc_create_with_tag", 2, sizes, element, format))
            };
            let memory = |format: Handle, data: Handle| {
                Ok(create!(library, "dnnl_memory_create", format, engine, data))
            };
            let execute: Execute = function(library, "dnnl_primitive_execute")?;
            let set_data: SetData = function(library, "dnnl_memory_set_data_handle")?;

            let (a_format, b_format) =
                (describe(m, k, S8, ROW_MAJOR)?, describe(k, n, S8, ROW_MAJOR)?);
            let c_format = describe(m, n, S32, ROW_MAJOR)?;
            let wanted = if packed { describe(k, n, S8, ANY_FORMAT)? } else { b_format };
            let plan = create!(
                library,
                "dnnl_matmul_primitive_desc_create",
                engine,
                a_format,
                wanted,
                NONE,
                c_format,
                NONE
            );
            let a = memory(a_format, inputs.a().data.as_ptr() as Handle)?;
            let mut b = memory(b_format, inputs.b().data.as_ptr() as Handle)?;
            let c = memory(c_format, NONE)?;
            if packed {
                let query: unsafe extern "C" fn(Handle, c_int, c_int) -> Handle =
                    function(library, "dnnl_primitive_desc_query_md")?;
                let (loose, format) = (b, query(plan, WEIGHTS_FORMAT, 0));
                b = memory(format, ALLOCATE)?;
                let reorder = create!(
                    library,
                    "dnnl_reorder_primitive_desc_create",
                    b_format,
                    engine,
                    format,
                    engine,
                    NONE
                );
                let reorder = create!(library, "dnnl_primitive_create", reorder);
                let arguments = [Argument(SOURCE, loose), Argument(DESTINATION, b)];
                ensure!(execute(reorder, stream, 2, arguments.as_ptr()) == 0, "it cannot pack B");
            }
            let matmul = create!(library, "dnnl_primitive_create", plan);
            let arguments = [Argument(SOURCE, a), Argument(WEIGHTS, b), Argument(DESTINATION, c)];
            Ok(move |out: &mut [i32]| {
                assert!(out.len() == m * n && set_data(c, out.as_mut_ptr()) == 0);
                assert_eq!(execute(matmul, stream, 3, arguments.as_ptr()), 0);
            })
        }
    }
}
