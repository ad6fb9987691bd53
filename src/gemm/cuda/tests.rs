//! Runs the shipped kernels through the real host code, on the stand-in driver.
#![cfg(target_os = "linux")]

use std::ops::Range;

use bytemuck::Pod;
use half::{bf16, f16};
use trex_base::{Error, Isa, Result};
use trex_standin::{StandIn, is_child};

use super::kernels::Ptx;
use super::memory::{DeviceArray, DeviceMatrix};
use super::product::Cuda;
use super::split::Split;
use super::suite::{CudaUnderTest, check_cuda};
use crate::gemm::cpu::{Cpu, Encode};
use crate::gemm::element::{Element, Output};
use crate::gemm::epilogue::{Activation, Epilogue, Requantize};
use crate::gemm::layout::Layout;
use crate::gemm::matrix::{Matrix, MatrixMut};
use crate::gemm::problem::{Operand, Problem};
use crate::gemm::suite::{Settings, run};

fn view<T: Pod>(
    array: &DeviceArray<T>,
    range: Range<usize>,
    layout: Layout,
) -> DeviceMatrix<'_, T> {
    DeviceMatrix { data: array.slice(range).unwrap(), layout }
}

/// Uploads the operands, each after `skip` elements and with nothing behind it, and gives back C.
fn on_device<T: Element, O: Output<Sum = T::Sum>>(
    cuda: &Cuda,
    skip: usize,
    [a, b]: [Matrix<T>; 2],
    c: Matrix<O>,
    epilogue: Epilogue<T::Sum>,
) -> Result<Vec<O>> {
    fn upload<T: Pod>(cuda: &Cuda, skip: usize, values: &[T]) -> Result<DeviceArray<T>> {
        cuda.upload(&[&vec![T::zeroed(); skip], values].concat())
    }
    let inputs = [upload(cuda, skip, a.data)?, upload(cuda, skip, b.data)?];
    let output = upload(cuda, skip, c.data)?;
    let bias = epilogue.bias.unwrap_or_default();
    let bias_array = cuda.upload(bias)?;
    let bias = bias_array.slice(0..bias.len())?;
    cuda.multiply(
        view(&inputs[0], skip..skip + a.data.len(), a.layout),
        view(&inputs[1], skip..skip + b.data.len(), b.layout),
        view(&output, skip..skip + c.data.len(), c.layout),
        epilogue.with_bias(epilogue.bias.map(|_| &bias)),
    )?;
    Ok(output.download()?.split_off(skip))
}

/// A batch of two, with rows that start at multiples of 8 elements.
fn padded(rows: usize, cols: usize, transposed: bool) -> Layout {
    let (lines, len) = if transposed { (cols, rows) } else { (rows, cols) };
    let stride = len.next_multiple_of(8);
    Layout { rows, cols, stride, transposed, batches: 2, batch_stride: lines * stride }
}

/// Multiplies whole numbers, whose sums are exact in any order, and compares bytes with the CPU's.
macro_rules! compare {
    ($cuda:expr, $input:expr, $output:expr, $sum:expr, $epilogue:expr, $skip:expr, $layouts:expr) => {{
        let mut random = fastrand::Rng::with_seed(1);
        let layouts: [Layout; 3] = $layouts;
        let [a, b, c] = layouts.map(|layout| layout.span().unwrap());
        let [a, b] = [a, b].map(|len| Vec::from_iter((0..len).map(|_| $input(random.i8(..)))));
        let mut c = Vec::from_iter((0..c).map(|_| $output(random.i8(..))));
        let bias = Vec::from_iter((0..layouts[2].cols).map(|_| $sum(random.i8(..))));
        let epilogue = Epilogue { bias: Some(&bias[..]), ..$epilogue };
        let a = Matrix { data: &a, layout: layouts[0] };
        let b = Matrix { data: &b, layout: layouts[1] };
        let old = Matrix { data: &c, layout: layouts[2] };
        let found = on_device($cuda, $skip, [a, b], old, epilogue).unwrap();
        let expected = MatrixMut { data: &mut c, layout: layouts[2] };
        Cpu::new(Isa::Scalar).multiply(a, b, expected, epilogue).unwrap();
        assert!(found == c, "{} after {}: {layouts:?}", stringify!($input), $skip);
    }};
}

