//! The int8 network: what its file holds, and the form in which coders run it.

use trex_base::{Error, Isa, Result};
use xxhash_rust::xxh3::Xxh3;

use super::cell::{MAX_MULTIPLIER, rescale};
use super::shape::{Part, Shape};
use super::tensors::Reader;
use crate::gemm::{Cpu, Epilogue, Matrix, MatrixMut};
use crate::stage::tree::NODES;

/// The hidden size is a multiple of this, so that no kernel has a ragged edge.
pub(crate) const UNIT_GROUP: usize = 32;
/// The output layer's products have this many more fractional bits than its logits.
pub(crate) const OUTPUT_SHIFT: u32 = 10;

/// The tensor with a multiplier for each row of `part`. A later layer's two matrices share one.
pub(super) fn multipliers_name(part: Part) -> String {
    let owner = match part {
        Part::Input(layer @ 1..) => Part::Recurrent(layer),
        _ => part,
    };
    format!("{}_scale", owner.name())
}

pub(crate) struct Layer {
    /// A row for each gate of each unit, gate after gate. It reads the new outputs of the layer
    /// below, if there is one, and then this layer's old ones.
    pub weights: Vec<i8>,
    pub multipliers: Vec<i32>,
    /// What is added to each row's sum. The first layer has a set for each byte, in which the
    /// byte's embedding is already projected.
    pub offsets: Vec<i16>,
}

pub(crate) struct Network {
    pub shape: Shape,
    pub layers: Vec<Layer>,
    /// What the output layer starts from: a row for each node.
    pub output: Vec<i16>,
    /// In the units of a logit.
    pub output_biases: Vec<i16>,
}

impl Network {
    /// Reads a quantised file.
    pub fn read(file: &Reader) -> Result<Network> {
        let shape = file.shape()?;
        if !shape.hidden.is_multiple_of(UNIT_GROUP) {
            let reason = format!("an int8 LSTM's hidden size must be a multiple of {UNIT_GROUP}");
            return Err(Error::BadWeights(reason));
        }
        let (weights, multipliers) =
            (matrix(file, shape, Part::Output)?, multipliers(file, shape, Part::Output)?);
        let rows = weights.chunks(shape.features()).zip(multipliers);
        let output = rows.flat_map(|(row, multiplier)| {
            row.iter().map(move |&weight| saturate(rescale(i32::from(weight) << 8, multiplier)))
        });
        Ok(Network {
            shape,
            layers: (0..shape.layers)
                .map(|layer| Layer::read(file, shape, layer))
                .collect::<Result<_>>()?,
            output: output.collect(),
            output_biases: file.get(&Part::OutputBias.name(), &[NODES])?,
        })
    }

    /// A hash of every number that decides a prediction.
    pub fn hash(&self) -> u64 {
        let Shape { hidden, layers, read_layers, .. } = self.shape;
        let mut hasher = Xxh3::new();
        let mut add = |bytes: Vec<u8>| hasher.update(&bytes);
        let words = |words: &[i16]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        add(words(&[hidden, layers, read_layers].map(|size| size as i16)));
        for layer in &self.layers {
            add(bytemuck::cast_slice(&layer.weights).to_vec());
            add(layer.multipliers.iter().flat_map(|word| word.to_le_bytes()).collect());
            add(words(&layer.offsets));
        }
        add(words(&self.output));
        add(words(&self.output_biases));
        hasher.digest()
    }
}

impl Layer {
    fn read(file: &Reader, shape: Shape, layer: usize) -> Result<Layer> {
        let (input, recurrent) = (Part::Input(layer), Part::Recurrent(layer));
        let (of_input, mut weights) =
            (matrix(file, shape, input)?, matrix(file, shape, recurrent)?);
        let rows = shape.gate_rows();
        let mut offsets: Vec<i16> = file.get(&Part::Bias(layer).name(), &[rows])?;
        if layer == 0 {
            let (embedding, mut products) =
                (matrix(file, shape, Part::Embedding)?, vec![0; 256 * rows]);
            Cpu::new(Isa::detect().unwrap_or(Isa::Scalar)).multiply(
                Matrix::new(&embedding, 256, shape.embedding),
                Matrix::new(&of_input, rows, shape.embedding).t(),
                MatrixMut::new(&mut products, 256, rows),
                Epilogue::STORE,
            )?;
            let of_rows = multipliers(file, shape, input)?.into_iter().zip(offsets).cycle();
            let sums = products.into_iter().zip(of_rows);
            offsets = sums
                .map(|(product, (multiplier, bias))| {
                    saturate(rescale(product, multiplier) + i32::from(bias))
                })
                .collect();
        } else {
            let halves = of_input.chunks(shape.hidden).zip(weights.chunks(shape.hidden));
            weights = halves.flat_map(|(left, right)| left.iter().chain(right)).copied().collect();
        }
        Ok(Layer { weights, multipliers: multipliers(file, shape, recurrent)?, offsets })
    }
}

fn matrix(file: &Reader, shape: Shape, part: Part) -> Result<Vec<i8>> {
    file.get(&part.name(), &shape.dimensions(part))
}

fn multipliers(file: &Reader, shape: Shape, part: Part) -> Result<Vec<i32>> {
    let name = multipliers_name(part);
    let multipliers = file.get(&name, &shape.dimensions(part)[..1])?;
    if !multipliers.iter().all(|multiplier| (0..=MAX_MULTIPLIER).contains(multiplier)) {
        return Err(Error::BadWeights(format!("{name} must be from 0 to {MAX_MULTIPLIER}")));
    }
    Ok(multipliers)
}

fn saturate(value: i32) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
