//! The matrices that rivals multiply, and trex as one of them.

use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;
use trex::internal::gemm::{Cpu, Encode, Epilogue, Finish, Matrix, MatrixMut};

use super::shape::{Form, Shape, aligned};
use super::timing::Rival;

/// A and B, of whole numbers from -127 to 127.
pub struct Inputs<T> {
    pub shape: Shape,
    a: MmapMut,
    b: MmapMut,
    element: PhantomData<T>,
}

impl<T: Encode<Sum: Finish> + From<i8>> Inputs<T> {
    pub fn new(shape: Shape) -> Inputs<T> {
        let mut rng = fastrand::Rng::with_seed(1);
        let [a, b] = [shape.m * shape.k, shape.k * shape.n].map(|len| {
            let mut bytes = aligned(len * size_of::<T>());
            cast_slice_mut(&mut bytes).fill_with(|| T::from(rng.i8(-127..)));
            bytes
        });
        Inputs { shape, a, b, element: PhantomData }
    }

    pub fn a(&self) -> Matrix<'_, T> {
        let (Shape { m, k, form, .. }, a) = (self.shape, cast_slice(&self.a));
        if form == Form::Tn { Matrix::new(a, k, m).t() } else { Matrix::new(a, m, k) }
    }

    pub fn b(&self) -> Matrix<'_, T> {
        let (Shape { k, n, form, .. }, b) = (self.shape, cast_slice(&self.b));
        if form == Form::Nt { Matrix::new(b, n, k).t() } else { Matrix::new(b, k, n) }
    }

    /// trex, packing B in every call.
    pub fn loose(&self, cpu: Cpu) -> Rival<'_> {
        let (Shape { m, n, .. }, a, b) = (self.shape, self.a(), self.b());
        Rival::new(self.shape, move |c: &mut [T::Sum]| {
            cpu.multiply(a, b, MatrixMut::new(c, m, n), Epilogue::STORE).unwrap();
        })
    }

    /// trex, with B packed beforehand.
    pub fn packed(&self, cpu: Cpu) -> Rival<'_> {
        let (Shape { m, n, .. }, a, b) = (self.shape, self.a(), cpu.pack(self.b()).unwrap());
        Rival::new(self.shape, move |c: &mut [T::Sum]| {
            cpu.multiply_packed(a, &b, MatrixMut::new(c, m, n), Epilogue::STORE).unwrap();
        })
    }
}

impl Inputs<i8> {
    /// With B halved, which brings it within the bound that quantised weights keep to.
    pub fn bounded(mut self) -> Inputs<i8> {
        cast_slice_mut::<_, i8>(&mut self.b).iter_mut().for_each(|value| *value /= 2);
        self
    }
}