fn compare_all_types(cuda: &Cuda, skip: usize, layouts: [Layout; 3]) {
    let small = |value: i8| f32::from(value / 8);
    let floats =
        Epilogue::<f32> { alpha: -0.5, beta: 3.0, activation: Activation::Relu, ..Epilogue::STORE };
    compare!(cuda, small, small, small, floats, skip, layouts);
    compare!(cuda, |x| f16::from_f32(small(x)), small, small, floats, skip, layouts);
    compare!(cuda, |x| bf16::from_f32(small(x)), small, small, floats, skip, layouts);
    let wrapping = Epilogue::<i32> { alpha: 77_777, beta: -5, ..Epilogue::STORE };
    compare!(cuda, i8::from, i32::from, i32::from, wrapping, skip, layouts);
    let requantize = Some(Requantize { multiplier: -3, shift: 11 });
    let scaled = Epilogue::<i32> { beta: 900, requantize, ..Epilogue::STORE };
    compare!(cuda, i8::from, i8::from, i32::from, scaled, skip, layouts);
}

#[test]
fn each_capability_runs_its_own_kernels_on_every_orientation_aligned_or_not() {
    if !is_child() {
        for (capability, suffix) in [(75, ""), (80, "_sm80")] {
            let statistics = StandIn::new().set("CAPABILITY", capability).rerun_test();
            let names =
                format!("multiply_bf16{suffix} multiply_f16 multiply_f32 multiply_i8{suffix}");
            assert!(statistics.kernels.keys().eq(names.split(' ')), "{:?}", statistics.kernels);
            assert_eq!(statistics.live_bytes, 0);
        }
        return;
    }
    let cuda = Cuda::open(0).unwrap();
    let (m, k, n) = (67, 141, 69);
    for case in 0..8 {
        let (a, b) = (padded(m, k, case & 1 != 0), padded(k, n, case & 2 != 0));
        compare_all_types(&cuda, case / 4, [a, b, padded(m, n, false)]);
    }
}

fn passes_the_suite(capability: u32) {
    let settings = Settings::from_env();
    if !is_child() {
        let driver = StandIn::new().set("CAPABILITY", capability).set("SEED", settings.seed);
        let statistics = driver.rerun_test();
        return assert_eq!((statistics.kernels.len(), statistics.live_bytes), (6, 0));
    }
    let report = check_cuda(0, settings).unwrap();
    assert!(report.failures.is_empty(), "{}", report.failures.join("\n"));
    assert!(report.cases > settings.cases);
}

#[test]
fn capability_75_passes_the_suite() {
    passes_the_suite(75);
}

#[test]
fn capability_80_passes_the_suite() {
    passes_the_suite(80);
}

/// A kernel, one edit to it, and the types for which the suite must then find a wrong element. None
/// is a fault that the stand-in would report by itself.
const FAULTS: [[&str; 4]; 5] = [
    ["multiply_i8_sm80", ".s8.s8", ".u8.s8", "I8 to I32"],
    ["multiply_bf16_sm80", ".bf16.bf16", ".f16.f16", "Bf16 to F32"],
    ["multiply_f16", ", 30258;", ", 21520;", "F16 to F32"],
    ["multiply_f32", "fma.rn.f32", "// fma.rn.f32", "F32 to F32"],
    ["reduce_f32", "add.f32", "sub.f32", "F32 to F32"],
];

#[test]
fn the_suite_catches_a_kernel_with_one_edit() {
    if !is_child() {
        StandIn::new().rerun_test();
        return;
    }
    for [kernel, sound, broken, types] in FAULTS {
        let [any, sm80] = [Ptx::SHIPPED.any, Ptx::SHIPPED.sm80].map(|text| {
            let (before, rest) =
                text.split_at(text.find(&format!(" {kernel}(")).unwrap_or(text.len()));
            before.to_owned() + &rest.replacen(sound, broken, 1)
        });
        let device = CudaUnderTest::open(0, Ptx { any: &any, sm80: &sm80 }, 1 << 16).unwrap();
        let failures = run(&device, Settings { cases: 40, ..Settings::DEFAULT }).failures;
        let is_caught = failures.iter().any(|line| line.contains(types) && line.contains(": C["));
        assert!(is_caught, "{kernel}: {failures:#?}");
    }
}

