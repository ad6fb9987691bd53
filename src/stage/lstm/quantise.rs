//! Rounds a float network to the integers of a quantised file.
//!
//! It uses only the operations that IEEE 754 defines exactly, so every machine gets the same file.

use std::f64::consts::LN_2;

use super::cell::{MAX_MULTIPLIER, MULTIPLIER_BITS, SUM_BITS, UNIT};
use super::float::Floats;
use super::network::{OUTPUT_SHIFT, UNIT_GROUP, multipliers_name};
use super::shape::{Part, Shape};
use super::tensors::Writer;
use crate::gemm::MAX_PAIR_SUM;

/// A logit has 512 to a bit, and a float's is in nats.
const LOGIT_SCALE: f64 = 512.0 / LN_2;
const SUM_SCALE: f64 = (1 << SUM_BITS) as f64;
/// The multiplier that makes a weight of 1 in a gate's row, or in the output layer's, worth one.
const GATE_MULTIPLIER: f64 = SUM_SCALE * (1 << MULTIPLIER_BITS) as f64 / UNIT as f64;
const OUTPUT_MULTIPLIER: f64 =
    LOGIT_SCALE * (1 << (OUTPUT_SHIFT + MULTIPLIER_BITS - 8)) as f64 / UNIT as f64;

pub(crate) fn quantise(floats: &Floats) -> Vec<u8> {
    let mut floats = padded(floats);
    let (shape, mut file) = (floats.shape, Writer::default());
    normalise_embedding(&mut floats);
    let embedding =
        floats[Part::Embedding].iter().map(|&value| to_byte(f64::from(value) * f64::from(UNIT)));
    file.add(&Part::Embedding.name(), &[256, shape.embedding], &embedding.collect::<Vec<_>>());

    add_matrices(&mut file, &floats, &[Part::Input(0)], GATE_MULTIPLIER);
    add_matrices(&mut file, &floats, &[Part::Recurrent(0)], GATE_MULTIPLIER);
    for layer in 1..shape.layers {
        let parts = [Part::Input(layer), Part::Recurrent(layer)];
        add_matrices(&mut file, &floats, &parts, GATE_MULTIPLIER);
    }
    add_matrices(&mut file, &floats, &[Part::Output], OUTPUT_MULTIPLIER);

    let biases = (0..shape.layers).map(|layer| (Part::Bias(layer), SUM_SCALE));
    for (part, scale) in biases.chain([(Part::OutputBias, LOGIT_SCALE)]) {
        let words = floats[part].iter().map(|&bias| (f64::from(bias) * scale).round() as i16);
        file.add(&part.name(), &shape.dimensions(part), &words.collect::<Vec<_>>());
    }
    file.finish()
}

fn to_byte(value: f64) -> i8 {
    (value.round() as i8).max(-127)
}

fn largest<'a>(values: impl Iterator<Item = &'a f32>) -> f32 {
    values.fold(0.0, |largest, value| value.abs().max(largest))
}

fn largest_pair<'a>(values: impl Iterator<Item = &'a f32> + Clone) -> f64 {
    let pairs = values.clone().zip(values.skip(1)).step_by(2);
    pairs.fold(0.0, |largest, (&a, &b)| (f64::from(a) + f64::from(b)).abs().max(largest))
}

/// Adds matrices whose rows share their multipliers.
fn add_matrices(file: &mut Writer, floats: &Floats, parts: &[Part], one: f64) {
    let dimensions = floats.shape.dimensions(parts[0]);
    // Only these are multiplied at every step, so only their speed matters.
    let is_bounded = matches!(parts, [.., Part::Recurrent(_)]);
    let multiplier = |row: usize| {
        let values =
            || parts.iter().flat_map(|&part| &floats[part][row * dimensions[1]..][..dimensions[1]]);
        let mut least = f64::from(largest(values())) * one / 127.0;
        if is_bounded {
            // Rounding may add one to a pair.
            least = least.max(largest_pair(values()) * one / f64::from(MAX_PAIR_SUM - 1));
        }
        (least.ceil() as i32).clamp(1, MAX_MULTIPLIER)
    };
    let multipliers: Vec<i32> = (0..dimensions[0]).map(multiplier).collect();
    for &part in parts {
        let rows = floats[part].chunks(dimensions[1]).zip(&multipliers);
        let bytes = rows.flat_map(|(row, &multiplier)| {
            row.iter().map(move |&weight| to_byte(f64::from(weight) * one / f64::from(multiplier)))
        });
        file.add(&part.name(), &dimensions, &bytes.collect::<Vec<_>>());
    }
    file.add(&multipliers_name(parts[0]), &dimensions[..1], &multipliers);
}

/// Scales each column of the embedding to reach 1, and the weights that read it the other way.
fn normalise_embedding(floats: &mut Floats) {
    let width = floats.shape.embedding;
    for column in 0..width {
        let size = largest(floats[Part::Embedding].iter().skip(column).step_by(width)).max(1e-6);
        floats[Part::Embedding].iter_mut().skip(column).step_by(width).for_each(|it| *it /= size);
        floats[Part::Input(0)].iter_mut().skip(column).step_by(width).for_each(|it| *it *= size);
    }
}

/// The same function with a whole number of unit groups. A unit with no weights always gives zero.
fn padded(floats: &Floats) -> Floats {
    let (old, new) = (floats.shape.hidden, floats.shape.hidden.next_multiple_of(UNIT_GROUP));
    let mut padded = Floats::zeros(Shape { hidden: new, ..floats.shape });
    for part in floats.shape.parts() {
        let (rows_are_units, columns_are_units) = match part {
            Part::Embedding | Part::OutputBias => (false, false),
            Part::Output => (false, true),
            Part::Input(0) | Part::Bias(_) => (true, false),
            Part::Input(_) | Part::Recurrent(_) => (true, true),
        };
        let moved = |index, is_unit| if is_unit { index / old * new + index % old } else { index };
        let [from, to] =
            [floats.shape, padded.shape].map(|it| it.dimensions(part).get(1).map_or(1, |&n| n));
        for (index, &value) in floats[part].iter().enumerate() {
            let (row, column) =
                (moved(index / from, rows_are_units), moved(index % from, columns_are_units));
            padded[part][row * to + column] = value;
        }
    }
    padded
}

#[cfg(test)]
mod tests {
    use super::super::{Lstm, Network, Reader};
    use super::*;

    #[test]
    fn quantised_and_baked_gates_reach_the_bound_and_keep_to_it() {
        let (mut floats, mut rng) = (Floats::zeros(Shape::TRAINED), fastrand::Rng::with_seed(1));
        for part in Shape::TRAINED.parts() {
            floats[part].fill_with(|| rng.f32() - 0.5);
        }
        let quantised = Network::read(&Reader::new(&quantise(&floats)).unwrap()).unwrap();
        for layer in quantised.layers.iter().chain(&Lstm::baked().network().layers) {
            let sums = layer.weights.chunks(2).map(|it| i16::from(it[0]) + i16::from(it[1]));
            let largest = sums.map(i16::abs).max().unwrap();
            assert!((MAX_PAIR_SUM - 1..=MAX_PAIR_SUM).contains(&largest), "{largest}");
        }
    }
}
