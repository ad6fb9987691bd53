//! `trex._native`, which the Python package wraps. `_native.pyi` has its types.

mod distributed;
mod errors;
mod held;
mod options;
mod python_file;
mod streams;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::distributed::{
        Joiner, block_len, decode_block, encode_block, locate_blocks, write_all,
    };
    #[pymodule_export]
    use crate::held::Held;
    #[pymodule_export]
    use crate::options::Options;
    #[pymodule_export]
    use crate::streams::{Decoder, Encoder, check_appendable, compress, decompress};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
