//! Where the elements of a batch of matrices lie in a buffer.

/// A batch of row-major matrices, or of their transposes. Distances count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Rows as the product sees them, which is after any transposing.
    pub rows: usize,
    /// Columns as the product sees them.
    pub cols: usize,
    /// From one stored row to the next.
    pub stride: usize,
    /// Whether a stored row is a column.
    pub transposed: bool,
    /// How many matrices there are.
    pub batches: usize,
    /// From one matrix to the next. At 0, one matrix serves the whole batch.
    pub batch_stride: usize,
}

impl Layout {
    /// One matrix with no gaps.
    pub fn new(rows: usize, cols: usize) -> Layout {
        Layout { rows, cols, stride: cols, transposed: false, batches: 1, batch_stride: 0 }
    }

    /// With this distance between stored rows.
    pub fn stride(self, stride: usize) -> Layout {
        Layout { stride, ..self }
    }

    /// The transpose, in the same memory.
    pub fn t(self) -> Layout {
        Layout { rows: self.cols, cols: self.rows, transposed: !self.transposed, ..self }
    }

    /// `batches` such matrices, `batch_stride` apart.
    pub fn batched(self, batches: usize, batch_stride: usize) -> Layout {
        Layout { batches, batch_stride, ..self }
    }

    /// The rows and columns as they are stored.
    pub fn stored(&self) -> (usize, usize) {
        if self.transposed { (self.cols, self.rows) } else { (self.rows, self.cols) }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0 || self.batches == 0
    }

    /// Where an element lies. This cannot overflow for an element of a layout with a span.
    pub fn index(&self, batch: usize, row: usize, col: usize) -> usize {
        let (line, place) = if self.transposed { (col, row) } else { (row, col) };
        batch * self.batch_stride + line * self.stride + place
    }

    /// The least length of a buffer that holds every element, unless that overflows.
    pub fn span(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        let (lines, len) = self.stored();
        let matrix = (lines - 1).checked_mul(self.stride)?.checked_add(len)?;
        (self.batches - 1).checked_mul(self.batch_stride)?.checked_add(matrix)
    }

    /// Whether each matrix ends before the next begins.
    pub fn batches_follow(&self) -> bool {
        self.batches <= 1 || self.batched(1, 0).span().is_some_and(|one| one <= self.batch_stride)
    }

    /// Whether the matrices lie side by side, each in its own columns of the same stored rows.
    pub fn batches_interleave(&self) -> bool {
        let (_, len) = self.stored();
        let row = Layout::new(self.batches, len).stride(self.batch_stride).span();
        len <= self.batch_stride && row.is_some_and(|row| row <= self.stride)
    }
}
