//! The back end on the first Vulkan device.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use half::f16;
use trex_base::Error;
use trex_base::Result;

use super::product::GRID_WIDTH;
use super::q4k::Q4kBlock;
use super::suite::VulkanUnderTest;
use super::*;
use crate::device::vulkan::{Adapter, MatrixShape};
use crate::gemm::element::Format;
use crate::gemm::epilogue::Epilogue;
use crate::gemm::layout::Layout;
use crate::gemm::suite::{Settings, run};

fn assert_refused<T>(result: Result<T>, words: &str) {
    let refusal = result.err().expect("it is refused");
    assert!(matches!(&refusal, Error::InvalidOption(why) if why.contains(words)), "{refusal}");
}

/// The self-test has the default tiles.
#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn lopsided_tiles_pass_the_suite() {
    let tiles =
        Tiles { matrices: true, subgroups: 2, tiles_m: 4, tiles_n: 1, k_step: 32, padding: false };
    let settings = Settings::from_env();
    let report = run(&VulkanUnderTest::open(0, Some(tiles)).unwrap(), settings);
    assert!(report.failures.is_empty(), "{}", report.failures.join("\n"));
    assert!(report.cases > settings.cases);
}

#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn more_workgroups_than_one_row_of_the_grid_holds_each_make_their_part() {
    let VulkanUnderTest { vulkan, tiles, .. } = VulkanUnderTest::open(0, None).unwrap();
    let tiles = Tiles { subgroups: 1, tiles_m: 1, tiles_n: 1, k_step: 32, ..tiles };
    let (batches, device) = (GRID_WIDTH + 2, &vulkan.device);
    let a: Vec<_> = (0..batches).map(|at| (at % 251) as i8).collect();
    let mut c = vec![7i32; batches + 1];
    let buffers =
        [device.upload(&a), device.upload(&[-3i8]), device.upload(&c)].map(Result::unwrap);
    let (one, each) = (Layout::new(1, 1), Layout::new(1, 1).batched(batches, 1));
    let inputs =
        [DeviceMatrix::<i8>::new(&buffers[0], 0, each), DeviceMatrix::new(&buffers[1], 0, one)];
    let output = DeviceMatrix::<i32>::new(&buffers[2], 0, each);
    vulkan
        .multiply(&vulkan.product(tiles, inputs, output, Epilogue::STORE).unwrap(), &mut c)
        .unwrap();
    assert!(c.into_iter().eq(a.iter().map(|&it| -3 * i32::from(it)).chain([7])));
}

#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn foreign_buffers_a_shared_c_and_broken_blocks_are_refused() {
    let [own, other] = [(); 2].map(|()| VulkanUnderTest::open(0, None).unwrap());
    let allocate = |on: &VulkanUnderTest| on.vulkan.device.allocate(1024).unwrap();
    let (input, output, foreign) = (allocate(&own), allocate(&own), allocate(&other));
    let product = |a, c| {
        let [a, c] = [a, c].map(|buffer| DeviceMatrix::<f32>::new(buffer, 0, Layout::new(2, 2)));
        own.vulkan.product(own.tiles, [a, a], c, Epilogue::STORE)
    };
    assert!(product(&input, &output).is_ok());
    assert_refused(product(&foreign, &output), "another device");
    assert_refused(product(&input, &input), "shares a buffer");
    for (k, n, words) in [(128, 1, "not whole"), (256, 8, "B spans")] {
        let a = DeviceMatrix::new(&input, 0, Layout::new(1, k));
        let c = DeviceMatrix::new(&output, 0, Layout::new(1, n));
        assert_refused(own.vulkan.q4k_product(own.tiles, (a, &input), c, Epilogue::STORE), words);
    }
    assert!(own.vulkan.device.allocate(own.vulkan.device.adapter.largest_buffer + 1).is_err());
}

#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn tiles_over_a_devices_limits_are_refused_and_its_default_never_is() {
    let mut adapter = Adapter::find(0).unwrap();
    // The least that Vulkan allows.
    (adapter.shared_bytes, adapter.most_threads) = (16 << 10, 128);
    for (size, [m, n, k]) in
        [(16, [8, 16, 32]), (32, [16, 16, 32]), (64, [16, 16, 16]), (128, [64, 64, 32])]
    {
        let shape = Some(MatrixShape { m, n, k });
        (adapter.subgroup_size, adapter.int8_matrices, adapter.f16_matrices) = (size, shape, shape);
        let space = Tiles::space(&adapter);
        let geometry = |config| Tiles::of(config).geometry(&adapter, Format::I8);
        assert!(geometry(&space.default).is_ok());
        let configs = space.configs();
        let refusals: String = configs.iter().filter_map(|config| geometry(config).err()).collect();
        assert!(refusals.contains("shared memory") && refusals.contains("threads") == (size > 16));
    }
    adapter.int8_matrices = None;
    assert!(Tiles::space(&adapter).configs().iter().all(|config| !Tiles::of(config).matrices));
}

fn dequantised_by_gguf(blocks: &[Q4kBlock]) -> Vec<f32> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vulkan/dequantise.py");
    let mut python = Command::new("python3");
    let mut python =
        python.arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(bytemuck::cast_slice(blocks)).unwrap();
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success());
    bytemuck::pod_collect_to_vec(&output.stdout)
}

#[test]
#[ignore = "needs a Vulkan device and Python's gguf: see docs/internals/testing.md"]
fn q4k_weights_are_what_the_gguf_package_makes_of_them() {
    const LEN: usize = Q4kBlock::WEIGHTS;
    let mut rng = Rng::with_seed(4);
    let blocks: Vec<_> = (0..80).map(|_| Q4kBlock::random(&mut rng)).collect();
    assert!(blocks.iter().any(|block| !block.scale.is_normal()));
    let expected = dequantised_by_gguf(&blocks);
    let own: Vec<_> = (0..blocks.len() * LEN).map(|at| blocks[at / LEN].weight(at % LEN)).collect();
    assert!(own == expected);

    // Multiplying by the identity shows each weight as the kernel unpacked it.
    let (k, n) = (2 * LEN, blocks.len() / 2);
    let identity: Vec<_> = (0..k * k).map(|at| f16::from(u8::from(at / k == at % k))).collect();
    let mut backend = VulkanUnderTest::open(0, None).unwrap();
    for (matrices, epsilon, floor) in [(false, 1e-6, 1e-7), (true, 1e-3, 1e-4)] {
        backend.tiles = Tiles::default_for(&backend.vulkan.device.adapter, matrices);
        let unpacked = backend.multiply_q4k(&identity, &blocks, k).unwrap();
        for (at, expected) in expected.iter().enumerate() {
            let found = unpacked[at % k * n + at / k];
            let is_near = (found - expected).abs() <= epsilon * expected.abs() + floor;
            assert!(is_near, "weight {at} is {found}, not {expected}, with matrices {matrices}");
        }
    }
}
