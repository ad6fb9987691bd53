//! The inputs that each target starts from. They are made afresh, so they follow the format.

use std::path::PathBuf;
use std::{env, fs};

use fastrand::Rng;
use safetensors::{Dtype, tensor::TensorView};
use trex_inputs::{machine_code, mixed, noise, text, varied};

use crate::{Case, SMALL_PRIOR, limited, train};

/// Writes seeds into the folder that `run.sh` names, before libFuzzer reads it.
///
/// A program of its own would need the library to be built a second time.
pub fn plant(make: fn() -> Vec<Vec<u8>>) {
    if let Some(folder) = env::var_os("TREX_FUZZ_SEEDS").map(PathBuf::from) {
        for (number, seed) in make().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}

/// Every level in both plans with each kind of prior, under assorted other options.
pub fn cases() -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(0);
    let case = |number: u8| {
        let mut choices = noise(Case::CHOICES, number.into());
        choices[0] = choices[0] & !7 | number & 7;
        choices[1] = choices[1] & !1 | number >> 3 & 1;
        choices[6] = number >> 4 | [0xFC, 0x0C].get(usize::from(number % 11)).unwrap_or(&0);
        let content = match number % 3 {
            // The shortest contents that earn alphabets, and the x86 transform.
            _ if number < 16 && number & 3 == 0 => varied(1_200, random.u64(..)),
            _ if number == 1 => machine_code(400, 2, random.u64(..)),
            0 => mixed(150, 60, random.u64(..)),
            1 => text(150, random.u64(..)),
            _ => b"one line\r\nand one more line\r\n".repeat(4),
        };
        [choices, content].concat()
    };
    (0..64).map(case).collect()
}

/// The archives of [`cases`].
pub fn archives() -> Vec<Vec<u8>> {
    let cases = cases().into_iter().map(|bytes| Case::read(&bytes).unwrap());
    cases.map(|case| trex::compress(&case.content, &case.options).unwrap()).collect()
}

/// Pairs of frames of every form, whole, padded, cut and nested. Few blocks need a coder.
pub fn streams() -> Vec<Vec<u8>> {
    let frame = |content: &[u8], block_size| {
        trex::compress(content, &limited().level(1).block_size(block_size)).unwrap()
    };
    let frames = [
        frame(b"", 1),
        frame(b"Hi", 2),
        frame(&[7; 900], 300),
        frame(&noise(40, 1), 8),
        frame(&text(200, 1), 100),
        frame(&frame(b"Hi!!", 2), 100),
    ];
    let mut streams = Vec::new();
    for first in &frames {
        streams.push([first, &[0; 9][..]].concat());
        for second in &frames {
            streams.push([&first[..], second].concat());
            streams.push([&first[..first.len() * 2 / 3], second].concat());
        }
    }
    streams
}

/// Prior files with and without weights, and one that has no sections.
pub fn priors() -> Vec<Vec<u8>> {
    let whole = SMALL_PRIOR.as_bytes();
    vec![whole.to_vec(), train(1 << 10).as_bytes().to_vec(), [&whole[..7], &[0; 8]].concat()]
}

/// The smallest network, of one unit, in floats and in int8.
pub fn weights() -> Vec<Vec<u8>> {
    let shapes: [(&str, &[usize]); 7] = [
        ("embedding.weight", &[256, 1]),
        ("output.weight", &[255, 1]),
        ("output.bias", &[255]),
        ("lstm.weight_ih_l0", &[4, 1]),
        ("lstm.weight_hh_l0", &[4, 1]),
        ("lstm.bias_ih_l0", &[4]),
        ("lstm.bias_hh_l0", &[4]),
    ];
    let data = (0..256).flat_map(|it| (it as f32 / 64.0 - 2.0).to_le_bytes()).collect::<Vec<_>>();
    let views = shapes.map(|(name, shape)| {
        let data = &data[..4 * shape.iter().product::<usize>()];
        (name, TensorView::new(Dtype::F32, shape.into(), data).unwrap())
    });
    let floats = safetensors::serialize(views, None).unwrap();
    vec![trex::Lstm::from_bytes(&floats).unwrap().as_bytes().to_vec(), floats]
}
