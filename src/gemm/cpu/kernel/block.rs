//! The work of one call to a kernel: blocks of A and B, and where their sums go.

/// A block of A, as slivers of a tile's height.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    pub words: &'a [u32],
    /// What each row's sums start from, if B is raised quads.
    pub starts: &'a [u32],
    pub row_step: usize,
    pub step: usize,
    pub sliver_step: usize,
}

/// A block of B, as panels of a tile's width.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    pub words: &'a [u32],
    pub panel_step: usize,
    /// What each column's sums start from, if A is raised quads. Empty for zeros.
    pub starts: &'a [u32],
}

/// It is not empty.
pub struct BlockProduct<'a> {
    pub left: Left<'a>,
    pub right: Panels<'a>,
    pub out: &'a mut [u32],
    pub stride: usize,
    pub rows: usize,
    pub cols: usize,
    pub steps: usize,
    /// Whether the sums are added to `out`, rather than stored.
    pub add: bool,
}
