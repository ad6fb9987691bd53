//! A network's tensors as floats: what is trained, and what PyTorch saves.

use std::ops::{Index, IndexMut};

use trex_base::Result;

use super::shape::{Part, Shape};
use super::tensors::{Reader, Writer};
use crate::gemm::{Matrix, MatrixMut};

/// A float for each parameter: the weights themselves, or their gradients or momenta.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Floats {
    pub shape: Shape,
    tensors: Vec<Vec<f32>>,
}

impl Floats {
    pub fn zeros(shape: Shape) -> Floats {
        let zeros = |part| vec![0.0; shape.dimensions(part).iter().product()];
        Floats { shape, tensors: shape.parts().map(zeros).collect() }
    }

    /// Reads the tensors whose names start with `prefix`, and adds PyTorch's two biases together.
    pub fn read(file: &Reader, shape: Shape, prefix: &str) -> Result<Floats> {
        let mut floats = Floats::zeros(shape);
        for part in shape.parts() {
            let (name, dimensions) = (format!("{prefix}{}", part.name()), shape.dimensions(part));
            floats[part].copy_from_slice(&file.floats(&name, &dimensions)?);
            if let Part::Bias(_) = part {
                let second = file.floats(&second_bias(&name), &dimensions)?;
                floats[part].iter_mut().zip(second).for_each(|(bias, second)| *bias += second);
            }
        }
        Ok(floats)
    }

    pub fn write(&self, file: &mut Writer, prefix: &str) {
        for part in self.shape.parts() {
            let name = format!("{prefix}{}", part.name());
            let dimensions = self.shape.dimensions(part);
            if let Part::Bias(_) = part {
                file.add(&second_bias(&name), &dimensions, &vec![0.0f32; self[part].len()]);
            }
            file.add(&name, &dimensions, &self[part]);
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &f32> {
        self.tensors.iter().flatten()
    }

    pub fn matrix(&self, part: Part) -> Matrix<'_, f32> {
        let rows = self.shape.dimensions(part)[0];
        Matrix::new(&self[part], rows, self[part].len() / rows)
    }

    pub fn matrix_mut(&mut self, part: Part) -> MatrixMut<'_, f32> {
        let (rows, len) = (self.shape.dimensions(part)[0], self[part].len());
        MatrixMut::new(&mut self[part], rows, len / rows)
    }
}

fn second_bias(first: &str) -> String {
    first.replace("bias_ih", "bias_hh")
}

impl Index<Part> for Floats {
    type Output = [f32];

    fn index(&self, part: Part) -> &[f32] {
        &self.tensors[part.number()]
    }
}

impl IndexMut<Part> for Floats {
    fn index_mut(&mut self, part: Part) -> &mut [f32] {
        &mut self.tensors[part.number()]
    }
}
