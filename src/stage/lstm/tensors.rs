//! Reading and writing named tensors, in the safetensors format.

use bytemuck::Pod;
use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use trex_base::{Error, Result};

use super::shape::{Part, Shape};
use crate::stage::tree::NODES;

/// A number that a tensor can hold.
pub(crate) trait Element: Pod {
    const TYPE: Dtype;
}

macro_rules! elements {
    ($($element:ty: $type:ident),*) => {$(
        impl Element for $element {
            const TYPE: Dtype = Dtype::$type;
        }
    )*};
}
elements!(i8: I8, i16: I16, i32: I32, u64: U64, f16: F16, bf16: BF16, f32: F32);

/// Turns the file's little-endian numbers into the machine's, or back.
fn swap_if_big_endian<T>(mut bytes: Vec<u8>) -> Vec<u8> {
    if cfg!(target_endian = "big") {
        bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
    }
    bytes
}

pub(crate) struct Reader<'a>(SafeTensors<'a>);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Reader<'a>> {
        // The parser's own message may quote the file, which can hold anything.
        let refuse = |_| Error::BadWeights("this is not a whole safetensors file".into());
        SafeTensors::deserialize(bytes).map(Reader).map_err(refuse)
    }

    fn view(&self, name: &str) -> Result<TensorView<'a>> {
        self.0.tensor(name).map_err(|_| Error::BadWeights(format!("{name} is missing")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.view(name).is_ok()
    }

    pub fn holds<T: Element>(&self, name: &str) -> bool {
        self.view(name).is_ok_and(|view| view.dtype() == T::TYPE)
    }

    pub fn get<T: Element>(&self, name: &str, dimensions: &[usize]) -> Result<Vec<T>> {
        let view = self.view(name)?;
        if (view.dtype(), view.shape()) != (T::TYPE, dimensions) {
            let found = (view.dtype(), &view.shape()[..view.shape().len().min(4)]);
            let wanted = (T::TYPE, dimensions);
            return Err(Error::BadWeights(format!("{name} is {found:?}, and must be {wanted:?}")));
        }
        Ok(bytemuck::pod_collect_to_vec(&swap_if_big_endian::<T>(view.data().to_vec())))
    }

    /// A tensor of finite f32, f16 or bf16.
    pub fn floats(&self, name: &str, dimensions: &[usize]) -> Result<Vec<f32>> {
        let values: Vec<f32> = match self.view(name)?.dtype() {
            Dtype::F16 => self.get(name, dimensions)?.into_iter().map(f16::to_f32).collect(),
            Dtype::BF16 => self.get(name, dimensions)?.into_iter().map(bf16::to_f32).collect(),
            _ => self.get(name, dimensions)?,
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::BadWeights(format!("{name} holds a number that is not finite")));
        }
        Ok(values)
    }

    /// The shape of the network in the file, which is within the limits.
    pub fn shape(&self) -> Result<Shape> {
        let refuse = |reason: String| Err(Error::BadWeights(reason));
        let matrix = |part: Part| match *self.view(&part.name())?.shape() {
            [rows, columns] => Ok((rows, columns)),
            _ => Err(Error::BadWeights(format!("{} is not a matrix", part.name()))),
        };
        let (embedding, hidden) = (matrix(Part::Embedding)?.1, matrix(Part::Recurrent(0))?.1);
        let (outputs, features) = matrix(Part::Output)?;
        let has_layer = |&layer: &usize| self.has(&Part::Recurrent(layer).name());
        let layers = (0..=Shape::MAX_LAYERS).take_while(has_layer).count();
        let (most_layers, widest) = (Shape::MAX_LAYERS, Shape::MAX_WIDTH);
        if layers > most_layers || ![embedding, hidden].iter().all(|n| (1..=widest).contains(n)) {
            return refuse(format!("an LSTM has up to {most_layers} layers of {widest} units"));
        }
        if self.has("lstm.weight_hh_l0_reverse") || self.has("lstm.weight_hr_l0") {
            return refuse("the LSTM must be neither bidirectional nor projected".into());
        }
        if outputs != NODES {
            return refuse(format!(
                "output.weight has {outputs} rows, and needs one for each of the {NODES} nodes \
                 of a byte's binary tree"
            ));
        }
        if features % hidden != 0 || !(1..=layers).contains(&(features / hidden)) {
            return refuse("output.weight must read one or more whole layers".into());
        }
        Ok(Shape { embedding, hidden, layers, read_layers: features / hidden })
    }
}

#[derive(Default)]
pub(crate) struct Writer(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    pub fn add<T: Element>(&mut self, name: &str, dimensions: &[usize], values: &[T]) {
        let bytes = swap_if_big_endian::<T>(bytemuck::cast_slice(values).to_vec());
        self.0.push((name.into(), T::TYPE, dimensions.to_vec(), bytes));
    }

    pub fn finish(&self) -> Vec<u8> {
        let views = self.0.iter().map(|(name, element, dimensions, bytes)| {
            (name, TensorView::new(*element, dimensions.clone(), bytes).expect("the sizes agree"))
        });
        safetensors::serialize(views, None).expect("a few short names fit a header")
    }
}
