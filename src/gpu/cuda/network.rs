//! An LSTM's weights on the device, in the order in which `kernels/lstm/cells.cuh` reads them.

use bytemuck::cast_slice;
use trex_base::{Result, zeroed};

use super::abi::{TILE_UNITS, WARP};
use super::arena::upload_parts;
use crate::device::cuda::{Buffer, Device};
use crate::stage::lstm::cell::{SUM_LIMIT, sigmoid};
use crate::stage::lstm::shape::GATES;
use crate::stage::lstm::{Network, Shape};

/// One allocation that no kernel writes to, and the addresses of its parts.
pub struct DeviceNetwork {
    buffer: Buffer,
    pub shape: Shape,
    pub weights: u64,
    pub multipliers: u64,
    pub offsets: u64,
    pub sigmoid: u64,
    /// What each block's output layer starts from.
    pub head: u64,
    pub head_biases: u64,
}

impl DeviceNetwork {
    pub fn upload(device: &Device, network: &Network) -> Result<DeviceNetwork> {
        let (shape, layers) = (network.shape, &network.layers);
        let weights = fragments(network)?;
        let multipliers = by_unit(shape, layers.iter().map(|layer| &layer.multipliers[..]))?;
        let offsets = by_unit(shape, layers.iter().map(|layer| &layer.offsets[..]))?;
        let sigmoid: Vec<_> = (-SUM_LIMIT..SUM_LIMIT).map(|sum| sigmoid(sum) as u16).collect();
        let parts: [&[u8]; 6] = [
            cast_slice(&weights),
            cast_slice(&multipliers),
            cast_slice(&offsets),
            cast_slice(&sigmoid),
            cast_slice(&network.output),
            cast_slice(&network.output_biases),
        ];
        let (buffer, [weights, multipliers, offsets, sigmoid, head, head_biases]) =
            upload_parts(device, parts, parts.len())?;
        Ok(DeviceNetwork {
            buffer,
            shape,
            weights,
            multipliers,
            offsets,
            sigmoid,
            head,
            head_biases,
        })
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.len() as u64
    }
}

/// The gates' weights in words of four: by layer, tile, product, thread and gate.
///
/// A thread loads eight neighbouring outputs at once, and spends them on two products.
fn fragments(network: &Network) -> Result<Vec<[i8; 4]>> {
    let hidden = network.shape.hidden;
    let mut words = zeroed(network.layers.iter().map(|layer| layer.weights.len() / 4).sum())?;
    let mut vectors = words.chunks_mut(GATES);
    for layer in &network.layers {
        let depth = layer.weights.len() / network.shape.gate_rows();
        let (source, _) = layer.weights.as_chunks();
        for first_unit in (0..hidden).step_by(TILE_UNITS) {
            for product in 0..depth / 16 {
                for (thread, vector) in (0..WARP).zip(&mut vectors) {
                    let unit = first_unit + thread / 4;
                    let word = product / 2 * 8 + thread % 4 * 2 + product % 2;
                    for (gate, place) in vector.iter_mut().enumerate() {
                        *place = source[(gate * hidden + unit) * depth / 4 + word];
                    }
                }
            }
        }
    }
    Ok(words)
}

/// Joins arrays of sets that have a value for each row, with each unit's gates put together.
fn by_unit<'a, T: bytemuck::Pod>(
    shape: Shape,
    arrays: impl Iterator<Item = &'a [T]> + Clone,
) -> Result<Vec<T>> {
    let mut joined = zeroed(arrays.clone().map(<[T]>::len).sum())?;
    let sets = arrays.flat_map(|array| array.chunks(shape.gate_rows()));
    for (to, from) in joined.chunks_mut(shape.gate_rows()).zip(sets) {
        for (index, place) in to.iter_mut().enumerate() {
            *place = from[index % GATES * shape.hidden + index / GATES];
        }
    }
    Ok(joined)
}
