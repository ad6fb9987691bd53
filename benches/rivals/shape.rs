//! The sizes of a product, and memory for its matrices.

use std::fmt;

use memmap2::MmapMut;

/// Which inputs are stored transposed.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Nn,
    Tn,
    Nt,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    pub form: Form,
}

impl Shape {
    pub const fn new(m: usize, k: usize, n: usize, form: Form) -> Shape {
        Shape { m, k, n, form }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let form = match self.form {
            Form::Nn => "",
            Form::Tn => " TN",
            Form::Nt => " NT",
        };
        write!(f, "{}×{}×{}{form}", self.m, self.k, self.n)
    }
}

/// Zeros that start on a page, so that the allocator favours no rival.
pub fn aligned(bytes: usize) -> MmapMut {
    MmapMut::map_anon(bytes).expect("there is memory for a matrix")
}