/// nvcc makes a copy of the epilogue for each set of options, which is more than fuzzing reaches.
fn compare_epilogues<T: Encode<Sum = f32>>(cuda: &Cuda, depth: usize, element: fn(f32) -> T) {
    let sizes = [0.0, 0.001, 0.3, 1.0, 2.5, 6.0, 20.0, 100.0, 6e4, f32::INFINITY, f32::NAN];
    let values = Vec::from_iter(sizes.iter().flat_map(|&size| [size, -size]).map(element));
    let n = values.len();
    let (mut a, mut b) = (vec![element(0.0); depth], values);
    a[0] = element(1.0);
    b.resize(depth * n, element(0.0));
    let (a, b) = (Matrix::new(&a, 1, depth), Matrix::new(&b, depth, n));
    let (old, bias) = (vec![0.5; n], vec![-0.125; n]);
    for activation in [Activation::Identity, Activation::Relu, Activation::Gelu, Activation::Silu] {
        for (beta, bias) in [0.0, 2.0].into_iter().flat_map(|x| [(x, None), (x, Some(&bias[..]))]) {
            let epilogue = Epilogue { alpha: 1.5, beta, bias, activation, requantize: None };
            let found = on_device(cuda, 0, [a, b], Matrix::new(&old, 1, n), epilogue).unwrap();
            let mut c = old.clone();
            Cpu::new(Isa::Scalar).multiply(a, b, MatrixMut::new(&mut c, 1, n), epilogue).unwrap();
            for (found, expected) in found.into_iter().zip(c) {
                let is_same = found == expected || found.is_nan() && expected.is_nan();
                let is_near = (found - expected).abs() < 1e-6 * expected.abs().max(1.0);
                assert!(is_same || is_near, "{found} is not {expected}: {epilogue:?}");
            }
        }
    }
}

#[test]
fn every_float_epilogue_agrees_with_the_cpu_over_the_whole_range() {
    if !is_child() {
        for capability in [75, 80] {
            let kernels = StandIn::new().set("CAPABILITY", capability).rerun_test().kernels;
            assert_eq!(kernels["reduce_f32"].launches, 16);
        }
        return;
    }
    let cuda = Cuda::open(0).unwrap();
    compare_epilogues(&cuda, 1, f32::from);
    compare_epilogues(&cuda, 512, f32::from);
    compare_epilogues(&cuda, 1, f16::from_f32);
    compare_epilogues(&cuda, 1, bf16::from_f32);
}

fn tall() -> [Layout; 3] {
    [padded(3, 2100, true), Layout::new(2100, 5), padded(3, 5, false)]
}

#[test]
fn the_threads_of_a_warp_may_drift_apart() {
    if !is_child() {
        StandIn::new().set("SCATTER", 1).rerun_test();
        return;
    }
    let layouts = [Layout::new(33, 130), Layout::new(130, 34), Layout::new(33, 34)];
    compare_all_types(&Cuda::open(0).unwrap(), 0, layouts);
}

#[test]
fn threads_that_share_a_stream_keep_their_partial_sums_apart() {
    if !is_child() {
        let kernels = StandIn::new().rerun_test().kernels;
        return assert_eq!(
            (kernels["reduce_f32"].launches, kernels["reduce_i32"].launches),
            (9, 6)
        );
    }
    let cuda = Cuda::open(0).unwrap();
    std::thread::scope(|scope| {
        for skip in 0..3 {
            let cuda = &cuda;
            scope.spawn(move || compare_all_types(cuda, skip, tall()));
        }
    });
}

#[test]
fn parts_cover_the_depth_and_only_few_tiles_are_split() {
    let split = |m, k, n| {
        let [a, b, c] = [(m, k), (k, n), (m, n)]
            .map(|(rows, cols)| Operand { layout: Layout::new(rows, cols), len: usize::MAX });
        let problem = Problem::new(a, b, c, &Epilogue::<f32>::STORE, <[_]>::len).unwrap();
        let Split { tiles, parts, part_depth } = Split::new(&problem, 4);
        (tiles, parts, part_depth)
    };
    assert_eq!(split(1, 0, 1), (1, 1, 16));
    assert_eq!(split(64, 496, 64), (1, 1, 496));
    assert_eq!(split(65, 497, 64), (2, 2, 256));
    assert_eq!(split(512, 100_000, 512), (64, 4, 25_008));
    assert_eq!(split(1024, 100_000, 1024), (256, 1, 100_000));
    assert_eq!(split(1, Problem::MAX_SPAN, 1), (1, 256, 1 << 23));
}

