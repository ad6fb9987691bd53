//! LSTM weights: reading them, and training them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use trex::{Error, Lstm, LstmTrainer, Options, compress, decompress_with};
use trex_inputs::text;

type Tensors = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// What PyTorch saves of a model of two layers of 20 units.
fn tensors(seed: u64) -> Tensors {
    let mut shapes = vec![
        ("embedding.weight".to_owned(), vec![256, 6]),
        ("output.weight".into(), vec![255, 20]),
        ("output.bias".into(), vec![255]),
    ];
    for (layer, inputs) in [6, 20].into_iter().enumerate() {
        shapes.push((format!("lstm.weight_ih_l{layer}"), vec![80, inputs]));
        shapes.push((format!("lstm.weight_hh_l{layer}"), vec![80, 20]));
        shapes.extend(["ih", "hh"].map(|it| (format!("lstm.bias_{it}_l{layer}"), vec![80])));
    }
    let mut random = fastrand::Rng::with_seed(seed);
    let fill = |(name, shape): (String, Vec<usize>)| {
        let values =
            (0..shape.iter().product()).map(|_| f32::from(random.i8(..)) / 128.0).collect();
        (name, (shape, values))
    };
    shapes.into_iter().map(fill).collect()
}

fn save(tensors: &Tensors, dtype: Dtype) -> Vec<u8> {
    let encode = |value: &f32| match dtype {
        Dtype::F16 => half::f16::from_f32(*value).to_le_bytes().to_vec(),
        Dtype::BF16 => half::bf16::from_f32(*value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let data: Vec<Vec<u8>> =
        tensors.values().map(|it| it.1.iter().flat_map(encode).collect()).collect();
    let views = tensors.iter().zip(&data).map(|((name, (shape, _)), data)| {
        (name, TensorView::new(dtype, shape.clone(), data).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

pub fn small_floats(seed: u64) -> Vec<u8> {
    save(&tensors(seed), Dtype::F32)
}

pub fn small_lstm(seed: u64) -> Lstm {
    Lstm::from_bytes(&small_floats(seed)).unwrap()
}

#[test]
fn the_baked_weights_are_small_and_are_those_that_were_released() {
    assert!(Lstm::baked().as_bytes().len() <= 600_000);
    assert_eq!(format!("{:08x}", Lstm::baked().id()), "87303c29");
}

#[test]
fn floats_of_any_width_and_their_int8_file_are_the_same_weights() {
    let lstm = small_lstm(1);
    for file in
        [save(&tensors(1), Dtype::F16), save(&tensors(1), Dtype::BF16), lstm.as_bytes().into()]
    {
        assert_eq!(Lstm::read(&file[..]).unwrap().id(), lstm.id());
    }
    let mut swapped = tensors(1);
    let [first, second] = ["lstm.bias_ih_l1", "lstm.bias_hh_l1"].map(|it| swapped[it].clone());
    swapped.insert("lstm.bias_hh_l1".into(), first);
    assert_ne!(Lstm::from_bytes(&save(&swapped, Dtype::F32)).unwrap().id(), lstm.id());
    swapped.insert("lstm.bias_ih_l1".into(), second);
    assert_eq!(Lstm::from_bytes(&save(&swapped, Dtype::F32)).unwrap().id(), lstm.id());
}

#[test]
fn files_that_are_not_such_a_network_are_refused_with_the_reason() {
    let with = |name: &str, shape: &[usize], value: f32| {
        let mut tensors = tensors(1);
        tensors.insert(name.into(), (shape.into(), vec![value; shape.iter().product()]));
        save(&tensors, Dtype::F32)
    };
    let (whole, mut lacking) = (small_floats(1), tensors(1));
    lacking.remove("lstm.weight_ih_l1");
    for (file, words) in [
        (Vec::new(), "safetensors"),
        (whole[..whole.len() - 1].to_vec(), "safetensors"),
        (save(&lacking, Dtype::F32), "lstm.weight_ih_l1 is missing"),
        (with("output.weight", &[256, 20], 0.0), "255 nodes"),
        (with("output.weight", &[255, 30], 0.0), "whole layers"),
        (with("output.bias", &[255], f32::NAN), "not finite"),
        (with("lstm.bias_hh_l0", &[81], 0.0), "must be"),
        (with("lstm.weight_hh_l0", &[0, 1 << 40], 0.0), "512 units"),
        (with("lstm.weight_hh_l0_reverse", &[80, 20], 0.0), "bidirectional"),
    ] {
        let error = Lstm::from_bytes(&file).unwrap_err();
        assert!(matches!(&error, Error::BadWeights(it) if it.contains(words)), "{error}");
    }
    assert!(matches!(Lstm::read(std::io::repeat(0)), Err(Error::BadWeights(_))));
}

#[test]
fn any_finite_weights_round_trip() {
    let content = text(300, 1);
    for factor in [0.0, 1e-40, 100.0, f32::MAX] {
        let mut tensors = tensors(3);
        tensors.values_mut().flat_map(|it| &mut it.1).for_each(|value| *value *= factor);
        let lstm = Lstm::from_bytes(&save(&tensors, Dtype::F32)).unwrap();
        let options = Options::new().stage(lstm);
        let archive = compress(&content, &options).unwrap();
        assert!(archive.len() < content.len());
        assert!(decompress_with(&archive, &options).unwrap() == content);
    }
}

fn trainer(steps: u64, seed: u64) -> LstmTrainer {
    let mut trainer = LstmTrainer::new().bytes(steps * 6_000);
    trainer.add(&text(20_000, seed)[..]).unwrap();
    trainer
}

/// The weights, and the last checkpoint.
fn run(trainer: LstmTrainer) -> (trex::TrainedLstm, Vec<u8>) {
    let saved = Arc::new(Mutex::new(Vec::new()));
    let place = saved.clone();
    let save = move |checkpoint: &[u8]| {
        *place.lock().unwrap() = checkpoint.to_vec();
        Ok(())
    };
    let trained = trainer.on_checkpoint(save).finish().unwrap();
    (trained, saved.lock().unwrap().clone())
}

#[test]
fn training_learns_and_int8_costs_little() {
    let (trained, checkpoint) = run(trainer(40, 1));
    assert!(trained.float_bits < 4.0, "{trained:?}");
    assert!((trained.int8_bits - trained.float_bits).abs() < 0.03, "{trained:?}");
    assert!(matches!(Lstm::from_bytes(&checkpoint), Err(Error::BadWeights(_))));
    let file = SafeTensors::deserialize(&checkpoint).unwrap();
    assert_eq!(file.tensor("lstm.weight_hh_l1").unwrap().shape(), [768, 192]);
}

#[test]
fn neither_threads_nor_resuming_change_the_weights() {
    // The rate does not yet depend on the length of the run while it warms up.
    let (early, checkpoint) = run(trainer(1, 1).threads(2));
    let (whole, _) = run(trainer(3, 1).threads(1));
    let (resumed, _) = run(trainer(3, 1).threads(3).resume(checkpoint.clone()));
    assert!(whole.lstm.as_bytes() == resumed.lstm.as_bytes());
    assert_ne!(early.lstm.id(), whole.lstm.id());
    for trainer in [trainer(3, 2).resume(checkpoint), trainer(3, 1).resume(small_floats(1))] {
        assert!(matches!(trainer.finish(), Err(Error::BadWeights(_))));
    }
}
