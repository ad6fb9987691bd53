//! Views of matrices in host memory. Making one checks nothing: a product does that.

use super::layout::Layout;
use super::problem::Operand;

/// An input: one row-major matrix, its transpose, or a batch of either.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    pub data: &'a [T],
    pub layout: Layout,
}

impl<'a, T> Matrix<'a, T> {
    /// The `rows` × `cols` matrix at the start of `data`.
    pub fn new(data: &'a [T], rows: usize, cols: usize) -> Self {
        Matrix { data, layout: Layout::new(rows, cols) }
    }

    /// With this distance between stored rows.
    pub fn stride(self, stride: usize) -> Self {
        Matrix { layout: self.layout.stride(stride), ..self }
    }

    /// The transpose, in the same memory.
    pub fn t(self) -> Self {
        Matrix { layout: self.layout.t(), ..self }
    }

    /// What there is to check of it.
    pub fn operand(&self) -> Operand {
        Operand { layout: self.layout, len: self.data.len() }
    }
}

/// An output: one row-major matrix, or a batch.
#[derive(Debug)]
pub struct MatrixMut<'a, T> {
    pub data: &'a mut [T],
    pub layout: Layout,
}

impl<'a, T> MatrixMut<'a, T> {
    /// The `rows` × `cols` matrix at the start of `data`.
    pub fn new(data: &'a mut [T], rows: usize, cols: usize) -> Self {
        MatrixMut { data, layout: Layout::new(rows, cols) }
    }

    /// With this distance between rows. What lies between them is left alone.
    pub fn stride(self, stride: usize) -> Self {
        MatrixMut { layout: self.layout.stride(stride), ..self }
    }

    /// What there is to check of it.
    pub fn operand(&self) -> Operand {
        Operand { layout: self.layout, len: self.data.len() }
    }
}
