//! Views of a device's buffers. Making one checks nothing: a product does that.

use std::marker::PhantomData;

use crate::device::vulkan::Buffer;
use crate::gemm::layout::Layout;
use crate::gemm::problem::Operand;

/// The elements of a buffer from `start` on.
#[derive(Clone, Copy)]
pub struct DeviceSlice<'a, T> {
    pub(super) buffer: &'a Buffer,
    pub(super) start: usize,
    element: PhantomData<T>,
}

impl<'a, T> DeviceSlice<'a, T> {
    pub fn new(buffer: &'a Buffer, start: usize) -> Self {
        DeviceSlice { buffer, start, element: PhantomData }
    }

    pub(super) fn len(&self) -> usize {
        (self.buffer.len() / size_of::<T>()).saturating_sub(self.start)
    }
}

/// A matrix, or a batch, that starts at an element of a buffer.
#[derive(Clone, Copy)]
pub struct DeviceMatrix<'a, T> {
    pub(super) data: DeviceSlice<'a, T>,
    layout: Layout,
}

impl<'a, T> DeviceMatrix<'a, T> {
    pub fn new(buffer: &'a Buffer, start: usize, layout: Layout) -> Self {
        DeviceMatrix { data: DeviceSlice::new(buffer, start), layout }
    }

    pub(super) fn source(&self) -> Source<'a> {
        let operand = Operand { layout: self.layout, len: self.data.len() };
        Source { buffer: self.data.buffer, start: self.data.start, operand }
    }
}

/// A matrix, whatever its type.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub buffer: &'a Buffer,
    pub start: usize,
    pub operand: Operand,
}