#[test]
fn a_refused_call_launches_nothing() {
    if !is_child() {
        return assert!(StandIn::new().set("DEVICES", 2).rerun_test().kernels.is_empty());
    }
    let [cuda, twin, other] = [0, 0, 1].map(|ordinal| Cuda::open(ordinal).unwrap());
    let arrays = [&cuda, &twin, &other].map(|owner| owner.upload(&[1f32; 16]).unwrap());
    let square = Layout::new(2, 2);
    let at = |array: usize, start| view(&arrays[array], start..16, square);
    let refusal = |a, b, c, bias: DeviceMatrix<f32>| {
        let epilogue = Epilogue { bias: Some(&bias.data), ..Epilogue::STORE };
        cuda.multiply::<f32, f32>(a, b, c, epilogue).unwrap_err().to_string()
    };
    let (a, b, c) = (at(0, 0), at(0, 4), at(0, 8));
    let bias = at(0, 14);
    let with = |layout| DeviceMatrix { layout, ..c };
    for (found, expected) in [
        (refusal(at(1, 0), b, c, bias), "A belongs to another"),
        (refusal(a, at(2, 4), c, bias), "B belongs to another"),
        (refusal(a, b, at(1, 8), bias), "C belongs to another"),
        (refusal(a, b, c, at(2, 14)), "the bias belongs to another"),
        (refusal(at(0, 5), b, c, bias), "C overlaps A"),
        (refusal(a, at(0, 11), c, bias), "C overlaps B"),
        (refusal(a, b, at(0, 11), bias), "C overlaps the bias"),
        (refusal(a, b, at(0, 13), bias), "C spans 4 elements of a buffer of 3"),
        (refusal(a, b, with(Layout::new(2, 3)), bias), "does not give 2x3"),
        (refusal(a, b, with(square.stride(1 << 31)), bias), "C spans over"),
        (refusal(a, b, c, at(0, 13)), "the bias has 3 values"),
    ] {
        assert!(found.contains(expected), "{found}");
    }
    for range in [0..17, Range { start: 3, end: 2 }] {
        assert!(matches!(arrays[0].slice(range), Err(Error::InvalidOption(_))));
    }
}

#[test]
fn c_may_lie_between_its_inputs_in_one_array() {
    if !is_child() {
        StandIn::new().rerun_test();
        return;
    }
    let cuda = Cuda::open(0).unwrap();
    let array = cuda.upload(&[2f32, 3.0, f32::NAN, 5.0, 7.0]).unwrap();
    // With one row, a stride may be anything.
    let a = view(&array, 0..5, Layout::new(1, 2).stride(usize::MAX));
    let (b, c) = (view(&array, 3..5, Layout::new(2, 1)), view(&array, 2..5, Layout::new(1, 1)));
    cuda.multiply(a, b, c, Epilogue::STORE).unwrap();
    assert_eq!(array.download().unwrap(), [2.0, 3.0, 31.0, 5.0, 7.0]);
}

#[test]
fn any_failed_call_gives_an_error_or_the_right_result() {
    if !is_child() {
        for call in 1..=StandIn::new().rerun_test().calls {
            assert!(StandIn::new().set("FAIL_CALL", call).rerun_test().calls >= call);
        }
        return;
    }
    let ones = [1f32; 512];
    let inputs = [Matrix::new(&ones, 1, 512), Matrix::new(&ones, 512, 1)];
    let c = Matrix::new(&[7f32], 1, 1);
    match Cuda::open(0).and_then(|cuda| on_device(&cuda, 0, inputs, c, Epilogue::ADD)) {
        Ok(sums) => assert_eq!(sums, [519.0]),
        Err(error) => assert!(error.to_string().contains("CUDA error 999"), "{error}"),
    }
}
