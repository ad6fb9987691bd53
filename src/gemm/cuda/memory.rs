//! Typed arrays in device memory, and views of them.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use trex_base::Result;

use crate::device::cuda::{Buffer, Device};
use crate::gemm::layout::Layout;
use crate::gemm::problem::{Operand, invalid};

/// Elements that a device owns, all of them initialised.
pub struct DeviceArray<T> {
    buffer: Buffer,
    element: PhantomData<T>,
}

impl<T: Pod> DeviceArray<T> {
    pub(super) fn new(device: &Device, values: &[T]) -> Result<Self> {
        let buffer = device.allocate(size_of_val(values))?;
        if !values.is_empty() {
            buffer.upload(0, values)?;
        }
        Ok(DeviceArray { buffer, element: PhantomData })
    }

    pub fn len(&self) -> usize {
        self.buffer.len() / size_of::<T>()
    }

    /// The elements, once the products asked for so far have finished.
    pub fn download(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len()];
        if !values.is_empty() {
            self.buffer.download(0, &mut values)?;
        }
        Ok(values)
    }

    /// Some of the elements.
    pub fn slice(&self, range: Range<usize>) -> Result<DeviceSlice<'_, T>> {
        let len = self.len();
        if range.start > range.end || range.end > len {
            return Err(invalid(format_args!("{range:?} is not within an array of {len}")));
        }
        Ok(DeviceSlice { array: self, start: range.start, len: range.len() })
    }
}

/// Adjacent elements of a [`DeviceArray`].
#[derive(Clone, Copy)]
pub struct DeviceSlice<'a, T> {
    array: &'a DeviceArray<T>,
    start: usize,
    len: usize,
}

impl<T> DeviceSlice<'_, T> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn address(&self) -> u64 {
        self.array.buffer.address() + (self.start * size_of::<T>()) as u64
    }

    /// The addresses of the first `count` elements, provided that `device` owns them.
    pub(super) fn place_on(&self, device: &Device, count: usize, name: &str) -> Result<Range<u64>> {
        if !device.owns(&self.array.buffer) {
            return Err(invalid(format_args!("{name} belongs to another device or stream")));
        }
        Ok(self.address()..self.address() + (count * size_of::<T>()) as u64)
    }
}

/// A matrix, or a batch, at the start of a slice. Making one checks nothing: a product does that.
#[derive(Clone, Copy)]
pub struct DeviceMatrix<'a, T> {
    pub data: DeviceSlice<'a, T>,
    pub layout: Layout,
}

impl<T> DeviceMatrix<'_, T> {
    pub(super) fn operand(&self) -> Operand {
        Operand { layout: self.layout, len: self.data.len }
    }

    /// The addresses from its first element to its last, provided that `device` owns them.
    pub(super) fn place_on(&self, device: &Device, name: &str) -> Result<Range<u64>> {
        self.data.place_on(device, self.layout.span().unwrap_or(self.data.len), name)
    }
}
